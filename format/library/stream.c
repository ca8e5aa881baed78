/* Reading into Arrow. Work goes in rounds: the threads decode the next few row groups into arrays, and those
 * are handed out in order. A row group too large for that is decoded an array at a time. */
#include <errno.h>
#include <stdio.h>

#include "arrow/export.h"
#include "library/reader.h"

#define LARGEST_ARRAY_BYTES ((size_t)256 << 20)
#define ROUND_BYTES_PER_THREAD ((size_t)192 << 20)
#define MOST_ROUND_GROUPS 256
#define GUESSED_BYTES_PER_VALUE 16

typedef struct {
    tarn_filtered_cursor cursor;
    tarn_arrow_builder *builder;
    size_t group;
    uint64_t rows_given;  /* of that row group */
    size_t bytes_per_row; /* in its last array; 0 before the first */
} lane;

/* What one row group gave in one round. */
typedef struct {
    struct ArrowArray array;
    lane *unfinished; /* set if the row group has more */
} outcome;

typedef struct {
    tarn_reader *reader;
    tarn_arena arena;
    tarn_read_plan plan;
    size_t array_bytes, round_bytes;
    size_t lane_count;
    lane *lanes;
    size_t first_group, group_count; /* of the round */
    atomic_size_t next_claimed;
    size_t next_given;
    outcome outcomes[MOST_ROUND_GROUPS];
    tarn_status status;
    tarn_error error;
    char message[sizeof(tarn_error) + 64];
} stream_state;

static const tarn_parquet_metadata *metadata_of(const stream_state *s) {
    return tarn_parquet_metadata_of(s->reader->parquet);
}

static tarn_status append_rows(const stream_state *s, lane *l, tarn_error *err) {
    tarn_batch batch = {l->cursor.rows, s->plan.schema->field_count};
    NEW(batch.columns, batch.column_count, &l->cursor.scratch, err);
    for (size_t i = 0; i < batch.column_count; i++)
        TRY(tarn_filtered_read_codes(&l->cursor, i, &batch.columns[i], err));
    return tarn_arrow_builder_append(l->builder, &batch, err);
}

/* Makes an array of the lane's next rows; its cursor is at the first of them, or at the row group's end. */
static tarn_status fill_array(const stream_state *s, lane *l, outcome *out, tarn_error *err) {
    *out = (outcome){0};
    if (!l->cursor.rows) return TARN_OK;
    if (!l->builder) TRY(tarn_arrow_builder_new(s->arena.budget, s->plan.schema, &l->builder, err));
    TRY(append_rows(s, l, err));
    if (!s->plan.filters.count) {
        size_t fitting =
            s->array_bytes / (tarn_arrow_builder_bytes(l->builder) / l->cursor.rows + 1) + TARN_BATCH_ROWS;
        TRY(tarn_arrow_builder_expect(
            l->builder, MIN(metadata_of(s)->row_groups[l->group].rows - l->rows_given, fitting), err));
    }
    TRY(tarn_filtered_next(&l->cursor, err));
    while (l->cursor.rows && tarn_arrow_builder_bytes(l->builder) < s->array_bytes) {
        TRY(append_rows(s, l, err));
        TRY(tarn_filtered_next(&l->cursor, err));
    }
    size_t rows = tarn_arrow_builder_rows(l->builder);
    l->rows_given += rows;
    l->bytes_per_row = tarn_arrow_builder_bytes(l->builder) / rows + 1;
    out->unfinished = l->cursor.rows ? l : NULL;
    return tarn_arrow_builder_finish(l->builder, &out->array, err);
}

/* A lane that is left in the middle of a row group takes no other. */
static tarn_status run_lane(void *context, size_t index, tarn_error *err) {
    stream_state *s = context;
    lane *l = &s->lanes[index];
    for (size_t claimed; !l->cursor.rows && (claimed = s->next_claimed++) < s->group_count;) {
        l->group = s->first_group + claimed;
        l->rows_given = 0;
        TRY(tarn_filtered_start(&l->cursor, &s->plan, l->group, err));
        TRY(tarn_filtered_next(&l->cursor, err));
        TRY(fill_array(s, l, &s->outcomes[claimed], err));
    }
    return TARN_OK;
}

