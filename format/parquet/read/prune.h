/* Finds the rows of a row group that may match a predicate. */
#pragma once

#include "parquet/read/leaf.h"

typedef struct {
    uint64_t first, end;
} tarn_row_range;

/* They ascend, and neither touch nor are empty. */
typedef TARN_LIST(tarn_row_range) tarn_row_ranges;

/* By Bloom filters, dictionaries and the page index. `leaves` are the projection's, just started. */
MUST_USE tarn_status tarn_prune_row_group(const tarn_parquet_projection *projection, tarn_leaf_reader *leaves,
                                          uint64_t rows, const tarn_predicate *predicate, tarn_arena *arena,
                                          tarn_row_ranges *out, tarn_error *err);

/* Reads and checks a leaf's indexes and Bloom filter. */
MUST_USE tarn_status tarn_verify_indexes(tarn_leaf_reader *leaf, tarn_arena *arena, tarn_error *err);
