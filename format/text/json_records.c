/* The records of a JSON chunk: lines, or the objects of a document, found by their brackets. A record is a
 * tarn_range of the chunk. */
#include "text/json_values.h"
#include "text/parser.h"

static bool is_space(char c) {
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static size_t skip_spaces(const char *text, size_t size, size_t at) {
    while (at < size && is_space(text[at])) at++;
    return at;
}

/* The offset after the string, object or array at `at`; 0 if the text ends first. */
static size_t value_end(const char *text, size_t size, size_t at) {
    static const int8_t steps[256] = {['{'] = 1, ['['] = 1, ['}'] = -1, [']'] = -1};
    for (ptrdiff_t depth = 0; at < size; at++) {
        depth += steps[(uint8_t)text[at]];
        if (text[at] == '"') {
            for (at++; at < size && text[at] != '"'; at++) at += text[at] == '\\';
            if (at >= size) break;
        }
        if (depth <= 0) return at + 1;
    }
    return 0;
}

/* The same for the element of a document, of any kind. */
static size_t element_end(const char *text, size_t size, size_t at) {
    if (text[at] == '{' || text[at] == '[' || text[at] == '"') return value_end(text, size, at);
    for (at++; at < size; at++)
        if (text[at] == ',' || text[at] == ']' || text[at] == '{' || is_space(text[at])) return at;
    return 0;
}

static size_t skip_commas(const char *text, size_t size, size_t at) {
    while (at < size && (is_space(text[at]) || text[at] == ',')) at++;
    return at;
}

tarn_status tarn_json_find_layout(const tarn_text_head *head, tarn_text_layout *out) {
    const char *text = head->text;
    size_t start = skip_spaces(text, head->size, out->data_offset);
    out->is_empty = start == head->size;
    if (out->is_empty) return TARN_OK;
    if (text[start] == '[') {
        out->framing = TARN_JSON_IN_ARRAY;
        out->data_offset = start + 1;
        return TARN_OK;
    }
    size_t line_end = tarn_next_line(text, head->size, start), end = value_end(text, line_end, start);
    size_t after = end ? skip_spaces(text, line_end, end) : 0;
    bool goes_on = end ? after < line_end && (text[after] == '{' || text[after] == ',')
                       : line_end < head->size && text[line_end] != '{';
    if (text[start] == '{' && (goes_on || head->options->multi_line == TARN_SAID_YES))
        out->framing = TARN_JSON_OBJECTS;
    else
        out->record_bytes = head->size / tarn_count_lines(text, head->size);
    return TARN_OK;
}

static size_t whole_records(const tarn_text_layout *layout, const char *text, size_t size) {
    if (layout->framing == TARN_JSON_LINES) return tarn_csv_whole_records(&(tarn_csv_dialect){0}, text, size);
    /* The bracket that closes an array stays for the last chunk, where it is looked for. */
    size_t whole = 0;
    for (size_t at; (at = skip_commas(text, size, whole)) < size && text[at] != ']' &&
                    (at = element_end(text, size, at));)
        whole = at;
    return whole;
}

static tarn_status add_record(tarn_text_reader *r, size_t start, size_t end) {
    tarn_range record = {(uint32_t)start, (uint32_t)(end - start)};
    r->record_count++;
    return tarn_buffer_append(&r->records, &record, sizeof record, r->err);
}

static tarn_status split_lines(tarn_text_reader *r) {
    const char *text = r->chunk.text;
    size_t size = r->chunk.size;
    bool has_returns = memchr(text, '\r', size);
    for (size_t at = 0, end; (at = skip_spaces(text, size, at)) < size; at = end) {
        end = has_returns ? tarn_next_line(text, size, at)
                          : (size_t)((const char *)memchr(text + at, '\n', size - at) - text);
        size_t last = end;
        while (is_space(text[last - 1])) last--;
        TRY(add_record(r, at, last));
    }
    return TARN_OK;
}

static tarn_status reject_rest(tarn_text_reader *r, size_t start, const char *reason) {
    return tarn_text_reader_reject(
        r, (tarn_bad_row){(uint32_t)start, (uint32_t)r->chunk.size - 1, .reason = reason});
}

static tarn_status split(tarn_text_reader *r) {
    tarn_json_framing framing = tarn_text_reader_file(r)->layout.framing;
    if (!r->json) TRY(tarn_json_parser_new(r->input->env->budget, &r->json, r->err));
    if (framing == TARN_JSON_LINES) return split_lines(r);
    const char *text = r->chunk.text;
    size_t size = r->chunk.size, at = 0;
    for (size_t end; (at = skip_commas(text, size, at)) < size && text[at] != ']'; at = end) {
        end = element_end(text, size, at);
        if (!end && r->chunk.is_last) return reject_rest(r, at, "the JSON text ends inside a value");
        if (!end) end = size;
        TRY(add_record(r, at, end));
    }
    if (!r->chunk.is_last) return TARN_OK;
    if (at == size)
        return framing == TARN_JSON_IN_ARRAY ? reject_rest(r, size - 1, "the JSON array is never closed")
                                             : TARN_OK;
    if (framing == TARN_JSON_IN_ARRAY) at = skip_spaces(text, size, at + 1);
    return at == size ? TARN_OK : reject_rest(r, at, "text follows the end of the JSON document");
}

static tarn_range record_at(const tarn_text_reader *r, size_t index) {
    return ((const tarn_range *)r->records.data)[index];
}

/* `*out` is NULL for a bad record, which has been noted. */
static tarn_status parse_record(tarn_text_reader *r, tarn_range record, const tarn_json **out) {
    const char *text = r->chunk.text + record.offset;
    uint32_t end = record.offset + record.length;
    tarn_status status = tarn_json_parse_padded(r->json, text, record.length, out, r->err);
    if (LIKELY(!status && (*out)->kind == TARN_JSON_OBJECT)) return TARN_OK;
    if (status && status != TARN_INVALID) return status;
    *out = NULL;
    if (!tarn_utf8_is_valid(text, record.length))
        return tarn_text_reader_reject_encoding(r, record.offset, end);
    const char *reason = tarn_arena_printf(&r->chunk_arena, "%s: '%s'",
                                           status ? r->err->message : "a row must be a JSON object",
                                           tarn_excerpt_of(text, record.length).text);
    return tarn_text_reader_reject(r, (tarn_bad_row){record.offset, end, .reason = reason});
}

static tarn_status observe(tarn_text_reader *r, tarn_text_field *root, tarn_arena *arena) {
    uint64_t clock = (r->piece + 1) << 36 | (r->chunk.offset & ((UINT64_C(1) << 35) - 1));
    tarn_json_observer observer = {&r->cells, arena, r->input->target, clock, r->err};
    for (size_t i = 0; i < r->record_count; i++) {
        const tarn_json *object;
        TRY(parse_record(r, record_at(r, i), &object));
        if (object)
            TRY_IN(tarn_json_observe_row(&observer, root, object), r->err, "%s",
                   tarn_text_reader_file(r)->path);
    }
    return TARN_OK;
}

static tarn_status convert_record(tarn_text_reader *r, size_t row, uint8_t *is_bad) {
    tarn_range record = record_at(r, r->next_record + row);
    tarn_json_converter c = {&r->cells, r->err};
    const tarn_json *object;
    TRY(parse_record(r, record, &object));
    TRY(tarn_json_convert_members(&c, r->input->root, object, r->wanted, row, r->json_rows.columns));
    *is_bad = !object || c.problem || c.contradicted;
    if (LIKELY(!*is_bad) || !object) return TARN_OK;
    if (c.contradicted) TRY(tarn_text_contradict(r->input, r->err));
    tarn_bad_row bad = {record.offset, record.offset + record.length,
                        .reason = "the file changed while it was read"};
    if (c.problem) {
        bad.column = c.field->name_length ? c.field->name : NULL;
        bad.reason = tarn_cell_explain(&r->chunk_arena, c.problem, c.field->format.type, c.text, c.length);
    }
    return tarn_text_reader_reject(r, bad);
}

static tarn_status convert(tarn_text_reader *r, size_t count, tarn_vector *columns, uint8_t *is_bad) {
    tarn_rows *rows = &r->json_rows;
    if (!rows->columns)
        TRY(tarn_rows_init_schema(rows, r->input->root->format.type, r->input->env->budget, r->err));
    tarn_rows_clear(rows);
    for (size_t row = 0; row < count; row++) TRY(convert_record(r, row, &is_bad[row]));
    for (size_t i = 0; i < rows->column_count; i++)
        if (r->wanted[i]) columns[i] = tarn_column_vector(&rows->columns[i]);
    return TARN_OK;
}

const tarn_text_parser tarn_json_records_parser = {whole_records, split, observe, convert};
