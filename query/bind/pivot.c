/* PIVOT, as aggregates with filters, and UNPIVOT, as an EXPAND. */
#include "bind/bind.h"
#include "bind/select.h"
#include "functions/program.h"

static const tarn_ast_expr *without_alias(const tarn_ast_expr *syntax) {
    return syntax->kind == TARN_AST_ALIAS ? syntax->args.items[0] : syntax;
}

/* The alias of a pivot's value, or else the value as text. */
static tarn_status name_value(tarn_query *q, const tarn_ast_expr *syntax, const char **out) {
    if (syntax->kind == TARN_AST_ALIAS) {
        *out = syntax->names.items[0];
        return TARN_OK;
    }
    tarn_expr *value;
    TRY(tarn_bind_constant(q, syntax, &value));
    TRY(tarn_cast(q, &value, tarn_type_of(TARN_STRING), TARN_CAST_ANSI));
    TRY(tarn_expr_evaluate(q, &value));
    tarn_value text = tarn_vector_get(value->constant, 0);
    *out = text.is_null ? "null" : tarn_arena_text(&q->arena, tarn_string_data(&text.text), text.text.length);
    TRY_ALLOC(*out, q->err);
    return TARN_OK;
}

/* The condition that a row's `columns` hold one of the pivot's values. */
static tarn_status match_value(tarn_scope *scope, const tarn_expr_list *columns, const tarn_ast_expr *syntax,
                               tarn_expr **out) {
    tarn_query *q = scope->binder->q;
    tarn_expr *value;
    TRY(tarn_bind_value(scope, syntax, &value));
    if (tarn_expr_reads_columns(value) || tarn_expr_has_subquery(value))
        return tarn_query_fail(q, syntax->position, "NON_LITERAL_PIVOT_VALUES",
                               "PIVOT's values must be constants");
    if (columns->count > 1 && (value->type->id != TARN_STRUCT || value->type->field_count != columns->count))
        return tarn_query_fail(q, syntax->position, "PIVOT_VALUE_DATA_TYPE_MISMATCH",
                               "PIVOT has %zu columns, so each value needs %zu parts", columns->count,
                               columns->count);
    tarn_expr_list terms = {0};
    for (uint32_t i = 0; i < columns->count; i++) {
        tarn_expr *part = columns->count > 1 ? tarn_expr_field(q, value, i) : value;
        TRY_ALLOC(part, q->err);
        TRY(tarn_cast(q, &part, columns->items[i]->type, tarn_default_cast_mode(q)));
        TRY(tarn_expr_evaluate(q, &part));
        APPEND(q, terms, tarn_expr_same(q, columns->items[i], part));
    }
    TRY_ALLOC(*out = tarn_expr_and(q, terms.items, terms.count), q->err);
    return TARN_OK;
}

static tarn_status add_cell(tarn_scope *scope, const tarn_ast_expr *aggregate, const char *value_name,
                            bool is_only) {
    tarn_query *q = scope->binder->q;
    tarn_select_item item = {.position = aggregate->position};
    TRY(tarn_bind_value(scope, aggregate, &item.expr));
    if (!tarn_expr_reads_any(item.expr, &scope->select->aggregated))
        return tarn_query_fail(q, aggregate->position, "AGGREGATE_EXPRESSION_REQUIRED_FOR_PIVOT",
                               "PIVOT needs an aggregate here, such as sum(x)");
    const char *name = value_name;
    if (!is_only) {
        const char *suffix = aggregate->kind == TARN_AST_ALIAS ? aggregate->names.items[0] : NULL;
        if (!suffix) TRY(tarn_bind_column_name(scope, aggregate, &suffix));
        TRY_ALLOC(name = tarn_arena_printf(&q->arena, "%s_%s", value_name, suffix), q->err);
    }
    return tarn_select_add_item(q, scope->select, item, name);
}

static bool is_null_without_rows(const tarn_ast_expr *syntax) {
    static const char *const names[] = {"sum", "avg", "min", "max"};
    for (size_t i = 0; syntax->kind == TARN_AST_CALL && i < COUNT_OF(names); i++)
        if (strcmp(syntax->name, names[i]) == 0) return true;
    return false;
}

