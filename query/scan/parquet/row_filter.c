#include "scan/parquet/row_filter.h"

#include "exec/runtime_filter.h"
#include "functions/program.h"
#include "scan/parquet/prune_files.h"
#include "scan/parquet/verdicts.h"

#define PICKS_ROOM (TARN_BATCH_ROWS + 16)
#define REORDER_WINDOWS 32  /* and more often at the start */
#define RESTING_WINDOWS 512 /* a runtime filter that drops little is tried again after this many */
#define TIMED_ONE_IN 4      /* windows */
#define USELESS_PASS_RATE 0.85
#define FETCH_NANOS_PER_ROW 0.5 /* decompression is left out: it is the same in any order */

/* A dictionary's entries are judged once the rows seen with it come to this share of them. */
#define ENTRIES_PER_ROW_SEEN 4

/* Conditions that are evaluated together, or one runtime filter. */
typedef struct {
    tarn_expr_list conditions;
    tarn_runtime_filter *runtime;
    TARN_LIST(size_t) reads;
    bool keeps_place; /* it may fail, so it must see only rows that passed the steps before it */
    tarn_program *program;
    const tarn_predicate *failures;  /* matches the rows that it may drop */
    bool is_settled;                 /* it drops none in this row group */
    double nanos, rows_in, rows_out; /* recent ones weigh more */
    uint64_t rests_until;
    uint64_t dictionary_id, dictionary_rows;
    tarn_verdicts verdicts; /* for that dictionary's entries, if `is_judged` */
    bool is_judged;
} step;

/* A fetched column has the rows that were left after `narrowings` steps had dropped some. */
typedef struct {
    bool is_fetched;
    size_t narrowings;
} column_state;

struct tarn_row_filter {
    const tarn_plan *scan;
    tarn_isa isa;
    tarn_column_fetcher fetch;
    void *context;
    tarn_column_list input;
    int32_t *outputs; /* for each of the scan's columns, its read */
    TARN_LIST(step) steps;
    size_t *order;
    uint64_t windows;

    /* The current window. */
    tarn_vector *columns;
    column_state *states;
    const uint32_t *picks;
    size_t count;
    const uint32_t **survivors; /* for each narrowing, the places of the rows that it left */
    size_t narrowings;
    tarn_arena *scratch;
    tarn_error *err;
};

/* ---- Setting up ---- */

typedef struct {
    const tarn_plan *scan;
    bool *is_read;
} read_marker;

static bool mark_read(const tarn_expr *expr, void *context) {
    const read_marker *marker = context;
    int read = expr->kind == TARN_EXPR_COLUMN ? tarn_scan_find_read(marker->scan, expr->column.id) : -1;
    if (read >= 0) marker->is_read[read] = true;
    return false;
}

static bool is_on_one_column(const step *s) {
    return !s->keeps_place && s->reads.count == 1;
}

static tarn_status add_condition(tarn_row_filter *f, tarn_expr *condition, bool *is_read, tarn_arena *arena,
                                 tarn_error *err) {
    step made = {.keeps_place = tarn_expr_may_fail(condition) || tarn_expr_is_volatile(condition)}, *s = NULL;
    memset(is_read, 0, f->input.count);
    tarn_expr_any(condition, mark_read, &(read_marker){f->scan, is_read});
    for (size_t read = 0; read < f->input.count; read++)
        if (is_read[read]) PUSH(made.reads, arena, err, read);
    for (size_t i = 0; i < f->steps.count && is_on_one_column(&made); i++)
        if (is_on_one_column(&f->steps.items[i]) && f->steps.items[i].reads.items[0] == made.reads.items[0])
            s = &f->steps.items[i];
    if (!s) {
        PUSH(f->steps, arena, err, made);
        s = &f->steps.items[f->steps.count - 1];
    }
    PUSH(s->conditions, arena, err, condition);
    return TARN_OK;
}

static tarn_status add_steps(tarn_row_filter *f, tarn_arena *arena, tarn_error *err) {
    const tarn_plan *scan = f->scan;
    bool *is_read;
    NEW(is_read, f->input.count, arena, err);
    for (size_t i = 0; i < scan->exprs.count; i++)
        if (!tarn_condition_is_on_partitions(scan, scan->exprs.items[i]))
            TRY(add_condition(f, scan->exprs.items[i], is_read, arena, err));
    for (size_t i = 0; i < scan->scan.runtime_filters.count; i++) {
        int read = tarn_scan_find_read(scan, scan->scan.runtime_filters.items[i].column);
        if (read < 0) continue;
        step made = {.runtime = scan->scan.runtime_filters.items[i].filter};
        PUSH(made.reads, arena, err, (size_t)read);
        PUSH(f->steps, arena, err, made);
    }
    return TARN_OK;
}

