/* The table sink's operator, and what its plan tells it. */
#pragma once

#include "commands/sink/copy.h"
#include "exec/operator.h"
#include "exec/sort/order.h"

/* Inside the operator a row is the files' columns, then any others that it is ordered by, then its
 * destination's id and its morsel. */
typedef struct {
    tarn_transaction *txn;
    const tarn_parquet_layout *layout;
    tarn_file_request request;
    uint64_t target_bytes;
    tarn_indexes sources; /* the input's column for each but the last two */
    TARN_LIST(const tarn_type *) types;
    tarn_ordering ordering; /* of such rows */
    bool sorts;             /* whether all rows must pass through the sorter */
    bool has_parts;         /* the input's last column divides each destination further; see parts.h */
    tarn_sink_copies copies;
} tarn_sink_settings;

extern const tarn_operator tarn_table_sink_operator;