/* If all aggregates give numbers or booleans, Spark leaves a cell without rows null, even a count. */
static tarn_status blank_empty_cells(tarn_scope *scope, const tarn_ast_exprs *aggregates) {
    tarn_query *q = scope->binder->q;
    tarn_select_item *cells = scope->select->items.items + scope->select->items.count - aggregates->count;
    for (size_t i = 0; i < aggregates->count; i++)
        if (!tarn_type_is_numeric(cells[i].expr->type) && cells[i].expr->type->id != TARN_BOOLEAN)
            return TARN_OK;
    tarn_ast_expr *star = &(tarn_ast_expr){.kind = TARN_AST_STAR};
    const tarn_ast_expr count_rows = {.kind = TARN_AST_CALL, .name = "count", .args = {&star, 1}};
    for (size_t i = 0; i < aggregates->count; i++) {
        if (is_null_without_rows(without_alias(aggregates->items[i]))) continue;
        tarn_expr *rows;
        TRY(tarn_bind_value(scope, &count_rows, &rows));
        tarn_expr *has_rows = tarn_expr_compare(q, TARN_GT, rows, tarn_expr_integer(q, TARN_BIGINT, 0));
        cells[i].expr = tarn_expr_if(q, has_rows, cells[i].expr, tarn_expr_null(q, cells[i].expr->type));
        TRY_ALLOC(cells[i].expr, q->err);
    }
    return TARN_OK;
}

/* The source's columns that `used` lacks. */
static tarn_status list_others(tarn_query *q, const tarn_source *source, const tarn_column_set *used,
                               tarn_column_list *out) {
    for (size_t i = 0; i < source->columns.count; i++) {
        const tarn_source_column *column = &source->columns.items[i];
        if (!column->hidden && !tarn_column_set_has(used, column->column.id)) APPEND(q, *out, column->column);
    }
    return TARN_OK;
}

/* Groups by every column that the pivot does not mention. */
static tarn_status build_pivot(const tarn_scope *scope, tarn_plan **out) {
    tarn_query *q = scope->binder->q;
    tarn_select *select = scope->select;
    tarn_column_set used = {0};
    for (size_t i = 0; i < select->aggregates.exprs.count; i++)
        TRY(tarn_column_set_add_used(q, &used, select->aggregates.exprs.items[i]));
    tarn_column_list keys = {0};
    TRY(list_others(q, scope->source, &used, &keys));
    for (size_t i = 0; i < keys.count; i++) {
        tarn_expr *key = tarn_column_reference(q, &keys.items[i]);
        TRY_ALLOC(key, q->err);
        size_t place;
        TRY(tarn_expr_table_add(q, &select->keys, key, keys.items[i].name, &place));
    }
    tarn_lifter lifter = {0};
    *out = scope->source->plan;
    TRY(tarn_build_aggregate(q, select, out, &lifter));
    TRY(tarn_build_project(q, out, &select->keys.columns));
    for (size_t i = 0; i < select->items.count; i++) {
        TRY(tarn_lift(&lifter, &select->items.items[i].expr));
        TRY(tarn_build_define(q, *out, select->outputs.columns.items[i].column, select->items.items[i].expr));
    }
    return TARN_OK;
}

static tarn_status bind_all(tarn_scope *scope, const tarn_ast_exprs *names, tarn_expr_list *out) {
    for (size_t i = 0; i < names->count; i++) {
        tarn_expr *column;
        TRY(tarn_bind_value(scope, names->items[i], &column));
        APPEND(scope->binder->q, *out, column);
    }
    return TARN_OK;
}

tarn_status tarn_bind_pivot(tarn_scope *scope, const tarn_ast_from *from, tarn_plan **out) {
    tarn_expr_list columns = {0};
    TRY(bind_all(scope, &from->pivot.columns, &columns));
    const tarn_ast_exprs *aggregates = &from->pivot.aggregates;
    tarn_select select = {0};
    tarn_scope cells = *scope;
    cells.select = &select;
    cells.clause = TARN_IN_SELECT;
    for (size_t i = 0; i < from->pivot.values.count; i++) {
        const tarn_ast_expr *value = from->pivot.values.items[i];
        const char *name;
        TRY(match_value(scope, &columns, without_alias(value), &cells.pivot_filter));
        TRY(name_value(scope->binder->q, value, &name));
        for (size_t aggregate = 0; aggregate < aggregates->count; aggregate++) {
            cells.operand.syntax = NULL; /* it was bound under the last value's filter */
            TRY(add_cell(&cells, aggregates->items[aggregate], name, aggregates->count == 1));
        }
        TRY(blank_empty_cells(&cells, aggregates));
    }
    return build_pivot(&cells, out);
}

