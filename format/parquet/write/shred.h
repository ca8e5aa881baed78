/* Turns rows of a column into one leaf's levels and values, as Dremel does. */
#pragma once

#include "parquet/write/layout.h"

/* A slot is a value, a null at some level, or an empty list. */
typedef struct {
    size_t rows, slots, values;
    const uint8_t *definitions; /* NULL if every slot is a value */
    const uint8_t *repetitions; /* NULL outside lists */
    const tarn_vector *vector;  /* the leaf's */
    const uint32_t *entries;    /* where in it each value is; NULL for `first_entry` and those after it */
    size_t first_entry;
} tarn_shredded;

/* `column` is the top-level one. The result lives in `scratch`. Fails on a null where none may be. */
MUST_USE tarn_status tarn_shred(const tarn_leaf_layout *leaf, const tarn_vector *column, size_t first_row,
                                size_t rows, tarn_arena *scratch, tarn_shredded *out, tarn_error *err);
