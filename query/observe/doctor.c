/* `tarn doctor`: what slows a table down, and the statement that mends it. */
#include <stdlib.h>

#include "bind/bind.h"
#include "commands/describe.h"
#include "maintain/compaction.h"
#include "maintain/vacuum.h"
#include "session/session.h"
#include "sql/outline.h"
#include "sql/parser.h"

/* Less than these is not worth a user's while. */
#define MANY_FILES 4
#define MANY_PARTITIONS 32
#define SMALL_PARTITION_BYTES ((uint64_t)1 << 20)
#define SKEW_FACTOR 4
#define SKEW_ROWS 1000

typedef struct {
    tarn_query *q;
    const tarn_snapshot *snapshot;
    const char *name; /* as SQL */
    tarn_report *report;
} patient;

#define FORMAT(p, ...) tarn_arena_printf(&(p)->q->arena, __VA_ARGS__)

static tarn_status add_finding(patient *p, const char *finding, const char *detail, const char *statement) {
    TRY_ALLOC(detail && statement, p->q->err);
    return TARN_REPORT_ROW(p->report, tarn_text_value(finding), tarn_text_value(detail),
                           tarn_text_value(statement));
}

static bool is_stray(const patient *p, const tarn_data_file *file) {
    return p->snapshot->metadata->bucketing.count && file->bucket < 0;
}

static tarn_status check_files(patient *p) {
    tarn_query *q = p->q;
    const tarn_snapshot *snapshot = p->snapshot;
    uint64_t target = snapshot->metadata->target_file_bytes, deleted = 0, small_bytes = 0;
    size_t strays = 0, with_deletions = 0, small = 0, count = 0;
    uint32_t *others;
    NEW(others, snapshot->file_count, &q->arena, q->err);
    for (uint32_t i = 0; i < snapshot->file_count; i++) {
        const tarn_deletion_descriptor *deletions = tarn_data_file_deletions(snapshot->files[i]);
        strays += is_stray(p, snapshot->files[i]);
        with_deletions += deletions != NULL;
        deleted += deletions ? (uint64_t)deletions->cardinality : 0;
        if (!deletions && !is_stray(p, snapshot->files[i])) others[count++] = i;
    }
    tarn_compaction_plan plan;
    TRY(tarn_compaction_choose(snapshot, others, count,
                               (tarn_compaction_options){target, .batch_bytes = UINT64_MAX / 2}, &q->arena,
                               &plan, q->err));
    for (size_t b = 0; b < plan.batches.count; b++)
        for (size_t i = 0; i < plan.batches.items[b].count; i++, small++)
            small_bytes += snapshot->files[plan.batches.items[b].items[i]]->size;

    const char *optimize = FORMAT(p, "OPTIMIZE %s", p->name);
    if (small >= MANY_FILES)
        TRY(add_finding(p, "small files",
                        FORMAT(p,
                               "%zu of %zu files can be packed; they average %" PRIu64
                               " bytes, against a target of %" PRIu64,
                               small, snapshot->file_count, small_bytes / small, target),
                        optimize));
    if (strays)
        TRY(add_finding(p, "files outside the buckets",
                        FORMAT(p, "%zu of %zu files may hold any key, so every lookup reads them", strays,
                               snapshot->file_count),
                        optimize));
    if (deleted)
        TRY(add_finding(p, "deleted rows",
                        FORMAT(p, "%zu files still hold %" PRIu64 " deleted rows", with_deletions, deleted),
                        optimize));
    return TARN_OK;
}

typedef struct {
    uint64_t rows, bytes;
    uint32_t number;
} group;

static int compare_groups(const void *a, const void *b) {
    return (((const group *)a)->rows > ((const group *)b)->rows) -
           (((const group *)a)->rows < ((const group *)b)->rows);
}

