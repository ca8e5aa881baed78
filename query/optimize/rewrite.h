/* Steps that several rules take. */
#pragma once

#include "plan/column_set.h"

/* Makes `*plan` give exactly `columns`, which it has or can pick, adding a projection if need be. */
MUST_USE tarn_status tarn_keep_columns(tarn_query *q, tarn_plan **plan, const tarn_column_list *columns);

/* Puts `replacement` where `*plan` was, with its columns and its hint. */
MUST_USE tarn_status tarn_replace_plan(tarn_query *q, tarn_plan **plan, tarn_plan *replacement);

/* Puts a projection over `*plan` that passes `columns` through. */
MUST_USE tarn_status tarn_add_projection(tarn_query *q, tarn_plan **plan, const tarn_column_list *columns);

/* Puts a filter over `*plan`, unless there are no conditions. */
MUST_USE tarn_status tarn_add_filter(tarn_query *q, tarn_plan **plan, const tarn_expr_list *conditions);

/* Maps each of the first `count` columns of a PROJECT or AGGREGATE to its expression. */
MUST_USE tarn_status tarn_map_definitions(tarn_query *q, const tarn_plan *plan, size_t count,
                                          tarn_column_map *out);

/* Maps each of `from` to a reference to the column at the same place in `to`. */
MUST_USE tarn_status tarn_map_by_position(tarn_query *q, const tarn_column_list *from, const tarn_plan *to,
                                          tarn_column_map *out);

/* Whether the expression has at most `most` nodes. */
bool tarn_expr_is_small(const tarn_expr *expr, size_t most);

/* Whether the list has an equal expression. */
bool tarn_exprs_contain(const tarn_expr_list *list, const tarn_expr *expr);
MUST_USE tarn_status tarn_exprs_append(tarn_query *q, tarn_expr_list *list, const tarn_expr_list *more);

static inline bool tarn_is_column_equality(const tarn_expr *expr) {
    return expr->kind == TARN_EXPR_COMPARE && expr->comparison == TARN_EQ &&
           expr->args[0]->kind == TARN_EXPR_COLUMN && expr->args[1]->kind == TARN_EXPR_COLUMN;
}

static inline bool tarn_is_column(const tarn_expr *expr, tarn_column_id id) {
    return expr->kind == TARN_EXPR_COLUMN && expr->column.id == id;
}

/* Whether the node reads its child `index` by position rather than by id. */
static inline bool tarn_reads_by_position(const tarn_plan *plan, size_t index) {
    return plan->kind == TARN_PLAN_UNION || plan->kind == TARN_PLAN_RECURSIVE ||
           plan->kind == TARN_PLAN_CUSTOM || (plan->kind == TARN_PLAN_WITH && index == 0);
}

/* The hint on a join's input, seen through the filters and projections above it. */
static inline tarn_join_strategy tarn_plan_hint(const tarn_plan *input) {
    while (!input->hint && (input->kind == TARN_PLAN_FILTER || input->kind == TARN_PLAN_PROJECT))
        input = input->children[0];
    return input->hint;
}

bool tarn_plan_has_kind(const tarn_plan *plan, tarn_plan_kind kind);

/* Whether any of the node's own `exprs` is volatile. */
bool tarn_plan_is_volatile(const tarn_plan *plan);
