/* The small steps from which parsers and printers of numbers, dates and intervals are built. */
#pragma once

#include <strings.h>

#include "core/base.h"

/* A step that returns false has not moved, unless it says otherwise. */
typedef struct {
    const char *at, *end;
} tarn_scanner;

static inline bool tarn_is_digit(char c) {
    return (unsigned char)(c - '0') < 10;
}

static inline bool tarn_is_letter(char c) {
    return (unsigned char)((c | 0x20) - 'a') < 26;
}

/* What Spark trims before a cast: spaces and control characters. */
static inline bool tarn_is_blank(char c) {
    return (unsigned char)c <= ' ' || c == 0x7f;
}

static inline tarn_scanner tarn_scanner_trimmed(const char *text, size_t length) {
    tarn_scanner s = {text, text + length};
    while (s.at < s.end && tarn_is_blank(*s.at)) s.at++;
    while (s.at < s.end && tarn_is_blank(s.end[-1])) s.end--;
    return s;
}

static inline size_t tarn_scan_left(const tarn_scanner *s) {
    return (size_t)(s->end - s->at);
}

/* NUL at the end. */
static inline char tarn_scan_peek(const tarn_scanner *s) {
    return s->at < s->end ? *s->at : '\0';
}

static inline bool tarn_scan_char(tarn_scanner *s, char c) {
    bool found = s->at < s->end && *s->at == c;
    s->at += found;
    return found;
}

static inline bool tarn_scan_text(tarn_scanner *s, const char *text) {
    size_t length = strlen(text);
    bool found = tarn_scan_left(s) >= length && memcmp(s->at, text, length) == 0;
    s->at += found ? length : 0;
    return found;
}

/* The same in any letter case. */
static inline bool tarn_scan_word(tarn_scanner *s, const char *word) {
    size_t length = strlen(word);
    bool found = tarn_scan_left(s) >= length && strncasecmp(s->at, word, length) == 0;
    s->at += found ? length : 0;
    return found;
}

/* Whether all that is left is `word`, in any letter case. */
static inline bool tarn_scan_rest_is(const tarn_scanner *s, const char *word) {
    return tarn_scan_left(s) == strlen(word) && strncasecmp(s->at, word, tarn_scan_left(s)) == 0;
}

/* Whether there were any. */
static inline bool tarn_scan_blanks(tarn_scanner *s) {
    const char *start = s->at;
    while (s->at < s->end && tarn_is_blank(*s->at)) s->at++;
    return s->at > start;
}

/* Passes over a sign, if there is one; true for a minus. */
static inline bool tarn_scan_sign(tarn_scanner *s) {
    return !tarn_scan_char(s, '+') && tarn_scan_char(s, '-');
}

/* Takes as many digits as there are, up to `most`, which is at most 18. */
static inline bool tarn_scan_long_digits(tarn_scanner *s, int least, int most, int64_t *out) {
    int64_t value = 0;
    int count = 0;
    for (; count < most && count < s->end - s->at && tarn_is_digit(s->at[count]); count++)
        value = value * 10 + (s->at[count] - '0');
    *out = value;
    s->at += count >= least ? count : 0;
    return count >= least;
}

/* The same, up to 9. */
static inline bool tarn_scan_digits(tarn_scanner *s, int least, int most, int32_t *out) {
    int64_t value;
    bool found = tarn_scan_long_digits(s, least, most, &value);
    *out = (int32_t)value;
    return found;
}

/* The digits after a point, however many or few, as nanoseconds. */
static inline int32_t tarn_scan_nanos(tarn_scanner *s) {
    int32_t nanos = 0;
    for (int32_t weight = 100000000; tarn_is_digit(tarn_scan_peek(s)); weight /= 10)
        nanos += weight * (*s->at++ - '0');
    return nanos;
}

/* The printers return where they ended. */

static inline char *tarn_print_text(char *out, const char *text) {
    return mempcpy(out, text, strlen(text));
}

/* With zeros in front, to fill `width`. */
static inline char *tarn_print_digits(char *out, uint64_t value, int width) {
    int count = 1;
    for (uint64_t bound = 10; count < 20 && value >= bound; bound *= 10) count++;
    count = MAX(count, width);
    for (int i = count; i-- > 0; value /= 10) out[i] = (char)('0' + value % 10);
    return out + count;
}

/* A point and the fraction without trailing zeros; nothing for zero. */
static inline char *tarn_print_nanos(char *out, uint32_t nanos) {
    if (!nanos) return out;
    *out++ = '.';
    out = tarn_print_digits(out, nanos, 9);
    while (out[-1] == '0') out--;
    return out;
}

static inline uint64_t tarn_magnitude(int64_t value) {
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}
