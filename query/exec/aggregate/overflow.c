#include "exec/aggregate/overflow.h"

#include "exec/sort/sorter.h"

enum { VALUE, REPEATS, GROUP, COLUMN_COUNT };

struct tarn_overflow {
    tarn_sorter *sorter;
    tarn_sorter_input *input;
    tarn_sorter_reader *reader;
    tarn_buffer totals; /* an int64_t for each group: its values, repeats counted */
};

void tarn_overflow_free(tarn_overflow *overflow) {
    if (!overflow) return;
    tarn_sorter_reader_free(overflow->reader);
    tarn_sorter_free(overflow->sorter);
    tarn_buffer_done(&overflow->totals);
    tarn_object_free(overflow);
}

static tarn_status start_overflow(tarn_states *states, tarn_error *err) {
    tarn_budget *budget = states->query->env.budget;
    tarn_sort_column keys[] = {{GROUP}, {VALUE, states->kind->how.descending}};
    tarn_overflow *overflow;
    TRY_ALLOC(overflow = states->overflow = tarn_object_alloc(budget, sizeof *overflow), err);
    overflow->totals.budget = budget;
    TRY(tarn_sorter_new(states->query, NULL, states->kind->input_types, COLUMN_COUNT,
                        (tarn_ordering){keys, COUNT_OF(keys)}, &overflow->sorter, err));
    return tarn_sorter_open(overflow->sorter, &overflow->input, err);
}

tarn_status tarn_overflow_add(tarn_states *states, tarn_error *err) {
    if (!states->overflow) TRY(start_overflow(states, err));
    tarn_buffer *totals = &states->overflow->totals;
    tarn_batch rows = tarn_rows_batch(&states->collected);
    const uint32_t *groups = rows.columns[GROUP].data;
    for (size_t row = 0; row < rows.rows; row++) {
        while (groups[row] >= totals->size / sizeof(int64_t))
            TRY(tarn_buffer_append(totals, &(int64_t){0}, sizeof(int64_t), err));
        ((int64_t *)totals->data)[groups[row]] += ((const int64_t *)rows.columns[REPEATS].data)[row];
    }
    if (rows.rows) TRY(tarn_sorter_add(states->overflow->input, &rows, 0, err));
    tarn_rows_clear(&states->collected);
    states->held_bytes = 0;
    return TARN_OK;
}

int64_t tarn_next_wanted_rank(const tarn_aggregation *how, int64_t rank, int64_t total) {
    int64_t next = total - 1;
    for (size_t i = 0; i < how->fraction_count; i++) {
        int64_t center = (int64_t)(how->fractions[i] * (double)total);
        if (center + TARN_RANK_MARGIN >= rank) next = MIN(next, center - TARN_RANK_MARGIN);
    }
    return next;
}

tarn_status tarn_overflow_thin(tarn_states *states, tarn_error *err) {
    tarn_overflow *overflow = states->overflow;
    TRY(tarn_overflow_add(states, err));
    TRY(tarn_sorter_close(overflow->input, err));
    TRY(tarn_sorter_finish(overflow->sorter, err));
    TRY(tarn_sorter_reader_new(overflow->sorter, &overflow->reader, err));
    int64_t passed = 0, kept = 0, wanted = 0; /* ranks within the group */
    for (tarn_batch rows = {1}; rows.rows;) {
        TRY(tarn_sorter_read(overflow->reader, &rows, NULL, err));
        for (uint32_t row = 0; row < rows.rows; row++) {
            passed += ((const int64_t *)rows.columns[REPEATS].data)[row];
            if (passed <= wanted) continue;
            int64_t total =
                ((const int64_t *)overflow->totals.data)[((const uint32_t *)rows.columns[GROUP].data)[row]];
            TRY(tarn_rows_append(&states->collected, &rows, &row, 1, err));
            ((int64_t *)states->collected.columns[REPEATS].data.data)[states->collected.rows - 1] =
                passed - kept;
            wanted = passed < total ? tarn_next_wanted_rank(&states->kind->how, passed, total) : 0;
            kept = passed = passed < total ? passed : 0;
        }
    }
    tarn_overflow_free(TAKE(states->overflow));
    return TARN_OK;
}
