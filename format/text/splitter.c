#include "text/splitter.h"

#include "text/parser.h"

/* A chunk, its field offsets and its vectors should fit a core's own cache together. */
#define MIN_CHUNK_BYTES ((size_t)192 << 10)
#define MAX_CHUNK_BYTES ((size_t)2 << 20)
#define HEAD_BYTES ((size_t)32 << 10)

tarn_status tarn_text_splitter_open(tarn_text_splitter *s, const tarn_text_input *input, size_t file,
                                    tarn_error *err) {
    const tarn_env *env = input->env;
    const tarn_text_file *f = &input->files[file];
    *s = (tarn_text_splitter){.input = input, .file = file, .rest.budget = env->budget};
    if (!f->opened) TRY(env->store->ops->open(env->store, f->path, &s->owned, err));
    return tarn_byte_stream_open(env->budget, f->opened ? f->opened : s->owned, input->options.encoding,
                                 &s->stream, err);
}

void tarn_text_splitter_close(tarn_text_splitter *s) {
    tarn_byte_stream_closep(&s->stream);
    tarn_file_closep(&s->owned);
    tarn_buffer_done(&s->rest);
}

tarn_status tarn_text_line_at(const tarn_text_input *input, size_t file, uint64_t offset, uint64_t *out,
                              tarn_error *err) {
    SCOPED(tarn_text_splitter_close) tarn_text_splitter s = {0};
    TRY(tarn_text_splitter_open(&s, input, file, err));
    *out = 1;
    for (bool ended = false, after_cr = false; offset && !ended;) {
        s.rest.size = 0;
        TRY(tarn_check_cancel(input->env, err));
        TRY(tarn_byte_stream_read(s.stream, MIN_CHUNK_BYTES, &s.rest, &ended, err));
        const char *text = (const char *)s.rest.data;
        size_t size = (size_t)MIN(offset, s.rest.size);
        if (!size) continue;
        *out += tarn_count_lines(text, size) - (after_cr && *text == '\n');
        after_cr = text[size - 1] == '\r';
        offset -= size;
    }
    return TARN_OK;
}

static tarn_status end_line(tarn_buffer *text, tarn_error *err) {
    if (!text->size || text->data[text->size - 1] == '\n') return TARN_OK;
    return tarn_buffer_append_text(text, "\n", err);
}

static tarn_status too_long(const tarn_text_input *input, size_t file, uint64_t offset, tarn_error *err) {
    uint64_t line;
    TRY(tarn_text_line_at(input, file, offset, &line, err));
    return tarn_fail(
        err, TARN_INVALID, "RECORD_TOO_LONG",
        "a record is longer than the limit of %zu MB, or a quote is never closed; in line %" PRIu64 " of %s",
        TARN_TEXT_MAX_RECORD_BYTES >> 20, line, input->files[file].path);
}

tarn_status tarn_text_splitter_next(tarn_text_splitter *s, tarn_text_chunk *chunk, tarn_error *err) {
    const tarn_text_layout *layout = &s->input->files[s->file].layout;
    const tarn_text_parser *parser = tarn_text_parser_of(s->input);
    tarn_buffer *buffer = &chunk->buffer;
    uint64_t position = tarn_byte_stream_position(s->stream);
    size_t start = s->offset ? 0 : layout->data_offset, size = 0;
    size_t step =
        MAX(MIN_CHUNK_BYTES, MIN(layout->record_bytes * (TARN_BATCH_ROWS * 15 / 16), MAX_CHUNK_BYTES));
    bool ended = false;
    buffer->size = 0;
    TRY(tarn_buffer_append(buffer, s->rest.data, s->rest.size, err));
    for (step += start; !size && !ended; step = buffer->size) {
        if (buffer->size > start + TARN_TEXT_MAX_RECORD_BYTES)
            return too_long(s->input, s->file, s->offset + start, err);
        step = MIN(step, start + TARN_TEXT_MAX_RECORD_BYTES + 4 - buffer->size);
        TRY(tarn_byte_stream_read(s->stream, step, buffer, &ended, err));
        if (ended) TRY(end_line(buffer, err));
        if (buffer->size <= start) continue;
        size = buffer->size - start;
        if (!ended) size = parser->whole_records(layout, (const char *)buffer->data + start, size);
    }
    start = MIN(start, buffer->size);
    s->rest.size = 0;
    TRY(tarn_buffer_append(&s->rest, buffer->data + start + size, buffer->size - start - size, err));
    const char *text = (const char *)buffer->data;
    if (s->counts_lines) s->lines += tarn_count_lines(text, start);
    *chunk = (tarn_text_chunk){.buffer = *buffer,
                               .text = text + start,
                               .size = size,
                               .file = s->file,
                               .offset = s->offset + start,
                               .line = s->counts_lines ? s->lines + 1 : 0,
                               .stored_bytes = tarn_byte_stream_position(s->stream) - position,
                               .is_first = !s->offset,
                               .is_last = ended};
    if (s->counts_lines) s->lines += tarn_count_lines(chunk->text, size);
    s->offset += start + size;
    if (ended) tarn_text_splitter_close(s);
    return TARN_OK;
}

