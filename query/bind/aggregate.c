/* Calls of aggregate functions, the AGGREGATE node, and expressions over its result. */
#include "bind/select.h"

static tarn_status add_filter(tarn_query *q, tarn_expr **expr, void *filter) {
    const tarn_expr *call = *expr;
    if (call->kind != TARN_EXPR_AGGREGATE) return TARN_OK;
    tarn_expr_list args = {0};
    for (size_t i = 0; i < call->arg_count; i++) APPEND(q, args, call->args[i]);
    if (call->call.has_filter) {
        tarn_expr **own = &args.items[args.count - 1];
        TRY_ALLOC(*own = tarn_expr_and(q, (tarn_expr *[]){filter, *own}, 2), q->err);
    } else {
        APPEND(q, args, filter);
    }
    TRY_ALLOC(*expr = tarn_expr_with_args(q, call, args.items, args.count), q->err);
    (*expr)->call.has_filter = true;
    return TARN_OK;
}

tarn_status tarn_filter_aggregates(tarn_query *q, tarn_expr **expr, tarn_expr *filter) {
    return tarn_expr_rewrite(q, expr, add_filter, filter);
}

static tarn_status set_aside(tarn_query *q, tarn_expr **expr, void *context) {
    tarn_select *select = context;
    if ((*expr)->kind != TARN_EXPR_AGGREGATE) return TARN_OK;
    size_t place;
    TRY(tarn_expr_table_add(q, &select->aggregates, *expr, (*expr)->call.function->name, &place));
    const tarn_plan_column *column = &select->aggregates.columns.items[place];
    tarn_position position = (*expr)->position;
    TRY_ALLOC(*expr = tarn_column_reference(q, column), q->err);
    (*expr)->position = position;
    return tarn_column_set_add(q, &select->aggregated, column->id);
}

/* An aggregate belongs to the innermost query whose columns it reads. */
static tarn_scope *find_owner(tarn_scope *scope, const tarn_expr *call) {
    if (!scope->outer) return scope;
    for (tarn_scope *level = scope; level; level = level->outer)
        if (tarn_expr_reads_any(call, &level->source->ids)) return level;
    return scope;
}

static tarn_status check_place(const tarn_scope *owner, const tarn_ast_expr *call) {
    tarn_query *q = owner->binder->q;
    if (owner->in_aggregate)
        return tarn_query_fail(q, call->position, "NESTED_AGGREGATE_FUNCTION",
                               "an aggregate cannot be the argument of another; compute %s in a subquery",
                               call->name);
    if (owner->clause == TARN_IN_WHERE)
        return tarn_query_fail(q, call->position, "INVALID_WHERE_CONDITION",
                               "WHERE cannot hold the aggregate %s; use HAVING or a subquery", call->name);
    if (owner->clause == TARN_IN_GROUP_BY)
        return tarn_query_fail(q, call->position, "GROUP_BY_AGGREGATE",
                               "GROUP BY cannot hold the aggregate %s", call->name);
    if (!owner->select)
        return tarn_query_fail(q, call->position, "UNSUPPORTED_EXPR_FOR_OPERATOR",
                               "the aggregate %s is not allowed here", call->name);
    return TARN_OK;
}

tarn_status tarn_bind_aggregate(tarn_scope *scope, const tarn_ast_expr *call, const tarn_function *function,
                                tarn_expr **out) {
    tarn_query *q = scope->binder->q;
    tarn_scope inner = *scope;
    inner.in_aggregate = inner.inlines_aliases = true;
    inner.lambda = NULL;
    TRY(tarn_bind_plain_call(&inner, call, function, out));
    if (call->call.filter) {
        tarn_expr *filter;
        TRY(tarn_bind_predicate(&inner, call->call.filter, "INVALID_AGGREGATE_FILTER.NOT_BOOLEAN", &filter));
        TRY(tarn_filter_aggregates(q, out, filter));
    }
    if (scope->pivot_filter) TRY(tarn_filter_aggregates(q, out, scope->pivot_filter));
    const tarn_scope *owner = find_owner(scope, *out);
    TRY(check_place(owner, call));
    owner->select->is_grouped = true;
    return tarn_expr_rewrite(q, out, set_aside, owner->select);
}

tarn_status tarn_build_aggregate(tarn_query *q, tarn_select *select, tarn_plan **plan, tarn_lifter *lifter) {
    lifter->q = q;
    lifter->keys = &select->keys;
    bool has_keys = select->keys.exprs.count > 0;
    lifter->error_class = has_keys ? "MISSING_AGGREGATION" : "MISSING_GROUP_BY";
    if (!has_keys && select->groups_by_all) lifter->error_class = "UNRESOLVED_ALL_IN_GROUP_BY";
    lifter->advice = has_keys ? "is neither in GROUP BY nor in an aggregate; add it there, or use any_value"
                              : "stands beside an aggregate, so the query needs a GROUP BY or an OVER clause";
    TRY(tarn_column_set_add_list(q, &lifter->inputs, &(*plan)->columns));
    if (select->sets.count) return tarn_build_grouping_sets(q, select, plan, lifter);
    if (select->groupings.count)
        return tarn_query_fail(q, select->groupings.items[0].position, "UNSUPPORTED_GROUPING_EXPRESSION",
                               "grouping and grouping_id need ROLLUP, CUBE or GROUPING SETS");

    TRY_ALLOC(*plan = tarn_plan_over(q, TARN_PLAN_AGGREGATE, *plan), q->err);
    (*plan)->key_count = select->keys.exprs.count;
    const tarn_expr_table *parts[] = {&select->keys, &select->aggregates};
    for (size_t part = 0; part < COUNT_OF(parts); part++)
        for (size_t i = 0; i < parts[part]->exprs.count; i++)
            TRY(tarn_build_define(q, *plan, parts[part]->columns.items[i], parts[part]->exprs.items[i]));
    return TARN_OK;
}

