/* Moves each condition as far toward the scans as it can go, and infers others on the way through joins.
 * Conditions keep their order, since an earlier one may guard a later one that can fail. */
#include "functions/arguments.h"
#include "optimize/boolean_logic.h"
#include "optimize/rewrite.h"
#include "optimize/rules.h"
#include "plan/relation.h"

/* A condition takes in the definition of a computed column only up to this size. */
#define MOST_INLINED_NODES 48
/* Inferring compares conditions pairwise. */
#define MOST_INFERRED_FROM 256

static tarn_status push(tarn_query *q, tarn_plan **slot, tarn_expr_list conditions);

/* Pushes into child `index` those conditions that read only columns of `through`, replacing each column that
 * has an expression there. The others stay above the node. */
static tarn_status push_through(tarn_query *q, tarn_plan **slot, tarn_expr_list conditions,
                                const tarn_column_map *through, size_t index) {
    tarn_plan *plan = *slot;
    tarn_expr_list below = {0}, above = {0};
    for (size_t i = 0; i < conditions.count; i++) {
        tarn_expr *condition = conditions.items[i], *moved = condition;
        bool moves = through && tarn_expr_reads_only(condition, through) &&
                     !(above.count && tarn_expr_may_fail(condition));
        if (moves) TRY(tarn_expr_substitute(q, &moved, through));
        if (moves && (tarn_expr_is_small(moved, 8 * MOST_INLINED_NODES) ||
                      !tarn_expr_is_small(condition, 8 * MOST_INLINED_NODES)))
            TRY(tarn_expr_conjuncts(q, moved, &below));
        else
            PUSH(above, &q->arena, q->err, condition);
    }
    for (size_t i = 0; i < plan->child_count; i++)
        TRY(push(q, &plan->children[i], i == index ? below : (tarn_expr_list){0}));
    return tarn_add_filter(q, slot, &above);
}

/* Equal floats can differ, in the sign of zero, so a condition may hold for one and not for the other. */
static bool equals_are_alike(const tarn_type *type) {
    return !tarn_type_contains(type, TARN_FLOAT) && !tarn_type_contains(type, TARN_DOUBLE);
}

static tarn_status push_through_definitions(tarn_query *q, tarn_plan **slot, tarn_expr_list conditions,
                                            size_t count) {
    const tarn_plan *plan = *slot;
    tarn_column_map through = {0};
    bool is_volatile = false;
    for (size_t i = 0; conditions.count && i < count; i++) {
        tarn_expr *definition = plan->exprs.items[i];
        is_volatile |= tarn_expr_is_volatile(definition);
        if (plan->kind == TARN_PLAN_AGGREGATE && !equals_are_alike(definition->type)) continue;
        if (tarn_expr_is_small(definition, MOST_INLINED_NODES))
            TRY(tarn_column_map_put(q, &through, plan->columns.items[i].id, definition));
    }
    /* A seeded rand() must see the same rows; and an aggregate without keys gives a row even from none. */
    return push_through(q, slot, conditions, is_volatile || !count ? NULL : &through, 0);
}

static tarn_status push_through_window(tarn_query *q, tarn_plan **slot, tarn_expr_list conditions) {
    tarn_column_set keys = {0};
    for (size_t i = 0; i < (*slot)->exprs.count; i++) {
        const tarn_expr *key = (*slot)->exprs.items[i];
        if (key->kind == TARN_EXPR_COLUMN && equals_are_alike(key->type))
            TRY(tarn_column_set_add(q, &keys, key->column.id));
    }
    return push_through(q, slot, conditions, &keys, 0);
}

static tarn_status push_to_child(tarn_query *q, tarn_plan **slot, tarn_expr_list conditions, size_t index) {
    tarn_column_set columns = {0};
    if (conditions.count) TRY(tarn_column_set_add_list(q, &columns, &(*slot)->children[index]->columns));
    return push_through(q, slot, conditions, &columns, index);
}

static tarn_status push_through_union(tarn_query *q, tarn_plan *plan, tarn_expr_list conditions) {
    for (size_t i = 0; i < plan->child_count; i++) {
        tarn_column_map renamed = {0};
        tarn_expr_list own = {0};
        if (conditions.count) TRY(tarn_map_by_position(q, &plan->columns, plan->children[i], &renamed));
        TRY(tarn_exprs_append(q, &own, &conditions));
        for (size_t c = 0; c < own.count; c++) TRY(tarn_expr_substitute(q, &own.items[c], &renamed));
        TRY(push(q, &plan->children[i], own));
    }
    return TARN_OK;
}

static tarn_status push_through_filter(tarn_query *q, tarn_plan **slot, tarn_expr_list conditions) {
    tarn_plan *filter = *slot;
    tarn_expr_list below = {0}, staying = {0};
    TRY(tarn_exprs_append(q, &filter->exprs, &conditions));
    for (size_t i = 0; i < filter->exprs.count; i++) {
        tarn_expr *condition = filter->exprs.items[i];
        if (staying.count || tarn_expr_is_volatile(condition))
            PUSH(staying, &q->arena, q->err, condition);
        else
            PUSH(below, &q->arena, q->err, condition);
    }
    filter->exprs = staying;
    TRY(push(q, &filter->children[0], below));
    return staying.count ? TARN_OK : tarn_replace_plan(q, slot, filter->children[0]);
}

/* One side of a join, and the conditions that are to go into it. */
typedef struct {
    tarn_column_set columns;
    tarn_expr_list conditions;
} side;

static tarn_status add_inferred(tarn_query *q, side *to, tarn_expr *condition) {
    if (!condition || to->conditions.count > MOST_INFERRED_FROM ||
        tarn_exprs_contain(&to->conditions, condition))
        return TARN_OK;
    return tarn_expr_conjuncts(q, condition, &to->conditions);
}

