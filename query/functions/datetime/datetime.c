#include "functions/datetime/datetime.h"

#include <strings.h>

int64_t tarn_instant_near(const tarn_time_zone *zone, int64_t local, int64_t near) {
    if (!zone) return local;
    int64_t kept = (int64_t)((uint64_t)local + (uint64_t)near - (uint64_t)tarn_utc_to_local(zone, near));
    return tarn_utc_to_local(zone, kept) == local ? kept : tarn_local_to_utc(zone, local);
}

bool tarn_timestamp_add(const tarn_time_zone *zone, int64_t micros, int64_t months, int64_t days,
                        tarn_i128 passing, int64_t *out) {
    if (months != (int32_t)months) return false;
    if (months || days) {
        int64_t local = tarn_wall_clock(zone, micros);
        int32_t day = tarn_days_from_micros(local);
        tarn_i128 moved =
            local + ((tarn_i128)days + (months ? tarn_add_months(day, (int32_t)months) - day : 0)) *
                        TARN_MICROS_PER_DAY;
        if (moved != (int64_t)moved) return false;
        micros = tarn_instant_near(zone, (int64_t)moved, micros);
    }
    return !__builtin_add_overflow(micros, passing, out);
}

tarn_date_part tarn_date_part_named(tarn_text name, unsigned purpose) {
    enum { T = TARN_TO_TRUNCATE, A = TARN_TO_ADD, E = TARN_TO_EXTRACT };
    static const struct {
        const char *names; /* each followed by a space */
        tarn_date_part part;
        unsigned purposes;
    } spellings[] = {
        {"day ", TARN_PART_DAY, T | A | E},
        {"month ", TARN_PART_MONTH, T | A | E},
        {"year ", TARN_PART_YEAR, T | A | E},
        {"hour ", TARN_PART_HOUR, T | A | E},
        {"week ", TARN_PART_WEEK, T | A | E},
        {"minute ", TARN_PART_MINUTE, T | A | E},
        {"quarter ", TARN_PART_QUARTER, T | A | E},
        {"second ", TARN_PART_SECOND, T | A},
        {"millisecond ", TARN_PART_MILLISECOND, T | A},
        {"microsecond ", TARN_PART_MICROSECOND, T | A},
        {"yyyy yy ", TARN_PART_YEAR, T},
        {"mm mon ", TARN_PART_MONTH, T},
        {"dd ", TARN_PART_DAY, T},
        {"dayofyear ", TARN_PART_DAY, A},
        {"y years yr yrs ", TARN_PART_YEAR, E},
        {"yearofweek ", TARN_PART_YEAR_OF_WEEK, E},
        {"qtr ", TARN_PART_QUARTER, E},
        {"mon mons months ", TARN_PART_MONTH, E},
        {"w weeks ", TARN_PART_WEEK, E},
        {"d days ", TARN_PART_DAY, E},
        {"dayofweek dow ", TARN_PART_DAY_OF_WEEK, E},
        {"dayofweek_iso dow_iso ", TARN_PART_ISO_DAY_OF_WEEK, E},
        {"doy ", TARN_PART_DAY_OF_YEAR, E},
        {"h hours hr hrs ", TARN_PART_HOUR, E},
        {"m min mins minutes ", TARN_PART_MINUTE, E},
        {"second s sec seconds secs ", TARN_PART_EXACT_SECOND, E},
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (!(spellings[i].purposes & purpose)) continue;
        for (const char *at = spellings[i].names, *end; (end = strchr(at, ' ')); at = end + 1)
            if ((size_t)(end - at) == name.length && strncasecmp(at, name.data, name.length) == 0)
                return spellings[i].part;
    }
    return TARN_PART_UNKNOWN;
}

int64_t tarn_date_part_size(tarn_date_part unit) {
    static const int64_t sizes[] = {0,
                                    1,
                                    1000,
                                    TARN_MICROS_PER_SECOND,
                                    TARN_MICROS_PER_MINUTE,
                                    TARN_MICROS_PER_HOUR,
                                    TARN_MICROS_PER_DAY,
                                    7 * TARN_MICROS_PER_DAY,
                                    1,
                                    3,
                                    12};
    return sizes[unit];
}

tarn_status tarn_datetime_prepare(tarn_call *c) {
    tarn_datetime_state *state = c->state;
    state->zones.session = c->query->settings->time_zone;
    state->zones.arena.budget = state->pattern_arena.budget = c->query->env.budget;
    return TARN_OK;
}

void tarn_datetime_release(void *memory) {
    tarn_datetime_state *state = memory;
    tarn_zones_done(&state->zones);
    tarn_buffer_done(&state->pattern_text.text);
    tarn_arena_done(&state->pattern_arena);
}

tarn_status tarn_arg_zone(tarn_call *c, size_t index, size_t row, const tarn_time_zone **out) {
    tarn_text name = tarn_arg_text(c, index, row);
    return tarn_zones_find(&((tarn_datetime_state *)c->state)->zones, name.data, name.length, out, c->err);
}

tarn_status tarn_arg_pattern(tarn_call *c, size_t index, size_t row, bool for_parsing,
                             const tarn_date_pattern **out) {
    tarn_datetime_state *state = c->state;
    tarn_text text = tarn_arg_text(c, index, row);
    bool changed = !state->pattern_text.is_valid;
    if (changed || !tarn_arg_is_constant(c, index))
        TRY(tarn_text_changed(c, &state->pattern_text, text, &changed));
    if (changed) {
        state->pattern_text.is_valid = false;
        tarn_arena_reset(&state->pattern_arena);
        TRY(tarn_date_pattern_compile(&state->pattern_arena, text.data, text.length, for_parsing,
                                      &state->pattern, c->err));
        state->pattern_text.is_valid = true;
    }
    *out = state->pattern;
    return TARN_OK;
}

tarn_status tarn_return_datetime(tarn_call *c, size_t row, tarn_i128 value) {
    if (c->result->type->id == TARN_DATE) {
        if (value == (int32_t)value) return tarn_return(int32_t, c, row, (int32_t)value);
    } else if (value == (int64_t)value) {
        return tarn_return(int64_t, c, row, (int64_t)value);
    }
    return tarn_row_error(c, row, "DATETIME_OVERFLOW", "the result of `%s` is out of the range of %s",
                          c->expr->call.function->name, tarn_type_name(c->result->type).text);
}
