#include "functions/decimal.h"

#include "core/float_text.h"
#include "core/value_text.h"

/* A magnitude of 256 bits. */
typedef struct {
    tarn_u128 low, high;
} wide;

static tarn_u128 magnitude(tarn_i128 value) {
    return value < 0 ? -(tarn_u128)value : (tarn_u128)value;
}

static wide wide_add(wide a, wide b) {
    tarn_u128 low = a.low + b.low;
    return (wide){low, a.high + b.high + (low < a.low)};
}

static wide wide_subtract(wide a, wide b) {
    return (wide){a.low - b.low, a.high - b.high - (a.low < b.low)};
}

static bool wide_less(wide a, wide b) {
    return a.high != b.high ? a.high < b.high : a.low < b.low;
}

static wide wide_product(tarn_u128 a, tarn_u128 b) {
    tarn_u128 a_low = (uint64_t)a, a_high = a >> 64, b_low = (uint64_t)b, b_high = b >> 64;
    tarn_u128 cross_1 = a_low * b_high, cross_2 = a_high * b_low;
    wide sum = wide_add((wide){a_low * b_low, a_high * b_high}, (wide){cross_1 << 64, cross_1 >> 64});
    return wide_add(sum, (wide){cross_2 << 64, cross_2 >> 64});
}

/* Multiplies by a power of ten; false if that overflows. */
static bool wide_shift(wide *value, int digits) {
    for (; digits > 0; digits -= TARN_MAX_PRECISION) {
        tarn_u128 factor = (tarn_u128)tarn_powers_of_ten[MIN(digits, TARN_MAX_PRECISION)], high;
        if (__builtin_mul_overflow(value->high, factor, &high)) return false;
        *value = wide_product(value->low, factor);
        if (__builtin_add_overflow(value->high, high, &value->high)) return false;
    }
    return true;
}

/* One step of long division in base 2^64: brings `digit` down beside `*remainder`, which is below
 * `divisor`. */
static uint64_t divide_step(tarn_u128 *remainder, uint64_t digit, tarn_u128 divisor) {
    wide dividend = {*remainder << 64 | digit, *remainder >> 64};
    if (!dividend.high) {
        uint64_t quotient = (uint64_t)(dividend.low / divisor);
        *remainder = dividend.low - quotient * divisor;
        return quotient;
    }
    /* Dividing by the divisor's top 64 bits overestimates by 2 at most (Knuth, 4.3.1). */
    int spare = __builtin_clzll((uint64_t)(divisor >> 64));
    tarn_u128 top = *remainder << spare | (tarn_u128)digit >> (64 - spare);
    tarn_u128 estimate = top / (uint64_t)(divisor >> (64 - spare));
    uint64_t quotient = (uint64_t)MIN(estimate, UINT64_MAX);
    wide product = wide_product(quotient, divisor);
    for (; wide_less(dividend, product); quotient--) product = wide_subtract(product, (wide){divisor, 0});
    *remainder = dividend.low - product.low;
    return quotient;
}

/* Replaces `*value` by the quotient, and returns the remainder. */
static tarn_u128 wide_divide(wide *value, tarn_u128 divisor) {
    if (!value->high) {
        tarn_u128 dividend = value->low;
        value->low = (dividend | divisor) >> 64 ? dividend / divisor : (uint64_t)dividend / (uint64_t)divisor;
        return dividend - value->low * divisor;
    }
    tarn_u128 remainder = value->high % divisor;
    tarn_u128 upper = divide_step(&remainder, (uint64_t)(value->low >> 64), divisor);
    tarn_u128 lower = divide_step(&remainder, (uint64_t)value->low, divisor);
    *value = (wide){upper << 64 | lower, value->high / divisor};
    return remainder;
}

/* The signed, rounded value of `value` times 10^`digits` over `divisor`. */
static bool finish(wide value, bool negative, int digits, tarn_u128 divisor, tarn_rounding rounding,
                   tarn_i128 *out) {
    if (!wide_shift(&value, digits)) return false;
    tarn_u128 remainder = divisor == 1 ? 0 : wide_divide(&value, divisor);
    bool inexact = false; /* whether anything was lost before the last division */
    for (; digits < 0; digits += TARN_MAX_PRECISION) {
        inexact |= remainder != 0;
        divisor = (tarn_u128)tarn_powers_of_ten[MIN(-digits, TARN_MAX_PRECISION)];
        remainder = wide_divide(&value, divisor);
    }
    tarn_u128 rest = divisor - remainder;
    bool up = false;
    switch (rounding) {
    case TARN_HALF_UP: up = remainder >= rest; break;
    case TARN_HALF_EVEN: up = remainder > rest || (remainder == rest && (inexact || value.low & 1)); break;
    case TARN_FLOOR: up = negative && (remainder || inexact); break;
    case TARN_CEILING: up = !negative && (remainder || inexact); break;
    case TARN_TRUNCATE: break;
    }
    if (value.high || value.low >= (tarn_u128)tarn_powers_of_ten[TARN_MAX_PRECISION] - up) return false;
    *out = negative ? -(tarn_i128)(value.low + up) : (tarn_i128)(value.low + up);
    return true;
}

