/* Dates, times and timestamps, to and from text. */
#include "core/env.h"
#include "core/value_text.h"
#include "core/value_text_scan.h"

/* yyyy, yyyy-m or yyyy-m-d. Only the last may have text after it. */
static bool scan_date(tarn_scanner *s, int year_digits, int32_t *out) {
    bool negative = tarn_scan_sign(s), whole = false;
    tarn_date date = {0, 1, 1};
    if (!tarn_scan_digits(s, 4, year_digits, &date.year)) return false;
    if (tarn_scan_char(s, '-')) {
        if (!tarn_scan_digits(s, 1, 2, &date.month)) return false;
        whole = tarn_scan_char(s, '-');
        if (whole && !tarn_scan_digits(s, 1, 2, &date.day)) return false;
    }
    if (negative) date.year = -date.year;
    if (!tarn_date_is_valid(date) || (s->at < s->end && !(whole && (*s->at == ' ' || *s->at == 'T'))))
        return false;
    int64_t days = tarn_days_from_date(date);
    *out = (int32_t)days;
    return days == *out;
}

/* h, h:m or h:m:s[.f]; returns how many of the three there were, or 0 if they are wrong. */
static int scan_clock(tarn_scanner *s, int64_t *nanos) {
    int32_t parts[3] = {0};
    int count = 0;
    do {
        if (!tarn_scan_digits(s, 1, 2, &parts[count++])) return 0;
    } while (count < 3 && tarn_scan_char(s, ':'));
    if (parts[0] > 23 || parts[1] > 59 || parts[2] > 59) return 0;
    *nanos = (parts[0] * 3600 + parts[1] * 60 + parts[2]) * TARN_NANOS_PER_SECOND;
    if (count == 3 && tarn_scan_char(s, '.')) *nanos += tarn_scan_nanos(s);
    return count;
}

tarn_parse_result tarn_parse_date(const char *text, size_t length, int32_t *out) {
    tarn_scanner s = tarn_scanner_trimmed(text, length);
    return scan_date(&s, 7, out) ? TARN_PARSED : TARN_MALFORMED;
}

tarn_parse_result tarn_parse_time(const char *text, size_t length, int64_t *nanos) {
    const int64_t hour = 3600 * TARN_NANOS_PER_SECOND;
    tarn_scanner s = tarn_scanner_trimmed(text, length);
    int least = tarn_scan_char(&s, 'T') ? 1 : 2;
    if (scan_clock(&s, nanos) < least) return TARN_MALFORMED;
    tarn_scan_blanks(&s);
    if (s.at == s.end) return TARN_PARSED;
    bool afternoon = tarn_scan_rest_is(&s, "pm");
    if ((!afternoon && !tarn_scan_rest_is(&s, "am")) || *nanos < hour || *nanos >= 13 * hour)
        return TARN_MALFORMED;
    *nanos = *nanos % (12 * hour) + afternoon * (12 * hour);
    return TARN_PARSED;
}

tarn_parse_result tarn_parse_timestamp_parts(const char *text, size_t length, tarn_timestamp_parts *out) {
    tarn_scanner s = tarn_scanner_trimmed(text, length);
    *out = (tarn_timestamp_parts){0};
    bool clock_only =
        tarn_scan_char(&s, 'T') || (tarn_scan_left(&s) > 2 && (s.at[1] == ':' || s.at[2] == ':'));
    if (!clock_only) {
        if (!scan_date(&s, 6, &out->days)) return TARN_MALFORMED;
        out->has_date = true;
        if (s.at == s.end) return TARN_PARSED;
        s.at++;
    }
    int count = scan_clock(&s, &out->nanos);
    out->has_time = true;
    if (count && s.at == s.end) return TARN_PARSED;
    if (count < 3) return TARN_MALFORMED;
    tarn_scan_blanks(&s);
    out->has_offset = tarn_time_zone_parse_offset(s.at, tarn_scan_left(&s), &out->offset);
    if (out->has_offset) return TARN_PARSED;
    out->zone_name = s.at;
    out->zone_length = tarn_scan_left(&s);
    return tarn_is_letter(*s.at) ? TARN_PARSED : TARN_MALFORMED;
}

