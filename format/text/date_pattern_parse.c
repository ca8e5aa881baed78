/* Parsing is strict about numbers, as Java's is, and blind to letter case. */
#include "core/value_text_scan.h"
#include "text/date_pattern_parts.h"

typedef enum {
    YEAR,
    MONTH,
    DAY,
    DAY_OF_YEAR,
    HOUR,
    HOUR_OF_HALF,
    AFTERNOON,
    MINUTE,
    SECOND,
    NANOS,
    BEFORE_CHRIST,
    OFFSET,
    FIELD_COUNT
} field;

/* Copied whole to undo an optional section. */
typedef struct {
    tarn_scanner s;
    int32_t values[FIELD_COUNT];
    uint32_t present;
    const char *zone_name;
    size_t zone_length;
} progress;

static bool has(const progress *p, field f) {
    return p->present >> f & 1;
}

/* A field that occurs twice must agree with itself. */
static bool set(progress *p, field f, int32_t value) {
    bool agrees = !has(p, f) || p->values[f] == value;
    p->values[f] = value;
    p->present |= 1u << f;
    return agrees;
}

static bool scan_number(progress *p, const tarn_pattern_part *part, int least, int most, int32_t *out) {
    if (least < most && part->reserved) {
        int run = 0;
        while (run < most + part->reserved && run < p->s.end - p->s.at && tarn_is_digit(p->s.at[run])) run++;
        most = MAX(least, run - part->reserved);
    }
    return tarn_scan_digits(&p->s, least, most, out);
}

static bool scan_field(progress *p, const tarn_pattern_part *part, field f, int32_t lowest, int32_t highest) {
    int32_t value;
    int most = part->count == 1 ? 9 : f == DAY_OF_YEAR ? 3 : part->count;
    if (!scan_number(p, part, part->count, most, &value) || value < lowest || value > highest) return false;
    return set(p, f, part->letter == 'h' || part->letter == 'k' ? value % highest : value);
}

static bool scan_year(progress *p, const tarn_pattern_part *part) {
    int32_t year;
    if (part->count == 2) return tarn_scan_digits(&p->s, 2, 2, &year) && set(p, YEAR, 2000 + year);
    bool plus = part->count >= 4 && tarn_scan_char(&p->s, '+'), minus = !plus && tarn_scan_char(&p->s, '-');
    int most = part->count >= 4 && !plus && !minus ? part->count : 9;
    return scan_number(p, part, part->count + plus, most, &year) && set(p, YEAR, minus ? -year : year);
}

/* One of `names`, cut to `length` unless that is 0; the first has the value `base`. */
static bool scan_choice(progress *p, field f, const char *const *names, int count, size_t length, int base) {
    for (int i = 0; i < count; i++) {
        size_t size = length ? length : strlen(names[i]);
        if (tarn_scan_left(&p->s) < size || strncasecmp(p->s.at, names[i], size) != 0) continue;
        p->s.at += size;
        return set(p, f, base + i);
    }
    return false;
}

static bool scan_fraction(progress *p, const tarn_pattern_part *part) {
    const char *start = p->s.at;
    int32_t digits;
    return tarn_scan_digits(&p->s, 1, part->count, &digits) &&
           set(p, NANOS, digits * (int32_t)tarn_powers_of_ten[9 - (p->s.at - start)]);
}

/* `count` as for the letter X. */
static bool scan_offset(progress *p, int count, int hour_digits) {
    tarn_scanner *s = &p->s;
    if (tarn_scan_peek(s) != '+' && tarn_scan_peek(s) != '-') return false;
    bool negative = tarn_scan_sign(s), colons = count == 3 || count == 5;
    int32_t parts[3] = {0};
    if (!tarn_scan_digits(s, hour_digits, 2, &parts[0])) return false;
    for (int i = 1; i < (count >= 4 ? 3 : 2); i++) {
        tarn_scanner before = *s;
        if ((!colons || tarn_scan_char(s, ':')) && tarn_scan_digits(s, 2, 2, &parts[i]) && parts[i] < 60)
            continue;
        if (i == 1 && count > 1 && hour_digits == 2) return false;
        *s = before;
        parts[i] = 0;
        break;
    }
    int32_t seconds = parts[0] * 3600 + parts[1] * 60 + parts[2];
    return seconds <= 18 * 3600 && set(p, OFFSET, negative ? -seconds : seconds);
}

/* Java reads an abbreviation as the zone that uses it, not as an offset. */
static bool scan_zone_name(progress *p, bool abbreviations) {
    static const char *const users[][2] = {
        {"PDT", "America/Los_Angeles"}, {"MST", "America/Denver"},   {"MDT", "America/Denver"},
        {"CDT", "America/Chicago"},     {"EST", "America/New_York"}, {"EDT", "America/New_York"},
        {"BST", "Europe/London"},       {"CEST", "Europe/Paris"},    {"EEST", "Europe/Bucharest"},
        {"AEST", "Australia/Sydney"},   {"AEDT", "Australia/Sydney"}};
    tarn_scanner name = {p->s.at, p->s.at};
    while (name.end < p->s.end &&
           (tarn_is_letter(*name.end) || tarn_is_digit(*name.end) || memchr("/_+-:", *name.end, 5)))
        name.end++;
    p->s.at = name.end;
    int32_t offset;
    if (tarn_time_zone_parse_offset(name.at, tarn_scan_left(&name), &offset)) return set(p, OFFSET, offset);
    for (size_t i = 0; abbreviations && i < COUNT_OF(users); i++)
        if (tarn_scan_rest_is(&name, users[i][0])) name = (tarn_scanner){users[i][1], strchr(users[i][1], 0)};
    p->zone_name = name.at;
    p->zone_length = tarn_scan_left(&name);
    return p->zone_length;
}

