/* One call of a window function, computed a page at a time. The edges of frames never move backwards, so each
 * way of computing keeps cursors that only advance. */
#pragma once

#include "exec/aggregate/states.h"
#include "exec/operator.h"
#include "exec/sort/order.h"
#include "exec/window/pages.h"
#include "exec/window/tally.h"

typedef enum {
    TARN_WINDOW_RANKS,    /* from the row's place alone */
    TARN_WINDOW_PICKS,    /* the value in some other row */
    TARN_WINDOW_SLIDES,   /* an aggregate whose states combine */
    TARN_WINDOW_COLLECTS, /* any other aggregate */
} tarn_window_method;

/* Shared by the threads. Numbers are columns of the pages. */
typedef struct {
    const tarn_window_call *call;
    tarn_window_method method;
    tarn_state_kind kind; /* of an aggregate */
    uint32_t *args;
    int32_t filter;          /* or -1 */
    uint32_t edge_values[2]; /* for RANGE with an offset */
    tarn_sort_column order;  /* likewise: the only key */
    int64_t number;          /* the constant argument of ntile, lag, lead or nth_value */
} tarn_window_design;

/* Every row of a frame is folded into `front` once, and later into `suffixes` once, when the frame's start
 * passes `pivot`. A frame is then one suffix and the front, and nothing is ever subtracted. */
typedef struct {
    int64_t pivot, front_end;
    tarn_states front, spare; /* one state each: the rows from the pivot to `front_end` */
    tarn_states suffixes; /* for each row from `suffix_first` to its page's end: from there to the pivot */
    tarn_states tails;    /* for each page from `tail_page` on: from its end to the pivot */
    int64_t suffix_first, suffix_end, tail_page;
    tarn_states singles[2]; /* a state for each row of the page under each cursor */
    int64_t single_page[2]; /* one more than that page's number */
} tarn_sliding_states;

/* One thread's. Zeroed is safe to pass to `done`. */
typedef struct {
    const tarn_window_design *design;
    tarn_page_cursor edge_cursors[2], cursors[2];
    int64_t edges[2]; /* of the last row's frame */
    int64_t dense_rank;
    tarn_valid_rows valid; /* for IGNORE NULLS */
    tarn_column values;
    tarn_states results;
    tarn_sliding_states sliding;
    int64_t collected_frame[2]; /* the one whose result is the last of `values` */
    tarn_tally tally;
    int64_t tallied_frame[2];
    tarn_arena tally_scratch;
} tarn_window_runner;

/* The page to compute. */
typedef struct {
    tarn_task *task;
    const tarn_batch *batch;
    const tarn_page_places *places;
    const int64_t *starts, *ends; /* of each row's frame, once found */
} tarn_window_page;

/* Starts over, on new pages. */
MUST_USE tarn_status tarn_window_runner_reset(tarn_task *t, tarn_window_runner *runner,
                                              const tarn_window_design *design, const tarn_pages *pages);
void tarn_window_runner_done(tarn_window_runner *runner);

/* `*out` lasts until the next page. */
MUST_USE tarn_status tarn_window_run(tarn_window_runner *runner, tarn_window_page page, tarn_vector *out);

/* The methods that need frames. */
MUST_USE tarn_status tarn_window_slide(tarn_window_runner *runner, const tarn_window_page *page,
                                       tarn_vector *out);
MUST_USE tarn_status tarn_window_collect(tarn_window_runner *runner, const tarn_window_page *page,
                                         tarn_vector *out);

/* For a function that collects: adds to a group of `results` what stands for a frame. */
bool tarn_window_can_tally(const tarn_window_design *design, int64_t frame_rows);
MUST_USE tarn_status tarn_window_tally_frame(tarn_task *t, tarn_window_runner *runner, uint32_t group,
                                             int64_t start, int64_t end);
