/* Each rule changes the plan as it says. That answers stay the same is for the SQL files, which also run with
 * the rules off. */
#include "query/sql_fixture.h"

static sql_fixture f;

static void set_up(void) {
    sql_fixture_init(&f, 1, 0);
    sql_rows(&f,
             "CREATE TABLE facts AS SELECT id, CAST(id %% 100 AS INT) AS small_id, id %% 2000 AS wide_id, "
             "named_struct('x', id, 'y', named_struct('z', 1, 'w', 2)) AS s FROM range(20000);"
             "CREATE TABLE small AS SELECT CAST(id AS INT) AS id, id %% 10 AS kind FROM range(100);"
             "CREATE TABLE wide AS SELECT id, id %% 7 AS kind FROM range(2000)");
}

static void tear_down(void) {
    sql_fixture_done(&f);
}

TestSuite(optimizer, .init = set_up, .fini = tear_down);

static const char *explain(const char *query) {
    return sql_rows(&f, "EXPLAIN %s", query);
}

/* The line of the plan that holds `part`, from there on. */
static const char *line_of(const char *plan, const char *part) {
    ASSERT_CONTAINS(plan, part);
    const char *start = strstr(plan, part);
    return tarn_arena_text(&f.base.arena, start, strcspn(start, "\n"));
}

Test(optimizer, folds_constants_and_unwraps_casts) {
    const char *plan =
        explain("SELECT id FROM facts WHERE 2L + 3 < small_id AND (id = 1 OR id = 2) AND NOT wide_id >= 9");
    ASSERT_CONTAINS(plan, "where=[(small_id > 5), id IN (1, 2), (wide_id < 9)]");
}

Test(optimizer, leaves_a_failing_constant_to_the_rows_that_reach_it) {
    cr_assert_str_eq(sql_rows(&f, "SELECT max(if(id < 0, 1 / 0, 1)) FROM small"), "1.0\n");
}

Test(optimizer, finds_the_key_in_an_or_and_filters_both_sides) {
    const char *plan = explain(
        "SELECT count(*) FROM facts f, small s WHERE (f.small_id = s.id AND kind = 1 AND wide_id = 2) "
        "OR (f.small_id = s.id AND kind = 3 AND wide_id = 4)");
    ASSERT_CONTAINS(line_of(plan, "Join"), "keys=[");
    ASSERT_CONTAINS(line_of(plan, "/facts"), "wide_id IN (2, 4)");
    ASSERT_CONTAINS(line_of(plan, "/small"), "kind IN (1, 3)");
}

Test(optimizer, infers_a_condition_across_a_join) {
    ASSERT_CONTAINS(
        line_of(explain("SELECT f.id FROM facts f JOIN wide w ON f.wide_id = w.id WHERE w.id < 5"), "/facts"),
        "(wide_id < 5)");
}

Test(optimizer, pushes_through_unions_aggregates_and_windows) {
    const char *plan =
        explain("SELECT * FROM (SELECT kind, n, rank() OVER (PARTITION BY kind ORDER BY n) FROM (SELECT "
                "kind, count(*) n FROM "
                "(SELECT kind FROM small UNION ALL SELECT kind FROM wide) GROUP BY kind)) WHERE kind = 3");
    ASSERT_CONTAINS(line_of(plan, "/small"), "(kind = 3)");
    ASSERT_CONTAINS(line_of(plan, "/wide"), "(kind = 3)");
}

Test(optimizer, narrows_an_outer_join_only_when_its_padding_is_dropped) {
    ASSERT_CONTAINS(explain("SELECT f.id FROM facts f LEFT JOIN wide w ON f.id = w.id WHERE w.kind > 1"),
                    "Join inner");
    ASSERT_CONTAINS(
        explain("SELECT f.id FROM facts f LEFT JOIN wide w ON f.id = w.id WHERE nvl(w.kind, 2) > 1"),
        "Join left");
}

Test(optimizer, reads_only_the_fields_that_are_used) {
    ASSERT_CONTAINS(explain("SELECT s.y.w FROM facts ORDER BY id"), "struct<y:struct<w:int>>");
    cr_assert_str_eq(sql_rows(&f, "SELECT sum(s.y.w), max(s.x) FROM facts WHERE id < 10"), "20,9\n");
}

Test(optimizer, avoids_a_cross_product_and_joins_the_selective_side_first) {
    const char *plan = explain("SELECT count(*) FROM wide w, small s, facts f WHERE f.small_id = s.id AND "
                               "f.wide_id = w.id AND s.kind = 1");
    const char *inner = line_of(strstr(plan, "Join") + 1, "Join");
    ASSERT_CONTAINS(line_of(plan, "Join"), "wide_id");
    ASSERT_CONTAINS(inner, "small_id");
}

