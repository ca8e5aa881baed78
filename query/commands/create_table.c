/* CREATE [OR REPLACE] TABLE. */
#include <strings.h>

#include "bind/bind.h"
#include "commands/commands.h"
#include "commands/define.h"
#include "commands/load.h"
#include "scan/files.h"
#include "session/file_source.h"
#include "session/paths.h"
#include "session/tables.h"

static tarn_status register_external(tarn_query *q, const tarn_place *place, tarn_catalog_entry *entry) {
    entry->database = place->database;
    entry->name = place->name;
    tarn_summary_text(q, "location", entry->location);
    return tarn_put_entry(q, place->entry, entry);
}

static bool same_partitioning(const tarn_metadata *a, const tarn_metadata *b) {
    if (a->partition_names.count != b->partition_names.count) return false;
    for (size_t i = 0; i < a->partition_names.count; i++)
        if (strcasecmp(a->partition_names.items[i], b->partition_names.items[i]) != 0) return false;
    return true;
}

/* Gives a name to the Delta table at the LOCATION, which must be what the statement says. */
static tarn_status attach_table(tarn_query *q, const tarn_statement *s, const tarn_place *place) {
    if (s->query)
        return tarn_query_fail(q, s->table.position, "DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION",
                               "%s already holds a table; CREATE OR REPLACE TABLE overwrites it",
                               s->location);
    tarn_opened_table table;
    TRY(tarn_open_table(q, &(tarn_ast_table){.path = s->location}, &table));
    const tarn_metadata *found = table.snapshot->metadata;
    bool matches = !s->buckets.count || s->buckets.count == found->bucketing.count;
    if (s->columns.count) {
        tarn_metadata *declared;
        TRY(tarn_define_table(q, s, NULL, &declared));
        matches &= tarn_type_equal(declared->schema, found->schema) &&
                   (!s->partition_by.count || same_partitioning(declared, found));
    }
    for (size_t i = 0; i < s->properties.count; i++) {
        const char *value = tarn_properties_get(&found->properties, s->properties.items[i].key);
        matches &= value && strcmp(value, s->properties.items[i].value) == 0;
    }
    if (s->is_hive && found->partition_names.count)
        matches &= tarn_properties_get(&found->properties, TARN_OVERWRITE_MODE) != NULL;
    if (!matches)
        return tarn_query_fail(
            q, s->table.position, "DELTA_CREATE_TABLE_SCHEME_MISMATCH",
            "the table at %s has other columns, layout or properties; leave them out to take "
            "it as it is, %s",
            s->location, tarn_type_name(found->schema).text);
    return register_external(q, place,
                             &(tarn_catalog_entry){.kind = TARN_CATALOG_EXTERNAL,
                                                   .location = table.snapshot->path,
                                                   .table_id = found->id,
                                                   .format = "delta"});
}

/* USING parquet is a Delta table too, unless the files are already there. */
static tarn_status names_plain_files(tarn_query *q, const tarn_statement *s, bool *out) {
    *out = false;
    if (!s->provider || strcmp(s->provider, "delta") == 0) return TARN_OK;
    bool is_parquet = strcmp(s->provider, "parquet") == 0;
    if (!tarn_is_file_format(s->provider) || (!is_parquet && (!s->location || s->query)))
        return tarn_query_fail(
            q, s->table.position, "UNSUPPORTED_FEATURE",
            "a table cannot be stored as %s; tables are Delta, and CSV, JSON or Parquet files at "
            "a LOCATION can be queried",
            s->provider);
    if (!s->location || s->query) return TARN_OK;
    const char *path;
    TRY(tarn_plain_path(s->location, &path, q->err));
    if (is_parquet && tarn_is_delta_folder(q, path)) return TARN_OK;
    tarn_file_list files = {0};
    tarn_status status = tarn_list_files(q, path, &files);
    if (status && strcmp(q->err->error_class, "PATH_NOT_FOUND") != 0) return status;
    *out = !is_parquet || files.count;
    return TARN_OK;
}

static tarn_status create_delta(tarn_query *q, const tarn_statement *s, const tarn_place *place) {
    static const char *const operations[2][2] = {
        {"CREATE TABLE", "CREATE TABLE AS SELECT"},
        {"CREATE OR REPLACE TABLE", "CREATE OR REPLACE TABLE AS SELECT"}};
    if (s->query && s->columns.count)
        return tarn_query_fail(
            q, s->columns.items[0].position, "UNSUPPORTED_FEATURE",
            "a table made with AS takes its columns from the query; name and cast them there");
    tarn_plan *rows = NULL;
    tarn_metadata *metadata;
    tarn_target *target;
    if (s->query) TRY(tarn_bind_query(q, s->query, &rows));
    TRY(tarn_define_table(q, s, rows, &metadata));
    TRY(tarn_target_create(q, place, s, metadata, &target));
    TRY(rows ? tarn_load_rows(target, &(tarn_load){TARN_LOAD_APPEND}, rows)
             : tarn_check_definition(q, tarn_transaction_metadata(target->txn), &rows));
    return tarn_target_commit(target,
                              &(tarn_commit_info){.operation = operations[s->or_replace][s->query != NULL]});
}

tarn_status tarn_command_create_table(tarn_query *q, const tarn_statement *statement) {
    tarn_statement located = *statement, *s = &located;
    s->location = tarn_defined_location(s);
    tarn_place place;
    bool exists, plain;
    TRY(tarn_locate_lasting(q, &s->table, &place));
    TRY(tarn_place_is_taken(q, &place, &exists));
    tarn_summary_text(q, "table", place.label);
    if (exists && s->if_not_exists) {
        tarn_summary_text(q, "skipped", "it exists");
        return TARN_OK;
    }
    if (exists && (!s->or_replace || (place.entry && place.entry->kind == TARN_CATALOG_VIEW)))
        return tarn_query_fail(q, s->table.position, "TABLE_OR_VIEW_ALREADY_EXISTS", "`%s` already exists",
                               place.label);
    if (!exists && s->must_exist)
        return tarn_query_fail(q, s->table.position, "TABLE_OR_VIEW_NOT_FOUND",
                               "there is no table `%s` to replace", place.label);
    if (place.path && (s->location || (place.format && strcmp(place.format, "delta") != 0)))
        return tarn_query_fail(q, s->table.position, "UNSUPPORTED_FEATURE",
                               "write a table at a path as delta.`path`, without a LOCATION");

    TRY(names_plain_files(q, s, &plain));
    if (plain) {
        tarn_catalog_entry entry;
        if (place.entry && place.entry->kind == TARN_CATALOG_MANAGED)
            return tarn_query_fail(q, s->table.position, "UNSUPPORTED_FEATURE",
                                   "drop `%s` before plain files take its name", place.label);
        TRY(tarn_define_files(q, s, &entry));
        return register_external(q, &place, &entry);
    }
    bool occupied = false;
    if (s->location && !s->or_replace) {
        TRY(tarn_plain_path(s->location, &s->location, q->err));
        TRY(tarn_table_exists(&q->env, s->location, &occupied, q->err));
    }
    return occupied ? attach_table(q, s, &place) : create_delta(q, s, &place);
}
