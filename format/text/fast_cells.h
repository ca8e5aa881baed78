/* Parsers for the commonest spellings, eight bytes at a time. The text must be padded. False means only that
 * the cell needs the general rules: whatever these take, tarn_cell_convert takes with the same result. */
#pragma once

#include "core/calendar.h"
#include "core/type.h"

#define TARN_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

static ALWAYS_INLINE bool tarn_padded_equal(const char *a, const char *b, size_t length) {
    for (; length > 8; a += 8, b += 8, length -= 8)
        if (tarn_load_u64(a) != tarn_load_u64(b)) return false;
    return !length || (tarn_load_u64(a) ^ tarn_load_u64(b)) << (64 - 8 * length) == 0;
}

/* For bytes from which '0' has been taken by exclusive or: whether each is below 10. */
static ALWAYS_INLINE bool tarn_all_digits(uint64_t digits) {
    return ((digits | (digits + TARN_EACH_BYTE(0x76))) & TARN_EACH_BYTE(0x80)) == 0;
}

/* The first digit is in the lowest byte. */
static ALWAYS_INLINE uint64_t tarn_eight_digits(uint64_t digits) {
    digits = (digits * (1 + (10 << 8)) >> 8) & UINT64_C(0x00ff00ff00ff00ff);
    digits = (digits * (1 + (100 << 16)) >> 16) & UINT64_C(0x0000ffff0000ffff);
    return digits * (1 + (UINT64_C(10000) << 32)) >> 32;
}

/* 1 to 8 bytes, with zeros in front. */
static ALWAYS_INLINE uint64_t tarn_load_digits(const char *text, size_t length) {
    return (tarn_load_u64(text) ^ TARN_EACH_BYTE('0')) << (64 - 8 * length);
}

/* 1 to 18 digits. */
static ALWAYS_INLINE bool tarn_fast_digits(const char *text, size_t length, uint64_t *out) {
    size_t head = (length - 1) % 8 + 1;
    uint64_t digits = tarn_load_digits(text, head), value = tarn_eight_digits(digits);
    bool valid = tarn_all_digits(digits) && length - 1 < 18;
    for (size_t at = head; UNLIKELY(at < length) && valid; at += 8) {
        digits = tarn_load_digits(text + at, 8);
        valid = tarn_all_digits(digits);
        value = value * 100000000 + tarn_eight_digits(digits);
    }
    *out = value;
    return valid;
}

static ALWAYS_INLINE bool tarn_fast_integer(const char *text, size_t length, int64_t *out) {
    bool negative = *text == '-';
    text += negative;
    length -= negative;
    uint64_t value;
    if (!tarn_fast_digits(text, length, &value) || ((*text == '0') & (length > 1))) return false;
    *out = negative ? -(int64_t)value : (int64_t)value;
    return true;
}

/* The digits on both sides of a mark, in a number too long for one word. */
static inline bool tarn_fast_long_fraction(const char *text, size_t length, char mark, uint64_t *digits,
                                           size_t *scale) {
    const char *found = length - 1 < 19 ? memchr(text, mark, length) : NULL;
    size_t whole = found ? (size_t)(found - text) : length;
    uint64_t fraction = 0;
    *scale = found ? length - whole - 1 : 0;
    if (!tarn_fast_digits(text, whole, digits) || (*text == '0' && whole > 1)) return false;
    if (found && !tarn_fast_digits(found + 1, *scale, &fraction)) return false;
    *digits = *digits * (uint64_t)tarn_powers_of_ten[*scale] + fraction;
    return true;
}

/* A number without its sign as `*digits` times 10 to the `-*scale`. */
static ALWAYS_INLINE bool tarn_fast_fraction(const char *text, size_t length, char mark, uint64_t *digits,
                                             size_t *scale) {
    if (UNLIKELY(length - 1 >= 8)) return tarn_fast_long_fraction(text, length, mark, digits, scale);
    uint64_t word = tarn_load_digits(text, length), apart = word ^ TARN_EACH_BYTE(mark ^ '0');
    uint64_t marks = (apart - TARN_EACH_BYTE(1)) & ~apart & TARN_EACH_BYTE(0x80);
    /* The digits before the first mark move up a byte, over it. */
    uint64_t through_mark = marks ? marks ^ (marks - 1) : 0;
    word = (word & ~through_mark) | (word << 8 & through_mark);
    *scale = marks ? (size_t)__builtin_clzll(through_mark) / 8 : 0;
    *digits = tarn_eight_digits(word);
    size_t whole = length - *scale - (marks != 0);
    return tarn_all_digits(word) & (whole > 0) & ((*scale > 0) | !marks) & ((*text != '0') | (whole == 1));
}

