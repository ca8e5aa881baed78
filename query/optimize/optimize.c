/* The order in which the rules run. */
#include "optimize/optimize.h"

#include "optimize/rewrite.h"
#include "optimize/rules.h"

typedef enum {
    SIMPLIFY,
    MERGE_PROJECTIONS,
    OUTER_JOINS,
    PUSH_FILTERS,
    INLINE_CTES,
    FILTER_CTES,
    REMOVE_EMPTY,
    PUSH_LIMITS,
    NULL_CHECKS,
    PRUNE_COLUMNS,
    PRUNE_FIELDS,
    METADATA,
    AGGREGATE_EARLY,
    ORDER_JOINS,
    BUILD_SIDES,
    RUNTIME_FILTERS,
    JOIN_KEYS, /* execution needs it, so it has no name to switch off */
} rule_id;

static const struct {
    const char *name;
    tarn_status (*apply)(tarn_query *q, tarn_plan **plan);
} rules[] = {
    [SIMPLIFY] = {"simplify_expressions", tarn_simplify_expressions},
    [MERGE_PROJECTIONS] = {"merge_projections", tarn_merge_projections},
    [OUTER_JOINS] = {"simplify_outer_joins", tarn_simplify_outer_joins},
    [PUSH_FILTERS] = {"push_filters", tarn_push_filters},
    [INLINE_CTES] = {"inline_ctes", tarn_inline_ctes},
    [FILTER_CTES] = {"filter_ctes", tarn_filter_ctes},
    [REMOVE_EMPTY] = {"remove_empty", tarn_remove_empty},
    [PUSH_LIMITS] = {"push_limits", tarn_push_limits},
    [NULL_CHECKS] = {"drop_null_checks", tarn_drop_null_checks},
    [PRUNE_COLUMNS] = {"prune_columns", tarn_prune_columns},
    [PRUNE_FIELDS] = {"prune_fields", tarn_prune_fields},
    [METADATA] = {"answer_from_metadata", tarn_answer_from_metadata},
    [AGGREGATE_EARLY] = {"aggregate_early", tarn_aggregate_early},
    [ORDER_JOINS] = {"order_joins", tarn_order_joins},
    [BUILD_SIDES] = {"choose_build_sides", tarn_choose_build_sides},
    [RUNTIME_FILTERS] = {"runtime_filters", tarn_place_runtime_filters},
    [JOIN_KEYS] = {NULL, tarn_plan_join_keys},
};

/* Pushing filters puts constants into conditions and conditions into CTEs, so some rules run again. Columns
 * are pruned before the estimates, which read statistics for each, and again once the joins have moved. */
static const rule_id logical_rules[] = {
    SIMPLIFY,      INLINE_CTES,  PRUNE_COLUMNS, MERGE_PROJECTIONS, OUTER_JOINS,
    PUSH_FILTERS,  SIMPLIFY,     FILTER_CTES,   OUTER_JOINS,       PUSH_FILTERS,
    SIMPLIFY,      REMOVE_EMPTY, PUSH_LIMITS,   MERGE_PROJECTIONS, NULL_CHECKS,
    PRUNE_COLUMNS, PRUNE_FIELDS, METADATA,      AGGREGATE_EARLY,
};
static const rule_id physical_rules[] = {ORDER_JOINS, JOIN_KEYS, PRUNE_COLUMNS, BUILD_SIDES, RUNTIME_FILTERS};

const char *tarn_rule_name(size_t index) {
    return index < COUNT_OF(rules) ? rules[index].name : NULL;
}

bool tarn_rule_is_enabled(const tarn_query *q, const char *name) {
    for (const char *at = q->settings->disabled_rules; at && *(at += strspn(at, ", "));) {
        size_t length = strcspn(at, ", ");
        if ((length == 3 && !strncmp(at, "all", length)) ||
            (length == strlen(name) && !strncmp(at, name, length)))
            return false;
        at += length;
    }
    return true;
}

static tarn_status apply_all(tarn_query *q, tarn_plan **plan, const rule_id *ids, size_t count) {
    tarn_column_list wanted = {0};
    TRY(tarn_columns_append(q, &wanted, &(*plan)->columns));
    for (size_t i = 0; i < count; i++) {
        const char *name = rules[ids[i]].name;
        TRY(tarn_check_cancel(&q->env, q->err));
        if (!name || tarn_rule_is_enabled(q, name)) TRY(rules[ids[i]].apply(q, plan));
    }
    /* The rules keep ids and order, but not names. */
    (*plan)->columns = wanted;
    return TARN_OK;
}

tarn_status tarn_optimize_logically(tarn_query *q, tarn_plan **plan) {
    return apply_all(q, plan, logical_rules, COUNT_OF(logical_rules));
}

tarn_status tarn_optimize_physically(tarn_query *q, tarn_plan **plan) {
    return apply_all(q, plan, physical_rules, COUNT_OF(physical_rules));
}

tarn_status tarn_optimize(tarn_query *q, tarn_plan **plan) {
    TRY(tarn_optimize_logically(q, plan));
    return tarn_optimize_physically(q, plan);
}

tarn_status tarn_reoptimize(tarn_query *q, tarn_plan *join) {
    tarn_plan *plan;
    TRY_ALLOC(plan = tarn_arena_copy(&q->arena, join, 1, sizeof *join), q->err);
    TRY(tarn_withdraw_runtime_filters(q, plan));
    TRY(tarn_optimize_physically(q, &plan));
    *join = *plan;
    return TARN_OK;
}
