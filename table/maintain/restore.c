#include "maintain/restore.h"

#include "commit/pending.h"
#include "log/deletion_format.h"

/* VACUUM does the same the other way round, so of two that overlap at least one steps back. */
static tarn_status exclude_vacuum(tarn_transaction *txn, tarn_error *err) {
    tarn_lease_list leases;
    TRY(tarn_lease_take(&txn->env, txn->path, TARN_LEASE_RESTORE, &txn->id, txn->snapshot->version,
                        &txn->arena, &txn->lease, err));
    TRY(tarn_leases_list(&txn->env, txn->path, &txn->arena, &leases, err));
    if (!tarn_leases_have_live(&leases, TARN_LEASE_VACUUM)) return TARN_OK;
    return tarn_fail(err, TARN_CONFLICT, "DELTA_CONCURRENT_VACUUM", "%s is being vacuumed", txn->path);
}

static tarn_status check_exists(const tarn_transaction *txn, const tarn_data_file *file, int64_t version,
                                tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = txn->env.budget};
    const tarn_deletion_descriptor *deletions = tarn_data_file_deletions(file);
    const char *paths[] = {file->path, NULL};
    if (deletions) TRY(tarn_deletion_file_path(&arena, deletions, &paths[1], err));
    for (size_t i = 0; i < COUNT_OF(paths) && paths[i]; i++) {
        const char *path;
        tarn_entry entry;
        TRY_ALLOC(path = tarn_table_path(&arena, txn->path, paths[i]), err);
        tarn_status status = txn->env.store->ops->stat(txn->env.store, path, &entry, err);
        if (status == TARN_NOT_FOUND)
            return tarn_fail(err, TARN_INVALID, "DELTA_RESTORE_MISSING_FILES",
                             "version %" PRId64 " cannot be restored: %s is gone, perhaps by VACUUM", version,
                             path);
        TRY(status);
    }
    return TARN_OK;
}

static bool has_file(const tarn_snapshot *snapshot, const tarn_data_file *file) {
    const tarn_data_file *same_path = tarn_file_set_find(&snapshot->state->files, file->path);
    return same_path && tarn_same_deletions(same_path, file);
}

static tarn_status restore_metadata(tarn_transaction *txn, const tarn_metadata *earlier, tarn_error *err) {
    SCOPED(tarn_buffer_done) tarn_buffer then = {.budget = txn->env.budget}, now = then;
    TRY(tarn_metadata_write(earlier, &then, err));
    TRY(tarn_metadata_write(txn->snapshot->metadata, &now, err));
    txn->replaces_files = true;
    if (strcmp((const char *)then.data, (const char *)now.data) == 0) return TARN_OK;
    return tarn_transaction_set_metadata(txn, earlier, err);
}

tarn_status tarn_restore(tarn_transaction *txn, tarn_snapshot *earlier, const tarn_time_zone *zone,
                         tarn_error *err) {
    SCOPED(tarn_stats_cache_done) tarn_stats_cache cache = {.text.budget = txn->env.budget};
    tarn_snapshot *latest = txn->snapshot;
    TRY(exclude_vacuum(txn, err));
    TRY(tarn_snapshot_load_files(latest, &txn->env, zone, err));
    TRY(tarn_snapshot_load_files(earlier, &txn->env, zone, err));
    TRY(tarn_transaction_read(txn, NULL, err));
    for (size_t i = 0; i < latest->file_count; i++)
        if (!has_file(earlier, latest->files[i])) TRY(tarn_transaction_remove(txn, latest->files[i], err));
    for (size_t i = 0; i < earlier->file_count; i++) {
        const tarn_data_file *file = earlier->files[i];
        tarn_file_action action;
        if (has_file(latest, file)) continue;
        TRY(tarn_check_cancel(&txn->env, err));
        TRY(check_exists(txn, file, earlier->version, err));
        TRY(tarn_file_set_action(&earlier->state->files, file, TARN_ADD, &cache, &action, err));
        TRY(tarn_transaction_add_action(txn, &action, err));
    }
    return restore_metadata(txn, earlier->metadata, err);
}
