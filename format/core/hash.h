/* Hashes for tables in memory. They are never stored, and all 64 bits are usable. */
#pragma once

#include "core/vector.h"

static inline uint64_t tarn_hash_u64(uint64_t value) {
    tarn_u128 product = (tarn_u128)(value ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) * 0xd6e8feb86659fd93;
}

static inline uint64_t tarn_hash_combine(uint64_t hash, uint64_t next) {
    return (hash << 29 | hash >> 35) * 0xbf58476d1ce4e5b9 + next;
}

uint64_t tarn_hash_bytes(const void *bytes, size_t size);

static inline uint64_t tarn_hash_string(const tarn_string *s) {
    if (s->length > TARN_INLINE_BYTES) return tarn_hash_bytes(s->pointer, s->length);
    return tarn_hash_u64(tarn_hash_u64(s->words[0]) + s->words[1]);
}

/* Values that tarn_vector_compare finds equal hash alike, nulls too. With `combine`, each is mixed into what
 * `hashes` holds from earlier key columns. */
void tarn_hash_vector(const tarn_vector *v, size_t rows, bool combine, uint64_t *hashes);
uint64_t tarn_hash_row(const tarn_vector *v, size_t row);
