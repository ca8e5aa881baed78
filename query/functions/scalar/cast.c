/* CAST: chooses the conversion, and does those among dates, times and intervals, and of nested types. */
#include "functions/scalar/cast.h"

#include "functions/nested.h"

tarn_status tarn_cast_overflow(tarn_call *c, size_t row) {
    const char *error_class = c->option == TARN_CAST_STORE ? "CAST_OVERFLOW_IN_TABLE_INSERT"
                              : c->result->type->id == TARN_DECIMAL
                                  ? "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION"
                                  : "CAST_OVERFLOW";
    return tarn_row_error(c, row, error_class, "the %s %s does not fit %s; try_cast gives NULL instead",
                          tarn_type_name(c->args[0].type).text, tarn_label_value(c, c->args, row).text,
                          tarn_type_name(c->result->type).text);
}

tarn_status tarn_cast_malformed(tarn_call *c, size_t row) {
    return tarn_row_error(c, row, "CAST_INVALID_INPUT", "%s is not a valid %s; try_cast gives NULL instead",
                          tarn_label_value(c, c->args, row).text, tarn_type_name(c->result->type).text);
}

int64_t tarn_interval_step(const tarn_type *type) {
    static const int64_t steps[] = {[TARN_YEAR] = 12,
                                    [TARN_MONTH] = 1,
                                    [TARN_DAY] = TARN_MICROS_PER_DAY,
                                    [TARN_HOUR] = TARN_MICROS_PER_HOUR,
                                    [TARN_MINUTE] = TARN_MICROS_PER_MINUTE,
                                    [TARN_SECOND] = 1};
    return steps[type->last_unit];
}

static tarn_status cut_interval(tarn_call *c, size_t row) {
    int64_t value = (int64_t)tarn_integer_at(c->args, row);
    return tarn_return_integer(c, row, value - value % tarn_interval_step(c->result->type));
}

static tarn_status convert_datetime(tarn_call *c, size_t row) {
    const tarn_type *from = c->args[0].type, *to = c->result->type;
    const tarn_time_zone *zone = c->query->settings->time_zone;
    int64_t value = (int64_t)tarn_integer_at(c->args, row), seconds, nanos = 0;
    if (from->id == TARN_DATE) {
        seconds = value * TARN_SECONDS_PER_DAY;
    } else if (from->nanos) {
        seconds = tarn_floor_div(value, TARN_NANOS_PER_SECOND);
        nanos = tarn_floor_mod(value, TARN_NANOS_PER_SECOND);
    } else {
        seconds = tarn_floor_div(value, TARN_MICROS_PER_SECOND);
        nanos = tarn_floor_mod(value, TARN_MICROS_PER_SECOND) * 1000;
    }
    if (from->id == TARN_TIMESTAMP && to->id != TARN_TIMESTAMP)
        seconds += tarn_time_zone_offset(zone, seconds);
    if (from->id != TARN_TIMESTAMP && to->id == TARN_TIMESTAMP)
        seconds -= tarn_time_zone_local_offset(zone, seconds);
    if (to->id == TARN_DATE)
        return tarn_return(int32_t, c, row, (int32_t)tarn_floor_div(seconds, TARN_SECONDS_PER_DAY));
    tarn_i128 result = to->nanos ? (tarn_i128)seconds * TARN_NANOS_PER_SECOND + nanos
                                 : (tarn_i128)seconds * TARN_MICROS_PER_SECOND + nanos / 1000;
    return result == (int64_t)result ? tarn_return(int64_t, c, row, (int64_t)result)
                                     : tarn_cast_overflow(c, row);
}

static tarn_status integer_to_bytes(tarn_call *c, size_t row) {
    uint64_t big_endian = __builtin_bswap64((uint64_t)tarn_integer_at(c->args, row));
    size_t width = tarn_type_width(c->args[0].type);
    return tarn_return_copy(c, row, (const char *)&big_endian + sizeof big_endian - width, width);
}

static tarn_status cast(tarn_call *c);

static tarn_status cast_child(tarn_call *c, const tarn_vector *in, size_t count, const tarn_type *type,
                              tarn_vector *out) {
    const tarn_vector *args = c->args;
    tarn_vector *result = c->result;
    size_t rows = c->rows;
    c->args = in, c->result = out, c->rows = count;
    tarn_status status = tarn_result_begin(c, type, true);
    if (!status && count) status = cast(c);
    c->args = args, c->result = result, c->rows = rows;
    return status;
}

