/* Seeded rows of many types, and a query to spool or sort them under. */
#pragma once

#include "core/column.h"
#include "plan/query.h"
#include "support/fixture.h"

#define RANDOM_COLUMNS 9

typedef struct {
    test_fixture fixture;
    tarn_settings settings;
    tarn_query query;
    const tarn_type *types[RANDOM_COLUMNS];
    tarn_rows rows;
    tarn_batch batch; /* column 0 is the row's number, a BIGINT */
} random_rows;

/* Values repeat often, and include nulls, extremes, NaN, and text with long shared prefixes. */
void random_rows_init(random_rows *r, uint64_t seed, size_t count, size_t threads, bool force_spill);
void random_rows_done(random_rows *r);

/* Asserts that a row of `batch` equals the one whose number it has, and returns that number. */
size_t random_rows_check(const random_rows *r, const tarn_batch *batch, size_t row);
