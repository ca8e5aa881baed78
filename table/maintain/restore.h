/* Makes a table's contents and metadata those of an earlier version again. */
#pragma once

#include "transaction.h"

/* Fills an empty transaction, and keeps VACUUM away until it is freed. Fails, naming the file, if one of that
 * version's is gone; TARN_CONFLICT while a VACUUM is running. */
MUST_USE tarn_status tarn_restore(tarn_transaction *txn, tarn_snapshot *earlier, const tarn_time_zone *zone,
                                  tarn_error *err);
