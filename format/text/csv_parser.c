/* The records of a CSV chunk, and their cells. A record is the index of its first field among the tokens. */
#include "core/hash.h"
#include "core/value_text_scan.h"
#include "text/csv_columns.h"
#include "text/json_values.h"
#include "text/parser.h"

/* Columns take turns over this many rows, whose text and offsets then stay in the fastest cache. */
#define TILE_ROWS 128

static size_t whole_records(const tarn_text_layout *layout, const char *text, size_t size) {
    return tarn_csv_whole_records(&layout->dialect, text, size);
}

/* ---- Records ---- */

static bool is_bare(const tarn_csv_dialect *dialect, const char *text, tarn_csv_record record) {
    for (size_t i = 0; i < record.field_count; i++) {
        tarn_csv_field field = tarn_csv_raw_field(dialect, text, record.ends, i);
        for (size_t at = 0; at < field.length; at++)
            if (field.text[at] != ' ' && field.text[at] != '\t') return false;
    }
    return true;
}

static bool has_width(const tarn_text_layout *layout, const char *text, tarn_csv_record record) {
    for (size_t i = layout->width; i < record.field_count; i++)
        if (!tarn_csv_field_is_blank(&layout->dialect,
                                     tarn_csv_raw_field(&layout->dialect, text, record.ends, i)))
            return false;
    return record.field_count >= layout->width;
}

static bool keeps_bare_record(const tarn_text_input *input, const tarn_text_layout *layout,
                              tarn_csv_record record) {
    if (input->options.format == TARN_TEXT_LINES) return true;
    if (record.field_count < layout->width) return false;
    return input->options.detect ? input->schema != NULL : record.field_count > 1;
}

static const char *quote_problem(const tarn_text_reader *r, tarn_csv_record record) {
    if (record.flags & TARN_CSV_UNCLOSED) return "a quote is never closed";
    /* Spark keeps such a field as it stands, which loses nothing unless it has swallowed a line. */
    if (!r->input->options.detect &&
        !tarn_count_lines(r->chunk.text + record.start, record.end - record.start))
        return NULL;
    return record.flags & TARN_CSV_STRAY_TEXT
               ? "text follows a closing quote (the options quote and escape say how quotes are used)"
               : NULL;
}

/* For a record that is not plainly a row. */
static tarn_status judge_record(tarn_text_reader *r, tarn_csv_record record, bool check_encoding,
                                bool *is_row) {
    const tarn_text_layout *layout = &tarn_text_reader_file(r)->layout;
    const char *text = r->chunk.text, *problem = record.flags ? quote_problem(r, record) : NULL;
    size_t length = record.end - record.start;
    *is_row = false;
    if (record.flags & TARN_CSV_COMMENT || tarn_csv_is_inside_line_end(text, record)) return TARN_OK;
    if (check_encoding && !tarn_utf8_is_valid(text + record.start, length))
        return tarn_text_reader_reject_encoding(r, record.start, record.end);
    if (is_bare(&layout->dialect, text, record)) {
        *is_row = keeps_bare_record(r->input, layout, record);
        r->blank_rows += !*is_row;
        return TARN_OK;
    }
    *is_row = !problem && has_width(layout, text, record);
    if (*is_row) return TARN_OK;
    tarn_excerpt excerpt = tarn_excerpt_of(text + record.start, length);
    const char *reason =
        problem ? tarn_arena_printf(&r->chunk_arena, "%s: '%s'", problem, excerpt.text)
                : tarn_arena_printf(&r->chunk_arena, "the row has %u field%s, not %zu%s: '%s'",
                                    record.field_count, record.field_count == 1 ? "" : "s", layout->width,
                                    r->chunk.is_first && !r->record_count
                                        ? " (the options sep, skipRows and header say where the table is)"
                                        : "",
                                    excerpt.text);
    return tarn_text_reader_reject(r, (tarn_bad_row){record.start, record.end, .reason = reason});
}

static const uint32_t *ends_of(const tarn_text_reader *r, size_t record) {
    return (const uint32_t *)r->tokens.ends.data + ((const uint32_t *)r->records.data)[record];
}

static tarn_bad_row bad_row_at(const tarn_text_reader *r, size_t record, const char *column,
                               const char *reason) {
    const uint32_t *ends = ends_of(r, record), *last = ends;
    while (r->chunk.text[*last] != '\n' && r->chunk.text[*last] != '\r') last++;
    return (tarn_bad_row){ends[-1] + 1, *last, column, .reason = reason};
}