/* With a.x = b.x, what holds for a.x holds for b.x. */
static tarn_status infer_across(tarn_query *q, const tarn_expr_list *matching, const side *from, side *to) {
    tarn_column_map twins = {0};
    for (size_t i = 0; from->conditions.count && i < matching->count; i++) {
        tarn_expr **args = matching->items[i]->args;
        if (!tarn_is_column_equality(matching->items[i]) || !equals_are_alike(args[0]->type)) continue;
        bool first_is_from = tarn_column_set_has(&from->columns, args[0]->column.id);
        if (tarn_column_set_has(&to->columns, args[first_is_from]->column.id))
            TRY(tarn_column_map_put(q, &twins, args[!first_is_from]->column.id, args[first_is_from]));
    }
    for (size_t i = 0; twins.count && i < from->conditions.count; i++) {
        tarn_expr *condition = from->conditions.items[i];
        if (!tarn_expr_reads_only(condition, &twins) || tarn_expr_may_fail(condition)) continue;
        TRY(tarn_expr_substitute(q, &condition, &twins));
        TRY(add_inferred(q, to, condition));
    }
    return TARN_OK;
}

/* Moves each of `*conditions` into the first of `sides` that has all its columns; NULL takes none. Of the
 * others, each side gets the part that they imply for it. */
static tarn_status distribute(tarn_query *q, tarn_expr_list *conditions, side *const sides[2]) {
    tarn_expr_list left_over = {0};
    for (size_t i = 0; i < conditions->count; i++) {
        tarn_expr *condition = conditions->items[i], *implied;
        size_t s = tarn_expr_is_volatile(condition) ? 2 : 0;
        while (s < 2 && !(sides[s] && tarn_expr_reads_only(condition, &sides[s]->columns))) s++;
        if (s < 2) {
            PUSH(sides[s]->conditions, &q->arena, q->err, condition);
            continue;
        }
        PUSH(left_over, &q->arena, q->err, condition);
        for (s = 0; condition->kind == TARN_EXPR_OR && s < 2; s++) {
            if (!sides[s]) continue;
            TRY(tarn_implied_condition(q, condition, &sides[s]->columns, &implied));
            TRY(add_inferred(q, sides[s], implied));
        }
    }
    *conditions = left_over;
    return TARN_OK;
}

static tarn_status push_through_join(tarn_query *q, tarn_plan **slot, tarn_expr_list above) {
    tarn_plan *join = *slot;
    tarn_join_kind kind = join->join.kind;
    if (kind == TARN_JOIN_FULL || kind == TARN_JOIN_RIGHT) return push_through(q, slot, above, NULL, 0);
    side left = {0}, right = {0};
    TRY(tarn_column_set_add_list(q, &left.columns, &join->children[0]->columns));
    TRY(tarn_column_set_add_list(q, &right.columns, &join->children[1]->columns));
    if (kind == TARN_JOIN_INNER) {
        TRY(tarn_exprs_append(q, &join->exprs, &above));
        above.count = 0;
    }
    bool left_needs_match = kind == TARN_JOIN_INNER || kind == TARN_JOIN_SEMI;
    TRY(distribute(q, &join->exprs, (side *[]){left_needs_match ? &left : NULL, &right}));
    TRY(distribute(q, &above, (side *[]){&left, NULL}));
    if (left_needs_match) TRY(infer_across(q, &join->exprs, &right, &left));
    TRY(infer_across(q, &join->exprs, &left, &right));
    TRY(push(q, &join->children[0], left.conditions));
    TRY(push(q, &join->children[1], right.conditions));
    return tarn_add_filter(q, slot, &above);
}

static tarn_status push_into_scan(tarn_query *q, tarn_plan *scan, tarn_expr_list conditions) {
    for (size_t i = 0; i < conditions.count; i++)
        if (scan->exprs.count > MOST_INFERRED_FROM || !tarn_exprs_contain(&scan->exprs, conditions.items[i]))
            PUSH(scan->exprs, &q->arena, q->err, conditions.items[i]);
    return TARN_OK;
}

/* Afterwards `*slot` gives only rows that satisfy the conditions, none of which is volatile. */
static tarn_status push(tarn_query *q, tarn_plan **slot, tarn_expr_list conditions) {
    tarn_plan *plan = *slot;
    switch (plan->kind) {
    case TARN_PLAN_FILTER: return push_through_filter(q, slot, conditions);
    case TARN_PLAN_JOIN: return push_through_join(q, slot, conditions);
    case TARN_PLAN_PROJECT: return push_through_definitions(q, slot, conditions, plan->columns.count);
    case TARN_PLAN_AGGREGATE: return push_through_definitions(q, slot, conditions, plan->key_count);
    case TARN_PLAN_WINDOW: return push_through_window(q, slot, conditions);
    case TARN_PLAN_UNION: return push_through_union(q, plan, conditions);
    case TARN_PLAN_GENERATE:
    case TARN_PLAN_REPARTITION: return push_to_child(q, slot, conditions, 0);
    case TARN_PLAN_WITH: return push_to_child(q, slot, conditions, 1);
    case TARN_PLAN_SORT:
        if (plan->limit.count < 0 && !plan->limit.offset) return push_to_child(q, slot, conditions, 0);
        break;
    case TARN_PLAN_SCAN:
        if (plan->scan.relation->filters) return push_into_scan(q, plan, conditions);
        break;
    default: break;
    }
    return push_through(q, slot, conditions, NULL, 0);
}

tarn_status tarn_push_filters(tarn_query *q, tarn_plan **plan) {
    return push(q, plan, (tarn_expr_list){0});
}
