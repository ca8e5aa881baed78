/* A split holds an excerpt of each table that the query names, with the files of its share. A task binds the
 * query anew, with those excerpts in place of the tables. */
#include "cluster/splits.h"

#include <stdlib.h>

#include "adaptive/buckets.h"
#include "bind/bind.h"
#include "bind/build.h"
#include "cluster/locality.h"
#include "commands/subject.h"
#include "core/hash.h"
#include "excerpt.h"
#include "json_format.h"
#include "optimize/optimize.h"
#include "scan/parquet/prune_files.h"
#include "session/session.h"

/* Every split reads the files that are in no bucket. All told that may cost this much, and twice the
 * input. */
#define STRAY_ALLOWANCE_BYTES ((uint64_t)256 << 20)

typedef struct {
    uint32_t bucket; /* by the modulus; 0 for a split by files */
    uint32_t table, file;
} split_file;

typedef TARN_LIST(split_file) split_files;

typedef struct {
    tarn_query *q;
    const tarn_run *run;
    bool **is_read;   /* for each of the statement's tables and each of its files */
    uint32_t modulus; /* 0 for splits by files */
    split_files files, strays;
    uint64_t bytes, stray_bytes;
    tarn_indexes *chosen; /* for each table: the files of the split at hand */
    tarn_report *report;
} planner;

static uint64_t mix_text(uint64_t hash, const char *text) {
    return hash * 31 + (text ? tarn_hash_bytes(text, strlen(text)) : 0);
}

/* Of all that decides what the query means, apart from its tables. */
static int64_t fingerprint(const tarn_run *run) {
    const tarn_sql_options *options = &run->request->options;
    uint64_t hash = tarn_hash_bytes(run->query.text, run->query.text_length);
    for (size_t i = 0; i < options->parameter_count; i++) {
        const tarn_parameter *given = &options->parameters[i];
        hash += mix_text(mix_text(mix_text(0, given->name), given->value), given->type);
    }
    for (size_t i = 0; i < run->views.count; i++) hash = mix_text(hash, run->views.items[i].view->text);
    return (int64_t)(hash >> 1);
}

/* The scan's place among the statement's tables; their count if it reads something else. */
static size_t table_of(const tarn_run *run, const tarn_plan *scan) {
    bool reads_files = scan->scan.relation->scan == &tarn_parquet_scan_operator;
    for (size_t i = 0; reads_files && i < run->tables.count; i++)
        if (run->tables.items[i].snapshot == tarn_file_set_of(scan)->snapshot) return i;
    return run->tables.count;
}

static tarn_status require_table(tarn_query *q, tarn_plan **plan, void *context UNUSED) {
    const tarn_run *run = tarn_run_of(q);
    if ((*plan)->kind != TARN_PLAN_SCAN || table_of(run, *plan) < run->tables.count) return TARN_OK;
    return tarn_fail(
        q->err, TARN_INVALID, "NOT_SPLITTABLE",
        "only Delta tables can be split, not plain files, change feeds, caches or Arrow data: %s",
        (*plan)->scan.relation->name);
}

static tarn_status bind_over_tables(tarn_query *q, const tarn_statement *s, tarn_plan **out) {
    TRY(tarn_bind_query(q, s->query, out));
    return tarn_plan_rewrite(q, out, require_table, NULL);
}

/* Planning */

/* Statistics describe whole tables, so an answer from them would hide an aggregate that tasks would run. */
static tarn_status optimize_for_any_rows(tarn_query *q, tarn_plan **plan) {
    const tarn_settings *own = q->settings;
    tarn_settings settings = *own;
    settings.disabled_rules = "answer_from_metadata";
    q->settings = &settings;
    tarn_status status = tarn_optimize(q, plan);
    q->settings = own;
    return status;
}

static const tarn_data_file *file_of(const planner *p, const split_file *file) {
    return p->run->tables.items[file->table].snapshot->files[file->file];
}