static bool is_total_label(tarn_csv_field field) {
    static const char *const labels[] = {"total",  "totals", "grand total", "sum",          "summe",
                                         "gesamt", "totale", "totaal",      "\u5408\u8ba1", "\u5408\u8a08"};
    tarn_scanner s = tarn_scanner_trimmed(field.text, field.length);
    tarn_scan_char(&s, '"');
    while (s.at < s.end && (s.end[-1] == '"' || s.end[-1] == ':')) s.end--;
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (tarn_scan_rest_is(&s, labels[i])) return true;
    return false;
}

/* A last row that starts with "Total" may be a spreadsheet's sums, which would count everything twice. It is
 * taken for data only if it is shaped like the row above. */
static tarn_status check_totals(tarn_text_reader *r) {
    const tarn_text_layout *layout = &tarn_text_reader_file(r)->layout;
    const tarn_csv_dialect *dialect = &layout->dialect;
    const char *text = r->chunk.text;
    const uint32_t *last = ends_of(r, r->record_count - 1),
                   *above = ends_of(r, r->record_count - 1 - (r->record_count > 1));
    if (layout->width < 2 || !is_total_label(tarn_csv_raw_field(dialect, text, last, 0))) return TARN_OK;
    const char *label_above = tarn_csv_raw_field(dialect, text, above, 0).text;
    bool differs = tarn_is_digit(label_above[*label_above == '"']);
    for (size_t i = 1; i < layout->width; i++)
        differs |= tarn_csv_field_is_blank(dialect, tarn_csv_raw_field(dialect, text, last, i)) &&
                   !tarn_csv_field_is_blank(dialect, tarn_csv_raw_field(dialect, text, above, i));
    bool skips = r->input->options.skip_totals == TARN_SAID_YES;
    r->record_count -= skips || differs;
    if (skips || !differs) return TARN_OK;
    tarn_bad_row row =
        bad_row_at(r, r->record_count, NULL,
                   "the last row looks like totals, not data; give the option skipTotals as true or false");
    row.error_class = "AMBIGUOUS_ROW";
    return tarn_text_reader_reject(r, row);
}

/* Whether to look for a kind of row that may not be data, given its option. */
static bool looks_for(const tarn_text_input *input, tarn_said skip) {
    return skip ? skip == TARN_SAID_YES : input->options.detect && !input->schema;
}

static tarn_status check_repeated_header(tarn_text_reader *r, tarn_csv_record record, bool *is_row) {
    const tarn_text_layout *layout = &tarn_text_reader_file(r)->layout;
    if (!layout->header_length || !looks_for(r->input, r->input->options.skip_headers) ||
        tarn_hash_bytes(r->chunk.text + record.start, layout->header_length) != layout->header_hash)
        return TARN_OK;
    *is_row = false;
    if (r->input->options.skip_headers) return TARN_OK;
    const char *reason = "the row repeats the header; give the option skipRepeatedHeaders as true or false";
    return tarn_text_reader_reject(r,
                                   (tarn_bad_row){record.start, record.end, NULL, "AMBIGUOUS_ROW", reason});
}

static tarn_status split(tarn_text_reader *r) {
    const tarn_text_layout *layout = &tarn_text_reader_file(r)->layout;
    const char *text = r->chunk.text;
    TRY(tarn_csv_tokenize(&layout->dialect, text, r->chunk.size, r->input->env->isa, &r->tokens, r->err));
    TRY(tarn_buffer_reserve(&r->records, r->tokens.record_count * sizeof(uint32_t), r->err));
    bool check_encoding = !r->tokens.is_ascii && !tarn_utf8_is_valid(text, r->chunk.size);
    const uint32_t *ends = (const uint32_t *)r->tokens.ends.data;
    uint32_t *firsts = (uint32_t *)r->records.data;
    for (size_t i = 0; i < r->tokens.record_count; i++) {
        tarn_csv_record record = tarn_csv_record_at(&r->tokens, i);
        if (tarn_csv_is_inside_line_end(text, record)) continue;
        bool is_row = record.field_count == layout->width && !record.flags && !check_encoding &&
                      record.ends[0] > record.start && (uint8_t)text[record.start] > ' ';
        if (UNLIKELY(!is_row)) TRY(judge_record(r, record, check_encoding, &is_row));
        if (UNLIKELY((record.end - record.start == layout->header_length) &
                     (text[record.start] == layout->header_start)) &&
            is_row)
            TRY(check_repeated_header(r, record, &is_row));
        firsts[r->record_count] = (uint32_t)(record.ends - ends);
        r->record_count += is_row;
    }
    bool may_have_totals = looks_for(r->input, r->input->options.skip_totals);
    return may_have_totals && r->chunk.is_last && r->record_count ? check_totals(r) : TARN_OK;
}

