/* Turns SUBQUERY expressions and lateral joins into plain joins, innermost first. */
#pragma once

#include "bind/build.h"

MUST_USE tarn_status tarn_unnest_plan(tarn_query *q, tarn_plan **plan);

/* For one FILTER, whose child is done. Its columns stay as they are. */
MUST_USE tarn_status tarn_unnest_filter(tarn_query *q, tarn_plan **filter);

/* Joins `*input` with each subquery in `*expr`, which then reads the joins' added columns. */
MUST_USE tarn_status tarn_unnest_expr(tarn_query *q, tarn_plan **input, tarn_expr **expr);
