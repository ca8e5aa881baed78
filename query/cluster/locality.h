/* Whether running a plan once for each share of its tables gives, all told, the rows of running it once. */
#pragma once

#include "plan/plan.h"

/* `plan` is optimized, and scans only tables. A share is any of their files or, if `by_bucket`, the rows
 * whose bucket keys hash to one remainder by `*modulus`. Fails with the operator that is at fault. */
MUST_USE tarn_status tarn_check_locality(tarn_query *q, tarn_plan *plan, bool by_bucket, uint32_t *modulus);
