/* Names for a shell to complete. */
#include <ctype.h>
#include <strings.h>

#include "functions/function.h"
#include "session/tables.h"
#include "sql/lexer.h"

static const char *const keywords[] = {
    "ALTER",     "ANALYZE",   "AND",       "BETWEEN",     "BIGINT",        "BOOLEAN",    "BUCKETS",
    "CACHE",     "CASE",      "CAST",      "CLUSTERED",   "COLUMNS",       "CONSTRAINT", "CONVERT",
    "COPY",      "CREATE",    "CROSS",     "DATABASE",    "DATABASES",     "DECIMAL",    "DELETE",
    "DESC",      "DESCRIBE",  "DETAIL",    "DISTINCT",    "DOUBLE",        "DROP",       "ELSE",
    "END",       "EXCEPT",    "EXISTS",    "EXPLAIN",     "EXTENDED",      "FROM",       "FULL",
    "FUNCTIONS", "GROUP",     "HAVING",    "HISTORY",     "INNER",         "INSERT",     "INTERSECT",
    "INTERVAL",  "INTO",      "JOIN",      "LATERAL",     "LEFT",          "LIKE",       "LIMIT",
    "LOCATION",  "MATCHED",   "MERGE",     "NULL",        "OPTIMIZE",      "ORDER",      "OUTER",
    "OVER",      "OVERWRITE", "PARTITION", "PARTITIONED", "PARTITIONS",    "PIVOT",      "RECURSIVE",
    "RENAME",    "REPLACE",   "RESET",     "RESTORE",     "RIGHT",         "SELECT",     "SET",
    "SHOW",      "STRING",    "TABLE",     "TABLES",      "TBLPROPERTIES", "TEMPORARY",  "THEN",
    "TIMESTAMP", "TRUNCATE",  "UNION",     "UPDATE",      "USING",         "VACUUM",     "VALUES",
    "VERSION",   "VIEW",      "WHEN",      "WHERE",       "WINDOW",        "WITH",       "ZORDER",
};

typedef struct {
    const char *text, *prefix;
    void (*offer)(void *context, const char *name);
    void *context;
} completion;

static void consider(const completion *c, const char *name) {
    if (strncasecmp(name, c->prefix, strlen(c->prefix)) == 0) c->offer(c->context, name);
}

static bool is_mentioned(const char *text, const char *name) {
    tarn_lexer lexer = {text, strlen(text)};
    for (tarn_token token; (token = tarn_lexer_next(&lexer)).kind != TARN_TOKEN_END;)
        if (token.length == strlen(name) && strncasecmp(text + token.offset, name, token.length) == 0)
            return true;
    return false;
}

/* Only tables' columns are offered: finding a view's may mean reading its files. */
static void consider_entries(tarn_query *q, const completion *c, const tarn_catalog_entries *entries) {
    for (size_t i = 0; i < entries->count; i++) {
        const tarn_catalog_entry *entry = entries->items[i];
        tarn_opened_table table;
        if (*c->prefix) consider(c, entry->name);
        if (!entry->table_id || !is_mentioned(c->text, entry->name) ||
            tarn_open_table(q, &(tarn_ast_table){.path = entry->location}, &table) != TARN_OK)
            continue;
        const tarn_type *schema = table.snapshot->metadata->schema;
        for (size_t column = 0; column < schema->field_count; column++)
            consider(c, schema->fields[column].name);
    }
}

static tarn_status consider_catalog(tarn_query *q, void *context) {
    const completion *c = context;
    tarn_catalog *catalog;
    tarn_catalog_entries databases = {0};
    consider_entries(q, c, &q->session->temporary_views);
    TRY(tarn_open_catalog(q, &catalog));
    TRY(tarn_catalog_list(catalog, NULL, &q->arena, &databases, q->err));
    for (size_t i = 0; i < databases.count; i++) {
        const char *database = databases.items[i]->database;
        tarn_catalog_entries entries = {0};
        if (*c->prefix) consider(c, database);
        if (strcmp(database, q->settings->current_database) != 0 && !is_mentioned(c->text, database))
            continue;
        TRY(tarn_catalog_list(catalog, database, &q->arena, &entries, q->err));
        consider_entries(q, c, &entries);
    }
    return TARN_OK;
}

void tarn_sql_complete(tarn_session *session, const char *text, const char *prefix,
                       void (*offer)(void *context, const char *name), void *context) {
    completion c = {text, prefix, offer, context};
    tarn_error ignored; /* a warehouse that cannot be read has no names to offer */
    tarn_status status = tarn_run_call(session, (tarn_sql_options){0}, NULL, consider_catalog, &c, &ignored);
    (void)status;
    if (!*prefix) return;
    for (size_t i = 0; i < COUNT_OF(keywords); i++) consider(&c, keywords[i]);
    for (size_t i = 0; tarn_function_at(i); i++)
        if (isalpha((unsigned char)*tarn_function_at(i)->name)) consider(&c, tarn_function_at(i)->name);
}
