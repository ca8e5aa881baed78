/* Lifts the conditions that read the outer query out of a subquery's plan. A condition passes a node that
 * works on groups of rows only if it keeps or drops whole groups, which an equality does once its inner side
 * is one of the node's keys. */
#include "bind/decorrelate.h"

/* For an equality between the outer query and the inner one, which argument is the inner; otherwise -1. */
static int inner_side(const tarn_correlation *correlation, const tarn_expr *condition) {
    if (condition->kind != TARN_EXPR_SAME &&
        (condition->kind != TARN_EXPR_COMPARE || condition->comparison != TARN_EQ))
        return -1;
    for (int side = 0; side < 2; side++)
        if (!tarn_expr_reads_any(condition->args[side], &correlation->outer) &&
            tarn_expr_reads_only(condition->args[!side], &correlation->outer))
            return side;
    return -1;
}

static bool can_lift(const tarn_correlation *correlation, const tarn_plan *plan, bool as_keys) {
    for (size_t i = 0; as_keys && i < plan->exprs.count; i++) {
        const tarn_expr *condition = plan->exprs.items[i];
        if (!tarn_expr_reads_any(condition, &correlation->outer)) continue;
        if (tarn_expr_is_volatile(condition)) return false;
        if (!tarn_expr_reads_only(condition, &correlation->outer) && inner_side(correlation, condition) < 0)
            return false;
    }
    return true;
}

static bool can_pull_from_join(const tarn_correlation *correlation, const tarn_plan *join, bool as_keys) {
    if (join->join.kind == TARN_JOIN_INNER)
        return can_lift(correlation, join, as_keys) &&
               tarn_can_pull_up(correlation, join->children[0], as_keys) &&
               tarn_can_pull_up(correlation, join->children[1], as_keys);
    if (join->join.kind == TARN_JOIN_FULL || tarn_node_is_correlated(correlation, join)) return false;
    size_t kept = join->join.kind == TARN_JOIN_RIGHT;
    return !tarn_is_correlated(correlation, join->children[!kept]) &&
           tarn_can_pull_up(correlation, join->children[kept], as_keys);
}

bool tarn_can_pull_up(const tarn_correlation *correlation, const tarn_plan *plan, bool as_keys) {
    if (!tarn_is_correlated(correlation, plan)) return true;
    if (plan->kind == TARN_PLAN_JOIN) return can_pull_from_join(correlation, plan, as_keys);
    if (plan->kind == TARN_PLAN_FILTER)
        return can_lift(correlation, plan, as_keys) &&
               tarn_can_pull_up(correlation, plan->children[0], as_keys);
    if (tarn_node_is_correlated(correlation, plan)) return false;
    switch (plan->kind) {
    case TARN_PLAN_PROJECT:
    case TARN_PLAN_SORT:
    case TARN_PLAN_GENERATE:
    case TARN_PLAN_REPARTITION: return tarn_can_pull_up(correlation, plan->children[0], as_keys);
    case TARN_PLAN_AGGREGATE:
        return plan->key_count > 0 && tarn_can_pull_up(correlation, plan->children[0], true);
    case TARN_PLAN_WINDOW:
    case TARN_PLAN_LIMIT: return tarn_can_pull_up(correlation, plan->children[0], true);
    case TARN_PLAN_WITH:
        return !tarn_is_correlated(correlation, plan->children[0]) &&
               tarn_can_pull_up(correlation, plan->children[1], as_keys);
    default: return false;
    }
}

tarn_status tarn_add_keys(const tarn_correlation *correlation, tarn_plan *aggregate,
                          tarn_expr_list *conditions) {
    tarn_query *q = correlation->q;
    for (size_t i = 0; i < conditions->count; i++) {
        const tarn_expr *condition = conditions->items[i];
        if (tarn_expr_reads_only(condition, &correlation->outer)) continue;
        int side = inner_side(correlation, condition);
        tarn_expr *args[] = {condition->args[0], condition->args[1]};
        TRY(tarn_add_key(q, aggregate, args[side], &args[side]));
        TRY_ALLOC(conditions->items[i] = tarn_expr_with_args(q, condition, args, 2), q->err);
    }
    return TARN_OK;
}

/* Moves the node's own correlated conditions to `lifted`. */
static tarn_status lift_conditions(const tarn_correlation *correlation, tarn_plan *plan,
                                   tarn_expr_list *lifted) {
    tarn_expr_list kept = {0};
    for (size_t i = 0; i < plan->exprs.count; i++) {
        tarn_expr_list *list =
            tarn_expr_reads_any(plan->exprs.items[i], &correlation->outer) ? lifted : &kept;
        APPEND(correlation->q, *list, plan->exprs.items[i]);
    }
    plan->exprs = kept;
    return TARN_OK;
}

tarn_status tarn_pull_up(const tarn_correlation *correlation, tarn_plan **plan, tarn_expr_list *conditions) {
    tarn_query *q = correlation->q;
    if (!tarn_is_correlated(correlation, *plan)) return TARN_OK;
    if ((*plan)->kind == TARN_PLAN_LIMIT) TRY(tarn_limit_as_window(q, plan));
    tarn_plan *node = *plan;
    tarn_expr_list lifted = {0};
    for (size_t i = 0; i < node->child_count; i++)
        TRY(tarn_pull_up(correlation, &node->children[i], &lifted));
    if (node->kind == TARN_PLAN_FILTER || node->kind == TARN_PLAN_JOIN)
        TRY(lift_conditions(correlation, node, &lifted));
    for (size_t i = 0; node->kind == TARN_PLAN_WINDOW && i < lifted.count; i++)
        if (!tarn_expr_reads_only(lifted.items[i], &correlation->outer))
            APPEND(q, node->exprs, lifted.items[i]->args[inner_side(correlation, lifted.items[i])]);
    TRY(node->kind == TARN_PLAN_AGGREGATE ? tarn_add_keys(correlation, node, &lifted)
                                          : tarn_build_expose(q, node, &lifted));
    if (node->kind == TARN_PLAN_FILTER && !node->exprs.count) {
        *plan = node->children[0];
        TRY(tarn_build_project(q, plan, &node->columns));
    }
    for (size_t i = 0; i < lifted.count; i++) APPEND(q, *conditions, lifted.items[i]);
    return TARN_OK;
}
