/* Turns a bound plan into one that is quick to run, with the same columns in the same order. */
#pragma once

#include "plan/plan.h"

MUST_USE tarn_status tarn_optimize(tarn_query *q, tarn_plan **plan);

/* Its two halves: rewriting what is computed; then choosing the joins' order, sides and runtime filters. */
MUST_USE tarn_status tarn_optimize_logically(tarn_query *q, tarn_plan **plan);
MUST_USE tarn_status tarn_optimize_physically(tarn_query *q, tarn_plan **plan);

/* Plans a join and all below it again, in place, once a stage has set some `measured_rows` there. */
MUST_USE tarn_status tarn_reoptimize(tarn_query *q, tarn_plan *join);

/* The names that tarn.optimizer.disabledRules takes; NULL past the last. */
const char *tarn_rule_name(size_t index);
