/* Scans of Arrow data that read the producer's own buffers. */
#pragma once

#include "arrow/import.h"
#include "plan/relation.h"
#include "session/session.h"

/* Runs `body` as a call that takes over `stream`, which it finds at `*taken`. Releases the stream
 * afterwards. */
MUST_USE tarn_status tarn_run_with_stream(tarn_session *session, struct ArrowArrayStream *stream,
                                          struct ArrowArrayStream **taken, tarn_statement_body body,
                                          void *context, tarn_error *err);

/* The result lives in `arena`. */
MUST_USE tarn_status tarn_arrow_stream_form(struct ArrowArrayStream *stream, tarn_arena *arena,
                                            const tarn_arrow_form **out, tarn_error *err);

/* An array that is kept unreleased, and counted against the budget. */
typedef struct {
    struct ArrowArray array;
    tarn_arena arena;
    const tarn_arrow_source *source;
    size_t bytes;
    size_t first_batch; /* among those of its relation */
} tarn_lent_array;

/* The stream's next array; `*out` is NULL at its end. Its `bytes` are not counted yet. */
MUST_USE tarn_status tarn_lent_array_next(const tarn_env *env, struct ArrowArrayStream *stream,
                                          const tarn_arrow_form *form, tarn_lent_array **out,
                                          tarn_error *err);
void tarn_lent_array_freep(tarn_lent_array **lent); /* accepts a pointer to NULL */

typedef struct {
    tarn_relation relation;
    TARN_LIST(tarn_lent_array *) arrays; /* none is empty */
    size_t rows, batches;
} tarn_lent_rows;

/* The first member of a tarn_lent_rows. */
tarn_relation tarn_lent_relation(const char *name, const tarn_type *schema);

/* A plan that can run once: it pulls the stream's arrays one by one. */
MUST_USE tarn_status tarn_scan_arrow_stream(tarn_query *q, struct ArrowArrayStream *stream, tarn_plan **out);
