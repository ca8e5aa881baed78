#include "log/deletion_format.h"
#include "log/state.h"
#include "parquet/reader.h"

tarn_status tarn_view_add_action(tarn_snapshot *view, tarn_file_action action, tarn_deletion_vector *hidden,
                                 tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = view->state->arena.budget};
    tarn_file_extras extras = {.base_row_id = -1, .row_commit_version = -1};
    action.kind = TARN_ADD;
    if (hidden) {
        TRY(tarn_deletion_vector_inline(hidden, &arena, &extras.deletions, err));
        action.file.extras = &extras;
    }
    return tarn_file_set_append(&view->state->files, &action, err);
}

tarn_status tarn_view_add(tarn_snapshot *view, const tarn_snapshot *from, const tarn_data_file *file,
                          tarn_deletion_vector *hidden, tarn_error *err) {
    SCOPED(tarn_stats_cache_done) tarn_stats_cache cache = {.text.budget = view->state->arena.budget};
    tarn_file_action action;
    TRY(tarn_file_set_action(&from->state->files, file, TARN_ADD, &cache, &action, err));
    return tarn_view_add_action(view, action, hidden, err);
}

tarn_status tarn_data_file_count_rows(const tarn_env *env, const char *root, const tarn_data_file *file,
                                      uint64_t *out, tarn_error *err) {
    *out = (uint64_t)file->rows;
    if (file->rows >= 0) return TARN_OK;
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    SCOPED(tarn_file_closep) tarn_file *opened = NULL;
    SCOPED(tarn_parquet_freep) tarn_parquet_reader *reader = NULL;
    const char *path;
    TRY_ALLOC(path = tarn_table_path(&arena, root, file->path), err);
    TRY(env->store->ops->open(env->store, path, &opened, err));
    TRY(tarn_parquet_open(opened, env->budget, &reader, err));
    *out = tarn_parquet_metadata_of(reader)->rows;
    return TARN_OK;
}
