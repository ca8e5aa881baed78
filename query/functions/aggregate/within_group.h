/* Aggregates whose rows have an order: listagg, mode, percentile_cont and percentile_disc. */
#pragma once

#include "plan/plan.h"

/* Resolves a call that has the clause WITHIN GROUP (ORDER BY keys), in place of tarn_call_resolve. */
MUST_USE tarn_status tarn_call_within_group(tarn_query *q, tarn_expr **call, const tarn_sort_key *keys,
                                            size_t key_count);
