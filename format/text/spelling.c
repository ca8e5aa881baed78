#include "text/spelling.h"

#include "core/float_text.h"
#include "core/value_text_scan.h"
#include "text/date_pattern.h"

/* ---- Numbers ---- */

#define GROUP_SPACE ' '

/* Rewrites the characters of other scripts as ASCII. False if there is one that no number holds. */
static bool to_ascii(tarn_scanner s, char *out, size_t *length) {
    static const struct {
        const char *text;
        char ascii;
    } twins[] = {{"\u2212", '-'},  {"\uff0d", '-'},         {"\uff0e", '.'},         {"\uff0c", ','},
                 {"\u2019", '\''}, {"\u00a0", GROUP_SPACE}, {"\u202f", GROUP_SPACE}, {"\u2009", GROUP_SPACE}};
    for (*length = 0; s.at < s.end; ++*length) {
        if ((uint8_t)*s.at < 0x80) {
            out[*length] = *s.at++;
        } else if (tarn_scan_left(&s) >= 3 && !memcmp(s.at, "\xef\xbc", 2) &&
                   (uint8_t)(s.at[2] - 0x90) < 10) {
            out[*length] = (char)('0' + (uint8_t)s.at[2] - 0x90);
            s.at += 3;
        } else {
            size_t i = 0;
            while (i < COUNT_OF(twins) && !tarn_scan_text(&s, twins[i].text)) i++;
            if (i == COUNT_OF(twins)) return false;
            out[*length] = twins[i].ascii;
        }
    }
    return true;
}

static size_t copy_digits(tarn_scanner *s, tarn_number_text *out) {
    const char *start = s->at;
    char *to = out->text + out->length;
    while (s->at < s->end && tarn_is_digit(*s->at)) *to++ = *s->at++;
    out->length = (size_t)(to - out->text);
    return (size_t)(s->at - start);
}

/* The groups after the first: of three digits, or in the Indian manner of two until the last. Returns how
 * many there are, or -1 if they are wrong. */
static int copy_groups(tarn_scanner *s, char mark, tarn_number_text *out) {
    int count = 0;
    size_t size = 0, first_size = 0;
    for (; tarn_scan_char(s, mark); count++) {
        if (count && size != first_size) return -1;
        size = copy_digits(s, out);
        if (!count) first_size = size;
    }
    return size == 3 && (first_size == 3 || (first_size == 2 && mark == ',')) ? count : -1;
}

static void measure(tarn_number_text *out, int32_t whole, int32_t fraction, int32_t exponent) {
    int32_t first = -1, last = -1, index = 0;
    for (const char *at = out->text; index < whole + fraction; at++) {
        if (*at < '0') continue;
        if (*at != '0') last = index;
        if (*at != '0' && first < 0) first = index;
        index++;
    }
    out->digits = first < 0 ? 0 : last - first + 1;
    out->whole_digits = first < 0 ? 0 : whole - first + exponent;
    out->scale = fraction - exponent;
}

static bool scan_unsigned(tarn_scanner s, char decimal_mark, bool loose, tarn_number_text *out) {
    size_t start = out->length, first_group = copy_digits(&s, out), fraction = 0;
    bool zero_first = first_group && out->text[start] == '0';
    bool may_group = loose && first_group >= 1 && first_group <= 3 && !zero_first;
    char next = tarn_scan_peek(&s);
    int groups = 0;
    if (next != decimal_mark && (next == '.' || next == ',' || next == '\'' || next == GROUP_SPACE)) {
        if (!may_group || (groups = copy_groups(&s, next, out)) < 0) return false;
        if (next == '.' || next == ',') out->mark = next;
    }
    size_t whole = out->length - start;
    out->is_integer = !tarn_scan_char(&s, decimal_mark);
    if (!out->is_integer) {
        out->text[out->length++] = '.';
        fraction = copy_digits(&s, out);
        out->mark = decimal_mark;
    }
    if (!whole && !fraction) return false;
    out->is_ambiguous =
        out->mark && s.at == s.end && may_group && (out->is_integer ? groups == 1 : !groups && fraction == 3);
    out->is_code |= (zero_first && whole > 1) || (out->is_integer ? groups == 3 && next == '.' : !fraction);
    int32_t exponent = 0;
    if (s.at < s.end) {
        if (groups || !tarn_scan_word(&s, "e")) return false;
        bool negative = tarn_scan_sign(&s);
        if (!tarn_scan_digits(&s, 1, 4, &exponent) || s.at < s.end) return false;
        if (negative) exponent = -exponent;
        out->text[out->length++] = 'e';
        out->length += tarn_format_integer(exponent, out->text + out->length);
        out->is_integer = false;
    }
    measure(out, (int32_t)whole, (int32_t)fraction, exponent);
    return true;
}

