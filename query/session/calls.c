/* The public calls on tables. Each is one statement that was never SQL text. */
#include "commands/commands.h"
#include "commands/inspect_file.h"
#include "session/file_source.h"
#include "session/paths.h"
#include "session/tables.h"
#include "sql/parser.h"

typedef struct {
    const char *table;
    const void *options;
    tarn_statement statement; /* without what must be parsed, which each attempt does anew */
} table_call;

static tarn_status run_import(tarn_query *q, void *context) {
    const table_call *call = context;
    tarn_ast_table table;
    bool done;
    tarn_run_of(q)->summary.operation = "IMPORT";
    TRY(tarn_table_name_parse(q, call->table, &table));
    TRY(tarn_write_was_done(q, &table, &done));
    return done ? TARN_OK : tarn_import_files(q, &table, call->options);
}

tarn_status tarn_import(tarn_session *session, const char *table, const tarn_import_options *options,
                        const tarn_receiver *receiver, tarn_error *err) {
    static const tarn_import_options none;
    if (!options) options = &none;
    tarn_sql_options sql = {options->parameters, options->parameter_count, options->write_id};
    return tarn_run_call(session, sql, receiver, run_import, &(table_call){table, options}, err);
}

static tarn_status run_export(tarn_query *q, void *context) {
    const table_call *call = context;
    int64_t number = *(const int64_t *)call->options;
    tarn_ast_expr version = {TARN_AST_LITERAL, .type = tarn_type_of(TARN_BIGINT),
                             .value = tarn_integer_value(number)};
    tarn_ast_table table;
    tarn_plan *plan;
    TRY(tarn_table_name_parse(q, call->table, &table));
    if (number >= 0) table.version = &version;
    TRY(tarn_plan_of_table(q, &table, &plan));
    return tarn_give_plan(q, plan);
}

tarn_status tarn_export(tarn_session *session, const char *table, int64_t version, const char *file,
                        const tarn_receiver *receiver, tarn_error *err) {
    return tarn_run_call(session, (tarn_sql_options){.output_file = file}, receiver, run_export,
                         &(table_call){table, &version}, err);
}

static tarn_status run_statement(tarn_query *q, void *context) {
    const table_call *call = context;
    const tarn_compact_options *compact = call->options;
    tarn_statement s = call->statement;
    TRY(tarn_table_name_parse(q, call->table, &s.table));
    if (compact) {
        s.target_bytes = (int64_t)compact->target_bytes;
        s.where_text = compact->where;
        if (compact->where) TRY(tarn_parse_expression(q, compact->where, 0, &s.where));
        if (compact->zorder_by) TRY(tarn_parse_names(q, compact->zorder_by, &s.names));
    }
    return tarn_dispatch(q, &s);
}

static tarn_status call_statement(tarn_session *session, table_call call, const tarn_receiver *receiver,
                                  tarn_error *err) {
    return tarn_run_call(session, (tarn_sql_options){0}, receiver, run_statement, &call, err);
}

tarn_status tarn_compact(tarn_session *session, const char *table, const tarn_compact_options *options,
                         const tarn_receiver *receiver, tarn_error *err) {
    return call_statement(session, (table_call){table, options, {TARN_SQL_OPTIMIZE}}, receiver, err);
}

tarn_status tarn_vacuum(tarn_session *session, const char *table, double retain_hours, bool dry_run,
                        const tarn_receiver *receiver, tarn_error *err) {
    tarn_statement s = {TARN_SQL_VACUUM, .has_retention = retain_hours >= 0, .retain_hours = retain_hours,
                        .dry_run = dry_run};
    return call_statement(session, (table_call){table, NULL, s}, receiver, err);
}

tarn_status tarn_history(tarn_session *session, const char *table, const tarn_receiver *receiver,
                         tarn_error *err) {
    return call_statement(session, (table_call){table, NULL, {TARN_SQL_DESCRIBE_HISTORY}}, receiver, err);
}

typedef struct {
    const char *target;
    tarn_status (*of_file)(tarn_query *q, const char *path);
    tarn_status (*of_table)(tarn_query *q, const tarn_opened_table *table);
} examination;

/* A bare name is a table's if the catalog has it, and else may be a file in the working folder. */
static tarn_status examine(tarn_query *q, void *context) {
    const examination *call = context;
    const char *path;
    tarn_entry entry;
    tarn_ast_table name;
    tarn_opened_table table;
    TRY(tarn_plain_path(call->target, &path, q->err));
    bool is_file = q->env.store->ops->stat(q->env.store, path, &entry, q->err) == TARN_OK && !entry.is_folder;
    if (is_file ? strpbrk(path, "/.") != NULL
                : tarn_path_ends_with(path, ".parquet") && !tarn_is_delta_folder(q, path))
        return call->of_file(q, path);
    tarn_status status = tarn_table_name_parse(q, call->target, &name);
    if (!status) status = tarn_open_table(q, &name, &table);
    if (status) return is_file && status == TARN_INVALID ? call->of_file(q, path) : status;
    return call->of_table(q, &table);
}

tarn_status tarn_inspect(tarn_session *session, const char *target, const tarn_receiver *receiver,
                         tarn_error *err) {
    return tarn_run_call(session, (tarn_sql_options){0}, receiver, examine,
                         &(examination){target, tarn_inspect_file, tarn_inspect_table}, err);
}

tarn_status tarn_verify(tarn_session *session, const char *target, const tarn_receiver *receiver,
                        tarn_error *err) {
    return tarn_run_call(session, (tarn_sql_options){0}, receiver, examine,
                         &(examination){target, tarn_verify_file, tarn_verify_table}, err);
}
