/* What share of rows an expression lets through, and how many values it takes. */
#include "optimize/estimate.h"

/* Guesses, where statistics say nothing. */
#define EQUALITY_SHARE 0.05
#define RANGE_SHARE 0.33
#define FUNCTION_SHARE 0.1

static bool constant_number(const tarn_expr *expr, double *out) {
    if (expr->kind != TARN_EXPR_CONSTANT || tarn_type_storage(expr->type) > TARN_F64 ||
        tarn_expr_is_null_constant(expr))
        return false;
    tarn_value value = tarn_vector_get(expr->constant, 0);
    *out = tarn_value_number(expr->type, &value);
    return isfinite(*out);
}

tarn_column_facts tarn_expr_facts(const tarn_estimator *e, const tarn_expr *expr, double rows) {
    if (expr->kind == TARN_EXPR_COLUMN) {
        const tarn_column_facts *known = tarn_column_map_get(&e->facts, expr->column.id);
        return known ? *known : (tarn_column_facts){.distinct = rows, .rows = rows};
    }
    if (expr->kind == TARN_EXPR_CAST) {
        tarn_column_facts facts = tarn_expr_facts(e, expr->args[0], rows);
        facts.has_range &= tarn_type_is_numeric(expr->type) && tarn_type_is_numeric(expr->args[0]->type);
        return facts;
    }
    tarn_column_facts facts = {.distinct = 1, .rows = rows};
    for (size_t i = 0; i < expr->arg_count; i++) {
        tarn_column_facts arg = tarn_expr_facts(e, expr->args[i], rows);
        facts.rows = MAX(facts.rows, arg.rows);
        facts.distinct = MIN(facts.distinct * arg.distinct, facts.rows);
    }
    if (expr->type->id == TARN_BOOLEAN) facts.distinct = MIN(facts.distinct, 2);
    return facts;
}

static double equality_share(const tarn_estimator *e, const tarn_expr *operand) {
    tarn_column_facts facts = tarn_expr_facts(e, operand, 1 / EQUALITY_SHARE);
    /* People seldom ask for one value of a function of a column unless it has few. */
    bool is_direct = operand->kind == TARN_EXPR_COLUMN || operand->kind == TARN_EXPR_CAST;
    return is_direct ? (1 - facts.null_share) / MAX(facts.distinct, 1)
                     : MAX(EQUALITY_SHARE, 1 / MAX(facts.distinct, 2));
}

/* For `x < constant` and the like, where x has a known range. */
static bool range_share(const tarn_estimator *e, const tarn_expr *test, double *share) {
    double limit;
    if (test->kind != TARN_EXPR_COMPARE || test->comparison < TARN_LT ||
        !constant_number(test->args[1], &limit))
        return false;
    tarn_column_facts facts = tarn_expr_facts(e, test->args[0], 1);
    if (!facts.has_range) return false;
    double step = (facts.max - facts.min) / MAX(facts.distinct - 1, 1), span = facts.max - facts.min + step;
    double below =
        limit - facts.min + (test->comparison == TARN_LE || test->comparison == TARN_GT ? step : 0);
    if (span <= 0) return false;
    below = MIN(MAX(below / span, 0), 1);
    *share = test->comparison <= TARN_LE ? below : 1 - below;
    return true;
}

static double share_of(const tarn_estimator *e, const tarn_expr *test) {
    double share = 0;
    switch (test->kind) {
    case TARN_EXPR_CONSTANT: return tarn_expr_is_boolean(test, true);
    case TARN_EXPR_COLUMN: return 0.5;
    case TARN_EXPR_AND: return tarn_selectivity(e, test->args, test->arg_count);
    case TARN_EXPR_NOT: return 1 - MIN(share_of(e, test->args[0]), 0.95);
    case TARN_EXPR_IS_NULL: return MAX(tarn_expr_facts(e, test->args[0], 1).null_share, 0.01);
    case TARN_EXPR_IN: return MIN(equality_share(e, test->args[0]) * (double)(test->arg_count - 1), 1);
    case TARN_EXPR_OR:
        for (size_t i = 0; i < test->arg_count; i++) share += (1 - share) * share_of(e, test->args[i]);
        return share;
    case TARN_EXPR_SAME:
    case TARN_EXPR_COMPARE: break;
    case TARN_EXPR_CALL: return FUNCTION_SHARE;
    default: return RANGE_SHARE;
    }
    if (test->kind == TARN_EXPR_COMPARE && test->comparison >= TARN_LT)
        return range_share(e, test, &share) ? share : RANGE_SHARE;
    share = equality_share(e, test->args[0]);
    if (test->args[1]->kind != TARN_EXPR_CONSTANT) share = MIN(share, equality_share(e, test->args[1]));
    return test->kind == TARN_EXPR_COMPARE && test->comparison == TARN_NE ? 1 - MIN(share, 0.5) : share;
}

double tarn_selectivity(const tarn_estimator *e, tarn_expr *const *conditions, size_t count) {
    double all = 1;
    for (size_t i = 0; i < count; i++) {
        const tarn_expr *test = conditions[i], *next = i + 1 < count ? conditions[i + 1] : NULL;
        double share, other;
        /* The two ends of one range are not independent. */
        if (next && range_share(e, test, &share) && range_share(e, next, &other) &&
            tarn_expr_equal(test->args[0], next->args[0]) &&
            (test->comparison <= TARN_LE) != (next->comparison <= TARN_LE)) {
            all *= MAX(share + other - 1, 1e-6);
            i++;
        } else {
            all *= MAX(share_of(e, test), 1e-9);
        }
    }
    return all;
}

/* One key is taken to refer to the other. A larger side's count is often no more than an upper bound, from
 * its range, so the smaller count is trusted first. */
double tarn_key_domain(const tarn_column_facts *a, double a_rows, const tarn_column_facts *b, double b_rows) {
    double shared = MIN(a->distinct, b->distinct);
    double of_smaller = a->rows < b->rows ? MIN(a->distinct, a_rows) : MIN(b->distinct, b_rows);
    /* But a few keys cannot cover a range that is far wider than theirs. */
    const tarn_column_facts *few = a->distinct < b->distinct ? a : b, *many = few == a ? b : a;
    if (many->distinct > 16 * few->distinct)
        shared = MAX(shared, MIN(many->distinct, many == a ? a_rows : b_rows));
    return MAX(MAX(shared, of_smaller), 1);
}