Test(optimizer, answers_from_statistics_only_while_they_are_exact) {
    ASSERT_LACKS(explain("SELECT count(*), min(id), max(wide_id) FROM facts"), "Scan");
    cr_assert_str_eq(sql_rows(&f, "SELECT count(*), min(id), max(wide_id) FROM facts"), "20000,0,1999\n");
    ASSERT_CONTAINS(explain("SELECT count(*) FROM facts WHERE id > 5"), "Scan");
}

Test(optimizer, makes_top_n_and_drops_what_is_empty) {
    ASSERT_CONTAINS(explain("SELECT id + 1 FROM (SELECT id FROM facts ORDER BY wide_id) LIMIT 5"),
                    "TopN limit=5");
    ASSERT_LACKS(explain("SELECT id FROM facts WHERE 1 = 2 UNION ALL SELECT id FROM wide"), "/facts");
}

Test(optimizer, computes_a_cte_once_and_only_for_the_rows_wanted) {
    const char *plan = explain("WITH k AS (SELECT kind, count(*) n FROM wide GROUP BY kind) "
                               "SELECT a.n - b.n FROM k a, k b WHERE a.kind = 1 AND b.kind = 2");
    ASSERT_CONTAINS(line_of(plan, "/wide"), "kind IN (1, 2)");
    ASSERT_LACKS(strstr(plan, "/wide") + 1, "/wide");
}

Test(optimizer, drops_null_checks_only_where_statistics_show_no_nulls) {
    const char *plan = explain("SELECT kind, count(id) FROM wide WHERE id IS NOT NULL GROUP BY kind");
    ASSERT_LACKS(line_of(plan, "/wide"), "NULL");
    ASSERT_LACKS(plan, "count(id)");
    /* The file of nulls is one that the test itself prunes. */
    sql_rows(&f, "INSERT INTO wide VALUES (NULL, 0)");
    cr_assert_str_eq(sql_rows(&f, "SELECT sum(kind * 0 + 1) FROM wide WHERE id IS NOT NULL"), "2000\n");
    cr_assert_str_eq(sql_rows(&f, "SELECT count(id) FROM wide WHERE kind = 0"), "286\n");
}

static void make_customers(void) {
    sql_rows(
        &f,
        "CREATE TABLE buyers AS SELECT id, concat('buyer ', id) AS name, concat('town ', id %% 9) AS town, "
        "id %% 100 AS small_id FROM range(40000);"
        "CREATE TABLE sales AS SELECT id %% 50000 AS buyer, if(id < 200000, id DIV 50000, NULL) AS amount "
        "FROM range(250000)");
}

/* Every buyer has the amounts 0, 1, 2, 3 and null; a fifth of the sales have no buyer. */
Test(optimizer, sums_before_it_fetches_the_text_of_the_groups) {
    make_customers();
    const char *groups = "SELECT name, town, kind, sum(amount) s, count(*) n, count(amount) c, max(amount) m "
                         "FROM sales JOIN buyers b ON buyer = b.id JOIN small ON small_id = small.id "
                         "GROUP BY name, town, kind";
    ASSERT_CONTAINS(explain(groups), "Aggregate keys=[buyer]");
    cr_assert_str_eq(
        sql_rows(&f, "SELECT s, n, c, m, count(*), typeof(max(s)) FROM (%s) GROUP BY ALL", groups),
        "6,5,4,3,40000,bigint\n");
}

Test(optimizer, does_not_sum_early_what_only_the_join_keeps_from_failing) {
    make_customers();
    cr_assert_str_eq(sql_rows(&f, "SELECT count(s) FROM (SELECT sum(1 / (buyer - 45000)) s FROM sales "
                                  "JOIN buyers ON buyer = id GROUP BY name, town)"),
                     "40000\n");
}

Test(optimizer, counts_the_right_side_of_a_left_join_first) {
    const char *groups =
        "SELECT r.id, count(f.id) n, sum(small_id) s FROM range(2500) r LEFT JOIN facts f ON r.id = wide_id "
        "GROUP BY r.id";
    ASSERT_CONTAINS(explain(groups), "Aggregate keys=[wide_id]");
    cr_assert_str_eq(
        sql_rows(&f, "SELECT n, count(*), count(s), sum(s) FROM (%s) GROUP BY n ORDER BY n", groups),
        "0,500,0,NULL\n10,2000,2000,990000\n");
}
