#include "commands/loaded_files.h"

#include <xxhash.h>

#include "scan/files.h"
#include "session/paths.h"

#define SAMPLE_BYTES 16384
#define BLOCK_BYTES (1 << 20)

/* Of the size and both ends. Not of the time, which copying changes. */
static tarn_status fingerprint_of(tarn_query *q, const tarn_listed_file *listed, int64_t *out) {
    SCOPED(tarn_file_closep) tarn_file *file = NULL;
    uint8_t ends[2 * SAMPLE_BYTES];
    TRY(q->env.store->ops->open(q->env.store, listed->path, &file, q->err));
    size_t size = MIN(file->size, SAMPLE_BYTES);
    TRY(file->read(file, (tarn_read[]){{0, size, ends}, {file->size - size, size, ends + size}}, 2, q->err));
    *out = (int64_t)(XXH3_64bits_withSeed(ends, 2 * size, file->size) >> 1);
    return TARN_OK;
}

static tarn_status hash_contents(tarn_query *q, const tarn_listed_file *listed, int64_t *out) {
    SCOPED(tarn_file_closep) tarn_file *file = NULL;
    SCOPED(tarn_buffer_done) tarn_buffer block = {.budget = q->env.budget};
    uint64_t hash = 0;
    TRY(q->env.store->ops->open(q->env.store, listed->path, &file, q->err));
    TRY(tarn_buffer_reserve(&block, BLOCK_BYTES, q->err));
    for (uint64_t offset = 0; offset < file->size; offset += BLOCK_BYTES) {
        size_t size = MIN(file->size - offset, BLOCK_BYTES);
        TRY(tarn_check_cancel(&q->env, q->err));
        TRY(file->read(file, &(tarn_read){offset, size, block.data}, 1, q->err));
        hash = XXH3_64bits_withSeed(block.data, size, hash);
    }
    *out = (int64_t)(hash >> 1);
    return TARN_OK;
}

/* The fingerprint misses an edit in the middle. Hashing all of a file costs a second read, so it is done only
 * for those who skip loaded files, and not again while the file keeps its time. */
static tarn_status check_contents(tarn_query *q, const tarn_listed_file *listed, const char *path,
                                  const tarn_snapshot *snapshot, bool starts_record, tarn_source_files *files,
                                  bool *changed) {
    tarn_loaded_file contents, modified = {.fingerprint = listed->modified_millis};
    int64_t old_contents, old_time;
    TRY_ALLOC(contents.app = tarn_arena_printf(&q->arena, "tarn.contents:%s", path), q->err);
    TRY_ALLOC(modified.app = tarn_arena_printf(&q->arena, "tarn.modified:%s", path), q->err);
    bool known = snapshot && tarn_snapshot_app_version(snapshot, contents.app, &old_contents) &&
                 tarn_snapshot_app_version(snapshot, modified.app, &old_time);
    if (known ? !*changed && old_time == modified.fingerprint : !starts_record) return TARN_OK;
    TRY(hash_contents(q, listed, &contents.fingerprint));
    *changed |= known && old_contents != contents.fingerprint;
    PUSH(files->unrecorded, &q->arena, q->err, contents);
    PUSH(files->unrecorded, &q->arena, q->err, modified);
    return TARN_OK;
}

static bool names_descriptor(const char *path) {
    return strcmp(path, "/dev/stdin") == 0 || strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0;
}

static tarn_status choose_file(tarn_query *q, const tarn_listed_file *listed, const tarn_snapshot *snapshot,
                               bool skip_loaded, tarn_source_files *files, bool *chosen) {
    *chosen = true;
    if (!listed->size || names_descriptor(listed->path)) return TARN_OK; /* a pipe has no size */
    const char *path;
    tarn_loaded_file file;
    int64_t recorded;
    TRY(tarn_absolute_path(&q->arena, listed->path, &path, q->err));
    TRY_ALLOC(file.app = tarn_arena_printf(&q->arena, "tarn.loaded:%s", path), q->err);
    TRY(fingerprint_of(q, listed, &file.fingerprint));
    bool known = snapshot && tarn_snapshot_app_version(snapshot, file.app, &recorded);
    bool changed = known && recorded != file.fingerprint;
    if (listed->size > 2 * (uint64_t)SAMPLE_BYTES)
        TRY(check_contents(q, listed, path, snapshot, skip_loaded && !known, files, &changed));
    if (known && !changed) {
        *chosen = !skip_loaded;
        return TARN_OK;
    }
    if (known && skip_loaded)
        return tarn_fail(
            q->err, TARN_INVALID, "LOADED_FILE_CHANGED",
            "%s has changed since the table loaded it: skipping it could lose rows, and loading it could "
            "double them; import it once without --skip-loaded, perhaps with --mode merge",
            listed->path);
    PUSH(files->unrecorded, &q->arena, q->err, file);
    return TARN_OK;
}

static tarn_status check_rejects_file(tarn_query *q, const char *rejects, const tarn_file_list *files) {
    TRY(tarn_absolute_path(&q->arena, rejects, &rejects, q->err));
    for (size_t i = 0; i < files->count; i++) {
        const char *path;
        TRY(tarn_absolute_path(&q->arena, files->items[i].path, &path, q->err));
        if (strcmp(path, rejects) == 0)
            return tarn_fail(q->err, TARN_INVALID, "INVALID_OPTIONS",
                             "%s is among the files to load, so it cannot take the rejected rows", path);
    }
    return TARN_OK;
}

tarn_status tarn_choose_files(tarn_query *q, const tarn_file_source *source, const tarn_snapshot *snapshot,
                              bool skip_loaded, tarn_source_files *out) {
    tarn_file_list files = {0};
    for (size_t i = 0; i < source->path_count; i++) {
        const char *path;
        TRY(tarn_plain_path(source->paths[i], &path, q->err));
        if (strcmp(path, "-") == 0)
            out->chosen++;
        else
            TRY(tarn_list_files(q, path, &files));
    }
    if (source->rejects) TRY(check_rejects_file(q, source->rejects, &files));
    tarn_name_map *only;
    NEW(only, 1, &q->arena, q->err);
    for (size_t i = 0; i < files.count; i++) {
        const char *path = files.items[i].path;
        bool chosen;
        TRY(tarn_check_cancel(&q->env, q->err));
        TRY(choose_file(q, &files.items[i], snapshot, skip_loaded, out, &chosen));
        if (chosen && skip_loaded && tarn_name_map_find(only, path, strlen(path)))
            return tarn_fail(q->err, TARN_INVALID, "INVALID_OPTIONS",
                             "%s is named twice, so it would be loaded twice", path);
        if (chosen) TRY_ALLOC(tarn_name_map_put(only, &q->arena, path, strlen(path), 0), q->err);
        out->chosen += chosen;
        out->skipped += !chosen;
    }
    q->only_files = only;
    return TARN_OK;
}

tarn_status tarn_record_files(tarn_query *q, const tarn_source_files *files, tarn_transaction *txn) {
    for (size_t i = 0; i < files->unrecorded.count; i++)
        TRY(tarn_transaction_set_app(txn, files->unrecorded.items[i].app,
                                     files->unrecorded.items[i].fingerprint, q->err));
    return TARN_OK;
}
