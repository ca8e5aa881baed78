/* Dates, timestamps and intervals from numbers, and back. */
#include "functions/datetime/datetime.h"
#include "functions/decimal.h"

static int32_t int_at(const tarn_call *c, size_t index, size_t row) {
    return TARN_ARG(int32_t, c, index)[row];
}

/* Seconds of any numeric type, rounded to microseconds. False unless those fit 64 bits. */
static bool micros_at(const tarn_call *c, size_t index, size_t row, tarn_rounding rounding, int64_t *out) {
    const tarn_type *type = c->args[index].type;
    tarn_value value = tarn_vector_get(&c->args[index], row);
    bool real = tarn_type_is_floating(type);
    if (real && !isfinite(value.real)) return false;
    tarn_i128 micros;
    tarn_decimal seconds =
        real ? tarn_decimal_from_double(value.real) : (tarn_decimal){value.integer, type->scale};
    if (!tarn_decimal_rescale(seconds, 6, rounding, &micros)) return false;
    *out = (int64_t)micros;
    return *out == micros;
}

static tarn_status out_of_bounds(tarn_call *c, const char *what, int32_t a, int32_t b, int32_t third) {
    return tarn_fail(c->err, TARN_INVALID, "DATETIME_FIELD_OUT_OF_BOUNDS.WITH_SUGGESTION",
                     "there is no %s %d, %d, %d", what, a, b, third);
}

static tarn_status days_at(tarn_call *c, size_t row, int64_t *out) {
    tarn_date date = {int_at(c, 0, row), int_at(c, 1, row), int_at(c, 2, row)};
    if (!tarn_date_is_valid(date) || date.year < -999999999 || date.year > 999999999)
        return out_of_bounds(c, "date with the year, month and day", date.year, date.month, date.day);
    *out = tarn_days_from_date(date);
    return TARN_OK;
}

/* A 60th second is the start of the next minute. */
static tarn_status clock_at(tarn_call *c, size_t first, size_t row, int64_t *out) {
    int32_t hour = int_at(c, first, row), minute = int_at(c, first + 1, row);
    int64_t micros;
    if (!micros_at(c, first + 2, row, TARN_HALF_UP, &micros)) micros = INT64_MAX;
    if (micros / TARN_MICROS_PER_SECOND == 60 && micros % TARN_MICROS_PER_SECOND)
        return tarn_fail(c->err, TARN_INVALID, "INVALID_FRACTION_OF_SECOND",
                         "the 60th second cannot have a fraction");
    if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || micros < 0 ||
        micros > TARN_MICROS_PER_MINUTE - (first == 0))
        return out_of_bounds(
            c, "time with the hour, minute and second", hour, minute,
            (int32_t)MAX(INT32_MIN, MIN(tarn_floor_div(micros, TARN_MICROS_PER_SECOND), INT32_MAX)));
    *out = hour * TARN_MICROS_PER_HOUR + minute * TARN_MICROS_PER_MINUTE + micros;
    return TARN_OK;
}

static tarn_status make_date(tarn_call *c, size_t row) {
    int64_t days;
    tarn_status status = days_at(c, row, &days);
    return status ? tarn_row_failed(c, row, status) : tarn_return_datetime(c, row, days);
}

static tarn_status make_time(tarn_call *c, size_t row) {
    int64_t micros;
    TRY(clock_at(c, 0, row, &micros));
    return tarn_return(int64_t, c, row, micros * 1000);
}

static tarn_status timestamp_at(tarn_call *c, size_t row, tarn_i128 *out) {
    int64_t days, micros = 0;
    if (c->arg_count >= 6) {
        TRY(days_at(c, row, &days));
        TRY(clock_at(c, 3, row, &micros));
    } else {
        days = int_at(c, 0, row);
        if (c->arg_count > 1) micros = TARN_ARG(int64_t, c, 1)[row] / 1000;
    }
    const tarn_time_zone *zone = c->query->settings->time_zone;
    if (c->args[c->arg_count - 1].type->id == TARN_STRING)
        TRY(tarn_arg_zone(c, c->arg_count - 1, row, &zone));
    *out = (tarn_i128)days * TARN_MICROS_PER_DAY + micros;
    if (c->result->type->id == TARN_TIMESTAMP && *out == (int64_t)*out)
        *out = tarn_local_to_utc(zone, (int64_t)*out);
    return TARN_OK;
}

