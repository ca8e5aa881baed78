/* Chains are followed in rounds: each round takes a few links of every row that has some left. So the misses
 * of many rows overlap, a batch of pairs is always full, and a row that needs just one match stops early. */
#include "exec/join/prober.h"

#include "core/gather.h"

static tarn_status compile(const tarn_join_spec *spec, const tarn_expr_list *exprs, tarn_program **out,
                           tarn_error *err) {
    return exprs->count
               ? tarn_program_new(spec->query, &spec->pair_columns, exprs->items, exprs->count, out, err)
               : TARN_OK;
}

tarn_status tarn_prober_init(tarn_prober *p, const tarn_join_spec *spec, tarn_error *err) {
    p->spec = spec;
    TRY(compile(spec, &spec->conditions, &p->conditions, err));
    return compile(spec, &spec->unknown_when, &p->unknown_when, err);
}

void tarn_prober_done(tarn_prober *p) {
    tarn_program_free(TAKE(p->conditions));
    tarn_program_free(TAKE(p->unknown_when));
}

/* Keeps, of the links of all rows, those that lead somewhere. */
static void activate(tarn_prober *p) {
    size_t count = 0;
    for (size_t i = 0, rows = p->batch->rows; i < rows; i++) {
        uint32_t link = p->links[i];
        p->active[count] = (uint32_t)i;
        p->links[count] = link;
        count += link != 0;
    }
    p->active_count = count;
}

void tarn_prober_begin(tarn_prober *p, tarn_join_table *table, const tarn_batch *batch, uint8_t *states,
                       bool is_last_table) {
    p->table = table;
    p->batch = batch;
    p->states = states ? states : memset(p->own_states, TARN_UNMATCHED, batch->rows);
    p->is_last_table = is_last_table;
    tarn_join_index_find(&table->index, batch, p->spec->probe.keys, p->links);
    activate(p);
}

static void take_pairs(tarn_prober *p, const tarn_join_index *index) {
    const uint32_t *next = (const uint32_t *)index->next.data;
    size_t active = p->active_count, pairs = 0, left = 0, steps = TARN_BATCH_ROWS / active;
    p->pairs_are_rows = active == p->batch->rows;
    if (!next) {
        memcpy(p->probe_rows, p->active, active * sizeof *p->active);
        for (; pairs < active; pairs++) p->build_rows[pairs] = p->links[pairs] - 1;
    }
    for (size_t a = 0; next && a < active; a++) {
        uint32_t row = p->active[a], link = p->links[a];
        size_t end = pairs + steps;
        do {
            p->probe_rows[pairs] = row;
            p->build_rows[pairs++] = link - 1;
            link = next[link - 1];
        } while (pairs < end && link);
        p->active[left] = row;
        p->links[left] = link;
        left += link != 0;
    }
    p->active_count = left;
    p->pair_count = pairs;
    p->pairs_are_rows &= pairs == active;
}

static tarn_status pair_column(const tarn_prober *p, size_t place, tarn_arena *arena, tarn_vector *out,
                               tarn_error *err) {
    const tarn_batch *batch = p->batch;
    if (place >= batch->column_count)
        return tarn_join_table_column(p->table, place - batch->column_count, p->build_rows, p->pair_count,
                                      arena, out, err);
    *out = batch->columns[place];
    return p->pairs_are_rows ? TARN_OK
                             : tarn_vector_select(arena, out, p->probe_rows, p->pair_count, out, err);
}

static tarn_status test_pairs(tarn_prober *p, tarn_program *conditions, tarn_arena *arena, tarn_error *err) {
    if (!conditions) return TARN_OK;
    tarn_batch pairs = {.rows = p->pair_count, .column_count = p->spec->pair_columns.count};
    NEW(pairs.columns, pairs.column_count, arena, err);
    for (size_t c = 0; c < pairs.column_count; c++)
        if (p->spec->tested[c]) TRY(pair_column(p, c, arena, &pairs.columns[c], err));
    uint32_t picks[TARN_BATCH_ROWS + 16];
    TRY(tarn_program_filter(conditions, &pairs, picks, &p->pair_count, err));
    if (p->pair_count == pairs.rows) return TARN_OK;
    p->pairs_are_rows = false;
    for (size_t i = 0; i < p->pair_count; i++) {
        p->probe_rows[i] = p->probe_rows[picks[i]];
        p->build_rows[i] = p->build_rows[picks[i]];
    }
    return TARN_OK;
}

static void drop_decided(tarn_prober *p, uint8_t decided) {
    size_t left = 0;
    for (size_t a = 0; a < p->active_count; a++) {
        p->active[left] = p->active[a];
        p->links[left] = p->links[a];
        left += p->states[p->active[a]] != decided;
    }
    p->active_count = left;
}

/* Other threads may be marking too. Reading first keeps a popular row's cache line shared. */
static inline bool mark_build_row(uint8_t *matched, uint32_t row) {
    if (__atomic_load_n(&matched[row], __ATOMIC_RELAXED)) return false;
    __atomic_store_n(&matched[row], TARN_MATCHED, __ATOMIC_RELAXED);
    return true;
}

