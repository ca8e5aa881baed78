#include "bind/subquery.h"

#include "bind/binder.h"
#include "bind/decorrelate.h"

/* Drops the nodes at the top that cannot change whether there is a row. */
static tarn_plan *strip_for_exists(tarn_plan *plan) {
    for (;; plan = plan->children[0]) {
        bool keeps_a_row = plan->kind == TARN_PLAN_LIMIT && plan->limit.count != 0 && plan->limit.offset == 0;
        bool is_grouping = plan->kind == TARN_PLAN_AGGREGATE && plan->key_count > 0;
        if (plan->kind != TARN_PLAN_PROJECT && plan->kind != TARN_PLAN_SORT && !keeps_a_row && !is_grouping)
            return plan;
    }
}

/* Moves the PROJECTs at the top of a correlated IN's plan into `values`, as they may read the outer query. */
static tarn_status absorb_projects(tarn_query *q, const tarn_plan *left, tarn_plan **plan,
                                   tarn_expr_list *values) {
    tarn_correlation correlation = {.q = q};
    TRY(tarn_column_set_add_list(q, &correlation.outer, &left->columns));
    if (!tarn_is_correlated(&correlation, *plan)) return TARN_OK;
    for (; (*plan)->kind == TARN_PLAN_PROJECT; *plan = (*plan)->children[0]) {
        tarn_column_map definitions = {0};
        for (size_t i = 0; i < (*plan)->columns.count; i++) {
            if (tarn_expr_is_volatile((*plan)->exprs.items[i])) return TARN_OK;
            TRY(tarn_column_map_put(q, &definitions, (*plan)->columns.items[i].id, (*plan)->exprs.items[i]));
        }
        for (size_t i = 0; i < values->count; i++)
            TRY(tarn_expr_substitute(q, &values->items[i], &definitions));
    }
    return TARN_OK;
}

/* An expression may be shared, as by an alias, and a plan cannot: each use works on a copy. */
static tarn_status own_plan(tarn_query *q, const tarn_expr *subquery, tarn_plan **out) {
    TRY_ALLOC(*out = tarn_plan_copy(q, subquery->subquery.plan), q->err);
    if (subquery->subquery.kind == TARN_SUBQUERY_EXISTS) *out = strip_for_exists(*out);
    return tarn_unnest_plan(q, out);
}

/* Joins `*input` with an EXISTS or IN, as a SEMI, ANTI or MARK join. */
static tarn_status join_test(tarn_query *q, tarn_join_kind kind, tarn_plan **input,
                             const tarn_expr *subquery) {
    tarn_dependent_join join = {.kind = kind};
    TRY(own_plan(q, subquery, &join.right));
    if (subquery->subquery.kind == TARN_SUBQUERY_IN) {
        tarn_expr_list values = {0};
        TRY(tarn_columns_references(q, &join.right->columns, &values));
        TRY(absorb_projects(q, *input, &join.right, &values));
        for (size_t i = 0; i < values.count; i++)
            TRY_ALLOC(values.items[i] = tarn_expr_compare(q, TARN_EQ, subquery->args[i], values.items[i]),
                      q->err);
        if (kind == TARN_JOIN_MARK)
            TRY_ALLOC(join.membership = tarn_expr_and(q, values.items, values.count), q->err);
        else
            join.conditions = values;
    }
    return tarn_decorrelate(q, input, &join);
}

typedef struct {
    tarn_plan **input;
    tarn_expr_table done; /* the subqueries that `input` has been joined with */
} unnester;

static tarn_status replace_subquery(tarn_query *q, tarn_expr **expr, void *context) {
    if ((*expr)->kind != TARN_EXPR_SUBQUERY) return TARN_OK;
    unnester *state = context;
    size_t known = state->done.exprs.count, place;
    TRY(tarn_expr_table_add(q, &state->done, *expr, NULL, &place));
    tarn_plan_column *result = &state->done.columns.items[place];
    if (place == known && (*expr)->subquery.kind == TARN_SUBQUERY_SCALAR) {
        tarn_dependent_join join = {.kind = TARN_JOIN_SINGLE};
        TRY(own_plan(q, *expr, &join.right));
        *result = join.right->columns.items[0];
        TRY(tarn_decorrelate(q, state->input, &join));
    } else if (place == known) {
        TRY(join_test(q, TARN_JOIN_MARK, state->input, *expr));
        *result = (*state->input)->columns.items[(*state->input)->columns.count - 1];
    }
    TRY_ALLOC(*expr = tarn_column_reference(q, result), q->err);
    return TARN_OK;
}

