#include "commands/define.h"

#include <ctype.h>
#include <strings.h>

#include "commands/assign.h"
#include "commands/load.h"
#include "core/name_map.h"
#include "session/file_source.h"
#include "session/paths.h"
#include "sql/outline.h"
#include "sql/parser.h"

tarn_status tarn_keep_text(tarn_query *q, const tarn_buffer *text, const char **out) {
    TRY_ALLOC(*out = tarn_arena_text(&q->arena, text->size ? (char *)text->data : "", text->size), q->err);
    return TARN_OK;
}

const char *tarn_defined_location(const tarn_statement *s) {
    for (size_t i = 0; i < s->options.count; i++)
        if (strcasecmp(s->options.items[i].key, "path") == 0) return s->options.items[i].value;
    return s->location;
}

static tarn_status set_char_type(tarn_query *q, const tarn_ast_column *column, tarn_properties *properties) {
    if (column->type->id != TARN_STRING)
        return tarn_query_fail(q, column->position, "UNSUPPORTED_FEATURE",
                               "CHAR and VARCHAR are not supported inside a nested type; use STRING");
    const char *digits = strpbrk(column->text_type, "0123456789"), *spelling;
    TRY_ALLOC(spelling = tarn_arena_printf(&q->arena, "%s(%.*s)",
                                           tolower(*column->text_type) == 'v' ? "varchar" : "char",
                                           (int)strspn(digits, "0123456789"), digits),
              q->err);
    return tarn_properties_set(properties, &q->arena, TARN_COLUMN_CHAR_TYPE, spelling, q->err);
}

tarn_status tarn_define_column(tarn_query *q, const tarn_ast_column *column, tarn_schema_node *out) {
    TRY(tarn_schema_from_field(&q->arena, &(tarn_field){column->name, column->type, column->not_null}, out,
                               q->err));
    if (column->comment)
        TRY(tarn_properties_set(&out->properties, &q->arena, TARN_COLUMN_COMMENT, column->comment, q->err));
    if (column->generated)
        TRY(tarn_properties_set(&out->properties, &q->arena, TARN_COLUMN_GENERATED, column->generated,
                                q->err));
    return column->text_type ? set_char_type(q, column, &out->properties) : TARN_OK;
}

/* Partition columns with a type, in Hive's manner, follow the others. */
static tarn_status declared_columns(tarn_query *q, const tarn_statement *s, tarn_ast_columns *out) {
    for (size_t i = 0; i < s->columns.count + s->partition_by.count; i++) {
        const tarn_ast_column *column =
            i < s->columns.count ? &s->columns.items[i] : &s->partition_by.items[i - s->columns.count];
        if (column->type) PUSH(*out, &q->arena, q->err, *column);
        if (!column->type && i < s->columns.count)
            return tarn_query_fail(q, column->position, "PARSE_SYNTAX_ERROR", "the column `%s` needs a type",
                                   column->name);
    }
    return TARN_OK;
}

static tarn_status all_columns(tarn_query *q, const tarn_statement *s, const tarn_plan *rows,
                               tarn_ast_columns *out) {
    TRY(declared_columns(q, s, out));
    size_t declared = out->count;
    tarn_name_map names = {.ignore_case = true};
    for (size_t i = 0; i < declared + (rows ? rows->columns.count : 0); i++) {
        tarn_ast_column column =
            i < declared ? out->items[i] : (tarn_ast_column){.name = rows->columns.items[i - declared].name};
        size_t *first;
        TRY_ALLOC(first = tarn_name_map_put(&names, &q->arena, column.name, strlen(column.name), i), q->err);
        if (*first != i && (i < declared || *first >= declared))
            return tarn_query_fail(q, column.position, "COLUMN_ALREADY_EXISTS", "two columns are named `%s`",
                                   column.name);
        if (i < declared || *first != i) continue;
        TRY(tarn_storable_type(q, rows->columns.items[i - declared].type, &column.type));
        PUSH(*out, &q->arena, q->err, column);
    }
    return TARN_OK;
}

static tarn_status new_metadata(tarn_query *q, const tarn_ast_columns *columns, tarn_metadata **out) {
    tarn_field *fields;
    const tarn_type *schema;
    NEW(fields, columns->count, &q->arena, q->err);
    for (size_t i = 0; i < columns->count; i++)
        fields[i] = (tarn_field){columns->items[i].name, columns->items[i].type};
    TRY_ALLOC(schema = tarn_type_nested(&q->arena, TARN_STRUCT, fields, columns->count), q->err);
    TRY(tarn_metadata_new(&q->arena, schema, out, q->err));
    for (size_t i = 0; i < columns->count; i++)
        TRY(tarn_define_column(q, &columns->items[i], &(*out)->root.children.items[i]));
    return TARN_OK;
}

/* CREATE TABLE ... LIKE */
static tarn_status copy_definition(tarn_query *q, const tarn_ast_table *name, tarn_metadata **out) {
    tarn_opened_table model;
    tarn_metadata *fresh;
    TRY(tarn_open_table(q, name, &model));
    TRY(tarn_metadata_copy(&q->arena, model.snapshot->metadata, out, q->err));
    TRY(tarn_metadata_new(&q->arena, (*out)->schema, &fresh, q->err));
    (*out)->id = fresh->id;
    (*out)->name = NULL;
    (*out)->created_millis = fresh->created_millis;
    return TARN_OK;
}

/* NULL if no property stands for the option. */
static const char *property_of_option(const char *key) {
    if (strcasecmp(key, "compression") == 0) return "delta.parquet.compression.codec";
    if (strcasecmp(key, "partitionOverwriteMode") == 0) return TARN_OVERWRITE_MODE;
    return strncmp(key, "delta.", strlen("delta.")) == 0 ? key : NULL;
}

