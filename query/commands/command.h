/* What every statement that is more than a query builds on. A command is a function of a parsed statement,
 * listed in dispatch.c. If it fails with TARN_CONFLICT it is run again, from the start and on the latest
 * snapshots, so it must have no effect before its commit. */
#pragma once

#include "catalog.h"
#include "core/column.h"
#include "exec/execute.h"
#include "sql/statement.h"
#include "transaction.h"

typedef tarn_status tarn_command(tarn_query *q, const tarn_statement *s);

/* Runs any statement. Under --txn it passes over a write that the table has recorded. */
tarn_command tarn_dispatch;

/* Tables */

typedef struct {
    tarn_snapshot *snapshot;         /* lasts as long as the statement; its files may not be loaded yet */
    const tarn_catalog_entry *entry; /* NULL for a table named by its path */
    const char *label;               /* for messages: "default.events", or the path */
} tarn_opened_table;

/* A Delta table by name, delta.`path` or quoted path, with its time travel. Anything else is refused. Without
 * time travel it is the same snapshot that the statement's queries read. */
MUST_USE tarn_status tarn_open_table(tarn_query *q, const tarn_ast_table *name, tarn_opened_table *out);

/* A name as the command line and table_changes take it: a path if it holds a slash. */
MUST_USE tarn_status tarn_table_name_parse(tarn_query *q, const char *text, tarn_ast_table *out);

/* The catalog, as of the statement's first call. */
MUST_USE tarn_status tarn_open_catalog(tarn_query *q, tarn_catalog **out);

/* Where a name points, whether or not anything is there. Either `path` or `database` and `name` are set. */
typedef struct {
    const char *path, *format;       /* `format` is NULL for a quoted path */
    const char *database, *name;     /* in lower case */
    const tarn_catalog_entry *entry; /* NULL if the catalog has none */
    bool is_temporary;               /* `entry` is a temporary view, which is not in the catalog */
    const char *label;
} tarn_place;

MUST_USE tarn_status tarn_locate(tarn_query *q, const tarn_ast_table *name, tarn_place *out);

/* Running plans */

/* Optimizes and runs a plan; `consume` may be NULL. EXPLAIN ANALYZE shows each plan that is run this way. */
MUST_USE tarn_status tarn_run_plan(tarn_query *q, tarn_plan *plan, tarn_consumer consume, void *context);

/* The same, keeping the rows until the statement ends. */
MUST_USE tarn_status tarn_collect_plan(tarn_query *q, tarn_plan *plan, tarn_batch *out);

/* Answering */

/* The statement's result: the rows of a bound plan, or a batch of any length with the fields of a struct. */
MUST_USE tarn_status tarn_give_plan(tarn_query *q, tarn_plan *plan);
MUST_USE tarn_status tarn_give_batch(tarn_query *q, const tarn_type *schema, const tarn_batch *batch);

/* A result that is built row by row. It lasts as long as the statement. */
typedef struct {
    tarn_query *q;
    const tarn_type *schema;
    tarn_rows rows;
} tarn_report;

/* `columns` is like "name STRING, size BIGINT". For nested values, append to `rows` directly. */
MUST_USE tarn_status tarn_report_new(tarn_query *q, const char *columns, tarn_report **out);
MUST_USE tarn_status tarn_report_add(tarn_report *report, const tarn_value *row);
MUST_USE tarn_status tarn_report_give(tarn_report *report);

#define TARN_REPORT_ROW(report, ...) tarn_report_add(report, (const tarn_value[]){__VA_ARGS__})

static inline tarn_value tarn_text_value(const char *text) { /* borrows it; NULL is null */
    return text ? (tarn_value){.text = tarn_string_of(text, strlen(text))} : (tarn_value){.is_null = true};
}

static inline tarn_value tarn_integer_value(int64_t value) {
    return (tarn_value){.integer = value};
}

/* Add to the summary that the user gets if the statement succeeds; a key that it has is replaced. Keys are
 * static, like "rows_deleted". They cannot fail, so they may follow a commit. */
void tarn_summary_count(tarn_query *q, const char *key, int64_t count);
void tarn_summary_text(tarn_query *q, const char *key, const char *text);

/* A line for the user at once, such as a warning. */
PRINTF_LIKE(2) void tarn_notice(tarn_query *q, const char *format, ...);

/* Writing */

/* A transaction that the statement owns and frees. If the statement fails, tarn_transaction_blame is
 * asked. */
MUST_USE tarn_status tarn_begin(tarn_query *q, tarn_snapshot *snapshot, tarn_transaction **out);

/* Replaces `*plan` by one that gives rows fit for the table: its columns in order, then one for each of the
 * `extra_count` expressions that follow them in `values`, as they are. `values` are over `*plan`; NULL asks
 * for a column's generated value, default, or null. They are cast by the rules of store assignment, structs
 * by field name if `by_name`. A row that breaks NOT NULL, a CHECK, a CHAR or VARCHAR length or a generation
 * expression fails the statement. */
MUST_USE tarn_status tarn_conform(tarn_query *q, const tarn_metadata *metadata, tarn_expr *const *values,
                                  size_t extra_count, bool by_name, tarn_plan **plan);

/* Runs a plan that has the table's columns into new files of the transaction, in the table's layout. */
MUST_USE tarn_status tarn_write_rows(tarn_query *q, tarn_transaction *txn, tarn_plan *plan);

/* Commits, and puts the version in the summary. It records --txn, a read of the whole table if a query in the
 * statement named it, and the metrics numFiles, numOutputRows and numOutputBytes if `info` has none. */
MUST_USE tarn_status tarn_commit(tarn_query *q, tarn_transaction *txn, const tarn_commit_info *info);

/* The same, but a statement that changed nothing makes no version. */
MUST_USE tarn_status tarn_commit_changes(tarn_query *q, tarn_transaction *txn, const tarn_commit_info *info);
