/* The public calls for a write or OPTIMIZE whose files many processes make. */
#include "bind/build.h"
#include "cluster/splits.h"
#include "commands/commands.h"
#include "commands/load.h"
#include "commands/maintain/optimize.h"
#include "commands/subject.h"
#include "excerpt.h"
#include "job.h"
#include "session/arrow_scan.h"
#include "session/tables.h"
#include "sql/parser.h"

/* A task ends inside a partition's bucket only past this many target sizes, as it may leave a small file. */
#define TARGETS_BEFORE_CUT 4

typedef struct {
    const char *table, *ticket, *task;
    const void *options;
    size_t task_bytes;
    struct ArrowArrayStream *stream;
    const char *const *results;
    size_t result_count;
    tarn_ticket_callback give;
    void *context;
} job_call;

static tarn_status note(tarn_query *q, tarn_properties *notes, const char *key, const char *value) {
    return value ? tarn_properties_set(notes, &q->arena, key, value, q->err) : TARN_OK;
}

static tarn_status open_job(tarn_query *q, const job_call *call, tarn_transaction *txn,
                            const tarn_properties *notes) {
    SCOPED(tarn_buffer_done) tarn_buffer ticket = {.budget = q->env.budget};
    TRY(tarn_job_open(txn, notes, &ticket, q->err));
    call->give(call->context, (const char *)ticket.data);
    return TARN_OK;
}

static tarn_status parse_job(tarn_query *q, const job_call *call, tarn_job *out) {
    tarn_run_of(q)->cannot_rerun = true; /* its rows are gone, or its files are */
    TRY(tarn_job_parse(&q->env, call->ticket, &q->arena, out, q->err));
    q->now = MIN(out->begun_millis, INT64_MAX / 1000) * 1000;
    return tarn_own_snapshot(q, out->table);
}

static bool is_compaction(const tarn_job *job) {
    return tarn_properties_get(&job->notes, "targetBytes") != NULL;
}

static tarn_status join_job(tarn_query *q, const tarn_job *job, tarn_snapshot *view, tarn_transaction **out) {
    TRY(tarn_begin(q, view, out));
    return tarn_job_join(job, *out, q->err);
}

static tarn_status hand_over(tarn_query *q, const job_call *call, const tarn_job *job,
                             tarn_transaction *txn) {
    SCOPED(tarn_buffer_done) tarn_buffer result = {.budget = q->env.budget};
    TRY(tarn_job_hand_over(job, txn, &result, q->err));
    call->give(call->context, (const char *)result.data);
    return TARN_OK;
}

/* Writing */

static tarn_status load_of(tarn_query *q, const tarn_properties *notes, tarn_load *out) {
    *out = (tarn_load){.mode = (tarn_load_mode)tarn_properties_integer(notes, "mode", TARN_LOAD_APPEND),
                       .where_text = tarn_properties_get(notes, "where"),
                       .nested_by_name = true,
                       .keep_digits = true};
    if (!out->where_text != (out->mode != TARN_LOAD_REPLACE_WHERE)) return tarn_ticket_fail(q->err);
    tarn_ast_expr *where = NULL;
    if (out->where_text) TRY(tarn_parse_expression(q, out->where_text, 0, &where));
    out->where = where;
    return TARN_OK;
}

static tarn_load_mode choose_mode(const tarn_query *q, const tarn_import_options *options,
                                  const tarn_metadata *metadata) {
    if (options->replace_where) return TARN_LOAD_REPLACE_WHERE;
    if (options->mode != TARN_SAVE_OVERWRITE) return TARN_LOAD_APPEND;
    return q->settings->dynamic_overwrite && metadata->partition_columns.count ? TARN_LOAD_DYNAMIC
                                                                               : TARN_LOAD_OVERWRITE;
}

/* Finds before any task runs what would fail them all, and merges the schema. */
static tarn_status rehearse(tarn_target *target, const tarn_load *load, tarn_plan *rows) {
    tarn_query *q = target->q;
    tarn_expr **values;
    if (load->where && tarn_transaction_metadata(target->txn)->change_feed)
        return tarn_fail(q->err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
                         "a job cannot replace_where in `%s`, which has a change data feed", target->label);
    if (load->mode == TARN_LOAD_OVERWRITE)
        TRY(tarn_transaction_remove_all(target->txn, q->settings->time_zone, q->err));
    TRY(tarn_match_columns(target, load, &rows, &values));
    return tarn_conform(q, tarn_transaction_metadata(target->txn), values, 0, load->nested_by_name, &rows);
}

