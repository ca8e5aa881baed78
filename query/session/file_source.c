#include "session/file_source.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "commands/cache.h"
#include "scan/files.h"
#include "scan/relations.h"
#include "session/paths.h"
#include "session/session.h"
#include "session/tables.h"
#include "sql/parser.h"

bool tarn_is_file_format(const char *name) {
    tarn_text_format format;
    return strcasecmp(name, "parquet") == 0 || tarn_text_format_of_name(name, &format);
}

bool tarn_is_delta_folder(const tarn_query *q, const char *path) {
    char log[PATH_MAX];
    tarn_entry entry;
    tarn_error ignored; /* whatever is wrong with the path shows when it is read */
    return snprintf(log, sizeof log, "%s/_delta_log", path) < (int)sizeof log &&
           q->env.store->ops->stat(q->env.store, log, &entry, &ignored) == TARN_OK;
}

/* Cuts an absolute local path down to the part that exists, with its links followed. */
static tarn_status existing_part(tarn_query *q, char **path) {
    char real[PATH_MAX];
    while (**path && !realpath(*path, real)) {
        char *last = strrchr(*path, '/');
        if (strcmp(last, "/..") == 0)
            return tarn_fail(q->err, TARN_INVALID, "INVALID_PATH",
                             "%s leads through a folder that does not exist", *path);
        *last = '\0';
    }
    if (**path) TRY_ALLOC(*path = tarn_arena_strdup(&q->arena, real), q->err);
    return TARN_OK;
}

tarn_status tarn_refuse_table_path(tarn_query *q, const char *path) {
    const char *whole;
    TRY(tarn_absolute_path(&q->arena, path, &whole, q->err));
    char *folder = (char *)whole;
    if (*folder == '/') TRY(existing_part(q, &folder));
    for (char *last; (last = strrchr(folder, '/')); *last = '\0') {
        if (strcmp(last, "/" TARN_CATALOG_FOLDER) == 0 || tarn_is_delta_folder(q, folder))
            return tarn_fail(q->err, TARN_INVALID, "PATH_INSIDE_TABLE",
                             "%s lies in %s, which belongs to a table or the catalog; write it elsewhere",
                             path, folder);
        if (last > folder && last[-1] == '/') break; /* the bucket was the last */
    }
    return TARN_OK;
}

static const char *option(const tarn_file_source *source, const char *key) {
    for (size_t i = 0; i < source->options.count; i++)
        if (strcasecmp(source->options.items[i].key, key) == 0) return source->options.items[i].value;
    return NULL;
}

static const char *format_by_ending(const char *path) {
    static const char *const others[] = {".parquet", ".xlsx", ".xls", ".ods",
                                         ".orc",     ".avro", ".zip", ".xml"};
    tarn_text_format format;
    if (tarn_text_format_of_path(path, &format))
        return format == TARN_TEXT_CSV ? "csv" : format == TARN_TEXT_JSON ? "json" : "text";
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (tarn_path_ends_with(path, others[i])) return others[i] + 1;
    return NULL;
}

static tarn_status format_by_content(tarn_query *q, const tarn_listed_file *listed, const char **out) {
    SCOPED(tarn_file_closep) tarn_file *file = NULL;
    uint8_t start[4] = {0};
    if (listed->size >= sizeof start) {
        TRY(q->env.store->ops->open(q->env.store, listed->path, &file, q->err));
        TRY(file->read(file, &(tarn_read){0, sizeof start, start}, 1, q->err));
    }
    *out = memcmp(start, "PAR", 3) == 0 && (start[3] == '1' || start[3] == 'E') ? "parquet"
           : start[0] == '{'                                                    ? "json"
                                                                                : "csv";
    return TARN_OK;
}

static tarn_status format_of_path(tarn_query *q, const char *path, const char **out) {
    TRY(tarn_plain_path(path, &path, q->err));
    *out = strcmp(path, "-") == 0 ? "csv" : tarn_is_delta_folder(q, path) ? "delta" : format_by_ending(path);
    if (*out) return TARN_OK;
    tarn_file_list files = {0};
    TRY(tarn_list_files(q, path, &files));
    if (!files.count) return tarn_fail(q->err, TARN_NOT_FOUND, "PATH_NOT_FOUND", "%s holds no files", path);
    for (size_t i = 0; i < files.count; i++) {
        const char *format = format_by_ending(files.items[i].path);
        if (format && *out && strcmp(format, *out) != 0)
            return tarn_fail(q->err, TARN_INVALID, "CONFLICTING_FILE_FORMATS",
                             "%s holds both %s and %s files; pick one kind with a glob", path, *out, format);
        if (format) *out = format;
    }
    return *out ? TARN_OK : format_by_content(q, &files.items[0], out);
}

tarn_status tarn_find_format(tarn_query *q, tarn_file_source *source) {
    if (!source->format) source->format = option(source, "format");
    if (source->format) return TARN_OK;
    for (size_t i = 0; i < source->path_count; i++) {
        const char *format;
        TRY(format_of_path(q, source->paths[i], &format));
        if (i && strcmp(format, source->format) != 0)
            return tarn_fail(q->err, TARN_INVALID, "CONFLICTING_FILE_FORMATS",
                             "%s is %s but %s is %s; read one kind at a time", source->paths[0],
                             source->format, source->paths[i], format);
        source->format = format;
    }
    return TARN_OK;
}

