/* A file's text from start to end, as UTF-8: unpacked if it is gzip or Zstandard, then converted. */
#pragma once

#include "io/store.h"

/* One thread at a time. */
typedef struct tarn_byte_stream tarn_byte_stream;

/* Borrows `file`. `encoding` is a name that iconv knows, or NULL for UTF-8. */
MUST_USE tarn_status tarn_byte_stream_open(tarn_budget *budget, tarn_file *file, const char *encoding,
                                           tarn_byte_stream **out, tarn_error *err);
void tarn_byte_stream_closep(tarn_byte_stream **stream); /* accepts a pointer to NULL */

/* Appends about `size` bytes to `out`, or fewer and sets `*ended`. */
MUST_USE tarn_status tarn_byte_stream_read(tarn_byte_stream *stream, size_t size, tarn_buffer *out,
                                           bool *ended, tarn_error *err);

bool tarn_byte_stream_is_packed(const tarn_byte_stream *stream);
uint64_t tarn_byte_stream_position(const tarn_byte_stream *stream); /* in the file as stored */
