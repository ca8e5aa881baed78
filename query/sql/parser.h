/* Spark SQL's syntax. Trees are built in the query's arena. */
#pragma once

#include "sql/statement.h"

/* Parses the statement of `q->text` that starts at `*offset`, and moves that past its semicolon. `*out` is
 * NULL if only space and comments are left. */
MUST_USE tarn_status tarn_parse_statement(tarn_query *q, size_t *offset, tarn_statement **out);

/* These parse the whole of a text that is not part of the statement: a view, a constraint, an option's value.
 * Every node gets `position`, which is the place in the statement that brought the text in. */
MUST_USE tarn_status tarn_parse_query(tarn_query *q, const char *text, tarn_position position,
                                      tarn_ast_query **out);
MUST_USE tarn_status tarn_parse_expression(tarn_query *q, const char *text, tarn_position position,
                                           tarn_ast_expr **out);
MUST_USE tarn_status tarn_parse_name(tarn_query *q, const char *text, tarn_ast_names *out); /* a.`b c` */

MUST_USE tarn_status tarn_parse_names(tarn_query *q, const char *text, tarn_ast_names *out); /* a, `b c` */

/* "array<int>". CHAR(n) and VARCHAR(n) are strings. */
MUST_USE tarn_status tarn_parse_type(tarn_query *q, const char *text, const tarn_type **out);

/* "id INT, day DATE" as a struct; or else any type, as from_json takes. */
MUST_USE tarn_status tarn_parse_schema(tarn_query *q, const char *text, const tarn_type **out);

/* "id INT NOT NULL, code CHAR(2)", with all that CREATE TABLE allows. */
MUST_USE tarn_status tarn_parse_columns(tarn_query *q, const char *text, tarn_ast_columns *out);
