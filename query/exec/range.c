/* The source of range(). */
#include "exec/operators.h"

#define MORSEL_ROWS ((uint64_t)32 * TARN_BATCH_ROWS)

typedef struct {
    uint64_t rows;
    atomic_ullong next_morsel;
} range;

typedef struct {
    uint64_t next, end;
} range_local;

static tarn_status start(tarn_task *task) {
    range *r = task->shared;
    r->rows = tarn_range_rows(task->plan);
    *task->source_threads = MIN(task->threads, r->rows / MORSEL_ROWS + 1);
    return TARN_OK;
}

static tarn_status source(tarn_task *task, tarn_batch *out, tarn_flow *flow) {
    range *r = task->shared;
    range_local *local = task->local;
    if (local->next == local->end) {
        uint64_t morsel = atomic_fetch_add(&r->next_morsel, 1);
        if (morsel * MORSEL_ROWS >= r->rows) {
            *flow = TARN_FINISHED;
            return TARN_OK;
        }
        *task->morsel = morsel;
        local->next = morsel * MORSEL_ROWS;
        local->end = local->next + MIN(MORSEL_ROWS, r->rows - local->next);
    }
    size_t rows = MIN(local->end - local->next, TARN_BATCH_ROWS);
    if (out->column_count) {
        TRY(tarn_vector_alloc(task->scratch, tarn_type_of(TARN_BIGINT), rows, out->columns, task->err));
        uint64_t *ids = out->columns->data, step = (uint64_t)task->plan->range.step;
        uint64_t id = (uint64_t)task->plan->range.start + local->next * step;
        for (size_t i = 0; i < rows; i++, id += step) ids[i] = id;
    }
    out->rows = rows;
    local->next += rows;
    return TARN_OK;
}

const tarn_operator tarn_range_operator = {
    .name = "Range",
    .shared_size = sizeof(range),
    .local_size = sizeof(range_local),
    .start = start,
    .source = source,
};
