/* Functions that move, compare and truncate dates and timestamps. */
#include <strings.h>

#include "functions/datetime/datetime.h"

static ALWAYS_INLINE tarn_status add_days(tarn_call *c) {
    const int32_t *days = TARN_ARG(int32_t, c, 0), *count = TARN_ARG(int32_t, c, 1);
    int32_t *out = TARN_RESULT(int32_t, c);
    uint32_t sign = (uint32_t)c->option;
    for (size_t i = 0, rows = c->rows; i < rows; i++)
        out[i] = (int32_t)((uint32_t)days[i] + sign * (uint32_t)count[i]);
    return TARN_OK;
}
TARN_DEFINE_TWINS(add_days)

static tarn_status resolve_add_days(tarn_query *q, tarn_expr **call) {
    const tarn_type *count = (*call)->args[1]->type;
    if (tarn_type_is_numeric(count) && count->id > TARN_INT)
        return tarn_arg_mismatch(q, *call, 1, "int, smallint or tinyint");
    return tarn_resolve_overloads(q, call);
}

static tarn_status add_months(tarn_call *c, size_t row) {
    return tarn_return_datetime(c, row,
                                tarn_add_months(TARN_ARG(int32_t, c, 0)[row], TARN_ARG(int32_t, c, 1)[row]));
}

static tarn_status last_day(tarn_call *c, size_t row) {
    int64_t days = TARN_ARG(int32_t, c, 0)[row];
    tarn_date date = tarn_date_from_days((int32_t)days);
    return tarn_return(int32_t, c, row,
                       (int32_t)(days + tarn_days_in_month(date.year, date.month) - date.day));
}

static tarn_status next_day(tarn_call *c, size_t row) {
    tarn_text name = tarn_arg_text(c, 1, row);
    int64_t days = TARN_ARG(int32_t, c, 0)[row];
    for (int weekday = 0; weekday < 7; weekday++) {
        const char *whole = tarn_weekday_names[weekday];
        bool sized = name.length == 2 || name.length == 3 || name.length == strlen(whole);
        if (sized && strncasecmp(name.data, whole, name.length) == 0)
            return tarn_return_datetime(c, row,
                                        days + 1 + tarn_floor_mod(weekday - tarn_weekday(days) - 1, 7));
    }
    return tarn_row_error(c, row, "ILLEGAL_DAY_OF_WEEK", "'%.*s' is not a day of the week",
                          (int)MIN(name.length, 100), name.data);
}

typedef struct {
    int32_t days;
    tarn_date date;
    int64_t month_index, micros; /* the latter within the day */
} clock_reading;

static clock_reading read_clock(const tarn_call *c, size_t index, size_t row) {
    int64_t local = tarn_wall_clock(tarn_clock_of(c, index), TARN_ARG(int64_t, c, index)[row]);
    int32_t days = tarn_days_from_micros(local);
    tarn_date date = tarn_date_from_days(days);
    return (clock_reading){days, date, (int64_t)date.year * 12 + date.month,
                           tarn_floor_mod(local, TARN_MICROS_PER_DAY)};
}

static bool ends_month(tarn_date date) {
    return date.day == tarn_days_in_month(date.year, date.month);
}

static tarn_status months_between(tarn_call *c, size_t row) {
    clock_reading a = read_clock(c, 0, row), b = read_clock(c, 1, row);
    double months = (double)(a.month_index - b.month_index);
    if (a.date.day == b.date.day || (ends_month(a.date) && ends_month(b.date)))
        return tarn_return(double, c, row, months);
    int64_t seconds = (a.date.day - b.date.day) * TARN_SECONDS_PER_DAY + a.micros / TARN_MICROS_PER_SECOND -
                      b.micros / TARN_MICROS_PER_SECOND;
    months += (double)seconds / (31 * TARN_SECONDS_PER_DAY);
    return tarn_return(double, c, row,
                       TARN_ARG(uint8_t, c, 2)[row] ? floor(months * 1e8 + 0.5) / 1e8 : months);
}

/* ---- By a named unit ---- */

static tarn_status resolve_with_unit(tarn_query *q, tarn_expr **call) {
    tarn_value name;
    TRY(tarn_arg_fold(q, *call, 0, "string", &name));
    tarn_date_part unit =
        name.is_null ? TARN_PART_UNKNOWN : tarn_date_part_named(tarn_text_of(&name.text), TARN_TO_ADD);
    if (!unit)
        return tarn_query_fail(q, (*call)->position, "INVALID_PARAMETER_VALUE.DATETIME_UNIT",
                               "the unit must be YEAR, QUARTER, MONTH, WEEK, DAY, DAYOFYEAR, HOUR, MINUTE, "
                               "SECOND, MILLISECOND or MICROSECOND");
    TRY(tarn_resolve_overloads(q, call));
    tarn_call_set_option(*call, unit);
    return TARN_OK;
}