tarn_status tarn_row_filter_new(const tarn_query *q, const tarn_predicate_target *target,
                                tarn_column_fetcher fetch, void *context, tarn_row_filter **out) {
    const tarn_plan *scan = target->scan;
    tarn_arena *arena = target->arena;
    tarn_error *err = target->err;
    NEW(*out, 1, arena, err);
    tarn_row_filter *f = *out;
    *f = (tarn_row_filter){.scan = scan, .isa = q->env.isa, .fetch = fetch, .context = context};
    TRY(tarn_scan_read_columns(scan, arena, &f->input, err));
    TRY_ALLOC(f->outputs = tarn_columns_places(arena, &scan->columns, &f->input), err);
    TRY(add_steps(f, arena, err));
    NEW(f->columns, f->input.count, arena, err);
    NEW(f->states, f->input.count, arena, err);
    NEW(f->order, f->steps.count, arena, err);
    NEW(f->survivors, f->steps.count, arena, err);
    for (size_t i = 0; i < f->steps.count; i++) {
        step *s = &f->steps.items[f->order[i] = i];
        s->verdicts.bits.budget = q->env.budget;
        if (s->runtime) continue;
        TRY(tarn_program_new(q, &f->input, s->conditions.items, s->conditions.count, &s->program, err));
        if (q->settings->pruning) TRY(tarn_predicate_of_failures(target, &s->conditions, &s->failures));
    }
    return TARN_OK;
}

void tarn_row_filter_free(tarn_row_filter *f) {
    for (size_t i = 0; f && i < f->steps.count; i++) {
        tarn_program_free(f->steps.items[i].program);
        tarn_buffer_done(&f->steps.items[i].verdicts.bits);
    }
}

void tarn_row_filter_enter_group(tarn_row_filter *f, const tarn_parquet_projection *projection,
                                 size_t row_group) {
    for (size_t i = 0; i < f->steps.count; i++)
        f->steps.items[i].is_settled =
            !tarn_parquet_may_match(projection, row_group, f->steps.items[i].failures);
}

/* ---- Learning the order ---- */

/* The time spent for each row dropped. A step that no row has reached goes last. */
static double rank(const step *s) {
    return s->rows_in < 1 ? INFINITY
                          : (s->nanos + FETCH_NANOS_PER_ROW * s->rows_in) /
                                (s->rows_in - s->rows_out + 1e-3 * s->rows_in);
}

static void reorder(tarn_row_filter *f) {
    step *steps = f->steps.items;
    for (size_t i = 1; i < f->steps.count; i++) {
        size_t moving = f->order[i], place = i;
        for (; place; place--) {
            size_t before = f->order[place - 1];
            if (rank(&steps[moving]) >= rank(&steps[before]) ||
                (steps[moving].keeps_place && before < moving))
                break;
            f->order[place] = before;
        }
        f->order[place] = moving;
    }
    for (step *s = steps; s < steps + f->steps.count; s++) {
        bool is_useless = s->rows_in > TARN_BATCH_ROWS && s->rows_out > USELESS_PASS_RATE * s->rows_in;
        bool starts_rest = s->runtime && is_useless && f->windows >= REORDER_WINDOWS;
        if (starts_rest) s->rests_until = f->windows + RESTING_WINDOWS;
        double weight = starts_rest ? 0 : 0.75;
        s->nanos *= weight, s->rows_in *= weight, s->rows_out *= weight;
    }
}

/* ---- One window ---- */

/* Makes a column hold exactly the rows that are left. */
static tarn_status bring_up(tarn_row_filter *f, size_t read, bool keep_codes) {
    column_state *state = &f->states[read];
    tarn_vector *column = &f->columns[read];
    if (!state->is_fetched) {
        TRY(f->fetch(f->context, read, f->picks, f->count, keep_codes, column, f->err));
    } else if (state->narrowings < f->narrowings) {
        const uint32_t *places = f->survivors[f->narrowings - 1];
        uint32_t traced[TARN_BATCH_ROWS];
        for (size_t n = f->narrowings - 1; n > state->narrowings; n--, places = traced)
            for (size_t i = 0; i < f->count; i++) traced[i] = f->survivors[n - 1][places[i]];
        TRY(tarn_vector_select(f->scratch, column, places, f->count, column, f->err));
    }
    *state = (column_state){true, f->narrowings};
    bool has_number_codes = column->shape == TARN_DICTIONARY && tarn_type_storage(column->type) != TARN_VIEWS;
    return has_number_codes && !keep_codes ? tarn_vector_flatten(f->scratch, column, f->count, column, f->err)
                                           : TARN_OK;
}

static tarn_status evaluate(tarn_row_filter *f, step *s, size_t rows, uint32_t *passed, size_t *count) {
    if (!s->runtime)
        return tarn_program_filter(s->program, &(tarn_batch){rows, f->input.count, f->columns}, passed, count,
                                   f->err);
    *count = tarn_runtime_filter_select(s->runtime, &f->columns[s->reads.items[0]], rows, passed);
    return TARN_OK;
}

