/* The order matters: list the files, then the leases, then read the log. A file's writer took its lease
 * before creating it and drops the lease after committing, so one of the last two steps finds it. */
#include "maintain/vacuum.h"

#include "commit/lease.h"
#include "file_name.h"
#include "folder.h"
#include "history.h"
#include "log/deletion_format.h"
#include "log/state.h"

#define MILLIS_PER_HOUR 3600000.0
/* A temporary file in the log lives for as long as one commit or checkpoint takes to write. */
#define ABANDONED_MILLIS INT64_C(86400000)

typedef struct {
    const tarn_env *env;
    const char *root;
    tarn_arena arena, scratch;
    int64_t cutoff; /* what happened at this time or before is no longer retained */
    tarn_lease lease;
    tarn_lease_list leases;
    tarn_entry_list found;           /* named by their paths within the table */
    tarn_name_map needed, expired;   /* paths that retained versions name, and those of older tombstones */
    tarn_name_map needed_file_names; /* the last parts of needed paths that are spelled in a roundabout way */
    bool has_links;                  /* then any path may be such a one */
} vacuum_run;

static void vacuum_run_done(vacuum_run *run) {
    tarn_lease_drop(run->env, &run->lease);
    tarn_arena_done(&run->scratch);
    tarn_arena_done(&run->arena);
}

static const char *last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Links and other tables are outside this table. */
static tarn_status note_entry(void *context, const char *path, const tarn_entry *entry, bool *enter,
                              tarn_error *err) {
    vacuum_run *run = context;
    run->has_links |= entry->is_link;
    if (entry->is_link || (tarn_entry_is_hidden(entry) && strcmp(path, TARN_CHANGE_FOLDER) != 0))
        return TARN_OK;
    tarn_entry copy = *entry;
    if (!entry->is_folder) {
        TRY_ALLOC(copy.name = tarn_arena_strdup(&run->arena, path), err);
        PUSH(run->found, &run->arena, err, copy);
        return TARN_OK;
    }
    const char *log;
    tarn_arena_reset(&run->scratch);
    TRY_ALLOC(log = tarn_arena_printf(&run->scratch, "%s/%s/" TARN_LOG_FOLDER, run->root, path), err);
    tarn_status status = run->env->store->ops->stat(run->env->store, log, &copy, err);
    *enter = status == TARN_NOT_FOUND;
    return *enter ? TARN_OK : status;
}

static tarn_status note_path(vacuum_run *run, const char *path, bool is_needed, tarn_error *err) {
    tarn_name_map *set = is_needed ? &run->needed : &run->expired;
    if (is_needed &&
        (run->has_links || tarn_path_is_absolute(path) || strstr(path, "./") || strstr(path, "//"))) {
        set = &run->needed_file_names;
        path = last_part(path);
    }
    size_t length = strlen(path);
    if (tarn_name_map_find(set, path, length)) return TARN_OK;
    TRY_ALLOC(path = tarn_arena_text(&run->arena, path, length), err);
    TRY_ALLOC(tarn_name_map_put(set, &run->arena, path, length, 0), err);
    return TARN_OK;
}

static tarn_status note_file(vacuum_run *run, const tarn_data_file *file, bool is_needed, tarn_error *err) {
    const tarn_deletion_descriptor *deletions = tarn_data_file_deletions(file);
    const char *vector_path = NULL;
    if (deletions) TRY(tarn_deletion_file_path(&run->scratch, deletions, &vector_path, err));
    if (vector_path) TRY(note_path(run, vector_path, is_needed, err));
    TRY(note_path(run, file->path, is_needed, err));
    tarn_arena_reset(&run->scratch);
    return TARN_OK;
}

static tarn_status note_action(void *context, const tarn_json *json, tarn_error *err) {
    vacuum_run *run = context;
    tarn_file_action action;
    if (!tarn_file_action_kind_of(json, &action.kind)) return TARN_OK;
    TRY(tarn_file_action_parse(&run->scratch, action.kind, json, &action, err));
    return note_file(run, &action.file, true, err);
}