/* The partitions or the buckets, fewest rows first. */
static tarn_status measure_groups(patient *p, bool by_bucket, size_t count, group **out) {
    NEW(*out, count, &p->q->arena, p->q->err);
    for (uint32_t i = 0; i < count; i++) (*out)[i].number = i;
    for (size_t i = 0; i < p->snapshot->file_count; i++) {
        const tarn_data_file *file = p->snapshot->files[i];
        if (by_bucket && file->bucket < 0) continue;
        group *g = &(*out)[by_bucket ? (uint32_t)file->bucket : file->partition];
        g->rows += (uint64_t)MAX(tarn_data_file_live_rows(file), 0);
        g->bytes += file->size;
    }
    qsort(*out, count, sizeof **out, compare_groups);
    return TARN_OK;
}

static bool is_skewed(const group *groups, size_t count) {
    return groups[count - 1].rows >= SKEW_ROWS &&
           groups[count - 1].rows / SKEW_FACTOR > groups[(count - 1) / 2].rows;
}

/* Clustering by a column skips as well as partitioning by it, with files of an even size. */
static tarn_status repartitioning(patient *p, const char **out) {
    const tarn_metadata *metadata = p->snapshot->metadata;
    const tarn_indexes *all = &metadata->partition_columns;
    const char *kept, *dropped;
    TRY(tarn_columns_text(p->q, metadata, &(tarn_indexes){all->items, all->count - 1}, &kept));
    TRY(tarn_columns_text(p->q, metadata, &(tarn_indexes){all->items + all->count - 1, 1}, &dropped));
    const char *clause = all->count > 1 ? FORMAT(p, " PARTITIONED BY (%s)", kept) : "";
    *out = clause ? FORMAT(p, "CREATE OR REPLACE TABLE %s%s AS SELECT * FROM %s; OPTIMIZE %s ZORDER BY (%s)",
                           p->name, clause, p->name, p->name, dropped)
                  : NULL;
    return TARN_OK;
}

static tarn_status check_partitions(patient *p) {
    static const char caveat[] =
        "replacing the table keeps its history, but restate its buckets, properties and constraints";
    size_t count = p->snapshot->partitions.rows;
    if (!p->snapshot->metadata->partition_columns.count || count < 2) return TARN_OK;
    group *groups;
    const char *statement, *hottest;
    TRY(measure_groups(p, false, count, &groups));
    TRY(repartitioning(p, &statement));
    const group *median = &groups[(count - 1) / 2], *largest = &groups[count - 1];
    if (count >= MANY_PARTITIONS && median->bytes < SMALL_PARTITION_BYTES)
        TRY(add_finding(
            p, "partitions too fine",
            FORMAT(p, "the median of %zu partitions has %" PRIu64 " bytes; %s", count, median->bytes, caveat),
            statement));
    if (!is_skewed(groups, count)) return TARN_OK;
    TRY(tarn_partition_text(p->q, p->snapshot, largest->number, &hottest));
    return add_finding(p, "skewed partitions",
                       FORMAT(p, "%s has %" PRIu64 " rows, and the median partition %" PRIu64 "; %s", hottest,
                              largest->rows, median->rows, caveat),
                       statement);
}

static tarn_status find_hot_keys(patient *p, const char *columns, const char **out) {
    tarn_query *q = p->q;
    tarn_ast_query *query;
    tarn_plan *plan;
    tarn_batch rows;
    const char *text = FORMAT(p,
                              "SELECT concat(CAST(struct(%s) AS STRING), ' (', count(*), ' rows)') FROM %s "
                              "GROUP BY %s ORDER BY count(*) DESC LIMIT 3",
                              columns, p->name, columns);
    TRY_ALLOC(text, q->err);
    TRY(tarn_parse_query(q, text, 0, &query));
    TRY(tarn_bind_query(q, query, &plan));
    TRY(tarn_collect_plan(q, plan, &rows));
    *out = "";
    for (size_t i = 0; i < rows.rows; i++) {
        tarn_value key = tarn_vector_get(&rows.columns[0], i);
        TRY_ALLOC(*out = FORMAT(p, "%s%s%.*s", *out, i ? ", " : "", (int)MIN(key.text.length, 200),
                                tarn_string_data(&key.text)),
                  q->err);
    }
    return TARN_OK;
}