bool tarn_spelling_number(const char *text, size_t length, char decimal_mark, bool loose,
                          tarn_number_text *out) {
    if (!length || length > TARN_MAX_NUMBER_BYTES || tarn_is_letter(*text)) return false;
    char ascii[TARN_MAX_NUMBER_BYTES];
    tarn_scanner s = {text, text + length};
    uint8_t all_bits = 0;
    for (size_t i = 0; loose && i < length; i++) all_bits |= (uint8_t)text[i];
    if (all_bits >= 0x80) {
        if (!to_ascii(s, ascii, &length)) return false;
        s = (tarn_scanner){ascii, ascii + length};
    }
    bool accounting =
        loose && length > 1 && (s.end[-1] == '-' || (s.end[-1] == ')' && tarn_scan_char(&s, '(')));
    s.end -= accounting;
    out->is_code = !accounting && *s.at == '+';
    out->text[0] = '-';
    out->length = accounting || tarn_scan_sign(&s);
    out->mark = 0;
    if (!scan_unsigned(s, decimal_mark, loose, out)) return false;
    out->is_code |= accounting && !out->mark;
    return true;
}

bool tarn_number_survives_double(const tarn_number_text *number) {
    if (number->digits <= 15 && number->whole_digits > -300 && number->whole_digits < 300) return true;
    double value;
    if (number->digits > 17 || !tarn_double_from_digits(number->text, number->length, &value) || isinf(value))
        return false;
    tarn_float_digits shortest = tarn_double_to_digits(value);
    if (shortest.count != number->digits || shortest.exponent != number->whole_digits - 1) return false;
    const char *at = number->text;
    while (*at < '1') at++;
    for (int i = 0; i < shortest.count; i++, at++) {
        at += *at == '.';
        if (*at != shortest.digits[i]) return false;
    }
    return true;
}

bool tarn_spelling_special_number(const char *text, size_t length, double *out) {
    tarn_scanner s = {text, text + length};
    bool negative = tarn_scan_sign(&s), nan = tarn_scan_rest_is(&s, "nan");
    *out = nan ? NAN : negative ? -INFINITY : INFINITY;
    return nan || tarn_scan_rest_is(&s, "inf") || tarn_scan_rest_is(&s, "infinity");
}

bool tarn_spelling_is_null(const char *text, size_t length) {
    static const char *const words[] = {"NA",   "N/A", "NULL", "None",   "nil", "NaT", "#N/A",   "#NA",
                                        "<NA>", "\\N", "n.a.", "(null)", "-",   "--",  "\u2013", "\u2014"};
    tarn_scanner s = {text, text + length};
    if (length > 6 || (length && tarn_is_digit(text[length - 1]))) return false;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (tarn_scan_rest_is(&s, words[i])) return true;
    return !length;
}

/* ---- Dates ---- */

/* A whole name or its first three letters, counted from 1. */
static bool scan_name(tarn_scanner *s, const char *const *names, int count, int32_t *out) {
    size_t length = 0;
    while (length < tarn_scan_left(s) && tarn_is_letter(s->at[length])) length++;
    for (int i = 0; length >= 3 && i < count; i++) {
        if ((length > 4 && length != strlen(names[i])) || strncasecmp(s->at, names[i], length) != 0) continue;
        s->at += length;
        tarn_scan_char(s, '.');
        *out = i + 1;
        return true;
    }
    return false;
}

/* What stands between the parts of a date that has a month's name. */
static void skip_joint(tarn_scanner *s) {
    if (s->at < s->end && memchr("-/.,", *s->at, 4)) s->at++;
    tarn_scan_blanks(s);
}

static void skip_ordinal(tarn_scanner *s) {
    static const char *const endings[] = {"st", "nd", "rd", "th"};
    for (size_t i = 0; i < COUNT_OF(endings) && !tarn_scan_text(s, endings[i]);) i++;
}

