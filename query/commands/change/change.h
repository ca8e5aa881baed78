/* What DELETE, UPDATE and MERGE share. One plan finds the rows that change, reading only the columns that it
 * needs. Their places go into a bitmap for each file, and the rest is held. Then the files are either given
 * those bitmaps as deletion vectors, or scanned through them and written anew with the new rows. */
#pragma once

#include "commands/subject.h"

typedef struct {
    tarn_ast_merge_action action;
    tarn_expr *condition; /* NULL for always */
    tarn_expr *
        *values;   /* unless it deletes: for each column of the transaction's schema, as for tarn_conform */
    uint64_t rows; /* that it applied to, once run */
} tarn_change_clause;

/* A file's rows that are updated and deleted, indexed by the action. Either may be NULL. */
typedef struct {
    tarn_deletion_vector *rows[2];
} tarn_changed_rows;

typedef struct {
    tarn_query *q;
    tarn_transaction *txn;
    tarn_subject target;
    tarn_plan *plan; /* gives the target's columns, null where it has no row, and all that the clauses read */
    TARN_LIST(tarn_change_clause) clauses; /* a row gets the first whose condition is true */
    bool may_repeat;                       /* a target row may be deleted more than once */
    tarn_column_list keys;                 /* of the target, to name a row that would change twice */
    bool only_plans; /* for EXPLAIN: nothing is run, and `plan` becomes the one that finds the rows */

    /* Set by tarn_change_run. */
    tarn_changed_rows *changed; /* for each file of the snapshot */
    uint64_t deleted_rows, updated_rows, inserted_rows, copied_rows;
} tarn_change;

/* Carries out the change within the transaction. */
MUST_USE tarn_status tarn_change_run(tarn_change *change);

/* The bound plan that finds the rows which a DELETE or UPDATE, or a MERGE, would change. Nothing is run. */
MUST_USE tarn_status tarn_explain_change(tarn_query *q, const tarn_statement *s, tarn_plan **out);
MUST_USE tarn_status tarn_explain_merge(tarn_query *q, const tarn_statement *s, tarn_plan **out);

/* Puts over `*plan` an operator that fills in `changed` and counts the clauses' rows. The plan's columns
 * start with the clause's number, the file, the row and the keys. */
MUST_USE tarn_status tarn_change_mark_rows(tarn_change *change, tarn_plan **plan);

/* Gives `clause` its values: the assignments, whose expressions see `tables`, and for the other columns what
 * the target's row has, or nothing in an insert. */
MUST_USE tarn_status tarn_change_assign(tarn_change *change, const tarn_ast_assignments *assignments,
                                        const tarn_bind_table *tables, size_t table_count,
                                        tarn_change_clause *clause);

/* The same for `UPDATE SET *` and `INSERT *`. */
MUST_USE tarn_status tarn_change_assign_all(tarn_change *change, const tarn_bind_table *source,
                                            bool may_lack_columns, tarn_position position,
                                            tarn_change_clause *clause);

/* An assignment's column and fields, without any name of the table before them. */
tarn_ast_names tarn_assigned_path(const tarn_change *change, const tarn_ast_assignment *assignment);
