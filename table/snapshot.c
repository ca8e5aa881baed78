#include "core/time_zone.h"
#include "folder.h"
#include "log/state.h"

#define PREFETCHED_COMMITS 32

/* Log cleanup can remove a file between listing and reading it. */
#define OPEN_ATTEMPTS 3
/* A snapshot that is carried forward only grows. Past these it is opened afresh. */
#define MAX_SPARE_ACTIONS 10000
#define MAX_HEAD_BYTES ((size_t)32 << 20)

typedef struct {
    tarn_snapshot snapshot;
    tarn_log_state state;
} snapshot_object;

static tarn_status snapshot_new(const tarn_env *env, const char *path, bool keep_tombstones,
                                tarn_snapshot **out, tarn_error *err) {
    snapshot_object *object;
    TRY_ALLOC(object = tarn_object_alloc(env->budget, sizeof *object), err);
    tarn_log_state *state = object->snapshot.state = &object->state;
    *out = &object->snapshot;
    state->references = 1;
    state->arena.budget = env->budget;
    tarn_file_set_init(&state->files, env->budget, keep_tombstones);
    TRY_ALLOC(object->snapshot.path = tarn_arena_text(&state->arena, path, tarn_folder_length(path)), err);
    return TARN_OK;
}

tarn_snapshot *tarn_snapshot_retain(tarn_snapshot *snapshot) {
    snapshot->state->references++;
    return snapshot;
}

void tarn_snapshot_release(tarn_snapshot *snapshot) {
    if (!snapshot || --snapshot->state->references) return;
    tarn_file_set_done(&snapshot->state->files);
    tarn_arena_done(&snapshot->state->arena);
    tarn_object_free(snapshot);
}

void tarn_snapshot_releasep(tarn_snapshot **snapshot) {
    tarn_snapshot_release(TAKE(*snapshot));
}

tarn_status tarn_view_new(const tarn_env *env, const tarn_snapshot *like, const tarn_metadata *metadata,
                          tarn_snapshot **out, tarn_error *err) {
    SCOPED(tarn_snapshot_releasep) tarn_snapshot *snapshot = NULL;
    TRY(snapshot_new(env, like->path, false, &snapshot, err));
    snapshot->version = like->version;
    snapshot->protocol = like->protocol;
    snapshot->metadata = metadata;
    snapshot->state->has_files = true;
    *out = TAKE(snapshot);
    return TARN_OK;
}

tarn_status tarn_table_exists(const tarn_env *env, const char *path, bool *out, tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    tarn_log_listing listing;
    TRY(tarn_log_list(env, path, 0, &arena, &listing, err));
    *out = listing.count;
    return TARN_OK;
}

static tarn_status replay_segment(const tarn_env *env, tarn_snapshot *snapshot, unsigned parts,
                                  bool *blame_checkpoint, tarn_error *err) {
    tarn_log_state *state = snapshot->state;
    const tarn_log_segment *segment = &state->segment;
    SCOPED(tarn_replay_done) tarn_replay replay = {{.env = env}, snapshot, parts};
    if (parts & TARN_REPLAY_FILES) tarn_file_set_done(&state->files);
    if (parts & TARN_REPLAY_HEAD) {
        state->protocol = NULL;
        state->metadata = NULL;
        state->apps = state->domains = (tarn_keyed_actions){0};
    }
    *blame_checkpoint = true;
    TRY(tarn_replay_checkpoint(&replay, &segment->checkpoint, err));
    *blame_checkpoint = false;
    for (size_t i = 0, fetched = 0; i < segment->commits.count; i++) {
        for (; env->store->ops->prefetch && fetched < MIN(i + PREFETCHED_COMMITS, segment->commits.count);
             fetched++)
            env->store->ops->prefetch(env->store, segment->commits.items[fetched], 0);
        if (parts & TARN_REPLAY_HEAD) state->commit_millis = 0;
        TRY(tarn_replay_json(&replay, segment->commits.items[i], err));
    }
    return TARN_OK;
}

/* A checkpoint only repeats the commits, so a damaged one gives way to an older one while they remain. */
static tarn_status replay_version(const tarn_env *env, tarn_snapshot *snapshot, int64_t version,
                                  unsigned parts, tarn_error *err) {
    tarn_log_state *state = snapshot->state;
    int64_t checkpoint_limit = INT64_MAX;
    tarn_status first_status = TARN_OK;
    tarn_error later_err;
    for (int attempt = 0; attempt < OPEN_ATTEMPTS; attempt++) {
        tarn_error *attempt_err = attempt ? &later_err : err;
        tarn_status status = TARN_OK;
        bool blame_checkpoint = false;
        if (attempt || !state->segment.anchor || state->segment.version != version) {
            tarn_log_segment segment;
            status = tarn_log_segment_find(env, snapshot->path, version, checkpoint_limit, &state->arena,
                                           &segment, attempt_err);
            if (status) return attempt ? first_status : status;
            state->segment = segment;
        }
        status = replay_segment(env, snapshot, parts, &blame_checkpoint, attempt_err);
        if (!status) return TARN_OK;
        if (!attempt) first_status = status;
        if (status != TARN_NOT_FOUND && !(status == TARN_CORRUPT && blame_checkpoint)) break;
        if (blame_checkpoint && (attempt || status == TARN_CORRUPT))
            checkpoint_limit = state->segment.checkpoint_version;
    }
    /* TARN_NOT_FOUND would say that there is no table. */
    return first_status == TARN_NOT_FOUND ? TARN_CORRUPT : first_status;
}

