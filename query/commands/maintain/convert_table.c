/* CONVERT TO DELTA. */
#include "bind/build.h"
#include "commands/commands.h"
#include "commands/define.h"
#include "commands/subject.h"
#include "core/pool.h"
#include "folder.h"
#include "maintain/convert.h"
#include "scan/files.h"
#include "scan/relations.h"
#include "session/session.h"

typedef struct {
    tarn_query *q;
    const char *folder;
    tarn_transaction *txn;
    tarn_file_list files;
    tarn_partitions partitions;
} conversion;

static tarn_status find_partitions(conversion *c, const tarn_statement *s) {
    tarn_query *q = c->q;
    TARN_LIST(tarn_field) declared = {0};
    const tarn_type *types;
    for (size_t i = 0; i < s->partition_by.count; i++)
        if (s->partition_by.items[i].type)
            APPEND(q, declared, (tarn_field){s->partition_by.items[i].name, s->partition_by.items[i].type});
    TRY_ALLOC(types = tarn_type_nested(&q->arena, TARN_STRUCT, declared.items, declared.count), q->err);
    TRY(tarn_discover_partitions(q, &c->files, types, &c->partitions));
    bool agrees = !s->partition_by.count || s->partition_by.count == c->partitions.schema->field_count;
    for (size_t i = 0; i < s->partition_by.count; i++)
        agrees &= tarn_type_find_field(c->partitions.schema, s->partition_by.items[i].name) >= 0;
    if (agrees) return TARN_OK;
    return tarn_query_fail(q, s->position, "DELTA_UNEXPECTED_PARTITION_COLUMN_FROM_FILE_NAME",
                           "PARTITIONED BY must name the partition columns of the folders, which are %s",
                           tarn_type_name(c->partitions.schema).text);
}

/* A field that some file requires may be null in the next, or missing from it. */
static tarn_status make_metadata(conversion *c, tarn_metadata **out) {
    tarn_query *q = c->q;
    const tarn_type *partitions = c->partitions.schema, *stored;
    const tarn_relation *files;
    TARN_LIST(tarn_field) fields = {0};
    bool changed;
    TRY(tarn_parquet_relation(q, &(tarn_parquet_source){&c->folder, 1, .merge_schemas = true}, &files));
    for (uint32_t i = 0; i < files->schema->field_count; i++)
        if (tarn_type_find_field(partitions, files->schema->fields[i].name) < 0)
            APPEND(q, fields, files->schema->fields[i]);
    TRY_ALLOC(stored = tarn_type_nested(&q->arena, TARN_STRUCT, fields.items, fields.count), q->err);
    TRY(tarn_metadata_new(&q->arena, &(tarn_type){TARN_STRUCT}, out, q->err));
    TRY(tarn_schema_merge(&q->arena, &(*out)->root, stored, &changed, q->err));
    TRY(tarn_schema_merge(&q->arena, &(*out)->root, partitions, &changed, q->err));
    for (uint32_t i = 0; i < partitions->field_count; i++)
        APPEND(q, (*out)->partition_names, partitions->fields[i].name);
    return TARN_OK;
}

static tarn_status adopt(void *context, size_t index, tarn_error *err) {
    const conversion *c = context;
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = c->q->env.budget};
    const tarn_batch *partitions = &c->partitions.values;
    const char *inner = c->files.items[index].path + tarn_folder_length(c->folder);
    tarn_value *values;
    TRY(tarn_check_cancel(&c->q->env, err));
    NEW(values, partitions->column_count, &arena, err);
    for (size_t i = 0; i < partitions->column_count; i++)
        values[i] = tarn_vector_get(&partitions->columns[i], index);
    return tarn_adopt_file(c->txn, &c->q->env, inner + strspn(inner, "/"), values, err);
}

static tarn_status convert(conversion *c, const tarn_statement *s, const tarn_catalog_entry *named) {
    tarn_query *q = c->q;
    tarn_metadata *metadata;
    tarn_entry entry;
    tarn_commit_info info = {"CONVERT"};
    TRY(q->env.store->ops->stat(q->env.store, c->folder, &entry, q->err));
    if (!entry.is_folder)
        return tarn_query_fail(q, s->table.position, "DELTA_CONVERT_NON_PARQUET_TABLE",
                               "%s is a file; CONVERT TO DELTA takes a folder of Parquet files", c->folder);
    TRY(tarn_list_files(q, c->folder, &c->files));
    TRY(find_partitions(c, s));
    TRY(make_metadata(c, &metadata));
    const char *mode = named ? tarn_properties_get(&named->properties, "partitionOverwriteMode") : NULL;
    if (mode) TRY(tarn_properties_set(&metadata->properties, &q->arena, TARN_OVERWRITE_MODE, mode, q->err));
    TRY(tarn_transaction_create(&q->env, c->folder, metadata, true, &c->txn, q->err));
    TRY(tarn_own_transaction(q, c->txn));
    TRY(tarn_pool_run(q->env.pool, c->files.count, adopt, c, q->err));
    TRY(tarn_note_list(q, &info, "partitionedBy", metadata->partition_names.items,
                       metadata->partition_names.count));
    TRY(tarn_note_metrics(q, &info, (tarn_metric[]){{"numConvertedFiles", c->files.count}, {0}}));
    tarn_summary_count(q, "files_converted", (int64_t)c->files.count);
    return tarn_commit(q, c->txn, &info);
}

tarn_status tarn_command_convert(tarn_query *q, const tarn_statement *s) {
    tarn_place place;
    bool is_table;
    TRY(tarn_locate(q, &s->table, &place));
    const char *format = place.entry ? place.entry->format : place.format;
    conversion c = {q, place.entry ? place.entry->location : place.path};
    if (!c.folder && !place.entry)
        return tarn_query_fail(q, s->table.position, "TABLE_OR_VIEW_NOT_FOUND", "there is no table %s",
                               place.label);
    if (!c.folder || place.is_temporary ||
        (format && strcmp(format, "parquet") != 0 && strcmp(format, "delta") != 0))
        return tarn_query_fail(q, s->table.position, "DELTA_CONVERT_NON_PARQUET_TABLE",
                               "only Parquet files can be converted in place; load %s with `tarn import`",
                               place.label);
    TRY(tarn_table_exists(&q->env, c.folder, &is_table, q->err));
    if (is_table)
        tarn_summary_count(q, "files_converted", 0);
    else
        TRY(convert(&c, s, place.entry));
    if (!place.entry || place.entry->table_id) return TARN_OK;

    SCOPED(tarn_snapshot_releasep) tarn_snapshot *snapshot = NULL;
    tarn_catalog *catalog;
    TRY(tarn_snapshot_open(&q->env, c.folder, TARN_LATEST_VERSION, &snapshot, q->err));
    TRY(tarn_open_catalog(q, &catalog));
    tarn_catalog_entry converted = {place.entry->kind,
                                    place.entry->database,
                                    place.entry->name,
                                    c.folder,
                                    snapshot->metadata->id,
                                    "delta",
                                    .comment = place.entry->comment};
    return tarn_catalog_replace(catalog, &q->env, place.entry, &converted, q->err);
}
