#include "bind/decorrelate.h"

#include "functions/function.h"

static bool reads_outer(const tarn_expr *expr, void *context) {
    const tarn_correlation *correlation = context;
    if (expr->kind == TARN_EXPR_SUBQUERY) return tarn_is_correlated(correlation, expr->subquery.plan);
    return expr->kind == TARN_EXPR_COLUMN && tarn_column_set_has(&correlation->outer, expr->column.id);
}

bool tarn_expr_is_correlated(const tarn_correlation *correlation, const tarn_expr *expr) {
    return tarn_expr_any(expr, reads_outer, (void *)correlation);
}

/* Any status but OK ends the walk. */
static tarn_status stop_if_correlated(UNUSED tarn_query *q, tarn_expr **expr, void *correlation) {
    return tarn_expr_is_correlated(correlation, *expr) ? TARN_INVALID : TARN_OK;
}

bool tarn_node_is_correlated(const tarn_correlation *correlation, const tarn_plan *plan) {
    if (plan->kind == TARN_PLAN_CTE_SCAN) return tarn_column_set_has(&correlation->ctes, plan->cte.id);
    return tarn_plan_each_expr(correlation->q, (tarn_plan *)plan, stop_if_correlated, (void *)correlation) !=
           TARN_OK;
}

bool tarn_is_correlated(const tarn_correlation *correlation, const tarn_plan *plan) {
    if (tarn_node_is_correlated(correlation, plan)) return true;
    for (size_t i = 0; i < plan->child_count; i++)
        if (tarn_is_correlated(correlation, plan->children[i])) return true;
    return false;
}

tarn_status tarn_finish_join(tarn_query *q, tarn_plan **left, const tarn_dependent_join *join) {
    tarn_plan *right = join->right;
    bool is_test =
        join->kind == TARN_JOIN_SEMI || join->kind == TARN_JOIN_ANTI || join->kind == TARN_JOIN_MARK;
    if (is_test && !join->conditions.count && !join->membership) {
        TRY_ALLOC(right = tarn_plan_over(q, TARN_PLAN_LIMIT, right), q->err);
        right->limit.count = 1;
    }
    TRY(tarn_build_join(q, join->kind, left, right, &join->conditions));
    (*left)->join.membership = join->membership;
    return TARN_OK;
}

tarn_status tarn_add_key(tarn_query *q, tarn_plan *aggregate, tarn_expr *key, tarn_expr **out) {
    tarn_plan_column column =
        tarn_new_column(q, key->type, key->kind == TARN_EXPR_COLUMN ? key->column.name : "key");
    TRY(tarn_build_define(q, aggregate, column, key));
    size_t place = aggregate->key_count++, later = aggregate->columns.count - 1 - place;
    memmove(&aggregate->columns.items[place + 1], &aggregate->columns.items[place], later * sizeof column);
    memmove(&aggregate->exprs.items[place + 1], &aggregate->exprs.items[place], later * sizeof key);
    aggregate->columns.items[place] = column;
    aggregate->exprs.items[place] = key;
    TRY_ALLOC(*out = tarn_column_reference(q, &column), q->err);
    return TARN_OK;
}

static bool is_null_without_rows(const char *aggregate) {
    static const char *const names[] = {"sum", "avg", "min", "max", "first", "last", "any_value"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(aggregate, names[i]) == 0) return true;
    return false;
}

/* Joins `*plan` with one row, whose last column is what `call` gives for no rows. */
static tarn_status join_empty_total(tarn_query *q, tarn_plan **plan, const tarn_expr *call) {
    tarn_plan *nothing = tarn_plan_new(q, TARN_PLAN_VALUES, NULL, 0);
    tarn_plan *total = tarn_plan_over(q, TARN_PLAN_AGGREGATE, nothing);
    tarn_expr *copy = tarn_expr_with_args(q, call, call->args, call->arg_count);
    TRY_ALLOC(total && copy, q->err);
    for (size_t i = 0; i < call->arg_count; i++) {
        if (!tarn_expr_reads_columns(call->args[i])) continue;
        APPEND(q, nothing->columns, tarn_new_column(q, call->args[i]->type, "nothing"));
        TRY_ALLOC(copy->args[i] = tarn_last_column(q, nothing), q->err);
    }
    TRY(tarn_plan_add_expr(q, total, copy, "empty"));
    return tarn_build_join(q, TARN_JOIN_INNER, plan, total, NULL);
}

