#include "scan/parquet/predicate.h"

#include <stdlib.h>

#include "exec/runtime_filter.h"
#include "functions/coerce.h"
#include "functions/function.h"
#include "scan/parquet/file_set.h"

typedef TARN_LIST(tarn_predicate) predicate_list;

static const tarn_predicate anything = {.kind = TARN_PREDICATE_AND}, nothing = {.kind = TARN_PREDICATE_OR};

static bool is_anything(const tarn_predicate *predicate) {
    return predicate->kind == TARN_PREDICATE_AND && !predicate->count;
}

static bool is_exact_number(const tarn_type *type) {
    return tarn_type_is_integer(type) || type->id == TARN_DECIMAL;
}

static int scale_of(const tarn_type *type) {
    return type->id == TARN_DECIMAL ? type->scale : 0;
}

/* Casts that keep the value, so that a constant can be moved to the column's own type. */
static const tarn_expr *below_casts(const tarn_expr *expr) {
    while (expr->kind == TARN_EXPR_CAST) {
        const tarn_type *from = expr->args[0]->type, *to = expr->type;
        bool are_numbers = (is_exact_number(from) && is_exact_number(to)) ||
                           (from->id == TARN_FLOAT && to->id == TARN_DOUBLE);
        if (!are_numbers || !tarn_cast_is_lossless(from, to)) break;
        expr = expr->args[0];
    }
    return expr;
}

/* Fills in what a test says of its column. `test->type` stays NULL if the expression is no such column. */
static tarn_status name_column(const tarn_predicate_target *target, const tarn_expr *expr,
                               tarn_predicate *test) {
    *test = (tarn_predicate){0};
    const tarn_expr *root = expr = below_casts(expr);
    for (; root->kind == TARN_EXPR_FIELD; root = root->args[0]) test->depth++;
    int read = root->kind == TARN_EXPR_COLUMN ? tarn_scan_find_read(target->scan, root->column.id) : -1;
    if (read < 0 || target->columns[read] < 0 || tarn_type_is_nested(expr->type) ||
        expr->type->id == TARN_INTERVAL)
        return TARN_OK;
    test->column = (uint32_t)target->columns[read];
    uint32_t *fields, level = test->depth;
    NEW(fields, test->depth, target->arena, target->err);
    for (const tarn_expr *step = expr; step != root; step = step->args[0]) fields[--level] = step->field;
    const tarn_type *narrow = root->type,
                    *whole = target->schema ? target->schema->fields[test->column].type : NULL;
    for (; whole && level < test->depth; level++) {
        const tarn_field *field = &narrow->fields[fields[level]];
        fields[level] = (uint32_t)tarn_type_find_field(whole, field->name);
        narrow = field->type;
        whole = whole->fields[fields[level]].type;
    }
    test->fields = fields;
    test->type = expr->type;
    return TARN_OK;
}

/* Rounds a constant down to `type`; true if that loses nothing. Integers may end outside the type's range. */
static bool move_constant(const tarn_expr *constant, const tarn_type *type, tarn_value *out) {
    *out = tarn_vector_get(constant->constant, 0);
    if (!is_exact_number(type)) return true;
    tarn_i128 unit = tarn_powers_of_ten[scale_of(constant->type) - scale_of(type)],
              rest = out->integer % unit;
    out->integer = out->integer / unit - (rest < 0);
    return !rest;
}

static tarn_status comparison_test(const tarn_predicate_target *target, tarn_comparison comparison,
                                   const tarn_expr *left, const tarn_expr *right, tarn_predicate *out) {
    static const tarn_comparison mirrored[] = {TARN_EQ, TARN_NE, TARN_GT, TARN_GE, TARN_LT, TARN_LE};
    if (right->kind != TARN_EXPR_CONSTANT)
        return left->kind == TARN_EXPR_CONSTANT
                   ? comparison_test(target, mirrored[comparison], right, left, out)
                   : TARN_OK;
    tarn_predicate test;
    TRY(name_column(target, left, &test));
    if (!test.type) return TARN_OK;
    if (tarn_expr_is_null_constant(right)) {
        *out = nothing;
        return TARN_OK;
    }
    tarn_value *value;
    NEW(value, 1, target->arena, target->err);
    if (!move_constant(right, test.type, value)) {
        if (comparison == TARN_EQ) *out = nothing;
        if (comparison == TARN_EQ || comparison == TARN_NE) return TARN_OK;
        comparison = comparison == TARN_LT || comparison == TARN_LE ? TARN_LE : TARN_GT;
    }
    test.kind = TARN_PREDICATE_COMPARE;
    test.comparison = comparison;
    test.values = value;
    test.count = 1;
    *out = test;
    return TARN_OK;
}

