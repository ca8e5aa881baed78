/* Numbers as rows of decimal digits, for the functions that format them. */
#pragma once

#include "functions/scalar/text.h"

/* The magnitude is 0.ddd times 10 to the power `point`. The first and last digits are not 0; zero has
 * none. */
typedef struct {
    bool negative;
    int count, point;
    int leans; /* the sign of a double's true magnitude less these digits, where that can matter */
    char digits[64];
} tarn_digits;

/* A number of any type, which must be finite. A double gives its shortest digits and, if `exact`, the
 * way that it leans. */
tarn_digits tarn_digits_of(const tarn_vector *flat, size_t row, bool exact);

/* Keeps `places` digits after the point. */
void tarn_digits_round(tarn_digits *number, int places, bool half_even);

/* The digit that stands for 10 to the power `place`. */
static inline char tarn_digit_at(const tarn_digits *number, int64_t place) {
    int64_t index = number->point - 1 - place;
    return index >= 0 && index < number->count ? number->digits[index] : '0';
}

typedef struct {
    int whole_digits; /* at least */
    int group;        /* digits between commas; 0 for none */
    int places;
} tarn_digit_layout;

/* Appends the magnitude to `c->text`. */
MUST_USE tarn_status tarn_append_digits(tarn_call *c, const tarn_digits *number, tarn_digit_layout layout);
