#include "parquet/read/nulls.h"

#define EACH_BYTE UINT64_C(0x0101010101010101)

/* Eight bits to eight bytes of 0 or 1. */
static inline uint64_t bytes_of_bits(uint8_t bits) {
    return ((bits * EACH_BYTE & 0x8040201008040201) + 0x7f * EACH_BYTE) >> 7 & EACH_BYTE;
}

static ALWAYS_INLINE tarn_selection select_present(const uint64_t *present, tarn_selection s,
                                                   uint8_t *restrict nulls, uint32_t *restrict value_picks) {
    uint32_t before[TARN_BATCH_ROWS / 64], total = 0;
    for (size_t word = 0; word * 64 < s.span; word++) {
        before[word] = total;
        total += (uint32_t)__builtin_popcountll(present[word]);
    }
    if (s.count == s.span) {
        for (size_t i = 0; i < s.span; i += 8) {
            uint64_t flags = bytes_of_bits((uint8_t) ~((const uint8_t *)present)[i / 8]);
            memcpy(nulls + i, &flags, sizeof flags);
        }
        return (tarn_selection){.span = total, .count = total};
    }
    size_t count = 0;
    for (size_t i = 0; i < s.count; i++) {
        size_t at = s.picks[i] - s.base;
        uint64_t up_to_here = present[at / 64] << (~at & 63), is_present = up_to_here >> 63;
        value_picks[count] = before[at / 64] + (uint32_t)__builtin_popcountll(up_to_here) - 1;
        nulls[i] = !is_present;
        count += is_present;
    }
    return (tarn_selection){.span = total, .count = count, .picks = value_picks};
}

AVX2 static tarn_selection select_present_avx2(const uint64_t *present, tarn_selection s, uint8_t *nulls,
                                               uint32_t *value_picks) {
    return select_present(present, s, nulls, value_picks);
}

tarn_selection tarn_select_present(const uint64_t *present, tarn_selection levels, tarn_isa isa,
                                   uint8_t *nulls, uint32_t *value_picks) {
    return isa == TARN_ISA_AVX2 ? select_present_avx2(present, levels, nulls, value_picks)
                                : select_present(present, levels, nulls, value_picks);
}

/* From the back, so that nothing is overwritten early; and by masks, since nulls cannot be predicted. */
#define DEFINE_SPREAD(name, T) \
    static void name(T *items, size_t packed, const uint8_t *nulls, size_t entries, uint32_t filler) { \
        while (entries > packed) { \
            int64_t keep = (int64_t)nulls[--entries] - 1; \
            packed += (size_t)keep; \
            items[entries] = (T)((items[packed] & (T)keep) | (filler & ~(T)keep)); \
        } \
    }
DEFINE_SPREAD(spread_8, uint8_t)
DEFINE_SPREAD(spread_16, uint16_t)
DEFINE_SPREAD(spread_32, uint32_t)
DEFINE_SPREAD(spread_64, uint64_t)
DEFINE_SPREAD(spread_128, tarn_u128)

/* Fills the last entries a vector at a time; an item is one or two of its lanes. */
AVX2 static void spread_vectors(uint8_t *items, size_t width, size_t *packed, const uint8_t *nulls,
                                size_t *entries, uint32_t filler) {
#ifdef __x86_64__
    size_t step = sizeof(__m256i) / width, from = *packed, to = *entries;
    for (; to >= step && to > from; to -= step) {
        __m128i flags = _mm_loadl_epi64((const __m128i_u *)(nulls + to - step));
        if (width == 8) flags = _mm_unpacklo_epi8(flags, flags);
        uint64_t present = (uint64_t)_mm_cvtsi128_si64(flags) ^ EACH_BYTE, sums = present * EACH_BYTE;
        from -= width == 8 ? sums >> 57 : sums >> 56;
        __m256i places = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)(sums - present)));
        __m256i moved = _mm256_permutevar8x32_epi32(
            _mm256_loadu_si256((const __m256i_u *)(items + from * width)), places);
        __m256i is_null = _mm256_cmpgt_epi32(_mm256_cvtepu8_epi32(flags), _mm256_setzero_si256());
        _mm256_storeu_si256((__m256i_u *)(items + (to - step) * width),
                            _mm256_blendv_epi8(moved, _mm256_set1_epi32((int)filler), is_null));
    }
    *packed = from;
    *entries = to;
#else
    (void)items, (void)width, (void)packed, (void)nulls, (void)entries, (void)filler;
#endif
}

void tarn_spread(void *items, size_t width, size_t packed, const uint8_t *nulls, size_t entries,
                 uint32_t filler, tarn_isa isa) {
    if (isa == TARN_ISA_AVX2 && (width == 4 || width == 8))
        spread_vectors(items, width, &packed, nulls, &entries, filler);
    switch (width) {
    case 1: spread_8(items, packed, nulls, entries, filler); break;
    case 2: spread_16(items, packed, nulls, entries, filler); break;
    case 4: spread_32(items, packed, nulls, entries, filler); break;
    case 8: spread_64(items, packed, nulls, entries, filler); break;
    default: spread_128(items, packed, nulls, entries, filler);
    }
}
