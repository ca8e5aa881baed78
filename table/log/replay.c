#include "file_name.h"
#include "json_format.h"
#include "log/state.h"

void tarn_replay_done(tarn_replay *replay) {
    tarn_log_reader_done(&replay->reader);
    tarn_arena_done(&replay->scratch);
    tarn_arena_done(&replay->seen_keys);
}

static tarn_status keep_keyed(tarn_arena *arena, tarn_keyed_actions *actions, const tarn_json *action,
                              const char *key_name, int64_t number, tarn_error *err) {
    const char *key, *json;
    size_t *place;
    TRY(tarn_json_member_text(arena, action, key_name, true, &key, err));
    TRY_ALLOC(json = tarn_arena_text(arena, action->text, action->length), err);
    TRY_ALLOC(place = tarn_name_map_put(&actions->index, arena, key, strlen(key), actions->list.count), err);
    if (*place == actions->list.count) PUSH(actions->list, arena, err, (tarn_keyed_action){0});
    actions->list.items[*place] = (tarn_keyed_action){json, number};
    return TARN_OK;
}

static tarn_status apply_head(tarn_log_state *state, const tarn_json *action, tarn_error *err) {
    tarn_arena *arena = &state->arena;
    if (tarn_json_key_is(action, "commitInfo")) {
        state->commit_millis = tarn_commit_info_millis(action);
    } else if (tarn_json_key_is(action, "metaData")) {
        NEW(state->metadata, 1, arena, err);
        return tarn_metadata_parse(arena, action, state->metadata, &state->schema_text, err);
    } else if (tarn_json_key_is(action, "protocol")) {
        NEW(state->protocol, 1, arena, err);
        return tarn_protocol_parse(arena, action, state->protocol, err);
    } else if (tarn_json_key_is(action, "txn")) {
        return keep_keyed(arena, &state->apps, action, "appId",
                          tarn_json_member_integer(action, "version", 0), err);
    } else if (tarn_json_key_is(action, "domainMetadata")) {
        return keep_keyed(arena, &state->domains, action, "domain",
                          tarn_json_is(tarn_json_get(action, "removed"), TARN_JSON_TRUE), err);
    }
    return TARN_OK;
}

/* Sidecars always lie in the table's own folder, whatever their path says. */
static tarn_status note_sidecar(tarn_replay *replay, const tarn_json *action, tarn_error *err) {
    tarn_arena *arena = &replay->snapshot->state->arena;
    const char *uri, *path;
    TRY(tarn_json_member_text(&replay->scratch, action, "path", true, &uri, err));
    TRY(tarn_uri_decode(&replay->scratch, uri, strlen(uri), &path, err));
    const char *slash = strrchr(path, '/');
    TRY_ALLOC(path = tarn_arena_printf(arena, "%s/" TARN_LOG_FOLDER "/_sidecars/%s", replay->snapshot->path,
                                       slash ? slash + 1 : path),
              err);
    PUSH(replay->sidecars, arena, err, path);
    return TARN_OK;
}

/* A compacted log should name each file once. Those that do not have their newest action first. */
static tarn_status is_superseded(tarn_replay *replay, const tarn_data_file *file, bool *out,
                                 tarn_error *err) {
    const char *key;
    size_t count = replay->seen.count;
    TRY_ALLOC(key = tarn_data_file_key(&replay->seen_keys, file), err);
    TRY_ALLOC(tarn_name_map_put(&replay->seen, &replay->seen_keys, key, strlen(key), 0), err);
    *out = replay->seen.count == count;
    return TARN_OK;
}

tarn_status tarn_replay_action(void *context, const tarn_json *action, tarn_error *err) {
    tarn_replay *replay = context;
    tarn_log_state *state = replay->snapshot->state;
    tarn_file_action file;
    tarn_arena_reset(&replay->scratch);
    if (tarn_file_action_kind_of(action, &file.kind)) {
        if (!(replay->parts & TARN_REPLAY_FILES) || file.kind == TARN_CHANGE_FILE) return TARN_OK;
        TRY(tarn_file_action_parse(&replay->scratch, file.kind, action, &file, err));
        bool superseded = false;
        if (replay->is_compacted) TRY(is_superseded(replay, &file.file, &superseded, err));
        return superseded ? TARN_OK : tarn_file_set_apply(&state->files, &file, err);
    }
    if (tarn_json_key_is(action, "sidecar")) return note_sidecar(replay, action, err);
    return replay->parts & TARN_REPLAY_HEAD ? apply_head(state, action, err) : TARN_OK;
}

tarn_status tarn_replay_json(tarn_replay *replay, const char *path, tarn_error *err) {
    replay->scratch.budget = replay->seen_keys.budget = replay->reader.env->budget;
    replay->is_compacted = strstr(strrchr(path, '/'), ".compacted.");
    replay->seen = (tarn_name_map){0};
    tarn_arena_reset(&replay->seen_keys);
    return tarn_log_read(&replay->reader, path,
                         replay->parts & TARN_REPLAY_FILES ? TARN_ALL_ACTIONS : TARN_SKIP_FILE_ACTIONS,
                         tarn_replay_action, replay, err);
}

tarn_status tarn_replay_checkpoint(tarn_replay *replay, const tarn_names *parts, tarn_error *err) {
    for (size_t i = 0; i < parts->count; i++) {
        const char *path = parts->items[i];
        TRY(strcmp(strrchr(path, '.'), ".json") == 0 ? tarn_replay_json(replay, path, err)
                                                     : tarn_replay_parquet(replay, path, err));
    }
    size_t sidecar_count = replay->parts & TARN_REPLAY_FILES ? replay->sidecars.count : 0;
    for (size_t i = 0; i < sidecar_count; i++)
        TRY_IN(tarn_replay_parquet(replay, replay->sidecars.items[i], err), err, "the checkpoint %s",
               parts->items[0]);
    return TARN_OK;
}
