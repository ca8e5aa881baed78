#include <sys/resource.h>
#include <sys/stat.h>

#include "core/random.h"
#include "io/memory_file.h"
#include "support/fixture.h"

static test_fixture fixture;
static tarn_store *store;
static tarn_error err;

static void set_up(void) {
    test_fixture_init(&fixture, 1);
    store = fixture.env.store;
}

static void tear_down(void) {
    test_fixture_done(&fixture);
}

TestSuite(store, .init = set_up, .fini = tear_down);

static void assert_holds(const char *path, const char *text) {
    SCOPED(tarn_buffer_done) tarn_buffer contents = {.budget = &fixture.budget};
    ASSERT_OK(tarn_store_read_all(store, path, &contents, &err));
    cr_assert_eq(contents.size, strlen(text));
    cr_assert_arr_eq(contents.data, text, contents.size);
}

Test(store, batched_reads_agree_with_and_without_uring) {
    enum { SIZE = 1 << 20, READS = 150, LONGEST = 9000 };
    uint64_t seed = 1;
    uint8_t *bytes = tarn_arena_raw(&fixture.arena, SIZE, 1);
    for (size_t i = 0; i < SIZE; i++) bytes[i] = (uint8_t)tarn_random_next(&seed);
    const char *path = test_write_file(&fixture, "data", bytes, SIZE);

    for (int use_uring = 0; use_uring < 2; use_uring++) {
        SCOPED(tarn_store_freep) tarn_store *local = NULL;
        SCOPED(tarn_file_closep) tarn_file *file = NULL;
        ASSERT_OK(tarn_local_store_new(&fixture.budget, use_uring, &local, &err));
        ASSERT_OK(local->ops->open(local, path, &file, &err));
        tarn_read reads[READS];
        for (size_t i = 0; i < READS; i++)
            reads[i] = (tarn_read){tarn_random_next(&seed) % (SIZE - LONGEST), i * LONGEST / READS,
                                   tarn_arena_alloc(&fixture.arena, LONGEST, 1)};
        ASSERT_OK(file->read(file, reads, READS, &err));
        for (size_t i = 0; i < READS; i++)
            cr_assert_eq(memcmp(reads[i].into, bytes + reads[i].offset, reads[i].size), 0);
        reads[1].offset = SIZE - 1;
        ASSERT_FAILS(file->read(file, reads, READS, &err), TARN_CORRUPT, "truncated");
    }
}

Test(store, put_if_absent_keeps_the_first) {
    const char *path = test_path(&fixture, "a/b/0.json");
    ASSERT_OK(store->ops->put_if_absent(store, path, "first", 5, &err));
    ASSERT_FAILS(store->ops->put_if_absent(store, path, "second", 6, &err), TARN_EXISTS, "0.json");
    assert_holds(path, "first");
    cr_assert_eq(test_count_files(&fixture), 1);
}

Test(store, unfinished_outputs_leave_nothing) {
    const char *kept = test_write_file(&fixture, "kept", "old", 3);
    tarn_output *created = NULL, *replacing = NULL;
    ASSERT_FAILS(store->ops->create(store, kept, &created, &err), TARN_EXISTS, "kept");
    ASSERT_OK(store->ops->create(store, test_path(&fixture, "new"), &created, &err));
    ASSERT_OK(store->ops->replace(store, kept, &replacing, &err));
    ASSERT_OK(replacing->write(replacing, "newer", 5, &err));
    tarn_output_closep(&created);
    tarn_output_closep(&replacing);
    assert_holds(kept, "old");
    cr_assert_eq(test_count_files(&fixture), 1);
}

Test(store, replacing_keeps_permissions) {
    const char *path = test_write_file(&fixture, "private", "old", 3);
    cr_assert_eq(chmod(path, 0600), 0);
    test_write_file(&fixture, "private", "new", 3);
    struct stat facts;
    cr_assert_eq(stat(path, &facts), 0);
    cr_assert_eq(facts.st_mode & 0777, 0600);
    assert_holds(path, "new");
}

Test(store, outputs_may_outnumber_descriptors) {
    enum { OUTPUTS = 200 };
    cr_assert_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){128, 128}), 0);
    tarn_output *outputs[OUTPUTS];
    for (int i = 0; i < OUTPUTS; i++) {
        const char *path = tarn_arena_printf(&fixture.arena, "%s/%d", fixture.folder, i);
        ASSERT_OK(store->ops->create(store, path, &outputs[i], &err));
        ASSERT_OK(outputs[i]->write(outputs[i], "a", 1, &err));
    }
    tarn_output *last = outputs[OUTPUTS - 1];
    ASSERT_OK(last->write(last, "b", 1, &err));
    ASSERT_OK(last->finish(last, &err));
    assert_holds(last->path, "ab");
    for (int i = 0; i < OUTPUTS; i++) tarn_output_closep(&outputs[i]);
}

Test(store, lists_in_order_after_a_name) {
    test_write_file(&fixture, "c", "123", 3);
    test_write_file(&fixture, "a", "", 0);
    test_write_file(&fixture, "b/inner", "", 0);
    tarn_entry_list entries;
    tarn_list_options options = {.after = "a"};
    ASSERT_OK(store->ops->list(store, fixture.folder, options, &fixture.arena, &entries, &err));
    cr_assert_eq(entries.count, 2);
    cr_assert(entries.items[0].is_folder);
    cr_assert_str_eq(entries.items[1].name, "c");
    cr_assert_eq(entries.items[1].size, 3);
    ASSERT_OK(
        store->ops->list(store, test_path(&fixture, "missing"), options, &fixture.arena, &entries, &err));
    cr_assert_eq(entries.count, 0);
}

Test(store, refuses_what_is_no_local_file) {
    tarn_file *file = NULL;
    const char *pipe = test_path(&fixture, "pipe");
    cr_assert_eq(mkfifo(pipe, 0600), 0);
    ASSERT_FAILS(store->ops->open(store, pipe, &file, &err), TARN_INVALID, "pipe");
    ASSERT_FAILS(store->ops->open(store, test_path(&fixture, "gone"), &file, &err), TARN_NOT_FOUND, "gone");
    ASSERT_FAILS(store->ops->open(store, "s3://bucket/key", &file, &err), TARN_UNSUPPORTED, "s3://");
}
