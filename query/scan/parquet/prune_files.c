#include "scan/parquet/prune_files.h"

#include "exec/runtime_filter.h"
#include "functions/program.h"
#include "scan/parquet/predicate.h"

typedef struct {
    const tarn_query *q;
    const tarn_plan *scan;
    const tarn_file_set *set;
    tarn_arena scratch;
    uint32_t *files; /* those left so far */
    size_t count;
    tarn_program *program;
    tarn_error *err;
} pruner;

static void pruner_done(pruner *p) {
    tarn_program_free(p->program);
    tarn_arena_done(&p->scratch);
}

static tarn_status pruner_init(pruner *p, const tarn_query *q, const tarn_plan *scan, tarn_file_numbers files,
                               tarn_arena *arena, tarn_error *err) {
    *p = (pruner){.q = q,
                  .scan = scan,
                  .set = tarn_file_set_of(scan),
                  .scratch.budget = q->env.budget,
                  .count = files.count,
                  .err = err};
    TRY_ALLOC(p->files = tarn_arena_copy(arena, files.items, files.count, sizeof *files.items), err);
    return TARN_OK;
}

static bool varies_within_file(const tarn_expr *expr, void *context) {
    const tarn_plan *scan = context;
    if (expr->kind != TARN_EXPR_COLUMN) return false;
    int read = tarn_scan_find_read(scan, expr->column.id);
    return read < 0 || !tarn_partition_values(tarn_file_set_of(scan), &scan->scan.reads.items[read]);
}

bool tarn_condition_is_on_partitions(const tarn_plan *scan, const tarn_expr *condition) {
    return !tarn_expr_any(condition, varies_within_file, (void *)scan) && !tarn_expr_is_volatile(condition);
}

/* Marks those of `partitions` that pass the runtime filter or, without one, the pruner's program. */
static tarn_status judge_partitions(pruner *p, const tarn_scan_runtime_filter *filter,
                                    const uint32_t *partitions, size_t count, uint8_t *passes) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = p->q->env.budget};
    tarn_batch batch = {.rows = count, .column_count = p->scan->scan.reads.count};
    NEW(batch.columns, batch.column_count, &arena, p->err);
    for (size_t i = 0; i < batch.column_count; i++) {
        const tarn_vector *values = tarn_partition_values(p->set, &p->scan->scan.reads.items[i]);
        if (values) TRY(tarn_vector_gather(&arena, values, partitions, count, &batch.columns[i], p->err));
    }
    uint32_t picks[TARN_BATCH_ROWS + 16];
    size_t passed;
    if (filter)
        passed = tarn_runtime_filter_select(
            filter->filter, &batch.columns[tarn_scan_find_read(p->scan, filter->column)], count, picks);
    else
        TRY(tarn_program_filter(p->program, &batch, picks, &passed, p->err));
    for (size_t i = 0; i < passed; i++) passes[partitions[picks[i]]] = true;
    return TARN_OK;
}

/* Only partitions that still have files are judged, since a condition may fail on the others. */
static tarn_status prune_partitions(pruner *p, const tarn_scan_runtime_filter *filter) {
    uint8_t *is_seen, *passes;
    uint32_t pending[TARN_BATCH_ROWS];
    size_t pending_count = 0, kept = 0;
    NEW(is_seen, p->set->partitions.rows + 1, &p->scratch, p->err);
    NEW(passes, p->set->partitions.rows + 1, &p->scratch, p->err);
    for (size_t i = 0; i < p->count; i++) {
        uint32_t partition = tarn_file_set_partition(p->set, p->files[i]);
        if (!is_seen[partition]) pending[pending_count++] = partition;
        is_seen[partition] = true;
        if (pending_count == TARN_BATCH_ROWS || (pending_count && i + 1 == p->count)) {
            TRY(judge_partitions(p, filter, pending, pending_count, passes));
            pending_count = 0;
        }
    }
    for (size_t i = 0; i < p->count; i++)
        if (passes[tarn_file_set_partition(p->set, p->files[i])]) p->files[kept++] = p->files[i];
    p->count = kept;
    return TARN_OK;
}

