/* The shortest numbers and ISO dates, four cells at a time. Each lane does what fast_cells.h does to one
 * word; the first group with any other cell is left to the loops that use those. */
#include "text/csv_columns.h"
#include "text/fast_cells.h"

#ifdef __x86_64__
#include <immintrin.h>

#define LANES 4
#define EACH_LANE(value) _mm256_set1_epi64x((int64_t)(value))

typedef struct {
    const char *texts[LANES];
    __m256i lengths;
} cell_group;

AVX2 static ALWAYS_INLINE cell_group group_at(const tarn_csv_column *c, size_t row) {
    cell_group group;
    uint64_t borders[LANES]; /* the end of the field before, and above it this one's */
    for (int i = 0; i < LANES; i++) {
        borders[i] = tarn_load_u64(c->ends + c->firsts[row + i] - 1);
        group.texts[i] = c->text + (uint32_t)(borders[i] + c->gap);
    }
    __m256i all =
        _mm256_set_epi64x((int64_t)borders[3], (int64_t)borders[2], (int64_t)borders[1], (int64_t)borders[0]);
    group.lengths = _mm256_srli_epi64(
        _mm256_sub_epi32(all, _mm256_slli_epi64(_mm256_add_epi32(all, EACH_LANE(c->gap)), 32)), 32);
    return group;
}

AVX2 static ALWAYS_INLINE __m256i words_at(const cell_group *g, size_t offset) {
    return _mm256_set_epi64x(
        (int64_t)tarn_load_u64(g->texts[3] + offset), (int64_t)tarn_load_u64(g->texts[2] + offset),
        (int64_t)tarn_load_u64(g->texts[1] + offset), (int64_t)tarn_load_u64(g->texts[0] + offset));
}

/* Not zero in each byte that is not a digit's value. */
AVX2 static ALWAYS_INLINE __m256i beyond_nine(__m256i digits) {
    return _mm256_subs_epu8(digits, _mm256_set1_epi8(9));
}

AVX2 static ALWAYS_INLINE __m256i digit_pairs(__m256i digits) {
    return _mm256_maddubs_epi16(digits, _mm256_set1_epi16(10 | 1 << 8));
}

AVX2 static ALWAYS_INLINE __m256i eight_digits(__m256i digits) {
    __m256i fours = _mm256_madd_epi16(digit_pairs(digits), _mm256_set1_epi32(100 | 1 << 16));
    return _mm256_add_epi64(_mm256_mul_epu32(fours, EACH_LANE(10000)), _mm256_srli_epi64(fours, 32));
}

/* The bytes less '0', with zeros in front. `*faults` is not zero for a cell that has no bytes or over 8, does
 * not start with a digit, or has a leading zero. */
AVX2 static ALWAYS_INLINE __m256i short_numbers(const cell_group *g, __m256i *faults) {
    __m256i bytes = _mm256_xor_si256(words_at(g, 0), _mm256_set1_epi8('0'));
    __m256i spare = _mm256_sub_epi64(EACH_LANE(8), g->lengths), letters = beyond_nine(bytes);
    __m256i start = _mm256_or_si256(_mm256_and_si256(bytes, EACH_LANE(0xff)),
                                    _mm256_and_si256(letters, EACH_LANE(0xff00)));
    __m256i zero_first = _mm256_and_si256(_mm256_cmpeq_epi64(start, _mm256_setzero_si256()),
                                          _mm256_cmpgt_epi64(g->lengths, EACH_LANE(1)));
    *faults = _mm256_or_si256(_mm256_or_si256(zero_first, _mm256_srli_epi64(spare, 3)),
                              _mm256_and_si256(letters, EACH_LANE(0xff)));
    return _mm256_sllv_epi64(bytes, _mm256_slli_epi64(spare, 3));
}

AVX2 static ALWAYS_INLINE bool is_faultless(__m256i faults, __m256i digits) {
    faults = _mm256_or_si256(faults, beyond_nine(digits));
    return _mm256_testz_si256(faults, faults);
}

AVX2 static ALWAYS_INLINE void store_narrow(int32_t *out, __m256i lanes) {
    _mm_storeu_si128((void *)out, _mm256_castsi256_si128(_mm256_permutevar8x32_epi32(
                                      lanes, _mm256_setr_epi32(0, 2, 4, 6, 0, 0, 0, 0))));
}

AVX2 static size_t integers(const tarn_csv_column c, bool wide, size_t row, size_t end) {
    void *out = c.out->data;
    for (; row + LANES <= end; row += LANES) {
        cell_group group = group_at(&c, row);
        __m256i faults, digits = short_numbers(&group, &faults);
        if (!is_faultless(faults, digits)) break;
        if (wide)
            _mm256_storeu_si256((void *)((int64_t *)out + row), eight_digits(digits));
        else
            store_narrow((int32_t *)out + row, eight_digits(digits));
    }
    return row;
}

/* For values below 2^52, whose bits are a double's fraction as they stand. */
AVX2 static ALWAYS_INLINE __m256d to_doubles(__m256i values) {
    __m256d offset = _mm256_set1_pd(0x1p52);
    return _mm256_sub_pd(_mm256_or_pd(_mm256_castsi256_pd(values), offset), offset);
}

