/* Each thread encodes the rows of its busiest destinations as they come, in a limited number of streams. All
 * other rows wait in a sorter, which can spill, and are written at the end, one destination after another. So
 * threads leave no small files, and memory does not grow with the number of partitions. */
#include "commands/sink/operator.h"

#include "commands/sink/router.h"
#include "commands/sink/sorted.h"
#include "core/column.h"
#include "exec/spill/spool.h"

#define MOST_STREAMS 128
#define STREAM_BYTES ((size_t)4 << 20) /* a guess at what one takes, and at what each column adds */
#define STREAM_BYTES_PER_COLUMN ((size_t)512 << 10)
/* A stream holds rows back until they are worth a row group of their own. */
#define WORTHWHILE_ROWS 16384
#define WORTHWHILE_BYTES ((size_t)8 << 20)
/* A destination with fewer rows in a batch gets no stream, and one unused for so many batches may lose it. */
#define FEWEST_STREAMED_ROWS 12
#define IDLE_BATCHES 32

typedef struct {
    tarn_sink_files files;
    tarn_text_codes codes;
    tarn_sorter *sorter;
    atomic_ullong sorted_rows;
} sink_shared;

typedef struct {
    tarn_destination *destination; /* NULL if the stream is free */
    uint32_t key;
    tarn_rows held;
    bool is_encoding;
    tarn_parquet_group *group;
    uint64_t last_batch, last_morsel;
    bool has_gaps; /* the group's morsels are not consecutive */
} stream;

typedef struct {
    stream *stream;
    uint32_t rows, next; /* in the present batch: the key's rows, and where its next pick goes */
} key_state;

typedef struct {
    tarn_router router;
    tarn_text_coder coder;
    tarn_sorter_input *input;
    TARN_LIST(key_state) keys;
    stream *streams;
    size_t stream_count;
    uint64_t batches, sorted_rows, spilled_rows;
} sink_local;

static const tarn_sink_settings *settings_of(const tarn_task *task) {
    return task->plan->custom.state;
}

static tarn_status start(tarn_task *task) {
    const tarn_sink_settings *settings = settings_of(task);
    sink_shared *shared = task->shared;
    shared->files =
        (tarn_sink_files){&task->query->env,        settings->txn,          settings->layout,
                          settings->request,        settings->target_bytes, {.budget = task->budget},
                          PTHREAD_MUTEX_INITIALIZER};
    TRY(tarn_text_codes_init(&shared->codes, task->budget, settings->types.items, settings->types.count,
                             settings->ordering, tarn_thread_share(task->query) / 4, task->err));
    return tarn_sorter_new(task->query, task->plan, shared->codes.types.items, shared->codes.types.count,
                           settings->ordering, &shared->sorter, task->err);
}

static tarn_status open_thread(tarn_task *task) {
    const tarn_sink_settings *settings = settings_of(task);
    sink_shared *shared = task->shared;
    sink_local *local = task->local;
    TRY(tarn_router_init(&local->router, &shared->files, settings->has_parts, task->arena, task->err));
    size_t affordable = task->budget->limit / 3 / task->threads /
                        (STREAM_BYTES + settings->types.count * STREAM_BYTES_PER_COLUMN);
    size_t count = settings->sorts             ? 0
                   : local->router.level_count ? MAX(MIN(affordable, MOST_STREAMS), 1)
                                               : 1;
    NEW(local->streams, count, task->arena, task->err);
    local->stream_count = count;
    TRY(tarn_text_coder_init(&local->coder, &shared->codes, task->err));
    return tarn_sorter_open(shared->sorter, &local->input, task->err);
}

static tarn_status add_to_sorter(tarn_task *task, const tarn_batch *rows) {
    sink_local *local = task->local;
    local->sorted_rows += rows->rows;
    tarn_batch coded;
    TRY(tarn_text_coder_encode(&local->coder, rows, &coded, task->err));
    return tarn_sorter_add(local->input, &coded, 0, task->err);
}

