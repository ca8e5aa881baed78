/* Casts to and from strings. */
#include <ctype.h>
#include <stdio.h>

#include "functions/scalar/cast.h"

/* Without ANSI, "12.75" is the integer 12. Returns the text without its fraction, if that is well formed. */
static tarn_text drop_fraction(tarn_text text) {
    const char *point = memchr(text.data, '.', text.length), *end = text.data + text.length;
    if (!point) return text;
    const char *at = point + 1;
    while (at < end && isdigit((unsigned char)*at)) at++;
    while (at < end && (unsigned char)*at <= ' ') at++;
    if (at < end) return text;
    if (point > text.data && isdigit((unsigned char)point[-1]))
        return (tarn_text){text.data, (size_t)(point - text.data)};
    for (at = text.data; at < point && (unsigned char)*at <= ' ';) at++;
    at += at < point && (*at == '-' || *at == '+');
    return at == point ? (tarn_text){"0", 1} : text;
}

static tarn_status parse_row(tarn_call *c, size_t row) {
    const tarn_type *type = c->result->type;
    tarn_text text = tarn_arg_text(c, 0, row);
    if (c->option == TARN_CAST_LEGACY && tarn_type_is_integer(type)) text = drop_fraction(text);
    tarn_value value = {0};
    tarn_parse_result result = tarn_value_parse(type, text.data, text.length, c->state, &value);
    if (result == TARN_PARSE_NO_MEMORY) return tarn_fail_memory(c->err);
    if (result == TARN_OUT_OF_RANGE && type->id == TARN_DECIMAL) return tarn_cast_overflow(c, row);
    if (result != TARN_PARSED) return tarn_cast_malformed(c, row);
    if (type->id == TARN_DOUBLE) return tarn_return(double, c, row, value.real);
    if (type->id == TARN_FLOAT) return tarn_return(float, c, row, (float)value.real);
    return tarn_return_integer(c, row, value.integer);
}

tarn_status tarn_cast_from_text(tarn_call *c) {
    return tarn_each_row(c, parse_row);
}

/* Without ANSI, a decimal below a millionth is written with an exponent. */
static size_t format_flat(const tarn_call *c, const tarn_vector *flat, size_t row, char *out) {
    const tarn_type *type = flat->type;
    tarn_value value = tarn_vector_get(flat, row);
    if (type->id == TARN_DECIMAL && c->expr->kind == TARN_EXPR_CAST && c->option == TARN_CAST_LEGACY) {
        int digits = (int)tarn_format_decimal(value.integer, 0, out) - (value.integer < 0);
        int exponent = digits - 1 - type->scale;
        if (exponent < -6) {
            size_t length = tarn_format_decimal(value.integer, digits - 1, out);
            out[length++] = 'E';
            return length + tarn_format_integer(exponent, out + length);
        }
    }
    return tarn_value_format(type, &value, TARN_TEXT_CAST, c->query->settings->time_zone, out);
}

static tarn_status write_member(tarn_call *c, const char *before, const tarn_vector *flat, size_t row,
                                tarn_buffer *out) {
    TRY(tarn_buffer_append_text(out, before, c->err));
    return tarn_vector_is_null(flat, row) ? tarn_buffer_append_text(out, "null", c->err)
                                          : tarn_write_as_text(c, flat, row, out);
}

tarn_status tarn_write_as_text(tarn_call *c, const tarn_vector *flat, size_t row, tarn_buffer *out) {
    const tarn_type *type = flat->type;
    if (tarn_type_storage(type) == TARN_VIEWS) {
        tarn_text text = tarn_text_of((const tarn_string *)flat->data + row);
        return tarn_buffer_append(out, text.data, text.length, c->err);
    }
    if (!tarn_type_is_nested(type)) {
        char text[TARN_VALUE_TEXT_BYTES];
        return tarn_buffer_append(out, text, format_flat(c, flat, row, text), c->err);
    }
    TRY(tarn_buffer_append_text(out, type->id == TARN_ARRAY ? "[" : "{", c->err));
    if (type->id == TARN_STRUCT) {
        for (uint32_t i = 0; i < type->field_count; i++)
            TRY(write_member(c, i ? ", " : "", &flat->children[i], row, out));
    } else {
        tarn_range range = ((const tarn_range *)flat->data)[row];
        for (uint32_t i = 0; i < range.length; i++) {
            TRY(write_member(c, i ? ", " : "", &flat->children[0], range.offset + i, out));
            if (type->id == TARN_MAP) TRY(write_member(c, " -> ", &flat->children[1], range.offset + i, out));
        }
    }
    return tarn_buffer_append_text(out, type->id == TARN_ARRAY ? "]" : "}", c->err);
}

static tarn_status write_row(tarn_call *c, size_t row) {
    TRY(tarn_write_as_text(c, c->args, row, &c->text));
    return tarn_return_buffer(c, row);
}

static tarn_status write_integer_row(tarn_call *c, size_t row) {
    char text[TARN_VALUE_TEXT_BYTES];
    return tarn_return_copy(c, row, text, tarn_format_integer((int64_t)tarn_integer_at(c->args, row), text));
}

tarn_status tarn_cast_to_text(tarn_call *c) {
    return tarn_type_is_integer(c->args[0].type) ? tarn_each_row(c, write_integer_row)
                                                 : tarn_each_row(c, write_row);
}

tarn_value_label tarn_label_value(const tarn_call *c, const tarn_vector *flat, size_t row) {
    enum { SHOWN_BYTES = 100 };
    tarn_value_label label = {{0}};
    if (tarn_type_is_nested(flat->type)) return (tarn_value_label){"(a nested value)"};
    if (tarn_type_storage(flat->type) != TARN_VIEWS) {
        format_flat(c, flat, row, label.text);
        return label;
    }
    tarn_text text = tarn_text_of((const tarn_string *)flat->data + row);
    size_t shown = tarn_utf8_valid_prefix(text.data, MIN(text.length, SHOWN_BYTES));
    snprintf(label.text, sizeof label.text, "'%.*s%s'", (int)shown, text.data,
             shown < text.length ? "..." : "");
    return label;
}
