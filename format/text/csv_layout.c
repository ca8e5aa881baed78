/* Finds the separator, the lines above the table, and the header. */
#include "core/hash.h"
#include "text/cell_shared.h"
#include "text/field.h"
#include "text/layout.h"

#define MAX_ROWS 128 /* that are looked at */
#define MAX_TITLE_ROWS 40
#define MAX_COLUMNS_JUDGED 200

typedef struct {
    tarn_csv_record record;
    uint32_t filled, used; /* fields that are not blank; fields up to the last such */
    bool after_blank;
} head_row;

/* The first rows that are not blank, under one dialect. */
typedef struct {
    const tarn_text_head *head;
    const char *text;
    size_t size;
    tarn_csv_dialect dialect;
    tarn_csv_tokens tokens;
    head_row rows[MAX_ROWS];
    size_t count, broken;
    size_t usual_fields, usual_rows; /* the commonest number of fields, and how many rows have it */
    uint8_t (*kinds)[MAX_COLUMNS_JUDGED];
} table_head;

enum { BLANK = 0, TEXT = 8 }; /* kinds of cells, beside the TARN_CELL_ ones */

static void table_head_done(table_head *t) {
    tarn_csv_tokens_done(&t->tokens);
}

static void find_usual_width(table_head *t) {
    t->usual_fields = t->usual_rows = 0;
    for (size_t i = 0; i < t->count; i++) {
        size_t fields = t->rows[i].record.field_count, same = 0;
        for (size_t j = 0; j < t->count && fields != t->usual_fields; j++)
            same += t->rows[j].record.field_count == fields && !t->rows[j].record.flags;
        if (same > t->usual_rows || (same && same == t->usual_rows && fields > t->usual_fields)) {
            t->usual_fields = fields;
            t->usual_rows = same;
        }
    }
}

static tarn_status read_rows(table_head *t) {
    size_t size = tarn_csv_whole_records(&t->dialect, t->text, t->size);
    TRY(tarn_csv_tokenize(&t->dialect, t->text, size ? size : t->size, t->head->isa, &t->tokens,
                          t->head->err));
    t->count = t->broken = 0;
    bool after_blank = false;
    for (size_t i = 0; i < t->tokens.record_count && t->count < MAX_ROWS; i++) {
        head_row row = {tarn_csv_record_at(&t->tokens, i), .after_blank = after_blank};
        if (row.record.flags & TARN_CSV_COMMENT || tarn_csv_is_inside_line_end(t->text, row.record)) continue;
        for (uint32_t field = 0; field < row.record.field_count; field++) {
            if (tarn_csv_field_is_blank(&t->dialect,
                                        tarn_csv_raw_field(&t->dialect, t->text, row.record.ends, field)))
                continue;
            row.filled++;
            row.used = field + 1;
        }
        after_blank = !row.filled && (t->head->options->detect || row.record.field_count == 1);
        if (after_blank) continue;
        t->broken += row.record.flags != 0;
        t->rows[t->count++] = row;
    }
    find_usual_width(t);
    return TARN_OK;
}

/* Also finds out whether quotes are escaped with a backslash, as Spark and MySQL write them. */
static tarn_status try_separator(table_head *t, const char *separator, size_t length) {
    const tarn_text_options *o = t->head->options;
    t->dialect = tarn_csv_dialect_of(o, separator, length);
    TRY(read_rows(t));
    if (o->escape || !o->detect || !t->broken) return TARN_OK;
    t->dialect.escape = '\\';
    TRY(read_rows(t));
    if (!t->broken) return TARN_OK;
    t->dialect.escape = 0;
    return read_rows(t);
}

/* The one that cuts most rows into the same number of fields. On a tie the comma loses: it is the one that
 * turns up inside values. */
static tarn_status choose_separator(table_head *t) {
    const char *best = strcasestr(t->head->path, ".tsv") ? "\t" : ",";
    double best_share = 0.3;
    for (const char *candidate = "\t;|,"; *candidate; candidate++) {
        if (!memchr(t->text, *candidate, t->size)) continue;
        TRY(try_separator(t, candidate, 1));
        size_t cut = 0;
        for (size_t i = 0; i < t->count; i++) cut += t->rows[i].record.field_count > 1;
        size_t agreeing = t->usual_fields > 1 ? t->usual_rows : cut / 2;
        double share = t->count ? (double)agreeing / (double)t->count : 0;
        if (share > best_share) {
            best = candidate;
            best_share = share;
        }
    }
    return try_separator(t, best, 1);
}