static tarn_status end_group(tarn_task *task, stream *s) {
    s->has_gaps = false;
    return tarn_sink_add_group(&((sink_shared *)task->shared)->files, s->destination, s->group, task->err);
}

/* Passes on what the stream has, and frees it for another destination. */
static tarn_status close_stream(tarn_task *task, stream *s) {
    if (!s->destination) return TARN_OK;
    if (s->is_encoding) TRY(end_group(task, s));
    if (s->held.rows) {
        tarn_batch held = tarn_rows_batch(&s->held);
        TRY(add_to_sorter(task, &held));
        tarn_rows_clear(&s->held);
    }
    ((sink_local *)task->local)->keys.items[s->key].stream = NULL;
    s->destination = NULL;
    s->is_encoding = false;
    return TARN_OK;
}

static void stream_done(stream *s) {
    tarn_rows_done(&s->held);
    tarn_parquet_group_free(s->group);
    *s = (stream){0};
}

/* Gives the key a free or idle stream, if there is one. */
static tarn_status find_stream(tarn_task *task, uint32_t key) {
    sink_local *local = task->local;
    stream *chosen = NULL;
    for (stream *s = local->streams; s < local->streams + local->stream_count; s++) {
        bool is_idle = s->destination && s->last_batch + IDLE_BATCHES < local->batches;
        if ((is_idle && !local->keys.items[s->key].rows) || (!s->destination && !chosen)) chosen = s;
    }
    if (!chosen) return TARN_OK;
    TRY(close_stream(task, chosen));
    chosen->destination = local->router.destinations.items[key];
    chosen->key = key;
    local->keys.items[key].stream = chosen;
    return TARN_OK;
}

static tarn_status hold_rows(tarn_task *task, stream *s, const tarn_batch *rows) {
    const tarn_sink_settings *settings = settings_of(task);
    if (!s->held.columns)
        TRY(tarn_rows_init(&s->held, settings->types.items, settings->types.count, task->budget, task->err));
    TRY(tarn_rows_append(&s->held, rows, NULL, rows->rows, task->err));
    const tarn_parquet_write_options *options = tarn_parquet_layout_options(settings->layout);
    if (s->held.rows < MIN(WORTHWHILE_ROWS, options->group_rows) &&
        tarn_rows_bytes(&s->held) < MIN(WORTHWHILE_BYTES, options->group_bytes))
        return TARN_OK;

    if (!s->group) TRY(tarn_parquet_group_new(settings->layout, false, &s->group, task->err));
    tarn_batch held = tarn_rows_batch(&s->held);
    TRY(tarn_parquet_group_append(s->group, &held, task->err));
    tarn_rows_done(&s->held);
    s->held = (tarn_rows){0};
    s->is_encoding = true;
    return TARN_OK;
}

static tarn_status stream_rows(tarn_task *task, stream *s, const tarn_batch *rows) {
    bool jumps = *task->morsel > s->last_morsel + 1;
    s->last_morsel = *task->morsel;
    s->last_batch = ((sink_local *)task->local)->batches;
    if (!s->is_encoding) return hold_rows(task, s, rows);

    /* A group that covers one stretch of the input keeps any order that the input has in its bounds. */
    size_t filled = tarn_parquet_group_rows(s->group);
    bool is_worth_ending = filled >= tarn_parquet_layout_options(settings_of(task)->layout)->group_rows / 3;
    if (!tarn_parquet_group_room(s->group) || (jumps && !s->has_gaps && is_worth_ending))
        TRY(end_group(task, s));
    else
        s->has_gaps |= jumps && filled;
    return tarn_parquet_group_append(s->group, rows, task->err);
}

