#include "commands/sink/copy.h"

#include "commands/sink/router.h"
#include "core/pool.h"
#include "parquet/write/copy.h"

/* A row group is large with this part of the rows that a full one has, or with so many bytes. */
#define LARGE_SHARE 4
#define LARGE_BYTES ((uint64_t)16 << 20)

typedef struct {
    tarn_arena arena;
    tarn_file *file;
    tarn_parquet_reader *reader;
} source_file;

static void source_file_done(source_file *source) {
    tarn_parquet_free(source->reader);
    tarn_file_closep(&source->file);
    tarn_arena_done(&source->arena);
}

static tarn_status open_source(const tarn_env *env, const tarn_snapshot *snapshot, const tarn_data_file *file,
                               source_file *out, tarn_error *err) {
    const char *path;
    out->arena.budget = env->budget;
    TRY_ALLOC(path = tarn_table_path(&out->arena, snapshot->path, file->path), err);
    TRY(env->store->ops->open(env->store, path, &out->file, err));
    return tarn_parquet_open(out->file, env->budget, &out->reader, err);
}

static bool is_large(const tarn_parquet_layout *layout, const tarn_data_file *file, size_t groups) {
    return file->size / groups >= LARGE_BYTES ||
           file->rows / (int64_t)groups >=
               (int64_t)(tarn_parquet_layout_options(layout)->group_rows / LARGE_SHARE);
}

tarn_status tarn_sink_can_copy(const tarn_env *env, const tarn_parquet_layout *layout,
                               const tarn_snapshot *snapshot, const tarn_data_file *file, bool *out,
                               tarn_error *err) {
    SCOPED(source_file_done) source_file source = {0};
    *out = false;
    if (tarn_data_file_deletions(file) || (snapshot->metadata->bucketing.count && file->bucket < 0) ||
        !is_large(layout, file, 1))
        return TARN_OK;
    TRY(open_source(env, snapshot, file, &source, err));
    size_t groups = tarn_parquet_metadata_of(source.reader)->row_group_count;
    *out = groups && is_large(layout, file, groups);
    for (size_t group = 0; group < groups; group++)
        *out &= tarn_parquet_can_copy(layout, source.reader, group);
    return TARN_OK;
}

typedef struct {
    tarn_sink_files *files;
    const tarn_sink_copies *copies;
} copy_jobs;

static tarn_status copy_file(void *context, size_t index, tarn_error *err) {
    const copy_jobs *jobs = context;
    const tarn_snapshot *snapshot = jobs->copies->snapshot;
    const tarn_data_file *file = snapshot->files[jobs->copies->files.items[index]];
    SCOPED(source_file_done) source_file source = {0};
    tarn_destination *destination;
    TRY(open_source(jobs->files->env, snapshot, file, &source, err));
    TRY(tarn_router_find(jobs->files, snapshot->partitions.columns, file->partition, file->bucket, 0,
                         &source.arena, &destination, err));
    size_t groups = tarn_parquet_metadata_of(source.reader)->row_group_count;
    for (size_t group = 0; group < groups; group++) {
        TRY(tarn_check_cancel(jobs->files->env, err));
        TRY(tarn_sink_copy_group(jobs->files, destination,
                                 &(tarn_stored_group){source.file, source.reader, group}, file->size / groups,
                                 err));
    }
    return TARN_OK;
}

tarn_status tarn_sink_copy_all(tarn_sink_files *files, const tarn_sink_copies *copies, tarn_error *err) {
    return tarn_pool_run(files->env->pool, copies->files.count, copy_file, &(copy_jobs){files, copies}, err);
}
