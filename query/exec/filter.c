/* The transforms that pass on some of their input's rows and columns: filter, limit and pick. */
#include "exec/operators.h"
#include "functions/program.h"

typedef struct {
    int32_t *places; /* of the output's columns in the input */
    atomic_llong seen;
} picker;

typedef struct {
    tarn_program *conditions;
    uint32_t picks[TARN_BATCH_ROWS + 16];
} filter_local;

static tarn_status start(tarn_task *task) {
    picker *p = task->shared;
    const tarn_plan *plan = task->plan;
    TRY_ALLOC(p->places = tarn_columns_places(task->arena, &plan->columns,
                                              &plan->children[plan->child_count - 1]->columns),
              task->err);
    return TARN_OK;
}

static tarn_status pick(tarn_task *task, const tarn_batch *in, tarn_batch *out, tarn_flow *flow UNUSED) {
    const picker *p = task->shared;
    for (size_t c = 0; c < out->column_count; c++) out->columns[c] = in->columns[p->places[c]];
    out->rows = in->rows;
    return TARN_OK;
}

const tarn_operator tarn_pick_operator = {
    .name = "Pick", .shared_size = sizeof(picker), .start = start, .transform = pick};

static tarn_status open_filter(tarn_task *task) {
    filter_local *local = task->local;
    const tarn_plan *plan = task->plan;
    return tarn_program_new(task->query, &plan->children[0]->columns, plan->exprs.items, plan->exprs.count,
                            &local->conditions, task->err);
}

static tarn_status filter(tarn_task *task, const tarn_batch *in, tarn_batch *out, tarn_flow *flow) {
    filter_local *local = task->local;
    size_t count;
    TRY(tarn_program_filter(local->conditions, in, local->picks, &count, task->err));
    if (!count) return TARN_OK;
    TRY(pick(task, in, out, flow));
    return count == in->rows ? TARN_OK
                             : tarn_batch_select(task->scratch, out, local->picks, count, out, task->err);
}

static void filter_done(void *local) {
    tarn_program_free(((filter_local *)local)->conditions);
}

const tarn_operator tarn_filter_operator = {
    .name = "Filter",
    .shared_size = sizeof(picker),
    .local_size = sizeof(filter_local),
    .start = start,
    .open = open_filter,
    .transform = filter,
    .local_done = filter_done,
};

static tarn_status limit(tarn_task *task, const tarn_batch *in, tarn_batch *out, tarn_flow *flow) {
    picker *p = task->shared;
    int64_t rows = (int64_t)in->rows, count = task->plan->limit.count;
    /* Places count from the first wanted row. */
    int64_t place = atomic_fetch_add(&p->seen, rows) - task->plan->limit.offset;
    int64_t first = MAX(place, 0), end = count < 0 ? place + rows : MIN(place + rows, count);
    if (first < end) {
        TRY(pick(task, in, out, flow));
        TRY(tarn_batch_slice(task->scratch, out, (size_t)(first - place), (size_t)(end - first), out,
                             task->err));
    }
    if (count >= 0 && end == count) *flow = TARN_FINISHED;
    return TARN_OK;
}

const tarn_operator tarn_limit_operator = {
    .name = "Limit", .shared_size = sizeof(picker), .start = start, .transform = limit};