static tarn_status timestamp_add(tarn_call *c, size_t row) {
    int64_t amount, moved;
    bool in_months = c->option >= TARN_PART_MONTH;
    bool fits = !__builtin_mul_overflow(TARN_ARG(int64_t, c, 1)[row],
                                        tarn_date_part_size((tarn_date_part)c->option), &amount);
    int64_t micros = in_months ? 0 : amount;
    fits =
        fits && tarn_timestamp_add(tarn_clock_of(c, 2), TARN_ARG(int64_t, c, 2)[row], in_months ? amount : 0,
                                   micros / TARN_MICROS_PER_DAY, micros % TARN_MICROS_PER_DAY, &moved);
    return tarn_return_datetime(c, row, fits ? moved : TARN_BEYOND_ANY_DATETIME);
}

static tarn_status timestamp_difference(tarn_call *c, size_t row) {
    clock_reading from = read_clock(c, 1, row), to = read_clock(c, 2, row);
    int64_t size = tarn_date_part_size((tarn_date_part)c->option);
    if (c->option < TARN_PART_MONTH)
        return tarn_return_datetime(
            c, row,
            ((tarn_i128)(to.days - from.days) * TARN_MICROS_PER_DAY + to.micros - from.micros) / size);
    /* The last day counts only if it is whole. */
    int32_t days = to.days - (to.days > from.days && to.micros < from.micros) +
                   (to.days < from.days && to.micros > from.micros);
    tarn_date end = tarn_date_from_days(days);
    int64_t months =
        (((int64_t)end.year * 12 + end.month - from.month_index) * 32 + end.day - from.date.day) / 32;
    return tarn_return(int64_t, c, row, months / size);
}

static int64_t truncate_days(int32_t days, tarn_date_part unit) {
    if (unit == TARN_PART_WEEK) return (int64_t)days - tarn_weekday(days);
    tarn_date date = tarn_date_from_days(days);
    if (unit == TARN_PART_MONTH) return (int64_t)days - date.day + 1;
    return tarn_days_from_date(
        (tarn_date){date.year, unit == TARN_PART_YEAR ? 1 : (date.month - 1) / 3 * 3 + 1, 1});
}

/* The unit last named, so that a constant is looked up once. */
typedef struct {
    tarn_string name;
    tarn_date_part unit;
} unit_cache;

static tarn_date_part unit_at(tarn_call *c, size_t index, size_t row) {
    unit_cache *cache = c->state;
    const tarn_string *name = &TARN_ARG(tarn_string, c, index)[row];
    if (name->length > TARN_INLINE_BYTES) return TARN_PART_UNKNOWN;
    if (!tarn_string_equal(name, &cache->name))
        *cache = (unit_cache){*name, tarn_date_part_named(tarn_text_of(name), TARN_TO_TRUNCATE)};
    return cache->unit;
}

static tarn_status truncate_date(tarn_call *c, size_t row) {
    tarn_date_part unit = unit_at(c, 1, row);
    if (unit < TARN_PART_WEEK) return tarn_return_null(c, row);
    return tarn_return(int32_t, c, row, (int32_t)truncate_days(TARN_ARG(int32_t, c, 0)[row], unit));
}

static tarn_status truncate_timestamp(tarn_call *c, size_t row) {
    tarn_date_part unit = unit_at(c, 0, row);
    if (!unit) return tarn_return_null(c, row);
    const tarn_time_zone *zone = tarn_clock_of(c, 1);
    int64_t instant = TARN_ARG(int64_t, c, 1)[row], local = tarn_wall_clock(zone, instant);
    tarn_i128 start =
        unit <= TARN_PART_DAY
            ? (tarn_i128)local - tarn_floor_mod(local, tarn_date_part_size(unit))
            : (tarn_i128)truncate_days(tarn_days_from_micros(local), unit) * TARN_MICROS_PER_DAY;
    if (zone && start == (int64_t)start)
        start = unit <= TARN_PART_DAY ? tarn_instant_near(zone, (int64_t)start, instant)
                                      : tarn_local_to_utc(zone, (int64_t)start);
    return tarn_return_datetime(c, row, start);
}

/* ---- Time zones ---- */

