/* session_window(time, gap) in GROUP BY. Each row opens a span from its time to its time plus the gap. Among
 * rows whose other keys are equal, spans that overlap or touch are one session. */
#include "bind/select.h"

typedef struct {
    tarn_query *q;
    tarn_plan **plan;
    tarn_expr_list partition;
    tarn_expr *time;
} session_planner;

/* Adds max(value) over the partition: over all of it, or in time order up to `last`. */
static tarn_status add_maximum(const session_planner *planner, tarn_expr *value, tarn_frame_edge last,
                               tarn_expr **out) {
    tarn_query *q = planner->q;
    TRY_ALLOC(value, q->err);
    tarn_plan *node = tarn_plan_over(q, TARN_PLAN_WINDOW, *planner->plan);
    TRY_ALLOC(node, q->err);
    for (size_t i = 0; i < planner->partition.count; i++) APPEND(q, node->exprs, planner->partition.items[i]);
    if (last.kind != TARN_UNBOUNDED_FOLLOWING) APPEND(q, node->order, (tarn_sort_key){planner->time});
    tarn_plan_column column = tarn_new_column(q, value->type, "session_edge");
    tarn_window_call call = {.column = column.id,
                             .is_range = last.kind == TARN_CURRENT_ROW,
                             .start.kind = TARN_UNBOUNDED_PRECEDING,
                             .end = last};
    TRY(tarn_call_function(q, "max", &value, 1, 0, &call.function));
    APPEND(q, node->windows, call);
    APPEND(q, node->columns, column);
    *planner->plan = node;
    TRY_ALLOC(*out = tarn_last_column(q, node), q->err);
    return TARN_OK;
}

tarn_status tarn_build_sessions(tarn_query *q, const tarn_select *select, tarn_plan **plan) {
    const tarn_session_window *session = &select->session;
    session_planner planner = {.q = q, .plan = plan, .time = session->start};
    tarn_column_set own = {0};
    TRY(tarn_column_set_add(q, &own, session->column.id));
    for (size_t i = 0; i < select->keys.exprs.count; i++)
        if (!tarn_expr_reads_any(select->keys.exprs.items[i], &own))
            APPEND(q, planner.partition, select->keys.exprs.items[i]);
    TRY(tarn_build_filter(q, plan, tarn_expr_compare(q, TARN_LT, session->start, session->end)));

    tarn_expr *reached;
    tarn_named_expr ends[] = {{.name = "start"}, {.name = "end"}};
    TRY(add_maximum(&planner, session->end, (tarn_frame_edge){TARN_PRECEDING, 1}, &reached));
    tarn_expr *opening = tarn_expr_if(q, tarn_expr_compare(q, TARN_LE, session->start, reached),
                                      tarn_expr_null(q, session->start->type), session->start);
    TRY(add_maximum(&planner, opening, (tarn_frame_edge){TARN_CURRENT_ROW}, &ends[0].expr));
    APPEND(q, planner.partition, ends[0].expr);
    TRY(add_maximum(&planner, session->end, (tarn_frame_edge){TARN_UNBOUNDED_FOLLOWING}, &ends[1].expr));

    tarn_expr *span;
    TRY(tarn_bind_struct(q, &(tarn_named_exprs){ends, 2}, 0, &span));
    TRY(tarn_build_project(q, plan, NULL));
    return tarn_build_define(q, *plan, session->column, span);
}

static tarn_status bind_span(const tarn_scope *scope, const tarn_ast_expr *call, tarn_session_window *out) {
    tarn_query *q = scope->binder->q;
    if (call->args.count != 2)
        return tarn_query_fail(q, call->position, "WRONG_NUM_ARGS", "use session_window(time, gap)");
    tarn_scope rows = {.binder = scope->binder, .outer = scope->outer, .source = scope->source};
    tarn_expr *gap;
    TRY(tarn_bind_window_time(scope, call, &out->start));
    TRY(tarn_bind_value(&rows, call->args.items[1], &gap));
    if (gap->type->id == TARN_STRING) TRY(tarn_cast(q, &gap, tarn_type_of(TARN_INTERVAL), TARN_CAST_ANSI));
    return tarn_call_function(q, "+", (tarn_expr *[]){out->start, gap}, 2, call->position, &out->end);
}

tarn_status tarn_bind_session_window(tarn_scope *scope, const tarn_ast_expr *call, tarn_expr **out) {
    tarn_query *q = scope->binder->q;
    tarn_session_window *session = scope->select ? &scope->select->session : NULL;
    if (!session || scope->in_aggregate || (!session->start && scope->clause != TARN_IN_GROUP_BY))
        return tarn_query_fail(q, call->position, "UNSUPPORTED_EXPR_FOR_OPERATOR",
                               "session_window belongs in GROUP BY");
    tarn_session_window span = {0};
    TRY(bind_span(scope, call, &span));
    if (!session->start) {
        tarn_field fields[] = {{"start", span.start->type}, {"end", span.start->type}};
        const tarn_type *type = tarn_type_nested(&q->arena, TARN_STRUCT, fields, 2);
        TRY_ALLOC(type, q->err);
        span.column = tarn_new_column(q, type, call->name);
        *session = span;
    } else if (!tarn_expr_equal(session->end, span.end)) {
        return tarn_query_fail(q, call->position, "MULTIPLE_TIME_WINDOWS",
                               "a SELECT can have only one session window");
    }
    TRY_ALLOC(*out = tarn_column_reference(q, &session->column), q->err);
    return TARN_OK;
}
