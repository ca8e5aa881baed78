/* The syntax of whole statements. Each kind's comment names the members that it uses. */
#pragma once

#include "sql/ast.h"

/* A property, an option or a setting. */
typedef struct {
    tarn_position position;
    const char *key, *value; /* `value` may be NULL */
} tarn_ast_option;

typedef TARN_LIST(tarn_ast_option) tarn_ast_options;

/* `column` = `value`, in SET and PARTITION (...). */
typedef struct {
    tarn_position position;
    tarn_ast_names column; /* a, t.a, a.field */
    tarn_ast_expr *value;  /* NULL for a dynamic partition column */
} tarn_ast_assignment;

typedef TARN_LIST(tarn_ast_assignment) tarn_ast_assignments;

typedef struct {
    tarn_position position;
    tarn_ast_names parents; /* ALTER TABLE: the structs that hold it */
    const char *name;
    const tarn_type *type; /* NULL where only a name was given */
    const char *text_type; /* the type spelt with its "char(n)" and "varchar(n)", if it has any */
    bool not_null, first;
    const char *comment, *after;
    const char *generated; /* the text of GENERATED ALWAYS AS (...) */
} tarn_ast_column;

typedef TARN_LIST(tarn_ast_column) tarn_ast_columns;

typedef struct {
    tarn_ast_names by, sorted_by;
    int64_t count;
} tarn_ast_buckets;

typedef enum { TARN_AST_MATCHED, TARN_AST_NOT_MATCHED, TARN_AST_NOT_MATCHED_BY_SOURCE } tarn_ast_match;
typedef enum { TARN_AST_MERGE_UPDATE, TARN_AST_MERGE_DELETE, TARN_AST_MERGE_INSERT } tarn_ast_merge_action;

typedef struct {
    tarn_position position;
    tarn_ast_match match;
    tarn_ast_expr *condition;
    tarn_ast_merge_action action;
    bool star;                        /* UPDATE SET *, INSERT * */
    tarn_ast_assignments assignments; /* INSERT's columns and values too */
} tarn_ast_merge_clause;

typedef enum {
    TARN_SQL_QUERY,   /* query */
    TARN_SQL_EXPLAIN, /* inner, extended, analyze */
    TARN_SQL_SET,     /* options: none lists the settings; extended: SET -v; text: a value with its quotes */
    TARN_SQL_RESET,   /* options */
    TARN_SQL_USE,     /* name */

    TARN_SQL_CREATE_DATABASE, /* name, if_not_exists, comment */
    TARN_SQL_DROP_DATABASE,   /* name, if_exists, cascade */
    /* table, or_replace, must_exist, if_not_exists, columns, provider, options, partition_by, buckets,
     * location, comment, properties (CHECK constraints too), and query or like */
    TARN_SQL_CREATE_TABLE,
    /* table, or_replace, if_not_exists, temporary, global, columns, comment, and query with its text, or
     * provider with options */
    TARN_SQL_CREATE_VIEW,
    TARN_SQL_DROP_TABLE, /* table, if_exists */
    TARN_SQL_DROP_VIEW,
    TARN_SQL_RENAME,           /* table, like: the new name */
    TARN_SQL_ADD_COLUMNS,      /* table, columns */
    TARN_SQL_DROP_COLUMNS,     /* table, columns, if_exists */
    TARN_SQL_RENAME_COLUMN,    /* table, columns, name */
    TARN_SQL_ALTER_COLUMN,     /* table, columns, changes_nullability */
    TARN_SQL_SET_PROPERTIES,   /* table, properties */
    TARN_SQL_UNSET_PROPERTIES, /* table, properties, if_exists */
    TARN_SQL_ADD_CONSTRAINT,   /* table, name, text */
    TARN_SQL_DROP_CONSTRAINT,  /* table, name, if_exists */
    TARN_SQL_SET_BUCKETS,      /* table, buckets */
    TARN_SQL_COMMENT,          /* table, comment */

    TARN_SQL_INSERT, /* table, overwrite, assignments (PARTITION), names, by_name, where (REPLACE), query */
    TARN_SQL_COPY_INTO, /* table, location, provider, options, properties (COPY_OPTIONS) */
    TARN_SQL_TRUNCATE,  /* table, assignments, must_exist, inner (another partition); also DROP PARTITION */
    TARN_SQL_DELETE,    /* table, alias, where */
    TARN_SQL_UPDATE,    /* table, alias, assignments, where */
    TARN_SQL_MERGE,     /* table, alias, source, where (ON), clauses, evolve_schema */
    TARN_SQL_OPTIMIZE,  /* table, where, names (ZORDER BY), target_bytes */
    TARN_SQL_VACUUM,    /* table, has_retention, retain_hours, dry_run */
    TARN_SQL_RESTORE,   /* table, with its version or timestamp */
    TARN_SQL_CONVERT,   /* table, partition_by */
    TARN_SQL_ANALYZE,   /* table, names */
    TARN_SQL_REFRESH,   /* table: REFRESH TABLE, MSCK REPAIR TABLE */

    TARN_SQL_DESCRIBE,          /* table, extended, names (a column) */
    TARN_SQL_DESCRIBE_QUERY,    /* query */
    TARN_SQL_DESCRIBE_HISTORY,  /* table, limit */
    TARN_SQL_DESCRIBE_DETAIL,   /* table */
    TARN_SQL_DESCRIBE_DATABASE, /* name */
    TARN_SQL_DESCRIBE_FUNCTION, /* name */
    TARN_SQL_SHOW_DATABASES,    /* pattern */
    TARN_SQL_SHOW_TABLES,       /* name (the database), pattern */
    TARN_SQL_SHOW_VIEWS,
    TARN_SQL_SHOW_COLUMNS,    /* table */
    TARN_SQL_SHOW_PARTITIONS, /* table, assignments */
    TARN_SQL_SHOW_PROPERTIES, /* table, name */
    TARN_SQL_SHOW_CREATE,     /* table */
    TARN_SQL_SHOW_FUNCTIONS,  /* pattern */

    TARN_SQL_CACHE,   /* table, lazy, query with its text */
    TARN_SQL_UNCACHE, /* table, if_exists */
    TARN_SQL_CLEAR_CACHE,
    TARN_SQL_KIND_COUNT
} tarn_statement_kind;

typedef struct tarn_statement {
    tarn_statement_kind kind;
    tarn_position position;
    tarn_ast_table table, like;
    tarn_ast_query *query;
    struct tarn_statement *inner;
    const char *name, *alias, *text, *pattern, *comment, *location;
    const char *provider; /* lower case */
    tarn_ast_names names;
    tarn_ast_columns columns, partition_by;
    tarn_ast_buckets buckets;
    tarn_ast_options options, properties;
    tarn_ast_assignments assignments;
    tarn_ast_expr *where;
    const char *where_text; /* as written, for a table's history */
    tarn_ast_from *source;
    TARN_LIST(tarn_ast_merge_clause) clauses;
    int64_t limit, target_bytes; /* 0 if not given */
    double retain_hours;
    bool or_replace, must_exist, if_not_exists, if_exists, temporary, global, cascade, overwrite, by_name;
    bool extended, analyze, dry_run, has_retention, evolve_schema, changes_nullability, lazy;
    bool is_hive; /* CREATE TABLE ... STORED AS */
} tarn_statement;
