#include "functions/aggregate/window.h"

#include "functions/scalar.h"

static tarn_status fold_count(tarn_query *q, tarn_expr *call, size_t index, bool must_be_positive) {
    tarn_value count;
    TRY(tarn_arg_fold(q, call, index, "int", &count));
    if (!count.is_null && (count.integer > 0 || !must_be_positive)) return TARN_OK;
    return tarn_query_fail(q, call->position, "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
                           "the number given to %s must be %s", call->call.function->name,
                           must_be_positive ? "above 0" : "an integer, not NULL");
}

static tarn_status resolve_value_function(tarn_query *q, tarn_expr *call) {
    if (call->arg_count > 1) TRY(fold_count(q, call, 1, call->call.variant == TARN_NTH_VALUE));
    if (call->arg_count > 2) {
        bool takes_defaults_type = call->args[0]->type->id == TARN_NULL;
        TRY(tarn_arg_cast(q, call, takes_defaults_type ? 0 : 2,
                          call->args[takes_defaults_type ? 2 : 0]->type));
    }
    call->type = call->args[0]->type;
    return TARN_OK;
}

static tarn_status resolve_window_function(tarn_query *q, tarn_expr **slot) {
    tarn_expr *call = *slot;
    tarn_window_function function = *(const tarn_window_function *)call->call.function->implementation;
    call->call.variant = function;
    if (call->call.distinct || (call->call.ignore_nulls && function < TARN_LAG))
        return tarn_query_fail(q, call->position, "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX",
                               "%s does not support %s", call->call.function->name,
                               call->call.distinct ? "DISTINCT" : "IGNORE NULLS");
    if (function >= TARN_LAG) return resolve_value_function(q, call);
    call->type =
        tarn_type_of(function == TARN_PERCENT_RANK || function == TARN_CUME_DIST ? TARN_DOUBLE : TARN_INT);
    return call->arg_count ? fold_count(q, call, 0, true) : TARN_OK;
}

#define WINDOW(name_, min, max, function, usage_, summary_) \
    { \
        .name = name_, .kind = TARN_WINDOW, .min_args = min, .max_args = max, .usage = usage_, \
        .summary = summary_, .resolve = resolve_window_function, \
        .implementation = &(const tarn_window_function){function}, \
    }

const tarn_function tarn_window_functions[] = {
    WINDOW("row_number", 0, 0, TARN_ROW_NUMBER, "row_number()", "The row's place in its partition, from 1."),
    WINDOW("rank", 0, 0, TARN_RANK, "rank()", "The place of the first row that ties with this one."),
    WINDOW("dense_rank", 0, 0, TARN_DENSE_RANK, "dense_rank()", "The rank, without gaps after ties."),
    WINDOW("percent_rank", 0, 0, TARN_PERCENT_RANK, "percent_rank()", "The rank, scaled from 0 to 1."),
    WINDOW("cume_dist", 0, 0, TARN_CUME_DIST, "cume_dist()",
           "The share of rows up to the last that ties with this one."),
    WINDOW("ntile", 0, 1, TARN_NTILE, "ntile([count])",
           "Which of `count` even parts of the partition holds the row."),
    WINDOW("lag", 1, 3, TARN_LAG, "lag(value[, offset[, default]])", "The value in an earlier row."),
    WINDOW("lead", 1, 3, TARN_LEAD, "lead(value[, offset[, default]])", "The value in a later row."),
    WINDOW("nth_value", 2, 2, TARN_NTH_VALUE, "nth_value(value, n)", "The value in row `n` of the frame."),
    {0},
};
