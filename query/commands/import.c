/* tarn import and COPY INTO. */
#include <strings.h>

#include "bind/bind.h"
#include "commands/commands.h"
#include "commands/define.h"
#include "commands/load.h"
#include "commands/loaded_files.h"
#include "commands/upsert.h"
#include "session/file_source.h"
#include "session/tables.h"
#include "sql/parser.h"

typedef struct {
    const tarn_import_options *options;
    tarn_statement definition; /* of the table, should it be new */
    tarn_file_source source;
    tarn_place place;
    tarn_opened_table table; /* without a snapshot if it is new */
    bool is_skipped;
} import_job;

static tarn_status parse_columns(tarn_query *q, const char *option, const char *text, tarn_ast_names *out) {
    if (text) TRY_IN(tarn_parse_names(q, text, out), q->err, "%s", option);
    return TARN_OK;
}

static tarn_status parse_definition(tarn_query *q, import_job *job) {
    const tarn_import_options *options = job->options;
    tarn_statement *definition = &job->definition;
    tarn_ast_names partition_by = {0};
    TRY(parse_columns(q, "--partition-by", options->partition_by, &partition_by));
    TRY(parse_columns(q, "--bucket-by", options->bucket_by, &definition->buckets.by));
    TRY(parse_columns(q, "--sort-by", options->sort_by, &definition->buckets.sorted_by));
    definition->buckets.count = options->buckets;
    for (size_t i = 0; i < partition_by.count; i++)
        PUSH(definition->partition_by, &q->arena, q->err, (tarn_ast_column){.name = partition_by.items[i]});
    if (!options->schema) return TARN_OK;
    TRY(tarn_parse_columns(q, options->schema, &definition->columns));
    tarn_field *fields;
    NEW(fields, definition->columns.count, &q->arena, q->err);
    for (size_t i = 0; i < definition->columns.count; i++)
        fields[i] = (tarn_field){definition->columns.items[i].name, definition->columns.items[i].type};
    TRY_ALLOC(job->source.schema =
                  tarn_type_nested(&q->arena, TARN_STRUCT, fields, definition->columns.count),
              q->err);
    return TARN_OK;
}

static tarn_status check_columns(tarn_query *q, const import_job *job, const char *option, const char *given,
                                 const tarn_indexes *own) {
    const tarn_type *schema = job->table.snapshot->metadata->schema;
    tarn_ast_names names = {0};
    TRY(parse_columns(q, option, given, &names));
    bool same = names.count == own->count;
    for (size_t i = 0; same && i < names.count; i++)
        same = strcasecmp(names.items[i], schema->fields[own->items[i]].name) == 0;
    if (same || !given) return TARN_OK;
    tarn_error_set(q->err, "DELTA_METADATA_MISMATCH", "%s %s is for a new table, and `%s` has", option, given,
                   job->place.label);
    for (size_t i = 0; i < own->count; i++)
        tarn_error_append(q->err, "%s%s", i ? "," : " ", schema->fields[own->items[i]].name);
    tarn_error_append(q->err, "%s; leave the option out, or use CREATE OR REPLACE TABLE",
                      own->count ? "" : " none");
    return TARN_INVALID;
}

static tarn_status check_layout(tarn_query *q, const import_job *job) {
    const tarn_import_options *options = job->options;
    const tarn_metadata *metadata = job->table.snapshot->metadata;
    TRY(check_columns(q, job, "--partition-by", options->partition_by, &metadata->partition_columns));
    TRY(check_columns(q, job, "--bucket-by", options->bucket_by, &metadata->bucketing.columns));
    TRY(check_columns(q, job, "--sort-by", options->sort_by, &metadata->bucketing.sort_columns));
    if (!options->buckets || options->buckets == metadata->bucketing.count) return TARN_OK;
    return tarn_fail(q->err, TARN_INVALID, "DELTA_METADATA_MISMATCH",
                     "`%s` has %" PRIu32 " buckets; ALTER TABLE ... CLUSTERED BY changes that",
                     job->place.label, metadata->bucketing.count);
}

