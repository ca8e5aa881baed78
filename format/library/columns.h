/* Between the public description of columns and values, and types and vectors. Results live in `arena`. */
#pragma once

#include "core/vector.h"
#include "tarn/parquet.h"

/* Describes each field of a nested type. Borrows the names. */
MUST_USE tarn_status tarn_describe_fields(tarn_arena *arena, const tarn_type *type,
                                          const tarn_column_info **out, tarn_error *err);

/* The struct of these columns. Borrows the names. */
MUST_USE tarn_status tarn_schema_of_columns(tarn_arena *arena, const tarn_column_info *columns, size_t count,
                                            const tarn_type **out, tarn_error *err);

/* Both borrow what needs no conversion. The second takes rows `first` to `first + count`, and checks them. */
MUST_USE tarn_status tarn_values_of_vector(tarn_arena *arena, const tarn_vector *v, size_t rows,
                                           tarn_values *out, tarn_error *err);
MUST_USE tarn_status tarn_vector_of_values(tarn_arena *arena, const tarn_type *type,
                                           const tarn_values *values, size_t first, size_t count,
                                           tarn_vector *out, tarn_error *err);
