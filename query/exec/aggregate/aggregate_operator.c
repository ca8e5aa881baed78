/* GROUP BY and DISTINCT. design.h says how a plan becomes groupings; this feeds them and reads the last. */
#include "core/pool.h"
#include "exec/aggregate/design.h"
#include "exec/aggregate/grouping.h"
#include "exec/aggregate/sorted_maps.h"
#include "exec/spill/chunk.h"
#include "exec/spill/spool.h"

/* A row's position is its morsel, above its number within it. */
#define MORSEL_SHIFT 36

typedef struct {
    tarn_aggregate_design design;
    tarn_grouping **groupings; /* one for each distinct set, then the final one */
} aggregate_shared;

typedef struct {
    tarn_operand_values values;
    size_t input_count;
    tarn_grouping_input **inputs; /* one for each grouping */
    uint64_t morsel, next_position;
    size_t bytes_past_sets;
    tarn_grouping_reader *reader;
} aggregate_local;

static tarn_status aggregate_start(tarn_task *t) {
    aggregate_shared *s = t->shared;
    TRY(tarn_aggregate_design_init(t, &s->design));
    size_t set_count = s->design.sets.count;
    NEW(s->groupings, set_count + 1, t->arena, t->err);
    for (size_t i = 0; i < set_count; i++)
        TRY(tarn_grouping_new(&s->design.sets.items[i].shape, &s->groupings[i], t->err));
    return tarn_grouping_new(&s->design.shape, &s->groupings[set_count], t->err);
}

static tarn_status aggregate_open(tarn_task *t) {
    const aggregate_shared *s = t->shared;
    aggregate_local *l = t->local;
    NEW(l->inputs, s->design.sets.count + 1, t->arena, t->err);
    for (; l->input_count <= s->design.sets.count; l->input_count++)
        TRY(tarn_grouping_input_new(s->groupings[l->input_count], &l->inputs[l->input_count], t->err));
    return tarn_operand_values_init(t, &s->design.operands, &l->values);
}

static tarn_status number_rows(tarn_task *t, size_t rows, tarn_vector *out) {
    aggregate_local *l = t->local;
    TRY(tarn_vector_alloc(t->scratch, tarn_type_of(TARN_BIGINT), rows, out, t->err));
    uint64_t first = MAX(l->next_position, *t->morsel << MORSEL_SHIFT), *positions = out->data;
    for (size_t i = 0; i < rows; i++) positions[i] = first + i;
    l->next_position = first + rows;
    return TARN_OK;
}

/* The batch has room for one more column. */
static tarn_status pick_operands(tarn_task *t, const tarn_operand_list *operands, int32_t filter,
                                 tarn_batch *out) {
    const tarn_batch *values = &((const aggregate_local *)t->local)->values.batch;
    tarn_batch batch = {values->rows, operands->count, NULL};
    NEW_RAW(batch.columns, operands->count + 1, t->scratch, t->err);
    for (size_t c = 0; c < operands->count; c++) batch.columns[c] = values->columns[operands->items[c]];
    if (filter >= 0) {
        const tarn_vector *passes = &values->columns[filter];
        uint32_t *picks, count = 0;
        NEW_RAW(picks, batch.rows, t->scratch, t->err);
        for (uint32_t row = 0; row < batch.rows; row++) {
            picks[count] = row;
            count += !tarn_vector_is_null(passes, row) &&
                     ((const uint8_t *)passes->data)[tarn_vector_entry(passes, row)];
        }
        for (size_t c = 0; count && c < batch.column_count; c++)
            TRY(tarn_vector_select(t->scratch, &batch.columns[c], picks, count, &batch.columns[c], t->err));
        batch.rows = count;
    }
    *out = batch;
    return TARN_OK;
}

static tarn_vector no_repeats(void) {
    static const int64_t once[1 + TARN_PADDING / sizeof(int64_t)] = {1};
    return (tarn_vector){tarn_type_of(TARN_BIGINT), TARN_CONSTANT, 1, (void *)once};
}

