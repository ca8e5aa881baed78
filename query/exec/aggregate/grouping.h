/* Aggregates any number of rows within the memory budget. Each thread folds its rows into groups of its own,
 * for as long as that reduces them. What does not fit, or does not reduce, is partitioned by hash, and the
 * partitions are then aggregated one at a time by any thread. */
#pragma once

#include "exec/aggregate/groups.h"

typedef struct tarn_grouping tarn_grouping;
typedef struct tarn_grouping_input tarn_grouping_input;
typedef struct tarn_grouping_reader tarn_grouping_reader;

/* Borrows the shape. Free the inputs and readers first. The `_free` functions accept NULL. */
MUST_USE tarn_status tarn_grouping_new(const tarn_grouping_shape *shape, tarn_grouping **out,
                                       tarn_error *err);
void tarn_grouping_free(tarn_grouping *grouping);

/* One for each thread. */
MUST_USE tarn_status tarn_grouping_input_new(tarn_grouping *grouping, tarn_grouping_input **out,
                                             tarn_error *err);
void tarn_grouping_input_free(tarn_grouping_input *input);
MUST_USE tarn_status tarn_grouping_add(tarn_grouping_input *input, size_t feed, const tarn_batch *batch,
                                       tarn_arena *scratch, tarn_error *err);

/* Says that the next batch does not follow the last in the input, as when a morsel starts. */
void tarn_grouping_mark_gap(tarn_grouping_input *input);

/* Whether rows are going straight to the partitions, because grouping them did not reduce them. */
bool tarn_grouping_is_bypassing(const tarn_grouping_input *input);

/* Hands over what the input holds. Threads may close theirs at the same time. */
MUST_USE tarn_status tarn_grouping_close(tarn_grouping_input *input, tarn_error *err);

/* Once, after every input is closed. May use the pool. `*readers` gets the number that is worth having. */
MUST_USE tarn_status tarn_grouping_finish(tarn_grouping *grouping, size_t *readers, tarn_error *err);

/* Up to a batch of finished groups; none at the end. */
typedef struct {
    const tarn_groups *groups;
    size_t first, count;
} tarn_group_slice;

/* Every group goes to one of the readers. A slice lasts until the reader's next. */
MUST_USE tarn_status tarn_grouping_reader_new(tarn_grouping *grouping, tarn_grouping_reader **out,
                                              tarn_error *err);
void tarn_grouping_reader_free(tarn_grouping_reader *reader);
MUST_USE tarn_status tarn_grouping_read(tarn_grouping_reader *reader, tarn_group_slice *out, tarn_error *err);
