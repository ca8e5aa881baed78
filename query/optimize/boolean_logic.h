/* Rewrites of AND, OR and NOT that hold under three-valued logic. */
#pragma once

#include "plan/column_set.h"

/* For a node of one of those kinds whose arguments are simplified. */
MUST_USE tarn_status tarn_simplify_logic(tarn_query *q, tarn_expr **expr);

/* A condition on `columns` alone that cannot fail and is true whenever `condition` is; NULL if none is found.
 * From (a = 1 AND b = 2) OR (a = 3 AND b = 4) it gives a = 1 OR a = 3. */
MUST_USE tarn_status tarn_implied_condition(tarn_query *q, tarn_expr *condition,
                                            const tarn_column_set *columns, tarn_expr **out);
