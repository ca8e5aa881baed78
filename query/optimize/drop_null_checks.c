/* Where a scan's statistics prove that a column has no nulls, IS NOT NULL goes and count(column) becomes
 * count(*), so that the column may not be read at all. */
#include "functions/function.h"
#include "optimize/rules.h"
#include "plan/relation.h"

/* These two give the column that the expression checks for null, or 0. */
static tarn_column_id tested_column(const tarn_expr *condition) {
    if (condition->kind != TARN_EXPR_NOT || condition->args[0]->kind != TARN_EXPR_IS_NULL) return 0;
    const tarn_expr *operand = condition->args[0]->args[0];
    return operand->kind == TARN_EXPR_COLUMN ? operand->column.id : 0;
}

static tarn_column_id counted_column(const tarn_expr *call) {
    if (call->kind != TARN_EXPR_AGGREGATE || strcmp(call->call.function->name, "count") != 0) return 0;
    if (call->arg_count != 1 || call->call.distinct || call->call.has_filter) return 0;
    return call->args[0]->kind == TARN_EXPR_COLUMN ? call->args[0]->column.id : 0;
}

static bool checks_any(const tarn_plan *plan, tarn_column_id (*checked)(const tarn_expr *)) {
    for (size_t i = 0; i < plan->exprs.count; i++)
        if (checked(plan->exprs.items[i])) return true;
    return false;
}

/* Statistics cover only the files that conditions leave, so those that may go must prune none. */
static tarn_status find_never_null(tarn_query *q, const tarn_plan *scan, tarn_column_set *out) {
    tarn_plan wider = *scan;
    wider.exprs = (tarn_expr_list){0};
    for (size_t i = 0; i < scan->exprs.count; i++)
        if (!tested_column(scan->exprs.items[i])) PUSH(wider.exprs, &q->arena, q->err, scan->exprs.items[i]);
    tarn_scan_estimate known = {0};
    NEW(known.columns, scan->scan.reads.count, &q->arena, q->err);
    TRY(scan->scan.relation->estimate(q, &wider, &known));
    for (size_t i = 0; i < scan->scan.reads.count; i++)
        if (known.columns[i].bounds.has_null_count && !known.columns[i].bounds.null_count)
            TRY(tarn_column_set_add(q, out, scan->scan.reads.items[i].column.id));
    return TARN_OK;
}

static tarn_status drop_tests(tarn_query *q, tarn_plan *scan) {
    tarn_column_set never_null = {0};
    tarn_expr_list kept = {0};
    TRY(find_never_null(q, scan, &never_null));
    for (size_t i = 0; i < scan->exprs.count; i++) {
        tarn_column_id column = tested_column(scan->exprs.items[i]);
        if (!column || !tarn_column_set_has(&never_null, column))
            PUSH(kept, &q->arena, q->err, scan->exprs.items[i]);
    }
    scan->exprs = kept;
    return TARN_OK;
}

static tarn_status count_rows_instead(tarn_query *q, tarn_plan *aggregate) {
    tarn_column_set never_null = {0};
    TRY(find_never_null(q, aggregate->children[0], &never_null));
    for (size_t i = 0; i < aggregate->exprs.count; i++) {
        tarn_expr **call = &aggregate->exprs.items[i];
        tarn_column_id column = counted_column(*call);
        if (column && tarn_column_set_has(&never_null, column))
            TRY_ALLOC(*call = tarn_expr_with_args(q, *call, NULL, 0), q->err);
    }
    return TARN_OK;
}

static tarn_status rewrite(tarn_query *q, tarn_plan **slot, void *context UNUSED) {
    tarn_plan *plan = *slot;
    if (plan->kind == TARN_PLAN_SCAN && checks_any(plan, tested_column)) return drop_tests(q, plan);
    if (plan->kind != TARN_PLAN_AGGREGATE || plan->children[0]->kind != TARN_PLAN_SCAN) return TARN_OK;
    return checks_any(plan, counted_column) ? count_rows_instead(q, plan) : TARN_OK;
}

tarn_status tarn_drop_null_checks(tarn_query *q, tarn_plan **plan) {
    return q->settings->pruning ? tarn_plan_rewrite(q, plan, rewrite, NULL) : TARN_OK;
}
