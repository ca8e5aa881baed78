/* Each action is written as JSON, as for a commit, and then poured into the column of its kind. */
#include "checkpoint.h"
#include "folder.h"
#include "json_format.h"
#include "log/state.h"
#include "parquet/write/writer.h"

#define ROWS_PER_GROUP 50000

/* The checkpoint's schema, in the notation of a table's (§Checkpoint Schema). */
// clang-format off
#define FIELD(name, type) "{\"name\":\"" #name "\",\"type\":" type "}"
#define AND(name, type) "," FIELD(name, type)
#define STRUCT(fields) "{\"type\":\"struct\",\"fields\":[" fields "]}"
#define TEXT "\"string\""
#define INT "\"integer\""
#define LONG "\"long\""
#define FLAG "\"boolean\""
#define TEXTS "{\"type\":\"array\",\"elementType\":" TEXT "}"
#define TEXT_MAP "{\"type\":\"map\",\"keyType\":" TEXT ",\"valueType\":" TEXT "}"
#define FILE_FIELDS \
    FIELD(path, TEXT) AND(partitionValues, TEXT_MAP) AND(size, LONG) AND(dataChange, FLAG) AND(tags, TEXT_MAP) \
    AND(deletionVector, STRUCT(FIELD(storageType, TEXT) AND(pathOrInlineDv, TEXT) AND(offset, INT) \
                               AND(sizeInBytes, INT) AND(cardinality, LONG))) \
    AND(baseRowId, LONG) AND(defaultRowCommitVersion, LONG)
#define ACTIONS \
    FIELD(txn, STRUCT(FIELD(appId, TEXT) AND(version, LONG) AND(lastUpdated, LONG))) \
    AND(add, STRUCT(FILE_FIELDS AND(modificationTime, LONG) AND(stats, TEXT) AND(clusteringProvider, TEXT))) \
    AND(remove, STRUCT(FILE_FIELDS AND(deletionTimestamp, LONG) AND(extendedFileMetadata, FLAG))) \
    AND(metaData, STRUCT(FIELD(id, TEXT) AND(name, TEXT) AND(description, TEXT) \
                         AND(format, STRUCT(FIELD(provider, TEXT) AND(options, TEXT_MAP))) \
                         AND(schemaString, TEXT) AND(partitionColumns, TEXTS) AND(configuration, TEXT_MAP) \
                         AND(createdTime, LONG))) \
    AND(protocol, STRUCT(FIELD(minReaderVersion, INT) AND(minWriterVersion, INT) \
                         AND(readerFeatures, TEXTS) AND(writerFeatures, TEXTS))) \
    AND(domainMetadata, STRUCT(FIELD(domain, TEXT) AND(configuration, TEXT) AND(removed, FLAG)))

static const char v1_schema[] = STRUCT(ACTIONS);
static const char v2_schema[] = STRUCT(ACTIONS
    AND(checkpointMetadata, STRUCT(FIELD(version, LONG) AND(tags, TEXT_MAP)))
    AND(sidecar, STRUCT(FIELD(path, TEXT) AND(sizeInBytes, LONG) AND(modificationTime, LONG) AND(tags, TEXT_MAP))));
// clang-format on

typedef struct {
    const tarn_env *env;
    const tarn_snapshot *snapshot;
    tarn_arena arena, scratch;
    tarn_buffer line;
    tarn_stats_cache cache;
    tarn_json_parser *parser;
    const tarn_type *schema;
    tarn_rows rows;
    int filling; /* the one column that has rows; the others are null */
    tarn_parquet_layout *layout;
    tarn_parquet_group *group;
    tarn_output *output;
    tarn_parquet_writer *writer;
    int64_t action_count;
} checkpoint_writer;

static void checkpoint_writer_done(checkpoint_writer *w) {
    tarn_parquet_writer_free(w->writer);
    tarn_output_closep(&w->output);
    tarn_parquet_group_free(w->group);
    tarn_parquet_layout_free(w->layout);
    tarn_rows_done(&w->rows);
    tarn_json_parser_freep(&w->parser);
    tarn_stats_cache_done(&w->cache);
    tarn_buffer_done(&w->line);
    tarn_arena_done(&w->scratch);
    tarn_arena_done(&w->arena);
}

