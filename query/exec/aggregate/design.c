#include "exec/aggregate/design.h"

#include "functions/function.h"

#define POSITION_OPERAND UINT32_MAX /* until the number of operands is known */

static bool same_operands(const uint32_t *a, const uint32_t *b, size_t count) {
    return !count || memcmp(a, b, count * sizeof *a) == 0;
}

static tarn_status row_feed_column(tarn_task *t, tarn_aggregate_design *design, uint32_t operand,
                                   uint32_t *column) {
    for (*column = 0; *column < design->row_feed.count; ++*column)
        if (design->row_feed.items[*column] == operand) return TARN_OK;
    PUSH(design->row_feed, t->arena, t->err, operand);
    return TARN_OK;
}

/* Turns the state's operands into columns of the row feed. */
static tarn_status feed_from_rows(tarn_task *t, tarn_aggregate_design *design, tarn_fed_state *state) {
    state->feed = TARN_ROW_FEED;
    design->uses_row_feed = true;
    if (state->kind.how.extra == TARN_EXTRA_POSITION) {
        state->inputs[state->kind.how.arg_count] = POSITION_OPERAND;
        design->uses_position = true;
    }
    for (size_t a = 0; a < state->kind.input_count; a++)
        TRY(row_feed_column(t, design, state->inputs[a], &state->inputs[a]));
    return state->filter < 0
               ? TARN_OK
               : row_feed_column(t, design, (uint32_t)state->filter, (uint32_t *)&state->filter);
}

/* Turns them into columns of a distinct set's feed. */
static tarn_status feed_from_set(tarn_task *t, tarn_aggregate_design *design, tarn_fed_state *state) {
    const tarn_aggregation *how = &state->kind.how;
    size_t key_count = t->plan->key_count, index = 0;
    tarn_distinct_set wanted = {.filter = state->filter};
    for (size_t k = 0; k < key_count + how->arg_count; k++)
        PUSH(wanted.keys, t->arena, t->err,
             k < key_count ? design->row_feed.items[k] : state->inputs[k - key_count]);
    if (!how->is_distinct) {
        NEW(wanted.count_call, 1, t->arena, t->err);
        *wanted.count_call = (tarn_expr){TARN_EXPR_AGGREGATE, .type = tarn_type_of(TARN_BIGINT),
                                         .call.function = tarn_function_find("count")};
    }
    for (; index < design->sets.count; index++) {
        const tarn_distinct_set *set = &design->sets.items[index];
        if (set->filter == wanted.filter && !set->count_call == !wanted.count_call &&
            set->keys.count == wanted.keys.count &&
            same_operands(set->keys.items, wanted.keys.items, set->keys.count))
            break;
    }
    if (index == design->sets.count) PUSH(design->sets, t->arena, t->err, wanted);
    state->feed = TARN_ROW_FEED + 1 + index;
    state->filter = -1;
    for (uint32_t a = 0; a < state->kind.input_count; a++) state->inputs[a] = (uint32_t)key_count + a;
    return TARN_OK;
}

static bool can_share(const tarn_fed_state *a, const tarn_fed_state *b) {
    const tarn_aggregation *x = &a->kind.how, *y = &b->kind.how;
    return x->update == y->update && x->state_size == y->state_size && x->arg_count == y->arg_count &&
           x->extra == y->extra && x->first_required == y->first_required &&
           x->required_end == y->required_end && x->sorted_count == y->sorted_count &&
           x->descending == y->descending && x->nulls_last == y->nulls_last &&
           !x->fraction_count == !y->fraction_count && a->feed == b->feed && a->filter == b->filter &&
           same_operands(a->inputs, b->inputs, a->kind.input_count);
}

static tarn_status add_fractions(tarn_task *t, tarn_aggregation *shared, const tarn_aggregation *more) {
    if (!more->fraction_count) return TARN_OK;
    double *all;
    NEW_RAW(all, shared->fraction_count + more->fraction_count, t->arena, t->err);
    memcpy(all, shared->fractions, shared->fraction_count * sizeof *all);
    memcpy(all + shared->fraction_count, more->fractions, more->fraction_count * sizeof *all);
    shared->fractions = all;
    shared->fraction_count += more->fraction_count;
    return TARN_OK;
}

