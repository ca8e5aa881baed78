/* Unpacks numbers of `width` bits, packed from the lowest bit up. Input is read up to 32 bytes past its
 * end. */
#pragma once

#include "core/base.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* Output comes in whole groups, so it needs room for this many more values. */
#define TARN_UNPACK_GROUP 8

/* For widths up to 32. */
typedef void tarn_unpack_function(const uint8_t *in, unsigned width, size_t count, uint32_t *out);

static ALWAYS_INLINE uint32_t tarn_unpack_one(const uint8_t *in, unsigned width, size_t index) {
    size_t bit = index * width;
    return (uint32_t)(tarn_load_u64(in + bit / 8) >> bit % 8 & ((UINT64_C(1) << width) - 1));
}

/* For widths from 1 to 64. */
static inline uint64_t tarn_unpack_wide(const uint8_t *in, unsigned width, size_t index) {
    size_t bit = index * width;
    tarn_u128 bits = (tarn_u128)in[bit / 8 + 8] << 64 | tarn_load_u64(in + bit / 8);
    return (uint64_t)(bits >> bit % 8) & UINT64_MAX >> (64 - width);
}

static inline void tarn_unpack_portable(const uint8_t *in, unsigned width, size_t count, uint32_t *out) {
    for (size_t done = 0; done < count; done += TARN_UNPACK_GROUP, in += width)
        for (size_t i = 0; i < TARN_UNPACK_GROUP; i++) out[done + i] = tarn_unpack_one(in, width, i);
}

#ifdef __x86_64__
/* Each lane picks the four bytes that hold its value, so the value and its shift must fit 32 bits. */
#define TARN_WIDEST_VECTOR_UNPACK 25

typedef struct {
    __m256i bytes, shifts, mask;
    size_t half; /* the byte where the fifth value starts */
} tarn_unpacker;

AVX2 static ALWAYS_INLINE tarn_unpacker tarn_unpacker_of(unsigned width) {
    size_t half = width / 2;
    __m256i bits = _mm256_sub_epi32(
        _mm256_mullo_epi16(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32((int)width)),
        _mm256_setr_m128i(_mm_setzero_si128(), _mm_set1_epi32((int)half * 8)));
    __m256i bytes =
        _mm256_add_epi32(_mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi32(0x01010101)),
                         _mm256_set1_epi32(0x03020100));
    return (tarn_unpacker){bytes, _mm256_and_si256(bits, _mm256_set1_epi32(7)),
                           _mm256_set1_epi32((1 << width) - 1), half};
}

AVX2 static ALWAYS_INLINE __m256i tarn_unpack_group(const tarn_unpacker *unpacker, const uint8_t *in) {
    __m256i group = _mm256_loadu2_m128i((const __m128i_u *)(in + unpacker->half), (const __m128i_u *)in);
    group = _mm256_srlv_epi32(_mm256_shuffle_epi8(group, unpacker->bytes), unpacker->shifts);
    return _mm256_and_si256(group, unpacker->mask);
}
#endif

AVX2 static inline void tarn_unpack_avx2(const uint8_t *in, unsigned width, size_t count, uint32_t *out) {
#ifdef __x86_64__
    if (LIKELY(width <= TARN_WIDEST_VECTOR_UNPACK)) {
        tarn_unpacker unpacker = tarn_unpacker_of(width);
        for (size_t done = 0; done < count; done += TARN_UNPACK_GROUP, in += width)
            _mm256_storeu_si256((__m256i_u *)(out + done), tarn_unpack_group(&unpacker, in));
        return;
    }
#endif
    tarn_unpack_portable(in, width, count, out);
}
