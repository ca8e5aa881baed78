/* Join keys as one 64-bit code a row. Integer keys are packed by their ranges, so equal codes mean equal keys
 * and dense keys give small codes; any others are hashed. */
#pragma once

#include "core/vector.h"

/* The code of a row that cannot match: a null key, or one outside the range. */
#define TARN_NO_CODE UINT64_MAX

/* Which columns of a side's batches are its keys. */
typedef struct {
    size_t count;
    const uint32_t *places;
    const bool *null_safe;
} tarn_key_columns;

typedef struct {
    int64_t min;
    uint64_t span;   /* values lie in min .. min + span - 1; null, if it is a key, takes the next place */
    uint64_t stride; /* what one step of this key adds to the code */
} tarn_key_range;

typedef struct {
    tarn_key_range *ranges; /* NULL if the keys are hashed */
    uint64_t code_count;    /* packed codes are below this */
} tarn_key_packing;

/* Whether the type's values are integers of at most 64 bits. */
static inline bool tarn_is_packable(const tarn_type *type) {
    return tarn_type_storage(type) <= TARN_I64;
}

/* The least and greatest non-null value of a flat, packable vector; false if it has none. */
bool tarn_integer_bounds(const tarn_vector *v, size_t rows, tarn_isa isa, int64_t *min, int64_t *max);

/* Writes each row's value less `min`, wrapping. Null rows get any number. */
void tarn_integer_offsets(const tarn_vector *v, size_t first, size_t rows, int64_t min, tarn_isa isa,
                          uint64_t *out);

/* Chooses the codes for a build side, whose vectors are flat. */
MUST_USE tarn_status tarn_key_packing_choose(tarn_key_packing *packing, const tarn_batch *rows,
                                             tarn_key_columns keys, tarn_isa isa, tarn_arena *arena,
                                             tarn_error *err);

/* The codes of up to TARN_BATCH_ROWS rows from `first` on. */
void tarn_key_codes(const tarn_key_packing *packing, const tarn_batch *rows, tarn_key_columns keys,
                    size_t first, size_t count, tarn_isa isa, uint64_t *codes);

/* Hashes that agree between the two sides; rows with a null key get one too. */
void tarn_key_hashes(const tarn_batch *rows, tarn_key_columns keys, size_t first, size_t count,
                     uint64_t *hashes);

static inline bool tarn_keys_equal(const tarn_batch *a, tarn_key_columns a_keys, size_t a_row,
                                   const tarn_batch *b, tarn_key_columns b_keys, size_t b_row) {
    for (size_t k = 0; k < a_keys.count; k++) {
        const tarn_vector *left = &a->columns[a_keys.places[k]], *right = &b->columns[b_keys.places[k]];
        size_t i = tarn_vector_entry(left, a_row), j = tarn_vector_entry(right, b_row);
        bool equal;
        if (!a_keys.null_safe[k] && left->type->id == TARN_STRING)
            equal =
                tarn_string_equal((const tarn_string *)left->data + i, (const tarn_string *)right->data + j);
        else if (!a_keys.null_safe[k] && left->type->id == TARN_BIGINT)
            equal = ((const int64_t *)left->data)[i] == ((const int64_t *)right->data)[j];
        else
            equal = tarn_vector_compare(left, a_row, right, b_row) == 0;
        if (!equal) return false;
    }
    return true;
}
