/* Answers count, min and max over a whole scan from statistics, where those are exact. */
#include "functions/function.h"
#include "optimize/rules.h"
#include "plan/relation.h"

static bool is_candidate(const tarn_expr *call) {
    if (call->call.has_filter || call->call.distinct || call->arg_count > 1) return false;
    if (call->arg_count && call->args[0]->kind == TARN_EXPR_COLUMN)
        return tarn_call_is_named(call, "count") || tarn_call_is_named(call, "min") ||
               tarn_call_is_named(call, "max");
    return tarn_call_is_named(call, "count") &&
           (!call->arg_count ||
            (call->args[0]->kind == TARN_EXPR_CONSTANT && !tarn_expr_is_null_constant(call->args[0])));
}

static bool answer(const tarn_expr *call, const tarn_plan *scan, const tarn_scan_estimate *known,
                   tarn_value *out) {
    uint64_t rows = (uint64_t)known->rows;
    *out = (tarn_value){.integer = rows};
    if (!call->arg_count || call->args[0]->kind != TARN_EXPR_COLUMN) return true;
    size_t read = 0;
    while (scan->scan.reads.items[read].column.id != call->args[0]->column.id) read++;
    const tarn_bounds *bounds = &known->columns[read].bounds;
    if (tarn_call_is_named(call, "count")) {
        out->integer -= bounds->null_count;
        return bounds->has_null_count;
    }
    /* Bounds leave out NaN, and give zero the sign that widens them. */
    if (tarn_type_is_floating(call->type) || tarn_type_is_nested(call->type)) return false;
    *out = tarn_call_is_named(call, "min") ? bounds->min : bounds->max;
    return bounds->exact && bounds->has_min && bounds->has_max;
}

static tarn_status rewrite(tarn_query *q, tarn_plan **slot, void *context UNUSED) {
    tarn_plan *plan = *slot;
    if (plan->kind != TARN_PLAN_AGGREGATE || plan->key_count || plan->children[0]->kind != TARN_PLAN_SCAN)
        return TARN_OK;
    for (size_t i = 0; i < plan->exprs.count; i++)
        if (!is_candidate(plan->exprs.items[i])) return TARN_OK;
    const tarn_plan *scan = plan->children[0];
    tarn_scan_estimate known = {0};
    NEW(known.columns, scan->scan.reads.count, &q->arena, q->err);
    TRY(scan->scan.relation->estimate(q, scan, &known));
    if (!known.exact) return TARN_OK;

    tarn_expr_list row = {0};
    for (size_t i = 0; i < plan->exprs.count; i++) {
        tarn_value value;
        tarn_expr *constant;
        if (!answer(plan->exprs.items[i], scan, &known, &value)) return TARN_OK;
        TRY_ALLOC(constant = tarn_expr_value(q, plan->exprs.items[i]->type, &value), q->err);
        PUSH(row, &q->arena, q->err, constant);
    }
    *plan = (tarn_plan){.kind = TARN_PLAN_VALUES, .columns = plan->columns, .exprs = row, .row_count = 1};
    return TARN_OK;
}

tarn_status tarn_answer_from_metadata(tarn_query *q, tarn_plan **plan) {
    return tarn_plan_rewrite(q, plan, rewrite, NULL);
}
