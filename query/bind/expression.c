/* Binds one expression, by its kind. */
#include "bind/bind.h"
#include "bind/select.h"
#include "session/names.h"

/* Views, aliases and shared operands can make a short statement stand for an enormous one. */
#define WORK_ALLOWED 2000000
#define WORK_PER_BYTE 8

tarn_status tarn_bind_add_work(tarn_binder *binder, size_t work, tarn_position position) {
    binder->work += work;
    if (binder->work <= WORK_ALLOWED + WORK_PER_BYTE * binder->q->text_length) return TARN_OK;
    return tarn_query_fail(binder->q, position, "STATEMENT_TOO_COMPLEX",
                           "with its views and aliases written out, the statement has over %d expressions",
                           WORK_ALLOWED);
}

static bool is_subquery(const tarn_expr *expr, UNUSED void *context) {
    return expr->kind == TARN_EXPR_SUBQUERY;
}

bool tarn_expr_has_subquery(const tarn_expr *expr) {
    return tarn_expr_any(expr, is_subquery, NULL);
}

bool tarn_type_holds_map(const tarn_type *type) {
    for (uint32_t i = 0; i < type->field_count; i++)
        if (tarn_type_holds_map(type->fields[i].type)) return true;
    return type->id == TARN_MAP;
}

/* Casts the left side of an IN and the subquery's columns to common types. */
static tarn_status match_in_types(tarn_query *q, const tarn_ast_expr *syntax, tarn_expr_list *values,
                                  tarn_plan **plan) {
    const tarn_plan *query = *plan;
    if (values->count != query->columns.count)
        return tarn_query_fail(q, syntax->position, "DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH",
                               "IN has %zu values on its left, but the subquery gives %zu columns",
                               values->count, query->columns.count);
    TRY_ALLOC(*plan = tarn_plan_over(q, TARN_PLAN_PROJECT, *plan), q->err);
    for (size_t i = 0; i < values->count; i++) {
        tarn_expr *column = tarn_plan_column_expr(q, query, i);
        TRY_ALLOC(column, q->err);
        const tarn_type *type;
        TRY(tarn_common_type(q, values->items[i]->type, column->type, &type));
        if (!type || tarn_type_holds_map(type))
            return tarn_query_fail(q, syntax->position, "DATATYPE_MISMATCH.IN_SUBQUERY_DATA_TYPE_MISMATCH",
                                   "IN cannot compare %s with the subquery's %s",
                                   tarn_type_name(values->items[i]->type).text,
                                   tarn_type_name(column->type).text);
        TRY(tarn_cast(q, &values->items[i], type, tarn_default_cast_mode(q)));
        TRY(tarn_cast(q, &column, type, tarn_default_cast_mode(q)));
        TRY(tarn_plan_add_expr(q, *plan, column, query->columns.items[i].name));
    }
    return TARN_OK;
}

static tarn_status bind_in_values(tarn_scope *scope, const tarn_ast_expr *syntax, tarn_plan **plan,
                                  tarn_expr_list *values) {
    tarn_query *q = scope->binder->q;
    for (size_t i = 0; i < syntax->args.count; i++) {
        tarn_expr *value;
        TRY(tarn_bind_value(scope, syntax->args.items[i], &value));
        bool spreads =
            syntax->args.count == 1 && (*plan)->columns.count > 1 && value->type->id == TARN_STRUCT;
        for (uint32_t field = 0; field < (spreads ? value->type->field_count : 1); field++) {
            tarn_expr *part = spreads ? tarn_expr_field(q, value, field) : value;
            TRY_ALLOC(part, q->err);
            APPEND(q, *values, part);
        }
    }
    return match_in_types(q, syntax, values, plan);
}

static tarn_status bind_subquery(tarn_scope *scope, const tarn_ast_expr *syntax, tarn_expr **out) {
    tarn_query *q = scope->binder->q;
    if (scope->lambda)
        return tarn_query_fail(q, syntax->position,
                               "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.HIGHER_ORDER_FUNCTION",
                               "a lambda cannot hold a subquery");
    tarn_plan *plan;
    TRY(tarn_bind_subquery(scope->binder, scope, syntax->query, &plan));
    scope->binder->has_subqueries = true;

    tarn_subquery_kind kind = TARN_SUBQUERY_EXISTS;
    const tarn_type *type = tarn_type_of(TARN_BOOLEAN);
    tarn_expr_list values = {0};
    if (syntax->kind == TARN_AST_IN_SUBQUERY) {
        kind = TARN_SUBQUERY_IN;
        TRY(bind_in_values(scope, syntax, &plan, &values));
    } else if (syntax->kind == TARN_AST_SUBQUERY) {
        if (plan->columns.count != 1)
            return tarn_query_fail(
                q, syntax->position,
                "INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN",
                "a subquery that stands for a value must give one column, not %zu", plan->columns.count);
        kind = TARN_SUBQUERY_SCALAR;
        type = plan->columns.items[0].type;
    }
    TRY_ALLOC(*out = tarn_expr_new(q, TARN_EXPR_SUBQUERY, type, values.items, values.count), q->err);
    (*out)->position = syntax->position;
    (*out)->subquery.kind = kind;
    (*out)->subquery.plan = plan;
    return tarn_share_subquery(scope, syntax->query_text, out);
}