static tarn_status set_properties(tarn_query *q, const tarn_statement *s, tarn_metadata *metadata) {
    /* Spark overwrites only those partitions of a Hive table that get rows, whatever the session says. */
    if (s->is_hive && metadata->partition_names.count)
        TRY(tarn_properties_set(&metadata->properties, &q->arena, TARN_OVERWRITE_MODE, "dynamic", q->err));
    for (size_t i = 0; i < s->options.count + s->properties.count; i++) {
        bool is_option = i < s->options.count;
        const tarn_ast_option *given =
            is_option ? &s->options.items[i] : &s->properties.items[i - s->options.count];
        if (is_option && strcasecmp(given->key, "path") == 0) continue;
        const char *key = is_option ? property_of_option(given->key) : given->key;
        if (!key)
            return tarn_query_fail(q, given->position, "INVALID_OPTIONS",
                                   "a Delta table takes no option `%s`", given->key);
        TRY(tarn_properties_set(&metadata->properties, &q->arena, key, given->value, q->err));
    }
    return TARN_OK;
}

tarn_status tarn_define_table(tarn_query *q, const tarn_statement *s, const tarn_plan *rows,
                              tarn_metadata **out) {
    tarn_ast_columns columns = {0};
    TRY(all_columns(q, s, rows, &columns));
    bool has_model = s->like.parts.count || s->like.path;
    if (!columns.count && !has_model)
        return tarn_query_fail(q, s->table.position, "DELTA_SCHEMA_NOT_PROVIDED",
                               "a new table needs a list of columns, or AS and a query");
    TRY(has_model ? copy_definition(q, &s->like, out) : new_metadata(q, &columns, out));
    tarn_metadata *metadata = *out;
    if (s->comment) metadata->description = s->comment;
    if (s->partition_by.count) metadata->partition_names.count = 0;
    for (size_t i = 0; i < s->partition_by.count; i++) {
        uint32_t column;
        TRY(tarn_find_column(q, metadata->schema, s->partition_by.items[i].name,
                             s->partition_by.items[i].position, &column));
        PUSH(metadata->partition_names, &q->arena, q->err, metadata->schema->fields[column].name);
    }
    TRY(set_properties(q, s, metadata));
    if (s->buckets.by.count || s->buckets.sorted_by.count) TRY(tarn_define_buckets(q, &s->buckets, metadata));
    return TARN_OK;
}

tarn_status tarn_define_buckets(tarn_query *q, const tarn_ast_buckets *buckets, tarn_metadata *metadata) {
    if (buckets->by.count && (buckets->count < 1 || buckets->count > TARN_MAX_BUCKETS))
        return tarn_fail(q->err, TARN_INVALID, "INVALID_BUCKET_COUNT", "a table has 1 to %d buckets",
                         TARN_MAX_BUCKETS);
    return tarn_metadata_set_bucketing(
        &q->arena, metadata, &(tarn_names){buckets->by.items, buckets->by.count}, buckets->count,
        &(tarn_names){buckets->sorted_by.items, buckets->sorted_by.count}, q->err);
}

tarn_status tarn_check_definition(tarn_query *q, const tarn_metadata *metadata, tarn_plan **rows) {
    tarn_expr **values;
    NEW(values, metadata->schema->field_count, &q->arena, q->err);
    for (size_t i = 0; *rows && i < metadata->schema->field_count; i++)
        TRY_ALLOC(values[i] = tarn_plan_column_expr(q, *rows, i), q->err);
    if (!*rows) TRY_ALLOC(*rows = tarn_plan_new(q, TARN_PLAN_VALUES, NULL, 0), q->err);
    return tarn_conform(q, metadata, values, 0, false, rows);
}

static tarn_status columns_text(tarn_query *q, const tarn_ast_columns *columns, const char **out) {
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = q->env.budget};
    for (size_t i = 0; i < columns->count; i++) {
        if (i) TRY(tarn_buffer_append_text(&text, ", ", q->err));
        TRY(tarn_sql_write_name(columns->items[i].name, &text, q->err));
        TRY(tarn_buffer_append_text(&text, " ", q->err));
        TRY(tarn_sql_write_type(columns->items[i].type, &text, q->err));
    }
    return tarn_keep_text(q, &text, out);
}

tarn_status tarn_define_files(tarn_query *q, const tarn_statement *s, tarn_catalog_entry *out) {
    const char *location = tarn_defined_location(s);
    if (!location)
        return tarn_query_fail(q, s->table.position, "INVALID_OPTIONS", "USING %s needs OPTIONS (path '...')",
                               s->provider);
    *out = (tarn_catalog_entry){.kind = TARN_CATALOG_EXTERNAL, .format = s->provider, .comment = s->comment};
    TRY(tarn_absolute_path(&q->arena, location, &out->location, q->err));
    for (size_t i = 0; i < s->options.count; i++)
        if (strcasecmp(s->options.items[i].key, "path") != 0)
            TRY(tarn_properties_set(&out->properties, &q->arena, s->options.items[i].key,
                                    s->options.items[i].value, q->err));
    if (s->is_hive && s->partition_by.count && strcmp(s->provider, "parquet") == 0) /* for CONVERT TO DELTA */
        TRY(tarn_properties_set(&out->properties, &q->arena, "partitionOverwriteMode", "dynamic", q->err));
    tarn_ast_columns columns = {0};
    tarn_file_source source = {out->format, &out->location, 1, out->properties};
    TRY(declared_columns(q, s, &columns));
    if (columns.count) {
        TRY(columns_text(q, &columns, &out->text));
        TRY(tarn_parse_schema(q, out->text, &source.schema));
    }
    const tarn_relation *readable;
    return tarn_open_files(q, &source, &readable);
}