static tarn_status null_test(const tarn_predicate_target *target, const tarn_expr *operand, bool negated,
                             tarn_predicate *out) {
    tarn_predicate test;
    TRY(name_column(target, operand, &test));
    test.kind = negated ? TARN_PREDICATE_IS_NOT_NULL : TARN_PREDICATE_IS_NULL;
    if (test.type) *out = test;
    return TARN_OK;
}

static int compare_values(const void *a, const void *b, void *type) {
    return tarn_value_compare(type, a, b);
}

static tarn_status in_test(const tarn_predicate_target *target, const tarn_expr *in, tarn_predicate *out) {
    tarn_predicate test;
    TRY(name_column(target, in->args[0], &test));
    if (!test.type) return TARN_OK;
    tarn_value *values;
    NEW(values, in->arg_count, target->arena, target->err);
    for (size_t i = 1; i < in->arg_count; i++) {
        if (in->args[i]->kind != TARN_EXPR_CONSTANT) return TARN_OK;
        if (!tarn_expr_is_null_constant(in->args[i]))
            test.count += move_constant(in->args[i], test.type, &values[test.count]);
    }
    qsort_r(values, test.count, sizeof *values, compare_values, (void *)test.type);
    test.kind = TARN_PREDICATE_IN;
    test.values = values;
    *out = test;
    return TARN_OK;
}

static tarn_status prefix_test(const tarn_predicate_target *target, const tarn_expr *call,
                               tarn_predicate *out) {
    const char *name = call->call.function->name;
    bool is_like = !strcmp(name, "like");
    if ((!is_like && strcmp(name, "startswith") != 0) || call->arg_count != 2 ||
        call->args[1]->kind != TARN_EXPR_CONSTANT || tarn_expr_is_null_constant(call->args[1]))
        return TARN_OK;
    tarn_predicate test;
    tarn_value *prefix;
    TRY(name_column(target, call->args[0], &test));
    NEW(prefix, 1, target->arena, target->err);
    tarn_value pattern = tarn_vector_get(call->args[1]->constant, 0);
    const char *text = tarn_string_data(&pattern.text);
    size_t length = is_like ? 0 : pattern.text.length;
    while (length < pattern.text.length && !strchr("%_\\", text[length])) length++;
    prefix->text = tarn_string_of(text, length);
    test.kind = TARN_PREDICATE_STARTS_WITH;
    test.values = prefix;
    test.count = 1;
    if (test.type && length) *out = test;
    return TARN_OK;
}

static tarn_predicate join(tarn_predicate_kind kind, predicate_list terms) {
    return terms.count == 1 ? terms.items[0]
                            : (tarn_predicate){.kind = kind, .count = terms.count, .children = terms.items};
}

static tarn_status translate(const tarn_predicate_target *target, const tarn_expr *expr, bool negated,
                             tarn_predicate *out);

static tarn_status translate_terms(const tarn_predicate_target *target, tarn_expr *const *exprs, size_t count,
                                   bool is_and, bool negated, tarn_predicate *out) {
    predicate_list terms = {0};
    *out = anything;
    for (size_t i = 0; i < count; i++) {
        tarn_predicate term;
        TRY(translate(target, exprs[i], negated, &term));
        if (!is_anything(&term))
            PUSH(terms, target->arena, target->err, term);
        else if (!is_and)
            return TARN_OK;
    }
    *out = join(is_and ? TARN_PREDICATE_AND : TARN_PREDICATE_OR, terms);
    return TARN_OK;
}

static tarn_status not_in_test(const tarn_predicate_target *target, const tarn_expr *in,
                               tarn_predicate *out) {
    predicate_list terms = {0};
    for (size_t i = 1; i < in->arg_count; i++) {
        tarn_predicate term = anything;
        TRY(comparison_test(target, TARN_NE, in->args[0], in->args[i], &term));
        if (!is_anything(&term)) PUSH(terms, target->arena, target->err, term);
    }
    *out = join(TARN_PREDICATE_AND, terms);
    return TARN_OK;
}

static tarn_status boolean_test(const tarn_predicate_target *target, const tarn_expr *column, bool negated,
                                tarn_predicate *out) {
    static const tarn_value truths[] = {{.integer = 1}, {.integer = 0}};
    tarn_predicate test;
    TRY(name_column(target, column, &test));
    test.kind = TARN_PREDICATE_COMPARE;
    test.comparison = TARN_EQ;
    test.values = &truths[negated];
    test.count = 1;
    if (test.type) *out = test;
    return TARN_OK;
}

