#include "parquet/write/group.h"

#include <stdlib.h>

#include "core/pool.h"

/* Less work than this is done before another thread has woken. */
#define FEWEST_SHARED_VALUES 16384

/* Appends `batch` to every chunk, or seals them if it is NULL. */
typedef struct {
    tarn_parquet_group *group;
    const tarn_batch *batch;
    atomic_size_t next;
} group_work;

tarn_status tarn_parquet_group_new(const tarn_parquet_layout *layout, bool use_pool, tarn_parquet_group **out,
                                   tarn_error *err) {
    tarn_budget *budget = layout->env.budget;
    SCOPED(tarn_parquet_group_freep) tarn_parquet_group *group = tarn_object_alloc(budget, sizeof *group);
    TRY_ALLOC(group, err);
    *group = (tarn_parquet_group){.layout = layout, .arena.budget = budget};
    size_t leaves = layout->leaves.count,
           lanes = use_pool ? MIN(tarn_pool_threads(layout->env.pool), leaves) : 1;
    NEW(group->by_size, leaves, &group->arena, err);
    NEW(group->lanes, lanes, &group->arena, err);
    NEW(group->chunks, leaves, &group->arena, err);
    group->lane_count = lanes;
    for (size_t i = 0; i < lanes; i++) tarn_write_lane_init(&group->lanes[i], budget);
    for (size_t i = 0; i < leaves; i++) {
        tarn_chunk_init(&group->chunks[i], layout, &layout->leaves.items[i]);
        group->by_size[i] = &group->chunks[i];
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

static int larger_first(const void *a, const void *b) {
    size_t a_bytes = tarn_chunk_raw_bytes(*(tarn_chunk_encoder *const *)a);
    size_t b_bytes = tarn_chunk_raw_bytes(*(tarn_chunk_encoder *const *)b);
    return (a_bytes < b_bytes) - (a_bytes > b_bytes);
}

void tarn_parquet_group_reset(tarn_parquet_group *group) {
    size_t leaves = group->layout->leaves.count;
    if (group->lane_count > 1) qsort(group->by_size, leaves, sizeof *group->by_size, larger_first);
    for (size_t i = 0; i < leaves; i++) tarn_chunk_reset(&group->chunks[i]);
    group->rows = 0;
    group->sealed = false;
}

static tarn_status run_lane(void *context, size_t index, tarn_error *err) {
    group_work *work = context;
    const tarn_batch *batch = work->batch;
    tarn_write_lane *lane = &work->group->lanes[index];
    for (size_t next; (next = work->next++) < work->group->layout->leaves.count;) {
        tarn_chunk_encoder *chunk = work->group->by_size[next];
        const tarn_leaf_layout *leaf = chunk->leaf;
        TRY_IN(batch ? tarn_chunk_append(chunk, lane, &batch->columns[leaf->steps[0].field], batch->rows, err)
                     : tarn_chunk_seal(chunk, lane, err),
               err, "column `%s`", leaf->path);
    }
    return TARN_OK;
}

static tarn_status run_lanes(tarn_parquet_group *group, const tarn_batch *batch, tarn_error *err) {
    const tarn_parquet_layout *layout = group->layout;
    group_work work = {group, batch, 0};
    size_t values = (batch ? batch->rows : group->rows) * layout->leaves.count;
    if (group->lane_count == 1 || values < FEWEST_SHARED_VALUES) return run_lane(&work, 0, err);
    return tarn_pool_run(layout->env.pool, group->lane_count, run_lane, &work, err);
}

tarn_status tarn_parquet_group_append(tarn_parquet_group *group, const tarn_batch *batch, tarn_error *err) {
    assert(!group->sealed && batch->column_count >= group->layout->schema->field_count);
    TRY(run_lanes(group, batch, err));
    group->rows += batch->rows;
    return TARN_OK;
}

tarn_status tarn_parquet_group_seal(tarn_parquet_group *group, tarn_error *err) {
    if (group->sealed || !group->rows) return TARN_OK;
    group->sealed = true;
    return run_lanes(group, NULL, err);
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