static tarn_status unnest_slot(tarn_query *q, tarn_expr **expr, void *state) {
    return tarn_expr_rewrite(q, expr, replace_subquery, state);
}

tarn_status tarn_unnest_expr(tarn_query *q, tarn_plan **input, tarn_expr **expr) {
    return unnest_slot(q, expr, &(unnester){.input = input});
}

/* The EXISTS or IN of a condition that a semi or anti join can decide; NULL for any other. */
static tarn_expr *as_test(tarn_expr *condition, tarn_join_kind *kind) {
    bool is_negated = false;
    for (; condition->kind == TARN_EXPR_NOT; condition = condition->args[0]) is_negated = !is_negated;
    *kind = is_negated ? TARN_JOIN_ANTI : TARN_JOIN_SEMI;
    if (condition->kind != TARN_EXPR_SUBQUERY) return NULL;
    tarn_subquery_kind test = condition->subquery.kind;
    return test == TARN_SUBQUERY_EXISTS || (test == TARN_SUBQUERY_IN && !is_negated) ? condition : NULL;
}

static tarn_status apply_test(tarn_query *q, unnester *state, tarn_join_kind kind, const tarn_expr *test) {
    tarn_expr *copy = tarn_expr_with_args(q, test, test->args, test->arg_count);
    TRY_ALLOC(copy, q->err);
    for (size_t i = 0; i < copy->arg_count; i++) TRY(unnest_slot(q, &copy->args[i], state));
    return join_test(q, kind, state->input, copy);
}

/* Ordinary conditions come first, then those that are semi and anti joins, then the rest. */
tarn_status tarn_unnest_filter(tarn_query *q, tarn_plan **filter) {
    tarn_expr_list ordinary = {0}, nested = {0};
    for (size_t i = 0; i < (*filter)->exprs.count; i++) {
        tarn_expr *condition = (*filter)->exprs.items[i];
        tarn_expr_list *list = tarn_expr_has_subquery(condition) ? &nested : &ordinary;
        APPEND(q, *list, condition);
    }
    if (!nested.count) return TARN_OK;
    tarn_plan *plan = (*filter)->children[0];
    if (ordinary.count) TRY(tarn_build_filter(q, &plan, tarn_expr_and(q, ordinary.items, ordinary.count)));
    unnester state = {.input = &plan};
    tarn_join_kind kind;
    for (size_t i = 0; i < nested.count; i++) {
        const tarn_expr *test = as_test(nested.items[i], &kind);
        if (test) TRY(apply_test(q, &state, kind, test));
    }
    for (size_t i = 0; i < nested.count; i++) {
        if (as_test(nested.items[i], &kind)) continue;
        TRY(unnest_slot(q, &nested.items[i], &state));
        TRY(tarn_build_filter(q, &plan, nested.items[i]));
    }
    TRY(tarn_build_project(q, &plan, &(*filter)->columns));
    plan->hint = (*filter)->hint;
    *filter = plan;
    return TARN_OK;
}

typedef struct {
    tarn_correlation sides[2];
    unnester states[2];
    bool needs_both;
} join_unnester;

/* A subquery in ON that needs only one side of the join is joined with that side. */
static tarn_status move_to_side(tarn_query *q, tarn_expr **expr, void *context) {
    join_unnester *join = context;
    if ((*expr)->kind != TARN_EXPR_SUBQUERY) return TARN_OK;
    for (size_t side = 0; side < 2; side++) {
        if (tarn_expr_is_correlated(&join->sides[!side], *expr)) continue;
        bool holds_another = false;
        for (size_t i = 0; i < (*expr)->arg_count; i++)
            holds_another |= tarn_expr_has_subquery((*expr)->args[i]);
        if (holds_another) break;
        TRY(replace_subquery(q, expr, &join->states[side]));
        return tarn_column_set_add(q, &join->sides[side].outer, (*expr)->column.id);
    }
    join->needs_both = true;
    return TARN_OK;
}

