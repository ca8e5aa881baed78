#include "removal.h"

#include <limits.h>
#include <stdlib.h>

#include "folder.h"
#include "log/log_file.h"

static bool is_within(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

const tarn_catalog_entry *tarn_catalog_find_user(const tarn_catalog *catalog, const char *folder) {
    for (size_t i = 0; i < catalog->entries.count; i++) {
        const tarn_catalog_entry *entry = catalog->entries.items[i];
        if (entry && entry->location && is_within(entry->location, folder)) return entry;
    }
    return NULL;
}

/* An external table may also get there through a link or `..`. `entry` may be NULL. */
static bool reaches(const tarn_catalog_entry *entry, const char *folder) {
    char real_folder[PATH_MAX], real_location[PATH_MAX];
    if (!entry || !entry->location) return false;
    return is_within(entry->location, folder) ||
           (entry->kind == TARN_CATALOG_EXTERNAL && *folder == '/' && realpath(folder, real_folder) &&
            realpath(entry->location, real_location) && is_within(real_location, real_folder));
}

/* `*out` is NULL if the folder is not the warehouse's to change: it lies outside, or behind a link. */
static tarn_status mark_path(const tarn_catalog *catalog, const tarn_env *env, const char *folder,
                             tarn_arena *arena, const char **out, tarn_error *err) {
    *out = NULL;
    if (!tarn_catalog_inner_path(catalog, folder)) return TARN_OK;
    tarn_status status = tarn_folder_refuse_links(env, folder, strlen(catalog->warehouse), err);
    if (status) return status == TARN_INVALID ? TARN_OK : status;
    TRY_ALLOC(*out = tarn_arena_printf(arena, "%s/" TARN_DROP_MARK, folder), err);
    return TARN_OK;
}

/* The log goes first: without it the folder is no table, and stale writers stop. */
static tarn_status remove_table_files(const tarn_catalog *catalog, const tarn_env *env, const char *folder,
                                      const tarn_catalog_entry *coming, tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    const char *mark, *log;
    TRY(mark_path(catalog, env, folder, &arena, &mark, err));
    if (!mark) return TARN_OK;
    bool stays = reaches(coming, folder);
    for (size_t i = 0; i < catalog->entries.count; i++) stays |= reaches(catalog->entries.items[i], folder);
    if (stays) return env->store->ops->remove(env->store, mark, err);
    TRY_ALLOC(log = tarn_arena_printf(&arena, "%s/" TARN_LOG_FOLDER, folder), err);
    /* A writer that is about to fail can put a file into a folder that was just emptied. */
    tarn_status status = TARN_IO;
    for (int attempt = 0; attempt < 3 && status == TARN_IO; attempt++) {
        status = tarn_folder_remove(env, log, err);
        if (!status) status = tarn_folder_remove(env, folder, err);
    }
    return status;
}

static bool loses_files(const tarn_catalog_change *change, const tarn_catalog_entry *entry) {
    return entry->kind == TARN_CATALOG_MANAGED && entry->location && !reaches(change->put, entry->location);
}

tarn_status tarn_catalog_mark_dropped(const tarn_catalog *catalog, const tarn_env *env,
                                      const tarn_catalog_change *change, tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    for (size_t i = 0; i < change->dropped.count; i++) {
        const tarn_catalog_entry *entry = change->dropped.items[i];
        const char *mark = NULL;
        if (loses_files(change, entry)) TRY(mark_path(catalog, env, entry->location, &arena, &mark, err));
        if (!mark) continue;
        tarn_status status = env->store->ops->mark(env->store, mark, err);
        if (!status || status == TARN_EXISTS)
            status = env->store->ops->sync_folder(env->store, entry->location, err);
        /* A rival that drops the same table may have removed the folder. */
        if (status != TARN_NOT_FOUND) TRY(status);
    }
    return TARN_OK;
}

tarn_status tarn_catalog_remove_dropped(tarn_catalog *catalog, const tarn_env *env,
                                        const tarn_catalog_change *change, tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    for (size_t i = 0; i < change->dropped.count; i++) {
        const tarn_catalog_entry *entry = change->dropped.items[i];
        if (loses_files(change, entry)) {
            /* The commit may have failed to read itself back, and the table would seem to be in use. */
            tarn_status status = tarn_catalog_refresh(catalog, env, err);
            if (!status) status = remove_table_files(catalog, env, entry->location, NULL, err);
            TRY_IN(status, err, "the files of `%s`, which is dropped all the same", entry->name);
        }
        if (entry->name || strchr(entry->database, '/')) continue;
        char *inside = tarn_arena_printf(&arena, "%s/%s.db/", catalog->warehouse, entry->database);
        if (inside) tarn_folder_remove_empty(env, inside, strlen(catalog->warehouse));
    }
    return TARN_OK;
}

/* Only the mark shows that a folder still holds the dropped table, and not what somebody put there since. */
void tarn_catalog_finish_drops(const tarn_catalog *catalog, const tarn_env *env,
                               const tarn_catalog_entry *coming) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    for (size_t i = 0; i < catalog->last_used.count; i++) {
        const char *folder =
            tarn_arena_printf(&arena, "%s/%s", catalog->warehouse, catalog->last_used.items[i]);
        const char *mark = folder ? tarn_arena_printf(&arena, "%s/" TARN_DROP_MARK, folder) : NULL;
        tarn_entry entry;
        tarn_error ignored;
        if (mark && env->store->ops->stat(env->store, mark, &entry, &ignored) == TARN_OK)
            remove_table_files(catalog, env, folder, coming, &ignored);
    }
}