tarn_parse_result tarn_timestamp_from_parts(const tarn_type *type, const tarn_timestamp_parts *parts,
                                            tarn_zones *zones, int64_t *out) {
    const tarn_time_zone *zone = zones ? zones->session : NULL;
    if (parts->zone_name) {
        tarn_error ignored;
        tarn_status status =
            zones ? tarn_zones_find(zones, parts->zone_name, parts->zone_length, &zone, &ignored)
                  : TARN_INVALID;
        if (status) return status == TARN_NO_MEMORY ? TARN_PARSE_NO_MEMORY : TARN_MALFORMED;
    }
    int64_t days = parts->days;
    if (!parts->has_date) {
        if (type->id == TARN_TIMESTAMP_NTZ) return TARN_MALFORMED;
        int64_t now = tarn_wall_micros() / TARN_MICROS_PER_SECOND;
        days = (now + (parts->has_offset ? parts->offset : tarn_time_zone_offset(zone, now))) /
               TARN_SECONDS_PER_DAY;
    }
    int64_t seconds = days * TARN_SECONDS_PER_DAY + parts->nanos / TARN_NANOS_PER_SECOND;
    if (type->id == TARN_TIMESTAMP)
        seconds -= parts->has_offset ? parts->offset : tarn_time_zone_local_offset(zone, seconds);
    int64_t fraction = parts->nanos % TARN_NANOS_PER_SECOND;
    tarn_i128 value = type->nanos ? (tarn_i128)seconds * TARN_NANOS_PER_SECOND + fraction
                                  : (tarn_i128)seconds * TARN_MICROS_PER_SECOND + fraction / 1000;
    *out = (int64_t)value;
    return value == *out ? TARN_PARSED : TARN_OUT_OF_RANGE;
}

static char *print_two_digits(char *out, char before, uint32_t value) {
    out[0] = before;
    out[1] = (char)('0' + value / 10);
    out[2] = (char)('0' + value % 10);
    return out + 3;
}

size_t tarn_format_date(int32_t days, char *out) {
    tarn_date date = tarn_date_from_days(days);
    char *at = out;
    if (date.year < 0 || date.year > 9999) *at++ = date.year < 0 ? '-' : '+';
    at = tarn_print_digits(at, tarn_magnitude(date.year), 4);
    at = print_two_digits(at, '-', (uint32_t)date.month);
    return (size_t)(print_two_digits(at, '-', (uint32_t)date.day) - out);
}

size_t tarn_format_time(int64_t nanos, char *out) {
    uint64_t seconds = (uint64_t)nanos / TARN_NANOS_PER_SECOND;
    char *at = tarn_print_digits(out, seconds / 3600, 2);
    at = print_two_digits(at, ':', (uint32_t)(seconds / 60 % 60));
    at = print_two_digits(at, ':', (uint32_t)(seconds % 60));
    return (size_t)(tarn_print_nanos(at, (uint32_t)((uint64_t)nanos % TARN_NANOS_PER_SECOND)) - out);
}

size_t tarn_format_timestamp(const tarn_type *type, int64_t value, tarn_text_style style,
                             const tarn_time_zone *zone, char *out) {
    int64_t per_second = type->nanos ? TARN_NANOS_PER_SECOND : TARN_MICROS_PER_SECOND;
    int64_t seconds = tarn_floor_div(value, per_second);
    int64_t nanos = tarn_floor_mod(value, per_second) * (type->nanos ? 1 : 1000);
    bool instant = type->id == TARN_TIMESTAMP;
    if (instant && style == TARN_TEXT_CAST) seconds += tarn_time_zone_offset(zone, seconds);
    size_t length = tarn_format_date((int32_t)tarn_floor_div(seconds, TARN_SECONDS_PER_DAY), out);
    out[length++] = style == TARN_TEXT_CAST ? ' ' : 'T';
    nanos += tarn_floor_mod(seconds, TARN_SECONDS_PER_DAY) * TARN_NANOS_PER_SECOND;
    length += tarn_format_time(nanos, out + length);
    if (instant && style == TARN_TEXT_EXCHANGE) out[length++] = 'Z';
    return length;
}
