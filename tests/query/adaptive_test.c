/* Each adaptation fires, as its profile shows, and changes no answer. */
#include "query/sql_fixture.h"

static const char *analyze(sql_fixture *f, const char *query) {
    return sql_rows(f, "EXPLAIN ANALYZE %s", query);
}

Test(adaptive, an_empty_build_side_drops_the_probe_side) {
    SCOPED(sql_fixture_done) sql_fixture f;
    sql_fixture_init(&f, 2, 0);
    const char *plan = analyze(&f, "SELECT count(*) FROM range(1000000) a JOIN (SELECT id FROM range(100) "
                                   "WHERE id * id = 2) b USING (id)");
    ASSERT_CONTAINS(plan, "skipped the probe side");
    ASSERT_CONTAINS(plan, "(not run)");
}

Test(adaptive, a_build_side_far_over_its_estimate_changes_places) {
    static const char query[] =
        "SELECT count(*), sum(b.id) FROM range(5000) a JOIN "
        "(SELECT id FROM range(600000) WHERE id % 1 = 0 AND id * 0 = 0 AND id - id = 0) b USING (id)";
    SCOPED(sql_fixture_done) sql_fixture f;
    sql_fixture_init(&f, 2, 0);
    ASSERT_CONTAINS(analyze(&f, query), "was given up at");
    cr_assert_str_eq(sql_rows(&f, "%s", query), "5000,12497500\n");
    sql_rows(&f, "SET spark.sql.adaptive.enabled=false");
    ASSERT_LACKS(analyze(&f, query), "planned again");
}

Test(adaptive, a_table_too_large_to_share_is_partitioned_even_against_a_hint) {
    static const char query[] = "SELECT /*+ BROADCAST(b) */ count(*), sum(b.id) FROM range(1000000) a JOIN "
                                "range(1000000) b USING (id)";
    SCOPED(sql_fixture_done) sql_fixture f;
    sql_fixture_init(&f, 2, 24 << 20);
    ASSERT_CONTAINS(analyze(&f, query), "the hint yields");
    cr_assert_str_eq(sql_rows(&f, "%s", query), "1000000,499999500000\n");
}

Test(adaptive, one_key_larger_than_memory_is_joined_in_pieces) {
    static const char query[] =
        "SELECT count(*), count(b.id), sum(b.id) FROM range(3) a LEFT JOIN "
        "(SELECT /*+ SHUFFLE_HASH(r) */ id, id * 0 AS k FROM range(3000000) r) b ON a.id = b.k";
    SCOPED(sql_fixture_done) sql_fixture f;
    sql_fixture_init(&f, 2, 16 << 20);
    sql_rows(&f, "SET spark.sql.adaptive.enabled=false; SET tarn.optimizer.disabledRules=choose_build_sides");
    cr_assert_gt(plan_counter(analyze(&f, query), "extra passes"), 0);
    cr_assert_str_eq(sql_rows(&f, "%s", query), "3000002,3000000,4499998500000\n");
}

Test(adaptive, a_partitioned_join_swaps_its_sides_once_both_are_measured) {
    SCOPED(sql_fixture_done) sql_fixture f;
    sql_fixture_init(&f, 2, 0);
    ASSERT_CONTAINS(
        analyze(&f,
                "SELECT /*+ SHUFFLE_HASH(b) */ count(*) FROM range(100) a JOIN range(50000) b USING (id)"),
        "swapped sides");
}

Test(adaptive, small_partitions_are_coalesced) {
    static const char query[] =
        "SELECT /*+ SHUFFLE_HASH(b) */ count(*) FROM range(5000) a JOIN range(5000) b USING (id)";
    SCOPED(sql_fixture_done) sql_fixture f;
    sql_fixture_init(&f, 2, 0);
    sql_rows(&f, "SET spark.sql.shuffle.partitions=200");
    cr_assert_lt(plan_counter(analyze(&f, query), "tasks"), 10);
    sql_rows(&f, "SET spark.sql.adaptive.coalescePartitions.enabled=false");
    cr_assert_eq(plan_counter(analyze(&f, query), "tasks"), 200);
}

Test(adaptive, a_hot_key_is_split_until_no_task_has_twice_the_median) {
    static const char query[] = "SELECT /*+ SHUFFLE_HASH(b) */ count(*) FROM (SELECT if(id % 10 < 3, 7, id % "
                                "50000) AS id FROM range(1500000)) a "
                                "JOIN range(50000) b USING (id)";
    SCOPED(sql_fixture_done) sql_fixture f;
    sql_fixture_init(&f, 16, 0);
    const char *plan = analyze(&f, query);
    cr_assert_eq(plan_counter(plan, "skewed partitions"), 1, "%s", plan);
    cr_assert_leq(plan_counter(plan, "largest task rows"), 2 * plan_counter(plan, "median task rows"), "%s",
                  plan);
    cr_assert_str_eq(sql_rows(&f, "%s", query), "1500000\n");
    sql_rows(&f, "SET spark.sql.adaptive.skewJoin.enabled=false");
    cr_assert_gt(plan_counter(analyze(&f, query), "largest task rows"), 450000);
}

