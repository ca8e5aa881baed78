/* The fields of dates, times and intervals, and the present moment. */
#include "functions/datetime/datetime.h"

static ALWAYS_INLINE int32_t date_field(int32_t days, tarn_date_part part) {
    if (part == TARN_PART_WEEK ||
        part == TARN_PART_YEAR_OF_WEEK) /* a week belongs to the year of its Thursday */
        days = (int32_t)((int64_t)days + 3 - tarn_weekday(days));
    tarn_date date = tarn_date_from_days(days);
    int32_t day_of_year = (int32_t)(days - tarn_days_from_date((tarn_date){date.year, 1, 1}));
    switch (part) {
    case TARN_PART_QUARTER: return (date.month + 2) / 3;
    case TARN_PART_MONTH: return date.month;
    case TARN_PART_DAY: return date.day;
    case TARN_PART_WEEK: return day_of_year / 7 + 1;
    case TARN_PART_DAY_OF_YEAR: return day_of_year + 1;
    case TARN_PART_DAY_OF_WEEK: return (tarn_weekday(days) + 1) % 7 + 1;
    case TARN_PART_ISO_DAY_OF_WEEK: return tarn_weekday(days) + 1;
    case TARN_PART_WEEKDAY: return tarn_weekday(days);
    default: return date.year;
    }
}

static ALWAYS_INLINE tarn_status each_date(tarn_call *c, tarn_date_part part) {
    const int32_t *in = TARN_ARG(int32_t, c, 0);
    int32_t *out = TARN_RESULT(int32_t, c);
    for (size_t i = 0, rows = c->rows; i < rows; i++) out[i] = date_field(in[i], part);
    return TARN_OK;
}

static ALWAYS_INLINE tarn_status of_date(tarn_call *c) {
    switch (c->option) {
    case TARN_PART_YEAR: return each_date(c, TARN_PART_YEAR);
    case TARN_PART_MONTH: return each_date(c, TARN_PART_MONTH);
    case TARN_PART_DAY: return each_date(c, TARN_PART_DAY);
    default: return each_date(c, (tarn_date_part)c->option);
    }
}
TARN_DEFINE_TWINS(of_date)

static tarn_status of_clock(tarn_call *c) {
    const tarn_time_zone *zone = tarn_clock_of(c, 0);
    const int64_t *in = TARN_ARG(int64_t, c, 0);
    bool is_time = c->args[0].type->id == TARN_TIME;
    for (size_t i = 0; i < c->rows; i++) {
        int64_t micros =
            is_time ? in[i] / 1000 : tarn_floor_mod(tarn_wall_clock(zone, in[i]), TARN_MICROS_PER_DAY);
        if (c->option == TARN_PART_EXACT_SECOND)
            TARN_RESULT(int64_t, c)[i] = micros % TARN_MICROS_PER_MINUTE;
        else
            TARN_RESULT(int32_t, c)
        [i] = (int32_t)(c->option == TARN_PART_HOUR     ? micros / TARN_MICROS_PER_HOUR
                        : c->option == TARN_PART_MINUTE ? micros / TARN_MICROS_PER_MINUTE % 60
                                                        : micros / TARN_MICROS_PER_SECOND % 60);
    }
    return TARN_OK;
}

static tarn_status of_interval(tarn_call *c, size_t row) {
    tarn_type_id id = c->args[0].type->id;
    tarn_interval span = {0};
    if (id == TARN_INTERVAL) span = TARN_ARG(tarn_interval, c, 0)[row];
    if (id == TARN_YEAR_MONTH) span.months = TARN_ARG(int32_t, c, 0)[row];
    if (id == TARN_DAY_TIME) span.micros = TARN_ARG(int64_t, c, 0)[row];
    switch (c->option) {
    case TARN_PART_YEAR: return tarn_return_integer(c, row, span.months / 12);
    case TARN_PART_MONTH: return tarn_return_integer(c, row, span.months % 12);
    case TARN_PART_DAY: return tarn_return_integer(c, row, span.days + span.micros / TARN_MICROS_PER_DAY);
    case TARN_PART_HOUR: return tarn_return_integer(c, row, span.micros / TARN_MICROS_PER_HOUR % 24);
    case TARN_PART_MINUTE: return tarn_return_integer(c, row, span.micros / TARN_MICROS_PER_MINUTE % 60);
    default: return tarn_return_integer(c, row, span.micros % TARN_MICROS_PER_MINUTE);
    }
}

