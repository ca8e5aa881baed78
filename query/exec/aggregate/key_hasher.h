/* Hashes rows of keys. A dictionary of text that outlasts its size in rows has its entries hashed once
 * instead. */
#pragma once

#include "core/vector.h"

#define TARN_HASHED_DICTIONARIES 16

/* One thread's. Zeroed is new. */
typedef struct {
    struct {
        uint64_t id;
        size_t rows_seen;
        tarn_buffer hashes;
    } dictionaries[TARN_HASHED_DICTIONARIES]; /* for the first keys */
} tarn_key_hasher;

/* Group tables use the low half of each hash, and leave the high half for partitioning. */
MUST_USE tarn_status tarn_hash_keys(tarn_key_hasher *hasher, const tarn_batch *keys, tarn_arena *scratch,
                                    uint64_t **out, tarn_error *err);
void tarn_key_hasher_done(tarn_key_hasher *hasher);
