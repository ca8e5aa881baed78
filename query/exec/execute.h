/* Runs plans. */
#pragma once

#include "core/column.h"
#include "plan/plan.h"

/* Gets the result's batches one at a time and in order, on any thread. A batch is borrowed for the call. */
typedef tarn_status (*tarn_consumer)(void *context, const tarn_batch *batch, tarn_error *err);

/* Runs a plan that tarn_optimize has seen. `consume` may be NULL, as for a plan that ends in a sink. */
MUST_USE tarn_status tarn_execute(tarn_query *q, tarn_plan *plan, tarn_consumer consume, void *context);

MUST_USE tarn_status tarn_rows_init_columns(tarn_rows *rows, const tarn_column_list *columns,
                                            tarn_budget *budget, tarn_error *err);
