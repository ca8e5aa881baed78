/* Window functions: their frames, and one WINDOW node for each distinct partition and order. */
#include <strings.h>

#include "bind/bind.h"
#include "bind/select.h"

static tarn_status find_definition(const tarn_scope *scope, const tarn_ast_window **window) {
    const tarn_ast_select *select = scope->select->syntax;
    for (size_t hops = 0; (*window)->reference; hops++) {
        const tarn_ast_window *found = NULL;
        for (size_t i = 0; select && i < select->windows.count; i++)
            if (strcasecmp(select->windows.items[i].name, (*window)->reference) == 0)
                found = select->windows.items[i].window;
        if (!found || hops > select->windows.count)
            return tarn_query_fail(scope->binder->q, (*window)->position, "MISSING_WINDOW_SPECIFICATION",
                                   "no WINDOW clause defines `%s`", (*window)->reference);
        *window = found;
    }
    return TARN_OK;
}

static tarn_status bind_range_edge(tarn_query *q, const tarn_ast_edge *syntax, const tarn_sort_keys *order,
                                   tarn_frame_edge *out) {
    tarn_position position = syntax->offset->position;
    if (order->count != 1)
        return tarn_query_fail(q, position,
                               order->count ? "DATATYPE_MISMATCH.RANGE_FRAME_MULTI_ORDER"
                                            : "DATATYPE_MISMATCH.RANGE_FRAME_WITHOUT_ORDER",
                               "a RANGE with an offset needs exactly one ORDER BY key");
    const tarn_sort_key *key = &order->items[0];
    tarn_expr *args[2] = {key->expr};
    TRY(tarn_bind_constant(q, syntax->offset, &args[1]));
    const tarn_type *type = key->expr->type, *offset = args[1]->type;
    bool is_interval = offset->id >= TARN_YEAR_MONTH && offset->id <= TARN_INTERVAL;
    bool fits = tarn_type_is_numeric(type) ? tarn_type_is_numeric(offset)
                : type->id == TARN_DATE    ? is_interval || tarn_type_is_integer(offset)
                                           : is_interval && type->id > TARN_DATE && type->id < TARN_INTERVAL;
    if (!fits || tarn_expr_is_null_constant(args[1]))
        return tarn_query_fail(q, position, "DATATYPE_MISMATCH.RANGE_FRAME_INVALID_TYPE",
                               "a RANGE over %s cannot have this offset of type %s",
                               tarn_type_name(type).text, tarn_type_name(offset).text);
    /* Spark casts the offset to the key's type, which drops a fraction. */
    if (tarn_type_is_integer(type)) TRY(tarn_cast(q, &args[1], tarn_type_of(TARN_BIGINT), TARN_CAST_ANSI));
    if (type->id == TARN_DATE && !is_interval)
        TRY(tarn_cast(q, &args[1], tarn_type_of(TARN_INT), TARN_CAST_ANSI));
    bool subtracts = (syntax->kind == TARN_AST_PRECEDING) != key->descending;
    return tarn_call_function(q, subtracts ? "-" : "+", args, 2, position, &out->value);
}

static tarn_status bind_edge(tarn_binder *binder, const tarn_ast_edge *syntax, tarn_select_window *window,
                             tarn_frame_edge *out) {
    static const tarn_frame_edge_kind kinds[] = {[TARN_AST_UNBOUNDED_PRECEDING] = TARN_UNBOUNDED_PRECEDING,
                                                 [TARN_AST_PRECEDING] = TARN_PRECEDING,
                                                 [TARN_AST_CURRENT_ROW] = TARN_CURRENT_ROW,
                                                 [TARN_AST_FOLLOWING] = TARN_FOLLOWING,
                                                 [TARN_AST_UNBOUNDED_FOLLOWING] = TARN_UNBOUNDED_FOLLOWING};
    tarn_query *q = binder->q;
    out->kind = kinds[syntax->kind];
    if (!syntax->offset) return TARN_OK;
    if (window->call.is_range) return bind_range_edge(q, syntax, &window->order, out);
    tarn_expr *offset;
    TRY(tarn_bind_constant(q, syntax->offset, &offset));
    bool is_count = tarn_type_is_integer(offset->type) && !tarn_expr_is_null_constant(offset);
    tarn_i128 rows = is_count ? tarn_vector_get(offset->constant, 0).integer : 0;
    if (!is_count || rows > INT32_MAX || rows < -INT32_MAX)
        return tarn_query_fail(q, syntax->offset->position,
                               "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE",
                               "the offset of ROWS must be an int");
    if (rows < 0) out->kind = out->kind == TARN_PRECEDING ? TARN_FOLLOWING : TARN_PRECEDING;
    out->rows = (int64_t)(rows < 0 ? -rows : rows);
    return TARN_OK;
}

