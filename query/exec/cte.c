/* Common table expressions: computed once into a spool, and scanned from there. */
#include "exec/operators.h"
#include "exec/spill/spool.h"
#include "plan/profile.h"

struct tarn_cte {
    uint32_t id;
    tarn_spool *rows;
    const tarn_cte *outer;
};

typedef struct {
    tarn_spool *spool;         /* borrowed */
    const uint32_t *positions; /* NULL for all columns */
    atomic_size_t next_chunk;
} spooled;

static tarn_status open_writer(tarn_task *task) {
    return tarn_spool_open(((spooled *)task->shared)->spool, task->local, task->err);
}

static tarn_status store(tarn_task *task, const tarn_batch *in, tarn_flow *flow UNUSED) {
    return tarn_spool_append(*(tarn_spool_writer **)task->local, 0, in, NULL, in->rows, task->err);
}

static tarn_status close_writer(tarn_task *task) {
    return tarn_spool_close(*(tarn_spool_writer **)task->local, task->err);
}

static tarn_status replay(tarn_task *task, tarn_batch *out, tarn_flow *flow) {
    spooled *s = task->shared;
    size_t chunk = atomic_fetch_add(&s->next_chunk, 1);
    if (chunk >= tarn_spool_partition_size(s->spool, 0).chunks) {
        *flow = TARN_FINISHED;
        return TARN_OK;
    }
    tarn_batch stored;
    TRY(tarn_spool_read(s->spool, 0, chunk, task->scratch, &stored, task->err));
    for (size_t c = 0; c < out->column_count; c++)
        out->columns[c] = stored.columns[s->positions ? s->positions[c] : c];
    out->rows = stored.rows;
    *task->morsel = chunk;
    return TARN_OK;
}

static const tarn_operator spool_operator = {
    .name = "Spool",
    .shared_size = sizeof(spooled),
    .local_size = sizeof(tarn_spool_writer *),
    .open = open_writer,
    .sink = store,
    .combine = close_writer,
    .source = replay,
};

static void cte_done(tarn_cte *cte) {
    tarn_spool_free(TAKE(cte->rows));
}

/* Runs child `index` of `plan` into a new spool. */
static tarn_status compute(tarn_executor *x, tarn_plan *plan, size_t index, tarn_cte *cte) {
    tarn_query *q = x->query;
    SCOPED(tarn_stage_done) tarn_stage stage = {0};
    TRY(tarn_spool_for_columns(q, plan, &plan->children[index]->columns, 1, &cte->rows, q->err));
    TRY(tarn_stage_start(q, &stage, &spool_operator, plan, NULL));
    ((spooled *)stage.shared)->spool = cte->rows;
    TRY(tarn_push_plan(x, plan->children[index], &stage));
    /* Nothing can move it to disk once it is being read. */
    bool is_large = tarn_spool_total_size(cte->rows).held_bytes > q->env.budget->limit / 8;
    return is_large ? tarn_spool_spill(cte->rows, q->err) : TARN_OK;
}

static tarn_status scan(tarn_query *q, const tarn_plan *plan, const tarn_cte *cte, const uint32_t *positions,
                        tarn_stage *consumer) {
    SCOPED(tarn_stage_done) tarn_stage stage = {0};
    TRY(tarn_stage_start(q, &stage, &spool_operator, plan, NULL));
    spooled *s = stage.shared;
    s->spool = cte->rows;
    s->positions = positions;
    stage.source_threads = tarn_spool_total_size(cte->rows).rows / TARN_BATCH_ROWS;
    return tarn_run_pipeline(q, &stage, consumer);
}

tarn_status tarn_run_with(tarn_executor *x, tarn_plan *plan, tarn_stage *consumer) {
    SCOPED(cte_done) tarn_cte cte = {.id = plan->cte.id, .outer = x->ctes};
    TRY(compute(x, plan, 0, &cte));
    tarn_executor inner = *x;
    inner.ctes = &cte;
    return tarn_run_transform(&inner, &tarn_pick_operator, plan, consumer);
}

tarn_status tarn_run_cte_scan(tarn_executor *x, tarn_plan *plan, tarn_stage *consumer) {
    const tarn_cte *cte = x->ctes;
    while (cte->id != plan->cte.id) cte = cte->outer;
    return scan(x->query, plan, cte, plan->cte.positions, consumer);
}

tarn_status tarn_run_recursive(tarn_executor *x, tarn_plan *plan, tarn_stage *consumer) {
    tarn_query *q = x->query;
    int64_t most = plan->cte.max_rounds ? plan->cte.max_rounds : q->settings->recursion_limit;
    SCOPED(cte_done) tarn_cte last = {.id = plan->cte.id, .outer = x->ctes};
    tarn_executor inner = *x;
    inner.ctes = &last;
    TRY(compute(x, plan, 0, &last));
    for (int64_t round = 1; tarn_spool_total_size(last.rows).rows; round++) {
        if (most > 0 && round > most)
            return tarn_fail(q->err, TARN_INVALID, "RECURSION_LEVEL_LIMIT_EXCEEDED",
                             "the recursion went past %" PRId64
                             " levels; if it does end, raise spark.sql.cteRecursionLevelLimit",
                             most);
        TRY(scan(q, plan, &last, NULL, consumer));
        if (tarn_stage_is_satisfied(consumer)) break;
        SCOPED(cte_done) tarn_cte next = {0};
        TRY(compute(&inner, plan, 1, &next));
        cte_done(&last);
        last.rows = TAKE(next.rows);
        tarn_profile_count(plan, "rounds", 1);
    }
    return TARN_OK;
}
