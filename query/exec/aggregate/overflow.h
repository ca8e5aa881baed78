/* Percentiles of more distinct values than memory holds. The values go through the sorter, and only those
 * near a wanted rank come back, standing in for the rows before them. */
#pragma once

#include "exec/aggregate/states.h"

/* Every definition of a percentile reads ranks this near to the fraction times the count. */
#define TARN_RANK_MARGIN 2
#define TARN_RANKS_PER_FRACTION (2 * TARN_RANK_MARGIN + 1)

/* Where the first ranks near a fraction start that reach `rank`, or else the last rank. */
int64_t tarn_next_wanted_rank(const tarn_aggregation *how, int64_t rank, int64_t total);

/* Moves what the states have collected into their overflow, which it makes if need be. */
MUST_USE tarn_status tarn_overflow_add(tarn_states *states, tarn_error *err);

/* Leaves the states with collected rows that give the same percentiles as all the rows did. */
MUST_USE tarn_status tarn_overflow_thin(tarn_states *states, tarn_error *err);

void tarn_overflow_free(tarn_overflow *overflow); /* accepts NULL */
