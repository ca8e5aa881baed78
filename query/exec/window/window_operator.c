/* Window functions. Rows are partitioned by the hash of PARTITION BY, and each thread sorts one such part at
 * a time into pages and computes them. Without PARTITION BY, all threads sort and one computes. */
#include "exec/aggregate/key_hasher.h"
#include "exec/operands.h"
#include "exec/sort/runs.h"
#include "exec/sort/sorter.h"
#include "exec/window/call.h"
#include "functions/aggregate/window.h"
#include "functions/function.h"

typedef struct {
    tarn_operands operands;
    uint32_t *keys; /* the partition's, then the order's */
    tarn_ordering ordering;
    tarn_window_design *designs;
    int32_t *call_of_column; /* for each output column; -1 if it is the next operand */
    tarn_spool *parts;       /* with PARTITION BY */
    tarn_sorter *sorter;     /* without */
    unsigned part_bits;
    atomic_size_t next_part;
} window_shared;

typedef struct {
    tarn_operand_values values;
    tarn_key_hasher hasher;
    tarn_spool_writer *writer;
    tarn_sorter_input *input;

    tarn_ordered_rows rows;
    tarn_sorter *sorter; /* for a part that does not fit in memory */
    tarn_sorter_reader *reader;
    tarn_pages pages;
    tarn_page_cursor page;
    tarn_page_places *places;
    size_t runner_count;
    tarn_window_runner *runners;
} window_local;

static tarn_status design_call(tarn_task *t, const tarn_window_call *call, tarn_window_design *design) {
    window_shared *s = t->shared;
    const tarn_expr *function = call->function;
    *design = (tarn_window_design){call, .filter = -1, .number = 1};
    if (function->call.distinct)
        return tarn_fail(t->err, TARN_INVALID, "DISTINCT_WINDOW_FUNCTION_UNSUPPORTED",
                         "%s cannot be DISTINCT in a window", function->call.function->name);
    bool is_aggregate = function->call.function->kind == TARN_AGGREGATE;
    if (is_aggregate) {
        TRY(tarn_state_kind_init(&design->kind, function, t->arena, t->err));
        design->method = design->kind.how.edge && !function->call.has_filter ? TARN_WINDOW_PICKS
                         : design->kind.how.update                           ? TARN_WINDOW_SLIDES
                                                                             : TARN_WINDOW_COLLECTS;
    } else {
        design->method = function->call.variant >= TARN_LAG ? TARN_WINDOW_PICKS : TARN_WINDOW_RANKS;
    }
    NEW(design->args, function->arg_count + 1, t->arena, t->err);
    for (size_t a = 0; a < (is_aggregate ? design->kind.how.arg_count : function->arg_count); a++) {
        if (!is_aggregate && a == (design->method == TARN_WINDOW_PICKS))
            design->number = (int64_t)tarn_vector_get(function->args[a]->constant, 0).integer;
        else
            TRY(tarn_operands_add_argument(t, &s->operands, function, a, &design->args[a]));
    }
    if (function->call.has_filter)
        TRY(tarn_operands_add(t, &s->operands, function->args[function->arg_count - 1],
                              (uint32_t *)&design->filter));
    const tarn_frame_edge *edges[] = {&call->start, &call->end};
    for (size_t side = 0; side < 2; side++) {
        if (!call->is_range || !edges[side]->value) continue;
        design->order = s->ordering.items[t->plan->exprs.count];
        TRY(tarn_operands_add(t, &s->operands, edges[side]->value, &design->edge_values[side]));
    }
    return TARN_OK;
}

