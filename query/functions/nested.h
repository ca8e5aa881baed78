/* Builds arrays, maps and structs out of the entries of other vectors. Everything here is flat, lives in the
 * call's arena, and borrows text from its sources. */
#pragma once

#include "functions/scalar.h"

/* The elements of some arrays or maps, laid end to end without gaps. A null has none. */
typedef struct {
    size_t count;
    tarn_range *ranges;      /* for each row */
    uint32_t *rows;          /* for each element, the row that holds it */
    tarn_vector children[2]; /* the elements, or the keys and the values */
} tarn_elements;

MUST_USE tarn_status tarn_elements_of(tarn_call *c, const tarn_vector *collections, size_t rows,
                                      tarn_elements *out);

/* The entries of each of `parts`, all of `type`, one after the other. A part may be a constant. */
MUST_USE tarn_status tarn_concatenate(tarn_call *c, const tarn_type *type, const tarn_vector *parts,
                                      size_t count, tarn_vector *out);

/* As a pick, stands for a null. */
#define TARN_PICK_NULL UINT32_MAX

/* Entry i of `out` is entry `picks[i]` of `source`. */
MUST_USE tarn_status tarn_gather_or_null(tarn_call *c, const tarn_vector *source, const uint32_t *picks,
                                         size_t count, tarn_vector *out);

/* Fails if a batch's collections would hold more elements than they can. */
MUST_USE tarn_status tarn_check_element_count(tarn_call *c, uint64_t count);

/* Adds entry `pick` of the sources to the array or map of `row`. Rows must come in order. */
MUST_USE static inline tarn_status tarn_pick(tarn_call *c, size_t row, uint32_t pick) {
    tarn_range *range = &TARN_RESULT(tarn_range, c)[row];
    if (!range->length++) range->offset = (uint32_t)(c->elements.size / sizeof pick);
    return tarn_buffer_append(&c->elements, &pick, sizeof pick, c->err);
}

MUST_USE tarn_status tarn_pick_range(tarn_call *c, size_t row, tarn_range range);

/* After all rows: fills the result's children with what was picked from `sources`, one for each child. */
MUST_USE tarn_status tarn_return_picked(tarn_call *c, const tarn_vector *sources);

/* Makes the fields of null structs null, as vectors require. */
MUST_USE tarn_status tarn_null_fields(tarn_call *c, tarn_vector *structs);

/* `*out` marks the rows that `a` or `b` marks. Any of the three may be NULL, for none. */
MUST_USE tarn_status tarn_either_null(tarn_arena *arena, uint8_t *a, uint8_t *b, size_t rows, uint8_t **out,
                                      tarn_error *err);

static inline tarn_range tarn_arg_range(const tarn_call *c, size_t index, size_t row) {
    return TARN_ARG(tarn_range, c, index)[row];
}

static inline const tarn_type *tarn_element_type(const tarn_expr *collection) {
    return collection->type->fields[0].type;
}
