#include "session/arrow_stream.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "arrow/export.h"
#include "session/result.h"
#include "session/session.h"

#define ARRAY_BYTES ((size_t)4 << 20)
#define ARRAY_ROWS ((size_t)128 << 10)
#define MEMORY_SHARE 64
#define STACK_BYTES ((size_t)16 << 20) /* as deep a statement as the pool's threads can take */

struct tarn_stream {
    tarn_budget budget; /* of `arena`, which may outlive the session */
    tarn_arena arena;
    tarn_session *session; /* NULL once the thread is joined */
    pthread_t thread;
    const char *text;
    size_t length;
    tarn_sql_options options;
    tarn_receiver receiver; /* the caller's */
    const tarn_type *schema;
    tarn_arrow_builder *builder;

    pthread_mutex_t lock; /* guards the next three */
    pthread_cond_t changed;
    struct ArrowArray ready;
    bool ended, abandoned;

    tarn_status status;
    tarn_error err;
    char last_error[sizeof(tarn_error) + 128];
};

static _Thread_local const tarn_stream *running; /* on this thread */

bool tarn_stream_has_session(tarn_session *session) {
    const tarn_stream *stream = atomic_load(&session->stream);
    return stream && stream != running;
}

/* The statement's side */

static tarn_status fail_abandoned(tarn_error *err) {
    return tarn_fail(err, TARN_CANCELLED, "CANCELLED", "the session was closed before the stream's end");
}

static tarn_status hand_over(tarn_stream *s, tarn_error *err) {
    SCOPED(tarn_arrow_array_done) struct ArrowArray array = {0};
    TRY(tarn_arrow_builder_finish(s->builder, &array, err));
    pthread_mutex_lock(&s->lock);
    while (s->ready.release && !s->abandoned) pthread_cond_wait(&s->changed, &s->lock);
    bool abandoned = s->abandoned;
    if (!abandoned) {
        s->ready = array;
        array.release = NULL;
        pthread_cond_broadcast(&s->changed);
    }
    pthread_mutex_unlock(&s->lock);
    return abandoned ? fail_abandoned(err) : TARN_OK;
}

static tarn_status begin_rows(void *stream, tarn_result *result, tarn_error *err) {
    tarn_stream *s = stream;
    if (s->schema)
        return tarn_fail(err, TARN_INVALID, "MULTIPLE_RESULTS",
                         "only one statement of a stream may give rows");
    TRY_ALLOC(s->schema = tarn_type_copy(&s->arena, tarn_result_schema(result)), err);
    return tarn_arrow_builder_new(&s->session->budget, s->schema, &s->builder, err);
}

static tarn_status add_rows(void *stream, tarn_result *result, tarn_error *err) {
    tarn_stream *s = stream;
    TRY(tarn_arrow_builder_append(s->builder, tarn_result_batch(result), err));
    size_t most_bytes = MIN(ARRAY_BYTES, s->session->budget.limit / MEMORY_SHARE);
    bool is_full = tarn_arrow_builder_rows(s->builder) >= ARRAY_ROWS ||
                   tarn_arrow_builder_bytes(s->builder) >= most_bytes;
    return is_full ? hand_over(s, err) : TARN_OK;
}

static tarn_status end_rows(void *stream, UNUSED tarn_result *result, tarn_error *err) {
    tarn_stream *s = stream;
    return tarn_arrow_builder_rows(s->builder) ? hand_over(s, err) : TARN_OK;
}

static void pass_summary(void *stream, const tarn_summary *summary) {
    const tarn_receiver *receiver = &((tarn_stream *)stream)->receiver;
    if (receiver->summary) receiver->summary(receiver->context, summary);
}

static void *run(void *stream) {
    tarn_stream *s = stream;
    running = s;
    const tarn_receiver receiver = {s, begin_rows, add_rows, end_rows, pass_summary};
    s->status = tarn_sql(s->session, s->text, s->length, &s->options, &receiver, &s->err);
    tarn_arrow_builder_free(TAKE(s->builder));
    pthread_mutex_lock(&s->lock);
    s->ended = true;
    pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->lock);
    return NULL;
}

/* The reader's side */

static void leave_session(tarn_stream *s) {
    if (!s->session) return;
    pthread_join(s->thread, NULL);
    if (s->abandoned) atomic_store(&s->session->cancel.requested, false);
    atomic_store(&TAKE(s->session)->stream, NULL);
}

static void abandon(tarn_stream *s) {
    if (!s || !s->session) return;
    tarn_session_cancel(s->session);
    pthread_mutex_lock(&s->lock);
    s->abandoned = true;
    pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->lock);
    leave_session(s);
    if (s->status == TARN_CANCELLED) s->status = fail_abandoned(&s->err);
}

