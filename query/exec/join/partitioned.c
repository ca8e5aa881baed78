/* The partitioned join. Each thread takes one share of the partitions at a time. A build side that still does
 * not fit, such as one hot key, is joined a piece at a time. */
#include "adaptive/shares.h"
#include "core/pool.h"
#include "exec/execute.h"
#include "exec/join/prober.h"
#include "exec/join/strategies.h"

typedef struct {
    const tarn_join_spec *spec;
    tarn_spool *build, *probe;
    tarn_share_list shares;
    atomic_size_t next_share;
    uint64_t most_table_bytes;
} partitioned;

typedef struct {
    tarn_prober prober;
    tarn_join_table table;
    const tarn_share *share;     /* NULL between shares */
    tarn_chunk_run build, probe; /* what is left of each */
    bool in_pieces;
    tarn_buffer states; /* of the share's probe rows, when the build side comes in pieces */
    size_t probed_rows, kept_rows;
    tarn_arena chunk_arena;
    tarn_batch chunk;
} partitioned_local;

static tarn_status read_next(const tarn_spool *spool, tarn_chunk_run *run, tarn_arena *arena, tarn_batch *out,
                             tarn_error *err) {
    while (run->chunk == tarn_spool_partition_size(spool, run->partition).chunks) {
        run->partition++;
        run->chunk = 0;
    }
    run->count--;
    tarn_arena_reset(arena);
    return tarn_spool_read(spool, run->partition, run->chunk++, arena, out, err);
}

static tarn_status load_piece(tarn_task *task) {
    const partitioned *p = task->shared;
    partitioned_local *local = task->local;
    tarn_rows *rows = &local->table.rows;
    tarn_join_table_done(&local->table);
    TRY(tarn_rows_init_columns(rows, &p->spec->build.plan->columns, task->budget, task->err));
    while (local->build.count &&
           (!rows->rows || tarn_join_table_bytes(rows->rows, tarn_rows_bytes(rows)) < p->most_table_bytes)) {
        TRY(read_next(p->build, &local->build, &local->chunk_arena, &local->chunk, task->err));
        TRY(tarn_rows_append(rows, &local->chunk, NULL, local->chunk.rows, task->err));
    }
    if (local->build.count) {
        local->in_pieces = true;
        tarn_profile_count(task->plan, "extra passes", 1);
    }
    local->probe = local->share->probe;
    local->probed_rows = local->kept_rows = 0;
    tarn_env alone = task->query->env;
    alone.pool = NULL;
    return tarn_join_table_build(&local->table, p->spec, &alone, task->err);
}

static tarn_status begin_chunk(tarn_task *task) {
    const partitioned *p = task->shared;
    partitioned_local *local = task->local;
    TRY(read_next(p->probe, &local->probe, &local->chunk_arena, &local->chunk, task->err));
    uint8_t *states = NULL;
    if (local->in_pieces && p->spec->probe.keep) {
        size_t end = local->probed_rows + local->chunk.rows;
        TRY(tarn_buffer_reserve(&local->states, end, task->err));
        states = local->states.data + local->probed_rows;
        if (end > local->states.size) memset(states, TARN_UNMATCHED, local->chunk.rows);
        local->states.size = MAX(local->states.size, end);
        local->probed_rows = end;
    }
    tarn_prober_begin(&local->prober, &local->table, &local->chunk, states, !local->build.count);
    return TARN_OK;
}

static tarn_status begin_share(tarn_task *task, tarn_flow *flow) {
    partitioned *p = task->shared;
    partitioned_local *local = task->local;
    size_t index = atomic_fetch_add(&p->next_share, 1);
    if (index >= p->shares.count) {
        *flow = TARN_FINISHED;
        return TARN_OK;
    }
    if (!local->prober.spec) TRY(tarn_prober_init(&local->prober, p->spec, task->err));
    local->chunk_arena.budget = local->states.budget = task->budget;
    *task->morsel = index;
    local->share = &p->shares.items[index];
    local->build = local->share->build;
    local->in_pieces = false;
    local->states.size = 0;
    return load_piece(task);
}

static tarn_status source(tarn_task *task, tarn_batch *out, tarn_flow *flow) {
    const partitioned *p = task->shared;
    partitioned_local *local = task->local;
    if (local->prober.batch) return tarn_prober_next(&local->prober, task->scratch, out, task->err);
    if (local->probe.count) return begin_chunk(task);
    if (p->spec->build.keep && local->kept_rows < local->table.all.rows) {
        local->kept_rows += TARN_BATCH_ROWS;
        return tarn_join_table_kept(&local->table, local->kept_rows - TARN_BATCH_ROWS, task->scratch, out,
                                    task->err);
    }
    return local->build.count ? load_piece(task) : begin_share(task, flow);
}

static void local_done(void *state) {
    partitioned_local *local = state;
    tarn_prober_done(&local->prober);
    tarn_join_table_done(&local->table);
    tarn_buffer_done(&local->states);
    tarn_arena_done(&local->chunk_arena);
}

static const tarn_operator partitioned_operator = {
    .name = "PartitionedJoin",
    .shared_size = sizeof(partitioned),
    .local_size = sizeof(partitioned_local),
    .source = source,
    .local_done = local_done,
};

tarn_status tarn_run_partitioned_join(tarn_query *q, const tarn_join_spec *spec, tarn_spool *build,
                                      tarn_spool *probe, tarn_stage *consumer) {
    SCOPED(tarn_stage_done) tarn_stage stage = {0};
    TRY(tarn_stage_start(q, &stage, &partitioned_operator, spec->plan, NULL));
    partitioned *p = stage.shared;
    p->spec = spec;
    p->build = build;
    p->probe = probe;
    p->most_table_bytes =
        q->settings->force_spill ? 1 : tarn_budget_left(q->env.budget) / 3 / tarn_pool_threads(q->env.pool);
    TRY(tarn_deal_shares(q, spec, build, probe, p->most_table_bytes, &stage.arena, &p->shares));
    stage.source_threads = p->shares.count;
    return tarn_run_pipeline(q, &stage, consumer);
}
