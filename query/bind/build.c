#include "bind/build.h"

#include "functions/function.h"

tarn_status tarn_columns_references(tarn_query *q, const tarn_column_list *columns, tarn_expr_list *out) {
    for (size_t i = 0; i < columns->count; i++) {
        tarn_expr *reference = tarn_column_reference(q, &columns->items[i]);
        TRY_ALLOC(reference, q->err);
        APPEND(q, *out, reference);
    }
    return TARN_OK;
}

tarn_status tarn_build_set_columns(tarn_query *q, tarn_plan *plan, const tarn_column_list *columns) {
    tarn_column_list copy = {0};
    TRY(tarn_columns_append(q, &copy, columns));
    plan->columns = copy;
    return TARN_OK;
}

tarn_status tarn_build_define(tarn_query *q, tarn_plan *plan, tarn_plan_column column, tarn_expr *expr) {
    TRY_ALLOC(expr, q->err);
    APPEND(q, plan->columns, column);
    APPEND(q, plan->exprs, expr);
    return TARN_OK;
}

tarn_status tarn_build_pass(tarn_query *q, tarn_plan *plan, tarn_plan_column column) {
    if (plan->kind == TARN_PLAN_PROJECT)
        return tarn_build_define(q, plan, column, tarn_column_reference(q, &column));
    APPEND(q, plan->columns, column);
    return TARN_OK;
}

tarn_status tarn_build_expose(tarn_query *q, tarn_plan *plan, const tarn_expr_list *exprs) {
    tarn_column_set used = {0};
    for (size_t i = 0; i < exprs->count; i++) TRY(tarn_column_set_add_used(q, &used, exprs->items[i]));
    for (size_t child = 0; child < plan->child_count; child++) {
        const tarn_column_list *offered = &plan->children[child]->columns;
        for (size_t i = 0; i < offered->count; i++) {
            tarn_plan_column column = offered->items[i];
            if (tarn_column_set_has(&used, column.id) && tarn_columns_find(&plan->columns, column.id) < 0)
                TRY(tarn_build_pass(q, plan, column));
        }
    }
    return TARN_OK;
}

tarn_status tarn_build_project(tarn_query *q, tarn_plan **plan, const tarn_column_list *columns) {
    tarn_plan *project = tarn_plan_over(q, TARN_PLAN_PROJECT, *plan);
    TRY_ALLOC(project, q->err);
    if (!columns) columns = &(*plan)->columns;
    for (size_t i = 0; i < columns->count; i++) TRY(tarn_build_pass(q, project, columns->items[i]));
    *plan = project;
    return TARN_OK;
}

tarn_status tarn_build_filter(tarn_query *q, tarn_plan **plan, tarn_expr *condition) {
    TRY_ALLOC(condition, q->err);
    TRY_ALLOC(*plan = tarn_plan_over(q, TARN_PLAN_FILTER, *plan), q->err);
    return tarn_expr_conjuncts(q, condition, &(*plan)->exprs);
}

tarn_status tarn_build_distinct(tarn_query *q, tarn_plan **plan) {
    tarn_plan *distinct = tarn_plan_over(q, TARN_PLAN_AGGREGATE, *plan);
    TRY_ALLOC(distinct, q->err);
    const tarn_column_list *columns = &(*plan)->columns;
    TRY(tarn_columns_references(q, columns, &distinct->exprs));
    TRY(tarn_columns_append(q, &distinct->columns, columns));
    for (size_t i = 0; i < columns->count; i++) distinct->columns.items[i].id = tarn_query_new_column(q);
    distinct->key_count = columns->count;
    *plan = distinct;
    return TARN_OK;
}

tarn_status tarn_build_row_number(tarn_query *q, tarn_plan **plan, tarn_expr_list partition,
                                  tarn_sort_keys order) {
    tarn_window_call call = {.start.kind = TARN_UNBOUNDED_PRECEDING, .end.kind = TARN_CURRENT_ROW};
    TRY(tarn_call_function(q, "row_number", NULL, 0, 0, &call.function));
    tarn_plan_column number = tarn_new_column(q, call.function->type, "row_number");
    call.column = number.id;
    TRY_ALLOC(*plan = tarn_plan_over(q, TARN_PLAN_WINDOW, *plan), q->err);
    (*plan)->exprs = partition;
    (*plan)->order = order;
    APPEND(q, (*plan)->windows, call);
    APPEND(q, (*plan)->columns, number);
    return TARN_OK;
}

tarn_status tarn_build_join(tarn_query *q, tarn_join_kind kind, tarn_plan **left, tarn_plan *right,
                            const tarn_expr_list *conditions) {
    TRY_ALLOC(*left = tarn_plan_join(q, kind, *left, right, NULL), q->err);
    for (size_t i = 0; conditions && i < conditions->count; i++) {
        TRY_ALLOC(conditions->items[i], q->err);
        TRY(tarn_expr_conjuncts(q, conditions->items[i], &(*left)->exprs));
    }
    return TARN_OK;
}

tarn_plan *tarn_build_one_row(tarn_query *q) {
    tarn_plan *plan = tarn_plan_new(q, TARN_PLAN_VALUES, NULL, 0);
    if (plan) plan->row_count = 1;
    return plan;
}

tarn_plan *tarn_build_cte_scan(tarn_query *q, uint32_t id, const tarn_column_list *columns) {
    tarn_plan *scan = tarn_plan_new(q, TARN_PLAN_CTE_SCAN, NULL, 0);
    if (!scan || tarn_columns_append(q, &scan->columns, columns)) return NULL;
    scan->cte.id = id;
    scan->cte.positions = tarn_arena_alloc(&q->arena, columns->count + 1, sizeof(uint32_t));
    if (!scan->cte.positions) return NULL;
    for (size_t i = 0; i < columns->count; i++) {
        scan->columns.items[i].id = tarn_query_new_column(q);
        scan->cte.positions[i] = (uint32_t)i;
    }
    return scan;
}

tarn_expr *tarn_build_coalesce(tarn_query *q, tarn_expr *first, tarn_expr *second) {
    if (!first || !second) return NULL;
    return tarn_expr_new(q, TARN_EXPR_COALESCE, first->type, (tarn_expr *[]){first, second}, 2);
}

/* `by_hash` maps odd keys to one more than a place; a key that another expression took moves on to the next.
 * Leaves `*key` at the expression's key, or at a free one. */
static int probe(const tarn_expr_table *table, const tarn_expr *expr, uint32_t *key) {
    for (*key = (uint32_t)tarn_expr_hash(expr) | 1;; *key += 2) {
        uintptr_t found = (uintptr_t)tarn_column_map_get(&table->by_hash, *key);
        if (!found || tarn_expr_equal(table->exprs.items[found - 1], expr)) return (int)found - 1;
    }
}

int tarn_expr_table_find(const tarn_expr_table *table, const tarn_expr *expr) {
    uint32_t key;
    return table->exprs.count ? probe(table, expr, &key) : -1;
}

tarn_status tarn_expr_table_add(tarn_query *q, tarn_expr_table *table, tarn_expr *expr, const char *name,
                                size_t *place) {
    uint32_t key;
    int found = probe(table, expr, &key);
    *place = found < 0 ? table->exprs.count : (size_t)found;
    if (found >= 0) return TARN_OK;
    APPEND(q, table->exprs, expr);
    APPEND(q, table->columns, tarn_new_column(q, expr->type, name));
    return tarn_column_map_put(q, &table->by_hash, key, (void *)(uintptr_t)table->exprs.count);
}
