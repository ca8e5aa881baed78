/* Values as the JSON and CSV text that Spark writes. */
#include "core/value_text_scan.h"
#include "functions/json/json.h"
#include "text/json_write.h"

static tarn_status default_pattern(tarn_format_state *state, const tarn_date_pattern **slot, const char *text,
                                   tarn_error *err) {
    return *slot ? TARN_OK : tarn_date_pattern_compile(&state->arena, text, strlen(text), false, slot, err);
}

static tarn_status prepare(tarn_call *c) {
    tarn_format_state *state = c->state;
    TRY(tarn_format_state_init(state, c->query, c->expr, (tarn_text_format)c->option, true, c->err));
    TRY(default_pattern(state, &state->options.timestamp_pattern, "yyyy-MM-dd'T'HH:mm:ss.SSSXXX", c->err));
    return default_pattern(state, &state->options.timestamp_ntz_pattern, "yyyy-MM-dd'T'HH:mm:ss.SSS", c->err);
}

/* Java's BigDecimal takes an exponent when six zeros or more follow the point. */
static tarn_status write_decimal(const tarn_type *type, const tarn_value *value, tarn_buffer *out,
                                 tarn_error *err) {
    char text[TARN_VALUE_TEXT_BYTES];
    int digits = (int)tarn_format_decimal(value->integer, 0, text) - (value->integer < 0),
        exponent = digits - 1 - type->scale;
    if (exponent >= -6) return tarn_value_write(type, value, TARN_TEXT_CAST, NULL, out, err);
    return tarn_buffer_printf(out, err, "%.*sE%d", (int)tarn_format_decimal(value->integer, digits - 1, text),
                              text, exponent);
}

static tarn_status write_flat(const tarn_text_options *o, const tarn_type *type, const tarn_value *value,
                              tarn_buffer *out, tarn_error *err) {
    int64_t count = (int64_t)value->integer;
    if (type->id == TARN_DATE && o->date_pattern)
        return tarn_date_pattern_write(o->date_pattern, (int64_t)((uint64_t)count * TARN_MICROS_PER_DAY),
                                       NULL, out, err);
    if (!tarn_type_is_timestamp(type)) return tarn_value_write(type, value, TARN_TEXT_CAST, NULL, out, err);
    bool instant = type->id == TARN_TIMESTAMP;
    return tarn_date_pattern_write(instant ? o->timestamp_pattern : o->timestamp_ntz_pattern,
                                   type->nanos ? tarn_floor_div(count, 1000) : count,
                                   instant ? o->zone : NULL, out, err);
}

static tarn_status write_json_value(void *context, tarn_buffer *out, const tarn_type *type,
                                    const tarn_value *value, tarn_error *err) {
    tarn_format_state *state = context;
    if (type->id == TARN_DECIMAL) return write_decimal(type, value, out, err);
    if (tarn_type_is_floating(type) && isfinite(value->real))
        return write_flat(&state->options, type, value, out, err);
    if (type->id != TARN_DATE && !tarn_type_is_timestamp(type))
        return tarn_json_write_value(out, type, value, err);
    state->mended.size = 0;
    TRY(write_flat(&state->options, type, value, &state->mended, err));
    return tarn_json_write_string(out, (const char *)state->mended.data, state->mended.size, err);
}

/* Spark writes a key as it holds it: dates, timestamps and intervals as counts of their unit. */
static tarn_status write_json_key(void *context, tarn_buffer *out, const tarn_type *type,
                                  const tarn_value *value, tarn_error *err) {
    int64_t count = (int64_t)value->integer;
    if (tarn_type_is_timestamp(type))
        return tarn_buffer_printf(out, err, "%" PRId64, type->nanos ? tarn_floor_div(count, 1000) : count);
    if (type->id == TARN_DATE || type->id == TARN_YEAR_MONTH || type->id == TARN_DAY_TIME)
        return tarn_buffer_printf(out, err, "%" PRId64, count);
    return write_json_value(context, out, type, value, err);
}

