/* The SHOW statements that list things. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "bind/bind.h"
#include "commands/commands.h"
#include "commands/describe.h"
#include "commands/load.h"
#include "functions/function.h"
#include "functions/program.h"
#include "session/tables.h"

/* Only the last star is ever tried again, which is enough and never exponential. */
static bool matches_choice(const char *name, const char *pattern, const char *end) {
    const char *after_star = NULL, *retry = NULL;
    while (*name) {
        if (pattern < end && *pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (pattern < end && tolower((unsigned char)*pattern) == tolower((unsigned char)*name)) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++retry;
        } else {
            return false;
        }
    }
    while (pattern < end && *pattern == '*') pattern++;
    return pattern == end;
}

/* Spark's patterns: * is any text, and | separates choices. */
static bool matches(const char *name, const char *pattern) {
    for (const char *end; pattern; pattern = end + 1) {
        end = pattern + strcspn(pattern, "|");
        if (matches_choice(name, pattern, end)) return true;
        if (!*end) return false;
    }
    return true;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* One column: the names that match, sorted, each once. */
static tarn_status give_names(tarn_query *q, const char *column, const tarn_ast_names *names,
                              const char *pattern) {
    tarn_report *report;
    TRY(tarn_report_new(q, column, &report));
    if (names->count) qsort(names->items, names->count, sizeof *names->items, compare_names);
    for (size_t i = 0; i < names->count; i++)
        if (matches(names->items[i], pattern) && (!i || strcmp(names->items[i], names->items[i - 1]) != 0))
            TRY(TARN_REPORT_ROW(report, tarn_text_value(names->items[i])));
    return tarn_report_give(report);
}

tarn_status tarn_command_show_databases(tarn_query *q, const tarn_statement *s) {
    tarn_catalog *catalog;
    tarn_catalog_entries databases = {0};
    tarn_ast_names names = {0};
    TRY(tarn_open_catalog(q, &catalog));
    TRY(tarn_catalog_list(catalog, NULL, &q->arena, &databases, q->err));
    for (size_t i = 0; i < databases.count; i++) PUSH(names, &q->arena, q->err, databases.items[i]->database);
    return give_names(q, "namespace STRING", &names, s->pattern);
}

tarn_status tarn_command_show_functions(tarn_query *q, const tarn_statement *s) {
    tarn_ast_names names = {0};
    for (size_t i = 0; tarn_function_at(i); i++) PUSH(names, &q->arena, q->err, tarn_function_at(i)->name);
    return give_names(q, "function STRING", &names, s->pattern);
}

static tarn_status add_entry(tarn_report *report, const tarn_catalog_entry *entry, bool is_temporary,
                             const char *pattern) {
    if (!matches(entry->name, pattern)) return TARN_OK;
    return TARN_REPORT_ROW(report, tarn_text_value(entry->database), tarn_text_value(entry->name),
                           tarn_integer_value(is_temporary));
}

tarn_status tarn_command_show_tables(tarn_query *q, const tarn_statement *s) {
    bool only_views = s->kind == TARN_SQL_SHOW_VIEWS,
         global = s->name && strcasecmp(s->name, TARN_GLOBAL_TEMP) == 0;
    tarn_catalog_entries entries = {0};
    if (!global) {
        const tarn_catalog_entry *database;
        TRY(tarn_find_database(q, s->name, s->position, &database));
        TRY(tarn_catalog_list(q->session->catalog, database->database, &q->arena, &entries, q->err));
    }
    tarn_report *report;
    TRY(tarn_report_new(q,
                        only_views ? "namespace STRING, viewName STRING, isTemporary BOOLEAN"
                                   : "namespace STRING, tableName STRING, isTemporary BOOLEAN",
                        &report));
    for (size_t i = 0; i < entries.count; i++)
        if (!only_views || entries.items[i]->kind == TARN_CATALOG_VIEW)
            TRY(add_entry(report, entries.items[i], false, s->pattern));
    const tarn_catalog_entries *temporary = &q->session->temporary_views;
    for (size_t i = 0; i < temporary->count; i++)
        if (global || !*temporary->items[i]->database)
            TRY(add_entry(report, temporary->items[i], true, s->pattern));
    return tarn_report_give(report);
}

tarn_status tarn_command_show_properties(tarn_query *q, const tarn_statement *s) {
    tarn_opened_table table;
    tarn_report *report;
    TRY(tarn_open_table(q, &s->table, &table));
    const tarn_properties *properties = &table.snapshot->metadata->properties;
    tarn_ast_names keys = {0};
    for (size_t i = 0; i < properties->count; i++)
        if (!s->name || strcmp(s->name, properties->items[i].key) == 0)
            PUSH(keys, &q->arena, q->err, properties->items[i].key);
    if (keys.count) qsort(keys.items, keys.count, sizeof *keys.items, compare_names);
    TRY(tarn_report_new(q, "key STRING, value STRING", &report));
    for (size_t i = 0; i < keys.count; i++)
        TRY(TARN_REPORT_ROW(report, tarn_text_value(keys.items[i]),
                            tarn_text_value(tarn_properties_get(properties, keys.items[i]))));
    return tarn_report_give(report);
}

/* For each partition column, the constant that PARTITION (...) asks for, or NULL. */
static tarn_status wanted_values(tarn_query *q, const tarn_statement *s, const tarn_metadata *metadata,
                                 tarn_expr ***out) {
    tarn_ast_expr *checked;
    TRY(tarn_partition_condition(q, metadata, &s->assignments, &checked));
    NEW(*out, metadata->partition_columns.count, &q->arena, q->err);
    for (size_t i = 0; i < s->assignments.count; i++) {
        const tarn_ast_assignment *given = &s->assignments.items[i];
        if (!given->value) continue;
        int column = tarn_type_find_field(metadata->schema, given->column.items[0]);
        tarn_ast_expr *value = given->value;
        tarn_ast_expr cast = {TARN_AST_CAST, given->position, .args = {&value, 1},
                              .type = metadata->schema->fields[column].type};
        TRY(tarn_bind_constant(q, &cast, &(*out)[tarn_metadata_partition_place(metadata, (uint32_t)column)]));
    }
    return TARN_OK;
}

tarn_status tarn_command_show_partitions(tarn_query *q, const tarn_statement *s) {
    tarn_opened_table table;
    tarn_expr **wanted;
    TRY(tarn_open_table(q, &s->table, &table));
    tarn_snapshot *snapshot = table.snapshot;
    if (!snapshot->metadata->partition_columns.count)
        return tarn_query_fail(q, s->table.position, "INVALID_PARTITION_OPERATION", "`%s` is not partitioned",
                               table.label);
    TRY(wanted_values(q, s, snapshot->metadata, &wanted));
    TRY(tarn_snapshot_load_files(snapshot, &q->env, q->settings->time_zone, q->err));
    tarn_ast_names names = {0};
    for (size_t row = 0; row < snapshot->partitions.rows; row++) {
        bool listed = true;
        for (size_t i = 0; i < snapshot->partitions.column_count; i++)
            listed &= !wanted[i] ||
                      tarn_vector_compare(wanted[i]->constant, 0, &snapshot->partitions.columns[i], row) == 0;
        if (!listed) continue;
        const char *text;
        TRY(tarn_partition_text(q, snapshot, row, &text));
        PUSH(names, &q->arena, q->err, text);
    }
    return give_names(q, "partition STRING", &names, NULL);
}
