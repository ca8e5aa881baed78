#include "commands/sink/sorted.h"

#include "core/pool.h"
#include "core/turns.h"

/* A thread holds two row groups and a piece of the sorter's, in buffers with room to grow. None can spill. */
#define GROUPS_PER_WRITER 16

/* The sorter's pieces are dealt out in stretches of about one row group. */
typedef struct {
    tarn_sink_files *files;
    tarn_sorter *sorter;
    const tarn_text_codes *codes;
    size_t id_column, stretch_count;
    atomic_size_t next_stretch;
    tarn_turns turns;
} sorted_write;

/* A stretch's first destination may continue the stretch before, and so has to wait for its turn. Its first
 * row group is set aside meanwhile, so that the thread can go on. */
typedef struct {
    sorted_write *shared;
    tarn_arena scratch;
    tarn_sorter_reader *reader;
    tarn_parquet_group *group, *set_aside;
    size_t stretch;
    tarn_destination *first, *current;
} stretch_writer;

static void stretch_writer_done(stretch_writer *w) {
    tarn_parquet_group_free(w->group);
    tarn_parquet_group_free(w->set_aside);
    tarn_sorter_reader_free(w->reader);
    tarn_arena_done(&w->scratch);
}

static bool has_set_aside(const stretch_writer *w) {
    return w->set_aside && tarn_parquet_group_rows(w->set_aside);
}

/* Waits for the earlier stretches, then writes what was set aside. If another thread has failed, order no
 * longer matters: that thread's error ends the statement. */
static tarn_status take_turn(stretch_writer *w, tarn_error *err) {
    sorted_write *shared = w->shared;
    tarn_turns_wait(&shared->turns, w->stretch);
    return has_set_aside(w) ? tarn_sink_add_group(shared->files, w->first, w->set_aside, err) : TARN_OK;
}

static tarn_status end_group(stretch_writer *w, bool ends_stretch, tarn_error *err) {
    tarn_sink_files *files = w->shared->files;
    TRY(tarn_parquet_group_seal(w->group, err));
    bool must_wait = w->current == w->first && w->stretch;
    if (must_wait && !ends_stretch && !has_set_aside(w)) {
        if (!w->set_aside) TRY(tarn_parquet_group_new(files->layout, true, &w->set_aside, err));
        tarn_parquet_group *sealed = w->group;
        w->group = w->set_aside;
        w->set_aside = sealed;
        return TARN_OK;
    }
    if (must_wait) TRY(take_turn(w, err));
    return tarn_sink_add_group(files, w->current, w->group, err);
}

static tarn_status move_to(stretch_writer *w, tarn_destination *next, tarn_error *err) {
    if (w->current && tarn_parquet_group_rows(w->group)) TRY(end_group(w, false, err));
    if (w->current != w->first) TRY(tarn_sink_finish_destination(w->shared->files, w->current, err));
    if (!w->first) w->first = next;
    w->current = next;
    return TARN_OK;
}

static tarn_status write_batch(stretch_writer *w, tarn_batch *batch, tarn_error *err) {
    const int32_t *ids = batch->columns[w->shared->id_column].data;
    tarn_arena_reset(&w->scratch);
    TRY(tarn_text_codes_decode(w->shared->codes, batch, &w->scratch, err));
    for (size_t first = 0, end; first < batch->rows; first = end) {
        if (!w->current || w->current->id != ids[first])
            TRY(move_to(w, w->shared->files->destinations.items[ids[first]], err));
        if (!tarn_parquet_group_room(w->group)) TRY(end_group(w, false, err));
        for (end = first + 1; end < batch->rows && ids[end] == ids[first];) end++;
        tarn_batch run;
        TRY(tarn_batch_slice(&w->scratch, batch, first, end - first, &run, err));
        TRY(tarn_parquet_group_append(w->group, &run, err));
    }
    return TARN_OK;
}

static tarn_status write_stretch(stretch_writer *w, tarn_error *err) {
    const sorted_write *shared = w->shared;
    if (!w->reader) TRY(tarn_sorter_reader_new(shared->sorter, &w->reader, err));
    if (!w->group) TRY(tarn_parquet_group_new(shared->files->layout, true, &w->group, err));
    size_t pieces = tarn_sorter_piece_count(shared->sorter);
    tarn_sorter_reader_set_range(w->reader, pieces * w->stretch / shared->stretch_count,
                                 pieces * (w->stretch + 1) / shared->stretch_count);
    w->first = w->current = NULL;
    for (;;) {
        tarn_batch batch = {0};
        TRY(tarn_check_cancel(shared->files->env, err));
        TRY(tarn_sorter_read(w->reader, &batch, NULL, err));
        if (!batch.rows) break;
        TRY(write_batch(w, &batch, err));
    }
    if (w->current) TRY(end_group(w, true, err));
    return take_turn(w, err);
}

static tarn_status write_stretches(void *context, UNUSED size_t index, tarn_error *err) {
    sorted_write *shared = context;
    SCOPED(stretch_writer_done) stretch_writer w = {shared, {.budget = shared->files->env->budget}};
    tarn_status status = TARN_OK;
    for (bool goes_on = true; goes_on && (w.stretch = shared->next_stretch++) < shared->stretch_count;) {
        status = write_stretch(&w, err);
        goes_on = tarn_turns_end(&shared->turns, status != TARN_OK);
    }
    return status;
}

static size_t writer_bytes(const tarn_sink_files *files, const tarn_sorter *sorter) {
    const tarn_parquet_write_options *options = tarn_parquet_layout_options(files->layout);
    return GROUPS_PER_WRITER * MIN(options->group_bytes, options->group_rows * tarn_sorter_row_bytes(sorter));
}

tarn_status tarn_sink_write_sorted(tarn_sink_files *files, tarn_sorter *sorter, const tarn_text_codes *codes,
                                   uint64_t rows, size_t id_column, tarn_error *err) {
    size_t each = writer_bytes(files, sorter);
    TRY(tarn_sorter_make_room(sorter, each, err));
    TRY(tarn_sorter_finish(sorter, err));
    size_t affordable = MAX(tarn_budget_left(files->env->budget) / each, 1);
    size_t threads = MIN(tarn_pool_threads(files->env->pool), affordable);
    /* Pieces vary in size, and a stretch just over a row group would leave a sliver. */
    size_t stretch_rows = tarn_parquet_layout_options(files->layout)->group_rows * 3 / 4;
    size_t stretches = MAX(rows / stretch_rows + 1, MIN(files->destinations.count / 4, 2 * threads));
    sorted_write shared = {files,
                           sorter,
                           codes,
                           id_column,
                           MIN(stretches, tarn_sorter_piece_count(sorter)),
                           .turns = TARN_TURNS_INITIALIZER};
    return tarn_pool_run(files->env->pool, MIN(threads, shared.stretch_count), write_stretches, &shared, err);
}
