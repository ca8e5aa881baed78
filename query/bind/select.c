/* Binds the clauses of a SELECT, and stacks up its plan. */
#include "bind/select.h"

/* ORDER BY, SORT BY and DISTRIBUTE BY. With one result, sorting each partition is sorting the whole. */
typedef struct {
    tarn_sort_keys order;
    tarn_layout layout;
} ordering;

typedef struct {
    tarn_select select;
    tarn_source source;
    tarn_expr *having, *qualify;
    ordering ordering;
} bound_select;

static tarn_scope in_clause(const tarn_scope *scope, tarn_clause clause) {
    tarn_scope result = *scope;
    result.clause = clause;
    result.inlines_aliases = clause != TARN_IN_SELECT && clause != TARN_IN_ORDER_BY;
    if (clause == TARN_IN_WHERE) result.select = NULL;
    return result;
}

static tarn_status order_by_item(tarn_scope *scope, const tarn_ast_order *order, size_t place,
                                 tarn_sort_keys *out) {
    tarn_expr *key;
    TRY(tarn_select_item_value(scope, place, order->expr->position, &key));
    return tarn_bind_sort_key(scope->binder->q, order, key, out);
}

static tarn_status bind_ordering(tarn_scope *scope, const tarn_ast_query *clauses, ordering *out) {
    tarn_query *q = scope->binder->q;
    const tarn_ast_orders *orders = clauses->order_by.count ? &clauses->order_by : &clauses->sort_by;
    for (size_t i = 0; i < orders->count; i++) {
        const tarn_ast_order *order = &orders->items[i];
        int place;
        TRY(tarn_select_ordinal(scope, order->expr, &place));
        if (place >= 0) {
            TRY(order_by_item(scope, order, (size_t)place, &out->order));
        } else if (orders->count == 1 && tarn_select_is_all(scope, order->expr)) {
            for (size_t item = 0; item < scope->select->items.count; item++)
                TRY(order_by_item(scope, order, item, &out->order));
        } else {
            tarn_expr *key;
            TRY(tarn_bind_value(scope, order->expr, &key));
            TRY(tarn_bind_sort_key(q, order, key, &out->order));
        }
    }
    if (!clauses->distribute_by.count)
        return tarn_bind_layout_hint(scope, &scope->select->syntax->hints, &out->layout);
    out->layout.is_given = true;
    for (size_t i = 0; i < clauses->distribute_by.count; i++) {
        tarn_expr *key;
        TRY(tarn_bind_value(scope, clauses->distribute_by.items[i], &key));
        APPEND(q, out->layout.keys, key);
    }
    return TARN_OK;
}

static tarn_status lift_ordering(const tarn_lifter *lifter, ordering *keys) {
    for (size_t i = 0; i < keys->order.count; i++) TRY(tarn_lift(lifter, &keys->order.items[i].expr));
    for (size_t i = 0; i < keys->layout.keys.count; i++) TRY(tarn_lift(lifter, &keys->layout.keys.items[i]));
    return TARN_OK;
}

static tarn_status build_ordering(tarn_query *q, const ordering *keys, const tarn_column_list *outputs,
                                  tarn_plan **plan) {
    if (keys->layout.is_given) TRY(tarn_build_layout(q, &keys->layout, plan));
    if (keys->order.count) {
        TRY_ALLOC(*plan = tarn_plan_over(q, TARN_PLAN_SORT, *plan), q->err);
        (*plan)->order = keys->order;
    }
    return keys->order.count || keys->layout.is_given ? tarn_build_set_columns(q, *plan, outputs) : TARN_OK;
}

static tarn_status bind_input(tarn_scope *scope, const tarn_ast_select *syntax) {
    tarn_binder *binder = scope->binder;
    tarn_source *source = scope->source;
    if (syntax->from) {
        const tarn_ast_exprs *outer_hints = binder->hints;
        binder->hints = &syntax->hints;
        TRY(tarn_bind_source(binder, scope->outer, syntax->from, source));
        binder->hints = outer_hints;
    } else {
        TRY_ALLOC(source->plan = tarn_build_one_row(binder->q), binder->q->err);
    }
    if (!syntax->where) return TARN_OK;
    tarn_scope where = in_clause(scope, TARN_IN_WHERE);
    tarn_expr *condition;
    TRY(tarn_bind_predicate(&where, syntax->where, TARN_NOT_BOOLEAN, &condition));
    return tarn_build_filter(binder->q, &source->plan, condition);
}

