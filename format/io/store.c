#include "io/store.h"

tarn_status tarn_file_check_reads(const tarn_file *file, const tarn_read *reads, size_t count,
                                  tarn_error *err) {
    for (const tarn_read *read = reads; read < reads + count; read++)
        if (read->offset > file->size || read->size > file->size - read->offset)
            return tarn_fail(err, TARN_CORRUPT, "CORRUPT_FILE",
                             "%s is truncated: it has %" PRIu64 " bytes, and %zu are needed at %" PRIu64,
                             file->path, file->size, read->size, read->offset);
    return TARN_OK;
}

tarn_status tarn_store_read_all(tarn_store *store, const char *path, tarn_buffer *out, tarn_error *err) {
    SCOPED(tarn_file_closep) tarn_file *file = NULL;
    TRY(store->ops->open(store, path, &file, err));
    TRY(tarn_buffer_reserve(out, file->size, err));
    TRY(file->read(file, &(tarn_read){0, file->size, out->data}, 1, err));
    out->size = file->size;
    return TARN_OK;
}
