/* Keeps partitioned rows from piling up when they have far fewer keys. Now and then a thread folds the chunks
 * that it holds into groups that all threads share, a table for each partition. The first partition is always
 * folded, as a sample: the others follow only while its groups take far less memory than its rows did. */
#pragma once

#include "exec/aggregate/groups.h"
#include "exec/spill/spool.h"

typedef struct tarn_folds tarn_folds;

/* No state of the shape may collect. */
MUST_USE tarn_status tarn_folds_new(const tarn_grouping_shape *shape, size_t partition_count,
                                    tarn_folds **out, tarn_error *err);
void tarn_folds_free(tarn_folds *folds); /* accepts NULL */

/* Folds what a writer of a feed holds, if that is `*due` bytes or more, and then sets when it is next due.
 * Start `*due` at 0. From any thread. */
MUST_USE tarn_status tarn_folds_offer(tarn_folds *folds, size_t feed, tarn_spool_writer *writer, size_t *due,
                                      tarn_error *err);

/* Shared groups cannot spill. Returns true once, when they have to go: the caller then takes them all, and
 * nothing is folded again. */
bool tarn_folds_must_end(tarn_folds *folds);

/* A partition's groups, or NULL. The caller frees them. From any thread. */
tarn_groups *tarn_folds_take(tarn_folds *folds, size_t partition);

size_t tarn_folds_group_count(const tarn_folds *folds, size_t partition); /* while nobody folds */
