/* Checks and implicit casts of a call's arguments, for the `resolve` of every kind of function. The call is
 * new, so these change its arguments in place. Errors carry Spark's classes and point at the call. */
#pragma once

#include "functions/coerce.h"
#include "functions/function.h"

/* Makes argument `index` one of a kind, by Spark's implicit casts. A kind is a flat type: "boolean",
 * "tinyint", "smallint", "int", "bigint", "float", "double", "string", "binary", "date", "timestamp",
 * "timestamp_ntz", "time", "interval", "array<string>"; or a family, whose members stay as they are:
 *
 *     "any"
 *     "orderable"                  any type without a map in it
 *     "integral"                   a string or NULL becomes BIGINT or INT
 *     "numeric"                    a string or NULL becomes DOUBLE
 *     "decimal"                    an integer becomes the decimal that holds it
 *     "any_timestamp"              with or without a zone; a date, string or NULL becomes TIMESTAMP
 *     "year_month", "day_time"     intervals of any units
 *     "array", "map", "struct"
 *
 * Timestamps in nanoseconds become microseconds for all kinds but the first two. */
MUST_USE tarn_status tarn_arg_expect(tarn_query *q, tarn_expr *call, size_t index, const char *kind);

/* Casts it to any type, if Spark would do so unasked. */
MUST_USE tarn_status tarn_arg_cast(tarn_query *q, tarn_expr *call, size_t index, const tarn_type *type);

/* As tarn_arg_expect, then folds the argument to a constant, or fails if it reads columns. The value may be
 * null. `out` may be NULL, and must be for a nested type. */
MUST_USE tarn_status tarn_arg_fold(tarn_query *q, tarn_expr *call, size_t index, const char *kind,
                                   tarn_value *out);

/* Casts arguments `first`, `first + step`, ... to their common type. Of no arguments, that is void. */
MUST_USE tarn_status tarn_args_unify(tarn_query *q, tarn_expr *call, size_t first, size_t step,
                                     const tarn_type **out);

/* Fails with DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE. `wanted` completes "must be ...". */
MUST_USE tarn_status tarn_arg_mismatch(tarn_query *q, const tarn_expr *call, size_t index,
                                       const char *wanted);

/* Fails with WRONG_NUM_ARGS, showing the function's usage. */
MUST_USE tarn_status tarn_call_wrong_count(tarn_query *q, const tarn_expr *call);

/* Replaces `*call` by a call of the named function, at the same position. Fails for lack of memory if an
 * argument is NULL, so that they can be built in place. */
MUST_USE tarn_status tarn_call_rewrite(tarn_query *q, tarn_expr **call, const char *name,
                                       tarn_expr *const *args, size_t count);

/* TARN_ARGS(a, b) is the `args, count` of the functions that take them. */
#define TARN_ARGS(...) \
    (tarn_expr *[]){__VA_ARGS__}, sizeof((tarn_expr *[]){__VA_ARGS__}) / sizeof(tarn_expr *)

bool tarn_type_is_orderable(const tarn_type *type);
bool tarn_type_contains(const tarn_type *type, tarn_type_id id);
