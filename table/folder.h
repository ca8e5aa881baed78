/* Walking and removing the files below a table's folder. */
#pragma once

#include "io/store.h"

#define TARN_DROP_MARK "_tarn_dropped" /* an empty file in the folder of a table that is being dropped */

/* `path` is within the root, and borrowed for the call like `entry`. A folder comes before its contents, and
 * is entered only if the visitor sets `*enter`. */
typedef tarn_status (*tarn_folder_visitor)(void *context, const char *path, const tarn_entry *entry,
                                           bool *enter, tarn_error *err);

MUST_USE tarn_status tarn_folder_walk(const tarn_env *env, const char *root, tarn_folder_visitor visit,
                                      void *context, tarn_error *err);

/* Fails if a part of `path` after its first `root_length` bytes is a symbolic link, through which a write
 * would leave the root. */
MUST_USE tarn_status tarn_folder_refuse_links(const tarn_env *env, const char *path, size_t root_length,
                                              tarn_error *err);

/* Removes the folder, whose path is absolute, and all in it but other tables. A link is removed, not
 * followed. A drop's mark goes last. */
MUST_USE tarn_status tarn_folder_remove(const tarn_env *env, const char *root, tarn_error *err);

/* Removes the folders of `path` that are empty, innermost first, while they are longer than `keep` bytes.
 * Cuts `path` short. */
void tarn_folder_remove_empty(const tarn_env *env, char *path, size_t keep);

/* How much of `path` is left without its last name and the partition folders above that, last slash
 * included. */
size_t tarn_folder_above_partitions(const char *path);

/* Whether engines pass over a file or folder of this name. A partition's folder may start with `_`. */
static inline bool tarn_entry_is_hidden(const tarn_entry *entry) {
    return (entry->name[0] == '.' || entry->name[0] == '_') &&
           !(entry->is_folder && strchr(entry->name, '='));
}

static inline bool tarn_path_is_url(const char *path) {
    return *path != '/' && strstr(path, "://");
}

/* The length of a folder's path without its final slashes. */
static inline size_t tarn_folder_length(const char *path) {
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/') length--;
    return length;
}