static tarn_status to_json(tarn_call *c, size_t row) {
    tarn_format_state *state = c->state;
    tarn_json_style style = {!state->options.keep_null_fields, write_json_value, state, write_json_key};
    TRY(tarn_json_write_styled(&c->text, &c->args[0], row, &style, c->err));
    return tarn_return_buffer(c, row);
}

static tarn_status write_csv_field(const tarn_format_state *state, tarn_scanner s, tarn_buffer *out,
                                   tarn_error *err) {
    const tarn_csv_dialect *d = &state->dialect;
    if (state->options.trim_start) tarn_scan_blanks(&s);
    while (state->options.trim_end && s.at < s.end && tarn_is_blank(s.end[-1])) s.end--;
    size_t length = tarn_scan_left(&s);
    bool special = !length || memmem(s.at, length, d->separator, d->separator_length);
    for (const char *at = s.at; at < s.end; at++) special |= *at == d->quote || *at == '\n' || *at == '\r';
    if (!special || !d->quote) return tarn_buffer_append(out, s.at, length, err);
    TRY(tarn_buffer_append(out, &d->quote, 1, err));
    for (; s.at < s.end; s.at++) {
        if (*s.at == d->quote || (d->escape && *s.at == d->escape))
            TRY(tarn_buffer_append(out, d->escape ? &d->escape : &d->quote, 1, err));
        TRY(tarn_buffer_append(out, s.at, 1, err));
    }
    return tarn_buffer_append(out, &d->quote, 1, err);
}

static tarn_status to_csv(tarn_call *c, size_t row) {
    tarn_format_state *state = c->state;
    const tarn_vector *fields = c->args[0].children;
    for (size_t i = 0; i < c->args[0].type->field_count; i++) {
        tarn_value value = tarn_vector_get(&fields[i], row);
        if (i) TRY(tarn_buffer_append_text(&c->text, state->dialect.separator, c->err));
        if (value.is_null) {
            TRY(tarn_buffer_append_text(&c->text, state->options.null_text ? state->options.null_text : "",
                                        c->err));
            continue;
        }
        state->mended.size = 0;
        TRY(write_flat(&state->options, fields[i].type, &value, &state->mended, c->err));
        const char *text = (const char *)state->mended.data;
        TRY(write_csv_field(state, (tarn_scanner){text, text + state->mended.size}, &c->text, c->err));
    }
    return tarn_return_buffer(c, row);
}

static tarn_status resolve_to(tarn_query *q, tarn_expr **call_pointer) {
    tarn_expr *call = *call_pointer;
    const tarn_type *type = call->args[0]->type;
    bool csv = ((const tarn_overload *)call->call.function->implementation)->option == TARN_TEXT_CSV;
    if (csv) TRY(tarn_arg_expect(q, call, 0, "struct"));
    if (!tarn_type_is_nested(type))
        return tarn_query_fail(q, call->position, "DATATYPE_MISMATCH.INVALID_JSON_SCHEMA",
                               "`to_json` takes a struct, an array or a map, not %s",
                               tarn_type_name(type).text);
    for (size_t i = 0; csv && i < type->field_count; i++)
        if (tarn_type_is_nested(type->fields[i].type) || type->fields[i].type->id == TARN_BINARY)
            return tarn_query_fail(q, call->position, "UNSUPPORTED_DATATYPE",
                                   "`to_csv` does not write %s; cast the field `%s` to a string",
                                   tarn_type_name(type->fields[i].type).text, type->fields[i].name);
    TRY(tarn_fold_options(q, call, 1));
    tarn_call_choose(q, call, 0, tarn_type_of(TARN_STRING));
    return TARN_OK;
}

const tarn_function tarn_text_printing_functions[] = {
    TARN_RESOLVED("to_json", 1, 2, TARN_STRICT, resolve_to, "to_json(value[, options])",
                  "A struct, array or map as JSON, without null fields.",
                  {.row = to_json, TARN_FORMAT_STATE(TARN_TEXT_JSON, prepare)}),
    TARN_RESOLVED("to_csv", 1, 2, TARN_STRICT, resolve_to, "to_csv(struct[, options])",
                  "A struct as a line of CSV.", {.row = to_csv, TARN_FORMAT_STATE(TARN_TEXT_CSV, prepare)}),
    {0},
};
