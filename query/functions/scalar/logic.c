/* Comparisons, boolean operators and conditionals. Each becomes a kind of expression that the evaluator and
 * the optimizer know, once its operands have one type. */
#include "functions/nested.h"
#include "functions/program.h"
#include "functions/scalar/tables.h"

static tarn_status become(tarn_query *q, tarn_expr **call, tarn_expr_kind kind, const tarn_type *type) {
    tarn_expr *expr;
    TRY_ALLOC(expr = tarn_expr_new(q, kind, type, (*call)->args, (*call)->arg_count), q->err);
    expr->position = (*call)->position;
    *call = expr;
    return TARN_OK;
}

static tarn_status become_test(tarn_query *q, tarn_expr **call, tarn_expr_kind kind) {
    return become(q, call, kind, tarn_type_of(TARN_BOOLEAN));
}

/* Structs are compared by position, so `b`'s fields take the names of `a`'s. */
static tarn_status rename_fields(tarn_query *q, const tarn_type *a, const tarn_type **b) {
    if (a->id != (*b)->id || !a->field_count || a->field_count != (*b)->field_count) return TARN_OK;
    tarn_field *fields;
    NEW(fields, a->field_count, &q->arena, q->err);
    for (uint32_t i = 0; i < a->field_count; i++) {
        fields[i] = (tarn_field){.name = a->fields[i].name, .type = (*b)->fields[i].type};
        TRY(rename_fields(q, a->fields[i].type, &fields[i].type));
    }
    TRY_ALLOC(*b = tarn_type_nested(&q->arena, a->id, fields, a->field_count), q->err);
    return TARN_OK;
}

/* Without ANSI, a string is read as the other side's type, and a boolean as a number. */
static const tarn_type *legacy_operand(const tarn_type *type, const tarn_type *other) {
    if (type->id == TARN_BOOLEAN && tarn_type_is_numeric(other)) return other;
    if (type->id != TARN_STRING || other->id == TARN_NULL || tarn_type_is_nested(other)) return type;
    return other->id == TARN_DECIMAL && other->scale ? tarn_type_of(TARN_DOUBLE) : other;
}

static tarn_status comparison_type(tarn_query *q, const tarn_expr *call, const tarn_type **out) {
    const tarn_type *common = call->args[0]->type;
    bool is_list = strcmp(call->call.function->name, "in") == 0;
    for (size_t i = 1; i < call->arg_count; i++) {
        const tarn_type *a = common, *b = call->args[i]->type;
        if (!is_list && !q->settings->ansi) a = legacy_operand(a, b), b = legacy_operand(b, a);
        if (a->id == TARN_DECIMAL && tarn_type_is_integer(b)) b = tarn_decimal_operand(call->args[i]);
        TRY(rename_fields(q, a, &b));
        TRY(tarn_common_type(q, a, b, &common));
        if (!common)
            return tarn_query_fail(q, call->position,
                                   is_list ? "DATATYPE_MISMATCH.DATA_DIFF_TYPES"
                                           : "DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES",
                                   "cannot compare %s with %s", tarn_type_name(a).text,
                                   tarn_type_name(call->args[i]->type).text);
    }
    if (tarn_type_contains(common, TARN_MAP))
        return tarn_query_fail(q, call->position, "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE",
                               "values of type %s cannot be compared", tarn_type_name(common).text);
    *out = common;
    return TARN_OK;
}

static tarn_status convert_constant(tarn_query *q, tarn_expr **constant, const tarn_type *type) {
    TRY(tarn_cast(q, constant, type, TARN_CAST_TRY));
    return tarn_expr_evaluate(q, constant);
}

/* The constant as a value of `type`; `*out` is NULL unless the two are equal in the type `common`. */
static tarn_status exactly_as(tarn_query *q, tarn_expr *constant, const tarn_type *type,
                              const tarn_type *common, tarn_expr **out) {
    *out = NULL;
    if (constant->kind != TARN_EXPR_CONSTANT || !tarn_type_is_numeric(constant->type)) return TARN_OK;
    tarn_expr *there = constant;
    TRY(convert_constant(q, &there, type));
    tarn_expr *back = there;
    TRY(convert_constant(q, &back, common));
    TRY(convert_constant(q, &constant, common));
    if (tarn_vector_compare(back->constant, 0, constant->constant, 0) == 0) *out = there;
    return TARN_OK;
}

/* Brings number literals to the type of operand `kept` if they all fit, so that a column is compared as it is
 * stored, and can prune. */
