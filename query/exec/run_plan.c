/* The walk that cuts a plan into pipelines. */
#include "adaptive/buckets.h"
#include "exec/operators.h"
#include "exec/runtime_filter.h"
#include "plan/profile.h"
#include "plan/relation.h"

static tarn_status run_source(tarn_executor *x, const tarn_operator *op, tarn_plan *plan,
                              tarn_stage *consumer) {
    SCOPED(tarn_stage_done) tarn_stage stage = {0};
    TRY(tarn_stage_start(x->query, &stage, op, plan, NULL));
    return tarn_run_pipeline(x->query, &stage, consumer);
}

tarn_status tarn_run_transform(tarn_executor *x, const tarn_operator *op, tarn_plan *plan,
                               tarn_stage *consumer) {
    SCOPED(tarn_stage_done) tarn_stage stage = {0};
    TRY(tarn_stage_start(x->query, &stage, op, plan, consumer));
    TRY(tarn_push_plan(x, plan->children[plan->child_count - 1], &stage));
    return tarn_stage_finish(x->query, &stage);
}

/* An operator that takes all its input before it gives any output. */
static tarn_status run_breaker(tarn_executor *x, const tarn_operator *op, tarn_plan *plan,
                               tarn_stage *consumer) {
    SCOPED(tarn_stage_done) tarn_stage stage = {0};
    TRY(tarn_stage_start(x->query, &stage, op, plan, NULL));
    TRY(tarn_push_plan(x, plan->children[0], &stage));
    TRY(tarn_stage_finish(x->query, &stage));
    return op->source ? tarn_run_pipeline(x->query, &stage, consumer) : TARN_OK;
}

static tarn_status run_operator(tarn_executor *x, const tarn_operator *op, tarn_plan *plan,
                                tarn_stage *consumer) {
    if (op->sink) return run_breaker(x, op, plan, consumer);
    return op->transform ? tarn_run_transform(x, op, plan, consumer) : run_source(x, op, plan, consumer);
}

static tarn_status run_union(tarn_executor *x, tarn_plan *plan, tarn_stage *consumer) {
    for (size_t i = 0; i < plan->child_count; i++) {
        const tarn_profile *branch = plan->children[i]->profile;
        uint64_t before = atomic_load(&branch->rows);
        TRY(tarn_push_plan(x, plan->children[i], consumer));
        atomic_fetch_add(&plan->profile->rows, atomic_load(&branch->rows) - before);
    }
    return TARN_OK;
}

static const tarn_operator *operator_for(const tarn_plan *plan) {
    switch (plan->kind) {
    case TARN_PLAN_SCAN: return plan->scan.relation->scan;
    case TARN_PLAN_VALUES: return &tarn_values_operator;
    case TARN_PLAN_RANGE: return &tarn_range_operator;
    case TARN_PLAN_FILTER: return &tarn_filter_operator;
    case TARN_PLAN_PROJECT: return &tarn_project_operator;
    case TARN_PLAN_AGGREGATE: return &tarn_aggregate_operator;
    case TARN_PLAN_SORT: return plan->limit.count >= 0 ? &tarn_top_n_operator : &tarn_sort_operator;
    case TARN_PLAN_LIMIT: return &tarn_limit_operator;
    case TARN_PLAN_WINDOW: return &tarn_window_operator;
    case TARN_PLAN_EXPAND: return &tarn_expand_operator;
    case TARN_PLAN_GENERATE: return &tarn_generate_operator;
    case TARN_PLAN_CUSTOM: return plan->custom.op;
    default: return &tarn_pick_operator;
    }
}

tarn_status tarn_push_plan(tarn_executor *x, tarn_plan *plan, tarn_stage *consumer) {
    if (tarn_stage_is_satisfied(consumer)) return TARN_OK;
    plan->profile->ran = true;
    /* In a recursive query, the last round's threshold no longer holds. */
    if (plan->kind == TARN_PLAN_SORT && plan->limit.threshold)
        tarn_runtime_filter_clear(plan->limit.threshold);
    bool has_run = false;
    TRY(tarn_run_by_buckets(x, plan, consumer, &has_run));
    if (has_run) return TARN_OK;
    switch (plan->kind) {
    case TARN_PLAN_JOIN: return tarn_run_join(x, plan, consumer);
    case TARN_PLAN_UNION: return run_union(x, plan, consumer);
    case TARN_PLAN_WITH: return tarn_run_with(x, plan, consumer);
    case TARN_PLAN_RECURSIVE: return tarn_run_recursive(x, plan, consumer);
    case TARN_PLAN_CTE_SCAN: return tarn_run_cte_scan(x, plan, consumer);
    default: return run_operator(x, operator_for(plan), plan, consumer);
    }
}
