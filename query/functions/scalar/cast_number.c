/* Casts among numbers, and between them and booleans, timestamps and intervals, which count seconds or their
 * smallest unit. */
#include "functions/decimal.h"
#include "functions/scalar/cast.h"
#include "functions/scalar/small_integers.h"

static tarn_status from_exact_to_integer(tarn_call *c, size_t row, tarn_decimal value) {
    bool is_instant = c->args[0].type->id == TARN_TIMESTAMP;
    tarn_i128 whole = value.unscaled, limit = (tarn_i128)1 << (8 * tarn_type_width(c->result->type) - 1);
    bool fits =
        !value.scale || tarn_decimal_rescale(value, 0, is_instant ? TARN_FLOOR : TARN_TRUNCATE, &whole);
    bool wraps = c->option == TARN_CAST_LEGACY && tarn_type_is_numeric(c->args[0].type);
    if (!fits || (!wraps && (whole < -limit || whole >= limit))) return tarn_cast_overflow(c, row);
    return tarn_return_integer(c, row, whole);
}

static tarn_status from_exact_to_interval(tarn_call *c, size_t row, tarn_decimal value) {
    const tarn_type *to = c->result->type;
    int64_t step = to->last_unit == TARN_SECOND ? TARN_MICROS_PER_SECOND : tarn_interval_step(to);
    tarn_i128 result;
    if (!tarn_decimal_multiply(value, (tarn_decimal){step, 0}, 0, &result) ||
        result != (to->id == TARN_YEAR_MONTH ? (int32_t)result : (int64_t)result))
        return tarn_cast_overflow(c, row);
    return tarn_return_integer(c, row, result);
}

static tarn_status from_exact(tarn_call *c, size_t row, tarn_decimal value) {
    const tarn_type *to = c->result->type;
    tarn_i128 result;
    switch (to->id) {
    case TARN_BOOLEAN: return tarn_return(uint8_t, c, row, value.unscaled != 0);
    case TARN_FLOAT:
        return tarn_return(float, c, row, value.scale ? tarn_decimal_to_float(value) : (float)value.unscaled);
    case TARN_DOUBLE: return tarn_return(double, c, row, tarn_decimal_to_double(value));
    case TARN_DECIMAL:
        if (!tarn_decimal_rescale(value, to->scale, TARN_HALF_UP, &result) ||
            !tarn_decimal_fits(result, to->precision))
            return tarn_cast_overflow(c, row);
        return tarn_return_integer(c, row, result);
    case TARN_TIMESTAMP:
        if (c->args[0].type->id == TARN_BOOLEAN) value.scale = 6;
        if (!tarn_decimal_rescale(value, to->nanos ? 9 : 6, TARN_TRUNCATE, &result))
            return tarn_cast_overflow(c, row);
        return tarn_return(int64_t, c, row, (int64_t)MAX(INT64_MIN, MIN(result, INT64_MAX)));
    case TARN_YEAR_MONTH:
    case TARN_DAY_TIME: return from_exact_to_interval(c, row, value);
    default: return from_exact_to_integer(c, row, value);
    }
}

static tarn_status exact_row(tarn_call *c, size_t row) {
    const tarn_type *from = c->args[0].type;
    tarn_decimal value = {tarn_integer_at(c->args, row), 0};
    switch (from->id) {
    case TARN_DECIMAL: value.scale = from->scale; break;
    case TARN_TIMESTAMP: value.scale = from->nanos ? 9 : 6; break;
    case TARN_TIME: value.scale = 9; break;
    case TARN_YEAR_MONTH:
    case TARN_DAY_TIME:
        value =
            (tarn_decimal){value.unscaled / tarn_interval_step(from), from->last_unit == TARN_SECOND ? 6 : 0};
        break;
    default: break;
    }
    return from_exact(c, row, value);
}

/* Without ANSI, a value is first held to the range of an int or a bigint, as in Java. */
static tarn_status from_real_to_integer(tarn_call *c, size_t row, double value) {
    bool legacy = c->option == TARN_CAST_LEGACY;
    size_t width = tarn_type_width(c->result->type);
    tarn_i128 limit = (tarn_i128)1 << (8 * (legacy ? MAX(width, 4) : width) - 1);
    bool fits = floor(value) <= (double)(int64_t)(limit - 1) && ceil(value) >= (double)(int64_t)-limit;
    if (!fits && !legacy) return tarn_cast_overflow(c, row);
    if (fits && value < 0x1p63) return tarn_return_integer(c, row, (int64_t)value);
    return tarn_return_integer(c, row, isnan(value) ? 0 : value < 0 ? -limit : limit - 1);
}

