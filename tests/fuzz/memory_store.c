#include "memory_store.h"

#include <errno.h>

#include "harness.h"
#include "io/memory_file.h"
#include "s3/s3_store.h"
#include "scan/text_scan.h"

#define MOST_FILES 256

/* A folder exists while a file lies below it. Contents stay until the reset, so open files outlive
 * removal. */
static tarn_budget budget = {.limit = FUZZ_MEMORY};
static tarn_arena arena = {.budget = &budget};
static memory_entry files[MOST_FILES];
static size_t file_count;
static const char *writable_folder;

void memory_store_reset(const char *fence) {
    tarn_arena_done(&arena);
    fuzz_check_all_freed(&budget); /* or a file was left open */
    file_count = 0;
    writable_folder = fence;
}

const memory_entry *memory_store_find(const char *path) {
    for (size_t i = 0; i < file_count; i++)
        if (!strcmp(files[i].path, path)) return &files[i];
    return NULL;
}

const memory_entry *memory_store_entries(size_t *count) {
    *count = file_count;
    return files;
}

static void forget(const char *path) {
    const memory_entry *found = memory_store_find(path);
    if (found) files[found - files] = files[--file_count];
}

bool memory_store_put(const char *path, const uint8_t *bytes, size_t size) {
    forget(path);
    if (file_count == MOST_FILES || !(path = tarn_arena_strdup(&arena, path))) return false;
    files[file_count++] = (memory_entry){path, bytes, size};
    return true;
}

/* The rest of `path` after the folder and its slash; NULL if it lies elsewhere. */
static const char *below(const char *folder, const char *path) {
    size_t length = strlen(folder);
    while (length && folder[length - 1] == '/') length--;
    return !strncmp(path, folder, length) && path[length] == '/' ? path + length + 1 : NULL;
}

static void check_fence(const char *path) {
    if (writable_folder && (!below(writable_folder, path) || strstr(path, "/../")))
        fuzz_fail("%s was to be changed, but lies outside %s", path, writable_folder);
}

static tarn_status fail_missing(const char *path, tarn_error *err) {
    return tarn_fail(err, TARN_NOT_FOUND, "PATH_NOT_FOUND", "there is no %s", path);
}

static tarn_status check_new(const char *path, tarn_error *err) {
    return memory_store_find(path) ? tarn_fail(err, TARN_EXISTS, "PATH_ALREADY_EXISTS", "%s exists", path)
                                   : TARN_OK;
}

static tarn_status put_copy(const char *path, const void *bytes, size_t size, tarn_error *err) {
    check_fence(path);
    const uint8_t *copy = tarn_arena_copy(&arena, bytes, size, 1);
    return copy && memory_store_put(path, copy, size) ? TARN_OK : tarn_fail_errno(err, ENOSPC, "write", path);
}

static tarn_status open_file(tarn_store *store UNUSED, const char *path, tarn_file **out, tarn_error *err) {
    const memory_entry *found = memory_store_find(path);
    return found ? tarn_memory_file_new(&budget, path, found->bytes, found->size, out, err)
                 : fail_missing(path, err);
}

static tarn_status stat_file(tarn_store *store UNUSED, const char *path, tarn_entry *out, tarn_error *err) {
    const memory_entry *found = memory_store_find(path);
    *out = (tarn_entry){.is_folder = !found, .size = found ? found->size : 0};
    for (size_t i = 0; i < file_count && !found; i++)
        if (below(path, files[i].path)) return TARN_OK;
    return found ? TARN_OK : fail_missing(path, err);
}

