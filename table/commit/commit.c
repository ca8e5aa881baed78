/* The commit protocol. SPEC.md gives the steps and their reasons. */
#include "checkpoint.h"
#include "commit/pending.h"
#include "history.h"
#include "json_format.h"

#define DEFAULT_CHECKPOINT_INTERVAL 100
#define IN_COMMIT_TIMESTAMPS "delta.enableInCommitTimestamps"
#define ENABLEMENT_VERSION "delta.inCommitTimestampEnablementVersion"
#define ENABLEMENT_TIMESTAMP "delta.inCommitTimestampEnablementTimestamp"

/* A new name is durable once its folder is synced, and so is a folder that a rival has just made. */
static tarn_status sync_folders(tarn_transaction *txn, tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = txn->env.budget};
    tarn_store *store = txn->env.store;
    tarn_name_map synced = {0};
    size_t root_length = strlen(txn->path);
    for (size_t i = 0; i < txn->named.count; i++) {
        const char *path = txn->named.items[i], *slash = path + strlen(path);
        while ((slash = memrchr(path + root_length, '/', (size_t)(slash - path) - root_length))) {
            size_t length = (size_t)(slash - path);
            const char *folder;
            if (tarn_name_map_find(&synced, path, length)) break;
            TRY_ALLOC(folder = tarn_arena_text(&arena, path, length), err);
            TRY_ALLOC(tarn_name_map_put(&synced, &arena, folder, length, 0), err);
            tarn_status status = store->ops->sync_folder(store, folder, err);
            if (status) return tarn_transaction_blame(txn, status, err);
        }
    }
    return txn->snapshot || txn->named.count ? TARN_OK : store->ops->sync_folder(store, txn->path, err);
}

tarn_status tarn_transaction_write_actions(const tarn_transaction *txn, tarn_buffer *out, tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena scratch = {.budget = out->budget};
    int64_t now = tarn_wall_micros() / 1000;
    for (size_t i = 0; i < txn->apps.count; i++)
        TRY(tarn_json_format(out, err,
                             "{\"txn\":{\"appId\":%s,\"version\":%" PRId64 ",\"lastUpdated\":%" PRId64 "}}\n",
                             txn->apps.items[i].name, txn->apps.items[i].version, now));
    for (size_t i = 0; i < txn->removals.count + txn->additions.count; i++) {
        tarn_file_action action;
        if (i < txn->removals.count) {
            TRY(tarn_file_set_action(&txn->snapshot->state->files, txn->removals.items[i], TARN_REMOVE, NULL,
                                     &action, err));
            action.file.modified_millis = now;
        } else {
            action = txn->additions.items[i - txn->removals.count];
        }
        action.data_change = !txn->keeps_data && action.kind != TARN_CHANGE_FILE;
        tarn_arena_reset(&scratch);
        TRY(tarn_file_action_write(&scratch, &action, out, err));
    }
    return TARN_OK;
}

static bool has_commit_timestamps(const tarn_metadata *metadata) {
    return tarn_properties_flag(&metadata->properties, IN_COMMIT_TIMESTAMPS, false);
}

/* Readers must know since when the commits carry their times (§In-Commit Timestamps). */
static tarn_status note_enablement(tarn_transaction *txn, int64_t version, int64_t millis, tarn_error *err) {
    tarn_properties *properties = &txn->new_metadata->properties;
    tarn_properties_remove(properties, ENABLEMENT_VERSION);
    tarn_properties_remove(properties, ENABLEMENT_TIMESTAMP);
    if (!txn->snapshot || !has_commit_timestamps(txn->new_metadata)) return TARN_OK;
    const tarn_metadata *old = txn->snapshot->metadata;
    if (has_commit_timestamps(old)) {
        version = tarn_properties_integer(&old->properties, ENABLEMENT_VERSION, -1);
        millis = tarn_properties_integer(&old->properties, ENABLEMENT_TIMESTAMP, -1);
        if (version < 0) return TARN_OK;
    }
    TRY(tarn_properties_set_integer(properties, &txn->arena, ENABLEMENT_VERSION, version, err));
    return tarn_properties_set_integer(properties, &txn->arena, ENABLEMENT_TIMESTAMP, millis, err);
}

