#include "checkpoint.h"
#include "commit/lease.h"
#include "history.h"
#include "log/state.h"

/* The commits below a checkpoint are the only other copy of what it says, so it is read before they go. */
static tarn_status is_readable(const tarn_env *env, const char *root, int64_t version, bool *out,
                               tarn_error *err) {
    SCOPED(tarn_snapshot_releasep) tarn_snapshot *snapshot = NULL;
    TRY(tarn_snapshot_open_whole(env, root, version, &snapshot, err));
    *out = snapshot->state->segment.checkpoint_version == version;
    return TARN_OK;
}

tarn_status tarn_log_clean(const tarn_env *env, const char *root, const tarn_metadata *metadata,
                           tarn_error *err) {
    if (!tarn_properties_flag(&metadata->properties, "delta.enableExpiredLogCleanup", true)) return TARN_OK;
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    tarn_log_listing listing;
    tarn_lease_list leases;
    int64_t retention, oldest_needed, checkpoint = -1;
    TRY(tarn_metadata_log_retention(metadata, &retention, err));
    TRY(tarn_log_list(env, root, 0, &arena, &listing, err));
    TRY(tarn_log_version_before(env, root, &listing, tarn_wall_micros() / 1000 - retention, &oldest_needed,
                                err));
    if (oldest_needed < 0) return TARN_OK;

    /* A running writer must find the version that it read and all after it. */
    TRY(tarn_leases_list(env, root, &arena, &leases, err));
    for (size_t i = 0; i < leases.count; i++)
        if (leases.items[i].is_live) oldest_needed = MIN(oldest_needed, leases.items[i].version);
    for (size_t i = 0; i < listing.count && listing.items[i].version <= oldest_needed; i++)
        if (tarn_log_checkpoint_is_whole(&listing, i)) checkpoint = listing.items[i].version;
    bool readable = false;
    if (checkpoint > listing.items[0].version) TRY(is_readable(env, root, checkpoint, &readable, err));
    for (size_t i = 0; readable && listing.items[i].version < checkpoint; i++) {
        const char *path;
        TRY_ALLOC(path = tarn_arena_printf(&arena, "%s/" TARN_LOG_FOLDER "/%s", root, listing.items[i].name),
                  err);
        TRY(env->store->ops->remove(env->store, path, err));
    }
    return TARN_OK;
}
