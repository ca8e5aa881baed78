/* Records when each thread of a pipeline worked on what, in bounded space. */
#pragma once

#include "plan/profile.h"

#define TARN_LANE_TASKS 64

/* One thread's tasks. When they fill it, neighbours merge, and from then on a task spans twice the
 * morsels. */
typedef struct {
    tarn_task_record tasks[TARN_LANE_TASKS];
    size_t count, morsels_per_task, morsels_left;
} tarn_lane;

typedef struct {
    tarn_lane *lanes;
    size_t lane_count;
} tarn_timeline;

MUST_USE tarn_status tarn_timeline_init(tarn_timeline *timeline, tarn_query *q, size_t threads);

/* Adds the stage to the query's, unless it has very many or memory is refused, and releases the timeline. */
void tarn_timeline_end(tarn_timeline *timeline, tarn_query *q, const tarn_plan *source,
                       const tarn_plan *sink);

tarn_lane *tarn_lane_open(tarn_timeline *timeline, size_t thread);
void tarn_lane_next_morsel(tarn_lane *lane, int64_t now);
void tarn_lane_close(tarn_lane *lane);

static inline void tarn_lane_add_rows(tarn_lane *lane, uint64_t rows) {
    lane->tasks[lane->count - 1].rows += rows;
}
