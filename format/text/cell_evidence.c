#include "core/value_text_scan.h"
#include "text/cell_shared.h"

static void keep_example(tarn_spelling_votes *votes, const char *text, size_t length) {
    if (!votes->example[0]) memcpy(votes->example, text, MIN(length, sizeof votes->example - 1));
}

static void widen(tarn_number_range *range, const tarn_number_text *number) {
    range->whole_digits = MAX(range->whole_digits, number->whole_digits);
    range->scale = MAX(range->scale, number->scale);
    range->fractional |= !number->is_integer;
    range->beyond_double = range->beyond_double || !tarn_number_survives_double(number);
    if (!number->is_integer || number->whole_digits < 10) return;
    int64_t value = 0;
    bool too_large = tarn_parse_integer(number->text, number->length, &value) != TARN_PARSED;
    range->beyond_bigint |= too_large;
    range->beyond_int |= too_large || value != (int32_t)value;
}

static bool add_number(tarn_evidence *e, const tarn_cell_reader *reader, bool codes_count, const char *text,
                       size_t length) {
    char chosen = tarn_cell_fixed_decimal_mark(reader->options);
    tarn_number_text numbers[2];
    bool fits[2];
    for (int comma = 0; comma < 2; comma++) {
        if (comma && fits[0] && !numbers[0].mark) {
            widen(&e->ranges[0], &numbers[0]);
            widen(&e->ranges[1], &numbers[0]);
            return true;
        }
        char mark = comma ? ',' : '.';
        fits[comma] = (!chosen || chosen == mark) &&
                      tarn_spelling_number(text, length, mark, reader->loose, &numbers[comma]) &&
                      (codes_count || !numbers[comma].is_code);
    }
    if (!fits[0] && !fits[1]) {
        double special;
        bool found = tarn_cell_special_number(reader->options, text, length, &special);
        e->ranges[0].not_finite |= found;
        e->ranges[1].not_finite |= found;
        return found;
    }
    for (int comma = 0; comma < 2; comma++)
        if (fits[comma]) widen(&e->ranges[comma], &numbers[comma]);
    if (fits[0] != fits[1]) {
        e->marks.votes[fits[1]]++;
    } else {
        *(numbers[0].mark == '.' ? &e->ambiguous_point : &e->ambiguous_comma) = true;
        keep_example(&e->marks, text, length);
    }
    return true;
}

static bool add_date(tarn_evidence *e, const tarn_cell_reader *reader, const char *text, size_t length) {
    tarn_date_text date;
    if (!tarn_cell_date(reader, NULL, text, length, &date) || date.parts.nanos % 1000) return false;
    e->has_time |= date.parts.has_time;
    if (date.valid[0] != date.valid[1])
        e->orders.votes[date.valid[1]]++;
    else if (date.days[0] != date.days[1])
        keep_example(&e->orders, text, length);
    return true;
}

void tarn_evidence_add(tarn_evidence *e, const tarn_cell_reader *reader, unsigned kinds, const char *text,
                       size_t length) {
    if (e->ruled_out == TARN_CELL_ANY) return;
    tarn_scanner s = tarn_cell_trimmed(text, length);
    length = tarn_scan_left(&s);
    if (reader->loose && tarn_spelling_is_null(s.at, length)) return;
    kinds &= ~e->ruled_out;
    unsigned fitting = 0;
    if (kinds & TARN_CELL_NUMBER && add_number(e, reader, false, s.at, length)) fitting |= TARN_CELL_NUMBER;
    if (kinds & TARN_CELL_DATE && add_date(e, reader, s.at, length)) fitting |= TARN_CELL_DATE;
    if (kinds & TARN_CELL_BOOLEAN && tarn_cell_is_boolean(&s)) fitting |= TARN_CELL_BOOLEAN;
    if (!fitting && e->seen) memcpy(e->spoiler, s.at, MIN(length, sizeof e->spoiler - 1));
    e->ruled_out = TARN_CELL_ANY & ~fitting;
    e->seen = true;
}

void tarn_evidence_add_spelling(tarn_evidence *e, const tarn_cell_reader *reader, const tarn_type *given,
                                const char *text, size_t length) {
    tarn_scanner s = tarn_cell_trimmed(text, length);
    if (tarn_type_is_numeric(given)) {
        e->seen |= add_number(e, reader, true, s.at, tarn_scan_left(&s));
    } else if (tarn_cell_is_temporal(given)) {
        add_date(e, reader, s.at, tarn_scan_left(&s));
    }
}

static void merge_votes(tarn_spelling_votes *into, const tarn_spelling_votes *from) {
    into->votes[0] += from->votes[0];
    into->votes[1] += from->votes[1];
    keep_example(into, from->example, sizeof from->example);
}

void tarn_evidence_merge(tarn_evidence *into, const tarn_evidence *from) {
    into->seen |= from->seen;
    into->ruled_out |= from->ruled_out;
    into->has_time |= from->has_time;
    into->ambiguous_point |= from->ambiguous_point;
    into->ambiguous_comma |= from->ambiguous_comma;
    if (!into->spoiler[0]) memcpy(into->spoiler, from->spoiler, sizeof into->spoiler);
    merge_votes(&into->marks, &from->marks);
    merge_votes(&into->orders, &from->orders);
    for (int i = 0; i < 2; i++) {
        tarn_number_range a = into->ranges[i], b = from->ranges[i];
        into->ranges[i] = (tarn_number_range){a.fractional || b.fractional,
                                              a.beyond_int || b.beyond_int,
                                              a.beyond_bigint || b.beyond_bigint,
                                              a.beyond_double || b.beyond_double,
                                              a.not_finite || b.not_finite,
                                              MAX(a.whole_digits, b.whole_digits),
                                              MAX(a.scale, b.scale)};
    }
}

