/* Comparing, inspecting and rewriting expressions. */
#include "core/hash.h"
#include "functions/coerce.h"
#include "functions/function.h"

bool tarn_expr_is_boolean(const tarn_expr *expr, bool value) {
    if (expr->kind != TARN_EXPR_CONSTANT || expr->type->id != TARN_BOOLEAN) return false;
    tarn_value constant = tarn_vector_get(expr->constant, 0);
    return !constant.is_null && constant.integer == value;
}

static bool is_call(const tarn_expr *expr) {
    return expr->kind == TARN_EXPR_CALL || expr->kind == TARN_EXPR_AGGREGATE;
}

static bool is_volatile_call(const tarn_expr *expr, void *context UNUSED) {
    return is_call(expr) && expr->call.function->flags & TARN_FUNCTION_VOLATILE;
}

static bool constants_equal(const tarn_vector *a, const tarn_vector *b) {
    if (tarn_vector_compare(a, 0, b, 0) != 0) return false;
    /* The two zeros compare equal, but print differently. */
    return !tarn_type_is_floating(a->type) ||
           !signbit(tarn_vector_get(a, 0).real) == !signbit(tarn_vector_get(b, 0).real);
}

/* Two lambdas that are being compared, whose parameters correspond by position. */
typedef struct lambda_pair {
    const tarn_expr *a, *b;
    const struct lambda_pair *outer;
} lambda_pair;

static bool columns_equal(tarn_column_id a, tarn_column_id b, const lambda_pair *pair) {
    for (; pair; pair = pair->outer)
        for (size_t i = 0; i + 1 < pair->a->arg_count; i++)
            if (pair->a->args[i]->column.id == a) return pair->b->args[i]->column.id == b;
    return a == b;
}

static bool nodes_equal(const tarn_expr *a, const tarn_expr *b, const lambda_pair *lambdas) {
    switch (a->kind) {
    case TARN_EXPR_COLUMN: return columns_equal(a->column.id, b->column.id, lambdas);
    case TARN_EXPR_CONSTANT: return constants_equal(a->constant, b->constant);
    case TARN_EXPR_CAST: return a->cast_mode == b->cast_mode;
    case TARN_EXPR_COMPARE: return a->comparison == b->comparison;
    case TARN_EXPR_FIELD: return a->field == b->field;
    case TARN_EXPR_SUBQUERY:
        return a->subquery.kind == b->subquery.kind && a->subquery.plan == b->subquery.plan;
    case TARN_EXPR_CALL:
    case TARN_EXPR_AGGREGATE:
        return a->call.function == b->call.function && a->call.variant == b->call.variant &&
               a->call.distinct == b->call.distinct && a->call.ignore_nulls == b->call.ignore_nulls &&
               a->call.has_filter == b->call.has_filter && !is_volatile_call(a, NULL);
    default: return true;
    }
}

static bool trees_equal(const tarn_expr *a, const tarn_expr *b, const lambda_pair *lambdas) {
    if (a == b) return true;
    if (a->kind != b->kind || a->arg_count != b->arg_count) return false;
    if (a->type != b->type && !(a->type && b->type && tarn_type_identical(a->type, b->type))) return false;
    if (!nodes_equal(a, b, lambdas)) return false;
    lambda_pair pair = {a, b, lambdas};
    for (size_t i = 0; i < a->arg_count; i++)
        if (!trees_equal(a->args[i], b->args[i], a->kind == TARN_EXPR_LAMBDA ? &pair : lambdas)) return false;
    return true;
}

bool tarn_expr_equal(const tarn_expr *a, const tarn_expr *b) {
    return trees_equal(a, b, NULL);
}

uint64_t tarn_expr_hash(const tarn_expr *expr) {
    uint64_t hash = expr->kind;
    if (expr->kind == TARN_EXPR_LAMBDA) return hash; /* equal lambdas differ in their parameters' ids */
    if (expr->kind == TARN_EXPR_COLUMN) hash += (uint64_t)expr->column.id << 8;
    if (expr->kind == TARN_EXPR_FIELD) hash += (uint64_t)expr->field << 8;
    if (expr->kind == TARN_EXPR_CONSTANT) hash += tarn_hash_row(expr->constant, 0);
    if (is_call(expr)) hash += (uintptr_t)expr->call.function;
    for (size_t i = 0; i < expr->arg_count; i++)
        hash = tarn_hash_combine(hash, tarn_expr_hash(expr->args[i]));
    return tarn_hash_u64(hash);
}

bool tarn_expr_any(const tarn_expr *expr, bool (*test)(const tarn_expr *expr, void *context), void *context) {
    if (test(expr, context)) return true;
    for (size_t i = 0; i < expr->arg_count; i++)
        if (tarn_expr_any(expr->args[i], test, context)) return true;
    return false;
}

tarn_status tarn_expr_rewrite(tarn_query *q, tarn_expr **expr, tarn_expr_rewriter rewrite, void *context) {
    const tarn_expr *original = *expr;
    for (size_t i = 0; i < original->arg_count; i++) {
        tarn_expr *arg = original->args[i];
        TRY(tarn_expr_rewrite(q, &arg, rewrite, context));
        if (arg == original->args[i]) continue;
        if (*expr == original)
            TRY_ALLOC(*expr = tarn_expr_with_args(q, original, original->args, original->arg_count), q->err);
        (*expr)->args[i] = arg;
    }
    return rewrite(q, expr, context);
}

bool tarn_expr_is_volatile(const tarn_expr *expr) {
    return tarn_expr_any(expr, is_volatile_call, NULL);
}

static bool node_may_fail(const tarn_expr *expr, void *context UNUSED) {
    if (is_call(expr)) return !(expr->call.function->flags & TARN_FUNCTION_INFALLIBLE);
    if (expr->kind != TARN_EXPR_CAST) return expr->kind == TARN_EXPR_SUBQUERY;
    if (expr->cast_mode == TARN_CAST_TRY || expr->type->id == TARN_STRING) return false;
    if (tarn_type_is_numeric(expr->args[0]->type) && expr->type->id == TARN_DOUBLE) return false;
    return !tarn_cast_is_lossless(expr->args[0]->type, expr->type);
}

bool tarn_expr_may_fail(const tarn_expr *expr) {
    return tarn_expr_any(expr, node_may_fail, NULL);
}

tarn_status tarn_expr_conjuncts(tarn_query *q, tarn_expr *expr, tarn_expr_list *out) {
    if (expr->kind != TARN_EXPR_AND) {
        PUSH(*out, &q->arena, q->err, expr);
        return TARN_OK;
    }
    for (size_t i = 0; i < expr->arg_count; i++) TRY(tarn_expr_conjuncts(q, expr->args[i], out));
    return TARN_OK;
}
