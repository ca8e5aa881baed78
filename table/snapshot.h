/* A table at one version. Opening one reads only the metadata; the files are loaded on demand. */
#pragma once

#include "core/predicate.h"
#include "core/vector.h"
#include "data_file.h"
#include "io/store.h"
#include "protocol.h"

#define TARN_LATEST_VERSION (-1)

typedef struct tarn_time_zone tarn_time_zone;
typedef struct tarn_log_state tarn_log_state;

/* Shared by counting references. Calls that take it without `const` belong to one thread at a time; all else
 * may be used from many. Nothing here changes while more than one reference exists, once it is loaded. */
typedef struct tarn_snapshot {
    const char *path; /* the table's folder, without a final slash */
    int64_t version;
    const tarn_protocol *protocol;
    const tarn_metadata *metadata;

    /* Set by tarn_snapshot_load_files. */
    size_t file_count;
    const tarn_data_file *const *files; /* oldest first */
    tarn_batch partitions; /* a flat column for each partition column, a row for each partition with files */

    tarn_log_state *state; /* private */
} tarn_snapshot;

/* Whether the folder holds a Delta log with at least one version. */
MUST_USE tarn_status tarn_table_exists(const tarn_env *env, const char *path, bool *out, tarn_error *err);

/* TARN_NOT_FOUND if the folder holds no table. The snapshot draws on `env->budget`, which must outlive it. */
MUST_USE tarn_status tarn_snapshot_open(const tarn_env *env, const char *path, int64_t version,
                                        tarn_snapshot **out, tarn_error *err);
tarn_snapshot *tarn_snapshot_retain(tarn_snapshot *snapshot);
void tarn_snapshot_release(tarn_snapshot *snapshot); /* accepts NULL */
void tarn_snapshot_releasep(tarn_snapshot **snapshot);

/* Replaces `*snapshot` by the latest version. With the only reference, it reads just the new commits. After a
 * failure the reference is released and `*snapshot` is NULL. */
MUST_USE tarn_status tarn_snapshot_refresh(const tarn_env *env, tarn_snapshot **snapshot, tarn_error *err);

/* The last version committed at or before that time, by the times that the commits themselves record. */
MUST_USE tarn_status tarn_table_version_at(const tarn_env *env, const char *path, int64_t micros,
                                           int64_t *out, tarn_error *err);

/* Cheap the second time. `zone` is that of timestamp partition values that name none; NULL for UTC. */
MUST_USE tarn_status tarn_snapshot_load_files(tarn_snapshot *snapshot, const tarn_env *env,
                                              const tarn_time_zone *zone, tarn_error *err);

/* Keeps, in order, those of `files[0..*count)` (indexes into `snapshot->files`) that may hold a matching row,
 * by partition values, bucket and statistics. The predicate's columns are fields of the table's schema. */
MUST_USE tarn_status tarn_snapshot_prune(const tarn_snapshot *snapshot, const tarn_env *env,
                                         const tarn_predicate *predicate, uint32_t *files, size_t *count,
                                         tarn_error *err);

/* The last version that an application recorded with tarn_transaction_set_app; false if none. */
bool tarn_snapshot_app_version(const tarn_snapshot *snapshot, const char *app, int64_t *out);

/* The snapshots that a session used last, so that a statement reads only the commits since the one before.
 * Zeroed is empty. One thread at a time. */
typedef struct {
    tarn_snapshot *recent[16];
} tarn_snapshot_cache;

/* The latest version; the caller releases it. */
MUST_USE tarn_status tarn_snapshot_cache_get(tarn_snapshot_cache *cache, const tarn_env *env,
                                             const char *path, tarn_snapshot **out, tarn_error *err);
void tarn_snapshot_cache_done(tarn_snapshot_cache *cache); /* leaves it empty and usable */
