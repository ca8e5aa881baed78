/* Bounds as the writer keeps, merges and stores them. `rows` counts slots. */
#pragma once

#include "parquet/thrift.h"
#include "parquet/write/layout.h"

#define TARN_LONGEST_BOUND 64

static inline tarn_bounds tarn_bounds_of_no_rows(void) {
    return (tarn_bounds){.has_null_count = true, .has_nan_count = true, .has_rows = true};
}

/* Moves the bounds' text into `arena`. Long text is cut, and its max raised, or dropped if it cannot be. */
MUST_USE tarn_status tarn_bounds_keep(tarn_bounds *bounds, const tarn_type *type, tarn_arena *arena,
                                      tarn_error *err);

/* `bounds` borrows text from `other`. */
void tarn_bounds_merge(tarn_bounds *bounds, const tarn_bounds *other, const tarn_type *type);

/* A `min_value` or `max_value`. */
void tarn_write_bound(tarn_thrift_writer *w, int32_t id, const tarn_leaf_layout *leaf,
                      const tarn_value *value, bool is_max);

/* Whether the bounds may go into a file. Those of floats may not if there is a NaN: readers that know nothing
 * of NaN counts would prune it away. */
static inline bool tarn_bounds_are_storable(const tarn_bounds *bounds) {
    return bounds->has_min && bounds->has_max && !bounds->nan_count;
}

/* A Statistics struct. */
void tarn_write_statistics(tarn_thrift_writer *w, int32_t id, const tarn_leaf_layout *leaf,
                           const tarn_bounds *bounds);

/* Stores a decimal as big-endian two's complement, and returns where its last `width` bytes begin. */
static inline uint8_t *tarn_store_wide_decimal(tarn_i128 value, size_t width,
                                               uint8_t out[sizeof(tarn_i128)]) {
    uint64_t halves[] = {__builtin_bswap64((uint64_t)(value >> 64)), __builtin_bswap64((uint64_t)value)};
    memcpy(out, halves, sizeof halves);
    return out + sizeof halves - width;
}
