/* Turns syntax into plans and typed expressions, in the query's arena. What comes out holds no SUBQUERY
 * expression and no lateral join. */
#pragma once

#include "plan/plan.h"
#include "sql/ast.h"

/* The plan's columns are the query's, under Spark's names. */
MUST_USE tarn_status tarn_bind_query(tarn_query *q, const tarn_ast_query *query, tarn_plan **out);

/* Columns that an expression may name, as `a`, `name.a` or `database.name.a`. Either qualifier may be
 * NULL. */
typedef struct {
    const char *database, *name;
    tarn_column_list columns;
} tarn_bind_table;

/* Binds a FROM item on its own. `*table` gets the plan's columns and the item's alias or name. */
MUST_USE tarn_status tarn_bind_from(tarn_query *q, const tarn_ast_from *from, tarn_plan **out,
                                    tarn_bind_table *table);

/* Binds an expression, without aggregates or windows, over the columns of `tables`, which `*plan` gives.
 * For each subquery `*plan` is replaced by a join that has the same rows, and the same columns followed by
 * more. If `plan` is NULL, subqueries are refused. */
MUST_USE tarn_status tarn_bind_expr(tarn_query *q, const tarn_ast_expr *expr, const tarn_bind_table *tables,
                                    size_t table_count, tarn_plan **plan, tarn_expr **out);

/* The same for an expression that must be boolean. */
MUST_USE tarn_status tarn_bind_condition(tarn_query *q, const tarn_ast_expr *expr,
                                         const tarn_bind_table *tables, size_t table_count, tarn_plan **plan,
                                         tarn_expr **out);

/* Replaces `*plan` by those of its rows for which `condition` is true, with the same columns. Quicker than a
 * filter over tarn_bind_condition, as IN and EXISTS become semi joins. */
MUST_USE tarn_status tarn_bind_filter(tarn_query *q, const tarn_ast_expr *condition,
                                      const tarn_bind_table *tables, size_t table_count, tarn_plan **plan);

/* Binds and evaluates an expression without columns or subqueries. `*out` is a CONSTANT. */
MUST_USE tarn_status tarn_bind_constant(tarn_query *q, const tarn_ast_expr *expr, tarn_expr **out);
