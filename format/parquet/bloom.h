/* Parquet's split-block Bloom filter (BloomFilter.md). */
#pragma once

#include "core/base.h"

#define TARN_BLOOM_BLOCK_BYTES 32
#define TARN_BLOOM_MAX_BYTES ((size_t)128 << 20)

/* Of a value as PLAIN stores it, without a byte array's length. */
uint64_t tarn_bloom_hash(const void *bytes, size_t size);

/* The size, a power of two, that keeps false positives at about the given rate. */
size_t tarn_bloom_size(uint64_t distinct, double false_positive_rate);

/* `size` is a positive multiple of TARN_BLOOM_BLOCK_BYTES; an empty filter is zeroed. */
void tarn_bloom_insert(uint8_t *bits, size_t size, uint64_t hash);
bool tarn_bloom_may_contain(const uint8_t *bits, size_t size, uint64_t hash);

/* Where in the filter the one block lies that a hash touches. */
static inline size_t tarn_bloom_block_offset(size_t size, uint64_t hash) {
    return ((hash >> 32) * (size / TARN_BLOOM_BLOCK_BYTES) >> 32) * TARN_BLOOM_BLOCK_BYTES;
}
