/* A session, and the statement that it is running. */
#pragma once

#include <pthread.h>

#include "commands/command.h"
#include "scan/text_relation.h"
#include "session/config.h"
#include "tarn/tarn.h"

#define TARN_GLOBAL_TEMP "global_temp"
#define TARN_MAX_FACTS 16

typedef struct tarn_arrow_view tarn_arrow_view;
typedef struct tarn_cache tarn_cache;
typedef struct tarn_stream tarn_stream;

/* One call of the public API, which may run several statements. */
typedef struct {
    tarn_sql_options options;
    tarn_receiver receiver;
    const char *text;
    size_t text_length;
    size_t writes; /* statements so far that --txn applies to */
    bool wrote_file;
} tarn_request;

/* A table at the version that the statement first saw. */
typedef struct {
    const char *path;
    tarn_snapshot *snapshot;
    bool is_latest, queried;
} tarn_pinned_table;

/* A view being bound. Its `database` pointer is unique, and so tells whose names are being resolved. */
typedef struct {
    const char *database;
    const tarn_catalog_entry *view;
    bool is_temporary;
    unsigned depth;
} tarn_view_scope;

typedef struct {
    tarn_pair facts[TARN_MAX_FACTS];
    char values[TARN_MAX_FACTS][1024];
    bool is_number[TARN_MAX_FACTS];
    size_t count;
    const char *operation; /* NULL: the statement has no summary */
} tarn_facts;

/* One attempt at one statement. */
typedef struct {
    tarn_query query;
    tarn_request *request;
    tarn_text_state **text_state; /* outlasts the attempt; made on first use */
    const char *write_app;        /* what --txn records for this statement */
    bool is_write, catalog_is_fresh, cannot_rerun, committed;
    size_t parameter_uses;
    TARN_LIST(tarn_pinned_table) tables;
    TARN_LIST(tarn_view_scope) views;
    tarn_properties temporary_views_named; /* keys: the labels of those that the statement itself names */
    tarn_transaction *transaction;         /* the last one begun, until it commits */
    tarn_buffer *profile;   /* EXPLAIN ANALYZE: gets each plan that runs, in place of results */
    uint64_t *cache_inputs; /* while a cached query is being bound: a hash of what it reads */
    tarn_facts summary;
    const char *statement; /* its own part of the text; NULL for a call without SQL */
    size_t statement_length;
    TARN_LIST(const tarn_plan *) plans; /* those that it has run */
} tarn_run;

struct tarn_session {
    tarn_budget budget;
    tarn_arena arena;
    tarn_config config;
    const char *warehouse;
    double timeout;
    void (*notice)(void *context, const char *text);
    void *notice_context;
    tarn_profile_callback profile; /* with the same context */

    tarn_pool *pool;
    tarn_store *store;
    bool store_uses_uring;
    tarn_cancel cancel;
    tarn_catalog *catalog; /* made on first use */
    tarn_snapshot_cache snapshots;
    tarn_catalog_entries temporary_views; /* their database is "" or TARN_GLOBAL_TEMP */
    tarn_cache *caches;
    tarn_arrow_view *arrow_views;
    tarn_stream *_Atomic stream; /* a result that is not yet read to its end */
    uint64_t attempts;           /* so far, at all statements */

    pthread_mutex_t lock; /* guards `run` and `started` against tarn_session_progress */
    tarn_run *run;
    int64_t started;
};

static inline tarn_run *tarn_run_of(const tarn_query *q) {
    return q->session->run;
}

/* Fails while a statement runs, or a stream is unfinished. */
MUST_USE tarn_status tarn_check_idle(tarn_session *session, tarn_error *err);

/* Brings the store in line with the settings. */
MUST_USE tarn_status tarn_session_prepare_store(tarn_session *session, tarn_error *err);

/* Sets a key in a layer, with a notice if it has no effect. */
MUST_USE tarn_status tarn_session_set(tarn_session *session, tarn_properties *layer, const char *key,
                                      const char *value, tarn_error *err);

/* Runs `body` as one statement: again while it loses conflicts or guessed a file's types wrongly. */
typedef tarn_status (*tarn_statement_body)(tarn_query *q, void *context);
MUST_USE tarn_status tarn_run_statement(tarn_session *session, tarn_request *request,
                                        tarn_statement_body body, void *context, tarn_error *err);

/* The same for a call that is one statement without SQL text. `receiver` may be NULL. */
MUST_USE tarn_status tarn_run_call(tarn_session *session, tarn_sql_options options,
                                   const tarn_receiver *receiver, tarn_statement_body body, void *context,
                                   tarn_error *err);

/* Marks the statement as one that --txn covers, and tells whether `table`, if it exists, has recorded it. */
MUST_USE tarn_status tarn_write_was_done(tarn_query *q, const tarn_ast_table *table, bool *done);

/* Makes the statement free a transaction, as tarn_begin does. */
MUST_USE tarn_status tarn_own_transaction(tarn_query *q, tarn_transaction *txn);

void tarn_summary_deliver(const tarn_facts *summary, const tarn_receiver *receiver);
