/* Compiling and printing. The letters are those of Java's DateTimeFormatter that Spark allows. */
#include "core/value_text_scan.h"
#include "text/date_pattern_parts.h"

#define MAX_OPTIONAL_DEPTH 32

const char *const tarn_month_names[12] = {"January",   "February", "March",    "April",
                                          "May",       "June",     "July",     "August",
                                          "September", "October",  "November", "December"};
const char *const tarn_weekday_names[7] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                           "Friday", "Saturday", "Sunday"};

/* How many times a letter may be repeated; 0 if it is none of Spark's. */
static int longest_run(char letter) {
    if (strchr("GMLEQqOz", letter)) return 4;
    if (strchr("dhKkHmsV", letter)) return 2;
    if (strchr("XxZ", letter)) return 5;
    return letter == 'y' ? 6 : letter == 'D' ? 3 : letter == 'S' ? 9 : letter == 'a' || letter == 'F';
}

static tarn_status check_letter(tarn_pattern_part part, bool for_parsing, tarn_error *err) {
    char letter = part.letter;
    if (strchr("YWwuec", letter))
        return tarn_fail(
            err, TARN_INVALID, "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_WEEK_BASED_PATTERN",
            "the week-based letter '%c' is not allowed; use 'y' for the year, or the function extract",
            letter);
    if (!longest_run(letter) || (for_parsing && strchr("EFQq", letter)))
        return tarn_fail(
            err, TARN_INVALID, "INVALID_DATETIME_PATTERN.ILLEGAL_CHARACTER", "the letter '%c' %s", letter,
            longest_run(letter) ? "serves only for printing" : "has no meaning; put text in single quotes");
    if (part.count > longest_run(letter) || (letter == 'V' && part.count != 2) ||
        (letter == 'O' && part.count % 3 != 1))
        return tarn_fail(err, TARN_INVALID, "INVALID_DATETIME_PATTERN.LENGTH",
                         "the letter '%c' cannot stand %d times", letter, part.count);
    if (letter == 'z' && part.count == 4)
        return tarn_fail(err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
                         "long names of time zones (zzzz) are not supported; use z or VV");
    return TARN_OK;
}

static tarn_status malformed(const char *problem, tarn_error *err) {
    return tarn_fail(err, TARN_INVALID, "INVALID_DATETIME_PATTERN.WITH_SUGGESTION", "%s", problem);
}

/* After the opening quote. Two quotes stand for one, inside quotes or not. */
static tarn_status add_quoted(tarn_scanner *s, tarn_date_pattern *pattern, tarn_arena *arena,
                              tarn_error *err) {
    const char *start = s->at;
    bool empty = tarn_scan_peek(s) == '\'';
    for (;;) {
        const char *quote = memchr(s->at, '\'', tarn_scan_left(s));
        if (!quote) return malformed("a quote is never closed", err);
        s->at = quote + 1;
        bool doubled = !empty && tarn_scan_char(s, '\'');
        PUSH(pattern->parts, arena, err,
             (tarn_pattern_part){.count = (int)(quote - start) + (doubled || empty), .text = start});
        if (!doubled) return TARN_OK;
        start = s->at;
    }
}

static tarn_status add_parts(tarn_scanner s, bool for_parsing, tarn_date_pattern *pattern, tarn_arena *arena,
                             tarn_error *err) {
    for (int depth = 0; s.at < s.end;) {
        tarn_pattern_part part = {.letter = *s.at, .count = 1, .text = s.at};
        s.at++;
        if (part.letter == '\'') {
            TRY(add_quoted(&s, pattern, arena, err));
            continue;
        }
        if (tarn_is_letter(part.letter)) {
            while (tarn_scan_char(&s, part.letter)) part.count++;
            TRY(check_letter(part, for_parsing, err));
        } else if (part.letter == '[' || part.letter == ']') {
            depth += part.letter == '[' ? 1 : -1;
            if (depth < 0 || depth > MAX_OPTIONAL_DEPTH)
                return malformed("its square brackets do not match, or nest too deeply", err);
        } else if (memchr("{}#", part.letter, 3)) {
            return malformed("the characters {, } and # must stand in single quotes", err);
        } else {
            part.letter = 0;
        }
        PUSH(pattern->parts, arena, err, part);
    }
    return TARN_OK;
}

static int fixed_digits(const tarn_pattern_part *part) {
    if (!part->letter) return 0;
    if (part->letter == 'y') return part->count % 2 ? 0 : part->count;
    if (part->letter == 'D') return part->count == 3 ? 3 : 0;
    return strchr("MLdhKkHms", part->letter) && part->count == 2 ? 2 : 0;
}

tarn_status tarn_date_pattern_compile(tarn_arena *arena, const char *text, size_t length, bool for_parsing,
                                      const tarn_date_pattern **out, tarn_error *err) {
    tarn_date_pattern *pattern;
    NEW(pattern, 1, arena, err);
    TRY_ALLOC(text = tarn_arena_text(arena, text, length), err);
    TRY_IN(add_parts((tarn_scanner){text, text + length}, for_parsing, pattern, arena, err), err,
           "the pattern '%.200s'", text);
    int following = 0;
    for (size_t i = pattern->parts.count; i-- > 0;) {
        tarn_pattern_part *part = &pattern->parts.items[i];
        part->reserved = following;
        following = fixed_digits(part) ? MIN(following + fixed_digits(part), 100) : 0;
        pattern->has_era |= part->letter == 'G';
        if (part->letter == 'd' || part->letter == 'M' || part->letter == 'L')
            pattern->day_first = part->letter == 'd';
    }
    *out = pattern;
    return TARN_OK;
}

bool tarn_date_pattern_is_day_first(const tarn_date_pattern *pattern) {
    return pattern->day_first;
}

