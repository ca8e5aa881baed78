/* Groups one integer key without hashing, for as long as it comes in ascending order, as it does from a
 * sorted file. A thread makes a segment of groups for each morsel. If the segments of all threads turn out to
 * share keys only at their ends, they are the result; if not, they are merged like any other groups. */
#pragma once

#include "exec/aggregate/groups.h"

/* One thread's. Zeroed is the start. */
typedef struct {
    tarn_groups *segments; /* a list, the latest first */
    size_t segment_count, group_count;
    bool is_open;   /* the latest takes more rows */
    bool has_ended; /* a key was out of order */
} tarn_ascent;

/* Folds in the batch, or else ends the ascent. */
MUST_USE tarn_status tarn_ascent_add(tarn_ascent *ascent, const tarn_grouping_shape *shape, size_t feed,
                                     const tarn_batch *batch, tarn_arena *scratch, tarn_error *err);

/* If the segments share keys only at their ends, folds each such key into one group, and sets `*joined`. */
MUST_USE tarn_status tarn_segments_join(tarn_groups *segments, bool *joined, tarn_error *err);
