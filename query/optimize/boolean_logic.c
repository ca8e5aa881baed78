#include "optimize/boolean_logic.h"

#include "optimize/rewrite.h"

/* Looking for common terms takes time in proportion to the square of this. */
#define MOST_FACTORED_TERMS 32

static tarn_status negate(tarn_query *q, tarn_expr *operand, tarn_expr **out) {
    static const tarn_comparison opposite[] = {TARN_NE, TARN_EQ, TARN_GE, TARN_GT, TARN_LE, TARN_LT};
    if (operand->kind == TARN_EXPR_NOT) {
        *out = operand->args[0];
    } else if (operand->kind == TARN_EXPR_COMPARE) {
        *out = tarn_expr_compare(q, opposite[operand->comparison], operand->args[0], operand->args[1]);
    } else if (operand->kind == TARN_EXPR_AND || operand->kind == TARN_EXPR_OR) {
        tarn_expr_kind dual = operand->kind == TARN_EXPR_AND ? TARN_EXPR_OR : TARN_EXPR_AND;
        TRY_ALLOC(*out = tarn_expr_new(q, dual, operand->type, NULL, operand->arg_count), q->err);
        for (size_t i = 0; i < operand->arg_count; i++) TRY(negate(q, operand->args[i], &(*out)->args[i]));
    } else {
        *out = tarn_expr_not(q, operand);
    }
    TRY_ALLOC(*out, q->err);
    return TARN_OK;
}

static bool lists_constants(const tarn_expr *term) {
    if (term->kind != TARN_EXPR_IN && !(term->kind == TARN_EXPR_COMPARE && term->comparison == TARN_EQ))
        return false;
    for (size_t i = 1; i < term->arg_count; i++)
        if (term->args[i]->kind != TARN_EXPR_CONSTANT) return false;
    return !tarn_type_is_nested(term->args[0]->type);
}

/* Neighbouring terms x = 1 OR x = 2 become x IN (1, 2). */
static tarn_status merge_equalities(tarn_query *q, tarn_expr_list *terms) {
    size_t kept = 0;
    for (size_t first = 0, end; first < terms->count; first = end) {
        tarn_expr *term = terms->items[first];
        bool merges = lists_constants(term) && !tarn_expr_is_volatile(term->args[0]);
        for (end = first + 1; merges && end < terms->count; end++)
            if (!lists_constants(terms->items[end]) ||
                !tarn_expr_equal(terms->items[end]->args[0], term->args[0]))
                break;
        if (end > first + 1) {
            tarn_expr_list args = {0};
            for (size_t t = first; t < end; t++)
                for (size_t i = t > first; i < terms->items[t]->arg_count; i++)
                    PUSH(args, &q->arena, q->err, terms->items[t]->args[i]);
            TRY_ALLOC(term = tarn_expr_new(q, TARN_EXPR_IN, term->type, args.items, args.count), q->err);
        }
        terms->items[kept++] = term;
    }
    terms->count = kept;
    return TARN_OK;
}

/* (a AND b) OR (a AND c) becomes a AND (b OR c), which may uncover a join's key. */
static tarn_status factor_out(tarn_query *q, tarn_expr **expr) {
    size_t count = (*expr)->arg_count;
    tarn_expr_list *branches, common = {0};
    NEW(branches, count, &q->arena, q->err);
    for (size_t b = 0; b < count; b++) TRY(tarn_expr_conjuncts(q, (*expr)->args[b], &branches[b]));
    for (size_t t = 0; t < MIN(branches[0].count, MOST_FACTORED_TERMS); t++) {
        tarn_expr *term = branches[0].items[t];
        size_t b = 1;
        while (b < count && tarn_exprs_contain(&branches[b], term)) b++;
        if (b == count && !tarn_expr_may_fail(term) && !tarn_expr_is_volatile(term))
            PUSH(common, &q->arena, q->err, term);
    }
    if (!common.count) return TARN_OK;

    tarn_expr *rest;
    TRY_ALLOC(rest = tarn_expr_with_args(q, *expr, NULL, count), q->err);
    for (size_t b = 0; b < count; b++) {
        size_t kept = 0;
        for (size_t t = 0; t < branches[b].count; t++)
            if (!tarn_exprs_contain(&common, branches[b].items[t]))
                branches[b].items[kept++] = branches[b].items[t];
        TRY_ALLOC(rest->args[b] = tarn_expr_and(q, branches[b].items, kept), q->err);
    }
    TRY(tarn_simplify_logic(q, &rest));
    if (!tarn_expr_is_boolean(rest, true)) TRY(tarn_expr_conjuncts(q, rest, &common));
    TRY_ALLOC(*expr = tarn_expr_and(q, common.items, common.count), q->err);
    return TARN_OK;
}

tarn_status tarn_simplify_logic(tarn_query *q, tarn_expr **expr) {
    tarn_expr *node = *expr;
    if (node->kind == TARN_EXPR_NOT) return negate(q, node->args[0], expr);
    bool is_or = node->kind == TARN_EXPR_OR;
    tarn_expr_list terms = {0};
    for (size_t i = 0; i < node->arg_count; i++) {
        tarn_expr *arg = node->args[i];
        if (tarn_expr_is_boolean(arg, is_or)) {
            *expr = arg;
            return TARN_OK;
        }
        if (arg->kind == node->kind)
            TRY(tarn_exprs_append(q, &terms, &(tarn_expr_list){arg->args, arg->arg_count}));
        else if (!tarn_expr_is_boolean(arg, !is_or))
            PUSH(terms, &q->arena, q->err, arg);
    }
    if (is_or) TRY(merge_equalities(q, &terms));
    TRY_ALLOC(*expr = (is_or ? tarn_expr_or : tarn_expr_and)(q, terms.items, terms.count), q->err);
    return is_or && terms.count > 1 ? factor_out(q, expr) : TARN_OK;
}

tarn_status tarn_implied_condition(tarn_query *q, tarn_expr *condition, const tarn_column_set *columns,
                                   tarn_expr **out) {
    *out = NULL;
    if (condition->kind != TARN_EXPR_AND && condition->kind != TARN_EXPR_OR) {
        if (tarn_expr_reads_only(condition, columns) && !tarn_expr_may_fail(condition) &&
            !tarn_expr_is_volatile(condition))
            *out = condition;
        return TARN_OK;
    }
    tarn_expr_list parts = {0};
    for (size_t i = 0; i < condition->arg_count; i++) {
        tarn_expr *part;
        TRY(tarn_implied_condition(q, condition->args[i], columns, &part));
        if (part)
            PUSH(parts, &q->arena, q->err, part);
        else if (condition->kind == TARN_EXPR_OR)
            return TARN_OK;
    }
    if (!parts.count) return TARN_OK;
    TRY_ALLOC(*out = tarn_expr_with_args(q, condition, parts.items, parts.count), q->err);
    return tarn_simplify_logic(q, out);
}
