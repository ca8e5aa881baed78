/* The state of one statement, from parsing to its last row. */
#pragma once

#include "core/arena.h"
#include "core/env.h"
#include "core/name_map.h"
#include "plan/settings.h"

typedef struct tarn_session tarn_session;
typedef struct tarn_stage_record tarn_stage_record;

/* Names one column throughout a statement; never 0. */
typedef uint32_t tarn_column_id;

/* One more than a byte offset into the statement's text; 0 for nowhere. */
typedef uint32_t tarn_position;

typedef struct {
    void (*release)(void *object);
    void *object;
} tarn_cleanup;

/* `arena` and `err` belong to the statement's own thread; workers use their task's. */
typedef struct {
    tarn_env env;
    tarn_arena arena; /* syntax, expressions and plans */
    tarn_error *err;
    const tarn_settings *settings;
    tarn_session *session;
    const char *text; /* what positions point into */
    size_t text_length;
    int64_t now;                     /* current_timestamp(), the same throughout */
    const tarn_name_map *only_files; /* if set, listings pass over every other file: see COPY INTO */
    tarn_column_id last_column;
    TARN_LIST(tarn_cleanup) cleanups;
    const tarn_stage_record *stages; /* the pipelines that have run, last first */
    /* Sources add to these once a morsel, for a progress bar: bytes of input to read, and read. */
    atomic_ullong work_total, work_done;
} tarn_query;

static inline tarn_column_id tarn_query_new_column(tarn_query *q) {
    return ++q->last_column;
}

/* Releases `object` when the statement ends, last in first out; at once if this fails. */
MUST_USE tarn_status tarn_query_own(tarn_query *q, void (*release)(void *), void *object);
void tarn_query_done(tarn_query *q); /* runs the cleanups and frees the arena */

/* Appends the line of `text` that holds `position`, and a caret under it, unless the message has one. */
void tarn_error_point_at(tarn_error *err, const char *text, size_t length, tarn_position position);

/* Fails with TARN_INVALID, showing the place in the statement. */
#define tarn_query_fail(q, position, error_class, ...) \
    (tarn_error_set((q)->err, error_class, __VA_ARGS__), \
     tarn_error_point_at((q)->err, (q)->text, (q)->text_length, position), TARN_INVALID)

/* Collects the names nearest to a mistyped one: start with `{.wanted = name}`, offer each candidate, then
 * append "; did you mean `a`, `b`?" to the message, which does nothing if there was none. Names are
 * borrowed. */
typedef struct {
    const char *wanted;
    const char *names[3];
    size_t distances[3], count;
} tarn_suggestions;

void tarn_suggestions_offer(tarn_suggestions *suggestions, const char *name);
void tarn_suggestions_append(const tarn_suggestions *suggestions, tarn_error *err);
