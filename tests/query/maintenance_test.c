/* What OPTIMIZE, VACUUM and DELETE do to a table's files. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "query/sql_fixture.h"

#define ANY_RETENTION "SET spark.databricks.delta.retentionDurationCheck.enabled = false;"

static sql_fixture f;

static void start(void) {
    sql_fixture_init(&f, 2, 0);
}

static void stop(void) {
    sql_fixture_done(&f);
}

TestSuite(maintenance, .init = start, .fini = stop);

static long number(const char *sql) {
    return strtol(sql_rows(&f, "%s", sql), NULL, 10);
}

static long file_count(void) {
    return number(
        "SELECT count(DISTINCT input_file_name) FROM (SELECT input_file_name() AS input_file_name FROM t)");
}

static void assert_settled(const char *optimize) {
    long version = number("DESCRIBE HISTORY t LIMIT 1");
    sql_rows(&f, "%s", optimize);
    cr_assert_eq(number("DESCRIBE HISTORY t LIMIT 1"), version, "%s found more to do", optimize);
}

Test(maintenance, optimize_packs_within_partition_and_bucket_once) {
    sql_rows(&f, "CREATE TABLE t (id BIGINT, p BIGINT) PARTITIONED BY (p) CLUSTERED BY (id) INTO 4 BUCKETS");
    for (int i = 0; i < 3; i++)
        sql_rows(&f, "INSERT INTO t SELECT id, id %% 2 FROM range(%d, %d)", i * 200, i * 200 + 200);
    sql_rows(&f, "OPTIMIZE t WHERE p = 1");
    cr_assert_eq(file_count(), 12 + 4);
    sql_rows(&f, "OPTIMIZE t");
    cr_assert_eq(file_count(), 8);
    assert_settled("OPTIMIZE t");

    sql_rows(&f, "ALTER TABLE t SET TBLPROPERTIES ('tarn.buckets' = 3); INSERT INTO t VALUES (600, 0)");
    cr_assert_eq(number("SELECT count(*) FROM t WHERE id = 77"), 1);
    sql_rows(&f, "OPTIMIZE t");
    cr_assert_eq(file_count(), 6);
    cr_assert_eq(number("SELECT count(*) FROM t WHERE input_file_name() NOT LIKE "
                        "concat('%\\\\_0000', pmod(hash(id), 3), '.c000%')"),
                 0);
    assert_settled("OPTIMIZE t");
}

Test(maintenance, optimize_leaves_full_files_alone) {
    sql_rows(&f, "CREATE TABLE t (id BIGINT, h BIGINT) TBLPROPERTIES ('delta.targetFileSize' = '200kb')");
    for (int i = 0; i < 12; i++)
        sql_rows(&f, "INSERT INTO t SELECT id, xxhash64(id, %d) FROM range(8000)", i);
    sql_rows(&f, "OPTIMIZE t");
    cr_assert(file_count() > 2 && file_count() < 8, "%ld files", file_count());
    assert_settled("OPTIMIZE t");
}

Test(maintenance, optimize_copies_large_row_groups) {
    sql_rows(&f, "CREATE TABLE t AS SELECT id, 'x' AS s FROM range(500000); INSERT INTO t VALUES (-1, NULL)");
    cr_assert_eq(plan_counter(sql_rows(&f, "EXPLAIN ANALYZE OPTIMIZE t"), "files copied"), 1);
    cr_assert_eq(file_count(), 1);
    cr_assert_str_eq(sql_rows(&f, "SELECT min(id), max(id), count(s), sum(id) FROM t"),
                     "-1,499999,500000,124999749999\n");
    cr_assert_eq(number("SELECT count(*) FROM t WHERE id = 499999 OR s IS NULL"), 2);
}

Test(maintenance, z_order_clusters_by_every_column_whatever_its_skew) {
    sql_rows(&f, "CREATE TABLE t TBLPROPERTIES ('delta.targetFileSize' = '64kb') AS SELECT id, "
                 "exp(pmod(hash(id), 1000) / 20) AS x, concat('https://example.com/', 1000 + pmod(hash(id, "
                 "1), 1000)) AS url, "
                 "xxhash64(id) AS filler FROM range(100000); OPTIMIZE t ZORDER BY (x, url)");
    long files = file_count();
    cr_assert_geq(files, 16);
    static const char *const tests[] = {"x < 2", "url = 'https://example.com/1900'"};
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        const char *holding = sql_rows(
            &f, "SELECT count(DISTINCT name) FROM (SELECT input_file_name() AS name FROM t WHERE %s)",
            tests[i]);
        cr_assert_leq(strtol(holding, NULL, 10) * 2, files, "%s is in %s of %ld files", tests[i], holding,
                      files);
    }
    cr_assert_eq(number("SELECT sum(id) FROM t"), 4999950000);
    assert_settled("OPTIMIZE t ZORDER BY (x, url)");
}

Test(maintenance, automatic_compaction_starts_at_fifty_small_files) {
    sql_rows(&f, "CREATE TABLE t (id INT) TBLPROPERTIES ('delta.autoOptimize.autoCompact' = true)");
    for (int i = 0; i < 49; i++) sql_rows(&f, "INSERT INTO t VALUES (%d)", i);
    cr_assert_eq(file_count(), 49);
    sql_rows(&f, "INSERT INTO t VALUES (49)");
    cr_assert_eq(file_count(), 1);
    cr_assert_eq(number("SELECT count(*) FROM t"), 50);
}

Test(maintenance, a_change_touches_only_files_with_a_match) {
    sql_rows(&f, "CREATE TABLE t (id INT); INSERT INTO t VALUES (1), (9); INSERT INTO t VALUES (4), (5)");
    const char *untouched = sql_rows(&f, "SELECT input_file_name() FROM t WHERE id = 1");
    sql_rows(&f, "DELETE FROM t WHERE id = 5");
    cr_assert_str_eq(sql_rows(&f, "SELECT input_file_name() FROM t WHERE id = 1"), untouched);
    assert_settled("DELETE FROM t WHERE id = 6");
}

static bool exists(const char *name) {
    return access(test_path(&f.base, name), F_OK) == 0;
}

Test(maintenance, vacuum_stays_inside_the_table) {
    const char *table = test_path(&f.base, "t");
    sql_rows(&f,
             "CREATE TABLE t LOCATION '%s' AS SELECT 1 AS id; CREATE TABLE u LOCATION '%s/inner' AS SELECT 2 "
             "AS id",
             table, table);
    test_write_file(&f.base, "elsewhere/kept", "x", 1);
    test_write_file(&f.base, "t/_notes/kept", "x", 1);
    test_write_file(&f.base, "t/stray/file", "x", 1);
    cr_assert_eq(symlink(test_path(&f.base, "elsewhere"), test_path(&f.base, "t/link")), 0);
    sql_rows(&f, "VACUUM t");
    ASSERT_CONTAINS(sql_rows(&f, ANY_RETENTION "VACUUM t RETAIN 0 HOURS DRY RUN"), "/t/stray/file\n");
    cr_assert(exists("t/stray/file"));
    sql_rows(&f, "VACUUM t RETAIN 0 HOURS");
    cr_assert(!exists("t/stray") && exists("t/link/kept") && exists("t/_notes/kept"));
    cr_assert_eq(number("SELECT t.id + u.id FROM t, u"), 3);
}

Test(maintenance, vacuum_keeps_what_a_longer_retention_needs_after_a_checkpoint) {
    sql_rows(&f, "CREATE TABLE t TBLPROPERTIES ('delta.deletedFileRetentionDuration' = '0 days', "
                 "'delta.checkpointInterval' = 1) AS SELECT 1 AS id");
    char command[512];
    snprintf(command, sizeof command, "touch -d '30 days ago' '%s'/*.parquet",
             test_path(&f.base, "warehouse/t"));
    cr_assert_eq(system(command), 0);
    sql_rows(&f, "INSERT OVERWRITE t VALUES (2); VACUUM t RETAIN 1 HOURS");
    cr_assert_eq(number("SELECT sum(id) FROM t VERSION AS OF 0"), 1);
    cr_assert_str_neq(sql_rows(&f, "VACUUM t DRY RUN"), "");
}
