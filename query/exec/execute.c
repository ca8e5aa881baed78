/* The result's sink. It hands batches to the consumer in the order of the source's morsels: the thread that
 * has the earliest streams its rows, and the others queue theirs, up to a bound. */
#include "exec/execute.h"

#include "exec/pipeline.h"
#include "plan/profile.h"

#define MOST_QUEUED_BYTES ((size_t)64 << 20)
#define IDLE UINT64_MAX

typedef struct queued {
    uint64_t morsel;
    tarn_batch batch;
    tarn_arena arena; /* holds this struct too */
    struct queued *next;
} queued;

typedef struct {
    uint64_t morsel; /* the lowest that the thread may still bring */
    queued *first, *last;
} lane;

typedef struct {
    tarn_consumer consume;
    void *context;
    pthread_mutex_t lock;
    pthread_cond_t moved;
    lane *lanes; /* one a thread */
    size_t lane_count, queued_bytes, most_bytes;
    bool failed;
} result;

static tarn_status start(tarn_task *task) {
    result *r = task->shared;
    NEW(r->lanes, task->threads, task->arena, task->err);
    pthread_mutex_init(&r->lock, NULL);
    pthread_cond_init(&r->moved, NULL);
    r->lane_count = task->threads;
    r->most_bytes = MIN(MOST_QUEUED_BYTES, task->budget->limit / 16);
    for (size_t i = 0; i < r->lane_count; i++) r->lanes[i].morsel = IDLE;
    return TARN_OK;
}

static uint64_t earliest_morsel(const result *r) {
    uint64_t earliest = IDLE;
    for (size_t i = 0; i < r->lane_count; i++) earliest = MIN(earliest, r->lanes[i].morsel);
    return earliest;
}

static tarn_status deliver(result *r, const tarn_batch *batch, tarn_error *err) {
    tarn_status status = r->failed ? TARN_OK : r->consume(r->context, batch, err);
    r->failed |= status != TARN_OK;
    return status;
}

static void drop_first(result *r, lane *l) {
    queued *first = l->first;
    l->first = first->next;
    r->queued_bytes -= first->arena.held;
    tarn_arena_done(&first->arena);
}

static tarn_status deliver_due(result *r, tarn_error *err) {
    for (uint64_t due = earliest_morsel(r);;) {
        lane *next = NULL;
        for (lane *l = r->lanes; l < r->lanes + r->lane_count; l++)
            if (l->first && l->first->morsel <= due && (!next || l->first->morsel < next->first->morsel))
                next = l;
        if (!next) return TARN_OK;
        TRY(deliver(r, &next->first->batch, err));
        drop_first(r, next);
    }
}

static tarn_status advance(void *shared, size_t thread, uint64_t morsel, tarn_error *err) {
    result *r = shared;
    pthread_mutex_lock(&r->lock);
    r->lanes[thread].morsel = morsel;
    tarn_status status = deliver_due(r, err);
    pthread_cond_broadcast(&r->moved);
    pthread_mutex_unlock(&r->lock);
    return status;
}

/* The rows that a reader gets before an error are the start of the result, with no gap. */
static void abandon(void *shared) {
    result *r = shared;
    pthread_mutex_lock(&r->lock);
    r->failed = true;
    pthread_mutex_unlock(&r->lock);
}

static tarn_status enqueue(result *r, tarn_task *task, const tarn_batch *in) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = task->budget};
    queued *item;
    NEW(item, 1, &arena, task->err);
    TRY(tarn_batch_copy(&arena, in, &item->batch, task->err));
    item->morsel = *task->morsel;
    tarn_arena_adopt(&item->arena, &arena);
    r->queued_bytes += item->arena.held;
    lane *l = &r->lanes[task->thread];
    *(l->first ? &l->last->next : &l->first) = item;
    l->last = item;
    return TARN_OK;
}

static tarn_status sink(tarn_task *task, const tarn_batch *in, tarn_flow *flow UNUSED) {
    result *r = task->shared;
    if (!r->consume) return TARN_OK;
    pthread_mutex_lock(&r->lock);
    while (*task->morsel > earliest_morsel(r) && r->queued_bytes > r->most_bytes)
        pthread_cond_wait(&r->moved, &r->lock);
    tarn_status status =
        *task->morsel > earliest_morsel(r) ? enqueue(r, task, in) : deliver(r, in, task->err);
    pthread_mutex_unlock(&r->lock);
    return status;
}

static void shared_done(void *shared) {
    result *r = shared;
    if (!r->lanes) return;
    for (size_t i = 0; i < r->lane_count; i++)
        while (r->lanes[i].first) drop_first(r, &r->lanes[i]);
    pthread_cond_destroy(&r->moved);
    pthread_mutex_destroy(&r->lock);
}

static const tarn_operator result_operator = {
    .name = "Result",
    .shared_size = sizeof(result),
    .start = start,
    .sink = sink,
    .shared_done = shared_done,
};

tarn_status tarn_execute(tarn_query *q, tarn_plan *plan, tarn_consumer consume, void *context) {
    static const tarn_plan no_plan = {.kind = TARN_PLAN_CUSTOM, .custom.op = &result_operator};
    SCOPED(tarn_stage_done) tarn_stage stage = {0};
    TRY(tarn_profile_attach(q, plan));
    TRY(tarn_stage_start(q, &stage, &result_operator, &no_plan, NULL));
    result *r = stage.shared;
    r->consume = consume;
    r->context = context;
    stage.advance = advance;
    stage.abandon = abandon;
    return tarn_push_plan(&(tarn_executor){.query = q}, plan, &stage);
}

tarn_status tarn_rows_init_columns(tarn_rows *rows, const tarn_column_list *columns, tarn_budget *budget,
                                   tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = budget};
    const tarn_type **types;
    NEW(types, columns->count, &arena, err);
    for (size_t i = 0; i < columns->count; i++) types[i] = columns->items[i].type;
    return tarn_rows_init(rows, types, columns->count, budget, err);
}
