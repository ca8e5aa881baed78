#include "io/memory_file.h"

typedef struct {
    tarn_file file;
    tarn_read_callback read;
    void *context;
    char name[];
} callback_file;

typedef struct {
    tarn_output output;
    tarn_write_callback write;
    void *context;
    char name[];
} callback_output;

static tarn_status callback_read(tarn_file *file, const tarn_read *reads, size_t count, tarn_error *err) {
    const callback_file *f = (callback_file *)file;
    TRY(tarn_file_check_reads(file, reads, count, err));
    for (const tarn_read *read = reads; read < reads + count; read++) {
        int code = read->size ? f->read(f->context, read->offset, read->into, read->size) : 0;
        if (code) return tarn_fail_errno(err, code, "read", file->path);
    }
    return TARN_OK;
}

static void file_close(tarn_file *file) {
    tarn_object_free(file);
}

tarn_status tarn_callback_file_new(tarn_budget *budget, const char *name, uint64_t size,
                                   tarn_read_callback read, void *context, tarn_file **out, tarn_error *err) {
    size_t name_size = strlen(name) + 1;
    callback_file *f;
    TRY_ALLOC(f = tarn_object_alloc(budget, sizeof *f + name_size), err);
    f->file = (tarn_file){memcpy(f->name, name, name_size), size, callback_read, file_close};
    f->read = read;
    f->context = context;
    *out = &f->file;
    return TARN_OK;
}

static int read_memory(void *bytes, uint64_t offset, void *into, size_t size) {
    memcpy(into, (const uint8_t *)bytes + offset, size);
    return 0;
}

tarn_status tarn_memory_file_new(tarn_budget *budget, const char *name, const void *bytes, size_t size,
                                 tarn_file **out, tarn_error *err) {
    return tarn_callback_file_new(budget, name, size, read_memory, (void *)bytes, out, err);
}

static tarn_status callback_write(tarn_output *output, const void *bytes, size_t size, tarn_error *err) {
    const callback_output *o = (callback_output *)output;
    int code = size ? o->write(o->context, bytes, size) : 0;
    if (code) return tarn_fail_errno(err, code, "write", output->path);
    output->size += size;
    return TARN_OK;
}

static tarn_status buffer_write(tarn_output *output, const void *bytes, size_t size, tarn_error *err) {
    TRY(tarn_buffer_append(((callback_output *)output)->context, bytes, size, err));
    output->size += size;
    return TARN_OK;
}

static tarn_status output_finish(UNUSED tarn_output *output, UNUSED tarn_error *err) {
    return TARN_OK;
}

static void output_close(tarn_output *output) {
    tarn_object_free(output);
}

tarn_status tarn_callback_output_new(tarn_budget *budget, const char *name, tarn_write_callback write,
                                     void *context, tarn_output **out, tarn_error *err) {
    size_t name_size = strlen(name) + 1;
    callback_output *o;
    TRY_ALLOC(o = tarn_object_alloc(budget, sizeof *o + name_size), err);
    o->output =
        (tarn_output){memcpy(o->name, name, name_size), 0, callback_write, output_finish, output_close};
    o->write = write;
    o->context = context;
    *out = &o->output;
    return TARN_OK;
}

tarn_status tarn_memory_output_new(const char *name, tarn_buffer *buffer, tarn_output **out,
                                   tarn_error *err) {
    TRY(tarn_callback_output_new(buffer->budget, name, NULL, buffer, out, err));
    (*out)->write = buffer_write;
    return TARN_OK;
}
