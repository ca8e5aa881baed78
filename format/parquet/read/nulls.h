/* Between the packed values of a page and the entries of a vector, some of which are null. */
#pragma once

#include "parquet/read/values.h"

/* Given a bit for each level of a selection, set where there is a value, with zeroes up to a whole word
 * after: writes a null flag for each selected level, and up to 7 more, and returns the selection of values.
 * Its picks, if any, go in `value_picks`. */
tarn_selection tarn_select_present(const uint64_t *present, tarn_selection levels, tarn_isa isa,
                                   uint8_t *nulls, uint32_t *value_picks);

/* Moves `packed` items of 1 to 16 bytes to their places among `entries`. A null entry becomes `filler`, which
 * is 0 unless the items have 4 bytes. `items` is padded. */
void tarn_spread(void *items, size_t width, size_t packed, const uint8_t *nulls, size_t entries,
                 uint32_t filler, tarn_isa isa);