static tarn_status shift_zone(tarn_call *c, size_t row) {
    const tarn_time_zone *zone;
    TRY(tarn_arg_zone(c, 1, row, &zone));
    int64_t micros = TARN_ARG(int64_t, c, 0)[row];
    return tarn_return(int64_t, c, row,
                       c->option ? tarn_local_to_utc(zone, micros) : tarn_utc_to_local(zone, micros));
}

static tarn_status convert_zone(tarn_call *c, size_t row) {
    const tarn_time_zone *from = c->query->settings->time_zone, *to;
    size_t last = c->arg_count - 1;
    if (last == 2) TRY(tarn_arg_zone(c, 0, row, &from));
    TRY(tarn_arg_zone(c, last - 1, row, &to));
    return tarn_return(int64_t, c, row,
                       tarn_utc_to_local(to, tarn_local_to_utc(from, TARN_ARG(int64_t, c, last)[row])));
}

const tarn_function tarn_datetime_arithmetic_functions[] = {
    TARN_RESOLVED("date_add", 2, 2, TARN_PURE, resolve_add_days, "date_add(date, days)",
                  "The date so many days later.",
                  {"date, int", "date", .kernels = TARN_TWINS(add_days), .option = 1}),
    TARN_ALIAS("dateadd", "date_add"),
    TARN_RESOLVED("date_sub", 2, 2, TARN_PURE, resolve_add_days, "date_sub(date, days)",
                  "The date so many days earlier.",
                  {"date, int", "date", .kernels = TARN_TWINS(add_days), .option = -1}),
    TARN_FUNCTION("datediff", TARN_PURE, "datediff(end, start)", "The number of days from `start` to `end`.",
                  {"date, date", "int", .kernels = TARN_TWINS(add_days), .option = -1}),
    TARN_ALIAS("date_diff", "datediff"),
    TARN_FUNCTION("add_months", TARN_STRICT, "add_months(date, months)",
                  "The date so many months later, or the last day of that month.",
                  {"date, int", "date", add_months}),
    TARN_FUNCTION("last_day", TARN_PURE, "last_day(date)", "The last day of the date's month.",
                  {"date", "date", last_day}),
    TARN_FUNCTION("next_day", TARN_STRICT, "next_day(date, weekday)",
                  "The first later date that falls on the named weekday.",
                  {"date, string", "date", next_day, .errors = TARN_ERRORS_FAIL_IF_ANSI}),
    TARN_FUNCTION("months_between", TARN_PURE, "months_between(end, start[, round])",
                  "The months from `start` to `end`, with a fraction in months of 31 days.",
                  {"timestamp, timestamp, boolean=true", "double", months_between}),
    TARN_RESOLVED("timestampadd", 3, 3, TARN_STRICT, resolve_with_unit,
                  "timestampadd(unit, count, timestamp)", "The timestamp so many units later.",
                  {"string, bigint, any_timestamp", "$3", timestamp_add}),
    TARN_RESOLVED("timestampdiff", 3, 3, TARN_STRICT, resolve_with_unit, "timestampdiff(unit, start, end)",
                  "The whole units from `start` to `end`.",
                  {"string, any_timestamp, any_timestamp", "bigint", timestamp_difference}),
    TARN_FUNCTION("trunc", TARN_PURE, "trunc(date, unit)",
                  "The first day of the date's week, month, quarter or year.",
                  {"date, string", "date", truncate_date, .state_size = sizeof(unit_cache)}),
    TARN_FUNCTION("date_trunc", TARN_STRICT, "date_trunc(unit, timestamp)",
                  "The start of the unit that holds the timestamp.",
                  {"string, timestamp", "timestamp", truncate_timestamp, .state_size = sizeof(unit_cache)}),
    TARN_FUNCTION("from_utc_timestamp", TARN_STRICT, "from_utc_timestamp(timestamp, zone)",
                  "The timestamp, moved by the zone's offset from UTC.",
                  {"timestamp, string", "timestamp", shift_zone, TARN_DATETIME_STATE}),
    TARN_FUNCTION("to_utc_timestamp", TARN_STRICT, "to_utc_timestamp(timestamp, zone)",
                  "The timestamp, moved back by the zone's offset from UTC.",
                  {"timestamp, string", "timestamp", shift_zone, .option = 1, TARN_DATETIME_STATE}),
    TARN_FUNCTION("convert_timezone", TARN_STRICT, "convert_timezone([from, ]to, timestamp)",
                  "What the clocks of one zone show at a time in another.",
                  {"string, string, timestamp_ntz", "timestamp_ntz", convert_zone, TARN_DATETIME_STATE},
                  {"string, timestamp_ntz", "timestamp_ntz", convert_zone, TARN_DATETIME_STATE}),
    {0},
};
