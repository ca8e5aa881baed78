/* Drops every column that nothing above it reads. */
#include "optimize/rewrite.h"
#include "optimize/rules.h"

/* A WITH whose body is being pruned: its scans ask for columns, and are renumbered afterwards. */
typedef struct cte_use {
    uint32_t id;
    TARN_LIST(tarn_plan *) scans;
    struct cte_use *outer;
} cte_use;

static tarn_status prune(tarn_query *q, tarn_plan **slot, const tarn_column_set *needed, cte_use *ctes);

static tarn_status add_used(tarn_query *q, tarn_expr **expr, void *set) {
    return tarn_column_set_add_used(q, set, *expr);
}

/* Prunes a child that is read by position to exactly `columns`. */
static tarn_status prune_to(tarn_query *q, tarn_plan **slot, const tarn_column_list *columns, cte_use *ctes) {
    tarn_column_list copy = {0};
    tarn_column_set needed = {0};
    TRY(tarn_columns_append(q, &copy, columns));
    TRY(tarn_column_set_add_list(q, &needed, columns));
    TRY(prune(q, slot, &needed, ctes));
    return tarn_keep_columns(q, slot, &copy);
}

/* Which of the node's columns stay, as their places. */
typedef TARN_LIST(size_t) places;

static tarn_status keep_places(tarn_query *q, tarn_column_list *columns, const places *kept) {
    tarn_column_list fewer = {0};
    for (size_t i = 0; i < kept->count; i++) PUSH(fewer, &q->arena, q->err, columns->items[kept->items[i]]);
    *columns = fewer;
    return TARN_OK;
}

/* For nodes with rows of one expression a column. */
static void keep_exprs(tarn_plan *plan, size_t row_count, const places *kept) {
    size_t count = 0;
    for (size_t row = 0; row < row_count; row++)
        for (size_t i = 0; i < kept->count; i++)
            plan->exprs.items[count++] = plan->exprs.items[row * plan->columns.count + kept->items[i]];
    plan->exprs.count = count;
}

static void keep_reads(tarn_plan *scan, const tarn_column_set *used) {
    size_t count = 0;
    for (size_t i = 0; i < scan->scan.reads.count; i++)
        if (tarn_column_set_has(used, scan->scan.reads.items[i].column.id))
            scan->scan.reads.items[count++] = scan->scan.reads.items[i];
    scan->scan.reads.count = count;
}

static void keep_windows(tarn_plan *window, const tarn_column_set *needed) {
    size_t count = 0;
    for (size_t i = 0; i < window->windows.count; i++)
        if (tarn_column_set_has(needed, window->windows.items[i].column))
            window->windows.items[count++] = window->windows.items[i];
    window->windows.count = count;
}

static tarn_status keep_positions(tarn_query *q, tarn_plan *scan, const places *kept, cte_use *ctes) {
    uint32_t *positions;
    NEW(positions, kept->count, &q->arena, q->err);
    for (size_t i = 0; i < kept->count; i++) positions[i] = scan->cte.positions[kept->items[i]];
    scan->cte.positions = positions;
    while (ctes && ctes->id != scan->cte.id) ctes = ctes->outer;
    if (ctes) PUSH(ctes->scans, &q->arena, q->err, scan);
    return TARN_OK;
}

static tarn_status prune_with(tarn_query *q, tarn_plan **slot, const tarn_column_set *needed, cte_use *ctes) {
    tarn_plan *with = *slot;
    cte_use use = {.id = with->cte.id, .outer = ctes};
    TRY(prune(q, &with->children[1], needed, &use));
    if (!use.scans.count) return tarn_replace_plan(q, slot, with->children[1]);

    const tarn_column_list *all = &with->children[0]->columns;
    tarn_column_list read = {0};
    size_t *place_after; /* plus one */
    NEW(place_after, all->count, &q->arena, q->err);
    for (size_t s = 0; s < use.scans.count; s++) {
        for (size_t i = 0; i < use.scans.items[s]->columns.count; i++) {
            uint32_t *position = &use.scans.items[s]->cte.positions[i];
            if (!place_after[*position]) {
                PUSH(read, &q->arena, q->err, all->items[*position]);
                place_after[*position] = read.count;
            }
            *position = (uint32_t)place_after[*position] - 1;
        }
    }
    return prune_to(q, &with->children[0], &read, ctes);
}

static tarn_status prune_by_position(tarn_query *q, tarn_plan *plan, const places *kept, cte_use *ctes) {
    for (size_t i = 0; i < plan->child_count; i++) {
        tarn_column_list columns = plan->children[i]->columns;
        if (kept) TRY(keep_places(q, &columns, kept));
        TRY(prune_to(q, &plan->children[i], &columns, ctes));
    }
    return TARN_OK;
}

/* Afterwards `*slot` gives the needed columns, and others only where it cannot do without. */
static tarn_status prune(tarn_query *q, tarn_plan **slot, const tarn_column_set *needed, cte_use *ctes) {
    tarn_plan *plan = *slot;
    if (plan->kind == TARN_PLAN_RECURSIVE || plan->kind == TARN_PLAN_CUSTOM)
        return prune_by_position(q, plan, NULL, ctes);
    places kept = {0};
    for (size_t i = 0; i < plan->columns.count; i++)
        if (tarn_column_set_has(needed, plan->columns.items[i].id) ||
            (plan->kind == TARN_PLAN_AGGREGATE && i < plan->key_count))
            PUSH(kept, &q->arena, q->err, i);
    switch (plan->kind) {
    case TARN_PLAN_PROJECT:
    case TARN_PLAN_AGGREGATE: keep_exprs(plan, 1, &kept); break;
    case TARN_PLAN_VALUES:
    case TARN_PLAN_EXPAND: keep_exprs(plan, plan->row_count, &kept); break;
    case TARN_PLAN_WINDOW: keep_windows(plan, needed); break;
    case TARN_PLAN_CTE_SCAN: TRY(keep_positions(q, plan, &kept, ctes)); break;
    default: break;
    }
    TRY(keep_places(q, &plan->columns, &kept));

    if (plan->kind == TARN_PLAN_UNION) return prune_by_position(q, plan, &kept, ctes);
    if (plan->kind == TARN_PLAN_WITH) return prune_with(q, slot, needed, ctes);
    if (plan->kind == TARN_PLAN_WINDOW && !plan->windows.count) {
        TRY(tarn_replace_plan(q, slot, plan->children[0]));
        return prune(q, slot, needed, ctes);
    }
    if (plan->kind == TARN_PLAN_AGGREGATE && !plan->columns.count) {
        *plan = (tarn_plan){.kind = TARN_PLAN_VALUES, .row_count = 1};
        return TARN_OK;
    }
    tarn_column_set used = {0};
    if (tarn_plan_picks(plan)) TRY(tarn_column_set_add_list(q, &used, &plan->columns));
    TRY(tarn_plan_each_expr(q, plan, add_used, &used));
    if (plan->kind == TARN_PLAN_SCAN) keep_reads(plan, &used);
    for (size_t i = 0; i < plan->child_count; i++) TRY(prune(q, &plan->children[i], &used, ctes));
    return TARN_OK;
}

tarn_status tarn_prune_columns(tarn_query *q, tarn_plan **plan) {
    return prune_to(q, plan, &(*plan)->columns, NULL);
}
