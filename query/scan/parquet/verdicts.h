/* Which entries of a dictionary pass a condition, so that rows are filtered by their codes alone. */
#pragma once

#include "core/memory.h"

/* Its owner sets the budget of `bits`, and frees it. */
typedef struct {
    tarn_buffer bits;
    size_t entries, passing;
} tarn_verdicts;

MUST_USE tarn_status tarn_verdicts_clear(tarn_verdicts *verdicts, size_t entries, tarn_error *err);

/* Entries `first + picks[i]` pass. */
void tarn_verdicts_pass(tarn_verdicts *verdicts, size_t first, const uint32_t *picks, size_t count);

/* Writes the rows whose codes pass, and returns their number; but if that is all, it may write nothing.
 * `picks` has room for 8 more than `rows`. */
size_t tarn_verdicts_select(const tarn_verdicts *verdicts, const uint32_t *codes, size_t rows, tarn_isa isa,
                            uint32_t *picks);