static tarn_status cell_at(const table_head *t, size_t row, size_t column, tarn_csv_field *out) {
    tarn_csv_record record = t->rows[row].record;
    *out = column < record.field_count ? tarn_csv_raw_field(&t->dialect, t->text, record.ends, column)
                                       : (tarn_csv_field){""};
    TRY_ALLOC(tarn_csv_clean_field(&t->dialect, true, true, t->head->arena, out), t->head->err);
    tarn_scanner s = tarn_cell_trimmed(out->text, out->length);
    *out = (tarn_csv_field){s.at, tarn_scan_left(&s)};
    return TARN_OK;
}

static uint8_t kind_of(const tarn_cell_reader *cells, tarn_csv_field cell) {
    tarn_number_text number;
    tarn_date_text date;
    if (tarn_spelling_is_null(cell.text, cell.length)) return BLANK;
    if (tarn_cell_date(cells, NULL, cell.text, cell.length, &date)) return TARN_CELL_DATE;
    if (tarn_spelling_number(cell.text, cell.length, '.', true, &number) ||
        tarn_spelling_number(cell.text, cell.length, ',', true, &number))
        return TARN_CELL_NUMBER;
    double special;
    if (tarn_spelling_special_number(cell.text, cell.length, &special)) return BLANK;
    return tarn_cell_is_boolean(&(tarn_scanner){cell.text, cell.text + cell.length}) ? TARN_CELL_BOOLEAN
                                                                                     : TEXT;
}

static tarn_status classify_cells(table_head *t) {
    SCOPED(tarn_cell_reader_done)
    tarn_cell_reader cells = tarn_cell_reader_new(t->head->options, t->head->arena);
    NEW(t->kinds, t->count, t->head->arena, t->head->err);
    for (size_t row = 0; row < t->count; row++) {
        for (size_t column = 0; column < MIN(t->rows[row].used, MAX_COLUMNS_JUDGED); column++) {
            tarn_csv_field cell;
            TRY(cell_at(t, row, column, &cell));
            t->kinds[row][column] = kind_of(&cells, cell);
        }
    }
    return TARN_OK;
}

/* The kind of most cells below a row; BLANK if there are none. */
static uint8_t kind_below(const table_head *t, size_t row, size_t column) {
    size_t counts[TEXT + 1] = {0};
    for (size_t i = row + 1; i < t->count; i++) counts[t->kinds[i][column]]++;
    uint8_t best = BLANK;
    counts[BLANK] = 0;
    for (int kind = 1; kind <= TEXT; kind++)
        if (counts[kind] > counts[best]) best = (uint8_t)kind;
    return best;
}

/* Signs that a row holds names, and that it holds values. */
typedef struct {
    size_t names, values, known_names;
} row_votes;

static tarn_status judge_row(const table_head *t, size_t row, row_votes *out) {
    const tarn_type *known = t->head->schema ? t->head->schema : t->head->target;
    int64_t previous_year = 0;
    *out = (row_votes){0};
    for (size_t column = 0; column < MIN(t->rows[row].used, MAX_COLUMNS_JUDGED); column++) {
        tarn_csv_field cell;
        TRY(cell_at(t, row, column, &cell));
        char *name = tarn_arena_text(t->head->arena, cell.text, cell.length);
        TRY_ALLOC(name, t->head->err);
        out->known_names += known && tarn_type_find_field(known, name) >= 0;
        int64_t year;
        if (tarn_parse_integer(cell.text, cell.length, &year) || year < 1900 || year > 2100) year = 0;
        uint8_t kind = t->kinds[row][column], below = kind_below(t, row, column);
        if (year && year == previous_year + 1 && t->kinds[row][0] == TEXT)
            out->names++; /* region,2024,2025 */
        else if (kind != BLANK && below != BLANK && below != TEXT)
            ++*(kind == below ? &out->values : &out->names);
        else
            out->values += kind != BLANK && kind != TEXT;
        previous_year = year;
    }
    return TARN_OK;
}

static bool is_surely_header(const table_head *t, size_t row, row_votes votes) {
    return 2 * votes.known_names > MIN(t->rows[row].filled, MAX_COLUMNS_JUDGED) ||
           (votes.names && votes.names >= votes.values);
}

/* The row at which the table starts. Rows are passed over only when they are narrower than a header below
 * them, or set apart from it, so that no data is lost. */