static tarn_status make_timestamp(tarn_call *c, size_t row) {
    tarn_i128 micros;
    tarn_status status = timestamp_at(c, row, &micros);
    return status ? tarn_row_failed(c, row, status) : tarn_return_datetime(c, row, micros);
}

static tarn_status interval_overflow(tarn_call *c, size_t row) {
    bool calendar = c->result->type->id == TARN_INTERVAL;
    return tarn_row_error(
        c, row, calendar ? "ARITHMETIC_OVERFLOW" : "INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION",
        "the result of `%s` is too large an interval", c->expr->call.function->name);
}

/* Hours, minutes and seconds, from argument `first` on. */
static tarn_i128 duration_at(const tarn_call *c, size_t first, size_t row) {
    int64_t micros;
    if (!micros_at(c, first + 2, row, TARN_HALF_UP, &micros)) return TARN_BEYOND_ANY_DATETIME << 32;
    return (tarn_i128)int_at(c, first, row) * TARN_MICROS_PER_HOUR +
           int_at(c, first + 1, row) * TARN_MICROS_PER_MINUTE + micros;
}

static tarn_status make_interval(tarn_call *c, size_t row) {
    int64_t months = (int64_t)int_at(c, 0, row) * 12 + int_at(c, 1, row),
            days = (int64_t)int_at(c, 2, row) * 7 + int_at(c, 3, row);
    tarn_i128 micros = duration_at(c, 4, row);
    tarn_interval interval = {(int32_t)months, (int32_t)days, (int64_t)micros};
    bool fits = interval.months == months && interval.days == days && interval.micros == micros;
    return fits ? tarn_return(tarn_interval, c, row, interval) : interval_overflow(c, row);
}

static tarn_status make_year_month(tarn_call *c, size_t row) {
    int64_t months = (int64_t)int_at(c, 0, row) * 12 + int_at(c, 1, row);
    return months == (int32_t)months ? tarn_return(int32_t, c, row, (int32_t)months)
                                     : interval_overflow(c, row);
}

static tarn_status make_day_time(tarn_call *c, size_t row) {
    tarn_i128 micros = (tarn_i128)int_at(c, 0, row) * TARN_MICROS_PER_DAY + duration_at(c, 1, row);
    return micros == (int64_t)micros ? tarn_return(int64_t, c, row, (int64_t)micros)
                                     : interval_overflow(c, row);
}

/* ---- Counts since 1970. The option is the microseconds in the unit. ---- */

static tarn_status from_count(tarn_call *c, size_t row) {
    const tarn_type *type = c->args[0].type;
    if (tarn_type_is_integer(type))
        return tarn_return_datetime(c, row, tarn_integer_at(&c->args[0], row) * c->option);
    if (tarn_type_is_floating(type)) {
        double seconds = tarn_vector_get(&c->args[0], row).real, micros = seconds * 1e6;
        if (!isfinite(seconds)) return tarn_return_null(c, row);
        return tarn_return(int64_t, c, row,
                           micros >= 0x1p63    ? INT64_MAX
                           : micros <= -0x1p63 ? INT64_MIN
                                               : (int64_t)micros);
    }
    int64_t below, above;
    if (!micros_at(c, 0, row, TARN_FLOOR, &below) || !micros_at(c, 0, row, TARN_CEILING, &above))
        return tarn_return_datetime(c, row, TARN_BEYOND_ANY_DATETIME);
    if (below == above) return tarn_return(int64_t, c, row, below);
    return tarn_row_error(c, row, "ARITHMETIC_OVERFLOW",
                          "a timestamp holds six digits after the second; round the number first");
}

static tarn_status to_count(tarn_call *c, size_t row) {
    return tarn_return(int64_t, c, row, tarn_floor_div(TARN_ARG(int64_t, c, 0)[row], c->option));
}

static tarn_status same_days(tarn_call *c) {
    memcpy(c->result->data, c->args[0].data, c->rows * sizeof(int32_t));
    return TARN_OK;
}

#define FIELDS "int, int, int, int, int, numeric"
#define FIELD_NAMES "(year, month, day, hour, minute, second"
#define MAKE_TIMESTAMP(name, policy, summary) \
    TARN_FUNCTION( \
        name, TARN_STRICT, name FIELD_NAMES "[, zone])", summary, \
        {FIELDS ", string?", "timestamp", make_timestamp, .errors = policy, TARN_DATETIME_STATE}, \
        {"date, time?, string?", "timestamp", make_timestamp, .errors = policy, TARN_DATETIME_STATE})