/* An edge may be of a wider type than the key, as a date less some hours is. */
static tarn_status widen_range(tarn_query *q, tarn_select_window *window) {
    tarn_expr **values[] = {&window->call.start.value, &window->call.end.value, &window->order.items[0].expr};
    const tarn_type *type = (*values[2])->type;
    for (size_t i = 0; i < 2; i++) {
        const tarn_type *wider = NULL;
        if (*values[i]) TRY(tarn_common_type(q, type, (*values[i])->type, &wider));
        if (wider) type = wider;
    }
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (*values[i]) TRY(tarn_cast(q, values[i], type, TARN_CAST_ANSI));
    return TARN_OK;
}

static int64_t row_offset(const tarn_frame_edge *edge) {
    if (edge->kind == TARN_UNBOUNDED_PRECEDING) return INT64_MIN;
    if (edge->kind == TARN_UNBOUNDED_FOLLOWING) return INT64_MAX;
    return edge->kind == TARN_PRECEDING ? -edge->rows : edge->rows;
}

static tarn_status bind_frame(tarn_binder *binder, const tarn_ast_window *syntax,
                              tarn_select_window *window) {
    tarn_window_call *call = &window->call;
    if (!syntax->has_frame) {
        call->is_range = window->order.count > 0;
        call->start.kind = TARN_UNBOUNDED_PRECEDING;
        call->end.kind = call->is_range ? TARN_CURRENT_ROW : TARN_UNBOUNDED_FOLLOWING;
        return TARN_OK;
    }
    call->is_range = syntax->is_range;
    TRY(bind_edge(binder, &syntax->start, window, &call->start));
    TRY(bind_edge(binder, &syntax->end, window, &call->end));
    if (call->start.kind == TARN_UNBOUNDED_FOLLOWING || call->end.kind == TARN_UNBOUNDED_PRECEDING ||
        row_offset(&call->start) > row_offset(&call->end))
        return tarn_query_fail(binder->q, syntax->position,
                               "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON",
                               "the frame starts after it ends");
    return call->start.value || call->end.value ? widen_range(binder->q, window) : TARN_OK;
}

static tarn_status bind_definition(tarn_scope *scope, const tarn_ast_window *syntax,
                                   tarn_select_window *out) {
    tarn_query *q = scope->binder->q;
    for (size_t i = 0; i < syntax->partition_by.count; i++) {
        tarn_expr *key;
        TRY(tarn_bind_value(scope, syntax->partition_by.items[i], &key));
        if (key->kind != TARN_EXPR_CONSTANT) APPEND(q, out->partition, key);
    }
    for (size_t i = 0; i < syntax->order_by.count; i++) {
        tarn_expr *key;
        TRY(tarn_bind_value(scope, syntax->order_by.items[i].expr, &key));
        TRY(tarn_bind_sort_key(q, &syntax->order_by.items[i], key, &out->order));
    }
    return bind_frame(scope->binder, syntax, out);
}

static tarn_status check_call(const tarn_scope *scope, const tarn_ast_expr *call,
                              const tarn_function *function) {
    tarn_query *q = scope->binder->q;
    if (!scope->select || scope->in_aggregate || scope->clause == TARN_IN_GROUP_BY ||
        scope->clause == TARN_IN_HAVING || scope->pivot_filter || scope->in_named_window)
        return tarn_query_fail(q, call->position,
                               scope->clause == TARN_IN_WHERE ? "INVALID_WHERE_CONDITION"
                                                              : "UNSUPPORTED_EXPR_FOR_OPERATOR",
                               "a window function is not allowed here; compute it in a subquery");
    if (function->kind == TARN_SCALAR)
        return tarn_query_fail(q, call->position, "UNSUPPORTED_EXPR_FOR_WINDOW",
                               "%s is neither an aggregate nor a window function, so it takes no OVER",
                               call->name);
    if (call->call.distinct)
        return tarn_query_fail(
            q, call->position, "DISTINCT_WINDOW_FUNCTION_UNSUPPORTED",
            "a window function cannot be DISTINCT; size(collect_set(x) OVER ...) counts values");
    return TARN_OK;
}

static tarn_status check_definition(tarn_query *q, const tarn_ast_expr *call, const tarn_ast_window *syntax) {
    if (!syntax->order_by.count)
        return tarn_query_fail(q, call->position, "WINDOW_FUNCTION_FRAME_NOT_ORDERED",
                               "%s needs an ORDER BY in its window", call->name);
    bool is_running =
        syntax->start.kind == TARN_AST_UNBOUNDED_PRECEDING && syntax->end.kind == TARN_AST_CURRENT_ROW;
    if (syntax->has_frame && !is_running && strcmp(call->name, "nth_value") != 0)
        return tarn_query_fail(q, call->position, "WINDOW_FUNCTION_AND_FRAME_MISMATCH",
                               "%s does not take a frame", call->name);
    return TARN_OK;
}

typedef struct {
    tarn_select *select;
    tarn_select_window window;
} pending_window;

