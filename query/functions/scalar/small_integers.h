/* Quick paths for integers and decimals whose values fit 64 bits, as nearly all do whatever their type. */
#pragma once

#include "functions/decimal.h"
#include "functions/scalar.h"

/* Divides magnitudes of up to 2^63 by one number above 1, with a multiplication (Granlund and Montgomery). */
typedef struct {
    uint64_t inverse;
    int shift;
} tarn_divider;

static inline tarn_divider tarn_divider_for(uint64_t divisor) {
    int shift = 63 - __builtin_clzll(divisor - 1);
    return (tarn_divider){(uint64_t)((((tarn_u128)1 << (64 + shift)) - 1) / divisor) + 1, shift};
}

static inline uint64_t tarn_divide(uint64_t magnitude, tarn_divider divider) {
    return (uint64_t)((tarn_u128)magnitude * divider.inverse >> 64) >> divider.shift;
}

static inline uint64_t tarn_magnitude(int64_t value) {
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

/* Each of these fills in the whole result, of an integer or decimal type, and sets `*done`; or, if any row is
 * unusual, leaves the work to a row function. */

/* Brings argument 0, an integer or a decimal, to the result's scale. */
MUST_USE tarn_status tarn_rescale_quickly(tarn_call *c, tarn_rounding rounding, bool *done);

/* Divides the decimal arguments. */
MUST_USE tarn_status tarn_divide_quickly(tarn_call *c, bool *done);

/* Cuts the fraction off argument 0, a double, for an integer result. */
MUST_USE tarn_status tarn_truncate_quickly(tarn_call *c, bool *done);
