/* Zones are read from TZif files (RFC 8536): a list of transitions, then a POSIX TZ rule for all later
 * years. */
#include "core/time_zone.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/cursor.h"
#include "core/value_text_scan.h"

#define MAX_OFFSET_SECONDS (18 * 3600)
#define MAX_NAME_BYTES 64
#define MAX_FILE_BYTES (1 << 20)

typedef struct {
    int32_t offset;
    const char *abbreviation;
} period;

/* A day of each year, and a time on the clock that is in force until then. */
typedef struct {
    char kind; /* 'M': a weekday of a month; 'J': 1 to 365, without leap days; else counted from 0 */
    int32_t month, week, day, seconds;
} yearly_moment;

struct tarn_time_zone {
    const char *name;
    size_t count;
    const int64_t *starts;   /* of each transition, ascending */
    const uint8_t *kinds;    /* for each, an index into `periods` */
    const period *periods;   /* the first holds before all transitions */
    period standard, summer; /* from the last transition on */
    bool has_summer;
    yearly_moment summer_start, summer_end;
};

const tarn_time_zone *tarn_time_zone_utc(void) {
    static const tarn_time_zone utc = {.name = "UTC", .standard = {0, "UTC"}};
    return &utc;
}

const char *tarn_time_zone_name(const tarn_time_zone *zone) {
    return zone ? zone->name : "UTC";
}

bool tarn_time_zone_is_fixed(const tarn_time_zone *zone) {
    return !zone || (!zone->count && !zone->has_summer);
}

static int64_t local_seconds_in(const yearly_moment *moment, int32_t year) {
    int64_t days = tarn_days_from_date((tarn_date){year, moment->kind == 'M' ? moment->month : 1, 1});
    if (moment->kind == 'M') {
        int64_t day = tarn_floor_mod(moment->day - tarn_weekday(days) - 1, 7) + 7 * (moment->week - 1);
        days += day < tarn_days_in_month(year, moment->month) ? day : day - 7;
    } else if (moment->kind == 'J') {
        days += moment->day - 1 + (moment->day >= 60 && tarn_is_leap_year(year));
    } else {
        days += moment->day;
    }
    return days * TARN_SECONDS_PER_DAY + moment->seconds;
}

static const period *period_by_rule(const tarn_time_zone *zone, int64_t seconds) {
    if (!zone->has_summer) return &zone->standard;
    int64_t days = tarn_floor_div(seconds + zone->standard.offset, TARN_SECONDS_PER_DAY);
    int32_t year = tarn_date_from_days((int32_t)days).year;
    int64_t start = local_seconds_in(&zone->summer_start, year) - zone->standard.offset;
    int64_t end = local_seconds_in(&zone->summer_end, year) - zone->summer.offset;
    bool summer = start < end ? seconds >= start && seconds < end : seconds >= start || seconds < end;
    return summer ? &zone->summer : &zone->standard;
}

static const period *period_at(const tarn_time_zone *zone, int64_t seconds) {
    if (!zone->count || seconds >= zone->starts[zone->count - 1]) return period_by_rule(zone, seconds);
    if (seconds < zone->starts[0]) return &zone->periods[0];
    size_t low = 0;
    for (size_t span = zone->count; span > 1; span -= span / 2)
        low += zone->starts[low + span / 2] <= seconds ? span / 2 : 0;
    return &zone->periods[zone->kinds[low]];
}

int32_t tarn_time_zone_offset(const tarn_time_zone *zone, int64_t utc_seconds) {
    return zone ? period_at(zone, utc_seconds)->offset : 0;
}

int32_t tarn_time_zone_local_offset(const tarn_time_zone *zone, int64_t local_seconds) {
    if (tarn_time_zone_is_fixed(zone)) return zone ? zone->standard.offset : 0;
    int32_t before = period_at(zone, local_seconds - TARN_SECONDS_PER_DAY)->offset;
    int32_t after = period_at(zone, local_seconds - before)->offset;
    if (after == before) return before;
    bool in_gap = period_at(zone, local_seconds - after)->offset != after;
    return in_gap ? before : after;
}

const char *tarn_time_zone_abbreviation(const tarn_time_zone *zone, int64_t utc_seconds) {
    return zone ? period_at(zone, utc_seconds)->abbreviation : "UTC";
}

