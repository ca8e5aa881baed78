/* Vectors: read-only views of a column's values. A vector owns nothing; whoever made it says how long it
 * lasts, usually until its scratch arena is reset for the next batch. */
#pragma once

#include "core/value.h"

/* The most rows that a batch holds. The children of arrays and maps may be longer. */
#define TARN_BATCH_ROWS 2048

typedef enum {
    TARN_FLAT,       /* row i is entry i */
    TARN_CONSTANT,   /* every row is entry 0 */
    TARN_DICTIONARY, /* row i is entry codes[i] */
} tarn_shape;

typedef struct {
    uint32_t offset, length;
} tarn_range;

/* `data`, `nulls` and a struct's children are indexed by entry, whatever the shape: a dictionary with null
 * rows has a null entry. A null entry holds any number, but always a valid string or range (zeroes will do),
 * and the fields of a null struct are null too. Children are flat. Ranges may overlap, and leave gaps. */
typedef struct tarn_vector {
    const tarn_type *type;
    tarn_shape shape;
    uint32_t entries;
    void *data;
    uint8_t *nulls; /* 1 for null, else 0; NULL when no entry is null */
    const uint32_t *codes;
    /* Dictionaries of one nonzero id have the very same entries, so work done for each entry can be kept from
     * batch to batch. The memory may be gone by the next batch, and some entries may belong to no row. */
    uint64_t dictionary_id;
    struct tarn_vector *children; /* one for each field of the type */
} tarn_vector;

typedef struct {
    size_t rows, column_count;
    tarn_vector *columns;
} tarn_batch;

/* Never repeats within the process. */
uint64_t tarn_new_dictionary_id(void);

static inline size_t tarn_vector_entry(const tarn_vector *v, size_t row) {
    return v->shape == TARN_FLAT ? row : v->shape == TARN_CONSTANT ? 0 : v->codes[row];
}

static inline bool tarn_vector_is_null(const tarn_vector *v, size_t row) {
    return v->nulls && v->nulls[tarn_vector_entry(v, row)];
}

/* The entries as a flat vector of `v->entries` rows. */
static inline tarn_vector tarn_vector_entries(const tarn_vector *v) {
    return (tarn_vector){
        .type = v->type, .entries = v->entries, .data = v->data, .nulls = v->nulls, .children = v->children};
}

/* A flat vector with uninitialized data and no nulls. A struct's fields are allocated likewise; the children
 * of an array or map are empty, for the caller to replace. */
MUST_USE tarn_status tarn_vector_alloc(tarn_arena *arena, const tarn_type *type, size_t rows,
                                       tarn_vector *out, tarn_error *err);

/* Gives `v` a zeroed `nulls` unless it has one. */
MUST_USE tarn_status tarn_vector_allow_nulls(tarn_arena *arena, tarn_vector *v, tarn_error *err);

/* Constant vectors. The value's text is copied. */
MUST_USE tarn_status tarn_vector_null(tarn_arena *arena, const tarn_type *type, tarn_vector *out,
                                      tarn_error *err);
MUST_USE tarn_status tarn_vector_constant(tarn_arena *arena, const tarn_type *type, const tarn_value *value,
                                          tarn_vector *out, tarn_error *err);

/* Flat types only. Long text is borrowed, both ways. `set` takes a flat vector, with `nulls` for a null. */
tarn_value tarn_vector_get(const tarn_vector *v, size_t row);
void tarn_vector_set(tarn_vector *v, size_t row, const tarn_value *value);

/* In what follows `out` may be `v`, and borrows from it: long text, array elements, dictionary entries. */

/* The same rows, flat. Free when `v` is flat already. */
MUST_USE tarn_status tarn_vector_flatten(tarn_arena *arena, const tarn_vector *v, size_t rows,
                                         tarn_vector *out, tarn_error *err);

/* Row i of `out` is row `picks[i]` of `v`. `select` keeps the shape; `gather` always gives a flat vector. */
MUST_USE tarn_status tarn_vector_select(tarn_arena *arena, const tarn_vector *v, const uint32_t *picks,
                                        size_t count, tarn_vector *out, tarn_error *err);
MUST_USE tarn_status tarn_vector_gather(tarn_arena *arena, const tarn_vector *v, const uint32_t *picks,
                                        size_t count, tarn_vector *out, tarn_error *err);

/* Rows `first` to `first + count`, without copying values. */
MUST_USE tarn_status tarn_vector_slice(tarn_arena *arena, const tarn_vector *v, size_t first, size_t count,
                                       tarn_vector *out, tarn_error *err);

/* A flat copy that borrows nothing but the type. */
MUST_USE tarn_status tarn_vector_copy(tarn_arena *arena, const tarn_vector *v, size_t rows, tarn_vector *out,
                                      tarn_error *err);

/* Spark's order for two values of one type, nested ones too: nulls first, arrays and structs element by
 * element, maps entry by entry as stored. */
int tarn_vector_compare(const tarn_vector *a, size_t a_row, const tarn_vector *b, size_t b_row);

/* The vector functions, for each column. `out` may be `in`; its array of columns is new. */
MUST_USE tarn_status tarn_batch_select(tarn_arena *arena, const tarn_batch *in, const uint32_t *picks,
                                       size_t count, tarn_batch *out, tarn_error *err);
MUST_USE tarn_status tarn_batch_slice(tarn_arena *arena, const tarn_batch *in, size_t first, size_t count,
                                      tarn_batch *out, tarn_error *err);
MUST_USE tarn_status tarn_batch_copy(tarn_arena *arena, const tarn_batch *in, tarn_batch *out,
                                     tarn_error *err);