static tarn_status write_commit(tarn_transaction *txn, const tarn_commit_info *info, int64_t version,
                                int64_t millis, tarn_buffer *out, tarn_error *err) {
    TRY(tarn_commit_begin(out, err));
    if (has_commit_timestamps(tarn_transaction_metadata(txn)))
        TRY(tarn_json_format(out, err, ",\"inCommitTimestamp\":%" PRId64, millis));
    TRY(tarn_json_format(
        out, err, ",\"timestamp\":%" PRId64 ",\"txnId\":%s,\"operation\":%s,\"operationParameters\":", millis,
        txn->id.text, info->operation));
    TRY(tarn_properties_write(&info->parameters, out, err));
    TRY(tarn_json_key(out, "operationMetrics", err));
    TRY(tarn_properties_write(&info->metrics, out, err));
    if (txn->snapshot) TRY(tarn_json_format(out, err, ",\"readVersion\":%" PRId64, txn->snapshot->version));
    if (info->user_metadata) TRY(tarn_json_format(out, err, ",\"userMetadata\":%s", info->user_metadata));
    TRY(tarn_json_format(out, err, ",\"isolationLevel\":%s,\"isBlindAppend\":%d,\"engineInfo\":%s}}\n",
                         txn->keeps_data ? "SnapshotIsolation" : "Serializable",
                         !txn->reads_all && !txn->reads.count && !txn->removals.count, "Tarn/" TARN_VERSION));
    if (txn->protocol_changed) TRY(tarn_protocol_write(&txn->protocol, out, err));
    if (txn->new_metadata) {
        TRY(note_enablement(txn, version, millis, err));
        TRY(tarn_metadata_write(txn->new_metadata, out, err));
    }
    TRY(tarn_transaction_write_actions(txn, out, err));
    tarn_commit_seal(out);
    return TARN_OK;
}

/* The newest version that the transaction knows not to conflict. */
typedef struct {
    int64_t version, millis;
    const char *anchor; /* NULL before version 0 */
    uint64_t identity;
} log_tip;

static tarn_status table_gone(const tarn_transaction *txn, tarn_error *err) {
    return tarn_fail(err, TARN_CONFLICT, "DELTA_METADATA_CHANGED",
                     "the version of %s that this statement read has been dropped or cleaned up", txn->path);
}

static tarn_status check_tip(const tarn_transaction *txn, const log_tip *tip, tarn_error *err) {
    bool holds = true;
    if (tip->anchor) TRY(tarn_anchor_holds(&txn->env, tip->anchor, tip->identity, &holds, err));
    return holds ? TARN_OK : table_gone(txn, err);
}

/* Steps over the rivals' commits, and gives the path of the first free version; NULL if ours is among
 * them. */
static tarn_status catch_up(tarn_transaction *txn, log_tip *tip, const char **free_path, tarn_error *err) {
    for (log_tip newest = *tip;;) {
        tarn_rival rival;
        const char *path;
        TRY_ALLOC(path = tarn_commit_path(&txn->arena, txn->path, newest.version + 1), err);
        TRY(tarn_transaction_check_rival(txn, path, newest.version + 1, &rival, err));
        *free_path = rival.is_ours ? NULL : path;
        if (rival.exists && !rival.is_ours) {
            newest = (log_tip){newest.version + 1, rival.millis, path};
            continue;
        }
        if (newest.version > tip->version) {
            tarn_status status = tarn_log_file_identity(&txn->env, newest.anchor, &newest.identity, err);
            if (status) return status == TARN_NOT_FOUND ? table_gone(txn, err) : status;
        }
        /* Last, since cleanup goes oldest first: while the old tip stands, a free version has never been
         * used. */
        if (!rival.is_ours) TRY(check_tip(txn, tip, err));
        *tip = newest;
        return TARN_OK;
    }
}

/* The version before ours vanished while ours was being written. */
static tarn_status withdraw(tarn_transaction *txn, const log_tip *tip, const char *path, tarn_error *err) {
    tarn_log_listing listing;
    uint64_t identity;
    tarn_error problem;
    bool is_other_table = tarn_log_file_identity(&txn->env, tip->anchor, &identity, &problem) == TARN_OK;
    bool is_dropped = tarn_log_list(&txn->env, txn->path, 0, &txn->arena, &listing, &problem) == TARN_OK &&
                      listing.count <= 1;
    if ((is_other_table || is_dropped) &&
        txn->env.store->ops->remove(txn->env.store, path, &problem) == TARN_OK) {
        txn->must_keep_files = false;
        return table_gone(txn, err);
    }
    return tarn_fail(err, TARN_UNDECIDED, "COMMIT_UNDECIDED",
                     "the log of %s was cleaned up during this commit, so version %" PRId64
                     " may not count; check whether the table has the change",
                     txn->path, tip->version + 1);
}

