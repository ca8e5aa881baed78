/* What passes and the parsers of each format share. */
#pragma once

#include "core/column.h"
#include "text/json_tree.h"
#include "text/splitter.h"

typedef struct {
    uint32_t start, end; /* of the record, in its chunk */
    const char *column;  /* may be NULL */
    const char *error_class, *reason;
} tarn_bad_row;

struct tarn_text_reader {
    tarn_text_pass *pass;
    tarn_text_input *input;
    const bool *wanted; /* columns to convert */
    tarn_error *err;

    tarn_text_splitter splitter; /* of a file that this reader has to itself */
    tarn_text_chunk chunk;
    uint64_t piece;
    bool has_piece;
    tarn_arena chunk_arena, batch_arena;
    tarn_cell_reader cells;

    tarn_buffer records; /* of the chunk, in the parser's own form */
    size_t record_count, next_record;
    TARN_LIST(tarn_bad_row) bad_rows; /* of the chunk */
    uint64_t blank_rows;

    tarn_csv_tokens tokens;
    tarn_json_parser *json;
    tarn_rows json_rows;
};

typedef struct {
    /* The length of the whole records with which the text starts. */
    size_t (*whole_records)(const tarn_text_layout *layout, const char *text, size_t size);
    /* Finds the records of the reader's chunk. */
    tarn_status (*split)(tarn_text_reader *reader);
    /* Adds their evidence to a tree that lives in `arena`. */
    tarn_status (*observe)(tarn_text_reader *reader, tarn_text_field *root, tarn_arena *arena);
    /* Converts `count` records from `next_record` on, and marks those that are bad. */
    tarn_status (*convert)(tarn_text_reader *reader, size_t count, tarn_vector *columns, uint8_t *is_bad);
} tarn_text_parser;

extern const tarn_text_parser tarn_csv_parser, tarn_json_records_parser;

static inline const tarn_text_parser *tarn_text_parser_of(const tarn_text_input *input) {
    return input->options.format == TARN_TEXT_JSON ? &tarn_json_records_parser : &tarn_csv_parser;
}

static inline const tarn_text_file *tarn_text_reader_file(const tarn_text_reader *reader) {
    return &reader->input->files[reader->chunk.file];
}

/* Notes a bad row of the chunk, once at most. Its reason lives in `chunk_arena`; NULL means that memory was
 * refused. */
MUST_USE tarn_status tarn_text_reader_reject(tarn_text_reader *reader, tarn_bad_row row);

/* Notes a record as bad for not being UTF-8. */
MUST_USE tarn_status tarn_text_reader_reject_encoding(tarn_text_reader *reader, uint32_t start, uint32_t end);

/* Fails if the input's formats are a guess, which a value has just contradicted. */
MUST_USE tarn_status tarn_text_contradict(tarn_text_input *input, tarn_error *err);

/* Ends the guessing with `outcome`, unless another thread has. Returns the outcome that stands. */
static inline tarn_text_guess tarn_text_settle_guess(tarn_text_input *input, tarn_text_guess outcome) {
    tarn_text_guess found = TARN_TYPES_GUESSED;
    return atomic_compare_exchange_strong(&input->guess, &found, outcome) ? outcome : found;
}

/* A tree in `arena` with the evidence of all the input, or of samples. `*complete` says whether they were
 * all. */
MUST_USE tarn_status tarn_text_observe(tarn_text_input *input, bool samples, tarn_arena *arena,
                                       tarn_text_field **out, bool *complete, tarn_error *err);
