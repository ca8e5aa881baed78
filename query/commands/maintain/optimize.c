/* OPTIMIZE and automatic compaction: each batch of files is scanned into a table sink and committed. */
#include "commands/maintain/optimize.h"

#include "bind/build.h"
#include "commands/commands.h"
#include "commands/maintain/z_order.h"
#include "commands/subject.h"
#include "commands/table_sink.h"
#include "maintain/compaction.h"
#include "scan/relations.h"

#define TARGET_FILES_PER_BATCH 16
#define SMALLEST_BATCH_BYTES ((uint64_t)1 << 30)
#define AUTO_COMPACT_FILES 50
#define AUTO_COMPACT_TARGET_BYTES ((uint64_t)32 << 20)
#define MOST_PASSES 4

typedef struct {
    tarn_query *q;
    const tarn_statement *s; /* NULL for automatic compaction */
    tarn_snapshot *snapshot;
    tarn_indexes z_columns;
    tarn_compaction_options options;
    tarn_transaction_totals totals;
} optimizer;

static tarn_status find_z_columns(optimizer *o) {
    tarn_query *q = o->q;
    const tarn_metadata *metadata = o->snapshot->metadata;
    const tarn_ast_names *names = &o->s->names;
    o->z_columns = (tarn_indexes){0};
    if (names->count && metadata->bucketing.sort_columns.count)
        return tarn_query_fail(q, o->s->position, "DELTA_ZORDERING_ON_SORTED_TABLE",
                               "the table is SORTED BY other columns, an order that ZORDER BY would break");
    if (names->count > TARN_MAX_Z_ORDER_COLUMNS)
        return tarn_query_fail(q, o->s->position, "DELTA_ZORDERING_TOO_MANY_COLUMNS",
                               "ZORDER BY takes at most %d columns", TARN_MAX_Z_ORDER_COLUMNS);
    for (size_t i = 0; i < names->count; i++) {
        int column = tarn_type_find_field(metadata->schema, names->items[i]);
        if (column < 0)
            return tarn_query_fail(q, o->s->position, "DELTA_ZORDERING_COLUMN_DOES_NOT_EXIST",
                                   "the table has no column `%s` to order by", names->items[i]);
        if (tarn_metadata_partition_place(metadata, (uint32_t)column) >= 0)
            return tarn_query_fail(q, o->s->position, "DELTA_ZORDERING_ON_PARTITION_COLUMN",
                                   "`%s` is a partition column, so each file has one value of it",
                                   names->items[i]);
        if (tarn_type_is_nested(metadata->schema->fields[column].type))
            return tarn_query_fail(q, o->s->position, "DELTA_ZORDERING_ON_COLUMN_WITHOUT_STATS",
                                   "`%s` is nested, so it has no statistics to skip files by",
                                   names->items[i]);
        bool is_new = true;
        for (size_t j = 0; j < o->z_columns.count; j++) is_new &= o->z_columns.items[j] != (uint32_t)column;
        if (is_new) APPEND(q, o->z_columns, (uint32_t)column);
    }
    if (names->count) o->options.z_order = tarn_metadata_order_fingerprint(metadata, &o->z_columns, true);
    return TARN_OK;
}

static tarn_status choose_batches(optimizer *o, tarn_compaction_plan *out) {
    tarn_query *q = o->q;
    const tarn_statement *s = o->s;
    uint64_t target_bytes = o->snapshot->metadata->target_file_bytes;
    tarn_subject target;
    tarn_expr *condition = NULL;
    const uint32_t *files;
    size_t count;
    TRY(tarn_protocol_check_write(o->snapshot->protocol, o->snapshot->metadata, q->err));
    TRY(tarn_subject_init(q, o->snapshot, s, &target));
    if (s && s->where) TRY(tarn_bind_condition(q, s->where, &target.table, 1, NULL, &condition));
    if (condition && !tarn_subject_is_partition_test(&target, condition))
        return tarn_query_fail(q, s->where->position, "DELTA_NON_PARTITION_COLUMN_REFERENCE",
                               "the WHERE of OPTIMIZE can test only partition columns");
    TRY(tarn_scan_matching_files(q, target.scan, &condition, condition != NULL, &files, &count));

    target_bytes = !s                ? MIN(target_bytes, AUTO_COMPACT_TARGET_BYTES)
                   : s->target_bytes ? (uint64_t)s->target_bytes
                                     : target_bytes;
    o->options = (tarn_compaction_options){
        .target_bytes = target_bytes,
        .fewest_files = s ? 0 : AUTO_COMPACT_FILES,
        .batch_bytes = MAX(MIN(target_bytes, UINT64_MAX / TARGET_FILES_PER_BATCH) * TARGET_FILES_PER_BATCH,
                           SMALLEST_BATCH_BYTES)};
    if (s) TRY(find_z_columns(o));
    return tarn_compaction_choose(o->snapshot, files, count, o->options, &q->arena, out, q->err);
}

