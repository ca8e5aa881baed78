/* Booleans and numbers, to and from text. */
#include <float.h>

#include "core/float_text.h"
#include "core/value_text.h"
#include "core/value_text_scan.h"

tarn_parse_result tarn_parse_boolean(const char *text, size_t length, bool *out) {
    static const char *const false_then_true[] = {"false", "true", "f", "t", "no", "yes", "n", "y", "0", "1"};
    tarn_scanner s = tarn_scanner_trimmed(text, length);
    for (size_t i = 0; i < COUNT_OF(false_then_true); i++) {
        if (!tarn_scan_rest_is(&s, false_then_true[i])) continue;
        *out = i % 2;
        return TARN_PARSED;
    }
    return TARN_MALFORMED;
}

tarn_parse_result tarn_parse_integer(const char *text, size_t length, int64_t *out) {
    tarn_scanner s = tarn_scanner_trimmed(text, length);
    bool negative = tarn_scan_sign(&s), overflow = false;
    if (s.at == s.end) return TARN_MALFORMED;
    uint64_t value = 0;
    for (; s.at < s.end; s.at++) {
        if (!tarn_is_digit(*s.at)) return TARN_MALFORMED;
        overflow |= value > (uint64_t)INT64_MAX / 10;
        value = value * 10 + (uint64_t)(*s.at - '0');
    }
    if (overflow || value > (uint64_t)INT64_MAX + negative) return TARN_OUT_OF_RANGE;
    *out = (int64_t)(negative ? -value : value);
    return TARN_PARSED;
}

/* The digits after an `e` or `p`. Exponents too large for any type are all alike. */
static bool scan_exponent(tarn_scanner *s, int64_t *out) {
    bool negative = tarn_scan_sign(s);
    if (!tarn_is_digit(tarn_scan_peek(s))) return false;
    int64_t value = 0;
    for (; tarn_is_digit(tarn_scan_peek(s)); s->at++)
        value = MIN(value * 10 + (*s->at - '0'), INT64_C(1) << 40);
    *out = negative ? -value : value;
    return true;
}

/* Java's 0x1.8p3, after the 0x. */
static bool parse_hexadecimal(tarn_scanner s, double *out) {
    uint64_t mantissa = 0;
    int64_t shift = 0, exponent;
    bool fraction = false, any = false;
    for (; s.at < s.end && (*s.at | 0x20) != 'p'; s.at++) {
        if (*s.at == '.' && !fraction) {
            fraction = true;
            continue;
        }
        unsigned letter = (unsigned)((*s.at | 0x20) - 'a');
        if (!tarn_is_digit(*s.at) && letter >= 6) return false;
        unsigned digit = tarn_is_digit(*s.at) ? (unsigned)(*s.at - '0') : letter + 10;
        bool full = mantissa >> 60;
        mantissa = full ? mantissa | (digit != 0) : mantissa << 4 | digit;
        shift += 4 * (full - fraction);
        any = true;
    }
    if (!any || !tarn_scan_word(&s, "p") || !scan_exponent(&s, &exponent) || s.at != s.end) return false;
    *out = ldexp((double)mantissa, (int)MAX(-9999, MIN(exponent + shift, 9999)));
    return true;
}

static tarn_parse_result parse_real(const char *text, size_t length, bool single, double *out) {
    tarn_scanner s = tarn_scanner_trimmed(text, length);
    bool unsigned_nan = tarn_scan_rest_is(&s, "nan"), negative = tarn_scan_sign(&s);
    if (s.at == s.end || *s.at == '-') return TARN_MALFORMED;
    double value;
    if (tarn_is_letter(*s.at)) {
        if (tarn_scan_rest_is(&s, "inf") || tarn_scan_rest_is(&s, "infinity")) {
            *out = negative ? -INFINITY : INFINITY;
            return TARN_PARSED;
        }
        *out = NAN;
        return unsigned_nan || (tarn_scan_text(&s, "NaN") && s.at == s.end) ? TARN_PARSED : TARN_MALFORMED;
    }
    if ((s.end[-1] | 0x20) == 'd' || (s.end[-1] | 0x20) == 'f') s.end--;
    if (tarn_scan_word(&s, "0x")) {
        if (!parse_hexadecimal(s, &value)) return TARN_MALFORMED;
    } else if (single) {
        float narrow;
        if (!tarn_float_from_digits(s.at, tarn_scan_left(&s), &narrow)) return TARN_MALFORMED;
        value = narrow;
    } else if (!tarn_double_from_digits(s.at, tarn_scan_left(&s), &value)) {
        return TARN_MALFORMED;
    }
    *out = negative ? -value : value;
    return TARN_PARSED;
}

tarn_parse_result tarn_parse_double(const char *text, size_t length, double *out) {
    return parse_real(text, length, false, out);
}