bool tarn_decimal_rescale(tarn_decimal value, int scale, tarn_rounding rounding, tarn_i128 *out) {
    return finish((wide){magnitude(value.unscaled), 0}, value.unscaled < 0, scale - value.scale, 1, rounding,
                  out);
}

static wide at_scale(tarn_decimal value, int scale) {
    return wide_product(magnitude(value.unscaled), (tarn_u128)tarn_powers_of_ten[scale - value.scale]);
}

bool tarn_decimal_add(tarn_decimal a, tarn_decimal b, int scale, tarn_i128 *out) {
    int common = MAX(a.scale, b.scale);
    wide x = at_scale(a, common), y = at_scale(b, common);
    bool y_wins = wide_less(x, y);
    wide sum = (a.unscaled < 0) == (b.unscaled < 0) ? wide_add(x, y)
               : y_wins                             ? wide_subtract(y, x)
                                                    : wide_subtract(x, y);
    return finish(sum, (y_wins ? b : a).unscaled < 0, scale - common, 1, TARN_HALF_UP, out);
}

bool tarn_decimal_multiply(tarn_decimal a, tarn_decimal b, int scale, tarn_i128 *out) {
    return finish(wide_product(magnitude(a.unscaled), magnitude(b.unscaled)),
                  (a.unscaled < 0) != (b.unscaled < 0), scale - a.scale - b.scale, 1, TARN_HALF_UP, out);
}

bool tarn_decimal_divide(tarn_decimal a, tarn_decimal b, int scale, tarn_rounding rounding, tarn_i128 *out) {
    return finish((wide){magnitude(a.unscaled), 0}, (a.unscaled < 0) != (b.unscaled < 0),
                  scale - a.scale + b.scale, magnitude(b.unscaled), rounding, out);
}

tarn_decimal tarn_decimal_remainder(tarn_decimal a, tarn_decimal b) {
    int scale = MAX(a.scale, b.scale);
    wide x = at_scale(a, scale), y = at_scale(b, scale);
    tarn_i128 remainder = (tarn_i128)(y.high ? x.low : wide_divide(&x, y.low));
    return (tarn_decimal){a.unscaled < 0 ? -remainder : remainder, scale};
}

tarn_decimal tarn_decimal_from_double(double value) {
    tarn_float_digits digits = tarn_double_to_digits(value);
    int64_t unscaled = 0;
    for (int i = 0; i < digits.count; i++) unscaled = unscaled * 10 + digits.digits[i] - '0';
    return (tarn_decimal){value < 0 ? -unscaled : unscaled, digits.count - 1 - digits.exponent};
}

static size_t write_scientific(tarn_decimal value, char *out) {
    size_t length = tarn_format_decimal(value.unscaled, 0, out);
    out[length++] = 'e';
    return length + tarn_format_integer(-(int64_t)value.scale, out + length);
}

/* When both operands are exact, one division rounds correctly. */
double tarn_decimal_to_double(tarn_decimal value) {
    if (magnitude(value.unscaled) <= INT64_C(1) << 53 && value.scale >= 0 &&
        value.scale <= TARN_MAX_PRECISION_64)
        return (double)(int64_t)value.unscaled / (double)(int64_t)tarn_powers_of_ten[value.scale];
    char text[2 * TARN_VALUE_TEXT_BYTES];
    double result = 0;
    tarn_double_from_digits(text, write_scientific(value, text), &result);
    return result;
}

float tarn_decimal_to_float(tarn_decimal value) {
    if (magnitude(value.unscaled) <= 1 << 24 && value.scale >= 0 && value.scale <= 10)
        return (float)(int32_t)value.unscaled / (float)(int64_t)tarn_powers_of_ten[value.scale];
    char text[2 * TARN_VALUE_TEXT_BYTES];
    float result = 0;
    tarn_float_from_digits(text, write_scientific(value, text), &result);
    return result;
}
