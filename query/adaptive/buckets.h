/* Joins and aggregates whose keys include the bucket columns of all their scans run in rounds, a few buckets
 * at a time. Nothing is exchanged, and only one round's tables are in memory, where they mostly fit the
 * cache. */
#pragma once

#include "exec/pipeline.h"

/* Runs `plan` that way and sets `*has_run`, if it can and is large enough to gain. */
MUST_USE tarn_status tarn_run_by_buckets(tarn_executor *x, tarn_plan *plan, tarn_stage *consumer,
                                         bool *has_run);

/* Makes a scan that reads its bucket columns give only the rows whose hash, by `modulus`, is at least `first`
 * and below `end`. */
MUST_USE tarn_status tarn_scan_keep_buckets(tarn_query *q, tarn_plan *scan, uint32_t modulus, uint32_t first,
                                            uint32_t end);
