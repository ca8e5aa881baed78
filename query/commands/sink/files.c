#include "commands/sink/files.h"

#include "core/pool.h"
#include "stats.h"

struct tarn_sink_file {
    tarn_arena arena;
    tarn_written_file description;
    tarn_output *output;
    tarn_parquet_writer *writer;
};

static void file_freep(tarn_sink_file **file) {
    if (!*file) return;
    tarn_parquet_writer_free((*file)->writer);
    tarn_output_closep(&(*file)->output);
    tarn_arena_done(&(*file)->arena);
    tarn_object_free(TAKE(*file));
}

void tarn_sink_files_done(tarn_sink_files *files) {
    for (size_t i = 0; i < files->destinations.count; i++) file_freep(&files->destinations.items[i]->file);
    files->destinations.count = 0;
    tarn_arena_done(&files->arena);
}

static tarn_status find_or_add(tarn_sink_files *files, const tarn_buffer *key, const tarn_value *partition,
                               int32_t bucket, tarn_destination **out, tarn_error *err) {
    const size_t *place = tarn_name_map_find(&files->places, (const char *)key->data, key->size);
    if (place) {
        *out = files->destinations.items[*place];
        return TARN_OK;
    }
    const tarn_metadata *metadata = tarn_transaction_metadata(files->txn);
    tarn_arena *arena = &files->arena;
    tarn_value *values;
    NEW(values, metadata->partition_columns.count, arena, err);
    for (size_t i = 0; i < metadata->partition_columns.count; i++) {
        values[i] = partition[i];
        const tarn_type *type = metadata->schema->fields[metadata->partition_columns.items[i]].type;
        if (!values[i].is_null && tarn_type_storage(type) == TARN_VIEWS)
            TRY_ALLOC(tarn_string_keep(&values[i].text, arena), err);
    }
    tarn_destination *destination;
    NEW(destination, 1, arena, err);
    *destination =
        (tarn_destination){(int32_t)files->destinations.count, files->request, PTHREAD_MUTEX_INITIALIZER};
    destination->request.partition = values;
    destination->request.bucket = bucket;
    PUSH(files->destinations, arena, err, destination);

    const char *kept_key;
    TRY_ALLOC(kept_key = tarn_arena_text(arena, (const char *)key->data, key->size), err);
    TRY_ALLOC(tarn_name_map_put(&files->places, arena, kept_key, key->size, (size_t)destination->id), err);
    *out = destination;
    return TARN_OK;
}

tarn_status tarn_sink_destination(tarn_sink_files *files, const tarn_buffer *key, const tarn_value *partition,
                                  int32_t bucket, tarn_destination **out, tarn_error *err) {
    pthread_mutex_lock(&files->lock);
    tarn_status status = find_or_add(files, key, partition, bucket, out, err);
    pthread_mutex_unlock(&files->lock);
    return status;
}

static tarn_status open_file(const tarn_sink_files *files, tarn_destination *destination, tarn_error *err) {
    SCOPED(file_freep) tarn_sink_file *file = tarn_object_alloc(files->env->budget, sizeof *file);
    TRY_ALLOC(file, err);
    file->arena.budget = files->env->budget;
    TRY(tarn_transaction_name_file(files->txn, &destination->request, &file->arena, &file->description, err));
    const char *path;
    TRY_ALLOC(path = tarn_table_path(&file->arena, tarn_transaction_path(files->txn), file->description.path),
              err);
    TRY(files->env->store->ops->create(files->env->store, path, &file->output, err));
    TRY(tarn_parquet_writer_new(files->layout, file->output, &file->writer, err));
    destination->file = TAKE(file);
    return TARN_OK;
}

static tarn_status finish_file(const tarn_sink_files *files, tarn_sink_file *file, tarn_error *err) {
    tarn_parquet_summary summary;
    TRY(tarn_parquet_writer_finish(file->writer, &summary, err));
    TRY(file->output->finish(file->output, err));
    SCOPED(tarn_buffer_done) tarn_buffer stats = {.budget = files->env->budget};
    if (!files->request.is_change_file)
        TRY(tarn_stats_write(tarn_transaction_metadata(files->txn), &summary, &stats, err));
    file->description.size = summary.bytes;
    file->description.stats = (const char *)stats.data;
    return tarn_transaction_add(files->txn, &file->description, err);
}

/* Writes `group`, or else `stored`. The file is finished if it is nearer to the target now than after another
 * such group. */
static tarn_status add_to_file(const tarn_sink_files *files, tarn_destination *destination,
                               tarn_parquet_group *group, const tarn_stored_group *stored, size_t bytes,
                               tarn_error *err) {
    SCOPED(file_freep) tarn_sink_file *full = NULL;
    pthread_mutex_lock(&destination->lock);
    tarn_status status = destination->file ? TARN_OK : open_file(files, destination, err);
    const tarn_sink_file *file = destination->file;
    if (!status)
        status = group ? tarn_parquet_writer_add_group(file->writer, group, err)
                       : tarn_parquet_writer_copy_group(file->writer, stored->file, stored->reader,
                                                        stored->index, err);
    /* After a failure it is taken too: a writer that has failed may only be freed. */
    if (status || file->output->size + bytes / 2 >= files->target_bytes) full = TAKE(destination->file);
    pthread_mutex_unlock(&destination->lock);
    return status || !full ? status : finish_file(files, full, err);
}

tarn_status tarn_sink_add_group(tarn_sink_files *files, tarn_destination *destination,
                                tarn_parquet_group *group, tarn_error *err) {
    if (!tarn_parquet_group_rows(group)) return TARN_OK;
    TRY(tarn_parquet_group_seal(group, err));
    return add_to_file(files, destination, group, NULL, tarn_parquet_group_bytes(group), err);
}

tarn_status tarn_sink_copy_group(tarn_sink_files *files, tarn_destination *destination,
                                 const tarn_stored_group *group, size_t bytes, tarn_error *err) {
    return add_to_file(files, destination, NULL, group, bytes, err);
}

tarn_status tarn_sink_finish_destination(const tarn_sink_files *files, tarn_destination *destination,
                                         tarn_error *err) {
    SCOPED(file_freep) tarn_sink_file *file = TAKE(destination->file);
    return file ? finish_file(files, file, err) : TARN_OK;
}

static tarn_status finish_one(void *context, size_t index, tarn_error *err) {
    const tarn_sink_files *files = context;
    TRY(tarn_check_cancel(files->env, err));
    return tarn_sink_finish_destination(files, files->destinations.items[index], err);
}

tarn_status tarn_sink_finish_all(tarn_sink_files *files, tarn_error *err) {
    return tarn_pool_run(files->env->pool, files->destinations.count, finish_one, files, err);
}
