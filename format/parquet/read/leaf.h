/* Reads the rows of one leaf in one row group, forward only. Nothing is read or decoded until rows are asked
 * for, and then only the pages that hold them. */
#pragma once

#include "parquet/read/dictionary.h"
#include "parquet/read/projection.h"

/* What the leaves of one cursor share. */
typedef struct {
    tarn_page_source source;
    tarn_decode_scratch scratch;
    size_t row_group;
    uint32_t levels[TARN_BATCH_ROWS + TARN_UNPACK_GROUP];
    uint32_t value_picks[TARN_BATCH_ROWS];
} tarn_leaf_context;

typedef enum {
    TARN_KEEP_NO_CODES,
    TARN_KEEP_TEXT_CODES,
    TARN_KEEP_FEW_CODES, /* of text, and of any dictionary that is small beside the row group */
} tarn_code_policy;

typedef struct {
    tarn_leaf_context *context;
    const tarn_projected_leaf *projected;
    const tarn_parquet_leaf *stored;
    tarn_page_stream pages;
    tarn_dictionary dictionary;
    bool is_begun; /* the dictionary, if any, has been passed */
    bool was_read; /* in this row group */

    /* The current page. */
    uint64_t row;     /* the next one, within the row group */
    size_t page_left; /* levels not yet consumed */
    size_t page_number;
    tarn_buffer plain, repacked[2];
    tarn_rle definitions, repetitions;
    tarn_value_decoder values;
    tarn_buffer lookahead; /* repetition levels decoded to find where a row ends */
    size_t lookahead_used;

    /* The result of the last read. Values are packed, without nulls, until it ends. */
    tarn_buffer data, codes, nulls;
    size_t value_count;
    size_t first_borrowed; /* from this value on, text may point into the current page */
    bool is_coded;         /* all values so far are in `codes` */
    bool has_null_flags;
    tarn_buffer definition_levels, repetition_levels; /* if the projection keeps them; a byte each */
    tarn_vector vector;
} tarn_leaf_reader;

void tarn_leaf_init(tarn_leaf_reader *leaf, tarn_leaf_context *context, tarn_budget *budget);
void tarn_leaf_done(tarn_leaf_reader *leaf);

/* Moves to the start of the context's row group. */
MUST_USE tarn_status tarn_leaf_start(tarn_leaf_reader *leaf, const tarn_projected_leaf *projected,
                                     tarn_error *err);

/* Loads the dictionary, if there is one. */
MUST_USE tarn_status tarn_leaf_begin(tarn_leaf_reader *leaf, tarn_error *err);

/* Sets `vector` to rows `first_row + picks[i]`, or without `picks` to `count` rows from `first_row` on. A
 * leaf inside a list takes no `picks`. */
MUST_USE tarn_status tarn_leaf_read(tarn_leaf_reader *leaf, uint64_t first_row, const uint32_t *picks,
                                    size_t count, tarn_code_policy policy, tarn_error *err);

/* Adds the column, the row group and the file to an error's message. */
tarn_status tarn_leaf_error_place(const tarn_leaf_reader *leaf, tarn_status status, tarn_error *err);