static bool is_general_option(const char *key) {
    return strcasecmp(key, "format") == 0 || strcasecmp(key, "schema") == 0;
}

static tarn_status open_parquet(tarn_query *q, const tarn_file_source *source, const tarn_relation **out) {
    /* Without Spark's defaults to keep to, no file's columns are passed over. */
    tarn_parquet_source parquet = {source->paths, source->path_count,
                                   source->detect || q->settings->merge_parquet_schemas, source->schema,
                                   source->is_loaded};
    for (size_t i = 0; i < source->options.count; i++) {
        const tarn_property *given = &source->options.items[i];
        if (strcasecmp(given->key, "mergeSchema") == 0)
            parquet.merge_schemas = strcasecmp(given->value, "true") == 0;
        else if (!is_general_option(given->key) && strcmp(given->key, "partitionOverwriteMode") != 0)
            return tarn_fail(q->err, TARN_INVALID, "INVALID_OPTIONS", "Parquet files take no option `%s`",
                             given->key);
    }
    for (size_t i = 0; i < source->path_count; i++) {
        if (strcmp(source->paths[i], "-") == 0)
            return tarn_fail(q->err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
                             "Parquet cannot be read from standard input; name the file");
        if (tarn_is_delta_folder(q, source->paths[i]))
            return tarn_fail(
                q->err, TARN_INVALID, "DELTA_INVALID_FORMAT",
                "%s is a Delta table, whose folder also holds files that it has replaced; read it "
                "as delta.`%s`",
                source->paths[i], source->paths[i]);
    }
    return tarn_parquet_relation(q, &parquet, out);
}

static tarn_status open_text(tarn_query *q, const tarn_file_source *source, tarn_text_format format,
                             const tarn_relation **out) {
    tarn_text_state **state = tarn_run_of(q)->text_state;
    if (!*state) TRY(tarn_text_state_new(q->env.budget, state, q->err));
    TARN_LIST(tarn_text_option) options = {0};
    if (strcasecmp(source->format, "tsv") == 0 && !option(source, "sep") && !option(source, "delimiter"))
        PUSH(options, &q->arena, q->err, (tarn_text_option){"sep", "\t"});
    for (size_t i = 0; i < source->options.count; i++) {
        const tarn_property *given = &source->options.items[i];
        if (!is_general_option(given->key))
            PUSH(options, &q->arena, q->err, (tarn_text_option){given->key, given->value});
    }
    tarn_text_request *request;
    NEW(request, 1, &q->arena, q->err);
    *request = (tarn_text_request){.format = format,
                                   .paths = source->paths,
                                   .path_count = source->path_count,
                                   .options = options.items,
                                   .option_count = options.count,
                                   .detect = source->detect,
                                   .schema = source->schema,
                                   .target = source->target,
                                   .rejects = source->rejects,
                                   .needs_all_keys = source->is_loaded,
                                   .state = *state};
    return tarn_text_relation_open(q, request, out);
}

static tarn_status open_delta(tarn_query *q, const tarn_file_source *source, const tarn_relation **out) {
    if (source->path_count > 1 || source->schema ||
        source->options.count > (option(source, "format") != NULL))
        return tarn_fail(q->err, TARN_INVALID, "INVALID_OPTIONS",
                         "the Delta table %s is read alone, without a schema or options", source->paths[0]);
    tarn_opened_table table;
    TRY(tarn_open_table(q, &(tarn_ast_table){.path = source->paths[0]}, &table));
    return tarn_query_table(q, table.snapshot, out);
}

tarn_status tarn_open_files(tarn_query *q, tarn_file_source *source, const tarn_relation **out) {
    const char **paths;
    NEW(paths, source->path_count, &q->arena, q->err);
    for (size_t i = 0; i < source->path_count; i++) TRY(tarn_plain_path(source->paths[i], &paths[i], q->err));
    source->paths = paths;
    TRY(tarn_find_format(q, source));
    const char *schema = option(source, "schema");
    if (schema && !source->schema) {
        TRY(tarn_parse_schema(q, schema, &source->schema));
        if (source->schema->id != TARN_STRUCT)
            return tarn_fail(q->err, TARN_INVALID, "INVALID_SCHEMA",
                             "a schema names its columns: 'id INT, day DATE'");
    }
    for (size_t i = 0; i < source->path_count; i++) TRY(tarn_cache_depends_on_files(q, paths[i]));
    tarn_text_format format;
    if (tarn_text_format_of_name(source->format, &format)) return open_text(q, source, format, out);
    if (strcasecmp(source->format, "parquet") == 0) return open_parquet(q, source, out);
    if (strcasecmp(source->format, "delta") == 0) return open_delta(q, source, out);
    return tarn_fail(q->err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
                     "%s files cannot be read; save %s as Parquet, CSV or JSON", source->format,
                     source->paths[0]);
}
