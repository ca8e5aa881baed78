/* Building expressions. */
#include "plan/expr.h"

static tarn_expr *copy_with_args(tarn_query *q, tarn_expr node, tarn_expr *const *args, size_t count) {
    for (size_t i = 0; args && i < count; i++)
        if (!args[i]) return NULL;
    node.arg_count = count;
    node.args = args ? tarn_arena_copy(&q->arena, args, count, sizeof *args)
                     : tarn_arena_alloc(&q->arena, count, sizeof *args);
    return node.args ? tarn_arena_copy(&q->arena, &node, 1, sizeof node) : NULL;
}

tarn_expr *tarn_expr_new(tarn_query *q, tarn_expr_kind kind, const tarn_type *type, tarn_expr *const *args,
                         size_t count) {
    tarn_expr node;
    memset(&node, 0, sizeof node);
    node.kind = kind;
    node.type = type;
    return copy_with_args(q, node, args, count);
}

tarn_expr *tarn_expr_with_args(tarn_query *q, const tarn_expr *expr, tarn_expr *const *args, size_t count) {
    return expr ? copy_with_args(q, *expr, args, count) : NULL;
}

tarn_expr *tarn_expr_column(tarn_query *q, tarn_column_id id, const tarn_type *type, const char *name) {
    tarn_expr *expr = tarn_expr_new(q, TARN_EXPR_COLUMN, type, NULL, 0);
    if (!expr) return NULL;
    expr->column.id = id;
    expr->column.name = name;
    return expr;
}

static tarn_expr *constant_of(tarn_query *q, tarn_vector one_row) {
    tarn_expr *expr = tarn_expr_new(q, TARN_EXPR_CONSTANT, one_row.type, NULL, 0);
    one_row.shape = TARN_CONSTANT;
    return expr && (expr->constant = tarn_arena_copy(&q->arena, &one_row, 1, sizeof one_row)) ? expr : NULL;
}

tarn_expr *tarn_expr_value(tarn_query *q, const tarn_type *type, const tarn_value *value) {
    tarn_vector v;
    return !type || tarn_vector_constant(&q->arena, type, value, &v, q->err) ? NULL : constant_of(q, v);
}

tarn_expr *tarn_expr_constant(tarn_query *q, const tarn_vector *v, size_t row) {
    if (tarn_vector_is_null(v, row)) return tarn_expr_null(q, v->type);
    tarn_vector copy;
    if (tarn_vector_slice(&q->arena, v, row, 1, &copy, q->err)) return NULL;
    if (tarn_vector_copy(&q->arena, &copy, 1, &copy, q->err)) return NULL;
    copy.nulls = NULL;
    return constant_of(q, copy);
}

tarn_expr *tarn_expr_null(tarn_query *q, const tarn_type *type) {
    return tarn_expr_value(q, type, &(tarn_value){.is_null = true});
}

tarn_expr *tarn_expr_integer(tarn_query *q, tarn_type_id id, int64_t value) {
    return tarn_expr_value(q, tarn_type_of(id), &(tarn_value){.integer = value});
}

tarn_expr *tarn_expr_string(tarn_query *q, const char *text, size_t length) {
    return tarn_expr_value(q, tarn_type_of(TARN_STRING), &(tarn_value){.text = tarn_string_of(text, length)});
}

static tarn_expr *condition(tarn_query *q, tarn_expr_kind kind, tarn_expr *const *args, size_t count) {
    return tarn_expr_new(q, kind, tarn_type_of(TARN_BOOLEAN), args, count);
}

tarn_expr *tarn_expr_compare(tarn_query *q, tarn_comparison comparison, tarn_expr *left, tarn_expr *right) {
    tarn_expr *expr = condition(q, TARN_EXPR_COMPARE, (tarn_expr *[]){left, right}, 2);
    if (expr) expr->comparison = comparison;
    return expr;
}

tarn_expr *tarn_expr_same(tarn_query *q, tarn_expr *left, tarn_expr *right) {
    return condition(q, TARN_EXPR_SAME, (tarn_expr *[]){left, right}, 2);
}

tarn_expr *tarn_expr_not(tarn_query *q, tarn_expr *operand) {
    return condition(q, TARN_EXPR_NOT, &operand, 1);
}

tarn_expr *tarn_expr_is_null(tarn_query *q, tarn_expr *operand) {
    return condition(q, TARN_EXPR_IS_NULL, &operand, 1);
}

tarn_expr *tarn_expr_field(tarn_query *q, tarn_expr *structure, uint32_t field) {
    if (!structure) return NULL;
    tarn_expr *expr = tarn_expr_new(q, TARN_EXPR_FIELD, structure->type->fields[field].type, &structure, 1);
    if (expr) expr->field = field;
    return expr;
}

tarn_expr *tarn_expr_if(tarn_query *q, tarn_expr *test, tarn_expr *then, tarn_expr *otherwise) {
    return then ? tarn_expr_new(q, TARN_EXPR_CASE, then->type, (tarn_expr *[]){test, then, otherwise}, 3)
                : NULL;
}

static tarn_expr *connect(tarn_query *q, tarn_expr_kind kind, tarn_expr *const *terms, size_t count) {
    if (count == 0) return tarn_expr_integer(q, TARN_BOOLEAN, kind == TARN_EXPR_AND);
    return count == 1 ? terms[0] : condition(q, kind, terms, count);
}

tarn_expr *tarn_expr_and(tarn_query *q, tarn_expr *const *terms, size_t count) {
    return connect(q, TARN_EXPR_AND, terms, count);
}

tarn_expr *tarn_expr_or(tarn_query *q, tarn_expr *const *terms, size_t count) {
    return connect(q, TARN_EXPR_OR, terms, count);
}
