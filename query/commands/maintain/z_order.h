/* A sort key that follows a Z-order curve. Each column counts by its rank among its partition's values, so
 * columns of any type and skew weigh the same. */
#pragma once

#include "commands/command.h"

#define TARN_MAX_Z_ORDER_COLUMNS 16

/* Samples the files, and adds the key as a last column to `*scan`, a scan of just those files. */
MUST_USE tarn_status tarn_add_z_order_key(tarn_query *q, const tarn_snapshot *snapshot,
                                          const tarn_indexes *files, const tarn_indexes *columns,
                                          tarn_plan **scan);
