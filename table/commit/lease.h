/* Leases: empty files that tell VACUUM and log cleanup what running work needs. SPEC.md defines them. */
#pragma once

#include "core/random.h"
#include "io/store.h"

#define TARN_LEASE_FOLDER "_delta_log/_tarn_leases"

/* A lease of another machine's counts for this long. Its holder gives up a little earlier. */
#define TARN_WRITE_LEASE_MILLIS (INT64_C(7) * 86400000)
#define TARN_SHORT_LEASE_MILLIS INT64_C(3600000)

/* All names of a transaction's files hold this much of its id. */
#define TARN_LEASE_ID_LENGTH 28

typedef enum { TARN_LEASE_WRITE, TARN_LEASE_RESTORE, TARN_LEASE_VACUUM } tarn_lease_kind;

/* Zeroed is not held. */
typedef struct {
    char *path;
    int64_t taken_millis, lasts_millis;
} tarn_lease;

/* `version` is the one that the holder read; -1 for none. The path lives in `arena`. */
MUST_USE tarn_status tarn_lease_take(const tarn_env *env, const char *root, tarn_lease_kind kind,
                                     const tarn_uuid *id, int64_t version, tarn_arena *arena, tarn_lease *out,
                                     tarn_error *err);
void tarn_lease_drop(const tarn_env *env, tarn_lease *lease);

/* A write lease that belongs to no process, and so lasts until it is removed or expires. `number` tells one
 * job's leases apart. NULL if memory is refused. */
char *tarn_job_lease_path(tarn_arena *arena, const char *root, const tarn_uuid *id, int number,
                          int64_t version);

/* Whether so much of its time has passed that others may soon take the holder for dead. */
bool tarn_lease_is_old(const tarn_lease *lease);

typedef struct {
    const char *path;
    char id[TARN_LEASE_ID_LENGTH + 1];
    tarn_lease_kind kind;
    int64_t version;
    bool is_live;
} tarn_lease_entry;

typedef TARN_LIST(tarn_lease_entry) tarn_lease_list;

MUST_USE tarn_status tarn_leases_list(const tarn_env *env, const char *root, tarn_arena *arena,
                                      tarn_lease_list *out, tarn_error *err);

/* The lease of the transaction that named this file; NULL if there is none. */
const tarn_lease_entry *tarn_leases_find(const tarn_lease_list *leases, const char *file_name);
bool tarn_leases_have_live(const tarn_lease_list *leases, tarn_lease_kind kind);
