/* A dependent join is one whose right side reads columns of its left. Most become plain joins by lifting the
 * right side's correlated conditions into the join (pull_up.c). The rest are computed once for each distinct
 * value of those columns, the domain (domain.c), after Neumann and Kemper, "Unnesting Arbitrary Queries". */
#pragma once

#include "bind/build.h"

typedef struct {
    tarn_join_kind kind; /* neither RIGHT nor FULL */
    tarn_plan *right;    /* without subqueries and lateral joins; used up */
    tarn_expr_list conditions;
    tarn_expr *membership;
} tarn_dependent_join;

/* Replaces `*left` by the join. It gives the left side's columns first, and a mark last. Columns of queries
 * further out may still be read in it. */
MUST_USE tarn_status tarn_decorrelate(tarn_query *q, tarn_plan **left, tarn_dependent_join *join);

typedef struct {
    tarn_query *q;
    tarn_column_set outer;
    tarn_column_set ctes; /* the ids of CTEs whose rows depend on `outer` */
} tarn_correlation;

/* These look inside subqueries too. */
bool tarn_expr_is_correlated(const tarn_correlation *correlation, const tarn_expr *expr);
bool tarn_node_is_correlated(const tarn_correlation *correlation,
                             const tarn_plan *plan); /* without its children */
bool tarn_is_correlated(const tarn_correlation *correlation, const tarn_plan *plan);

/* Whether all that `plan` reads of the outer query is in conditions that can be lifted out of it. With
 * `as_keys`, they must also be ones that tarn_add_keys takes. */
bool tarn_can_pull_up(const tarn_correlation *correlation, const tarn_plan *plan, bool as_keys);
MUST_USE tarn_status tarn_pull_up(const tarn_correlation *correlation, tarn_plan **plan,
                                  tarn_expr_list *conditions);

/* Makes an AGGREGATE group by the inner side of each of `conditions`, and rewrites them over its output. */
MUST_USE tarn_status tarn_add_keys(const tarn_correlation *correlation, tarn_plan *aggregate,
                                   tarn_expr_list *conditions);

/* Makes the right side independent, adding to the join's conditions; then builds it. */
MUST_USE tarn_status tarn_join_by_domain(tarn_correlation *correlation, tarn_plan **left,
                                         tarn_dependent_join *join);

/* ---- Steps that both ways take ---- */

MUST_USE tarn_status tarn_finish_join(tarn_query *q, tarn_plan **left, const tarn_dependent_join *join);

/* Adds `key` to the keys of an AGGREGATE. `*out` is the column that it gives. */
MUST_USE tarn_status tarn_add_key(tarn_query *q, tarn_plan *aggregate, tarn_expr *key, tarn_expr **out);

/* Joins `*left` with an AGGREGATE that had no keys and was given some. A row without a match gets what the
 * aggregates give for no rows, such as a count of 0. */
MUST_USE tarn_status tarn_join_totals(tarn_query *q, tarn_plan **left, tarn_plan *aggregate,
                                      const tarn_expr_list *conditions);

/* Rewrites a LIMIT as a filter on row_number(), which can then be partitioned. */
MUST_USE tarn_status tarn_limit_as_window(tarn_query *q, tarn_plan **limit);

/* Turns a VALUES into an EXPAND of `input`. */
MUST_USE tarn_status tarn_values_over(tarn_query *q, tarn_plan *values, tarn_plan *input);
