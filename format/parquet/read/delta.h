/* DELTA_BINARY_PACKED, decoded as a stream. The bytes must be padded. */
#pragma once

#include "core/cursor.h"

typedef struct {
    tarn_cursor data; /* what follows the current miniblock */
    tarn_isa isa;
    size_t miniblock_count, miniblock_values;
    uint64_t values_left; /* not yet given */
    uint64_t last, min_delta;
    bool is_first;
    const uint8_t *widths; /* of the block's miniblocks to come */
    size_t widths_left;
    const uint8_t *packed;
    unsigned width;
    size_t position, packed_count; /* within the current miniblock */
} tarn_delta;

MUST_USE tarn_status tarn_delta_start(tarn_delta *delta, tarn_cursor data, tarn_isa isa, tarn_error *err);

/* Values of 4 or 8 bytes, which wrap at that width. */
MUST_USE tarn_status tarn_delta_read(tarn_delta *delta, size_t count, size_t bytes, void *out,
                                     tarn_error *err);

/* The bytes after the last value of a stream that was just started. */
MUST_USE tarn_status tarn_delta_find_end(const tarn_delta *delta, tarn_cursor *out, tarn_error *err);