static tarn_status from_real_to_decimal(tarn_call *c, size_t row, double value) {
    const tarn_type *to = c->result->type;
    double unscaled;
    if (tarn_round_unless_close(value, to->scale, &unscaled) &&
        tarn_decimal_fits((int64_t)unscaled, to->precision))
        return tarn_return_integer(c, row, (int64_t)unscaled);
    if (isfinite(value)) return from_exact(c, row, tarn_decimal_from_double(value));
    return c->option == TARN_CAST_STORE ? tarn_cast_overflow(c, row) : tarn_return_null(c, row);
}

static tarn_status real_row(tarn_call *c, size_t row) {
    const tarn_type *to = c->result->type;
    double value =
        c->args[0].type->id == TARN_FLOAT ? TARN_ARG(float, c, 0)[row] : TARN_ARG(double, c, 0)[row];
    switch (to->id) {
    case TARN_BOOLEAN: return tarn_return(uint8_t, c, row, value != 0);
    case TARN_FLOAT: return tarn_return(float, c, row, (float)value);
    case TARN_DOUBLE: return tarn_return(double, c, row, value);
    case TARN_DECIMAL: return from_real_to_decimal(c, row, value);
    case TARN_TIMESTAMP:
        if (!isfinite(value)) return tarn_cast_malformed(c, row);
        return from_real_to_integer(c, row, value * (to->nanos ? 1e9 : 1e6));
    default: return from_real_to_integer(c, row, value);
    }
}

#define CONVERT(From, To, conversion) \
    do { \
        for (size_t i = 0; i < rows; i++) { \
            From value = ((const From *)in)[i]; \
            ((To *)out)[i] = (To)(conversion); \
        } \
    } while (0)

#define WIDEN(From) \
    switch (to) { \
    case TARN_I16: CONVERT(From, int16_t, value); break; \
    case TARN_I32: CONVERT(From, int32_t, value); break; \
    case TARN_I64: \
        CONVERT(From, int64_t, factor == 1 ? value : (int64_t)((uint64_t)value * (uint64_t)factor)); \
        break; \
    case TARN_I128: CONVERT(From, tarn_i128, (tarn_u128)value *factor); break; \
    case TARN_F32: CONVERT(From, float, value); break; \
    default: CONVERT(From, double, value); break; \
    }

/* Casts that cannot fail, from integers or decimals, for all rows at once. */
static ALWAYS_INLINE tarn_status widen(tarn_call *c) {
    const void *in = c->args[0].data;
    void *restrict out = c->result->data;
    size_t rows = c->rows;
    tarn_storage to = tarn_type_storage(c->result->type);
    tarn_u128 factor = (tarn_u128)tarn_powers_of_ten[c->result->type->scale - c->args[0].type->scale];
    switch (tarn_type_storage(c->args[0].type)) {
    case TARN_I8: WIDEN(int8_t); break;
    case TARN_I16: WIDEN(int16_t); break;
    case TARN_I32: WIDEN(int32_t); break;
    case TARN_I64: WIDEN(int64_t); break;
    default: CONVERT(tarn_i128, tarn_i128, factor * (tarn_u128)value); break;
    }
    return TARN_OK;
}
TARN_DEFINE_TWINS(widen)

/* Up to 15 digits, both the value and its divisor are exact doubles. */
static tarn_status short_decimal_to_double(tarn_call *c) {
    const void *in = c->args[0].data;
    void *restrict out = c->result->data;
    size_t rows = c->rows;
    double divisor = (double)tarn_powers_of_ten[c->args[0].type->scale];
    CONVERT(int64_t, double, (double)value / divisor);
    return TARN_OK;
}

tarn_status tarn_cast_number(tarn_call *c) {
    const tarn_type *from = c->args[0].type, *to = c->result->type;
    bool done = false;
    if (from->id == TARN_DOUBLE && tarn_type_is_integer(to)) TRY(tarn_truncate_quickly(c, &done));
    if (tarn_type_is_floating(from)) return done ? TARN_OK : tarn_each_row(c, real_row);
    if (from->id == TARN_DECIMAL && from->precision <= 15 && to->id == TARN_DOUBLE)
        return short_decimal_to_double(c);
    if (tarn_cast_is_lossless(from, to) || (tarn_type_is_integer(from) && tarn_type_is_floating(to)))
        return c->query->env.isa == TARN_ISA_AVX2 ? widen_avx2(c) : widen_portable(c);
    if (tarn_type_is_numeric(from) && tarn_type_is_numeric(to) && !tarn_type_is_floating(to))
        TRY(tarn_rescale_quickly(c, to->id == TARN_DECIMAL ? TARN_HALF_UP : TARN_TRUNCATE, &done));
    return done ? TARN_OK : tarn_each_row(c, exact_row);
}