static tarn_status name_of(tarn_call *c, size_t row) {
    int32_t days = TARN_ARG(int32_t, c, 0)[row];
    const char *name = c->option == TARN_PART_MONTH ? tarn_month_names[tarn_date_from_days(days).month - 1]
                                                    : tarn_weekday_names[tarn_weekday(days)];
    return tarn_return_copy(c, row, name, 3);
}

#define DATE_FIELD(name, part, summary) \
    TARN_FUNCTION(name, TARN_PURE, name "(date)", summary, \
                  {"date", "int", .kernels = TARN_TWINS(of_date), .option = part})
#define CLOCK_FIELD(name, result, part, summary) \
    TARN_FUNCTION(name, TARN_PURE, name "(timestamp)", summary, \
                  {"any_timestamp", result, .kernels = {of_clock}, .option = part}, \
                  {"time", result, .kernels = {of_clock}, .option = part})

static const tarn_function iso_day_of_week = DATE_FIELD("dayofweek_iso", TARN_PART_ISO_DAY_OF_WEEK, ""),
                           year_of_week = DATE_FIELD("yearofweek", TARN_PART_YEAR_OF_WEEK, ""),
                           exact_second = CLOCK_FIELD("second_with_fraction", "decimal(8,6)",
                                                      TARN_PART_EXACT_SECOND, ""),
                           interval_field = TARN_FUNCTION("interval_field", TARN_PURE, "", "",
                                                          {"any", "int", of_interval});

static bool interval_has(const tarn_type *type, tarn_date_part part) {
    static const tarn_date_part parts[] = {TARN_PART_YEAR, TARN_PART_MONTH,  TARN_PART_DAY,
                                           TARN_PART_HOUR, TARN_PART_MINUTE, TARN_PART_EXACT_SECOND};
    for (int unit = TARN_YEAR; unit <= TARN_SECOND; unit++)
        if (parts[unit] == part)
            return type->id == TARN_INTERVAL || (unit >= type->first_unit && unit <= type->last_unit);
    return false;
}

static tarn_status resolve_extract(tarn_query *q, tarn_expr **call) {
    static const char *const functions[] = {[TARN_PART_MINUTE] = "minute",
                                            [TARN_PART_HOUR] = "hour",
                                            [TARN_PART_DAY] = "day",
                                            [TARN_PART_WEEK] = "weekofyear",
                                            [TARN_PART_MONTH] = "month",
                                            [TARN_PART_QUARTER] = "quarter",
                                            [TARN_PART_YEAR] = "year",
                                            [TARN_PART_DAY_OF_YEAR] = "dayofyear",
                                            [TARN_PART_DAY_OF_WEEK] = "dayofweek"};
    tarn_value name;
    TRY(tarn_arg_fold(q, *call, 0, "string", &name));
    if (name.is_null) {
        TRY_ALLOC(*call = tarn_expr_null(q, tarn_type_of(TARN_DOUBLE)), q->err);
        return TARN_OK;
    }
    tarn_text text = tarn_text_of(&name.text);
    tarn_date_part part = tarn_date_part_named(text, TARN_TO_EXTRACT);
    tarn_expr *source = (*call)->args[1];
    bool is_interval = source->type->id >= TARN_YEAR_MONTH && source->type->id <= TARN_INTERVAL;
    bool on_clock = part <= TARN_PART_HOUR || part == TARN_PART_EXACT_SECOND;
    if (!part || (is_interval && !interval_has(source->type, part)) ||
        (source->type->id == TARN_TIME && !on_clock))
        return tarn_query_fail(q, (*call)->position, "INVALID_EXTRACT_FIELD", "%s has no field `%.*s`",
                               tarn_type_name(source->type).text, (int)MIN(text.length, 100), text.data);
    if (is_interval) {
        TRY(tarn_call_replace(q, call, &interval_field, &source, 1));
        tarn_call_set_option(*call, part);
        if (part != TARN_PART_YEAR && part != TARN_PART_DAY)
            (*call)->type =
                part == TARN_PART_EXACT_SECOND ? tarn_type_decimal(8, 6) : tarn_type_of(TARN_TINYINT);
        return TARN_OK;
    }
    if (part < COUNT_OF(functions)) return tarn_call_rewrite(q, call, functions[part], &source, 1);
    const tarn_function *function = on_clock                         ? &exact_second
                                    : part == TARN_PART_YEAR_OF_WEEK ? &year_of_week
                                                                     : &iso_day_of_week;
    return tarn_call_replace(q, call, function, &source, 1);
}

