/* Taking Parquet files into a new table where they lie. */
#pragma once

#include "transaction.h"

/* Adds the file at `path` within the table's folder, with the statistics in its footer. Fails, naming the
 * column, unless it stores the table's types as other engines expect. From any thread. */
MUST_USE tarn_status tarn_adopt_file(tarn_transaction *txn, const tarn_env *env, const char *path,
                                     const tarn_value *partition, tarn_error *err);
