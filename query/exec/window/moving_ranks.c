/* Percentiles and the mode over a large frame that moves. A tally follows the frame, and the function is
 * given only the few values that decide its result, each standing in for the rows before it. */
#include "exec/aggregate/overflow.h"
#include "exec/window/call.h"

#define MIN_FRAME_ROWS 32
#define MOST_FRACTIONS 256
#define SPARE_NODES 1024

bool tarn_window_can_tally(const tarn_window_design *design, int64_t frame_rows) {
    const tarn_aggregation *how = &design->kind.how;
    return frame_rows >= MIN_FRAME_ROWS && how->extra == TARN_EXTRA_REPEATS && how->arg_count == 1 &&
           how->fraction_count <= MOST_FRACTIONS && !tarn_type_is_nested(design->kind.input_types[0]);
}

/* Moves one edge of the tallied frame forward. */
static tarn_status advance(tarn_task *t, tarn_window_runner *runner, int side, int64_t to) {
    const tarn_window_design *design = runner->design;
    tarn_page_cursor *cursor = &runner->cursors[side];
    for (int64_t *at = &runner->tallied_frame[side]; *at < to; ++*at) {
        if (*at % TARN_PAGE_ROWS == 0) TRY(tarn_check_cancel(&t->query->env, t->err));
        TRY(tarn_page_seek(cursor, *at, t->err));
        size_t row = (size_t)(*at - cursor->first);
        if (design->filter >= 0) {
            tarn_value passes = tarn_vector_get(&cursor->batch.columns[design->filter], row);
            if (passes.is_null || !passes.integer) continue;
        }
        tarn_value value = tarn_vector_get(&cursor->batch.columns[design->args[0]], row);
        if (!value.is_null) TRY(tarn_tally_change(&runner->tally, &value, side ? 1 : -1, t->err));
    }
    return TARN_OK;
}

static tarn_status follow(tarn_task *t, tarn_window_runner *runner, int64_t start, int64_t end) {
    /* Starting over also sheds the values that have left the frame. */
    if (start >= runner->tallied_frame[1] ||
        tarn_tally_node_count(&runner->tally) > 2 * (size_t)(end - start) + SPARE_NODES) {
        tarn_tally_clear(&runner->tally);
        runner->tallied_frame[0] = runner->tallied_frame[1] = start;
    }
    TRY(advance(t, runner, 1, end));
    return advance(t, runner, 0, start);
}

tarn_status tarn_window_tally_frame(tarn_task *t, tarn_window_runner *runner, uint32_t group, int64_t start,
                                    int64_t end) {
    const tarn_aggregation *how = &runner->design->kind.how;
    const tarn_tally *tally = &runner->tally;
    TRY(follow(t, runner, start, end));
    int64_t total = tarn_tally_total(tally);
    if (!total) return TARN_OK;

    size_t room = TARN_RANKS_PER_FRACTION * how->fraction_count + 1;
    tarn_arena *scratch = &runner->tally_scratch;
    tarn_vector inputs[2];
    uint32_t *groups;
    tarn_arena_reset(scratch);
    NEW_RAW(groups, room, scratch, t->err);
    TRY(tarn_vector_alloc(scratch, tally->type, room, &inputs[0], t->err));
    TRY(tarn_vector_alloc(scratch, tarn_type_of(TARN_BIGINT), room, &inputs[1], t->err));
    tarn_group_ids ids = {0, groups};
    for (int64_t passed = 0; passed < total; ids.rows++) {
        int64_t rank = MAX(tarn_next_wanted_rank(how, passed, total), passed);
        tarn_vector_set(&inputs[0], ids.rows,
                        how->fraction_count ? tarn_tally_at(tally, rank) : tarn_tally_commonest(tally));
        ((int64_t *)inputs[1].data)[ids.rows] = rank + 1 - passed;
        groups[ids.rows] = group;
        passed = rank + 1;
    }
    inputs[0].entries = inputs[1].entries = (uint32_t)ids.rows;
    return tarn_states_update(&runner->results, inputs, NULL, &ids, scratch, t->err);
}
