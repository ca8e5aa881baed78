#include "core/random.h"
#include "log/deletion_format.h"
#include "table/table_fixture.h"

TestSuite(deletion_vector, .init = table_fixture_start, .fini = table_fixture_stop);

static tarn_deletion_vector *vector_of(const int64_t *rows, size_t count) {
    tarn_deletion_vector *vector;
    size_t repeat;
    ASSERT_OK(tarn_deletion_vector_new(&fixture.budget, &vector, &err));
    ASSERT_OK(tarn_deletion_vector_add(vector, rows, count, &repeat, &err));
    cr_assert_eq(repeat, count);
    return vector;
}

/* By hand, from the protocol and the Roaring format: one bitmap with one array of two values. */
Test(deletion_vector, has_the_portable_layout) {
    static const uint8_t expected[] = {0xd1, 0xd3, 0x39, 0x64, 1,    0,    0, 0, 0, 0, 0, 0,
                                       0,    0,    0,    0,    0x3a, 0x30, 0, 0, 1, 0, 0, 0,
                                       0,    0,    1,    0,    16,   0,    0, 0, 3, 0, 7, 0};
    SCOPED(tarn_deletion_vector_freep) tarn_deletion_vector *vector = vector_of((int64_t[]){7, 3}, 2);
    SCOPED(tarn_buffer_done) tarn_buffer bytes = {.budget = &fixture.budget};
    ASSERT_OK(tarn_deletion_vector_encode(vector, &bytes, &err));
    cr_assert_eq(bytes.size, sizeof expected);
    cr_assert_arr_eq(bytes.data, expected, sizeof expected);
    bytes.data[sizeof expected - 2] = 2;
    tarn_deletion_vector *unsorted;
    ASSERT_FAILS(tarn_deletion_vector_decode(&fixture.budget, bytes.data, bytes.size, &unsorted, &err),
                 TARN_CORRUPT, "malformed");
}

/* Sparse, dense and solid stretches, across the border between two 32-bit bitmaps. */
Test(deletion_vector, gives_the_live_rows_of_any_range) {
    enum { ROWS = 3 << 16 };
    const int64_t base = ((int64_t)1 << 32) - (2 << 16);
    int64_t *rows = tarn_arena_alloc(&fixture.arena, ROWS, sizeof *rows);
    bool *deleted = tarn_arena_alloc(&fixture.arena, ROWS, 1);
    uint64_t seed = 1;
    size_t count = 0;
    for (int row = 0; row < ROWS; row++)
        if ((deleted[row] =
                 row >> 17 ? row / 3000 % 2 : tarn_random_next(&seed) % (row >> 16 ? 2 : 100) == 0))
            rows[count++] = base + row;
    SCOPED(tarn_deletion_vector_freep) tarn_deletion_vector *written = vector_of(rows, count), *read = NULL;
    tarn_file_extras extras = {0};
    ASSERT_OK(tarn_deletion_vector_inline(written, &fixture.arena, &extras.deletions, &err));
    ASSERT_OK(tarn_deletion_vector_load(&fixture.env, root,
                                        &(tarn_data_file){"a", .rows = -1, .extras = &extras}, &read, &err));
    for (size_t first = 0; first + TARN_BATCH_ROWS <= ROWS; first += 1531) {
        uint32_t picks[TARN_BATCH_ROWS];
        size_t live = tarn_deletion_vector_live(read, base + first, TARN_BATCH_ROWS, picks), next = 0;
        bool agrees = true;
        for (uint32_t i = 0; i < TARN_BATCH_ROWS; i++) agrees &= deleted[first + i] || picks[next++] == i;
        cr_assert(agrees && live == next, "from row %zu", first);
        cr_assert_eq(tarn_deletion_vector_count(read, base + first, TARN_BATCH_ROWS), TARN_BATCH_ROWS - live);
    }
}

Test(deletion_vector, every_damaged_byte_of_its_file_is_noticed) {
    SCOPED(tarn_deletion_vector_freep)
    tarn_deletion_vector *vector = vector_of((int64_t[]){1, 2, 3, 70000}, 4);
    SCOPED(tarn_buffer_done) tarn_buffer bytes = {.budget = &fixture.budget};
    tarn_file_extras extras = {0};
    const char *name;
    ASSERT_OK(tarn_deletion_vector_append(vector, (uint8_t[16]){1}, &bytes, &fixture.arena, &extras, &err));
    ASSERT_OK(tarn_deletion_file_path(&fixture.arena, extras.deletions, &name, &err));
    cr_assert_str_eq(name, "deletion_vector_01000000-0000-0000-0000-000000000000.bin");
    for (size_t i = 0; i <= bytes.size; i++) {
        SCOPED(tarn_deletion_vector_freep) tarn_deletion_vector *read = NULL;
        bytes.data[i] ^= 4;
        test_write_file(&fixture, name, bytes.data, bytes.size);
        bytes.data[i] ^= 4;
        tarn_data_file file = {"a", .rows = 70001, .extras = &extras};
        cr_assert_eq(tarn_deletion_vector_load(&fixture.env, fixture.folder, &file, &read, &err),
                     i < bytes.size ? TARN_CORRUPT : TARN_OK, "byte %zu", i);
    }
}
