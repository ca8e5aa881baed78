/* ORDER BY, with or without a limit. With one, each thread keeps only the best rows that it has seen, and the
 * worst of those is a threshold that most later rows fail. */
#include "exec/operands.h"
#include "exec/runtime_filter.h"
#include "exec/sort/runs.h"
#include "exec/sort/sorter.h"
#include "exec/spill/chunk.h"

#define MIN_SPARE_ROWS 256

typedef struct {
    tarn_operands operands; /* the output columns, then the keys that are not among them */
    tarn_ordering ordering;
    bool is_limited;
    uint64_t wanted; /* the limit and the offset together */
    tarn_sorter *sorter;
} sort_shared;

typedef struct {
    tarn_operand_values values;
    tarn_sorter_input *input;
    tarn_ordered_rows best;
    size_t best_bytes;
    tarn_rows spare;
    tarn_rows threshold; /* one row, once `best` has been cut to the limit */
    bool keeps_all;      /* the best rows outgrew memory, so the sorter takes them */
    tarn_sorter_reader *reader;
    uint64_t rows_read;
} sort_local;

static tarn_status sort_start(tarn_task *t) {
    sort_shared *s = t->shared;
    const tarn_plan *plan = t->plan;
    for (size_t c = 0; c < plan->columns.count; c++)
        TRY(tarn_operands_add_column(t, &s->operands, &plan->columns.items[c]));
    tarn_sort_column *keys;
    NEW(keys, plan->order.count + 1, t->arena, t->err);
    s->ordering = (tarn_ordering){keys, plan->order.count};
    for (size_t k = 0; k < plan->order.count; k++) {
        const tarn_sort_key *key = &plan->order.items[k];
        keys[k] = (tarn_sort_column){0, key->descending, key->nulls_first};
        TRY(tarn_operands_add(t, &s->operands, key->expr, &keys[k].column));
    }
    s->is_limited = plan->limit.count >= 0;
    s->wanted = s->is_limited ? (uint64_t)plan->limit.count + (uint64_t)plan->limit.offset : UINT64_MAX;
    if (s->is_limited) { /* each kept row carries its morsel as a last key, so that ties fall the same way */
        keys[s->ordering.count++].column = (uint32_t)s->operands.types.count;
        PUSH(s->operands.types, t->arena, t->err, tarn_type_of(TARN_BIGINT));
    }
    return tarn_sorter_new(t->query, plan, s->operands.types.items, s->operands.types.count, s->ordering,
                           &s->sorter, t->err);
}

static tarn_status sort_open(tarn_task *t) {
    const sort_shared *s = t->shared;
    sort_local *l = t->local;
    tarn_rows *kept[] = {&l->best.rows, &l->spare, &l->threshold};
    for (size_t i = 0; s->is_limited && i < COUNT_OF(kept); i++)
        TRY(tarn_rows_init(kept[i], s->operands.types.items, s->operands.types.count, t->budget, t->err));
    TRY(tarn_operand_values_init(t, &s->operands, &l->values));
    return tarn_sorter_open(s->sorter, &l->input, t->err);
}

static void publish_threshold(const tarn_task *t, const tarn_batch *threshold) {
    const sort_shared *s = t->shared;
    const tarn_vector *key = &threshold->columns[s->ordering.items[0].column];
    if (!t->plan->limit.threshold || tarn_type_is_nested(key->type) || tarn_vector_is_null(key, 0)) return;
    tarn_value value = tarn_vector_get(key, 0);
    tarn_runtime_filter_tighten(t->plan->limit.threshold, &t->plan->order.items[0], &value);
}

static tarn_status cut_to_limit(tarn_task *t) {
    const sort_shared *s = t->shared;
    sort_local *l = t->local;
    TRY(tarn_ordered_rows_sort(&l->best, &t->query->env, s->ordering, t->err));
    const uint32_t *order = (const uint32_t *)l->best.order.data;
    tarn_rows_clear(&l->spare);
    tarn_rows_clear(&l->threshold);
    TRY(tarn_rows_append(&l->spare, &l->best.batch, order, s->wanted, t->err));
    TRY(tarn_rows_append(&l->threshold, &l->best.batch, order + s->wanted - 1, 1, t->err));
    l->best_bytes = tarn_batch_bytes(&l->best.batch, order, s->wanted);
    tarn_rows kept = l->spare;
    l->spare = l->best.rows;
    l->best.rows = kept;
    tarn_batch threshold = tarn_rows_batch(&l->threshold);
    publish_threshold(t, &threshold);
    return TARN_OK;
}

