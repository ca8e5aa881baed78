/* Keeping the log short (§Checkpoints, §Metadata Cleanup). A commit calls both when a checkpoint is due. */
#pragma once

#include "io/store.h"
#include "metadata.h"

/* Writes one Parquet file with the whole state of a version, and points `_last_checkpoint` at it. */
MUST_USE tarn_status tarn_checkpoint_write(const tarn_env *env, const char *root, int64_t version,
                                           tarn_error *err);

/* Removes the log files that only versions past the log's retention need. */
MUST_USE tarn_status tarn_log_clean(const tarn_env *env, const char *root, const tarn_metadata *metadata,
                                    tarn_error *err);
