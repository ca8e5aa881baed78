#include <stdio.h>

#include "core/float_text.h"
#include "text/cell_shared.h"

tarn_cell_reader tarn_cell_reader_new(const tarn_text_options *options, tarn_arena *arena) {
    return (tarn_cell_reader){.options = options,
                              .loose = options->detect && options->format == TARN_TEXT_CSV,
                              .zones = {.session = options->zone, .arena = {.budget = arena->budget}},
                              .arena = arena};
}

void tarn_cell_reader_done(tarn_cell_reader *reader) {
    tarn_zones_done(&reader->zones);
}

bool tarn_cell_special_number(const tarn_text_options *options, const char *text, size_t length,
                              double *out) {
    const char *words[] = {options->nan_text, options->infinity_text, options->negative_infinity_text};
    const double values[] = {NAN, INFINITY, -INFINITY};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (!words[i] || strlen(words[i]) != length || memcmp(words[i], text, length) != 0) continue;
        *out = values[i];
        return true;
    }
    return tarn_spelling_special_number(text, length, out);
}

bool tarn_cell_date(const tarn_cell_reader *reader, const tarn_type *type, const char *text, size_t length,
                    tarn_date_text *out) {
    const tarn_text_options *o = reader->options;
    const tarn_date_pattern *patterns[] = {o->date_pattern, o->timestamp_pattern, o->timestamp_ntz_pattern};
    size_t first = !type || type->id == TARN_DATE ? 0 : type->id == TARN_TIMESTAMP ? 1 : 2;
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        const tarn_date_pattern *pattern = patterns[(first + i) % COUNT_OF(patterns)];
        if (!pattern || !tarn_date_pattern_parse(pattern, text, length, &out->parts)) continue;
        out->valid[0] = out->valid[1] = true;
        out->days[0] = out->days[1] = out->parts.days;
        return true;
    }
    return tarn_spelling_date(text, length, reader->loose, out);
}

static tarn_cell_result convert_exact(const tarn_cell_reader *reader, const tarn_cell_format *format,
                                      const tarn_number_text *number, tarn_value *out) {
    const tarn_type *type = format->type;
    bool decimal = type->id == TARN_DECIMAL, rounded = false;
    if (format->inferred && (decimal ? number->scale > type->scale : !number->is_integer))
        return TARN_CELL_LOSES_DIGITS;
    tarn_parse_result result = tarn_parse_decimal(
        number->text, number->length, decimal ? type->precision : 19, type->scale, &out->integer, &rounded);
    if (result) return (tarn_cell_result)result;
    if (rounded && !(decimal && reader->options->for_function)) return TARN_CELL_LOSES_DIGITS;
    if (decimal) return TARN_CELL_FITS;
    tarn_i128 sign_and_above = out->integer >> (8 * tarn_type_width(type) - 1);
    return sign_and_above == 0 || sign_and_above == -1 ? TARN_CELL_FITS : TARN_CELL_OUT_OF_RANGE;
}

static tarn_cell_result convert_number(const tarn_cell_reader *reader, const tarn_cell_format *format,
                                       const char *text, size_t length, tarn_value *out) {
    bool floating = tarn_type_is_floating(format->type);
    tarn_number_text number;
    if (!tarn_spelling_number(text, length, format->decimal_mark, reader->loose, &number)) {
        if (floating && tarn_cell_special_number(reader->options, text, length, &out->real))
            return TARN_CELL_FITS;
        bool overlong = floating && !format->inferred && length > TARN_MAX_NUMBER_BYTES;
        return overlong ? (tarn_cell_result)tarn_value_parse(format->type, text, length, NULL, out)
                        : TARN_CELL_MALFORMED;
    }
    if (format->inferred && number.is_code) return TARN_CELL_MALFORMED;
    if (number.is_ambiguous && (number.mark == '.' ? format->doubts_point : format->doubts_comma))
        return TARN_CELL_IN_DOUBT;
    if (!floating) return convert_exact(reader, format, &number, out);
    if (format->inferred && !tarn_number_survives_double(&number)) return TARN_CELL_LOSES_DIGITS;
    if (format->type->id == TARN_DOUBLE) {
        tarn_double_from_digits(number.text, number.length, &out->real);
    } else {
        float narrow = 0;
        tarn_float_from_digits(number.text, number.length, &narrow);
        out->real = narrow;
    }
    return isinf(out->real) ? TARN_CELL_OUT_OF_RANGE : TARN_CELL_FITS;
}

