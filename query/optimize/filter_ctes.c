/* When every scan of a CTE is filtered, the CTE need only compute the rows that some scan wants. */
#include "optimize/boolean_logic.h"
#include "optimize/rewrite.h"
#include "optimize/rules.h"

typedef struct {
    const tarn_plan *with;
    tarn_expr_list wanted; /* one condition a scan, on the CTE's own columns */
    bool wants_all;
} demand;

static tarn_status add_scan(tarn_query *q, demand *d, const tarn_plan *scan, const tarn_plan *filter) {
    tarn_column_map renamed = {0};
    for (size_t i = 0; i < scan->columns.count; i++) {
        tarn_expr *column;
        TRY_ALLOC(column = tarn_plan_column_expr(q, d->with->children[0], scan->cte.positions[i]), q->err);
        TRY(tarn_column_map_put(q, &renamed, scan->columns.items[i].id, column));
    }
    tarn_expr *condition;
    TRY_ALLOC(condition = tarn_expr_and(q, filter->exprs.items, filter->exprs.count), q->err);
    TRY(tarn_implied_condition(q, condition, &renamed, &condition));
    d->wants_all |= !condition;
    if (!condition) return TARN_OK;
    TRY(tarn_expr_substitute(q, &condition, &renamed));
    PUSH(d->wanted, &q->arena, q->err, condition);
    return TARN_OK;
}

static tarn_status collect(tarn_query *q, demand *d, const tarn_plan *plan, const tarn_plan *parent) {
    if (plan->kind == TARN_PLAN_CTE_SCAN && plan->cte.id == d->with->cte.id) {
        if (parent->kind == TARN_PLAN_FILTER) return add_scan(q, d, plan, parent);
        d->wants_all = true;
    }
    for (size_t i = 0; !d->wants_all && i < plan->child_count; i++)
        TRY(collect(q, d, plan->children[i], plan));
    return TARN_OK;
}

static tarn_status filter_cte(tarn_query *q, tarn_plan **slot, void *context UNUSED) {
    tarn_plan *with = *slot;
    if (with->kind != TARN_PLAN_WITH) return TARN_OK;
    demand d = {with};
    TRY(collect(q, &d, with->children[1], with));
    if (d.wants_all) return TARN_OK;
    tarn_expr *any;
    tarn_expr_list conditions = {0};
    TRY_ALLOC(any = tarn_expr_or(q, d.wanted.items, d.wanted.count), q->err);
    /* What it implies for each column alone can go further down, as through an aggregate's keys. */
    for (size_t i = 0; any->kind == TARN_EXPR_OR && i < with->children[0]->columns.count; i++) {
        tarn_column_set one = {0};
        tarn_expr *implied;
        TRY(tarn_column_set_add(q, &one, with->children[0]->columns.items[i].id));
        TRY(tarn_implied_condition(q, any, &one, &implied));
        if (implied) PUSH(conditions, &q->arena, q->err, implied);
    }
    TRY(tarn_expr_conjuncts(q, any, &conditions));
    return tarn_add_filter(q, &with->children[0], &conditions);
}

tarn_status tarn_filter_ctes(tarn_query *q, tarn_plan **plan) {
    return tarn_plan_rewrite(q, plan, filter_cte, NULL);
}
