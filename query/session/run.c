/* The life of a statement: its attempts, and the scripts that hold it. */
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "commands/cache.h"
#include "core/random.h"
#include "core/spare_pages.h"
#include "observe/profile_log.h"
#include "session/arrow_stream.h"
#include "session/arrow_view.h"
#include "session/session.h"
#include "session/variables.h"
#include "sql/parser.h"

#define FIRST_BACKOFF_MILLIS 4
#define LONGEST_BACKOFF_MILLIS 1000

#define SPARE_SHARE 16
#define MOST_SPARE_BYTES ((size_t)1 << 30)

static void publish(tarn_session *session, tarn_run *run, int64_t started) {
    pthread_mutex_lock(&session->lock);
    session->run = run;
    session->started = started;
    pthread_mutex_unlock(&session->lock);
}

static tarn_env session_env(tarn_session *session) {
    return (tarn_env){.budget = &session->budget,
                      .pool = session->pool,
                      .store = session->store,
                      .cancel = &session->cancel,
                      .isa = session->config.engine.simd ? tarn_isa_detect() : TARN_ISA_PORTABLE};
}

/* A wrong guess of a file's types, or a rival's vacuum, can be the real cause of another error. */
static tarn_status find_cause(tarn_run *run, tarn_status status) {
    if (status == TARN_CANCELLED || status == TARN_UNDECIDED || run->committed) return status;
    tarn_error cause;
    tarn_status guess = tarn_text_confirm(*run->text_state, &cause);
    if (guess) {
        *run->query.err = cause;
        return guess;
    }
    return run->transaction ? tarn_transaction_blame(run->transaction, status, run->query.err) : status;
}

/* Random within a window that doubles, so that rivals fall out of step. */
static tarn_status back_off(const tarn_env *env, int64_t conflicts, tarn_error *err) {
    uint64_t window = MIN(FIRST_BACKOFF_MILLIS << MIN(conflicts, 16), LONGEST_BACKOFF_MILLIS);
    uint64_t random = (uint64_t)tarn_monotonic_nanos();
    for (uint64_t left = 1 + tarn_random_next(&random) % window; left; left--) {
        TRY(tarn_check_cancel(env, err));
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return TARN_OK;
}

static void text_state_freep(tarn_text_state **state) {
    tarn_text_state_free(*state);
}

static tarn_status run_attempts(tarn_session *session, tarn_request *request, tarn_statement_body body,
                                void *context, tarn_error *err) {
    SCOPED(text_state_freep) tarn_text_state *text_state = NULL;
    int64_t started = tarn_monotonic_nanos(), now = tarn_wall_micros();
    session->cancel.deadline =
        session->timeout > 0 ? started + (int64_t)(MIN(session->timeout, 1e9) * 1e9) : 0;
    TRY(tarn_session_prepare_store(session, err));
    const tarn_env env = session_env(session);
    for (int64_t conflicts = 0;;) {
        TRY(tarn_check_cancel(&env, err));
        tarn_run run = {.query = {.env = env,
                                  .arena = {.budget = env.budget},
                                  .err = err,
                                  .settings = &session->config.engine,
                                  .session = session,
                                  .text = request->text,
                                  .text_length = request->text_length,
                                  .now = now},
                        .request = request,
                        .text_state = &text_state};
        session->attempts++;
        atomic_store(&session->budget.peak, atomic_load(&session->budget.used));
        publish(session, &run, started);
        tarn_status status = body(&run.query, context);
        if (status) status = find_cause(&run, status);
        tarn_profile_record(&run, status);
        tarn_query_done(&run.query);
        if (env.store->ops->prefetch) env.store->ops->prefetch(env.store, NULL, 0);
        publish(session, NULL, 0);
        tarn_arrow_views_sweep(session);
        if (!status) {
            request->writes += run.is_write;
            tarn_summary_deliver(&run.summary, &request->receiver);
            return TARN_OK;
        }
        if (run.cannot_rerun) return status;
        if (tarn_text_guess_failed(text_state)) continue;
        if (status == TARN_NO_MEMORY && !run.committed &&
            (tarn_cache_yield(session) || tarn_arrow_views_yield(session, &env)))
            continue;
        if (status != TARN_CONFLICT) return status;
        if (conflicts == session->config.commit_retries) {
            tarn_error_append(err, "; gave up after %" PRId64 " attempts", conflicts + 1);
            return status;
        }
        TRY(back_off(&env, conflicts++, err));
    }
}

tarn_status tarn_check_idle(tarn_session *session, tarn_error *err) {
    bool streams = tarn_stream_has_session(session);
    if (!streams && !session->run) return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "SESSION_IN_USE", "a session runs one statement at a time%s",
                     streams ? "; read its open stream to the end, or close that" : "");
}

