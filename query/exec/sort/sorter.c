/* Each input sorts its rows into runs that start at the size of the cache and grow with the input. The same
 * merge serves whether the runs stayed in memory or spilled. */
#include "exec/sort/sorter.h"

#include <pthread.h>

#include "core/pool.h"
#include "exec/operator.h"
#include "exec/sort/runs.h"
#include "exec/spill/chunk.h"

#define FIRST_RUN_ROWS ((size_t)64 << 10)
#define MAX_RUN_ROWS ((size_t)16 << 20)

struct tarn_sorter {
    tarn_arena arena;
    size_t column_count;
    tarn_ordering ordering;
    /* Unless every column is a key, the shape has one more column and key: the morsel, which settles ties
     * between the runs of different inputs. */
    tarn_sort_shape shape;
    pthread_mutex_t lock; /* for `runs` and `inputs` */
    tarn_runs runs;
    tarn_sorter_input *inputs;
    tarn_merge merge;
    atomic_size_t next_piece;
};

struct tarn_sorter_input {
    tarn_sorter *sorter;
    tarn_sorter_input *next;
    tarn_ordered_rows pending;
    size_t pending_bytes;
    uint64_t rows_added;
    tarn_run_writer writer;
};

struct tarn_sorter_reader {
    tarn_sorter *sorter;
    tarn_ordered_rows rows;
    size_t piece, position;
    size_t next_piece, end_piece; /* of its own range; an end of 0 for none */
    tarn_arena scratch;
};

static tarn_status set_shape(tarn_sorter *sorter, const tarn_type *const *types, tarn_ordering ordering,
                             tarn_error *err) {
    tarn_sort_shape *shape = &sorter->shape;
    size_t key_count = ordering.count, payload_count = sorter->column_count;
    tarn_sort_column *keys, *fence_keys;
    bool *is_key;
    NEW(is_key, sorter->column_count + 1, &sorter->arena, err);
    NEW(keys, key_count + 1, &sorter->arena, err);
    NEW(fence_keys, key_count + 1, &sorter->arena, err);
    NEW(shape->types, sorter->column_count + 1, &sorter->arena, err);
    NEW(shape->key_types, key_count + 1, &sorter->arena, err);
    for (size_t c = 0; c < sorter->column_count; c++) shape->types[shape->column_count++] = types[c];
    for (size_t k = 0; k < key_count; k++) {
        keys[k] = ordering.items[k];
        payload_count -= !is_key[keys[k].column];
        is_key[keys[k].column] = true;
    }
    if (payload_count && !ordering.parts_inputs) {
        keys[key_count++].column = (uint32_t)shape->column_count;
        shape->types[shape->column_count++] = tarn_type_of(TARN_INT);
    }
    for (uint32_t k = 0; k < key_count; k++) {
        fence_keys[k] = (tarn_sort_column){k, keys[k].descending, keys[k].nulls_first};
        shape->key_types[k] = shape->types[keys[k].column];
    }
    sorter->ordering = (tarn_ordering){keys, ordering.count};
    shape->ordering = (tarn_ordering){keys, key_count};
    shape->fence_ordering = (tarn_ordering){fence_keys, key_count};
    return tarn_runs_init(&sorter->runs, shape, err);
}

tarn_status tarn_sorter_new(const tarn_query *q, const tarn_plan *plan, const tarn_type *const *types,
                            size_t column_count, tarn_ordering ordering, tarn_sorter **out, tarn_error *err) {
    tarn_sorter *sorter;
    TRY_ALLOC(sorter = tarn_object_alloc(q->env.budget, sizeof *sorter), err);
    *sorter = (tarn_sorter){
        {.budget = q->env.budget}, column_count, .shape = {q, plan}, .lock = PTHREAD_MUTEX_INITIALIZER};
    tarn_status status = set_shape(sorter, types, ordering, err);
    if (status)
        tarn_sorter_free(sorter);
    else
        *out = sorter;
    return status;
}

void tarn_sorter_free(tarn_sorter *sorter) {
    if (!sorter) return;
    for (tarn_sorter_input *input = sorter->inputs, *next; input; input = next) {
        next = input->next;
        tarn_ordered_rows_done(&input->pending);
        tarn_run_writer_done(&input->writer);
        tarn_object_free(input);
    }
    tarn_merge_done(&sorter->merge);
    tarn_runs_done(&sorter->runs);
    tarn_arena_done(&sorter->arena);
    tarn_object_free(sorter);
}

/* ---- Making runs ---- */

tarn_status tarn_sorter_open(tarn_sorter *sorter, tarn_sorter_input **out, tarn_error *err) {
    tarn_sorter_input *input;
    TRY_ALLOC(input = tarn_object_alloc(sorter->arena.budget, sizeof *input), err);
    input->sorter = sorter;
    pthread_mutex_lock(&sorter->lock);
    input->next = sorter->inputs;
    *out = sorter->inputs = input;
    pthread_mutex_unlock(&sorter->lock);
    return tarn_run_writer_init(&input->writer, &sorter->runs, err);
}