static tarn_status append_json(tarn_column *column, const tarn_json *json, tarn_error *err) {
    const tarn_type *type = column->type;
    tarn_value value = {0};
    int64_t number = tarn_json_is(json, TARN_JSON_TRUE);
    if (!json || json->kind == TARN_JSON_NULL) return tarn_column_append_nulls(column, 1, err);
    if (type->id == TARN_STRUCT) {
        for (uint32_t i = 0; i < type->field_count; i++)
            TRY(append_json(&column->children[i], tarn_json_get(json, type->fields[i].name), err));
    } else if (tarn_type_is_nested(type)) {
        TARN_JSON_EACH(item, json) {
            value.text = tarn_string_of(item->key, item->key_length);
            if (type->id == TARN_MAP) TRY(tarn_column_append_value(&column->children[0], &value, err));
            TRY(append_json(&column->children[type->field_count - 1], item, err));
        }
    } else if (type->id == TARN_STRING) {
        value.text = tarn_string_of(json->text, json->length);
    } else {
        tarn_json_int64(json, &number);
        value.integer = number;
    }
    return tarn_type_is_nested(type) ? tarn_column_end_nested(column, err)
                                     : tarn_column_append_value(column, &value, err);
}

static tarn_status flush_rows(checkpoint_writer *w, bool end_group, tarn_error *err) {
    tarn_column *filled = &w->rows.columns[w->filling];
    tarn_batch batch = {filled->rows, w->schema->field_count};
    TRY(tarn_check_cancel(w->env, err));
    NEW(batch.columns, batch.column_count, &w->scratch, err);
    for (size_t i = 0; i < batch.column_count; i++)
        TRY(tarn_vector_null(&w->scratch, w->schema->fields[i].type, &batch.columns[i], err));
    batch.columns[w->filling] = tarn_column_vector(filled);
    if (batch.rows) TRY(tarn_parquet_group_append(w->group, &batch, err));
    tarn_column_clear(filled);
    tarn_arena_reset(&w->scratch);
    if (!end_group && tarn_parquet_group_rows(w->group) < ROWS_PER_GROUP) return TARN_OK;
    return tarn_parquet_writer_add_group(w->writer, w->group, err);
}

/* Takes the action in `w->line`. */
static tarn_status take_line(checkpoint_writer *w, tarn_error *err) {
    const tarn_json *line;
    TRY(tarn_json_parse_padded(w->parser, (const char *)w->line.data, w->line.size, &line, err));
    int column = 0;
    while (!tarn_json_key_is(line + 1, w->schema->fields[column].name)) column++;
    if (column != w->filling || w->rows.columns[column].rows == TARN_BATCH_ROWS)
        TRY(flush_rows(w, false, err));
    w->filling = column;
    w->line.size = 0;
    w->action_count++;
    return append_json(&w->rows.columns[column], line + 1, err);
}

static tarn_status take_keyed(checkpoint_writer *w, const char *name, const tarn_keyed_actions *actions,
                              bool skip_removed, tarn_error *err) {
    for (size_t i = 0; i < actions->list.count; i++) {
        if (skip_removed && actions->list.items[i].number) continue;
        TRY(tarn_buffer_printf(&w->line, err, "{\"%s\":%s}", name, actions->list.items[i].json));
        TRY(take_line(w, err));
    }
    return TARN_OK;
}

/* In a row group of its own, so that opening the table reads nothing else. */
static tarn_status write_head(checkpoint_writer *w, bool is_v2, tarn_error *err) {
    const tarn_snapshot *snapshot = w->snapshot;
    TRY(tarn_protocol_write(snapshot->protocol, &w->line, err));
    TRY(take_line(w, err));
    TRY(tarn_metadata_write(snapshot->metadata, &w->line, err));
    TRY(take_line(w, err));
    if (is_v2) {
        TRY(tarn_json_format(&w->line, err, "{\"checkpointMetadata\":{\"version\":%" PRId64 "}}",
                             snapshot->version));
        TRY(take_line(w, err));
    }
    TRY(take_keyed(w, "txn", &snapshot->state->apps, false, err));
    TRY(take_keyed(w, "domainMetadata", &snapshot->state->domains, true, err));
    return flush_rows(w, true, err);
}

static tarn_status take_file(checkpoint_writer *w, const tarn_data_file *file, tarn_error *err) {
    tarn_file_action action;
    TRY(tarn_file_set_action(&w->snapshot->state->files, file, file->removed ? TARN_REMOVE : TARN_ADD,
                             &w->cache, &action, err));
    TRY(tarn_file_action_write(&w->scratch, &action, &w->line, err));
    return take_line(w, err);
}

