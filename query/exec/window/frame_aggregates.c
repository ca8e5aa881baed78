/* Aggregates over frames. A frame may end before it starts, and is then empty. */
#include "core/gather.h"
#include "exec/window/call.h"

enum { FRONT, BACK };

/* Folds `count` rows of the cursor's page, from `first` on, into the given groups. */
static tarn_status fold_rows(tarn_task *t, const tarn_window_design *design, tarn_page_cursor *cursor,
                             int64_t first, const tarn_group_ids *ids, tarn_states *states) {
    SCOPED(tarn_arena_done) tarn_arena scratch = {.budget = t->budget};
    const tarn_aggregation *how = &design->kind.how;
    size_t offset = (size_t)(first - cursor->first);
    tarn_vector *inputs, filter;
    NEW_RAW(inputs, how->arg_count + 1, &scratch, t->err);
    for (size_t a = 0; a < how->arg_count; a++)
        TRY(tarn_vector_slice(&scratch, &cursor->batch.columns[design->args[a]], offset, ids->rows,
                              &inputs[a], t->err));
    if (design->filter >= 0)
        TRY(tarn_vector_slice(&scratch, &cursor->batch.columns[design->filter], offset, ids->rows, &filter,
                              t->err));
    if (how->extra != TARN_EXTRA_NONE) {
        TRY(tarn_vector_alloc(&scratch, tarn_type_of(TARN_BIGINT), ids->rows, &inputs[how->arg_count],
                              t->err));
        int64_t *extras = inputs[how->arg_count].data;
        for (size_t i = 0; i < ids->rows; i++)
            extras[i] = how->extra == TARN_EXTRA_POSITION ? first + (int64_t)i : 1;
    }
    return tarn_states_update(states, inputs, design->filter >= 0 ? &filter : NULL, ids, &scratch, t->err);
}

static tarn_status renew(tarn_states *states, size_t count, tarn_error *err) {
    tarn_states_clear(states);
    return tarn_states_extend(states, count, err);
}

/* ---- States that combine ---- */

static tarn_status load_singles(tarn_task *t, tarn_window_runner *runner, int side, int64_t row) {
    tarn_sliding_states *s = &runner->sliding;
    tarn_page_cursor *cursor = &runner->cursors[side];
    TRY(tarn_check_cancel(&t->query->env, t->err));
    TRY(tarn_page_seek(cursor, row, t->err));
    TRY(renew(&s->singles[side], cursor->batch.rows, t->err));
    tarn_group_ids ids = {cursor->batch.rows, tarn_row_numbers};
    TRY(fold_rows(t, runner->design, cursor, cursor->first, &ids, &s->singles[side]));
    s->single_page[side] = row / TARN_PAGE_ROWS + 1;
    if (side == BACK) return TARN_OK;
    /* Sheds the values that the front once held. */
    TRY(renew(&s->spare, 1, t->err));
    TRY(tarn_states_absorb(&s->spare, 0, tarn_state_at(&s->front, 0), t->err));
    tarn_states front = s->spare;
    s->spare = s->front;
    s->front = front;
    return TARN_OK;
}

static inline tarn_status absorb_row(tarn_task *t, tarn_window_runner *runner, int side, int64_t row,
                                     tarn_states *into, size_t group) {
    tarn_sliding_states *s = &runner->sliding;
    if (UNLIKELY(s->single_page[side] != row / TARN_PAGE_ROWS + 1)) TRY(load_singles(t, runner, side, row));
    return tarn_states_absorb(into, group, tarn_state_at(&s->singles[side], (size_t)row % TARN_PAGE_ROWS),
                              t->err);
}

/* Makes the rows of the front, from `start` on, the back. */
static tarn_status move_pivot(tarn_task *t, tarn_window_runner *runner, int64_t start) {
    tarn_sliding_states *s = &runner->sliding;
    s->pivot = s->front_end = MAX(s->front_end, start);
    s->suffix_end = 0;
    TRY(renew(&s->front, 1, t->err));
    if (start == s->pivot) return TARN_OK;
    s->tail_page = start / TARN_PAGE_ROWS;
    size_t tail_count = (size_t)((s->pivot - 1) / TARN_PAGE_ROWS - s->tail_page);
    TRY(renew(&s->tails, tail_count + 1, t->err));
    for (size_t tail = tail_count; tail--;) {
        int64_t first = (s->tail_page + (int64_t)tail + 1) * TARN_PAGE_ROWS;
        for (int64_t row = first; row < MIN(first + TARN_PAGE_ROWS, s->pivot); row++)
            TRY(absorb_row(t, runner, BACK, row, &s->tails, tail));
        TRY(tarn_states_absorb(&s->tails, tail, tarn_state_at(&s->tails, tail + 1), t->err));
    }
    return TARN_OK;
}

static tarn_status find_suffixes(tarn_task *t, tarn_window_runner *runner, int64_t start) {
    tarn_sliding_states *s = &runner->sliding;
    int64_t page = start / TARN_PAGE_ROWS;
    s->suffix_first = start;
    s->suffix_end = MIN((page + 1) * TARN_PAGE_ROWS, s->pivot);
    TRY(renew(&s->suffixes, (size_t)(s->suffix_end - start), t->err));
    const void *rest = tarn_state_at(&s->tails, (size_t)(page - s->tail_page));
    for (size_t i = (size_t)(s->suffix_end - start); i--; rest = tarn_state_at(&s->suffixes, i)) {
        TRY(absorb_row(t, runner, BACK, start + (int64_t)i, &s->suffixes, i));
        TRY(tarn_states_absorb(&s->suffixes, i, rest, t->err));
    }
    return TARN_OK;
}

