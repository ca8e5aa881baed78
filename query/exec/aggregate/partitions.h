/* The rows and groups of an aggregation that one table per thread could not take, divided by the hash of
 * their keys so that each part is aggregated in the cache, by one thread at a time. */
#pragma once

#include "exec/aggregate/groups.h"

typedef struct tarn_partitions tarn_partitions;
typedef struct tarn_partition_writer tarn_partition_writer;
typedef struct tarn_partition_reader tarn_partition_reader;

/* Borrows the shape. `*out` is the caller's to free even after a failure, and after its writers and readers.
 * The `_free` functions accept NULL. */
MUST_USE tarn_status tarn_partitions_new(const tarn_grouping_shape *shape, tarn_partitions **out,
                                         tarn_error *err);
void tarn_partitions_free(tarn_partitions *partitions);

/* One for each thread. Threads may close theirs at the same time. */
MUST_USE tarn_status tarn_partition_writer_new(tarn_partitions *partitions, tarn_partition_writer **out,
                                               tarn_error *err);
void tarn_partition_writer_freep(tarn_partition_writer **writer);
MUST_USE tarn_status tarn_partition_rows(tarn_partition_writer *writer, size_t feed, const tarn_batch *batch,
                                         tarn_arena *scratch, tarn_error *err);
MUST_USE tarn_status tarn_partition_groups(tarn_partition_writer *writer, tarn_groups *groups,
                                           tarn_error *err);
MUST_USE tarn_status tarn_partition_writer_close(tarn_partition_writer *writer, tarn_error *err);

/* These two need every writer closed. `*readers` gets the number that is worth having. */
bool tarn_partitions_are_empty(const tarn_partitions *partitions);
MUST_USE tarn_status tarn_partitions_finish(tarn_partitions *partitions, size_t *readers, tarn_error *err);

/* Each partition goes to one of the readers, as sealed groups that last until its next call; NULL at the
 * end. */
MUST_USE tarn_status tarn_partition_reader_new(tarn_partitions *partitions, tarn_partition_reader **out,
                                               tarn_error *err);
void tarn_partition_reader_free(tarn_partition_reader *reader);
MUST_USE tarn_status tarn_partition_read(tarn_partition_reader *reader, const tarn_groups **out,
                                         tarn_error *err);
