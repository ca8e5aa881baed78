/* Cuts one file into chunks of whole records. One thread at a time. */
#pragma once

#include "text/byte_stream.h"
#include "text/input.h"

typedef struct {
    tarn_buffer buffer;
    const char *text; /* within `buffer`; ends with a line end, unless it is the middle of a JSON document */
    size_t size;
    size_t file;
    uint64_t offset;       /* of `text`, in the file's text */
    uint64_t line;         /* of `text`, from 1; 0 unless the splitter counts lines */
    uint64_t stored_bytes; /* read from the file for this chunk */
    bool is_first, is_last;
} tarn_text_chunk;

/* Zeroed is closed. */
typedef struct {
    const tarn_text_input *input;
    size_t file;
    tarn_file *owned;
    tarn_byte_stream *stream; /* NULL once the last chunk is out */
    tarn_buffer rest;         /* the start of the next record */
    uint64_t offset, lines;
    bool counts_lines;
} tarn_text_splitter;

MUST_USE tarn_status tarn_text_splitter_open(tarn_text_splitter *splitter, const tarn_text_input *input,
                                             size_t file, tarn_error *err);
void tarn_text_splitter_close(tarn_text_splitter *splitter);

/* Reuses the chunk's buffer, whose budget is set. Closes the splitter after the last chunk. */
MUST_USE tarn_status tarn_text_splitter_next(tarn_text_splitter *splitter, tarn_text_chunk *chunk,
                                             tarn_error *err);

/* The line, from 1, at an offset in a file's text. It reads the file up to there. */
MUST_USE tarn_status tarn_text_line_at(const tarn_text_input *input, size_t file, uint64_t offset,
                                       uint64_t *out, tarn_error *err);

/* Reads the start of a file. Names in the layout live in `arena`. */
MUST_USE tarn_status tarn_text_find_layout(const tarn_text_input *input, size_t file, tarn_arena *arena,
                                           tarn_text_layout *out, tarn_error *err);
