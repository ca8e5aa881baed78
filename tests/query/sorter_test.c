#include "core/random.h"
#include "exec/sort/sorter.h"
#include "random_rows.h"

#define INPUTS 3
#define MORSEL_ROWS 500

typedef struct {
    tarn_sorter *sorter;
    tarn_sorter_reader *reader;
} sorting;

static void sorting_done(sorting *s) {
    tarn_sorter_reader_free(s->reader);
    tarn_sorter_free(s->sorter);
}

static tarn_ordering random_ordering(uint64_t seed, tarn_sort_column keys[3]) {
    size_t count = 1 + tarn_random_next(&seed) % 3;
    for (size_t k = 0; k < count; k++) {
        uint64_t bits = tarn_random_next(&seed);
        keys[k] = (tarn_sort_column){1 + bits % (RANDOM_COLUMNS - 1), bits >> 32 & 1, bits >> 33 & 1};
    }
    return (tarn_ordering){keys, count};
}

/* Strictly, so that rows are also stable and never repeated. */
static void assert_before(const random_rows *r, tarn_ordering ordering, size_t a, size_t b) {
    int order = tarn_order_compare(ordering, r->batch.columns, a, r->batch.columns, b);
    if (order > 0 || (order == 0 && a >= b)) cr_assert_fail("row %zu came before row %zu", a, b);
}

static tarn_status sort_and_check(random_rows *r, tarn_ordering ordering, tarn_error *err) {
    SCOPED(sorting_done) sorting s = {0};
    tarn_sorter_input *inputs[INPUTS];
    TRY(tarn_sorter_new(&r->query, NULL, r->types, RANDOM_COLUMNS, ordering, &s.sorter, err));
    for (size_t i = 0; i < INPUTS; i++) TRY(tarn_sorter_open(s.sorter, &inputs[i], err));
    for (size_t morsel = 0, first = 0; first < r->batch.rows; morsel++, first += MORSEL_ROWS) {
        tarn_batch part;
        TRY(tarn_batch_slice(&r->fixture.arena, &r->batch, first, MIN(MORSEL_ROWS, r->batch.rows - first),
                             &part, err));
        TRY(tarn_sorter_add(inputs[morsel % INPUTS], &part, morsel, err));
    }
    for (size_t i = INPUTS; i--;) TRY(tarn_sorter_close(inputs[i], err));
    TRY(tarn_sorter_finish(s.sorter, err));
    TRY(tarn_sorter_reader_new(s.sorter, &s.reader, err));
    size_t count = 0, previous = 0;
    for (tarn_batch sorted = {1}; sorted.rows;) {
        TRY(tarn_sorter_read(s.reader, &sorted, NULL, err));
        for (size_t row = 0; row < sorted.rows; row++, count++) {
            size_t number = random_rows_check(r, &sorted, row);
            if (count) assert_before(r, ordering, previous, number);
            previous = number;
        }
    }
    cr_assert_eq(count, r->batch.rows);
    return TARN_OK;
}

Test(order, agrees_with_comparing_rows) {
    random_rows r;
    tarn_error err;
    uint32_t order[3000];
    random_rows_init(&r, 7, COUNT_OF(order), 1, false);
    for (uint64_t seed = 0; seed < 60; seed++) {
        tarn_sort_column keys[3];
        tarn_ordering ordering = random_ordering(seed, keys);
        ASSERT_OK(tarn_order_rows(&r.query.env, &r.batch, ordering, order, &err));
        for (size_t i = 1; i < r.batch.rows; i++) assert_before(&r, ordering, order[i - 1], order[i]);

        tarn_batch some = {1000, RANDOM_COLUMNS, r.batch.columns};
        size_t count = tarn_order_select_before(ordering, &some, r.batch.columns, seed, order), seen = 0;
        for (size_t row = 0; row < some.rows; row++)
            if (tarn_order_compare(ordering, some.columns, row, some.columns, seed) < 0 &&
                order[seen++] != row)
                cr_assert_fail("row %zu was not selected with seed %" PRIu64, row, seed);
        cr_assert_eq(count, seen);
    }
    random_rows_done(&r);
}

Test(sorter, is_stable_in_memory_and_through_several_merge_passes) {
    for (uint64_t seed = 0; seed < 6; seed++) {
        random_rows r;
        tarn_error err;
        tarn_sort_column keys[3];
        random_rows_init(&r, seed, seed == 5 ? 0 : 16000, 2, seed > 0);
        ASSERT_OK(sort_and_check(&r, random_ordering(seed, keys), &err));
        random_rows_done(&r);
    }
}

Test(sorter, survives_every_failed_allocation) {
    random_rows r;
    random_rows_init(&r, 1, MORSEL_ROWS + 10, 1, true);
    for (long n = 1; n == 1 || r.fixture.budget.refused; n++) {
        tarn_error err;
        r.fixture.budget.refused = false;
        r.fixture.budget.fail_at = n;
        tarn_status status = sort_and_check(&r, (tarn_ordering){&(tarn_sort_column){7}, 1}, &err);
        cr_assert_eq(status, r.fixture.budget.refused ? TARN_NO_MEMORY : TARN_OK);
        cr_assert_eq(r.fixture.budget.used, 0, "leak when allocation %ld fails", n);
    }
    random_rows_done(&r);
}
