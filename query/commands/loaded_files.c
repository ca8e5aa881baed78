#include "commands/loaded_files.h"

#include <sys/stat.h>
#include <xxhash.h>

#include "core/pool.h"
#include "scan/files.h"
#include "session/paths.h"

#define BLOCK_BYTES ((uint64_t)1 << 22)
#define SMALL_FILE_BYTES 32768 /* hashing such a file again is as quick as recording its time */
#define CLOCK_STEP_MILLIS 2000 /* of the coarsest file systems */

typedef struct {
    const tarn_env *env;
    tarn_file *file;
    _Atomic uint64_t sum;
} file_hash;

static tarn_status hash_block(void *context, size_t index, tarn_error *err) {
    file_hash *hash = context;
    SCOPED(tarn_buffer_done) tarn_buffer block = {.budget = hash->env->budget};
    size_t size = MIN(hash->file->size - index * BLOCK_BYTES, BLOCK_BYTES);
    TRY(tarn_check_cancel(hash->env, err));
    TRY(tarn_buffer_reserve(&block, size, err));
    TRY(hash->file->read(hash->file, &(tarn_read){index * BLOCK_BYTES, size, block.data}, 1, err));
    hash->sum += XXH3_64bits_withSeed(block.data, size, index);
    return TARN_OK;
}

static tarn_status hash_contents(tarn_query *q, const char *path, int64_t *out) {
    SCOPED(tarn_file_closep) tarn_file *file = NULL;
    TRY(q->env.store->ops->open(q->env.store, path, &file, q->err));
    file_hash hash = {&q->env, file};
    size_t blocks = (file->size + BLOCK_BYTES - 1) / BLOCK_BYTES;
    bool has_room = tarn_budget_left(q->env.budget) / 2 / BLOCK_BYTES > tarn_pool_threads(q->env.pool);
    TRY(tarn_pool_run(has_room ? q->env.pool : NULL, blocks, hash_block, &hash, q->err));
    *out = (int64_t)(hash.sum >> 1);
    return TARN_OK;
}

/* A number that any later change of the file will alter, or 0 if it is too recent for that. Tools set a local
 * file's modification time back, but cannot do so with its change time. Files that were unpacked together
 * share even that, and a renamed folder or a link can put one in the place of another. */
static int64_t stamp_of(const tarn_listed_file *listed, const char *path) {
    struct stat facts;
    bool is_local = *path == '/' && stat(path, &facts) == 0;
    int64_t millis =
        is_local ? facts.st_ctim.tv_sec * 1000 + facts.st_ctim.tv_nsec / 1000000 : listed->modified_millis;
    if (listed->size <= SMALL_FILE_BYTES || millis >= tarn_wall_micros() / 1000 - CLOCK_STEP_MILLIS) return 0;
    uint64_t identity[] = {(uint64_t)millis, listed->size, is_local ? facts.st_ino : 0};
    return (int64_t)(XXH3_64bits(identity, sizeof identity) >> 1);
}

static bool names_descriptor(const char *path) {
    return strcmp(path, "/dev/stdin") == 0 || strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0;
}

static tarn_status choose_file(tarn_query *q, const tarn_listed_file *listed, const tarn_snapshot *snapshot,
                               bool skip_loaded, tarn_source_files *files, bool *chosen) {
    *chosen = true;
    if (!listed->size || names_descriptor(listed->path)) return TARN_OK; /* a pipe has no size */
    const char *path;
    tarn_loaded_file contents, stamp;
    int64_t old_contents = 0, old_stamp = 0;
    TRY(tarn_absolute_path(&q->arena, listed->path, &path, q->err));
    TRY_ALLOC(contents.app = tarn_arena_printf(&q->arena, "tarn.loaded:%s", path), q->err);
    TRY_ALLOC(stamp.app = tarn_arena_printf(&q->arena, "tarn.changed:%s", path), q->err);
    stamp.fingerprint = stamp_of(listed, path);
    bool known = snapshot && tarn_snapshot_app_version(snapshot, contents.app, &old_contents);
    *chosen = !known || !skip_loaded;
    if (known && tarn_snapshot_app_version(snapshot, stamp.app, &old_stamp) && old_stamp &&
        old_stamp == stamp.fingerprint)
        return TARN_OK;
    TRY(hash_contents(q, listed->path, &contents.fingerprint));
    bool changed = known && old_contents != contents.fingerprint;
    if (changed && skip_loaded)
        return tarn_fail(
            q->err, TARN_INVALID, "LOADED_FILE_CHANGED",
            "%s has changed since the table loaded it: skipping it could lose rows, and loading it could "
            "double them; import it once without --skip-loaded, perhaps with --mode merge",
            listed->path);
    if (!known || changed) PUSH(files->unrecorded, &q->arena, q->err, contents);
    if (stamp.fingerprint != old_stamp) PUSH(files->unrecorded, &q->arena, q->err, stamp);
    return TARN_OK;
}

static tarn_status check_rejects_file(tarn_query *q, const char *rejects, const tarn_file_list *files) {
    TRY(tarn_refuse_table_path(q, rejects));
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