static tarn_status run_round(stream_state *s, tarn_error *err) {
    const tarn_parquet_metadata *metadata = metadata_of(s);
    size_t bytes_per_row = 0;
    for (size_t i = 0; i < s->lane_count; i++) bytes_per_row = MAX(bytes_per_row, s->lanes[i].bytes_per_row);
    bool is_guess = !bytes_per_row;
    if (is_guess) bytes_per_row = GUESSED_BYTES_PER_VALUE * MAX(s->plan.schema->field_count, 1);

    s->first_group += s->group_count;
    size_t most =
        s->lane_count == 1 || is_guess ? s->lane_count : MOST_ROUND_GROUPS / s->lane_count * s->lane_count;
    size_t count = 0;
    for (double bytes = 0; count < MIN(most, metadata->row_group_count - s->first_group); count++) {
        if (bytes >= (double)s->round_bytes && count % s->lane_count == 0) break;
        bytes += (double)metadata->row_groups[s->first_group + count].rows * (double)bytes_per_row;
    }
    s->group_count = count;
    s->next_claimed = s->next_given = 0;
    TRY(tarn_pool_run(s->reader->own.env.pool, MIN(s->lane_count, count), run_lane, s, err));
    s->group_count = MIN(count, s->next_claimed);
    return TARN_OK;
}

static tarn_status next_array(stream_state *s, struct ArrowArray *out, tarn_error *err) {
    out->release = NULL;
    while (!out->release) {
        if (s->next_given == s->group_count) {
            if (s->first_group + s->group_count == metadata_of(s)->row_group_count) return TARN_OK;
            TRY(run_round(s, err));
        }
        outcome *next = &s->outcomes[s->next_given];
        if (!next->array.release && next->unfinished) TRY(fill_array(s, next->unfinished, next, err));
        *out = next->array;
        next->array.release = NULL;
        s->next_given += !next->unfinished;
    }
    return TARN_OK;
}

static int error_number(stream_state *s) {
    if (!s->status) return 0;
    snprintf(s->message, sizeof s->message, "[%s] %s", s->error.error_class, s->error.message);
    return s->status == TARN_NO_MEMORY ? ENOMEM : s->status == TARN_IO ? EIO : EINVAL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    stream_state *s = stream->private_data;
    if (!s->status) s->status = tarn_arrow_export_schema(s->plan.schema, out, &s->error);
    return error_number(s);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    stream_state *s = stream->private_data;
    if (!s->status) s->status = next_array(s, out, &s->error);
    return error_number(s);
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    const stream_state *s = stream->private_data;
    return s->status ? s->message : NULL;
}

static void state_freep(stream_state **state) {
    stream_state *s = *state;
    if (!s) return;
    tarn_reader *reader = s->reader;
    for (size_t i = 0; i < MOST_ROUND_GROUPS; i++) tarn_arrow_array_done(&s->outcomes[i].array);
    for (size_t i = 0; i < s->lane_count; i++) {
        tarn_filtered_done(&s->lanes[i].cursor);
        tarn_arrow_builder_free(s->lanes[i].builder);
    }
    tarn_arena_done(&s->arena);
    tarn_object_free(s);
    tarn_reader_close(reader);
}

static void release_stream(struct ArrowArrayStream *stream) {
    state_freep(&(stream_state *){stream->private_data});
    stream->release = NULL;
}

tarn_status tarn_reader_stream(tarn_reader *reader, const tarn_read_options *options,
                               struct ArrowArrayStream *out, tarn_error *err) {
    tarn_budget *budget = &reader->own.budget;
    SCOPED(state_freep) stream_state *s = tarn_object_alloc(budget, sizeof *s);
    TRY_ALLOC(s, err);
    reader->references++;
    s->reader = reader;
    s->arena.budget = budget;
    TRY(tarn_read_plan_init(&s->plan, reader, options, &s->arena, err));
    size_t lanes = MIN(tarn_pool_threads(reader->own.env.pool), MOST_ROUND_GROUPS);
    NEW(s->lanes, lanes, &s->arena, err);
    s->lane_count = lanes;
    s->array_bytes = MIN(LARGEST_ARRAY_BYTES, budget->limit / 8 / lanes);
    s->round_bytes = MIN(ROUND_BYTES_PER_THREAD * lanes, budget->limit / 4);
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, TAKE(s)};
    return TARN_OK;
}