static tarn_status record_matches(tarn_prober *p, tarn_error *err) {
    const tarn_join_spec *spec = p->spec;
    for (size_t i = 0; spec->build.keep && i < p->pair_count; i++)
        mark_build_row(p->table->matched.data, p->build_rows[i]);
    bool is_single = spec->plan->join.kind == TARN_JOIN_SINGLE;
    for (size_t i = 0; spec->probe.keep && i < p->pair_count; i++) {
        if (is_single && p->states[p->probe_rows[i]])
            return tarn_fail(err, TARN_INVALID, "SCALAR_SUBQUERY_TOO_MANY_ROWS",
                             "a subquery used as a value gave more than one row");
        p->states[p->probe_rows[i]] = TARN_MATCHED;
    }
    if (!spec->gives_pairs && spec->probe.keep) drop_decided(p, TARN_MATCHED);
    return TARN_OK;
}

/* When neither pairs nor conditions are wanted, having a chain is all that counts. */
static void record_chains(tarn_prober *p) {
    const uint32_t *next = (const uint32_t *)p->table->index.next.data;
    for (size_t a = 0; p->spec->probe.keep && a < p->active_count; a++)
        p->states[p->active[a]] = TARN_MATCHED;
    for (size_t a = 0; p->spec->build.keep && a < p->active_count; a++) {
        uint32_t link = p->links[a];
        if (!mark_build_row(p->table->matched.data, link - 1)) continue;
        while (next && (link = next[link - 1])) mark_build_row(p->table->matched.data, link - 1);
    }
    p->active_count = 0;
}

/* Looks in `index` for pairs that make IN null, for the unmatched rows whose own side of it is null or
 * not. */
static tarn_status find_unknown(tarn_prober *p, const tarn_join_index *index, bool member_is_null,
                                tarn_arena *arena, tarn_error *err) {
    const tarn_join_spec *spec = p->spec;
    tarn_join_index_find(index, p->batch, tarn_join_firm_keys(spec, &spec->probe), p->links);
    for (size_t i = 0; i < p->batch->rows; i++)
        if (p->links[i] &&
            (p->states[i] || tarn_join_member_is_null(spec, &spec->probe, p->batch, i) != member_is_null))
            p->links[i] = 0;
    activate(p);
    while (p->active_count) {
        tarn_arena_reset(arena);
        TRY(tarn_check_cancel(&spec->query->env, err));
        take_pairs(p, index);
        TRY(test_pairs(p, p->unknown_when, arena, err));
        for (size_t i = 0; i < p->pair_count; i++) p->states[p->probe_rows[i]] = TARN_MATCH_UNKNOWN;
        drop_decided(p, TARN_MATCH_UNKNOWN);
    }
    return TARN_OK;
}

static tarn_status finish_batch(tarn_prober *p, tarn_arena *arena, tarn_batch *out, tarn_error *err) {
    const tarn_join_spec *spec = p->spec;
    if (spec->plan->join.membership_keys) {
        TRY(find_unknown(p, &p->table->null_members, false, arena, err));
        TRY(find_unknown(p, &p->table->members, true, arena, err));
    } else if (p->unknown_when) {
        TRY(find_unknown(p, &p->table->index, false, arena, err));
    }
    const tarn_batch *batch = TAKE(p->batch);
    return spec->probe.keep && p->is_last_table
               ? tarn_join_keep_rows(spec, &spec->probe, batch, p->states, arena, out, err)
               : TARN_OK;
}

/* An outer join in which no row has two matches gives its batch whole, the unmatched rows paired with
 * nulls. */
static bool pad_with_nulls(tarn_prober *p) {
    if (!p->spec->probe.keep || p->table->index.next.data || p->states != p->own_states) return false;
    uint32_t matches[TARN_BATCH_ROWS], null_row = (uint32_t)p->table->all.rows;
    memcpy(matches, p->build_rows, p->pair_count * sizeof *matches);
    tarn_fill_items(p->build_rows, &null_row, sizeof null_row, p->batch->rows);
    for (size_t i = 0; i < p->pair_count; i++) p->build_rows[p->probe_rows[i]] = matches[i];
    p->pair_count = p->batch->rows;
    p->pairs_are_rows = true;
    return true;
}

tarn_status tarn_prober_next(tarn_prober *p, tarn_arena *arena, tarn_batch *out, tarn_error *err) {
    const tarn_join_spec *spec = p->spec;
    if (!spec->gives_pairs && !p->conditions) record_chains(p);
    if (!p->active_count) return finish_batch(p, arena, out, err);
    take_pairs(p, &p->table->index);
    TRY(test_pairs(p, p->conditions, arena, err));
    TRY(record_matches(p, err));
    if (!spec->gives_pairs) return TARN_OK;

    bool is_finished = pad_with_nulls(p) || (!p->active_count && !spec->probe.keep);
    out->rows = p->pair_count;
    for (size_t c = 0; out->rows && c < out->column_count; c++)
        TRY(pair_column(p, (size_t)spec->outputs[c], arena, &out->columns[c], err));
    if (is_finished) p->batch = NULL;
    return TARN_OK;
}