/* What must hold for the expression to be true or, if `negated`, to be false. */
static tarn_status translate(const tarn_predicate_target *target, const tarn_expr *expr, bool negated,
                             tarn_predicate *out) {
    static const tarn_comparison opposite[] = {TARN_NE, TARN_EQ, TARN_GE, TARN_GT, TARN_LE, TARN_LT};
    *out = anything;
    switch (expr->kind) {
    case TARN_EXPR_AND:
    case TARN_EXPR_OR:
        return translate_terms(target, expr->args, expr->arg_count, (expr->kind == TARN_EXPR_AND) != negated,
                               negated, out);
    case TARN_EXPR_NOT: return translate(target, expr->args[0], !negated, out);
    case TARN_EXPR_IS_NULL: return null_test(target, expr->args[0], negated, out);
    case TARN_EXPR_COMPARE:
        return comparison_test(target, negated ? opposite[expr->comparison] : expr->comparison, expr->args[0],
                               expr->args[1], out);
    case TARN_EXPR_SAME:
        for (size_t side = 0; side < 2; side++)
            if (tarn_expr_is_null_constant(expr->args[side]))
                return null_test(target, expr->args[!side], negated, out);
        return negated ? TARN_OK : comparison_test(target, TARN_EQ, expr->args[0], expr->args[1], out);
    case TARN_EXPR_IN: return negated ? not_in_test(target, expr, out) : in_test(target, expr, out);
    case TARN_EXPR_CALL: return negated ? TARN_OK : prefix_test(target, expr, out);
    case TARN_EXPR_COLUMN:
    case TARN_EXPR_FIELD: return boolean_test(target, expr, negated, out);
    case TARN_EXPR_CONSTANT:
        if (!tarn_expr_is_boolean(expr, !negated)) *out = nothing;
        return TARN_OK;
    default: return TARN_OK;
    }
}

static tarn_status keep(const tarn_predicate_target *target, tarn_predicate predicate,
                        const tarn_predicate **out) {
    *out = NULL;
    if (!is_anything(&predicate))
        TRY_ALLOC(*out = tarn_arena_copy(target->arena, &predicate, 1, sizeof predicate), target->err);
    return TARN_OK;
}

tarn_status tarn_predicate_of_conditions(const tarn_predicate_target *target,
                                         const tarn_expr_list *conditions, const tarn_predicate **out) {
    tarn_predicate whole;
    TRY(translate_terms(target, conditions->items, conditions->count, true, false, &whole));
    return keep(target, whole, out);
}

/* The operand whose being null is the only way for a condition to be; NULL if that is not known. */
static const tarn_expr *only_source_of_null(const tarn_expr *condition) {
    if (condition->kind == TARN_EXPR_NOT && condition->args[0]->kind == TARN_EXPR_IS_NULL)
        return condition->args[0]->args[0];
    for (size_t side = 0; condition->kind == TARN_EXPR_COMPARE && side < 2; side++)
        if (condition->args[side]->kind == TARN_EXPR_CONSTANT &&
            !tarn_expr_is_null_constant(condition->args[side]))
            return condition->args[!side];
    return NULL;
}

tarn_status tarn_predicate_of_failures(const tarn_predicate_target *target, const tarn_expr_list *conditions,
                                       const tarn_predicate **out) {
    predicate_list terms = {0};
    *out = NULL;
    for (size_t i = 0; i < conditions->count; i++) {
        const tarn_expr *operand = only_source_of_null(conditions->items[i]);
        if (!operand) return TARN_OK;
        tarn_predicate is_false, is_null = anything;
        TRY(translate(target, conditions->items[i], true, &is_false));
        TRY(null_test(target, operand, false, &is_null));
        PUSH(terms, target->arena, target->err, is_false);
        PUSH(terms, target->arena, target->err, is_null);
    }
    return keep(target, join(TARN_PREDICATE_OR, terms), out);
}

tarn_status tarn_predicate_add_runtime_filters(const tarn_predicate_target *target,
                                               const tarn_predicate **predicate) {
    predicate_list terms = {0};
    if (*predicate) PUSH(terms, target->arena, target->err, **predicate);
    for (size_t i = 0; i < target->scan->scan.runtime_filters.count; i++) {
        const tarn_scan_runtime_filter *filter = &target->scan->scan.runtime_filters.items[i];
        int read = tarn_scan_find_read(target->scan, filter->column);
        const tarn_predicate *term = NULL;
        if (read >= 0 && target->columns[read] >= 0)
            TRY(tarn_runtime_filter_predicate(filter->filter, (uint32_t)target->columns[read], target->arena,
                                              &term, target->err));
        if (term) PUSH(terms, target->arena, target->err, *term);
    }
    return keep(target, join(TARN_PREDICATE_AND, terms), predicate);
}
