/* The local store: its folders and its table of operations. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "io/local.h"

tarn_status tarn_local_path(const char **path, tarn_error *err) {
    size_t scheme = strspn(*path, "abcdefghijklmnopqrstuvwxyz0123456789");
    if (!scheme || strncmp(*path + scheme, "://", 3) != 0) return TARN_OK;
    if (strncmp(*path, "file:///", 8) != 0)
        return tarn_fail(err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
                         "%.*s:// storage is not supported, only local paths: %s", (int)scheme, *path, *path);
    *path += strlen("file://");
    return TARN_OK;
}

static tarn_entry entry_of(const struct stat *facts) {
    return (tarn_entry){.is_folder = S_ISDIR(facts->st_mode),
                        .size = (uint64_t)facts->st_size,
                        .modified_millis = facts->st_mtim.tv_sec * 1000 + facts->st_mtim.tv_nsec / 1000000};
}

static tarn_status local_stat(UNUSED tarn_store *store, const char *path, tarn_entry *out, tarn_error *err) {
    TRY(tarn_local_path(&path, err));
    struct stat facts;
    bool found = lstat(path, &facts) == 0, is_link = found && S_ISLNK(facts.st_mode);
    if (!found || (is_link && stat(path, &facts)))
        return tarn_fail_errno(err, errno == ENOTDIR ? ENOENT : errno, "find", path);
    *out = entry_of(&facts);
    out->is_link = is_link;
    return TARN_OK;
}

static void folder_closep(DIR **folder) {
    if (*folder) closedir(*folder);
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const tarn_entry *)a)->name, ((const tarn_entry *)b)->name);
}

static tarn_status local_list(UNUSED tarn_store *store, const char *path, tarn_list_options options,
                              tarn_arena *arena, tarn_entry_list *out, tarn_error *err) {
    TRY(tarn_local_path(&path, err));
    *out = (tarn_entry_list){0};
    SCOPED(folder_closep) DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT || errno == ENOTDIR ? TARN_OK : tarn_fail_errno(err, errno, "list", path);

    for (;;) {
        errno = 0;
        const struct dirent *found = readdir(folder);
        if (!found) break;
        const char *name = found->d_name;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0) continue;
        if (options.after && strcmp(name, options.after) <= 0) continue;

        tarn_entry entry = {.is_folder = found->d_type == DT_DIR};
        if (!options.names_only || (found->d_type != DT_DIR && found->d_type != DT_REG)) {
            /* A broken link is listed, so that reading it fails instead of leaving its rows out. */
            struct stat facts;
            if (fstatat(dirfd(folder), name, &facts, 0) &&
                fstatat(dirfd(folder), name, &facts, AT_SYMLINK_NOFOLLOW)) {
                if (errno == ENOENT) continue;
                return tarn_fail_errno(err, errno, "list", path);
            }
            entry = entry_of(&facts);
            entry.is_link =
                found->d_type == DT_LNK ||
                (found->d_type == DT_UNKNOWN && !fstatat(dirfd(folder), name, &facts, AT_SYMLINK_NOFOLLOW) &&
                 S_ISLNK(facts.st_mode));
        }
        TRY_ALLOC(entry.name = tarn_arena_strdup(arena, name), err);
        PUSH(*out, arena, err, entry);
    }
    if (errno) return tarn_fail_errno(err, errno, "list", path);
    if (out->count) qsort(out->items, out->count, sizeof *out->items, compare_entries);
    return TARN_OK;
}

static tarn_status local_remove(UNUSED tarn_store *store, const char *path, tarn_error *err) {
    TRY(tarn_local_path(&path, err));
    return remove(path) && errno != ENOENT ? tarn_fail_errno(err, errno, "remove", path) : TARN_OK;
}

static void local_free(tarn_store *store) {
    tarn_local_store *local = (tarn_local_store *)store;
    tarn_local_free_rings(local);
    pthread_mutex_destroy(&local->ring_lock);
    tarn_object_free(local);
}

static const tarn_store_ops local_ops = {
    .open = tarn_local_open,
    .stat = local_stat,
    .list = local_list,
    .create = tarn_local_create,
    .replace = tarn_local_replace,
    .put_if_absent = tarn_local_put_if_absent,
    .mark = tarn_local_mark,
    .sync_folder = tarn_local_sync_folder,
    .remove = local_remove,
    .free = local_free,
};

tarn_status tarn_local_store_new(tarn_budget *budget, bool use_uring, tarn_store **out, tarn_error *err) {
    tarn_local_store *local;
    TRY_ALLOC(local = tarn_object_alloc(budget, sizeof *local), err);
    local->store.ops = &local_ops;
    local->budget = budget;
    local->use_uring = use_uring;
    pthread_mutex_init(&local->ring_lock, NULL);
    *out = &local->store;
    return TARN_OK;
}
