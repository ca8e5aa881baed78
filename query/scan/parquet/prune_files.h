/* Leaves out the files that hold no wanted row, without opening any. */
#pragma once

#include "scan/parquet/file_set.h"

/* Whether a condition has one value for a whole file, so that pruning decides it for good. */
bool tarn_condition_is_on_partitions(const tarn_plan *scan, const tarn_expr *condition);

/* By the scan's conditions. On the statement's thread; the result lasts as long as the statement. */
MUST_USE tarn_status tarn_plan_files(tarn_query *q, const tarn_plan *scan, tarn_file_numbers *out);

/* By the scan's conditions and its runtime filters. */
MUST_USE tarn_status tarn_files_to_scan(const tarn_query *q, const tarn_plan *scan, tarn_arena *arena,
                                        tarn_file_numbers *out, tarn_error *err);