static tarn_status lift(const tarn_lifter *lifter, tarn_expr **expr, bool is_whole);

static tarn_status lift_slot(UNUSED tarn_query *q, tarn_expr **expr, void *lifter) {
    return lift(lifter, expr, false);
}

static tarn_status lift_node(tarn_query *q, tarn_plan **plan, void *lifter) {
    return tarn_plan_each_expr(q, *plan, lift_slot, lifter);
}

static bool is_call_of(const tarn_expr *expr, const char *name) {
    return expr->kind == TARN_EXPR_CALL && tarn_call_is_named(expr, name);
}

/* The place of the key that `expr` is, with its operands in either order if that means the same. */
static int find_key(const tarn_expr_table *keys, const tarn_expr *expr) {
    int key = tarn_expr_table_find(keys, expr);
    bool commutes = expr->kind == TARN_EXPR_AND || expr->kind == TARN_EXPR_OR ||
                    expr->kind == TARN_EXPR_SAME ||
                    (expr->kind == TARN_EXPR_COMPARE && expr->comparison == TARN_EQ) ||
                    is_call_of(expr, "+") || is_call_of(expr, "*");
    if (key >= 0 || !commutes || expr->arg_count != 2) return key;
    tarn_expr swapped = *expr;
    swapped.args = (tarn_expr *[]){expr->args[1], expr->args[0]};
    return tarn_expr_table_find(keys, &swapped);
}

/* The parser makes one node of `a || b || c`, though `a || b` within it may be a key. Nests the longest. */
static tarn_status nest_leading_key(const tarn_lifter *lifter, tarn_expr **expr) {
    const tarn_expr *chain = *expr;
    if (chain->kind != TARN_EXPR_AND && chain->kind != TARN_EXPR_OR && !is_call_of(chain, "concat"))
        return TARN_OK;
    tarn_expr *longest = NULL;
    for (size_t i = 0; i < lifter->keys->exprs.count; i++) {
        tarn_expr *key = lifter->keys->exprs.items[i], start = *chain;
        start.arg_count = key->arg_count;
        if (key->arg_count > (longest ? longest->arg_count : 1) && key->arg_count < chain->arg_count &&
            tarn_expr_equal(&start, key))
            longest = key;
    }
    if (!longest) return TARN_OK;
    size_t skipped = longest->arg_count - 1;
    TRY_ALLOC(*expr =
                  tarn_expr_with_args(lifter->q, chain, chain->args + skipped, chain->arg_count - skipped),
              lifter->q->err);
    (*expr)->args[0] = longest;
    return TARN_OK;
}

static tarn_status lift(const tarn_lifter *lifter, tarn_expr **expr, bool is_whole) {
    tarn_query *q = lifter->q;
    const tarn_expr *node = *expr;
    /* A constant argument stays one, though an equal constant be a key. */
    if (node->kind == TARN_EXPR_CONSTANT && !is_whole) return TARN_OK;
    int key = find_key(lifter->keys, node);
    if (key >= 0) {
        TRY_ALLOC(*expr = tarn_column_reference(q, &lifter->keys->columns.items[key]), q->err);
        return TARN_OK;
    }
    if (node->kind == TARN_EXPR_COLUMN) {
        tarn_expr *replacement = tarn_column_map_get(&lifter->replacements, node->column.id);
        if (replacement) *expr = replacement;
        if (!tarn_column_set_has(&lifter->inputs, node->column.id)) return TARN_OK;
        return tarn_query_fail(q, node->position, lifter->error_class, "`%s` %s", node->column.name,
                               lifter->advice);
    }
    if (node->kind == TARN_EXPR_SUBQUERY) {
        tarn_plan *plan = node->subquery.plan;
        TRY(tarn_plan_rewrite(q, &plan, lift_node, (void *)lifter));
    }
    TRY(nest_leading_key(lifter, expr));
    node = *expr;
    for (size_t i = 0; i < node->arg_count; i++) {
        tarn_expr *arg = node->args[i];
        TRY(lift(lifter, &arg, false));
        if (arg == node->args[i]) continue;
        if (*expr == node)
            TRY_ALLOC(*expr = tarn_expr_with_args(q, node, node->args, node->arg_count), q->err);
        (*expr)->args[i] = arg;
    }
    return TARN_OK;
}

tarn_status tarn_lift(const tarn_lifter *lifter, tarn_expr **expr) {
    return lift(lifter, expr, true);
}