static bool scan_year_first(tarn_scanner *s, bool loose, tarn_date *date) {
    if (loose && tarn_scan_text(s, "\u5e74"))
        return tarn_scan_digits(s, 1, 2, &date->month) && tarn_scan_text(s, "\u6708") &&
               tarn_scan_digits(s, 1, 2, &date->day) && tarn_scan_text(s, "\u65e5");
    char joint = tarn_scan_peek(s);
    if (joint != '-' && !(loose && (joint == '/' || joint == '.'))) return false;
    s->at++;
    int least = loose ? 1 : 2;
    bool month = tarn_scan_digits(s, least, 2, &date->month) ||
                 (loose && scan_name(s, tarn_month_names, 12, &date->month));
    return month && tarn_scan_char(s, joint) && tarn_scan_digits(s, least, 2, &date->day);
}

/* Sets `*swappable` if the day and month are bare numbers before the year, in which case the month came
 * first. */
static bool scan_day(tarn_scanner *s, bool loose, tarn_date *date, bool *swappable) {
    if (tarn_scan_digits(s, 4, 4, &date->year)) return scan_year_first(s, loose, date);
    if (!loose) return false;
    int32_t weekday;
    if (scan_name(s, tarn_weekday_names, 7, &weekday)) skip_joint(s);
    if (scan_name(s, tarn_month_names, 12, &date->month)) {
        skip_joint(s);
        if (!tarn_scan_digits(s, 1, 2, &date->day)) return false;
        skip_ordinal(s);
    } else {
        if (!tarn_scan_digits(s, 1, 2, &date->day)) return false;
        skip_ordinal(s);
        char joint = tarn_scan_peek(s);
        skip_joint(s);
        if (!scan_name(s, tarn_month_names, 12, &date->month)) {
            *swappable = true;
            date->month = date->day;
            if (!memchr("-/.", joint, 3) || !tarn_scan_digits(s, 1, 2, &date->day) ||
                tarn_scan_peek(s) != joint)
                return false;
        }
    }
    const char *before = s->at;
    skip_joint(s);
    return s->at > before && tarn_scan_digits(s, 4, 4, &date->year);
}

static bool scan_time(tarn_scanner *s, bool loose, tarn_timestamp_parts *parts) {
    int32_t hour, minute, second = 0, nanos = 0;
    if (!tarn_scan_digits(s, 1, 2, &hour) || !tarn_scan_char(s, ':') || !tarn_scan_digits(s, 2, 2, &minute))
        return false;
    if (tarn_scan_char(s, ':')) {
        if (!tarn_scan_digits(s, 2, 2, &second)) return false;
        if (tarn_scan_char(s, '.') || tarn_scan_char(s, ',')) nanos = tarn_scan_nanos(s);
    }
    if (!tarn_scan_blanks(s)) tarn_scan_text(s, "\u202f");
    bool afternoon = loose && tarn_scan_word(s, "pm");
    if (afternoon || (loose && tarn_scan_word(s, "am"))) {
        if (hour < 1 || hour > 12) return false;
        hour = hour % 12 + 12 * afternoon;
        tarn_scan_blanks(s);
    }
    parts->has_time = true;
    parts->nanos = (hour * 3600 + minute * 60 + second) * TARN_NANOS_PER_SECOND + nanos;
    parts->has_offset = s->at < s->end;
    return hour < 24 && minute < 60 && second < 60 &&
           (!parts->has_offset || tarn_time_zone_parse_offset(s->at, tarn_scan_left(s), &parts->offset));
}

bool tarn_spelling_date(const char *text, size_t length, bool loose, tarn_date_text *out) {
    tarn_scanner s = {text, text + length};
    tarn_date date;
    bool swappable = false;
    if (length < 8 || !scan_day(&s, loose, &date, &swappable)) return false;
    out->parts = (tarn_timestamp_parts){.has_date = true};
    if (s.at < s.end) {
        bool joined =
            tarn_scan_char(&s, 'T') || (loose && (tarn_scan_char(&s, ',') || tarn_scan_char(&s, ':')));
        if (!(tarn_scan_blanks(&s) || joined) || !scan_time(&s, loose, &out->parts)) return false;
    }
    for (int order = 0; order < 2; order++) {
        if (order && swappable) date = (tarn_date){date.year, date.day, date.month};
        out->valid[order] = tarn_date_is_valid(date);
        out->days[order] = out->valid[order] ? (int32_t)tarn_days_from_date(date) : 0;
    }
    return out->valid[0] || out->valid[1];
}