/* ---- POSIX rules, such as CET-1CEST,M3.5.0,M10.5.0/3 ---- */

static bool rule_name(tarn_scanner *s, tarn_arena *arena, const char **out) {
    bool bracketed = tarn_scan_char(s, '<');
    const char *start = s->at;
    while (s->at < s->end && (bracketed ? *s->at != '>' : tarn_is_letter(*s->at))) s->at++;
    *out = tarn_arena_text(arena, start, (size_t)(s->at - start));
    return *out && s->at > start && (!bracketed || tarn_scan_char(s, '>'));
}

static bool rule_seconds(tarn_scanner *s, int32_t *out) {
    bool negative = tarn_scan_sign(s);
    int32_t hours, minutes = 0, seconds = 0;
    if (!tarn_scan_digits(s, 1, 3, &hours)) return false;
    if (tarn_scan_char(s, ':') && !tarn_scan_digits(s, 1, 2, &minutes)) return false;
    if (tarn_scan_char(s, ':') && !tarn_scan_digits(s, 1, 2, &seconds)) return false;
    *out = (negative ? -1 : 1) * (hours * 3600 + minutes * 60 + seconds);
    return true;
}

static bool rule_moment(tarn_scanner *s, yearly_moment *out) {
    *out = (yearly_moment){.seconds = 2 * 3600};
    if (!tarn_scan_char(s, ',')) return false;
    if (tarn_scan_char(s, 'M')) {
        out->kind = 'M';
        if (!tarn_scan_digits(s, 1, 2, &out->month) || out->month < 1 || out->month > 12) return false;
        if (!tarn_scan_char(s, '.') || !tarn_scan_digits(s, 1, 1, &out->week) || !tarn_scan_char(s, '.'))
            return false;
    } else if (tarn_scan_char(s, 'J')) {
        out->kind = 'J';
    }
    return tarn_scan_digits(s, 1, 3, &out->day) &&
           (!tarn_scan_char(s, '/') || rule_seconds(s, &out->seconds));
}

static bool parse_rule(tarn_scanner *s, tarn_arena *arena, tarn_time_zone *zone) {
    int32_t west;
    if (!rule_name(s, arena, &zone->standard.abbreviation) || !rule_seconds(s, &west)) return false;
    zone->standard.offset = -west;
    if (tarn_scan_char(s, '\n')) return true;
    if (!rule_name(s, arena, &zone->summer.abbreviation)) return false;
    west -= 3600;
    if (tarn_scan_peek(s) != ',' && !rule_seconds(s, &west)) return false;
    zone->summer.offset = -west;
    zone->has_summer = true;
    return rule_moment(s, &zone->summer_start) && rule_moment(s, &zone->summer_end);
}

/* ---- TZif ---- */

typedef struct {
    size_t indicators, leap_seconds, transitions, periods, name_bytes;
} tzif_counts;

static uint32_t big_endian(const uint8_t *at) {
    return __builtin_bswap32(tarn_load_u32(at));
}

static tarn_status damaged(tarn_error *err) {
    return tarn_fail(err, TARN_CORRUPT, "CORRUPT_FILE", "this is not a TZif file of version 2 or later");
}

static tarn_status read_counts(tarn_cursor *c, tzif_counts *out, tarn_error *err) {
    const uint8_t *header;
    TRY(tarn_cursor_take(c, 1, 44, &header, err));
    if (memcmp(header, "TZif", 4) != 0 || header[4] < '2') return damaged(err);
    *out = (tzif_counts){(size_t)big_endian(header + 20) + big_endian(header + 24), big_endian(header + 28),
                         big_endian(header + 32), big_endian(header + 36), big_endian(header + 40)};
    return TARN_OK;
}

