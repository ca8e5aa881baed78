/* A struct column that is only ever read through its fields is scanned without the others. */
#include "optimize/rewrite.h"
#include "optimize/rules.h"
#include "plan/relation.h"

/* How a struct, or one of its fields, is read. */
typedef struct usage {
    const tarn_type *type;
    bool is_read, is_read_whole;
    struct usage *fields; /* NULL until one is read */
    const tarn_type *pruned;
    uint32_t place; /* in the pruned parent */
} usage;

typedef tarn_column_map usages;

/* The usage of a chain of fields that starts at a scanned struct; NULL for any other expression. */
static tarn_status locate(tarn_query *q, const usages *all, const tarn_expr *expr, usage **out) {
    *out = expr->kind == TARN_EXPR_COLUMN ? tarn_column_map_get(all, expr->column.id) : NULL;
    if (expr->kind != TARN_EXPR_FIELD) return TARN_OK;
    usage *parent;
    TRY(locate(q, all, expr->args[0], &parent));
    if (!parent) return TARN_OK;
    if (!parent->fields) NEW(parent->fields, parent->type->field_count, &q->arena, q->err);
    *out = &parent->fields[expr->field];
    (*out)->type = parent->type->fields[expr->field].type;
    (*out)->is_read = true;
    return TARN_OK;
}

static tarn_status note_expr(tarn_query *q, tarn_expr **expr, void *all) {
    usage *read;
    TRY(locate(q, all, *expr, &read));
    if (read) read->is_read_whole = true;
    for (size_t i = 0; !read && i < (*expr)->arg_count; i++) TRY(note_expr(q, &(*expr)->args[i], all));
    return TARN_OK;
}

static void note_whole(const usages *all, const tarn_column_list *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        usage *read = tarn_column_map_get(all, columns->items[i].id);
        if (read) read->is_read_whole = true;
    }
}

static tarn_status note_plan(tarn_query *q, tarn_plan **slot, void *all) {
    tarn_plan *plan = *slot;
    for (size_t i = 0;
         plan->kind == TARN_PLAN_SCAN && plan->scan.relation->prunes_fields && i < plan->scan.reads.count;
         i++) {
        const tarn_plan_column *column = &plan->scan.reads.items[i].column;
        if (column->type->id != TARN_STRUCT) continue;
        usage *read;
        NEW(read, 1, &q->arena, q->err);
        read->type = column->type;
        TRY(tarn_column_map_put(q, all, column->id, read));
    }
    if (!((usages *)all)->count) return TARN_OK;
    for (size_t i = 0; i < plan->child_count; i++)
        if (tarn_reads_by_position(plan, i)) note_whole(all, &plan->children[i]->columns);
    if (plan->kind != TARN_PLAN_PROJECT) return tarn_plan_each_expr(q, plan, note_expr, all);
    for (size_t i = 0; i < plan->exprs.count; i++)
        if (!tarn_is_column(plan->exprs.items[i], plan->columns.items[i].id))
            TRY(note_expr(q, &plan->exprs.items[i], all));
    return TARN_OK;
}

static tarn_status choose_type(tarn_query *q, usage *read, bool is_whole) {
    is_whole |= read->is_read_whole;
    read->pruned = read->type;
    if (!read->fields) return TARN_OK;
    TARN_LIST(tarn_field) fields = {0};
    for (uint32_t i = 0; i < read->type->field_count; i++) {
        usage *field = &read->fields[i];
        field->place = is_whole ? i : (uint32_t)fields.count;
        if (!field->is_read) continue;
        TRY(choose_type(q, field, is_whole));
        PUSH(fields, &q->arena, q->err, read->type->fields[i]);
        fields.items[fields.count - 1].type = field->pruned;
    }
    if (!is_whole)
        TRY_ALLOC(read->pruned = tarn_type_nested(&q->arena, TARN_STRUCT, fields.items, fields.count),
                  q->err);
    return TARN_OK;
}

static tarn_status retype_expr(tarn_query *q, tarn_expr **expr, void *all) {
    const tarn_expr *old = *expr;
    usage *read;
    TRY(locate(q, all, old, &read));
    if (!read && !old->arg_count) return TARN_OK;
    TRY_ALLOC(*expr = tarn_expr_with_args(q, old, old->args, old->arg_count), q->err);
    if (read) (*expr)->type = read->pruned;
    if (read && old->kind == TARN_EXPR_FIELD) (*expr)->field = read->place;
    for (size_t i = 0; i < old->arg_count; i++) TRY(retype_expr(q, &(*expr)->args[i], all));
    return TARN_OK;
}

static void retype_column(const usages *all, tarn_plan_column *column) {
    const usage *read = tarn_column_map_get(all, column->id);
    if (read) column->type = read->pruned;
}

static tarn_status retype_plan(tarn_query *q, tarn_plan **slot, void *all) {
    tarn_plan *plan = *slot;
    for (size_t i = 0; i < plan->columns.count; i++) retype_column(all, &plan->columns.items[i]);
    for (size_t i = 0; plan->kind == TARN_PLAN_SCAN && i < plan->scan.reads.count; i++)
        retype_column(all, &plan->scan.reads.items[i].column);
    return tarn_plan_each_expr(q, plan, retype_expr, all);
}

tarn_status tarn_prune_fields(tarn_query *q, tarn_plan **plan) {
    usages all = {0};
    TRY(tarn_plan_rewrite(q, plan, note_plan, &all));
    note_whole(&all, &(*plan)->columns);
    bool prunes = false;
    for (size_t s = 0; s < all.capacity; s++) {
        usage *read = all.slots[s].value;
        if (read) TRY(choose_type(q, read, false));
        prunes |= read && read->pruned != read->type;
    }
    return prunes ? tarn_plan_rewrite(q, plan, retype_plan, &all) : TARN_OK;
}
