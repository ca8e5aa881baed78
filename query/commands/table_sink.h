/* The end of every plan that writes to a table. It lays rows out in data files by partition, bucket, order
 * and target size, and adds the synced files to a transaction. It commits nothing, and checks no constraint
 * but NOT NULL; after a failure, freeing the transaction removes the files. */
#pragma once

#include "exec/sort/order.h"
#include "plan/plan.h"
#include "transaction.h"

/* Zeroed gives the table's own layout. */
typedef struct {
    uint64_t target_file_bytes;
    /* The order of rows within each partition and bucket, in place of the table's. Its columns are the
     * input's, and may be extra ones after the table's, such as a Z-order key; those are not stored. */
    tarn_ordering order;
    uint64_t order_fingerprint; /* what the files' names record of that order; 0 for nothing */
    bool change_files;          /* for the change data feed: a column `_change_type` follows the table's */
} tarn_table_sink_options;

/* Makes a plan without columns, for tarn_optimize and tarn_execute. The first columns of `input` are those of
 * the transaction's present schema: in order, of exactly those types, partition columns included. Rows that
 * `input` sorts keep their order, unless the table or `options` (copied; may be NULL) has its own. `txn` is
 * borrowed until the plan has run; tarn_transaction_count then tells what was written. */
MUST_USE tarn_status tarn_table_sink_plan(tarn_query *q, tarn_plan *input, tarn_transaction *txn,
                                          const tarn_table_sink_options *options, tarn_plan **out);

/* Has the sink copy, without decoding, those of the snapshot's `files` that are worth it, and takes them out
 * of the list. The input is to give the rows of the others. */
MUST_USE tarn_status tarn_table_sink_copy(tarn_query *q, tarn_plan *sink, tarn_indexes *files);
