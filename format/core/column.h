/* Columns that own their values and grow: the way to keep vectors, or to build one value by value. */
#pragma once

#include "core/vector.h"

/* Holds up to 2^32 - 1 rows. Zeroed is safe to pass to `done`; the struct may be moved. After a failed
 * append it is fit only for `clear` or `done`. */
typedef struct tarn_column {
    const tarn_type *type;
    size_t rows;
    tarn_buffer data, nulls; /* `nulls` stays empty until the first null */
    tarn_arena text;
    struct tarn_column *children; /* one for each field of the type */
    tarn_vector *child_vectors;
} tarn_column;

MUST_USE tarn_status tarn_column_init(tarn_column *column, const tarn_type *type, tarn_budget *budget,
                                      tarn_error *err);
void tarn_column_clear(tarn_column *column); /* keeps the memory */
void tarn_column_done(tarn_column *column);

/* Copies rows `picks[0..count)` of `v`, or its first `count` if `picks` is NULL. */
MUST_USE tarn_status tarn_column_append(tarn_column *column, const tarn_vector *v, const uint32_t *picks,
                                        size_t count, tarn_error *err);
MUST_USE tarn_status tarn_column_append_row(tarn_column *column, const tarn_vector *v, size_t row,
                                            tarn_error *err);
MUST_USE tarn_status tarn_column_append_value(tarn_column *column, const tarn_value *value, tarn_error *err);
MUST_USE tarn_status tarn_column_append_nulls(tarn_column *column, size_t count, tarn_error *err);

/* Moves all of `from` to the end of `column`, without copying long text; `from` is left as after `done`. */
MUST_USE tarn_status tarn_column_absorb(tarn_column *column, tarn_column *from, tarn_error *err);

/* Ends one array, map or struct, made of what was appended to the children since the last. */
MUST_USE tarn_status tarn_column_end_nested(tarn_column *column, tarn_error *err);

/* A flat view of all rows, valid until the column changes. For a nested column, one thread at a time. */
tarn_vector tarn_column_vector(const tarn_column *column);
size_t tarn_column_bytes(const tarn_column *column); /* memory held */

/* Several columns of one length. */
typedef struct {
    size_t rows, column_count;
    tarn_column *columns;
    tarn_vector *vectors;
} tarn_rows;

MUST_USE tarn_status tarn_rows_init(tarn_rows *rows, const tarn_type *const *types, size_t count,
                                    tarn_budget *budget, tarn_error *err);
MUST_USE tarn_status tarn_rows_init_schema(tarn_rows *rows, const tarn_type *schema, tarn_budget *budget,
                                           tarn_error *err);
void tarn_rows_clear(tarn_rows *rows);
void tarn_rows_done(tarn_rows *rows);
MUST_USE tarn_status tarn_rows_append(tarn_rows *rows, const tarn_batch *batch, const uint32_t *picks,
                                      size_t count, tarn_error *err);

/* All rows as one batch of any length, valid until they change; tarn_batch_slice cuts it. Call it on one
 * thread, then share the result. */
tarn_batch tarn_rows_batch(const tarn_rows *rows);
size_t tarn_rows_bytes(const tarn_rows *rows);
