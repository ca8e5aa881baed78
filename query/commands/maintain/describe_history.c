/* DESCRIBE HISTORY, DESCRIBE DETAIL and table_changes. */
#include "bind/build.h"
#include "changes.h"
#include "commands/commands.h"
#include "commands/subject.h"
#include "core/calendar.h"
#include "functions/coerce.h"
#include "functions/program.h"
#include "history.h"

static tarn_status append_text(tarn_column *column, const char *text, tarn_error *err) {
    tarn_value value = tarn_text_value(text);
    return tarn_column_append_value(column, &value, err);
}

static tarn_status append_integer(tarn_column *column, int64_t value, tarn_error *err) {
    return tarn_column_append_value(column, &(tarn_value){.integer = value}, err);
}

/* Engines put any JSON into commitInfo; what does not fit a column's type is null. */
static tarn_status append_json(tarn_column *column, const tarn_json *json, tarn_error *err) {
    int64_t number;
    tarn_type_id type = column->type->id;
    if (type == TARN_BIGINT && tarn_json_int64(json, &number)) return append_integer(column, number, err);
    if (type == TARN_BOOLEAN && (tarn_json_is(json, TARN_JSON_TRUE) || tarn_json_is(json, TARN_JSON_FALSE)))
        return append_integer(column, json->kind == TARN_JSON_TRUE, err);
    if (type == TARN_STRING && json && json->kind != TARN_JSON_NULL)
        return tarn_column_append_value(column,
                                        &(tarn_value){.text = tarn_string_of(json->text, json->length)}, err);
    if (type != TARN_MAP || !tarn_json_is(json, TARN_JSON_OBJECT))
        return tarn_column_append_nulls(column, 1, err);
    TARN_JSON_EACH(member, json) {
        tarn_value key = {.text = tarn_string_of(member->key, member->key_length)};
        TRY(tarn_column_append_value(&column->children[0], &key, err));
        TRY(append_json(&column->children[1], member, err));
    }
    return tarn_column_end_nested(column, err);
}

static tarn_status add_commit(void *context, int64_t version, int64_t millis, const tarn_json *info,
                              tarn_error *err) {
    tarn_report *report = context;
    tarn_column *columns = report->rows.columns;
    TRY(append_integer(&columns[0], version, err));
    TRY(append_integer(&columns[1], millis * 1000, err));
    for (size_t i = 2; i < report->rows.column_count; i++)
        TRY(append_json(&columns[i], tarn_json_get(info, report->schema->fields[i].name), err));
    report->rows.rows++;
    return TARN_OK;
}

tarn_status tarn_command_history(tarn_query *q, const tarn_statement *s) {
    tarn_opened_table table;
    tarn_report *report;
    TRY(tarn_open_table(q, &s->table, &table));
    TRY(tarn_report_new(
        q,
        "version BIGINT, timestamp TIMESTAMP, operation STRING, operationParameters MAP<STRING, STRING>, "
        "readVersion BIGINT, isolationLevel STRING, isBlindAppend BOOLEAN, "
        "operationMetrics MAP<STRING, STRING>, userMetadata STRING, engineInfo STRING",
        &report));
    TRY(tarn_history_walk(&q->env, table.snapshot->path, s->limit ? (uint64_t)s->limit : UINT64_MAX,
                          add_commit, report, q->err));
    return tarn_report_give(report);
}

static tarn_status append_names(tarn_column *column, const tarn_names *names, tarn_error *err) {
    for (size_t i = 0; i < names->count; i++) TRY(append_text(&column->children[0], names->items[i], err));
    return tarn_column_end_nested(column, err);
}

static tarn_status append_properties(tarn_column *column, const tarn_properties *properties,
                                     tarn_error *err) {
    for (size_t i = 0; i < properties->count; i++) {
        TRY(append_text(&column->children[0], properties->items[i].key, err));
        TRY(append_text(&column->children[1], properties->items[i].value, err));
    }
    return tarn_column_end_nested(column, err);
}