static tarn_status finish_head(const tarn_env *env, tarn_snapshot *snapshot, tarn_error *err) {
    tarn_log_state *state = snapshot->state;
    if (!state->protocol || !state->metadata)
        return tarn_fail(err, TARN_CORRUPT, "DELTA_STATE_RECOVER_ERROR", "the log of %s has no %s action",
                         snapshot->path, state->protocol ? "metaData" : "protocol");
    TRY_IN(tarn_protocol_check_read(state->protocol, err), err, "%s", snapshot->path);
    if (!state->metadata->schema)
        TRY_IN(tarn_metadata_finish(&state->arena, state->schema_text, state->metadata, err), err,
               "the metadata of %s", snapshot->path);
    snapshot->protocol = state->protocol;
    snapshot->metadata = state->metadata;
    return tarn_log_file_identity(env, state->anchor, &state->anchor_identity, err);
}

static tarn_status open_parts(const tarn_env *env, const char *path, int64_t version, unsigned parts,
                              tarn_snapshot **out, tarn_error *err) {
    SCOPED(tarn_snapshot_releasep) tarn_snapshot *snapshot = NULL;
    TRY(snapshot_new(env, path, parts & TARN_REPLAY_FILES, &snapshot, err));
    TRY(replay_version(env, snapshot, version, parts, err));
    tarn_log_state *state = snapshot->state;
    snapshot->version = state->segment.version;
    state->anchor = state->segment.anchor;
    state->has_files = parts & TARN_REPLAY_FILES;
    TRY(finish_head(env, snapshot, err));
    if (state->has_files) TRY(tarn_snapshot_load_files(snapshot, env, NULL, err));
    *out = TAKE(snapshot);
    return TARN_OK;
}

tarn_status tarn_snapshot_open(const tarn_env *env, const char *path, int64_t version, tarn_snapshot **out,
                               tarn_error *err) {
    return open_parts(env, path, version, TARN_REPLAY_HEAD, out, err);
}

tarn_status tarn_snapshot_open_whole(const tarn_env *env, const char *path, int64_t version,
                                     tarn_snapshot **out, tarn_error *err) {
    return open_parts(env, path, version, TARN_REPLAY_HEAD | TARN_REPLAY_FILES, out, err);
}

tarn_status tarn_anchor_holds(const tarn_env *env, const char *path, uint64_t identity, bool *out,
                              tarn_error *err) {
    uint64_t found = 0;
    tarn_status status = tarn_log_file_identity(env, path, &found, err);
    *out = !status && found == identity;
    return status == TARN_NOT_FOUND ? TARN_OK : status;
}

static tarn_status read_files(tarn_snapshot *snapshot, const tarn_env *env, tarn_error *err) {
    tarn_log_state *state = snapshot->state;
    bool holds;
    TRY(replay_version(env, snapshot, snapshot->version, TARN_REPLAY_FILES, err));
    TRY(tarn_anchor_holds(env, state->anchor, state->anchor_identity, &holds, err));
    if (!holds)
        return tarn_fail(err, TARN_CONFLICT, "DELTA_METADATA_CHANGED",
                         "%s was dropped or replaced while being read", snapshot->path);
    state->has_files = true;
    return TARN_OK;
}

static bool depends_on_zone(const tarn_metadata *metadata) {
    for (size_t i = 0; i < metadata->partition_columns.count; i++)
        if (metadata->schema->fields[metadata->partition_columns.items[i]].type->id == TARN_TIMESTAMP)
            return true;
    return false;
}

tarn_status tarn_snapshot_load_files(tarn_snapshot *snapshot, const tarn_env *env, const tarn_time_zone *zone,
                                     tarn_error *err) {
    tarn_log_state *state = snapshot->state;
    const char *zone_name = zone && depends_on_zone(snapshot->metadata) ? tarn_time_zone_name(zone) : "UTC";
    if (state->is_published && strcmp(state->zone_name, zone_name) == 0) return TARN_OK;
    if (!state->has_files) TRY(read_files(snapshot, env, err));
    state->is_published = false;
    TRY_ALLOC(state->zone_name = tarn_arena_strdup(&state->arena, zone_name), err);
    TRY_IN(tarn_file_set_publish(&state->files, snapshot->metadata, zone, err), err, "%s", snapshot->path);
    snapshot->files = (const tarn_data_file *const *)state->files.live.data;
    snapshot->file_count = state->files.live_count;
    snapshot->partitions = tarn_rows_batch(&state->files.partitions);
    state->is_published = true;
    return TARN_OK;
}