static tarn_status move_to_sides(tarn_query *q, tarn_plan *plan, bool *needs_both) {
    join_unnester join = {0};
    for (size_t side = 0; side < 2; side++) {
        join.sides[side].q = q;
        join.states[side].input = &plan->children[side];
        TRY(tarn_column_set_add_list(q, &join.sides[side].outer, &plan->children[side]->columns));
    }
    for (size_t i = 0; i < plan->exprs.count; i++)
        TRY(tarn_expr_rewrite(q, &plan->exprs.items[i], move_to_side, &join));
    *needs_both = join.needs_both;
    return TARN_OK;
}

/* Moves the conditions of a join into a FILTER over `*target`. */
static tarn_status filter_instead(tarn_query *q, tarn_plan *join, tarn_plan **target) {
    tarn_expr *condition = tarn_expr_and(q, join->exprs.items, join->exprs.count);
    join->exprs = (tarn_expr_list){0};
    TRY(tarn_build_filter(q, target, condition));
    return tarn_unnest_filter(q, target);
}

static tarn_status unnest_join(tarn_query *q, tarn_plan **plan) {
    tarn_plan *node = *plan;
    bool has_subquery = false, needs_both = false;
    for (size_t i = 0; i < node->exprs.count; i++)
        has_subquery |= tarn_expr_has_subquery(node->exprs.items[i]);
    if (has_subquery && node->join.kind == TARN_JOIN_INNER && !node->join.lateral)
        return filter_instead(q, node, plan);
    if (has_subquery) TRY(move_to_sides(q, node, &needs_both));
    if (needs_both) {
        if (node->join.kind == TARN_JOIN_FULL)
            return tarn_query_fail(q, node->exprs.items[0]->position,
                                   "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_CORRELATED_"
                                   "EXPRESSION_IN_JOIN_CONDITION",
                                   "a subquery in the ON of a FULL join cannot read both of its sides");
        if (node->join.kind == TARN_JOIN_RIGHT) {
            tarn_plan *kept = node->children[1];
            node->children[1] = node->children[0];
            node->children[0] = kept;
            node->join.kind = TARN_JOIN_LEFT;
        }
        TRY(filter_instead(q, node, &node->children[1]));
    } else if (!node->join.lateral) {
        return TARN_OK;
    }
    tarn_dependent_join join = {
        .kind = node->join.kind, .right = node->children[1], .conditions = node->exprs};
    *plan = node->children[0];
    TRY(tarn_decorrelate(q, plan, &join));
    return tarn_build_project(q, plan, &node->columns);
}

static tarn_status note_subquery(UNUSED tarn_query *q, tarn_expr **expr, void *found) {
    *(bool *)found |= tarn_expr_has_subquery(*expr);
    return TARN_OK;
}

static tarn_status unnest_node(tarn_query *q, tarn_plan **plan, UNUSED void *context) {
    tarn_plan *node = *plan;
    if (node->kind == TARN_PLAN_JOIN) return unnest_join(q, plan);
    if (node->kind == TARN_PLAN_FILTER) return tarn_unnest_filter(q, plan);
    bool has_subquery = false;
    TRY(tarn_plan_each_expr(q, node, note_subquery, &has_subquery));
    if (!has_subquery) return TARN_OK;
    TRY(tarn_check_cancel(&q->env, q->err));
    if (node->kind == TARN_PLAN_VALUES) TRY(tarn_values_over(q, node, tarn_build_one_row(q)));
    return tarn_plan_each_expr(q, node, unnest_slot, &(unnester){.input = &node->children[0]});
}

tarn_status tarn_unnest_plan(tarn_query *q, tarn_plan **plan) {
    return tarn_plan_rewrite(q, plan, unnest_node, NULL);
}
