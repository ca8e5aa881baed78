#include "parquet/read/delta.h"

#include "parquet/format.h"
#include "parquet/read/unpack.h"

static inline tarn_status read_zigzag(tarn_cursor *data, uint64_t *out, tarn_error *err) {
    TRY(tarn_cursor_varint(data, out, err));
    *out = *out >> 1 ^ -(*out & 1);
    return TARN_OK;
}

tarn_status tarn_delta_start(tarn_delta *delta, tarn_cursor data, tarn_isa isa, tarn_error *err) {
    *delta = (tarn_delta){.data = data, .isa = isa};
    if (!data.left) return TARN_OK; /* a page of nulls may have no header */
    uint64_t block_values, miniblocks;
    TRY(tarn_cursor_varint(&delta->data, &block_values, err));
    TRY(tarn_cursor_varint(&delta->data, &miniblocks, err));
    TRY(tarn_cursor_varint(&delta->data, &delta->values_left, err));
    TRY(read_zigzag(&delta->data, &delta->last, err));
    if (!miniblocks || !block_values || block_values > INT32_MAX || block_values % miniblocks ||
        block_values / miniblocks % TARN_UNPACK_GROUP)
        return tarn_fail_corrupt(err,
                                 "a delta block of %" PRIu64 " values cannot have %" PRIu64 " miniblocks",
                                 block_values, miniblocks);
    delta->miniblock_count = miniblocks;
    delta->miniblock_values = block_values / miniblocks;
    delta->is_first = delta->values_left > 0;
    return TARN_OK;
}

/* Only miniblocks with values are visited: the others have any width, and no body. */
static ALWAYS_INLINE tarn_status start_miniblock(tarn_delta *delta, tarn_error *err) {
    if (!delta->widths_left) {
        TRY(read_zigzag(&delta->data, &delta->min_delta, err));
        TRY(tarn_cursor_take(&delta->data, delta->miniblock_count, 1, &delta->widths, err));
        delta->widths_left = delta->miniblock_count;
    }
    delta->widths_left--;
    delta->width = *delta->widths++;
    if (delta->width > 64) return tarn_fail_corrupt(err, "deltas cannot have %u bits", delta->width);
    delta->position = 0;
    delta->packed_count = MIN(delta->miniblock_values, delta->values_left);
    size_t size = delta->miniblock_values / 8 * delta->width;
    if (size > delta->data.left)
        size = (delta->packed_count * delta->width + 7) / 8; /* the last, not padded */
    return tarn_cursor_take(&delta->data, size, 1, &delta->packed, err);
}

static ALWAYS_INLINE void store(void *out, size_t index, size_t bytes, uint64_t value) {
    if (bytes == 4)
        ((uint32_t *)out)[index] = (uint32_t)value;
    else
        ((uint64_t *)out)[index] = value;
}

/* Decodes from 1 to `count` values of the current miniblock, sets `last`, and returns how many. */
typedef size_t sum_function(tarn_delta *delta, size_t count, size_t bytes, void *out);

static ALWAYS_INLINE size_t sum_portable(tarn_delta *delta, size_t count, size_t bytes, void *restrict out) {
    uint64_t last = delta->last, min_delta = delta->min_delta;
    const uint8_t *packed = delta->packed;
    unsigned width = delta->width;
    for (size_t i = 0, at = delta->position; i < count; i++, at++) {
        uint64_t excess =
            LIKELY(width <= 32) ? tarn_unpack_one(packed, width, at) : tarn_unpack_wide(packed, width, at);
        store(out, i, bytes, last += min_delta + excess);
    }
    delta->last = last;
    return count;
}

#ifdef __x86_64__
/* So many steps, each of a magnitude up to so much, add up within 32 bits. */
#define NARROW_STEPS 64
#define NARROW_STEP ((int64_t)1 << 25)