static tarn_status narrow_literals(tarn_query *q, tarn_expr *call, size_t kept, const tarn_type *common,
                                   bool *done) {
    const tarn_type *type = call->args[kept]->type;
    if (*done || !tarn_type_is_numeric(type) || !tarn_cast_is_lossless(type, common)) return TARN_OK;
    tarn_expr **args;
    NEW(args, call->arg_count, &q->arena, q->err);
    args[kept] = call->args[kept];
    for (size_t i = 0; i < call->arg_count; i++) {
        if (i != kept) TRY(exactly_as(q, call->args[i], type, common, &args[i]));
        if (!args[i]) return TARN_OK;
    }
    call->args = args;
    *done = true;
    return TARN_OK;
}

static tarn_status unify_operands(tarn_query *q, tarn_expr *call) {
    const tarn_type *common;
    bool done = false;
    TRY(comparison_type(q, call, &common));
    TRY(narrow_literals(q, call, 0, common, &done));
    if (call->arg_count == 2) TRY(narrow_literals(q, call, 1, common, &done));
    for (size_t i = 0; i < call->arg_count && !done; i++)
        TRY(tarn_cast(q, &call->args[i], common, tarn_default_cast_mode(q)));
    return TARN_OK;
}

static tarn_status resolve_comparison(tarn_query *q, tarn_expr **call) {
    const tarn_comparison *comparison = (*call)->call.function->implementation;
    TRY(unify_operands(q, *call));
    if (*comparison > TARN_NE) TRY(tarn_arg_expect(q, *call, 0, "orderable"));
    TRY(become_test(q, call, TARN_EXPR_COMPARE));
    (*call)->comparison = *comparison;
    return TARN_OK;
}

static tarn_status resolve_same(tarn_query *q, tarn_expr **call) {
    TRY(unify_operands(q, *call));
    return become_test(q, call, TARN_EXPR_SAME);
}

static tarn_status resolve_in(tarn_query *q, tarn_expr **call) {
    TRY(unify_operands(q, *call));
    return become_test(q, call, TARN_EXPR_IN);
}

static tarn_status resolve_between(tarn_query *q, tarn_expr **call) {
    tarn_expr **args = (*call)->args, *above = *call, *below = *call;
    TRY(tarn_call_rewrite(q, &above, ">=", TARN_ARGS(args[0], args[1])));
    TRY(tarn_call_rewrite(q, &below, "<=", TARN_ARGS(args[0], args[2])));
    return tarn_call_rewrite(q, call, "and", TARN_ARGS(above, below));
}

static tarn_status resolve_connective(tarn_query *q, tarn_expr **call) {
    const tarn_expr_kind *kind = (*call)->call.function->implementation;
    for (size_t i = 0; i < (*call)->arg_count; i++) TRY(tarn_arg_expect(q, *call, i, "boolean"));
    return become_test(q, call, *kind);
}

static tarn_status resolve_is_null(tarn_query *q, tarn_expr **call) {
    return become_test(q, call, TARN_EXPR_IS_NULL);
}

static tarn_status resolve_is_not_null(tarn_query *q, tarn_expr **call) {
    TRY_ALLOC(*call = tarn_expr_not(q, tarn_expr_is_null(q, (*call)->args[0])), q->err);
    return TARN_OK;
}

static tarn_status resolve_case(tarn_query *q, tarn_expr **call_pointer) {
    tarn_expr *call = *call_pointer, **args, *values;
    size_t branches = call->arg_count / 2;
    TRY_ALLOC(values = tarn_call_new(q, call->call.function, NULL, branches + 1, call->position), q->err);
    for (size_t i = 0; i < branches; i++) {
        if (call->args[2 * i]->type->id > TARN_BOOLEAN) return tarn_arg_mismatch(q, call, 2 * i, "boolean");
        TRY(tarn_arg_expect(q, call, 2 * i, "boolean"));
        values->args[i] = call->args[2 * i + 1];
    }
    TRY_ALLOC(values->args[branches] =
                  call->arg_count % 2 ? call->args[2 * branches] : tarn_expr_null(q, tarn_type_of(TARN_NULL)),
              q->err);
    const tarn_type *type;
    TRY(tarn_args_unify(q, values, 0, 1, &type));

    NEW(args, 2 * branches + 1, &q->arena, q->err);
    for (size_t i = 0; i < 2 * branches; i++) args[i] = i % 2 ? values->args[i / 2] : call->args[i];
    args[2 * branches] = values->args[branches];
    call->args = args;
    call->arg_count = 2 * branches + 1;
    return become(q, call_pointer, TARN_EXPR_CASE, type);
}

