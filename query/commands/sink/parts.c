#include "commands/sink/parts.h"

#include "functions/coerce.h"
#include "functions/function.h"
#include "optimize/rewrite.h"

#define MOST_PARTS 100000

static tarn_status call_with_count(tarn_query *q, const char *name, tarn_expr **value, int64_t count) {
    tarn_expr *args[] = {*value, tarn_expr_integer(q, TARN_INT, count)};
    TRY_ALLOC(args[1], q->err);
    return tarn_call_function(q, name, args, 2, 0, value);
}

/* By rank, so that equal keys stay together. */
static tarn_status part_by_range(tarn_query *q, tarn_plan **plan, int64_t count, tarn_expr **part) {
    tarn_window_call rank = {tarn_query_new_column(q), .start.kind = TARN_UNBOUNDED_PRECEDING,
                             .end.kind = TARN_CURRENT_ROW, .is_range = true};
    tarn_plan *window;
    TRY(tarn_call_function(q, "percent_rank", NULL, 0, 0, &rank.function));
    TRY_ALLOC(window = tarn_plan_over(q, TARN_PLAN_WINDOW, *plan), q->err);
    for (size_t i = 0; i < (*plan)->order.count; i++)
        PUSH(window->order, &q->arena, q->err, (*plan)->order.items[i]);
    PUSH(window->windows, &q->arena, q->err, rank);
    TRY(tarn_plan_available(q, window, &window->columns));
    TRY_ALLOC(*part = tarn_plan_column_expr(q, window, window->columns.count - 1), q->err);
    *plan = window;
    TRY(call_with_count(q, "*", part, count));
    return call_with_count(q, "least", part, count - 1);
}

static tarn_status add_part(tarn_query *q, tarn_plan **plan) {
    const tarn_plan *hint = *plan;
    int64_t count = (int64_t)hint->partition_count;
    if (count > MOST_PARTS)
        return tarn_query_fail(q, 0, "INVALID_HINT_PARAMETER", "a hint can ask for at most %d files",
                               MOST_PARTS);
    tarn_expr *part;
    if (hint->order.count) {
        TRY(part_by_range(q, plan, count, &part));
    } else {
        TRY(tarn_call_function(q, hint->exprs.count ? "hash" : "monotonically_increasing_id",
                               hint->exprs.items, hint->exprs.count, 0, &part));
        TRY(call_with_count(q, "pmod", &part, count));
    }
    TRY(tarn_cast(q, &part, tarn_type_of(TARN_INT), TARN_CAST_ANSI));
    TRY(tarn_add_projection(q, plan, &hint->columns));
    return tarn_plan_add_expr(q, *plan, part, "part");
}

tarn_status tarn_add_part_column(tarn_query *q, tarn_plan **input, bool *has_parts) {
    tarn_plan *plan = *input;
    *has_parts = plan->kind == TARN_PLAN_REPARTITION && plan->partition_count;
    if (*has_parts) return add_part(q, input);
    if (plan->kind != TARN_PLAN_PROJECT && plan->kind != TARN_PLAN_FILTER && plan->kind != TARN_PLAN_SORT &&
        plan->kind != TARN_PLAN_WITH)
        return TARN_OK;
    tarn_plan **below = &plan->children[plan->child_count - 1];
    TRY(tarn_add_part_column(q, below, has_parts));
    if (!*has_parts) return TARN_OK;
    size_t last = (*below)->columns.count - 1;
    if (plan->kind == TARN_PLAN_PROJECT)
        return tarn_plan_add_expr(q, plan, tarn_plan_column_expr(q, *below, last), "part");
    PUSH(plan->columns, &q->arena, q->err, (*below)->columns.items[last]);
    return TARN_OK;
}
