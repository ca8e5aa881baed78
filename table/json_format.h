/* Writing the log's JSON from templates. */
#pragma once

#include "text/json_tree.h"

/* Appends `format`, followed by a NUL that `size` does not count. `%s` and `%.*s` become quoted strings (or
 * `null` for NULL), `%d` a boolean, and `%` PRId64 an integer. Nothing else may follow a `%`. */
MUST_USE PRINTF_LIKE(3) tarn_status
    tarn_json_format(tarn_buffer *out, tarn_error *err, const char *format, ...);

/* Appends a comma, unless an object or array has just been opened. */
MUST_USE tarn_status tarn_json_separate(tarn_buffer *out, tarn_error *err);

/* Appends a member's key, after a comma if one is needed. */
MUST_USE tarn_status tarn_json_key(tarn_buffer *out, const char *key, tarn_error *err);

/* Copies a string member into `arena`. An absent one is NULL, or if `required` TARN_CORRUPT. */
MUST_USE tarn_status tarn_json_member_text(tarn_arena *arena, const tarn_json *object, const char *key,
                                           bool required, const char **out, tarn_error *err);

static inline int64_t tarn_json_member_integer(const tarn_json *object, const char *key, int64_t otherwise) {
    tarn_json_int64(tarn_json_get(object, key), &otherwise);
    return otherwise;
}