/* The alias of an UNPIVOT's set, or else its columns' names joined by underscores. */
static tarn_status label_set(tarn_query *q, const tarn_ast_unpivot_set *set, tarn_expr **out) {
    const char *label = set->label;
    for (size_t i = 0; !set->label && i < set->columns.count; i++) {
        const tarn_ast_names *names = &set->columns.items[i]->names;
        const char *name = names->items[names->count - 1];
        TRY_ALLOC(label = i ? tarn_arena_printf(&q->arena, "%s_%s", label, name) : name, q->err);
    }
    TRY_ALLOC(*out = tarn_expr_string(q, label, strlen(label)), q->err);
    return TARN_OK;
}

/* Binds the sets' columns, set after set, and finds the type of each value column. */
static tarn_status bind_sets(tarn_scope *scope, const tarn_ast_from *from, tarn_expr_list *values,
                             tarn_column_list *made) {
    tarn_query *q = scope->binder->q;
    const tarn_ast_names *names = &from->unpivot.value_columns;
    for (size_t set = 0; set < from->unpivot.sets.count; set++) {
        const tarn_ast_exprs *columns = &from->unpivot.sets.items[set].columns;
        if (columns->count != names->count)
            return tarn_query_fail(q, from->position, "UNPIVOT_VALUE_SIZE_MISMATCH",
                                   "each set of this UNPIVOT needs %zu columns, not %zu", names->count,
                                   columns->count);
        TRY(bind_all(scope, columns, values));
        for (size_t i = 0; i < names->count; i++) {
            const tarn_type *type = values->items[set * names->count + i]->type, *wider = NULL;
            if (set == 0) APPEND(q, *made, tarn_new_column(q, type, names->items[i]));
            const tarn_type *before = made->items[i].type;
            bool mixes_text =
                (type->id == TARN_STRING) != (before->id == TARN_STRING) && type->id && before->id;
            if (!mixes_text) TRY(tarn_common_type(q, before, type, &wider));
            if (!wider)
                return tarn_query_fail(q, columns->items[i]->position, "UNPIVOT_VALUE_DATA_TYPE_MISMATCH",
                                       "UNPIVOT cannot put %s and %s in one column; cast them first",
                                       tarn_type_name(before).text, tarn_type_name(type).text);
            made->items[i].type = wider;
        }
    }
    return TARN_OK;
}

static tarn_status drop_null_rows(tarn_query *q, const tarn_column_list *made, tarn_plan **plan) {
    tarn_expr_list terms = {0};
    for (size_t i = 0; i < made->count; i++)
        APPEND(q, terms, tarn_expr_not(q, tarn_expr_is_null(q, tarn_column_reference(q, &made->items[i]))));
    return tarn_build_filter(q, plan, tarn_expr_or(q, terms.items, terms.count));
}

tarn_status tarn_bind_unpivot(tarn_scope *scope, const tarn_ast_from *from, tarn_plan **out) {
    tarn_query *q = scope->binder->q;
    tarn_expr_list values = {0};
    tarn_column_list made = {0}, kept = {0};
    TRY(bind_sets(scope, from, &values, &made));
    tarn_column_set used = {0};
    for (size_t i = 0; i < values.count; i++)
        if (values.items[i]->kind == TARN_EXPR_COLUMN)
            TRY(tarn_column_set_add(q, &used, values.items[i]->column.id));
    TRY(list_others(q, scope->source, &used, &kept));

    tarn_plan *expand = tarn_plan_over(q, TARN_PLAN_EXPAND, scope->source->plan);
    TRY_ALLOC(expand, q->err);
    for (size_t i = 0; i < kept.count; i++)
        APPEND(q, expand->columns, tarn_new_column(q, kept.items[i].type, kept.items[i].name));
    APPEND(q, expand->columns, tarn_new_column(q, tarn_type_of(TARN_STRING), from->unpivot.name_column));
    TRY(tarn_columns_append(q, &expand->columns, &made));
    expand->row_count = from->unpivot.sets.count;
    for (size_t set = 0; set < expand->row_count; set++) {
        tarn_expr **row = values.items + set * made.count, *label;
        TRY(tarn_columns_references(q, &kept, &expand->exprs));
        TRY(label_set(q, &from->unpivot.sets.items[set], &label));
        APPEND(q, expand->exprs, label);
        for (size_t i = 0; i < made.count; i++) {
            TRY(tarn_cast(q, &row[i], made.items[i].type, tarn_default_cast_mode(q)));
            APPEND(q, expand->exprs, row[i]);
        }
    }
    *out = expand;
    return from->unpivot.include_nulls ? TARN_OK : drop_null_rows(q, &made, out);
}
