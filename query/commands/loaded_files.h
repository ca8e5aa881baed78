/* Which source files a table has loaded. Each is a `txn` action, which every engine's checkpoints keep: its
 * application id is "tarn.loaded:" and the file's whole path, and its version a fingerprint of the
 * contents. */
#pragma once

#include "commands/command.h"
#include "session/file_source.h"

typedef struct {
    const char *app;
    int64_t fingerprint;
} tarn_loaded_file;

typedef struct {
    TARN_LIST(tarn_loaded_file) unrecorded;
    size_t chosen, skipped;
} tarn_source_files;

/* Lists the source's files, and limits the statement's later listings to those that are to be loaded, so that
 * what is recorded is just what is read. `snapshot` may be NULL. */
MUST_USE tarn_status tarn_choose_files(tarn_query *q, const tarn_file_source *source,
                                       const tarn_snapshot *snapshot, bool skip_loaded,
                                       tarn_source_files *out);

MUST_USE tarn_status tarn_record_files(tarn_query *q, const tarn_source_files *files, tarn_transaction *txn);