static tarn_status design_keys(tarn_task *t) {
    window_shared *s = t->shared;
    const tarn_plan *plan = t->plan;
    size_t count = plan->exprs.count + plan->order.count;
    tarn_sort_column *columns;
    NEW(columns, count + 1, t->arena, t->err);
    NEW(s->keys, count + 1, t->arena, t->err);
    for (size_t k = 0; k < count; k++) {
        tarn_sort_key key = k < plan->exprs.count ? (tarn_sort_key){plan->exprs.items[k]}
                                                  : plan->order.items[k - plan->exprs.count];
        TRY(tarn_operands_add(t, &s->operands, key.expr, &s->keys[k]));
        columns[k] = (tarn_sort_column){s->keys[k], key.descending, key.nulls_first};
    }
    s->ordering = (tarn_ordering){columns, count};
    return TARN_OK;
}

static tarn_status new_sorter(tarn_task *t, tarn_sorter **out) {
    const window_shared *s = t->shared;
    return tarn_sorter_new(t->query, t->plan, s->operands.types.items, s->operands.types.count, s->ordering,
                           out, t->err);
}

static tarn_status new_spool(tarn_task *t, size_t partitions, tarn_spool **out) {
    const window_shared *s = t->shared;
    return tarn_spool_new(t->query, t->plan, s->operands.types.items, s->operands.types.count, partitions,
                          out, t->err);
}

static tarn_status window_start(tarn_task *t) {
    window_shared *s = t->shared;
    const tarn_plan *plan = t->plan;
    NEW(s->call_of_column, plan->columns.count + 1, t->arena, t->err);
    for (size_t c = 0; c < plan->columns.count; c++) {
        int32_t call = (int32_t)plan->windows.count - 1;
        while (call >= 0 && plan->windows.items[call].column != plan->columns.items[c].id) call--;
        s->call_of_column[c] = call;
        if (call < 0) TRY(tarn_operands_add_column(t, &s->operands, &plan->columns.items[c]));
    }
    TRY(design_keys(t));
    NEW(s->designs, plan->windows.count + 1, t->arena, t->err);
    for (size_t w = 0; w < plan->windows.count; w++)
        TRY(design_call(t, &plan->windows.items[w], &s->designs[w]));
    if (plan->exprs.count)
        s->part_bits = tarn_partition_bits(t->query, 2 * plan->children[0]->estimated_rows);
    return plan->exprs.count ? new_spool(t, (size_t)1 << s->part_bits, &s->parts) : new_sorter(t, &s->sorter);
}

/* ---- The sink ---- */

static tarn_status window_open(tarn_task *t) {
    const window_shared *s = t->shared;
    window_local *l = t->local;
    TRY(tarn_operand_values_init(t, &s->operands, &l->values));
    return s->parts ? tarn_spool_open(s->parts, &l->writer, t->err)
                    : tarn_sorter_open(s->sorter, &l->input, t->err);
}

static tarn_status window_sink(tarn_task *t, const tarn_batch *in, UNUSED tarn_flow *flow) {
    const window_shared *s = t->shared;
    window_local *l = t->local;
    TRY(tarn_operand_values_compute(t, &l->values, in));
    if (l->input) return tarn_sorter_add(l->input, &l->values.batch, *t->morsel, t->err);
    tarn_batch keys = {in->rows, t->plan->exprs.count, NULL};
    uint64_t *hashes;
    uint32_t *parts;
    NEW_RAW(keys.columns, keys.column_count, t->scratch, t->err);

    NEW_RAW(parts, in->rows, t->scratch, t->err);
    for (size_t k = 0; k < keys.column_count; k++) keys.columns[k] = l->values.batch.columns[s->keys[k]];
    TRY(tarn_hash_keys(&l->hasher, &keys, t->scratch, &hashes, t->err));
    for (size_t i = 0; i < in->rows; i++) parts[i] = (uint32_t)(hashes[i] >> (64 - s->part_bits));
    return tarn_spool_scatter(l->writer, &l->values.batch, parts, t->err);
}

static tarn_status window_combine(tarn_task *t) {
    const window_local *l = t->local;
    return l->input ? tarn_sorter_close(l->input, t->err) : tarn_spool_close(l->writer, t->err);
}

