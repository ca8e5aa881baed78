/* The table that a statement changes or maintains, as plans see it. */
#pragma once

#include "bind/bind.h"
#include "commands/command.h"

typedef struct {
    tarn_snapshot *snapshot;
    tarn_plan *scan;       /* the table's columns, then each row's file and its place there */
    tarn_bind_table table; /* the table's columns alone */
    tarn_plan_column file, row;
} tarn_subject;

/* Loads the snapshot's files. `s`, which gives the names that may qualify columns, may be NULL. */
MUST_USE tarn_status tarn_subject_init(tarn_query *q, tarn_snapshot *snapshot, const tarn_statement *s,
                                       tarn_subject *out);

/* Whether a bound condition is decided by partition values alone. */
bool tarn_subject_is_partition_test(const tarn_subject *target, const tarn_expr *condition);

/* Records, as what the transaction read, the conditions that optimizing has put into the target's scan. */
MUST_USE tarn_status tarn_subject_note_read(tarn_query *q, const tarn_subject *target, tarn_transaction *txn);

/* Releases the snapshot when the statement ends. */
MUST_USE tarn_status tarn_own_snapshot(tarn_query *q, tarn_snapshot *snapshot);

/* A scan of all columns of a snapshot or view, whose files it loads. */
MUST_USE tarn_status tarn_scan_snapshot(tarn_query *q, tarn_snapshot *snapshot, tarn_plan **out);

/* Makes `*plan`, which may be NULL, give the rows of `more` too. */
MUST_USE tarn_status tarn_add_branch(tarn_query *q, tarn_plan **plan, tarn_plan *more);

/* For a commit's history. A NULL `value` adds nothing. */
MUST_USE tarn_status tarn_note_parameter(tarn_query *q, tarn_commit_info *info, const char *key,
                                         const char *value);
MUST_USE tarn_status tarn_note_list(tarn_query *q, tarn_commit_info *info, const char *key,
                                    const char *const *items, size_t count);

typedef struct {
    const char *key;
    uint64_t value;
} tarn_metric;

/* `metrics` ends with a NULL key. */
MUST_USE tarn_status tarn_note_metrics(tarn_query *q, tarn_commit_info *info, const tarn_metric *metrics);
