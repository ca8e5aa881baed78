#include "core/spark_hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint32_t rotate_left(uint32_t value, int bits) {
    return value << bits | value >> (32 - bits);
}

static uint32_t murmur3_mix(uint32_t hash, uint32_t block) {
    block = rotate_left(block * 0xcc9e2d51, 15) * 0x1b873593;
    return rotate_left(hash ^ block, 13) * 5 + 0xe6546b64;
}

/* Unlike stock Murmur3, each trailing byte is sign-extended and mixed as a block of its own. */
static ALWAYS_INLINE uint32_t murmur3(const void *bytes, size_t size, uint32_t hash) {
    const int8_t *at = bytes;
    for (size_t i = 0; i + 4 <= size; i += 4) hash = murmur3_mix(hash, tarn_load_u32(at + i));
    for (size_t i = size & ~(size_t)3; i < size; i++) hash = murmur3_mix(hash, (uint32_t)at[i]);
    hash ^= (uint32_t)size;
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    return hash ^ hash >> 16;
}

/* Both algorithms hash a number as its little-endian bytes. */
static ALWAYS_INLINE uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed, bool xxhash) {
    return xxhash ? XXH64(bytes, size, seed) : murmur3(bytes, size, (uint32_t)seed);
}

static ALWAYS_INLINE uint64_t hash_int(int32_t value, uint64_t seed, bool xxhash) {
    return hash_bytes(&value, sizeof value, seed, xxhash);
}

static ALWAYS_INLINE uint64_t hash_long(int64_t value, uint64_t seed, bool xxhash) {
    return hash_bytes(&value, sizeof value, seed, xxhash);
}

/* As the shortest big-endian two's complement. */
static uint64_t hash_wide_decimal(tarn_i128 value, uint64_t seed, bool xxhash) {
    int8_t bytes[16];
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (int8_t)(value >> 8 * (15 - i));
    size_t first = 0;
    while (first < 15 && bytes[first] == bytes[first + 1] >> 7) first++;
    return hash_bytes(bytes + first, sizeof bytes - first, seed, xxhash);
}

static uint64_t hash_nested(const tarn_vector *v, size_t entry, uint64_t seed, bool xxhash);

static ALWAYS_INLINE uint64_t hash_entry(const tarn_vector *v, tarn_storage storage, size_t entry,
                                         uint64_t seed, bool xxhash) {
    if (v->nulls && v->nulls[entry]) return seed;
    switch (storage) {
    case TARN_I8: return hash_int(((const int8_t *)v->data)[entry], seed, xxhash);
    case TARN_I16: return hash_int(((const int16_t *)v->data)[entry], seed, xxhash);
    case TARN_I32: return hash_int(((const int32_t *)v->data)[entry], seed, xxhash);
    case TARN_I64: return hash_long(((const int64_t *)v->data)[entry], seed, xxhash);
    case TARN_F32: {
        float value = ((const float *)v->data)[entry];
        return hash_int(value == 0     ? 0
                        : isnan(value) ? 0x7fc00000
                                       : (int32_t)tarn_load_u32(&value),
                        seed, xxhash);
    }
    case TARN_F64: {
        double value = ((const double *)v->data)[entry];
        return hash_long(value == 0     ? 0
                         : isnan(value) ? 0x7ff8000000000000
                                        : (int64_t)tarn_load_u64(&value),
                         seed, xxhash);
    }
    case TARN_VIEWS: {
        const tarn_string *text = (const tarn_string *)v->data + entry;
        return hash_bytes(tarn_string_data(text), text->length, seed, xxhash);
    }
    default: return hash_nested(v, entry, seed, xxhash);
    }
}

/* Also takes the types of 128 bits. */
static uint64_t hash_nested(const tarn_vector *v, size_t entry, uint64_t seed, bool xxhash) {
    if (v->type->id == TARN_DECIMAL)
        return hash_wide_decimal(((const tarn_i128 *)v->data)[entry], seed, xxhash);
    if (v->type->id == TARN_INTERVAL) {
        tarn_interval interval = ((const tarn_interval *)v->data)[entry];
        return hash_int(interval.months,
                        hash_int(interval.days, hash_long(interval.micros, seed, xxhash), xxhash), xxhash);
    }
    tarn_range range =
        v->type->id == TARN_STRUCT ? (tarn_range){(uint32_t)entry, 1} : ((const tarn_range *)v->data)[entry];
    for (uint32_t i = 0; i < range.length; i++)
        for (const tarn_vector *child = v->children; child < v->children + v->type->field_count; child++)
            seed = hash_entry(child, tarn_type_storage(child->type), range.offset + i, seed, xxhash);
    return seed;
}

void tarn_spark_murmur3(const tarn_vector *v, size_t rows, int32_t *hashes) {
    tarn_storage storage = tarn_type_storage(v->type);
    for (size_t row = 0; row < rows; row++)
        hashes[row] =
            (int32_t)hash_entry(v, storage, tarn_vector_entry(v, row), (uint32_t)hashes[row], false);
}

void tarn_spark_xxhash64(const tarn_vector *v, size_t rows, int64_t *hashes) {
    tarn_storage storage = tarn_type_storage(v->type);
    for (size_t row = 0; row < rows; row++)
        hashes[row] = (int64_t)hash_entry(v, storage, tarn_vector_entry(v, row), (uint64_t)hashes[row], true);
}
