/* A join's build side, or a part of it, in memory and indexed. */
#pragma once

#include "core/column.h"
#include "exec/join/index.h"
#include "exec/join/spec.h"

/* What is known of a row's pairs so far. */
enum { TARN_UNMATCHED, TARN_MATCHED, TARN_MATCH_UNKNOWN };

/* Zeroed is safe to release. It must not move once built. */
typedef struct {
    const tarn_join_spec *spec;
    tarn_rows rows;
    /* For an outer join, the vectors go on past `all.rows` with one row of nulls. */
    tarn_batch all;
    uint64_t *dictionary_ids; /* one a column */
    tarn_join_index index;
    /* For IN, by the firm keys alone: all rows, and those where its comparison has a null. */
    tarn_join_index members, null_members;
    tarn_buffer matched; /* a byte a row, if the build side keeps rows */
    tarn_arena arena;
} tarn_join_table;

/* Indexes what the caller put in `table->rows`. */
MUST_USE tarn_status tarn_join_table_build(tarn_join_table *table, const tarn_join_spec *spec,
                                           const tarn_env *env, tarn_error *err);
void tarn_join_table_done(tarn_join_table *table);

/* The memory that a table of such rows takes at its peak. */
static inline uint64_t tarn_join_table_bytes(uint64_t rows, uint64_t row_bytes) {
    return row_bytes + rows * 40;
}

/* One column's values in the given rows. It may borrow `rows`. */
MUST_USE tarn_status tarn_join_table_column(const tarn_join_table *table, size_t column, const uint32_t *rows,
                                            size_t count, tarn_arena *arena, tarn_vector *out,
                                            tarn_error *err);

/* After all probing: those of up to TARN_BATCH_ROWS rows from `first` on that come out on their own. */
MUST_USE tarn_status tarn_join_table_kept(const tarn_join_table *table, size_t first, tarn_arena *arena,
                                          tarn_batch *out, tarn_error *err);

/* Fills `out` with the rows of one side that its rule keeps, given their states. */
MUST_USE tarn_status tarn_join_keep_rows(const tarn_join_spec *spec, const tarn_join_side *side,
                                         const tarn_batch *rows, const uint8_t *states, tarn_arena *arena,
                                         tarn_batch *out, tarn_error *err);
