#include "log/listing.h"

#include <stdio.h>

#include "json_format.h"
#include "log/log_file.h"

#define VERSION_DIGITS 20
#define PART_DIGITS 10
#define UUID_LENGTH 36

/* Reads exactly `digits` digits and the dot after them. */
static bool read_number(const char **at, size_t digits, int64_t *out) {
    const char *text = *at;
    int64_t number = 0;
    for (size_t i = 0; i < digits; i++) {
        if (text[i] < '0' || text[i] > '9' || number > INT64_MAX / 100) return false;
        number = number * 10 + (text[i] - '0');
    }
    if (text[digits] != '.') return false;
    *at += digits + 1;
    *out = number;
    return true;
}

static bool parse_checkpoint_name(const char *at, tarn_log_entry *out) {
    out->kind = TARN_LOG_CHECKPOINT;
    out->part = out->parts = 1;
    if (read_number(&at, PART_DIGITS, &out->part))
        return read_number(&at, PART_DIGITS, &out->parts) && strcmp(at, "parquet") == 0;
    if (strcspn(at, ".") != UUID_LENGTH) return strcmp(at, "parquet") == 0;
    return strcmp(at + UUID_LENGTH, ".parquet") == 0 || strcmp(at + UUID_LENGTH, ".json") == 0;
}

static bool parse_name(const char *name, tarn_log_entry *out) {
    *out = (tarn_log_entry){.name = name, .kind = TARN_LOG_COMMIT};
    if (!read_number(&name, VERSION_DIGITS, &out->version)) return false;
    out->last_version = out->version;
    if (strcmp(name, "json") == 0) return true;
    if (strncmp(name, "checkpoint.", 11) == 0) return parse_checkpoint_name(name + 11, out);
    out->kind = strcmp(name, "crc") == 0 ? TARN_LOG_CRC : TARN_LOG_COMPACTED;
    return out->kind == TARN_LOG_CRC ||
           (read_number(&name, VERSION_DIGITS, &out->last_version) && strcmp(name, "compacted.json") == 0 &&
            out->last_version >= out->version);
}

tarn_status tarn_log_list(const tarn_env *env, const char *root, int64_t first, tarn_arena *arena,
                          tarn_log_listing *out, tarn_error *err) {
    char *folder, after[VERSION_DIGITS + 2];
    tarn_entry_list entries;
    snprintf(after, sizeof after, "%020" PRId64, first);
    TRY_ALLOC(folder = tarn_arena_printf(arena, "%s/" TARN_LOG_FOLDER, root), err);
    TRY(env->store->ops->list(env->store, folder, (tarn_list_options){after, true}, arena, &entries, err));
    *out = (tarn_log_listing){.capacity = entries.count};
    NEW_RAW(out->items, entries.count, arena, err);
    for (size_t i = 0; i < entries.count; i++)
        out->count +=
            !entries.items[i].is_folder && parse_name(entries.items[i].name, &out->items[out->count]);
    return TARN_OK;
}

static bool is_part_of(const tarn_log_entry *entry, const tarn_log_entry *first, int64_t part) {
    return entry->version == first->version && entry->parts == first->parts && entry->part == part;
}

bool tarn_log_checkpoint_is_whole(const tarn_log_listing *listing, size_t index) {
    const tarn_log_entry *first = &listing->items[index];
    if (first->kind != TARN_LOG_CHECKPOINT || first->part != 1) return false;
    int64_t found = 0;
    for (size_t i = index; i < listing->count && listing->items[i].version == first->version; i++)
        found += found < first->parts && is_part_of(&listing->items[i], first, found + 1);
    return found && found == first->parts;
}

/* The version that `_last_checkpoint` names, or 0. It is only a hint, so its damage is no error. */
static tarn_status read_hint(const tarn_env *env, const char *root, tarn_arena *arena, int64_t *out,
                             tarn_error *err) {
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = env->budget};
    SCOPED(tarn_json_parser_freep) tarn_json_parser *parser = NULL;
    const tarn_json *json = NULL;
    char *path;
    TRY_ALLOC(path = tarn_arena_printf(arena, "%s/" TARN_LOG_FOLDER "/_last_checkpoint", root), err);
    TRY(tarn_json_parser_new(env->budget, &parser, err));
    tarn_status status = tarn_store_read_all(env->store, path, &text, err);
    if (!status) status = tarn_json_parse_padded(parser, (const char *)text.data, text.size, &json, err);
    *out = tarn_json_member_integer(json, "version", 0);
    return status == TARN_NO_MEMORY ? status : TARN_OK;
}

static const tarn_log_entry *newest_checkpoint(const tarn_log_listing *listing, int64_t highest) {
    for (size_t i = listing->count; i-- > 0;)
        if (listing->items[i].version <= highest && tarn_log_checkpoint_is_whole(listing, i))
            return &listing->items[i];
    return NULL;
}

