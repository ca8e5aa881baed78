/* A temporary file of blocks. It has no name, so it vanishes with the process. Any thread may use it. */
#pragma once

#include <pthread.h>

#include "core/arena.h"

typedef struct {
    const char *folder; /* borrowed */
    bool compress;
    pthread_mutex_t opening;
    int descriptor; /* -1 until the first write */
    atomic_ullong size;
} tarn_spill_file;

typedef struct {
    uint64_t offset, checksum;
    size_t size, stored_size; /* equal if it is not compressed */
} tarn_spill_block;

void tarn_spill_file_init(tarn_spill_file *file, const char *folder, bool compress);
void tarn_spill_file_done(tarn_spill_file *file);

/* Appends the stored form of `bytes` to `pending`. The block's offset counts from the start of `pending`. */
MUST_USE tarn_status tarn_spill_file_encode(const tarn_spill_file *file, const tarn_buffer *bytes,
                                            tarn_buffer *pending, tarn_spill_block *out, tarn_error *err);

/* Writes `pending` to the end of the file; `*offset` says where. */
MUST_USE tarn_status tarn_spill_file_write(tarn_spill_file *file, const tarn_buffer *pending,
                                           uint64_t *offset, tarn_error *err);

/* Reads, checks and decompresses a block into `arena`. */
MUST_USE tarn_status tarn_spill_file_read(const tarn_spill_file *file, const tarn_spill_block *block,
                                          tarn_arena *arena, uint8_t **out, tarn_error *err);
