/* DESCRIBE, and SHOW COLUMNS. */
#include "commands/describe.h"

#include "bind/bind.h"
#include "commands/commands.h"
#include "commands/define.h"
#include "commands/load.h"
#include "core/value_text.h"
#include "functions/function.h"
#include "session/result.h"
#include "session/tables.h"
#include "sql/outline.h"

#define DESCRIPTION_COLUMNS "col_name STRING, data_type STRING, comment STRING"

static tarn_status type_text(tarn_query *q, const tarn_type *type, const char **out) {
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = q->env.budget};
    TRY(tarn_sql_write_type(type, &text, q->err));
    return tarn_keep_text(q, &text, out);
}

tarn_status tarn_column_type_text(tarn_query *q, const tarn_metadata *metadata, size_t column,
                                  const char **out) {
    *out = tarn_properties_get(&metadata->root.children.items[column].properties, TARN_COLUMN_CHAR_TYPE);
    return *out ? TARN_OK : type_text(q, metadata->schema->fields[column].type, out);
}

tarn_status tarn_columns_text(tarn_query *q, const tarn_metadata *metadata, const tarn_indexes *columns,
                              const char **out) {
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = q->env.budget};
    for (size_t i = 0; i < columns->count; i++) {
        if (i) TRY(tarn_buffer_append_text(&text, ", ", q->err));
        TRY(tarn_sql_write_name(metadata->schema->fields[columns->items[i]].name, &text, q->err));
    }
    return tarn_keep_text(q, &text, out);
}

tarn_status tarn_partition_text(tarn_query *q, const tarn_snapshot *snapshot, size_t partition,
                                const char **out) {
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = q->env.budget};
    for (size_t i = 0; i < snapshot->partitions.column_count; i++) {
        const tarn_vector *values = &snapshot->partitions.columns[i];
        tarn_value value = tarn_vector_get(values, partition);
        TRY(tarn_buffer_printf(&text, q->err, "%s%s=%s", i ? "/" : "",
                               snapshot->metadata->partition_names.items[i],
                               value.is_null ? "__HIVE_DEFAULT_PARTITION__" : ""));
        if (!value.is_null)
            TRY(tarn_value_write(values->type, &value, TARN_TEXT_CAST, q->settings->time_zone, &text,
                                 q->err));
    }
    return tarn_keep_text(q, &text, out);
}

/* `metadata` is NULL for a view or plain files. */
typedef struct {
    tarn_place place;
    const tarn_metadata *metadata;
    const char *location;
    const tarn_type *schema;
} subject;

static tarn_status find_subject(tarn_query *q, const tarn_ast_table *name, subject *out) {
    *out = (subject){0};
    TRY(tarn_locate_existing(q, name, &out->place));
    if (tarn_place_is_delta(q, &out->place)) {
        tarn_opened_table table;
        TRY(tarn_open_place(q, &out->place, name, &table));
        out->metadata = table.snapshot->metadata;
        out->location = table.snapshot->path;
        out->schema = out->metadata->schema;
        return TARN_OK;
    }
    tarn_plan *plan;
    out->location = out->place.entry ? out->place.entry->location : out->place.path;
    TRY(tarn_plan_of_table(q, name, &plan));
    return tarn_plan_schema(q, plan, &out->schema);
}

static tarn_status add_line(tarn_report *report, const char *first, const char *second, const char *third) {
    return TARN_REPORT_ROW(report, tarn_text_value(first), tarn_text_value(second), tarn_text_value(third));
}

static tarn_status add_fact(tarn_report *report, const char *name, const char *value) {
    return value && *value ? add_line(report, name, value, "") : TARN_OK;
}

static tarn_status column_facts(tarn_query *q, const subject *s, size_t column, const char **type,
                                const char **comment) {
    *comment = s->metadata ? tarn_properties_get(&s->metadata->root.children.items[column].properties,
                                                 TARN_COLUMN_COMMENT)
                           : NULL;
    return s->metadata ? tarn_column_type_text(q, s->metadata, column, type)
                       : type_text(q, s->schema->fields[column].type, type);
}

static tarn_status add_column(tarn_report *report, const subject *s, size_t column) {
    const char *type, *comment;
    TRY(column_facts(report->q, s, column, &type, &comment));
    return add_line(report, s->schema->fields[column].name, type, comment);
}

static tarn_status add_layout(tarn_report *report, const tarn_metadata *metadata) {
    tarn_query *q = report->q;
    SCOPED(tarn_buffer_done) tarn_buffer properties = {.budget = q->env.budget};
    char count[TARN_VALUE_TEXT_BYTES] = {0};
    const char *text;
    if (metadata->bucketing.count) count[tarn_format_integer(metadata->bucketing.count, count)] = '\0';
    TRY(add_fact(report, "Num Buckets", count));
    TRY(tarn_columns_text(q, metadata, &metadata->bucketing.columns, &text));
    TRY(add_fact(report, "Bucket Columns", text));
    TRY(tarn_columns_text(q, metadata, &metadata->bucketing.sort_columns, &text));
    TRY(add_fact(report, "Sort Columns", text));
    for (size_t i = 0; i < metadata->properties.count; i++) {
        const tarn_property *property = &metadata->properties.items[i];
        TRY(tarn_buffer_printf(&properties, q->err, "%s%s=%s", i ? "," : "[", property->key,
                               property->value ? property->value : ""));
    }
    if (properties.size) TRY(tarn_buffer_printf(&properties, q->err, "]"));
    return add_fact(report, "Table Properties", (const char *)properties.data);
}

