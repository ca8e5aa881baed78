#include "parquet/write/group.h"

#include <stdlib.h>

#include "core/pool.h"

/* Less work than this is done before another thread has woken. */
#define FEWEST_SHARED_VALUES 16384

/* Appends rows to every chunk, from `batch` or by `fetch`; with neither, seals them. */
typedef struct {
    tarn_parquet_group *group;
    size_t rows;
    const tarn_batch *batch;
    tarn_column_fetcher fetch;
    void *context;
    atomic_size_t next;
} group_work;

tarn_status tarn_parquet_group_new(const tarn_parquet_layout *layout, bool use_pool, tarn_parquet_group **out,
                                   tarn_error *err) {
    tarn_budget *budget = layout->env.budget;
    SCOPED(tarn_parquet_group_freep) tarn_parquet_group *group = tarn_object_alloc(budget, sizeof *group);
    TRY_ALLOC(group, err);
    *group = (tarn_parquet_group){.layout = layout, .arena.budget = budget};
    size_t leaves = layout->leaves.count,
           lanes = use_pool ? MIN(tarn_pool_threads(layout->env.pool), layout->schema->field_count) : 1;
    NEW(group->by_size, layout->schema->field_count, &group->arena, err);
    NEW(group->lanes, lanes, &group->arena, err);
    NEW(group->chunks, leaves, &group->arena, err);
    group->lane_count = lanes;
    for (size_t i = 0; i < lanes; i++) tarn_write_lane_init(&group->lanes[i], &layout->env);
    for (size_t i = 0; i < leaves; i++) {
        tarn_chunk_init(&group->chunks[i], layout, &layout->leaves.items[i]);
        tarn_column_chunks *column = &group->by_size[layout->leaves.items[i].steps[0].field];
        *column =
            (tarn_column_chunks){column->first ? column->first : &group->chunks[i], &group->chunks[i + 1]};
    }
    *out = TAKE(group);
    return TARN_OK;
}

void tarn_parquet_group_free(tarn_parquet_group *group) {
    if (!group) return;
    for (size_t i = 0; i < group->lane_count; i++) tarn_write_lane_done(&group->lanes[i]);
    for (size_t i = 0; group->chunks && i < group->layout->leaves.count; i++)
        tarn_chunk_done(&group->chunks[i]);
    tarn_arena_done(&group->arena);
    tarn_object_free(group);
}

static size_t column_bytes(const tarn_column_chunks *column) {
    size_t bytes = 0;
    for (const tarn_chunk_encoder *chunk = column->first; chunk < column->end; chunk++)
        bytes += tarn_chunk_raw_bytes(chunk);
    return bytes;
}

static int larger_first(const void *a, const void *b) {
    size_t a_bytes = column_bytes(a), b_bytes = column_bytes(b);
    return (a_bytes < b_bytes) - (a_bytes > b_bytes);
}

void tarn_parquet_group_reset(tarn_parquet_group *group) {
    size_t leaves = group->layout->leaves.count;
    if (group->lane_count > 1)
        qsort(group->by_size, group->layout->schema->field_count, sizeof *group->by_size, larger_first);
    for (size_t i = 0; i < leaves; i++) tarn_chunk_reset(&group->chunks[i]);
    group->rows = 0;
    group->sealed = false;
}

/* Appends `rows` of `v` to each chunk of a column, or seals them if `v` is NULL. */
static tarn_status encode_column(tarn_column_chunks column, tarn_write_lane *lane, const tarn_vector *v,
                                 size_t rows, tarn_error *err) {
    for (tarn_chunk_encoder *chunk = column.first; chunk < column.end; chunk++)
        TRY_IN(v ? tarn_chunk_append(chunk, lane, v, rows, err) : tarn_chunk_seal(chunk, lane, err), err,
               "column `%s`", chunk->leaf->path);
    return TARN_OK;
}

static tarn_status run_lane(void *context, size_t index, tarn_error *err) {
    group_work *work = context;
    tarn_write_lane *lane = &work->group->lanes[index];
    for (size_t next; (next = work->next++) < work->group->layout->schema->field_count;) {
        tarn_column_chunks column = work->group->by_size[next];
        size_t field = column.first->leaf->steps[0].field;
        if (!work->fetch)
            TRY(encode_column(column, lane, work->batch ? &work->batch->columns[field] : NULL, work->rows,
                              err));
        for (size_t first = 0; work->fetch && first < work->rows; first += TARN_BATCH_ROWS) {
            size_t count = MIN(work->rows - first, TARN_BATCH_ROWS);
            tarn_vector v;
            tarn_arena_reset(&lane->fetched);
            TRY(work->fetch(work->context, field, first, count, &lane->fetched, &v, err));
            TRY(encode_column(column, lane, &v, count, err));
        }
    }
    return TARN_OK;
}

static tarn_status run_lanes(group_work *work, tarn_error *err) {
    tarn_parquet_group *group = work->group;
    group->rows += work->rows;
    size_t values = (work->rows ? work->rows : group->rows) * group->layout->leaves.count;
    if (group->lane_count == 1 || values < FEWEST_SHARED_VALUES) return run_lane(work, 0, err);
    return tarn_pool_run(group->layout->env.pool, group->lane_count, run_lane, work, err);
}

tarn_status tarn_parquet_group_append(tarn_parquet_group *group, const tarn_batch *batch, tarn_error *err) {
    assert(!group->sealed && batch->column_count >= group->layout->schema->field_count);
    return run_lanes(&(group_work){group, batch->rows, batch}, err);
}

tarn_status tarn_parquet_group_fetch(tarn_parquet_group *group, size_t rows, tarn_column_fetcher fetch,
                                     void *context, tarn_error *err) {
    assert(!group->sealed);
    return run_lanes(&(group_work){group, rows, NULL, fetch, context}, err);
}

tarn_status tarn_parquet_group_seal(tarn_parquet_group *group, tarn_error *err) {
    if (group->sealed || !group->rows) return TARN_OK;
    group->sealed = true;
    return run_lanes(&(group_work){group}, err);
}

size_t tarn_parquet_group_rows(const tarn_parquet_group *group) {
    return group->rows;
}

size_t tarn_parquet_group_bytes(const tarn_parquet_group *group) {
    size_t bytes = 0;
    for (size_t i = 0; i < group->layout->leaves.count; i++) {
        const tarn_chunk_encoder *chunk = &group->chunks[i];
        const tarn_encoded_chunk *encoded = &chunk->encoded;
        bytes += encoded->dictionary_page.size + encoded->data_pages.size + encoded->bloom_filter.size;
    }
    return bytes;
}

size_t tarn_parquet_group_room(const tarn_parquet_group *group) {
    const tarn_parquet_write_options *options = &group->layout->options;
    size_t bytes = 0;
    for (size_t i = 0; i < group->layout->leaves.count; i++) bytes += tarn_chunk_raw_bytes(&group->chunks[i]);
    if (group->rows >= options->group_rows || (group->rows && bytes >= options->group_bytes)) return 0;
    /* A first batch shows how large rows are. */
    size_t fitting = group->rows ? (options->group_bytes - bytes) / (bytes / group->rows + 1) : 0;
    return MIN(options->group_rows - group->rows, MAX(fitting, TARN_BATCH_ROWS));
}
