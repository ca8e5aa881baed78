#include "exec/pipeline.h"

#include "core/pool.h"
#include "exec/timeline.h"
#include "plan/profile.h"

typedef struct {
    const tarn_query *query;
    tarn_stage *source, *consumer, *sink;
    size_t length; /* in stages, the source included */
    atomic_bool failed;
    atomic_uint_fast64_t last_morsel;
    tarn_timeline timeline;
} pipeline;

/* One thread's part in one stage. */
typedef struct {
    tarn_stage *stage;
    tarn_task task;
    tarn_arena arena, scratch;
    tarn_vector *columns;
    bool opened;
    uint64_t rows, nanos;
} step;

typedef struct {
    pipeline *pipeline;
    step *steps;
    /* As the source numbers it, and as later stages see it: after those of earlier pipelines into the sink,
     * so that the branches of a union keep their order. */
    uint64_t source_morsel, morsel;
    tarn_lane *lane;
    tarn_error *err;
} worker;

bool tarn_memory_is_short(const tarn_query *q) {
    return tarn_budget_left(q->env.budget) < q->env.budget->limit / 10 * 4;
}

static tarn_task task_for(const tarn_query *q, tarn_stage *stage, tarn_error *err) {
    return (tarn_task){.query = q,
                       .plan = stage->plan,
                       .shared = stage->shared,
                       .threads = tarn_pool_threads(q->env.pool),
                       .budget = q->env.budget,
                       .arena = &stage->arena,
                       .err = err,
                       .source_threads = &stage->source_threads};
}

static tarn_status call_once(tarn_query *q, tarn_stage *stage, tarn_status (*role)(tarn_task *)) {
    if (!role) return TARN_OK;
    SCOPED(tarn_arena_done) tarn_arena scratch = {.budget = q->env.budget};
    tarn_task task = task_for(q, stage, q->err);
    uint64_t morsel = 0;
    task.scratch = &scratch;
    task.morsel = &morsel;
    int64_t started = tarn_monotonic_nanos();
    tarn_status status = role(&task);
    if (stage->plan->profile)
        atomic_fetch_add(&stage->plan->profile->nanos, tarn_monotonic_nanos() - started);
    return status;
}

tarn_status tarn_stage_start(tarn_query *q, tarn_stage *stage, const tarn_operator *op, const tarn_plan *plan,
                             tarn_stage *next) {
    *stage = (tarn_stage){.op = op,
                          .plan = plan,
                          .next = next,
                          .used_at_start = atomic_load(&q->env.budget->used),
                          .arena.budget = q->env.budget,
                          .source_threads = tarn_pool_threads(q->env.pool)};
    TRY_ALLOC(stage->shared = tarn_arena_alloc(&stage->arena, 1, op->shared_size), q->err);
    return call_once(q, stage, op->start);
}

tarn_status tarn_stage_finish(tarn_query *q, tarn_stage *stage) {
    TRY(call_once(q, stage, stage->op->finish));
    size_t used = atomic_load(&q->env.budget->used);
    if (stage->op->sink && used > stage->used_at_start)
        tarn_profile_count(stage->plan, "bytes held", used - stage->used_at_start);
    return TARN_OK;
}

void tarn_stage_done(tarn_stage *stage) {
    if (stage->shared && stage->op->shared_done) stage->op->shared_done(stage->shared);
    stage->shared = NULL;
    tarn_arena_done(&stage->arena);
}

bool tarn_stage_is_satisfied(const tarn_stage *stage) {
    while (stage && !atomic_load_explicit(&stage->finished, memory_order_relaxed)) stage = stage->next;
    return stage != NULL;
}

static tarn_status open_step(step *s, bool is_source) {
    tarn_task *task = &s->task;
    TRY_ALLOC(task->local = tarn_arena_alloc(&s->arena, 1, s->stage->op->local_size), task->err);
    NEW(s->columns, task->plan->columns.count, &s->arena, task->err);
    if (is_source) return TARN_OK;
    s->opened = true;
    return s->stage->op->open ? s->stage->op->open(task) : TARN_OK;
}

