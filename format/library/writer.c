#include "library/writer.h"

#include "io/memory_file.h"
#include "library/columns.h"

void tarn_writer_closep(tarn_writer **writer) {
    tarn_writer_close(*writer);
}

/* The writer holds its own budget, so it cannot draw on it. */
tarn_status tarn_writer_new(const tarn_write_options *options, tarn_writer **out, tarn_error *err) {
    TRY_ALLOC(*out = calloc(1, sizeof **out), err);
    return tarn_own_env_init(&(*out)->own, options ? &options->resources : NULL, err);
}

static tarn_status make_layout(tarn_writer *writer, const tarn_write_options *options, tarn_error *err) {
    tarn_parquet_sort_key *keys;
    NEW(keys, options->sorted_by_count, &writer->own.arena, err);
    for (size_t i = 0; i < options->sorted_by_count; i++) {
        const tarn_sorted_by *key = &options->sorted_by[i];
        int column = tarn_type_find_field(writer->schema, key->column);
        if (column < 0)
            return tarn_fail(err, TARN_INVALID, "UNRESOLVED_COLUMN",
                             "there is no column `%s` to be sorted by", key->column);
        keys[i] = (tarn_parquet_sort_key){(uint32_t)column, key->descending, key->nulls_first};
    }
    tarn_parquet_write_options converted = {
        .codec = options->codec,
        .level = options->level,
        .group_rows = options->row_group_rows,
        .group_bytes = options->row_group_bytes,
        .page_rows = options->page_rows,
        .page_bytes = options->page_bytes,
        .bloom_columns = options->bloom_columns,
        .bloom_count = options->bloom_column_count,
        .sorted_by = keys,
        .sorted_by_count = options->sorted_by_count,
        .plain_encodings = options->plain_encodings,
        .pages_v2 = options->pages_v2,
    };
    return tarn_parquet_layout_new(&writer->own.env, writer->schema, &converted, &writer->layout, err);
}

tarn_status tarn_writer_start(tarn_writer *writer, const tarn_target *target, const tarn_type *schema,
                              const tarn_write_options *options, tarn_error *err) {
    tarn_store *store = writer->own.env.store;
    if (!target->path && !target->write)
        return tarn_fail(err, TARN_INVALID, "INVALID_OPTION", "the target has neither a path nor a `write`");
    TRY_ALLOC(writer->schema = tarn_type_copy(&writer->own.arena, schema), err);
    TRY(make_layout(writer, options ? options : &(tarn_write_options){0}, err));
    if (target->path)
        TRY(store->ops->replace(store, target->path, &writer->output, err));
    else
        TRY(tarn_callback_output_new(&writer->own.budget, "the output", target->write, target->context,
                                     &writer->output, err));
    return tarn_parquet_writer_new(writer->layout, writer->output, &writer->file, err);
}

tarn_status tarn_writer_open(const tarn_target *target, const tarn_column_info *columns, size_t column_count,
                             const tarn_write_options *options, tarn_writer **out, tarn_error *err) {
    SCOPED(tarn_writer_closep) tarn_writer *writer = NULL;
    const tarn_type *schema;
    TRY(tarn_writer_new(options, &writer, err));
    TRY(tarn_schema_of_columns(&writer->own.arena, columns, column_count, &schema, err));
    TRY(tarn_writer_start(writer, target, schema, options, err));
    *out = TAKE(writer);
    return TARN_OK;
}

tarn_status tarn_writer_enter(const tarn_writer *writer, tarn_error *err) {
    if (!writer->has_ended) return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "WRITER_HAS_ENDED", "the writer of %s has finished or failed",
                     writer->output->path);
}

tarn_status tarn_writer_leave(tarn_writer *writer, tarn_status status) {
    writer->has_ended |= status != TARN_OK;
    return status;
}

static tarn_status write_values(tarn_writer *writer, const tarn_values *columns, tarn_error *err) {
    const tarn_field *fields = writer->schema->fields;
    size_t rows = columns[0].length, count = writer->schema->field_count;
    for (size_t i = 0; i < count; i++)
        if (columns[i].length != rows)
            return tarn_fail(err, TARN_INVALID, "INVALID_VALUES",
                             "column `%s` has %zu values, and `%s` has %zu", fields[i].name,
                             columns[i].length, fields[0].name, rows);
    SCOPED(tarn_arena_done) tarn_arena scratch = {.budget = &writer->own.budget};
    for (size_t first = 0; first < rows; first += TARN_WRITE_SLICE_ROWS) {
        tarn_batch batch = {MIN(rows - first, TARN_WRITE_SLICE_ROWS), count};
        tarn_arena_reset(&scratch);
        NEW(batch.columns, count, &scratch, err);
        for (size_t i = 0; i < count; i++)
            TRY_IN(tarn_vector_of_values(&scratch, fields[i].type, &columns[i], first, batch.rows,
                                         &batch.columns[i], err),
                   err, "column `%s`", fields[i].name);
        TRY(tarn_parquet_writer_write(writer->file, &batch, err));
    }
    return TARN_OK;
}

tarn_status tarn_writer_write(tarn_writer *writer, const tarn_values *columns, tarn_error *err) {
    TRY(tarn_writer_enter(writer, err));
    return tarn_writer_leave(writer, write_values(writer, columns, err));
}

tarn_status tarn_writer_add_metadata(tarn_writer *writer, const char *key, const char *value,
                                     tarn_error *err) {
    TRY(tarn_writer_enter(writer, err));
    return tarn_writer_leave(writer, tarn_parquet_writer_add_metadata(writer->file, key, value, err));
}

tarn_status tarn_writer_finish(tarn_writer *writer, tarn_error *err) {
    TRY(tarn_writer_enter(writer, err));
    writer->has_ended = true;
    TRY(tarn_parquet_writer_finish(writer->file, NULL, err));
    return writer->output->finish(writer->output, err);
}

void tarn_writer_close(tarn_writer *writer) {
    if (!writer) return;
    tarn_parquet_writer_free(writer->file);
    tarn_output_closep(&writer->output);
    tarn_parquet_layout_free(writer->layout);
    tarn_own_env_done(&writer->own);
    free(writer);
}
