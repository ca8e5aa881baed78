#include "library/reader.h"

#include "io/memory_file.h"
#include "library/columns.h"

static void reader_closep(tarn_reader **reader) {
    tarn_reader_close(*reader);
}

/* The reader holds its own budget, so it cannot draw on it. */
static tarn_status reader_new(const tarn_resources *resources, tarn_reader **out, tarn_error *err) {
    TRY_ALLOC(*out = calloc(1, sizeof **out), err);
    (*out)->references = 1;
    return tarn_own_env_init(&(*out)->own, resources, err);
}

static tarn_status read_footer(tarn_reader **reader, tarn_reader **out, tarn_error *err) {
    tarn_reader *r = *reader;
    TRY(tarn_parquet_open(r->file, &r->own.budget, &r->parquet, err));
    TRY(tarn_describe_fields(&r->own.arena, tarn_parquet_metadata_of(r->parquet)->schema, &r->columns, err));
    *out = TAKE(*reader);
    return TARN_OK;
}

tarn_status tarn_reader_open(const char *path, const tarn_resources *resources, tarn_reader **out,
                             tarn_error *err) {
    SCOPED(reader_closep) tarn_reader *r = NULL;
    TRY(reader_new(resources, &r, err));
    TRY(r->own.env.store->ops->open(r->own.env.store, path, &r->file, err));
    return read_footer(&r, out, err);
}

tarn_status tarn_reader_open_memory(const void *bytes, size_t size, const tarn_resources *resources,
                                    tarn_reader **out, tarn_error *err) {
    SCOPED(reader_closep) tarn_reader *r = NULL;
    TRY(reader_new(resources, &r, err));
    TRY(tarn_memory_file_new(&r->own.budget, "the buffer", bytes, size, &r->file, err));
    return read_footer(&r, out, err);
}

tarn_status tarn_reader_open_input(const tarn_input *input, const tarn_resources *resources,
                                   tarn_reader **out, tarn_error *err) {
    SCOPED(reader_closep) tarn_reader *r = NULL;
    TRY(reader_new(resources, &r, err));
    const char *name = input->name ? input->name : "the input";
    TRY(tarn_callback_file_new(&r->own.budget, name, input->size, input->read, input->context, &r->file,
                               err));
    return read_footer(&r, out, err);
}

void tarn_reader_close(tarn_reader *reader) {
    if (!reader || --reader->references) return;
    tarn_parquet_free(reader->parquet);
    tarn_file_closep(&reader->file);
    tarn_own_env_done(&reader->own);
    free(reader);
}

uint64_t tarn_reader_rows(const tarn_reader *reader) {
    return tarn_parquet_metadata_of(reader->parquet)->rows;
}

const tarn_column_info *tarn_reader_columns(const tarn_reader *reader, size_t *count) {
    *count = tarn_parquet_metadata_of(reader->parquet)->schema->field_count;
    return reader->columns;
}

const char *tarn_reader_metadata(const tarn_reader *reader, const char *key) {
    const tarn_parquet_property *property = tarn_parquet_find_property(reader->parquet, key);
    return property ? property->value : NULL;
}

tarn_status tarn_reader_verify(tarn_reader *reader, tarn_error *err) {
    return tarn_parquet_verify(&reader->own.env, reader->file, err);
}