static tarn_status add_detail(tarn_query *q, const tarn_opened_table *table, tarn_column *column) {
    const tarn_snapshot *snapshot = table->snapshot;
    const tarn_metadata *metadata = snapshot->metadata;
    tarn_error *err = q->err;
    tarn_names features;
    int64_t modified, bytes = 0;
    tarn_status status = tarn_commit_millis(&q->env, snapshot->path, snapshot->version, &modified, err);
    if (status != TARN_NOT_FOUND) TRY(status);
    TRY(tarn_protocol_features(&q->arena, snapshot->protocol, &features, err));
    for (size_t i = 0; i < snapshot->file_count; i++) bytes += (int64_t)snapshot->files[i]->size;
    const char *texts[] = {"delta", metadata->id, table->entry ? table->label : metadata->name,
                           metadata->description, snapshot->path};
    for (size_t i = 0; i < COUNT_OF(texts); i++) TRY(append_text(column++, texts[i], err));
    TRY(append_integer(column++, (int64_t)((uint64_t)metadata->created_millis * 1000), err));
    TRY(status ? tarn_column_append_nulls(column++, 1, err) : append_integer(column++, modified * 1000, err));
    TRY(append_names(column++, &metadata->partition_names, err));
    TRY(append_integer(column++, (int64_t)snapshot->file_count, err));
    TRY(append_integer(column++, bytes, err));
    TRY(append_properties(column++, &metadata->properties, err));
    TRY(append_integer(column++, snapshot->protocol->reader_version, err));
    TRY(append_integer(column++, snapshot->protocol->writer_version, err));
    return append_names(column, &features, err);
}

tarn_status tarn_command_detail(tarn_query *q, const tarn_statement *s) {
    tarn_opened_table table;
    tarn_report *report;
    TRY(tarn_open_table(q, &s->table, &table));
    TRY(tarn_snapshot_load_files(table.snapshot, &q->env, q->settings->time_zone, q->err));
    TRY(tarn_report_new(
        q,
        "format STRING, id STRING, name STRING, description STRING, location STRING, createdAt TIMESTAMP, "
        "lastModified TIMESTAMP, partitionColumns ARRAY<STRING>, numFiles BIGINT, sizeInBytes BIGINT, "
        "properties MAP<STRING, STRING>, minReaderVersion INT, minWriterVersion INT, "
        "tableFeatures ARRAY<STRING>",
        &report));
    TRY(add_detail(q, &table, report->rows.columns));
    report->rows.rows++;
    return tarn_report_give(report);
}

/* A time stands for the first version made at or after it, or for the last made at or before it. */
static tarn_status version_of(tarn_query *q, const char *path, tarn_expr *bound, bool is_first,
                              int64_t *out) {
    bool is_version = tarn_type_is_integer(bound->type);
    tarn_position position = bound->position;
    if (!is_version) {
        TRY(tarn_cast(q, &bound, tarn_type_of(TARN_TIMESTAMP), TARN_CAST_ANSI));
        TRY(tarn_expr_evaluate(q, &bound));
    }
    tarn_value value = tarn_vector_get(bound->constant, 0);
    if (value.is_null || (is_version && value.integer < 0))
        return tarn_query_fail(q, position, "DELTA_INVALID_CDC_RANGE",
                               "this is neither a version nor a time");
    *out = (int64_t)value.integer;
    if (is_version) return TARN_OK;
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = q->env.budget};
    tarn_log_listing listing;
    int64_t millis = tarn_floor_div(MAX(*out, INT64_MIN + 1) - is_first, 1000);
    TRY(tarn_log_list(&q->env, path, 0, &arena, &listing, q->err));
    TRY(tarn_log_version_before(&q->env, path, &listing, millis, out, q->err));
    *out += is_first;
    return TARN_OK;
}

static void release_changes(void *changes) {
    tarn_changes_done(changes);
}

tarn_status tarn_plan_table_changes(tarn_query *q, const tarn_opened_table *table, tarn_expr *first,
                                    tarn_expr *last, tarn_plan **out) {
    const tarn_snapshot *snapshot = table->snapshot;
    int64_t from, to = snapshot->version;
    TRY(version_of(q, snapshot->path, first, true, &from));
    if (last) TRY(version_of(q, snapshot->path, last, false, &to));
    if (from > snapshot->version)
        return tarn_query_fail(q, first->position, "DELTA_CDC_START_VERSION_AFTER_LATEST",
                               "the changes start at version %" PRId64
                               ", but the latest version of %s is %" PRId64,
                               from, table->label, snapshot->version);
    if (to < from)
        return tarn_query_fail(q, first->position, "DELTA_INVALID_CDC_RANGE",
                               "the changes start at version %" PRId64 ", after they end, at %" PRId64, from,
                               to);
    tarn_changes *changes;
    tarn_plan *implied;
    NEW(changes, 1, &q->arena, q->err);
    TRY(tarn_query_own(q, release_changes, changes));
    TRY(tarn_changes_read(&q->env, snapshot->path, from, MIN(to, snapshot->version), q->settings->time_zone,
                          changes, q->err));
    TRY(tarn_scan_snapshot(q, changes->recorded, out));
    TRY(tarn_scan_snapshot(q, changes->implied, &implied));
    return tarn_add_branch(q, out, implied);
}
