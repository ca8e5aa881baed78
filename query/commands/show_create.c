/* SHOW CREATE TABLE: a statement that makes the same table or view again. */
#include "commands/commands.h"
#include "commands/describe.h"
#include "session/tables.h"
#include "sql/outline.h"

#define PRINT(...) TRY(tarn_buffer_printf(out, q->err, __VA_ARGS__))

static tarn_status write_clause(tarn_query *q, const char *keyword, const char *text, tarn_buffer *out) {
    if (!text) return TARN_OK;
    PRINT("%s ", keyword);
    return tarn_sql_write_string(text, out, q->err);
}

/* The others have clauses of their own, or are Tarn's to set. */
static bool is_user_property(const char *key) {
    static const char *const derived[] = {TARN_BUCKET_COLUMNS, TARN_BUCKET_COUNT, TARN_MAX_MAPPING_ID,
                                          "delta.inCommitTimestampEnablementVersion",
                                          "delta.inCommitTimestampEnablementTimestamp"};
    for (size_t i = 0; i < COUNT_OF(derived); i++)
        if (strcmp(key, derived[i]) == 0) return false;
    return true;
}

static tarn_status write_properties(tarn_query *q, const char *keyword, const tarn_properties *properties,
                                    bool has_buckets, tarn_buffer *out) {
    size_t written = 0;
    for (size_t i = 0; i < properties->count; i++) {
        const tarn_property *property = &properties->items[i];
        if (!property->value || !is_user_property(property->key) ||
            (has_buckets && strcmp(property->key, TARN_SORT_COLUMNS) == 0))
            continue;
        if (!written++) PRINT("\n%s (", keyword);
        TRY(write_clause(q, written > 1 ? ",\n " : "\n ", property->key, out));
        TRY(write_clause(q, " =", property->value, out));
    }
    return tarn_buffer_append_text(out, written ? ")" : "", q->err);
}

static tarn_status write_columns(tarn_query *q, const tarn_metadata *metadata, tarn_buffer *out) {
    for (size_t i = 0; i < metadata->root.children.count; i++) {
        const tarn_schema_node *column = &metadata->root.children.items[i];
        const char *type, *generated = tarn_properties_get(&column->properties, TARN_COLUMN_GENERATED);
        TRY(tarn_column_type_text(q, metadata, i, &type));
        PRINT("%s\n  ", i ? "," : " (");
        TRY(tarn_sql_write_name(column->name, out, q->err));
        PRINT(" %s%s", type, column->not_null ? " NOT NULL" : "");
        if (generated) PRINT(" GENERATED ALWAYS AS (%s)", generated);
        TRY(write_clause(q, " COMMENT", tarn_properties_get(&column->properties, TARN_COLUMN_COMMENT), out));
    }
    return tarn_buffer_append_text(out, ")", q->err);
}

static tarn_status write_column_list(tarn_query *q, const char *keyword, const tarn_metadata *metadata,
                                     const tarn_indexes *columns, tarn_buffer *out) {
    const char *text;
    TRY(tarn_columns_text(q, metadata, columns, &text));
    if (columns->count) PRINT("\n%s (%s)", keyword, text);
    return TARN_OK;
}

static tarn_status write_delta_table(tarn_query *q, const tarn_opened_table *table, tarn_buffer *out) {
    const tarn_metadata *metadata = table->snapshot->metadata;
    const tarn_bucketing *buckets = &metadata->bucketing;
    TRY(write_columns(q, metadata, out));
    PRINT("\nUSING delta");
    TRY(write_column_list(q, "PARTITIONED BY", metadata, &metadata->partition_columns, out));
    if (buckets->count) {
        TRY(write_column_list(q, "CLUSTERED BY", metadata, &buckets->columns, out));
        TRY(write_column_list(q, "SORTED BY", metadata, &buckets->sort_columns, out));
        PRINT("\nINTO %" PRIu32 " BUCKETS", buckets->count);
    }
    TRY(write_clause(q, "\nCOMMENT", metadata->description, out));
    if (table->entry && table->entry->kind == TARN_CATALOG_EXTERNAL)
        TRY(write_clause(q, "\nLOCATION", table->entry->location, out));
    return write_properties(q, "TBLPROPERTIES", &metadata->properties, buckets->count, out);
}

static tarn_status write_entry(tarn_query *q, const tarn_catalog_entry *entry, tarn_buffer *out) {
    bool is_view = entry->kind == TARN_CATALOG_VIEW;
    const char *columns = is_view ? tarn_properties_get(&entry->properties, TARN_VIEW_COLUMNS) : entry->text;
    if (columns) PRINT(" (%s)", columns);
    if (!is_view) PRINT("\nUSING %s", entry->format);
    TRY(write_clause(q, "\nCOMMENT", entry->comment, out));
    if (is_view) return tarn_buffer_printf(out, q->err, "\nAS %s", entry->text);
    TRY(write_properties(q, "OPTIONS", &entry->properties, false, out));
    return write_clause(q, "\nLOCATION", entry->location, out);
}

static tarn_status write_statement(tarn_query *q, const tarn_ast_table *name, tarn_buffer *out) {
    tarn_place place;
    TRY(tarn_locate_existing(q, name, &place));
    if (place.is_temporary)
        return tarn_query_fail(q, name->position, "EXPECT_PERMANENT_VIEW_NOT_TEMP",
                               "`%s` is a temporary view", place.label);
    const char *parts[] = {place.path ? "delta" : place.database, place.path ? place.path : place.name};
    PRINT("CREATE %s ", place.entry && place.entry->kind == TARN_CATALOG_VIEW ? "VIEW" : "TABLE");
    TRY(tarn_sql_write_names(parts, COUNT_OF(parts), ".", out, q->err));
    if (place.entry && !tarn_place_is_delta(q, &place)) return write_entry(q, place.entry, out);
    tarn_opened_table table;
    TRY(tarn_open_place(q, &place, name, &table));
    return write_delta_table(q, &table, out);
}

tarn_status tarn_command_show_create(tarn_query *q, const tarn_statement *s) {
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = q->env.budget};
    tarn_report *report;
    TRY(write_statement(q, &s->table, &text));
    TRY(tarn_report_new(q, "createtab_stmt STRING", &report));
    TRY(TARN_REPORT_ROW(report, {.text = tarn_string_of(text.data, text.size)}));
    return tarn_report_give(report);
}