static tarn_status bind_clauses(const tarn_scope *base, const tarn_ast_query *clauses, bound_select *bound) {
    const tarn_ast_select *syntax = bound->select.syntax;
    tarn_scope scope = in_clause(base, TARN_IN_GROUP_BY);
    /* A time window in GROUP BY is bound first, since the select list knows it as `window`. */
    for (size_t i = 0; i < syntax->group_by.count; i++) {
        const tarn_ast_exprs *keys = &syntax->group_by.items[i].exprs;
        tarn_expr *window;
        if (keys->count && tarn_is_time_window(keys->items[0]))
            TRY(tarn_bind_time_window(&scope, keys->items[0], &window));
    }
    scope = in_clause(base, TARN_IN_SELECT);
    TRY(tarn_bind_items(&scope));
    scope = in_clause(base, TARN_IN_GROUP_BY);
    TRY(tarn_bind_group_by(&scope));
    scope = in_clause(base, TARN_IN_HAVING);
    if (syntax->having) TRY(tarn_bind_predicate(&scope, syntax->having, TARN_NOT_BOOLEAN, &bound->having));
    scope = in_clause(base, TARN_IN_QUALIFY);
    if (syntax->qualify) TRY(tarn_bind_predicate(&scope, syntax->qualify, TARN_NOT_BOOLEAN, &bound->qualify));
    scope = in_clause(base, TARN_IN_ORDER_BY);
    return bind_ordering(&scope, clauses, &bound->ordering);
}

static tarn_status build_grouping(tarn_query *q, bound_select *bound, tarn_lifter *lifter, tarn_plan **plan) {
    tarn_select *select = &bound->select;
    if (select->session.start) TRY(tarn_build_sessions(q, select, plan));
    TRY(tarn_build_aggregate(q, select, plan, lifter));
    for (size_t i = 0; i < select->generators.count; i++)
        TRY(tarn_lift(lifter, &select->generators.items[i].call));
    for (size_t i = 0; i < select->items.count; i++) {
        tarn_select_item *item = &select->items.items[i];
        /* An item that builds on aliases is itself a key if GROUP BY names it. */
        if (item->inlined != item->expr)
            for (size_t key = 0; key < select->keys.exprs.count; key++)
                if (select->keys.exprs.items[key] == item->inlined) item->expr = item->inlined;
        TRY(tarn_lift(lifter, &item->expr));
    }
    if (bound->qualify) TRY(tarn_lift(lifter, &bound->qualify));

    tarn_lifter after = *lifter;
    after.error_class = "UNRESOLVED_COLUMN";
    TRY(lift_ordering(&after, &bound->ordering));
    if (!bound->having) return TARN_OK;
    TRY(tarn_lift(&after, &bound->having));
    return tarn_build_filter(q, plan, bound->having);
}

/* Window functions see the rows that generators make, unless it is a generator that reads one. */
static tarn_status build_generators(tarn_query *q, const tarn_select *select, bool after_windows,
                                    tarn_plan **plan) {
    bool reads_window = false;
    for (size_t i = 0; i < select->generators.count; i++) {
        reads_window |= tarn_expr_reads_any(select->generators.items[i].call, &select->windowed);
        if (reads_window == after_windows) TRY(tarn_build_generate(q, plan, &select->generators.items[i]));
    }
    return TARN_OK;
}

/* Computes the items, with a PROJECT for each level. */
static tarn_status build_items(tarn_query *q, const tarn_select *select, bool keeps_input,
                               tarn_column_list *outputs, tarn_plan **plan) {
    size_t last_level = 0;
    for (size_t i = 0; i < select->items.count; i++) {
        last_level = MAX(last_level, select->items.items[i].level);
        APPEND(q, *outputs, select->outputs.columns.items[i].column);
    }
    for (size_t level = 0; level <= last_level; level++) {
        bool is_final = level == last_level && !keeps_input;
        TRY(tarn_build_project(q, plan, is_final ? &(tarn_column_list){0} : NULL));
        for (size_t i = 0; i < outputs->count; i++) {
            const tarn_select_item *item = &select->items.items[i];
            if (item->level == level) TRY(tarn_build_define(q, *plan, outputs->items[i], item->expr));
            if (item->level < level && is_final) TRY(tarn_build_pass(q, *plan, outputs->items[i]));
        }
    }
    return TARN_OK;
}

