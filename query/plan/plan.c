/* Building and walking plans. */
#include "plan/plan.h"

#include "plan/relation.h"

bool tarn_plan_picks(const tarn_plan *plan) {
    switch (plan->kind) {
    case TARN_PLAN_SCAN:
    case TARN_PLAN_FILTER:
    case TARN_PLAN_JOIN:
    case TARN_PLAN_SORT:
    case TARN_PLAN_LIMIT:
    case TARN_PLAN_WINDOW:
    case TARN_PLAN_GENERATE:
    case TARN_PLAN_WITH:
    case TARN_PLAN_REPARTITION: return true;
    default: return false;
    }
}

tarn_status tarn_columns_append(tarn_query *q, tarn_column_list *list, const tarn_column_list *more) {
    for (size_t i = 0; i < more->count; i++) PUSH(*list, &q->arena, q->err, more->items[i]);
    return TARN_OK;
}

static tarn_status add_column(tarn_query *q, tarn_column_list *list, tarn_plan_column column) {
    PUSH(*list, &q->arena, q->err, column);
    return TARN_OK;
}

tarn_status tarn_plan_available(tarn_query *q, const tarn_plan *plan, tarn_column_list *out) {
    *out = (tarn_column_list){0};
    size_t first = plan->kind == TARN_PLAN_WITH, end = plan->child_count;
    if (plan->kind == TARN_PLAN_JOIN && !tarn_join_gives_right(plan->join.kind)) end = 1;
    for (size_t i = first; i < end; i++) TRY(tarn_columns_append(q, out, &plan->children[i]->columns));
    switch (plan->kind) {
    case TARN_PLAN_SCAN:
        for (size_t i = 0; i < plan->scan.reads.count; i++)
            TRY(add_column(q, out, plan->scan.reads.items[i].column));
        return TARN_OK;
    case TARN_PLAN_JOIN:
        if (plan->join.kind != TARN_JOIN_MARK) return TARN_OK;
        return add_column(q, out, (tarn_plan_column){plan->join.mark, tarn_type_of(TARN_BOOLEAN), "exists"});
    case TARN_PLAN_WINDOW:
        for (size_t i = 0; i < plan->windows.count; i++) {
            const tarn_window_call *call = &plan->windows.items[i];
            TRY(add_column(q, out, (tarn_plan_column){call->column, call->function->type, "window"}));
        }
        return TARN_OK;
    case TARN_PLAN_GENERATE: return tarn_columns_append(q, out, &plan->generate.made);
    default: return TARN_OK;
    }
}

static tarn_plan *bare_node(tarn_query *q, tarn_plan_kind kind, tarn_plan *const *children, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!children[i]) return NULL;
    tarn_plan *plan = tarn_arena_alloc(&q->arena, 1, sizeof *plan);
    if (!plan || !(plan->children = tarn_arena_copy(&q->arena, children, count, sizeof *children)))
        return NULL;
    plan->kind = kind;
    plan->child_count = count;
    if (kind == TARN_PLAN_SORT || kind == TARN_PLAN_LIMIT) plan->limit.count = -1;
    return plan;
}

tarn_plan *tarn_plan_new(tarn_query *q, tarn_plan_kind kind, tarn_plan *const *children, size_t count) {
    tarn_plan *plan = bare_node(q, kind, children, count);
    return !plan || (tarn_plan_picks(plan) && tarn_plan_available(q, plan, &plan->columns)) ? NULL : plan;
}

tarn_plan *tarn_plan_over(tarn_query *q, tarn_plan_kind kind, tarn_plan *child) {
    return tarn_plan_new(q, kind, &child, 1);
}

tarn_plan *tarn_plan_filter(tarn_query *q, tarn_plan *child, tarn_expr *condition) {
    tarn_plan *plan = condition ? tarn_plan_over(q, TARN_PLAN_FILTER, child) : NULL;
    return !plan || tarn_expr_conjuncts(q, condition, &plan->exprs) ? NULL : plan;
}

static tarn_status add_read(tarn_query *q, tarn_plan *scan, int32_t field, const tarn_type *type,
                            const char *name) {
    tarn_plan_column column = {tarn_query_new_column(q), type, name};
    PUSH(scan->scan.reads, &q->arena, q->err, (tarn_scan_read){column, field});
    return add_column(q, &scan->columns, column);
}

