/* Jobs: one transaction whose files many processes write. No process lasts throughout, so its state is a
 * ticket, which is text, and two leases: one covers its files, and the other is there while the job is open.
 * Only who finds it open may delete its files, and a commit closes it first. SPEC.md has the steps. */
#pragma once

#include "core/random.h"
#include "transaction.h"

typedef struct {
    tarn_uuid id;
    int64_t begun_millis;
    bool makes_folder, changes_metadata;
    tarn_properties notes; /* the caller's */
    /* A view without files: the version that was read, or -1, with the metadata that new files follow. */
    tarn_snapshot *table;
} tarn_job;

/* Opens a job for what `txn` has begun, and appends its ticket. The caller frees `txn` without committing. */
MUST_USE tarn_status tarn_job_open(tarn_transaction *txn, const tarn_properties *notes, tarn_buffer *out,
                                   tarn_error *err);

/* `*out` lives in `arena`, but for its `table`, which the caller releases. */
MUST_USE tarn_status tarn_job_parse(const tarn_env *env, const char *ticket, tarn_arena *arena, tarn_job *out,
                                    tarn_error *err);

MUST_USE tarn_status tarn_job_check_open(const tarn_job *job, const tarn_env *env, tarn_error *err);

/* Makes a new transaction one attempt at a task: its files get names that no other attempt uses. */
MUST_USE tarn_status tarn_job_join(const tarn_job *job, tarn_transaction *txn, tarn_error *err);

/* Appends what the attempt added and removed. From then on its files are the job's to keep or delete. */
MUST_USE tarn_status tarn_job_hand_over(const tarn_job *job, tarn_transaction *txn, tarn_buffer *out,
                                        tarn_error *err);

/* Closes an open job, puts the attempts' `results` into a transaction on the job's version, and deletes the
 * files of other attempts that lie beside theirs. If the results remove files, the snapshot's must be
 * loaded. */
MUST_USE tarn_status tarn_job_gather(const tarn_job *job, const char *const *results, size_t count,
                                     tarn_transaction *txn, tarn_error *err);

/* Closes the job and deletes its files; does nothing if it is closed already. */
MUST_USE tarn_status tarn_job_discard(const tarn_job *job, const tarn_env *env, tarn_error *err);
