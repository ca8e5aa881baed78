#include "support/fixture.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/pool.h"

#define TEST_MEMORY ((size_t)1 << 30)
#define WALK_DESCRIPTORS 16

void test_prefer_memory_disk(void) {
    if (access("/dev/shm", W_OK) == 0) setenv("TMPDIR", "/dev/shm", 1);
}

void test_fixture_init(test_fixture *fixture, size_t threads) {
    tarn_error err;
    *fixture = (test_fixture){.budget.limit = TEST_MEMORY, .own_budget.limit = TEST_MEMORY};
    fixture->arena.budget = &fixture->own_budget;
    fixture->env = (tarn_env){.budget = &fixture->budget, .isa = tarn_isa_detect()};
    ASSERT_OK(tarn_local_store_new(&fixture->own_budget, true, &fixture->env.store, &err));
    if (threads > 1) ASSERT_OK(tarn_pool_new(&fixture->own_budget, threads, &fixture->env.pool, &err));

    const char *parent = getenv("TMPDIR");
    snprintf(fixture->folder, sizeof fixture->folder, "%s/tarn-test-XXXXXX", parent ? parent : "/tmp");
    cr_assert_not_null(mkdtemp(fixture->folder));
}

static int remove_entry(const char *path, UNUSED const struct stat *facts, UNUSED int kind,
                        UNUSED struct FTW *place) {
    return remove(path);
}

void test_fixture_done(test_fixture *fixture) {
    tarn_pool_free(fixture->env.pool);
    tarn_store_freep(&fixture->env.store);
    tarn_arena_done(&fixture->arena);
    nftw(fixture->folder, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS);
    size_t leaked = fixture->budget.used + fixture->own_budget.used;
    cr_expect_eq(leaked, 0, "%zu bytes were not given back", leaked);
}

const char *test_path(test_fixture *fixture, const char *name) {
    const char *path = tarn_arena_printf(&fixture->arena, "%s/%s", fixture->folder, name);
    cr_assert_not_null(path);
    return path;
}

const char *test_write_file(test_fixture *fixture, const char *name, const void *bytes, size_t size) {
    tarn_error err;
    tarn_store *store = fixture->env.store;
    const char *path = test_path(fixture, name);
    SCOPED(tarn_output_closep) tarn_output *output = NULL;
    ASSERT_OK(store->ops->replace(store, path, &output, &err));
    ASSERT_OK(output->write(output, bytes, size, &err));
    ASSERT_OK(output->finish(output, &err));
    return path;
}

static size_t count_files(tarn_store *store, tarn_arena *arena, const char *folder) {
    tarn_error err;
    tarn_entry_list entries;
    ASSERT_OK(
        store->ops->list(store, folder, (tarn_list_options){.names_only = true}, arena, &entries, &err));
    size_t count = 0;
    for (size_t i = 0; i < entries.count; i++) {
        const char *path = tarn_arena_printf(arena, "%s/%s", folder, entries.items[i].name);
        count += entries.items[i].is_folder ? count_files(store, arena, path) : 1;
    }
    return count;
}

size_t test_count_files(const test_fixture *fixture) {
    tarn_budget budget = {.limit = TEST_MEMORY};
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = &budget};
    return count_files(fixture->env.store, &arena, fixture->folder);
}