static tarn_status become(tarn_query *q, tarn_expr **call, tarn_type_id id, int64_t value) {
    TRY_ALLOC(*call = tarn_expr_integer(q, id, value), q->err);
    return TARN_OK;
}

static int64_t local_now(const tarn_query *q) {
    return tarn_utc_to_local(q->settings->time_zone, q->now);
}

static tarn_status resolve_current_timestamp(tarn_query *q, tarn_expr **call) {
    return become(q, call, TARN_TIMESTAMP, q->now);
}

static tarn_status resolve_local_timestamp(tarn_query *q, tarn_expr **call) {
    return become(q, call, TARN_TIMESTAMP_NTZ, local_now(q));
}

static tarn_status resolve_current_date(tarn_query *q, tarn_expr **call) {
    return become(q, call, TARN_DATE, tarn_days_from_micros(local_now(q)));
}

static tarn_status resolve_current_time(tarn_query *q, tarn_expr **call) {
    return become(q, call, TARN_TIME, tarn_floor_mod(local_now(q), TARN_MICROS_PER_DAY) * 1000);
}

static tarn_status resolve_current_zone(tarn_query *q, tarn_expr **call) {
    const char *name = tarn_time_zone_name(q->settings->time_zone);
    TRY_ALLOC(*call = tarn_expr_string(q, name, strlen(name)), q->err);
    return TARN_OK;
}

const tarn_function tarn_datetime_functions[] = {
    DATE_FIELD("year", TARN_PART_YEAR, "The year."),
    DATE_FIELD("quarter", TARN_PART_QUARTER, "The quarter, from 1 to 4."),
    DATE_FIELD("month", TARN_PART_MONTH, "The month, from 1 to 12."),
    DATE_FIELD("day", TARN_PART_DAY, "The day of the month."),
    TARN_ALIAS("dayofmonth", "day"),
    DATE_FIELD("dayofyear", TARN_PART_DAY_OF_YEAR, "The day of the year, from 1."),
    DATE_FIELD("dayofweek", TARN_PART_DAY_OF_WEEK, "The day of the week, from 1 for Sunday."),
    DATE_FIELD("weekday", TARN_PART_WEEKDAY, "The day of the week, from 0 for Monday."),
    DATE_FIELD("weekofyear", TARN_PART_WEEK, "The week of the year by ISO 8601."),
    CLOCK_FIELD("hour", "int", TARN_PART_HOUR, "The hour, from 0 to 23."),
    CLOCK_FIELD("minute", "int", TARN_PART_MINUTE, "The minute of the hour."),
    CLOCK_FIELD("second", "int", TARN_PART_SECOND, "The whole second of the minute."),
    TARN_FUNCTION("dayname", TARN_PURE, "dayname(date)", "The weekday's name in three letters.",
                  {"date", "string", name_of}),
    TARN_FUNCTION("monthname", TARN_PURE, "monthname(date)", "The month's name in three letters.",
                  {"date", "string", name_of, .option = TARN_PART_MONTH}),
    TARN_REWRITTEN("extract", 2, 2, resolve_extract, "extract(field FROM source)",
                   "A field of a date, time, timestamp or interval."),
    TARN_REWRITTEN("date_part", 2, 2, resolve_extract, "date_part(field, source)",
                   "Like `extract`, with the field as a string."),
    TARN_ALIAS("datepart", "date_part"),
    TARN_REWRITTEN("current_timestamp", 0, 0, resolve_current_timestamp, "current_timestamp()",
                   "The instant at which the statement began."),
    TARN_ALIAS("now", "current_timestamp"),
    TARN_REWRITTEN("localtimestamp", 0, 0, resolve_local_timestamp, "localtimestamp()",
                   "The session's clock when the statement began, without a zone."),
    TARN_REWRITTEN("current_date", 0, 0, resolve_current_date, "current_date()",
                   "The date on which the statement began."),
    TARN_ALIAS("curdate", "current_date"),
    TARN_REWRITTEN("current_time", 0, 0, resolve_current_time, "current_time()",
                   "The time of day at which the statement began."),
    TARN_REWRITTEN("current_timezone", 0, 0, resolve_current_zone, "current_timezone()",
                   "The session's time zone."),
    {0},
};
