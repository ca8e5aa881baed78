/* Kernels over marks: one byte for each row, of which the lowest bit counts. */
#pragma once

#include "core/base.h"

/* Writes `rows[i]`, or i if `rows` is NULL, for each marked i, and returns how many. `out` may be `rows`, and
 * needs room for 8 more than `count`. */
size_t tarn_marks_to_picks(tarn_isa isa, const uint8_t *marks, const uint32_t *rows, size_t count,
                           uint32_t *out);

/* out[i] = table[codes[i]]. The table is padded. */
void tarn_marks_look_up(tarn_isa isa, const uint8_t *table, size_t entries, const uint32_t *codes,
                        size_t count, uint8_t *out);

typedef struct {
    uint8_t value;
    bool or_null;
} tarn_wanted_truth;

/* Unmarks the rows whose boolean is not as wanted, and returns how many are left. `nulls` may be NULL. */
size_t tarn_marks_keep(tarn_isa isa, const uint8_t *values, const uint8_t *nulls, tarn_wanted_truth wanted,
                       size_t count, uint8_t *marks);
