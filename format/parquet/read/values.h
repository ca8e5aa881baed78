/* Decodes the values of one page, in any encoding, to raw values (see convert.h) or dictionary codes. */
#pragma once

#include "parquet/read/convert.h"
#include "parquet/read/delta.h"
#include "parquet/read/rle.h"

/* The next `span` values, at most TARN_BATCH_ROWS, of which `count` are wanted: all if `count == span`, and
 * else those at `picks[i] - base`. */
typedef struct {
    size_t span, count;
    const uint32_t *picks;
    uint32_t base;
} tarn_selection;

/* Room to work in, shared by the decoders of one thread. */
typedef struct {
    tarn_isa isa;
    tarn_arena arena; /* text that no page holds; reset for each window */
    union {
        uint32_t numbers[2][TARN_BATCH_ROWS + 2 * TARN_UNPACK_GROUP];
        uint64_t wide[TARN_BATCH_ROWS];
    };
} tarn_decode_scratch;

typedef struct {
    tarn_encoding encoding; /* RLE_DICTIONARY for both kinds of dictionary page */
    tarn_physical_type physical;
    size_t width;
    tarn_cursor data;
    size_t stream_bytes; /* BYTE_STREAM_SPLIT: from one stream to the next */
    tarn_rle runs;
    tarn_delta deltas, prefixes;
    tarn_buffer previous; /* DELTA_BYTE_ARRAY: the last value. Its owner sets the budget and frees it */
} tarn_value_decoder;

/* `data` is padded and borrowed; text may point into it. */
MUST_USE tarn_status tarn_values_start(tarn_value_decoder *decoder, const tarn_parquet_leaf *leaf,
                                       tarn_encoding encoding, tarn_cursor data, tarn_isa isa,
                                       tarn_error *err);

/* Codes need room for TARN_UNPACK_GROUP more, and are not checked against the dictionary. */
MUST_USE tarn_status tarn_values_read(tarn_value_decoder *decoder, tarn_selection selection, void *out,
                                      tarn_decode_scratch *scratch, tarn_error *err);
