/* One value of a flat type, for statistics, partition values and literals. Not for per-row work. */
#pragma once

#include <math.h>

#include "core/string_view.h"
#include "core/type.h"

/* The type, which is kept elsewhere, says which member counts. */
typedef struct {
    bool is_null;
    union {
        tarn_i128 integer; /* all that is stored as an integer: booleans, decimals, dates, times */
        double real;       /* float and double */
        tarn_string text;  /* string and binary */
    };
} tarn_value;

/* Spark's order: NaN equals NaN and is above all else; -0.0 equals 0.0. */
static inline int tarn_double_compare(double a, double b) {
    if (a < b) return -1;
    if (a > b) return 1;
    return (isnan(a) != 0) - (isnan(b) != 0);
}

/* An integer that orders, and is equal, as tarn_double_compare has it. */
static inline int64_t tarn_double_rank(double value) {
    value += 0.0; /* turns -0.0 into 0.0 */
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? INT64_MAX : bits < 0 ? bits ^ INT64_MAX : bits;
}

/* Negative, zero or positive; null comes first. */
int tarn_value_compare(const tarn_type *type, const tarn_value *a, const tarn_value *b);

static inline float tarn_half_to_float(uint16_t half) {
    int exponent = half >> 10 & 31, fraction = half & 1023;
    float magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                      : exponent     ? ldexpf((float)(fraction + 1024), exponent - 25)
                                     : ldexpf((float)fraction, -24);
    return half >> 15 ? -magnitude : magnitude;
}
