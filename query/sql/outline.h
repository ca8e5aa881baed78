/* Syntax as text. */
#pragma once

#include "sql/statement.h"

/* Appends the clauses of a query as an indented tree, a line each. */
MUST_USE tarn_status tarn_ast_outline(const tarn_ast_query *query, tarn_buffer *out, tarn_error *err);

/* The same for DELETE, UPDATE, MERGE, or a statement that has a query. */
MUST_USE tarn_status tarn_statement_outline(const tarn_statement *s, tarn_buffer *out, tarn_error *err);

/* Appends an expression, with each operator as a call: +(a, *(b, 2)). */
MUST_USE tarn_status tarn_ast_expr_write(const tarn_ast_expr *expr, tarn_buffer *out, tarn_error *err);

/* Append SQL that reads back as the same name, string or type. A name gets backticks unless it is one
 * word. */
MUST_USE tarn_status tarn_sql_write_name(const char *name, tarn_buffer *out, tarn_error *err);
MUST_USE tarn_status tarn_sql_write_names(const char *const *names, size_t count, const char *separator,
                                          tarn_buffer *out, tarn_error *err);
MUST_USE tarn_status tarn_sql_write_string(const char *text, tarn_buffer *out, tarn_error *err);
MUST_USE tarn_status tarn_sql_write_type(const tarn_type *type, tarn_buffer *out, tarn_error *err);
