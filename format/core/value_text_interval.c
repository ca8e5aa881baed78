/* Intervals, to and from text. */
#include "core/value_text.h"
#include "core/value_text_scan.h"

/* By tarn_interval_unit. A size is in months or in microseconds. */
static const struct {
    const char *name;
    int64_t size;
    char before; /* what sets it off from the next larger unit */
} units[] = {{"YEAR", 12, 0},
             {"MONTH", 1, '-'},
             {"DAY", TARN_MICROS_PER_DAY, 0},
             {"HOUR", TARN_MICROS_PER_HOUR, ' '},
             {"MINUTE", TARN_MICROS_PER_MINUTE, ':'},
             {"SECOND", TARN_MICROS_PER_SECOND, ':'}};

/* [sign]1-2 or [sign]1 02:03:04.5, with just the type's units. */
static bool scan_fields(tarn_scanner *s, const tarn_type *type, tarn_i128 *out) {
    bool negative = tarn_scan_sign(s);
    tarn_i128 total = 0;
    for (int unit = type->first_unit; unit <= type->last_unit; unit++) {
        bool leading = unit == type->first_unit;
        int64_t count;
        if (!leading && !tarn_scan_char(s, units[unit].before)) return false;
        if (!tarn_scan_long_digits(s, 1, leading ? 18 : 2, &count)) return false;
        if (!leading && count * units[unit].size >= units[unit - 1].size) return false;
        total += (tarn_i128)count * units[unit].size;
    }
    if (type->last_unit == TARN_SECOND && tarn_scan_char(s, '.')) total += tarn_scan_nanos(s) / 1000;
    *out = negative ? -total : total;
    return true;
}

static bool scan_unit_names(tarn_scanner *s, const tarn_type *type) {
    if (!tarn_scan_blanks(s) || !tarn_scan_word(s, units[type->first_unit].name)) return false;
    return type->first_unit == type->last_unit ||
           (tarn_scan_blanks(s) && tarn_scan_word(s, "to") && tarn_scan_blanks(s) &&
            tarn_scan_word(s, units[type->last_unit].name));
}

static tarn_parse_result parse_ansi(tarn_scanner s, const tarn_type *type, tarn_value *out) {
    bool spelled_out = tarn_scan_word(&s, "interval");
    if (spelled_out && !tarn_scan_blanks(&s)) return TARN_MALFORMED;
    bool negative = spelled_out && tarn_scan_sign(&s);
    tarn_i128 total;
    if ((spelled_out && !tarn_scan_char(&s, '\'')) || !scan_fields(&s, type, &total)) return TARN_MALFORMED;
    if (spelled_out && (!tarn_scan_char(&s, '\'') || !scan_unit_names(&s, type))) return TARN_MALFORMED;
    if (s.at != s.end) return TARN_MALFORMED;
    out->integer = negative ? -total : total;
    bool fits = out->integer == (type->id == TARN_YEAR_MONTH ? (int32_t)out->integer : (int64_t)out->integer);
    return fits ? TARN_PARSED : TARN_OUT_OF_RANGE;
}

enum { MONTHS, DAYS, MICROS };

/* One "-1.5 seconds". */
static bool scan_amount(tarn_scanner *s, tarn_i128 totals[3]) {
    static const struct {
        const char *name;
        int total;
        int64_t size;
    } words[] = {{"year", MONTHS, 12},
                 {"month", MONTHS, 1},
                 {"week", DAYS, 7},
                 {"day", DAYS, 1},
                 {"hour", MICROS, TARN_MICROS_PER_HOUR},
                 {"minute", MICROS, TARN_MICROS_PER_MINUTE},
                 {"second", MICROS, TARN_MICROS_PER_SECOND},
                 {"millisecond", MICROS, 1000},
                 {"microsecond", MICROS, 1}};
    bool negative = tarn_scan_sign(s);
    tarn_scan_blanks(s);
    int64_t count;
    bool whole = tarn_scan_long_digits(s, 1, 18, &count), point = tarn_scan_char(s, '.');
    if (!whole && !(point && tarn_is_digit(tarn_scan_peek(s)))) return false;
    int32_t fraction = point ? tarn_scan_nanos(s) / 1000 : 0;
    if (!tarn_scan_blanks(s)) return false;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (!tarn_scan_word(s, words[i].name)) continue;
        if (point && words[i].size != TARN_MICROS_PER_SECOND) return false;
        tarn_scan_word(s, "s");
        tarn_i128 amount = (tarn_i128)count * words[i].size + fraction;
        totals[words[i].total] += negative ? -amount : amount;
        return tarn_scan_blanks(s) || s->at == s->end;
    }
    return false;
}

