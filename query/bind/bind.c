#include "bind/bind.h"

#include "bind/binder.h"
#include "bind/subquery.h"
#include "functions/program.h"

tarn_status tarn_bind_query(tarn_query *q, const tarn_ast_query *query, tarn_plan **out) {
    tarn_binder binder = {.q = q};
    TRY(tarn_bind_subquery(&binder, NULL, query, out));
    return binder.has_subqueries ? tarn_unnest_plan(q, out) : TARN_OK;
}

tarn_status tarn_bind_from(tarn_query *q, const tarn_ast_from *from, tarn_plan **out,
                           tarn_bind_table *table) {
    tarn_binder binder = {.q = q};
    tarn_source source = {0};
    TRY(tarn_bind_source(&binder, NULL, from, &source));
    *table = (tarn_bind_table){0};
    for (size_t i = 0; i < source.columns.count; i++) {
        const tarn_source_column *column = &source.columns.items[i];
        if (column->hidden) continue;
        APPEND(q, table->columns, column->column);
        table->database = column->database;
        table->name = column->table;
    }
    *out = source.plan;
    TRY(tarn_build_project(q, out, &table->columns));
    return binder.has_subqueries ? tarn_unnest_plan(q, out) : TARN_OK;
}

/* Leaves the subqueries in `*out`. */
static tarn_status bind_over(tarn_query *q, const tarn_ast_expr *syntax, const tarn_bind_table *tables,
                             size_t table_count, tarn_plan **plan, tarn_clause clause, tarn_expr **out) {
    tarn_binder binder = {.q = q};
    tarn_source source = {.plan = plan ? *plan : NULL};
    for (size_t i = 0; i < table_count; i++)
        TRY(tarn_source_add_all(q, &source, &tables[i].columns, tables[i].database, tables[i].name));
    tarn_scope scope = {.binder = &binder, .source = &source, .clause = clause};
    TRY(clause == TARN_IN_WHERE ? tarn_bind_predicate(&scope, syntax, TARN_NOT_BOOLEAN, out)
                                : tarn_bind_value(&scope, syntax, out));
    if (plan) *plan = source.plan;
    if (plan || !binder.has_subqueries) return TARN_OK;
    return tarn_query_fail(q, syntax->position, "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY",
                           "a subquery is not allowed here");
}

tarn_status tarn_bind_expr(tarn_query *q, const tarn_ast_expr *expr, const tarn_bind_table *tables,
                           size_t table_count, tarn_plan **plan, tarn_expr **out) {
    TRY(bind_over(q, expr, tables, table_count, plan, TARN_IN_OTHER, out));
    return plan ? tarn_unnest_expr(q, plan, out) : TARN_OK;
}

tarn_status tarn_bind_condition(tarn_query *q, const tarn_ast_expr *expr, const tarn_bind_table *tables,
                                size_t table_count, tarn_plan **plan, tarn_expr **out) {
    TRY(bind_over(q, expr, tables, table_count, plan, TARN_IN_WHERE, out));
    return plan ? tarn_unnest_expr(q, plan, out) : TARN_OK;
}

tarn_status tarn_bind_filter(tarn_query *q, const tarn_ast_expr *condition, const tarn_bind_table *tables,
                             size_t table_count, tarn_plan **plan) {
    tarn_column_list columns = {0};
    TRY(tarn_columns_append(q, &columns, &(*plan)->columns));
    tarn_expr *bound;
    TRY(bind_over(q, condition, tables, table_count, plan, TARN_IN_WHERE, &bound));
    TRY(tarn_build_filter(q, plan, bound));
    (*plan)->columns = columns;
    return tarn_unnest_filter(q, plan);
}

tarn_status tarn_bind_constant(tarn_query *q, const tarn_ast_expr *expr, tarn_expr **out) {
    TRY(bind_over(q, expr, NULL, 0, NULL, TARN_IN_OTHER, out));
    return (*out)->kind == TARN_EXPR_CONSTANT ? TARN_OK : tarn_expr_evaluate(q, out);
}