AVX2 static ALWAYS_INLINE size_t sum_avx2(tarn_delta *delta, size_t count, size_t bytes, void *restrict out) {
    unsigned width = delta->width;
    int64_t least = (int64_t)delta->min_delta;
    if (width > TARN_WIDEST_VECTOR_UNPACK ||
        (bytes == 8 && (least < -NARROW_STEP || least > NARROW_STEP - (1 << width))))
        return sum_portable(delta, count, bytes, out);
    size_t to_group_end = TARN_UNPACK_GROUP - delta->position % TARN_UNPACK_GROUP;
    if (UNLIKELY(to_group_end < TARN_UNPACK_GROUP || count < TARN_UNPACK_GROUP))
        return sum_portable(delta, MIN(count, to_group_end), bytes, out);

    size_t groups = MIN(count, NARROW_STEPS) / TARN_UNPACK_GROUP;
    const uint8_t *in = delta->packed + delta->position / TARN_UNPACK_GROUP * width;
    tarn_unpacker unpacker = tarn_unpacker_of(width);
    __m256i least_step = _mm256_set1_epi32((int)least), base = _mm256_set1_epi64x((int64_t)delta->last);
    __m256i before = _mm256_set1_epi32(bytes == 4 ? (int)delta->last : 0);
    for (__m256i_u *to = out, *end = to + groups * bytes / 4; to < end; in += width) {
        __m256i sums = _mm256_add_epi32(tarn_unpack_group(&unpacker, in), least_step);
        sums = _mm256_add_epi32(sums, _mm256_slli_si256(sums, 4));
        sums = _mm256_add_epi32(sums, _mm256_slli_si256(sums, 8));
        __m256i halves = _mm256_shuffle_epi32(sums, 0xff),
                swapped = _mm256_permute2x128_si256(halves, halves, 1);
        sums = _mm256_add_epi32(sums, _mm256_blend_epi32(_mm256_setzero_si256(), swapped, 0xf0));
        sums = _mm256_add_epi32(sums, before);
        before = _mm256_add_epi32(before, _mm256_add_epi32(halves, swapped));
        if (bytes == 4) {
            _mm256_storeu_si256(to++, sums);
        } else {
            _mm256_storeu_si256(to++,
                                _mm256_add_epi64(base, _mm256_cvtepi32_epi64(_mm256_castsi256_si128(sums))));
            _mm256_storeu_si256(
                to++, _mm256_add_epi64(base, _mm256_cvtepi32_epi64(_mm256_extracti128_si256(sums, 1))));
        }
    }
    delta->last = (bytes == 4 ? 0 : delta->last) + (uint64_t)(int64_t)_mm256_cvtsi256_si32(before);
    return groups * TARN_UNPACK_GROUP;
}
#else
#define sum_avx2 sum_portable
#endif

static ALWAYS_INLINE tarn_status read_deltas(tarn_delta *state, size_t count, size_t bytes,
                                             uint8_t *restrict out, sum_function *sum, tarn_error *err) {
    tarn_delta delta = *state;
    while (count) {
        if (delta.position == delta.packed_count) TRY(start_miniblock(&delta, err));
        size_t done = sum(&delta, MIN(count, delta.packed_count - delta.position), bytes, out);
        delta.position += done;
        delta.values_left -= done;
        out += done * bytes;
        count -= done;
    }
    *state = delta;
    return TARN_OK;
}

AVX2 static tarn_status read_deltas_avx2(tarn_delta *delta, size_t count, size_t bytes, void *out,
                                         tarn_error *err) {
    return bytes == 4 ? read_deltas(delta, count, 4, out, sum_avx2, err)
                      : read_deltas(delta, count, 8, out, sum_avx2, err);
}

tarn_status tarn_delta_read(tarn_delta *delta, size_t count, size_t bytes, void *out, tarn_error *err) {
    if (count > delta->values_left) return tarn_fail_corrupt(err, "the delta-encoded values end early");
    if (count && delta->is_first) {
        store(out, 0, bytes, delta->last);
        out = (uint8_t *)out + bytes;
        count--;
        delta->values_left--;
        delta->is_first = false;
    }
    if (delta->isa == TARN_ISA_AVX2) return read_deltas_avx2(delta, count, bytes, out, err);
    return bytes == 4 ? read_deltas(delta, count, 4, out, sum_portable, err)
                      : read_deltas(delta, count, 8, out, sum_portable, err);
}

tarn_status tarn_delta_find_end(const tarn_delta *delta, tarn_cursor *out, tarn_error *err) {
    tarn_delta ahead = *delta;
    for (ahead.values_left -= ahead.is_first; ahead.values_left; ahead.values_left -= ahead.packed_count)
        TRY(start_miniblock(&ahead, err));
    *out = ahead.data;
    return TARN_OK;
}