/* Up to 15 digits: both operands of the division are exact, so the quotient is correctly rounded. */
static ALWAYS_INLINE bool tarn_fast_double(const char *text, size_t length, char mark, double *out) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                    1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
    bool negative = *text == '-';
    uint64_t digits;
    size_t scale;
    if (!tarn_fast_fraction(text + negative, length - negative, mark, &digits, &scale) ||
        digits >= UINT64_C(1000000000000000))
        return false;
    double value = (double)(int64_t)digits / powers[scale];
    *out = negative ? -value : value;
    return true;
}

/* For a decimal `type` of 64 bits. */
static ALWAYS_INLINE bool tarn_fast_decimal(const char *text, size_t length, char mark, const tarn_type *type,
                                            int64_t *out) {
    bool negative = *text == '-';
    uint64_t digits;
    size_t scale;
    if (!tarn_fast_fraction(text + negative, length - negative, mark, &digits, &scale) ||
        scale > type->scale ||
        digits >= (uint64_t)tarn_powers_of_ten[type->precision - (type->scale - scale)])
        return false;
    digits *= (uint64_t)tarn_powers_of_ten[type->scale - scale];
    *out = negative ? -(int64_t)digits : (int64_t)digits;
    return true;
}

#define TARN_FAST_DATE_EPOCH 719624 /* what the sum below comes to for 1970-01-01 */

/* yyyy-MM-dd */
static ALWAYS_INLINE bool tarn_fast_date(const char *text, size_t length, int32_t *out) {
    static const uint16_t month_starts[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    uint64_t head = tarn_load_u64(text) ^ UINT64_C(0x2d30302d30303030);
    uint64_t tail = (tarn_load_u32(text + 8) ^ 0x3030) & 0xffff;
    uint64_t digits = (head & 0xffffffff) | (head >> 8 & UINT64_C(0xffff00000000)) | tail << 48;
    uint64_t pairs = digits * 10 + (digits >> 8);
    uint32_t year = (pairs & 0xff) * 100 + (pairs >> 16 & 0xff);
    uint32_t month = (pairs >> 32 & 0xff) - 1, day = (pairs >> 48 & 0xff) - 1;
    if ((length != 10) | !tarn_all_digits(digits) | ((head & UINT64_C(0xff0000ff00000000)) != 0) |
        (month >= 12))
        return false;
    if (UNLIKELY(day >= (uint32_t)(month_starts[month + 1] - month_starts[month])) &&
        !(month == 1 && day == 28 && tarn_is_leap_year(year)))
        return false;
    uint32_t counted = year + 400 - (month < 2), centuries = counted / 100; /* years whose leap day is past */
    *out = (int32_t)(year * 365 + counted / 4 - centuries + centuries / 4 + month_starts[month] + day) -
           TARN_FAST_DATE_EPOCH;
    return true;
}

/* yyyy-MM-dd[T ]HH:mm:ss[.ffffff][Z], as microseconds on its own clock. */
static ALWAYS_INLINE bool tarn_fast_timestamp(const char *text, size_t length, int64_t *out, bool *is_utc) {
    int32_t days;
    if (length < 19 || !tarn_fast_date(text, 10, &days) || (text[10] != 'T' && text[10] != ' ')) return false;
    uint64_t clock = tarn_load_u64(text + 11) ^ UINT64_C(0x30303a30303a3030),
             pairs = clock * 10 + (clock >> 8);
    uint64_t hour = pairs & 0xff, minute = pairs >> 24 & 0xff, second = pairs >> 48 & 0xff, fraction = 0;
    if (!tarn_all_digits(clock) || clock & UINT64_C(0x0000ff0000ff0000) || hour > 23 || minute > 59 ||
        second > 59)
        return false;
    *is_utc = text[length - 1] == 'Z';
    length -= *is_utc;
    if (length > 19) {
        if (text[19] != '.' || length > 26 || !tarn_fast_digits(text + 20, length - 20, &fraction))
            return false;
        fraction *= (uint64_t)tarn_powers_of_ten[26 - length];
    }
    *out = days * TARN_MICROS_PER_DAY + (int64_t)((hour * 3600 + minute * 60 + second) * 1000000 + fraction);
    return true;
}
