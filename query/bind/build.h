/* Short ways to put plans together. What returns a pointer gives NULL if memory is refused or an argument is
 * NULL. */
#pragma once

#include "plan/column_set.h"

#define APPEND(q, list, ...) PUSH(list, &(q)->arena, (q)->err, __VA_ARGS__)

static inline tarn_plan_column tarn_new_column(tarn_query *q, const tarn_type *type, const char *name) {
    return (tarn_plan_column){tarn_query_new_column(q), type, name};
}

static inline void tarn_column_rename(tarn_plan_column *column, const char *name) {
    column->name = name;
    column->repeats = false;
}

static inline tarn_expr *tarn_column_reference(tarn_query *q, const tarn_plan_column *column) {
    return tarn_expr_column(q, column->id, column->type, column->name);
}

static inline tarn_expr *tarn_last_column(tarn_query *q, const tarn_plan *plan) {
    return tarn_plan_column_expr(q, plan, plan->columns.count - 1);
}

MUST_USE tarn_status tarn_columns_references(tarn_query *q, const tarn_column_list *columns,
                                             tarn_expr_list *out);

/* Makes a node that picks give just these columns. */
MUST_USE tarn_status tarn_build_set_columns(tarn_query *q, tarn_plan *plan, const tarn_column_list *columns);

/* Adds a column with a given id to a PROJECT or AGGREGATE. */
MUST_USE tarn_status tarn_build_define(tarn_query *q, tarn_plan *plan, tarn_plan_column column,
                                       tarn_expr *expr);

/* Adds a child's column to the output of a PROJECT or of a node that picks. */
MUST_USE tarn_status tarn_build_pass(tarn_query *q, tarn_plan *plan, tarn_plan_column column);

/* The same for each column of the children that `exprs` read and the node does not give yet. */
MUST_USE tarn_status tarn_build_expose(tarn_query *q, tarn_plan *plan, const tarn_expr_list *exprs);

/* Puts over `*plan` a PROJECT that passes `columns` through; all of them if that is NULL. */
MUST_USE tarn_status tarn_build_project(tarn_query *q, tarn_plan **plan, const tarn_column_list *columns);

/* Puts over `*plan` a FILTER of the terms of `condition`. */
MUST_USE tarn_status tarn_build_filter(tarn_query *q, tarn_plan **plan, tarn_expr *condition);

/* Puts over `*plan` an AGGREGATE by all its columns, which get new ids. */
MUST_USE tarn_status tarn_build_distinct(tarn_query *q, tarn_plan **plan);

/* Puts over `*plan` a WINDOW whose last column is row_number(). */
MUST_USE tarn_status tarn_build_row_number(tarn_query *q, tarn_plan **plan, tarn_expr_list partition,
                                           tarn_sort_keys order);

/* Replaces `*left` by its join with `right` on all of `conditions`. */
MUST_USE tarn_status tarn_build_join(tarn_query *q, tarn_join_kind kind, tarn_plan **left, tarn_plan *right,
                                     const tarn_expr_list *conditions);

tarn_plan *tarn_build_one_row(tarn_query *q); /* without columns */

/* A CTE_SCAN that gives all the columns of a CTE, under new ids. */
tarn_plan *tarn_build_cte_scan(tarn_query *q, uint32_t id, const tarn_column_list *columns);

tarn_expr *tarn_build_coalesce(tarn_query *q, tarn_expr *first, tarn_expr *second);

/* Distinct expressions, each with the column that stands for it. Zeroed is empty. */
typedef struct {
    tarn_expr_list exprs;
    tarn_column_list columns;
    tarn_column_map by_hash;
} tarn_expr_table;

int tarn_expr_table_find(const tarn_expr_table *table, const tarn_expr *expr); /* its place, or -1 */

/* Adds `expr` with a new column unless it is there. */
MUST_USE tarn_status tarn_expr_table_add(tarn_query *q, tarn_expr_table *table, tarn_expr *expr,
                                         const char *name, size_t *place);
