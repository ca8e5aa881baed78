#include "exec/spill/spill_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <lz4.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

void tarn_spill_file_init(tarn_spill_file *file, const char *folder, bool compress) {
    *file = (tarn_spill_file){folder, compress, PTHREAD_MUTEX_INITIALIZER, -1, 0};
}

void tarn_spill_file_done(tarn_spill_file *file) {
    if (file->descriptor >= 0) close(file->descriptor);
    file->descriptor = -1;
}

static int open_unnamed(const char *folder) {
    int descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (descriptor >= 0 || (errno != EOPNOTSUPP && errno != EISDIR)) return descriptor;
    /* Some file systems, NFS among them, lack O_TMPFILE. */
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/tarn-spill-XXXXXX", folder);
    descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0) unlink(path);
    return descriptor;
}

static tarn_status fail_write(const tarn_spill_file *file, int code, tarn_error *err) {
    tarn_status status = tarn_fail_errno(err, code, "spill to a temporary file in", file->folder);
    tarn_error_append(err, "; choose another folder with --temp-dir, or allow more --memory");
    return status;
}

tarn_status tarn_spill_file_encode(const tarn_spill_file *file, const tarn_buffer *bytes,
                                   tarn_buffer *pending, tarn_spill_block *out, tarn_error *err) {
    TRY(tarn_buffer_reserve(pending, pending->size + bytes->size, err));
    uint8_t *stored = pending->data + pending->size;
    size_t size = 0;
    /* With less room than the input, LZ4 gives up on what it cannot shrink. */
    if (file->compress && bytes->size <= LZ4_MAX_INPUT_SIZE)
        size = (size_t)LZ4_compress_fast((const char *)bytes->data, (char *)stored, (int)bytes->size,
                                         (int)bytes->size - 1, 4);
    if (!size) memcpy(stored, bytes->data, size = bytes->size);
    *out = (tarn_spill_block){pending->size, XXH3_64bits(stored, size), bytes->size, size};
    pending->size += size;
    return TARN_OK;
}

tarn_status tarn_spill_file_write(tarn_spill_file *file, const tarn_buffer *pending, uint64_t *offset,
                                  tarn_error *err) {
    pthread_mutex_lock(&file->opening);
    if (file->descriptor < 0) file->descriptor = open_unnamed(file->folder);
    int descriptor = file->descriptor, code = errno;
    pthread_mutex_unlock(&file->opening);
    if (descriptor < 0) return fail_write(file, code, err);

    *offset = atomic_fetch_add(&file->size, pending->size);
    for (size_t done = 0; done < pending->size;) {
        ssize_t written =
            pwrite(descriptor, pending->data + done, pending->size - done, (off_t)(*offset + done));
        if (written < 0 && errno != EINTR) return fail_write(file, errno, err);
        if (written > 0) done += (size_t)written;
    }
    return TARN_OK;
}

static tarn_status fail_damaged(const tarn_spill_file *file, tarn_error *err) {
    return tarn_fail(err, TARN_CORRUPT, "CORRUPT_FILE",
                     "a temporary file in %s no longer holds what was written", file->folder);
}

tarn_status tarn_spill_file_read(const tarn_spill_file *file, const tarn_spill_block *block,
                                 tarn_arena *arena, uint8_t **out, tarn_error *err) {
    SCOPED(tarn_buffer_done) tarn_buffer compressed = {.budget = arena->budget};
    NEW_RAW(*out, block->size, arena, err);
    if (block->stored_size != block->size) TRY(tarn_buffer_reserve(&compressed, block->stored_size, err));
    uint8_t *stored = compressed.data ? compressed.data : *out;
    for (size_t done = 0; done < block->stored_size;) {
        ssize_t got =
            pread(file->descriptor, stored + done, block->stored_size - done, (off_t)(block->offset + done));
        if (got < 0 && errno != EINTR)
            return tarn_fail_errno(err, errno, "read a temporary file in", file->folder);
        if (got == 0) return fail_damaged(file, err);
        if (got > 0) done += (size_t)got;
    }
    if (XXH3_64bits(stored, block->stored_size) != block->checksum) return fail_damaged(file, err);
    if (compressed.data && LZ4_decompress_safe((const char *)stored, (char *)*out, (int)block->stored_size,
                                               (int)block->size) != (int)block->size)
        return fail_damaged(file, err);
    return TARN_OK;
}