static tarn_status feed_set(tarn_task *t, size_t index) {
    const tarn_aggregate_design *design = &((const aggregate_shared *)t->shared)->design;
    const tarn_distinct_set *set = &design->sets.items[index];
    aggregate_local *l = t->local;
    tarn_batch batch;
    TRY(pick_operands(t, &set->keys, set->filter, &batch));
    if (!batch.rows) return TARN_OK;
    /* Counting repeats only saves memory. If they are few, skip it for as much as one thread could hold. */
    if (!set->count_call || !tarn_grouping_is_bypassing(l->inputs[index]) ||
        l->bytes_past_sets > tarn_thread_share(t->query) / t->threads / 2)
        return tarn_grouping_add(l->inputs[index], TARN_ROW_FEED, &batch, t->scratch, t->err);
    batch.columns[batch.column_count++] = no_repeats();
    l->bytes_past_sets += tarn_batch_bytes(&batch, NULL, batch.rows);
    return tarn_grouping_add(l->inputs[design->sets.count], TARN_ROW_FEED + 1 + index, &batch, t->scratch,
                             t->err);
}

static tarn_status aggregate_sink(tarn_task *t, const tarn_batch *in, UNUSED tarn_flow *flow) {
    const tarn_aggregate_design *design = &((const aggregate_shared *)t->shared)->design;
    aggregate_local *l = t->local;
    TRY(tarn_operand_values_compute(t, &l->values, in));
    for (size_t k = 0; k < t->plan->key_count; k++)
        TRY(tarn_sort_maps(&t->query->env, &l->values.batch.columns[design->row_feed.items[k]], in->rows,
                           t->scratch, t->err));
    if (design->uses_position) TRY(number_rows(t, in->rows, &l->values.batch.columns[design->position]));
    for (size_t i = 0; l->morsel != *t->morsel && i < l->input_count; i++)
        tarn_grouping_mark_gap(l->inputs[i]);
    l->morsel = *t->morsel;
    for (size_t i = 0; i < design->sets.count; i++) TRY(feed_set(t, i));
    if (!design->uses_row_feed) return TARN_OK;
    tarn_batch batch;
    TRY(pick_operands(t, &design->row_feed, -1, &batch));
    return tarn_grouping_add(l->inputs[design->sets.count], TARN_ROW_FEED, &batch, t->scratch, t->err);
}

static tarn_status aggregate_combine(tarn_task *t) {
    const aggregate_local *l = t->local;
    for (size_t i = 0; i < l->input_count; i++) TRY(tarn_grouping_close(l->inputs[i], t->err));
    return TARN_OK;
}

static tarn_status slice_keys(const tarn_group_slice *slice, tarn_arena *arena, tarn_vector *out,
                              tarn_error *err) {
    const tarn_batch *keys = &slice->groups->keys;
    for (size_t k = 0; k < keys->column_count; k++)
        TRY(tarn_vector_slice(arena, &keys->columns[k], slice->first, slice->count, &out[k], err));
    return TARN_OK;
}

typedef struct {
    const aggregate_shared *shared;
    size_t set;
} set_transfer;

static tarn_status transfer_rows(const set_transfer *transfer, tarn_grouping_reader *reader,
                                 tarn_grouping_input *input, tarn_error *err) {
    const tarn_distinct_set *set = &transfer->shared->design.sets.items[transfer->set];
    SCOPED(tarn_arena_done) tarn_arena scratch = {.budget = set->shape.query->env.budget};
    for (;; tarn_arena_reset(&scratch)) {
        tarn_group_slice slice;
        TRY(tarn_grouping_read(reader, &slice, err));
        if (!slice.count) return tarn_grouping_close(input, err);
        tarn_batch batch = {slice.count, set->keys.count + 1, NULL};
        NEW_RAW(batch.columns, batch.column_count, &scratch, err);
        TRY(slice_keys(&slice, &scratch, batch.columns, err));
        tarn_vector *repeats = &batch.columns[set->keys.count];
        *repeats = no_repeats();
        if (set->count_call)
            TRY(tarn_states_finish(slice.groups->states, set->count_call, slice.first, slice.count, &scratch,
                                   repeats, err));
        TRY(tarn_grouping_add(input, TARN_ROW_FEED + 1 + transfer->set, &batch, &scratch, err));
    }
}

