/* What the date, time and interval functions share. */
#pragma once

#include "functions/scalar/text.h"
#include "text/date_pattern.h"

/* The zone whose clocks a timestamp argument is read on: the session's, or UTC for TIMESTAMP_NTZ. NULL is
 * UTC. */
static inline const tarn_time_zone *tarn_clock_of(const tarn_call *c, size_t index) {
    const tarn_time_zone *zone = c->query->settings->time_zone;
    if (c->args[index].type->id != TARN_TIMESTAMP) return NULL;
    return tarn_time_zone_is_fixed(zone) && !tarn_time_zone_offset(zone, 0) ? NULL : zone;
}

static inline int64_t tarn_wall_clock(const tarn_time_zone *zone, int64_t micros) {
    return zone ? tarn_utc_to_local(zone, micros) : micros;
}

/* The instant of a wall-clock time; of two, the one that has the offset of the instant `near`. */
int64_t tarn_instant_near(const tarn_time_zone *zone, int64_t local, int64_t near);

/* Adds months, then days, on the clocks of `zone`, then microseconds as they pass. False if it overflows. */
MUST_USE bool tarn_timestamp_add(const tarn_time_zone *zone, int64_t micros, int64_t months, int64_t days,
                                 tarn_i128 passing, int64_t *out);

/* The units of date_trunc, trunc, timestampadd, timestampdiff and extract, from small to large; then the
 * fields that only extract knows. */
typedef enum {
    TARN_PART_UNKNOWN,
    TARN_PART_MICROSECOND,
    TARN_PART_MILLISECOND,
    TARN_PART_SECOND,
    TARN_PART_MINUTE,
    TARN_PART_HOUR,
    TARN_PART_DAY,
    TARN_PART_WEEK,
    TARN_PART_MONTH,
    TARN_PART_QUARTER,
    TARN_PART_YEAR,
    TARN_PART_DAY_OF_YEAR,
    TARN_PART_DAY_OF_WEEK, /* Sunday is 1 */
    TARN_PART_ISO_DAY_OF_WEEK,
    TARN_PART_WEEKDAY, /* Monday is 0 */
    TARN_PART_YEAR_OF_WEEK,
    TARN_PART_EXACT_SECOND, /* with its fraction */
} tarn_date_part;

enum { TARN_TO_TRUNCATE = 1, TARN_TO_ADD = 2, TARN_TO_EXTRACT = 4 }; /* each takes its own spellings */
tarn_date_part tarn_date_part_named(tarn_text name, unsigned purpose);

/* Microseconds in a unit up to a week; months in a larger one. */
int64_t tarn_date_part_size(tarn_date_part unit);

/* For functions whose arguments name time zones or patterns: each is loaded once, or when it changes. */
typedef struct {
    tarn_zones zones;
    tarn_last_text pattern_text;
    tarn_arena pattern_arena;
    const tarn_date_pattern *pattern;
} tarn_datetime_state;

tarn_status tarn_datetime_prepare(tarn_call *c);
void tarn_datetime_release(void *state);
#define TARN_DATETIME_STATE \
    .state_size = sizeof(tarn_datetime_state), .prepare = tarn_datetime_prepare, \
    .release = tarn_datetime_release

MUST_USE tarn_status tarn_arg_zone(tarn_call *c, size_t index, size_t row, const tarn_time_zone **out);
MUST_USE tarn_status tarn_arg_pattern(tarn_call *c, size_t index, size_t row, bool for_parsing,
                                      const tarn_date_pattern **out);

/* Stores a number of days or microseconds, or fails with DATETIME_OVERFLOW if the result's type cannot hold
 * it. */
MUST_USE tarn_status tarn_return_datetime(tarn_call *c, size_t row, tarn_i128 value);
#define TARN_BEYOND_ANY_DATETIME ((tarn_i128)1 << 64)
