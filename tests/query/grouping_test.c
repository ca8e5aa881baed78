/* The ways of grouping that only large inputs reach. */
#include "query/sql_fixture.h"

static sql_fixture f;

static void tear_down(void) {
    sql_fixture_done(&f);
}

TestSuite(grouping, .fini = tear_down);

/* Keys too many for a thread's table and too scattered for its array, each 30 times. */
#define REPEATING "SELECT count(*) AS n, sum(id) AS s FROM range(2400000) GROUP BY xxhash64(id % 80000)"

Test(grouping, folds_partitioned_rows_that_repeat) {
    sql_fixture_init(&f, 3, 256 << 20);
    cr_assert_str_eq(sql_rows(&f, "SELECT count(*), min(n), max(n), sum(s) FROM (%s)", REPEATING),
                     "80000,30,30,2879998800000\n");
    /* When threads fold depends on how the rows fall to them. */
    sql_fixture_done(&f);
    sql_fixture_init(&f, 1, 256 << 20);
    cr_assert_gt(plan_counter(sql_rows(&f, "EXPLAIN ANALYZE %s", REPEATING), "bytes folded"), 0);
}

/* Folding starts on the keys that repeat, and the unique ones that follow no longer fit. */
Test(grouping, gives_up_folding_when_the_groups_outgrow_memory) {
    sql_fixture_init(&f, 2, 64 << 20);
    const char *groups = "SELECT count(*) AS n FROM range(4000000) "
                         "GROUP BY xxhash64(if(id < 2400000, id % 120000, id))";
    cr_assert_str_eq(sql_rows(&f, "SELECT n, count(*) FROM (%s) GROUP BY n ORDER BY n", groups),
                     "1,1600000\n20,120000\n");
}

static void make_runs(const char *first, const char *second) {
    sql_fixture_init(&f, 2, 0);
    sql_rows(&f,
             "CREATE TABLE runs (k BIGINT); INSERT INTO runs SELECT %s FROM range(30000) ORDER BY 1;"
             "INSERT INTO runs SELECT %s FROM range(30000) ORDER BY 1",
             first, second);
}

static const char *sizes_of_groups(void) {
    return sql_rows(&f,
                    "SELECT n, count(*) FROM (SELECT count(*) n FROM runs GROUP BY k) GROUP BY n ORDER BY n");
}

Test(grouping, hashes_nothing_when_sorted_files_interleave) {
    make_runs("id DIV 3 * 2", "id DIV 2 * 2 + 1");
    cr_assert_str_eq(sizes_of_groups(), "2,15000\n3,10000\n");
    ASSERT_CONTAINS(sql_rows(&f, "EXPLAIN ANALYZE SELECT count(*) FROM runs GROUP BY k"), "hashed nothing");
}

Test(grouping, finds_the_one_key_that_sorted_files_share) {
    make_runs("id * 2", "if(id = 7000, 14000, id * 2 + 1)");
    cr_assert_str_eq(sizes_of_groups(), "1,59998\n2,1\n");
}

Test(grouping, finds_a_files_last_key_inside_another) {
    make_runs("id * 4", "if(id = 29999, 60000, id * 2 + 1)");
    cr_assert_str_eq(sizes_of_groups(), "1,59998\n2,1\n");
}

/* Two text columns have the same codes in the first batches, and then no longer. */
Test(grouping, notices_when_keys_stop_coming_from_the_same_rows) {
    sql_fixture_init(&f, 1, 0);
    sql_rows(&f, "CREATE TABLE names AS SELECT id, concat('name ', id) AS name FROM range(10)");
    const char *groups =
        "SELECT count(*) AS n FROM range(20000) r JOIN names a ON r.id % 10 = a.id "
        "JOIN names b ON if(r.id < 10000, r.id, r.id + 1) % 10 = b.id GROUP BY a.name, b.name";
    cr_assert_str_eq(sql_rows(&f, "SELECT n, count(*) FROM (%s) GROUP BY n", groups), "1000,20\n");
}
