/* The private half of a snapshot, and the replay that fills it. */
#pragma once

#include "log/file_set.h"
#include "log/listing.h"
#include "log/log_file.h"
#include "view.h"

/* The newest `txn` action of each application, or `domainMetadata` action of each domain, as JSON. */
typedef struct {
    const char *json;
    int64_t number; /* the application's version; for a domain, whether it was removed */
} tarn_keyed_action;

typedef struct {
    TARN_LIST(tarn_keyed_action) list;
    tarn_name_map index;
} tarn_keyed_actions;

struct tarn_log_state {
    atomic_size_t references;
    tarn_arena arena;
    tarn_log_segment segment; /* as it was opened; later commits are not added */
    const char *anchor;       /* the log file that shows this version still to be there */
    uint64_t anchor_identity;
    int64_t commit_millis; /* 0 unless the version's commit was read and has a time */

    tarn_protocol *protocol;
    tarn_metadata *metadata;
    const char *schema_text; /* of `metadata` */
    tarn_keyed_actions apps, domains;

    bool has_files, is_published;
    const char *zone_name; /* that the files were published with */
    tarn_file_set files;
};

typedef enum { TARN_REPLAY_HEAD = 1, TARN_REPLAY_FILES = 2 } tarn_replay_parts;

/* Applies log files to a snapshot. Start with the first three fields. */
typedef struct {
    tarn_log_reader reader;
    tarn_snapshot *snapshot;
    unsigned parts;
    tarn_arena scratch; /* for one action or batch */
    tarn_names sidecars;
    bool is_compacted; /* the file being read */
    tarn_arena seen_keys;
    tarn_name_map seen;
} tarn_replay;

void tarn_replay_done(tarn_replay *replay);
MUST_USE tarn_status tarn_replay_action(void *replay, const tarn_json *action, tarn_error *err);
MUST_USE tarn_status tarn_replay_json(tarn_replay *replay, const char *path, tarn_error *err);
MUST_USE tarn_status tarn_replay_parquet(tarn_replay *replay, const char *path, tarn_error *err);
MUST_USE tarn_status tarn_replay_checkpoint(tarn_replay *replay, const tarn_names *parts, tarn_error *err);

/* Opens a version with its files loaded and its tombstones kept. */
MUST_USE tarn_status tarn_snapshot_open_whole(const tarn_env *env, const char *path, int64_t version,
                                              tarn_snapshot **out, tarn_error *err);

/* Whether the file at `path` is still the one that had this identity. */
MUST_USE tarn_status tarn_anchor_holds(const tarn_env *env, const char *path, uint64_t identity, bool *out,
                                       tarn_error *err);

/* Like tarn_view_add, for the file of any kind of action. */
MUST_USE tarn_status tarn_view_add_action(tarn_snapshot *view, tarn_file_action action,
                                          tarn_deletion_vector *hidden, tarn_error *err);
