/* Memory for chunks. Many small allocations would each pay for the first touch of small pages, so where
 * memory is plentiful chunks are cut from slabs of one huge page, each freed with its last chunk. */
#pragma once

#include "core/memory.h"

#define TARN_SLAB_BYTES ((size_t)2 << 20)

typedef struct tarn_slab tarn_slab;

typedef struct {
    uint8_t *data; /* aligned to 16, and padded */
    tarn_slab *slab;
} tarn_chunk_memory;

/* Cuts from `*open`, which it replaces when that is NULL or full. Without `open`, allocates apart. */
MUST_USE tarn_status tarn_chunk_memory_alloc(tarn_budget *budget, tarn_slab **open, size_t size,
                                             tarn_chunk_memory *out, tarn_error *err);

/* Any thread may do these. They leave NULLs behind, and accept them. */
void tarn_chunk_memory_done(tarn_chunk_memory *memory);
void tarn_slab_close(tarn_slab **open);