/* ---- Cells ---- */

/* A null has no text. */
static tarn_status read_cell(tarn_text_reader *r, size_t record, size_t position, tarn_csv_field *out) {
    const tarn_csv_dialect *dialect = &tarn_text_reader_file(r)->layout.dialect;
    const tarn_text_options *o = &r->input->options;
    *out = tarn_csv_raw_field(dialect, r->chunk.text, ends_of(r, record), position);
    if (o->format == TARN_TEXT_LINES) return TARN_OK;
    TRY_ALLOC(tarn_csv_read_field(dialect, o, &r->batch_arena, out), r->err);
    return TARN_OK;
}

static tarn_status observe(tarn_text_reader *r, tarn_text_field *root, UNUSED tarn_arena *arena) {
    const tarn_text_file *file = tarn_text_reader_file(r);
    for (size_t position = 0; position < file->layout.width; position++) {
        tarn_text_field *field = root->children.items[file->places[position]];
        if (field->given && (!r->cells.loose || field->given->id == TARN_STRING)) continue;
        for (size_t record = 0; record < r->record_count && field->evidence.ruled_out != TARN_CELL_ANY;
             record++) {
            tarn_csv_field cell;
            TRY(read_cell(r, record, position, &cell));
            if (!cell.text) continue;
            if (field->given)
                tarn_evidence_add_spelling(&field->evidence, &r->cells, field->given, cell.text, cell.length);
            else
                tarn_evidence_add(&field->evidence, &r->cells, TARN_CELL_ANY, cell.text, cell.length);
        }
    }
    return TARN_OK;
}

static tarn_status reject_cell(tarn_text_reader *r, size_t row, const tarn_text_field *field,
                               tarn_cell_result result, tarn_csv_field cell, uint8_t *is_bad) {
    if (result == TARN_CELL_NO_MEMORY) return tarn_fail_memory(r->err);
    if (is_bad[row]) return TARN_OK;
    is_bad[row] = true;
    const char *reason =
        tarn_cell_explain(&r->chunk_arena, result, field->format.type, cell.text, cell.length);
    return tarn_text_reader_reject(r, bad_row_at(r, r->next_record + row, field->name, reason));
}

typedef struct {
    const tarn_text_field *field;
    size_t position;
    tarn_csv_column_loop loop;
    tarn_csv_column cells;
} column_work;

static tarn_status convert_cell(tarn_text_reader *r, column_work *work, size_t row, uint8_t *is_bad) {
    const tarn_cell_format *format = &work->field->format;
    tarn_value value = {.is_null = true};
    tarn_csv_field cell;
    TRY(read_cell(r, r->next_record + row, work->position, &cell));
    tarn_cell_result result =
        cell.text ? tarn_cell_convert(&r->cells, format, cell.text, cell.length, &value) : TARN_CELL_FITS;
    if (result) {
        if (result != TARN_CELL_NO_MEMORY && tarn_cell_contradicts(&r->cells, format, cell.text, cell.length))
            TRY(tarn_text_contradict(r->input, r->err));
        TRY(reject_cell(r, row, work->field, result, cell, is_bad));
        value = (tarn_value){.is_null = true};
    }
    work->cells.has_nulls |= value.is_null;
    tarn_vector_set(work->cells.out, row, &value);
    return TARN_OK;
}

static tarn_status convert_tile(tarn_text_reader *r, column_work *work, size_t row, size_t end,
                                uint8_t *is_bad) {
    for (; row < end; row++) {
        if (work->loop && (row = work->loop(&work->cells, row, end)) == end) break;
        TRY(convert_cell(r, work, row, is_bad));
    }
    return TARN_OK;
}

/* The loops know nothing of the option nullValue, so cells that may match it are read again. */
static tarn_status find_null_texts(tarn_text_reader *r, column_work *work, size_t count, uint8_t *is_bad) {
    const tarn_csv_dialect *dialect = &tarn_text_reader_file(r)->layout.dialect;
    size_t length = strlen(r->input->options.null_text);
    for (size_t row = 0; row < count; row++) {
        tarn_csv_field raw =
            tarn_csv_raw_field(dialect, r->chunk.text, ends_of(r, r->next_record + row), work->position);
        if (raw.length == length || raw.length == length + 2) TRY(convert_cell(r, work, row, is_bad));
    }
    return TARN_OK;
}

