/* Files of the table whose row groups a sink moves into its own files without decoding them. */
#pragma once

#include "commands/sink/files.h"

typedef struct {
    const tarn_snapshot *snapshot;
    tarn_indexes files;
} tarn_sink_copies;

/* Whether the file's row groups are large, and stored just as `layout` would store them. */
MUST_USE tarn_status tarn_sink_can_copy(const tarn_env *env, const tarn_parquet_layout *layout,
                                        const tarn_snapshot *snapshot, const tarn_data_file *file, bool *out,
                                        tarn_error *err);

MUST_USE tarn_status tarn_sink_copy_all(tarn_sink_files *files, const tarn_sink_copies *copies,
                                        tarn_error *err);
