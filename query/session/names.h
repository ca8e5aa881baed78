/* What the names in a statement stand for in its session. Errors point at the name. */
#pragma once

#include "plan/relation.h"
#include "sql/ast.h"

/* A relation or a view; both last as long as the statement. */
typedef struct {
    const tarn_relation *relation;
    const tarn_ast_query *view;  /* to be bound in a scope of its own, without the statement's CTEs */
    tarn_ast_names view_columns; /* new names for the view's columns, if any */
    const char *view_database;   /* pass it on for the names inside the view */
    const char *database, *name; /* what may qualify its columns; either may be NULL */
} tarn_named;

/* Resolves a table, a view, `format`.`path` or a quoted path, with its time travel. `database` is NULL for
 * the current one. A table has one version throughout a statement. */
MUST_USE tarn_status tarn_resolve_table(tarn_query *q, const tarn_ast_table *table, const char *database,
                                        tarn_named *out);

/* Resolves a CALL of read_files or table_changes, whose arguments are constant. `*out` is NULL for any other
 * function. */
MUST_USE tarn_status tarn_resolve_table_function(tarn_query *q, const tarn_ast_expr *call, tarn_plan **out);

/* The constant that a PARAMETER stands for. */
MUST_USE tarn_status tarn_resolve_parameter(tarn_query *q, const tarn_ast_expr *parameter, tarn_expr **out);

const char *tarn_current_database(const tarn_query *q);
