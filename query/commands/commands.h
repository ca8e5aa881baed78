/* The commands that dispatch.c lists. */
#pragma once

#include "commands/command.h"
#include "tarn/tarn.h"

tarn_command tarn_command_explain, tarn_command_set, tarn_command_reset, tarn_command_use;
tarn_command tarn_command_create_database, tarn_command_drop_database, tarn_command_create_table,
    tarn_command_create_view, tarn_command_drop, tarn_command_rename, tarn_command_alter;
tarn_command tarn_command_insert, tarn_command_copy_into, tarn_command_truncate;
tarn_command tarn_command_describe, tarn_command_describe_query, tarn_command_describe_database,
    tarn_command_describe_function;
tarn_command tarn_command_show_databases, tarn_command_show_tables, tarn_command_show_columns,
    tarn_command_show_partitions, tarn_command_show_properties, tarn_command_show_create,
    tarn_command_show_functions;
tarn_command tarn_command_analyze, tarn_command_refresh, tarn_command_cache, tarn_command_uncache;

MUST_USE tarn_status tarn_import_files(tarn_query *q, const tarn_ast_table *table,
                                       const tarn_import_options *options);
MUST_USE tarn_status tarn_inspect_table(tarn_query *q, const tarn_opened_table *table);
MUST_USE tarn_status tarn_verify_table(tarn_query *q, const tarn_opened_table *table);

tarn_command tarn_command_delete, tarn_command_update, tarn_command_merge, tarn_command_optimize,
    tarn_command_vacuum, tarn_command_restore, tarn_command_convert, tarn_command_history,
    tarn_command_detail;

/* table_changes(table, first[, last]): `first` and `last` are CONSTANTs, versions or times; `last` may be
 * NULL.
 */
MUST_USE tarn_status tarn_plan_table_changes(tarn_query *q, const tarn_opened_table *table, tarn_expr *first,
                                             tarn_expr *last, tarn_plan **out);

/* Deletes, within `txn`, the rows of its snapshot for which `condition` is true, as REPLACE WHERE needs. */
MUST_USE tarn_status tarn_delete_where(tarn_query *q, tarn_transaction *txn, const tarn_ast_expr *condition);

/* MERGE with a source that is already bound and named `source_name`; `s->source` is not used. */
MUST_USE tarn_status tarn_merge_plan(tarn_query *q, const tarn_statement *s, tarn_transaction *txn,
                                     tarn_plan *source, const char *source_name);

/* OPTIMIZE of the small files in the partitions that a commit just added to, for autoCompact. */
MUST_USE tarn_status tarn_auto_compact(tarn_query *q, const char *path);
