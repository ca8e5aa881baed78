/* Rows that wait until each partition has enough of them for a chunk. */
#pragma once

#include "core/column.h"

/* Zeroed is safe to pass to `done`. */
typedef struct {
    tarn_rows rows;
    size_t bytes, partition_count;
    tarn_buffer runs; /* of neighbouring rows that go to one partition */
    tarn_buffer numbers;
} tarn_staging;

MUST_USE tarn_status tarn_staging_init(tarn_staging *staging, const tarn_type *const *types,
                                       size_t column_count, size_t partition_count, tarn_budget *budget,
                                       tarn_error *err);
void tarn_staging_clear(tarn_staging *staging); /* keeps the memory */
void tarn_staging_done(tarn_staging *staging);

/* As tarn_spool_append and tarn_spool_scatter. */
MUST_USE tarn_status tarn_staging_append(tarn_staging *staging, size_t partition, const tarn_batch *batch,
                                         const uint32_t *picks, size_t count, tarn_error *err);
MUST_USE tarn_status tarn_staging_scatter(tarn_staging *staging, const tarn_batch *batch,
                                          const uint32_t *partitions, tarn_error *err);

/* Lists the rows by partition; partition p's end at `ends[p]`. Both last until the staging changes. */
MUST_USE tarn_status tarn_staging_order(tarn_staging *staging, const uint32_t **order, const uint32_t **ends,
                                        tarn_error *err);
