#include "commands/held_rows.h"

#include "exec/operator.h"

static tarn_status open_writer(tarn_task *task) {
    return tarn_spool_open(task->plan->custom.state, task->local, task->err);
}

static tarn_status store(tarn_task *task, const tarn_batch *in, UNUSED tarn_flow *flow) {
    return tarn_spool_append(*(tarn_spool_writer **)task->local, 0, in, NULL, in->rows, task->err);
}

static tarn_status close_writer(tarn_task *task) {
    return tarn_spool_close(*(tarn_spool_writer **)task->local, task->err);
}

static const tarn_operator hold_operator = {.name = "Hold",
                                            .local_size = sizeof(tarn_spool_writer *),
                                            .open = open_writer,
                                            .sink = store,
                                            .combine = close_writer};

static const tarn_spool *spool_of(const tarn_plan *scan) {
    return ((const tarn_held_rows *)scan->scan.relation)->spool;
}

static tarn_status start_scan(tarn_task *task) {
    *task->source_threads =
        MAX(MIN(*task->source_threads, tarn_spool_total_size(spool_of(task->plan)).chunks), 1);
    return TARN_OK;
}

static tarn_status give_chunk(tarn_task *task, tarn_batch *out, tarn_flow *flow) {
    const tarn_plan *scan = task->plan;
    size_t chunk = atomic_fetch_add((atomic_size_t *)task->shared, 1);
    if (chunk >= tarn_spool_partition_size(spool_of(scan), 0).chunks) {
        *flow = TARN_FINISHED;
        return TARN_OK;
    }
    tarn_batch stored;
    TRY(tarn_spool_read(spool_of(scan), 0, chunk, task->scratch, &stored, task->err));
    const tarn_scan_read *reads = scan->scan.reads.items;
    for (size_t i = 0, read = 0; i < out->column_count; i++) {
        while (reads[read].column.id != scan->columns.items[i].id) read = (read + 1) % scan->scan.reads.count;
        out->columns[i] = stored.columns[reads[read].field];
    }
    out->rows = stored.rows;
    *task->morsel = chunk;
    return TARN_OK;
}

static const tarn_operator scan_operator = {
    .name = "HeldScan", .shared_size = sizeof(atomic_size_t), .start = start_scan, .source = give_chunk};

static tarn_status estimate(UNUSED tarn_query *q, const tarn_plan *scan, tarn_scan_estimate *out) {
    out->rows = (double)tarn_spool_total_size(spool_of(scan)).rows;
    out->exact = true;
    return TARN_OK;
}

tarn_relation tarn_held_relation(const char *name, const tarn_type *schema) {
    return (tarn_relation){name, schema, &scan_operator, .estimate = estimate};
}

static void release_spool(void *spool) {
    tarn_spool_free(spool);
}

tarn_status tarn_hold_plan(tarn_query *q, tarn_plan *plan, const char *name, const tarn_relation **out) {
    tarn_held_rows *held;
    tarn_field *fields;
    size_t count = plan->columns.count;
    NEW(held, 1, &q->arena, q->err);
    NEW(fields, count, &q->arena, q->err);
    for (size_t i = 0; i < count; i++)
        fields[i] = (tarn_field){plan->columns.items[i].name, plan->columns.items[i].type};
    held->relation = tarn_held_relation(name, tarn_type_nested(&q->arena, TARN_STRUCT, fields, count));
    TRY_ALLOC(held->relation.schema, q->err);
    TRY(tarn_spool_for_columns(q, NULL, &plan->columns, 1, &held->spool, q->err));
    TRY(tarn_query_own(q, release_spool, held->spool));
    TRY_ALLOC(plan = tarn_plan_over(q, TARN_PLAN_CUSTOM, plan), q->err);
    plan->custom.op = &hold_operator;
    plan->custom.state = held->spool;
    TRY(tarn_run_plan(q, plan, NULL, NULL));
    *out = &held->relation;
    /* Nothing can move the rows to disk once they are being read. */
    bool is_large = tarn_spool_total_size(held->spool).held_bytes > q->env.budget->limit / 8;
    return is_large ? tarn_spool_spill(held->spool, q->err) : TARN_OK;
}