static bool should_stop(const worker *w, const step *s) {
    return atomic_load_explicit(&w->pipeline->failed, memory_order_relaxed) ||
           tarn_stage_is_satisfied(s[1].stage);
}

static tarn_status push(worker *w, step *s, const tarn_batch *in);

/* Hands on what a source or transform gave. */
static tarn_status pass_on(worker *w, step *s, const tarn_batch *out) {
    TRY(tarn_check_cancel(&w->pipeline->query->env, w->err));
    s->rows += out->rows;
    size_t most = (size_t)w->pipeline->query->settings->batch_rows;
    if (!most || out->rows <= most) return out->rows ? push(w, s + 1, out) : TARN_OK;
    for (size_t first = 0; first < out->rows && !should_stop(w, s); first += most) {
        tarn_batch part;
        TRY(tarn_batch_slice(&s->scratch, out, first, MIN(most, out->rows - first), &part, w->err));
        TRY(push(w, s + 1, &part));
    }
    return TARN_OK;
}

static tarn_status sink(worker *w, step *s, const tarn_batch *in) {
    const tarn_operator *op = s->stage->op;
    tarn_flow flow = TARN_NEED_INPUT;
    tarn_arena_reset(&s->scratch);
    int64_t started = tarn_monotonic_nanos();
    TRY(op->sink(&s->task, in, &flow));
    if (op->spill && tarn_memory_is_short(w->pipeline->query)) TRY(op->spill(&s->task));
    s->nanos += tarn_monotonic_nanos() - started;
    if (flow == TARN_FINISHED) atomic_store(&s->stage->finished, true);
    return TARN_OK;
}

static tarn_status push(worker *w, step *s, const tarn_batch *in) {
    assert(in->rows <= TARN_BATCH_ROWS);
    if (!s->opened) TRY(open_step(s, false));
    if (!s->stage->next) return sink(w, s, in);
    tarn_flow flow;
    do {
        tarn_batch out = {.column_count = s->task.plan->columns.count, .columns = s->columns};
        flow = TARN_NEED_INPUT;
        tarn_arena_reset(&s->scratch);
        int64_t started = tarn_monotonic_nanos();
        TRY(s->stage->op->transform(&s->task, in, &out, &flow));
        s->nanos += tarn_monotonic_nanos() - started;
        if (flow == TARN_FINISHED) atomic_store(&s->stage->finished, true);
        TRY(pass_on(w, s, &out));
    } while (flow == TARN_MORE_OUTPUT && !should_stop(w, s));
    return TARN_OK;
}

static tarn_status advance(const pipeline *p, size_t thread, uint64_t morsel, tarn_error *err) {
    return p->sink->advance ? p->sink->advance(p->sink->shared, thread, morsel, err) : TARN_OK;
}

static tarn_status drain_source(worker *w) {
    step *s = w->steps;
    TRY(open_step(s, true));
    TRY(advance(w->pipeline, s->task.thread, w->morsel, w->err));
    tarn_flow flow = TARN_MORE_OUTPUT;
    while (flow != TARN_FINISHED && !should_stop(w, s)) {
        tarn_batch out = {.column_count = s->task.plan->columns.count, .columns = s->columns};
        uint64_t morsel = w->source_morsel;
        flow = TARN_MORE_OUTPUT;
        tarn_arena_reset(&s->scratch);
        int64_t started = tarn_monotonic_nanos();
        TRY(s->stage->op->source(&s->task, &out, &flow));
        s->nanos += tarn_monotonic_nanos() - started;
        if (w->source_morsel != morsel) {
            w->morsel = w->pipeline->sink->first_morsel + w->source_morsel;
            tarn_lane_next_morsel(w->lane, started);
            TRY(advance(w->pipeline, s->task.thread, w->morsel, w->err));
        }
        tarn_lane_add_rows(w->lane, out.rows);
        TRY(pass_on(w, s, &out));
    }
    return TARN_OK;
}

