/* Sorted runs in a spool, and their merging. The first key of each chunk, its fence, stays in memory. Sorting
 * the fences tells where to cut the runs into pieces that can be merged apart from one another. */
#pragma once

#include "core/column.h"
#include "exec/sort/order.h"
#include "exec/spill/spool.h"

/* What is being sorted. */
typedef struct {
    const tarn_query *query;
    const tarn_plan *plan;
    const tarn_type **types, **key_types;
    size_t column_count;
    tarn_ordering ordering;
    tarn_ordering fence_ordering; /* the same, for the key columns alone */
} tarn_sort_shape;

/* In each of these structs, zeroed is safe to pass to `done`. */

typedef struct {
    const tarn_sort_shape *shape;
    tarn_spool *spool;  /* one partition */
    tarn_rows fences;   /* a row for each chunk */
    tarn_buffer starts; /* a uint32_t for each run, its first chunk; then the number of chunks */
} tarn_runs;

MUST_USE tarn_status tarn_runs_init(tarn_runs *runs, const tarn_sort_shape *shape, tarn_error *err);
void tarn_runs_done(tarn_runs *runs);
size_t tarn_runs_count(const tarn_runs *runs);

/* The most runs on disk that one thread's share of memory can merge at once. */
size_t tarn_runs_fan_in(const tarn_runs *runs);

typedef struct {
    tarn_runs *runs;
    tarn_spool_writer *writer;
    tarn_rows fences;
    tarn_buffer ends; /* a uint32_t for each run */
} tarn_run_writer;

MUST_USE tarn_status tarn_run_writer_init(tarn_run_writer *writer, tarn_runs *runs, tarn_error *err);
void tarn_run_writer_done(tarn_run_writer *writer);

/* Adds all rows of a batch of any length, in the given order, to the current run. */
MUST_USE tarn_status tarn_run_writer_add(tarn_run_writer *writer, const tarn_batch *batch,
                                         const uint32_t *order, tarn_error *err);
MUST_USE tarn_status tarn_run_writer_end_run(tarn_run_writer *writer, tarn_error *err);

/* Puts its runs after those that are there. One thread at a time. */
MUST_USE tarn_status tarn_run_writer_close(tarn_run_writer *writer, tarn_error *err);

/* The cuts of some neighbouring runs. Among equal rows, those of earlier runs come first. */
typedef struct {
    const tarn_runs *runs;
    size_t first_run, run_count, piece_count;
    tarn_batch fences;
    /* A row of uint32_t for each cut, from before the first piece to after the last: for each run, the first
     * chunk whose fence is not before the cut; then the chunk whose fence is the cut. */
    tarn_buffer cuts;
} tarn_merge;

/* `fences` is the batch of all the runs' fences. */
MUST_USE tarn_status tarn_merge_init(tarn_merge *merge, const tarn_runs *runs, const tarn_batch *fences,
                                     size_t first_run, size_t run_count, tarn_error *err);
void tarn_merge_done(tarn_merge *merge);

/* Rows in memory, with their order. */
typedef struct {
    tarn_rows rows;
    tarn_batch batch;  /* all of `rows`, once they are ordered */
    tarn_buffer order; /* a uint32_t for each row */
} tarn_ordered_rows;

/* Appends `count` rows of `v` to a column that may lag behind the `rows` of the others, where it was
 * absent. */
MUST_USE tarn_status tarn_column_append_present(tarn_column *column, size_t rows, const tarn_vector *v,
                                                size_t count, tarn_error *err);

MUST_USE tarn_status tarn_ordered_rows_sort(tarn_ordered_rows *rows, const tarn_env *env,
                                            tarn_ordering ordering, tarn_error *err);
void tarn_ordered_rows_done(tarn_ordered_rows *rows);

/* Replaces the contents of `out` by one piece. Threads may do this at the same time. */
MUST_USE tarn_status tarn_merge_piece(const tarn_merge *merge, size_t piece, tarn_ordered_rows *out,
                                      tarn_error *err);
