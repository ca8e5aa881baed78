/* The files of a table sink. Threads share one open file for each partition and bucket, and add whole row
 * groups to it. */
#pragma once

#include <pthread.h>

#include "core/name_map.h"
#include "parquet/write/copy.h"
#include "transaction.h"

typedef struct tarn_sink_file tarn_sink_file;

/* One bucket of one partition. */
typedef struct {
    int32_t id; /* its place among the destinations */
    tarn_file_request request;
    pthread_mutex_t lock;
    tarn_sink_file *file; /* NULL between files */
} tarn_destination;

/* Fill in the first group, and zero the rest. */
typedef struct {
    const tarn_env *env;
    tarn_transaction *txn;
    const tarn_parquet_layout *layout;
    tarn_file_request request; /* what all files have in common */
    uint64_t target_bytes;
    tarn_arena arena;

    pthread_mutex_t lock;
    tarn_name_map places;
    TARN_LIST(tarn_destination *) destinations;
} tarn_sink_files;

/* Closes the files that are still open, which removes them. */
void tarn_sink_files_done(tarn_sink_files *files);

/* Finds or makes the destination that the bytes `key` stand for. Copies the partition's values. */
MUST_USE tarn_status tarn_sink_destination(tarn_sink_files *files, const tarn_buffer *key,
                                           const tarn_value *partition, int32_t bucket,
                                           tarn_destination **out, tarn_error *err);

/* Writes the group and empties it. A file that has reached its size is finished. */
MUST_USE tarn_status tarn_sink_add_group(tarn_sink_files *files, tarn_destination *destination,
                                         tarn_parquet_group *group, tarn_error *err);

typedef struct {
    tarn_file *file;
    const tarn_parquet_reader *reader;
    size_t index;
} tarn_stored_group;

/* The same for a row group of about `bytes` in another file, which is not decoded. */
MUST_USE tarn_status tarn_sink_copy_group(tarn_sink_files *files, tarn_destination *destination,
                                          const tarn_stored_group *group, size_t bytes, tarn_error *err);

/* Syncs the destination's open file, if any, and adds it to the transaction. No other thread may be using the
 * destination. */
MUST_USE tarn_status tarn_sink_finish_destination(const tarn_sink_files *files, tarn_destination *destination,
                                                  tarn_error *err);

/* The same for all of them, through the pool. */
MUST_USE tarn_status tarn_sink_finish_all(tarn_sink_files *files, tarn_error *err);
