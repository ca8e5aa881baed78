/* What INSERT, CREATE TABLE AS and import share: a table to write to, and putting a plan's rows in it. */
#pragma once

#include "commands/command.h"
#include "tarn/tarn.h"

/* A table with a transaction begun. It lasts as long as the statement. */
typedef struct {
    tarn_transaction *txn;
    const char *label;
    tarn_catalog_entry *new_entry;      /* to enter in the catalog after the commit; may be NULL */
    const tarn_catalog_entry *replaced; /* what it takes the place of */
    tarn_query *q;
    uint64_t rows_kept; /* written again by REPLACE WHERE, and so not new */
} tarn_target;

MUST_USE tarn_status tarn_target_open(tarn_query *q, const tarn_opened_table *table, tarn_target **out);

/* Begins to create a table, or to replace the one at `place`. `definition` gives its location and
 * comment. */
MUST_USE tarn_status tarn_target_create(tarn_query *q, const tarn_place *place,
                                        const tarn_statement *definition, const tarn_metadata *metadata,
                                        tarn_target **out);

/* Begins an import of `options->query`, and gives its rows unwritten. `*out` is NULL if the mode says to
 * skip. */
MUST_USE tarn_status tarn_import_begin(tarn_query *q, const tarn_ast_table *table,
                                       const tarn_import_options *options, tarn_target **out,
                                       tarn_plan **rows);

/* Commits, registers a new table, fills in the summary, and compacts if the table asks for that. */
MUST_USE tarn_status tarn_target_commit(tarn_target *target, const tarn_commit_info *info);

typedef enum {
    TARN_LOAD_APPEND,
    TARN_LOAD_OVERWRITE,
    TARN_LOAD_DYNAMIC,
    TARN_LOAD_REPLACE_WHERE
} tarn_load_mode;

typedef struct {
    tarn_load_mode mode;
    const tarn_ast_expr *where; /* REPLACE_WHERE: the rows that go, and all that may come */
    const char *where_text;
    bool nested_by_name, merge_schema;
    bool keep_digits; /* a number that its column would round is an error */
} tarn_load;

/* Writes the rows of `plan`, whose columns are matched to the table's by name. Does not commit. */
MUST_USE tarn_status tarn_load_rows(tarn_target *target, const tarn_load *load, tarn_plan *plan);

/* Commits that as a WRITE; and both steps in one. */
MUST_USE tarn_status tarn_load_commit(tarn_target *target, const tarn_load *load);
MUST_USE tarn_status tarn_load_and_commit(tarn_target *target, const tarn_load *load, tarn_plan *plan);

/* The first step of those: merges the schema if asked, and gives for each column of the table one of `*plan`,
 * or NULL. */
MUST_USE tarn_status tarn_match_columns(tarn_target *target, const tarn_load *load, tarn_plan **plan,
                                        tarn_expr ***values);

/* The condition that PARTITION (a = 1, b) stands for; NULL if it gives no value. */
MUST_USE tarn_status tarn_partition_condition(tarn_query *q, const tarn_metadata *metadata,
                                              const tarn_ast_assignments *partition, tarn_ast_expr **out);

/* The index of a table's column, or an error with the nearest names. */
MUST_USE tarn_status tarn_find_column(tarn_query *q, const tarn_type *schema, const char *name,
                                      tarn_position position, uint32_t *out);
