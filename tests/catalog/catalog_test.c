#include <stdio.h>
#include <unistd.h>

#include "catalog.h"
#include "support/faulty_store.h"
#include "support/fixture.h"

static test_fixture f;
static tarn_error err;
static tarn_catalog *ours, *theirs;

static void reopen(tarn_catalog **catalog, const char *warehouse) {
    tarn_catalog_freep(catalog);
    ASSERT_OK(tarn_catalog_new(&f.budget, test_path(&f, warehouse), catalog, &err));
}

static void start(void) {
    test_fixture_init(&f, 1);
    reopen(&ours, "w");
    reopen(&theirs, "w");
}

static void stop(void) {
    tarn_catalog_freep(&ours);
    tarn_catalog_freep(&theirs);
    test_fixture_done(&f);
}

TestSuite(catalog, .init = start, .fini = stop);

static tarn_status create_view(tarn_catalog *catalog, const char *database, const char *name) {
    return tarn_catalog_create(
        catalog, &f.env, &(tarn_catalog_entry){TARN_CATALOG_VIEW, database, name, .text = "SELECT 1"}, &err);
}

static const tarn_catalog_entry *find(tarn_catalog *catalog, const char *database, const char *name) {
    ASSERT_OK(tarn_catalog_refresh(catalog, &f.env, &err));
    return tarn_catalog_find(catalog, database, name);
}

static const char *create_table(const char *name) {
    tarn_catalog_entry entry = {TARN_CATALOG_MANAGED, "default", name, .format = "delta"};
    ASSERT_OK(tarn_catalog_new_location(ours, &f.env, "default", name, &f.arena, &entry.location, &err));
    test_write_file(&f, tarn_arena_printf(&f.arena, "%s/data", entry.location + strlen(f.folder) + 1), "x",
                    1);
    ASSERT_OK(tarn_catalog_create(ours, &f.env, &entry, &err));
    return entry.location;
}

Test(catalog, each_change_is_checked_against_what_rivals_did) {
    ASSERT_OK(tarn_catalog_create(ours, &f.env, &(tarn_catalog_entry){TARN_CATALOG_DATABASE, "Web"}, &err));
    const tarn_catalog_entry *database = find(ours, "web", NULL);
    ASSERT_OK(create_view(theirs, "WEB", "V"));
    ASSERT_FAILS(create_view(ours, "web", "v"), TARN_EXISTS, "already exists");
    ASSERT_FAILS(tarn_catalog_drop(ours, &f.env, database, false, &err), TARN_INVALID, "CASCADE");

    const tarn_catalog_entry *view = find(ours, "web", "v");
    ASSERT_OK(tarn_catalog_drop(theirs, &f.env, find(theirs, "web", "v"), false, &err));
    ASSERT_OK(create_view(theirs, "web", "v"));
    cr_assert_eq(tarn_catalog_drop(ours, &f.env, view, false, &err), TARN_CONFLICT);
    ASSERT_OK(tarn_catalog_drop(ours, &f.env, database, true, &err));
    ASSERT_FAILS(create_view(theirs, "web", "other"), TARN_NOT_FOUND, "no database");
    cr_assert_null(find(theirs, "web", "v"));
}

Test(catalog, a_folder_is_never_used_twice_and_a_rename_moves_nothing) {
    const char *first = create_table("t");
    cr_assert_str_eq(first, test_path(&f, "w/t"));
    tarn_catalog_entry renamed = *find(ours, "default", "t");
    renamed.name = "u";
    ASSERT_OK(tarn_catalog_replace(ours, &f.env, find(ours, "default", "t"), &renamed, &err));
    cr_assert_eq(access(test_path(&f, "w/t/data"), F_OK), 0);
    ASSERT_OK(tarn_catalog_drop(ours, &f.env, find(ours, "default", "u"), false, &err));
    cr_assert_neq(access(first, F_OK), 0);
    cr_assert_str_neq(create_table("t"), first);
}

Test(catalog, dropping_follows_no_link) {
    create_table("t");
    const char *outside = test_write_file(&f, "outside/data", "x", 1);
    cr_assert_eq(symlink(test_path(&f, "outside"), test_path(&f, "w/t/link")), 0);
    ASSERT_OK(tarn_catalog_drop(ours, &f.env, find(ours, "default", "t"), false, &err));
    cr_assert_eq(access(outside, F_OK), 0);
}

Test(catalog, names_cannot_leave_the_warehouse) {
    static const char *const names[] = {"", "..", "a/b", "a.db", "a\\b"};
    const char *location;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        cr_assert_eq(tarn_catalog_new_location(ours, &f.env, "default", names[i], &f.arena, &location, &err),
                     TARN_INVALID);
        cr_assert_eq(create_view(ours, "default", names[i]), TARN_INVALID);
    }
    cr_assert_str_neq(create_table("_tarn_catalog"), test_path(&f, "w/_tarn_catalog"));
}

Test(catalog, the_warehouse_can_be_moved) {
    create_table("t");
    cr_assert_eq(rename(test_path(&f, "w"), test_path(&f, "moved")), 0);
    reopen(&theirs, "moved");
    cr_assert_str_eq(find(theirs, "default", "t")->location, test_path(&f, "moved/t"));
}

Test(catalog, opening_reads_a_summary_and_few_changes) {
    for (int i = 0; i < 130; i++)
        ASSERT_OK(create_view(ours, "default", tarn_arena_printf(&f.arena, "v%d", i)));
    test_faulty_store counting;
    test_faulty_store_init(&counting, f.env.store, TEST_FAIL_ONCE, 0);
    tarn_env env = f.env;
    env.store = &counting.store;
    ASSERT_OK(tarn_catalog_refresh(theirs, &env, &err));
    cr_assert_lt(counting.calls, 12);
    tarn_catalog_entries views;
    ASSERT_OK(tarn_catalog_list(theirs, "default", &f.arena, &views, &err));
    cr_assert_eq(views.count, 130);

    test_write_file(&f, "w/_tarn_catalog/summary.json", "{", 1);
    reopen(&theirs, "w");
    cr_assert_not_null(find(theirs, "default", "v129"));
    cr_assert_eq(unlink(test_path(&f, "w/_tarn_catalog/00000000000000000005.json")), 0);
    reopen(&theirs, "w");
    ASSERT_FAILS(tarn_catalog_refresh(theirs, &f.env, &err), TARN_CORRUPT, "is missing");
}
