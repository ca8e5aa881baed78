/* A table's definition as text. */
#pragma once

#include "commands/command.h"

/* As SQL, with CHAR and VARCHAR as they were declared. */
MUST_USE tarn_status tarn_column_type_text(tarn_query *q, const tarn_metadata *metadata, size_t column,
                                           const char **out);

/* "a, `b c`" */
MUST_USE tarn_status tarn_columns_text(tarn_query *q, const tarn_metadata *metadata,
                                       const tarn_indexes *columns, const char **out);

/* "day=2026-01-31/country=SE", for a row of the snapshot's `partitions`. */
MUST_USE tarn_status tarn_partition_text(tarn_query *q, const tarn_snapshot *snapshot, size_t partition,
                                         const char **out);
