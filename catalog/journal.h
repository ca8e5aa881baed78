/* The catalog in memory, and the numbered files of changes that it is made from. SPEC.md defines them. */
#pragma once

#include "catalog.h"
#include "core/name_map.h"

struct tarn_catalog {
    tarn_arena arena;
    const char *warehouse;
    bool is_open;                 /* the summary has been read */
    bool is_damaged;              /* a change was applied in part, so all must be read again */
    int64_t version;              /* of the last change; -1 before the first */
    tarn_catalog_entries entries; /* NULL where one was dropped */
    tarn_name_map index;
    TARN_LIST(const char *)
    used_folders; /* within the warehouse: those of managed tables that were dropped */
    tarn_name_map used_index;
    TARN_LIST(const char *) last_used; /* those that the last change, or the summary, names */
};

/* One atomic change: the entries that go, then one that comes, which may be NULL. */
typedef struct {
    tarn_catalog_entries dropped;
    const tarn_catalog_entry *put;
} tarn_catalog_change;

/* Commits and applies the next change. TARN_EXISTS if a rival has taken its number. */
MUST_USE tarn_status tarn_catalog_commit(tarn_catalog *catalog, const tarn_env *env,
                                         const tarn_catalog_change *change, tarn_error *err);

/* The part of `path` after the warehouse and a slash; NULL if it lies elsewhere. */
const char *tarn_catalog_inner_path(const tarn_catalog *catalog, const char *path);