static tarn_status note_scan(tarn_query *q, tarn_plan **plan, void *context) {
    planner *p = context;
    tarn_file_numbers left;
    if ((*plan)->kind != TARN_PLAN_SCAN) return TARN_OK;
    size_t table = table_of(p->run, *plan);
    TRY(tarn_plan_files(q, *plan, &left));
    if (!p->is_read[table])
        NEW(p->is_read[table], p->run->tables.items[table].snapshot->file_count, &q->arena, q->err);
    for (size_t i = 0; i < left.count; i++) {
        split_file file = {0, (uint32_t)table, left.items[i]};
        if (p->is_read[table][file.file]) continue;
        p->is_read[table][file.file] = true;
        const tarn_data_file *data = file_of(p, &file);
        p->bytes += tarn_task_cost(data);
        if (p->modulus && data->bucket < 0) {
            p->stray_bytes += tarn_task_cost(data);
            APPEND(q, p->strays, file);
        } else {
            file.bucket = p->modulus ? (uint32_t)data->bucket % p->modulus : 0;
            APPEND(q, p->files, file);
        }
    }
    return TARN_OK;
}

static int compare_files(const void *a, const void *b) {
    const split_file *x = a, *y = b;
    if (x->bucket != y->bucket) return x->bucket < y->bucket ? -1 : 1;
    if (x->table != y->table) return x->table < y->table ? -1 : 1;
    return (x->file > y->file) - (x->file < y->file);
}

/* A split of `p->files[first..end)` and the strays, for buckets from `low` and below `high`. */
static tarn_status add_split(planner *p, size_t first, size_t end, uint32_t low, uint32_t high) {
    tarn_query *q = p->q;
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = q->env.budget};
    TRY(tarn_check_cancel(&q->env, q->err));
    for (size_t i = first; i < end + p->strays.count; i++) {
        const split_file *file = i < end ? &p->files.items[i] : &p->strays.items[i - end];
        APPEND(q, p->chosen[file->table], file->file);
    }
    TRY(tarn_json_format(&text, q->err,
                         "{\"split\":{\"query\":%" PRId64 ",\"now\":%" PRId64 ",\"tables\":%" PRId64
                         ",\"modulus\":%" PRId64 ",\"first\":%" PRId64 ",\"end\":%" PRId64 "}}\n",
                         fingerprint(p->run), q->now, (int64_t)p->run->tables.count, (int64_t)p->modulus,
                         (int64_t)low, (int64_t)high));
    for (size_t i = 0; i < p->run->tables.count; i++) {
        const tarn_pinned_table *table = &p->run->tables.items[i];
        TRY(tarn_json_format(&text, q->err, "{\"latest\":%d}\n", table->is_latest));
        TRY(tarn_excerpt_write(table->snapshot, p->chosen[i].items, p->chosen[i].count, &text, q->err));
        p->chosen[i].count = 0;
    }
    return TARN_REPORT_ROW(p->report, tarn_text_value((const char *)text.data));
}

static tarn_status split_by_files(planner *p) {
    uint64_t wanted = tarn_task_bytes(p->run->request->options.split_bytes);
    for (size_t first = 0, end = 0; first < p->files.count; first = end) {
        for (uint64_t bytes = 0; end < p->files.count && bytes < wanted; end++)
            bytes += tarn_task_cost(file_of(p, &p->files.items[end]));
        TRY(add_split(p, first, end, 0, 0));
    }
    return TARN_OK;
}

static tarn_status split_by_buckets(planner *p) {
    uint64_t most = p->stray_bytes ? (2 * p->bytes + STRAY_ALLOWANCE_BYTES) / p->stray_bytes : p->modulus;
    uint32_t step = (uint32_t)((p->modulus + most - 1) / most);
    if (p->strays.count)
        tarn_notice(p->q, "%zu files are in no bucket, so every split reads them; OPTIMIZE puts that right",
                    p->strays.count);
    size_t end = 0;
    for (uint32_t low = 0; low < p->modulus; low += step) {
        size_t first = end;
        while (end < p->files.count && p->files.items[end].bucket < low + step) end++;
        if (end > first || p->strays.count) TRY(add_split(p, first, end, low, MIN(low + step, p->modulus)));
    }
    return TARN_OK;
}

