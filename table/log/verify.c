#include "log/verify.h"

#include "deletion_vector.h"
#include "file_name.h"
#include "log/deletion_format.h"
#include "log/log_file.h"
#include "log/state.h"
#include "parquet/reader.h"

typedef struct {
    const tarn_env *env;
    const tarn_snapshot *snapshot;
    tarn_damage_visitor report;
    void *context;
    tarn_arena arena, scratch;
    tarn_log_reader reader;
    tarn_name_map seen_paths, seen_vectors;
} log_check;

static void log_check_done(log_check *check) {
    tarn_log_reader_done(&check->reader);
    tarn_arena_done(&check->scratch);
    tarn_arena_done(&check->arena);
}

/* Turns the outcome of reading one file into a finding, unless it says nothing about the file. */
static tarn_status judge(const log_check *check, const char *path, tarn_status status, tarn_error *err) {
    if (status == TARN_OK || status == TARN_NOT_FOUND) return TARN_OK;
    if (status == TARN_CANCELLED || status == TARN_NO_MEMORY) return status;
    tarn_error fault = *err;
    return check->report(check->context, path, &fault);
}

static tarn_status check_parquet(log_check *check, const char *path, tarn_error *err) {
    SCOPED(tarn_file_closep) tarn_file *file = NULL;
    TRY_ALLOC(path = tarn_table_path(&check->scratch, check->snapshot->path, path), err);
    TRY(check->env->store->ops->open(check->env->store, path, &file, err));
    return tarn_parquet_verify(check->env, file, err);
}

static tarn_status remember(log_check *check, tarn_name_map *seen, const char *key, bool *is_new,
                            tarn_error *err) {
    TRY_ALLOC(key, err);
    *is_new = !tarn_name_map_find(seen, key, strlen(key));
    if (!*is_new) return TARN_OK;
    TRY_ALLOC(key = tarn_arena_strdup(&check->arena, key), err);
    TRY_ALLOC(tarn_name_map_put(seen, &check->arena, key, strlen(key), 0), err);
    return TARN_OK;
}

static tarn_status check_action(void *context, const tarn_json *json, tarn_error *err) {
    log_check *check = context;
    tarn_file_action action;
    if (!tarn_file_action_kind_of(json, &action.kind)) return TARN_OK;
    tarn_arena_reset(&check->scratch);
    TRY(tarn_file_action_parse(&check->scratch, action.kind, json, &action, err));
    tarn_data_file *file = &action.file;
    const tarn_data_file *live = tarn_file_set_find(&check->snapshot->state->files, file->path);
    bool is_new = false;
    if (!live) TRY(remember(check, &check->seen_paths, file->path, &is_new, err));
    if (is_new) TRY(judge(check, file->path, check_parquet(check, file->path, err), err));
    if (!tarn_data_file_deletions(file) || (live && tarn_same_deletions(live, file))) return TARN_OK;

    SCOPED(tarn_deletion_vector_freep) tarn_deletion_vector *vector = NULL;
    TRY(remember(check, &check->seen_vectors, tarn_data_file_key(&check->scratch, file), &is_new, err));
    if (!is_new) return TARN_OK;
    const char *path;
    TRY(tarn_deletion_file_path(&check->scratch, tarn_data_file_deletions(file), &path, err));
    file->rows = -1;
    return judge(check, path ? path : file->path,
                 tarn_deletion_vector_load(check->env, check->snapshot->path, file, &vector, err), err);
}

static tarn_status check_json(log_check *check, const char *path, tarn_error *err) {
    TRY_ALLOC(path = tarn_table_path(&check->arena, check->snapshot->path, path), err);
    return tarn_log_read(&check->reader, path, TARN_ALL_ACTIONS, check_action, check, err);
}

tarn_status tarn_log_verify(const tarn_env *env, const tarn_snapshot *snapshot, tarn_damage_visitor report,
                            void *context, tarn_error *err) {
    SCOPED(log_check_done)
    log_check check = {
        env, snapshot, report, context, {.budget = env->budget}, {.budget = env->budget}, {.env = env}};
    tarn_log_listing listing;
    TRY(tarn_log_list(env, snapshot->path, 0, &check.arena, &listing, err));
    for (size_t i = 0; i < listing.count; i++) {
        const char *name = listing.items[i].name, *path;
        if (listing.items[i].kind == TARN_LOG_CRC) continue;
        TRY_ALLOC(path = tarn_table_path(&check.arena, TARN_LOG_FOLDER, name), err);
        bool is_json = strcmp(strrchr(name, '.'), ".json") == 0;
        TRY(judge(&check, path, is_json ? check_json(&check, path, err) : check_parquet(&check, path, err),
                  err));
    }
    return TARN_OK;
}
