/* What the log's folder holds, and which of it makes up a version. */
#pragma once

#include "io/store.h"
#include "metadata.h"

typedef enum { TARN_LOG_COMMIT, TARN_LOG_CHECKPOINT, TARN_LOG_COMPACTED, TARN_LOG_CRC } tarn_log_entry_kind;

typedef struct {
    const char *name;
    tarn_log_entry_kind kind;
    int64_t version;
    int64_t last_version; /* of a compacted log; else `version` */
    int64_t part, parts;  /* of a checkpoint, from 1; else 0 */
} tarn_log_entry;

typedef TARN_LIST(tarn_log_entry) tarn_log_listing;

/* The entries from version `first` on, by version and name. Other files are left out. */
MUST_USE tarn_status tarn_log_list(const tarn_env *env, const char *root, int64_t first, tarn_arena *arena,
                                   tarn_log_listing *out, tarn_error *err);

/* The files to replay, as whole paths. */
typedef struct {
    int64_t version, checkpoint_version; /* the latter is -1 without a checkpoint */
    tarn_names checkpoint, commits;
    const char *anchor; /* the version's own commit; without that, a file that stands for it */
} tarn_log_segment;

/* Plans `version`, or the latest if it is negative, from the newest whole checkpoint below
 * `checkpoint_limit`. TARN_NOT_FOUND if there is no log. */
MUST_USE tarn_status tarn_log_segment_find(const tarn_env *env, const char *root, int64_t version,
                                           int64_t checkpoint_limit, tarn_arena *arena, tarn_log_segment *out,
                                           tarn_error *err);

/* Whether `listing->items[index]` is the first part of a checkpoint that has all its parts. */
bool tarn_log_checkpoint_is_whole(const tarn_log_listing *listing, size_t index);
