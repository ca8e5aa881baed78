/* Writing from Arrow. Each thread takes a row group's share of the stream, encodes it, and adds it to the
 * file in its turn. */
#include "arrow/export.h"
#include "arrow/import.h"
#include "core/turns.h"
#include "library/writer.h"

#define FETCHED_ROWS 65536 /* several pages of a column, before the next column */

/* An array that several shares may have parts of. */
typedef struct {
    atomic_size_t references;
    struct ArrowArray array;
    tarn_arena arena;
    const tarn_arrow_source *source;
    size_t bytes_per_row;
} held_array;

typedef struct {
    held_array *held;
    size_t first, count;
} segment;

typedef struct {
    tarn_writer *writer;
    const tarn_arrow_form *form;
    tarn_turns turns;
    pthread_mutex_t lock;            /* for the rest */
    struct ArrowArrayStream *stream; /* NULL once it has ended */
    held_array *current;
    size_t position, next_share;
} arrow_write;

typedef struct {
    arrow_write *shared;
    tarn_arena arena;
    tarn_parquet_group *group;
    size_t number;
    TARN_LIST(segment) segments;
} share;

static void held_releasep(held_array **held) {
    held_array *h = TAKE(*held);
    if (!h || --h->references) return;
    tarn_arrow_array_done(&h->array);
    tarn_arena_done(&h->arena);
    tarn_object_free(h);
}

/* Takes `array` over, unless memory is refused at once. */
static tarn_status hold_array(arrow_write *w, struct ArrowArray *array, tarn_error *err) {
    tarn_budget *budget = &w->writer->own.budget;
    held_releasep(&w->current);
    held_array *held;
    TRY_ALLOC(w->current = held = tarn_object_alloc(budget, sizeof *held), err);
    *held = (held_array){1, *array, {.budget = budget}};
    array->release = NULL;
    w->position = 0;
    TRY(tarn_arrow_import_array(&held->arena, w->form, &held->array, &held->source, err));
    held->bytes_per_row = tarn_arrow_source_bytes(held->source) / (size_t)MAX(held->array.length, 1) + 1;
    return TARN_OK;
}

static tarn_status fail_stream(struct ArrowArrayStream *stream, int code, tarn_error *err) {
    const char *reason = stream->get_last_error(stream);
    return tarn_fail(err, TARN_IO, "ARROW_STREAM_FAILED", "the Arrow stream failed: %s",
                     reason ? reason : strerror(code));
}

/* Leaves `current` with rows left in it, or NULL at the end. */
static tarn_status find_rows(arrow_write *w, tarn_error *err) {
    while (!w->current || w->position == (size_t)w->current->array.length) {
        held_releasep(&w->current);
        if (!w->stream) return TARN_OK;
        SCOPED(tarn_arrow_array_done) struct ArrowArray array = {0};
        int code = w->stream->get_next(w->stream, &array);
        if (code) return fail_stream(w->stream, code, err);
        if (array.release)
            TRY(hold_array(w, &array, err));
        else
            w->stream = NULL;
    }
    return TARN_OK;
}

static tarn_status take_rows(share *s, tarn_error *err) {
    arrow_write *w = s->shared;
    const tarn_parquet_write_options *options = tarn_parquet_layout_options(w->writer->layout);
    for (size_t rows = 0, bytes = 0; rows < options->group_rows && bytes < options->group_bytes;) {
        TRY(find_rows(w, err));
        held_array *held = w->current;
        if (!held) break;
        size_t count = MIN((size_t)held->array.length - w->position, options->group_rows - rows);
        count = MIN(count, MAX((options->group_bytes - bytes) / held->bytes_per_row + 1, TARN_BATCH_ROWS));
        PUSH(s->segments, &s->arena, err, (segment){held, w->position, count});
        held->references++;
        w->position += count;
        rows += count;
        bytes += count * held->bytes_per_row;
    }
    return TARN_OK;
}

static tarn_status take_share(share *s, tarn_error *err) {
    arrow_write *w = s->shared;
    pthread_mutex_lock(&w->lock);
    s->number = w->next_share++;
    tarn_status status = take_rows(s, err);
    if (status) {
        w->stream = NULL;
        held_releasep(&w->current);
    }
    pthread_mutex_unlock(&w->lock);
    return status;
}

/* Once another thread has failed, its error ends the write, and rows are dropped. */
static tarn_status add_group(share *s, bool *goes_on, tarn_error *err) {
    TRY(tarn_parquet_group_seal(s->group, err));
    *goes_on = tarn_turns_wait(&s->shared->turns, s->number);
    return *goes_on ? tarn_parquet_writer_add_group(s->shared->writer->file, s->group, err) : TARN_OK;
}

static tarn_status fetch_column(void *context, size_t column, size_t first, size_t count, tarn_arena *scratch,
                                tarn_vector *out, tarn_error *err) {
    const segment *part = context;
    return tarn_arrow_import_column(scratch, part->held->source, column, part->first + first, count, false,
                                    out, err);
}

