/* Time zones, from the system's database ($TZDIR, else /usr/share/zoneinfo) or a fixed offset. A zone is
 * immutable and may be shared by threads. Wherever one is passed, NULL means UTC. */
#pragma once

#include "core/calendar.h"
#include "core/name_map.h"

typedef struct tarn_time_zone tarn_time_zone;

const tarn_time_zone *tarn_time_zone_utc(void);

/* Takes what Java takes: "Europe/Paris", "UTC", "Z", "+02:00", "-8", "GMT+1", "PST". The zone lives in
 * `arena`. An unknown name is TARN_INVALID, of class INVALID_TIMEZONE. */
MUST_USE tarn_status tarn_time_zone_load(tarn_arena *arena, const char *name, size_t length,
                                         const tarn_time_zone **out, tarn_error *err);

/* Whether `name` is UTC or an offset from it, in any of the spellings above; if so, its seconds east. */
bool tarn_time_zone_parse_offset(const char *name, size_t length, int32_t *out);

const char *tarn_time_zone_name(const tarn_time_zone *zone);
bool tarn_time_zone_is_fixed(const tarn_time_zone *zone); /* one offset at all times */

/* Seconds east of UTC at an instant, given in seconds since 1970. */
int32_t tarn_time_zone_offset(const tarn_time_zone *zone, int64_t utc_seconds);

/* What to subtract from a wall-clock time to get its instant. As in Java, a time that occurs twice is the
 * earlier instant, and one that is skipped moves forward by the length of the gap. */
int32_t tarn_time_zone_local_offset(const tarn_time_zone *zone, int64_t local_seconds);

/* "CEST"; the name, for a zone that has no abbreviations. */
const char *tarn_time_zone_abbreviation(const tarn_time_zone *zone, int64_t utc_seconds);

/* Between instants and wall clocks, in microseconds. Within a day of the ends of the range they wrap. */
static inline int64_t tarn_utc_to_local(const tarn_time_zone *zone, int64_t micros) {
    int64_t offset = tarn_time_zone_offset(zone, tarn_floor_div(micros, TARN_MICROS_PER_SECOND));
    return (int64_t)((uint64_t)micros + (uint64_t)(offset * TARN_MICROS_PER_SECOND));
}

static inline int64_t tarn_local_to_utc(const tarn_time_zone *zone, int64_t micros) {
    int64_t offset = tarn_time_zone_local_offset(zone, tarn_floor_div(micros, TARN_MICROS_PER_SECOND));
    return (int64_t)((uint64_t)micros - (uint64_t)(offset * TARN_MICROS_PER_SECOND));
}

/* The session's zone, and those that the data has named so far, each loaded once. One thread at a time.
 * Start with `{.session = zone, .arena = {.budget = budget}}`; nothing is allocated until a zone is named. */
typedef struct {
    const tarn_time_zone *session;
    tarn_arena arena;
    tarn_name_map named;
} tarn_zones;

/* Like tarn_time_zone_load. The zone lasts until `done`. */
MUST_USE tarn_status tarn_zones_find(tarn_zones *zones, const char *name, size_t length,
                                     const tarn_time_zone **out, tarn_error *err);
void tarn_zones_done(tarn_zones *zones);
