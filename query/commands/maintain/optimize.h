/* The steps of OPTIMIZE, for a job that takes them in several processes. */
#pragma once

#include "commands/command.h"

/* Appends the files worth rewriting, in order of partition and bucket. */
MUST_USE tarn_status tarn_optimize_choose_files(tarn_query *q, const tarn_statement *s,
                                                tarn_snapshot *snapshot, tarn_indexes *out);

/* Replaces, within `txn`, every file of its snapshot. */
MUST_USE tarn_status tarn_optimize_rewrite_all(tarn_query *q, const tarn_statement *s, tarn_transaction *txn);

/* Commits, and fills in the summary. */
MUST_USE tarn_status tarn_optimize_commit(tarn_query *q, const tarn_statement *s, tarn_transaction *txn);