static tarn_status resolve_coalesce(tarn_query *q, tarn_expr **call) {
    const tarn_type *type;
    TRY(tarn_args_unify(q, *call, 0, 1, &type));
    return become(q, call, TARN_EXPR_COALESCE, type);
}

static tarn_status resolve_nullif(tarn_query *q, tarn_expr **call) {
    tarn_expr **args = (*call)->args, *equal = *call;
    TRY(tarn_call_rewrite(q, &equal, "=", args, 2));
    return tarn_call_rewrite(q, call, "if", TARN_ARGS(equal, tarn_expr_null(q, args[0]->type), args[0]));
}

static tarn_status resolve_nullifzero(tarn_query *q, tarn_expr **call) {
    return tarn_call_rewrite(q, call, "nullif",
                             TARN_ARGS((*call)->args[0], tarn_expr_integer(q, TARN_INT, 0)));
}

static tarn_status resolve_zeroifnull(tarn_query *q, tarn_expr **call) {
    return tarn_call_rewrite(q, call, "coalesce",
                             TARN_ARGS((*call)->args[0], tarn_expr_integer(q, TARN_INT, 0)));
}

static tarn_status resolve_nvl2(tarn_query *q, tarn_expr **call) {
    tarn_expr **args = (*call)->args;
    return tarn_call_rewrite(q, call, "if", TARN_ARGS(tarn_expr_is_null(q, args[0]), args[2], args[1]));
}

static tarn_status resolve_nanvl(tarn_query *q, tarn_expr **call) {
    tarn_expr **args = (*call)->args, *is_nan = *call;
    if (args[0]->type->id != TARN_FLOAT ||
        (args[1]->type->id != TARN_FLOAT && args[1]->type->id != TARN_NULL))
        for (size_t i = 0; i < 2; i++) TRY(tarn_arg_expect(q, *call, i, "double"));
    TRY(tarn_call_rewrite(q, &is_nan, "isnan", args, 1));
    return tarn_call_rewrite(q, call, "if", TARN_ARGS(is_nan, args[1], args[0]));
}

static tarn_status is_nan(tarn_call *c, size_t row) {
    return tarn_return(uint8_t, c, row, !tarn_arg_is_null(c, 0, row) && isnan(TARN_ARG(double, c, 0)[row]));
}

/* The option is the comparison that a later argument must win. */
static tarn_status extreme(tarn_call *c) {
    tarn_vector all;
    uint32_t *picks;
    TRY(tarn_concatenate(c, c->result->type, c->args, c->arg_count, &all));
    NEW_RAW(picks, c->rows, c->arena, c->err);
    for (size_t row = 0; row < c->rows; row++) picks[row] = (uint32_t)row;
    uint8_t *wins;
    NEW_RAW(wins, c->rows, c->arena, c->err);
    for (size_t i = 1; i < c->arg_count; i++) {
        TRY(tarn_vector_gather(c->arena, &all, picks, c->rows, c->result, c->err));
        tarn_compare_rows(c->query->env.isa, (tarn_comparison)c->option, &c->args[i], c->result, c->rows,
                          wins);
        for (size_t row = 0; row < c->rows; row++) {
            bool better = !tarn_arg_is_null(c, i, row) && (wins[row] || tarn_result_is_null(c, row));
            picks[row] = better ? (uint32_t)(i * c->rows + row) : picks[row];
        }
    }
    return tarn_vector_gather(c->arena, &all, picks, c->rows, c->result, c->err);
}

static tarn_status resolve_extreme(tarn_query *q, tarn_expr **call) {
    const tarn_type *type;
    TRY(tarn_args_unify(q, *call, 0, 1, &type));
    TRY(tarn_arg_expect(q, *call, 0, "orderable"));
    tarn_call_choose(q, *call, 0, type);
    return TARN_OK;
}

#define BUILT_IN(name_, min, max, resolve_, T, choice, usage_, summary_) \
    { \
        .name = name_, .min_args = min, .max_args = max, .usage = usage_, .summary = summary_, \
        .resolve = resolve_, .implementation = &(const T) { \
            choice \
        } \
    }
#define COMPARISON(sign, comparison, summary) \
    BUILT_IN(sign, 2, 2, resolve_comparison, tarn_comparison, comparison, "a " sign " b", summary)
