/* Arrow arrays as vectors. Arrays are trusted to be laid out as their schema says. */
#pragma once

#include "core/vector.h"
#include "tarn/arrow.h"

/* How to read the arrays of one schema. Threads may share it. */
typedef struct tarn_arrow_form tarn_arrow_form;

/* `schema` is a struct, and is borrowed for the call. Types that Spark lacks are widened as for Parquet
 * files; unions, run-end encoding and decimals of over 38 digits are refused. The result lives in `arena`. */
MUST_USE tarn_status tarn_arrow_import_schema(tarn_arena *arena, const struct ArrowSchema *schema,
                                              const tarn_arrow_form **out, tarn_error *err);
const tarn_type *tarn_arrow_form_type(const tarn_arrow_form *form);

/* An array with its dictionaries converted. Threads may share it. */
typedef struct tarn_arrow_source tarn_arrow_source;

/* The result lives in `arena`, and borrows `form` and `array`. */
MUST_USE tarn_status tarn_arrow_import_array(tarn_arena *arena, const tarn_arrow_form *form,
                                             const struct ArrowArray *array, const tarn_arrow_source **out,
                                             tarn_error *err);

/* About how much memory the array's values take. */
size_t tarn_arrow_source_bytes(const tarn_arrow_source *source);

/* Some of the rows. They live in `scratch`, and borrow from the array. Values that need no conversion are not
 * copied, but if `padded` those at a buffer's end are, for the TARN_PADDING that the engine's kernels may
 * read. */
MUST_USE tarn_status tarn_arrow_import_rows(tarn_arena *scratch, const tarn_arrow_source *source,
                                            size_t first, size_t count, bool padded, tarn_batch *out,
                                            tarn_error *err);
MUST_USE tarn_status tarn_arrow_import_column(tarn_arena *scratch, const tarn_arrow_source *source,
                                              size_t column, size_t first, size_t count, bool padded,
                                              tarn_vector *out, tarn_error *err);
