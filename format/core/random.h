/* Random numbers: a seeded generator, and unpredictable ids. */
#pragma once

#include "core/error.h"

/* SplitMix64; any value of `*state` is a seed. */
static inline uint64_t tarn_random_next(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

typedef struct {
    char text[37];
} tarn_uuid;

tarn_uuid tarn_uuid_format(const uint8_t bytes[16]);
MUST_USE tarn_status tarn_random_bytes(void *out, size_t size, tarn_error *err); /* from the kernel */
MUST_USE tarn_status tarn_uuid_new(tarn_uuid *out, tarn_error *err);             /* version 4 */
