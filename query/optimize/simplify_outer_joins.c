/* An outer join becomes a narrower one when a condition above it drops the rows that it pads with nulls.
 * Right joins become left ones, so that later rules meet only those. */
#include "functions/function.h"
#include "optimize/rewrite.h"
#include "optimize/rules.h"

/* Adds the columns whose being null makes the expression null. */
static tarn_status add_nulling(tarn_query *q, const tarn_expr *expr, tarn_column_set *set) {
    size_t strict_args = 0;
    switch (expr->kind) {
    case TARN_EXPR_COLUMN: return tarn_column_set_add(q, set, expr->column.id);
    case TARN_EXPR_CAST:
    case TARN_EXPR_NOT:
    case TARN_EXPR_FIELD: strict_args = 1; break;
    case TARN_EXPR_IN: strict_args = expr->arg_count > 1; break;
    case TARN_EXPR_COMPARE: strict_args = 2; break;
    case TARN_EXPR_CALL:
        strict_args = expr->call.function->flags & TARN_FUNCTION_STRICT ? expr->arg_count : 0;
        break;
    default: break;
    }
    for (size_t i = 0; i < strict_args; i++) TRY(add_nulling(q, expr->args[i], set));
    return TARN_OK;
}

/* Adds the columns that are not null whenever the condition is true. */
static tarn_status add_required(tarn_query *q, const tarn_expr *condition, tarn_column_set *set) {
    if (condition->kind == TARN_EXPR_NOT && condition->args[0]->kind == TARN_EXPR_IS_NULL)
        return add_nulling(q, condition->args[0]->args[0], set);
    if (condition->kind == TARN_EXPR_AND) {
        for (size_t i = 0; i < condition->arg_count; i++) TRY(add_required(q, condition->args[i], set));
        return TARN_OK;
    }
    if (condition->kind != TARN_EXPR_OR) return add_nulling(q, condition, set);
    tarn_column_set *branches;
    NEW(branches, condition->arg_count, &q->arena, q->err);
    for (size_t b = 0; b < condition->arg_count; b++) TRY(add_required(q, condition->args[b], &branches[b]));
    for (size_t s = 0; s < branches[0].capacity; s++) {
        tarn_column_id id = branches[0].slots[s].id;
        size_t b = 1;
        while (id && b < condition->arg_count && tarn_column_set_has(&branches[b], id)) b++;
        if (id && b == condition->arg_count) TRY(tarn_column_set_add(q, set, id));
    }
    return TARN_OK;
}

static bool has_required(const tarn_plan *plan, const tarn_column_set *required) {
    for (size_t i = 0; required->count && i < plan->columns.count; i++)
        if (tarn_column_set_has(required, plan->columns.items[i].id)) return true;
    return false;
}

static void narrow_join(tarn_plan *join, const tarn_column_set *required) {
    tarn_join_kind kind = join->join.kind;
    if (kind != TARN_JOIN_LEFT && kind != TARN_JOIN_RIGHT && kind != TARN_JOIN_FULL) return;
    bool keeps_left = kind != TARN_JOIN_RIGHT && !has_required(join->children[1], required);
    bool keeps_right = kind != TARN_JOIN_LEFT && !has_required(join->children[0], required);
    join->join.kind = keeps_left && keeps_right   ? TARN_JOIN_FULL
                      : keeps_left || keeps_right ? TARN_JOIN_LEFT
                                                  : TARN_JOIN_INNER;
    if (keeps_left || !keeps_right) return;
    tarn_plan *left = join->children[0];
    join->children[0] = join->children[1];
    join->children[1] = left;
    for (size_t k = 0; k < join->join.keys.count; k++) {
        tarn_join_key *key = &join->join.keys.items[k];
        *key = (tarn_join_key){key->right, key->left, key->null_safe};
    }
}

/* What the node's child `index` may assume, given that rows with a null in `required` are dropped above. */
static tarn_status required_below(tarn_query *q, const tarn_plan *plan, size_t index,
                                  const tarn_column_set *required, tarn_column_set *out) {
    if (plan->kind == TARN_PLAN_PROJECT) {
        for (size_t i = 0; required->count && i < plan->columns.count; i++)
            if (tarn_column_set_has(required, plan->columns.items[i].id))
                TRY(add_nulling(q, plan->exprs.items[i], out));
        return TARN_OK;
    }
    if (plan->kind != TARN_PLAN_FILTER && plan->kind != TARN_PLAN_JOIN) return TARN_OK;
    tarn_join_kind kind = plan->kind == TARN_PLAN_JOIN ? plan->join.kind : TARN_JOIN_INNER;
    if (kind == TARN_JOIN_FULL) return TARN_OK;
    const tarn_column_list *columns = &plan->children[index]->columns;
    for (size_t i = 0; (index == 0 || kind == TARN_JOIN_INNER) && required->count && i < columns->count; i++)
        if (tarn_column_set_has(required, columns->items[i].id))
            TRY(tarn_column_set_add(q, out, columns->items[i].id));
    bool needs_match = index == 1 || kind == TARN_JOIN_INNER || kind == TARN_JOIN_SEMI;
    for (size_t i = 0; needs_match && i < plan->exprs.count; i++)
        TRY(add_required(q, plan->exprs.items[i], out));
    return TARN_OK;
}

static tarn_status simplify(tarn_query *q, tarn_plan *plan, const tarn_column_set *required) {
    if (plan->kind == TARN_PLAN_JOIN) narrow_join(plan, required);
    for (size_t i = 0; i < plan->child_count; i++) {
        tarn_column_set below = {0};
        if (plan->children[i]->child_count) TRY(required_below(q, plan, i, required, &below));
        TRY(simplify(q, plan->children[i], &below));
    }
    return TARN_OK;
}

tarn_status tarn_simplify_outer_joins(tarn_query *q, tarn_plan **plan) {
    return simplify(q, *plan, &(tarn_column_set){0});
}
