#include "scan/files.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "core/pool.h"

#define MAX_FOLDER_DEPTH 100 /* also ends a loop of symbolic links */
#define MAX_ALTERNATIVES 100000

typedef TARN_LIST(const char *) path_list;

static bool is_hidden(const char *name) {
    return name[0] == '.' || (name[0] == '_' && !strchr(name, '='));
}

static char *join_path(tarn_arena *arena, const char *folder, const char *name) {
    size_t length = strlen(folder);
    return tarn_arena_printf(arena, "%s%s%s", folder, !length || folder[length - 1] == '/' ? "" : "/", name);
}

/* The files below one folder. Each has its own arena, so that folders are listed in parallel. */
typedef struct {
    const tarn_env *env;
    const char *path;
    size_t root_length, depth;
    tarn_arena arena;
    tarn_file_list files;
} folder;

static tarn_status append_files(tarn_arena *arena, const tarn_file_list *files, tarn_file_list *out,
                                tarn_error *err) {
    for (size_t i = 0; i < files->count; i++) PUSH(*out, arena, err, files->items[i]);
    return TARN_OK;
}

static tarn_status list_folder(void *folders, size_t index, tarn_error *err) {
    folder *f = (folder *)folders + index;
    if (f->depth > MAX_FOLDER_DEPTH)
        return tarn_fail(err, TARN_INVALID, "LIMIT_EXCEEDED", "folders are nested over %d deep at %s",
                         MAX_FOLDER_DEPTH, f->path);
    TRY(tarn_check_cancel(f->env, err));
    tarn_entry_list entries = {0};
    TRY(f->env->store->ops->list(f->env->store, f->path, (tarn_list_options){0}, &f->arena, &entries, err));
    TARN_LIST(folder) children = {0};
    for (const tarn_entry *entry = entries.items; entries.count && entry < entries.items + entries.count;
         entry++) {
        if (is_hidden(entry->name)) continue;
        const char *path = join_path(&f->arena, f->path, entry->name);
        TRY_ALLOC(path, err);
        if (entry->is_folder)
            PUSH(children, &f->arena, err,
                 (folder){f->env, path, f->root_length, f->depth + 1, {.budget = f->env->budget}});
        else
            PUSH(f->files, &f->arena, err,
                 (tarn_listed_file){path, entry->size, entry->modified_millis, f->root_length});
    }
    tarn_status status = tarn_pool_run(f->env->pool, children.count, list_folder, children.items, err);
    for (size_t i = 0; i < children.count; i++) {
        tarn_arena_adopt(&f->arena, &children.items[i].arena);
        if (!status) status = append_files(&f->arena, &children.items[i].files, &f->files, err);
    }
    return status;
}

static tarn_status add_entry(tarn_query *q, const char *path, const tarn_entry *entry, tarn_file_list *out) {
    if (!entry->is_folder) {
        PUSH(*out, &q->arena, q->err,
             (tarn_listed_file){path, entry->size, entry->modified_millis, strlen(path)});
        return TARN_OK;
    }
    folder root = {.env = &q->env, .path = path, .root_length = strlen(path), .arena.budget = q->env.budget};
    tarn_status status = list_folder(&root, 0, q->err);
    tarn_arena_adopt(&q->arena, &root.arena);
    return status ? status : append_files(&q->arena, &root.files, out, q->err);
}

static tarn_status add_path(tarn_query *q, const char *path, bool *found, tarn_file_list *out) {
    tarn_entry entry;
    tarn_status status = q->env.store->ops->stat(q->env.store, path, &entry, q->err);
    if (status) return status == TARN_NOT_FOUND ? TARN_OK : status;
    *found = true;
    return add_entry(q, path, &entry, out);
}

