#include "text/json_write.h"

#include "core/value_text.h"

static tarn_status write_escape(tarn_buffer *out, uint8_t byte, tarn_error *err) {
    static const char raw[] = "\"\\\n\r\t\b\f", letters[] = "\"\\nrtbf";
    const char *found = memchr(raw, byte, sizeof raw - 1);
    if (!found) return tarn_buffer_printf(out, err, "\\u%04X", byte);
    char escape[] = {'\\', letters[found - raw]};
    return tarn_buffer_append(out, escape, sizeof escape, err);
}

static tarn_status write_escaped(tarn_buffer *out, const char *text, size_t length, tarn_error *err) {
    size_t start = 0;
    for (size_t i = 0; i < length; i++) {
        uint8_t byte = (uint8_t)text[i];
        if (LIKELY(byte >= ' ' && byte != '"' && byte != '\\')) continue;
        TRY(tarn_buffer_append(out, text + start, i - start, err));
        TRY(write_escape(out, byte, err));
        start = i + 1;
    }
    return tarn_buffer_append(out, text + start, length - start, err);
}

tarn_status tarn_json_write_string(tarn_buffer *out, const char *text, size_t length, tarn_error *err) {
    TRY(tarn_buffer_append_text(out, "\"", err));
    for (size_t at = 0; at < length; at++) {
        size_t valid = tarn_utf8_valid_prefix(text + at, length - at);
        TRY(write_escaped(out, text + at, valid, err));
        at += valid;
        if (at < length) TRY(tarn_buffer_append_text(out, "\xef\xbf\xbd", err));
    }
    return tarn_buffer_append_text(out, "\"", err);
}

tarn_status tarn_json_write_value(tarn_buffer *out, const tarn_type *flat_type, const tarn_value *value,
                                  tarn_error *err) {
    if (value->is_null) return tarn_buffer_append_text(out, "null", err);
    if (flat_type->id == TARN_STRING)
        return tarn_json_write_string(out, tarn_string_data(&value->text), value->text.length, err);
    bool quoted =
        flat_type->id > TARN_DECIMAL || (tarn_type_is_floating(flat_type) && !isfinite(value->real));
    if (quoted) TRY(tarn_buffer_append_text(out, "\"", err));
    TRY(tarn_value_write(flat_type, value, TARN_TEXT_EXCHANGE, NULL, out, err));
    return quoted ? tarn_buffer_append_text(out, "\"", err) : TARN_OK;
}

/* A key that is not written as a string becomes one. */
static tarn_status write_key(tarn_buffer *out, const tarn_vector *keys, size_t row,
                             const tarn_json_style *style, tarn_error *err) {
    size_t start = out->size;
    tarn_json_style key_style = *style;
    if (style->write_key) key_style.write_value = style->write_key;
    TRY(tarn_json_write_styled(out, keys, row, &key_style, err));
    if (out->data[start] != '"') {
        SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = out->budget};
        TRY(tarn_buffer_append(&text, out->data + start, out->size - start, err));
        out->size = start;
        TRY(tarn_json_write_string(out, (const char *)text.data, text.size, err));
    }
    return tarn_buffer_append_text(out, ":", err);
}

static tarn_status write_members(tarn_buffer *out, const tarn_vector *v, size_t entry,
                                 const tarn_json_style *style, tarn_error *err) {
    if (v->type->id == TARN_STRUCT) {
        for (size_t i = 0, written = 0; i < v->type->field_count; i++) {
            if (style->skips_null_fields && tarn_vector_is_null(&v->children[i], entry)) continue;
            if (written++) TRY(tarn_buffer_append_text(out, ",", err));
            TRY(tarn_json_write_text(out, v->type->fields[i].name, err));
            TRY(tarn_buffer_append_text(out, ":", err));
            TRY(tarn_json_write_styled(out, &v->children[i], entry, style, err));
        }
        return TARN_OK;
    }
    tarn_range range = ((const tarn_range *)v->data)[entry];
    bool map = v->type->id == TARN_MAP;
    for (size_t i = 0; i < range.length; i++) {
        if (i) TRY(tarn_buffer_append_text(out, ",", err));
        if (map) TRY(write_key(out, &v->children[0], range.offset + i, style, err));
        TRY(tarn_json_write_styled(out, &v->children[map], range.offset + i, style, err));
    }
    return TARN_OK;
}

tarn_status tarn_json_write_styled(tarn_buffer *out, const tarn_vector *v, size_t row,
                                   const tarn_json_style *style, tarn_error *err) {
    if (v->type->id == TARN_NULL || tarn_vector_is_null(v, row))
        return tarn_buffer_append_text(out, "null", err);
    if (!tarn_type_is_nested(v->type)) {
        tarn_value value = tarn_vector_get(v, row);
        if (style->write_value) return style->write_value(style->context, out, v->type, &value, err);
        return tarn_json_write_value(out, v->type, &value, err);
    }
    bool array = v->type->id == TARN_ARRAY;
    TRY(tarn_buffer_append_text(out, array ? "[" : "{", err));
    TRY(write_members(out, v, tarn_vector_entry(v, row), style, err));
    return tarn_buffer_append_text(out, array ? "]" : "}", err);
}

tarn_status tarn_json_write_row(tarn_buffer *out, const tarn_vector *v, size_t row, tarn_error *err) {
    return tarn_json_write_styled(out, v, row, &(tarn_json_style){0}, err);
}
