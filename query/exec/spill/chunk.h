/* A chunk is a batch packed into one block of memory, which can be written to a file and read back. */
#pragma once

#include "core/vector.h"
#include "exec/spill/slab.h"

/* Stands for a column that some rows do not use. It reads as null, takes no room in a chunk, and comes back
 * from there as it went in. */
tarn_vector tarn_absent_vector(void);
bool tarn_vector_is_absent(const tarn_vector *v);

/* Packs rows `picks[0..count)`, or the first `count`, into `*size` new bytes; for `slab` see slab.h. */
MUST_USE tarn_status tarn_chunk_pack(const tarn_batch *batch, const uint32_t *picks, size_t count,
                                     tarn_arena *scratch, tarn_slab **slab, tarn_chunk_memory *out,
                                     size_t *size, tarn_error *err);

/* Long strings point into their own block. Addresses are cleared before a block is compressed, and restored
 * wherever it is read. */
typedef enum {
    TARN_CHUNK_KEEP_ADDRESSES,
    TARN_CHUNK_CLEAR_ADDRESSES,
    TARN_CHUNK_SET_ADDRESSES
} tarn_chunk_fix;

/* Points flat vectors into a block. `out` comes with its numbers of rows and columns. */
MUST_USE tarn_status tarn_chunk_view(uint8_t *block, const tarn_type *const *types, tarn_chunk_fix fix,
                                     tarn_arena *arena, tarn_batch *out, tarn_error *err);

/* About the memory that a flat copy of these rows takes. */
size_t tarn_batch_bytes(const tarn_batch *batch, const uint32_t *picks, size_t count);
