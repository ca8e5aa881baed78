/* Turns a limit over a sort into top-N, moves limits toward the scans, and drops sorts whose order is
 * lost. */
#include "optimize/rewrite.h"
#include "optimize/rules.h"

static bool is_plain_sort(const tarn_plan *plan) {
    return plan->kind == TARN_PLAN_SORT && plan->limit.count < 0 && !plan->limit.offset;
}

/* Afterwards `*slot` may leave out the rows after its first `count`. */
static tarn_status push(tarn_query *q, tarn_plan **slot, int64_t count, bool is_worth_a_node) {
    tarn_plan *plan = *slot;
    if (is_plain_sort(plan)) {
        plan->limit.count = count;
        return TARN_OK;
    }
    switch (plan->kind) {
    case TARN_PLAN_PROJECT: return push(q, &plan->children[0], count, is_worth_a_node);
    case TARN_PLAN_WITH: return push(q, &plan->children[1], count, is_worth_a_node);
    case TARN_PLAN_JOIN:
        /* A short left side can be the build side, and filter the scan of the right. */
        if (plan->join.kind == TARN_JOIN_LEFT) return push(q, &plan->children[0], count, true);
        break;
    default: break;
    }
    if (!is_worth_a_node || plan->kind == TARN_PLAN_LIMIT) return TARN_OK;
    TRY_ALLOC(*slot = tarn_plan_over(q, TARN_PLAN_LIMIT, plan), q->err);
    (*slot)->limit.count = count;
    return TARN_OK;
}

static tarn_status drop_sort(tarn_query *q, tarn_plan **slot) {
    while (((*slot)->kind == TARN_PLAN_PROJECT || (*slot)->kind == TARN_PLAN_FILTER) &&
           !tarn_plan_is_volatile(*slot))
        slot = &(*slot)->children[0];
    return is_plain_sort(*slot) ? tarn_replace_plan(q, slot, (*slot)->children[0]) : TARN_OK;
}

static tarn_status rewrite(tarn_query *q, tarn_plan **slot, void *context UNUSED) {
    tarn_plan *plan = *slot;
    for (size_t i = 0;
         (plan->kind == TARN_PLAN_JOIN || plan->kind == TARN_PLAN_SORT) && i < plan->child_count; i++)
        TRY(drop_sort(q, &plan->children[i]));
    int64_t needed;
    if (plan->kind != TARN_PLAN_LIMIT || plan->limit.count < 0 ||
        __builtin_add_overflow(plan->limit.count, plan->limit.offset, &needed))
        return TARN_OK;
    /* Under a projection, the limit also spares it the rows that an offset skips. */
    tarn_plan *below = plan->children[0];
    while (below->kind == TARN_PLAN_PROJECT) below = below->children[0];
    if (!is_plain_sort(below)) return push(q, &plan->children[0], needed, false);
    below->limit = plan->limit;
    return tarn_replace_plan(q, slot, plan->children[0]);
}

tarn_status tarn_push_limits(tarn_query *q, tarn_plan **plan) {
    return tarn_plan_rewrite(q, plan, rewrite, NULL);
}
