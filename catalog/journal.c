#include "journal.h"

#include <stdio.h>

#include "core/random.h"
#include "folder.h"
#include "json_format.h"
#include "log/log_file.h"

#define FORMAT_VERSION 1
#define CHANGES_PER_SUMMARY 64

static const char *const kind_names[] = {"database", "managed", "external", "view"};
static const tarn_catalog_entry default_database = {TARN_CATALOG_DATABASE, TARN_DEFAULT_DATABASE};

/* The optional text of an entry. */
static const struct {
    const char *key;
    size_t offset;
} text_fields[] = {
    {"name", offsetof(tarn_catalog_entry, name)},       {"tableId", offsetof(tarn_catalog_entry, table_id)},
    {"format", offsetof(tarn_catalog_entry, format)},   {"text", offsetof(tarn_catalog_entry, text)},
    {"comment", offsetof(tarn_catalog_entry, comment)}, {"location", offsetof(tarn_catalog_entry, location)},
};

static const char **text_field(tarn_catalog_entry *entry, size_t index) {
    return (const char **)((char *)entry + text_fields[index].offset);
}

typedef struct {
    char text[2 * TARN_MAX_NAME_BYTES + 8];
} entry_key;

/* No name holds a slash. One that is too long is cut, but still longer than any that exists. */
static entry_key key_of(const char *database, const char *name) {
    entry_key key;
    snprintf(key.text, sizeof key.text, "%.*s/%.*s", TARN_MAX_NAME_BYTES + 1, database,
             TARN_MAX_NAME_BYTES + 1, name ? name : "/");
    return key;
}

const tarn_catalog_entry *tarn_catalog_find(const tarn_catalog *catalog, const char *database,
                                            const char *name) {
    entry_key key = key_of(database, name);
    const size_t *place =
        name && strchr(name, '/') ? NULL : tarn_name_map_find(&catalog->index, key.text, strlen(key.text));
    return place ? catalog->entries.items[*place] : NULL;
}

static tarn_status set_entry(tarn_catalog *catalog, const char *database, const char *name,
                             const tarn_catalog_entry *entry, tarn_error *err) {
    const char *key;
    size_t *place;
    TRY_ALLOC(key = tarn_arena_strdup(&catalog->arena, key_of(database, name).text), err);
    PUSH(catalog->entries, &catalog->arena, err, NULL);
    TRY_ALLOC(place = tarn_name_map_put(&catalog->index, &catalog->arena, key, strlen(key),
                                        catalog->entries.count - 1),
              err);
    catalog->entries.count -= *place != catalog->entries.count - 1;
    catalog->entries.items[*place] = entry;
    return TARN_OK;
}

static tarn_status reset(tarn_catalog *catalog, tarn_error *err) {
    *catalog = (tarn_catalog){catalog->arena, catalog->warehouse, .version = -1, .index.ignore_case = true};
    return set_entry(catalog, TARN_DEFAULT_DATABASE, NULL, &default_database, err);
}

tarn_status tarn_catalog_new(tarn_budget *budget, const char *warehouse, tarn_catalog **out,
                             tarn_error *err) {
    SCOPED(tarn_catalog_freep) tarn_catalog *catalog = NULL;
    TRY_ALLOC(catalog = tarn_object_alloc(budget, sizeof *catalog), err);
    catalog->arena.budget = budget;
    TRY_ALLOC(catalog->warehouse = tarn_arena_text(&catalog->arena, warehouse, tarn_folder_length(warehouse)),
              err);
    TRY(reset(catalog, err));
    *out = TAKE(catalog);
    return TARN_OK;
}

void tarn_catalog_freep(tarn_catalog **catalog) {
    if (*catalog) tarn_arena_done(&(*catalog)->arena);
    tarn_object_free(TAKE(*catalog));
}

const char *tarn_catalog_inner_path(const tarn_catalog *catalog, const char *path) {
    size_t length = strlen(catalog->warehouse);
    if (strncmp(path, catalog->warehouse, length) != 0 || path[length] != '/') return NULL;
    const char *inner = path + length + 1;
    for (const char *part = inner; part; part = strchr(part, '/') ? strchr(part, '/') + 1 : NULL)
        if (strspn(part, ".") == strcspn(part, "/") && strspn(part, ".") <= 2) return NULL;
    return inner;
}