static tarn_status plan_splits(tarn_query *q, const tarn_statement *s, bool by_bucket) {
    planner p = {q, tarn_run_of(q)};
    tarn_plan *plan;
    TRY(bind_over_tables(q, s, &plan));
    TRY(optimize_for_any_rows(q, &plan));
    TRY(tarn_check_locality(q, plan, by_bucket, &p.modulus));
    NEW(p.is_read, p.run->tables.count, &q->arena, q->err);
    NEW(p.chosen, p.run->tables.count, &q->arena, q->err);
    TRY(tarn_plan_rewrite(q, &plan, note_scan, &p));
    if (p.files.count) qsort(p.files.items, p.files.count, sizeof *p.files.items, compare_files);
    TRY(tarn_report_new(q, "split STRING", &p.report));
    TRY(p.modulus ? split_by_buckets(&p) : split_by_files(&p));
    return tarn_report_give(p.report);
}

/* Running */

typedef struct {
    int64_t modulus, first, end;
} bucket_range;

static tarn_status keep_own_buckets(tarn_query *q, tarn_plan **plan, void *context) {
    const bucket_range *range = context;
    if ((*plan)->kind != TARN_PLAN_SCAN || !(*plan)->scan.relation->buckets.stray_bytes) return TARN_OK;
    return tarn_scan_keep_buckets(q, *plan, (uint32_t)range->modulus, (uint32_t)range->first,
                                  (uint32_t)range->end);
}

static tarn_status pin_excerpt(tarn_query *q, tarn_ticket_reader *reader) {
    const tarn_json *json;
    tarn_snapshot *view;
    TRY(tarn_ticket_next(reader, "latest", &json, q->err));
    bool is_latest = json->kind == TARN_JSON_TRUE;
    TRY(tarn_excerpt_read(reader, &q->arena, &view, q->err));
    TRY(tarn_own_snapshot(q, view));
    APPEND(q, tarn_run_of(q)->tables, (tarn_pinned_table){view->path, view, is_latest});
    return TARN_OK;
}

static tarn_status run_split(tarn_query *q, const tarn_statement *s, const char *split) {
    SCOPED(tarn_ticket_reader_done) tarn_ticket_reader reader = {&q->env, split};
    const tarn_run *run = tarn_run_of(q);
    const tarn_json *json;
    tarn_plan *plan;
    TRY(tarn_ticket_next(&reader, "split", &json, q->err));
    int64_t planned = tarn_json_member_integer(json, "query", -1);
    int64_t tables = tarn_json_member_integer(json, "tables", 0);
    bucket_range range = {tarn_json_member_integer(json, "modulus", 0),
                          tarn_json_member_integer(json, "first", 0),
                          tarn_json_member_integer(json, "end", 0)};
    q->now = tarn_json_member_integer(json, "now", q->now);
    for (int64_t i = 0; i < tables; i++) TRY(pin_excerpt(q, &reader));
    TRY(bind_over_tables(q, s, &plan));
    if (fingerprint(run) != planned || run->tables.count != (size_t)tables)
        return tarn_fail(q->err, TARN_INVALID, "SPLIT_MISMATCH",
                         "the split is of another query, or a table or view that it names has been replaced");
    if (range.modulus > 0) TRY(tarn_plan_rewrite(q, &plan, keep_own_buckets, &range));
    return tarn_give_plan(q, plan);
}

tarn_status tarn_command_split(tarn_query *q, const tarn_statement *s) {
    const tarn_sql_options *options = &tarn_run_of(q)->request->options;
    if (s->kind != TARN_SQL_QUERY)
        return tarn_query_fail(q, s->position, "NOT_SPLITTABLE", "only a query can be split");
    if (options->split && options->split_by)
        return tarn_fail(q->err, TARN_INVALID, "INVALID_OPTIONS", "a split cannot be split again");
    return options->split ? run_split(q, s, options->split)
                          : plan_splits(q, s, options->split_by == TARN_SPLIT_BY_BUCKETS);
}