tarn_plan *tarn_plan_scan(tarn_query *q, const tarn_relation *relation) {
    tarn_plan *plan = relation ? bare_node(q, TARN_PLAN_SCAN, NULL, 0) : NULL;
    if (!plan) return NULL;
    plan->scan.relation = relation;
    const tarn_field *fields = relation->schema->fields;
    for (uint32_t i = 0; i < relation->schema->field_count; i++)
        if (add_read(q, plan, (int32_t)i, fields[i].type, fields[i].name)) return NULL;
    return plan;
}

tarn_status tarn_plan_add_scan_column(tarn_query *q, tarn_plan *scan, int32_t field, const char *name) {
    tarn_type_id type = field == TARN_SCAN_FILE_NAME    ? TARN_STRING
                        : field == TARN_SCAN_FILE_INDEX ? TARN_INT
                                                        : TARN_BIGINT;
    return add_read(q, scan, field, tarn_type_of(type), name);
}

tarn_plan *tarn_plan_join(tarn_query *q, tarn_join_kind kind, tarn_plan *left, tarn_plan *right,
                          tarn_expr *condition) {
    tarn_plan *plan = bare_node(q, TARN_PLAN_JOIN, (tarn_plan *[]){left, right}, 2);
    if (!plan) return NULL;
    plan->join.kind = kind;
    if (kind == TARN_JOIN_MARK) plan->join.mark = tarn_query_new_column(q);
    if (condition && tarn_expr_conjuncts(q, condition, &plan->exprs)) return NULL;
    return tarn_plan_available(q, plan, &plan->columns) ? NULL : plan;
}

tarn_expr *tarn_plan_column_expr(tarn_query *q, const tarn_plan *plan, size_t index) {
    if (!plan) return NULL;
    const tarn_plan_column *column = &plan->columns.items[index];
    return tarn_expr_column(q, column->id, column->type, column->name);
}

tarn_status tarn_plan_add_expr(tarn_query *q, tarn_plan *plan, tarn_expr *expr, const char *name) {
    TRY_ALLOC(plan && expr, q->err);
    PUSH(plan->exprs, &q->arena, q->err, expr);
    return add_column(q, &plan->columns, (tarn_plan_column){tarn_query_new_column(q), expr->type, name});
}

int tarn_columns_find(const tarn_column_list *columns, tarn_column_id id) {
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].id == id) return (int)i;
    return -1;
}

tarn_status tarn_plan_each_expr(tarn_query *q, tarn_plan *plan, tarn_expr_rewriter visit, void *context) {
    for (size_t i = 0; i < plan->exprs.count; i++) TRY(visit(q, &plan->exprs.items[i], context));
    for (size_t i = 0; i < plan->order.count; i++) TRY(visit(q, &plan->order.items[i].expr, context));
    for (size_t i = 0; plan->kind == TARN_PLAN_WINDOW && i < plan->windows.count; i++) {
        tarn_window_call *call = &plan->windows.items[i];
        TRY(visit(q, &call->function, context));
        if (call->start.value) TRY(visit(q, &call->start.value, context));
        if (call->end.value) TRY(visit(q, &call->end.value, context));
    }
    if (plan->kind != TARN_PLAN_JOIN) return TARN_OK;
    for (size_t i = 0; i < plan->join.keys.count; i++) {
        TRY(visit(q, &plan->join.keys.items[i].left, context));
        TRY(visit(q, &plan->join.keys.items[i].right, context));
    }
    return plan->join.membership ? visit(q, &plan->join.membership, context) : TARN_OK;
}

tarn_status tarn_plan_rewrite(tarn_query *q, tarn_plan **plan, tarn_plan_rewriter rewrite, void *context) {
    for (size_t i = 0; i < (*plan)->child_count; i++)
        TRY(tarn_plan_rewrite(q, &(*plan)->children[i], rewrite, context));
    return rewrite(q, plan, context);
}

uint64_t tarn_range_rows(const tarn_plan *plan) {
    tarn_i128 step = plan->range.step, span = (tarn_i128)plan->range.end - plan->range.start;
    tarn_i128 rows = step ? (span + step - (step > 0 ? 1 : -1)) / step : 0;
    return rows > 0 ? (uint64_t)rows : 0;
}