static tarn_status claim_version(tarn_transaction *txn, const tarn_commit_info *info, log_tip *tip,
                                 tarn_error *err) {
    SCOPED(tarn_buffer_done) tarn_buffer commit = {.budget = txn->env.budget};
    tarn_store *store = txn->env.store;
    const char *path;
    for (tarn_status status = TARN_EXISTS; status;) {
        TRY(catch_up(txn, tip, &path, err));
        if (!path) break;
        if (!tip->millis && tip->anchor && has_commit_timestamps(tarn_transaction_metadata(txn)))
            TRY(tarn_commit_millis(&txn->env, txn->path, tip->version, &tip->millis, err));
        int64_t now = tarn_wall_micros() / 1000;
        TRY(write_commit(txn, info, tip->version + 1, MAX(now, tip->millis + 1), &commit, err));
        if (tarn_lease_is_old(&txn->lease))
            return tarn_fail(err, TARN_CONFLICT, "DELTA_LEASE_EXPIRED",
                             "the write to %s took so long that VACUUM may have removed its files",
                             txn->path);
        TRY(tarn_check_cancel(&txn->env, err));
        status = store->ops->put_if_absent(store, path, commit.data, commit.size, err);
        txn->must_keep_files = status == TARN_UNDECIDED;
        if (status && status != TARN_EXISTS) return status;
    }
    txn->must_keep_files = true;
    /* A read that fails now is no reason to doubt the commit. */
    return path && check_tip(txn, tip, err) == TARN_CONFLICT ? withdraw(txn, tip, path, err) : TARN_OK;
}

tarn_status tarn_transaction_commit(tarn_transaction *txn, const tarn_commit_info *info, int64_t *version,
                                    tarn_error *err) {
    log_tip tip = {.version = -1};
    if (txn->snapshot) {
        const tarn_log_state *state = txn->snapshot->state;
        tip = (log_tip){txn->snapshot->version, state->commit_millis, state->anchor, state->anchor_identity};
    }
    TRY(tarn_transaction_lease(txn, err));
    TRY(tarn_transaction_flush_deletions(txn, err));
    TRY(sync_folders(txn, err));
    TRY(claim_version(txn, info, &tip, err));
    tarn_lease_drop(&txn->env, &txn->lease);
    int64_t committed = tip.version + 1;
    if (version) *version = committed;

    /* The commit stands whatever happens here, and the next checkpoint makes up for a failed one. */
    int64_t interval = tarn_properties_integer(&tarn_transaction_metadata(txn)->properties,
                                               "delta.checkpointInterval", DEFAULT_CHECKPOINT_INTERVAL);
    tarn_error ignored;
    if (committed && interval > 0 && committed % interval == 0 &&
        tarn_checkpoint_write(&txn->env, txn->path, committed, &ignored) == TARN_OK) {
        UNUSED tarn_status status =
            tarn_log_clean(&txn->env, txn->path, tarn_transaction_metadata(txn), &ignored);
    }
    return TARN_OK;
}

static bool has_moved_on(const tarn_transaction *txn) {
    SCOPED(tarn_snapshot_releasep) tarn_snapshot *latest = NULL;
    tarn_error problem;
    tarn_status opened = tarn_snapshot_open(&txn->env, txn->path, TARN_LATEST_VERSION, &latest, &problem);
    return opened ? opened == TARN_NOT_FOUND : latest->version != txn->snapshot->version;
}

tarn_status tarn_transaction_blame(tarn_transaction *txn, tarn_status status, tarn_error *err) {
    if (status != TARN_NOT_FOUND || !txn || !txn->snapshot || !strstr(err->message, txn->path) ||
        !has_moved_on(txn))
        return status;
    err->error_class = "DELTA_CONCURRENT_DELETE_READ";
    tarn_error_append(err, "; another writer has changed the table meanwhile");
    return TARN_CONFLICT;
}