static tarn_status bind_cast(tarn_scope *scope, const tarn_ast_expr *syntax, tarn_expr **out) {
    tarn_query *q = scope->binder->q;
    TRY(tarn_bind_value(scope, syntax->args.items[0], out));
    const tarn_expr *operand = *out;
    tarn_status status =
        tarn_cast(q, out, syntax->type, syntax->is_try ? TARN_CAST_TRY : tarn_default_cast_mode(q));
    if (status == TARN_INVALID) tarn_error_point_at(q->err, q->text, q->text_length, syntax->position);
    if (!status && *out != operand && (*out)->kind == TARN_EXPR_CAST) (*out)->position = syntax->position;
    return status;
}

tarn_status tarn_bind_value(tarn_scope *scope, const tarn_ast_expr *syntax, tarn_expr **out) {
    tarn_query *q = scope->binder->q;
    TRY(tarn_bind_add_work(scope->binder, 1, syntax->position));
    switch (syntax->kind) {
    case TARN_AST_LITERAL:
        TRY_ALLOC(*out = tarn_expr_value(q, syntax->type, &syntax->value), q->err);
        (*out)->position = syntax->position;
        return TARN_OK;
    case TARN_AST_NAME: return tarn_bind_name(scope, syntax, out);
    case TARN_AST_FIELD:
        TRY(tarn_bind_value(scope, syntax->args.items[0], out));
        return tarn_bind_field(q, out, syntax->name, syntax->position);
    case TARN_AST_CALL: return tarn_bind_call(scope, syntax, out);
    case TARN_AST_CAST: return bind_cast(scope, syntax, out);
    case TARN_AST_SUBQUERY:
    case TARN_AST_EXISTS:
    case TARN_AST_IN_SUBQUERY: return bind_subquery(scope, syntax, out);
    case TARN_AST_PARAMETER: return tarn_resolve_parameter(q, syntax, out);
    case TARN_AST_ALIAS:
        if (syntax->names.count == 1) return tarn_bind_value(scope, syntax->args.items[0], out);
        return tarn_query_fail(q, syntax->position, "MULTI_ALIAS_WITHOUT_GENERATOR",
                               "only a generator, such as explode, takes several aliases");
    case TARN_AST_STAR:
        return tarn_query_fail(q, syntax->position, "INVALID_USAGE_OF_STAR_OR_REGEX",
                               "* is not allowed here");
    case TARN_AST_LAMBDA:
        return tarn_query_fail(q, syntax->position, "INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION",
                               "a lambda belongs in a function that takes one, such as transform");
    case TARN_AST_NAMED_ARG: break;
    }
    return tarn_query_fail(q, syntax->position, "NAMED_PARAMETERS_NOT_SUPPORTED",
                           "this function takes its arguments by position, not as `%s =>`", syntax->name);
}

tarn_status tarn_bind_predicate(tarn_scope *scope, const tarn_ast_expr *syntax, const char *error_class,
                                tarn_expr **out) {
    tarn_query *q = scope->binder->q;
    TRY(tarn_bind_value(scope, syntax, out));
    const tarn_type *type = (*out)->type;
    if (type->id == TARN_BOOLEAN) return TARN_OK;
    if (type->id == TARN_NULL) return tarn_cast(q, out, tarn_type_of(TARN_BOOLEAN), TARN_CAST_ANSI);
    return tarn_query_fail(q, syntax->position, error_class, "a condition must be boolean, not %s",
                           tarn_type_name(type).text);
}

tarn_status tarn_bind_sort_key(tarn_query *q, const tarn_ast_order *order, tarn_expr *expr,
                               tarn_sort_keys *keys) {
    if (tarn_type_holds_map(expr->type) || expr->type->id == TARN_INTERVAL)
        return tarn_query_fail(q, order->expr->position, "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE",
                               "values of type %s have no order", tarn_type_name(expr->type).text);
    APPEND(q, *keys, (tarn_sort_key){expr, order->descending, order->nulls_first});
    return TARN_OK;
}

tarn_status tarn_bind_count(tarn_binder *binder, const tarn_ast_expr *syntax, const char *error_class,
                            const char *what, int64_t *out) {
    tarn_query *q = binder->q;
    if (syntax->query)
        return tarn_query_fail(q, syntax->position, error_class, "%s must be a constant, not a subquery",
                               what);
    tarn_expr *constant;
    TRY(tarn_bind_constant(q, syntax, &constant));
    if (!tarn_type_is_integer(constant->type))
        return tarn_query_fail(q, syntax->position, error_class, "%s must be an integer, not %s", what,
                               tarn_type_name(constant->type).text);
    tarn_value value = tarn_vector_get(constant->constant, 0);
    if (value.is_null || value.integer < 0)
        return tarn_query_fail(q, syntax->position, error_class, "%s cannot be %s", what,
                               value.is_null ? "null" : "negative");
    *out = (int64_t)value.integer;
    return TARN_OK;
}