static tarn_status rewrite(optimizer *o, tarn_transaction *txn, const tarn_indexes *files) {
    tarn_query *q = o->q;
    const tarn_relation *relation;
    tarn_plan *plan, *scan;
    tarn_indexes decoded = *files;
    TRY(tarn_delta_relation_of_files(q, o->snapshot, files->items, files->count, &relation));
    TRY_ALLOC(plan = scan = tarn_plan_scan(q, relation), q->err);
    tarn_sort_column key = {o->z_columns.count == 1 ? o->z_columns.items[0] : relation->schema->field_count,
                            .nulls_first = true};
    if (o->z_columns.count > 1) TRY(tarn_add_z_order_key(q, o->snapshot, files, &o->z_columns, &plan));
    tarn_table_sink_options options = {
        o->options.target_bytes, {&key, o->z_columns.count > 0}, o->options.z_order};
    TRY(tarn_table_sink_plan(q, plan, txn, &options, &plan));
    TRY(tarn_table_sink_copy(q, plan, &decoded));
    TRY(tarn_delta_relation_of_files(q, o->snapshot, decoded.items, decoded.count, &scan->scan.relation));
    return tarn_run_plan(q, plan, NULL, NULL);
}

static tarn_status commit(optimizer *o, tarn_transaction *txn) {
    tarn_query *q = o->q;
    const tarn_statement *s = o->s;
    tarn_transaction_totals batch = tarn_transaction_count(txn);
    tarn_commit_info info = {"OPTIMIZE"};
    TRY(tarn_note_list(q, &info, "predicate", s ? &s->where_text : NULL, s && s->where_text));
    TRY(tarn_note_list(q, &info, "zOrderBy", s ? s->names.items : NULL, s ? s->names.count : 0));
    TRY(tarn_note_parameter(q, &info, "auto", s ? "false" : "true"));
    TRY(tarn_note_metrics(q, &info,
                          (tarn_metric[]){{"numAddedFiles", batch.added_files},
                                          {"numRemovedFiles", batch.removed_files},
                                          {"numAddedBytes", batch.added_bytes},
                                          {"numRemovedBytes", batch.removed_bytes},
                                          {"numDeletionVectorsRemoved", batch.removed_deletion_vectors},
                                          {0}}));
    TRY(s ? tarn_commit(q, txn, &info) : tarn_transaction_commit(txn, &info, NULL, q->err));
    o->totals.added_files += batch.added_files;
    o->totals.added_bytes += batch.added_bytes;
    o->totals.removed_files += batch.removed_files;
    o->totals.removed_bytes += batch.removed_bytes;
    return TARN_OK;
}

static tarn_status fill(optimizer *o, tarn_transaction *txn, const tarn_indexes *files) {
    tarn_query *q = o->q;
    int64_t expected_rows = 0;
    tarn_transaction_keep_data(txn);
    for (size_t i = 0; i < files->count; i++) {
        const tarn_data_file *file = o->snapshot->files[files->items[i]];
        expected_rows =
            expected_rows < 0 || file->rows < 0 ? -1 : expected_rows + tarn_data_file_live_rows(file);
        TRY(tarn_transaction_remove(txn, file, q->err));
    }
    TRY(rewrite(o, txn, files));
    uint64_t rows = tarn_transaction_count(txn).added_rows;
    if (expected_rows < 0 || rows == (uint64_t)expected_rows) return TARN_OK;
    return tarn_fail(q->err, TARN_CORRUPT, "DELTA_NUM_RECORDS_MISMATCH",
                     "the files to rewrite hold %" PRIu64 " rows, but the log of %s says %" PRId64
                     "; run `tarn verify`",
                     rows, o->snapshot->path, expected_rows);
}

