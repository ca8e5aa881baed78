/* The hybrid of run-length encoding and bit-packing, for levels, dictionary codes and booleans. Calls return
 * false if the data ends early. The bytes must be padded. */
#pragma once

#include "core/cursor.h"
#include "parquet/read/unpack.h"

typedef struct {
    const uint8_t *at, *end; /* the runs to come */
    unsigned width;          /* up to 32 */
    tarn_isa isa;
    size_t run_left;
    const uint8_t *packed; /* the current run's bits; NULL if it repeats `value` */
    size_t position;       /* within them */
    uint32_t value;
} tarn_rle;

static inline tarn_rle tarn_rle_of(tarn_cursor runs, unsigned width, tarn_isa isa) {
    return (tarn_rle){.at = runs.at, .end = runs.at + runs.left, .width = width, .isa = isa};
}

/* Bare bits, as one run. */
static inline tarn_rle tarn_rle_of_bits(tarn_cursor bits, tarn_isa isa) {
    return (tarn_rle){
        .at = bits.at, .end = bits.at, .width = 1, .isa = isa, .run_left = bits.left * 8, .packed = bits.at};
}

/* `out` has room for TARN_UNPACK_GROUP more. */
MUST_USE bool tarn_rle_read(tarn_rle *rle, size_t count, uint32_t *out);

/* Consumes `span` values, which are numbered from `base`, and gives those at the ascending `picks`. */
MUST_USE bool tarn_rle_pick(tarn_rle *rle, size_t span, const uint32_t *picks, uint32_t base, size_t count,
                            uint32_t *out);

/* For a width of 1: gives the values as bits, and zeroes up to a whole word. `out` has room for one more
 * word. */
MUST_USE bool tarn_rle_read_bits(tarn_rle *rle, size_t count, uint64_t *out);

/* Consumes `count` values if they are all `value` and that is cheap to see. */
bool tarn_rle_skip_repeats(tarn_rle *rle, size_t count, uint32_t value);
