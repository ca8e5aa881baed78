#include "exec/window/call.h"

#include "functions/aggregate/window.h"
#include "functions/function.h"

enum { START, END };

void tarn_window_runner_done(tarn_window_runner *runner) {
    tarn_sliding_states *s = &runner->sliding;
    tarn_states *states[] = {&runner->results, &s->front,  &s->spare,     &s->suffixes,
                             &s->tails,        s->singles, s->singles + 1};
    for (size_t i = 0; i < COUNT_OF(states); i++) tarn_states_done(states[i]);
    for (size_t side = 0; side < 2; side++) {
        tarn_page_cursor_done(&runner->edge_cursors[side]);
        tarn_page_cursor_done(&runner->cursors[side]);
    }
    tarn_valid_rows_done(&runner->valid);
    tarn_column_done(&runner->values);
    tarn_tally_done(&runner->tally);
    tarn_arena_done(&runner->tally_scratch);
}

tarn_status tarn_window_runner_reset(tarn_task *t, tarn_window_runner *runner,
                                     const tarn_window_design *design, const tarn_pages *pages) {
    const tarn_env *env = &t->query->env;
    tarn_window_runner_done(runner);
    tarn_page_cursor cursor = {pages, .arena.budget = t->budget};
    tarn_states empty;
    tarn_states_init(&empty, &design->kind, t->query);
    *runner = (tarn_window_runner){
        .design = design,
        .edge_cursors = {cursor, cursor},
        .cursors = {cursor, cursor},
        .results = empty,
        .sliding =
            {.front = empty, .spare = empty, .suffixes = empty, .tails = empty, .singles = {empty, empty}},
        .collected_frame = {-1, -1},
        .tally = {design->kind.input_types ? design->kind.input_types[0] : NULL,
                  design->kind.how.descending & 1, .nodes.budget = t->budget, .text.budget = t->budget},
        .tally_scratch.budget = t->budget,
    };
    if (design->method == TARN_WINDOW_PICKS && design->call->function->call.ignore_nulls)
        TRY(tarn_valid_rows_init(&runner->valid, pages, design->args[0], env, t->err));
    return tarn_column_init(&runner->values, design->call->function->type, t->budget, t->err);
}

/* ---- Frames ---- */

static inline int compare_keys(const tarn_sort_column *order, const tarn_vector *keys, size_t row,
                               const tarn_vector *values, size_t value_row) {
    tarn_storage storage = tarn_type_storage(keys->type);
    if ((storage != TARN_I32 && storage != TARN_I64) || keys->nulls || values->nulls) {
        tarn_sort_column only = {0, order->descending, order->nulls_first};
        return tarn_order_compare((tarn_ordering){&only, 1}, keys, row, values, value_row);
    }
    int64_t a = storage == TARN_I32 ? ((const int32_t *)keys->data)[row] : ((const int64_t *)keys->data)[row];
    int64_t b = storage == TARN_I32 ? ((const int32_t *)values->data)[value_row]
                                    : ((const int64_t *)values->data)[value_row];
    return order->descending ? (a < b) - (a > b) : (a > b) - (a < b);
}

/* A frame starts at the first key that is not before the edge's value, and ends at the first after it. */
static tarn_status find_range_edges(tarn_window_runner *runner, const tarn_window_page *page, int side,
                                    int64_t *edges) {
    const tarn_sort_column *order = &runner->design->order;
    const tarn_vector *values = &page->batch->columns[runner->design->edge_values[side]];
    tarn_page_cursor *cursor = &runner->edge_cursors[side];
    int64_t at = runner->edges[side];
    for (size_t i = 0; i < page->places->count; i++) {
        for (at = MAX(at, page->places->partition_start[i]); at < page->places->partition_end[i]; at++) {
            TRY(tarn_page_seek(cursor, at, page->task->err));
            int sign = compare_keys(order, &cursor->batch.columns[order->column],
                                    (size_t)(at - cursor->first), values, i);
            if (sign > 0 || (sign == 0 && side == START)) break;
        }
        edges[i] = at;
    }
    runner->edges[side] = at;
    return TARN_OK;
}

static tarn_status find_edges(tarn_window_runner *runner, const tarn_window_page *page, int side,
                              const int64_t **out) {
    const tarn_window_call *call = runner->design->call;
    const tarn_frame_edge *edge = side == START ? &call->start : &call->end;
    const tarn_page_places *places = page->places;
    *out = edge->kind == TARN_UNBOUNDED_PRECEDING   ? places->partition_start
           : edge->kind == TARN_UNBOUNDED_FOLLOWING ? places->partition_end
           : edge->kind == TARN_CURRENT_ROW && call->is_range
               ? (side == START ? places->peer_start : places->peer_end)
               : NULL;
    if (*out) return TARN_OK;
    int64_t *edges;
    NEW_RAW(edges, places->count, page->task->scratch, page->task->err);
    *out = edges;
    if (call->is_range) return find_range_edges(runner, page, side, edges);
    int64_t distance =
        edge->kind == TARN_CURRENT_ROW ? 0 : MAX(MIN(edge->rows, INT64_MAX / 2), -INT64_MAX / 2);
    int64_t first = places->first + (edge->kind == TARN_PRECEDING ? -distance : distance) + (side == END);
    for (size_t i = 0; i < places->count; i++)
        edges[i] = MAX(places->partition_start[i], MIN(first + (int64_t)i, places->partition_end[i]));
    return TARN_OK;
}

/* ---- Ranks ---- */

/* The first parts are one row longer than the rest. */
static int64_t tile_of(int64_t place, int64_t size, int64_t tiles) {
    int64_t shorter = size / tiles, in_longer = size % tiles * (shorter + 1);
    return 1 + (place < in_longer ? place / (shorter + 1) : size % tiles + (place - in_longer) / shorter);
}

