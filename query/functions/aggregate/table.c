/* The aggregate functions, and the checks of the clauses that a call of one may have. */
#include "functions/aggregate/family.h"
#include "functions/aggregate/within_group.h"

static const tarn_aggregate_member *member_of(const tarn_expr *call) {
    return call->call.function->implementation;
}

tarn_aggregation tarn_aggregation_of(const tarn_expr *call) {
    tarn_aggregation how = {.arg_count = 1, .required_end = 1, .is_distinct = call->call.distinct};
    member_of(call)->family->describe(call, &how);
    return how;
}

static tarn_status refuse_clause(tarn_query *q, const tarn_expr *call, const char *clause) {
    return tarn_query_fail(q, call->position, "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX",
                           "%s does not support %s", call->call.function->name, clause);
}

static tarn_status resolve_member(tarn_query *q, tarn_expr *call) {
    const tarn_aggregate_member *member = member_of(call);
    if (call->call.ignore_nulls && (member->family != &tarn_pick_family || member->option < TARN_FIRST))
        return refuse_clause(q, call, "IGNORE NULLS");
    call->call.variant |= member->option;
    return member->family->resolve(q, call);
}

/* Whether the key of WITHIN GROUP is the value that the function works on. */
static bool aggregates_its_key(const tarn_expr *call) {
    const tarn_aggregate_member *member = member_of(call);
    if (member->family == &tarn_mode_family) return call->arg_count == 0;
    return member->family == &tarn_percentile_family &&
           (member->option == TARN_PERCENTILE_CONT || member->option == TARN_PERCENTILE_DISC);
}

static tarn_status resolve_aggregate(tarn_query *q, tarn_expr **call) {
    if (aggregates_its_key(*call))
        return tarn_query_fail(q, (*call)->position, "INVALID_WITHIN_GROUP_EXPRESSION.WITHIN_GROUP_MISSING",
                               "%s needs WITHIN GROUP (ORDER BY ...)", (*call)->call.function->name);
    (*call)->call.variant = 0;
    return resolve_member(q, *call);
}

static tarn_status check_within_group(tarn_query *q, const tarn_expr *call, size_t key_count) {
    const tarn_function *function = call->call.function;
    if (function->kind != TARN_AGGREGATE || function->resolve != resolve_aggregate)
        return refuse_clause(q, call, "WITHIN GROUP");
    const tarn_aggregate_family *family = member_of(call)->family;
    if (!aggregates_its_key(call) && family != &tarn_listagg_family && family != &tarn_mode_family)
        return refuse_clause(q, call, "WITHIN GROUP");
    if (call->arg_count < function->min_args || call->arg_count > function->max_args)
        return tarn_query_fail(q, call->position, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "the call must be %s",
                               function->usage);
    size_t most = family == &tarn_listagg_family ? TARN_MAX_WITHIN_GROUP_KEYS : aggregates_its_key(call);
    if (key_count > most)
        return tarn_query_fail(q, call->position, "INVALID_WITHIN_GROUP_EXPRESSION.WRONG_NUM_ORDERINGS",
                               "this call of %s takes at most %zu keys in WITHIN GROUP", function->name,
                               most);
    if (call->call.distinct && family != &tarn_listagg_family)
        return tarn_query_fail(q, call->position, "INVALID_WITHIN_GROUP_EXPRESSION.DISTINCT_UNSUPPORTED",
                               "%s does not support DISTINCT with WITHIN GROUP", function->name);
    return TARN_OK;
}

tarn_status tarn_call_within_group(tarn_query *q, tarn_expr **call, const tarn_sort_key *keys,
                                   size_t key_count) {
    tarn_expr *made = *call, **args;
    TRY(check_within_group(q, made, key_count));
    NEW(args, key_count + made->arg_count, &q->arena, q->err);
    uint64_t detail = (uint64_t)key_count << 32;
    for (size_t k = 0; k < key_count; k++) {
        args[k] = keys[k].expr;
        detail |= (uint64_t)keys[k].descending << k | (uint64_t)!keys[k].nulls_first << (16 + k);
    }
    for (size_t a = 0; a < made->arg_count; a++) args[key_count + a] = made->args[a];
    made->args = args;
    made->arg_count += key_count;
    made->call.variant = 0;
    tarn_aggregate_set_detail(made, detail);
    return resolve_member(q, made);
}

