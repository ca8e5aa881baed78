/* Which command runs each kind of statement. */
#include "bind/bind.h"
#include "cluster/splits.h"
#include "commands/commands.h"
#include "session/session.h"

static tarn_status run_query(tarn_query *q, const tarn_statement *s) {
    tarn_plan *plan;
    TRY(tarn_bind_query(q, s->query, &plan));
    return tarn_give_plan(q, plan);
}

static const struct {
    tarn_command *run;
    const char *operation; /* heads the summary; NULL for a statement without one */
    bool writes_rows;      /* --txn applies */
} commands[TARN_SQL_KIND_COUNT] = {
    [TARN_SQL_QUERY] = {run_query},
    [TARN_SQL_EXPLAIN] = {tarn_command_explain},
    [TARN_SQL_SET] = {tarn_command_set, "SET"},
    [TARN_SQL_RESET] = {tarn_command_reset, "RESET"},
    [TARN_SQL_USE] = {tarn_command_use, "USE"},
    [TARN_SQL_CREATE_DATABASE] = {tarn_command_create_database, "CREATE DATABASE"},
    [TARN_SQL_DROP_DATABASE] = {tarn_command_drop_database, "DROP DATABASE"},
    [TARN_SQL_CREATE_TABLE] = {tarn_command_create_table, "CREATE TABLE"},
    [TARN_SQL_CREATE_VIEW] = {tarn_command_create_view, "CREATE VIEW"},
    [TARN_SQL_DROP_TABLE] = {tarn_command_drop, "DROP TABLE"},
    [TARN_SQL_DROP_VIEW] = {tarn_command_drop, "DROP VIEW"},
    [TARN_SQL_RENAME] = {tarn_command_rename, "RENAME"},
    [TARN_SQL_ADD_COLUMNS] = {tarn_command_alter, "ADD COLUMNS"},
    [TARN_SQL_DROP_COLUMNS] = {tarn_command_alter, "DROP COLUMNS"},
    [TARN_SQL_RENAME_COLUMN] = {tarn_command_alter, "RENAME COLUMN"},
    [TARN_SQL_ALTER_COLUMN] = {tarn_command_alter, "CHANGE COLUMN"},
    [TARN_SQL_SET_PROPERTIES] = {tarn_command_alter, "SET TBLPROPERTIES"},
    [TARN_SQL_UNSET_PROPERTIES] = {tarn_command_alter, "UNSET TBLPROPERTIES"},
    [TARN_SQL_ADD_CONSTRAINT] = {tarn_command_alter, "ADD CONSTRAINT"},
    [TARN_SQL_DROP_CONSTRAINT] = {tarn_command_alter, "DROP CONSTRAINT"},
    [TARN_SQL_SET_BUCKETS] = {tarn_command_alter, "SET BUCKETS"},
    [TARN_SQL_COMMENT] = {tarn_command_alter, "SET COMMENT"},
    [TARN_SQL_INSERT] = {tarn_command_insert, "INSERT", true},
    [TARN_SQL_COPY_INTO] = {tarn_command_copy_into, "COPY INTO", true},
    [TARN_SQL_TRUNCATE] = {tarn_command_truncate, "TRUNCATE", true},
    [TARN_SQL_DELETE] = {tarn_command_delete, "DELETE", true},
    [TARN_SQL_UPDATE] = {tarn_command_update, "UPDATE", true},
    [TARN_SQL_MERGE] = {tarn_command_merge, "MERGE", true},
    [TARN_SQL_OPTIMIZE] = {tarn_command_optimize, "OPTIMIZE"},
    [TARN_SQL_VACUUM] = {tarn_command_vacuum, "VACUUM"},
    [TARN_SQL_RESTORE] = {tarn_command_restore, "RESTORE"},
    [TARN_SQL_CONVERT] = {tarn_command_convert, "CONVERT"},
    [TARN_SQL_ANALYZE] = {tarn_command_analyze, "ANALYZE TABLE"},
    [TARN_SQL_REFRESH] = {tarn_command_refresh, "REFRESH TABLE"},
    [TARN_SQL_DESCRIBE] = {tarn_command_describe},
    [TARN_SQL_DESCRIBE_QUERY] = {tarn_command_describe_query},
    [TARN_SQL_DESCRIBE_HISTORY] = {tarn_command_history},
    [TARN_SQL_DESCRIBE_DETAIL] = {tarn_command_detail},
    [TARN_SQL_DESCRIBE_DATABASE] = {tarn_command_describe_database},
    [TARN_SQL_DESCRIBE_FUNCTION] = {tarn_command_describe_function},
    [TARN_SQL_SHOW_DATABASES] = {tarn_command_show_databases},
    [TARN_SQL_SHOW_TABLES] = {tarn_command_show_tables},
    [TARN_SQL_SHOW_VIEWS] = {tarn_command_show_tables},
    [TARN_SQL_SHOW_COLUMNS] = {tarn_command_show_columns},
    [TARN_SQL_SHOW_PARTITIONS] = {tarn_command_show_partitions},
    [TARN_SQL_SHOW_PROPERTIES] = {tarn_command_show_properties},
    [TARN_SQL_SHOW_CREATE] = {tarn_command_show_create},
    [TARN_SQL_SHOW_FUNCTIONS] = {tarn_command_show_functions},
    [TARN_SQL_CACHE] = {tarn_command_cache, "CACHE TABLE"},
    [TARN_SQL_UNCACHE] = {tarn_command_uncache, "UNCACHE TABLE"},
    [TARN_SQL_CLEAR_CACHE] = {tarn_command_uncache, "CLEAR CACHE"},
};

tarn_status tarn_dispatch(tarn_query *q, const tarn_statement *s) {
    const tarn_sql_options *options = &tarn_run_of(q)->request->options;
    if (options->split_by || options->split) return tarn_command_split(q, s);
    tarn_run_of(q)->summary.operation = commands[s->kind].operation;
    bool done = false;
    if (commands[s->kind].writes_rows || (s->kind == TARN_SQL_CREATE_TABLE && s->query))
        TRY(tarn_write_was_done(q, &s->table, &done));
    return done ? TARN_OK : commands[s->kind].run(q, s);
}
