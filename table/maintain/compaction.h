/* Chooses the files that OPTIMIZE rewrites. */
#pragma once

#include "snapshot.h"

typedef struct {
    uint64_t target_bytes;
    uint64_t z_order;     /* the fingerprint of the wanted Z-order; 0 to pack only */
    size_t fewest_files;  /* automatic compaction: small files only, and only where there are this many */
    uint64_t batch_bytes; /* of input for one commit */
} tarn_compaction_options;

/* A batch is rewritten and committed on its own. Its files are in order of partition and bucket. */
typedef struct {
    TARN_LIST(tarn_indexes) batches; /* of places in `snapshot->files` */
    bool leaves_remainders; /* a partition spans batches, each of which may leave a small file there */
} tarn_compaction_plan;

/* Plans for `files[0..count)`, which make up whole partitions. After it is carried out, and again if it
 * leaves remainders, planning finds nothing to do. */
MUST_USE tarn_status tarn_compaction_choose(const tarn_snapshot *snapshot, const uint32_t *files,
                                            size_t count, tarn_compaction_options options, tarn_arena *arena,
                                            tarn_compaction_plan *out, tarn_error *err);