tarn_status tarn_window_slide(tarn_window_runner *runner, const tarn_window_page *page, tarn_vector *out) {
    tarn_task *t = page->task;
    tarn_sliding_states *s = &runner->sliding;
    tarn_states *results = &runner->results;
    size_t count = page->places->count, frames = 0;
    uint32_t *frame_of_row;
    NEW_RAW(frame_of_row, count, t->scratch, t->err);
    TRY(renew(results, count, t->err));
    TRY(tarn_states_extend(&s->front, 1, t->err));
    for (size_t i = 0; i < count; i++) {
        int64_t start = page->starts[i], end = page->ends[i];
        bool is_new = !i || start != page->starts[i - 1] || end != page->ends[i - 1];
        frames += is_new;
        frame_of_row[i] = (uint32_t)frames - 1;
        if (!is_new || start >= end) continue;
        if (start > s->pivot) TRY(move_pivot(t, runner, start));
        for (; s->front_end < end; s->front_end++)
            TRY(absorb_row(t, runner, FRONT, s->front_end, &s->front, 0));
        if (start < s->pivot) {
            if (start >= s->suffix_end) TRY(find_suffixes(t, runner, start));
            TRY(tarn_states_absorb(results, frames - 1,
                                   tarn_state_at(&s->suffixes, (size_t)(start - s->suffix_first)), t->err));
        }
        TRY(tarn_states_absorb(results, frames - 1, tarn_state_at(&s->front, 0), t->err));
    }
    TRY(tarn_states_finish(results, runner->design->call->function, 0, frames, t->scratch, out, t->err));
    return frames < count ? tarn_vector_gather(t->scratch, out, frame_of_row, count, out, t->err) : TARN_OK;
}

/* ---- Functions that collect: each distinct frame is a group of its own ---- */

static tarn_status collect_frame(tarn_task *t, tarn_window_runner *runner, uint32_t group, int64_t start,
                                 int64_t end) {
    tarn_page_cursor *cursor = runner->cursors;
    uint32_t groups[TARN_PAGE_ROWS];
    for (tarn_group_ids ids = {0, groups}; start < end; start += (int64_t)ids.rows) {
        TRY(tarn_check_cancel(&t->query->env, t->err));
        TRY(tarn_page_seek(cursor, start, t->err));
        ids.rows = (size_t)(MIN(end, cursor->first + TARN_PAGE_ROWS) - start);
        tarn_fill_items(groups, &group, sizeof group, ids.rows);
        TRY(fold_rows(t, runner->design, cursor, start, &ids, &runner->results));
    }
    return TARN_OK;
}

static tarn_status finish_frames(tarn_task *t, tarn_window_runner *runner, size_t count) {
    SCOPED(tarn_arena_done) tarn_arena scratch = {.budget = t->budget};
    tarn_vector finished;
    TRY(tarn_states_seal(&runner->results, count, t->err));
    TRY(tarn_states_finish(&runner->results, runner->design->call->function, 0, count, &scratch, &finished,
                           t->err));
    TRY(tarn_column_append(&runner->values, &finished, NULL, count, t->err));
    tarn_states_clear(&runner->results);
    return TARN_OK;
}

/* Drops the last page's results but for the last, which the first row here may share. */
static tarn_status keep_last_result(tarn_task *t, tarn_column *values) {
    if (values->rows < 2) return TARN_OK;
    tarn_vector last = tarn_column_vector(values);
    TRY(tarn_vector_slice(t->scratch, &last, values->rows - 1, 1, &last, t->err));
    TRY(tarn_vector_copy(t->scratch, &last, 1, &last, t->err));
    tarn_column_clear(values);
    return tarn_column_append(values, &last, NULL, 1, t->err);
}

tarn_status tarn_window_collect(tarn_window_runner *runner, const tarn_window_page *page, tarn_vector *out) {
    tarn_task *t = page->task;
    int64_t *last = runner->collected_frame;
    uint32_t *places, pending = 0;
    NEW_RAW(places, page->places->count, t->scratch, t->err);
    TRY(keep_last_result(t, &runner->values));
    for (size_t i = 0; i < page->places->count; i++) {
        if (page->starts[i] != last[0] || page->ends[i] != last[1]) {
            bool has_moved = page->starts[i] < last[1];
            last[0] = page->starts[i];
            last[1] = page->ends[i];
            TRY(tarn_states_extend(&runner->results, pending + 1, t->err));
            TRY(has_moved && tarn_window_can_tally(runner->design, last[1] - last[0])
                    ? tarn_window_tally_frame(t, runner, pending++, last[0], last[1])
                    : collect_frame(t, runner, pending++, last[0], last[1]));
        }
        places[i] = (uint32_t)runner->values.rows + pending - 1;
        bool is_full = tarn_states_bytes(&runner->results) > tarn_thread_share(t->query) / 4;
        if (pending && (is_full || i + 1 == page->places->count)) {
            TRY(finish_frames(t, runner, pending));
            pending = 0;
        }
    }
    tarn_vector all = tarn_column_vector(&runner->values);
    return tarn_vector_gather(t->scratch, &all, places, page->places->count, out, t->err);
}
