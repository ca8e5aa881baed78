#include "exec/sort/runs.h"

#include "exec/spill/chunk.h"

#define PIECE_ROWS ((size_t)64 << 10) /* so that a piece's words, and each of its columns, stay in cache */
#define CHUNKS_IN_SHARE 512
#define MIN_CHUNK_BYTES ((size_t)16 << 10)
/* A piece reads a chunk of each run only to use a part of it, so on disk it takes several for each run. */
#define DISK_CHUNKS_PER_RUN 3
#define NO_CHUNK UINT32_MAX

static tarn_status push_number(tarn_buffer *numbers, size_t number, tarn_error *err) {
    return tarn_buffer_append(numbers, &(uint32_t){(uint32_t)number}, sizeof(uint32_t), err);
}

static tarn_status init_fences(tarn_rows *fences, const tarn_sort_shape *shape, tarn_error *err) {
    return tarn_rows_init(fences, shape->key_types, shape->ordering.count, shape->query->env.budget, err);
}

tarn_status tarn_runs_init(tarn_runs *runs, const tarn_sort_shape *shape, tarn_error *err) {
    *runs = (tarn_runs){.shape = shape, .starts.budget = shape->query->env.budget};
    TRY(init_fences(&runs->fences, shape, err));
    TRY(push_number(&runs->starts, 0, err));
    return tarn_spool_new(shape->query, shape->plan, shape->types, shape->column_count, 1, &runs->spool, err);
}

void tarn_runs_done(tarn_runs *runs) {
    tarn_spool_free(TAKE(runs->spool));
    tarn_rows_done(&runs->fences);
    tarn_buffer_done(&runs->starts);
}

size_t tarn_runs_count(const tarn_runs *runs) {
    return runs->starts.size / sizeof(uint32_t) - 1;
}

static size_t chunks_in_share(const tarn_runs *runs) {
    tarn_spool_size size = tarn_spool_total_size(runs->spool);
    size_t bytes_to_sort = size.bytes + size.rows * TARN_ORDER_BYTES_PER_ROW;
    return tarn_thread_share(runs->shape->query) / (bytes_to_sort / MAX(size.chunks, 1) + 1);
}

size_t tarn_runs_fan_in(const tarn_runs *runs) {
    size_t fan_in = chunks_in_share(runs) / DISK_CHUNKS_PER_RUN;
    return MAX(fan_in, 4);
}

/* ---- Writing ---- */

tarn_status tarn_run_writer_init(tarn_run_writer *writer, tarn_runs *runs, tarn_error *err) {
    *writer = (tarn_run_writer){.runs = runs, .ends.budget = runs->starts.budget};
    TRY(init_fences(&writer->fences, runs->shape, err));
    return tarn_spool_open(runs->spool, &writer->writer, err);
}

void tarn_run_writer_done(tarn_run_writer *writer) {
    tarn_rows_done(&writer->fences);
    tarn_buffer_done(&writer->ends);
}

tarn_status tarn_run_writer_add(tarn_run_writer *writer, const tarn_batch *batch, const uint32_t *order,
                                tarn_error *err) {
    const tarn_sort_shape *shape = writer->runs->shape;
    if (!batch->rows) return TARN_OK;
    size_t sample = MIN(batch->rows, 256), row_bytes = tarn_batch_bytes(batch, NULL, sample) / sample + 1;
    size_t chunk_bytes = tarn_thread_share(shape->query) / CHUNKS_IN_SHARE;
    size_t chunk_rows = MIN(MAX(chunk_bytes, MIN_CHUNK_BYTES) / row_bytes + 1, TARN_BATCH_ROWS);
    for (size_t first = 0; first < batch->rows; first += chunk_rows) {
        TRY(tarn_spool_append_chunk(writer->writer, 0, batch, order + first,
                                    MIN(chunk_rows, batch->rows - first), err));
        for (size_t k = 0; k < shape->ordering.count; k++)
            TRY(tarn_column_append_row(&writer->fences.columns[k],
                                       &batch->columns[shape->ordering.items[k].column], order[first], err));
        writer->fences.rows++;
    }
    return TARN_OK;
}