static tarn_status write_files(checkpoint_writer *w, tarn_error *err) {
    const tarn_snapshot *snapshot = w->snapshot;
    const tarn_file_set *set = &snapshot->state->files;
    int64_t retention, now = tarn_wall_micros() / 1000;
    TRY(tarn_metadata_file_retention(snapshot->metadata, &retention, err));
    for (size_t i = 0; i < snapshot->file_count; i++) TRY(take_file(w, snapshot->files[i], err));
    for (size_t i = 0; i < set->tombstones.count; i++) {
        const tarn_data_file *file = set->tombstones.items[i];
        if (file->removed && file->modified_millis > now - retention) TRY(take_file(w, file, err));
    }
    return flush_rows(w, true, err);
}

static tarn_status write_parquet(checkpoint_writer *w, tarn_error *err) {
    const tarn_snapshot *snapshot = w->snapshot;
    const tarn_env *env = w->env;
    bool is_v2 = tarn_protocol_has(snapshot->protocol, "v2Checkpoint"), holds;
    tarn_metadata shape = {0};
    const char *path;
    TRY(tarn_metadata_finish(&w->arena, is_v2 ? v2_schema : v1_schema, &shape, err));
    w->schema = shape.schema;
    TRY(tarn_json_parser_new(env->budget, &w->parser, err));
    TRY(tarn_rows_init_schema(&w->rows, w->schema, env->budget, err));
    TRY(tarn_parquet_layout_new(env, w->schema, &(tarn_parquet_write_options){.plain_encodings = true},
                                &w->layout, err));
    TRY(tarn_parquet_group_new(w->layout, false, &w->group, err));
    TRY_ALLOC(path = tarn_arena_printf(&w->arena, "%s/" TARN_LOG_FOLDER "/%020" PRId64 ".checkpoint.parquet",
                                       snapshot->path, snapshot->version),
              err);
    TRY(tarn_folder_refuse_links(env, path, strlen(snapshot->path), err));
    TRY(env->store->ops->replace(env->store, path, &w->output, err));
    TRY(tarn_parquet_writer_new(w->layout, w->output, &w->writer, err));
    TRY(write_head(w, is_v2, err));
    TRY(write_files(w, err));
    TRY(tarn_parquet_writer_finish(w->writer, NULL, err));
    TRY(tarn_anchor_holds(env, snapshot->state->anchor, snapshot->state->anchor_identity, &holds, err));
    if (holds) return w->output->finish(w->output, err);
    return tarn_fail(err, TARN_CONFLICT, "DELTA_METADATA_CHANGED", "%s was dropped or replaced",
                     snapshot->path);
}

tarn_status tarn_checkpoint_write(const tarn_env *env, const char *root, int64_t version, tarn_error *err) {
    SCOPED(tarn_snapshot_releasep) tarn_snapshot *snapshot = NULL;
    TRY(tarn_snapshot_open_whole(env, root, version, &snapshot, err));
    TRY(tarn_protocol_check_write(snapshot->protocol, snapshot->metadata, err));
    tarn_budget *budget = env->budget;
    SCOPED(checkpoint_writer_done)
    checkpoint_writer w = {
        env, snapshot, {.budget = budget}, {.budget = budget}, {.budget = budget}, {.text.budget = budget}};
    TRY(write_parquet(&w, err));

    SCOPED(tarn_output_closep) tarn_output *pointer = NULL;
    const char *path;
    TRY(tarn_json_format(&w.line, err,
                         "{\"version\":%" PRId64 ",\"size\":%" PRId64 ",\"sizeInBytes\":%" PRId64
                         ",\"numOfAddFiles\":%" PRId64 "}\n",
                         snapshot->version, w.action_count, (int64_t)w.output->size,
                         (int64_t)snapshot->file_count));
    TRY_ALLOC(path = tarn_arena_printf(&w.arena, "%s/" TARN_LOG_FOLDER "/_last_checkpoint", root), err);
    TRY(tarn_folder_refuse_links(env, path, strlen(root), err));
    TRY(env->store->ops->replace(env->store, path, &pointer, err));
    TRY(pointer->write(pointer, w.line.data, w.line.size, err));
    return pointer->finish(pointer, err);
}