static tarn_status judge_entries(tarn_row_filter *f, step *s, tarn_vector *column, uint32_t *passed) {
    const tarn_vector coded = *column, entries = tarn_vector_entries(column);
    TRY(tarn_verdicts_clear(&s->verdicts, entries.entries, f->err));
    for (size_t first = 0; first < entries.entries; first += TARN_BATCH_ROWS) {
        size_t rows = MIN(entries.entries - first, TARN_BATCH_ROWS), count;
        TRY(tarn_vector_slice(f->scratch, &entries, first, rows, column, f->err));
        TRY(evaluate(f, s, rows, passed, &count));
        tarn_verdicts_pass(&s->verdicts, first, passed, count);
    }
    *column = coded;
    s->is_judged = true;
    return TARN_OK;
}

/* Fetches a step's columns, and says whether its verdicts decide the rows. */
static tarn_status prepare(tarn_row_filter *f, step *s, uint32_t *passed, bool *by_verdicts) {
    *by_verdicts = false;
    if (is_on_one_column(s)) {
        tarn_vector *column = &f->columns[s->reads.items[0]];
        TRY(bring_up(f, s->reads.items[0], true));
        if (column->shape != TARN_DICTIONARY || !column->dictionary_id) return TARN_OK;
        if (column->dictionary_id != s->dictionary_id) s->dictionary_rows = s->is_judged = 0;
        s->dictionary_id = column->dictionary_id;
        s->dictionary_rows += f->count;
        if (!s->is_judged && s->dictionary_rows * ENTRIES_PER_ROW_SEEN >= column->entries)
            TRY(judge_entries(f, s, column, passed));
        *by_verdicts = s->is_judged;
        return s->is_judged ? TARN_OK : tarn_vector_flatten(f->scratch, column, f->count, column, f->err);
    }
    for (size_t i = 0; i < s->reads.count; i++) TRY(bring_up(f, s->reads.items[i], false));
    return TARN_OK;
}

static tarn_status narrow(tarn_row_filter *f, const uint32_t *passed, size_t count) {
    f->survivors[f->narrowings++] = passed;
    f->count = count;
    if (f->picks) {
        uint32_t *restrict picks;
        NEW_RAW(picks, count, f->scratch, f->err);
        for (size_t i = 0; i < count; i++) picks[i] = f->picks[passed[i]];
        passed = picks;
    }
    f->picks = passed;
    return TARN_OK;
}

static tarn_status apply(tarn_row_filter *f, step *s) {
    if (s->is_settled) return TARN_OK;
    if (s->runtime && (f->windows < s->rests_until || !tarn_runtime_filter_is_active(s->runtime)))
        return TARN_OK;
    uint32_t *passed;
    size_t count;
    bool by_verdicts;
    NEW_RAW(passed, PICKS_ROOM, f->scratch, f->err);
    TRY(prepare(f, s, passed, &by_verdicts));
    bool is_timed = f->steps.count > 1 && f->windows % TIMED_ONE_IN == 1;
    int64_t started = is_timed ? tarn_monotonic_nanos() : 0;
    if (by_verdicts)
        count =
            tarn_verdicts_select(&s->verdicts, f->columns[s->reads.items[0]].codes, f->count, f->isa, passed);
    else
        TRY(evaluate(f, s, f->count, passed, &count));
    if (is_timed) s->nanos += (double)(tarn_monotonic_nanos() - started) * TIMED_ONE_IN;
    s->rows_in += (double)f->count;
    s->rows_out += (double)count;
    return count < f->count ? narrow(f, passed, count) : TARN_OK;
}

tarn_status tarn_row_filter_run(tarn_row_filter *f, const uint32_t *live, size_t count, tarn_arena *scratch,
                                tarn_batch *out, tarn_error *err) {
    f->picks = live;
    f->count = count;
    f->narrowings = 0;
    f->scratch = scratch;
    f->err = err;
    memset(f->states, 0, f->input.count * sizeof *f->states);
    if (f->steps.count) memset(f->columns, 0, f->input.count * sizeof *f->columns);
    for (size_t i = 0; i < f->steps.count && f->count; i++) TRY(apply(f, &f->steps.items[f->order[i]]));
    f->windows++;
    if (f->steps.count && (f->windows % REORDER_WINDOWS == 0 || f->windows == 2 || f->windows == 8))
        reorder(f);
    out->rows = f->count;
    for (size_t i = 0; i < out->column_count && f->count; i++) {
        TRY(bring_up(f, (size_t)f->outputs[i], false));
        out->columns[i] = f->columns[f->outputs[i]];
    }
    return TARN_OK;
}