static bool scan_zone(progress *p, char letter, int count) {
    if (letter == 'V' || letter == 'z') return scan_zone_name(p, letter == 'z');
    if (letter == 'O' || (letter == 'Z' && count == 4)) {
        if (!tarn_scan_word(&p->s, "GMT")) return false;
        return memchr("+-", tarn_scan_peek(&p->s), 2) ? scan_offset(p, 5, count == 4 ? 2 : 1)
                                                      : set(p, OFFSET, 0);
    }
    if (letter == 'Z' && count < 4) return scan_offset(p, 2, 2);
    return letter != 'x' && tarn_scan_word(&p->s, "Z") ? set(p, OFFSET, 0) : scan_offset(p, count, 2);
}

static bool scan_part(progress *p, const tarn_pattern_part *part) {
    static const char *const halves[] = {"AM", "PM"}, *const eras[] = {"AD", "BC", "Anno Domini",
                                                                       "Before Christ"};
    size_t count = (size_t)part->count;
    switch (part->letter) {
    case 0:
        if (tarn_scan_left(&p->s) < count || strncasecmp(p->s.at, part->text, count) != 0) return false;
        p->s.at += count;
        return true;
    case 'G': return scan_choice(p, BEFORE_CHRIST, eras + (count == 4 ? 2 : 0), 2, 0, 0);
    case 'y': return scan_year(p, part);
    case 'M':
    case 'L':
        return count > 2 ? scan_choice(p, MONTH, tarn_month_names, 12, count == 3 ? 3 : 0, 1)
                         : scan_field(p, part, MONTH, 1, 12);
    case 'd': return scan_field(p, part, DAY, 1, 31);
    case 'D': return scan_field(p, part, DAY_OF_YEAR, 1, 366);
    case 'a': return scan_choice(p, AFTERNOON, halves, 2, 0, 0);
    case 'H': return scan_field(p, part, HOUR, 0, 23);
    case 'k': return scan_field(p, part, HOUR, 1, 24);
    case 'K': return scan_field(p, part, HOUR_OF_HALF, 0, 11);
    case 'h': return scan_field(p, part, HOUR_OF_HALF, 1, 12);
    case 'm': return scan_field(p, part, MINUTE, 0, 59);
    case 's': return scan_field(p, part, SECOND, 0, 59);
    case 'S': return scan_fraction(p, part);
    default: return scan_zone(p, part->letter, part->count);
    }
}

/* Reads the parts from `*index` to the end of their section, and leaves it there whether or not they
 * match. */
static bool scan_section(const tarn_date_pattern *pattern, size_t *index, progress *p) {
    bool matches = true;
    for (; *index < pattern->parts.count && pattern->parts.items[*index].letter != ']'; ++*index) {
        if (pattern->parts.items[*index].letter != '[') {
            matches = matches && scan_part(p, &pattern->parts.items[*index]);
            continue;
        }
        progress attempt = *p;
        ++*index;
        if (scan_section(pattern, index, &attempt)) *p = attempt;
    }
    return matches;
}

static bool resolve_date(const progress *p, int32_t *out) {
    const int32_t *v = p->values;
    tarn_date date = {v[BEFORE_CHRIST] ? 1 - v[YEAR] : v[YEAR], v[MONTH], v[DAY]};
    if (!tarn_date_is_valid(date)) return false;
    int64_t days = has(p, DAY_OF_YEAR) ? tarn_days_from_date((tarn_date){date.year, 1, v[DAY_OF_YEAR]})
                                       : tarn_days_from_date(date);
    *out = (int32_t)days;
    if (*out != days || !has(p, DAY_OF_YEAR)) return *out == days;
    tarn_date found = tarn_date_from_days(*out);
    return found.year == date.year && (!has(p, MONTH) || found.month == date.month) &&
           (!has(p, DAY) || found.day == date.day);
}

bool tarn_date_pattern_parse(const tarn_date_pattern *pattern, const char *text, size_t length,
                             tarn_timestamp_parts *out) {
    progress p = {{text, text + length}, {[YEAR] = 1970, [MONTH] = 1, [DAY] = 1}};
    size_t index = 0;
    if (!scan_section(pattern, &index, &p) || p.s.at != p.s.end) return false;
    const int32_t *v = p.values;
    int32_t hour = has(&p, HOUR) ? v[HOUR] : v[HOUR_OF_HALF] + 12 * v[AFTERNOON];
    if (has(&p, AFTERNOON) && hour / 12 != v[AFTERNOON]) return false;
    *out = (tarn_timestamp_parts){
        .nanos = (hour * 3600 + v[MINUTE] * 60 + v[SECOND]) * TARN_NANOS_PER_SECOND + v[NANOS],
        .has_date = true,
        .has_time = has(&p, HOUR) || has(&p, HOUR_OF_HALF) || has(&p, MINUTE) || has(&p, SECOND),
        .has_offset = has(&p, OFFSET),
        .offset = v[OFFSET],
        .zone_name = p.zone_name,
        .zone_length = p.zone_length};
    return resolve_date(&p, &out->days);
}
