#include "optimize/rewrite.h"

static bool same_ids(const tarn_column_list *a, const tarn_column_list *b) {
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (a->items[i].id != b->items[i].id) return false;
    return a->count == b->count;
}

tarn_status tarn_add_projection(tarn_query *q, tarn_plan **plan, const tarn_column_list *columns) {
    tarn_plan *project;
    TRY_ALLOC(project = tarn_plan_over(q, TARN_PLAN_PROJECT, *plan), q->err);
    TRY(tarn_columns_append(q, &project->columns, columns));
    for (size_t i = 0; i < columns->count; i++) {
        tarn_expr *column;
        TRY_ALLOC(column = tarn_plan_column_expr(q, project, i), q->err);
        PUSH(project->exprs, &q->arena, q->err, column);
    }
    project->estimated_rows = (*plan)->estimated_rows;
    *plan = project;
    return TARN_OK;
}

tarn_status tarn_keep_columns(tarn_query *q, tarn_plan **plan, const tarn_column_list *columns) {
    if (same_ids(&(*plan)->columns, columns)) return TARN_OK;
    if (!tarn_plan_picks(*plan)) return tarn_add_projection(q, plan, columns);
    tarn_column_list copy = {0};
    TRY(tarn_columns_append(q, &copy, columns));
    (*plan)->columns = copy;
    return TARN_OK;
}

tarn_status tarn_replace_plan(tarn_query *q, tarn_plan **plan, tarn_plan *replacement) {
    TRY(tarn_keep_columns(q, &replacement, &(*plan)->columns));
    if ((*plan)->hint) replacement->hint = (*plan)->hint;
    *plan = replacement;
    return TARN_OK;
}

tarn_status tarn_add_filter(tarn_query *q, tarn_plan **plan, const tarn_expr_list *conditions) {
    if (!conditions->count) return TARN_OK;
    TRY_ALLOC(*plan = tarn_plan_over(q, TARN_PLAN_FILTER, *plan), q->err);
    return tarn_exprs_append(q, &(*plan)->exprs, conditions);
}

tarn_status tarn_map_definitions(tarn_query *q, const tarn_plan *plan, size_t count, tarn_column_map *out) {
    for (size_t i = 0; i < count; i++)
        TRY(tarn_column_map_put(q, out, plan->columns.items[i].id, plan->exprs.items[i]));
    return TARN_OK;
}

tarn_status tarn_map_by_position(tarn_query *q, const tarn_column_list *from, const tarn_plan *to,
                                 tarn_column_map *out) {
    for (size_t i = 0; i < from->count; i++) {
        tarn_expr *column;
        TRY_ALLOC(column = tarn_plan_column_expr(q, to, i), q->err);
        TRY(tarn_column_map_put(q, out, from->items[i].id, column));
    }
    return TARN_OK;
}

static bool uses_up(const tarn_expr *expr UNUSED, void *left) {
    return (*(size_t *)left)-- == 0;
}

bool tarn_expr_is_small(const tarn_expr *expr, size_t most) {
    return !tarn_expr_any(expr, uses_up, &most);
}

bool tarn_exprs_contain(const tarn_expr_list *list, const tarn_expr *expr) {
    for (size_t i = 0; i < list->count; i++)
        if (tarn_expr_equal(list->items[i], expr)) return true;
    return false;
}

tarn_status tarn_exprs_append(tarn_query *q, tarn_expr_list *list, const tarn_expr_list *more) {
    for (size_t i = 0; i < more->count; i++) PUSH(*list, &q->arena, q->err, more->items[i]);
    return TARN_OK;
}

bool tarn_plan_has_kind(const tarn_plan *plan, tarn_plan_kind kind) {
    for (size_t i = 0; i < plan->child_count; i++)
        if (tarn_plan_has_kind(plan->children[i], kind)) return true;
    return plan->kind == kind;
}

bool tarn_plan_is_volatile(const tarn_plan *plan) {
    for (size_t i = 0; i < plan->exprs.count; i++)
        if (tarn_expr_is_volatile(plan->exprs.items[i])) return true;
    return false;
}
