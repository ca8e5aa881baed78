/* Turns a bound plan into one that is quick to run, with the same columns in the same order. */
#pragma once

#include "plan/plan.h"

MUST_USE tarn_status tarn_optimize(tarn_query *q, tarn_plan **plan);

/* The names that tarn.optimizer.disabledRules takes; NULL past the last. */
const char *tarn_rule_name(size_t index);
