/* Spark's `hash` (Murmur3) and `xxhash64`, bit for bit. Buckets are defined by the first. */
#pragma once

#include "core/vector.h"

#define TARN_SPARK_HASH_SEED 42

/* Each of `hashes` comes in as the row's seed and leaves as its hash; a null leaves it alone. */
void tarn_spark_murmur3(const tarn_vector *v, size_t rows, int32_t *hashes);
void tarn_spark_xxhash64(const tarn_vector *v, size_t rows, int64_t *hashes);

static inline uint32_t tarn_spark_bucket(int32_t hash, int32_t bucket_count) {
    int32_t remainder = hash % bucket_count;
    return (uint32_t)(remainder < 0 ? remainder + bucket_count : remainder);
}