static tarn_status find_first_row(const table_head *t, size_t *out) {
    size_t widest = 0, widest_above = 0;
    for (size_t row = 0; row < t->count; row++)
        if (t->rows[row].record.field_count == t->usual_fields) widest = MAX(widest, t->rows[row].filled);
    *out = 0;
    for (size_t row = 0; row < MIN(t->count, MAX_TITLE_ROWS); row++) {
        const head_row *r = &t->rows[row];
        bool fills_table = r->record.field_count >= widest && 2 * r->filled > widest;
        bool narrow_above = row == 0 || widest_above < r->filled ||
                            t->rows[row - 1].record.field_count != r->record.field_count;
        bool set_apart = r->after_blank && !(row + 1 < t->count && r[1].after_blank);
        if (fills_table && (narrow_above || set_apart)) {
            row_votes votes;
            TRY(judge_row(t, row, &votes));
            bool plausible = !votes.values && r->after_blank && widest_above < r->filled;
            if (row && (is_surely_header(t, row, votes) || plausible)) *out = row;
            /* Above a table of one or two columns, a title can be as wide as the header. */
            if (*out || widest > 2 || row > 2 || votes.values) break;
        }
        widest_above = MAX(widest_above, r->filled);
    }
    return TARN_OK;
}

static tarn_status has_header(const table_head *t, size_t row, bool *out) {
    const tarn_text_options *o = t->head->options;
    *out = o->header == TARN_SAID_YES;
    if (o->header || !o->detect) return TARN_OK;
    row_votes votes;
    TRY(judge_row(t, row, &votes));
    *out = is_surely_header(t, row, votes) || (!votes.values && (!t->head->schema || votes.known_names));
    return TARN_OK;
}

static tarn_status read_names(const table_head *t, size_t row, tarn_text_layout *out) {
    tarn_arena *arena = t->head->arena;
    tarn_error *err = t->head->err;
    tarn_name_map taken = {.ignore_case = true};
    NEW(out->names, out->width, arena, err);
    for (size_t i = 0; i < out->width; i++) {
        tarn_csv_field cell;
        TRY(cell_at(t, row, i, &cell));
        if (!tarn_utf8_is_valid(cell.text, cell.length))
            return tarn_fail(err, TARN_INVALID, "MALFORMED_CHARACTER_CODING",
                             "the header is not UTF-8: '%s'; " TARN_ENCODING_ADVICE,
                             tarn_excerpt_of(cell.text, cell.length).text);
        const char *base = cell.length && *cell.text ? tarn_arena_text(arena, cell.text, cell.length)
                                                     : tarn_arena_printf(arena, "_c%zu", i);
        const char *name = base;
        for (size_t *repeats; name && (repeats = tarn_name_map_find(&taken, name, strlen(name)));)
            name = tarn_arena_printf(arena, "%s_%zu", name, ++*repeats);
        TRY_ALLOC(name && tarn_name_map_put(&taken, arena, name, strlen(name), 1), err);
        out->names[i] = name;
    }
    return TARN_OK;
}

/* A separator at the end of each line does not make a column. */
static size_t find_width(const table_head *t, size_t first, bool header) {
    size_t fields = t->rows[first].record.field_count, used = 1;
    if (!t->head->options->detect) return fields;
    for (size_t row = first; row < t->count; row++) used = MAX(used, MIN(t->rows[row].used, fields));
    if (header) return used;
    const tarn_type *target = t->head->target;
    if (target && used <= target->field_count) return MIN(fields, target->field_count);
    return fields - (used < fields && t->dialect.separator[0] == '|');
}

/* Whether the row below the header holds only short words without digits, each above numbers or dates. */
static tarn_status looks_like_units(const table_head *t, size_t row, bool *out) {
    const head_row *r = &t->rows[row];
    row_votes votes;
    TRY(judge_row(t, row, &votes));
    *out = votes.names == r->filled && r->record.field_count > 1;
    for (size_t column = 0; *out && column < r->used; column++) {
        tarn_csv_field cell;
        TRY(cell_at(t, row, column, &cell));
        *out = !cell.length ||
               (cell.length <= 16 && t->kinds[row][column] == TEXT && !tarn_is_digit(*cell.text));
    }
    return TARN_OK;
}

