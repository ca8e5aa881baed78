/* Spark's datetime patterns, such as "dd/MM/yyyy HH:mm", with English names. */
#pragma once

#include "core/value_text.h"

/* Immutable, so threads may share one. */
typedef struct tarn_date_pattern tarn_date_pattern;

/* Some letters, such as E and Q, serve only for printing, and are refused if `for_parsing`. */
MUST_USE tarn_status tarn_date_pattern_compile(tarn_arena *arena, const char *text, size_t length,
                                               bool for_parsing, const tarn_date_pattern **out,
                                               tarn_error *err);

/* The whole text must match. Fields that the pattern lacks are those of 1970-01-01 00:00:00. */
bool tarn_date_pattern_parse(const tarn_date_pattern *pattern, const char *text, size_t length,
                             tarn_timestamp_parts *out);

/* Appends the instant `micros` as the clocks of `zone` show it. */
MUST_USE tarn_status tarn_date_pattern_write(const tarn_date_pattern *pattern, int64_t micros,
                                             const tarn_time_zone *zone, tarn_buffer *out, tarn_error *err);

bool tarn_date_pattern_is_day_first(const tarn_date_pattern *pattern); /* the day comes before the month */

/* Whole names; the first three letters are the short ones. Months count from 0, weekdays from Monday. */
extern const char *const tarn_month_names[12], *const tarn_weekday_names[7];
