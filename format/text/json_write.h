/* Appends JSON text to a buffer. */
#pragma once

#include "core/vector.h"

/* A quoted, escaped string. Bytes that are not UTF-8 become U+FFFD, since JSON cannot hold them. */
MUST_USE tarn_status tarn_json_write_string(tarn_buffer *out, const char *text, size_t length,
                                            tarn_error *err);

MUST_USE static inline tarn_status tarn_json_write_text(tarn_buffer *out, const char *text, tarn_error *err) {
    return tarn_json_write_string(out, text, strlen(text), err);
}

/* Values as docs/loading.md gives them: decimals with their whole scale, binary as base64, timestamps in UTC,
 * maps as objects, null fields written out. */
MUST_USE tarn_status tarn_json_write_value(tarn_buffer *out, const tarn_type *flat_type,
                                           const tarn_value *value, tarn_error *err);
MUST_USE tarn_status tarn_json_write_row(tarn_buffer *out, const tarn_vector *v, size_t row, tarn_error *err);

/* The same with other conventions. */
typedef struct {
    bool skips_null_fields;
    /* NULL, or what writes each flat value that is not null. */
    tarn_status (*write_value)(void *context, tarn_buffer *out, const tarn_type *type,
                               const tarn_value *value, tarn_error *err);
    void *context;
    /* NULL, or what writes map keys in place of `write_value`. */
    tarn_status (*write_key)(void *context, tarn_buffer *out, const tarn_type *type, const tarn_value *value,
                             tarn_error *err);
} tarn_json_style;

MUST_USE tarn_status tarn_json_write_styled(tarn_buffer *out, const tarn_vector *v, size_t row,
                                            const tarn_json_style *style, tarn_error *err);
