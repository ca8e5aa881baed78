/* Works out, from an AGGREGATE plan, which states to keep and what feeds them.
 *
 * A DISTINCT aggregate is two groupings. The first, a "distinct set", has the aggregate's arguments among its
 * keys, so its work spreads over all threads however few or skewed the real groups are. Its result is a feed
 * of the second. Percentiles and the mode go the same way, with a count of each value's repeats. */
#pragma once

#include "exec/aggregate/groups.h"
#include "exec/operands.h"

typedef TARN_LIST(uint32_t) tarn_operand_list;

typedef struct {
    tarn_operand_list keys;
    int32_t filter;        /* an operand, or -1 */
    tarn_expr *count_call; /* for the one state of `shape`, if it counts repeats */
    tarn_grouping_shape shape;
} tarn_distinct_set;

/* The feed of the rows as they come. In the final grouping, one feed for each distinct set follows it: the
 * set's keys, and the repeats. */
#define TARN_ROW_FEED 1

typedef struct {
    tarn_operands operands;
    uint32_t position; /* the operand for TARN_EXTRA_POSITION, which the operator adds after the others */
    bool uses_position, uses_row_feed;
    tarn_operand_list row_feed;
    TARN_LIST(tarn_distinct_set) sets;
    tarn_grouping_shape shape;
    size_t *state_of_call;
} tarn_aggregate_design;

/* `design` comes zeroed, and lasts as long as the task's arena. */
MUST_USE tarn_status tarn_aggregate_design_init(tarn_task *t, tarn_aggregate_design *design);
