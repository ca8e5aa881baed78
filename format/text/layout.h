/* What the start of a file says about all of it. */
#pragma once

#include "text/csv_tokens.h"
#include "text/options.h"

#define TARN_ENCODING_ADVICE \
    "name the encoding with the option `encoding`, such as 'windows-1252', 'UTF-16' or 'GBK'"

typedef enum {
    TARN_JSON_LINES,
    TARN_JSON_OBJECTS, /* one after another, over any number of lines */
    TARN_JSON_IN_ARRAY,
} tarn_json_framing;

typedef struct {
    bool is_empty, is_packed, has_header;
    size_t data_offset;   /* of the first record, in the text */
    size_t skipped_lines; /* above the header */
    size_t record_bytes;  /* an estimate */
    tarn_json_framing framing;
    tarn_csv_dialect dialect;
    size_t width;       /* columns; records may have more fields, if those are empty */
    const char **names; /* of the columns, if there is a header; all different, none empty */
    /* To know the header again where files were joined end to end. The length is 0 for a single column. */
    size_t header_length;
    uint64_t header_hash;
    char header_start;
} tarn_text_layout;

typedef struct {
    const tarn_text_options *options;
    const char *path;
    const tarn_type *schema, *target; /* either may be NULL */
    const char *text;                 /* padded; ends with a line end */
    size_t size;
    tarn_isa isa;
    tarn_arena *arena;
    tarn_error *err;
} tarn_text_head;

/* Both start reading at `out->data_offset`. */
MUST_USE tarn_status tarn_csv_find_layout(const tarn_text_head *head, tarn_text_layout *out);
MUST_USE tarn_status tarn_json_find_layout(const tarn_text_head *head, tarn_text_layout *out);

/* The offset after the line that holds `offset`, in text that ends with a line end. */
static inline size_t tarn_next_line(const char *text, size_t size, size_t offset) {
    while (offset < size && text[offset] != '\n' && text[offset] != '\r') offset++;
    if (offset + 1 < size && text[offset] == '\r' && text[offset + 1] == '\n') offset++;
    return MIN(offset + 1, size);
}

/* CR and LF together count once. */
static inline size_t tarn_count_lines(const char *text, size_t size) {
    size_t count = size && (text[0] == '\n' || text[0] == '\r');
    for (size_t i = 1; i < size; i++)
        count += (text[i] == '\r') | ((text[i] == '\n') & (text[i - 1] != '\r'));
    return count;
}
