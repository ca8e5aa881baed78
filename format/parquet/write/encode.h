/* Parquet's encodings of integers (Encodings.md). All append to `out`. */
#pragma once

#include "core/memory.h"

static inline unsigned tarn_bits_needed(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* The RLE and bit-packing hybrid, without a length or a width in front. Zeroes up to 7 values after the
 * last. */
MUST_USE tarn_status tarn_encode_hybrid(tarn_isa isa, uint32_t *values, size_t count, unsigned width,
                                        tarn_buffer *out, tarn_error *err);

/* DELTA_BINARY_PACKED, wrapping in `width` bytes: 4 or 8. */
MUST_USE tarn_status tarn_encode_delta(tarn_isa isa, const int64_t *values, size_t count, size_t width,
                                       tarn_buffer *out, tarn_error *err);

/* PLAIN, of the low `width` bytes of each value; a width of 1 packs booleans into bits. */
MUST_USE tarn_status tarn_encode_plain(const int64_t *values, size_t count, size_t width, tarn_buffer *out,
                                       tarn_error *err);

/* One run of the hybrid encoding, of a width up to 8. */
MUST_USE tarn_status tarn_encode_run(uint8_t value, size_t count, tarn_buffer *out, tarn_error *err);
