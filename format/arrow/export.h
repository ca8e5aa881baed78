/* Vectors as Arrow arrays. What is exported owns its memory, and no longer draws on the budget. */
#pragma once

#include "core/vector.h"
#include "tarn/arrow.h"

#define TARN_ARROW_FIELD_ID "PARQUET:field_id" /* the key in a field's metadata */

/* `schema` is a struct. The caller releases `*out`. */
MUST_USE tarn_status tarn_arrow_export_schema(const tarn_type *schema, struct ArrowSchema *out,
                                              tarn_error *err);

/* Collects batches into one struct array at a time. One thread at a time; after a failure, only free it. */
typedef struct tarn_arrow_builder tarn_arrow_builder;

/* Borrows `schema`. */
MUST_USE tarn_status tarn_arrow_builder_new(tarn_budget *budget, const tarn_type *schema,
                                            tarn_arrow_builder **out, tarn_error *err);
void tarn_arrow_builder_free(tarn_arrow_builder *builder); /* accepts NULL */

/* Copies a batch of any shapes. A column of one array holds at most 2 GB of text: finish well before. */
MUST_USE tarn_status tarn_arrow_builder_append(tarn_arrow_builder *builder, const tarn_batch *batch,
                                               tarn_error *err);

/* Optional, once for an array, after some rows: makes room for about `rows` like them in a single allocation,
 * which is far quicker to fill than many that grow. */
MUST_USE tarn_status tarn_arrow_builder_expect(tarn_arrow_builder *builder, size_t rows, tarn_error *err);

size_t tarn_arrow_builder_rows(const tarn_arrow_builder *builder);
size_t tarn_arrow_builder_bytes(const tarn_arrow_builder *builder);

/* Hands over the rows, for the caller to release, and starts an empty array. */
MUST_USE tarn_status tarn_arrow_builder_finish(tarn_arrow_builder *builder, struct ArrowArray *out,
                                               tarn_error *err);

/* For SCOPED; they accept what is zeroed or already released. */
static inline void tarn_arrow_schema_done(struct ArrowSchema *schema) {
    if (schema->release) schema->release(schema);
}
static inline void tarn_arrow_array_done(struct ArrowArray *array) {
    if (array->release) array->release(array);
}