static tarn_status write_run(tarn_sorter_input *input, tarn_error *err) {
    tarn_ordered_rows *pending = &input->pending;
    if (!pending->rows.rows) return TARN_OK;
    TRY(tarn_ordered_rows_sort(pending, &input->sorter->shape.query->env, input->sorter->ordering, err));
    TRY(tarn_run_writer_add(&input->writer, &pending->batch, (const uint32_t *)pending->order.data, err));
    tarn_rows_clear(&pending->rows);
    input->pending_bytes = 0;
    return tarn_run_writer_end_run(&input->writer, err);
}

tarn_status tarn_sorter_add(tarn_sorter_input *input, const tarn_batch *batch, uint64_t morsel,
                            tarn_error *err) {
    const tarn_sorter *sorter = input->sorter;
    const tarn_sort_shape *shape = &sorter->shape;
    tarn_rows *rows = &input->pending.rows;
    if (!rows->columns)
        TRY(tarn_rows_init(rows, shape->types, shape->column_count, sorter->arena.budget, err));
    for (size_t c = 0; c < shape->column_count; c++) {
        int32_t number = (int32_t)MIN(morsel, INT32_MAX);
        tarn_vector morsels = {shape->types[c], TARN_CONSTANT, 1, &number};
        const tarn_vector *v = c < sorter->column_count ? &batch->columns[c] : &morsels;
        TRY(tarn_column_append_present(&rows->columns[c], rows->rows, v, batch->rows, err));
    }
    rows->rows += batch->rows;
    input->rows_added += batch->rows;
    input->pending_bytes +=
        tarn_batch_bytes(batch, NULL, batch->rows) + batch->rows * TARN_ORDER_BYTES_PER_ROW;

    size_t share = tarn_thread_share(shape->query);
    if (input->pending_bytes >= share / 4 && tarn_memory_is_short(shape->query))
        return tarn_sorter_spill(input, err);
    size_t run_rows = MIN(FIRST_RUN_ROWS + input->rows_added / 64, MAX_RUN_ROWS);
    return rows->rows >= run_rows || input->pending_bytes >= share ? write_run(input, err) : TARN_OK;
}

tarn_status tarn_sorter_spill(tarn_sorter_input *input, tarn_error *err) {
    tarn_sorter *sorter = input->sorter;
    pthread_mutex_lock(&sorter->lock);
    tarn_status status = tarn_spool_spill(sorter->runs.spool, err);
    pthread_mutex_unlock(&sorter->lock);
    TRY(status);
    TRY(tarn_spool_writer_spill(input->writer.writer, err));
    TRY(write_run(input, err));
    tarn_ordered_rows_done(&input->pending);
    return tarn_spool_writer_spill(input->writer.writer, err);
}

tarn_status tarn_sorter_close(tarn_sorter_input *input, tarn_error *err) {
    TRY(write_run(input, err));
    tarn_ordered_rows_done(&input->pending);
    pthread_mutex_lock(&input->sorter->lock);
    tarn_status status = tarn_run_writer_close(&input->writer, err);
    pthread_mutex_unlock(&input->sorter->lock);
    tarn_run_writer_done(&input->writer);
    return status;
}

/* ---- Merging runs into fewer, when there are too many to read at once ---- */

typedef struct {
    const tarn_runs *from;
    tarn_batch fences;
    size_t fan_in, group_count;
    tarn_runs to;
    tarn_run_writer *writers; /* one for each group */
} merge_pass;

static void merge_pass_done(merge_pass *pass) {
    for (size_t g = 0; pass->writers && g < pass->group_count; g++) tarn_run_writer_done(&pass->writers[g]);
    tarn_object_free(pass->writers);
    tarn_runs_done(&pass->to);
}

static tarn_status merge_group(void *context, size_t group, tarn_error *err) {
    merge_pass *pass = context;
    SCOPED(tarn_merge_done) tarn_merge merge = {0};
    SCOPED(tarn_ordered_rows_done) tarn_ordered_rows rows = {0};
    tarn_run_writer *writer = &pass->writers[group];
    size_t first = group * pass->fan_in, left = tarn_runs_count(pass->from) - first;
    TRY(tarn_merge_init(&merge, pass->from, &pass->fences, first, MIN(left, pass->fan_in), err));
    TRY(tarn_run_writer_init(writer, &pass->to, err));
    for (size_t piece = 0; piece < merge.piece_count; piece++) {
        TRY(tarn_merge_piece(&merge, piece, &rows, err));
        TRY(tarn_run_writer_add(writer, &rows.batch, (const uint32_t *)rows.order.data, err));
    }
    TRY(tarn_spool_writer_spill(writer->writer, err));
    return tarn_run_writer_end_run(writer, err);
}