/* What only a given type makes a date: 20260131, a year of other than four digits, a zone's name. */
static bool parse_rare_date(const tarn_cell_reader *reader, const char *text, size_t length,
                            tarn_timestamp_parts *out) {
    tarn_scanner s = {text, text + length};
    int32_t digits;
    if (length == 8 && tarn_scan_digits(&s, 8, 8, &digits)) {
        tarn_date date = {digits / 10000, digits / 100 % 100, digits % 100};
        if (!tarn_date_is_valid(date)) return false;
        *out = (tarn_timestamp_parts){.days = (int32_t)tarn_days_from_date(date), .has_date = true};
        return true;
    }
    if (reader->options->detect && length < 8) return false; /* a bare year or month */
    if (!tarn_parse_timestamp_parts(text, length, out)) return out->has_date;
    *out = (tarn_timestamp_parts){.has_date = true};
    return !memchr(text, ' ', length) && !memchr(text, 'T', length) &&
           !tarn_parse_date(text, length, &out->days);
}

static tarn_cell_result convert_date(tarn_cell_reader *reader, const tarn_cell_format *format,
                                     const char *text, size_t length, tarn_value *out) {
    const tarn_type *type = format->type;
    tarn_date_text date;
    tarn_timestamp_parts *parts = &date.parts;
    if (tarn_cell_date(reader, type, text, length, &date)) {
        if (!date.valid[format->day_first]) return TARN_CELL_MALFORMED;
        if (format->doubts_order && date.valid[0] && date.valid[1] && date.days[0] != date.days[1])
            return TARN_CELL_IN_DOUBT;
        parts->days = date.days[format->day_first];
    } else if (format->inferred || !parse_rare_date(reader, text, length, parts)) {
        return TARN_CELL_MALFORMED;
    }
    bool strict = reader->options->detect || format->inferred;
    if (type->id == TARN_DATE) {
        out->integer = parts->days;
        return (format->inferred ? parts->has_time : strict && parts->nanos) ? TARN_CELL_LOSES_DIGITS
                                                                             : TARN_CELL_FITS;
    }
    if (strict && !type->nanos && parts->nanos % 1000) return TARN_CELL_LOSES_DIGITS;
    if (strict && type->id == TARN_TIMESTAMP_NTZ && (parts->offset || parts->zone_name))
        return TARN_CELL_LOSES_DIGITS;
    int64_t value = 0;
    tarn_parse_result result = tarn_timestamp_from_parts(type, parts, &reader->zones, &value);
    out->integer = value;
    return (tarn_cell_result)result;
}

static tarn_cell_result convert_text(const tarn_cell_reader *reader, const tarn_cell_format *format,
                                     const char *text, size_t length, tarn_value *out) {
    if (format->unknown) {
        tarn_evidence evidence = {0};
        tarn_evidence_add(&evidence, reader, TARN_CELL_ANY, text, length);
        if (evidence.seen && evidence.ruled_out != TARN_CELL_ANY) return TARN_CELL_IN_DOUBT;
    }
    if (format->type->id == TARN_BINARY &&
        (reader->options->detect || reader->options->format == TARN_TEXT_JSON)) {
        uint8_t *bytes = tarn_arena_bytes(reader->arena, length / 4 * 3 + 2);
        if (!bytes) return TARN_CELL_NO_MEMORY;
        if (!tarn_base64_decode(text, length, bytes, &length)) return TARN_CELL_MALFORMED;
        text = (const char *)bytes;
    }
    out->text = tarn_string_of(text, length);
    return TARN_CELL_FITS;
}

