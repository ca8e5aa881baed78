#include "exec/join/table.h"

/* The text of a table up to this size is handed on as a dictionary, so that later work is done once a row of
 * the table instead of once a match. */
#define DICTIONARY_ROWS 32768

static tarn_status index_members(tarn_join_table *table, const tarn_env *env, tarn_error *err) {
    const tarn_join_spec *spec = table->spec;
    tarn_key_columns keys = tarn_join_firm_keys(spec, &spec->build);
    uint8_t *has_null;
    NEW(has_null, table->all.rows, &table->arena, err);
    for (size_t row = 0; row < table->all.rows; row++)
        has_null[row] = tarn_join_member_is_null(spec, &spec->build, &table->all, row);
    TRY(tarn_join_index_build(&table->members, env, &table->all, keys, NULL, &table->arena, err));
    return tarn_join_index_build(&table->null_members, env, &table->all, keys, has_null, &table->arena, err);
}

tarn_status tarn_join_table_build(tarn_join_table *table, const tarn_join_spec *spec, const tarn_env *env,
                                  tarn_error *err) {
    tarn_rows *rows = &table->rows;
    table->spec = spec;
    table->arena.budget = env->budget;
    NEW(table->dictionary_ids, rows->column_count, &table->arena, err);
    for (size_t c = 0; c < rows->column_count; c++) {
        table->dictionary_ids[c] = tarn_new_dictionary_id();
        if (spec->gives_pairs && spec->probe.keep) TRY(tarn_column_append_nulls(&rows->columns[c], 1, err));
    }
    table->all = tarn_rows_batch(rows);
    if (spec->build.keep) TRY(tarn_buffer_alloc_zeroed(env->budget, rows->rows, &table->matched, err));
    if (spec->plan->join.membership_keys) TRY(index_members(table, env, err));
    return tarn_join_index_build(&table->index, env, &table->all, spec->build.keys, NULL, &table->arena, err);
}

void tarn_join_table_done(tarn_join_table *table) {
    tarn_join_index_done(&table->index);
    tarn_join_index_done(&table->members);
    tarn_join_index_done(&table->null_members);
    tarn_buffer_done(&table->matched);
    tarn_rows_done(&table->rows);
    tarn_arena_done(&table->arena);
    memset(table, 0, sizeof *table);
}

tarn_status tarn_join_table_column(const tarn_join_table *table, size_t column, const uint32_t *rows,
                                   size_t count, tarn_arena *arena, tarn_vector *out, tarn_error *err) {
    *out = table->all.columns[column];
    if (out->entries == 1) {
        out->shape = TARN_CONSTANT;
    } else if (out->entries <= DICTIONARY_ROWS && tarn_type_storage(out->type) >= TARN_VIEWS) {
        out->shape = TARN_DICTIONARY;
        out->codes = rows;
        out->dictionary_id = table->dictionary_ids[column];
    } else {
        return tarn_vector_gather(arena, out, rows, count, out, err);
    }
    return TARN_OK;
}

static tarn_status make_marks(const uint8_t *states, size_t rows, tarn_arena *arena, tarn_vector *out,
                              tarn_error *err) {
    TRY(tarn_vector_alloc(arena, tarn_type_of(TARN_BOOLEAN), rows, out, err));
    uint8_t *marks = out->data;
    for (size_t i = 0; i < rows; i++) marks[i] = states[i] == TARN_MATCHED;
    if (!memchr(states, TARN_MATCH_UNKNOWN, rows)) return TARN_OK;
    TRY(tarn_vector_allow_nulls(arena, out, err));
    for (size_t i = 0; i < rows; i++) out->nulls[i] = states[i] == TARN_MATCH_UNKNOWN;
    return TARN_OK;
}

tarn_status tarn_join_keep_rows(const tarn_join_spec *spec, const tarn_join_side *side,
                                const tarn_batch *rows, const uint8_t *states, tarn_arena *arena,
                                tarn_batch *out, tarn_error *err) {
    uint32_t picks[TARN_BATCH_ROWS];
    uint8_t wanted = side->keep == TARN_KEEP_MATCHED ? TARN_MATCHED : TARN_UNMATCHED;
    size_t count = side->keep == TARN_KEEP_ALL ? rows->rows : 0;
    for (size_t i = 0; side->keep != TARN_KEEP_ALL && i < rows->rows; i++) {
        picks[count] = (uint32_t)i;
        count += states[i] == wanted;
    }
    out->rows = count;
    int32_t first = side == &spec->probe ? 0 : (int32_t)spec->probe.plan->columns.count;
    for (size_t c = 0; count && c < out->column_count; c++) {
        int32_t own = spec->outputs[c] - first;
        if (spec->outputs[c] < 0)
            TRY(make_marks(states, count, arena, &out->columns[c], err));
        else if (own < 0 || own >= (int32_t)rows->column_count)
            TRY(tarn_vector_null(arena, spec->plan->columns.items[c].type, &out->columns[c], err));
        else if (count == rows->rows)
            out->columns[c] = rows->columns[own];
        else
            TRY(tarn_vector_select(arena, &rows->columns[own], picks, count, &out->columns[c], err));
    }
    return TARN_OK;
}

tarn_status tarn_join_table_kept(const tarn_join_table *table, size_t first, tarn_arena *arena,
                                 tarn_batch *out, tarn_error *err) {
    tarn_batch rows;
    TRY(tarn_batch_slice(arena, &table->all, first, MIN(table->all.rows - first, TARN_BATCH_ROWS), &rows,
                         err));
    return tarn_join_keep_rows(table->spec, &table->spec->build, &rows, table->matched.data + first, arena,
                               out, err);
}
