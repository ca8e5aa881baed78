/* The contract between the driver and the operators. The driver owns threads, cancellation and profiling; an
 * operator fills in only the roles that it plays: a source, a transform, a sink, or a sink and then a
 * source. */
#pragma once

#include "plan/plan.h"

typedef enum {
    TARN_NEED_INPUT,  /* done with this input */
    TARN_MORE_OUTPUT, /* call again; a transform, with the same input */
    TARN_FINISHED,    /* a source has no more for this thread; a transform or sink wants no more at all */
} tarn_flow;

typedef struct {
    const tarn_query *query;
    const tarn_plan *plan;
    void *shared;   /* zeroed; one for each run of the operator */
    void *local;    /* zeroed; one for each thread, and new again when a sink turns source */
    size_t thread;  /* below `threads` */
    size_t threads; /* the most that can run the operator at once */
    tarn_budget *budget;
    tarn_arena *arena;   /* lasts as long as `local`; in `start` and `finish`, as long as `shared` */
    tarn_arena *scratch; /* reset before each call of source, transform or sink */
    tarn_error *err;     /* this thread's own */
    /* A source whose rows have an order, as files do, sets this for each batch: the number of the piece that
     * it is from. Threads take pieces in rising order and give all of one's rows in order. Later operators
     * may read it. */
    uint64_t *morsel;
    /* `start` or `finish` may lower this to the number of threads worth running the source on. */
    size_t *source_threads;
} tarn_task;

/* `in` is borrowed for the call, and has the columns of the plan's child and 1 to TARN_BATCH_ROWS rows. `out`
 * comes with no rows and an array for the plan's columns, may stay empty, and must be valid until the
 * thread's next call. `*flow` comes as TARN_MORE_OUTPUT for a source and as TARN_NEED_INPUT for the others.
 * A sink may be fed by several pipelines in turn, as under a union: each has its own locals and combines. */
struct tarn_operator {
    const char *name;
    size_t shared_size, local_size;
    tarn_status (*start)(tarn_task *); /* once, before any thread */
    tarn_status (*open)(tarn_task *);  /* each thread, before its first transform or sink call */
    tarn_status (*source)(tarn_task *, tarn_batch *out, tarn_flow *);
    tarn_status (*transform)(tarn_task *, const tarn_batch *in, tarn_batch *out, tarn_flow *);
    tarn_status (*sink)(tarn_task *, const tarn_batch *in, tarn_flow *);
    tarn_status (*spill)(tarn_task *); /* between sink calls, when memory is short: give this thread's back */
    tarn_status (*combine)(tarn_task *); /* each opened thread, at the same time: local into shared */
    tarn_status (*finish)(tarn_task *);  /* once, after every combine; may use the pool */
    void (*local_done)(void *), (*shared_done)(void *); /* also after failure, and on state still zeroed */
};

/* Whether operators should be moving their data to disk. */
bool tarn_memory_is_short(const tarn_query *q);

/* For EXPLAIN ANALYZE, from any thread, once a morsel at most. `name` is static: "row groups read". */
void tarn_profile_count(const tarn_plan *plan, const char *name, uint64_t amount);

/* Records a decision that the operator made while running, with the numbers behind it. */
PRINTF_LIKE(2) void tarn_profile_note(const tarn_plan *plan, const char *format, ...);

/* Notes how evenly rows were dealt out to `count` tasks, one at least. Sorts `rows`. */
void tarn_profile_tasks(const tarn_plan *plan, uint64_t *rows, size_t count);
uint64_t tarn_sort_for_median(uint64_t *sizes, size_t count);

extern const tarn_operator tarn_aggregate_operator, tarn_sort_operator, tarn_top_n_operator,
    tarn_window_operator, tarn_generate_operator;