tarn_cell_result tarn_cell_convert(tarn_cell_reader *reader, const tarn_cell_format *format, const char *text,
                                   size_t length, tarn_value *out) {
    const tarn_type *type = format->type;
    *out = (tarn_value){0};
    if (tarn_type_storage(type) == TARN_VIEWS) return convert_text(reader, format, text, length, out);
    tarn_scanner s = tarn_cell_trimmed(text, length);
    length = tarn_scan_left(&s);
    out->is_null = reader->loose ? tarn_spelling_is_null(s.at, length) : !length && !format->inferred;
    if (out->is_null) return TARN_CELL_FITS;
    if (tarn_type_is_numeric(type)) return convert_number(reader, format, s.at, length, out);
    if (tarn_cell_is_temporal(type)) return convert_date(reader, format, s.at, length, out);
    if (type->id == TARN_BOOLEAN && (format->inferred || !reader->options->detect) &&
        !tarn_cell_is_boolean(&s))
        return TARN_CELL_MALFORMED;
    return (tarn_cell_result)tarn_value_parse(type, s.at, length, &reader->zones, out);
}

bool tarn_cell_contradicts(tarn_cell_reader *reader, const tarn_cell_format *format, const char *text,
                           size_t length) {
    if (format->inferred) return true;
    tarn_cell_format other = {.type = format->type,
                              .decimal_mark = format->decimal_mark == '.' ? ',' : '.',
                              .day_first = !format->day_first};
    tarn_value value;
    return reader->loose && (tarn_cell_convert(reader, format, text, length, &value) == TARN_CELL_IN_DOUBT ||
                             tarn_cell_convert(reader, &other, text, length, &value) == TARN_CELL_FITS);
}

tarn_excerpt tarn_excerpt_of(const char *text, size_t length) {
    tarn_excerpt out;
    size_t size = 0, at = 0;
    while (at < MIN(length, 80)) {
        uint8_t lead = (uint8_t)text[at];
        size_t step = lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
        if (lead < ' ' || lead == 0x7f || step > length - at || !tarn_utf8_is_valid(text + at, step)) {
            size += (size_t)snprintf(out.text + size, sizeof out.text - size, "\\x%02X", lead);
            at++;
        } else {
            memcpy(out.text + size, text + at, step);
            size += step;
            at += step;
        }
    }
    snprintf(out.text + size, sizeof out.text - size, "%s", at < length ? "..." : "");
    return out;
}

const char *tarn_cell_explain(tarn_arena *arena, tarn_cell_result result, const tarn_type *type,
                              const char *text, size_t length) {
    tarn_excerpt value = tarn_excerpt_of(text, length);
    if (result == TARN_CELL_UNLISTED_KEY)
        return tarn_arena_printf(
            arena, "the schema lacks the key '%s'; add it, or load some columns with INSERT ... SELECT",
            value.text);
    if (result == TARN_CELL_REPEATED_KEY)
        return tarn_arena_printf(arena, "the key '%s' occurs twice in one object", value.text);
    const char *problem = result == TARN_CELL_OUT_OF_RANGE   ? "is out of the range of"
                          : result == TARN_CELL_LOSES_DIGITS ? "would lose digits as"
                          : result == TARN_CELL_IN_DOUBT     ? "has two readings as"
                                                             : "is not a valid";
    const char *advice = "";
    if (result == TARN_CELL_MALFORMED && tarn_cell_is_temporal(type))
        advice = type->id == TARN_DATE ? " (the option dateFormat names another spelling)"
                                       : " (the option timestampFormat names another spelling)";
    return tarn_arena_printf(arena, "'%s' %s %s%s", value.text, problem, tarn_type_name(type).text, advice);
}
