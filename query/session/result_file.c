/* Results as Parquet or text files. */
#include "parquet/write/writer.h"
#include "session/file_source.h"
#include "session/paths.h"
#include "session/result.h"
#include "session/session.h"
#include "text/row_writer.h"

#define FLUSH_BYTES (1 << 20)

typedef struct {
    tarn_destination destination;
    tarn_query *q;
    tarn_output *output;
    uint64_t rows;
    tarn_parquet_layout *layout;
    tarn_parquet_writer *parquet; /* NULL for text */
    tarn_row_writer row_writer;
    tarn_buffer text;
} result_file;

static void release(void *object) {
    result_file *file = object;
    tarn_parquet_writer_free(file->parquet);
    tarn_parquet_layout_free(file->layout);
    tarn_output_closep(&file->output);
    tarn_buffer_done(&file->text);
}

static tarn_status flush(result_file *file, tarn_error *err) {
    if (file->text.size) TRY(file->output->write(file->output, file->text.data, file->text.size, err));
    file->text.size = 0;
    return TARN_OK;
}

static tarn_status add(void *context, const tarn_batch *batch, tarn_error *err) {
    result_file *file = context;
    file->rows += batch->rows;
    if (file->parquet) return tarn_parquet_writer_write(file->parquet, batch, err);
    TRY(tarn_row_writer_add(&file->row_writer, batch, &file->text, err));
    return file->text.size >= FLUSH_BYTES ? flush(file, err) : TARN_OK;
}

static tarn_status finish(tarn_destination *destination, tarn_error *err) {
    result_file *file = (result_file *)destination;
    tarn_run *run = tarn_run_of(file->q);
    TRY(tarn_text_confirm(*run->text_state, err));
    TRY(file->parquet ? tarn_parquet_writer_finish(file->parquet, NULL, err)
                      : tarn_row_writer_end(&file->row_writer, &file->text, err));
    TRY(flush(file, err));
    TRY(file->output->finish(file->output, err));
    run->request->wrote_file = true;
    if (!run->summary.operation) run->summary.operation = "EXPORT";
    tarn_summary_text(file->q, "file", run->request->options.output_file);
    tarn_summary_count(file->q, "rows", (int64_t)file->rows);
    tarn_summary_count(file->q, "bytes", (int64_t)file->output->size);
    return TARN_OK;
}

static tarn_status text_format(const char *path, tarn_row_format *out, tarn_error *err) {
    static const struct {
        const char *ending;
        tarn_row_format format;
    } formats[] = {{".csv", TARN_ROWS_CSV},
                   {".tsv", TARN_ROWS_TSV},
                   {".json", TARN_ROWS_JSON},
                   {".jsonl", TARN_ROWS_JSON_LINES},
                   {".ndjson", TARN_ROWS_JSON_LINES}};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        *out = formats[i].format;
        if (tarn_path_ends_with(path, formats[i].ending)) return TARN_OK;
    }
    return tarn_fail(err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
                     "cannot tell what to write to %s; end its name in .parquet, .csv, .tsv, .json or .jsonl",
                     path);
}

/* Readers find columns by name, and would lose one of the two. */
static tarn_status check_names(tarn_query *q, const tarn_type *schema) {
    tarn_ast_names names = {0};
    const char *repeated;
    for (size_t i = 0; i < schema->field_count; i++) PUSH(names, &q->arena, q->err, schema->fields[i].name);
    TRY(tarn_find_repeated_name(q, &names, &repeated));
    if (!repeated) return TARN_OK;
    return tarn_fail(q->err, TARN_INVALID, "COLUMN_ALREADY_EXISTS",
                     "two columns of the file would be named `%s`; rename one with AS", repeated);
}

tarn_status tarn_file_destination(tarn_query *q, const char *path, const tarn_type *schema,
                                  tarn_destination **out) {
    if (tarn_run_of(q)->request->wrote_file)
        return tarn_fail(q->err, TARN_INVALID, "MULTIPLE_RESULTS",
                         "%s holds the rows of an earlier statement; only one statement may give rows", path);
    TRY(tarn_plain_path(path, &path, q->err));
    TRY(tarn_refuse_table_path(q, path));
    TRY(check_names(q, schema));
    result_file *file;
    NEW(file, 1, &q->arena, q->err);
    *file =
        (result_file){{add, finish}, q, .row_writer = {.schema = schema}, .text = {.budget = q->env.budget}};
    TRY(tarn_query_own(q, release, file));
    if (tarn_path_ends_with(path, ".parquet")) {
        tarn_parquet_write_options options = {.codec = q->settings->parquet_codec};
        TRY(tarn_parquet_layout_new(&q->env, schema, &options, &file->layout, q->err));
    } else {
        TRY(text_format(path, &file->row_writer.format, q->err));
    }
    TRY(q->env.store->ops->replace(q->env.store, path, &file->output, q->err));
    *out = &file->destination;
    return file->layout ? tarn_parquet_writer_new(file->layout, file->output, &file->parquet, q->err)
                        : tarn_row_writer_begin(&file->row_writer, &file->text, q->err);
}