static tarn_status begin_target(tarn_query *q, const import_job *job, const tarn_plan *rows,
                                tarn_target **out) {
    if (job->table.snapshot) return tarn_target_open(q, &job->table, out);
    tarn_metadata *metadata;
    TRY(tarn_define_table(q, &job->definition, rows, &metadata));
    return tarn_target_create(q, &job->place, &job->definition, metadata, out);
}

static tarn_status write_rows(tarn_target *target, const tarn_import_options *options, tarn_plan *rows) {
    tarn_query *q = target->q;
    tarn_load load = {.nested_by_name = true,
                      .keep_digits = true,
                      .merge_schema = options->merge_schema || q->settings->merge_table_schema};
    if (options->mode == TARN_SAVE_MERGE) {
        tarn_ast_names key = {0};
        TRY(parse_columns(q, "--key", options->key, &key));
        return tarn_upsert(target, &load, &key, rows);
    }
    if (options->replace_where) {
        tarn_ast_expr *where;
        TRY(tarn_parse_expression(q, options->replace_where, 0, &where));
        load.mode = TARN_LOAD_REPLACE_WHERE;
        load.where = where;
        load.where_text = options->replace_where;
    } else if (options->mode == TARN_SAVE_OVERWRITE) {
        load.mode = q->settings->dynamic_overwrite ? TARN_LOAD_DYNAMIC : TARN_LOAD_OVERWRITE;
    }
    return tarn_load_and_commit(target, &load, rows);
}

/* The load is committed, so a failure here only shortens the summary. */
static void report_decisions(tarn_query *q, const tarn_relation *relation) {
    tarn_text_summary summary;
    if (tarn_text_summarize(q, relation, &summary) != TARN_OK) return;
    if (summary.rejected_rows) tarn_summary_count(q, "rows_rejected", (int64_t)summary.rejected_rows);
    if (summary.blank_rows) tarn_summary_count(q, "blank_rows", (int64_t)summary.blank_rows);
    if (summary.decisions && *summary.decisions) tarn_notice(q, "%s", summary.decisions);
}

static tarn_status load_files(tarn_query *q, import_job *job) {
    tarn_source_files files = {0};
    TRY(tarn_find_format(q, &job->source));
    bool is_table = strcasecmp(job->source.format, "delta") == 0;
    if (is_table && job->options->skip_loaded)
        return tarn_fail(q->err, TARN_INVALID, "INVALID_OPTIONS",
                         "%s is a table, so it has no files to skip; use --txn", job->source.paths[0]);
    if (!is_table)
        TRY(tarn_choose_files(q, &job->source, job->table.snapshot, job->options->skip_loaded, &files));
    if (files.skipped) tarn_summary_count(q, "files_skipped", (int64_t)files.skipped);
    if (files.skipped && !files.chosen) {
        tarn_summary_count(q, "rows", 0);
        return TARN_OK;
    }
    const tarn_relation *relation;
    tarn_plan *rows;
    tarn_target *target;
    TRY(tarn_open_files(q, &job->source, &relation));
    TRY_ALLOC(rows = tarn_plan_scan(q, relation), q->err);
    TRY(begin_target(q, job, rows, &target));
    TRY(tarn_record_files(q, &files, target->txn));
    TRY(write_rows(target, job->options, rows));
    tarn_text_format format;
    if (tarn_text_format_of_name(job->source.format, &format)) report_decisions(q, relation);
    return TARN_OK;
}

static tarn_status check_options(const tarn_import_options *options, tarn_error *err) {
    bool overwrites = options->replace_where || options->mode == TARN_SAVE_OVERWRITE;
    const char *fault =
        !options->file_count && !options->query ? "there are no files to import"
        : options->query && (options->file_count || options->option_count || options->schema ||
                             options->rejects_file || options->skip_loaded)
            ? "a query takes none of the options for files"
        : (options->mode == TARN_SAVE_MERGE) != (options->key != NULL) ? "merging and a key go together"
        : options->replace_where && options->mode > TARN_SAVE_OVERWRITE
            ? "replace_where is a way to overwrite"
        : overwrites && options->skip_loaded ? "an overwrite would lose the rows of skipped files"
                                             : NULL;
    return fault ? tarn_fail(err, TARN_INVALID, "INVALID_OPTIONS", "%s", fault) : TARN_OK;
}

