#include "parquet/read/delta.h"

#include "parquet/format.h"
#include "parquet/read/unpack.h"

#define STEP_VALUES 256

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
static inline tarn_status start_miniblock(tarn_delta *delta, tarn_error *err) {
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

static ALWAYS_INLINE tarn_status read_deltas(tarn_delta *delta, size_t count, size_t bytes,
                                             uint8_t *restrict out, tarn_unpack_function *unpack,
                                             tarn_error *err) {
    while (count) {
        if (delta->position == delta->packed_count) TRY(start_miniblock(delta, err));
        size_t step = MIN(MIN(count, STEP_VALUES), delta->packed_count - delta->position);
        uint64_t last = delta->last, min_delta = delta->min_delta;
        if (LIKELY(delta->width <= 32)) {
            uint32_t unpacked[STEP_VALUES + 2 * TARN_UNPACK_GROUP];
            size_t lead = delta->position % TARN_UNPACK_GROUP;
            unpack(delta->packed + delta->position / TARN_UNPACK_GROUP * delta->width, delta->width,
                   lead + step, unpacked);
#pragma GCC unroll 8
            for (size_t i = 0; i < step; i++) store(out, i, bytes, last += min_delta + unpacked[lead + i]);
        } else {
            for (size_t i = 0; i < step; i++)
                store(out, i, bytes,
                      last += min_delta + tarn_unpack_wide(delta->packed, delta->width, delta->position + i));
        }
        delta->last = last;
        delta->position += step;
        delta->values_left -= step;
        out += step * bytes;
        count -= step;
    }
    return TARN_OK;
}

AVX2 static tarn_status read_deltas_avx2(tarn_delta *delta, size_t count, size_t bytes, void *out,
                                         tarn_error *err) {
    return bytes == 4 ? read_deltas(delta, count, 4, out, tarn_unpack_avx2, err)
                      : read_deltas(delta, count, 8, out, tarn_unpack_avx2, err);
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
    return bytes == 4 ? read_deltas(delta, count, 4, out, tarn_unpack_portable, err)
                      : read_deltas(delta, count, 8, out, tarn_unpack_portable, err);
}

tarn_status tarn_delta_find_end(const tarn_delta *delta, tarn_cursor *out, tarn_error *err) {
    tarn_delta ahead = *delta;
    for (ahead.values_left -= ahead.is_first; ahead.values_left; ahead.values_left -= ahead.packed_count)
        TRY(start_miniblock(&ahead, err));
    *out = ahead.data;
    return TARN_OK;
}