tarn_status tarn_run_writer_end_run(tarn_run_writer *writer, tarn_error *err) {
    return push_number(&writer->ends, writer->fences.rows, err);
}

tarn_status tarn_run_writer_close(tarn_run_writer *writer, tarn_error *err) {
    tarn_runs *runs = writer->runs;
    const uint32_t *ends = (const uint32_t *)writer->ends.data;
    for (size_t r = 0; r < writer->ends.size / sizeof *ends; r++)
        TRY(push_number(&runs->starts, runs->fences.rows + ends[r], err));
    tarn_batch fences = tarn_rows_batch(&writer->fences);
    TRY(tarn_rows_append(&runs->fences, &fences, NULL, fences.rows, err));
    return tarn_spool_close(TAKE(writer->writer), err);
}

/* ---- Merging ---- */

static size_t chunks_per_piece(const tarn_runs *runs, size_t run_count) {
    tarn_spool_size size = tarn_spool_total_size(runs->spool);
    size_t cached = PIECE_ROWS * size.chunks / MAX(size.rows, 1), fitting = chunks_in_share(runs);
    size_t for_runs = size.held_bytes < size.bytes ? run_count * DISK_CHUNKS_PER_RUN : run_count / 8;
    return MAX(MIN(cached, fitting), for_runs) + 1;
}

/* The run, among `count` from `starts` on, that holds a chunk. */
static size_t run_of(const uint32_t *starts, size_t count, uint32_t chunk) {
    size_t low = 0;
    while (count > 1) {
        size_t half = count / 2;
        if (starts[low + half] <= chunk) low += half;
        count -= half;
    }
    return low;
}

tarn_status tarn_merge_init(tarn_merge *merge, const tarn_runs *runs, const tarn_batch *fences,
                            size_t first_run, size_t run_count, tarn_error *err) {
    const tarn_env *env = &runs->shape->query->env;
    const uint32_t *starts = (const uint32_t *)runs->starts.data + first_run;
    size_t chunk_count = starts[run_count] - starts[0], stride = chunks_per_piece(runs, run_count);
    *merge = (tarn_merge){runs, first_run, run_count, (chunk_count + stride - 1) / stride, *fences};

    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    tarn_batch own_fences;
    uint32_t *order;
    TRY(tarn_batch_slice(&arena, fences, starts[0], chunk_count, &own_fences, err));
    NEW_RAW(order, chunk_count + 1, &arena, err);
    TRY(tarn_order_rows(env, &own_fences, runs->shape->fence_ordering, order, err));

    size_t width = run_count + 1;
    TRY(tarn_buffer_alloc(env->budget, (merge->piece_count + 1) * width * sizeof(uint32_t), &merge->cuts,
                          err));
    uint32_t *cut = (uint32_t *)merge->cuts.data;
    memcpy(cut, starts, run_count * sizeof *cut);
    cut[run_count] = NO_CHUNK;
    for (size_t passed = 0; passed < chunk_count;) {
        cut = memcpy(cut + width, cut, width * sizeof *cut);
        for (size_t end = MIN(passed + stride, chunk_count); passed < end; passed++)
            cut[run_of(starts, run_count, starts[0] + order[passed])]++;
        cut[run_count] = passed < chunk_count ? starts[0] + order[passed] : NO_CHUNK;
    }
    return TARN_OK;
}

void tarn_merge_done(tarn_merge *merge) {
    tarn_buffer_done(&merge->cuts);
}

