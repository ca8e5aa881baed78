/* The sort-merge join. Both sides are sorted by their keys and walked together: a block of the build side,
 * ending where a key ends, meets the probe rows up to that key. A block too large for memory is set aside
 * with its probe rows, for the partitioned join to take in pieces. */
#include "exec/execute.h"
#include "exec/join/prober.h"
#include "exec/join/strategies.h"
#include "exec/sort/sorter.h"

typedef struct {
    const tarn_join_side *side;
    tarn_sorter *sorter;
    tarn_sorter_reader *reader;
    tarn_batch batch;
    size_t next; /* the first row of `batch` not yet taken */
    bool is_ended;
    tarn_spool *aside;
    tarn_spool_writer *aside_writer;
} sorted_side;

typedef struct {
    const tarn_join_spec *spec;
    sorted_side build, probe, *filling;
    tarn_join_table table;
    tarn_prober prober;
    tarn_arena block_arena, probe_arena;
    tarn_batch last; /* the block's last row; no rows once the build side has ended */
    tarn_batch taken;
    bool has_block, is_set_aside, is_probed;
    size_t kept_rows;
    uint64_t most_table_bytes;
} merge;

static tarn_status open_input(tarn_task *task) {
    return tarn_sorter_open(((merge *)task->shared)->filling->sorter, task->local, task->err);
}

static tarn_status add_input(tarn_task *task, const tarn_batch *in, tarn_flow *flow UNUSED) {
    return tarn_sorter_add(*(tarn_sorter_input **)task->local, in, 0, task->err);
}

static tarn_status close_input(tarn_task *task) {
    return tarn_sorter_close(*(tarn_sorter_input **)task->local, task->err);
}

static bool is_past_block(const merge *m, const sorted_side *s, size_t row) {
    tarn_key_columns keys = tarn_join_firm_keys(m->spec, s->side);
    int order = 0;
    for (size_t k = 0; m->last.rows && !order && k < keys.count; k++)
        order = tarn_vector_compare(&s->batch.columns[keys.places[k]], row,
                                    &m->last.columns[m->spec->build.keys.places[k]], 0);
    return order > 0;
}

/* The side's next rows that belong to the block; none if there are no more. */
static tarn_status take(merge *m, sorted_side *s, tarn_arena *arena, tarn_batch *out, tarn_error *err) {
    out->rows = 0;
    if (s->next == s->batch.rows && !s->is_ended) {
        TRY(tarn_sorter_read(s->reader, &s->batch, NULL, err));
        s->next = 0;
        s->is_ended = !s->batch.rows;
    }
    size_t end = s->next;
    for (size_t high = s->batch.rows; end < high;) {
        size_t middle = end + (high - end) / 2;
        if (is_past_block(m, s, middle))
            high = middle;
        else
            end = middle + 1;
    }
    if (end > s->next) TRY(tarn_batch_slice(arena, &s->batch, s->next, end - s->next, out, err));
    s->next = end;
    return TARN_OK;
}

static tarn_status set_aside(sorted_side *s, const tarn_batch *rows, tarn_error *err) {
    if (!s->aside_writer) TRY(tarn_spool_open(s->aside, &s->aside_writer, err));
    return tarn_spool_append(s->aside_writer, 0, rows, NULL, rows->rows, err);
}

static tarn_status load_block(tarn_task *task) {
    merge *m = task->shared;
    tarn_rows *rows = &m->table.rows;
    tarn_batch part;
    tarn_join_table_done(&m->table);
    tarn_arena_reset(&m->block_arena);
    m->last.rows = m->kept_rows = 0;
    m->is_set_aside = m->is_probed = false;
    m->has_block = true;
    TRY(tarn_rows_init_columns(rows, &m->spec->build.plan->columns, task->budget, task->err));
    TRY(take(m, &m->build, task->scratch, &part, task->err));
    if (part.rows) {
        TRY(tarn_batch_slice(task->scratch, &part, part.rows - 1, 1, &m->last, task->err));
        TRY(tarn_batch_copy(&m->block_arena, &m->last, &m->last, task->err));
    }
    while (part.rows) {
        TRY(tarn_rows_append(rows, &part, NULL, part.rows, task->err));
        m->is_set_aside |= tarn_join_table_bytes(rows->rows, tarn_rows_bytes(rows)) > m->most_table_bytes;
        if (m->is_set_aside) {
            part = tarn_rows_batch(rows);
            TRY(set_aside(&m->build, &part, task->err));
            tarn_rows_clear(rows);
        }
        TRY(take(m, &m->build, task->scratch, &part, task->err));
    }
    return tarn_join_table_build(&m->table, m->spec, &task->query->env, task->err);
}

