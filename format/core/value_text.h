/* Values of flat types to and from text. Text is never NUL-terminated, and needs no padding. */
#pragma once

#include "core/time_zone.h"
#include "core/value.h"

/* ---- Reading, as Spark's ANSI CAST from a string does: white space around the value is ignored ---- */

typedef enum {
    TARN_PARSED,
    TARN_MALFORMED,
    TARN_OUT_OF_RANGE,    /* well formed, but too large for the type */
    TARN_PARSE_NO_MEMORY, /* only when a timestamp names a time zone */
} tarn_parse_result;

tarn_parse_result tarn_parse_boolean(const char *text, size_t length, bool *out);
tarn_parse_result tarn_parse_integer(const char *text, size_t length, int64_t *out); /* no fraction */
tarn_parse_result tarn_parse_double(const char *text, size_t length, double *out);
tarn_parse_result tarn_parse_float(const char *text, size_t length, float *out);
tarn_parse_result tarn_parse_date(const char *text, size_t length, int32_t *out);
tarn_parse_result tarn_parse_time(const char *text, size_t length, int64_t *nanos);

/* Rounds half up to `scale`. `rounded`, which may be NULL, tells whether that dropped a nonzero digit. */
tarn_parse_result tarn_parse_decimal(const char *text, size_t length, int precision, int scale,
                                     tarn_i128 *out, bool *rounded);

/* INTERVAL '1-2' YEAR TO MONTH or just 1-2, in the type's own units; "1 day 2 hours" for TARN_INTERVAL. */
tarn_parse_result tarn_parse_interval(const tarn_type *type, const char *text, size_t length,
                                      tarn_value *out);

/* Any flat type, intervals in their SQL forms too. A string or binary value borrows the text. `zones` gives
 * the zone of a TIMESTAMP that names none; it may be NULL for UTC and offsets alone. */
tarn_parse_result tarn_value_parse(const tarn_type *type, const char *text, size_t length, tarn_zones *zones,
                                   tarn_value *out);

/* A timestamp as it is written, for callers that must know what the text held. */
typedef struct {
    int32_t days;
    int64_t nanos; /* since midnight */
    bool has_date, has_time, has_offset;
    int32_t offset;        /* seconds east of UTC */
    const char *zone_name; /* within the text; NULL unless it names a zone that is not an offset */
    size_t zone_length;
} tarn_timestamp_parts;

tarn_parse_result tarn_parse_timestamp_parts(const char *text, size_t length, tarn_timestamp_parts *out);

/* The value of a timestamp `type`. TIMESTAMP_NTZ ignores the zone; digits beyond the type's are cut. */
tarn_parse_result tarn_timestamp_from_parts(const tarn_type *type, const tarn_timestamp_parts *parts,
                                            tarn_zones *zones, int64_t *out);

/* ---- Writing. Each function returns the length, and needs room for TARN_VALUE_TEXT_BYTES ---- */

#define TARN_VALUE_TEXT_BYTES 128

typedef enum {
    /* Spark's CAST to a string: 1.0E10, 2026-01-31 08:00:00.25 in the given zone. */
    TARN_TEXT_CAST,
    /* For programs, as in Tarn's JSON but without quotes: 10000000000.0, 2026-01-31T08:00:00.25Z. */
    TARN_TEXT_EXCHANGE,
} tarn_text_style;

size_t tarn_format_integer(int64_t value, char *out);
size_t tarn_format_decimal(tarn_i128 unscaled, int scale, char *out); /* every digit of the scale */
size_t tarn_format_double(double value, tarn_text_style style, char *out);
size_t tarn_format_float(float value, tarn_text_style style, char *out);
size_t tarn_format_date(int32_t days, char *out);
size_t tarn_format_time(int64_t nanos, char *out);
size_t tarn_format_timestamp(const tarn_type *type, int64_t value, tarn_text_style style,
                             const tarn_time_zone *zone, char *out);
size_t tarn_format_interval(const tarn_type *type, const tarn_value *value, char *out);

/* A value, not null, of any flat type but string and binary. */
size_t tarn_value_format(const tarn_type *type, const tarn_value *value, tarn_text_style style,
                         const tarn_time_zone *zone, char *out);

/* Appends a value of any flat type. Null is "NULL"; binary is its bytes, or base64 in the exchange style. */
MUST_USE tarn_status tarn_value_write(const tarn_type *type, const tarn_value *value, tarn_text_style style,
                                      const tarn_time_zone *zone, tarn_buffer *out, tarn_error *err);

/* ---- Bytes ---- */

/* The length of the longest prefix that is well-formed UTF-8. */
size_t tarn_utf8_valid_prefix(const void *text, size_t length);

static inline bool tarn_utf8_is_valid(const void *text, size_t length) {
    return tarn_utf8_valid_prefix(text, length) == length;
}

/* Writes 1 to 4 bytes, and returns how many. */
size_t tarn_utf8_encode(uint32_t code_point, char *out);

static inline size_t tarn_base64_length(size_t size) {
    return (size + 2) / 3 * 4;
}

/* With padding and without line breaks. Returns tarn_base64_length(size). */
size_t tarn_base64_encode(const void *bytes, size_t size, char *out);

/* `out` needs room for `length / 4 * 3 + 2` bytes. White space is skipped and padding is optional. */
MUST_USE bool tarn_base64_decode(const char *text, size_t length, uint8_t *out, size_t *size);