static tarn_status add_details(tarn_report *report, const subject *s) {
    static const char *const kinds[] = {[TARN_CATALOG_MANAGED] = "MANAGED",
                                        [TARN_CATALOG_EXTERNAL] = "EXTERNAL",
                                        [TARN_CATALOG_VIEW] = "VIEW"};
    const tarn_catalog_entry *entry = s->place.entry;
    TRY(add_line(report, "", "", ""));
    TRY(add_line(report, "# Detailed Table Information", "", ""));
    TRY(add_fact(report, "Name", s->place.label));
    TRY(add_fact(report, "Type", entry ? kinds[entry->kind] : NULL));
    TRY(add_fact(report, "Comment", s->metadata ? s->metadata->description : entry ? entry->comment : NULL));
    TRY(add_fact(report, "View Text", entry && entry->kind == TARN_CATALOG_VIEW ? entry->text : NULL));
    TRY(add_fact(report, "Location", s->location));
    TRY(add_fact(report, "Provider", s->metadata ? "delta" : entry ? entry->format : s->place.format));
    return s->metadata ? add_layout(report, s->metadata) : TARN_OK;
}

static tarn_status describe_column(tarn_query *q, const tarn_statement *statement, const subject *s) {
    if (statement->names.count > 1)
        return tarn_query_fail(q, statement->table.position, "UNSUPPORTED_FEATURE",
                               "DESCRIBE takes a whole column, not a field of one");
    uint32_t column;
    const char *type, *comment;
    tarn_report *report;
    TRY(tarn_find_column(q, s->schema, statement->names.items[0], statement->table.position, &column));
    TRY(column_facts(q, s, column, &type, &comment));
    TRY(tarn_report_new(q, "info_name STRING, info_value STRING", &report));
    TRY(add_fact(report, "col_name", s->schema->fields[column].name));
    TRY(add_fact(report, "data_type", type));
    TRY(add_fact(report, "comment", comment ? comment : "NULL"));
    return tarn_report_give(report);
}

static tarn_status describe_subject(tarn_query *q, const subject *s, bool extended) {
    tarn_report *report;
    TRY(tarn_report_new(q, DESCRIPTION_COLUMNS, &report));
    for (size_t i = 0; i < s->schema->field_count; i++) TRY(add_column(report, s, i));
    if (s->metadata && s->metadata->partition_columns.count) {
        TRY(add_line(report, "# Partition Information", "", ""));
        TRY(add_line(report, "# col_name", "data_type", "comment"));
        for (size_t i = 0; i < s->metadata->partition_columns.count; i++)
            TRY(add_column(report, s, s->metadata->partition_columns.items[i]));
    }
    if (extended) TRY(add_details(report, s));
    return tarn_report_give(report);
}

tarn_status tarn_command_describe(tarn_query *q, const tarn_statement *s) {
    subject described;
    TRY(find_subject(q, &s->table, &described));
    return s->names.count ? describe_column(q, s, &described) : describe_subject(q, &described, s->extended);
}

tarn_status tarn_command_describe_query(tarn_query *q, const tarn_statement *s) {
    subject described = {0};
    tarn_plan *plan;
    TRY(tarn_bind_query(q, s->query, &plan));
    TRY(tarn_plan_schema(q, plan, &described.schema));
    return describe_subject(q, &described, false);
}

tarn_status tarn_command_show_columns(tarn_query *q, const tarn_statement *s) {
    subject described;
    tarn_report *report;
    TRY(find_subject(q, &s->table, &described));
    TRY(tarn_report_new(q, "col_name STRING", &report));
    for (size_t i = 0; i < described.schema->field_count; i++)
        TRY(TARN_REPORT_ROW(report, tarn_text_value(described.schema->fields[i].name)));
    return tarn_report_give(report);
}

tarn_status tarn_command_describe_database(tarn_query *q, const tarn_statement *s) {
    const tarn_catalog_entry *database;
    tarn_report *report;
    TRY(tarn_find_database(q, s->name, s->position, &database));
    TRY(tarn_report_new(q, "info_name STRING, info_value STRING", &report));
    TRY(add_fact(report, "Catalog Name", "spark_catalog"));
    TRY(add_fact(report, "Namespace Name", database->database));
    TRY(add_fact(report, "Comment", database->comment));
    TRY(add_fact(report, "Warehouse", q->session->warehouse));
    return tarn_report_give(report);
}

tarn_status tarn_command_describe_function(tarn_query *q, const tarn_statement *s) {
    static const char *const kinds[] = {"scalar", "aggregate", "window", "generator"};
    const tarn_function *function = tarn_function_find(s->name);
    if (!function) {
        tarn_suggestions nearest = {.wanted = s->name};
        for (size_t i = 0; tarn_function_at(i); i++)
            tarn_suggestions_offer(&nearest, tarn_function_at(i)->name);
        tarn_error_set(q->err, "UNRESOLVED_ROUTINE", "there is no function `%s`", s->name);
        tarn_suggestions_append(&nearest, q->err);
        return TARN_INVALID;
    }
    const char *lines[] = {
        tarn_arena_printf(&q->arena, "Function: %s", function->name),
        tarn_arena_printf(&q->arena, "Kind: %s", kinds[function->kind]),
        tarn_arena_printf(&q->arena, "Usage: %s - %s", function->usage, function->summary)};
    tarn_report *report;
    TRY(tarn_report_new(q, "function_desc STRING", &report));
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        TRY_ALLOC(lines[i], q->err);
        TRY(TARN_REPORT_ROW(report, tarn_text_value(lines[i])));
    }
    return tarn_report_give(report);
}