static tarn_status combine(worker *w) {
    for (step *s = w->steps + 1; s < w->steps + w->pipeline->length && !atomic_load(&w->pipeline->failed);
         s++) {
        if (!s->opened || !s->stage->op->combine) continue;
        int64_t started = tarn_monotonic_nanos();
        TRY(s->stage->op->combine(&s->task));
        s->nanos += tarn_monotonic_nanos() - started;
    }
    return TARN_OK;
}

static void step_done(step *s) {
    tarn_profile *profile = s->task.plan->profile;
    if (profile) {
        atomic_fetch_add(&profile->rows, s->rows);
        atomic_fetch_add(&profile->nanos, s->nanos);
    }
    if (s->task.local && s->stage->op->local_done) s->stage->op->local_done(s->task.local);
    tarn_arena_done(&s->scratch);
    tarn_arena_done(&s->arena);
}

static tarn_status work(void *context, size_t thread, tarn_error *err) {
    pipeline *p = context;
    tarn_budget *budget = p->query->env.budget;
    worker w = {.pipeline = p,
                .morsel = p->sink->first_morsel,
                .lane = tarn_lane_open(&p->timeline, thread),
                .err = err};
    TRY_ALLOC(w.steps = tarn_object_alloc(budget, p->length * sizeof *w.steps), err);
    for (size_t i = 0; i < p->length; i++) {
        step *s = &w.steps[i];
        s->stage = i == 0 ? p->source : i == 1 ? p->consumer : s[-1].stage->next;
        s->arena.budget = s->scratch.budget = budget;
        s->task = task_for(p->query, s->stage, err);
        s->task.thread = thread;
        s->task.arena = &s->arena;
        s->task.scratch = &s->scratch;
        s->task.morsel = i ? &w.morsel : &w.source_morsel;
    }
    tarn_status status = drain_source(&w);
    if (status) atomic_store(&p->failed, true);
    if (atomic_load(&p->failed) && p->sink->abandon) p->sink->abandon(p->sink->shared);
    /* Others may be waiting for this thread's turn to pass, whether it failed or not. */
    tarn_error later;
    tarn_status ended = advance(p, thread, UINT64_MAX, status ? &later : err);
    if (!status) status = ended ? ended : combine(&w);
    if (status) atomic_store(&p->failed, true);
    for (size_t i = 0; i < p->length; i++) step_done(&w.steps[i]);
    tarn_object_free(w.steps);
    tarn_lane_close(w.lane);
    uint_fast64_t last = atomic_load(&p->last_morsel);
    while (last < w.morsel && !atomic_compare_exchange_weak(&p->last_morsel, &last, w.morsel)) continue;
    return status;
}

/* Whether the rows must arrive in the source's order, which only the result's sink can restore. */
static bool needs_one_thread(const pipeline *p) {
    bool is_sorted = p->source->plan->kind == TARN_PLAN_SORT;
    bool is_filtered = p->source->plan->kind == TARN_PLAN_SCAN && p->source->plan->exprs.count;
    for (const tarn_stage *stage = p->consumer; stage->next; stage = stage->next) {
        /* A plain LIMIT gives the first rows, as people expect; behind a filter, speed matters more. */
        if (stage->plan->kind == TARN_PLAN_LIMIT && (is_sorted || !is_filtered)) return true;
        is_filtered |= stage->plan->kind != TARN_PLAN_PROJECT;
    }
    return is_sorted && !p->sink->advance;
}

tarn_status tarn_run_pipeline(tarn_query *q, tarn_stage *source, tarn_stage *consumer) {
    pipeline p = {.query = q, .source = source, .consumer = consumer, .sink = consumer, .length = 2};
    for (; p.sink->next; p.sink = p.sink->next) p.length++;
    size_t threads =
        needs_one_thread(&p) ? 1 : MIN(MAX(source->source_threads, 1), tarn_pool_threads(q->env.pool));
    TRY(tarn_timeline_init(&p.timeline, q, threads));
    tarn_status status = tarn_pool_run(q->env.pool, threads, work, &p, q->err);
    p.sink->first_morsel = MAX(p.sink->first_morsel, atomic_load(&p.last_morsel)) + 1;
    tarn_timeline_end(&p.timeline, q, source->plan, p.sink->plan);
    return status;
}