static tarn_status check_not_null(const tarn_type *schema, const tarn_batch *in, tarn_error *err) {
    for (size_t i = 0; i < schema->field_count; i++)
        for (size_t row = 0; schema->fields[i].not_null && in->columns[i].nulls && row < in->rows; row++)
            if (tarn_vector_is_null(&in->columns[i], row))
                return tarn_fail(err, TARN_INVALID, "DELTA_NOT_NULL_CONSTRAINT_VIOLATED",
                                 "column `%s` is NOT NULL, and a row has no value for it",
                                 schema->fields[i].name);
    return TARN_OK;
}

/* Makes the operator's own kind of rows. */
static tarn_status arrange(tarn_task *task, const tarn_batch *in, const uint32_t *keys, tarn_batch *out) {
    const tarn_sink_settings *settings = settings_of(task);
    tarn_destination *const *destinations = ((sink_local *)task->local)->router.destinations.items;
    size_t count = settings->sources.count;
    *out = (tarn_batch){in->rows, count + 2};
    int32_t *ids;
    NEW(out->columns, count + 2, task->scratch, task->err);
    NEW_RAW(ids, in->rows, task->scratch, task->err);
    for (size_t row = 0; row < in->rows; row++) ids[row] = destinations[keys[row]]->id;
    for (size_t i = 0; i < count; i++) out->columns[i] = in->columns[settings->sources.items[i]];
    out->columns[count] = (tarn_vector){settings->types.items[count], TARN_FLAT, (uint32_t)in->rows, ids};
    return tarn_vector_constant(task->scratch, settings->types.items[count + 1],
                                &(tarn_value){.integer = MIN(*task->morsel, INT32_MAX)},
                                &out->columns[count + 1], task->err);
}

/* Some of the rows, without copying values: a flat vector becomes the dictionary of its picks. */
static tarn_status pick_rows(tarn_task *task, const tarn_batch *rows, const uint32_t *picks, size_t count,
                             tarn_batch *out) {
    *out = *rows;
    if (count == rows->rows) return TARN_OK;
    out->rows = count;
    NEW_RAW(out->columns, rows->column_count, task->scratch, task->err);
    for (size_t i = 0; i < rows->column_count; i++) {
        tarn_vector *v = &out->columns[i];
        *v = rows->columns[i];
        if (v->shape == TARN_FLAT) {
            v->shape = TARN_DICTIONARY;
            v->codes = picks;
            v->dictionary_id = 0;
        } else {
            TRY(tarn_vector_select(task->scratch, v, picks, count, v, task->err));
        }
    }
    return TARN_OK;
}

/* Counts each key's rows, and lists the keys that have any. */
static tarn_status count_keys(tarn_task *task, const uint32_t *keys, size_t rows, uint32_t *present,
                              size_t *count) {
    sink_local *local = task->local;
    while (local->keys.count < local->router.destinations.count)
        PUSH(local->keys, task->arena, task->err, (key_state){0});
    key_state *states = local->keys.items;
    *count = 0;
    if (local->keys.count == 1) {
        states[0].rows = (uint32_t)rows;
        present[(*count)++] = 0;
        return TARN_OK;
    }
    for (size_t row = 0; row < rows; row++)
        if (!states[keys[row]].rows++) present[(*count)++] = keys[row];
    return TARN_OK;
}

static tarn_status distribute(tarn_task *task, const tarn_batch *rows, const uint32_t *keys) {
    sink_local *local = task->local;
    uint32_t *present, *picks, streamed = 0;
    size_t present_count;
    NEW_RAW(present, rows->rows, task->scratch, task->err);
    NEW_RAW(picks, rows->rows, task->scratch, task->err);
    TRY(count_keys(task, keys, rows->rows, present, &present_count));
    key_state *states = local->keys.items;
    for (size_t i = 0; i < present_count; i++) {
        key_state *state = &states[present[i]];
        if (!state->stream && state->rows >= FEWEST_STREAMED_ROWS) TRY(find_stream(task, present[i]));
        state->next = streamed;
        if (state->stream) streamed += state->rows;
    }
    for (uint32_t row = 0, others = streamed; present_count > 1 && row < rows->rows; row++)
        picks[states[keys[row]].stream ? states[keys[row]].next++ : others++] = row;

    tarn_batch part;
    for (size_t i = 0, first = 0; i < present_count; i++) {
        key_state *state = &states[present[i]];
        if (state->stream) {
            TRY(pick_rows(task, rows, picks + first, state->rows, &part));
            TRY(stream_rows(task, state->stream, &part));
            first += state->rows;
        }
        state->rows = 0;
    }
    if (streamed == rows->rows) return TARN_OK;
    TRY(pick_rows(task, rows, picks + streamed, rows->rows - streamed, &part));
    return add_to_sorter(task, &part);
}