/* Snapshots know nothing of change files, and checkpoints forget tombstones that a longer retention wants. */
static tarn_status note_recent_commits(vacuum_run *run, tarn_error *err) {
    SCOPED(tarn_log_reader_done) tarn_log_reader reader = {.env = run->env};
    tarn_log_listing listing;
    int64_t last_expired;
    TRY(tarn_log_list(run->env, run->root, 0, &run->arena, &listing, err));
    TRY(tarn_log_version_before(run->env, run->root, &listing, run->cutoff, &last_expired, err));
    for (size_t i = 0; i < listing.count; i++) {
        if (listing.items[i].kind != TARN_LOG_COMMIT || listing.items[i].version <= last_expired) continue;
        const char *path;
        TRY_ALLOC(path = tarn_commit_path(&run->arena, run->root, listing.items[i].version), err);
        tarn_status status = tarn_log_read(&reader, path, TARN_ALL_ACTIONS, note_action, run, err);
        if (status != TARN_NOT_FOUND) TRY(status);
    }
    return TARN_OK;
}

static tarn_status note_needed(vacuum_run *run, const char *table_id, tarn_error *err) {
    SCOPED(tarn_snapshot_releasep) tarn_snapshot *snapshot = NULL;
    TRY(tarn_snapshot_open_whole(run->env, run->root, TARN_LATEST_VERSION, &snapshot, err));
    TRY(tarn_protocol_check_write(snapshot->protocol, snapshot->metadata, err));
    if (strcmp(snapshot->metadata->id, table_id) != 0)
        return tarn_fail(err, TARN_CONFLICT, "DELTA_METADATA_CHANGED", "%s was dropped and created again",
                         run->root);
    const tarn_file_set *files = &snapshot->state->files;
    for (size_t i = 0; i < snapshot->file_count; i++) TRY(note_file(run, snapshot->files[i], true, err));
    for (size_t i = 0; i < files->tombstones.count; i++) {
        const tarn_data_file *file = files->tombstones.items[i];
        if (file->removed) TRY(note_file(run, file, file->modified_millis > run->cutoff, err));
    }
    return note_recent_commits(run, err);
}

static bool is_garbage(const vacuum_run *run, const tarn_entry *file) {
    const char *name = last_part(file->name);
    if (tarn_name_map_find(&run->needed, file->name, strlen(file->name)) ||
        tarn_name_map_find(&run->needed_file_names, name, strlen(name)))
        return false;
    if (tarn_name_map_find(&run->expired, file->name, strlen(file->name))) return true;
    const tarn_lease_entry *lease = tarn_leases_find(&run->leases, name);
    return file->modified_millis <= run->cutoff && !(lease && lease->is_live);
}

static tarn_status remove_garbage(vacuum_run *run, const tarn_names *paths, tarn_error *err) {
    tarn_store *store = run->env->store;
    for (size_t i = 0; i < paths->count; i++) {
        char *path;
        TRY(tarn_check_cancel(run->env, err));
        if (tarn_lease_is_old(&run->lease))
            return tarn_fail(err, TARN_CONFLICT, "DELTA_LEASE_EXPIRED", "VACUUM of %s has to start over",
                             run->root);
        tarn_arena_reset(&run->scratch);
        TRY_ALLOC(path = tarn_arena_printf(&run->scratch, "%s/%s", run->root, paths->items[i]), err);
        TRY(store->ops->remove(store, path, err));
        size_t folder_length = (size_t)(last_part(paths->items[i]) - paths->items[i]);
        if (i + 1 == paths->count || strncmp(paths->items[i], paths->items[i + 1], folder_length) != 0)
            tarn_folder_remove_empty(run->env, path, strlen(run->root));
    }
    return TARN_OK;
}

