/* The ways to run a join once its build side has been read and measured. */
#pragma once

#include "exec/join/input.h"

/* One table that all threads share; the probe side streams past and is never stored. */
MUST_USE tarn_status tarn_run_broadcast_join(tarn_executor *x, const tarn_join_spec *spec,
                                             tarn_join_input *build, tarn_stage *consumer);

/* Both sides are sorted and walked together. It reads them itself. */
MUST_USE tarn_status tarn_run_merge_join(tarn_executor *x, const tarn_join_spec *spec, tarn_stage *consumer);

/* Both sides are partitioned alike, and each thread joins one share at a time. */
MUST_USE tarn_status tarn_run_partitioned_join(tarn_query *q, const tarn_join_spec *spec, tarn_spool *build,
                                               tarn_spool *probe, tarn_stage *consumer);