static tarn_status begin_import(tarn_query *q, void *context) {
    const job_call *call = context;
    const tarn_import_options *options = call->options;
    if (!options->query || options->mode == TARN_SAVE_MERGE)
        return tarn_fail(q->err, TARN_INVALID, "INVALID_OPTIONS",
                         "a job takes a query for its columns, and cannot merge");
    tarn_ast_table table;
    tarn_target *target = NULL;
    tarn_plan *rows;
    bool done;
    TRY(tarn_table_name_parse(q, call->table, &table));
    TRY(tarn_write_was_done(q, &table, &done));
    if (!done) TRY(tarn_import_begin(q, &table, options, &target, &rows));
    if (!target) return TARN_OK;

    tarn_properties notes = {0};
    tarn_load load;
    tarn_load_mode mode = choose_mode(q, options, tarn_transaction_metadata(target->txn));
    TRY(tarn_properties_set_integer(&notes, &q->arena, "mode", mode, q->err));
    TRY(tarn_properties_set_integer(&notes, &q->arena, "appVersion", options->write_id.version, q->err));
    TRY(note(q, &notes, "app", options->write_id.app));
    TRY(note(q, &notes, "where", options->replace_where));
    TRY(note(q, &notes, "label", target->label));
    TRY(note(q, &notes, "database", target->new_entry ? target->new_entry->database : NULL));
    TRY(note(q, &notes, "name", target->new_entry ? target->new_entry->name : NULL));
    TRY(load_of(q, &notes, &load));
    load.merge_schema = options->merge_schema || q->settings->merge_table_schema;
    TRY(rehearse(target, &load, rows));
    return open_job(q, call, target->txn, &notes);
}

static const char *label_of(const tarn_job *job) {
    const char *label = tarn_properties_get(&job->notes, "label");
    return label ? label : job->table->path;
}

static tarn_status write_task(tarn_query *q, void *context) {
    const job_call *call = context;
    tarn_job job;
    tarn_load load;
    tarn_plan *rows;
    TRY(parse_job(q, call, &job));
    if (is_compaction(&job)) return tarn_ticket_fail(q->err);
    tarn_target target = {.label = label_of(&job), .q = q};
    TRY(load_of(q, &job.notes, &load));
    TRY(join_job(q, &job, job.table, &target.txn));
    TRY(tarn_scan_arrow_stream(q, call->stream, &rows));
    TRY(tarn_load_rows(&target, &load, rows)); /* the view has no files, so it removes none */
    return hand_over(q, call, &job, target.txn);
}

/* OPTIMIZE */

static tarn_status statement_of(tarn_query *q, const tarn_properties *notes, tarn_statement *out) {
    const char *zorder_by = tarn_properties_get(notes, "zOrderBy");
    *out = (tarn_statement){TARN_SQL_OPTIMIZE, .where_text = tarn_properties_get(notes, "where"),
                            .target_bytes = tarn_properties_integer(notes, "targetBytes", 0)};
    if (out->where_text) TRY(tarn_parse_expression(q, out->where_text, 0, &out->where));
    return zorder_by ? tarn_parse_names(q, zorder_by, &out->names) : TARN_OK;
}

/* Where the task that starts at `first` ends. A partition's files of no bucket come first, and keep its
 * buckets together, since each may gain rows. */
static size_t end_of_task(const tarn_snapshot *snapshot, const tarn_statement *s, const tarn_indexes *files,
                          size_t first, uint64_t wanted) {
    uint64_t target = s->target_bytes ? (uint64_t)s->target_bytes : snapshot->metadata->target_file_bytes;
    uint64_t bytes = 0, stored = 0;
    bool has_strays = false;
    for (size_t i = first; i + 1 < files->count; i++) {
        const tarn_data_file *file = snapshot->files[files->items[i]],
                             *next = snapshot->files[files->items[i + 1]];
        bytes += tarn_task_cost(file);
        stored += file->size;
        has_strays |= file->bucket < 0;
        bool ends_partition = file->partition != next->partition;
        bool ends_group = ends_partition || (!has_strays && file->bucket != next->bucket);
        if (bytes >= wanted && (ends_group || (!s->names.count && stored / TARGETS_BEFORE_CUT >= target)))
            return i + 1;
        has_strays &= !ends_partition;
    }
    return files->count;
}

static tarn_status write_tasks(tarn_query *q, const tarn_snapshot *snapshot, const tarn_statement *s,
                               const tarn_indexes *files, uint64_t wanted, tarn_names *out) {
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = q->env.budget};
    for (size_t first = 0, end; first < files->count; first = end) {
        const char *task;
        end = end_of_task(snapshot, s, files, first, wanted);
        text.size = 0;
        TRY(tarn_excerpt_write(snapshot, files->items + first, end - first, &text, q->err));
        TRY_ALLOC(task = tarn_arena_strdup(&q->arena, (const char *)text.data), q->err);
        APPEND(q, *out, task);
    }
    return TARN_OK;
}

