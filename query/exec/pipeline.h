/* The driver. A plan runs as a series of pipelines, each on all threads: a source, transforms, and a sink.
 * The statement's own thread walks the plan and starts them one after another, so each starts knowing the
 * measured results of those before it. */
#pragma once

#include "exec/operator.h"

/* One run of an operator. Stages are linked from the source toward the sink, and live on the walker's
 * stack. */
typedef struct tarn_stage {
    const tarn_operator *op;
    const tarn_plan *plan;
    struct tarn_stage *next; /* NULL for a sink */
    void *shared;
    tarn_arena arena;
    size_t source_threads;
    size_t used_at_start;  /* of the budget */
    uint64_t first_morsel; /* of a sink: the number that the next pipeline into it starts from */
    atomic_bool finished;  /* it wants no more input */
    /* Optional, for a sink that restores the source's order: `thread` will bring no morsel below `morsel`. */
    tarn_status (*advance)(void *shared, size_t thread, uint64_t morsel, tarn_error *err);
    void (*abandon)(void *shared); /* with `advance`: a failure leaves some morsel unfinished */
} tarn_stage;

typedef struct tarn_cte tarn_cte;

typedef struct {
    tarn_query *query;
    bool in_buckets;      /* the scans are narrowed to some buckets, so the plan must stay as it is */
    const tarn_cte *ctes; /* those in scope, innermost first */
} tarn_executor;

/* Pushes all rows of `plan` into `consumer`. */
MUST_USE tarn_status tarn_push_plan(tarn_executor *x, tarn_plan *plan, tarn_stage *consumer);

/* `*stage` comes zeroed, and needs tarn_stage_done even if this fails. */
MUST_USE tarn_status tarn_stage_start(tarn_query *q, tarn_stage *stage, const tarn_operator *op,
                                      const tarn_plan *plan, tarn_stage *next);
MUST_USE tarn_status tarn_stage_finish(tarn_query *q, tarn_stage *stage);
void tarn_stage_done(tarn_stage *stage);

/* Whether this stage or a later one wants no more input. */
bool tarn_stage_is_satisfied(const tarn_stage *stage);

/* Runs one pipeline to its end. */
MUST_USE tarn_status tarn_run_pipeline(tarn_query *q, tarn_stage *source, tarn_stage *consumer);
