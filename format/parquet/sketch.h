/* HyperLogLog sketches of a column's distinct values, as footers hold them (SPEC.md, "Sketches"). */
#pragma once

#include "core/memory.h"

#define TARN_SKETCH_KEY "tarn.distinct"
#define TARN_SKETCH_REGISTERS 256

/* Zeroed is empty. Estimates are off by about 6.5%. */
typedef struct {
    uint8_t ranks[TARN_SKETCH_REGISTERS];
} tarn_sketch;

static inline uint64_t tarn_sketch_hash_number(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9 + 1;
    return (bits ^ bits >> 27) * 0x94d049bb133111eb;
}

static inline void tarn_sketch_add(tarn_sketch *sketch, uint64_t hash) {
    uint8_t *rank = &sketch->ranks[hash >> 56];
    uint64_t rest = hash << 8 | 0x80;
    if (UNLIKELY(rest <= UINT64_MAX >> *rank)) *rank = (uint8_t)(__builtin_clzll(rest) + 1);
}

void tarn_sketch_merge(tarn_sketch *sketch, const tarn_sketch *other);
double tarn_sketch_estimate(const tarn_sketch *sketch);

/* The property's value is one sketch for each leaf, in order. */
MUST_USE tarn_status tarn_sketch_write(const tarn_sketch *sketch, tarn_buffer *out, tarn_error *err);

/* False if the value holds no sketch for this leaf. Trust only the property of a sealed footer. */
bool tarn_sketch_read(const char *value, size_t length, size_t leaf, tarn_sketch *out);
