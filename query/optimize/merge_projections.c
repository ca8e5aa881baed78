/* Removes projections that only rename, so that the joins around them can be ordered together, and merges
 * neighbouring ones. */
#include "optimize/rewrite.h"
#include "optimize/rules.h"

/* Merging must not deepen expressions without bound. */
#define MOST_INLINED_NODES 64

static tarn_status substitute(tarn_query *q, tarn_expr **expr, void *renamed) {
    return tarn_expr_substitute(q, expr, renamed);
}

static void follow(const tarn_column_map *renamed, tarn_column_list *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        const tarn_expr *original = tarn_column_map_get(renamed, columns->items[i].id);
        if (original) columns->items[i].id = original->column.id;
    }
}

/* Each column that is a plain copy takes the id of its original, unless a neighbour has it already. */
static tarn_status drop_aliases(tarn_query *q, tarn_plan *project, tarn_column_map *renamed,
                                bool *only_picks) {
    tarn_column_set taken = {0};
    TRY(tarn_column_set_add_list(q, &taken, &project->columns));
    *only_picks = true;
    for (size_t i = 0; i < project->columns.count; i++) {
        tarn_expr *expr = project->exprs.items[i];
        tarn_plan_column *column = &project->columns.items[i];
        if (expr->kind == TARN_EXPR_COLUMN && !tarn_column_set_has(&taken, expr->column.id)) {
            TRY_ALLOC(expr = tarn_expr_column(q, expr->column.id, expr->type, column->name), q->err);
            TRY(tarn_column_map_put(q, renamed, column->id, expr));
            TRY(tarn_column_set_add(q, &taken, expr->column.id));
            column->id = expr->column.id;
        }
        *only_picks &= tarn_is_column(expr, column->id);
    }
    return TARN_OK;
}

typedef struct {
    const tarn_column_map *definitions;
    tarn_column_set seen;
} inlining;

/* Marks the node as blocking when it reads a computed column a second time, which would compute it twice. */
static tarn_status check_use(tarn_query *q, tarn_expr **expr, void *context) {
    inlining *state = context;
    if (!state->definitions || (*expr)->kind != TARN_EXPR_COLUMN) return TARN_OK;
    const tarn_expr *definition = tarn_column_map_get(state->definitions, (*expr)->column.id);
    if (!definition || definition->kind == TARN_EXPR_COLUMN || definition->kind == TARN_EXPR_CONSTANT)
        return TARN_OK;
    bool is_field = definition->kind == TARN_EXPR_FIELD;
    if (!tarn_expr_is_small(definition, MOST_INLINED_NODES) || tarn_expr_is_volatile(definition) ||
        (!is_field && tarn_column_set_has(&state->seen, (*expr)->column.id)))
        state->definitions = NULL;
    return tarn_column_set_add(q, &state->seen, (*expr)->column.id);
}

static tarn_status absorb_child(tarn_query *q, tarn_plan *plan) {
    tarn_plan *child = plan->children[0];
    if (child->kind != TARN_PLAN_PROJECT || child->hint) return TARN_OK;
    tarn_column_map definitions = {0};
    inlining state = {&definitions};
    TRY(tarn_map_definitions(q, child, child->columns.count, &definitions));
    for (size_t i = 0; i < plan->exprs.count; i++)
        TRY(tarn_expr_rewrite(q, &plan->exprs.items[i], check_use, &state));
    if (!state.definitions) return TARN_OK;
    plan->children[0] = child->children[0];
    return tarn_plan_each_expr(q, plan, substitute, &definitions);
}

/* With `keeps_ids`, whoever is above knows the columns by their present ids. */
static tarn_status merge(tarn_query *q, tarn_plan **slot, tarn_column_map *renamed, bool keeps_ids) {
    if (keeps_ids && (*slot)->kind != TARN_PLAN_PROJECT && (*slot)->kind != TARN_PLAN_CUSTOM)
        TRY(tarn_add_projection(q, slot, &(*slot)->columns));
    tarn_plan *plan = *slot;
    for (size_t i = 0; i < plan->child_count; i++)
        TRY(merge(q, &plan->children[i], renamed, plan->kind == TARN_PLAN_CUSTOM));
    TRY(tarn_plan_each_expr(q, plan, substitute, renamed));
    for (size_t i = 0; keeps_ids && i < plan->columns.count; i++)
        TRY(tarn_column_map_put(q, renamed, plan->columns.items[i].id, NULL));
    follow(renamed, &plan->columns);
    if (plan->kind != TARN_PLAN_PROJECT) return TARN_OK;

    TRY(absorb_child(q, plan));
    bool only_picks = true;
    if (!keeps_ids) TRY(drop_aliases(q, plan, renamed, &only_picks));
    for (size_t i = 0; keeps_ids && i < plan->columns.count; i++)
        only_picks &= tarn_is_column(plan->exprs.items[i], plan->columns.items[i].id);
    return only_picks ? tarn_replace_plan(q, slot, plan->children[0]) : TARN_OK;
}

tarn_status tarn_merge_projections(tarn_query *q, tarn_plan **plan) {
    return merge(q, plan, &(tarn_column_map){0}, true);
}