static tarn_status find_table(tarn_query *q, const tarn_ast_table *table, import_job *job) {
    const tarn_import_options *options = job->options;
    TRY(check_options(options, q->err));
    for (size_t i = 0; i < options->option_count; i++)
        TRY(tarn_properties_set(&job->source.options, &q->arena, options->options[i].key,
                                options->options[i].value, q->err));
    TRY(parse_definition(q, job));
    bool exists;
    TRY(tarn_locate(q, table, &job->place));
    TRY(tarn_place_is_taken(q, &job->place, &exists));
    tarn_summary_text(q, "table", job->place.label);
    if (exists && options->mode == TARN_SAVE_ERROR)
        return tarn_fail(q->err, TARN_INVALID, "TABLE_OR_VIEW_ALREADY_EXISTS", "`%s` already exists",
                         job->place.label);
    if (exists && options->mode == TARN_SAVE_IGNORE) {
        tarn_summary_text(q, "skipped", "it exists");
        job->is_skipped = true;
        return TARN_OK;
    }
    if (exists) {
        TRY(tarn_open_place(q, &job->place, table, &job->table));
        TRY(check_layout(q, job));
        job->source.target = job->table.snapshot->metadata->schema;
    }
    return TARN_OK;
}

tarn_status tarn_import_begin(tarn_query *q, const tarn_ast_table *table, const tarn_import_options *options,
                              tarn_target **out, tarn_plan **rows) {
    import_job job = {options};
    tarn_ast_query *query;
    *out = NULL;
    TRY(find_table(q, table, &job));
    if (job.is_skipped) return TARN_OK;
    TRY(tarn_parse_query(q, options->query, 0, &query));
    TRY(tarn_bind_query(q, query, rows));
    return begin_target(q, &job, *rows, out);
}

tarn_status tarn_import_files(tarn_query *q, const tarn_ast_table *table,
                              const tarn_import_options *options) {
    if (options->query) {
        tarn_target *target;
        tarn_plan *rows;
        TRY(tarn_import_begin(q, table, options, &target, &rows));
        return target ? write_rows(target, options, rows) : TARN_OK;
    }
    import_job job = {options, .source = {.paths = options->files,
                                          .path_count = options->file_count,
                                          .detect = true,
                                          .rejects = options->rejects_file,
                                          .is_loaded = true}};
    TRY(find_table(q, table, &job));
    return job.is_skipped ? TARN_OK : load_files(q, &job);
}

tarn_status tarn_command_copy_into(tarn_query *q, const tarn_statement *s) {
    tarn_import_options options = {.files = &s->location, .file_count = 1, .skip_loaded = true};
    for (size_t i = 0; i < s->properties.count; i++) {
        const tarn_ast_option *given = &s->properties.items[i];
        bool on = strcasecmp(given->value, "true") == 0, is_force = strcasecmp(given->key, "force") == 0;
        if ((!is_force && strcasecmp(given->key, "mergeSchema") != 0) ||
            (!on && strcasecmp(given->value, "false") != 0))
            return tarn_query_fail(q, given->position, "INVALID_OPTIONS",
                                   "COPY_OPTIONS are force and mergeSchema, true or false");
        if (is_force)
            options.skip_loaded = !on;
        else
            options.merge_schema = on;
    }
    TARN_LIST(tarn_pair) pairs = {0};
    if (s->provider) PUSH(pairs, &q->arena, q->err, (tarn_pair){"format", s->provider});
    for (size_t i = 0; i < s->options.count; i++)
        PUSH(pairs, &q->arena, q->err, (tarn_pair){s->options.items[i].key, s->options.items[i].value});
    options.options = pairs.items;
    options.option_count = pairs.count;
    return tarn_import_files(q, &s->table, &options);
}