/* How many rows of a chunk come before the fence of another. `keys` has room for the key columns. */
static size_t rows_before(const tarn_merge *merge, const tarn_batch *rows, uint32_t chunk, uint32_t fence,
                          tarn_vector *keys) {
    const tarn_sort_shape *shape = merge->runs->shape;
    if (fence == NO_CHUNK) return rows->rows;
    for (size_t k = 0; k < shape->ordering.count; k++)
        keys[k] = rows->columns[shape->ordering.items[k].column];
    size_t low = 0, high = rows->rows;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = tarn_order_compare(shape->fence_ordering, keys, middle, merge->fences.columns, fence);
        if (order < 0 || (order == 0 && chunk < fence))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static tarn_status load_run(const tarn_merge *merge, size_t piece, size_t run, tarn_arena *arena,
                            tarn_rows *out, tarn_error *err) {
    const uint32_t *from = (const uint32_t *)merge->cuts.data + piece * (merge->run_count + 1);
    const uint32_t *to = from + merge->run_count + 1;
    /* The last chunk that starts before the piece may reach into it. */
    bool reaches_in = from[run] > ((const uint32_t *)merge->runs->starts.data)[merge->first_run + run];
    for (uint32_t chunk = from[run] - reaches_in; chunk < to[run]; chunk++) {
        tarn_arena_reset(arena);
        tarn_batch rows;
        tarn_vector *keys;
        NEW_RAW(keys, merge->fences.column_count + 1, arena, err);
        TRY(tarn_spool_read(merge->runs->spool, 0, chunk, arena, &rows, err));
        size_t first = chunk < from[run] ? rows_before(merge, &rows, chunk, from[merge->run_count], keys) : 0;
        size_t end =
            chunk + 1 == to[run] ? rows_before(merge, &rows, chunk, to[merge->run_count], keys) : rows.rows;
        if (first == end) continue;
        TRY(tarn_batch_slice(arena, &rows, first, end - first, &rows, err));
        for (size_t c = 0; c < out->column_count; c++)
            TRY(tarn_column_append_present(&out->columns[c], out->rows, &rows.columns[c], rows.rows, err));
        out->rows += rows.rows;
    }
    return TARN_OK;
}

/* Radix sorting the runs' parts, whose keys span a narrow range, is quicker than merging them by
 * comparison. */
tarn_status tarn_merge_piece(const tarn_merge *merge, size_t piece, tarn_ordered_rows *out, tarn_error *err) {
    const tarn_sort_shape *shape = merge->runs->shape;
    const tarn_env *env = &shape->query->env;
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    if (!out->rows.columns)
        TRY(tarn_rows_init(&out->rows, shape->types, shape->column_count, env->budget, err));
    tarn_rows_clear(&out->rows);
    size_t runs_with_rows = 0;
    for (size_t run = 0; run < merge->run_count; run++) {
        size_t before = out->rows.rows;
        TRY(tarn_check_cancel(env, err));
        TRY(load_run(merge, piece, run, &arena, &out->rows, err));
        runs_with_rows += out->rows.rows > before;
    }
    return tarn_ordered_rows_sort(out, env, runs_with_rows > 1 ? shape->ordering : (tarn_ordering){0}, err);
}

tarn_status tarn_column_append_present(tarn_column *column, size_t rows, const tarn_vector *v, size_t count,
                                       tarn_error *err) {
    if (tarn_vector_is_absent(v))
        return column->rows ? tarn_column_append_nulls(column, count, err) : TARN_OK;
    TRY(tarn_column_append_nulls(column, rows - column->rows, err));
    return tarn_column_append(column, v, NULL, count, err);
}

tarn_status tarn_ordered_rows_sort(tarn_ordered_rows *rows, const tarn_env *env, tarn_ordering ordering,
                                   tarn_error *err) {
    rows->batch = tarn_rows_batch(&rows->rows);
    for (size_t c = 0; c < rows->batch.column_count; c++)
        if (rows->rows.columns[c].rows < rows->batch.rows) rows->batch.columns[c] = tarn_absent_vector();
    rows->order.budget = env->budget;
    TRY(tarn_buffer_reserve(&rows->order, rows->batch.rows * sizeof(uint32_t), err));
    return tarn_order_rows(env, &rows->batch, ordering, (uint32_t *)rows->order.data, err);
}

void tarn_ordered_rows_done(tarn_ordered_rows *rows) {
    tarn_rows_done(&rows->rows);
    tarn_buffer_done(&rows->order);
    rows->batch = (tarn_batch){0};
}