/* Matches `pattern`, which has no braces, below `base`, which is taken as it is. */
static tarn_status add_matches(tarn_query *q, const char *base, const char *pattern, bool *found,
                               tarn_file_list *out) {
    size_t start = strcspn(pattern, "*?["), end = start + strcspn(pattern + start, "/");
    bool is_plain = !pattern[start];
    while (!is_plain && start && pattern[start - 1] != '/') start--;
    const char *plain = tarn_arena_text(&q->arena, pattern, start),
               *name = tarn_arena_text(&q->arena, pattern + start, end - start);
    TRY_ALLOC(plain && name && (base = join_path(&q->arena, base, plain)), q->err);
    if (is_plain) return add_path(q, base, found, out);

    const char *rest = pattern + end + strspn(pattern + end, "/");
    tarn_entry_list entries = {0};
    TRY(tarn_check_cancel(&q->env, q->err));
    TRY(q->env.store->ops->list(q->env.store, *base ? base : ".", (tarn_list_options){0}, &q->arena, &entries,
                                q->err));
    for (size_t i = 0; i < entries.count; i++) {
        const tarn_entry *entry = &entries.items[i];
        if ((is_hidden(entry->name) && entry->name[0] != name[0]) || (pattern[end] && !entry->is_folder) ||
            fnmatch(name, entry->name, 0))
            continue;
        const char *path = join_path(&q->arena, base, entry->name);
        TRY_ALLOC(path, q->err);
        *found |= !*rest;
        TRY(*rest ? add_matches(q, path, rest, found, out) : add_entry(q, path, entry, out));
    }
    return TARN_OK;
}

/* Replaces each pattern that has braces, innermost first, by its alternatives at the end of the list. */
static tarn_status expand_braces(tarn_query *q, path_list *patterns) {
    for (size_t i = 0; i < patterns->count; i++) {
        const char *pattern = patterns->items[i], *close = strchr(pattern, '}');
        const char *open = close ? memrchr(pattern, '{', (size_t)(close - pattern)) : NULL;
        if (!open) continue;
        if (patterns->count > MAX_ALTERNATIVES)
            return tarn_fail(q->err, TARN_INVALID, "LIMIT_EXCEEDED", "a glob has over %d alternatives",
                             MAX_ALTERNATIVES);
        patterns->items[i] = NULL;
        for (const char *choice = open + 1; choice <= close;) {
            int length = (int)strcspn(choice, ",}");
            const char *expanded = tarn_arena_printf(&q->arena, "%.*s%.*s%s", (int)(open - pattern), pattern,
                                                     length, choice, close + 1);
            TRY_ALLOC(expanded, q->err);
            PUSH(*patterns, &q->arena, q->err, expanded);
            choice += length + 1;
        }
    }
    return TARN_OK;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const tarn_listed_file *)a)->path, ((const tarn_listed_file *)b)->path);
}

tarn_status tarn_list_files(tarn_query *q, const char *path, tarn_file_list *out) {
    TRY_ALLOC(path = tarn_arena_strdup(&q->arena, path), q->err);
    tarn_file_list files = {0};
    bool found = false;
    TRY(add_path(q, path, &found, &files));
    if (!found && strpbrk(path, "*?[{")) {
        path_list patterns = {0};
        PUSH(patterns, &q->arena, q->err, path);
        TRY(expand_braces(q, &patterns));
        for (size_t i = 0; i < patterns.count; i++)
            if (patterns.items[i]) TRY(add_matches(q, "", patterns.items[i], &found, &files));
    }
    if (!found) return tarn_fail(q->err, TARN_NOT_FOUND, "PATH_NOT_FOUND", "path does not exist: %s", path);
    if (files.count) qsort(files.items, files.count, sizeof *files.items, compare_paths);
    for (size_t i = 0; i < files.count; i++) {
        const tarn_listed_file *file = &files.items[i];
        if (q->only_files && !tarn_name_map_find(q->only_files, file->path, strlen(file->path))) continue;
        if (!i || compare_paths(file - 1, file)) PUSH(*out, &q->arena, q->err, *file);
    }
    return TARN_OK;
}