static tarn_status window_finish(tarn_task *t) {
    const window_shared *s = t->shared;
    size_t useful = s->parts ? tarn_spool_total_size(s->parts).rows / TARN_PAGE_ROWS + 1 : 1;
    *t->source_threads = MIN(*t->source_threads, useful);
    if (s->sorter) return tarn_sorter_finish(s->sorter, t->err);
    return tarn_memory_is_short(t->query) ? tarn_spool_spill(s->parts, t->err) : TARN_OK;
}

/* ---- Filling the pages ---- */

static tarn_status renew_rows(tarn_task *t, tarn_rows *rows) {
    const tarn_operands *operands = &((const window_shared *)t->shared)->operands;
    tarn_rows_clear(rows);
    return rows->columns
               ? TARN_OK
               : tarn_rows_init(rows, operands->types.items, operands->types.count, t->budget, t->err);
}

static tarn_status write_page(tarn_task *t, tarn_spool_writer *pages, tarn_rows *rows) {
    tarn_batch page = tarn_rows_batch(rows);
    if (page.rows) TRY(tarn_spool_append_chunk(pages, 0, &page, NULL, page.rows, t->err));
    tarn_rows_clear(rows);
    return TARN_OK;
}

static tarn_status copy_sorted(tarn_task *t, tarn_sorter *sorter, tarn_spool_writer *pages) {
    window_local *l = t->local;
    tarn_rows *rows = &l->rows.rows;
    TRY(renew_rows(t, rows));
    TRY(tarn_sorter_reader_new(sorter, &l->reader, t->err));
    for (;;) {
        tarn_batch sorted;
        TRY(tarn_sorter_read(l->reader, &sorted, NULL, t->err));
        if (!sorted.rows) break;
        size_t fitting = MIN(sorted.rows, TARN_PAGE_ROWS - rows->rows);
        TRY(tarn_rows_append(rows, &sorted, NULL, fitting, t->err));
        if (rows->rows == TARN_PAGE_ROWS) TRY(write_page(t, pages, rows));
        if (fitting < sorted.rows)
            TRY(tarn_rows_append(rows, &sorted, tarn_row_numbers + fitting, sorted.rows - fitting, t->err));
    }
    tarn_sorter_reader_free(TAKE(l->reader));
    return write_page(t, pages, rows);
}

static tarn_status sort_part(tarn_task *t, size_t part, tarn_spool_writer *pages) {
    const window_shared *s = t->shared;
    window_local *l = t->local;
    tarn_spool_size size = tarn_spool_partition_size(s->parts, part);
    tarn_sorter_input *input = NULL;
    if (size.bytes + size.rows * TARN_ORDER_BYTES_PER_ROW > tarn_thread_share(t->query) ||
        size.rows > INT32_MAX) {
        TRY(new_sorter(t, &l->sorter));
        TRY(tarn_sorter_open(l->sorter, &input, t->err));
    }
    TRY(renew_rows(t, &l->rows.rows));
    for (size_t c = 0; c < size.chunks; c++) {
        tarn_batch chunk;
        tarn_arena_reset(&l->page.arena);
        TRY(tarn_spool_read(s->parts, part, c, &l->page.arena, &chunk, t->err));
        TRY(input ? tarn_sorter_add(input, &chunk, 0, t->err)
                  : tarn_rows_append(&l->rows.rows, &chunk, NULL, chunk.rows, t->err));
    }
    tarn_spool_release(s->parts, part);
    if (input) {
        TRY(tarn_sorter_close(input, t->err));
        TRY(tarn_sorter_finish(l->sorter, t->err));
        TRY(copy_sorted(t, l->sorter, pages));
        tarn_sorter_free(TAKE(l->sorter));
        return TARN_OK;
    }
    TRY(tarn_ordered_rows_sort(&l->rows, &t->query->env, s->ordering, t->err));
    const uint32_t *order = (const uint32_t *)l->rows.order.data;
    for (size_t first = 0; first < size.rows; first += TARN_PAGE_ROWS)
        TRY(tarn_spool_append_chunk(pages, 0, &l->rows.batch, order + first,
                                    MIN(size.rows - first, TARN_PAGE_ROWS), t->err));
    return TARN_OK;
}

