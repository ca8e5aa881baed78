#include "scan/parquet/file_set.h"

#include "core/pool.h"

int tarn_scan_find_read(const tarn_plan *scan, tarn_column_id id) {
    for (size_t i = 0; i < scan->scan.reads.count; i++)
        if (scan->scan.reads.items[i].column.id == id) return (int)i;
    return -1;
}

tarn_status tarn_scan_read_columns(const tarn_plan *scan, tarn_arena *arena, tarn_column_list *out,
                                   tarn_error *err) {
    *out = (tarn_column_list){0};
    for (size_t i = 0; i < scan->scan.reads.count; i++)
        PUSH(*out, arena, err, scan->scan.reads.items[i].column);
    return TARN_OK;
}

/* `wanted` is `whole`, perhaps with fewer fields in its structs. NULL if memory is refused. */
static const tarn_type *with_stored_names(tarn_arena *arena, const tarn_type *wanted, const tarn_type *whole,
                                          const tarn_type *stored) {
    if (whole == stored || !tarn_type_is_nested(wanted)) return wanted;
    tarn_field *fields = tarn_arena_alloc(arena, wanted->field_count, sizeof *fields);
    if (!fields) return NULL;
    for (uint32_t i = 0; i < wanted->field_count; i++) {
        int place = wanted->id == TARN_STRUCT ? tarn_type_find_field(whole, wanted->fields[i].name) : (int)i;
        assert(place >= 0);
        fields[i] = stored->fields[place];
        fields[i].type =
            with_stored_names(arena, wanted->fields[i].type, whole->fields[place].type, fields[i].type);
        if (!fields[i].type) return NULL;
    }
    return tarn_type_nested(arena, wanted->id, fields, wanted->field_count);
}

tarn_status tarn_file_set_wanted_field(const tarn_file_set *set, const tarn_scan_read *read,
                                       tarn_arena *arena, tarn_field *out, tarn_error *err) {
    *out = set->stored_schema->fields[read->field];
    TRY_ALLOC(out->type = with_stored_names(arena, read->column.type,
                                            set->relation.schema->fields[read->field].type, out->type),
              err);
    return TARN_OK;
}

static const char *path_of(const tarn_file_set *set, uint32_t file, tarn_arena *arena) {
    return set->snapshot ? tarn_table_path(arena, set->snapshot->path, set->snapshot->files[file]->path)
                         : set->listed.items[file].path;
}

void tarn_file_set_prefetch(const tarn_file_set *set, const tarn_env *env, uint32_t file) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    const char *path = env->store->ops->prefetch ? path_of(set, file, &arena) : NULL;
    if (path) env->store->ops->prefetch(env->store, path, tarn_file_set_size(set, file));
}

tarn_status tarn_file_set_open(const tarn_file_set *set, const tarn_env *env, uint32_t file, tarn_file **out,
                               tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    const char *path = path_of(set, file, &arena);
    TRY_ALLOC(path, err);
    tarn_status status = env->store->ops->open(env->store, path, out, err);
    if (status == TARN_NOT_FOUND && set->snapshot)
        tarn_error_append(err,
                          "; version %" PRId64
                          " of the table needs this file, which VACUUM or someone else has removed",
                          set->snapshot->version);
    return status;
}

tarn_status tarn_file_set_read_footer(const tarn_file_set *set, const tarn_env *env, uint32_t file,
                                      tarn_parquet_reader **out, tarn_error *err) {
    SCOPED(tarn_file_closep) tarn_file *opened = NULL;
    TRY(tarn_file_set_open(set, env, file, &opened, err));
    return tarn_parquet_open(opened, env->budget, out, err);
}

tarn_known_footer *tarn_file_set_known_footer(const tarn_file_set *set, uint32_t file) {
    for (size_t i = 0; i < set->memory->footers.count; i++)
        if (set->memory->footers.items[i].file == file && set->memory->footers.items[i].reader)
            return &set->memory->footers.items[i];
    return NULL;
}

typedef struct {
    const tarn_file_set *set;
    const tarn_env *env;
    size_t first;
} footer_job;

static tarn_status read_footer(void *context, size_t index, tarn_error *err) {
    const footer_job *job = context;
    tarn_known_footer *footer = &job->set->memory->footers.items[job->first + index];
    return tarn_file_set_read_footer(job->set, job->env, footer->file, &footer->reader, err);
}

tarn_status tarn_file_set_learn_footers(tarn_query *q, const tarn_file_set *set, tarn_file_numbers files) {
    footer_job job = {set, &q->env, set->memory->footers.count};
    for (size_t i = 0; i < files.count; i++)
        if (!tarn_file_set_known_footer(set, files.items[i]))
            PUSH(set->memory->footers, &q->arena, q->err, (tarn_known_footer){.file = files.items[i]});
    return tarn_pool_run(q->env.pool, set->memory->footers.count - job.first, read_footer, &job, q->err);
}
