/* Exact conversions of floating-point numbers, blind to the locale. Most callers want core/value_text.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The whole text must be [-]digits[.digits][e[+-]digits], with a digit on at least one side of the point.
 * What is too large becomes an infinity, and what is too small a zero. */
bool tarn_double_from_digits(const char *text, size_t length, double *out);
bool tarn_float_from_digits(const char *text, size_t length, float *out);

/* The fewest digits that read back to a finite value: its magnitude is d.ddd times 10 to the `exponent`. */
typedef struct {
    char digits[20];
    int count, exponent;
} tarn_float_digits;

tarn_float_digits tarn_double_to_digits(double value);
tarn_float_digits tarn_float_to_digits(float value);
tarn_float_digits tarn_double_to_two_digits(double value); /* the nearest */

#ifdef __cplusplus
}
#endif