/* After DISTINCT, a sort key can be built only from the items. */
static tarn_status build_distinct(tarn_query *q, bound_select *bound, const tarn_plan *input,
                                  tarn_column_list *outputs, tarn_plan **plan) {
    const tarn_select *select = &bound->select;
    if (!outputs->count) return TARN_OK;
    for (size_t i = 0; i < outputs->count; i++)
        if (tarn_type_holds_map(outputs->items[i].type))
            return tarn_query_fail(q, select->items.items[i].position,
                                   "UNSUPPORTED_FEATURE.SET_OPERATION_ON_MAP_TYPE",
                                   "DISTINCT cannot compare the maps in `%s`", outputs->items[i].name);
    TRY(tarn_build_distinct(q, plan));
    tarn_expr_table items = {0};
    tarn_lifter lifter = {.q = q,
                          .keys = &items,
                          .error_class = "UNRESOLVED_COLUMN",
                          .advice = "is not in the select list, so it cannot order a SELECT DISTINCT"};
    TRY(tarn_column_set_add_list(q, &lifter.inputs, &input->columns));
    for (size_t i = 0; i < outputs->count; i++) {
        size_t place;
        TRY(tarn_expr_table_add(q, &items, select->items.items[i].expr, NULL, &place));
        items.columns.items[place] = (*plan)->columns.items[i];
        tarn_expr *kept = tarn_plan_column_expr(q, *plan, i);
        TRY_ALLOC(kept, q->err);
        TRY(tarn_column_map_put(q, &lifter.replacements, outputs->items[i].id, kept));
        outputs->items[i] = (*plan)->columns.items[i];
    }
    return lift_ordering(&lifter, &bound->ordering);
}

static tarn_status build_plan(const tarn_scope *scope, bound_select *bound, tarn_plan **plan) {
    tarn_query *q = scope->binder->q;
    tarn_select *select = &bound->select;
    tarn_lifter lifter = {0};
    bool is_grouped = select->is_grouped || select->aggregated.count || bound->having;
    if (is_grouped) TRY(build_grouping(q, bound, &lifter, plan));
    TRY(build_generators(q, select, false, plan));
    TRY(tarn_build_windows(q, select, is_grouped ? &lifter : NULL, plan));
    TRY(build_generators(q, select, true, plan));
    if (bound->qualify) TRY(tarn_build_filter(q, plan, bound->qualify));

    const tarn_plan *input = *plan;
    bool is_ordered = bound->ordering.order.count || bound->ordering.layout.is_given;
    tarn_column_list outputs = {0};
    TRY(build_items(q, select, is_ordered && !select->syntax->distinct, &outputs, plan));
    if (select->syntax->distinct) TRY(build_distinct(q, bound, input, &outputs, plan));

    return build_ordering(q, &bound->ordering, &outputs, plan);
}

tarn_status tarn_bind_select(tarn_binder *binder, tarn_scope *outer, const tarn_ast_select *syntax,
                             const tarn_ast_query *clauses, tarn_plan **out) {
    bound_select *bound;
    NEW(bound, 1, &binder->q->arena, binder->q->err);
    bound->select.syntax = syntax;
    tarn_scope scope = {.binder = binder, .outer = outer, .source = &bound->source, .select = &bound->select};
    TRY(bind_input(&scope, syntax));
    TRY(bind_clauses(&scope, clauses, bound));
    *out = bound->source.plan;
    return build_plan(&scope, bound, out);
}

static const char *table_name(const tarn_ast_from *from) {
    if (!from) return NULL;
    const tarn_ast_names *parts = &from->table.parts;
    return from->alias || !parts->count ? from->alias : parts->items[parts->count - 1];
}

/* The columns of a set operation can still be named through the tables of its first query. */
static const char *first_qualifier(const tarn_ast_query *query, size_t column) {
    while (query->inputs.count) query = query->inputs.items[0];
    if (query->kind != TARN_AST_SELECT) return NULL;
    const tarn_ast_exprs *items = &query->select->items;
    const tarn_ast_expr *item = items->items[MIN(column, items->count - 1)];
    return item->kind == TARN_AST_NAME && item->names.count == 2 ? item->names.items[0]
                                                                 : table_name(query->select->from);
}

tarn_status tarn_bind_ordering(tarn_binder *binder, tarn_scope *outer, const tarn_ast_query *clauses,
                               tarn_plan **plan) {
    if (!clauses->order_by.count && !clauses->sort_by.count && !clauses->distribute_by.count) return TARN_OK;
    tarn_query *q = binder->q;
    static const tarn_ast_select no_clauses;
    bound_select *bound;
    NEW(bound, 1, &q->arena, q->err);
    bound->select.syntax = &no_clauses;
    const tarn_column_list *columns = &(*plan)->columns;
    bound->source.plan = *plan;
    for (size_t i = 0; i < columns->count; i++) {
        TRY(tarn_source_add(q, &bound->source,
                            (tarn_source_column){columns->items[i], .table = first_qualifier(clauses, i)}));
        tarn_select_item item = {
            .expr = tarn_plan_column_expr(q, *plan, i), .work = 1, .repeats = columns->items[i].repeats};
        TRY(tarn_select_add_item(q, &bound->select, item, columns->items[i].name));
    }
    tarn_scope scope = {.binder = binder, .outer = outer, .source = &bound->source, .select = &bound->select};
    TRY(bind_clauses(&scope, clauses, bound));
    return build_plan(&scope, bound, plan);
}
