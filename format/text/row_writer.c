#include "text/row_writer.h"

#include "core/value_text.h"
#include "text/json_write.h"

static char separator_of(const tarn_row_writer *writer) {
    return writer->format == TARN_ROWS_TSV ? '\t' : ',';
}

/* Readers trim the blanks around an unquoted field, and drop a byte order mark at the start. */
static bool needs_quotes(const char *text, size_t length, char separator) {
    if (!length || (uint8_t)text[0] <= ' ' || (uint8_t)text[length - 1] <= ' ') return true;
    bool special = length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0;
    for (size_t i = 0; i < length; i++)
        special |= (text[i] == separator) | (text[i] == '"') | (text[i] == '\n') | (text[i] == '\r');
    return special;
}

tarn_status tarn_csv_write_field(tarn_buffer *out, const char *text, size_t length, char separator,
                                 tarn_error *err) {
    if (!needs_quotes(text, length, separator)) return tarn_buffer_append(out, text, length, err);
    TRY(tarn_buffer_reserve(out, out->size + 2 * length + 2, err));
    uint8_t *at = out->data + out->size;
    *at++ = '"';
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '"') *at++ = '"';
        *at++ = (uint8_t)text[i];
    }
    *at++ = '"';
    out->size = (size_t)(at - out->data);
    return TARN_OK;
}

static tarn_status write_field(const tarn_vector *v, size_t row, char separator, tarn_buffer *nested,
                               tarn_buffer *out, tarn_error *err) {
    if (v->type->id == TARN_NULL || tarn_vector_is_null(v, row)) return TARN_OK;
    if (tarn_type_is_nested(v->type)) {
        nested->size = 0;
        TRY(tarn_json_write_row(nested, v, row, err));
        return tarn_csv_write_field(out, (const char *)nested->data, nested->size, separator, err);
    }
    tarn_value value = tarn_vector_get(v, row);
    if (v->type->id == TARN_STRING || (v->type->id == TARN_BINARY && !value.text.length))
        return tarn_csv_write_field(out, tarn_string_data(&value.text), value.text.length, separator, err);
    return tarn_value_write(v->type, &value, TARN_TEXT_EXCHANGE, NULL, out, err);
}

static tarn_status add_delimited(const tarn_batch *batch, char separator, tarn_buffer *out, tarn_error *err) {
    SCOPED(tarn_buffer_done) tarn_buffer nested = {.budget = out->budget};
    for (size_t row = 0; row < batch->rows; row++) {
        for (size_t i = 0; i < batch->column_count; i++) {
            if (i) TRY(tarn_buffer_append(out, &separator, 1, err));
            TRY(write_field(&batch->columns[i], row, separator, &nested, out, err));
        }
        TRY(tarn_buffer_append_text(out, "\n", err));
    }
    return TARN_OK;
}

static tarn_status add_objects(const tarn_row_writer *writer, const tarn_batch *batch, tarn_buffer *out,
                               tarn_error *err) {
    tarn_vector objects = {
        .type = writer->schema, .entries = (uint32_t)batch->rows, .children = batch->columns};
    for (size_t row = 0; row < batch->rows; row++) {
        if (writer->format == TARN_ROWS_JSON)
            TRY(tarn_buffer_append_text(out, writer->rows + row ? ",\n" : "\n", err));
        TRY(tarn_json_write_row(out, &objects, row, err));
        if (writer->format == TARN_ROWS_JSON_LINES) TRY(tarn_buffer_append_text(out, "\n", err));
    }
    return TARN_OK;
}

tarn_status tarn_row_writer_begin(tarn_row_writer *writer, tarn_buffer *out, tarn_error *err) {
    if (writer->format == TARN_ROWS_JSON_LINES) return TARN_OK;
    if (writer->format == TARN_ROWS_JSON) return tarn_buffer_append_text(out, "[", err);
    char separator = separator_of(writer);
    for (size_t i = 0; i < writer->schema->field_count; i++) {
        const char *name = writer->schema->fields[i].name;
        if (i) TRY(tarn_buffer_append(out, &separator, 1, err));
        TRY(tarn_csv_write_field(out, name, strlen(name), separator, err));
    }
    return tarn_buffer_append_text(out, "\n", err);
}

tarn_status tarn_row_writer_add(tarn_row_writer *writer, const tarn_batch *batch, tarn_buffer *out,
                                tarn_error *err) {
    if (writer->format == TARN_ROWS_CSV || writer->format == TARN_ROWS_TSV)
        TRY(add_delimited(batch, separator_of(writer), out, err));
    else
        TRY(add_objects(writer, batch, out, err));
    writer->rows += batch->rows;
    return TARN_OK;
}

tarn_status tarn_row_writer_end(tarn_row_writer *writer, tarn_buffer *out, tarn_error *err) {
    if (writer->format != TARN_ROWS_JSON) return TARN_OK;
    return tarn_buffer_append_text(out, writer->rows ? "\n]\n" : "]\n", err);
}