static tarn_status run_batch(optimizer *o, const tarn_indexes *files) {
    SCOPED(tarn_transaction_freep) tarn_transaction *txn = NULL;
    TRY(tarn_transaction_begin(&o->q->env, o->snapshot, &txn, o->q->err));
    tarn_status status = fill(o, txn, files);
    return tarn_transaction_blame(txn, status ? status : commit(o, txn), o->q->err);
}

/* Batches share no files, so all start from one snapshot, and one that loses to a rival stops no other. */
static tarn_status run_pass(optimizer *o, bool *leaves_work) {
    tarn_compaction_plan plan;
    tarn_error lost;
    bool has_lost = false;
    TRY(choose_batches(o, &plan));
    for (size_t i = 0; i < plan.batches.count; i++) {
        tarn_status status = run_batch(o, &plan.batches.items[i]);
        if (status != TARN_CONFLICT) {
            TRY(status);
            continue;
        }
        lost = *o->q->err;
        has_lost = true;
    }
    *leaves_work = has_lost || plan.leaves_remainders;
    if (has_lost) *o->q->err = lost;
    return has_lost ? TARN_CONFLICT : TARN_OK;
}

static tarn_status open_latest(optimizer *o, const char *path) {
    TRY(tarn_snapshot_open(&o->q->env, path, TARN_LATEST_VERSION, &o->snapshot, o->q->err));
    return tarn_own_snapshot(o->q, o->snapshot);
}

static void summarize(const optimizer *o) {
    tarn_summary_count(o->q, "files_removed", (int64_t)o->totals.removed_files);
    tarn_summary_count(o->q, "files_added", (int64_t)o->totals.added_files);
    tarn_summary_count(o->q, "bytes_removed", (int64_t)o->totals.removed_bytes);
    tarn_summary_count(o->q, "bytes_added", (int64_t)o->totals.added_bytes);
}

tarn_status tarn_command_optimize(tarn_query *q, const tarn_statement *s) {
    tarn_opened_table table;
    TRY(tarn_open_table(q, &s->table, &table));
    optimizer o = {q, s, table.snapshot};
    for (int pass = 1;; pass++) {
        bool leaves_work = false;
        tarn_status status = run_pass(&o, &leaves_work);
        if (!leaves_work || pass == MOST_PASSES) {
            TRY(status);
            break;
        }
        TRY(open_latest(&o, table.snapshot->path));
    }
    summarize(&o);
    return TARN_OK;
}

tarn_status tarn_auto_compact(tarn_query *q, const char *path) {
    optimizer o = {q};
    bool leaves_work;
    TRY(open_latest(&o, path));
    return run_pass(&o, &leaves_work);
}

tarn_status tarn_optimize_choose_files(tarn_query *q, const tarn_statement *s, tarn_snapshot *snapshot,
                                       tarn_indexes *out) {
    tarn_compaction_plan plan;
    TRY(choose_batches(&(optimizer){q, s, snapshot}, &plan));
    for (size_t i = 0; i < plan.batches.count; i++)
        for (size_t j = 0; j < plan.batches.items[i].count; j++)
            APPEND(q, *out, plan.batches.items[i].items[j]);
    return TARN_OK;
}

tarn_status tarn_optimize_rewrite_all(tarn_query *q, const tarn_statement *s, tarn_transaction *txn) {
    optimizer o = {q, s, tarn_transaction_snapshot(txn)};
    tarn_compaction_plan unused;
    tarn_indexes files = {0};
    TRY(choose_batches(&o, &unused)); /* for the options */
    for (uint32_t i = 0; i < o.snapshot->file_count; i++) APPEND(q, files, i);
    return fill(&o, txn, &files);
}

tarn_status tarn_optimize_commit(tarn_query *q, const tarn_statement *s, tarn_transaction *txn) {
    optimizer o = {q, s};
    if (!tarn_transaction_is_empty(txn)) TRY(commit(&o, txn));
    summarize(&o);
    return TARN_OK;
}