/* One thread's part in moving a distinct set into the final grouping. */
static tarn_status transfer_set(void *context, UNUSED size_t index, tarn_error *err) {
    const set_transfer *transfer = context;
    tarn_grouping *const *groupings = transfer->shared->groupings;
    tarn_grouping_reader *reader = NULL;
    tarn_grouping_input *input = NULL;
    tarn_status status = tarn_grouping_reader_new(groupings[transfer->set], &reader, err);
    if (!status)
        status = tarn_grouping_input_new(groupings[transfer->shared->design.sets.count], &input, err);
    if (!status) status = transfer_rows(transfer, reader, input, err);
    tarn_grouping_input_free(input);
    tarn_grouping_reader_free(reader);
    return status;
}

static tarn_status aggregate_finish(tarn_task *t) {
    aggregate_shared *s = t->shared;
    size_t readers;
    for (size_t i = 0; i < s->design.sets.count; i++) {
        TRY(tarn_grouping_finish(s->groupings[i], &readers, t->err));
        TRY(tarn_pool_run(t->query->env.pool, MIN(readers, t->threads), transfer_set, &(set_transfer){s, i},
                          t->err));
        tarn_grouping_free(TAKE(s->groupings[i]));
    }
    TRY(tarn_grouping_finish(s->groupings[s->design.sets.count], &readers, t->err));
    *t->source_threads = MIN(*t->source_threads, readers);
    return TARN_OK;
}

static tarn_status aggregate_source(tarn_task *t, tarn_batch *out, tarn_flow *flow) {
    const aggregate_shared *s = t->shared;
    aggregate_local *l = t->local;
    tarn_group_slice slice;
    if (!l->reader) TRY(tarn_grouping_reader_new(s->groupings[s->design.sets.count], &l->reader, t->err));
    TRY(tarn_grouping_read(l->reader, &slice, t->err));
    if (!slice.count) {
        *flow = TARN_FINISHED;
        return TARN_OK;
    }
    out->rows = slice.count;
    TRY(slice_keys(&slice, t->scratch, out->columns, t->err));
    for (size_t c = t->plan->key_count; c < t->plan->exprs.count; c++) {
        const tarn_expr *call = t->plan->exprs.items[c];
        tarn_status status =
            tarn_states_finish(&slice.groups->states[s->design.state_of_call[c]], call, slice.first,
                               slice.count, t->scratch, &out->columns[c], t->err);
        if (status == TARN_INVALID)
            tarn_error_point_at(t->err, t->query->text, t->query->text_length, call->position);
        TRY(status);
    }
    return TARN_OK;
}

static void aggregate_local_done(void *state) {
    aggregate_local *l = state;
    tarn_operand_values_done(&l->values);
    for (size_t i = 0; i < l->input_count; i++) tarn_grouping_input_free(l->inputs[i]);
    tarn_grouping_reader_free(l->reader);
}

static void aggregate_shared_done(void *state) {
    const aggregate_shared *s = state;
    for (size_t i = 0; s->groupings && i <= s->design.sets.count; i++) tarn_grouping_free(s->groupings[i]);
}

const tarn_operator tarn_aggregate_operator = {
    .name = "Aggregate",
    .shared_size = sizeof(aggregate_shared),
    .local_size = sizeof(aggregate_local),
    .start = aggregate_start,
    .open = aggregate_open,
    .source = aggregate_source,
    .sink = aggregate_sink,
    .combine = aggregate_combine,
    .finish = aggregate_finish,
    .local_done = aggregate_local_done,
    .shared_done = aggregate_shared_done,
};
