#include "functions/evaluate/marks.h"

#ifdef __x86_64__
#include <immintrin.h>

/* For each byte, the numbers of its set bits, lowest first, one to a byte. */
#define BIT_PLACE(m, bit) \
    ((uint64_t)((m) >> (bit)&1) * (bit) << 8 * __builtin_popcount((m) & ((1 << (bit)) - 1)))
#define PLACES_1(m) \
    (BIT_PLACE(m, 1) | BIT_PLACE(m, 2) | BIT_PLACE(m, 3) | BIT_PLACE(m, 4) | BIT_PLACE(m, 5) | \
     BIT_PLACE(m, 6) | BIT_PLACE(m, 7))
#define PLACES_4(m) PLACES_1(m), PLACES_1((m) + 1), PLACES_1((m) + 2), PLACES_1((m) + 3)
#define PLACES_16(m) PLACES_4(m), PLACES_4((m) + 4), PLACES_4((m) + 8), PLACES_4((m) + 12)
#define PLACES_64(m) PLACES_16(m), PLACES_16((m) + 16), PLACES_16((m) + 32), PLACES_16((m) + 48)
static const uint64_t set_bit_places[256] = {PLACES_64(0), PLACES_64(64), PLACES_64(128), PLACES_64(192)};

AVX2 static inline __m256i load_256(const void *at) {
    return _mm256_loadu_si256(at);
}

AVX2 static inline uint32_t load_32_marks(const uint8_t *marks) {
    return (uint32_t)_mm256_movemask_epi8(_mm256_slli_epi16(load_256(marks), 7));
}

/* These handle whole blocks of 32 rows, and leave the rest to the portable loops. */
AVX2 static size_t to_picks_avx2(const uint8_t *marks, const uint32_t *rows, size_t count, uint32_t *out) {
    size_t picked = 0;
    for (size_t block = 0; block < count; block += 32) {
        uint32_t bits = load_32_marks(marks + block);
        if (!bits) continue;
        for (size_t i = block; i < block + 32; i += 8, bits >>= 8) {
            __m256i places = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)&set_bit_places[bits & 255]));
            __m256i picks = rows ? _mm256_permutevar8x32_epi32(load_256(rows + i), places)
                                 : _mm256_add_epi32(places, _mm256_set1_epi32((int)i));
            _mm256_storeu_si256((void *)(out + picked), picks);
            picked += (size_t)__builtin_popcount(bits & 255);
        }
    }
    return picked;
}

/* A table of up to 256 entries fits one register as bits. */
AVX2 static void look_up_avx2(const uint8_t *table, size_t entries, const uint32_t *codes, size_t count,
                              uint8_t *out) {
    uint32_t words[8] = {0};
    for (size_t i = 0; i < 8 && i * 32 < entries; i++) words[i] = load_32_marks(table + i * 32);
    __m256i bits = load_256(words), lane_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    for (size_t block = 0; block < count; block += 32) {
        __m256i found[4];
        for (size_t i = 0; i < 4; i++) {
            __m256i code = load_256(codes + block + i * 8);
            __m256i word =
                entries <= 256
                    ? _mm256_srlv_epi32(_mm256_permutevar8x32_epi32(bits, _mm256_srli_epi32(code, 5)),
                                        _mm256_and_si256(code, _mm256_set1_epi32(31)))
                    : _mm256_i32gather_epi32((const void *)table, code, 1);
            found[i] = _mm256_and_si256(word, _mm256_set1_epi32(1));
        }
        __m256i bytes = _mm256_packus_epi16(_mm256_packus_epi32(found[0], found[1]),
                                            _mm256_packus_epi32(found[2], found[3]));
        _mm256_storeu_si256((void *)(out + block), _mm256_permutevar8x32_epi32(bytes, lane_order));
    }
}
#endif

size_t tarn_marks_to_picks(UNUSED tarn_isa isa, const uint8_t *marks, const uint32_t *rows, size_t count,
                           uint32_t *out) {
    size_t done = 0, picked = 0;
#ifdef __x86_64__
    if (isa == TARN_ISA_AVX2) picked = to_picks_avx2(marks, rows, done = count / 32 * 32, out);
#endif
    for (size_t i = done; i < count; i++) {
        out[picked] = rows ? rows[i] : (uint32_t)i;
        picked += marks[i] & 1;
    }
    return picked;
}

void tarn_marks_look_up(UNUSED tarn_isa isa, const uint8_t *table, UNUSED size_t entries,
                        const uint32_t *codes, size_t count, uint8_t *out) {
    size_t done = 0;
#ifdef __x86_64__
    if (isa == TARN_ISA_AVX2) look_up_avx2(table, entries, codes, done = count / 32 * 32, out);
#endif
    for (size_t i = done; i < count; i++) out[i] = table[codes[i]] & 1;
}

static ALWAYS_INLINE size_t keep(const uint8_t *values, const uint8_t *nulls, tarn_wanted_truth wanted,
                                 size_t count, uint8_t *restrict marks) {
    uint8_t flip = !wanted.value;
    uint32_t left = 0;
    if (!nulls)
        for (size_t i = 0; i < count; i++) left += marks[i] &= values[i] ^ flip;
    else if (wanted.or_null)
        for (size_t i = 0; i < count; i++) left += marks[i] &= (values[i] ^ flip) | nulls[i];
    else
        for (size_t i = 0; i < count; i++) left += marks[i] &= (values[i] ^ flip) & ~nulls[i];
    return left;
}

AVX2 static size_t keep_avx2(const uint8_t *values, const uint8_t *nulls, tarn_wanted_truth wanted,
                             size_t count, uint8_t *marks) {
    return keep(values, nulls, wanted, count, marks);
}

size_t tarn_marks_keep(tarn_isa isa, const uint8_t *values, const uint8_t *nulls, tarn_wanted_truth wanted,
                       size_t count, uint8_t *marks) {
    return isa == TARN_ISA_AVX2 ? keep_avx2(values, nulls, wanted, count, marks)
                                : keep(values, nulls, wanted, count, marks);
}
