#include "exec/join/input.h"

#include "core/pool.h"
#include "exec/execute.h"

/* A link is 32 bits. */
#define MOST_TABLE_ROWS (UINT32_MAX - 2)

typedef struct {
    tarn_spool_writer *writer;
} input_local;

static tarn_status scatter(const tarn_join_input *input, tarn_spool_writer *writer, const tarn_batch *batch,
                           tarn_error *err) {
    uint64_t hashes[TARN_BATCH_ROWS], partition_count = tarn_spool_partition_count(input->spool);
    uint32_t partitions[TARN_BATCH_ROWS];
    tarn_key_hashes(batch, input->keys, 0, batch->rows, hashes);
    for (size_t i = 0; i < batch->rows; i++)
        partitions[i] = (uint32_t)((hashes[i] >> 32) * partition_count >> 32);
    return tarn_spool_scatter(writer, batch, partitions, err);
}

static tarn_status scatter_part(const tarn_join_input *input, tarn_spool_writer *writer, tarn_rows *part,
                                tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = input->query->env.budget};
    tarn_batch all = tarn_rows_batch(part), batch;
    for (size_t first = 0; first < all.rows; first += TARN_BATCH_ROWS) {
        tarn_arena_reset(&arena);
        TRY(tarn_batch_slice(&arena, &all, first, MIN(all.rows - first, TARN_BATCH_ROWS), &batch, err));
        TRY(scatter(input, writer, &batch, err));
    }
    tarn_rows_done(part);
    return TARN_OK;
}

static tarn_status sink(tarn_task *task, const tarn_batch *in, tarn_flow *flow) {
    tarn_join_input *input = task->shared;
    input_local *local = task->local;
    tarn_rows *part = &input->parts[task->thread];
    uint64_t rows = atomic_fetch_add_explicit(&input->rows, in->rows, memory_order_relaxed) + in->rows;
    if (input->most_rows && rows > input->most_rows) {
        *flow = TARN_FINISHED;
        return TARN_OK;
    }
    if (atomic_load_explicit(&input->is_partitioned, memory_order_relaxed)) {
        if (!local->writer) TRY(tarn_spool_open(input->spool, &local->writer, task->err));
        if (part->columns) TRY(scatter_part(input, local->writer, part, task->err));
        return scatter(input, local->writer, in, task->err);
    }
    if (!part->columns) TRY(tarn_rows_init_columns(part, &input->plan->columns, task->budget, task->err));
    size_t before = tarn_rows_bytes(part);
    TRY(tarn_rows_append(part, in, NULL, in->rows, task->err));
    size_t added = tarn_rows_bytes(part) - before;
    uint64_t bytes = atomic_fetch_add_explicit(&input->bytes, added, memory_order_relaxed) + added;
    if (tarn_join_table_bytes(rows, bytes) > input->most_bytes || rows > MOST_TABLE_ROWS)
        atomic_store(&input->is_partitioned, true);
    return TARN_OK;
}

static tarn_status combine(tarn_task *task) {
    input_local *local = task->local;
    return local->writer ? tarn_spool_close(local->writer, task->err) : TARN_OK;
}

static tarn_status partition_part(void *context, size_t index, tarn_error *err) {
    tarn_join_input *input = context;
    if (!input->parts[index].rows) return TARN_OK;
    tarn_spool_writer *writer;
    TRY(tarn_spool_open(input->spool, &writer, err));
    TRY(scatter_part(input, writer, &input->parts[index], err));
    return tarn_spool_close(writer, err);
}

static tarn_status finish(tarn_task *task) {
    tarn_join_input *input = task->shared;
    if (!atomic_load(&input->is_partitioned) ||
        (input->most_rows && atomic_load(&input->rows) > input->most_rows))
        return TARN_OK;
    return tarn_pool_run(task->query->env.pool, input->part_count, partition_part, input, task->err);
}

static void input_done(void *shared) {
    tarn_join_input *input = shared;
    for (size_t i = 0; i < input->part_count; i++) tarn_rows_done(&input->parts[i]);
    tarn_spool_free(input->spool);
}

static const tarn_operator input_operator = {
    .name = "JoinInput",
    .shared_size = sizeof(tarn_join_input),
    .local_size = sizeof(input_local),
    .sink = sink,
    .combine = combine,
    .finish = finish,
    .shared_done = input_done,
};

tarn_status tarn_join_input_read(tarn_executor *x, const tarn_join_spec *spec, const tarn_join_side *side,
                                 tarn_join_input_limits limits, tarn_stage *stage, tarn_join_input **out) {
    tarn_query *q = x->query;
    TRY(tarn_stage_start(q, stage, &input_operator, spec->plan, NULL));
    tarn_join_input *input = stage->shared;
    *input = (tarn_join_input){.query = q,
                               .plan = side->plan,
                               .keys = tarn_join_firm_keys(spec, side),
                               .most_bytes = limits.most_bytes,
                               .most_rows = limits.most_rows,
                               .is_partitioned = !limits.most_bytes};
    NEW(input->parts, tarn_pool_threads(q->env.pool), &stage->arena, q->err);
    input->part_count = tarn_pool_threads(q->env.pool);
    TRY(tarn_spool_for_columns(q, spec->plan, &side->plan->columns, limits.partition_count, &input->spool,
                               q->err));
    TRY(tarn_push_plan(x, side->plan, stage));
    *out = input;
    return tarn_stage_finish(q, stage);
}

typedef struct {
    tarn_join_input *input;
    tarn_rows *whole;
} gathering;

static tarn_status gather_column(void *context, size_t column, tarn_error *err) {
    const gathering *g = context;
    for (tarn_rows *part = g->input->parts; part < g->input->parts + g->input->part_count; part++)
        if (part->columns) TRY(tarn_column_absorb(&g->whole->columns[column], &part->columns[column], err));
    return TARN_OK;
}

tarn_status tarn_join_input_take(tarn_join_input *input, tarn_rows *out, tarn_error *err) {
    const tarn_env *env = &input->query->env;
    tarn_rows *largest = input->parts;
    for (size_t i = 1; i < input->part_count; i++)
        if (input->parts[i].rows > largest->rows) largest = &input->parts[i];
    if (!largest->rows) return tarn_rows_init_columns(out, &input->plan->columns, env->budget, err);
    *out = *largest;
    *largest = (tarn_rows){0};
    size_t rows = atomic_load(&input->rows);
    tarn_pool *pool = rows - out->rows > (size_t)16 * TARN_BATCH_ROWS ? env->pool : NULL;
    out->rows = rows;
    return tarn_pool_run(pool, out->column_count, gather_column, &(gathering){input, out}, err);
}