static tarn_status parse_tzif(tarn_cursor c, tarn_arena *arena, tarn_time_zone *zone, tarn_error *err) {
    tzif_counts n;
    const uint8_t *skipped, *times, *records, *names;
    TRY(read_counts(&c, &n, err));
    size_t version_1 = n.transitions * 5 + n.periods * 6 + n.name_bytes + n.leap_seconds * 8 + n.indicators;
    TRY(tarn_cursor_take(&c, version_1, 1, &skipped, err));
    TRY(read_counts(&c, &n, err));
    TRY(tarn_cursor_take(&c, n.transitions, 8, &times, err));
    TRY(tarn_cursor_take(&c, n.transitions, 1, &zone->kinds, err));
    TRY(tarn_cursor_take(&c, n.periods, 6, &records, err));
    TRY(tarn_cursor_take(&c, n.name_bytes, 1, &names, err));
    TRY(tarn_cursor_take(&c, n.leap_seconds * 12 + n.indicators + 1, 1, &skipped, err));
    if (!n.periods || !n.name_bytes || names[n.name_bytes - 1]) return damaged(err);

    period *periods;
    NEW(periods, n.periods, arena, err);
    for (size_t i = 0; i < n.periods; i++, records += 6) {
        if (records[5] >= n.name_bytes) return damaged(err);
        periods[i] = (period){(int32_t)big_endian(records), (const char *)names + records[5]};
    }
    int64_t *starts;
    NEW(starts, n.transitions + 1, arena, err);
    for (size_t i = 0; i < n.transitions; i++) {
        if (zone->kinds[i] >= n.periods) return damaged(err);
        starts[i] = (int64_t)__builtin_bswap64(tarn_load_u64(times + 8 * i));
    }
    zone->count = n.transitions;
    zone->starts = starts;
    zone->periods = periods;
    zone->standard = periods[n.transitions ? zone->kinds[n.transitions - 1] : 0];
    tarn_scanner rule = {(const char *)c.at, (const char *)c.at + c.left};
    return tarn_scan_peek(&rule) == '\n' || parse_rule(&rule, arena, zone) ? TARN_OK : damaged(err);
}

/* ---- Names ---- */

static tarn_status unknown_zone(const char *name, size_t length, tarn_error *err) {
    return tarn_fail(err, TARN_INVALID, "INVALID_TIMEZONE",
                     "'%.*s' is not a time zone; give a region of the system's database (tzdata) such as "
                     "'Europe/Paris', or an offset from -18:00 to +18:00",
                     (int)MIN(length, MAX_NAME_BYTES), name);
}

/* No dot is allowed, so a name cannot leave the database's folder. Regions start with a capital, unlike the
 * folder's other files, such as localtime. */
static bool is_region_name(const char *name, size_t length) {
    if (!length || length > MAX_NAME_BYTES || name[0] < 'A' || name[0] > 'Z') return false;
    for (size_t i = 0; i < length; i++)
        if (!tarn_is_letter(name[i]) && !tarn_is_digit(name[i]) && !memchr("/_+-", name[i], 4)) return false;
    return true;
}

static void close_descriptor(const int *descriptor) {
    if (*descriptor >= 0) close(*descriptor);
}

static tarn_status load_region(tarn_arena *arena, const char *name, size_t length, tarn_time_zone *zone,
                               tarn_error *err) {
    if (!is_region_name(name, length)) return unknown_zone(name, length, err);
    const char *folder = getenv("TZDIR");
    char path[4096];
    snprintf(path, sizeof path, "%s/%.*s", folder && *folder ? folder : "/usr/share/zoneinfo", (int)length,
             name);
    SCOPED(close_descriptor) int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct stat info;
    if (descriptor < 0 || fstat(descriptor, &info) || !S_ISREG(info.st_mode) || info.st_size > MAX_FILE_BYTES)
        return unknown_zone(name, length, err);
    uint8_t *bytes;
    NEW_RAW(bytes, (size_t)info.st_size + 1, arena, err);
    ssize_t size = read(descriptor, bytes, (size_t)info.st_size);
    TRY_IN(parse_tzif((tarn_cursor){bytes, size < 0 ? 0 : (size_t)size}, arena, zone, err), err, "%s", path);
    return TARN_OK;
}