static tarn_status advance(const tarn_env *env, tarn_snapshot *snapshot, tarn_error *err) {
    tarn_log_state *state = snapshot->state;
    SCOPED(tarn_replay_done)
    tarn_replay replay = {
        {.env = env}, snapshot, TARN_REPLAY_HEAD | (state->has_files ? TARN_REPLAY_FILES : 0)};
    for (;; snapshot->version++) {
        const char *path;
        int64_t millis = state->commit_millis;
        state->commit_millis = 0;
        TRY_ALLOC(path = tarn_commit_path(&state->arena, snapshot->path, snapshot->version + 1), err);
        tarn_status status = tarn_replay_json(&replay, path, err);
        if (status == TARN_NOT_FOUND) {
            state->commit_millis = millis;
            return finish_head(env, snapshot, err);
        }
        TRY(status);
        state->anchor = path;
        state->is_published = false;
        snapshot->files = NULL;
        snapshot->file_count = 0;
        snapshot->partitions = (tarn_batch){0};
    }
}

static tarn_status has_next_version(const tarn_env *env, const tarn_snapshot *snapshot, bool *out,
                                    tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    const char *path;
    tarn_entry entry;
    TRY_ALLOC(path = tarn_commit_path(&arena, snapshot->path, snapshot->version + 1), err);
    tarn_status status = env->store->ops->stat(env->store, path, &entry, err);
    *out = !status;
    return status == TARN_NOT_FOUND ? TARN_OK : status;
}

tarn_status tarn_snapshot_refresh(const tarn_env *env, tarn_snapshot **snapshot, tarn_error *err) {
    SCOPED(tarn_snapshot_releasep) tarn_snapshot *old = TAKE(*snapshot);
    const tarn_log_state *state = old->state;
    bool has_next, holds;
    /* In this order: cleanup goes oldest first, so while the anchor stands no later commit has been
     * removed. */
    TRY(has_next_version(env, old, &has_next, err));
    TRY(tarn_anchor_holds(env, state->anchor, state->anchor_identity, &holds, err));
    bool is_bloated = state->files.action_count > state->files.live_count * 3 + MAX_SPARE_ACTIONS ||
                      state->arena.held > MAX_HEAD_BYTES;
    if (!holds || (has_next && (state->references > 1 || is_bloated)))
        return tarn_snapshot_open(env, old->path, TARN_LATEST_VERSION, snapshot, err);
    if (has_next) TRY(advance(env, old, err));
    *snapshot = TAKE(old);
    return TARN_OK;
}

bool tarn_snapshot_app_version(const tarn_snapshot *snapshot, const char *app, int64_t *out) {
    const tarn_keyed_actions *apps = &snapshot->state->apps;
    const size_t *place = tarn_name_map_find(&apps->index, app, strlen(app));
    if (place) *out = apps->list.items[*place].number;
    return place;
}

tarn_status tarn_snapshot_cache_get(tarn_snapshot_cache *cache, const tarn_env *env, const char *path,
                                    tarn_snapshot **out, tarn_error *err) {
    size_t place = 0, last = COUNT_OF(cache->recent) - 1, length = tarn_folder_length(path);
    SCOPED(tarn_snapshot_releasep) tarn_snapshot *snapshot = NULL;
    for (; place <= last && !snapshot; place++) {
        const tarn_snapshot *kept = cache->recent[place];
        if (kept && strncmp(kept->path, path, length) == 0 && !kept->path[length])
            snapshot = TAKE(cache->recent[place]);
    }
    /* The others are a convenience, and must not take memory that work needs. */
    if (tarn_budget_left(env->budget) < env->budget->limit / 4 * 3) tarn_snapshot_cache_done(cache);
    TRY(snapshot ? tarn_snapshot_refresh(env, &snapshot, err)
                 : tarn_snapshot_open(env, path, TARN_LATEST_VERSION, &snapshot, err));
    tarn_snapshot_release(cache->recent[place - 1]);
    memmove(cache->recent + 1, cache->recent, (place - 1) * sizeof *cache->recent);
    cache->recent[0] = TAKE(snapshot);
    *out = tarn_snapshot_retain(cache->recent[0]);
    return TARN_OK;
}

void tarn_snapshot_cache_done(tarn_snapshot_cache *cache) {
    for (size_t i = 0; i < COUNT_OF(cache->recent); i++) tarn_snapshot_releasep(&cache->recent[i]);
}
