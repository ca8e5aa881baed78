/* The operators and walks that only the driver calls. */
#pragma once

#include "exec/pipeline.h"

extern const tarn_operator tarn_values_operator, tarn_range_operator, tarn_filter_operator,
    tarn_project_operator, tarn_expand_operator, tarn_limit_operator;

/* Passes on the node's columns out of those of its last child, and does nothing else. */
extern const tarn_operator tarn_pick_operator;

/* What tarn_push_plan does for these kinds. */
MUST_USE tarn_status tarn_run_join(tarn_executor *x, tarn_plan *plan, tarn_stage *consumer);
MUST_USE tarn_status tarn_run_with(tarn_executor *x, tarn_plan *plan, tarn_stage *consumer);
MUST_USE tarn_status tarn_run_recursive(tarn_executor *x, tarn_plan *plan, tarn_stage *consumer);
MUST_USE tarn_status tarn_run_cte_scan(tarn_executor *x, tarn_plan *plan, tarn_stage *consumer);

/* Runs the node's last child through a transform. */
MUST_USE tarn_status tarn_run_transform(tarn_executor *x, const tarn_operator *op, tarn_plan *plan,
                                        tarn_stage *consumer);