static tarn_status add_call(tarn_task *t, tarn_aggregate_design *design, const tarn_expr *call,
                            size_t *index) {
    tarn_fed_state state = {.filter = -1};
    TRY(tarn_state_kind_init(&state.kind, call, t->arena, t->err));
    const tarn_aggregation *how = &state.kind.how;
    NEW(state.inputs, state.kind.input_count + 1, t->arena, t->err);
    for (size_t a = 0; a < how->arg_count; a++)
        TRY(tarn_operands_add_argument(t, &design->operands, call, a, &state.inputs[a]));
    if (call->call.has_filter)
        TRY(tarn_operands_add(t, &design->operands, call->args[call->arg_count - 1],
                              (uint32_t *)&state.filter));
    TRY(how->is_distinct || how->extra == TARN_EXTRA_REPEATS ? feed_from_set(t, design, &state)
                                                             : feed_from_rows(t, design, &state));
    for (*index = 0; *index < design->shape.states.count; ++*index)
        if (can_share(&design->shape.states.items[*index], &state))
            return add_fractions(t, &design->shape.states.items[*index].kind.how, how);
    PUSH(design->shape.states, t->arena, t->err, state);
    return TARN_OK;
}

static tarn_status add_feed(tarn_task *t, const tarn_aggregate_design *design, tarn_grouping_shape *shape,
                            const uint32_t *operands, size_t count) {
    tarn_feed feed = {0};
    for (size_t c = 0; c < count; c++)
        PUSH(feed.types, t->arena, t->err, design->operands.types.items[operands[c]]);
    for (size_t s = 0; s < shape->states.count; s++) {
        const tarn_fed_state *state = &shape->states.items[s];
        feed.collects |= state->feed == shape->feeds.count && !state->kind.saved_type;
        if (shape->feeds.count == TARN_SAVED_FEED && state->kind.saved_type)
            PUSH(feed.types, t->arena, t->err, state->kind.saved_type);
    }
    PUSH(shape->feeds, t->arena, t->err, feed);
    return TARN_OK;
}

static tarn_status add_set(tarn_task *t, tarn_aggregate_design *design, tarn_distinct_set *set) {
    set->shape = (tarn_grouping_shape){t->query, t->plan, set->keys.count};
    if (set->count_call) {
        tarn_fed_state count = {.feed = TARN_ROW_FEED, .filter = -1};
        TRY(tarn_state_kind_init(&count.kind, set->count_call, t->arena, t->err));
        PUSH(set->shape.states, t->arena, t->err, count);
    }
    for (size_t feed = TARN_SAVED_FEED; feed <= TARN_ROW_FEED; feed++)
        TRY(add_feed(t, design, &set->shape, set->keys.items, set->keys.count));
    TRY(add_feed(t, design, &design->shape, set->keys.items, set->keys.count));
    PUSH(design->shape.feeds.items[design->shape.feeds.count - 1].types, t->arena, t->err,
         tarn_type_of(TARN_BIGINT));
    return TARN_OK;
}

tarn_status tarn_aggregate_design_init(tarn_task *t, tarn_aggregate_design *design) {
    const tarn_plan *plan = t->plan;
    design->shape = (tarn_grouping_shape){t->query, plan, plan->key_count};
    for (size_t k = 0; k < plan->key_count; k++) {
        uint32_t operand;
        TRY(tarn_operands_add(t, &design->operands, plan->exprs.items[k], &operand));
        PUSH(design->row_feed, t->arena, t->err, operand);
    }
    NEW(design->state_of_call, plan->exprs.count + 1, t->arena, t->err);
    for (size_t c = plan->key_count; c < plan->exprs.count; c++)
        TRY(add_call(t, design, plan->exprs.items[c], &design->state_of_call[c]));

    design->position = (uint32_t)design->operands.types.count;
    PUSH(design->operands.types, t->arena, t->err, tarn_type_of(TARN_BIGINT));
    for (size_t c = 0; c < design->row_feed.count; c++)
        if (design->row_feed.items[c] == POSITION_OPERAND) design->row_feed.items[c] = design->position;
    TRY(add_feed(t, design, &design->shape, design->row_feed.items, plan->key_count));
    TRY(add_feed(t, design, &design->shape, design->row_feed.items, design->row_feed.count));

    /* Some feed must bring every group, even one whose rows all fail the filters. */
    bool brings_groups = !plan->key_count;
    for (size_t s = 0; s < design->sets.count; s++) {
        TRY(add_set(t, design, &design->sets.items[s]));
        brings_groups |= design->sets.items[s].filter < 0;
    }
    design->uses_row_feed |= !brings_groups;
    return TARN_OK;
}
