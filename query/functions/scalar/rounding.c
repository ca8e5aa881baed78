/* round, bround, floor and ceil. The option is the tarn_rounding. */
#include "functions/decimal.h"
#include "functions/scalar/small_integers.h"
#include "functions/scalar/tables.h"

enum { ROUND_EXACT, ROUND_REAL, REAL_TO_WHOLE };

/* Further than this, no double has a digit. */
#define MAX_PLACES 400

static int places_at(const tarn_call *c, size_t row) {
    int32_t places = c->arg_count > 1 ? TARN_ARG(int32_t, c, 1)[row] : 0;
    return MAX(-MAX_PLACES, MIN(places, MAX_PLACES));
}

static tarn_status round_exact(tarn_call *c, size_t row) {
    const tarn_type *type = c->result->type;
    tarn_decimal value = {tarn_integer_at(c->args, row), c->args[0].type->scale};
    int places = MIN(places_at(c, row), value.scale);
    tarn_i128 result;
    bool fits =
        tarn_decimal_rescale(value, places, (tarn_rounding)c->option, &result) &&
        (places >= 0 || tarn_decimal_rescale((tarn_decimal){result, places}, 0, TARN_TRUNCATE, &result));
    if (fits && type->id == TARN_DECIMAL) fits = tarn_decimal_fits(result, type->precision);
    if (fits && type->id != TARN_DECIMAL && !c->lenient) {
        tarn_i128 limit = (tarn_i128)1 << (8 * tarn_type_width(type) - 1);
        fits = result >= -limit && result < limit;
    }
    if (fits) return tarn_return_integer(c, row, result);
    return tarn_row_error(c, row,
                          type->id == TARN_DECIMAL ? "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION"
                                                   : "ARITHMETIC_OVERFLOW",
                          "%s, once rounded, does not fit %s", tarn_label_value(c, c->args, row).text,
                          tarn_type_name(type).text);
}

static tarn_status round_exact_rows(tarn_call *c) {
    bool done = false;
    if (places_at(c, 0) >= 0) TRY(tarn_rescale_quickly(c, (tarn_rounding)c->option, &done));
    return done ? TARN_OK : tarn_each_row(c, round_exact);
}

static double round_double(double value, int places, tarn_rounding rounding) {
    double unscaled;
    if (tarn_round_unless_close(value, places, &unscaled))
        return unscaled / (double)(int64_t)tarn_powers_of_ten[places];
    if (!isfinite(value)) return value;
    tarn_decimal decimal = tarn_decimal_from_double(value);
    tarn_i128 rounded;
    if (places >= decimal.scale || !tarn_decimal_rescale(decimal, places, rounding, &rounded))
        return value + 0.0;
    return tarn_decimal_to_double((tarn_decimal){rounded, places});
}

static tarn_status round_real(tarn_call *c, size_t row) {
    tarn_rounding rounding = (tarn_rounding)c->option;
    if (c->result->type->id == TARN_FLOAT)
        return tarn_return(float, c, row,
                           (float)round_double(TARN_ARG(float, c, 0)[row], places_at(c, row), rounding));
    return tarn_return(double, c, row,
                       round_double(TARN_ARG(double, c, 0)[row], places_at(c, row), rounding));
}

static ALWAYS_INLINE tarn_status real_to_whole(tarn_call *c) {
    const double *in = TARN_ARG(double, c, 0);
    int64_t *restrict out = c->result->data;
    bool up = c->option == TARN_CEILING;
    for (size_t i = 0, rows = c->rows; i < rows; i++) {
        double whole = up ? ceil(in[i]) : floor(in[i]);
        out[i] = fabs(whole) < 0x1p63 ? (int64_t)whole : isnan(whole) ? 0 : whole < 0 ? INT64_MIN : INT64_MAX;
    }
    return TARN_OK;
}
TARN_DEFINE_TWINS(real_to_whole)

static const tarn_type *rounded_decimal(const tarn_type *type, int64_t places) {
    int64_t whole = type->precision - type->scale + 1, scale = MAX(0, MIN(places, type->scale));
    return tarn_type_decimal((int)MIN(MAX(whole + scale, 1 - places), TARN_MAX_PRECISION), (int)scale);
}

static tarn_status resolve_round(tarn_query *q, tarn_expr **call) {
    tarn_value places = {0};
    TRY(tarn_arg_expect(q, *call, 0, "numeric"));
    if ((*call)->arg_count > 1) TRY(tarn_arg_fold(q, *call, 1, "int", &places));
    const tarn_type *type = (*call)->args[0]->type;
    if (type->id == TARN_DECIMAL) type = rounded_decimal(type, (int64_t)places.integer);
    tarn_call_choose(q, *call, tarn_type_is_floating(type) ? ROUND_REAL : ROUND_EXACT, type);
    return TARN_OK;
}

static tarn_status resolve_floor_or_ceiling(tarn_query *q, tarn_expr **call) {
    if ((*call)->arg_count > 1) {
        TRY(tarn_arg_expect(q, *call, 0, "decimal"));
        return resolve_round(q, call);
    }
    TRY(tarn_arg_expect(q, *call, 0, "numeric"));
    const tarn_type *type = (*call)->args[0]->type;
    if (type->id == TARN_DECIMAL && type->scale) return resolve_round(q, call);
    if (!tarn_type_is_floating(type)) {
        *call = (*call)->args[0];
        return type->id == TARN_DECIMAL ? TARN_OK
                                        : tarn_cast(q, call, tarn_type_of(TARN_BIGINT), TARN_CAST_ANSI);
    }
    TRY(tarn_arg_expect(q, *call, 0, "double"));
    tarn_call_choose(q, *call, REAL_TO_WHOLE, tarn_type_of(TARN_BIGINT));
    return TARN_OK;
}

#define ROUNDING(name, resolve, rounding, summary) \
    TARN_RESOLVED(name, 1, 2, TARN_STRICT, resolve, name "(x[, places])", summary, \
                  {.kernels = {round_exact_rows}, .option = rounding, .errors = TARN_ERRORS_FAIL_IF_ANSI}, \
                  {.row = round_real, .option = rounding}, \
                  {.kernels = TARN_TWINS(real_to_whole), .option = rounding})

const tarn_function tarn_rounding_functions[] = {
    ROUNDING("round", resolve_round, TARN_HALF_UP, "Rounds to `places` decimals, halves away from zero."),
    ROUNDING("bround", resolve_round, TARN_HALF_EVEN,
             "Rounds to `places` decimals, halves to the even digit."),
    ROUNDING("floor", resolve_floor_or_ceiling, TARN_FLOOR, "Rounds down."),
    ROUNDING("ceil", resolve_floor_or_ceiling, TARN_CEILING, "Rounds up."),
    TARN_ALIAS("ceiling", "ceil"),
    {0},
};