Test(adaptive, a_finished_build_side_and_a_threshold_filter_the_scan) {
    SCOPED(sql_fixture_done) sql_fixture f;
    sql_fixture_init(&f, 1, 0);
    sql_rows(&f, "CREATE TABLE t PARTITIONED BY (p) AS SELECT id, id DIV 10000 AS p FROM range(100000)");
    const char *plan = analyze(
        &f, "SELECT sum(t.id) FROM t JOIN (SELECT id FROM range(100) WHERE id * id = 9) d ON t.p = d.id");
    cr_assert_eq(plan_counter(plan, "files read"), 1, "%s", plan);
    sql_rows(&f, "CREATE TABLE u AS SELECT id FROM range(100000)");
    plan = analyze(&f, "SELECT id FROM u ORDER BY id LIMIT 3");
    cr_assert_lt(plan_counter(strstr(plan, "Scan"), "rows"), 20000, "%s", plan);
}

Test(adaptive, bucketed_tables_join_and_aggregate_in_rounds) {
    static const char *const queries[] = {
        "SELECT count(*), sum(a.v), sum(b.v) FROM a FULL JOIN b USING (k)",
        "SELECT count(*), sum(n * n) FROM (SELECT k, count(*) AS n FROM a JOIN b USING (k) GROUP BY k)",
    };
    SCOPED(sql_fixture_done) sql_fixture f;
    sql_fixture_init(&f, 2, 0);
    /* A file written before `a` has buckets may hold any key, like one from another writer. */
    sql_rows(&f, "CREATE TABLE a AS SELECT id AS k, id AS v FROM range(10);"
                 "ALTER TABLE a SET TBLPROPERTIES ('tarn.bucketBy' = 'k', 'tarn.buckets' = '16');"
                 "INSERT INTO a SELECT id %% 3000, id FROM range(10, 6000);"
                 "CREATE TABLE b (k BIGINT, v BIGINT) CLUSTERED BY (k) INTO 8 BUCKETS;"
                 "INSERT INTO b SELECT id, id FROM range(4000);"
                 "SET spark.sql.adaptive.advisoryPartitionSizeInBytes=1");
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        cr_assert_eq(plan_counter(analyze(&f, queries[i]), "bucket rounds"), 4);
    /* Keys below 3000 meet twice; the thousand above them are b's alone. */
    cr_assert_str_eq(sql_rows(&f, "%s", queries[0]), "7000,17997000,12496500\n");
    cr_assert_str_eq(sql_rows(&f, "%s", queries[1]), "3000,12000\n");
}

Test(adaptive, layout_hints_set_the_files_written) {
    static const char per_file[] =
        "SELECT min(id), max(id), count(*) FROM t GROUP BY input_file_name() ORDER BY 1";
    SCOPED(sql_fixture_done) sql_fixture f;
    sql_fixture_init(&f, 2, 0);
    sql_rows(&f, "CREATE TABLE t AS SELECT /*+ REPARTITION_BY_RANGE(3, id) */ id FROM range(300)");
    cr_assert_str_eq(sql_rows(&f, per_file), "0,99,100\n100,199,100\n200,299,100\n");
    sql_rows(&f, "INSERT OVERWRITE t SELECT /*+ REPARTITION(2) */ id FROM range(300)");
    cr_assert_str_eq(sql_rows(&f, per_file), "0,298,150\n1,299,150\n");
    sql_rows(&f, "INSERT OVERWRITE t SELECT /*+ COALESCE(1) */ id FROM range(300)");
    cr_assert_str_eq(sql_rows(&f, per_file), "0,299,300\n");
    sql_rows(&f, "INSERT OVERWRITE t SELECT /*+ REBALANCE(4, id) */ id FROM range(300)");
    cr_assert_str_eq(
        sql_rows(&f, "SELECT count(DISTINCT pmod(hash(id), 4)) FROM t GROUP BY input_file_name()"),
        "1\n1\n1\n1\n");
}

Test(adaptive, a_hot_key_of_a_distinct_count_is_spread_by_its_values) {
    static const char query[] = "SELECT max(n) FROM (SELECT if(id % 10 < 3, -1, id % 50000), count(DISTINCT "
                                "xxhash64(id)) AS n FROM range(600000) GROUP BY 1)";
    SCOPED(sql_fixture_done) sql_fixture f;
    sql_fixture_init(&f, 4, 0);
    sql_rows(&f, "SET spark.sql.shuffle.partitions=16");
    const char *plan = analyze(&f, query);
    ASSERT_CONTAINS(plan, "gave up pre-aggregating");
    cr_assert_eq(plan_counter(plan, "tasks"), 16, "%s", plan);
    cr_assert_leq(plan_counter(plan, "largest task rows"), 2 * plan_counter(plan, "median task rows"), "%s",
                  plan);
    cr_assert_str_eq(sql_rows(&f, "%s", query), "180000\n");
}
