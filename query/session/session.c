/* Opening and closing a session. */
#include "session/session.h"

#include <stdio.h>
#include <stdlib.h>

#include "commands/cache.h"
#include "core/pool.h"
#include "s3/s3_store.h"
#include "session/arrow_stream.h"
#include "session/arrow_view.h"
#include "session/paths.h"

/* One set for all sessions, as with malloc: a result handed out as Arrow may outlive its session. */
static tarn_slabs slabs;

#define MAX_THREADS 1024
#define BLANKS " \t\r"

const char *tarn_version(void) {
    return TARN_VERSION;
}

static const char *first_given(const char *given, const char *variable, const char *otherwise) {
    if (given && *given) return given;
    const char *value = getenv(variable);
    return value && *value ? value : otherwise;
}

tarn_status tarn_session_set(tarn_session *session, tarn_properties *layer, const char *key,
                             const char *value, tarn_error *err) {
    bool ignored;
    TRY(tarn_config_set(&session->config, layer, key, value, &ignored, err));
    if (ignored && session->notice) {
        char text[256];
        snprintf(text, sizeof text, "%.200s has no effect in Tarn%s", key,
                 strncmp(key, "spark.", 6) == 0 ? "" : ", except as a variable");
        session->notice(session->notice_context, text);
    }
    return TARN_OK;
}

/* "key=value", or "key value" as in spark-defaults.conf. */
static tarn_status apply_conf_line(tarn_session *session, char *line, tarn_error *err) {
    char *key = line + strspn(line, BLANKS), *key_end = key + strcspn(key, BLANKS "=");
    if (!*key || *key == '#') return TARN_OK;
    char *value = key_end + strspn(key_end, BLANKS), *end = key_end + strlen(key_end);
    if (!*value) return tarn_fail(err, TARN_INVALID, "INVALID_SET_SYNTAX", "expected key=value");
    if (*value == '=') value += 1 + strspn(value + 1, BLANKS);
    while (end > value && strchr(BLANKS, end[-1])) end--;
    if (end - value >= 2 && (*value == '"' || *value == '\'') && end[-1] == *value) {
        value++;
        end--;
    }
    *key_end = *end = '\0';
    return tarn_session_set(session, &session->config.base, key, value, err);
}

static tarn_status read_conf_file(tarn_session *session, tarn_error *err) {
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = &session->budget};
    const char *path;
    TRY_ALLOC(path = tarn_arena_printf(&session->arena, "%s/tarn.conf", session->warehouse), err);
    tarn_status status = tarn_store_read_all(session->store, path, &text, err);
    if (status) return status == TARN_NOT_FOUND ? TARN_OK : status;
    if (text.size && memchr(text.data, 0, text.size))
        return tarn_fail(err, TARN_INVALID, "INVALID_UTF8_STRING", "%s is not UTF-8 text", path);
    TRY(tarn_buffer_append(&text, "", 1, err));
    char *rest = (char *)text.data;
    if (strncmp(rest, "\ufeff", 3) == 0) rest += 3;
    for (size_t line = 1; *rest; line++) {
        char *start = rest, *end = start + strcspn(start, "\r\n");
        rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        TRY_IN(apply_conf_line(session, start, err), err, "line %zu of %s", line, path);
    }
    return TARN_OK;
}

static tarn_status open_store(tarn_session *session, bool uring, tarn_error *err) {
    tarn_store *local;
    session->store_uses_uring = uring;
    TRY(tarn_local_store_new(&session->budget, uring, &local, err));
    return tarn_s3_store_new(&session->budget, local, &session->cancel, &session->store, err);
}

tarn_status tarn_session_prepare_store(tarn_session *session, tarn_error *err) {
    bool uring = session->config.engine.uring;
    if (session->store && session->store_uses_uring == uring) return TARN_OK;
    tarn_snapshot_cache_done(&session->snapshots);
    tarn_store_freep(&session->store);
    return open_store(session, uring, err);
}

static tarn_status start(tarn_session *session, const tarn_session_options *options, tarn_error *err) {
    if (options->threads > MAX_THREADS)
        return tarn_fail(err, TARN_INVALID, "INVALID_CONF_VALUE", "at most %d threads can be used",
                         MAX_THREADS);
    TRY(tarn_config_init(&session->config, &session->arena, err));
    tarn_settings *engine = &session->config.engine;
    engine->current_database = TARN_DEFAULT_DATABASE;
    TRY_ALLOC(engine->temp_folder =
                  tarn_arena_strdup(&session->arena, first_given(options->temp_folder, "TMPDIR", "/var/tmp")),
              err);
    TRY(tarn_absolute_path(&session->arena, first_given(options->warehouse, "TARN_WAREHOUSE", "warehouse"),
                           &session->warehouse, err));
    TRY(open_store(session, session->config.engine.uring, err));
    TRY(read_conf_file(session, err));
    for (size_t i = 0; i < options->setting_count; i++)
        TRY(tarn_session_set(session, &session->config.base, options->settings[i].key,
                             options->settings[i].value, err));
    size_t threads = options->threads ? options->threads : tarn_machine_threads();
    return tarn_pool_new(&session->budget, threads, &session->pool, err);
}

tarn_status tarn_session_open(const tarn_session_options *options, tarn_session **out, tarn_error *err) {
    static const tarn_session_options defaults;
    if (!options) options = &defaults;
    tarn_session *session; /* it holds the budget, so it cannot draw on one */
    TRY_ALLOC(session = calloc(1, sizeof *session), err);
    session->budget.limit = options->memory ? options->memory : tarn_machine_memory() / 5 * 4;
    session->budget.slabs = &slabs;
    session->arena.budget = &session->budget;
    session->timeout = options->timeout;
    session->notice = options->notice;
    session->notice_context = options->context;
    session->profile = options->profile;
    pthread_mutex_init(&session->lock, NULL);
    tarn_status status = start(session, options, err);
    if (status)
        tarn_session_close(session);
    else
        *out = session;
    return status;
}

void tarn_session_close(tarn_session *session) {
    if (!session) return;
    tarn_stream_abandon(session);
    tarn_cache_forget_all(session);
    session->temporary_views.count = 0;
    tarn_arrow_views_sweep(session);
    tarn_snapshot_cache_done(&session->snapshots);
    tarn_catalog_freep(&session->catalog);
    tarn_pool_free(session->pool);
    tarn_store_freep(&session->store);
    tarn_arena_done(&session->arena);
    pthread_mutex_destroy(&session->lock);
    free(session);
    tarn_slabs_trim(&slabs);
}

void tarn_session_cancel(tarn_session *session) {
    atomic_store(&session->cancel.requested, true);
}

bool tarn_session_progress(tarn_session *session, tarn_progress *out) {
    pthread_mutex_lock(&session->lock);
    tarn_run *run = session->run;
    if (run)
        *out = (tarn_progress){.done = atomic_load(&run->query.work_done),
                               .total = atomic_load(&run->query.work_total),
                               .seconds = (double)(tarn_monotonic_nanos() - session->started) / 1e9};
    pthread_mutex_unlock(&session->lock);
    return run != NULL;
}

const char *tarn_nearest_name(const char *typed, const char *const *names, size_t count) {
    tarn_suggestions nearest = {.wanted = typed};
    for (size_t i = 0; i < count; i++) {
        if (strlen(typed) > 2 && strncmp(names[i], typed, strlen(typed)) == 0) return names[i];
        tarn_suggestions_offer(&nearest, names[i]);
    }
    return nearest.count && nearest.distances[0] <= MAX(2, strlen(typed) / 3) ? nearest.names[0] : NULL;
}
