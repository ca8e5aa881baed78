/* Exact arithmetic on decimals of up to 38 digits, through 256 bits where that takes more. */
#pragma once

#include <math.h>

#include "core/type.h"

typedef struct {
    tarn_i128 unscaled;
    int scale; /* may be negative */
} tarn_decimal;

typedef enum { TARN_HALF_UP, TARN_HALF_EVEN, TARN_FLOOR, TARN_CEILING, TARN_TRUNCATE } tarn_rounding;

static inline bool tarn_decimal_fits(tarn_i128 unscaled, int precision) {
    return unscaled < tarn_powers_of_ten[precision] && unscaled > -tarn_powers_of_ten[precision];
}

/* Each of these writes the result, unscaled at `scale`, or returns false if that takes over 38 digits. Those
 * without a `rounding` round half up. A divisor is not zero. */
MUST_USE bool tarn_decimal_rescale(tarn_decimal value, int scale, tarn_rounding rounding, tarn_i128 *out);
MUST_USE bool tarn_decimal_add(tarn_decimal a, tarn_decimal b, int scale, tarn_i128 *out);
MUST_USE bool tarn_decimal_multiply(tarn_decimal a, tarn_decimal b, int scale, tarn_i128 *out);
MUST_USE bool tarn_decimal_divide(tarn_decimal a, tarn_decimal b, int scale, tarn_rounding rounding,
                                  tarn_i128 *out);

/* With the sign of `a`, at the larger of the two scales. */
tarn_decimal tarn_decimal_remainder(tarn_decimal a, tarn_decimal b);

/* The shortest decimal that reads back as the finite `value`. */
tarn_decimal tarn_decimal_from_double(double value);

/* A double rounds as the decimal that it prints as. Away from a tie, binary arithmetic gives the same: then
 * this writes the whole number nearest to `value` times 10^`places`, and returns true. */
static inline bool tarn_round_unless_close(double value, int places, double *out) {
    if (places < 0 || places > TARN_MAX_PRECISION_64) return false;
    double scaled = value * (double)(int64_t)tarn_powers_of_ten[places];
    *out = (scaled + 0x1.8p52) - 0x1.8p52;
    return fabs(scaled) < 0x1p40 && fabs(scaled - *out) < 0.499;
}

/* The nearest double or float. */
double tarn_decimal_to_double(tarn_decimal value);
float tarn_decimal_to_float(tarn_decimal value);