static int64_t latest_version(const tarn_log_listing *listing) {
    int64_t latest = -1;
    for (size_t i = 0; i < listing->count; i++)
        if (listing->items[i].kind != TARN_LOG_CRC) latest = MAX(latest, listing->items[i].last_version);
    return latest;
}

static tarn_status push_path(tarn_arena *arena, const char *root, const char *name, tarn_names *list,
                             tarn_error *err) {
    const char *path;
    TRY_ALLOC(path = tarn_arena_printf(arena, "%s/" TARN_LOG_FOLDER "/%s", root, name), err);
    PUSH(*list, arena, err, path);
    return TARN_OK;
}

/* A listing made while others commit can miss a file, so the store has the last word. */
static tarn_status push_unlisted(const tarn_env *env, const char *root, int64_t version, tarn_arena *arena,
                                 tarn_log_segment *out, tarn_error *err) {
    const char *path;
    tarn_entry entry;
    TRY_ALLOC(path = tarn_commit_path(arena, root, version), err);
    tarn_status status = env->store->ops->stat(env->store, path, &entry, err);
    if (status == TARN_NOT_FOUND)
        return tarn_fail(err, TARN_CORRUPT,
                         version ? "DELTA_VERSIONS_NOT_CONTIGUOUS" : "DELTA_TRUNCATED_TRANSACTION_LOG",
                         "version %" PRId64 " of %s cannot be rebuilt: the log lacks version %" PRId64
                         ", and no whole checkpoint replaces it",
                         out->version, root, version);
    TRY(status);
    PUSH(out->commits, arena, err, path);
    return TARN_OK;
}

/* Commits are exact and may have checksums, so a compacted log is read only where one of them is missing. */
static bool fills_gap(const tarn_log_entry *compacted, const tarn_log_entry *end) {
    int64_t commits = 0;
    for (const tarn_log_entry *entry = compacted; entry < end && entry->version <= compacted->last_version;
         entry++)
        commits += entry->kind == TARN_LOG_COMMIT;
    return commits <= compacted->last_version - compacted->version;
}

static tarn_status plan_commits(const tarn_env *env, const char *root, const tarn_log_listing *listing,
                                tarn_arena *arena, tarn_log_segment *out, tarn_error *err) {
    const tarn_log_entry *entry = listing->items, *end = entry + listing->count;
    for (int64_t next = out->checkpoint_version + 1; next <= out->version; next++) {
        const tarn_log_entry *best = NULL;
        for (; entry < end && entry->version <= next; entry++) {
            if (entry->version < next || entry->last_version > out->version) continue;
            if (entry->kind == TARN_LOG_COMMIT ? !best
                                               : entry->kind == TARN_LOG_COMPACTED && fills_gap(entry, end))
                best = entry;
        }
        TRY(best ? push_path(arena, root, best->name, &out->commits, err)
                 : push_unlisted(env, root, next, arena, out, err));
        if (best) next = best->last_version;
    }
    out->anchor = out->commits.count ? out->commits.items[out->commits.count - 1] : out->checkpoint.items[0];
    for (entry = listing->items; entry < end; entry++)
        if (entry->kind == TARN_LOG_COMMIT && entry->version == out->version)
            TRY_ALLOC(out->anchor = tarn_commit_path(arena, root, out->version), err);
    return TARN_OK;
}

tarn_status tarn_log_segment_find(const tarn_env *env, const char *root, int64_t version,
                                  int64_t checkpoint_limit, tarn_arena *arena, tarn_log_segment *out,
                                  tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena scratch = {.budget = env->budget};
    int64_t hint, highest = version < 0 ? checkpoint_limit - 1 : MIN(version, checkpoint_limit - 1);
    tarn_log_listing listing = {0};
    TRY(read_hint(env, root, &scratch, &hint, err));
    if (hint > 0 && hint <= highest) TRY(tarn_log_list(env, root, hint, &scratch, &listing, err));
    if (!newest_checkpoint(&listing, highest)) TRY(tarn_log_list(env, root, 0, &scratch, &listing, err));

    int64_t latest = latest_version(&listing);
    if (latest < 0)
        return tarn_fail(err, TARN_NOT_FOUND, "DELTA_MISSING_DELTA_TABLE",
                         "%s is not a Delta table: it has no commits in " TARN_LOG_FOLDER, root);
    if (version > latest)
        return tarn_fail(err, TARN_INVALID, "DELTA_VERSION_NOT_FOUND",
                         "%s has no version %" PRId64 ": the latest is %" PRId64, root, version, latest);
    const tarn_log_entry *first = newest_checkpoint(&listing, highest);
    *out = (tarn_log_segment){version < 0 ? latest : version, first ? first->version : -1};
    for (const tarn_log_entry *entry = first; first && (int64_t)out->checkpoint.count < first->parts; entry++)
        if (is_part_of(entry, first, (int64_t)out->checkpoint.count + 1))
            TRY(push_path(arena, root, entry->name, &out->checkpoint, err));
    return plan_commits(env, root, &listing, arena, out, err);
}
