/* The rules of the catalog's changes. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "core/random.h"
#include "core/value_text.h"
#include "folder.h"
#include "removal.h"

static int compare_entries(const void *a, const void *b) {
    const tarn_catalog_entry *x = *(const tarn_catalog_entry *const *)a,
                             *y = *(const tarn_catalog_entry *const *)b;
    return x->name ? strcmp(x->name, y->name) : strcmp(x->database, y->database);
}

tarn_status tarn_catalog_list(const tarn_catalog *catalog, const char *database, tarn_arena *arena,
                              tarn_catalog_entries *out, tarn_error *err) {
    *out = (tarn_catalog_entries){0};
    for (size_t i = 0; i < catalog->entries.count; i++) {
        const tarn_catalog_entry *entry = catalog->entries.items[i];
        if (entry && (database ? entry->name && strcasecmp(entry->database, database) == 0 : !entry->name))
            PUSH(*out, arena, err, entry);
    }
    if (out->count) qsort(out->items, out->count, sizeof *out->items, compare_entries);
    return TARN_OK;
}

/* Names become folders, so they hold nothing that means something in a path. Puts `*name` in lower case. */
static tarn_status check_name(tarn_arena *arena, const char **name, tarn_error *err) {
    size_t length = strlen(*name);
    bool valid = length && length <= TARN_MAX_NAME_BYTES && tarn_utf8_is_valid(*name, length);
    char *lower;
    TRY_ALLOC(lower = tarn_arena_text(arena, *name, length), err);
    for (size_t i = 0; i < length; i++) {
        uint8_t c = (uint8_t)lower[i];
        valid &= c >= 0x80 || isalnum(c) || c == '_' || c == '-';
        if (c >= 'A' && c <= 'Z') lower[i] = (char)(c | 0x20);
    }
    if (!valid)
        return tarn_fail(err, TARN_INVALID, "INVALID_SCHEMA_OR_RELATION_NAME",
                         "`%s` cannot name a table or database: use 1 to %d letters, digits, `_` and `-`",
                         *name, TARN_MAX_NAME_BYTES);
    *name = lower;
    return TARN_OK;
}

static tarn_status check_database(const tarn_catalog *catalog, const char *database, tarn_error *err) {
    if (tarn_catalog_find(catalog, database, NULL)) return TARN_OK;
    return tarn_fail(err, TARN_NOT_FOUND, "SCHEMA_NOT_FOUND", "there is no database `%s`", database);
}

tarn_status tarn_catalog_new_location(tarn_catalog *catalog, const tarn_env *env, const char *database,
                                      const char *name, tarn_arena *arena, const char **out,
                                      tarn_error *err) {
    TRY(check_name(arena, &database, err));
    TRY(check_name(arena, &name, err));
    TRY(tarn_catalog_refresh(catalog, env, err));
    TRY(check_database(catalog, database, err));
    const char *home = tarn_catalog_find(catalog, database, NULL)->location;
    if (!home && strcmp(database, TARN_DEFAULT_DATABASE) == 0) home = catalog->warehouse;
    if (!home) TRY_ALLOC(home = tarn_arena_printf(arena, "%s/%s.db", catalog->warehouse, database), err);
    TRY_ALLOC(*out = tarn_arena_printf(arena, "%s/%s", home, name), err);

    if (!tarn_catalog_inner_path(catalog, *out))
        return tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG",
                         "the catalog puts the database `%s` outside the warehouse, at %s", database, home);
    TRY(tarn_folder_refuse_links(env, home, strlen(catalog->warehouse), err));
    tarn_entry entry;
    tarn_status status = env->store->ops->stat(env->store, *out, &entry, err);
    if (status && status != TARN_NOT_FOUND) return status;
    const char *inner = tarn_catalog_inner_path(catalog, *out);
    /* The catalog's own folder starts with an underscore. */
    if (status && *name != '_' && !tarn_catalog_find_user(catalog, *out) &&
        !(inner && tarn_name_map_find(&catalog->used_index, inner, strlen(inner))))
        return TARN_OK;
    tarn_uuid suffix;
    TRY(tarn_uuid_new(&suffix, err));
    TRY_ALLOC(*out = tarn_arena_printf(arena, "%s-%.8s", *out, suffix.text), err);
    return TARN_OK;
}

