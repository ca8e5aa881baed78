/* REPARTITION, REPARTITION_BY_RANGE, COALESCE and REBALANCE with a count ask for that many files in each of a
 * table's partitions. Threads need no such hint, so files are all that it changes. */
#pragma once

#include "plan/plan.h"

/* If such a hint lies at the top of `*input`, gives that a last column, an INT: the part that the row belongs
 * to. */
MUST_USE tarn_status tarn_add_part_column(tarn_query *q, tarn_plan **input, bool *has_parts);
