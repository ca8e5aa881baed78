/* Picks the conversion for a type. */
#include "core/value_text.h"

#include "core/value_text_scan.h"

static tarn_parse_result parse_as_integer(const tarn_type *type, const char *text, size_t length,
                                          tarn_zones *zones, int64_t *out) {
    tarn_parse_result result;
    if (type->id == TARN_BOOLEAN) {
        bool truth = false;
        result = tarn_parse_boolean(text, length, &truth);
        *out = truth;
    } else if (type->id == TARN_DATE) {
        int32_t days = 0;
        result = tarn_parse_date(text, length, &days);
        *out = days;
    } else if (type->id == TARN_TIME) {
        result = tarn_parse_time(text, length, out);
    } else if (tarn_type_is_timestamp(type)) {
        tarn_timestamp_parts parts;
        result = tarn_parse_timestamp_parts(text, length, &parts);
        if (!result) result = tarn_timestamp_from_parts(type, &parts, zones, out);
    } else if (tarn_type_is_integer(type)) {
        result = tarn_parse_integer(text, length, out);
        int64_t sign_and_above = *out >> (8 * tarn_type_width(type) - 1);
        if (!result && sign_and_above != 0 && sign_and_above != -1) result = TARN_OUT_OF_RANGE;
    } else {
        result = TARN_MALFORMED;
    }
    return result;
}

tarn_parse_result tarn_value_parse(const tarn_type *type, const char *text, size_t length, tarn_zones *zones,
                                   tarn_value *out) {
    *out = (tarn_value){0};
    tarn_parse_result result;
    switch (type->id) {
    case TARN_STRING:
    case TARN_BINARY: out->text = tarn_string_of(text, length); return TARN_PARSED;
    case TARN_DOUBLE: return tarn_parse_double(text, length, &out->real);
    case TARN_DECIMAL:
        return tarn_parse_decimal(text, length, type->precision, type->scale, &out->integer, NULL);
    case TARN_YEAR_MONTH:
    case TARN_DAY_TIME:
    case TARN_INTERVAL: return tarn_parse_interval(type, text, length, out);
    case TARN_FLOAT: {
        float real;
        result = tarn_parse_float(text, length, &real);
        out->real = real;
        return result;
    }
    default: {
        int64_t integer = 0;
        result = parse_as_integer(type, text, length, zones, &integer);
        out->integer = integer;
        return result;
    }
    }
}

size_t tarn_value_format(const tarn_type *type, const tarn_value *value, tarn_text_style style,
                         const tarn_time_zone *zone, char *out) {
    switch (type->id) {
    case TARN_BOOLEAN: return (size_t)(tarn_print_text(out, value->integer ? "true" : "false") - out);
    case TARN_FLOAT: return tarn_format_float((float)value->real, style, out);
    case TARN_DOUBLE: return tarn_format_double(value->real, style, out);
    case TARN_DECIMAL: return tarn_format_decimal(value->integer, type->scale, out);
    case TARN_DATE: return tarn_format_date((int32_t)value->integer, out);
    case TARN_TIME: return tarn_format_time((int64_t)value->integer, out);
    case TARN_TIMESTAMP:
    case TARN_TIMESTAMP_NTZ: return tarn_format_timestamp(type, (int64_t)value->integer, style, zone, out);
    case TARN_YEAR_MONTH:
    case TARN_DAY_TIME:
    case TARN_INTERVAL: return tarn_format_interval(type, value, out);
    default: assert(tarn_type_is_integer(type)); return tarn_format_integer((int64_t)value->integer, out);
    }
}

tarn_status tarn_value_write(const tarn_type *type, const tarn_value *value, tarn_text_style style,
                             const tarn_time_zone *zone, tarn_buffer *out, tarn_error *err) {
    if (value->is_null) return tarn_buffer_append_text(out, "NULL", err);
    if (type->id == TARN_BINARY && style == TARN_TEXT_EXCHANGE) {
        TRY(tarn_buffer_reserve(out, out->size + tarn_base64_length(value->text.length), err));
        out->size += tarn_base64_encode(tarn_string_data(&value->text), value->text.length,
                                        (char *)out->data + out->size);
        return TARN_OK;
    }
    if (tarn_type_storage(type) == TARN_VIEWS)
        return tarn_buffer_append(out, tarn_string_data(&value->text), value->text.length, err);
    TRY(tarn_buffer_reserve(out, out->size + TARN_VALUE_TEXT_BYTES, err));
    out->size += tarn_value_format(type, value, style, zone, (char *)out->data + out->size);
    return TARN_OK;
}
