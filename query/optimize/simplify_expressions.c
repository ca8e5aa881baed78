/* Folds constants and puts expressions in the forms that other rules and the scans look for. */
#include "functions/coerce.h"
#include "functions/function.h"
#include "functions/program.h"
#include "optimize/boolean_logic.h"
#include "optimize/rewrite.h"
#include "optimize/rules.h"

/* Repeats in an IN list up to this long are removed, by comparing all pairs. */
#define MOST_COMPARED_ITEMS 32

/* An expression that fails stays as it is: it may lie in a branch that no row takes. */
static tarn_status try_evaluate(tarn_query *q, tarn_expr **expr) {
    tarn_expr *value = *expr;
    tarn_status status = tarn_expr_evaluate(q, &value);
    if (!status) *expr = value;
    return status == TARN_INVALID || status == TARN_UNSUPPORTED ? TARN_OK : status;
}

static bool is_foldable(const tarn_expr *expr) {
    switch (expr->kind) {
    case TARN_EXPR_COLUMN:
    case TARN_EXPR_CONSTANT:
    case TARN_EXPR_LAMBDA:
    case TARN_EXPR_AGGREGATE:
    case TARN_EXPR_SUBQUERY: return false;
    case TARN_EXPR_CALL:
        if (expr->call.function->kind != TARN_SCALAR || expr->call.function->flags & TARN_FUNCTION_VOLATILE)
            return false;
        break;
    default: break;
    }
    for (size_t i = 0; i < expr->arg_count; i++)
        if (expr->args[i]->kind != TARN_EXPR_CONSTANT) return false;
    return true;
}

/* The constant in the narrower type, if it has exactly that value there; else NULL. */
static tarn_status narrow(tarn_query *q, tarn_expr *constant, const tarn_type *type, tarn_expr **out) {
    tarn_expr *there = constant, *back;
    *out = NULL;
    TRY(tarn_cast(q, &there, type, TARN_CAST_TRY));
    TRY(try_evaluate(q, &there));
    back = there;
    TRY(tarn_cast(q, &back, constant->type, TARN_CAST_TRY));
    TRY(try_evaluate(q, &back));
    if (there->kind == TARN_EXPR_CONSTANT && tarn_expr_equal(back, constant)) *out = there;
    return TARN_OK;
}

/* CAST(x AS wider) < 5 becomes x < 5, and likewise IN. */
static tarn_status unwrap_cast(tarn_query *q, tarn_expr **expr) {
    const tarn_expr *test = *expr, *cast = test->args[0];
    if (cast->kind != TARN_EXPR_CAST || !tarn_type_is_numeric(cast->type) ||
        !tarn_type_is_numeric(cast->args[0]->type))
        return TARN_OK;
    if (!tarn_cast_is_lossless(cast->args[0]->type, cast->type)) return TARN_OK;
    tarn_expr *narrowed;
    TRY_ALLOC(narrowed = tarn_expr_with_args(q, test, NULL, test->arg_count), q->err);
    narrowed->args[0] = cast->args[0];
    for (size_t i = 1; i < test->arg_count; i++) {
        if (test->args[i]->kind == TARN_EXPR_CONSTANT)
            TRY(narrow(q, test->args[i], cast->args[0]->type, &narrowed->args[i]));
        if (!narrowed->args[i]) return TARN_OK;
    }
    *expr = narrowed;
    return TARN_OK;
}

static tarn_status simplify_comparison(tarn_query *q, tarn_expr **expr) {
    static const tarn_comparison mirrored[] = {TARN_EQ, TARN_NE, TARN_GT, TARN_GE, TARN_LT, TARN_LE};
    tarn_expr *left = (*expr)->args[0], *right = (*expr)->args[1];
    if (tarn_expr_is_null_constant(left) || tarn_expr_is_null_constant(right)) {
        TRY_ALLOC(*expr = tarn_expr_null(q, (*expr)->type), q->err);
        return TARN_OK;
    }
    if (left->kind == TARN_EXPR_CONSTANT)
        TRY_ALLOC(*expr = tarn_expr_compare(q, mirrored[(*expr)->comparison], right, left), q->err);
    return unwrap_cast(q, expr);
}