static tarn_status set_aside(tarn_query *q, tarn_expr **expr, void *context) {
    if ((*expr)->kind != TARN_EXPR_AGGREGATE) return TARN_OK;
    const pending_window *pending = context;
    tarn_select_window window = pending->window;
    window.column = tarn_new_column(q, (*expr)->type, (*expr)->call.function->name);
    window.call.column = window.column.id;
    window.call.function = *expr;
    APPEND(q, pending->select->windows, window);
    TRY_ALLOC(*expr = tarn_column_reference(q, &window.column), q->err);
    return tarn_column_set_add(q, &pending->select->windowed, window.column.id);
}

static size_t find_level(const tarn_select *select, const tarn_select_window *window, const tarn_expr *call) {
    bool is_nested = tarn_expr_reads_any(call, &select->windowed);
    for (size_t i = 0; i < window->partition.count; i++)
        is_nested |= tarn_expr_reads_any(window->partition.items[i], &select->windowed);
    for (size_t i = 0; i < window->order.count; i++)
        is_nested |= tarn_expr_reads_any(window->order.items[i].expr, &select->windowed);
    size_t level = 0;
    for (size_t i = 0; is_nested && i < select->windows.count; i++)
        level = MAX(level, select->windows.items[i].level + 1);
    return level;
}

tarn_status tarn_bind_window(tarn_scope *scope, const tarn_ast_expr *call, const tarn_function *function,
                             tarn_expr **out) {
    tarn_query *q = scope->binder->q;
    TRY(check_call(scope, call, function));
    const tarn_ast_window *syntax = call->call.over;
    TRY(find_definition(scope, &syntax));
    if (function->kind == TARN_WINDOW) TRY(check_definition(q, call, syntax));

    tarn_scope inner = *scope;
    inner.inlines_aliases = true;
    inner.lambda = NULL;
    TRY(tarn_bind_plain_call(&inner, call, function, out));
    if (call->call.filter) {
        tarn_expr *filter;
        TRY(tarn_bind_predicate(&inner, call->call.filter, TARN_NOT_BOOLEAN, &filter));
        TRY(tarn_filter_aggregates(q, out, filter));
    }
    pending_window pending = {.select = scope->select};
    inner.in_named_window = syntax != call->call.over;
    TRY(bind_definition(&inner, syntax, &pending.window));
    pending.window.level = find_level(scope->select, &pending.window, *out);
    return tarn_expr_rewrite(q, out, set_aside, &pending);
}

static bool shares_node(const tarn_select_window *a, const tarn_select_window *b) {
    if (a->level != b->level || a->partition.count != b->partition.count || a->order.count != b->order.count)
        return false;
    for (size_t i = 0; i < a->partition.count; i++)
        if (!tarn_expr_equal(a->partition.items[i], b->partition.items[i])) return false;
    for (size_t i = 0; i < a->order.count; i++) {
        const tarn_sort_key *x = &a->order.items[i], *y = &b->order.items[i];
        if (x->descending != y->descending || x->nulls_first != y->nulls_first ||
            !tarn_expr_equal(x->expr, y->expr))
            return false;
    }
    return true;
}

static tarn_status lift_slot(UNUSED tarn_query *q, tarn_expr **expr, void *lifter) {
    return tarn_lift(lifter, expr);
}

/* Builds the node of the window at `first`, for it and all later ones that can share it. */
static tarn_status build_node(tarn_query *q, const tarn_select *select, size_t first, bool *is_built,
                              tarn_plan **plan) {
    const tarn_select_window *leader = &select->windows.items[first];
    tarn_plan *node = tarn_plan_over(q, TARN_PLAN_WINDOW, *plan);
    TRY_ALLOC(node, q->err);
    for (size_t i = 0; i < leader->partition.count; i++) APPEND(q, node->exprs, leader->partition.items[i]);
    for (size_t i = 0; i < leader->order.count; i++) APPEND(q, node->order, leader->order.items[i]);
    for (size_t i = first; i < select->windows.count; i++) {
        const tarn_select_window *window = &select->windows.items[i];
        if (is_built[i] || !shares_node(leader, window)) continue;
        is_built[i] = true;
        APPEND(q, node->windows, window->call);
        APPEND(q, node->columns, window->column);
    }
    *plan = node;
    return TARN_OK;
}

tarn_status tarn_build_windows(tarn_query *q, tarn_select *select, const tarn_lifter *lifter,
                               tarn_plan **plan) {
    size_t count = select->windows.count, last_level = 0;
    if (!count) return TARN_OK;
    bool *is_built;
    NEW(is_built, count, &q->arena, q->err);
    for (size_t i = 0; i < count; i++) last_level = MAX(last_level, select->windows.items[i].level);
    for (size_t level = 0; level <= last_level; level++) {
        for (size_t i = 0; i < count; i++) {
            if (is_built[i] || select->windows.items[i].level != level) continue;
            TRY(build_node(q, select, i, is_built, plan));
            if (lifter) TRY(tarn_plan_each_expr(q, *plan, lift_slot, (void *)lifter));
        }
    }
    return TARN_OK;
}
