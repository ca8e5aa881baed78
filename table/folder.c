#include "folder.h"

#include "log/log_file.h"

#define MAX_FOLDER_DEPTH 256

typedef struct {
    const tarn_env *env;
    size_t root_length;
    tarn_folder_visitor visit;
    void *context;
} folder_walk;

static tarn_status walk_folder(const folder_walk *walk, const char *folder, size_t depth, tarn_error *err) {
    if (depth > MAX_FOLDER_DEPTH)
        return tarn_fail(err, TARN_IO, "IO_ERROR", "folders nest more than %d deep at %s", MAX_FOLDER_DEPTH,
                         folder);
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = walk->env->budget};
    SCOPED(tarn_buffer_done) tarn_buffer path = {.budget = walk->env->budget};
    tarn_store *store = walk->env->store;
    tarn_entry_list entries;
    TRY(tarn_check_cancel(walk->env, err));
    TRY(store->ops->list(store, folder, (tarn_list_options){0}, &arena, &entries, err));
    for (size_t i = 0; i < entries.count; i++) {
        const tarn_entry *entry = &entries.items[i];
        bool enter = false;
        path.size = 0;
        TRY(tarn_buffer_printf(&path, err, "%s/%s", folder, entry->name));
        TRY(walk->visit(walk->context, (const char *)path.data + walk->root_length + 1, entry, &enter, err));
        if (enter && entry->is_folder) TRY(walk_folder(walk, (const char *)path.data, depth + 1, err));
    }
    return TARN_OK;
}

tarn_status tarn_folder_walk(const tarn_env *env, const char *root, tarn_folder_visitor visit, void *context,
                             tarn_error *err) {
    return walk_folder(&(folder_walk){env, strlen(root), visit, context}, root, 0, err);
}

tarn_status tarn_folder_refuse_links(const tarn_env *env, const char *path, size_t root_length,
                                     tarn_error *err) {
    if (tarn_path_is_url(path)) return TARN_OK; /* object stores have none */
    SCOPED(tarn_buffer_done) tarn_buffer part = {.budget = env->budget};
    for (size_t end = root_length; path[end];) {
        tarn_entry entry;
        end += 1 + strcspn(path + end + 1, "/");
        part.size = 0;
        TRY(tarn_buffer_printf(&part, err, "%.*s", (int)end, path));
        tarn_status status = env->store->ops->stat(env->store, (const char *)part.data, &entry, err);
        if (status) return status == TARN_NOT_FOUND ? TARN_OK : status;
        if (entry.is_link)
            return tarn_fail(err, TARN_INVALID, "SYMBOLIC_LINK",
                             "%s is a symbolic link, and nothing is written or deleted through one; "
                             "put what it points to in its place",
                             (const char *)part.data);
    }
    return TARN_OK;
}

/* Sets `*stays` if the folder holds another table. */
static tarn_status remove_folder(const tarn_env *env, const char *folder, bool is_root, bool *stays,
                                 tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    tarn_store *store = env->store;
    tarn_entry_list entries;
    TRY(store->ops->list(store, folder, (tarn_list_options){.names_only = true}, &arena, &entries, err));
    for (size_t i = 0; i < entries.count && !is_root; i++)
        *stays |= strcmp(entries.items[i].name, TARN_LOG_FOLDER) == 0;
    if (*stays) return TARN_OK;
    const char *mark = NULL;
    for (size_t i = 0; i < entries.count; i++) {
        const tarn_entry *entry = &entries.items[i];
        const char *path;
        bool child_stays = false;
        TRY_ALLOC(path = tarn_arena_printf(&arena, "%s/%s", folder, entry->name), err);
        if (!entry->is_folder && strcmp(entry->name, TARN_DROP_MARK) == 0) {
            mark = path;
            continue;
        }
        TRY(entry->is_folder && !entry->is_link ? remove_folder(env, path, false, &child_stays, err)
                                                : store->ops->remove(store, path, err));
        *stays |= child_stays;
    }
    if (mark) TRY(store->ops->remove(store, mark, err));
    return *stays ? TARN_OK : store->ops->remove(store, folder, err);
}

tarn_status tarn_folder_remove(const tarn_env *env, const char *root, tarn_error *err) {
    bool stays = false;
    tarn_status status = tarn_folder_refuse_links(env, root, (size_t)(strrchr(root, '/') - root), err);
    if (status) return status == TARN_INVALID ? env->store->ops->remove(env->store, root, err) : status;
    return remove_folder(env, root, true, &stays, err);
}

size_t tarn_folder_above_partitions(const char *path) {
    const char *end = strrchr(path, '/');
    while (end) {
        const char *start = memrchr(path, '/', (size_t)(end - path)), *name = start ? start + 1 : path;
        if (!memchr(name, '=', (size_t)(end - name))) break;
        end = start;
    }
    return end ? (size_t)(end - path) + 1 : 0;
}

void tarn_folder_remove_empty(const tarn_env *env, char *path, size_t keep) {
    tarn_error ignored;
    for (char *slash; (slash = strrchr(path, '/')) && (size_t)(slash - path) > keep;) {
        *slash = '\0';
        /* Removing a link to a folder would succeed whatever the folder holds. */
        SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
        tarn_entry_list entries;
        if (env->store->ops->list(env->store, path, (tarn_list_options){.names_only = true}, &arena, &entries,
                                  &ignored) ||
            entries.count || env->store->ops->remove(env->store, path, &ignored))
            return;
    }
}