static tarn_status simplify_in(tarn_query *q, tarn_expr **expr) {
    if ((*expr)->arg_count <= MOST_COMPARED_ITEMS) {
        tarn_expr_list items = {0};
        for (size_t i = 0; i < (*expr)->arg_count; i++) {
            tarn_expr *item = (*expr)->args[i];
            if (!i || !tarn_exprs_contain(&(tarn_expr_list){items.items + 1, items.count - 1}, item))
                PUSH(items, &q->arena, q->err, item);
        }
        TRY_ALLOC(*expr = tarn_expr_with_args(q, *expr, items.items, items.count), q->err);
    }
    if ((*expr)->arg_count != 2) return unwrap_cast(q, expr);
    TRY_ALLOC(*expr = tarn_expr_compare(q, TARN_EQ, (*expr)->args[0], (*expr)->args[1]), q->err);
    return simplify_comparison(q, expr);
}

static tarn_status with_kept_args(tarn_query *q, tarn_expr **expr, const tarn_expr_list *kept) {
    if (kept->count == 1)
        *expr = kept->items[0];
    else if (kept->count < (*expr)->arg_count)
        TRY_ALLOC(*expr = tarn_expr_with_args(q, *expr, kept->items, kept->count), q->err);
    return TARN_OK;
}

static tarn_status simplify_case(tarn_query *q, tarn_expr **expr) {
    tarn_expr **args = (*expr)->args, *otherwise = args[(*expr)->arg_count - 1];
    tarn_expr_list kept = {0};
    for (size_t i = 0; i + 1 < (*expr)->arg_count; i += 2) {
        if (tarn_expr_is_boolean(args[i], true)) {
            otherwise = args[i + 1];
            break;
        }
        if (args[i]->kind == TARN_EXPR_CONSTANT) continue;
        PUSH(kept, &q->arena, q->err, args[i]);
        PUSH(kept, &q->arena, q->err, args[i + 1]);
    }
    PUSH(kept, &q->arena, q->err, otherwise);
    return with_kept_args(q, expr, &kept);
}

static tarn_status simplify_coalesce(tarn_query *q, tarn_expr **expr) {
    tarn_expr_list kept = {0};
    for (size_t i = 0; i < (*expr)->arg_count; i++) {
        tarn_expr *arg = (*expr)->args[i];
        if (tarn_expr_is_null_constant(arg)) continue;
        PUSH(kept, &q->arena, q->err, arg);
        if (arg->kind == TARN_EXPR_CONSTANT) break;
    }
    return with_kept_args(q, expr, &kept);
}

static tarn_status simplify_node(tarn_query *q, tarn_expr **expr, void *context UNUSED) {
    if (is_foldable(*expr)) return try_evaluate(q, expr);
    switch ((*expr)->kind) {
    case TARN_EXPR_COMPARE: return simplify_comparison(q, expr);
    case TARN_EXPR_IN: return simplify_in(q, expr);
    case TARN_EXPR_CASE: return simplify_case(q, expr);
    case TARN_EXPR_COALESCE: return simplify_coalesce(q, expr);
    case TARN_EXPR_AND:
    case TARN_EXPR_OR:
    case TARN_EXPR_NOT: return tarn_simplify_logic(q, expr);
    default: return TARN_OK;
    }
}

static tarn_status simplify(tarn_query *q, tarn_expr **expr, void *context) {
    return tarn_expr_rewrite(q, expr, simplify_node, context);
}

static tarn_status simplify_plan(tarn_query *q, tarn_plan **slot, void *context) {
    tarn_plan *plan = *slot;
    TRY(tarn_plan_each_expr(q, plan, simplify, context));
    if (plan->kind != TARN_PLAN_FILTER && plan->kind != TARN_PLAN_JOIN && plan->kind != TARN_PLAN_SCAN)
        return TARN_OK;
    tarn_expr_list terms = {0};
    for (size_t i = 0; i < plan->exprs.count; i++)
        if (!tarn_expr_is_boolean(plan->exprs.items[i], true))
            TRY(tarn_expr_conjuncts(q, plan->exprs.items[i], &terms));
    plan->exprs = terms;
    return plan->kind == TARN_PLAN_FILTER && !terms.count ? tarn_replace_plan(q, slot, plan->children[0])
                                                          : TARN_OK;
}

tarn_status tarn_simplify_expressions(tarn_query *q, tarn_plan **plan) {
    return tarn_plan_rewrite(q, plan, simplify_plan, NULL);
}
