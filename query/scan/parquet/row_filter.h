/* Applies a scan's conditions and runtime filters to one window of rows, fetching each column as late as it
 * can and for only the rows that are left. It learns the best order of the conditions as it goes. One
 * thread's. */
#pragma once

#include "parquet/reader.h"
#include "scan/parquet/predicate.h"

typedef struct tarn_row_filter tarn_row_filter;

/* Gives one of the scan's reads for the window's rows `picks[0..count)`, or for all if `picks` is NULL. With
 * `keep_codes`, the caller gains from a dictionary of any type. */
typedef tarn_status (*tarn_column_fetcher)(void *context, size_t read, const uint32_t *picks, size_t count,
                                           bool keep_codes, tarn_vector *out, tarn_error *err);

/* For the target's scan, whose columns are a projection's. It lives in the target's arena, but must be freed
 * too, even after a failure. */
MUST_USE tarn_status tarn_row_filter_new(const tarn_query *q, const tarn_predicate_target *target,
                                         tarn_column_fetcher fetch, void *context, tarn_row_filter **out);
void tarn_row_filter_free(tarn_row_filter *filter); /* accepts NULL */

/* Sets aside, until the next call, the conditions that a row group's statistics show all of its rows to
 * meet. */
void tarn_row_filter_enter_group(tarn_row_filter *filter, const tarn_parquet_projection *projection,
                                 size_t row_group);

/* Starts from the window's rows `live[0..count)`, or from all `count` if `live` is NULL, and fills `out` with
 * the scan's columns for those that pass. */
MUST_USE tarn_status tarn_row_filter_run(tarn_row_filter *filter, const uint32_t *live, size_t count,
                                         tarn_arena *scratch, tarn_batch *out, tarn_error *err);
