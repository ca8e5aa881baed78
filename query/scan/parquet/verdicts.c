#include "scan/parquet/verdicts.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define REGISTER_BITS 256

tarn_status tarn_verdicts_clear(tarn_verdicts *verdicts, size_t entries, tarn_error *err) {
    size_t size = tarn_round_up(entries + 1, REGISTER_BITS) / 8;
    TRY(tarn_buffer_reserve(&verdicts->bits, size, err));
    memset(verdicts->bits.data, 0, size);
    verdicts->entries = entries;
    verdicts->passing = 0;
    return TARN_OK;
}

void tarn_verdicts_pass(tarn_verdicts *verdicts, size_t first, const uint32_t *picks, size_t count) {
    uint32_t *words = (uint32_t *)verdicts->bits.data;
    for (size_t i = 0; i < count; i++)
        words[(first + picks[i]) / 32] |= UINT32_C(1) << (first + picks[i]) % 32;
    verdicts->passing += count;
}

static size_t select_rows(const uint32_t *words, const uint32_t *codes, size_t first, size_t rows,
                          uint32_t *restrict picks) {
    size_t count = 0;
    for (size_t i = first; i < rows; i++) {
        picks[count] = (uint32_t)i;
        count += words[codes[i] / 32] >> codes[i] % 32 & 1;
    }
    return count;
}

#ifdef __x86_64__
/* For each mask of eight rows, the places of its set bits, a byte each. */
#define PLACE(mask, bit) \
    ((uint64_t)((mask) >> (bit)&1 ? (bit) : 0) << 8 * __builtin_popcount((mask) & ((1 << (bit)) - 1)))
#define PLACES(m) \
    (PLACE(m, 1) | PLACE(m, 2) | PLACE(m, 3) | PLACE(m, 4) | PLACE(m, 5) | PLACE(m, 6) | PLACE(m, 7))
#define PLACES_4(m) PLACES(m), PLACES((m) + 1), PLACES((m) + 2), PLACES((m) + 3)
#define PLACES_16(m) PLACES_4(m), PLACES_4((m) + 4), PLACES_4((m) + 8), PLACES_4((m) + 12)
#define PLACES_64(m) PLACES_16(m), PLACES_16((m) + 16), PLACES_16((m) + 32), PLACES_16((m) + 48)
static const uint64_t set_places[256] = {PLACES_64(0), PLACES_64(64), PLACES_64(128), PLACES_64(192)};

AVX2 static ALWAYS_INLINE size_t select_groups(const uint32_t *words, bool fit_register,
                                               const uint32_t *codes, size_t rows, uint32_t *picks) {
    __m256i table = _mm256_loadu_si256((const __m256i_u *)words), first = _mm256_setzero_si256();
    size_t count = 0, i = 0;
    for (; i + 8 <= rows; i += 8, first = _mm256_add_epi32(first, _mm256_set1_epi32(8))) {
        __m256i group = _mm256_loadu_si256((const __m256i_u *)(codes + i)),
                word = _mm256_srli_epi32(group, 5);
        word = fit_register ? _mm256_permutevar8x32_epi32(table, word)
                            : _mm256_i32gather_epi32((const int *)words, word, 4);
        word = _mm256_sllv_epi32(word, _mm256_andnot_si256(group, _mm256_set1_epi32(31)));
        unsigned mask = (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(word));
        __m256i places = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)set_places[mask]));
        _mm256_storeu_si256((__m256i_u *)(picks + count), _mm256_add_epi32(first, places));
        count += (size_t)__builtin_popcount(mask);
    }
    return count + select_rows(words, codes, i, rows, picks + count);
}

AVX2 static size_t select_rows_avx2(const uint32_t *words, size_t entries, const uint32_t *codes, size_t rows,
                                    uint32_t *picks) {
    return entries <= REGISTER_BITS ? select_groups(words, true, codes, rows, picks)
                                    : select_groups(words, false, codes, rows, picks);
}
#endif

size_t tarn_verdicts_select(const tarn_verdicts *verdicts, const uint32_t *codes, size_t rows,
                            UNUSED tarn_isa isa, uint32_t *picks) {
    const uint32_t *words = (const uint32_t *)verdicts->bits.data;
    if (!verdicts->passing || verdicts->passing == verdicts->entries) return verdicts->passing ? rows : 0;
#ifdef __x86_64__
    if (isa == TARN_ISA_AVX2) return select_rows_avx2(words, verdicts->entries, codes, rows, picks);
#endif
    return select_rows(words, codes, 0, rows, picks);
}