#define AGGREGATE(name_, min, max, family, option, usage_, summary_) \
    { \
        .name = name_, .kind = TARN_AGGREGATE, .min_args = min, .max_args = max, .usage = usage_, \
        .summary = summary_, .resolve = resolve_aggregate, \
        .implementation = &(const tarn_aggregate_member){&tarn_##family##_family, option}, \
    }

const tarn_function tarn_aggregate_functions[] = {
    AGGREGATE("count", 0, TARN_ANY_COUNT, count, TARN_COUNT, "count(* | value, ...)",
              "The number of rows, or of those in which no argument is null."),
    AGGREGATE("count_if", 1, 1, sum, TARN_COUNT_IF, "count_if(condition)",
              "The number of rows for which the condition is true."),
    AGGREGATE("sum", 1, 1, sum, TARN_SUM, "sum(value)", "The sum of numbers or intervals."),
    AGGREGATE("try_sum", 1, 1, sum, TARN_TRY_SUM, "try_sum(value)", "The sum, or NULL if it overflows."),
    AGGREGATE("avg", 1, 1, sum, TARN_AVG, "avg(value)", "The mean of numbers or intervals."),
    AGGREGATE("try_avg", 1, 1, sum, TARN_TRY_AVG, "try_avg(value)", "The mean, or NULL if it overflows."),
    AGGREGATE("min", 1, 1, extreme, TARN_MIN, "min(value)", "The least value."),
    AGGREGATE("max", 1, 1, extreme, TARN_MAX, "max(value)", "The greatest value."),
    AGGREGATE("bool_and", 1, 1, extreme, TARN_BOOL_AND, "bool_and(condition)",
              "Whether all values are true."),
    AGGREGATE("bool_or", 1, 1, extreme, TARN_BOOL_OR, "bool_or(condition)", "Whether any value is true."),
    AGGREGATE("bit_and", 1, 1, extreme, TARN_BIT_AND, "bit_and(integer)", "The bits set in all values."),
    AGGREGATE("bit_or", 1, 1, extreme, TARN_BIT_OR, "bit_or(integer)", "The bits set in any value."),
    AGGREGATE("bit_xor", 1, 1, extreme, TARN_BIT_XOR, "bit_xor(integer)",
              "The bits set in an odd number of values."),
    AGGREGATE("min_by", 2, 2, pick, TARN_MIN_BY, "min_by(value, key)",
              "The value in the row with the least key."),
    AGGREGATE("max_by", 2, 2, pick, TARN_MAX_BY, "max_by(value, key)",
              "The value in the row with the greatest key."),
    AGGREGATE("first", 1, 2, pick, TARN_FIRST, "first(value[, ignore_nulls])", "The value in the first row."),
    AGGREGATE("last", 1, 2, pick, TARN_LAST, "last(value[, ignore_nulls])", "The value in the last row."),
    AGGREGATE("any_value", 1, 2, pick, TARN_FIRST, "any_value(value[, ignore_nulls])",
              "The value in some row."),
    AGGREGATE("var_samp", 1, 1, moment, TARN_VAR_SAMP, "var_samp(number)", "The variance of a sample."),
    AGGREGATE("var_pop", 1, 1, moment, TARN_VAR_POP, "var_pop(number)", "The variance of a population."),
    AGGREGATE("stddev_samp", 1, 1, moment, TARN_STDDEV_SAMP, "stddev_samp(number)",
              "The standard deviation of a sample."),
    AGGREGATE("stddev_pop", 1, 1, moment, TARN_STDDEV_POP, "stddev_pop(number)",
              "The standard deviation of a population."),
    AGGREGATE("skewness", 1, 1, moment, TARN_SKEWNESS, "skewness(number)", "The skewness of a population."),
    AGGREGATE("kurtosis", 1, 1, moment, TARN_KURTOSIS, "kurtosis(number)",
              "The excess kurtosis of a population."),
    AGGREGATE("covar_samp", 2, 2, pair, TARN_COVAR_SAMP, "covar_samp(y, x)", "The covariance of a sample."),
    AGGREGATE("covar_pop", 2, 2, pair, TARN_COVAR_POP, "covar_pop(y, x)", "The covariance of a population."),
    AGGREGATE("corr", 2, 2, pair, TARN_CORR, "corr(y, x)", "Pearson's correlation coefficient."),
    AGGREGATE("regr_count", 2, 2, count, TARN_REGR_COUNT, "regr_count(y, x)",
              "The number of pairs without a null."),
    AGGREGATE("regr_avgx", 2, 2, sum, TARN_REGR_AVGX, "regr_avgx(y, x)",
              "The mean of x over pairs without a null."),
    AGGREGATE("regr_avgy", 2, 2, sum, TARN_REGR_AVGY, "regr_avgy(y, x)",
              "The mean of y over pairs without a null."),
    AGGREGATE("regr_slope", 2, 2, pair, TARN_REGR_SLOPE, "regr_slope(y, x)",
              "The slope of the least-squares line."),
    AGGREGATE("regr_intercept", 2, 2, pair, TARN_REGR_INTERCEPT, "regr_intercept(y, x)",
              "The least-squares line's y where x is 0."),
    AGGREGATE("regr_r2", 2, 2, pair, TARN_REGR_R2, "regr_r2(y, x)",
              "The share of y's variance that the line explains."),
    AGGREGATE("regr_sxx", 2, 2, pair, TARN_REGR_SXX, "regr_sxx(y, x)",
              "The sum of x's squared distances from its mean."),
    AGGREGATE("regr_syy", 2, 2, pair, TARN_REGR_SYY, "regr_syy(y, x)",
              "The sum of y's squared distances from its mean."),
    AGGREGATE("regr_sxy", 2, 2, pair, TARN_REGR_SXY, "regr_sxy(y, x)",
              "The sum of the products of both distances from the mean."),
    AGGREGATE("approx_count_distinct", 1, 2, sketch, 0, "approx_count_distinct(value[, relative_error])",
              "An estimate of the number of distinct values."),
    AGGREGATE("collect_list", 1, 1, collect, TARN_COLLECT_LIST, "collect_list(value)",
              "An array of the values that are not null, in the order of the input."),
    AGGREGATE("collect_set", 1, 1, collect, TARN_COLLECT_SET, "collect_set(value)",
              "An array of the distinct values that are not null."),
    AGGREGATE("listagg", 1, 2, listagg, 0, "listagg(text[, delimiter]) [WITHIN GROUP (ORDER BY key, ...)]",
              "The values that are not null, joined."),
    AGGREGATE("percentile", 2, 3, percentile, TARN_PERCENTILE,
              "percentile(value, fraction | fractions[, frequency])",
              "The exact percentile, interpolated between the nearest values."),
    AGGREGATE("median", 1, 1, percentile, TARN_MEDIAN, "median(value)", "The percentile at 0.5."),
    AGGREGATE("percentile_cont", 1, 1, percentile, TARN_PERCENTILE_CONT,
              "percentile_cont(fraction) WITHIN GROUP (ORDER BY value)",
              "The percentile, interpolated between the nearest values."),
    AGGREGATE("percentile_disc", 1, 1, percentile, TARN_PERCENTILE_DISC,
              "percentile_disc(fraction) WITHIN GROUP (ORDER BY value)",
              "The first value that reaches the fraction."),
    AGGREGATE("percentile_approx", 2, 3, percentile, TARN_PERCENTILE_APPROX,
              "percentile_approx(value, fraction | fractions[, accuracy])",
              "A value whose rank is within 1 / accuracy of the fraction."),
    AGGREGATE("mode", 0, 2, mode, 0, "mode(value[, deterministic]) | mode() WITHIN GROUP (ORDER BY value)",
              "The commonest value; of several, the first in order."),
    TARN_ALIAS("mean", "avg"),
    TARN_ALIAS("every", "bool_and"),
    TARN_ALIAS("any", "bool_or"),
    TARN_ALIAS("some", "bool_or"),
    TARN_ALIAS("first_value", "first"),
    TARN_ALIAS("last_value", "last"),
    TARN_ALIAS("variance", "var_samp"),
    TARN_ALIAS("stddev", "stddev_samp"),
    TARN_ALIAS("std", "stddev_samp"),
    TARN_ALIAS("array_agg", "collect_list"),
    TARN_ALIAS("string_agg", "listagg"),
    TARN_ALIAS("approx_percentile", "percentile_approx"),
    {0},
};
