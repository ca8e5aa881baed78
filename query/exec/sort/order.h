/* Orders rows that are in memory. */
#pragma once

#include "core/env.h"
#include "core/vector.h"

typedef struct {
    uint32_t column;
    bool descending, nulls_first;
} tarn_sort_column;

typedef struct {
    const tarn_sort_column *items;
    size_t count;
    bool parts_inputs; /* for a sorter: rows of different inputs never tie */
} tarn_ordering;

/* What ordering a row takes, its number in the result included. */
#define TARN_ORDER_BYTES_PER_ROW 20

/* Writes the row numbers of `batch`, which may have any length, in order; equal rows keep theirs. The key
 * columns are flat. */
MUST_USE tarn_status tarn_order_rows(const tarn_env *env, const tarn_batch *batch, tarn_ordering ordering,
                                     uint32_t *order, tarn_error *err);

/* Negative if row `a_row` of the columns `a` comes before row `b_row` of `b`, positive if after, else
 * zero. */
int tarn_order_compare(tarn_ordering ordering, const tarn_vector *a, size_t a_row, const tarn_vector *b,
                       size_t b_row);

/* Lists the rows of `batch`, of any shape and up to TARN_BATCH_ROWS, that come before row `bound_row` of the
 * flat columns `bound`. Returns their number. */
size_t tarn_order_select_before(tarn_ordering ordering, const tarn_batch *batch, const tarn_vector *bound,
                                size_t bound_row, uint32_t *picks);
