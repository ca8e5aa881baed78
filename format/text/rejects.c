#include "text/rejects.h"

#include <strings.h>

#include "text/json_write.h"
#include "text/row_writer.h"

static const char *const names[] = {"file", "line", "column", "reason", "text"};
enum { LINE = 1 };

static bool is_json(const char *path) {
    const char *ending = strrchr(path, '.');
    return ending && (strcasecmp(ending, ".json") == 0 || strcasecmp(ending, ".jsonl") == 0);
}

tarn_status tarn_rejects_create(const tarn_env *env, const char *path, tarn_output **out, tarn_error *err) {
    static const char header[] = "file,line,column,reason,text\n";
    TRY(env->store->ops->replace(env->store, path, out, err));
    return is_json(path) ? TARN_OK : (*out)->write(*out, header, strlen(header), err);
}

static tarn_status write_row(const tarn_csv_field *cells, bool json, tarn_buffer *out, tarn_error *err) {
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        tarn_csv_field cell = cells[i];
        if (json)
            TRY(tarn_buffer_printf(out, err, "%c\"%s\":", i ? ',' : '{', names[i]));
        else if (i)
            TRY(tarn_buffer_append_text(out, ",", err));
        if (!cell.text)
            TRY(tarn_buffer_append_text(out, json ? "null" : "", err));
        else if (json && i != LINE)
            TRY(tarn_json_write_string(out, cell.text, cell.length, err));
        else
            TRY(tarn_csv_write_field(out, cell.text, cell.length, ',', err));
    }
    return tarn_buffer_append_text(out, json ? "}\n" : "\n", err);
}

static tarn_csv_field cell_of(const char *text) {
    return (tarn_csv_field){text, text ? strlen(text) : 0};
}

tarn_status tarn_rejects_format(const tarn_text_reader *reader, const char *path, tarn_buffer *out,
                                tarn_error *err) {
    const char *text = reader->chunk.text;
    uint64_t line = reader->chunk.line;
    for (size_t i = 0, counted = 0; i < reader->bad_rows.count; i++) {
        const tarn_bad_row *row = &reader->bad_rows.items[i];
        line += tarn_count_lines(text + counted, row->start - counted);
        counted = row->start;
        char number[TARN_VALUE_TEXT_BYTES];
        tarn_csv_field cells[] = {cell_of(tarn_text_reader_file(reader)->path),
                                  {number, tarn_format_integer((int64_t)line, number)},
                                  cell_of(row->column),
                                  cell_of(row->reason),
                                  {text + row->start, row->end - row->start}};
        TRY(write_row(cells, is_json(path), out, err));
    }
    return TARN_OK;
}
