/* Conditions that become known while a query runs: the keys of a join's finished build side, or the threshold
 * of a top-N. A scan may use them to drop rows early. Safe to use from any thread. */
#pragma once

#include "exec/spill/spool.h"

/* Lets every row through until it is filled in. Owned by the query. */
MUST_USE tarn_status tarn_runtime_filter_new(tarn_query *q, const tarn_type *type, tarn_runtime_filter **out);
void tarn_runtime_filter_clear(tarn_runtime_filter *filter); /* while no scan is using it */

/* While planning: about so many more rows will be tested. */
void tarn_runtime_filter_expect(tarn_runtime_filter *filter, double rows);

/* From now on only the non-null values among `keys` pass. Call it before the scan starts. */
MUST_USE tarn_status tarn_runtime_filter_set_keys(tarn_runtime_filter *filter, const tarn_vector *keys,
                                                  size_t rows, tarn_error *err);

/* The same for a column of a spool, if that is worth reading it. */
MUST_USE tarn_status tarn_runtime_filter_set_spooled_keys(tarn_runtime_filter *filter, const tarn_query *q,
                                                          const tarn_spool *spool, size_t column);

/* From now on only rows that do not sort after `value`, which is not null, pass. Looser values are
 * ignored. */
void tarn_runtime_filter_tighten(tarn_runtime_filter *filter, const tarn_sort_key *key,
                                 const tarn_value *value);

/* The condition as it is now, on `column`, for pruning; NULL if there is none. */
MUST_USE tarn_status tarn_runtime_filter_predicate(tarn_runtime_filter *filter, uint32_t column,
                                                   tarn_arena *arena, const tarn_predicate **out,
                                                   tarn_error *err);

/* Whether tarn_runtime_filter_select can drop anything at present. */
bool tarn_runtime_filter_is_active(tarn_runtime_filter *filter);

/* Writes the rows of a batch's column that may pass, ascending, and returns their number. */
size_t tarn_runtime_filter_select(tarn_runtime_filter *filter, const tarn_vector *v, size_t rows,
                                  uint32_t *picks);
