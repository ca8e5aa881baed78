/* Spark's rules for converting between types. */
#pragma once

#include "plan/expr.h"

/* Wraps `*expr` in a cast unless it has the type; fails if Spark does not allow that cast in that mode.
 * TARN_CAST_STORE follows the rules of store assignment; structs are matched by position. */
MUST_USE tarn_status tarn_cast(tarn_query *q, tarn_expr **expr, const tarn_type *type, tarn_cast_mode mode);

/* CAST as the session's ANSI setting has it. */
static inline tarn_cast_mode tarn_default_cast_mode(const tarn_query *q) {
    return q->settings->ansi ? TARN_CAST_ANSI : TARN_CAST_LEGACY;
}

/* The type that both widen to, as in UNION, VALUES and CASE; `*out` is NULL if there is none. */
MUST_USE tarn_status tarn_common_type(tarn_query *q, const tarn_type *a, const tarn_type *b,
                                      const tarn_type **out);

/* Whether a cast never fails, never gives null and keeps distinct values distinct and in order. */
bool tarn_cast_is_lossless(const tarn_type *from, const tarn_type *to);

/* Whether Spark makes this cast unasked, to fit an argument to its parameter. */
bool tarn_cast_is_implicit(const tarn_type *from, const tarn_type *to);

/* The decimal that holds every value of an integer type; a decimal itself. */
const tarn_type *tarn_decimal_holding(const tarn_type *type);

/* The same for an operand beside a decimal, where an integer literal counts only its own digits. */
const tarn_type *tarn_decimal_operand(const tarn_expr *operand);

/* Equal, and with struct fields spelt alike, so that a value of one can stand for a value of the other. */
bool tarn_type_identical(const tarn_type *a, const tarn_type *b);
