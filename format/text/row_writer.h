/* Batches as text for programs: given the schema, it reads back to the same values. */
#pragma once

#include "core/vector.h"

typedef enum {
    /* Null is an empty field and the empty string is "". Nested values are JSON, and binary is base64. */
    TARN_ROWS_CSV,
    TARN_ROWS_TSV,  /* the same, with tabs */
    TARN_ROWS_JSON, /* one array of objects */
    TARN_ROWS_JSON_LINES,
} tarn_row_format;

/* Start with `{.format = f, .schema = s}`; it owns nothing. Each call appends to `out`, which the
 * caller may empty between calls. */
typedef struct {
    tarn_row_format format;
    const tarn_type *schema; /* a struct */
    uint64_t rows;           /* written so far */
} tarn_row_writer;

MUST_USE tarn_status tarn_row_writer_begin(tarn_row_writer *writer, tarn_buffer *out, tarn_error *err);
MUST_USE tarn_status tarn_row_writer_add(tarn_row_writer *writer, const tarn_batch *batch, tarn_buffer *out,
                                         tarn_error *err);
MUST_USE tarn_status tarn_row_writer_end(tarn_row_writer *writer, tarn_buffer *out, tarn_error *err);

/* Appends text, in quotes if it would not read back the same without. */
MUST_USE tarn_status tarn_csv_write_field(tarn_buffer *out, const char *text, size_t length, char separator,
                                          tarn_error *err);