static tarn_status begin_compaction(tarn_query *q, void *context) {
    const job_call *call = context;
    const tarn_compact_options *options = call->options;
    tarn_properties notes = {0};
    tarn_statement s;
    tarn_opened_table table;
    tarn_indexes files = {0};
    tarn_names tasks = {0};
    tarn_transaction *txn;
    TRY(tarn_properties_set_integer(&notes, &q->arena, "targetBytes", (int64_t)options->target_bytes,
                                    q->err));
    TRY(note(q, &notes, "where", options->where));
    TRY(note(q, &notes, "zOrderBy", options->zorder_by));
    TRY(statement_of(q, &notes, &s));
    TRY(tarn_table_name_parse(q, call->table, &s.table));
    TRY(tarn_open_table(q, &s.table, &table));
    TRY(tarn_optimize_choose_files(q, &s, table.snapshot, &files));
    TRY(write_tasks(q, table.snapshot, &s, &files, tarn_task_bytes(call->task_bytes), &tasks));
    if (!tasks.count) return TARN_OK;
    TRY(tarn_begin(q, table.snapshot, &txn));
    TRY(open_job(q, call, txn, &notes));
    for (size_t i = 0; i < tasks.count; i++) call->give(call->context, tasks.items[i]);
    return TARN_OK;
}

static tarn_status rewrite_task(tarn_query *q, void *context) {
    const job_call *call = context;
    SCOPED(tarn_ticket_reader_done) tarn_ticket_reader reader = {&q->env, call->task};
    tarn_job job;
    tarn_statement s;
    tarn_snapshot *view;
    tarn_transaction *txn;
    TRY(parse_job(q, call, &job));
    TRY(tarn_excerpt_read(&reader, &q->arena, &view, q->err));
    TRY(tarn_own_snapshot(q, view));
    if (!is_compaction(&job) || view->version != job.table->version ||
        strcmp(view->path, job.table->path) != 0)
        return tarn_ticket_fail(q->err);
    TRY(statement_of(q, &job.notes, &s));
    TRY(join_job(q, &job, view, &txn));
    TRY(tarn_optimize_rewrite_all(q, &s, txn));
    return hand_over(q, call, &job, txn);
}

/* Committing */

static tarn_status create_target(tarn_query *q, const tarn_job *job, tarn_target **out) {
    tarn_place place = {.path = job->table->path, .label = label_of(job)};
    const char *parts[] = {tarn_properties_get(&job->notes, "database"),
                           tarn_properties_get(&job->notes, "name")};
    if (parts[0] && parts[1]) TRY(tarn_locate_lasting(q, &(tarn_ast_table){.parts = {parts, 2}}, &place));
    if (place.entry)
        return tarn_fail(q->err, TARN_CONFLICT, "DELTA_PROTOCOL_CHANGED", "another writer created `%s`",
                         place.label);
    TRY(tarn_target_create(q, &place, &(tarn_statement){.location = job->table->path}, job->table->metadata,
                           out));
    if ((*out)->new_entry) (*out)->new_entry->kind = TARN_CATALOG_MANAGED;
    return TARN_OK;
}

/* On the version that the job read, so that the commit is checked against every one since. */
static tarn_status open_target(tarn_query *q, const tarn_job *job, tarn_target **out) {
    if (job->table->version < 0) return create_target(q, job, out);
    tarn_opened_table table = {.label = label_of(job)};
    TRY(tarn_snapshot_open(&q->env, job->table->path, job->table->version, &table.snapshot, q->err));
    TRY(tarn_own_snapshot(q, table.snapshot));
    if (strcmp(table.snapshot->metadata->id, job->table->metadata->id) != 0)
        return tarn_fail(q->err, TARN_CONFLICT, "DELTA_METADATA_CHANGED", "%s was dropped and created again",
                         job->table->path);
    return tarn_target_open(q, &table, out);
}

