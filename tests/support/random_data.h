/* Seeded random schemas and rows. */
#pragma once

#include "core/column.h"

/* A struct of up to 6 columns of types that Parquet can hold, nested up to 3 deep. */
const tarn_type *test_random_schema(uint64_t *seed, tarn_arena *arena);

/* Appends `count` rows. Each column gets its own share of nulls, range and amount of repetition. */
void test_random_rows(uint64_t *seed, const tarn_type *schema, tarn_rows *rows, size_t count);

/* Fails the test unless `batch` equals the rows of `expected` from `first` on. */
void test_assert_rows_equal(const tarn_batch *batch, const tarn_batch *expected, size_t first);