/* Sets `*last` to the last row of the header. */
static tarn_status find_header_end(const table_head *t, size_t header, size_t *last) {
    const tarn_text_options *o = t->head->options;
    bool units = o->skip_units == TARN_SAID_YES;
    *last = header;
    if (header + 1 == t->count) return TARN_OK;
    if (!o->skip_units && o->detect && !t->head->schema && !t->head->target)
        TRY(looks_like_units(t, header + 1, &units));
    *last += units;
    if (!units || o->skip_units) return TARN_OK;
    tarn_csv_record row = t->rows[*last].record;
    return tarn_fail(t->head->err, TARN_INVALID, "AMBIGUOUS_ROW",
                     "the row below the header looks like units, not data: '%s'; give the option skipUnits "
                     "as true or false",
                     tarn_excerpt_of(t->text + row.start, row.end - row.start).text);
}

/* Below a name that stands alone, a separator may well be part of the values. */
static tarn_status reconsider_single_column(table_head *t) {
    if (t->dialect.separator[0] != ',') return try_separator(t, ",", 1);
    for (size_t row = 1; row < t->count; row++) {
        tarn_csv_record r = t->rows[row].record;
        tarn_number_text number;
        if (r.field_count > 1 &&
            !tarn_spelling_number(t->text + r.start, r.end - r.start, ',', true, &number))
            return TARN_OK;
    }
    return try_separator(t, ";", 1);
}

/* Sets `*first` to the table's first row. */
static tarn_status find_table(table_head *t, tarn_text_layout *out, size_t *first) {
    const tarn_text_options *o = t->head->options;
    const char *separator = o->separator ? o->separator : o->detect ? NULL : ",";
    size_t length = separator ? strlen(separator) : 1, line_end = tarn_next_line(t->text, t->size, 0);
    tarn_scanner line = {t->text, t->text + line_end};
    bool quoted = tarn_scan_char(&line, '"');
    if (o->detect && tarn_scan_word(&line, "sep=") && tarn_scan_left(&line) >= 2u + quoted &&
        (line.at[1 + quoted] == '\n' || line.at[1 + quoted] == '\r')) {
        if (!separator) separator = line.at;
        t->text += line_end;
        t->size -= line_end;
        out->data_offset += line_end;
    }
    TRY(separator ? try_separator(t, separator, length) : choose_separator(t));
    *first = 0;
    if (!o->detect || !t->count) return TARN_OK;
    TRY(classify_cells(t));
    if (o->skip_lines < 0 && o->header != TARN_SAID_NO) TRY(find_first_row(t, first));
    if (separator || *first || t->rows[0].record.field_count > 1 || t->usual_fields == 1 ||
        (t->usual_fields > 2 && t->usual_rows + 1 >= t->count))
        return TARN_OK;
    TRY(reconsider_single_column(t));
    return classify_cells(t);
}

tarn_status tarn_csv_find_layout(const tarn_text_head *head, tarn_text_layout *out) {
    SCOPED(table_head_done)
    table_head t = {.head = head,
                    .text = head->text + out->data_offset,
                    .size = head->size - out->data_offset,
                    .tokens = tarn_csv_tokens_new(head->arena->budget)};
    size_t first;
    TRY(find_table(&t, out, &first));
    out->dialect = t.dialect;
    out->width = head->schema ? head->schema->field_count : 0;
    out->is_empty = !t.count && !head->schema;
    if (!t.count) return TARN_OK;
    TRY(has_header(&t, first, &out->has_header));
    tarn_csv_record top = t.rows[first].record, bottom = t.rows[t.count - 1].record;
    out->record_bytes = (bottom.end + 1 - top.start) / (t.count - first);
    if (first) out->skipped_lines += tarn_count_lines(t.text, top.start);
    size_t width = find_width(&t, first, out->has_header);
    if (width > TARN_TEXT_MAX_COLUMNS)
        return tarn_fail(head->err, TARN_INVALID, "TOO_MANY_COLUMNS",
                         "the first row has %zu fields; the limit is %d", width, TARN_TEXT_MAX_COLUMNS);
    if (!head->schema) out->width = width;
    if (!out->has_header) return TARN_OK;
    if (top.flags)
        return tarn_fail(head->err, TARN_INVALID, "MALFORMED_RECORD_IN_PARSING",
                         "the header has a quote out of place: '%s'",
                         tarn_excerpt_of(t.text + top.start, top.end - top.start).text);
    if (width > 1) {
        out->header_length = top.end - top.start;
        out->header_hash = tarn_hash_bytes(t.text + top.start, out->header_length);
        out->header_start = t.text[top.start];
    }
    size_t last;
    TRY(find_header_end(&t, first, &last));
    out->data_offset += tarn_next_line(t.text, t.size, t.rows[last].record.end);
    return read_names(&t, first, out);
}
