/* Copying a plan under new column ids. */
#include "plan/column_set.h"

static tarn_status copy_plan(tarn_query *q, const tarn_plan *plan, tarn_column_map *renamed, tarn_plan **out);

static void follow(const tarn_column_map *renamed, tarn_column_id *id) {
    const tarn_column_id *new_id = tarn_column_map_get(renamed, *id);
    if (new_id) *id = *new_id;
}

/* For an id that the node makes, or passes on. */
static tarn_status renew(tarn_query *q, tarn_column_map *renamed, tarn_column_id *id) {
    if (!tarn_column_set_has(renamed, *id)) {
        tarn_column_id *new_id;
        NEW(new_id, 1, &q->arena, q->err);
        *new_id = tarn_query_new_column(q);
        TRY(tarn_column_map_put(q, renamed, *id, new_id));
    }
    follow(renamed, id);
    return TARN_OK;
}

static tarn_status copy_node(tarn_query *q, tarn_expr **expr, void *renamed) {
    const tarn_expr *old = *expr;
    bool is_renamed = old->kind == TARN_EXPR_COLUMN && tarn_column_set_has(renamed, old->column.id);
    if (!is_renamed && old->kind != TARN_EXPR_SUBQUERY) return TARN_OK;
    TRY_ALLOC(*expr = tarn_expr_with_args(q, old, old->args, old->arg_count), q->err);
    if (!is_renamed) return copy_plan(q, old->subquery.plan, renamed, &(*expr)->subquery.plan);
    follow(renamed, &(*expr)->column.id);
    return TARN_OK;
}

static tarn_status copy_expr(tarn_query *q, tarn_expr **expr, void *renamed) {
    return tarn_expr_rewrite(q, expr, copy_node, renamed);
}

#define COPY_LIST(list, q) \
    do { \
        (list).capacity = (list).count; \
        TRY_ALLOC((list).items = \
                      tarn_arena_copy(&(q)->arena, (list).items, (list).count, sizeof *(list).items), \
                  (q)->err); \
    } while (0)

static tarn_status renew_columns(tarn_query *q, tarn_column_map *renamed, tarn_column_list *columns) {
    COPY_LIST(*columns, q);
    for (size_t i = 0; i < columns->count; i++) TRY(renew(q, renamed, &columns->items[i].id));
    return TARN_OK;
}

static tarn_status copy_details(tarn_query *q, tarn_plan *plan, tarn_column_map *renamed) {
    switch (plan->kind) {
    case TARN_PLAN_SCAN:
        COPY_LIST(plan->scan.reads, q);
        for (size_t i = 0; i < plan->scan.reads.count; i++)
            TRY(renew(q, renamed, &plan->scan.reads.items[i].column.id));
        return TARN_OK;
    case TARN_PLAN_JOIN:
        COPY_LIST(plan->join.keys, q);
        return plan->join.mark ? renew(q, renamed, &plan->join.mark) : TARN_OK;
    case TARN_PLAN_WINDOW:
        COPY_LIST(plan->windows, q);
        for (size_t i = 0; i < plan->windows.count; i++)
            TRY(renew(q, renamed, &plan->windows.items[i].column));
        return TARN_OK;
    case TARN_PLAN_GENERATE: return renew_columns(q, renamed, &plan->generate.made);
    case TARN_PLAN_WITH:
    case TARN_PLAN_RECURSIVE: return renew(q, renamed, &plan->cte.id);
    case TARN_PLAN_CTE_SCAN:
        follow(renamed, &plan->cte.id);
        plan->cte.positions =
            tarn_arena_copy(&q->arena, plan->cte.positions, plan->columns.count, sizeof *plan->cte.positions);
        TRY_ALLOC(plan->cte.positions, q->err);
        return TARN_OK;
    default: return TARN_OK;
    }
}

static tarn_status copy_plan(tarn_query *q, const tarn_plan *plan, tarn_column_map *renamed,
                             tarn_plan **out) {
    tarn_plan *copy;
    TRY_ALLOC(copy = tarn_arena_copy(&q->arena, plan, 1, sizeof *plan), q->err);
    TRY(copy_details(q, copy, renamed));
    NEW(copy->children, plan->child_count, &q->arena, q->err);
    for (size_t i = 0; i < plan->child_count; i++)
        TRY(copy_plan(q, plan->children[i], renamed, &copy->children[i]));
    COPY_LIST(copy->exprs, q);
    COPY_LIST(copy->order, q);
    TRY(tarn_plan_each_expr(q, copy, copy_expr, renamed));
    TRY(renew_columns(q, renamed, &copy->columns));
    *out = copy;
    return TARN_OK;
}

tarn_plan *tarn_plan_copy(tarn_query *q, const tarn_plan *plan) {
    tarn_plan *copy = NULL;
    return !plan || copy_plan(q, plan, &(tarn_column_map){0}, &copy) ? NULL : copy;
}