static tarn_parse_result parse_calendar(tarn_scanner s, tarn_value *out) {
    if (tarn_scan_word(&s, "interval") && !tarn_scan_blanks(&s)) return TARN_MALFORMED;
    tarn_i128 totals[3] = {0};
    tarn_interval interval;
    do {
        if (!scan_amount(&s, totals)) return TARN_MALFORMED;
        interval = (tarn_interval){(int32_t)totals[MONTHS], (int32_t)totals[DAYS], (int64_t)totals[MICROS]};
        if (interval.months != totals[MONTHS] || interval.days != totals[DAYS] ||
            interval.micros != totals[MICROS])
            return TARN_OUT_OF_RANGE;
    } while (s.at < s.end);
    memcpy(&out->integer, &interval, sizeof interval);
    return TARN_PARSED;
}

tarn_parse_result tarn_parse_interval(const tarn_type *type, const char *text, size_t length,
                                      tarn_value *out) {
    tarn_scanner s = tarn_scanner_trimmed(text, length);
    *out = (tarn_value){0};
    return type->id == TARN_INTERVAL ? parse_calendar(s, out) : parse_ansi(s, type, out);
}

static char *print_ansi(char *at, const tarn_type *type, int64_t value) {
    at = tarn_print_text(at, value < 0 ? "INTERVAL '-" : "INTERVAL '");
    uint64_t rest = tarn_magnitude(value);
    for (int unit = type->first_unit; unit <= type->last_unit; unit++) {
        if (unit != type->first_unit) *at++ = units[unit].before;
        at = tarn_print_digits(at, rest / (uint64_t)units[unit].size, unit >= TARN_HOUR ? 2 : 1);
        rest %= (uint64_t)units[unit].size;
    }
    if (type->last_unit == TARN_SECOND) at = tarn_print_nanos(at, (uint32_t)rest * 1000);
    at = tarn_print_text(tarn_print_text(at, "' "), units[type->first_unit].name);
    if (type->last_unit == type->first_unit) return at;
    return tarn_print_text(tarn_print_text(at, " TO "), units[type->last_unit].name);
}

static char *print_calendar(char *out, tarn_interval interval) {
    static const char *const names[] = {" years ", " months ", " days ", " hours ", " minutes "};
    int64_t counts[] = {interval.months / 12, interval.months % 12, interval.days,
                        interval.micros / TARN_MICROS_PER_HOUR,
                        interval.micros / TARN_MICROS_PER_MINUTE % 60};
    char *at = out;
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (counts[i]) at = tarn_print_text(at + tarn_format_integer(counts[i], at), names[i]);
    int64_t micros = interval.micros % TARN_MICROS_PER_MINUTE;
    if (!micros && at > out) return at - 1;
    if (micros < 0) *at++ = '-';
    at = tarn_print_digits(at, tarn_magnitude(micros) / TARN_MICROS_PER_SECOND, 1);
    at = tarn_print_nanos(at, (uint32_t)(tarn_magnitude(micros) % TARN_MICROS_PER_SECOND) * 1000);
    return tarn_print_text(at, " seconds");
}

size_t tarn_format_interval(const tarn_type *type, const tarn_value *value, char *out) {
    if (type->id != TARN_INTERVAL) return (size_t)(print_ansi(out, type, (int64_t)value->integer) - out);
    tarn_interval interval;
    memcpy(&interval, &value->integer, sizeof interval);
    return (size_t)(print_calendar(out, interval) - out);
}
