/* How text is to be read: Spark's options, and a few of Tarn's own. */
#pragma once

#include "text/date_pattern.h"

typedef enum { TARN_TEXT_CSV, TARN_TEXT_JSON, TARN_TEXT_LINES } tarn_text_format;

/* Spark's names, in any letter case. One that is unknown or not supported is an error. */
typedef struct {
    const char *key, *value;
} tarn_text_option;

typedef enum { TARN_UNSAID, TARN_SAID_NO, TARN_SAID_YES } tarn_said;

/* What is NULL or 0 was not given, unless a comment says otherwise. */
typedef struct {
    tarn_text_format format;
    bool detect; /* what is not given is found out, rather than left to Spark's default */
    const char *separator;
    char quote; /* 0: quotes are ordinary characters */
    char escape, comment;
    char decimal_mark;
    tarn_said header, multi_line, skip_totals, skip_units, skip_headers;
    bool infer_types, trim_start, trim_end, drop_bad_rows, keep_null_fields;
    int64_t skip_lines; /* -1 if not given */
    const char *encoding;
    const char *null_text, *nan_text, *infinity_text, *negative_infinity_text;
    const tarn_date_pattern *date_pattern, *timestamp_pattern, *timestamp_ntz_pattern;
    const tarn_time_zone *zone;
    bool fails_fast;   /* the mode FAILFAST was asked for */
    bool for_function; /* of SQL, which like Spark rounds decimals and lets the last of two keys count */
    bool for_writing;
    /* NULL, or a given schema, folders' columns included, outside which JSON may have no value. */
    const tarn_type *only_keys;
} tarn_text_options;

tarn_text_options tarn_text_options_default(tarn_text_format format, bool detect, const tarn_time_zone *zone);

static inline bool tarn_text_options_have_patterns(const tarn_text_options *options) {
    return options->date_pattern || options->timestamp_pattern || options->timestamp_ntz_pattern;
}

/* Borrows the option's value. */
MUST_USE tarn_status tarn_text_options_set(tarn_text_options *options, tarn_text_option option,
                                           tarn_arena *arena, tarn_error *err);