#define CONNECTIVE(name, max, kind, usage, summary) \
    BUILT_IN(name, 1, max, resolve_connective, tarn_expr_kind, kind, usage, summary)

const tarn_function tarn_logic_functions[] = {
    COMPARISON("=", TARN_EQ, "Whether they are equal. NaN equals NaN, and -0.0 equals 0.0."),
    COMPARISON("!=", TARN_NE, "Whether they differ."),
    COMPARISON("<", TARN_LT, "Whether `a` is less. NaN is above all other numbers."),
    COMPARISON("<=", TARN_LE, "Whether `a` is less or equal."),
    COMPARISON(">", TARN_GT, "Whether `a` is greater."),
    COMPARISON(">=", TARN_GE, "Whether `a` is greater or equal."),
    TARN_ALIAS("==", "="),
    TARN_ALIAS("<>", "!="),
    TARN_REWRITTEN("<=>", 2, 2, resolve_same, "a <=> b", "Whether they are equal or both NULL."),
    TARN_ALIAS("equal_null", "<=>"),
    TARN_REWRITTEN("in", 2, TARN_ANY_COUNT, resolve_in, "x IN (a, ...)",
                   "Whether `x` equals any of the items."),
    TARN_REWRITTEN("between", 3, 3, resolve_between, "x BETWEEN low AND high",
                   "Whether `x` is in the range, ends included."),
    CONNECTIVE("and", TARN_ANY_COUNT, TARN_EXPR_AND, "a AND b", "Whether both hold."),
    CONNECTIVE("or", TARN_ANY_COUNT, TARN_EXPR_OR, "a OR b", "Whether either holds."),
    CONNECTIVE("not", 1, TARN_EXPR_NOT, "NOT a", "The opposite."),
    TARN_ALIAS("!", "not"),
    TARN_REWRITTEN("isnull", 1, 1, resolve_is_null, "isnull(x)", "Whether `x` is NULL."),
    TARN_REWRITTEN("isnotnull", 1, 1, resolve_is_not_null, "isnotnull(x)", "Whether `x` is not NULL."),
    TARN_FUNCTION("isnan", TARN_FUNCTION_INFALLIBLE, "isnan(x)", "Whether `x` is NaN; false for NULL.",
                  {"double", "boolean", is_nan}),
    TARN_REWRITTEN("case", 2, TARN_ANY_COUNT, resolve_case, "CASE WHEN test THEN value ... [ELSE value] END",
                   "The value of the first test that holds."),
    TARN_ALIAS("when", "case"),
    TARN_REWRITTEN("if", 3, 3, resolve_case, "if(test, a, b)", "`a` if the test holds, else `b`."),
    TARN_REWRITTEN("coalesce", 1, TARN_ANY_COUNT, resolve_coalesce, "coalesce(a, ...)",
                   "The first value that is not NULL."),
    TARN_REWRITTEN("nvl", 2, 2, resolve_coalesce, "nvl(a, b)", "`a`, or `b` if that is NULL."),
    TARN_ALIAS("ifnull", "nvl"),
    TARN_REWRITTEN("nvl2", 3, 3, resolve_nvl2, "nvl2(x, a, b)", "`a` unless `x` is NULL, else `b`."),
    TARN_REWRITTEN("nullif", 2, 2, resolve_nullif, "nullif(a, b)", "NULL if they are equal, else `a`."),
    TARN_REWRITTEN("nullifzero", 1, 1, resolve_nullifzero, "nullifzero(x)", "NULL if `x` is 0, else `x`."),
    TARN_REWRITTEN("zeroifnull", 1, 1, resolve_zeroifnull, "zeroifnull(x)", "0 if `x` is NULL, else `x`."),
    TARN_REWRITTEN("nanvl", 2, 2, resolve_nanvl, "nanvl(a, b)", "`a`, or `b` if that is NaN."),
    TARN_RESOLVED("greatest", 2, TARN_ANY_COUNT, TARN_FUNCTION_INFALLIBLE, resolve_extreme,
                  "greatest(a, b, ...)", "The greatest value that is not NULL.",
                  {.kernels = {extreme}, .option = TARN_GT}),
    TARN_RESOLVED("least", 2, TARN_ANY_COUNT, TARN_FUNCTION_INFALLIBLE, resolve_extreme, "least(a, b, ...)",
                  "The least value that is not NULL.", {.kernels = {extreme}, .option = TARN_LT}),
    {0},
};
