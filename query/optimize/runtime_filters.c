/* Connects each join's build side, and each top-N's threshold, to the scans whose rows they can rule out. A
 * join finishes its build side before anything under its probe side starts, so a filter may go anywhere
 * there. */
#include "exec/runtime_filter.h"
#include "optimize/rewrite.h"
#include "optimize/rules.h"
#include "plan/relation.h"

typedef struct {
    tarn_runtime_filter **filter; /* made when the first scan takes it */
    const tarn_type *type;
    double source_rows; /* 0 for a threshold */
} offer;

static tarn_status place(tarn_query *q, tarn_plan *plan, tarn_column_id column, const offer *o);

static tarn_status place_in_scan(tarn_query *q, tarn_plan *scan, tarn_column_id column, const offer *o) {
    /* Filling the filter would cost more than it could save. */
    if (!scan->scan.relation->filters || o->source_rows > 4 * scan->estimated_rows + TARN_BATCH_ROWS)
        return TARN_OK;
    if (!*o->filter) TRY(tarn_runtime_filter_new(q, o->type, o->filter));
    tarn_runtime_filter_expect(*o->filter, scan->estimated_rows);
    PUSH(scan->scan.runtime_filters, &q->arena, q->err, (tarn_scan_runtime_filter){column, *o->filter});
    return TARN_OK;
}

/* Rows of one side that are ruled out take with them the rows of the other that could only match those. */
static tarn_status place_in_join(tarn_query *q, tarn_plan *join, tarn_column_id column, const offer *o) {
    tarn_join_kind kind = join->join.kind;
    size_t side = tarn_columns_find(&join->children[0]->columns, column) < 0;
    bool is_never_padded =
        kind == TARN_JOIN_INNER ||
        (side ? kind == TARN_JOIN_RIGHT : kind != TARN_JOIN_RIGHT && kind != TARN_JOIN_FULL);
    if (!is_never_padded) return TARN_OK;
    TRY(place(q, join->children[side], column, o));
    /* A threshold tightens while the probe side runs, when the build side is long finished. */
    for (size_t k = 0; o->source_rows > 0 && k < join->join.keys.count - join->join.membership_keys; k++) {
        const tarn_join_key *key = &join->join.keys.items[k];
        if (tarn_is_column(side ? key->right : key->left, column))
            return place(q, join->children[!side], (side ? key->left : key->right)->column.id, o);
    }
    return TARN_OK;
}

static tarn_status place_in_definition(tarn_query *q, tarn_plan *plan, size_t index, const offer *o) {
    const tarn_expr *definition = plan->exprs.items[index];
    return definition->kind == TARN_EXPR_COLUMN ? place(q, plan->children[0], definition->column.id, o)
                                                : TARN_OK;
}

static tarn_status place(tarn_query *q, tarn_plan *plan, tarn_column_id column, const offer *o) {
    int index = tarn_columns_find(&plan->columns, column);
    if (index < 0 || tarn_plan_is_volatile(plan)) return TARN_OK;
    switch (plan->kind) {
    case TARN_PLAN_SCAN: return place_in_scan(q, plan, column, o);
    case TARN_PLAN_JOIN: return place_in_join(q, plan, column, o);
    case TARN_PLAN_PROJECT: return place_in_definition(q, plan, (size_t)index, o);
    case TARN_PLAN_AGGREGATE:
        return (size_t)index < plan->key_count && o->source_rows > 0
                   ? place_in_definition(q, plan, (size_t)index, o)
                   : TARN_OK;
    case TARN_PLAN_FILTER:
    case TARN_PLAN_GENERATE:
    case TARN_PLAN_REPARTITION: return place(q, plan->children[0], column, o);
    case TARN_PLAN_WITH: return place(q, plan->children[1], column, o);
    case TARN_PLAN_UNION:
        for (size_t i = 0; i < plan->child_count; i++)
            TRY(place(q, plan->children[i], plan->children[i]->columns.items[index].id, o));
        return TARN_OK;
    case TARN_PLAN_WINDOW:
        for (size_t i = 0; i < plan->exprs.count; i++)
            if (tarn_is_column(plan->exprs.items[i], column)) return place(q, plan->children[0], column, o);
        return TARN_OK;
    default: return TARN_OK;
    }
}

static tarn_status offer_keys(tarn_query *q, tarn_plan *join) {
    tarn_join_kind kind = join->join.kind;
    bool build_left = join->join.build_left;
    bool probe_needs_match =
        build_left ? kind != TARN_JOIN_RIGHT && kind != TARN_JOIN_FULL
                   : kind == TARN_JOIN_INNER || kind == TARN_JOIN_SEMI || kind == TARN_JOIN_RIGHT;
    join->join.key_filters = NULL;
    if (!probe_needs_match) return TARN_OK;
    NEW(join->join.key_filters, join->join.keys.count, &q->arena, q->err);
    for (size_t k = 0; k < join->join.keys.count; k++) {
        const tarn_join_key *key = &join->join.keys.items[k];
        if (key->null_safe || tarn_type_is_nested(key->left->type)) continue;
        offer o = {&join->join.key_filters[k], key->left->type,
                   MAX(join->children[!build_left]->estimated_rows, 1)};
        TRY(place(q, join->children[build_left], (build_left ? key->right : key->left)->column.id, &o));
    }
    return TARN_OK;
}

static tarn_status offer_filters(tarn_query *q, tarn_plan **slot, void *context UNUSED) {
    tarn_plan *plan = *slot;
    if (plan->kind == TARN_PLAN_JOIN) return offer_keys(q, plan);
    if (plan->kind != TARN_PLAN_SORT || plan->limit.count < 0 || !plan->order.count || plan->limit.threshold)
        return TARN_OK;
    const tarn_expr *first = plan->order.items[0].expr;
    if (first->kind != TARN_EXPR_COLUMN || tarn_type_is_nested(first->type)) return TARN_OK;
    return place(q, plan->children[0], first->column.id, &(offer){&plan->limit.threshold, first->type, 0});
}

tarn_status tarn_place_runtime_filters(tarn_query *q, tarn_plan **plan) {
    return tarn_plan_rewrite(q, plan, offer_filters, NULL);
}

static tarn_status remove_filter(tarn_query *q UNUSED, tarn_plan **slot, void *filter) {
    tarn_plan *scan = *slot;
    if (scan->kind != TARN_PLAN_SCAN) return TARN_OK;
    size_t kept = 0;
    for (size_t i = 0; i < scan->scan.runtime_filters.count; i++)
        if (scan->scan.runtime_filters.items[i].filter != filter)
            scan->scan.runtime_filters.items[kept++] = scan->scan.runtime_filters.items[i];
    scan->scan.runtime_filters.count = kept;
    return TARN_OK;
}

static tarn_status withdraw(tarn_query *q, tarn_plan **slot, void *context UNUSED) {
    tarn_runtime_filter **filters = (*slot)->kind == TARN_PLAN_JOIN ? TAKE((*slot)->join.key_filters) : NULL;
    for (size_t k = 0; filters && k < (*slot)->join.keys.count; k++)
        if (filters[k]) TRY(tarn_plan_rewrite(q, slot, remove_filter, filters[k]));
    return TARN_OK;
}

tarn_status tarn_withdraw_runtime_filters(tarn_query *q, tarn_plan *plan) {
    return tarn_plan_rewrite(q, &plan, withdraw, NULL);
}