/* The value of the aggregate at `index` after the join, whether or not it found a match. */
static tarn_status total_or_empty(tarn_query *q, tarn_plan **plan, const tarn_plan *aggregate, size_t index,
                                  tarn_expr **out) {
    const tarn_expr *call = aggregate->exprs.items[index];
    *out = tarn_plan_column_expr(q, aggregate, index);
    if (is_null_without_rows(call->call.function->name)) return TARN_OK;
    if (strcmp(call->call.function->name, "count") == 0) {
        *out = tarn_build_coalesce(q, *out, tarn_expr_integer(q, TARN_BIGINT, 0));
        return TARN_OK;
    }
    TRY(join_empty_total(q, plan, call));
    *out = tarn_expr_if(q, tarn_expr_is_null(q, tarn_last_column(q, aggregate)), tarn_last_column(q, *plan),
                        *out);
    return TARN_OK;
}

/* Adds a last column that is never null, and so tells whether the join found a match. */
static tarn_status add_marker(tarn_query *q, tarn_plan *aggregate) {
    tarn_expr *count;
    TRY(tarn_call_function(q, "count", NULL, 0, 0, &count));
    return tarn_plan_add_expr(q, aggregate, count, "matched");
}

tarn_status tarn_join_totals(tarn_query *q, tarn_plan **left, tarn_plan *aggregate,
                             const tarn_expr_list *conditions) {
    const tarn_column_list *kept = &(*left)->columns;
    tarn_column_list totals = {0};
    for (size_t i = aggregate->key_count; i < aggregate->columns.count; i++) {
        APPEND(q, totals, aggregate->columns.items[i]);
        aggregate->columns.items[i].id = tarn_query_new_column(q);
    }
    TRY(add_marker(q, aggregate));
    TRY(tarn_build_join(q, TARN_JOIN_LEFT, left, aggregate, conditions));
    tarn_expr_list values = {0};
    for (size_t i = 0; i < totals.count; i++) {
        tarn_expr *value;
        TRY(total_or_empty(q, left, aggregate, aggregate->key_count + i, &value));
        APPEND(q, values, value);
    }
    TRY(tarn_build_project(q, left, kept));
    for (size_t i = 0; i < totals.count; i++)
        TRY(tarn_build_define(q, *left, totals.items[i], values.items[i]));
    return TARN_OK;
}

/* Takes away the SORT that orders `*plan`, if one does, and makes the plan give its keys. */
static tarn_status take_order(tarn_query *q, tarn_plan **plan, tarn_sort_keys *order, tarn_expr_list *keys) {
    tarn_plan *node = *plan;
    if (node->kind == TARN_PLAN_PROJECT || node->kind == TARN_PLAN_FILTER || node->kind == TARN_PLAN_LIMIT) {
        TRY(take_order(q, &node->children[0], order, keys));
        TRY(tarn_build_expose(q, node, keys));
        if (node->kind != TARN_PLAN_LIMIT || !order->count) return TARN_OK;
        TRY_ALLOC(node->children[0] = tarn_plan_over(q, TARN_PLAN_SORT, node->children[0]), q->err);
        for (size_t i = 0; i < order->count; i++) APPEND(q, node->children[0]->order, order->items[i]);
        return TARN_OK;
    }
    if (node->kind != TARN_PLAN_SORT) return TARN_OK;
    *plan = node->children[0];
    TRY(tarn_build_project(q, plan, &node->columns));
    for (size_t i = 0; i < node->order.count; i++) {
        tarn_sort_key key = node->order.items[i];
        TRY(tarn_plan_add_expr(q, *plan, key.expr, "sort_key"));
        TRY_ALLOC(key.expr = tarn_last_column(q, *plan), q->err);
        APPEND(q, *order, key);
        APPEND(q, *keys, key.expr);
    }
    return TARN_OK;
}

tarn_status tarn_limit_as_window(tarn_query *q, tarn_plan **limit) {
    const tarn_plan *node = *limit;
    tarn_sort_keys order = {0};
    *limit = node->children[0];
    TRY(take_order(q, limit, &order, &(tarn_expr_list){0}));
    TRY(tarn_build_row_number(q, limit, (tarn_expr_list){0}, order));
    tarn_expr *number = tarn_last_column(q, *limit);
    TRY_ALLOC(number, q->err);
    int64_t skipped = MIN(node->limit.offset, INT32_MAX);
    int64_t last = node->limit.count < 0 ? INT32_MAX : skipped + MIN(node->limit.count, INT32_MAX - skipped);
    tarn_expr *bounds[] = {
        tarn_expr_compare(q, TARN_LE, number, tarn_expr_integer(q, number->type->id, last)),
        tarn_expr_compare(q, TARN_GT, number, tarn_expr_integer(q, number->type->id, skipped))};
    TRY(tarn_build_filter(q, limit, tarn_expr_and(q, bounds, skipped ? 2 : 1)));
    return tarn_build_set_columns(q, *limit, &node->columns);
}

tarn_status tarn_values_over(tarn_query *q, tarn_plan *values, tarn_plan *input) {
    tarn_plan *over = tarn_plan_over(q, values->row_count == 1 ? TARN_PLAN_PROJECT : TARN_PLAN_EXPAND, input);
    TRY_ALLOC(over, q->err);
    values->kind = over->kind;
    values->children = over->children;
    values->child_count = 1;
    return TARN_OK;
}

