/* Counts values of a flat type in order, so that the one at a rank, or the commonest, is found in logarithmic
 * time while values come and go. */
#pragma once

#include "core/value.h"

/* `{type, descending, .nodes.budget = b, .text.budget = b}` is an empty one. */
typedef struct {
    const tarn_type *type;
    bool descending;
    tarn_buffer nodes; /* one for each value that it has ever had */
    tarn_arena text;
    uint32_t root;
} tarn_tally;

void tarn_tally_clear(tarn_tally *tally);
void tarn_tally_done(tarn_tally *tally);

/* Changes the count of a value that is not null. As in a grouping, -0.0 counts as 0.0. */
MUST_USE tarn_status tarn_tally_change(tarn_tally *tally, const tarn_value *value, int64_t by,
                                       tarn_error *err);

int64_t tarn_tally_total(const tarn_tally *tally);
size_t tarn_tally_node_count(const tarn_tally *tally);

/* These need a total above `rank`, or above 0. The value lasts until the tally changes. */
const tarn_value *tarn_tally_at(const tarn_tally *tally, int64_t rank);
const tarn_value *tarn_tally_commonest(const tarn_tally *tally); /* the first such */
