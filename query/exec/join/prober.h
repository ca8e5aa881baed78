/* One thread's probing of a join's table, a batch at a time. */
#pragma once

#include "exec/join/table.h"
#include "functions/program.h"

/* Zeroed is safe to release. */
typedef struct {
    const tarn_join_spec *spec;
    tarn_program *conditions, *unknown_when;

    tarn_join_table *table;
    const tarn_batch *batch; /* NULL when it is finished */
    uint8_t *states;
    bool is_last_table;

    /* The rows whose chains go on, and the next link of each. */
    size_t active_count;
    uint32_t active[TARN_BATCH_ROWS], links[TARN_BATCH_ROWS];
    /* The pairs of one round. */
    size_t pair_count;
    bool pairs_are_rows; /* pair i has probe row i, for every row */
    uint32_t probe_rows[TARN_BATCH_ROWS], build_rows[TARN_BATCH_ROWS];
    uint8_t own_states[TARN_BATCH_ROWS];
} tarn_prober;

MUST_USE tarn_status tarn_prober_init(tarn_prober *p, const tarn_join_spec *spec, tarn_error *err);
void tarn_prober_done(tarn_prober *p);

/* Borrows `batch` until it is finished. When the build side comes as several tables, the caller keeps
 * `states`, a zeroed byte for each row, from one to the next; otherwise it passes NULL. */
void tarn_prober_begin(tarn_prober *p, tarn_join_table *table, const tarn_batch *batch, uint8_t *states,
                       bool is_last_table);

/* Gives the next rows, maybe none, in `arena`. */
MUST_USE tarn_status tarn_prober_next(tarn_prober *p, tarn_arena *arena, tarn_batch *out, tarn_error *err);