static bool is_bare_row(const tarn_plan *plan) {
    return plan->kind == TARN_PLAN_VALUES && plan->row_count == 1 && !plan->columns.count;
}

static bool has_one_row(const tarn_plan *plan) {
    switch (plan->kind) {
    case TARN_PLAN_VALUES: return plan->row_count == 1;
    case TARN_PLAN_AGGREGATE: return plan->key_count == 0;
    case TARN_PLAN_PROJECT:
    case TARN_PLAN_SORT:
    case TARN_PLAN_WINDOW: return has_one_row(plan->children[0]);
    case TARN_PLAN_LIMIT:
        return plan->limit.count != 0 && !plan->limit.offset && has_one_row(plan->children[0]);
    case TARN_PLAN_WITH: return has_one_row(plan->children[1]);
    case TARN_PLAN_JOIN:
        if (plan->join.kind == TARN_JOIN_INNER)
            return !plan->exprs.count && has_one_row(plan->children[0]) && has_one_row(plan->children[1]);
        return (plan->join.kind == TARN_JOIN_SINGLE || plan->join.kind == TARN_JOIN_MARK) &&
               has_one_row(plan->children[0]);
    default: return false;
    }
}

static tarn_status join_generally(tarn_correlation *correlation, tarn_plan **left,
                                  tarn_dependent_join *join) {
    if (!tarn_can_pull_up(correlation, join->right, false))
        return tarn_join_by_domain(correlation, left, join);
    TRY(tarn_pull_up(correlation, &join->right, &join->conditions));
    return tarn_finish_join(correlation->q, left, join);
}

/* An inner join can take in the nodes at the top of its right side that work row by row. */
static tarn_status join_inner(tarn_correlation *correlation, tarn_plan **left, tarn_plan *right) {
    tarn_query *q = correlation->q;
    if (is_bare_row(right)) return TARN_OK;
    if (!tarn_is_correlated(correlation, right))
        return tarn_build_join(q, TARN_JOIN_INNER, left, right, NULL);
    if (right->kind == TARN_PLAN_VALUES && right->row_count == 1)
        TRY(tarn_values_over(q, right, tarn_build_one_row(q)));
    if (right->kind == TARN_PLAN_PROJECT || right->kind == TARN_PLAN_FILTER ||
        right->kind == TARN_PLAN_GENERATE) {
        const tarn_column_list *kept = &(*left)->columns;
        const tarn_plan original = *right;
        TRY(join_inner(correlation, left, right->children[0]));
        right->children[0] = *left;
        right->columns = (tarn_column_list){0};
        if (right->kind == TARN_PLAN_PROJECT) right->exprs = (tarn_expr_list){0};
        for (size_t i = 0; i < kept->count; i++) TRY(tarn_build_pass(q, right, kept->items[i]));
        TRY(tarn_columns_append(q, &right->columns, &original.columns));
        for (size_t i = 0; right->kind == TARN_PLAN_PROJECT && i < original.exprs.count; i++)
            APPEND(q, right->exprs, original.exprs.items[i]);
        *left = right;
        return TARN_OK;
    }
    if (right->kind == TARN_PLAN_AGGREGATE && !right->key_count &&
        !tarn_node_is_correlated(correlation, right) &&
        tarn_can_pull_up(correlation, right->children[0], true)) {
        tarn_expr_list conditions = {0};
        TRY(tarn_pull_up(correlation, &right->children[0], &conditions));
        TRY(tarn_add_keys(correlation, right, &conditions));
        return tarn_join_totals(q, left, right, &conditions);
    }
    return join_generally(correlation, left, &(tarn_dependent_join){.kind = TARN_JOIN_INNER, .right = right});
}

tarn_status tarn_decorrelate(tarn_query *q, tarn_plan **left, tarn_dependent_join *join) {
    tarn_correlation correlation = {.q = q};
    TRY(tarn_column_set_add_list(q, &correlation.outer, &(*left)->columns));
    tarn_plan *right = join->right;
    if ((join->kind == TARN_JOIN_LEFT || join->kind == TARN_JOIN_SINGLE) && !join->conditions.count) {
        bool generates = join->kind == TARN_JOIN_LEFT && right->kind == TARN_PLAN_GENERATE &&
                         is_bare_row(right->children[0]);
        if (generates) right->generate.outer = true;
        if (generates || has_one_row(right)) join->kind = TARN_JOIN_INNER;
    }
    if (join->kind != TARN_JOIN_INNER) return join_generally(&correlation, left, join);
    TRY(join_inner(&correlation, left, right));
    if (!join->conditions.count) return TARN_OK;
    return tarn_build_filter(q, left, tarn_expr_and(q, join->conditions.items, join->conditions.count));
}
