/* Encodes one leaf of one row group. Values are staged until they fill a page; chunk.c then frames what
 * numbers.c or strings.c makes of them. */
#pragma once

#include "parquet/codec.h"
#include "parquet/sketch.h"
#include "parquet/write/dictionary.h"
#include "parquet/write/shred.h"

#define TARN_ENCODING_COUNT (TARN_ENCODING_BYTE_STREAM_SPLIT + 1)

/* What one thread needs while it encodes, whatever the column. */
typedef struct {
    tarn_codecs codecs;
    tarn_arena scratch, fetched;
    tarn_buffer page, compressed, codes, spare;
} tarn_write_lane;

typedef struct {
    uint64_t offset; /* from the first data page */
    uint64_t first_row;
    uint32_t size; /* with the header */
    tarn_bounds bounds;
} tarn_page_record;

/* A finished chunk, but for its place in a file. */
typedef struct {
    tarn_codec codec;
    uint32_t encodings;                        /* a bit for each one used, for values or levels */
    uint32_t page_counts[TARN_ENCODING_COUNT]; /* of data pages; all 0 if unknown */
    uint64_t uncompressed_bytes;
    tarn_bounds bounds;
} tarn_chunk_facts;

typedef struct {
    tarn_chunk_facts facts;
    tarn_buffer dictionary_page, data_pages, column_index, bloom_filter;
    TARN_LIST(tarn_page_record) pages;
    tarn_sketch sketch;
} tarn_encoded_chunk;

typedef struct {
    size_t rows, slots, values;
    size_t bytes;            /* about what the values would take as PLAIN */
    size_t dictionary_count; /* the entries that earlier pages use */
    tarn_bounds bounds;
} tarn_staged_page;

typedef struct {
    const tarn_parquet_layout *layout;
    const tarn_leaf_layout *leaf;
    tarn_encoded_chunk encoded;
    tarn_arena arena;      /* for the page records */
    uint64_t rows, values; /* in finished pages */

    tarn_encoding encoding;
    bool decided;           /* whether a sample has confirmed `encoding` */
    unsigned untried_pages; /* of those to come, the packed ones that Snappy will only store */
    tarn_write_dictionary dictionary;

    tarn_staged_page page;
    tarn_buffer definitions, repetitions;
    tarn_buffer numbers;      /* int64_t: integers, the bits of floats, or the lengths of strings */
    tarn_buffer text, codes;  /* of strings: without a dictionary, and with one */
    tarn_buffer bloom_hashes; /* uint64_t */

    /* For the bounds of pages: the dictionary's strings as uint64_t that sort as they do, or tie. */
    tarn_buffer heads;
    size_t shared_prefix;
} tarn_chunk_encoder;

void tarn_write_lane_init(tarn_write_lane *lane, const tarn_env *env);
void tarn_write_lane_done(tarn_write_lane *lane);

void tarn_chunk_init(tarn_chunk_encoder *chunk, const tarn_parquet_layout *layout,
                     const tarn_leaf_layout *leaf);
void tarn_chunk_reset(tarn_chunk_encoder *chunk); /* for the next row group; keeps the memory */
void tarn_chunk_done(tarn_chunk_encoder *chunk);

MUST_USE tarn_status tarn_chunk_append(tarn_chunk_encoder *chunk, tarn_write_lane *lane,
                                       const tarn_vector *column, size_t rows, tarn_error *err);

/* Completes `encoded`. */
MUST_USE tarn_status tarn_chunk_seal(tarn_chunk_encoder *chunk, tarn_write_lane *lane, tarn_error *err);

/* What it holds, counted before compression. */
size_t tarn_chunk_raw_bytes(const tarn_chunk_encoder *chunk);

/* For numbers.c and strings.c. */

/* How many values a full row group would have, going by the staged page. */
double tarn_chunk_expected_values(const tarn_chunk_encoder *chunk);

/* Whether the dictionary, with the staged page's values in it, has stopped paying its way. */
bool tarn_chunk_dictionary_is_spent(const tarn_chunk_encoder *chunk);

/* Leaves the dictionary to the finished pages, and goes on in `encoding`. */
void tarn_chunk_drop_dictionary(tarn_chunk_encoder *chunk, tarn_encoding encoding);

/* Appends a page's dictionary codes, which are followed by room for 7 more. */
MUST_USE tarn_status tarn_chunk_encode_codes(const tarn_chunk_encoder *chunk, uint32_t *codes,
                                             tarn_buffer *out, tarn_error *err);

/* Each kind of value has these. `stage` adds at least one value to the page; `encode` sets the page's min,
 * max and NaN count, settles the encoding, and appends the values to the lane's page; `encode_dictionary`
 * appends the entries there. */
MUST_USE tarn_status tarn_numbers_stage(tarn_chunk_encoder *chunk, const tarn_shredded *in, tarn_error *err);
MUST_USE tarn_status tarn_numbers_encode(tarn_chunk_encoder *chunk, tarn_write_lane *lane, bool is_last,
                                         tarn_error *err);
MUST_USE tarn_status tarn_numbers_encode_dictionary(tarn_chunk_encoder *chunk, tarn_write_lane *lane,
                                                    tarn_error *err);

size_t tarn_strings_bytes(const tarn_shredded *in);
MUST_USE tarn_status tarn_strings_stage(tarn_chunk_encoder *chunk, tarn_write_lane *lane,
                                        const tarn_shredded *in, size_t bytes, tarn_error *err);
MUST_USE tarn_status tarn_strings_encode(tarn_chunk_encoder *chunk, tarn_write_lane *lane, bool is_last,
                                         tarn_error *err);
MUST_USE tarn_status tarn_strings_encode_dictionary(tarn_chunk_encoder *chunk, tarn_write_lane *lane,
                                                    tarn_error *err);

/* In chunk_index.c: these fill in `encoded.column_index` and `encoded.bloom_filter`. */
MUST_USE tarn_status tarn_chunk_write_column_index(tarn_chunk_encoder *chunk, tarn_error *err);
MUST_USE tarn_status tarn_chunk_write_bloom_filter(tarn_chunk_encoder *chunk, tarn_write_lane *lane,
                                                   tarn_error *err);