#define MAKE_TIMESTAMP_NTZ(name, policy, summary) \
    TARN_FUNCTION(name, TARN_STRICT, name FIELD_NAMES ")", summary, \
                  {FIELDS, "timestamp_ntz", make_timestamp, .errors = policy}, \
                  {"date, time", "timestamp_ntz", make_timestamp, .errors = policy})
#define MAKE_INTERVAL(name, policy, summary) \
    TARN_FUNCTION(name, TARN_STRICT, \
                  name "([years[, months[, weeks[, days[, hours[, minutes[, seconds]]]]]]])", summary, \
                  {"int=0, int=0, int=0, int=0, int=0, int=0, numeric=0", "interval", make_interval, \
                   .errors = policy})
#define FROM_COUNT(unit, kind, micros, words) \
    TARN_FUNCTION("timestamp_" unit, TARN_STRICT, "timestamp_" unit "(count)", \
                  "The instant so many " words " after 1970 began.", \
                  {kind, "timestamp", from_count, .option = micros})
#define TO_COUNT(unit, micros, words) \
    TARN_FUNCTION("unix_" unit, TARN_PURE, "unix_" unit "(timestamp)", \
                  "The whole " words " since 1970 began.", \
                  {"timestamp", "bigint", to_count, .option = micros})

const tarn_function tarn_datetime_making_functions[] = {
    TARN_FUNCTION("make_date", TARN_STRICT, "make_date(year, month, day)", "The date with these fields.",
                  {"int, int, int", "date", make_date, .errors = TARN_ERRORS_FAIL_IF_ANSI}),
    TARN_FUNCTION("make_time", TARN_STRICT, "make_time(hour, minute, second)",
                  "The time of day with these fields.", {"int, int, numeric", "time", make_time}),
    MAKE_TIMESTAMP("make_timestamp", TARN_ERRORS_FAIL_IF_ANSI,
                   "The instant at which the zone's clocks show these fields."),
    MAKE_TIMESTAMP("try_make_timestamp", TARN_ERRORS_GIVE_NULL,
                   "Like `make_timestamp`, but NULL instead of an error."),
    TARN_ALIAS("make_timestamp_ltz", "make_timestamp"),
    TARN_ALIAS("try_make_timestamp_ltz", "try_make_timestamp"),
    MAKE_TIMESTAMP_NTZ("make_timestamp_ntz", TARN_ERRORS_FAIL_IF_ANSI,
                       "The timestamp without a zone that has these fields."),
    MAKE_TIMESTAMP_NTZ("try_make_timestamp_ntz", TARN_ERRORS_GIVE_NULL,
                       "Like `make_timestamp_ntz`, but NULL instead of an error."),
    MAKE_INTERVAL("make_interval", TARN_ERRORS_FAIL_IF_ANSI, "An interval of months, days and time."),
    MAKE_INTERVAL("try_make_interval", TARN_ERRORS_GIVE_NULL,
                  "Like `make_interval`, but NULL instead of an error."),
    TARN_FUNCTION("make_ym_interval", TARN_STRICT, "make_ym_interval([years[, months]])",
                  "An interval of years and months.", {"int=0, int=0", "year_month", make_year_month}),
    TARN_FUNCTION("make_dt_interval", TARN_STRICT, "make_dt_interval([days[, hours[, minutes[, seconds]]]])",
                  "An interval of days and time.",
                  {"int=0, int=0, int=0, numeric=0", "day_time", make_day_time}),
    FROM_COUNT("seconds", "numeric", TARN_MICROS_PER_SECOND, "seconds"),
    FROM_COUNT("millis", "integral", 1000, "milliseconds"),
    FROM_COUNT("micros", "integral", 1, "microseconds"),
    TO_COUNT("seconds", TARN_MICROS_PER_SECOND, "seconds"),
    TO_COUNT("millis", 1000, "milliseconds"),
    TO_COUNT("micros", 1, "microseconds"),
    TARN_FUNCTION("unix_date", TARN_PURE, "unix_date(date)", "The days since 1970-01-01.",
                  {"date", "int", .kernels = {same_days}}),
    TARN_FUNCTION("date_from_unix_date", TARN_PURE, "date_from_unix_date(days)",
                  "The date so many days after 1970-01-01.", {"int", "date", .kernels = {same_days}}),
    {0},
};