static tarn_status check_free(const tarn_catalog *catalog, const tarn_catalog_entry *entry,
                              const tarn_catalog_entry *replaced, tarn_error *err) {
    const tarn_catalog_entry *other = tarn_catalog_find(catalog, entry->database, entry->name);
    if (entry->name) TRY(check_database(catalog, entry->database, err));
    if (!other || other == replaced) return TARN_OK;
    if (!entry->name)
        return tarn_fail(err, TARN_EXISTS, "SCHEMA_ALREADY_EXISTS", "the database `%s` already exists",
                         entry->database);
    return tarn_fail(err, TARN_EXISTS, "TABLE_OR_VIEW_ALREADY_EXISTS", "the %s `%s`.`%s` already exists",
                     other->kind == TARN_CATALOG_VIEW ? "view" : "table", entry->database, entry->name);
}

static tarn_status plan_drop(const tarn_catalog *catalog, const tarn_catalog_entry *found, bool stays,
                             bool cascade, tarn_arena *arena, tarn_catalog_entries *out, tarn_error *err) {
    if (tarn_catalog_find(catalog, found->database, found->name) != found)
        return tarn_fail(err, TARN_CONFLICT, "CONCURRENT_CATALOG_CHANGE",
                         "another writer has changed or dropped `%s`",
                         found->name ? found->name : found->database);
    if (!found->name && !stays) {
        if (strcmp(found->database, TARN_DEFAULT_DATABASE) == 0)
            return tarn_fail(err, TARN_INVALID, "UNSUPPORTED_FEATURE.DROP_DATABASE",
                             "the database `default` must stay");
        TRY(tarn_catalog_list(catalog, found->database, arena, out, err));
        if (out->count && !cascade)
            return tarn_fail(
                err, TARN_INVALID, "SCHEMA_NOT_EMPTY",
                "the database `%s` still holds `%s`; DROP DATABASE ... CASCADE drops all that it holds",
                found->database, out->items[0]->name);
    }
    PUSH(*out, arena, err, found);
    return TARN_OK;
}

/* Either of `found` and `entry` may be NULL. */
static tarn_status change(tarn_catalog *catalog, const tarn_env *env, const tarn_catalog_entry *found,
                          const tarn_catalog_entry *entry, bool cascade, tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    tarn_catalog_entry put = entry ? *entry : (tarn_catalog_entry){0};
    if (entry) TRY(check_name(&arena, &put.database, err));
    if (put.name) TRY(check_name(&arena, &put.name, err));
    put.created_millis = found ? found->created_millis : tarn_wall_micros() / 1000;
    for (;;) {
        tarn_catalog_change planned = {.put = entry ? &put : NULL};
        TRY(tarn_catalog_refresh(catalog, env, err));
        tarn_catalog_finish_drops(catalog, env, planned.put);
        if (found)
            TRY(plan_drop(catalog, found, entry && strcmp(put.database, found->database) == 0, cascade,
                          &arena, &planned.dropped, err));
        if (entry) TRY(check_free(catalog, &put, found, err));
        TRY(tarn_catalog_mark_dropped(catalog, env, &planned, err));
        tarn_status status = tarn_catalog_commit(catalog, env, &planned, err);
        if (status == TARN_EXISTS) continue;
        return status ? status : tarn_catalog_remove_dropped(catalog, env, &planned, err);
    }
}

tarn_status tarn_catalog_create(tarn_catalog *catalog, const tarn_env *env, const tarn_catalog_entry *entry,
                                tarn_error *err) {
    return change(catalog, env, NULL, entry, false, err);
}

tarn_status tarn_catalog_replace(tarn_catalog *catalog, const tarn_env *env, const tarn_catalog_entry *found,
                                 const tarn_catalog_entry *entry, tarn_error *err) {
    return change(catalog, env, found, entry, false, err);
}

tarn_status tarn_catalog_drop(tarn_catalog *catalog, const tarn_env *env, const tarn_catalog_entry *found,
                              bool cascade, tarn_error *err) {
    return change(catalog, env, found, NULL, cascade, err);
}