void tarn_stream_abandon(tarn_session *session) {
    abandon(atomic_load(&session->stream));
}

/* Waits for an array, and takes it unless `out` is NULL. False at the end, when the session is free again. */
static bool await_array(tarn_stream *s, struct ArrowArray *out) {
    pthread_mutex_lock(&s->lock);
    while (!s->ready.release && !s->ended) pthread_cond_wait(&s->changed, &s->lock);
    bool has_array = s->ready.release != NULL;
    if (out) {
        *out = s->ready;
        s->ready = (struct ArrowArray){0};
        pthread_cond_broadcast(&s->changed);
    }
    pthread_mutex_unlock(&s->lock);
    if (!has_array) leave_session(s);
    return has_array;
}

static int report(tarn_stream *s, tarn_status status, const tarn_error *err) {
    if (!status) return 0;
    snprintf(s->last_error, sizeof s->last_error, "[%.100s] %s", err->error_class, err->message);
    return status == TARN_NO_MEMORY ? ENOMEM : status == TARN_INVALID ? EINVAL : EIO;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    static const tarn_type no_columns = {.id = TARN_STRUCT};
    tarn_stream *s = stream->private_data;
    tarn_error err;
    return report(s, tarn_arrow_export_schema(s->schema ? s->schema : &no_columns, out, &err), &err);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    tarn_stream *s = stream->private_data;
    return await_array(s, out) ? 0 : report(s, s->status, &s->err);
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    const tarn_stream *s = stream->private_data;
    return *s->last_error ? s->last_error : NULL;
}

static void stream_freep(tarn_stream **stream) {
    tarn_stream *s = *stream;
    if (!s) return;
    abandon(s);
    tarn_arrow_array_done(&s->ready);
    tarn_arena_done(&s->arena);
    pthread_cond_destroy(&s->changed);
    pthread_mutex_destroy(&s->lock);
    free(s);
}

static void release(struct ArrowArrayStream *stream) {
    stream_freep(&(tarn_stream *){stream->private_data});
    stream->release = NULL;
}

static tarn_status keep_text(tarn_stream *s, const char **text, tarn_error *err) {
    if (*text) TRY_ALLOC(*text = tarn_arena_strdup(&s->arena, *text), err);
    return TARN_OK;
}

/* The statement goes on after the call that lent its arguments. */
static tarn_status keep_arguments(tarn_stream *s, const char *text, tarn_error *err) {
    TRY_ALLOC(s->text = tarn_arena_text(&s->arena, text, s->length), err);
    tarn_parameter *parameters;
    NEW(parameters, s->options.parameter_count, &s->arena, err);
    for (size_t i = 0; i < s->options.parameter_count; i++) {
        parameters[i] = s->options.parameters[i];
        TRY(keep_text(s, &parameters[i].name, err));
        TRY(keep_text(s, &parameters[i].value, err));
        TRY(keep_text(s, &parameters[i].type, err));
    }
    s->options.parameters = parameters;
    TRY(keep_text(s, &s->options.write_id.app, err));
    TRY(keep_text(s, &s->options.split, err));
    return keep_text(s, &s->options.output_file, err);
}

static tarn_status start(tarn_stream *s, tarn_session *session, tarn_error *err) {
    s->session = session;
    atomic_store(&session->stream, s);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int failure = pthread_create(&s->thread, &attributes, run, s);
    pthread_attr_destroy(&attributes);
    if (!failure) return TARN_OK;
    atomic_store(&TAKE(s->session)->stream, NULL);
    return tarn_fail(err, TARN_NO_MEMORY, "OUT_OF_MEMORY", "cannot start a thread: %s", strerror(failure));
}

tarn_status tarn_sql_stream(tarn_session *session, const char *text, size_t length,
                            const tarn_sql_options *options, const tarn_receiver *receiver,
                            struct ArrowArrayStream *out, tarn_error *err) {
    TRY(tarn_check_idle(session, err));
    SCOPED(stream_freep) tarn_stream *s = NULL; /* it holds a budget, so it cannot draw on one */
    TRY_ALLOC(s = calloc(1, sizeof *s), err);
    s->budget.limit = session->budget.limit;
    s->arena.budget = &s->budget;
    s->length = length;
    if (options) s->options = *options;
    if (receiver) s->receiver = *receiver;
    pthread_mutex_init(&s->lock, NULL);
    pthread_cond_init(&s->changed, NULL);
    TRY(keep_arguments(s, text, err));
    TRY(start(s, session, err));
    if (!await_array(s, NULL) && s->status) {
        *err = s->err;
        return s->status;
    }
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, TAKE(s)};
    return TARN_OK;
}
