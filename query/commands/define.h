/* From the syntax of columns and tables to a table's metadata. */
#pragma once

#include "commands/command.h"

/* A table's property: "dynamic" or "static", in place of spark.sql.sources.partitionOverwriteMode. */
#define TARN_OVERWRITE_MODE "tarn.partitionOverwriteMode"

MUST_USE tarn_status tarn_define_column(tarn_query *q, const tarn_ast_column *column, tarn_schema_node *out);

/* The table that a CREATE TABLE describes. It also gets those columns of `rows`, which may be NULL, that the
 * statement does not declare. */
MUST_USE tarn_status tarn_define_table(tarn_query *q, const tarn_statement *s, const tarn_plan *rows,
                                       tarn_metadata **out);

MUST_USE tarn_status tarn_define_buckets(tarn_query *q, const tarn_ast_buckets *buckets,
                                         tarn_metadata *metadata);

/* Fails unless the constraints and generation expressions of resolved metadata make sense. `*rows`, if it is
 * not NULL, has the table's columns, and is replaced by a plan that fails on a row that breaks one. */
MUST_USE tarn_status tarn_check_definition(tarn_query *q, const tarn_metadata *metadata, tarn_plan **rows);

/* The catalog's entry for files that stay as they are: a table or temporary view USING csv and the like. */
MUST_USE tarn_status tarn_define_files(tarn_query *q, const tarn_statement *s, tarn_catalog_entry *out);

/* The LOCATION, or the option `path`; NULL if the statement has neither. */
const char *tarn_defined_location(const tarn_statement *s);

/* Copies what a buffer holds into the statement's arena, as text. */
MUST_USE tarn_status tarn_keep_text(tarn_query *q, const tarn_buffer *text, const char **out);
