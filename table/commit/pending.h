/* What a transaction holds until it commits. */
#pragma once

#include <pthread.h>

#include "commit/lease.h"
#include "log/state.h"
#include "transaction.h"

typedef struct {
    const char *name;
    int64_t version;
} tarn_app_progress;

struct tarn_transaction {
    tarn_env env;
    pthread_mutex_t lock; /* for the calls that any thread may make */
    tarn_arena arena;
    const char *path;
    tarn_snapshot *snapshot;
    uint8_t id_bytes[16];
    tarn_uuid id;

    tarn_metadata *new_metadata; /* NULL if unchanged */
    tarn_protocol protocol;
    bool protocol_changed;
    bool keeps_data, replaces_files, makes_folder;
    bool is_task;         /* of a job, whose lease covers its files */
    bool must_keep_files; /* the commit happened, or may have */

    bool reads_all;
    TARN_LIST(const tarn_predicate *) reads;
    TARN_LIST(tarn_app_progress) apps;
    tarn_name_map app_places;
    TARN_LIST(tarn_file_action) additions;
    TARN_LIST(const tarn_data_file *) removals;
    tarn_name_map removed_paths;
    tarn_transaction_totals totals;

    tarn_lease lease;
    TARN_LIST(char *) named; /* whole paths of the new files */
    uint32_t next_number;
    tarn_buffer deletions; /* the deletion vector file being filled */
    uint32_t deletion_files;
};

/* Takes the lease unless it is held. */
MUST_USE tarn_status tarn_transaction_lease(tarn_transaction *txn, tarn_error *err);

/* Copies the action, which may name a file that is already there. From any thread. */
MUST_USE tarn_status tarn_transaction_add_action(tarn_transaction *txn, const tarn_file_action *action,
                                                 tarn_error *err);

MUST_USE tarn_status tarn_transaction_flush_deletions(tarn_transaction *txn, tarn_error *err);

/* Appends a line for each application, removal and addition. */
MUST_USE tarn_status tarn_transaction_write_actions(const tarn_transaction *txn, tarn_buffer *out,
                                                    tarn_error *err);

/* What reading a rival's commit showed. */
typedef struct {
    bool exists;
    bool is_ours; /* the store's answer to an earlier try was lost */
    int64_t millis;
} tarn_rival;

/* TARN_CONFLICT if the commit at `path` exists and invalidates the transaction. */
MUST_USE tarn_status tarn_transaction_check_rival(tarn_transaction *txn, const char *path, int64_t version,
                                                  tarn_rival *out, tarn_error *err);