tarn_status tarn_run_statement(tarn_session *session, tarn_request *request, tarn_statement_body body,
                               void *context, tarn_error *err) {
    TRY(tarn_check_idle(session, err));
    size_t spare_bytes = MIN(session->budget.limit / SPARE_SHARE, MOST_SPARE_BYTES);
    tarn_spare_pages_allow(spare_bytes);
    tarn_status status = run_attempts(session, request, body, context, err);
    tarn_spare_pages_disallow(spare_bytes);
    if (status) atomic_store(&session->cancel.requested, false);
    return status;
}

tarn_status tarn_run_call(tarn_session *session, tarn_sql_options options, const tarn_receiver *receiver,
                          tarn_statement_body body, void *context, tarn_error *err) {
    tarn_request request = {.options = options, .receiver = receiver ? *receiver : (tarn_receiver){0}};
    return tarn_run_statement(session, &request, body, context, err);
}

typedef struct {
    tarn_variables variables;
    size_t start, end;   /* of the statement at hand, as written */
    size_t pasted_start; /* of the same with its variables replaced; SIZE_MAX if it has none */
} script;

static tarn_status parse_next(tarn_query *q, script *at, tarn_statement **out) {
    at->end = at->start;
    if (at->pasted_start == SIZE_MAX) return tarn_parse_statement(q, &at->end, out);
    size_t offset = at->pasted_start;
    at->end = at->variables.copied;
    TRY(tarn_parse_statement(q, &offset, out));
    if (offset == q->text_length) return TARN_OK;
    return tarn_query_fail(q, (tarn_position)offset, "PARSE_SYNTAX_ERROR",
                           "a variable's value cannot end the statement");
}

static tarn_status run_next(tarn_query *q, void *context) {
    script *at = context;
    tarn_statement *statement;
    TRY(parse_next(q, at, &statement));
    /* As written, so that profiles do not keep what variables hold. */
    tarn_run_of(q)->statement = at->variables.text + at->start;
    tarn_run_of(q)->statement_length = at->end - at->start;
    return statement ? tarn_dispatch(q, statement) : TARN_OK;
}

static void script_done(script *at) {
    tarn_variables_done(&at->variables);
}

tarn_status tarn_sql(tarn_session *session, const char *text, size_t length, const tarn_sql_options *options,
                     const tarn_receiver *receiver, tarn_error *err) {
    SCOPED(script_done)
    script at = {{&session->config, text, length, .pasted = {.budget = &session->budget}}};
    tarn_request request = {0};
    if (options) request.options = *options;
    if (receiver) request.receiver = *receiver;
    for (; at.start < length; at.start = at.end) {
        TRY(tarn_variables_paste(&at.variables, at.start, &at.pasted_start, err));
        bool is_pasted = at.pasted_start != SIZE_MAX;
        request.text = is_pasted && at.variables.pasted.size ? (const char *)at.variables.pasted.data : text;
        request.text_length = is_pasted ? at.variables.pasted.size : length;
        TRY(tarn_run_statement(session, &request, run_next, &at, err));
    }
    return TARN_OK;
}

void tarn_notice(tarn_query *q, const char *format, ...) {
    if (!q->session->notice) return;
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    q->session->notice(q->session->notice_context, text);
}
