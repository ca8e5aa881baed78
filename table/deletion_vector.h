/* The deleted rows of one data file (§Deletion Vectors). Rows count from the file's start. */
#pragma once

#include "data_file.h"
#include "io/store.h"

/* Many threads may query one at once. */
typedef struct tarn_deletion_vector tarn_deletion_vector;

/* Reads and checks the vector of a file of the table at `root`; `*out` is NULL if it has none. */
MUST_USE tarn_status tarn_deletion_vector_load(const tarn_env *env, const char *root,
                                               const tarn_data_file *file, tarn_deletion_vector **out,
                                               tarn_error *err);
void tarn_deletion_vector_freep(tarn_deletion_vector **vector); /* accepts a pointer to NULL */

/* How many of the rows from `first` to `first + rows` are deleted. */
uint64_t tarn_deletion_vector_count(const tarn_deletion_vector *vector, uint64_t first, uint64_t rows);

/* Writes the ascending offsets from `first` of the rows in that range that are not deleted, and returns their
 * number. `picks` has room for `rows`. */
size_t tarn_deletion_vector_live(const tarn_deletion_vector *vector, uint64_t first, size_t rows,
                                 uint32_t *picks);
bool tarn_deletion_vector_has(const tarn_deletion_vector *vector, uint64_t row);
uint64_t tarn_deletion_vector_cardinality(const tarn_deletion_vector *vector);

/* Building one. */
MUST_USE tarn_status tarn_deletion_vector_new(tarn_budget *budget, tarn_deletion_vector **out,
                                              tarn_error *err);

/* `*repeat` is the place of a row that the vector already had, or `count`. */
MUST_USE tarn_status tarn_deletion_vector_add(tarn_deletion_vector *vector, const int64_t *rows, size_t count,
                                              size_t *repeat, tarn_error *err);

/* Of the first `rows` rows, deletes just those that were not deleted. */
MUST_USE tarn_status tarn_deletion_vector_invert(tarn_deletion_vector *vector, uint64_t rows,
                                                 tarn_error *err);

/* `other` may be NULL. */
MUST_USE tarn_status tarn_deletion_vector_merge(tarn_deletion_vector *vector,
                                                const tarn_deletion_vector *other, tarn_error *err);
