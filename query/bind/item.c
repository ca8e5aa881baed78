/* The select list, and references to its items by name or by position. */
#include <strings.h>

#include "bind/select.h"

/* The most nodes that an item built from other items may have where it has to be written out. */
#define MAX_INLINED_WORK 5000

tarn_status tarn_select_add_item(tarn_query *q, tarn_select *select, tarn_select_item item,
                                 const char *name) {
    TRY_ALLOC(item.expr, q->err);
    item.inlined = item.expr;
    if (select->alias_work) TRY(tarn_expr_substitute(q, &item.inlined, &select->definitions));
    item.work = MIN(item.work + select->alias_work, SIZE_MAX >> 32);
    tarn_plan_column column = tarn_new_column(q, item.expr->type, name);
    const tarn_source_column *last = tarn_source_named(&select->outputs, name);
    column.repeats =
        last && !item.has_alias &&
        (item.repeats ||
         tarn_expr_equal(item.expr, select->items.items[last - select->outputs.columns.items].expr));
    item.level = select->alias_level;
    APPEND(q, select->items, item);
    TRY(tarn_source_add(q, &select->outputs, (tarn_source_column){column}));
    return tarn_column_map_put(q, &select->definitions, column.id, item.inlined);
}

static tarn_status add_star(tarn_scope *scope, const tarn_ast_expr *star) {
    tarn_named_exprs values = {0};
    TRY(tarn_bind_star(scope, star, &values));
    for (size_t i = 0; i < values.count; i++) {
        tarn_select_item item = {.expr = values.items[i].expr,
                                 .work = 1,
                                 .position = star->position,
                                 .repeats = values.items[i].repeats};
        TRY(tarn_select_add_item(scope->binder->q, scope->select, item, values.items[i].name));
    }
    return TARN_OK;
}

static tarn_status add_generator(tarn_scope *scope, const tarn_ast_expr *call,
                                 const tarn_ast_names *aliases) {
    tarn_query *q = scope->binder->q;
    tarn_scope early = *scope;
    early.inlines_aliases = true;
    tarn_generator_call generator;
    TRY(tarn_bind_generator(&early, call, aliases, &generator));
    APPEND(q, scope->select->generators, generator);
    for (size_t i = 0; i < generator.made.count; i++) {
        const tarn_plan_column *made = &generator.made.items[i];
        tarn_select_item item = {
            .expr = tarn_column_reference(q, made), .work = 1, .position = call->position, .has_alias = true};
        TRY(tarn_select_add_item(q, scope->select, item, made->name));
    }
    return TARN_OK;
}

static tarn_status bind_item(tarn_scope *scope, const tarn_ast_expr *syntax) {
    if (syntax->kind == TARN_AST_STAR) return add_star(scope, syntax);
    bool has_alias = syntax->kind == TARN_AST_ALIAS;
    const tarn_ast_expr *value = has_alias ? syntax->args.items[0] : syntax;
    if (tarn_is_generator_call(value))
        return add_generator(scope, value, has_alias ? &syntax->names : &(tarn_ast_names){0});

    size_t work_before = scope->binder->work;
    tarn_select_item item = {.position = value->position, .has_alias = has_alias};
    TRY(tarn_bind_value(scope, syntax, &item.expr));
    item.work = scope->binder->work - work_before;
    const char *name = has_alias ? syntax->names.items[0] : NULL;
    if (!name) TRY(tarn_bind_column_name(scope, syntax, &name));
    return tarn_select_add_item(scope->binder->q, scope->select, item, name);
}

tarn_status tarn_bind_items(tarn_scope *scope) {
    const tarn_ast_exprs *items = &scope->select->syntax->items;
    for (size_t i = 0; i < items->count; i++) {
        scope->select->alias_work = scope->select->alias_level = 0;
        TRY(bind_item(scope, items->items[i]));
    }
    return TARN_OK;
}

tarn_status tarn_select_item_value(tarn_scope *scope, size_t place, tarn_position position, tarn_expr **out) {
    tarn_query *q = scope->binder->q;
    tarn_select *select = scope->select;
    const tarn_select_item *item = &select->items.items[place];
    const tarn_plan_column *column = &select->outputs.columns.items[place].column;
    /* A constant is written out anywhere, as some functions take only constants. */
    if (!scope->inlines_aliases && item->inlined->kind != TARN_EXPR_CONSTANT) {
        select->alias_work += item->work;
        select->alias_level = MAX(select->alias_level, item->level + 1);
        TRY_ALLOC(*out = tarn_column_reference(q, column), q->err);
        return TARN_OK;
    }
    if (item->inlined != item->expr && item->work > MAX_INLINED_WORK)
        return tarn_query_fail(q, position, "STATEMENT_TOO_COMPLEX",
                               "`%s` builds on too many aliases to be used here; move it into a subquery",
                               column->name);
    if (scope->in_aggregate && tarn_expr_reads_any(item->inlined, &select->aggregated))
        return tarn_query_fail(q, position, "NESTED_AGGREGATE_FUNCTION",
                               "`%s` is an aggregate, so it cannot be the argument of another", column->name);
    bool precedes_windows =
        scope->in_aggregate || scope->clause == TARN_IN_HAVING || scope->clause == TARN_IN_GROUP_BY;
    if (precedes_windows && tarn_expr_reads_any(item->inlined, &select->windowed))
        return tarn_query_fail(q, position, "UNSUPPORTED_EXPR_FOR_OPERATOR",
                               "`%s` holds a window function, which is computed after grouping and HAVING",
                               column->name);
    *out = item->inlined;
    return tarn_bind_add_work(scope->binder, item->work, position);
}

tarn_status tarn_select_ordinal(const tarn_scope *scope, const tarn_ast_expr *syntax, int *place) {
    *place = -1;
    if (syntax->kind != TARN_AST_LITERAL || syntax->type->id != TARN_INT || syntax->value.is_null)
        return TARN_OK;
    int64_t ordinal = (int64_t)syntax->value.integer;
    size_t count = scope->select->items.count;
    if (ordinal < 1 || (size_t)ordinal > count)
        return tarn_query_fail(
            scope->binder->q, syntax->position,
            scope->clause == TARN_IN_GROUP_BY ? "GROUP_BY_POS_OUT_OF_RANGE" : "ORDER_BY_POS_OUT_OF_RANGE",
            "position %" PRId64 " is not in the select list, which has %zu items", ordinal, count);
    *place = (int)ordinal - 1;
    return TARN_OK;
}

bool tarn_select_is_all(const tarn_scope *scope, const tarn_ast_expr *syntax) {
    return syntax->kind == TARN_AST_NAME && syntax->names.count == 1 &&
           strcasecmp(syntax->names.items[0], "all") == 0 && !tarn_source_named(scope->source, "all") &&
           !tarn_source_named(&scope->select->outputs, "all");
}
