/* `tarn inspect` and `tarn verify`, for a table. */
#include "commands/commands.h"
#include "commands/describe.h"
#include "core/pool.h"
#include "deletion_vector.h"
#include "log/deletion_format.h"
#include "log/verify.h"
#include "scan/parquet/file_set.h"
#include "session/tables.h"

#define FILES_AT_ONCE 64

static tarn_value count_or_null(int64_t count) {
    return (tarn_value){.is_null = count < 0, .integer = count};
}

static void summarize(tarn_query *q, const tarn_opened_table *table, const char *operation) {
    const tarn_snapshot *snapshot = table->snapshot;
    int64_t rows = 0, bytes = 0;
    for (size_t i = 0; i < snapshot->file_count; i++) {
        int64_t live = tarn_data_file_live_rows(snapshot->files[i]);
        if (live < 0 || rows < 0 || __builtin_add_overflow(rows, live, &rows)) rows = -1;
        if (__builtin_add_overflow(bytes, snapshot->files[i]->size, &bytes)) bytes = INT64_MAX;
    }
    tarn_run_of(q)->summary.operation = operation;
    tarn_summary_text(q, "table", table->label);
    tarn_summary_count(q, "version", snapshot->version);
    tarn_summary_count(q, "files", (int64_t)snapshot->file_count);
    if (rows >= 0) tarn_summary_count(q, "rows", rows);
    tarn_summary_count(q, "bytes", bytes);
    if (snapshot->metadata->partition_columns.count)
        tarn_summary_count(q, "partitions", (int64_t)snapshot->partitions.rows);
    if (snapshot->metadata->bucketing.count)
        tarn_summary_count(q, "buckets", snapshot->metadata->bucketing.count);
}

tarn_status tarn_inspect_table(tarn_query *q, const tarn_opened_table *table) {
    tarn_snapshot *snapshot = table->snapshot;
    tarn_report *report;
    const char **partitions;
    TRY(tarn_snapshot_load_files(snapshot, &q->env, q->settings->time_zone, q->err));
    TRY(tarn_report_new(
        q, "partition STRING, bucket INT, rows BIGINT, deleted_rows BIGINT, bytes BIGINT, file STRING",
        &report));
    NEW(partitions, snapshot->partitions.rows + 1, &q->arena, q->err);
    for (size_t i = 0; snapshot->partitions.column_count && i < snapshot->partitions.rows; i++)
        TRY(tarn_partition_text(q, snapshot, i, &partitions[i]));
    for (size_t i = 0; i < snapshot->file_count; i++) {
        const tarn_data_file *file = snapshot->files[i];
        const tarn_deletion_descriptor *deletions = tarn_data_file_deletions(file);
        TRY(TARN_REPORT_ROW(report, tarn_text_value(partitions[file->partition]), count_or_null(file->bucket),
                            count_or_null(tarn_data_file_live_rows(file)),
                            count_or_null(deletions ? deletions->cardinality : 0),
                            count_or_null((int64_t)file->size), tarn_text_value(file->path)));
    }
    summarize(q, table, "INSPECT");
    return tarn_report_give(report);
}

typedef struct {
    const tarn_env *env;
    const tarn_file_set *set;
    size_t first;
    tarn_status statuses[FILES_AT_ONCE];
    tarn_error faults[FILES_AT_ONCE];
    bool data_is_whole[FILES_AT_ONCE]; /* so a fault is its deletion vector's */
} verification;

static tarn_status verify_file(const tarn_env *env, const tarn_file_set *set, uint32_t number,
                               bool *data_is_whole, tarn_error *err) {
    SCOPED(tarn_file_closep) tarn_file *file = NULL;
    SCOPED(tarn_parquet_freep) tarn_parquet_reader *reader = NULL;
    SCOPED(tarn_deletion_vector_freep) tarn_deletion_vector *deletions = NULL;
    const tarn_data_file *logged = set->snapshot->files[number];
    *data_is_whole = false;
    TRY(tarn_file_set_open(set, env, number, &file, err));
    if (file->size != logged->size)
        return tarn_fail(err, TARN_CORRUPT, "CORRUPT_FILE",
                         "it has %" PRIu64 " bytes, but the log says %" PRIu64, file->size, logged->size);
    TRY(tarn_file_set_read_footer(set, env, number, &reader, err));
    uint64_t rows = tarn_parquet_metadata_of(reader)->rows;
    if (logged->rows >= 0 && rows != (uint64_t)logged->rows)
        return tarn_fail(err, TARN_CORRUPT, "CORRUPT_FILE",
                         "it has %" PRIu64 " rows, but the log says %" PRId64, rows, logged->rows);
    TRY(tarn_parquet_verify(env, file, err));
    *data_is_whole = true;
    return tarn_deletion_vector_load(env, set->snapshot->path, logged, &deletions, err);
}

/* Damage is a finding, and the other files are still read. */
static tarn_status verify_job(void *context, size_t index, tarn_error *err) {
    verification *v = context;
    tarn_status status = v->statuses[index] = verify_file(v->env, v->set, (uint32_t)(v->first + index),
                                                          &v->data_is_whole[index], &v->faults[index]);
    if (status != TARN_CANCELLED && status != TARN_NO_MEMORY) return TARN_OK;
    *err = v->faults[index];
    return status;
}

typedef struct {
    tarn_report *report;
    tarn_error first;
} findings;

static tarn_status note_damage(void *context, const char *path, const tarn_error *fault) {
    findings *found = context;
    if (!found->report->rows.rows) tarn_error_set(&found->first, "CORRUPT_FILE", "%s", path);
    return TARN_REPORT_ROW(found->report, tarn_text_value(path), tarn_text_value(fault->error_class),
                           tarn_text_value(fault->message));
}

tarn_status tarn_verify_table(tarn_query *q, const tarn_opened_table *table) {
    const tarn_snapshot *snapshot = table->snapshot;
    const tarn_relation *relation;
    findings found = {0};
    verification *v;
    TRY(tarn_query_table(q, table->snapshot, &relation));
    TRY(tarn_report_new(q, "file STRING, error STRING, message STRING", &found.report));
    NEW(v, 1, &q->arena, q->err);
    v->env = &q->env;
    v->set = (const tarn_file_set *)relation;
    for (size_t i = 0; i < snapshot->file_count; i++) q->work_total += snapshot->files[i]->size;
    for (; v->first < snapshot->file_count; v->first += FILES_AT_ONCE) {
        size_t count = MIN(snapshot->file_count - v->first, FILES_AT_ONCE);
        TRY(tarn_pool_run(q->env.pool, count, verify_job, v, q->err));
        for (size_t i = 0; i < count; i++) {
            const tarn_data_file *file = snapshot->files[v->first + i];
            q->work_done += file->size;
            if (!v->statuses[i]) continue;
            const char *vector = NULL;
            if (v->data_is_whole[i] &&
                tarn_deletion_file_path(&q->arena, tarn_data_file_deletions(file), &vector, q->err))
                vector = NULL;
            TRY(note_damage(&found, vector ? vector : file->path, &v->faults[i]));
        }
    }
    TRY(tarn_log_verify(&q->env, snapshot, note_damage, &found, q->err));
    size_t damaged = found.report->rows.rows;
    if (!damaged) {
        summarize(q, table, "VERIFY");
        tarn_summary_count(q, "damaged", 0);
        return TARN_OK;
    }
    TRY(tarn_report_give(found.report));
    return tarn_fail(q->err, TARN_CORRUPT, "CORRUPT_FILE", "`%s` has damaged or missing files: %zu, first %s",
                     table->label, damaged, found.first.message);
}