static tarn_status write_share(share *s, tarn_error *err) {
    bool goes_on = true;
    if (!s->group) TRY(tarn_parquet_group_new(s->shared->writer->layout, true, &s->group, err));
    for (segment *part = s->segments.items; part < s->segments.items + s->segments.count; part++) {
        while (part->count && goes_on) {
            size_t count = MIN(MIN(part->count, FETCHED_ROWS), tarn_parquet_group_room(s->group));
            if (!count) {
                TRY(add_group(s, &goes_on, err));
                continue;
            }
            TRY(tarn_parquet_group_fetch(s->group, count, fetch_column, part, err));
            part->first += count;
            part->count -= count;
        }
        held_releasep(&part->held);
    }
    return add_group(s, &goes_on, err);
}

static void share_done(share *s) {
    for (size_t i = 0; i < s->segments.count; i++) held_releasep(&s->segments.items[i].held);
    tarn_parquet_group_free(s->group);
    tarn_arena_done(&s->arena);
}

static tarn_status write_shares(void *context, UNUSED size_t index, tarn_error *err) {
    arrow_write *w = context;
    SCOPED(share_done) share s = {w, {.budget = &w->writer->own.budget}};
    for (;; s.segments.count = 0) {
        tarn_status status = take_share(&s, err);
        if (!status && !s.segments.count) return TARN_OK;
        if (!status) status = write_share(&s, err);
        if (!tarn_turns_end(&w->turns, status != TARN_OK)) return status;
    }
}

/* Rows too few for a row group on each thread join the file's open one instead. */
static tarn_status write_few_rows(arrow_write *w, tarn_error *err) {
    size_t rows = (size_t)w->current->array.length;
    SCOPED(tarn_arena_done) tarn_arena scratch = {.budget = &w->writer->own.budget};
    for (size_t first = 0; first < rows; first += TARN_WRITE_SLICE_ROWS) {
        tarn_batch batch;
        tarn_arena_reset(&scratch);
        TRY(tarn_arrow_import_rows(&scratch, w->current->source, first,
                                   MIN(rows - first, TARN_WRITE_SLICE_ROWS), false, &batch, err));
        TRY(tarn_parquet_writer_write(w->writer->file, &batch, err));
    }
    return TARN_OK;
}

static void arrow_write_done(arrow_write *w) {
    held_releasep(&w->current);
}

/* Writes `array` if it is given, else `stream`. */
static tarn_status write_arrow(tarn_writer *writer, const struct ArrowSchema *schema,
                               const struct ArrowArray *array, struct ArrowArrayStream *stream,
                               tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = &writer->own.budget};
    SCOPED(arrow_write_done)
    arrow_write w = {writer, NULL, TARN_TURNS_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, stream};
    TRY(tarn_arrow_import_schema(&arena, schema, &w.form, err));
    const tarn_type *type = tarn_arrow_form_type(w.form);
    if (!tarn_type_equal(type, writer->schema))
        return tarn_fail(err, TARN_INVALID, "SCHEMA_MISMATCH", "the rows are %s, and the file has %s",
                         tarn_type_name(type).text, tarn_type_name(writer->schema).text);
    if (array) {
        struct ArrowArray borrowed = *array;
        borrowed.release = NULL;
        TRY(hold_array(&w, &borrowed, err));
        if ((size_t)array->length / 2 < tarn_parquet_layout_options(writer->layout)->group_rows)
            return write_few_rows(&w, err);
    }
    return tarn_pool_run(writer->own.env.pool, tarn_pool_threads(writer->own.env.pool), write_shares, &w,
                         err);
}

tarn_status tarn_writer_open_arrow(const tarn_target *target, const struct ArrowSchema *schema,
                                   const tarn_write_options *options, tarn_writer **out, tarn_error *err) {
    SCOPED(tarn_writer_closep) tarn_writer *writer = NULL;
    const tarn_arrow_form *form;
    TRY(tarn_writer_new(options, &writer, err));
    TRY(tarn_arrow_import_schema(&writer->own.arena, schema, &form, err));
    TRY(tarn_writer_start(writer, target, tarn_arrow_form_type(form), options, err));
    *out = TAKE(writer);
    return TARN_OK;
}

tarn_status tarn_writer_write_arrow(tarn_writer *writer, const struct ArrowSchema *schema,
                                    const struct ArrowArray *array, tarn_error *err) {
    TRY(tarn_writer_enter(writer, err));
    return tarn_writer_leave(writer, write_arrow(writer, schema, array, NULL, err));
}

tarn_status tarn_writer_write_stream(tarn_writer *writer, struct ArrowArrayStream *stream, tarn_error *err) {
    TRY(tarn_writer_enter(writer, err));
    SCOPED(tarn_arrow_schema_done) struct ArrowSchema schema = {0};
    int code = stream->get_schema(stream, &schema);
    return tarn_writer_leave(writer, code ? fail_stream(stream, code, err)
                                          : write_arrow(writer, &schema, NULL, stream, err));
}
