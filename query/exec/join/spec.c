#include "exec/join/spec.h"

#include "plan/column_set.h"

static tarn_keep_rule keep_rule(tarn_join_kind kind, bool is_left) {
    if (!is_left)
        return kind == TARN_JOIN_RIGHT || kind == TARN_JOIN_FULL ? TARN_KEEP_UNMATCHED : TARN_KEEP_NONE;
    switch (kind) {
    case TARN_JOIN_INNER:
    case TARN_JOIN_RIGHT: return TARN_KEEP_NONE;
    case TARN_JOIN_SEMI: return TARN_KEEP_MATCHED;
    case TARN_JOIN_MARK: return TARN_KEEP_ALL;
    default: return TARN_KEEP_UNMATCHED;
    }
}

static tarn_status describe_side(tarn_query *q, const tarn_plan *plan, bool is_left, tarn_join_side *side) {
    size_t count = plan->join.keys.count;
    uint32_t *places;
    bool *null_safe;
    NEW(places, count, &q->arena, q->err);
    NEW(null_safe, count, &q->arena, q->err);
    *side = (tarn_join_side){
        plan->children[!is_left], {count, places, null_safe}, keep_rule(plan->join.kind, is_left)};
    for (size_t k = 0; k < count; k++) {
        const tarn_join_key *key = &plan->join.keys.items[k];
        places[k] =
            (uint32_t)tarn_columns_find(&side->plan->columns, (is_left ? key->left : key->right)->column.id);
        null_safe[k] = key->null_safe;
    }
    return TARN_OK;
}

static tarn_status list_conditions(tarn_query *q, const tarn_plan *plan, tarn_join_spec *spec) {
    tarn_expr *membership = plan->join.membership, *is_unknown;
    for (size_t i = 0; i < plan->exprs.count; i++) {
        PUSH(spec->conditions, &q->arena, q->err, plan->exprs.items[i]);
        if (membership) PUSH(spec->unknown_when, &q->arena, q->err, plan->exprs.items[i]);
    }
    if (!membership) return TARN_OK;
    if (!plan->join.membership_keys) PUSH(spec->conditions, &q->arena, q->err, membership);
    TRY_ALLOC(is_unknown = tarn_expr_is_null(q, membership), q->err);
    PUSH(spec->unknown_when, &q->arena, q->err, is_unknown);
    return TARN_OK;
}

static tarn_status describe(tarn_query *q, const tarn_plan *plan, bool build_left, tarn_join_spec *out) {
    TRY(describe_side(q, plan, build_left, &out->build));
    TRY(describe_side(q, plan, !build_left, &out->probe));
    TRY(tarn_columns_append(q, &out->pair_columns, &out->probe.plan->columns));
    TRY(tarn_columns_append(q, &out->pair_columns, &out->build.plan->columns));
    TRY_ALLOC(out->outputs = tarn_columns_places(&q->arena, &plan->columns, &out->pair_columns), q->err);
    TRY(list_conditions(q, plan, out));

    const tarn_expr_list *all = plan->join.membership ? &out->unknown_when : &out->conditions;
    tarn_column_set read = {0};
    bool *tested;
    NEW(tested, out->pair_columns.count, &q->arena, q->err);
    for (size_t i = 0; i < all->count; i++) TRY(tarn_column_set_add_used(q, &read, all->items[i]));
    for (size_t c = 0; c < out->pair_columns.count; c++)
        tested[c] = tarn_column_set_has(&read, out->pair_columns.items[c].id);
    out->tested = tested;
    return TARN_OK;
}

tarn_status tarn_join_spec_init(tarn_query *q, const tarn_plan *plan, bool build_left, tarn_join_spec *out) {
    *out = (tarn_join_spec){.query = q, .plan = plan, .gives_pairs = tarn_join_gives_right(plan->join.kind)};
    /* A recursive query runs its joins in every round, so nothing may stay in the statement's arena. */
    tarn_query borrowed = {.env = q->env, .arena.budget = q->env.budget, .err = q->err};
    tarn_status status = describe(&borrowed, plan, build_left, out);
    out->arena = borrowed.arena;
    return status;
}

bool tarn_join_member_is_null(const tarn_join_spec *spec, const tarn_join_side *side, const tarn_batch *rows,
                              size_t row) {
    for (size_t k = tarn_join_firm_keys(spec, side).count; k < side->keys.count; k++)
        if (tarn_vector_is_null(&rows->columns[side->keys.places[k]], row)) return true;
    return false;
}