static tarn_status list(tarn_store *store UNUSED, const char *folder, tarn_list_options options,
                        tarn_arena *names, tarn_entry_list *out, tarn_error *err) {
    *out = (tarn_entry_list){0};
    for (size_t i = 0; i < file_count; i++) {
        const char *rest = below(folder, files[i].path);
        size_t length = rest ? strcspn(rest, "/") : 0, place = 0;
        if (!length || (length <= 2 && strspn(rest, ".") == length)) continue;
        tarn_entry entry = {tarn_arena_text(names, rest, length), rest[length] == '/', files[i].size};
        TRY_ALLOC(entry.name, err);
        if (options.after && strcmp(entry.name, options.after) <= 0) continue;
        while (place < out->count && strcmp(out->items[place].name, entry.name) < 0) place++;
        if (place < out->count && !strcmp(out->items[place].name, entry.name)) continue;
        PUSH(*out, names, err, entry);
        memmove(out->items + place + 1, out->items + place, (out->count - 1 - place) * sizeof entry);
        out->items[place] = entry;
    }
    return TARN_OK;
}

typedef struct {
    tarn_output output;
    tarn_buffer bytes;
} pending_file;

static tarn_status write_bytes(tarn_output *output, const void *bytes, size_t size, tarn_error *err) {
    output->size += size;
    return tarn_buffer_append(&((pending_file *)output)->bytes, bytes, size, err);
}

static tarn_status finish(tarn_output *output, tarn_error *err) {
    const tarn_buffer *bytes = &((pending_file *)output)->bytes;
    return put_copy(output->path, bytes->data, bytes->size, err);
}

static void close_output(tarn_output *output) {
    tarn_buffer_done(&((pending_file *)output)->bytes);
    tarn_object_free(output);
}

static tarn_status replace(tarn_store *store UNUSED, const char *path, tarn_output **out, tarn_error *err) {
    pending_file *file;
    check_fence(path);
    TRY_ALLOC(path = tarn_arena_strdup(&arena, path), err);
    TRY_ALLOC(file = tarn_object_alloc(&budget, sizeof *file), err);
    *file = (pending_file){{path, 0, write_bytes, finish, close_output}, {.budget = &budget}};
    *out = &file->output;
    return TARN_OK;
}

static tarn_status create(tarn_store *store, const char *path, tarn_output **out, tarn_error *err) {
    TRY(check_new(path, err));
    return replace(store, path, out, err);
}

static tarn_status put_if_absent(tarn_store *store UNUSED, const char *path, const void *bytes, size_t size,
                                 tarn_error *err) {
    TRY(check_new(path, err));
    return put_copy(path, bytes, size, err);
}

static tarn_status mark(tarn_store *store UNUSED, const char *path, tarn_error *err) {
    return put_copy(path, NULL, 0, err);
}

static tarn_status sync_folder(tarn_store *store UNUSED, const char *folder UNUSED, tarn_error *err UNUSED) {
    return TARN_OK;
}

static tarn_status remove_file(tarn_store *store UNUSED, const char *path, tarn_error *err UNUSED) {
    if (memory_store_find(path)) check_fence(path);
    forget(path);
    return TARN_OK;
}

static void keep_store(tarn_store *store UNUSED) {}

tarn_store *memory_store(void) {
    static const tarn_store_ops ops = {.open = open_file,
                                       .stat = stat_file,
                                       .list = list,
                                       .create = create,
                                       .replace = replace,
                                       .put_if_absent = put_if_absent,
                                       .mark = mark,
                                       .sync_folder = sync_folder,
                                       .remove = remove_file,
                                       .free = keep_store};
    static tarn_store store = {&ops};
    return &store;
}

IN_PLACE_OF(tarn_local_store_new);
tarn_status __wrap_tarn_local_store_new(tarn_budget *unused UNUSED, bool use_uring UNUSED, tarn_store **out,
                                        tarn_error *err UNUSED) {
    *out = memory_store();
    return TARN_OK;
}

IN_PLACE_OF(tarn_s3_store_new);
tarn_status __wrap_tarn_s3_store_new(tarn_budget *unused UNUSED, tarn_store *local,
                                     tarn_cancel *cancel UNUSED, tarn_store **out, tarn_error *err UNUSED) {
    *out = local;
    return TARN_OK;
}

IN_PLACE_OF(tarn_text_open_pipe);
tarn_status __wrap_tarn_text_open_pipe(tarn_query *q UNUSED, tarn_text_state *state UNUSED,
                                       const char *path UNUSED, tarn_file **out) {
    *out = NULL;
    return TARN_OK;
}