/* Says what the file is, if it is plainly not UTF-8 text. */
static tarn_status check_is_text(const tarn_buffer *head, tarn_error *err) {
    static const struct {
        const char *magic, *what;
    } formats[] = {{"PK\3\4", "a ZIP archive or an Excel workbook"},
                   {"\xd0\xcf\x11\xe0", "an Excel workbook"},
                   {"PAR1\x15", "a Parquet file"},
                   {"BZh91AY", "packed with bzip2"},
                   {"\xfd\x37zXZ", "packed with xz"},
                   {"\x04\x22\x4d\x18", "packed with LZ4"}};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        size_t length = strlen(formats[i].magic);
        if (head->size >= length && memcmp(head->data, formats[i].magic, length) == 0)
            return tarn_fail(err, TARN_INVALID, "NOT_A_TEXT_FILE", "the file is %s, not text",
                             formats[i].what);
    }
    size_t looked_at = MIN(head->size, 64), zeros = 0;
    for (size_t i = 0; i < looked_at; i++) zeros += !head->data[i];
    if (4 * zeros <= looked_at && (!looked_at || head->data[0] < 0xfe)) return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "MALFORMED_CHARACTER_CODING",
                     "the file is not UTF-8 text; " TARN_ENCODING_ADVICE);
}

/* Reads enough lines to judge by. Unless the file ends there, they are whole. */
static tarn_status read_head(tarn_text_splitter *s, tarn_error *err) {
    tarn_buffer *head = &s->rest;
    uint64_t skipped = (uint64_t)MAX(s->input->options.skip_lines, 0);
    bool ended = false, enough = false, is_json = s->input->options.format == TARN_TEXT_JSON;
    while (!ended && !enough) {
        if (head->size > TARN_TEXT_MAX_RECORD_BYTES) return too_long(s->input, s->file, 0, err);
        size_t step = MIN(MAX(head->size, HEAD_BYTES), TARN_TEXT_MAX_RECORD_BYTES + 4 - head->size);
        TRY(tarn_byte_stream_read(s->stream, step, head, &ended, err));
        TRY_IN(check_is_text(head, err), err, "%s", s->input->files[s->file].path);
        size_t lines = tarn_count_lines((const char *)head->data, head->size);
        enough = lines > skipped + 40 || (head->size >= MAX_CHUNK_BYTES && (lines > skipped || is_json));
    }
    if (ended || is_json) return end_line(head, err);
    while (head->data[head->size - 1] != '\n' && head->data[head->size - 1] != '\r') head->size--;
    return end_line(head, err);
}

tarn_status tarn_text_find_layout(const tarn_text_input *input, size_t file, tarn_arena *arena,
                                  tarn_text_layout *out, tarn_error *err) {
    SCOPED(tarn_text_splitter_close) tarn_text_splitter s = {0};
    TRY(tarn_text_splitter_open(&s, input, file, err));
    TRY(read_head(&s, err));
    tarn_text_head head = {&input->options,
                           input->files[file].path,
                           input->schema,
                           input->target,
                           (const char *)s.rest.data,
                           s.rest.size,
                           input->env->isa,
                           arena,
                           err};
    *out =
        (tarn_text_layout){.is_packed = tarn_byte_stream_is_packed(s.stream), .width = 1, .record_bytes = 64};
    if (head.size >= 3 && memcmp(head.text, "\xef\xbb\xbf", 3) == 0) out->data_offset = 3;
    for (; (int64_t)out->skipped_lines < input->options.skip_lines && out->data_offset < head.size;
         out->skipped_lines++)
        out->data_offset = tarn_next_line(head.text, head.size, out->data_offset);
    if (input->options.format == TARN_TEXT_LINES) return TARN_OK;
    bool csv = input->options.format == TARN_TEXT_CSV;
    TRY_IN(csv ? tarn_csv_find_layout(&head, out) : tarn_json_find_layout(&head, out), err, "%s", head.path);
    return TARN_OK;
}
