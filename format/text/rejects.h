/* The file of rows that were passed over: CSV with the columns file, line, column, reason and text, or JSON
 * Lines with those keys if its name ends in .json or .jsonl. */
#pragma once

#include "text/parser.h"

MUST_USE tarn_status tarn_rejects_create(const tarn_env *env, const char *path, tarn_output **out,
                                         tarn_error *err);

/* Appends the lines for the bad rows of a reader's chunk, which are in order. */
MUST_USE tarn_status tarn_rejects_format(const tarn_text_reader *reader, const char *path, tarn_buffer *out,
                                         tarn_error *err);
