/* Dates and timestamps to and from text, by a pattern. */
#include "functions/datetime/datetime.h"
#include "text/cell.h"

#define DEFAULT_PATTERN "'yyyy-MM-dd HH:mm:ss'"

static tarn_status print(tarn_call *c, size_t row) {
    const tarn_date_pattern *pattern;
    TRY(tarn_arg_pattern(c, 1, row, false, &pattern));
    int64_t micros = TARN_ARG(int64_t, c, 0)[row];
    if (c->args[0].type->id == TARN_BIGINT) micros = (int64_t)((uint64_t)micros * TARN_MICROS_PER_SECOND);
    TRY(tarn_date_pattern_write(pattern, micros, c->query->settings->time_zone, &c->text, c->err));
    return tarn_return_buffer(c, row);
}

/* The result's type says what is wanted; BIGINT is seconds since 1970. */
static tarn_status parse(tarn_call *c, size_t row) {
    tarn_zones *zones = &((tarn_datetime_state *)c->state)->zones;
    tarn_type_id id = c->result->type->id;
    tarn_text text = tarn_arg_text(c, 0, row), spelling = tarn_arg_text(c, 1, row);
    const tarn_date_pattern *pattern;
    TRY(tarn_arg_pattern(c, 1, row, true, &pattern));
    tarn_timestamp_parts parts;
    int64_t micros = 0;
    tarn_parse_result result = TARN_MALFORMED;
    if (tarn_date_pattern_parse(pattern, text.data, text.length, &parts))
        result = tarn_timestamp_from_parts(tarn_type_of(id == TARN_TIMESTAMP_NTZ ? id : TARN_TIMESTAMP),
                                           &parts, zones, &micros);
    if (result == TARN_PARSE_NO_MEMORY) return tarn_fail_memory(c->err);
    if (result)
        return tarn_row_error(
            c, row, id == TARN_TIME ? "CANNOT_PARSE_TIME" : "CANNOT_PARSE_TIMESTAMP",
            "'%s' is no date or time of the pattern '%s'; try_to_timestamp and try_to_date give NULL instead",
            tarn_excerpt_of(text.data, text.length).text,
            tarn_excerpt_of(spelling.data, spelling.length).text);
    if (id == TARN_DATE)
        return tarn_return(int32_t, c, row, tarn_days_from_micros(tarn_utc_to_local(zones->session, micros)));
    return tarn_return(int64_t, c, row,
                       id == TARN_TIME     ? parts.nanos
                       : id == TARN_BIGINT ? micros / TARN_MICROS_PER_SECOND
                                           : micros);
}

/* A pattern means nothing for what is not text, and without one these functions are casts. */
static tarn_status resolve_conversion(tarn_query *q, tarn_expr **call) {
    const tarn_overload *overload = (*call)->call.function->implementation;
    tarn_expr *value = (*call)->args[0];
    bool is_datetime = value->type->id == TARN_DATE || tarn_type_is_timestamp(value->type);
    if ((*call)->arg_count == 2 && !is_datetime) return tarn_resolve_overloads(q, call);
    bool may_be_number = overload->option == TARN_TIMESTAMP && tarn_type_is_numeric(value->type);
    if (!is_datetime && !may_be_number) TRY(tarn_arg_expect(q, *call, 0, "string"));
    *call = (*call)->args[0];
    return tarn_cast(q, call, tarn_type_of((tarn_type_id)overload->option),
                     overload->errors == TARN_ERRORS_GIVE_NULL ? TARN_CAST_TRY : tarn_default_cast_mode(q));
}

static tarn_status whole_seconds(tarn_call *c, size_t row) {
    return tarn_return(int64_t, c, row, TARN_ARG(int64_t, c, 0)[row] / TARN_MICROS_PER_SECOND);
}

static tarn_status resolve_unix_timestamp(tarn_query *q, tarn_expr **call) {
    if (!(*call)->arg_count) {
        TRY_ALLOC(*call = tarn_expr_integer(q, TARN_BIGINT, q->now / TARN_MICROS_PER_SECOND), q->err);
        return TARN_OK;
    }
    if ((*call)->args[0]->type->id == TARN_DATE) TRY(tarn_arg_expect(q, *call, 0, "timestamp"));
    return tarn_resolve_overloads(q, call);
}

#define CONVERSION(name, id, result, policy, summary) \
    TARN_RESOLVED(name, 1, 2, TARN_STRICT, resolve_conversion, name "(text[, pattern])", summary, \
                  {"string, string", result, parse, .errors = policy, .option = id, TARN_DATETIME_STATE})

const tarn_function tarn_datetime_pattern_functions[] = {
    TARN_FUNCTION("date_format", TARN_STRICT, "date_format(timestamp, pattern)",
                  "The timestamp as text, by a pattern such as 'dd/MM/yyyy'.",
                  {"timestamp, string", "string", print, TARN_DATETIME_STATE}),
    TARN_FUNCTION("from_unixtime", TARN_STRICT, "from_unixtime(seconds[, pattern])",
                  "The instant so many seconds after 1970 began, as text.",
                  {"bigint, string=" DEFAULT_PATTERN, "string", print, TARN_DATETIME_STATE}),
    CONVERSION("to_date", TARN_DATE, "date", TARN_ERRORS_FAIL_IF_ANSI, "The date that the text spells."),
    CONVERSION("try_to_date", TARN_DATE, "date", TARN_ERRORS_GIVE_NULL,
               "Like `to_date`, but NULL instead of an error."),
    CONVERSION("to_time", TARN_TIME, "time", TARN_ERRORS_FAIL, "The time of day that the text spells."),
    CONVERSION("try_to_time", TARN_TIME, "time", TARN_ERRORS_GIVE_NULL,
               "Like `to_time`, but NULL instead of an error."),
    CONVERSION("to_timestamp", TARN_TIMESTAMP, "timestamp", TARN_ERRORS_FAIL_IF_ANSI,
               "The instant that the text spells."),
    CONVERSION("try_to_timestamp", TARN_TIMESTAMP, "timestamp", TARN_ERRORS_GIVE_NULL,
               "Like `to_timestamp`, but NULL instead of an error."),
    TARN_ALIAS("to_timestamp_ltz", "to_timestamp"),
    CONVERSION("to_timestamp_ntz", TARN_TIMESTAMP_NTZ, "timestamp_ntz", TARN_ERRORS_FAIL_IF_ANSI,
               "The timestamp without a zone that the text spells."),
    TARN_RESOLVED("unix_timestamp", 0, 2, TARN_STRICT, resolve_unix_timestamp,
                  "unix_timestamp([time[, pattern]])",
                  "The seconds from the start of 1970 to a timestamp, a text or now.",
                  {"string, string=" DEFAULT_PATTERN, "bigint", parse, .errors = TARN_ERRORS_FAIL_IF_ANSI,
                   TARN_DATETIME_STATE},
                  {"any_timestamp, string?", "bigint", whole_seconds}),
    TARN_ALIAS("to_unix_timestamp", "unix_timestamp"),
    {0},
};