static tarn_status cast_nested(tarn_call *c) {
    const tarn_type *type = c->result->type;
    tarn_vector *children = c->result->children;
    if (type->id == TARN_STRUCT) {
        for (uint32_t i = 0; i < type->field_count; i++)
            TRY(cast_child(c, &c->args[0].children[i], c->rows, type->fields[i].type, &children[i]));
        return TARN_OK;
    }
    tarn_elements elements;
    TRY(tarn_elements_of(c, c->args, c->rows, &elements));
    c->result->data = elements.ranges;
    for (uint32_t i = 0; i < type->field_count; i++)
        TRY(cast_child(c, &elements.children[i], elements.count, type->fields[i].type, &children[i]));
    if (type->id == TARN_MAP && children[0].nulls && memchr(children[0].nulls, 1, elements.count))
        return tarn_fail(c->err, TARN_INVALID, "NULL_MAP_KEY", "a key of the map is not a valid %s",
                         tarn_type_name(type->fields[0].type).text);
    return TARN_OK;
}

static bool is_datetime(const tarn_type *type) {
    return type->id == TARN_DATE || tarn_type_is_timestamp(type);
}

static bool keeps_bytes(const tarn_type *from, const tarn_type *to) {
    if (tarn_type_storage(from) != tarn_type_storage(to)) return false;
    if (tarn_type_storage(from) == TARN_VIEWS) return true;
    return from->id == to->id && from->scale == to->scale && tarn_cast_is_lossless(from, to);
}

static tarn_status cast(tarn_call *c) {
    const tarn_type *from = c->args[0].type, *to = c->result->type;
    if (from->id == TARN_NULL || (from->id == TARN_DATE && to->id <= TARN_DECIMAL)) {
        TRY(tarn_vector_null(c->arena, to, c->result, c->err));
        return tarn_vector_flatten(c->arena, c->result, c->rows, c->result, c->err);
    }
    if (tarn_type_is_nested(to)) return cast_nested(c);
    if (keeps_bytes(from, to)) {
        c->result->data = c->args[0].data;
        return TARN_OK;
    }
    if (to->id == TARN_STRING) return tarn_cast_to_text(c);
    if (from->id == TARN_STRING) return tarn_cast_from_text(c);
    if (to->id == TARN_BINARY) return tarn_each_row(c, integer_to_bytes);
    if (is_datetime(from) && is_datetime(to)) return tarn_each_row(c, convert_datetime);
    if (from->id == to->id && from->id != TARN_DECIMAL) return tarn_each_row(c, cut_interval);
    return tarn_cast_number(c);
}

static tarn_status prepare_zones(tarn_call *c) {
    *(tarn_zones *)c->state =
        (tarn_zones){.session = c->query->settings->time_zone, .arena = {.budget = c->arena->budget}};
    return TARN_OK;
}

static void release_zones(void *state) {
    tarn_zones_done(state);
}

const tarn_overload tarn_cast_overload = {
    .kernels = {cast}, .state_size = sizeof(tarn_zones), .prepare = prepare_zones, .release = release_zones};

static tarn_status resolve_conversion(tarn_query *q, tarn_expr **call) {
    const tarn_type_id *id = (*call)->call.function->implementation;
    *call = (*call)->args[0];
    return tarn_cast(q, call, *id == TARN_DECIMAL ? tarn_type_decimal(10, 0) : tarn_type_of(*id),
                     tarn_default_cast_mode(q));
}

#define CONVERSION(name_, id) \
    { \
        .name = name_, .min_args = 1, .max_args = 1, .usage = name_ "(x)", \
        .summary = "The same as `CAST(x AS " name_ ")`.", .resolve = resolve_conversion, \
        .implementation = &(const tarn_type_id) { \
            id \
        } \
    }

const tarn_function tarn_cast_functions[] = {
    CONVERSION("boolean", TARN_BOOLEAN),     CONVERSION("tinyint", TARN_TINYINT),
    CONVERSION("smallint", TARN_SMALLINT),   CONVERSION("int", TARN_INT),
    CONVERSION("bigint", TARN_BIGINT),       CONVERSION("float", TARN_FLOAT),
    CONVERSION("double", TARN_DOUBLE),       CONVERSION("decimal", TARN_DECIMAL),
    CONVERSION("string", TARN_STRING),       CONVERSION("binary", TARN_BINARY),
    CONVERSION("date", TARN_DATE),           CONVERSION("time", TARN_TIME),
    CONVERSION("timestamp", TARN_TIMESTAMP), {0},
};
