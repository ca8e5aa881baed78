/* UNION, and INTERSECT and EXCEPT as semi and anti joins. */
#include "bind/binder.h"

static tarn_status widen_columns(tarn_query *q, tarn_column_list *columns, const tarn_plan *input,
                                 tarn_position position) {
    if (input->columns.count != columns->count)
        return tarn_query_fail(q, position, "NUM_COLUMNS_MISMATCH",
                               "the first query gives %zu columns, but a later one %zu", columns->count,
                               input->columns.count);
    for (size_t i = 0; i < columns->count; i++) {
        tarn_plan_column *column = &columns->items[i];
        const tarn_type *other = input->columns.items[i].type, *wider;
        TRY(tarn_common_type(q, column->type, other, &wider));
        if (!wider)
            return tarn_query_fail(q, position, "INCOMPATIBLE_COLUMN_TYPE",
                                   "column %zu, `%s`, is %s in one query and %s in another", i + 1,
                                   column->name, tarn_type_name(column->type).text,
                                   tarn_type_name(other).text);
        column->type = wider;
    }
    return TARN_OK;
}

static tarn_status cast_columns(tarn_query *q, tarn_plan **plan, const tarn_column_list *columns) {
    const tarn_plan *input = *plan;
    bool is_same = true;
    for (size_t i = 0; i < columns->count; i++)
        is_same &= tarn_type_identical(input->columns.items[i].type, columns->items[i].type);
    if (is_same) return TARN_OK;
    TRY_ALLOC(*plan = tarn_plan_over(q, TARN_PLAN_PROJECT, *plan), q->err);
    for (size_t i = 0; i < columns->count; i++) {
        tarn_expr *value = tarn_plan_column_expr(q, input, i);
        TRY_ALLOC(value, q->err);
        TRY(tarn_cast(q, &value, columns->items[i].type, tarn_default_cast_mode(q)));
        TRY(tarn_plan_add_expr(q, *plan, value, input->columns.items[i].name));
    }
    return TARN_OK;
}

/* Casts the inputs to common types, which `columns` gets under the first one's names. */
static tarn_status unify(tarn_query *q, tarn_plan_list inputs, tarn_position position,
                         tarn_column_list *columns) {
    TRY(tarn_columns_append(q, columns, &inputs.items[0]->columns));
    for (size_t i = 1; i < inputs.count; i++) TRY(widen_columns(q, columns, inputs.items[i], position));
    for (size_t i = 0; i < inputs.count; i++) TRY(cast_columns(q, &inputs.items[i], columns));
    return TARN_OK;
}

tarn_status tarn_bind_union_all(tarn_query *q, tarn_plan_list inputs, tarn_position position,
                                tarn_plan **out) {
    *out = inputs.items[0];
    if (inputs.count == 1) return TARN_OK;
    tarn_column_list columns = {0};
    TRY(unify(q, inputs, position, &columns));
    for (size_t i = 0; i < columns.count; i++)
        columns.items[i] = tarn_new_column(q, columns.items[i].type, columns.items[i].name);
    TRY_ALLOC(*out = tarn_plan_new(q, TARN_PLAN_UNION, inputs.items, inputs.count), q->err);
    (*out)->columns = columns;
    return TARN_OK;
}

/* With ALL, the nth copy of a row is matched with the nth copy on the other side. */
static tarn_status build_match(tarn_query *q, const tarn_ast_query *query, tarn_plan_list sides,
                               tarn_plan **out) {
    tarn_column_list widened = {0};
    TRY(unify(q, sides, query->position, &widened));
    const tarn_column_list *columns = &sides.items[0]->columns;
    for (size_t side = 0; query->all && side < 2; side++) {
        tarn_expr_list all = {0};
        TRY(tarn_columns_references(q, &sides.items[side]->columns, &all));
        TRY(tarn_build_row_number(q, &sides.items[side], all, (tarn_sort_keys){0}));
    }
    tarn_plan *left = sides.items[0], *right = sides.items[1];
    tarn_expr_list conditions = {0};
    for (size_t i = 0; i < left->columns.count; i++)
        APPEND(q, conditions,
               tarn_expr_same(q, tarn_plan_column_expr(q, left, i), tarn_plan_column_expr(q, right, i)));
    *out = left;
    TRY(tarn_build_join(q, query->kind == TARN_AST_INTERSECT ? TARN_JOIN_SEMI : TARN_JOIN_ANTI, out, right,
                        &conditions));
    return tarn_build_set_columns(q, *out, columns);
}

tarn_status tarn_bind_set_operation(tarn_binder *binder, tarn_scope *outer, const tarn_ast_query *query,
                                    tarn_plan **out) {
    tarn_query *q = binder->q;
    TRY(tarn_bind_recursive_union(binder, outer, query, out));
    if (!*out) {
        tarn_plan_list inputs = {0};
        for (size_t i = 0; i < query->inputs.count; i++) {
            tarn_plan *input;
            TRY(tarn_bind_subquery(binder, outer, query->inputs.items[i], &input));
            APPEND(q, inputs, input);
        }
        TRY(query->kind == TARN_AST_UNION ? tarn_bind_union_all(q, inputs, query->position, out)
                                          : build_match(q, query, inputs, out));
    }
    if (query->kind == TARN_AST_UNION && query->all) return TARN_OK;
    for (size_t i = 0; i < (*out)->columns.count; i++)
        if (tarn_type_holds_map((*out)->columns.items[i].type))
            return tarn_query_fail(q, query->position, "UNSUPPORTED_FEATURE.SET_OPERATION_ON_MAP_TYPE",
                                   "only UNION ALL can take the maps in `%s`", (*out)->columns.items[i].name);
    return query->all || !(*out)->columns.count ? TARN_OK : tarn_build_distinct(q, out);
}
