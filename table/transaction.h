/* One atomic change to a table: optimistic, serializable, and durable once it returns. */
#pragma once

#include "deletion_vector.h"
#include "snapshot.h"

typedef struct tarn_transaction tarn_transaction;

/* Starts from `snapshot`, which it retains. Fails if the table has a feature that Tarn cannot write. `env` is
 * copied. */
MUST_USE tarn_status tarn_transaction_begin(const tarn_env *env, tarn_snapshot *snapshot,
                                            tarn_transaction **out, tarn_error *err);

/* Starts version 0 of a new table; `metadata` is copied and prepared. TARN_CONFLICT if a table is there, and
 * TARN_INVALID if other files are, unless they are to be adopted. */
MUST_USE tarn_status tarn_transaction_create(const tarn_env *env, const char *path,
                                             const tarn_metadata *metadata, bool adopt_files,
                                             tarn_transaction **out, tarn_error *err);

/* Removes every file that the transaction named, unless it was committed or may have been. */
void tarn_transaction_free(tarn_transaction *txn); /* accepts NULL */
void tarn_transaction_freep(tarn_transaction **txn);

const char *tarn_transaction_path(const tarn_transaction *txn);
tarn_snapshot *tarn_transaction_snapshot(const tarn_transaction *txn); /* NULL for a new table */

/* The metadata that new files must follow: the last that was set, else the snapshot's. */
const tarn_metadata *tarn_transaction_metadata(const tarn_transaction *txn);

/* Copies and prepares `metadata`, keeping the table's id, and raises the protocol if need be. Call it before
 * naming any file; and after tarn_transaction_remove_all if the old files do not fit the new metadata. */
MUST_USE tarn_status tarn_transaction_set_metadata(tarn_transaction *txn, const tarn_metadata *metadata,
                                                   tarn_error *err);

/* Records that the change depends on the rows that `predicate` (over the snapshot's schema; NULL for all)
 * lets through, and so on the files that hold them. It is borrowed until the commit. A transaction that
 * reads and removes nothing is a blind append, and no change of data conflicts with it. */
MUST_USE tarn_status tarn_transaction_read(tarn_transaction *txn, const tarn_predicate *predicate,
                                           tarn_error *err);

/* Records an application's progress (§Transaction Identifiers). */
MUST_USE tarn_status tarn_transaction_set_app(tarn_transaction *txn, const char *app, int64_t version,
                                              tarn_error *err);

/* Declares that the rows stay the same, as in compaction: rivals' new rows do not conflict. */
void tarn_transaction_keep_data(tarn_transaction *txn);

typedef struct {
    const tarn_value *partition; /* a value for each partition column; an empty string counts as null */
    int32_t bucket;              /* -1 unless all rows hash to this bucket */
    uint64_t order;              /* the fingerprint of the order that the rows are in; 0 for none */
    const char *codec;           /* for the name alone, such as "snappy"; may be NULL */
    bool is_change_file;         /* for the change data feed: the rows have a last column `_change_type` */
} tarn_file_request;

/* A file that a task wrote: plain data, so that it can come from another process. */
typedef struct {
    const char *path;             /* within the table's folder */
    const char *partition_values; /* a JSON object, as the log has it */
    bool is_change_file;
    /* The writer fills in the rest. */
    uint64_t size;
    const char *stats; /* from tarn_stats_write; may be NULL */
    tarn_properties tags;
} tarn_written_file;

/* Names a new file, in `arena`, and keeps it safe from VACUUM. Write it at tarn_table_path() with the store's
 * `create` and `finish`; the commit syncs the folders. From any thread. */
MUST_USE tarn_status tarn_transaction_name_file(tarn_transaction *txn, const tarn_file_request *request,
                                                tarn_arena *arena, tarn_written_file *out, tarn_error *err);

/* Adds a finished file; copies the description. From any thread. */
MUST_USE tarn_status tarn_transaction_add(tarn_transaction *txn, const tarn_written_file *file,
                                          tarn_error *err);

/* `file` is one of the snapshot's. Fails on an append-only table, unless the data is kept. */
MUST_USE tarn_status tarn_transaction_remove(tarn_transaction *txn, const tarn_data_file *file,
                                             tarn_error *err);

/* Replaces a file of the snapshot by itself with `deleted`, which must include the rows deleted before, as
 * its deletion vector. `rows` counts all rows of the file. */
MUST_USE tarn_status tarn_transaction_set_deletions(tarn_transaction *txn, const tarn_data_file *file,
                                                    uint64_t rows, tarn_deletion_vector *deleted,
                                                    tarn_error *err);

/* For overwriting: these read and remove all files, or those in the partitions of the files added so far. */
MUST_USE tarn_status tarn_transaction_remove_all(tarn_transaction *txn, const tarn_time_zone *zone,
                                                 tarn_error *err);
MUST_USE tarn_status tarn_transaction_replace_partitions(tarn_transaction *txn, const tarn_time_zone *zone,
                                                         tarn_error *err);

/* What a transaction holds so far. Rows of files without statistics are not counted. */
typedef struct {
    uint64_t added_files, added_bytes, added_rows, removed_files, removed_bytes, change_files;
    uint64_t added_deletion_vectors, removed_deletion_vectors;
} tarn_transaction_totals;

tarn_transaction_totals tarn_transaction_count(const tarn_transaction *txn);
bool tarn_transaction_is_empty(const tarn_transaction *txn);

/* For the table's history. Values are strings. */
typedef struct {
    const char *operation; /* "WRITE", "CREATE TABLE", "DELETE", ... */
    tarn_properties parameters, metrics;
    const char *user_metadata; /* may be NULL */
} tarn_commit_info;

/* Commits after any rivals that it does not conflict with, and writes a checkpoint when one is due.
 * TARN_CONFLICT: nothing happened; run the statement again on a new snapshot. TARN_UNDECIDED: the store did
 * not say. Whatever the result, all that is left to do is free the transaction. */
MUST_USE tarn_status tarn_transaction_commit(tarn_transaction *txn, const tarn_commit_info *info,
                                             int64_t *version, tarn_error *err);

/* Undoes the commit that created a table which nobody can know of yet. It removes only its own files: rivals
 * may be writing into the same folder. */
void tarn_transaction_retract(tarn_transaction *txn);

/* For a statement that failed with `status` before its commit: turns a missing file into TARN_CONFLICT if the
 * table has moved on, since a rival may have replaced and vacuumed it. Else returns `status`. */
MUST_USE tarn_status tarn_transaction_blame(tarn_transaction *txn, tarn_status status, tarn_error *err);
