/* Decides whether a commit that won the race invalidates a transaction, as serializability demands. */
#include "commit/pending.h"
#include "core/time_zone.h"

typedef struct {
    tarn_transaction *txn;
    tarn_rival *rival;
    tarn_arena scratch;
    tarn_stats_cache cache;
    /* The rival's new files, and those of our snapshot that it removed. Made when first needed. */
    tarn_snapshot *added, *removed;
} rival_walk;

static void rival_walk_done(rival_walk *walk) {
    tarn_snapshot_release(walk->added);
    tarn_snapshot_release(walk->removed);
    tarn_stats_cache_done(&walk->cache);
    tarn_arena_done(&walk->scratch);
}

static tarn_status conflict(const char *error_class, const char *deed, tarn_error *err) {
    return tarn_fail(err, TARN_CONFLICT, error_class, "another writer %s", deed);
}

static tarn_status added_conflict(tarn_error *err) {
    return conflict("DELTA_CONCURRENT_APPEND", "added rows that this statement would have read", err);
}

static tarn_status removed_conflict(tarn_error *err) {
    return conflict("DELTA_CONCURRENT_DELETE_READ", "replaced a file that this statement read", err);
}

static tarn_status collect(rival_walk *walk, tarn_snapshot **files, const tarn_file_action *action,
                           tarn_error *err) {
    const tarn_snapshot *base = walk->txn->snapshot;
    if (!*files) TRY(tarn_view_new(&walk->txn->env, base, base->metadata, files, err));
    return tarn_file_set_append(&(*files)->state->files, action, err);
}

static tarn_status check_file(rival_walk *walk, tarn_file_action *action, tarn_error *err) {
    const tarn_transaction *txn = walk->txn;
    const char *path = action->file.path;
    if (tarn_name_map_find(&txn->removed_paths, path, strlen(path)))
        return conflict("DELTA_CONCURRENT_DELETE_DELETE", "replaced a file that this statement replaces",
                        err);
    if (!txn->reads_all && !txn->reads.count) return TARN_OK;
    if (action->kind == TARN_ADD) {
        /* Rows that merely moved are caught by the removal of the file that they left. */
        if (txn->keeps_data || !action->data_change) return TARN_OK;
        return txn->reads_all ? added_conflict(err) : collect(walk, &walk->added, action, err);
    }
    const tarn_log_state *state = txn->snapshot->state;
    if (txn->reads_all || !state->has_files) return removed_conflict(err);
    const tarn_data_file *read = tarn_file_set_find(&state->files, path);
    if (!read) return TARN_OK;
    TRY(tarn_file_set_action(&state->files, read, TARN_ADD, &walk->cache, action, err));
    return collect(walk, &walk->removed, action, err);
}

static tarn_status check_action(void *context, const tarn_json *json, tarn_error *err) {
    rival_walk *walk = context;
    const tarn_transaction *txn = walk->txn;
    if (tarn_json_key_is(json, "commitInfo")) {
        walk->rival->millis = tarn_commit_info_millis(json);
        walk->rival->is_ours = tarn_json_text_is(tarn_json_get(json, "txnId"), txn->id.text);
    }
    if (walk->rival->is_ours || tarn_json_key_is(json, "commitInfo")) return TARN_OK;
    if (!txn->snapshot) return conflict("DELTA_PROTOCOL_CHANGED", "created the table", err);
    if (tarn_json_key_is(json, "protocol"))
        return conflict("DELTA_PROTOCOL_CHANGED", "changed the protocol", err);
    if (tarn_json_key_is(json, "metaData"))
        return conflict("DELTA_METADATA_CHANGED", "changed the metadata", err);
    for (size_t i = 0; i < txn->apps.count && tarn_json_key_is(json, "txn"); i++)
        if (tarn_json_text_is(tarn_json_get(json, "appId"), txn->apps.items[i].name))
            return conflict("DELTA_CONCURRENT_TRANSACTION", "committed under the same application id", err);
    tarn_file_action action;
    if (!tarn_file_action_kind_of(json, &action.kind) || action.kind == TARN_CHANGE_FILE) return TARN_OK;
    tarn_arena_reset(&walk->scratch);
    TRY(tarn_file_action_parse(&walk->scratch, action.kind, json, &action, err));
    return check_file(walk, &action, err);
}

static tarn_status any_was_read(rival_walk *walk, tarn_snapshot *files, bool *out, tarn_error *err) {
    const tarn_transaction *txn = walk->txn;
    const char *zone_name = txn->snapshot->state->zone_name;
    const tarn_time_zone *zone = NULL;
    uint32_t *places;
    if (zone_name) TRY(tarn_time_zone_load(&walk->scratch, zone_name, strlen(zone_name), &zone, err));
    TRY(tarn_snapshot_load_files(files, &txn->env, zone, err));
    NEW_RAW(places, files->file_count, &walk->scratch, err);
    size_t count = 0;
    for (size_t read = 0; read < txn->reads.count && !count; read++) {
        for (; count < files->file_count; count++) places[count] = (uint32_t)count;
        TRY(tarn_snapshot_prune(files, &txn->env, txn->reads.items[read], places, &count, err));
    }
    *out = count;
    return TARN_OK;
}

static tarn_status check_commit(rival_walk *walk, const char *path, tarn_error *err) {
    const tarn_transaction *txn = walk->txn;
    SCOPED(tarn_log_reader_done) tarn_log_reader reader = {.env = &txn->env};
    bool is_blind = txn->snapshot && !txn->reads_all && !txn->reads.count && !txn->removals.count,
         was_read = false;
    tarn_status status = tarn_log_read(&reader, path, is_blind ? TARN_SKIP_FILE_ACTIONS : TARN_ALL_ACTIONS,
                                       check_action, walk, err);
    walk->rival->exists = status != TARN_NOT_FOUND;
    if (status) return walk->rival->exists ? status : TARN_OK;
    if (walk->added) TRY(any_was_read(walk, walk->added, &was_read, err));
    if (was_read) return added_conflict(err);
    if (walk->removed) TRY(any_was_read(walk, walk->removed, &was_read, err));
    return was_read ? removed_conflict(err) : TARN_OK;
}

tarn_status tarn_transaction_check_rival(tarn_transaction *txn, const char *path, int64_t version,
                                         tarn_rival *out, tarn_error *err) {
    tarn_budget *budget = txn->env.budget;
    SCOPED(rival_walk_done) rival_walk walk = {txn, out, {.budget = budget}, {.text.budget = budget}};
    *out = (tarn_rival){0};
    tarn_status status = check_commit(&walk, path, err);
    if (status == TARN_CONFLICT) {
        err->message[strcspn(err->message, ";")] = '\0';
        tarn_error_append(err, ", in version %" PRId64 " of %s", version, txn->path);
    }
    return status;
}
