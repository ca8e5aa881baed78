/* Deals a partitioned join's work out in shares, sized from what its partitions measured: small neighbours
 * make one share, and a skewed partition makes several. */
#pragma once

#include "exec/join/spec.h"
#include "exec/spill/spool.h"

/* A run of one side's chunks, counted through neighbouring partitions. */
typedef struct {
    size_t partition, chunk;
    size_t count;
} tarn_chunk_run;

typedef struct {
    tarn_chunk_run build, probe;
} tarn_share;

typedef TARN_LIST(tarn_share) tarn_share_list;

MUST_USE tarn_status tarn_deal_shares(tarn_query *q, const tarn_join_spec *spec, const tarn_spool *build,
                                      const tarn_spool *probe, uint64_t most_table_bytes, tarn_arena *arena,
                                      tarn_share_list *out);
