#include "parquet/bloom.h"

#include <math.h>
#include <xxhash.h>

#define BLOCK_WORDS 8

static uint32_t bit_of(uint64_t hash, size_t word) {
    static const uint32_t salts[BLOCK_WORDS] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                                0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    return UINT32_C(1) << ((uint32_t)hash * salts[word] >> 27);
}

uint64_t tarn_bloom_hash(const void *bytes, size_t size) {
    return XXH64(bytes, size, 0);
}

size_t tarn_bloom_size(uint64_t distinct, double false_positive_rate) {
    double bytes = -(double)distinct / log(1 - pow(false_positive_rate, 1.0 / BLOCK_WORDS));
    if (!(bytes < (double)TARN_BLOOM_MAX_BYTES)) return TARN_BLOOM_MAX_BYTES;
    return bytes > TARN_BLOOM_BLOCK_BYTES ? tarn_next_power_of_two((size_t)bytes) : TARN_BLOOM_BLOCK_BYTES;
}

void tarn_bloom_insert(uint8_t *bits, size_t size, uint64_t hash) {
    uint8_t *block = bits + tarn_bloom_block_offset(size, hash);
    for (size_t i = 0; i < BLOCK_WORDS; i++) {
        uint32_t word = tarn_load_u32(block + 4 * i) | bit_of(hash, i);
        memcpy(block + 4 * i, &word, sizeof word);
    }
}

bool tarn_bloom_may_contain(const uint8_t *bits, size_t size, uint64_t hash) {
    const uint8_t *block = bits + tarn_bloom_block_offset(size, hash);
    for (size_t i = 0; i < BLOCK_WORDS; i++)
        if (!(tarn_load_u32(block + 4 * i) & bit_of(hash, i))) return false;
    return true;
}
