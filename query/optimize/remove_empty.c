/* Drops the parts of a plan that can give no rows. */
#include "optimize/rewrite.h"
#include "optimize/rules.h"

static bool is_empty(const tarn_plan *plan) {
    return plan->kind == TARN_PLAN_VALUES && !plan->row_count;
}

static bool has_false_condition(const tarn_plan *plan) {
    for (size_t i = 0; i < plan->exprs.count; i++)
        if (plan->exprs.items[i]->kind == TARN_EXPR_CONSTANT &&
            !tarn_expr_is_boolean(plan->exprs.items[i], true))
            return true;
    return false;
}

static bool join_gives_nothing(const tarn_plan *join) {
    bool no_left = is_empty(join->children[0]), no_right = is_empty(join->children[1]);
    switch (join->join.kind) {
    case TARN_JOIN_INNER:
    case TARN_JOIN_SEMI: return no_left || no_right || has_false_condition(join);
    case TARN_JOIN_RIGHT: return no_right;
    case TARN_JOIN_FULL: return no_left && no_right;
    default: return no_left;
    }
}

static bool gives_nothing(const tarn_plan *plan) {
    switch (plan->kind) {
    case TARN_PLAN_SCAN: return has_false_condition(plan);
    case TARN_PLAN_FILTER: return has_false_condition(plan) || is_empty(plan->children[0]);
    case TARN_PLAN_JOIN: return join_gives_nothing(plan);
    case TARN_PLAN_AGGREGATE: return plan->key_count && is_empty(plan->children[0]);
    case TARN_PLAN_SORT:
    case TARN_PLAN_LIMIT: return plan->limit.count == 0 || is_empty(plan->children[0]);
    case TARN_PLAN_UNION: return !plan->child_count;
    case TARN_PLAN_WITH: return is_empty(plan->children[1]);
    case TARN_PLAN_CUSTOM: return false;
    default: return plan->child_count && is_empty(plan->children[0]);
    }
}

static tarn_status remove_if_empty(tarn_query *q, tarn_plan **slot, void *context UNUSED) {
    tarn_plan *plan = *slot;
    if (plan->kind == TARN_PLAN_UNION) {
        size_t kept = 0;
        for (size_t i = 0; i < plan->child_count; i++)
            if (!is_empty(plan->children[i])) plan->children[kept++] = plan->children[i];
        plan->child_count = kept;
    }
    if (!gives_nothing(plan)) return TARN_OK;
    TRY_ALLOC(*slot = tarn_plan_new(q, TARN_PLAN_VALUES, NULL, 0), q->err);
    (*slot)->columns = plan->columns;
    return TARN_OK;
}

tarn_status tarn_remove_empty(tarn_query *q, tarn_plan **plan) {
    return tarn_plan_rewrite(q, plan, remove_if_empty, NULL);
}
