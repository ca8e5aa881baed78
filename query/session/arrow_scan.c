#include "session/arrow_scan.h"

#include "arrow/export.h"
#include "exec/operator.h"

#define GUESSED_STREAM_ROWS 1e6

tarn_status tarn_run_with_stream(tarn_session *session, struct ArrowArrayStream *stream,
                                 struct ArrowArrayStream **taken, tarn_statement_body body, void *context,
                                 tarn_error *err) {
    if (!stream->release)
        return tarn_fail(err, TARN_INVALID, "ARROW_STREAM_FAILED", "the stream is already released");
    struct ArrowArrayStream own = *stream;
    stream->release = NULL;
    *taken = &own;
    tarn_status status = tarn_run_call(session, (tarn_sql_options){0}, NULL, body, context, err);
    *taken = NULL;
    own.release(&own);
    return status;
}

static tarn_status check_stream(struct ArrowArrayStream *stream, int code, tarn_error *err) {
    if (!code) return TARN_OK;
    const char *cause = stream->get_last_error(stream);
    return tarn_fail(err, TARN_IO, "ARROW_STREAM_FAILED", "%s", cause ? cause : strerror(code));
}

tarn_status tarn_arrow_stream_form(struct ArrowArrayStream *stream, tarn_arena *arena,
                                   const tarn_arrow_form **out, tarn_error *err) {
    SCOPED(tarn_arrow_schema_done) struct ArrowSchema given = {0};
    TRY(check_stream(stream, stream->get_schema(stream, &given), err));
    return tarn_arrow_import_schema(arena, &given, out, err);
}

void tarn_lent_array_freep(tarn_lent_array **lent) {
    if (!*lent) return;
    tarn_budget_give((*lent)->arena.budget, (*lent)->bytes);
    tarn_arrow_array_done(&(*lent)->array);
    tarn_arena_done(&(*lent)->arena);
    tarn_object_free(TAKE(*lent));
}

tarn_status tarn_lent_array_next(const tarn_env *env, struct ArrowArrayStream *stream,
                                 const tarn_arrow_form *form, tarn_lent_array **out, tarn_error *err) {
    SCOPED(tarn_lent_array_freep) tarn_lent_array *lent = NULL;
    *out = NULL;
    TRY_ALLOC(lent = tarn_object_alloc(env->budget, sizeof *lent), err);
    lent->arena.budget = env->budget;
    do {
        tarn_arrow_array_done(&lent->array);
        TRY(tarn_check_cancel(env, err));
        TRY(check_stream(stream, stream->get_next(stream, &lent->array), err));
        if (!lent->array.release) return TARN_OK;
    } while (!lent->array.length);
    TRY(tarn_arrow_import_array(&lent->arena, form, &lent->array, &lent->source, err));
    *out = TAKE(lent);
    return TARN_OK;
}

/* Only the columns that the scan gives. */
static tarn_status give_rows(tarn_task *task, const tarn_lent_array *lent, size_t first, tarn_batch *out) {
    const tarn_plan *scan = task->plan;
    const tarn_scan_read *reads = scan->scan.reads.items;
    out->rows = MIN((size_t)lent->array.length - first, TARN_BATCH_ROWS);
    for (size_t i = 0, read = 0; i < out->column_count; i++) {
        while (reads[read].column.id != scan->columns.items[i].id) read = (read + 1) % scan->scan.reads.count;
        TRY(tarn_arrow_import_column(task->scratch, lent->source, (size_t)reads[read].field, first, out->rows,
                                     true, &out->columns[i], task->err));
    }
    return TARN_OK;
}

/* Arrays that are kept */

static const tarn_lent_rows *lent_rows_of(const tarn_plan *scan) {
    return (const tarn_lent_rows *)scan->scan.relation;
}

static tarn_status start_lent(tarn_task *task) {
    *task->source_threads = MAX(MIN(*task->source_threads, lent_rows_of(task->plan)->batches), 1);
    return TARN_OK;
}

static tarn_status give_lent(tarn_task *task, tarn_batch *out, tarn_flow *flow) {
    const tarn_lent_rows *rows = lent_rows_of(task->plan);
    size_t batch = atomic_fetch_add((atomic_size_t *)task->shared, 1), *place = task->local;
    if (batch >= rows->batches) {
        *flow = TARN_FINISHED;
        return TARN_OK;
    }
    while (*place + 1 < rows->arrays.count && rows->arrays.items[*place + 1]->first_batch <= batch) ++*place;
    const tarn_lent_array *lent = rows->arrays.items[*place];
    *task->morsel = batch;
    return give_rows(task, lent, (batch - lent->first_batch) * TARN_BATCH_ROWS, out);
}

static tarn_status estimate_lent(UNUSED tarn_query *q, const tarn_plan *scan, tarn_scan_estimate *out) {
    out->rows = (double)lent_rows_of(scan)->rows;
    out->exact = true;
    return TARN_OK;
}

tarn_relation tarn_lent_relation(const char *name, const tarn_type *schema) {
    static const tarn_operator scan = {"ArrowScan", sizeof(atomic_size_t), sizeof(size_t),
                                       .start = start_lent, .source = give_lent};
    return (tarn_relation){name, schema, &scan, .estimate = estimate_lent};
}

/* A stream that is read once */

typedef struct {
    tarn_relation relation;
    struct ArrowArrayStream *stream;
    const tarn_arrow_form *form;
} stream_relation;

typedef struct {
    tarn_lent_array *lent;
    size_t first;
} stream_place;

static tarn_status start_stream(tarn_task *task) {
    *task->source_threads = 1;
    return TARN_OK;
}

static tarn_status give_streamed(tarn_task *task, tarn_batch *out, tarn_flow *flow) {
    const stream_relation *source = (const stream_relation *)task->plan->scan.relation;
    stream_place *place = task->local;
    if (!place->lent || place->first == (size_t)place->lent->array.length) {
        tarn_lent_array_freep(&place->lent);
        place->first = 0;
        TRY(tarn_lent_array_next(&task->query->env, source->stream, source->form, &place->lent, task->err));
    }
    if (!place->lent) {
        *flow = TARN_FINISHED;
        return TARN_OK;
    }
    TRY(give_rows(task, place->lent, place->first, out));
    place->first += out->rows;
    return TARN_OK;
}

static void stream_place_done(void *place) {
    tarn_lent_array_freep(&((stream_place *)place)->lent);
}

static tarn_status estimate_stream(UNUSED tarn_query *q, UNUSED const tarn_plan *scan,
                                   tarn_scan_estimate *out) {
    out->rows = GUESSED_STREAM_ROWS;
    return TARN_OK;
}

tarn_status tarn_scan_arrow_stream(tarn_query *q, struct ArrowArrayStream *stream, tarn_plan **out) {
    static const tarn_operator scan = {"ArrowStream", .local_size = sizeof(stream_place),
                                       .start = start_stream, .source = give_streamed,
                                       .local_done = stream_place_done};
    stream_relation *source;
    NEW(source, 1, &q->arena, q->err);
    source->stream = stream;
    TRY(tarn_arrow_stream_form(stream, &q->arena, &source->form, q->err));
    source->relation = (tarn_relation){"an Arrow stream", tarn_arrow_form_type(source->form), &scan,
                                       .estimate = estimate_stream};
    TRY_ALLOC(*out = tarn_plan_scan(q, &source->relation), q->err);
    return TARN_OK;
}