static tarn_status apply_put(tarn_catalog *catalog, const tarn_json *json, tarn_error *err) {
    tarn_arena *arena = &catalog->arena;
    tarn_catalog_entry *entry;
    const char *folder;
    NEW(entry, 1, arena, err);
    while (!tarn_json_text_is(tarn_json_get(json, "kind"), kind_names[entry->kind]))
        if (++entry->kind == COUNT_OF(kind_names))
            return tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG", "an entry is of an unknown kind");
    TRY(tarn_json_member_text(arena, json, "database", true, &entry->database, err));
    for (size_t i = 0; i < COUNT_OF(text_fields); i++)
        TRY(tarn_json_member_text(arena, json, text_fields[i].key,
                                  i == 0 && entry->kind != TARN_CATALOG_DATABASE, text_field(entry, i), err));
    TRY(tarn_json_member_text(arena, json, "folder", false, &folder, err));
    if (folder)
        TRY_ALLOC(entry->location = tarn_arena_printf(arena, "%s/%s", catalog->warehouse, folder), err);
    entry->created_millis = tarn_json_member_integer(json, "createdTime", 0);
    TRY(tarn_properties_parse(arena, tarn_json_get(json, "properties"), &entry->properties, err));
    return set_entry(catalog, entry->database, entry->name, entry, err);
}

static tarn_status apply_action(void *context, const tarn_json *action, tarn_error *err) {
    tarn_catalog *catalog = context;
    tarn_arena *arena = &catalog->arena;
    const char *database, *name, *folder;
    catalog->is_damaged = true;
    if (tarn_json_key_is(action, "commitInfo")) {
        catalog->last_used.count = 0;
        catalog->version = tarn_json_member_integer(action, "version", catalog->version);
        if (tarn_json_member_integer(action, "format", 0) == FORMAT_VERSION) return TARN_OK;
        return tarn_fail(err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
                         "the catalog needs a newer version of Tarn");
    }
    if (tarn_json_key_is(action, "put")) return apply_put(catalog, action, err);
    if (tarn_json_key_is(action, "drop")) {
        TRY(tarn_json_member_text(arena, action, "database", true, &database, err));
        TRY(tarn_json_member_text(arena, action, "name", false, &name, err));
        return set_entry(catalog, database, name, NULL, err);
    }
    if (!tarn_json_key_is(action, "used")) return TARN_OK;
    TRY(tarn_json_member_text(arena, action, "folder", true, &folder, err));
    PUSH(catalog->last_used, arena, err, folder);
    if (tarn_name_map_find(&catalog->used_index, folder, strlen(folder))) return TARN_OK;
    PUSH(catalog->used_folders, arena, err, folder);
    TRY_ALLOC(tarn_name_map_put(&catalog->used_index, arena, folder, strlen(folder), 0), err);
    return TARN_OK;
}

/* The summary's, for a negative version. NULL if memory is refused. */
static const char *file_path(const tarn_catalog *catalog, tarn_arena *arena, int64_t version) {
    if (version < 0)
        return tarn_arena_printf(arena, "%s/" TARN_CATALOG_FOLDER "/summary.json", catalog->warehouse);
    return tarn_arena_printf(arena, "%s/" TARN_CATALOG_FOLDER "/%020" PRId64 ".json", catalog->warehouse,
                             version);
}

static tarn_status read_file(tarn_catalog *catalog, tarn_log_reader *reader, int64_t version,
                             tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = reader->env->budget};
    const char *path;
    TRY_ALLOC(path = file_path(catalog, &arena, version), err);
    TRY(tarn_log_read(reader, path, TARN_ALL_ACTIONS, apply_action, catalog, err));
    if (version >= 0 && catalog->version != version)
        return tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG", "%s holds another change than its name says",
                         path);
    catalog->is_damaged = false;
    return TARN_OK;
}

/* With a change missing, tables would seem to be gone, and the next change would fill the gap. */
static tarn_status check_no_gap(tarn_catalog *catalog, const tarn_env *env, tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    const char *missing, *later;
    tarn_entry entry;
    TRY_ALLOC(missing = file_path(catalog, &arena, catalog->version + 1), err);
    TRY_ALLOC(later = file_path(catalog, &arena, catalog->version + 2), err);
    tarn_status status = env->store->ops->stat(env->store, later, &entry, err);
    if (status) return status == TARN_NOT_FOUND ? TARN_OK : status;
    status = env->store->ops->stat(env->store, missing, &entry, err);
    if (status != TARN_NOT_FOUND) return status;
    return tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG", "the catalog is damaged: %s is missing", missing);
}

tarn_status tarn_catalog_refresh(tarn_catalog *catalog, const tarn_env *env, tarn_error *err) {
    SCOPED(tarn_log_reader_done) tarn_log_reader reader = {.env = env};
    tarn_status status;
    bool opens = !catalog->is_open || catalog->is_damaged;
    if (opens) {
        TRY(reset(catalog, err));
        status = read_file(catalog, &reader, -1, err);
        /* The summary only repeats the changes, which are never removed. */
        if (status == TARN_CORRUPT)
            TRY(reset(catalog, err));
        else if (status != TARN_NOT_FOUND)
            TRY(status);
    }
    while (!(status = read_file(catalog, &reader, catalog->version + 1, err))) continue;
    if (status != TARN_NOT_FOUND) return status;
    if (opens) TRY(check_no_gap(catalog, env, err));
    catalog->is_open = true;
    return TARN_OK;
}

