/* The sink that holds one side of a join: as plain rows while they fit, and otherwise in a spool, partitioned
 * by the hash of the keys. */
#pragma once

#include "exec/join/table.h"
#include "exec/pipeline.h"
#include "exec/spill/spool.h"

typedef struct {
    const tarn_query *query;
    const tarn_plan *plan;
    tarn_key_columns keys; /* those that choose the partition */
    tarn_spool *spool;
    uint64_t most_bytes; /* that the rows and their index may take without being partitioned */
    uint64_t most_rows;  /* past this many the side is given up; 0 for no such limit */
    atomic_bool is_partitioned;
    atomic_ullong rows, bytes;
    tarn_rows *parts; /* one a thread */
    size_t part_count;
} tarn_join_input;

typedef struct {
    uint64_t most_bytes; /* 0 partitions from the start */
    uint64_t most_rows;
    size_t partition_count;
} tarn_join_input_limits;

/* Runs the side's plan into `*stage`, which comes zeroed and owns `*out`. */
MUST_USE tarn_status tarn_join_input_read(tarn_executor *x, const tarn_join_spec *spec,
                                          const tarn_join_side *side, tarn_join_input_limits limits,
                                          tarn_stage *stage, tarn_join_input **out);

/* Moves the rows of an input that is not partitioned into `out`, which comes zeroed. */
MUST_USE tarn_status tarn_join_input_take(tarn_join_input *input, tarn_rows *out, tarn_error *err);