static tarn_status compute_ranks(tarn_window_runner *runner, const tarn_window_page *page, tarn_vector *out) {
    const tarn_expr *function = runner->design->call->function;
    const tarn_page_places *p = page->places;
    TRY(tarn_vector_alloc(page->task->scratch, function->type, p->count, out, page->task->err));
    int32_t *numbers = out->data;
    double *shares = out->data;
    for (size_t i = 0; i < p->count; i++) {
        int64_t row = p->first + (int64_t)i, start = p->partition_start[i],
                size = p->partition_end[i] - start, number = 0;
        switch ((tarn_window_function)function->call.variant) {
        case TARN_PERCENT_RANK:
            shares[i] = (double)(p->peer_start[i] - start) / (double)MAX(size - 1, 1);
            continue;
        case TARN_CUME_DIST: shares[i] = (double)(p->peer_end[i] - start) / (double)size; continue;
        case TARN_ROW_NUMBER: number = row - start + 1; break;
        case TARN_RANK: number = p->peer_start[i] - start + 1; break;
        case TARN_NTILE: number = tile_of(row - start, size, runner->design->number); break;
        default:
            number = runner->dense_rank = row == start ? 1 : runner->dense_rank + (row == p->peer_start[i]);
        }
        if (number > INT32_MAX)
            return tarn_fail(page->task->err, TARN_INVALID, "ARITHMETIC_OVERFLOW", "%s overflows int",
                             function->call.function->name);
        numbers[i] = (int32_t)number;
    }
    return TARN_OK;
}

/* ---- Values from other rows ---- */

/* The number of rows before this one, of those that count. */
static inline int64_t rank_of(const tarn_window_runner *runner, int64_t row) {
    return runner->valid.bits.data ? tarn_valid_rows_before(&runner->valid, row) : row;
}

static bool is_shift(const tarn_window_design *design) {
    const tarn_expr *function = design->call->function;
    return function->call.function->kind == TARN_WINDOW && function->call.variant != TARN_NTH_VALUE;
}

/* The row whose value row `i` of the page gets, or -1. */
static inline int64_t picked_row(tarn_window_runner *runner, const tarn_window_page *page, bool shifts,
                                 size_t i) {
    const tarn_window_design *design = runner->design;
    int64_t low = rank_of(runner, page->starts[i]), high = rank_of(runner, page->ends[i]);
    int64_t rank = design->kind.how.edge == TARN_PICKS_LAST ? high - 1 : low + design->number - 1;
    if (shifts) {
        int64_t row = page->places->first + (int64_t)i;
        int64_t ahead = design->call->function->call.variant == TARN_LEAD ? design->number : -design->number;
        if (!ahead) return row;
        rank = ahead > 0 ? rank_of(runner, row + 1) + ahead - 1 : rank_of(runner, row) + ahead;
    }
    if (rank < low || rank >= high) return -1;
    return runner->valid.bits.data ? tarn_valid_row_at(&runner->valid, rank) : rank;
}

static tarn_status pick_values(tarn_window_runner *runner, const tarn_window_page *page, tarn_vector *out) {
    const tarn_window_design *design = runner->design;
    tarn_task *t = page->task;
    tarn_page_cursor *cursor = runner->cursors;
    tarn_column *values = &runner->values;
    size_t count = page->places->count, pending = 0, missed = 0;
    uint32_t *places, *picks,
        *misses; /* for each row, its place in `values`; rows to copy there; rows without one */
    NEW_RAW(places, 3 * count, t->scratch, t->err);
    picks = places + count;
    misses = picks + count;
    tarn_column_clear(values);
    bool shifts = is_shift(design);
    for (uint32_t i = 0; i < count; i++) {
        int64_t row = picked_row(runner, page, shifts, i);
        if (row < 0) {
            misses[missed++] = i;
            continue;
        }
        if (pending && row - cursor->first >= TARN_PAGE_ROWS) {
            TRY(tarn_column_append(values, &cursor->batch.columns[design->args[0]], picks, pending, t->err));
            pending = 0;
        }
        TRY(tarn_page_seek(cursor, row, t->err));
        if (!pending || picks[pending - 1] != row - cursor->first)
            picks[pending++] = (uint32_t)(row - cursor->first);
        places[i] = (uint32_t)(values->rows + pending - 1);
    }
    if (pending)
        TRY(tarn_column_append(values, &cursor->batch.columns[design->args[0]], picks, pending, t->err));
    for (size_t m = 0; m < missed; m++) places[misses[m]] = (uint32_t)(values->rows + m);
    bool has_default = shifts && design->call->function->arg_count == 3;
    TRY(has_default
            ? tarn_column_append(values, &page->batch->columns[design->args[2]], misses, missed, t->err)
            : tarn_column_append_nulls(values, missed, t->err));
    tarn_vector all = tarn_column_vector(values);
    return tarn_vector_gather(t->scratch, &all, places, count, out, t->err);
}

tarn_status tarn_window_run(tarn_window_runner *runner, tarn_window_page page, tarn_vector *out) {
    tarn_window_method method = runner->design->method;
    if (method == TARN_WINDOW_RANKS) return compute_ranks(runner, &page, out);
    page.starts = page.places->partition_start;
    page.ends = page.places->partition_end;
    if (!is_shift(runner->design)) {
        TRY(find_edges(runner, &page, START, &page.starts));
        TRY(find_edges(runner, &page, END, &page.ends));
    }
    return method == TARN_WINDOW_PICKS    ? pick_values(runner, &page, out)
           : method == TARN_WINDOW_SLIDES ? tarn_window_slide(runner, &page, out)
                                          : tarn_window_collect(runner, &page, out);
}