static tarn_status hand_over_best(tarn_task *t) {
    const sort_shared *s = t->shared;
    sort_local *l = t->local;
    if (l->best.rows.rows > s->wanted) TRY(cut_to_limit(t));
    tarn_batch best = tarn_rows_batch(&l->best.rows);
    tarn_rows_done(&l->spare);
    if (best.rows) TRY(tarn_sorter_add(l->input, &best, 0, t->err));
    tarn_ordered_rows_done(&l->best);
    l->keeps_all = true;
    return TARN_OK;
}

static tarn_status keep_best(tarn_task *t) {
    const sort_shared *s = t->shared;
    sort_local *l = t->local;
    tarn_batch batch = l->values.batch;
    batch.columns[batch.column_count++] =
        (tarn_vector){tarn_type_of(TARN_BIGINT), TARN_CONSTANT, 1, t->morsel};
    if (l->threshold.rows) {
        uint32_t *picks;
        NEW_RAW(picks, batch.rows, t->scratch, t->err);
        size_t count = tarn_order_select_before(s->ordering, &batch, l->threshold.vectors, 0, picks);
        if (!count) return TARN_OK;
        TRY(tarn_batch_select(t->scratch, &batch, picks, count, &batch, t->err));
    }
    if (l->keeps_all) return tarn_sorter_add(l->input, &batch, 0, t->err);
    TRY(tarn_rows_append(&l->best.rows, &batch, NULL, batch.rows, t->err));
    l->best_bytes += tarn_batch_bytes(&batch, NULL, batch.rows);
    size_t rows = l->best.rows.rows;
    if (rows > s->wanted && rows - s->wanted >= MAX(s->wanted, MIN_SPARE_ROWS)) TRY(cut_to_limit(t));
    return l->best_bytes > tarn_thread_share(t->query) / 4 ? hand_over_best(t) : TARN_OK;
}

static tarn_status sort_sink(tarn_task *t, const tarn_batch *in, tarn_flow *flow) {
    const sort_shared *s = t->shared;
    sort_local *l = t->local;
    if (!s->wanted) {
        *flow = TARN_FINISHED;
        return TARN_OK;
    }
    TRY(tarn_operand_values_compute(t, &l->values, in));
    return s->is_limited ? keep_best(t) : tarn_sorter_add(l->input, &l->values.batch, *t->morsel, t->err);
}

static tarn_status sort_combine(tarn_task *t) {
    const sort_shared *s = t->shared;
    sort_local *l = t->local;
    if (s->is_limited && !l->keeps_all) TRY(hand_over_best(t));
    return tarn_sorter_close(l->input, t->err);
}

static tarn_status sort_finish(tarn_task *t) {
    const sort_shared *s = t->shared;
    TRY(tarn_sorter_finish(s->sorter, t->err));
    size_t useful = s->is_limited || t->plan->limit.offset ? 1 : tarn_sorter_piece_count(s->sorter);
    *t->source_threads = MIN(*t->source_threads, MAX(useful, 1));
    return TARN_OK;
}

static tarn_status sort_source(tarn_task *t, tarn_batch *out, tarn_flow *flow) {
    const sort_shared *s = t->shared;
    sort_local *l = t->local;
    tarn_batch rows = {0};
    if (!l->reader) TRY(tarn_sorter_reader_new(s->sorter, &l->reader, t->err));
    if (l->rows_read < s->wanted) TRY(tarn_sorter_read(l->reader, &rows, t->morsel, t->err));
    if (!rows.rows) {
        *flow = TARN_FINISHED;
        return TARN_OK;
    }
    uint64_t start = l->rows_read, offset = (uint64_t)t->plan->limit.offset;
    l->rows_read += rows.rows;
    uint64_t first = MAX(start, offset), end = MIN(l->rows_read, s->wanted);
    if (first >= end) return TARN_OK;
    rows.column_count = t->plan->columns.count;
    return tarn_batch_slice(t->scratch, &rows, first - start, end - first, out, t->err);
}

static void sort_local_done(void *state) {
    sort_local *l = state;
    tarn_operand_values_done(&l->values);
    tarn_ordered_rows_done(&l->best);
    tarn_rows_done(&l->spare);
    tarn_rows_done(&l->threshold);
    tarn_sorter_reader_free(l->reader);
}

static void sort_shared_done(void *state) {
    tarn_sorter_free(((sort_shared *)state)->sorter);
}

#define SORT_OPERATOR(name_) \
    { \
        .name = name_, .shared_size = sizeof(sort_shared), .local_size = sizeof(sort_local), \
        .start = sort_start, .open = sort_open, .source = sort_source, .sink = sort_sink, \
        .combine = sort_combine, .finish = sort_finish, .local_done = sort_local_done, \
        .shared_done = sort_shared_done \
    }

const tarn_operator tarn_sort_operator = SORT_OPERATOR("Sort"), tarn_top_n_operator = SORT_OPERATOR("TopN");