static tarn_status source(tarn_task *task, tarn_batch *out, tarn_flow *flow) {
    merge *m = task->shared;
    if (m->prober.batch) return tarn_prober_next(&m->prober, task->scratch, out, task->err);
    if (m->has_block && !m->is_probed) {
        tarn_arena_reset(&m->probe_arena);
        TRY(take(m, &m->probe, &m->probe_arena, &m->taken, task->err));
        m->is_probed = !m->taken.rows;
        if (m->taken.rows && m->is_set_aside) return set_aside(&m->probe, &m->taken, task->err);
        if (m->taken.rows) tarn_prober_begin(&m->prober, &m->table, &m->taken, NULL, true);
        return TARN_OK;
    }
    if (m->spec->build.keep && m->kept_rows < m->table.all.rows) {
        m->kept_rows += TARN_BATCH_ROWS;
        return tarn_join_table_kept(&m->table, m->kept_rows - TARN_BATCH_ROWS, task->scratch, out, task->err);
    }
    if (!m->has_block || m->last.rows) return load_block(task);
    *flow = TARN_FINISHED;
    return TARN_OK;
}

static void release_sorted(sorted_side *s) {
    tarn_sorter_reader_free(TAKE(s->reader));
    tarn_sorter_free(TAKE(s->sorter));
}

static void merge_done(void *shared) {
    merge *m = shared;
    release_sorted(&m->build);
    release_sorted(&m->probe);
    tarn_spool_free(m->build.aside);
    tarn_spool_free(m->probe.aside);
    tarn_prober_done(&m->prober);
    tarn_join_table_done(&m->table);
    tarn_arena_done(&m->block_arena);
    tarn_arena_done(&m->probe_arena);
}

static const tarn_operator merge_operator = {
    .name = "MergeJoin",
    .shared_size = sizeof(merge),
    .local_size = sizeof(tarn_sorter_input *),
    .open = open_input,
    .sink = add_input,
    .combine = close_input,
    .source = source,
    .shared_done = merge_done,
};

static tarn_status sort_side(tarn_executor *x, tarn_stage *stage, const tarn_join_side *side,
                             sorted_side *s) {
    tarn_query *q = x->query;
    merge *m = stage->shared;
    const tarn_column_list *columns = &side->plan->columns;
    tarn_key_columns keys = tarn_join_firm_keys(m->spec, side);
    const tarn_type **types;
    tarn_sort_column *order;
    NEW(types, columns->count, &stage->arena, q->err);
    NEW(order, keys.count, &stage->arena, q->err);
    for (size_t c = 0; c < columns->count; c++) types[c] = columns->items[c].type;
    for (size_t k = 0; k < keys.count; k++)
        order[k] = (tarn_sort_column){keys.places[k], .nulls_first = true};
    s->side = side;
    m->filling = s;
    TRY(tarn_spool_for_columns(q, stage->plan, columns, 1, &s->aside, q->err));
    TRY(tarn_sorter_new(q, stage->plan, types, columns->count, (tarn_ordering){order, keys.count}, &s->sorter,
                        q->err));
    TRY(tarn_push_plan(x, side->plan, stage));
    TRY(tarn_sorter_finish(s->sorter, q->err));
    return tarn_sorter_reader_new(s->sorter, &s->reader, q->err);
}

tarn_status tarn_run_merge_join(tarn_executor *x, const tarn_join_spec *spec, tarn_stage *consumer) {
    tarn_query *q = x->query;
    SCOPED(tarn_stage_done) tarn_stage stage = {0};
    TRY(tarn_stage_start(q, &stage, &merge_operator, spec->plan, NULL));
    merge *m = stage.shared;
    m->spec = spec;
    m->block_arena.budget = m->probe_arena.budget = q->env.budget;
    TRY(sort_side(x, &stage, &spec->build, &m->build));
    TRY(sort_side(x, &stage, &spec->probe, &m->probe));
    TRY(tarn_prober_init(&m->prober, spec, q->err));
    m->most_table_bytes = q->settings->force_spill ? 1 : tarn_budget_left(q->env.budget) / 4;
    stage.source_threads = 1;
    TRY(tarn_run_pipeline(q, &stage, consumer));
    if (!m->build.aside_writer) return TARN_OK;

    release_sorted(&m->build);
    release_sorted(&m->probe);
    tarn_profile_note(spec->plan, "set aside the keys whose rows did not fit in %" PRIu64 " bytes",
                      m->most_table_bytes);
    TRY(tarn_spool_close(m->build.aside_writer, q->err));
    if (m->probe.aside_writer) TRY(tarn_spool_close(m->probe.aside_writer, q->err));
    return tarn_run_partitioned_join(q, spec, m->build.aside, m->probe.aside, consumer);
}
