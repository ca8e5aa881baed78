#include <unistd.h>

#include "exec/spill/spill_file.h"
#include "exec/spill/spool.h"
#include "random_rows.h"

#define PARTITIONS 5

static void spool_freep(tarn_spool **spool) {
    tarn_spool_free(*spool);
}

static tarn_status fill(random_rows *r, tarn_spool **spool, tarn_error *err) {
    tarn_spool_writer *writer;
    TRY(tarn_spool_new(&r->query, NULL, r->types, RANDOM_COLUMNS, PARTITIONS, spool, err));
    TRY(tarn_spool_open(*spool, &writer, err));
    for (size_t first = 0; first < r->batch.rows; first += 700) {
        tarn_batch part;
        uint32_t partitions[700];
        TRY(tarn_batch_slice(&r->fixture.arena, &r->batch, first, MIN(700, r->batch.rows - first), &part,
                             err));
        for (size_t i = 0; i < part.rows; i++) partitions[i] = (first + i) % PARTITIONS;
        TRY(tarn_spool_scatter(writer, &part, partitions, err));
    }
    return tarn_spool_close(writer, err);
}

static tarn_status check_partition(random_rows *r, const tarn_spool *spool, size_t partition,
                                   tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = &r->fixture.budget};
    size_t expected = partition;
    for (size_t c = 0; c < tarn_spool_partition_size(spool, partition).chunks; c++) {
        tarn_batch chunk;
        TRY(tarn_spool_read(spool, partition, c, &arena, &chunk, err));
        for (size_t row = 0; row < chunk.rows; row++, expected += PARTITIONS)
            if (random_rows_check(r, &chunk, row) != expected)
                cr_assert_fail("row %zu is out of place", expected);
    }
    cr_assert_geq(expected, r->batch.rows);
    return TARN_OK;
}

static tarn_status round_trip(random_rows *r, tarn_error *err) {
    SCOPED(spool_freep) tarn_spool *spool = NULL;
    TRY(fill(r, &spool, err));
    cr_assert_eq(tarn_spool_total_size(spool).held_bytes == 0, r->settings.force_spill);
    for (size_t p = 0; p < PARTITIONS; p++) {
        TRY(check_partition(r, spool, p, err));
        TRY(tarn_spool_spill_partition(spool, p, err));
        cr_assert_eq(tarn_spool_partition_size(spool, p).held_bytes, 0);
        TRY(check_partition(r, spool, p, err));
        tarn_spool_release(spool, p);
    }
    return TARN_OK;
}

Test(spool, gives_back_each_partition_in_order) {
    for (uint64_t seed = 0; seed < 4; seed++) {
        random_rows r;
        tarn_error err;
        random_rows_init(&r, seed, 5000, 1, seed / 2);
        ASSERT_OK(round_trip(&r, &err));
        random_rows_done(&r);
    }
}

Test(spool, spills_by_itself_to_stay_within_the_budget) {
    random_rows r;
    tarn_error err;
    tarn_spool *spool;
    random_rows_init(&r, 1, 40000, 1, false);
    r.fixture.budget.limit = 3 << 20;
    ASSERT_OK(fill(&r, &spool, &err));
    cr_assert_gt(tarn_spool_total_size(spool).bytes, r.fixture.budget.limit);
    cr_assert_eq(tarn_spool_total_size(spool).rows, 40000);
    tarn_spool_free(spool);
    random_rows_done(&r);
}

Test(spool, survives_every_failed_allocation) {
    random_rows r;
    random_rows_init(&r, 1, 60, 1, false);
    for (long n = 1; n == 1 || r.fixture.budget.refused; n++) {
        tarn_error err;
        r.fixture.budget.refused = false;
        r.fixture.budget.fail_at = n;
        tarn_status status = round_trip(&r, &err);
        cr_assert_eq(status, r.fixture.budget.refused ? TARN_NO_MEMORY : TARN_OK);
        cr_assert_eq(r.fixture.budget.used, 0, "leak when allocation %ld fails", n);
    }
    random_rows_done(&r);
}

Test(spool, names_a_folder_that_it_cannot_write) {
    random_rows r;
    tarn_error err;
    random_rows_init(&r, 1, 10, 1, true);
    r.settings.temp_folder = test_path(&r.fixture, "missing");
    cr_assert_neq(round_trip(&r, &err), TARN_OK);
    cr_assert_not_null(strstr(err.message, "missing"), "%s", err.message);
    cr_assert_not_null(strstr(err.message, "--temp-dir"), "%s", err.message);
    random_rows_done(&r);
}

Test(spill_file, finds_damage) {
    test_fixture fixture;
    test_fixture_init(&fixture, 1);
    tarn_error err;
    tarn_spill_file file;
    tarn_spill_block block;
    uint8_t bytes[500] = {1, 2, 3}, *read;
    tarn_buffer pending = {.budget = &fixture.budget};
    tarn_spill_file_init(&file, fixture.folder, true);
    ASSERT_OK(tarn_spill_file_encode(&file, &(tarn_buffer){bytes, sizeof bytes}, &pending, &block, &err));
    cr_assert_lt(block.stored_size, sizeof bytes);
    ASSERT_OK(tarn_spill_file_write(&file, &pending, &block.offset, &err));
    ASSERT_OK(tarn_spill_file_read(&file, &block, &fixture.arena, &read, &err));
    cr_assert_arr_eq(read, bytes, sizeof bytes);

    cr_assert_eq(pwrite(file.descriptor, "x", 1, 2), 1);
    ASSERT_FAILS(tarn_spill_file_read(&file, &block, &fixture.arena, &read, &err), TARN_CORRUPT,
                 "no longer holds");
    cr_assert_eq(ftruncate(file.descriptor, 1), 0);
    ASSERT_FAILS(tarn_spill_file_read(&file, &block, &fixture.arena, &read, &err), TARN_CORRUPT,
                 "no longer holds");
    tarn_spill_file_done(&file);
    tarn_buffer_done(&pending);
    test_fixture_done(&fixture);
}