AVX2 static size_t doubles(const tarn_csv_column c, size_t row, size_t end) {
    const __m256i zero = _mm256_setzero_si256(),
                  mark = _mm256_set1_epi8((char)(c.format->decimal_mark ^ '0'));
    double *out = c.out->data;
    for (; row + LANES <= end; row += LANES) {
        cell_group group = group_at(&c, row);
        __m256i faults, digits = short_numbers(&group, &faults), marks = _mm256_cmpeq_epi8(digits, mark);
        /* A one in the place of the first mark, read as digits, is the power of ten to divide by. */
        __m256i one = _mm256_and_si256(marks, _mm256_sub_epi64(zero, marks)),
                whole = _mm256_cmpeq_epi64(marks, zero);
        __m256i through =
            _mm256_andnot_si256(whole, _mm256_sub_epi64(_mm256_slli_epi64(one, 8), EACH_LANE(1)));
        digits = _mm256_blendv_epi8(digits, _mm256_slli_epi64(digits, 8), through);
        if (!is_faultless(_mm256_or_si256(faults, _mm256_srli_epi64(one, 56)), digits)) break;
        __m256i power = _mm256_sub_epi64(eight_digits(one), whole);
        _mm256_storeu_pd(out + row, _mm256_div_pd(to_doubles(eight_digits(digits)), to_doubles(power)));
    }
    return row;
}

/* A byte from a table for each lane's number, which is below 16. */
AVX2 static ALWAYS_INLINE __m256i look_up(__m128i table, __m256i indexes) {
    return _mm256_and_si256(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), indexes),
                            EACH_LANE(0xff));
}

AVX2 static size_t dates(const tarn_csv_column c, size_t row, size_t end) {
    const __m128i month_lengths = _mm_setr_epi8(0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 0, 0, 0);
    /* The days before a month are 28 for each earlier one, and these. */
    const __m128i extra_days = _mm_setr_epi8(0, 0, 3, 3, 6, 8, 11, 13, 16, 19, 21, 24, 26, 0, 0, 0);
    const __m256i low_half = EACH_LANE(0xffffffff);
    int32_t *out = c.out->data;
    for (; row + LANES <= end; row += LANES) {
        cell_group group = group_at(&c, row);
        __m256i head = _mm256_xor_si256(words_at(&group, 0), EACH_LANE(0x2d30302d30303030));
        __m256i tail = _mm256_slli_epi64(_mm256_xor_si256(words_at(&group, 8), EACH_LANE(0x3030)), 48);
        __m256i middle = _mm256_and_si256(_mm256_srli_epi64(head, 8), EACH_LANE(0xffff00000000));
        __m256i digits = _mm256_or_si256(_mm256_or_si256(_mm256_and_si256(head, low_half), middle), tail),
                pairs = digit_pairs(digits);
        __m256i year = _mm256_madd_epi16(pairs, EACH_LANE(100 | 1 << 16)), day = _mm256_srli_epi64(pairs, 48);
        __m256i month = _mm256_min_epu32(_mm256_srli_epi64(_mm256_slli_epi64(pairs, 16), 48), EACH_LANE(15));
        __m256i bad_day = _mm256_or_si256(_mm256_cmpgt_epi64(day, look_up(month_lengths, month)),
                                          _mm256_cmpeq_epi64(day, _mm256_setzero_si256()));
        __m256i bad_shape = _mm256_or_si256(_mm256_and_si256(head, EACH_LANE(0xff0000ff00000000)),
                                            _mm256_xor_si256(group.lengths, EACH_LANE(10)));
        if (!is_faultless(_mm256_or_si256(bad_day, bad_shape), digits)) break;
        __m256i counted =
            _mm256_add_epi64(_mm256_add_epi64(year, EACH_LANE(400)), _mm256_cmpgt_epi64(EACH_LANE(3), month));
        __m256i centuries = _mm256_srli_epi64(_mm256_mul_epu32(counted, EACH_LANE(5243)), 19);
        __m256i leap_days = _mm256_add_epi64(_mm256_sub_epi64(_mm256_srli_epi64(counted, 2), centuries),
                                             _mm256_srli_epi64(centuries, 2));
        __m256i in_year = _mm256_add_epi64(
            _mm256_add_epi64(_mm256_mul_epu32(month, EACH_LANE(28)), look_up(extra_days, month)), day);
        __m256i days =
            _mm256_add_epi64(_mm256_add_epi64(_mm256_mul_epu32(year, EACH_LANE(365)), leap_days), in_year);
        store_narrow(out + row, _mm256_sub_epi64(days, EACH_LANE(TARN_FAST_DATE_EPOCH + 28 + 1)));
    }
    return row;
}

size_t tarn_csv_groups_avx2(const tarn_csv_column *column, size_t row, size_t end) {
    switch (column->format->type->id) {
    case TARN_BIGINT: return integers(*column, true, row, end);
    case TARN_INT: return integers(*column, false, row, end);
    case TARN_DOUBLE: return column->format->doubts_point ? row : doubles(*column, row, end);
    case TARN_DATE: return dates(*column, row, end);
    default: return row;
    }
}
#else
size_t tarn_csv_groups_avx2(UNUSED const tarn_csv_column *column, size_t row, UNUSED size_t end) {
    return row;
}
#endif