/* Arrays, maps and structs are written as JSON. */
static tarn_status convert_nested(tarn_text_reader *r, const tarn_text_field *field, size_t position,
                                  size_t count, tarn_vector *out, uint8_t *is_bad) {
    tarn_budget *budget = r->input->env->budget;
    SCOPED(tarn_column_done) tarn_column column = {0};
    TRY(tarn_column_init(&column, field->format.type, budget, r->err));
    if (!r->json) TRY(tarn_json_parser_new(budget, &r->json, r->err));
    for (size_t row = 0; row < count; row++) {
        tarn_csv_field cell;
        const tarn_json *node = NULL;
        tarn_json_converter converter = {&r->cells, r->err};
        TRY(read_cell(r, r->next_record + row, position, &cell));
        tarn_status status = cell.text && cell.length
                                 ? tarn_json_parse(r->json, cell.text, cell.length, &node, r->err)
                                 : TARN_OK;
        if (status && status != TARN_INVALID) return status;
        TRY(node ? tarn_json_convert(&converter, field, node, &column)
                 : tarn_column_append_nulls(&column, 1, r->err));
        if (status || converter.problem || converter.contradicted)
            TRY(reject_cell(r, row, field, TARN_CELL_MALFORMED, cell, is_bad));
    }
    tarn_vector built = tarn_column_vector(&column);
    return tarn_vector_copy(&r->batch_arena, &built, count, out, r->err);
}

static tarn_status start_column(tarn_text_reader *r, size_t position, size_t count, tarn_vector *out,
                                column_work *work) {
    const tarn_text_file *file = tarn_text_reader_file(r);
    const tarn_text_field *field = r->input->root->children.items[file->places[position]];
    TRY(tarn_vector_alloc(&r->batch_arena, field->format.type, count, out, r->err));
    TRY(tarn_vector_allow_nulls(&r->batch_arena, out, r->err));
    *work = (column_work){field, position,
                          tarn_csv_column_loop_for(&field->format, &r->input->options, r->input->env->isa)};
    work->cells = (tarn_csv_column){.text = r->chunk.text,
                                    .ends = (const uint32_t *)r->tokens.ends.data + position,
                                    .firsts = (const uint32_t *)r->records.data + r->next_record,
                                    .gap = position ? file->layout.dialect.separator_length : 1,
                                    .quote = file->layout.dialect.quote,
                                    .plain_quotes = !r->tokens.has_escapes && file->layout.dialect.quote,
                                    .format = &field->format,
                                    .options = &r->input->options,
                                    .out = out};
    return TARN_OK;
}

static tarn_status convert(tarn_text_reader *r, size_t count, tarn_vector *columns, uint8_t *is_bad) {
    const tarn_text_file *file = tarn_text_reader_file(r);
    const tarn_text_field *root = r->input->root;
    column_work *work;
    size_t work_count = 0;
    NEW_RAW(work, file->layout.width, &r->batch_arena, r->err);
    for (size_t position = 0; position < file->layout.width; position++) {
        size_t place = file->places[position];
        if (!r->wanted[place]) continue;
        if (tarn_type_is_nested(root->children.items[place]->format.type))
            TRY(convert_nested(r, root->children.items[place], position, count, &columns[place], is_bad));
        else
            TRY(start_column(r, position, count, &columns[place], &work[work_count++]));
    }
    for (size_t row = 0; row < count; row += TILE_ROWS)
        for (size_t i = 0; i < work_count; i++)
            TRY(convert_tile(r, &work[i], row, MIN(row + TILE_ROWS, count), is_bad));
    for (size_t i = 0; i < work_count; i++) {
        if (r->input->options.null_text) TRY(find_null_texts(r, &work[i], count, is_bad));
        if (!work[i].cells.has_nulls) work[i].cells.out->nulls = NULL;
    }
    for (size_t i = 0; i < root->children.count; i++)
        if (r->wanted[i] && !columns[i].type)
            TRY(tarn_vector_null(&r->batch_arena, root->children.items[i]->format.type, &columns[i], r->err));
    return TARN_OK;
}

const tarn_text_parser tarn_csv_parser = {whole_records, split, observe, convert};
