#include "functions/scalar/small_integers.h"

#define COPY(To, From, to, from) \
    for (size_t i = 0; i < rows; i++) ((To *)(to))[i] = (To)((const From *)(from))[i]

/* An argument as 64-bit numbers of the caller's own, with `for_null` in the result's null rows. `*out` is
 * NULL if one does not fit. */
static tarn_status load(tarn_call *c, size_t index, int64_t for_null, int64_t **out) {
    const void *in = c->args[index].data;
    const uint8_t *nulls = c->result->nulls;
    size_t rows = c->rows;
    int64_t *restrict values;
    bool too_wide = false;
    NEW_RAW(values, rows, c->arena, c->err);
    switch (tarn_type_storage(c->args[index].type)) {
    case TARN_I8: COPY(int64_t, int8_t, values, in); break;
    case TARN_I16: COPY(int64_t, int16_t, values, in); break;
    case TARN_I32: COPY(int64_t, int32_t, values, in); break;
    case TARN_I64: COPY(int64_t, int64_t, values, in); break;
    default:
        for (size_t i = 0; i < rows; i++) {
            values[i] = (int64_t)((const tarn_i128 *)in)[i];
            too_wide |= values[i] != ((const tarn_i128 *)in)[i] && !(nulls && nulls[i]);
        }
    }
    for (size_t i = 0; nulls && i < rows; i++) values[i] = nulls[i] ? for_null : values[i];
    *out = too_wide ? NULL : values;
    return TARN_OK;
}

static void store(tarn_call *c, int64_t *values) {
    void *restrict out = c->result->data;
    size_t rows = c->rows;
    switch (tarn_type_storage(c->result->type)) {
    case TARN_I8: COPY(int8_t, int64_t, out, values); break;
    case TARN_I16: COPY(int16_t, int64_t, out, values); break;
    case TARN_I32: COPY(int32_t, int64_t, out, values); break;
    case TARN_I64: c->result->data = values; break;
    default: COPY(tarn_i128, int64_t, out, values); break;
    }
}

/* The largest magnitude that both the type and 63 bits hold. */
static int64_t largest_of(const tarn_type *type) {
    if (type->id != TARN_DECIMAL) return (int64_t)(UINT64_MAX >> (65 - 8 * tarn_type_width(type)));
    return (int64_t)MIN(tarn_powers_of_ten[type->precision] - 1, INT64_MAX);
}

/* With bounds below 2^62, both differences have their top bit clear just for the values within them. */
static bool all_within(const int64_t *values, size_t rows, int64_t largest) {
    largest = MIN(largest, INT64_MAX / 2);
    uint64_t signs = 0;
    for (size_t i = 0; i < rows; i++)
        signs |= ((uint64_t)largest - (uint64_t)values[i]) | ((uint64_t)largest + (uint64_t)values[i]);
    return !(signs >> 63);
}

static void drop_digits(int64_t *values, size_t rows, int digits, tarn_rounding rounding) {
    uint64_t divisor = (uint64_t)tarn_powers_of_ten[digits];
    tarn_divider divider = tarn_divider_for(divisor);
    /* The remainders above which a positive and a negative magnitude go up. */
    uint64_t above[2] = {divisor, divisor}, ties_to_even = rounding == TARN_HALF_EVEN;
    if (rounding == TARN_HALF_UP || ties_to_even) above[0] = above[1] = divisor / 2 - !ties_to_even;
    if (rounding == TARN_FLOOR || rounding == TARN_CEILING) above[rounding == TARN_FLOOR] = 0;
    for (size_t i = 0; i < rows; i++) {
        uint64_t magnitude = tarn_magnitude(values[i]), whole = tarn_divide(magnitude, divider);
        whole += magnitude - whole * divisor + (whole & ties_to_even) > above[values[i] < 0];
        values[i] = values[i] < 0 ? -(int64_t)whole : (int64_t)whole;
    }
}

tarn_status tarn_rescale_quickly(tarn_call *c, tarn_rounding rounding, bool *done) {
    int added = c->result->type->scale - c->args[0].type->scale;
    int64_t *values = NULL;
    if (added >= -TARN_MAX_PRECISION_64 && added <= TARN_MAX_PRECISION_64) TRY(load(c, 0, 0, &values));
    if (values && added < 0) drop_digits(values, c->rows, -added, rounding);
    int64_t factor = (int64_t)tarn_powers_of_ten[values ? MAX(added, 0) : 0];
    *done = values && all_within(values, c->rows, largest_of(c->result->type) / factor);
    if (!*done) return TARN_OK;
    for (size_t i = 0, rows = c->rows; factor > 1 && i < rows; i++) values[i] *= factor;
    store(c, values);
    return TARN_OK;
}

tarn_status tarn_divide_quickly(tarn_call *c, bool *done) {
    const tarn_type *type = c->result->type;
    int digits = type->scale - c->args[0].type->scale + c->args[1].type->scale;
    int64_t *a, *b;
    TRY(load(c, 0, 0, &a));
    TRY(load(c, 1, 1, &b));
    *done = false;
    if (!a || !b || digits < 0 || digits > TARN_MAX_PRECISION) return TARN_OK;
    tarn_u128 factor = (tarn_u128)tarn_powers_of_ten[digits],
              limit = (tarn_u128)tarn_powers_of_ten[type->precision];
    tarn_i128 *wide = tarn_type_storage(type) == TARN_I128 ? c->result->data : NULL;
    for (size_t i = 0, rows = c->rows; i < rows; i++) {
        uint64_t divisor = tarn_magnitude(b[i]);
        tarn_u128 dividend;
        if (!divisor || __builtin_mul_overflow(factor, tarn_magnitude(a[i]), &dividend) ||
            __builtin_add_overflow(dividend, divisor / 2, &dividend))
            return TARN_OK;
        tarn_u128 quotient = dividend >> 64 ? dividend / divisor : (uint64_t)dividend / divisor;
        if (quotient >= limit) return TARN_OK;
        tarn_i128 result = (a[i] ^ b[i]) < 0 ? -(tarn_i128)quotient : (tarn_i128)quotient;
        if (wide)
            wide[i] = result;
        else
            TARN_RESULT(int64_t, c)[i] = (int64_t)result;
    }
    *done = true;
    return TARN_OK;
}

tarn_status tarn_truncate_quickly(tarn_call *c, bool *done) {
    const double *in = TARN_ARG(double, c, 0);
    double limit = (double)largest_of(c->result->type);
    int64_t *restrict values;
    NEW_RAW(values, c->rows, c->arena, c->err);
    *done = false;
    for (size_t i = 0, rows = c->rows; i < rows; i++) {
        bool fits = fabs(in[i]) < limit;
        if (UNLIKELY(!fits) && !tarn_result_is_null(c, i)) return TARN_OK;
        values[i] = fits ? (int64_t)in[i] : 0;
    }
    store(c, values);
    *done = true;
    return TARN_OK;
}
