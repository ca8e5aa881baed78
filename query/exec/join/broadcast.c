#include "exec/join/prober.h"
#include "exec/join/strategies.h"
#include "exec/runtime_filter.h"

typedef struct {
    const tarn_join_spec *spec;
    tarn_join_input *input;
    tarn_join_table table;
    atomic_size_t next_kept; /* the first build row that the source has yet to look at */
} broadcast;

static tarn_status build(tarn_task *task) {
    broadcast *b = task->shared;
    TRY(tarn_join_input_take(b->input, &b->table.rows, task->err));
    TRY(tarn_join_table_build(&b->table, b->spec, &task->query->env, task->err));
    tarn_runtime_filter **filters = task->plan->join.key_filters;
    for (size_t k = 0; filters && k < b->spec->build.keys.count; k++) {
        const tarn_vector *keys = &b->table.all.columns[b->spec->build.keys.places[k]];
        if (filters[k]) TRY(tarn_runtime_filter_set_keys(filters[k], keys, b->table.all.rows, task->err));
    }
    *task->source_threads = b->table.all.rows / TARN_BATCH_ROWS;
    return TARN_OK;
}

static tarn_status open_prober(tarn_task *task) {
    return tarn_prober_init(task->local, ((broadcast *)task->shared)->spec, task->err);
}

static tarn_status probe(tarn_task *task, const tarn_batch *in, tarn_batch *out, tarn_flow *flow) {
    tarn_prober *prober = task->local;
    if (!prober->batch) tarn_prober_begin(prober, &((broadcast *)task->shared)->table, in, NULL, true);
    TRY(tarn_prober_next(prober, task->scratch, out, task->err));
    if (prober->batch) *flow = TARN_MORE_OUTPUT;
    return TARN_OK;
}

static tarn_status give_kept(tarn_task *task, tarn_batch *out, tarn_flow *flow) {
    broadcast *b = task->shared;
    size_t first = atomic_fetch_add(&b->next_kept, TARN_BATCH_ROWS);
    if (first < b->table.all.rows)
        return tarn_join_table_kept(&b->table, first, task->scratch, out, task->err);
    *flow = TARN_FINISHED;
    return TARN_OK;
}

static void prober_done(void *local) {
    tarn_prober_done(local);
}

static void broadcast_done(void *shared) {
    tarn_join_table_done(&((broadcast *)shared)->table);
}

/* `finish` ends the building, which the input's own sink began. */
static const tarn_operator broadcast_operator = {
    .name = "BroadcastJoin",
    .shared_size = sizeof(broadcast),
    .local_size = sizeof(tarn_prober),
    .finish = build,
    .open = open_prober,
    .transform = probe,
    .source = give_kept,
    .local_done = prober_done,
    .shared_done = broadcast_done,
};

tarn_status tarn_run_broadcast_join(tarn_executor *x, const tarn_join_spec *spec, tarn_join_input *input,
                                    tarn_stage *consumer) {
    SCOPED(tarn_stage_done) tarn_stage stage = {0};
    TRY(tarn_stage_start(x->query, &stage, &broadcast_operator, spec->plan, consumer));
    broadcast *b = stage.shared;
    b->spec = spec;
    b->input = input;
    TRY(tarn_stage_finish(x->query, &stage));
    TRY(tarn_push_plan(x, spec->probe.plan, &stage));
    return spec->build.keep ? tarn_run_pipeline(x->query, &stage, consumer) : TARN_OK;
}
