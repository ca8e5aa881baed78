/* VALUES. */
#include "bind/binder.h"

static tarn_status add_column(tarn_query *q, tarn_plan *values, const tarn_ast_expr *first,
                              const tarn_type *type) {
    const char *name = first->kind == TARN_AST_ALIAS
                           ? first->names.items[0]
                           : tarn_arena_printf(&q->arena, "col%zu", values->columns.count + 1);
    TRY_ALLOC(name, q->err);
    APPEND(q, values->columns, tarn_new_column(q, type, name));
    return TARN_OK;
}

static tarn_status widen_column(tarn_query *q, tarn_plan_column *column, const tarn_type *type,
                                tarn_position position) {
    if (type == column->type) return TARN_OK;
    const tarn_type *wider;
    TRY(tarn_common_type(q, column->type, type, &wider));
    if (!wider)
        return tarn_query_fail(q, position, "INVALID_INLINE_TABLE.INCOMPATIBLE_TYPES_IN_INLINE_TABLE",
                               "column `%s` of VALUES holds both %s and %s", column->name,
                               tarn_type_name(column->type).text, tarn_type_name(type).text);
    column->type = wider;
    return TARN_OK;
}

static tarn_status bind_row(tarn_scope *scope, const tarn_ast_exprs *row, tarn_plan *values) {
    tarn_query *q = scope->binder->q;
    if (values->row_count && row->count != values->columns.count)
        return tarn_query_fail(q, row->items[0]->position, "INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH",
                               "row %zu of VALUES has %zu values, but the first has %zu",
                               values->row_count + 1, row->count, values->columns.count);
    for (size_t i = 0; i < row->count; i++) {
        tarn_expr *value;
        TRY(tarn_bind_value(scope, row->items[i], &value));
        APPEND(q, values->exprs, value);
        if (values->row_count == 0) TRY(add_column(q, values, row->items[i], value->type));
        TRY(widen_column(q, &values->columns.items[i], value->type, row->items[i]->position));
    }
    values->row_count++;
    return TARN_OK;
}

tarn_status tarn_bind_values(tarn_binder *binder, tarn_scope *outer, const tarn_ast_query *query,
                             tarn_plan **out) {
    tarn_query *q = binder->q;
    tarn_plan *values = tarn_plan_new(q, TARN_PLAN_VALUES, NULL, 0);
    TRY_ALLOC(values, q->err);
    tarn_scope scope = {.binder = binder, .outer = outer, .source = &(tarn_source){0}};
    for (size_t i = 0; i < query->rows.count; i++) TRY(bind_row(&scope, &query->rows.items[i], values));
    for (size_t i = 0; i < values->exprs.count; i++)
        TRY(tarn_cast(q, &values->exprs.items[i], values->columns.items[i % values->columns.count].type,
                      tarn_default_cast_mode(q)));
    *out = values;
    return TARN_OK;
}