/* What killed writers left in the log's folder. */
static tarn_status tidy_log_folder(vacuum_run *run, tarn_error *err) {
    tarn_store *store = run->env->store;
    for (size_t i = 0; i < run->leases.count; i++)
        if (!run->leases.items[i].is_live) TRY(store->ops->remove(store, run->leases.items[i].path, err));
    const char *folder, *path;
    tarn_entry_list entries;
    TRY_ALLOC(folder = tarn_arena_printf(&run->arena, "%s/" TARN_LOG_FOLDER, run->root), err);
    TRY(store->ops->list(store, folder, (tarn_list_options){0}, &run->arena, &entries, err));
    for (size_t i = 0; i < entries.count && entries.items[i].name[0] <= '.'; i++) {
        const tarn_entry *entry = &entries.items[i];
        if (entry->is_folder || entry->name[0] != '.' || strcmp(strrchr(entry->name, '.'), ".tmp") != 0 ||
            entry->modified_millis > run->lease.taken_millis - ABANDONED_MILLIS)
            continue;
        TRY_ALLOC(path = tarn_table_path(&run->arena, folder, entry->name), err);
        TRY(store->ops->remove(store, path, err));
    }
    return TARN_OK;
}

static tarn_status choose_cutoff(const tarn_snapshot *table, tarn_vacuum_options options, int64_t *out,
                                 tarn_error *err) {
    int64_t own;
    TRY(tarn_protocol_check_write(table->protocol, table->metadata, err));
    TRY(tarn_metadata_file_retention(table->metadata, &own, err));
    int64_t retention = options.retain_millis < 0 ? own : options.retain_millis;
    *out = tarn_wall_micros() / 1000 - retention;
    if (retention >= own || options.allow_any_retention) return TARN_OK;
    return tarn_fail(
        err, TARN_INVALID, "DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT",
        "a retention of %g hours is below the table's own %g, and could delete files that readers or "
        "other engines' writers are using. If none is running, set "
        "spark.databricks.delta.retentionDurationCheck.enabled=false",
        (double)retention / MILLIS_PER_HOUR, (double)own / MILLIS_PER_HOUR);
}

tarn_status tarn_vacuum_table(const tarn_env *env, const char *root, tarn_vacuum_options options,
                              tarn_arena *arena, tarn_vacuum_result *out, tarn_error *err) {
    SCOPED(tarn_snapshot_releasep) tarn_snapshot *table = NULL;
    TRY(tarn_snapshot_open(env, root, TARN_LATEST_VERSION, &table, err));
    SCOPED(vacuum_run_done)
    vacuum_run run = {env, table->path, {.budget = env->budget}, {.budget = env->budget}};
    tarn_uuid id;
    TRY(choose_cutoff(table, options, &run.cutoff, err));
    TRY(tarn_uuid_new(&id, err));
    if (!options.dry_run)
        TRY(tarn_lease_take(env, run.root, TARN_LEASE_VACUUM, &id, table->version, &run.arena, &run.lease,
                            err));
    TRY(tarn_folder_walk(env, run.root, note_entry, &run, err));
    TRY(tarn_leases_list(env, run.root, &run.arena, &run.leases, err));
    if (tarn_leases_have_live(&run.leases, TARN_LEASE_RESTORE))
        return tarn_fail(err, TARN_CONFLICT, "DELTA_CONCURRENT_RESTORE", "%s is being restored", run.root);
    TRY(note_needed(&run, table->metadata->id, err));

    *out = (tarn_vacuum_result){0};
    for (size_t i = 0; i < run.found.count; i++) {
        const char *path;
        if (!is_garbage(&run, &run.found.items[i])) continue;
        TRY_ALLOC(path = tarn_arena_strdup(arena, run.found.items[i].name), err);
        PUSH(out->paths, arena, err, path);
        out->bytes += run.found.items[i].size;
    }
    if (options.dry_run) return TARN_OK;
    TRY(remove_garbage(&run, &out->paths, err));
    return tidy_log_folder(&run, err);
}