/* ---- Deciding ---- */

static bool is_split(const tarn_spelling_votes *v) {
    return v->votes[0] && v->votes[1];
}

static bool has_votes(const tarn_spelling_votes *v) {
    return v->votes[0] || v->votes[1];
}

char tarn_evidence_decimal_mark(const tarn_evidence *e) {
    if (e->ruled_out & TARN_CELL_NUMBER || is_split(&e->marks) || !has_votes(&e->marks)) return 0;
    return e->marks.votes[1] ? ',' : '.';
}

/* Without proof, a point is a decimal point unless semicolons separate the fields, as they do where the comma
 * is the decimal mark; and a comma marks thousands only where it also separates fields. */
static tarn_status decide_mark(const tarn_evidence *e, const tarn_column_surroundings *around,
                               tarn_cell_format *out, tarn_error *err) {
    char mark = tarn_cell_fixed_decimal_mark(around->options);
    if (!mark && has_votes(&e->marks)) mark = e->marks.votes[1] > e->marks.votes[0] ? ',' : '.';
    if (!mark && (around->separator != ',' || around->decimal_mark == '.')) mark = around->decimal_mark;
    out->decimal_mark = mark ? mark : '.';
    out->doubts_point = !mark && (around->separator == ';' || around->decimal_mark);
    out->doubts_comma = !mark && (around->separator != ',' || around->decimal_mark);
    if (!(out->doubts_point && e->ambiguous_point) && !(out->doubts_comma && e->ambiguous_comma))
        return TARN_OK;
    return tarn_fail(
        err, TARN_INVALID, "AMBIGUOUS_NUMBER_FORMAT",
        "the mark in '%s' may start a fraction or set off thousands, and no other value decides; give "
        "the option decimalSeparator as '.' or ','",
        e->marks.example);
}

static tarn_status decide_order(const tarn_evidence *e, const tarn_text_options *options,
                                tarn_cell_format *out, tarn_error *err) {
    const tarn_date_pattern *pattern =
        options->date_pattern ? options->date_pattern : options->timestamp_pattern;
    out->day_first =
        pattern ? tarn_date_pattern_is_day_first(pattern) : e->orders.votes[1] > e->orders.votes[0];
    out->doubts_order = !pattern && !has_votes(&e->orders);
    if (pattern || !e->orders.example[0] || (has_votes(&e->orders) && !is_split(&e->orders))) return TARN_OK;
    return tarn_fail(
        err, TARN_INVALID, "AMBIGUOUS_DATE_FORMAT",
        "the date '%s' may have the day or the month first, and %s; give the option dateFormat, such "
        "as 'dd/MM/yyyy' or 'MM/dd/yyyy'",
        tarn_excerpt_of(e->orders.example, strlen(e->orders.example)).text,
        has_votes(&e->orders) ? "the column holds dates of both kinds" : "no other value decides");
}

/* NULL if no type keeps every digit. */
static const tarn_type *number_type(const tarn_number_range *range, const tarn_text_options *options) {
    bool has_int = !options->detect && options->format == TARN_TEXT_CSV;
    if (!range->fractional && !range->not_finite && !range->beyond_bigint)
        return tarn_type_of(has_int && !range->beyond_int ? TARN_INT : TARN_BIGINT);
    if (!range->beyond_double) return tarn_type_of(TARN_DOUBLE);
    if (range->not_finite || range->whole_digits + range->scale > TARN_MAX_PRECISION) return NULL;
    return tarn_type_decimal(TARN_MAX_PRECISION, range->scale);
}

static bool is_date_column(const tarn_evidence *e, const tarn_text_options *options) {
    if (e->ruled_out & TARN_CELL_DATE) return false;
    const tarn_date_pattern *pattern =
        options->date_pattern ? options->date_pattern : options->timestamp_pattern;
    return !pattern || !e->orders.votes[!tarn_date_pattern_is_day_first(pattern)];
}

tarn_status tarn_evidence_decide(const tarn_evidence *e, const tarn_type *given,
                                 const tarn_column_surroundings *around, tarn_cell_format *out,
                                 tarn_error *err) {
    *out = (tarn_cell_format){
        .type = given, .inferred = !given, .unknown = !given && !e->seen, .decimal_mark = '.'};
    if (given && tarn_type_is_numeric(given)) return decide_mark(e, around, out, err);
    if (given) return tarn_cell_is_temporal(given) ? decide_order(e, around->options, out, err) : TARN_OK;
    if (out->unknown) {
        out->type = tarn_type_of(TARN_STRING);
    } else if (!(e->ruled_out & TARN_CELL_BOOLEAN)) {
        out->type = tarn_type_of(TARN_BOOLEAN);
    } else if (is_date_column(e, around->options)) {
        TRY(decide_order(e, around->options, out, err));
        if (!is_split(&e->orders)) out->type = tarn_type_of(e->has_time ? TARN_TIMESTAMP : TARN_DATE);
    } else if (!(e->ruled_out & TARN_CELL_NUMBER) && !is_split(&e->marks)) {
        TRY(decide_mark(e, around, out, err));
        out->type = number_type(&e->ranges[out->decimal_mark == ','], around->options);
    }
    if (!out->type)
        *out = (tarn_cell_format){.type = tarn_type_of(TARN_STRING), .inferred = true, .decimal_mark = '.'};
    return TARN_OK;
}