static tarn_status sink(tarn_task *task, const tarn_batch *in, UNUSED tarn_flow *flow) {
    sink_local *local = task->local;
    local->batches++;
    TRY(check_not_null(local->router.metadata->schema, in, task->err));
    uint32_t *keys;
    NEW_RAW(keys, in->rows, task->scratch, task->err);
    TRY(tarn_router_route(&local->router, in, task->scratch, keys, task->err));
    tarn_batch rows;
    TRY(arrange(task, in, keys, &rows));
    return local->stream_count ? distribute(task, &rows, keys) : add_to_sorter(task, &rows);
}

/* Gives up half of the streams for good, but never the last. */
static tarn_status spill(tarn_task *task) {
    sink_local *local = task->local;
    for (size_t kept = (local->stream_count + 1) / 2; local->stream_count > kept; local->stream_count--) {
        TRY(close_stream(task, &local->streams[local->stream_count - 1]));
        stream_done(&local->streams[local->stream_count - 1]);
    }
    /* Where another operator keeps memory short, this is called after every batch. */
    if (local->sorted_rows < local->spilled_rows + WORTHWHILE_ROWS) return TARN_OK;
    local->spilled_rows = local->sorted_rows;
    return tarn_sorter_spill(local->input, task->err);
}

static tarn_status combine(tarn_task *task) {
    sink_local *local = task->local;
    for (size_t i = 0; i < local->stream_count; i++) {
        TRY(close_stream(task, &local->streams[i]));
        stream_done(&local->streams[i]);
    }
    ((sink_shared *)task->shared)->sorted_rows += local->sorted_rows;
    tarn_text_coder_done(&local->coder);
    return tarn_sorter_close(TAKE(local->input), task->err);
}

static tarn_status finish(tarn_task *task) {
    sink_shared *shared = task->shared;
    if (shared->sorted_rows) {
        TRY(tarn_text_codes_finish(&shared->codes, task->err));
        TRY(tarn_sink_write_sorted(&shared->files, shared->sorter, &shared->codes, shared->sorted_rows,
                                   settings_of(task)->sources.count, task->err));
    }
    TRY(tarn_sink_copy_all(&shared->files, &settings_of(task)->copies, task->err));
    tarn_profile_count(task->plan, "files copied", settings_of(task)->copies.files.count);
    tarn_profile_count(task->plan, "partitions and buckets", shared->files.destinations.count);
    tarn_profile_count(task->plan, "rows held back", shared->sorted_rows);
    return tarn_sink_finish_all(&shared->files, task->err);
}

static void local_done(void *state) {
    sink_local *local = state;
    for (size_t i = 0; i < local->stream_count; i++) stream_done(&local->streams[i]);
    tarn_text_coder_done(&local->coder);
    tarn_router_done(&local->router);
}

static void shared_done(void *state) {
    sink_shared *shared = state;
    tarn_sorter_free(shared->sorter);
    tarn_text_codes_done(&shared->codes);
    tarn_sink_files_done(&shared->files);
}

const tarn_operator tarn_table_sink_operator = {
    .name = "TableWrite",
    .shared_size = sizeof(sink_shared),
    .local_size = sizeof(sink_local),
    .start = start,
    .open = open_thread,
    .sink = sink,
    .spill = spill,
    .combine = combine,
    .finish = finish,
    .local_done = local_done,
    .shared_done = shared_done,
};