static tarn_status reduce_runs(tarn_sorter *sorter, size_t fan_in, tarn_error *err) {
    size_t run_count = tarn_runs_count(&sorter->runs);
    SCOPED(merge_pass_done)
    merge_pass pass = {&sorter->runs, tarn_rows_batch(&sorter->runs.fences), fan_in,
                       (run_count + fan_in - 1) / fan_in};
    TRY(tarn_runs_init(&pass.to, &sorter->shape, err));
    TRY_ALLOC(pass.writers = tarn_object_alloc(sorter->arena.budget, pass.group_count * sizeof *pass.writers),
              err);
    TRY(tarn_pool_run(sorter->shape.query->env.pool, pass.group_count, merge_group, &pass, err));
    for (size_t g = 0; g < pass.group_count; g++) TRY(tarn_run_writer_close(&pass.writers[g], err));
    tarn_runs merged = pass.to;
    pass.to = sorter->runs;
    sorter->runs = merged;
    if (sorter->shape.plan)
        tarn_profile_note(sorter->shape.plan, "merged %zu runs into %zu first", run_count, pass.group_count);
    return TARN_OK;
}

size_t tarn_sorter_row_bytes(const tarn_sorter *sorter) {
    tarn_spool_size size = tarn_spool_total_size(sorter->runs.spool);
    return size.bytes / MAX(size.rows, 1) + 1;
}

tarn_status tarn_sorter_make_room(tarn_sorter *sorter, size_t bytes, tarn_error *err) {
    bool has_room = tarn_budget_left(sorter->arena.budget) >= bytes;
    return has_room ? TARN_OK : tarn_spool_spill(sorter->runs.spool, err);
}

tarn_status tarn_sorter_finish(tarn_sorter *sorter, tarn_error *err) {
    tarn_runs *runs = &sorter->runs;
    /* The readers need room, and so do the operators that they feed. */
    if (tarn_memory_is_short(sorter->shape.query)) TRY(tarn_spool_spill(runs->spool, err));
    if (sorter->shape.plan) tarn_profile_count(sorter->shape.plan, "sorted runs", tarn_runs_count(runs));
    tarn_spool_size size = tarn_spool_total_size(runs->spool);
    for (size_t fan_in;
         size.held_bytes < size.bytes && tarn_runs_count(runs) > (fan_in = tarn_runs_fan_in(runs));)
        TRY(reduce_runs(sorter, fan_in, err));
    tarn_batch fences = tarn_rows_batch(&runs->fences);
    return tarn_merge_init(&sorter->merge, runs, &fences, 0, tarn_runs_count(runs), err);
}

/* ---- Reading ---- */

size_t tarn_sorter_piece_count(const tarn_sorter *sorter) {
    return sorter->merge.piece_count;
}

tarn_status tarn_sorter_reader_new(tarn_sorter *sorter, tarn_sorter_reader **out, tarn_error *err) {
    TRY_ALLOC(*out = tarn_object_alloc(sorter->arena.budget, sizeof **out), err);
    **out = (tarn_sorter_reader){.sorter = sorter, .scratch.budget = sorter->arena.budget};
    return TARN_OK;
}

void tarn_sorter_reader_free(tarn_sorter_reader *reader) {
    if (!reader) return;
    tarn_ordered_rows_done(&reader->rows);
    tarn_arena_done(&reader->scratch);
    tarn_object_free(reader);
}

void tarn_sorter_reader_set_range(tarn_sorter_reader *reader, size_t first_piece, size_t end_piece) {
    reader->next_piece = first_piece;
    reader->end_piece = end_piece;
}

tarn_status tarn_sorter_read(tarn_sorter_reader *reader, tarn_batch *out, uint64_t *piece, tarn_error *err) {
    tarn_sorter *sorter = reader->sorter;
    while (reader->position == reader->rows.batch.rows) {
        out->rows = 0;
        reader->piece = reader->end_piece ? reader->next_piece++ : atomic_fetch_add(&sorter->next_piece, 1);
        if (reader->piece >= (reader->end_piece ? reader->end_piece : sorter->merge.piece_count))
            return TARN_OK;
        TRY(tarn_merge_piece(&sorter->merge, reader->piece, &reader->rows, err));
        reader->position = 0;
    }
    if (piece) *piece = reader->piece;
    tarn_batch rows = reader->rows.batch;
    rows.column_count = sorter->column_count;
    size_t first = reader->position, count = MIN(rows.rows - first, TARN_BATCH_ROWS);
    reader->position += count;
    tarn_arena_reset(&reader->scratch);
    return tarn_batch_select(&reader->scratch, &rows, (const uint32_t *)reader->rows.order.data + first,
                             count, out, err);
}