/* By `conditions`, or if that is NULL by the runtime filters. */
static tarn_status prune_by_log(pruner *p, const tarn_expr_list *conditions) {
    if (!p->set->snapshot || !p->q->settings->pruning || !p->count) return TARN_OK;
    int32_t *fields;
    NEW(fields, p->scan->scan.reads.count, &p->scratch, p->err);
    for (size_t i = 0; i < p->scan->scan.reads.count; i++) fields[i] = p->scan->scan.reads.items[i].field;
    tarn_predicate_target target = {p->scan, fields, p->set->relation.schema, &p->scratch, p->err};
    const tarn_predicate *predicate = NULL;
    TRY(conditions ? tarn_predicate_of_conditions(&target, conditions, &predicate)
                   : tarn_predicate_add_runtime_filters(&target, &predicate));
    return predicate
               ? tarn_snapshot_prune(p->set->snapshot, &p->q->env, predicate, p->files, &p->count, p->err)
               : TARN_OK;
}

static tarn_status prune_by_conditions(const tarn_query *q, const tarn_plan *scan,
                                       tarn_expr *const *conditions, size_t count, tarn_arena *arena,
                                       tarn_file_numbers *out, tarn_error *err) {
    *out = tarn_file_set_of(scan)->files;
    if (!count) return TARN_OK;
    SCOPED(pruner_done) pruner p = {0};
    TRY(pruner_init(&p, q, scan, *out, arena, err));
    tarn_expr_list on_partitions = {0}, on_rows = {0};
    for (size_t i = 0; i < count; i++) {
        tarn_expr_list *list =
            tarn_condition_is_on_partitions(scan, conditions[i]) ? &on_partitions : &on_rows;
        PUSH(*list, &p.scratch, err, conditions[i]);
    }
    if (on_partitions.count) {
        tarn_column_list *input;
        NEW(input, 1, &p.scratch, err);
        TRY(tarn_scan_read_columns(scan, &p.scratch, input, err));
        TRY(tarn_program_new(q, input, on_partitions.items, on_partitions.count, &p.program, err));
        TRY(prune_partitions(&p, NULL));
    }
    TRY(prune_by_log(&p, &on_rows));
    *out = (tarn_file_numbers){p.files, p.count};
    return TARN_OK;
}

static bool is_remembered(const tarn_plan *scan) {
    const tarn_planning_memory *memory = tarn_file_set_of(scan)->memory;
    if (!memory->left.items || memory->conditions.count != scan->exprs.count) return false;
    for (size_t i = 0; i < scan->exprs.count; i++)
        if (!tarn_expr_equal(memory->conditions.items[i], scan->exprs.items[i])) return false;
    return true;
}

tarn_status tarn_plan_files(tarn_query *q, const tarn_plan *scan, tarn_file_numbers *out) {
    tarn_planning_memory *memory = tarn_file_set_of(scan)->memory;
    if (!is_remembered(scan)) {
        tarn_expr_list conditions = {0};
        for (size_t i = 0; i < scan->exprs.count; i++)
            PUSH(conditions, &q->arena, q->err, scan->exprs.items[i]);
        TRY(prune_by_conditions(q, scan, conditions.items, conditions.count, &q->arena, out, q->err));
        memory->conditions = conditions;
        memory->left = *out;
    }
    *out = memory->left;
    return TARN_OK;
}

tarn_status tarn_files_to_scan(const tarn_query *q, const tarn_plan *scan, tarn_arena *arena,
                               tarn_file_numbers *out, tarn_error *err) {
    *out = tarn_file_set_of(scan)->memory->left;
    if (!is_remembered(scan))
        TRY(prune_by_conditions(q, scan, scan->exprs.items, scan->exprs.count, arena, out, err));
    if (!scan->scan.runtime_filters.count || !q->settings->pruning) return TARN_OK;
    SCOPED(pruner_done) pruner p = {0};
    TRY(pruner_init(&p, q, scan, *out, arena, err));
    for (size_t i = 0; i < scan->scan.runtime_filters.count; i++) {
        const tarn_scan_runtime_filter *filter = &scan->scan.runtime_filters.items[i];
        int read = tarn_scan_find_read(scan, filter->column);
        if (read >= 0 && tarn_partition_values(p.set, &scan->scan.reads.items[read]))
            TRY(prune_partitions(&p, filter));
    }
    TRY(prune_by_log(&p, NULL));
    *out = (tarn_file_numbers){p.files, p.count};
    return TARN_OK;
}

tarn_status tarn_scan_matching_files(tarn_query *q, const tarn_plan *scan, tarn_expr *const *conditions,
                                     size_t condition_count, const uint32_t **files, size_t *count) {
    tarn_expr_list terms = {0};
    tarn_file_numbers left;
    for (size_t i = 0; i < condition_count; i++) TRY(tarn_expr_conjuncts(q, conditions[i], &terms));
    TRY(prune_by_conditions(q, scan, terms.items, terms.count, &q->arena, &left, q->err));
    *files = left.items;
    *count = left.count;
    return TARN_OK;
}