tarn_parse_result tarn_parse_float(const char *text, size_t length, float *out) {
    double value = 0;
    tarn_parse_result result = parse_real(text, length, true, &value);
    *out = (float)value;
    return result;
}

tarn_parse_result tarn_parse_decimal(const char *text, size_t length, int precision, int scale,
                                     tarn_i128 *out, bool *rounded) {
    tarn_scanner s = tarn_scanner_trimmed(text, length);
    bool negative = tarn_scan_sign(&s);
    const char *first = s.at;
    while (tarn_is_digit(tarn_scan_peek(&s))) s.at++;
    int64_t whole_digits = s.at - first, exponent = 0;
    bool point = tarn_scan_char(&s, '.');
    while (tarn_is_digit(tarn_scan_peek(&s))) s.at++;
    const char *last = s.at;
    if (last - first == point) return TARN_MALFORMED;
    if ((tarn_scan_word(&s, "e") && !scan_exponent(&s, &exponent)) || s.at != s.end) return TARN_MALFORMED;

    int64_t wanted = whole_digits + exponent + scale; /* digits that the unscaled value still lacks */
    tarn_i128 value = 0, full = tarn_powers_of_ten[precision - 1];
    bool round_up = false, dropped = false;
    for (const char *at = first; at < last; at++) {
        if (*at == '.') continue;
        if (wanted > 0) {
            if (value >= full) return TARN_OUT_OF_RANGE;
            value = value * 10 + (*at - '0');
        } else {
            round_up |= wanted == 0 && *at >= '5';
            dropped |= *at != '0';
        }
        wanted--;
    }
    for (; wanted > 0 && value; wanted--) {
        if (value >= full) return TARN_OUT_OF_RANGE;
        value *= 10;
    }
    value += round_up;
    if (value >= tarn_powers_of_ten[precision]) return TARN_OUT_OF_RANGE;
    *out = negative ? -value : value;
    if (rounded) *rounded = dropped;
    return TARN_PARSED;
}

size_t tarn_format_integer(int64_t value, char *out) {
    *out = '-';
    return (size_t)(tarn_print_digits(out + (value < 0), tarn_magnitude(value), 1) - out);
}

size_t tarn_format_decimal(tarn_i128 unscaled, int scale, char *out) {
    const uint64_t nineteen_digits = UINT64_C(10000000000000000000);
    tarn_u128 size = unscaled < 0 ? -(tarn_u128)unscaled : (tarn_u128)unscaled;
    *out = '-';
    char *at = out + (unscaled < 0);
    if (size < nineteen_digits) {
        at = tarn_print_digits(at, (uint64_t)size, scale + 1);
    } else {
        at = tarn_print_digits(at, (uint64_t)(size / nineteen_digits), scale + 1 - 19);
        at = tarn_print_digits(at, (uint64_t)(size % nineteen_digits), 19);
    }
    if (scale) {
        memmove(at - scale + 1, at - scale, (size_t)scale);
        at[-scale] = '.';
        at++;
    }
    return (size_t)(at - out);
}

/* `whole` digits, a point, and the rest; zeros fill in, and there is a digit on both sides. */
static char *print_with_point(char *out, const tarn_float_digits *d, int whole) {
    if (whole <= 0) *out++ = '0';
    for (int i = MIN(whole, 0); i < MAX(d->count, whole + 1); i++) {
        if (i == whole) *out++ = '.';
        *out++ = i >= 0 && i < d->count ? d->digits[i] : '0';
    }
    return out;
}

static size_t format_real(double value, bool single, tarn_text_style style, char *out) {
    if (isnan(value)) return (size_t)(tarn_print_text(out, "NaN") - out);
    *out = '-';
    char *at = out + (signbit(value) != 0);
    if (isinf(value)) return (size_t)(tarn_print_text(at, "Infinity") - out);
    tarn_float_digits d = single ? tarn_float_to_digits((float)value) : tarn_double_to_digits(value);
    bool java = style == TARN_TEXT_CAST;
    if (java && d.count == 1 && value != 0 && fabs(value) < (single ? FLT_MIN : DBL_MIN)) {
        /* Java prints the nearest two digits, which for the smallest numbers do not end in zero. */
        d = tarn_double_to_two_digits(value);
    }
    if (d.exponent >= (java ? -3 : -5) && d.exponent < (java ? 7 : 16))
        return (size_t)(print_with_point(at, &d, d.exponent + 1) - out);
    at = print_with_point(at, &d, 1);
    if (!java && d.count == 1) at -= 2;
    *at++ = java ? 'E' : 'e';
    return (size_t)(at - out) + tarn_format_integer(d.exponent, at);
}

size_t tarn_format_double(double value, tarn_text_style style, char *out) {
    return format_real(value, false, style, out);
}

size_t tarn_format_float(float value, tarn_text_style style, char *out) {
    return format_real(value, true, style, out);
}
