#include "functions/scalar/digits.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/float_text.h"
#include "core/value_text.h"

static void trim(tarn_digits *number) {
    while (number->count && number->digits[number->count - 1] == '0') number->count--;
    if (!number->count) number->point = 0;
}

/* Takes the digits of `text` up to any exponent, passing over signs and points. */
static const char *take_digits(tarn_digits *number, const char *text) {
    for (; *text && *text != 'e'; text++)
        if (tarn_digit_value(*text) <= 9) number->digits[number->count++] = *text;
    return text;
}

tarn_digits tarn_digits_of(const tarn_vector *flat, size_t row, bool exact) {
    tarn_value value = tarn_vector_get(flat, row);
    char text[TARN_VALUE_TEXT_BYTES] = {0};
    tarn_digits number = {0};
    if (!tarn_type_is_floating(flat->type)) {
        tarn_format_decimal(value.integer, 0, text);
        take_digits(&number, text);
        number.point = number.count - flat->type->scale;
        number.negative = value.integer < 0;
    } else {
        tarn_float_digits shortest = tarn_double_to_digits(value.real);
        memcpy(text, shortest.digits, (size_t)shortest.count);
        number.point = shortest.exponent + 1;
        number.negative = signbit(value.real);
        take_digits(&number, text);
    }
    /* Only a last digit of 5 can round either way. */
    if (exact && tarn_type_is_floating(flat->type) && number.digits[number.count - 1] == '5') {
        tarn_digits truth = {0};
        snprintf(text, sizeof text, "%.45e", value.real);
        truth.point = (int)strtol(take_digits(&truth, text) + 1, NULL, 10) + 1;
        trim(&truth);
        number.leans =
            truth.point != number.point ? truth.point - number.point
            : truth.count < number.count || memcmp(truth.digits, number.digits, (size_t)number.count) < 0
                ? -1
                : truth.count > number.count;
    }
    trim(&number);
    return number;
}

void tarn_digits_round(tarn_digits *number, int places, bool half_even) {
    int64_t kept = (int64_t)number->point + places;
    if (kept >= number->count) return;
    bool up = kept >= 0 && number->digits[kept] >= '5';
    if (up && half_even && number->digits[kept] == '5' && kept + 1 == number->count)
        up = number->leans ? number->leans > 0 : kept && number->digits[kept - 1] & 1;
    number->count = (int)MAX(kept, 0);
    while (up && number->count && number->digits[number->count - 1] == '9') number->count--;
    if (up && !number->count) number->digits[number->count++] = '0', number->point++;
    if (up) number->digits[number->count - 1]++;
    trim(number);
}

tarn_status tarn_append_digits(tarn_call *c, const tarn_digits *number, tarn_digit_layout layout) {
    int64_t whole = MAX(number->point, layout.whole_digits);
    TRY(tarn_buffer_reserve(&c->text, c->text.size + 2 * (size_t)whole + (size_t)layout.places + 1, c->err));
    uint8_t *out = c->text.data + c->text.size;
    for (int64_t place = whole - 1; place >= -layout.places; place--) {
        if (place == -1) *out++ = '.';
        *out++ = (uint8_t)tarn_digit_at(number, place);
        if (place > 0 && layout.group && place % layout.group == 0) *out++ = ',';
    }
    c->text.size = (size_t)(out - c->text.data);
    return TARN_OK;
}