bool tarn_time_zone_parse_offset(const char *name, size_t length, int32_t *out) {
    tarn_scanner s = {name, name + length};
    *out = 0;
    if (length == 1 && name[0] == 'Z') return true;
    bool prefixed = tarn_scan_text(&s, "UTC") || tarn_scan_text(&s, "GMT") || tarn_scan_text(&s, "UT");
    if (s.at == s.end) return prefixed;
    if (*s.at != '+' && *s.at != '-') return false;
    bool negative = tarn_scan_sign(&s);
    int32_t hours, minutes = 0, seconds = 0;
    if (!tarn_scan_digits(&s, 1, 2, &hours)) return false;
    if (tarn_scan_char(&s, ':')) {
        if (!tarn_scan_digits(&s, 1, 2, &minutes)) return false;
        if (tarn_scan_char(&s, ':') && !tarn_scan_digits(&s, 2, 2, &seconds)) return false;
    } else if (s.at < s.end) {
        if (!tarn_scan_digits(&s, 2, 2, &minutes)) return false;
        if (s.at < s.end && !tarn_scan_digits(&s, 2, 2, &seconds)) return false;
    }
    int32_t total = hours * 3600 + minutes * 60 + seconds;
    *out = negative ? -total : total;
    return s.at == s.end && minutes < 60 && seconds < 60 && total <= MAX_OFFSET_SECONDS;
}

/* Java's ZoneId.SHORT_IDS, which Spark accepts. */
static const char *expand_short_name(const char *name, size_t length) {
    static const char *const short_names[][2] = {{"ACT", "Australia/Darwin"},
                                                 {"AET", "Australia/Sydney"},
                                                 {"AGT", "America/Argentina/Buenos_Aires"},
                                                 {"ART", "Africa/Cairo"},
                                                 {"AST", "America/Anchorage"},
                                                 {"BET", "America/Sao_Paulo"},
                                                 {"BST", "Asia/Dhaka"},
                                                 {"CAT", "Africa/Harare"},
                                                 {"CNT", "America/St_Johns"},
                                                 {"CST", "America/Chicago"},
                                                 {"CTT", "Asia/Shanghai"},
                                                 {"EAT", "Africa/Addis_Ababa"},
                                                 {"ECT", "Europe/Paris"},
                                                 {"EST", "-05:00"},
                                                 {"HST", "-10:00"},
                                                 {"IET", "America/Indiana/Indianapolis"},
                                                 {"IST", "Asia/Kolkata"},
                                                 {"JST", "Asia/Tokyo"},
                                                 {"MIT", "Pacific/Apia"},
                                                 {"MST", "-07:00"},
                                                 {"NET", "Asia/Yerevan"},
                                                 {"NST", "Pacific/Auckland"},
                                                 {"PLT", "Asia/Karachi"},
                                                 {"PNT", "America/Phoenix"},
                                                 {"PRT", "America/Puerto_Rico"},
                                                 {"PST", "America/Los_Angeles"},
                                                 {"SST", "Pacific/Guadalcanal"},
                                                 {"VST", "Asia/Ho_Chi_Minh"}};
    for (size_t i = 0; length == 3 && i < COUNT_OF(short_names); i++)
        if (memcmp(name, short_names[i][0], 3) == 0) return short_names[i][1];
    return NULL;
}

tarn_status tarn_time_zone_load(tarn_arena *arena, const char *name, size_t length,
                                const tarn_time_zone **out, tarn_error *err) {
    tarn_time_zone *zone;
    NEW(zone, 1, arena, err);
    TRY_ALLOC(zone->name = tarn_arena_text(arena, name, length), err);
    const char *expanded = expand_short_name(name, length);
    if (expanded) {
        name = expanded;
        length = strlen(expanded);
    }
    if (tarn_time_zone_parse_offset(name, length, &zone->standard.offset))
        zone->standard.abbreviation = zone->name;
    else
        TRY(load_region(arena, name, length, zone, err));
    *out = zone;
    return TARN_OK;
}

tarn_status tarn_zones_find(tarn_zones *zones, const char *name, size_t length, const tarn_time_zone **out,
                            tarn_error *err) {
    const size_t *known = tarn_name_map_find(&zones->named, name, length);
    if (known) {
        memcpy(out, known, sizeof *out);
        return TARN_OK;
    }
    /* Text that is no zone must leave nothing behind, however many rows hold it. */
    SCOPED(tarn_arena_done) tarn_arena loaded = {.budget = zones->arena.budget};
    TRY(tarn_time_zone_load(&loaded, name, length, out, err));
    tarn_arena_adopt(&zones->arena, &loaded);
    TRY_ALLOC(tarn_name_map_put(&zones->named, &zones->arena, (*out)->name, length, (size_t)*out), err);
    return TARN_OK;
}

void tarn_zones_done(tarn_zones *zones) {
    tarn_arena_done(&zones->arena);
    zones->named = (tarn_name_map){0};
}