static tarn_status commit_import(tarn_query *q, const job_call *call, const tarn_job *job,
                                 tarn_target *target) {
    tarn_transaction *txn = target->txn;
    const tarn_time_zone *zone = q->settings->time_zone;
    const char *app = tarn_properties_get(&job->notes, "app");
    bool is_new = job->table->version < 0;
    tarn_load load;
    TRY(load_of(q, &job->notes, &load));
    if (load.mode == TARN_LOAD_OVERWRITE) TRY(tarn_transaction_remove_all(txn, zone, q->err));
    if (job->changes_metadata && !is_new)
        TRY(tarn_transaction_set_metadata(txn, job->table->metadata, q->err));
    TRY(tarn_job_gather(job, call->results, call->result_count, txn, q->err));
    uint64_t rows = tarn_transaction_count(txn).added_rows;
    if (load.mode == TARN_LOAD_DYNAMIC) TRY(tarn_transaction_replace_partitions(txn, zone, q->err));
    if (load.where && !is_new) TRY(tarn_delete_where(q, txn, load.where));
    target->rows_kept = tarn_transaction_count(txn).added_rows - rows;
    if (app)
        TRY(tarn_transaction_set_app(txn, app, tarn_properties_integer(&job->notes, "appVersion", 0),
                                     q->err));
    return tarn_load_commit(target, &load);
}

static tarn_status commit_compaction(tarn_query *q, const job_call *call, const tarn_job *job,
                                     tarn_transaction *txn) {
    tarn_statement s;
    TRY(statement_of(q, &job->notes, &s));
    tarn_transaction_keep_data(txn);
    TRY(tarn_snapshot_load_files(tarn_transaction_snapshot(txn), &q->env, q->settings->time_zone, q->err));
    TRY(tarn_job_gather(job, call->results, call->result_count, txn, q->err));
    return tarn_optimize_commit(q, &s, txn);
}

static tarn_status discard(tarn_query *q, const tarn_job *job, tarn_error *err) {
    tarn_env env = q->env;
    env.cancel = NULL;
    return tarn_job_discard(job, &env, err);
}

static tarn_status commit_job(tarn_query *q, void *context) {
    const job_call *call = context;
    tarn_job job;
    tarn_target *target;
    TRY(parse_job(q, call, &job));
    if (is_compaction(&job) && job.table->version < 0) return tarn_ticket_fail(q->err);
    tarn_run_of(q)->summary.operation = is_compaction(&job) ? "OPTIMIZE" : "WRITE";
    tarn_status status = tarn_job_check_open(&job, &q->env, q->err);
    if (!status) status = open_target(q, &job, &target);
    if (!status)
        status = is_compaction(&job) ? commit_compaction(q, call, &job, target->txn)
                                     : commit_import(q, call, &job, target);
    tarn_error ignored; /* what stays is left for VACUUM */
    if (status) discard(q, &job, &ignored);
    return status;
}

static tarn_status abort_job(tarn_query *q, void *context) {
    tarn_job job;
    TRY(parse_job(q, context, &job));
    return discard(q, &job, q->err);
}

tarn_status tarn_job_import(tarn_session *session, const char *table, const tarn_import_options *options,
                            tarn_ticket_callback give, void *context, tarn_error *err) {
    tarn_sql_options sql = {options->parameters, options->parameter_count, options->write_id};
    job_call call = {table, .options = options, .give = give, .context = context};
    return tarn_run_call(session, sql, NULL, begin_import, &call, err);
}

tarn_status tarn_job_write(tarn_session *session, const char *job, struct ArrowArrayStream *stream,
                           tarn_ticket_callback give, void *context, tarn_error *err) {
    job_call call = {.ticket = job, .give = give, .context = context};
    return tarn_run_with_stream(session, stream, &call.stream, write_task, &call, err);
}

tarn_status tarn_job_compact(tarn_session *session, const char *table, const tarn_compact_options *options,
                             size_t task_bytes, tarn_ticket_callback give, void *context, tarn_error *err) {
    static const tarn_compact_options none;
    job_call call = {table, .options = options ? options : &none, .task_bytes = task_bytes, .give = give,
                     .context = context};
    return tarn_run_call(session, (tarn_sql_options){0}, NULL, begin_compaction, &call, err);
}

tarn_status tarn_job_rewrite(tarn_session *session, const char *job, const char *task,
                             tarn_ticket_callback give, void *context, tarn_error *err) {
    job_call call = {.ticket = job, .task = task, .give = give, .context = context};
    return tarn_run_call(session, (tarn_sql_options){0}, NULL, rewrite_task, &call, err);
}

tarn_status tarn_job_commit(tarn_session *session, const char *job, const char *const *results, size_t count,
                            const tarn_receiver *receiver, tarn_error *err) {
    job_call call = {.ticket = job, .results = results, .result_count = count};
    return tarn_run_call(session, (tarn_sql_options){0}, receiver, commit_job, &call, err);
}

tarn_status tarn_job_abort(tarn_session *session, const char *job, tarn_error *err) {
    return tarn_run_call(session, (tarn_sql_options){0}, NULL, abort_job, &(job_call){.ticket = job}, err);
}