static tarn_status write_header(int64_t version, tarn_buffer *out, tarn_error *err) {
    tarn_uuid id;
    TRY(tarn_uuid_new(&id, err));
    TRY(tarn_commit_begin(out, err));
    return tarn_json_format(out, err,
                            ",\"format\":%" PRId64 ",\"version\":%" PRId64 ",\"timestamp\":%" PRId64
                            ",\"txnId\":%s}}\n",
                            (int64_t)FORMAT_VERSION, version, tarn_wall_micros() / 1000, id.text);
}

static tarn_status write_put(const tarn_catalog *catalog, tarn_catalog_entry entry, tarn_buffer *out,
                             tarn_error *err) {
    TRY(tarn_json_format(out, err, "{\"put\":{\"kind\":%s,\"database\":%s,\"createdTime\":%" PRId64,
                         kind_names[entry.kind], entry.database, entry.created_millis));
    const char *folder = entry.location ? tarn_catalog_inner_path(catalog, entry.location) : NULL;
    if (folder) {
        entry.location = NULL;
        TRY(tarn_json_format(out, err, ",\"folder\":%s", folder));
    }
    for (size_t i = 0; i < COUNT_OF(text_fields); i++)
        if (*text_field(&entry, i))
            TRY(tarn_json_format(out, err, ",%s:%s", text_fields[i].key, *text_field(&entry, i)));
    TRY(tarn_json_key(out, "properties", err));
    TRY(tarn_properties_write(&entry.properties, out, err));
    return tarn_json_format(out, err, "}}\n");
}

static tarn_status write_used(const char *folder, tarn_buffer *out, tarn_error *err) {
    return folder ? tarn_json_format(out, err, "{\"used\":{\"folder\":%s}}\n", folder) : TARN_OK;
}

static tarn_status write_summary(const tarn_catalog *catalog, const tarn_env *env, tarn_arena *arena,
                                 tarn_buffer *text, tarn_error *err) {
    SCOPED(tarn_output_closep) tarn_output *output = NULL;
    const char *path;
    TRY(write_header(catalog->version, text, err));
    for (size_t i = 0; i < catalog->entries.count; i++)
        if (catalog->entries.items[i]) TRY(write_put(catalog, *catalog->entries.items[i], text, err));
    for (size_t i = 0; i < catalog->used_folders.count; i++)
        TRY(write_used(catalog->used_folders.items[i], text, err));
    tarn_commit_seal(text);
    TRY_ALLOC(path = file_path(catalog, arena, -1), err);
    TRY(tarn_folder_refuse_links(env, path, strlen(catalog->warehouse), err));
    TRY(env->store->ops->replace(env->store, path, &output, err));
    TRY(output->write(output, text->data, text->size, err));
    return output->finish(output, err);
}

tarn_status tarn_catalog_commit(tarn_catalog *catalog, const tarn_env *env, const tarn_catalog_change *change,
                                tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = env->budget};
    int64_t version = catalog->version + 1;
    const char *path;
    TRY(write_header(version, &text, err));
    for (size_t i = 0; i < change->dropped.count; i++) {
        const tarn_catalog_entry *entry = change->dropped.items[i];
        TRY(tarn_json_format(&text, err, "{\"drop\":{\"database\":%s,\"name\":%s}}\n", entry->database,
                             entry->name));
        if (entry->kind == TARN_CATALOG_MANAGED && entry->location)
            TRY(write_used(tarn_catalog_inner_path(catalog, entry->location), &text, err));
    }
    if (change->put) TRY(write_put(catalog, *change->put, &text, err));
    tarn_commit_seal(&text);
    TRY_ALLOC(path = file_path(catalog, &arena, version), err);
    TRY(tarn_check_cancel(env, err));
    TRY(tarn_folder_refuse_links(env, path, strlen(catalog->warehouse), err));
    TRY(env->store->ops->put_if_absent(env->store, path, text.data, text.size, err));

    /* The change stands whatever happens here: the next refresh and the next summary make up for a
     * failure. */
    tarn_error ignored;
    if (tarn_catalog_refresh(catalog, env, &ignored) == TARN_OK && (version + 1) % CHANGES_PER_SUMMARY == 0)
        write_summary(catalog, env, &arena, &text, &ignored);
    return TARN_OK;
}