/* ---- Printing ---- */

typedef struct {
    tarn_date date;
    int32_t days, seconds, micros, offset; /* the middle two within the day and the second */
    int64_t utc_seconds;
    const tarn_time_zone *zone;
    bool has_era;
} moment;

static char *print_name(char *at, const char *name, int count) {
    return count == 4 ? tarn_print_text(at, name) : mempcpy(at, name, 3);
}

static char *print_year(char *at, const moment *m, int count) {
    int64_t year = m->has_era && m->date.year < 1 ? 1 - m->date.year : m->date.year;
    if (count == 2) return tarn_print_digits(at, tarn_magnitude(year) % 100, 2);
    if (year < 0 || (count >= 4 && year >= tarn_powers_of_ten[count])) *at++ = year < 0 ? '-' : '+';
    return tarn_print_digits(at, tarn_magnitude(year), count);
}

/* As the letter X does it: +08, +0800, +08:00, and the last two again with any seconds. */
static char *print_offset(char *at, int32_t offset, int count, int hour_digits) {
    uint64_t size = tarn_magnitude(offset);
    *at++ = offset < 0 ? '-' : '+';
    at = tarn_print_digits(at, size / 3600, hour_digits);
    bool colons = count == 3 || count == 5;
    if ((count > 1 && hour_digits == 2) || size % 3600)
        at = tarn_print_digits(tarn_print_text(at, colons ? ":" : ""), size / 60 % 60, 2);
    if (count >= 4 && size % 60) at = tarn_print_digits(tarn_print_text(at, colons ? ":" : ""), size % 60, 2);
    return at;
}

static char *print_zone(char *at, const moment *m, char letter, int count) {
    if (letter == 'V') return tarn_print_text(at, tarn_time_zone_name(m->zone));
    if (letter == 'z')
        return mempcpy(at, tarn_time_zone_abbreviation(m->zone, m->utc_seconds),
                       strnlen(tarn_time_zone_abbreviation(m->zone, m->utc_seconds), 64));
    if (letter == 'O' || (letter == 'Z' && count == 4)) {
        at = tarn_print_text(at, "GMT");
        return m->offset ? print_offset(at, m->offset, 5, count == 4 ? 2 : 1) : at;
    }
    if (letter == 'Z' && count < 4) return print_offset(at, m->offset, 2, 2);
    return m->offset || letter == 'x' ? print_offset(at, m->offset, count, 2) : tarn_print_text(at, "Z");
}

static char *print_part(char *at, const moment *m, char letter, int count) {
    static const char *const quarters[] = {"1st quarter", "2nd quarter", "3rd quarter", "4th quarter"};
    int64_t hour = m->seconds / 3600, number;
    switch (letter) {
    case 'G':
        return tarn_print_text(at, m->date.year < 1 ? (count == 4 ? "Before Christ" : "BC")
                                   : count == 4     ? "Anno Domini"
                                                    : "AD");
    case 'y': return print_year(at, m, count);
    case 'M':
    case 'L':
        if (count > 2) return print_name(at, tarn_month_names[m->date.month - 1], count);
        number = m->date.month;
        break;
    case 'Q':
    case 'q':
        number = (m->date.month + 2) / 3;
        if (count == 4) return tarn_print_text(at, quarters[number - 1]);
        if (count == 3) return tarn_print_digits(tarn_print_text(at, "Q"), (uint64_t)number, 1);
        break;
    case 'E': return print_name(at, tarn_weekday_names[tarn_weekday(m->days)], count);
    case 'a': return tarn_print_text(at, hour < 12 ? "AM" : "PM");
    case 'S': tarn_print_digits(at, (uint64_t)m->micros * 1000, 9); return at + count;
    case 'D': number = m->days - tarn_days_from_date((tarn_date){m->date.year, 1, 1}) + 1; break;
    case 'd': number = m->date.day; break;
    case 'F': number = (m->date.day - 1) % 7 + 1; break;
    case 'H': number = hour; break;
    case 'k': number = hour ? hour : 24; break;
    case 'K': number = hour % 12; break;
    case 'h': number = (hour + 11) % 12 + 1; break;
    case 'm': number = m->seconds / 60 % 60; break;
    case 's': number = m->seconds % 60; break;
    case '[':
    case ']': return at;
    default: return print_zone(at, m, letter, count);
    }
    return tarn_print_digits(at, (uint64_t)number, count);
}

tarn_status tarn_date_pattern_write(const tarn_date_pattern *pattern, int64_t micros,
                                    const tarn_time_zone *zone, tarn_buffer *out, tarn_error *err) {
    moment m = {.utc_seconds = tarn_floor_div(micros, TARN_MICROS_PER_SECOND),
                .zone = zone,
                .has_era = pattern->has_era};
    m.offset = tarn_time_zone_offset(zone, m.utc_seconds);
    m.days = (int32_t)tarn_floor_div(m.utc_seconds + m.offset, TARN_SECONDS_PER_DAY);
    m.seconds = (int32_t)tarn_floor_mod(m.utc_seconds + m.offset, TARN_SECONDS_PER_DAY);
    m.micros = (int32_t)tarn_floor_mod(micros, TARN_MICROS_PER_SECOND);
    m.date = tarn_date_from_days(m.days);
    for (size_t i = 0; i < pattern->parts.count; i++) {
        const tarn_pattern_part *part = &pattern->parts.items[i];
        TRY(tarn_buffer_reserve(out, out->size + TARN_VALUE_TEXT_BYTES + (size_t)part->count, err));
        char *start = (char *)out->data, *at = start + out->size;
        at = part->letter ? print_part(at, &m, part->letter, part->count)
                          : mempcpy(at, part->text, (size_t)part->count);
        out->size = (size_t)(at - start);
    }
    return TARN_OK;
}
