/* The pages of one column chunk: reads ahead, parses headers, checks checksums and decompresses. */
#pragma once

#include "parquet/codec.h"
#include "parquet/read/footer.h"

/* What the page streams of one thread share. */
typedef struct {
    const tarn_parquet_reader *reader;
    tarn_file *file;
    size_t read_ahead;
    tarn_codecs codecs;
    tarn_parquet_counters counters;
} tarn_page_source;

typedef struct {
    tarn_page_type type;
    uint32_t header_bytes, stored_bytes, plain_bytes;
    uint32_t values; /* nulls included */
    tarn_encoding encoding, definition_encoding, repetition_encoding;
    uint32_t definition_bytes, repetition_bytes; /* V2: they come first, uncompressed */
    bool is_compressed, has_crc;
    uint32_t crc;
} tarn_page_header;

typedef struct {
    uint64_t offset, first_row;
    uint32_t size;
} tarn_page_location;

typedef struct {
    tarn_page_source *source;
    tarn_parquet_chunk chunk;
    uint64_t rows;
    uint64_t offset;   /* of the next page */
    size_t data_pages; /* how many lie before it */
    tarn_buffer input; /* the file's bytes from `input_offset` on */
    uint64_t input_offset;
    tarn_buffer locations; /* the offset index, once loaded */
} tarn_page_stream;

void tarn_pages_init(tarn_page_stream *pages, tarn_page_source *source, tarn_budget *budget);
void tarn_pages_done(tarn_page_stream *pages);

/* Moves to the start of a chunk, and reads nothing. */
MUST_USE tarn_status tarn_pages_start(tarn_page_stream *pages, size_t row_group, size_t leaf,
                                      tarn_error *err);

/* Describes the first read of a stream that was just started, so that those of many can go as one batch. */
MUST_USE tarn_status tarn_pages_plan_read(tarn_page_stream *pages, tarn_read *out, tarn_error *err);

static inline bool tarn_pages_ended(const tarn_page_stream *pages) {
    return pages->offset >= pages->chunk.pages.offset + pages->chunk.pages.size;
}

static inline bool tarn_pages_next_is_at_hand(const tarn_page_stream *pages) {
    return pages->offset - pages->input_offset < pages->input.size;
}

static inline bool tarn_page_holds_data(const tarn_page_header *header) {
    return header->type == TARN_PAGE_DATA || header->type == TARN_PAGE_DATA_V2;
}

/* The next page's header. This and all below end the life of the last page's bytes. */
MUST_USE tarn_status tarn_pages_peek(tarn_page_stream *pages, tarn_page_header *out, tarn_error *err);
void tarn_pages_skip(tarn_page_stream *pages, const tarn_page_header *header);

/* Moves past the page, and gives its padded bytes: V2's levels, then the rest. They lie in `plain` if they
 * had to be decompressed, and else among the bytes that were read. */
MUST_USE tarn_status tarn_pages_load(tarn_page_stream *pages, const tarn_page_header *header,
                                     tarn_buffer *plain, tarn_cursor *levels, tarn_cursor *body,
                                     tarn_error *err);

/* The offset index; `*count` is 0 if there is none. It leaves the last page's bytes alone. */
MUST_USE tarn_status tarn_pages_locations(tarn_page_stream *pages, const tarn_page_location **out,
                                          size_t *count, tarn_error *err);

/* If the offset index puts `row` in a page after the next, moves there and sets `*first_row` to its first. */
MUST_USE tarn_status tarn_pages_jump(tarn_page_stream *pages, uint64_t row, uint64_t *first_row, bool *jumped,
                                     tarn_error *err);
