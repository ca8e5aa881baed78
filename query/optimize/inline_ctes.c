/* A CTE that only scans, filters and at most joins once is cheaper to run for each of its readers than to
 * store: each copy then takes that reader's conditions and runtime filters. */
#include "optimize/rewrite.h"
#include "optimize/rules.h"
#include "plan/relation.h"

#define MOST_READERS 4

static bool is_cheap(const tarn_plan *plan, size_t *joins_left) {
    if (tarn_plan_is_volatile(plan)) return false;
    for (size_t i = 0; i < plan->child_count; i++)
        if (!is_cheap(plan->children[i], joins_left)) return false;
    switch (plan->kind) {
    case TARN_PLAN_SCAN: return plan->scan.relation->filters;
    case TARN_PLAN_JOIN: return (*joins_left)-- > 0;
    case TARN_PLAN_FILTER:
    case TARN_PLAN_PROJECT: return true;
    default: return false;
    }
}

static bool reads(const tarn_plan *plan, const tarn_plan *with) {
    return plan->kind == TARN_PLAN_CTE_SCAN && plan->cte.id == with->cte.id;
}

static size_t count_readers(const tarn_plan *plan, const tarn_plan *with) {
    size_t count = reads(plan, with);
    for (size_t i = 0; i < plan->child_count; i++) count += count_readers(plan->children[i], with);
    return count;
}

static tarn_status replace_reader(tarn_query *q, tarn_plan **slot, void *context) {
    const tarn_plan *with = context, *scan = *slot;
    if (!reads(scan, with)) return TARN_OK;
    tarn_plan *project;
    TRY_ALLOC(project = tarn_plan_over(q, TARN_PLAN_PROJECT, tarn_plan_copy(q, with->children[0])), q->err);
    project->columns = scan->columns;
    project->hint = scan->hint;
    for (size_t i = 0; i < scan->columns.count; i++) {
        tarn_expr *column;
        TRY_ALLOC(column = tarn_plan_column_expr(q, project->children[0], scan->cte.positions[i]), q->err);
        PUSH(project->exprs, &q->arena, q->err, column);
    }
    *slot = project;
    return TARN_OK;
}

static tarn_status inline_if_cheap(tarn_query *q, tarn_plan **slot, void *context UNUSED) {
    tarn_plan *with = *slot;
    size_t joins = 1;
    if (with->kind != TARN_PLAN_WITH || !is_cheap(with->children[0], &joins)) return TARN_OK;
    if (count_readers(with->children[1], with) > MOST_READERS) return TARN_OK;
    TRY(tarn_plan_rewrite(q, &with->children[1], replace_reader, with));
    return tarn_replace_plan(q, slot, with->children[1]);
}

tarn_status tarn_inline_ctes(tarn_query *q, tarn_plan **plan) {
    return tarn_plan_rewrite(q, plan, inline_if_cheap, NULL);
}
