/* When a join's build side proves far larger than its estimate, the join and all below it are planned again
 * with the measured size, which may swap the sides and reorder the joins. The side is read again, so this is
 * done only while that is cheap; when the estimate was right, it costs nothing. */
#pragma once

#include "exec/join/spec.h"
#include "exec/pipeline.h"

typedef struct {
    tarn_plan *build;
    uint64_t most_rows;             /* give the side up past this many rows; 0 for never */
    uint64_t least_rows;            /* a finished side from this size on was badly estimated */
    double probe_work;              /* the rows that the probe side's scans are expected to give */
    uint64_t work_total, work_done; /* the query's, when the side started */
} tarn_build_watch;

tarn_build_watch tarn_watch_build(const tarn_executor *x, const tarn_join_spec *spec);
bool tarn_should_replan(const tarn_build_watch *watch, uint64_t rows);

/* Changes `*join` in place, into a node of any kind. */
MUST_USE tarn_status tarn_replan(tarn_query *q, tarn_plan *join, const tarn_build_watch *watch,
                                 uint64_t rows);