static tarn_status check_buckets(patient *p) {
    const tarn_bucketing *bucketing = &p->snapshot->metadata->bucketing;
    if (bucketing->count < 2) return TARN_OK;
    group *groups;
    const char *columns, *keys;
    TRY(measure_groups(p, true, bucketing->count, &groups));
    if (!is_skewed(groups, bucketing->count)) return TARN_OK;
    TRY(tarn_columns_text(p->q, p->snapshot->metadata, &bucketing->columns, &columns));
    TRY(find_hot_keys(p, columns, &keys));
    const group *largest = &groups[bucketing->count - 1];
    const char *detail = FORMAT(
        p, "bucket %u has %" PRIu64 " rows, and the median bucket %" PRIu64 "; the hottest keys are %s",
        largest->number, largest->rows, groups[(bucketing->count - 1) / 2].rows, keys);
    return add_finding(p, "skewed buckets", detail,
                       FORMAT(p,
                              "ALTER TABLE %s UNSET TBLPROPERTIES IF EXISTS ('" TARN_BUCKET_COLUMNS
                              "', '" TARN_BUCKET_COUNT "', '" TARN_SORT_COLUMNS
                              "'); OPTIMIZE %s ZORDER BY (%s)",
                              p->name, p->name, columns));
}

static tarn_status check_garbage(patient *p) {
    tarn_query *q = p->q;
    tarn_vacuum_result due;
    TRY(tarn_vacuum_table(&q->env, p->snapshot->path,
                          (tarn_vacuum_options){.retain_millis = -1, .dry_run = true}, &q->arena, &due,
                          q->err));
    if (!due.paths.count) return TARN_OK;
    return add_finding(p, "garbage",
                       FORMAT(p, "%zu files, of %" PRIu64 " bytes, are needed by no retained version",
                              due.paths.count, due.bytes),
                       FORMAT(p, "VACUUM %s", p->name));
}

static tarn_status name_as_sql(patient *p, const tarn_opened_table *table) {
    tarn_error *err = p->q->err;
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = p->q->env.budget};
    TRY(tarn_sql_write_name(table->entry ? table->entry->database : "delta", &text, err));
    TRY(tarn_buffer_append_text(&text, ".", err));
    TRY(tarn_sql_write_name(table->entry ? table->entry->name : table->snapshot->path, &text, err));
    TRY_ALLOC(p->name = tarn_arena_text(&p->q->arena, (const char *)text.data, text.size), err);
    return TARN_OK;
}

static tarn_status examine(tarn_query *q, void *typed_name) {
    tarn_ast_table name;
    tarn_opened_table table;
    TRY(tarn_table_name_parse(q, typed_name, &name));
    TRY(tarn_open_table(q, &name, &table));
    TRY(tarn_snapshot_load_files(table.snapshot, &q->env, q->settings->time_zone, q->err));
    patient p = {q, table.snapshot};
    TRY(name_as_sql(&p, &table));
    TRY(tarn_report_new(q, "finding STRING, detail STRING, statement STRING", &p.report));
    TRY(check_files(&p));
    TRY(check_partitions(&p));
    TRY(check_buckets(&p));
    TRY(check_garbage(&p));
    tarn_run_of(q)->summary.operation = "DOCTOR";
    tarn_summary_text(q, "table", table.label);
    tarn_summary_count(q, "findings", (int64_t)p.report->rows.rows);
    return tarn_report_give(p.report);
}

tarn_status tarn_doctor(tarn_session *session, const char *table, const tarn_receiver *receiver,
                        tarn_error *err) {
    return tarn_run_call(session, (tarn_sql_options){0}, receiver, examine, (void *)table, err);
}
