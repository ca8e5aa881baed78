/* `*`, `t.*`, `struct.*`, and EXCEPT after them. */
#include <strings.h>

#include "bind/binder.h"

static tarn_status add_fields(tarn_query *q, tarn_expr *structure, tarn_named_exprs *out) {
    for (uint32_t i = 0; i < structure->type->field_count; i++) {
        tarn_expr *field = tarn_expr_field(q, structure, i);
        TRY_ALLOC(field, q->err);
        APPEND(q, *out, (tarn_named_expr){field, structure->type->fields[i].name});
    }
    return TARN_OK;
}

static tarn_status add_columns(tarn_query *q, const tarn_source *source, const tarn_ast_expr *star,
                               tarn_named_exprs *out) {
    for (size_t i = 0; i < source->columns.count; i++) {
        const tarn_source_column *column = &source->columns.items[i];
        if (!tarn_source_qualifies(column, &star->names, star->names.count)) continue;
        tarn_expr *reference = tarn_column_reference(q, &column->column);
        TRY_ALLOC(reference, q->err);
        reference->position = star->position;
        APPEND(q, *out, (tarn_named_expr){reference, column->column.name, column->column.repeats});
    }
    return TARN_OK;
}

static tarn_status expand(tarn_scope *scope, const tarn_ast_expr *star, tarn_named_exprs *out) {
    tarn_query *q = scope->binder->q;
    if (star->names.count == 0) return add_columns(q, scope->source, star, out);
    for (const tarn_scope *level = scope; level && !out->count; level = level->outer)
        TRY(add_columns(q, level->source, star, out));
    if (out->count) return TARN_OK;

    tarn_expr *structure;
    tarn_status status = tarn_bind_name(scope, star, &structure);
    if (status == TARN_INVALID && strstr(q->err->error_class, "UNRESOLVED_COLUMN"))
        return tarn_query_fail(q, star->position, "CANNOT_RESOLVE_STAR_EXPAND",
                               "there is no table or struct named %s", tarn_names_text(q, &star->names));
    TRY(status);
    if (structure->type->id != TARN_STRUCT)
        return tarn_query_fail(q, star->position, "CANNOT_RESOLVE_STAR_EXPAND",
                               "only a struct can be expanded, and %s is %s",
                               tarn_names_text(q, &star->names), tarn_type_name(structure->type).text);
    return add_fields(q, structure, out);
}

/* Takes the one of `values` at `place` out, or with more parts of the name to go, a field within it. */
static tarn_status remove_at(tarn_query *q, tarn_named_exprs *values, size_t place, const tarn_ast_expr *name,
                             size_t next_part) {
    tarn_named_expr *value = &values->items[place];
    if (next_part == name->names.count) {
        memmove(value, value + 1, (--values->count - place) * sizeof *value);
        return TARN_OK;
    }
    const tarn_type *type = value->expr->type;
    int field = type->id == TARN_STRUCT ? tarn_type_find_field(type, name->names.items[next_part]) : -1;
    if (field < 0)
        return tarn_query_fail(q, name->position, "FIELD_NOT_FOUND", "`%s` has no field `%s`", value->name,
                               name->names.items[next_part]);
    tarn_named_exprs fields = {0};
    TRY(add_fields(q, value->expr, &fields));
    TRY(remove_at(q, &fields, (size_t)field, name, next_part + 1));
    tarn_expr *rest;
    TRY(tarn_bind_struct(q, &fields, name->position, &rest));
    value->expr = tarn_expr_if(q, tarn_expr_is_null(q, value->expr), tarn_expr_null(q, rest->type), rest);
    TRY_ALLOC(value->expr, q->err);
    return TARN_OK;
}

static tarn_status remove_named(tarn_scope *scope, const tarn_ast_expr *star, const tarn_ast_expr *name,
                                tarn_named_exprs *values) {
    tarn_query *q = scope->binder->q;
    const tarn_source_column *column = NULL;
    size_t used = 1;
    if (star->names.count == 0 || name->names.count > 1)
        TRY(tarn_source_find(q, scope->source, &name->names, name->position, &column, &used));
    if (!column) used = 1;
    for (size_t i = 0; i < values->count; i++) {
        const tarn_expr *expr = values->items[i].expr;
        if (strcasecmp(values->items[i].name, name->names.items[used - 1]) != 0) continue;
        if (used > 1 && expr->kind == TARN_EXPR_COLUMN && expr->column.id != column->column.id) continue;
        return remove_at(q, values, i, name, used);
    }
    if (column && star->names.count == 0)
        return tarn_query_fail(q, name->position, "EXCEPT_OVERLAPPING_COLUMNS", "EXCEPT names %s twice",
                               tarn_names_text(q, &name->names));
    return tarn_query_fail(q, name->position, "UNRESOLVED_COLUMN", "the * does not give a column named %s",
                           tarn_names_text(q, &name->names));
}

tarn_status tarn_bind_star(tarn_scope *scope, const tarn_ast_expr *star, tarn_named_exprs *out) {
    tarn_query *q = scope->binder->q;
    tarn_named_exprs values = {0};
    TRY(expand(scope, star, &values));
    for (size_t i = 0; i < star->args.count; i++)
        TRY(remove_named(scope, star, star->args.items[i], &values));
    for (size_t i = 0; i < values.count; i++) APPEND(q, *out, values.items[i]);
    return tarn_bind_add_work(scope->binder, values.count, star->position);
}