/* Leaves no rows in the pages if all parts are taken. */
static tarn_status take_part(tarn_task *t) {
    window_shared *s = t->shared;
    window_local *l = t->local;
    size_t part, part_count = (size_t)1 << s->part_bits;
    do part = atomic_fetch_add(&s->next_part, 1);
    while (s->parts && part < part_count && !tarn_spool_partition_size(s->parts, part).rows);
    l->pages.rows = 0;
    if (part >= part_count) return TARN_OK;

    tarn_spool_writer *pages;
    tarn_spool_free(TAKE(l->pages.spool));
    TRY(new_spool(t, 1, &l->pages.spool));
    TRY(tarn_spool_open(l->pages.spool, &pages, t->err));
    TRY(s->parts ? sort_part(t, part, pages) : copy_sorted(t, s->sorter, pages));
    if (s->sorter) tarn_sorter_free(TAKE(s->sorter));
    TRY(tarn_spool_close(pages, t->err));
    TRY(tarn_pages_mark(&l->pages, s->keys, t->plan->exprs.count, s->ordering.count, &t->query->env, t->err));
    l->places->count = 0;
    for (size_t w = 0; w < l->runner_count; w++)
        TRY(tarn_window_runner_reset(t, &l->runners[w], &s->designs[w], &l->pages));
    return TARN_OK;
}

/* ---- The source ---- */

static tarn_status window_source(tarn_task *t, tarn_batch *out, tarn_flow *flow) {
    const window_shared *s = t->shared;
    window_local *l = t->local;
    if (!l->places) {
        NEW(l->runners, t->plan->windows.count + 1, t->arena, t->err);
        l->runner_count = t->plan->windows.count;
        NEW(l->places, 1, t->arena, t->err);
        l->page = (tarn_page_cursor){&l->pages, .arena.budget = t->budget};
    }
    if (l->places->first + (int64_t)l->places->count == l->pages.rows) TRY(take_part(t));
    if (!l->pages.rows) {
        *flow = TARN_FINISHED;
        return TARN_OK;
    }
    tarn_page_places_advance(l->places, &l->pages);
    TRY(tarn_page_load(&l->page, l->places->first, t->err));
    out->rows = l->places->count;
    for (size_t c = 0, operand = 0; c < out->column_count; c++) {
        int32_t call = s->call_of_column[c];
        if (call < 0)
            out->columns[c] = l->page.batch.columns[operand++];
        else
            TRY(tarn_window_run(&l->runners[call], (tarn_window_page){t, &l->page.batch, l->places},
                                &out->columns[c]));
    }
    return TARN_OK;
}

static void window_local_done(void *state) {
    window_local *l = state;
    tarn_operand_values_done(&l->values);
    tarn_key_hasher_done(&l->hasher);
    for (size_t w = 0; w < l->runner_count; w++) tarn_window_runner_done(&l->runners[w]);
    tarn_page_cursor_done(&l->page);
    tarn_spool_free(l->pages.spool);
    tarn_buffer_done(&l->pages.partition_starts);
    tarn_buffer_done(&l->pages.peer_starts);
    tarn_sorter_reader_free(l->reader);
    tarn_sorter_free(l->sorter);
    tarn_ordered_rows_done(&l->rows);
}

static void window_shared_done(void *state) {
    const window_shared *s = state;
    tarn_spool_free(s->parts);
    tarn_sorter_free(s->sorter);
}

const tarn_operator tarn_window_operator = {
    .name = "Window",
    .shared_size = sizeof(window_shared),
    .local_size = sizeof(window_local),
    .start = window_start,
    .open = window_open,
    .source = window_source,
    .sink = window_sink,
    .combine = window_combine,
    .finish = window_finish,
    .local_done = window_local_done,
    .shared_done = window_shared_done,
};
