#include "exec/timeline.h"

#define MOST_STAGES 100

tarn_status tarn_timeline_init(tarn_timeline *timeline, tarn_query *q, size_t threads) {
    timeline->lane_count = threads;
    TRY_ALLOC(timeline->lanes = tarn_object_alloc(q->env.budget, threads * sizeof *timeline->lanes), q->err);
    return TARN_OK;
}

static void record_stage(const tarn_timeline *timeline, tarn_query *q, tarn_stage_record stage) {
    size_t total = 0;
    for (size_t i = 0; i < timeline->lane_count; i++) total += timeline->lanes[i].count;
    tarn_task_record *tasks = tarn_arena_raw(&q->arena, total, sizeof *tasks);
    if (!tasks) return;
    stage.tasks = tasks;
    for (const tarn_lane *lane = timeline->lanes; lane < timeline->lanes + timeline->lane_count; lane++) {
        memcpy(tasks + stage.task_count, lane->tasks, lane->count * sizeof *tasks);
        stage.task_count += lane->count;
    }
    const tarn_stage_record *kept = tarn_arena_copy(&q->arena, &stage, 1, sizeof stage);
    if (kept) q->stages = kept;
}

void tarn_timeline_end(tarn_timeline *timeline, tarn_query *q, const tarn_plan *source,
                       const tarn_plan *sink) {
    size_t number = q->stages ? q->stages->number + 1 : 0;
    if (number < MOST_STAGES)
        record_stage(timeline, q, (tarn_stage_record){source, sink, .number = number, .earlier = q->stages});
    tarn_object_free(TAKE(timeline->lanes));
}

tarn_lane *tarn_lane_open(tarn_timeline *timeline, size_t thread) {
    tarn_lane *lane = &timeline->lanes[thread];
    int64_t now = tarn_monotonic_nanos();
    lane->tasks[0] = (tarn_task_record){thread, now, now};
    lane->count = lane->morsels_per_task = lane->morsels_left = 1;
    return lane;
}

void tarn_lane_next_morsel(tarn_lane *lane, int64_t now) {
    tarn_task_record *last = &lane->tasks[lane->count - 1];
    if (!last->rows || --lane->morsels_left) return;
    last->end = now;
    if (lane->count == TARN_LANE_TASKS) {
        for (size_t i = 0; i < TARN_LANE_TASKS / 2; i++) {
            tarn_task_record first = lane->tasks[2 * i], second = lane->tasks[2 * i + 1];
            lane->tasks[i] =
                (tarn_task_record){first.thread, first.start, second.end, first.rows + second.rows};
        }
        lane->count /= 2;
        lane->morsels_per_task *= 2;
    }
    lane->tasks[lane->count++] = (tarn_task_record){last->thread, now, now};
    lane->morsels_left = lane->morsels_per_task;
}

void tarn_lane_close(tarn_lane *lane) {
    lane->tasks[lane->count - 1].end = tarn_monotonic_nanos();
}
