/* What a scan leaves unread, by its counters, and how it fails. */
#include <stdlib.h>

#include "session/session.h"
#include "sql_fixture.h"

static sql_fixture f;
static tarn_error err;

static void set_up(void) {
    sql_fixture_init(&f, 1, 0);
}

static void tear_down(void) {
    sql_fixture_done(&f);
}

TestSuite(scan, .init = set_up, .fini = tear_down);

static uint64_t counter(const char *query, const char *name) {
    return plan_counter(sql_rows(&f, "EXPLAIN ANALYZE %s", query), name);
}

Test(scan, reads_only_the_pages_that_hold_wanted_rows) {
    sql_rows(&f, "CREATE TABLE t AS SELECT CAST(id AS INT) n, id * 7 %% 1000 m FROM range(100000)");
    uint64_t column_pages = counter("SELECT sum(m) FROM t", "pages read");
    cr_assert_gt(column_pages, 3);
    cr_assert_eq(counter("SELECT m FROM t WHERE n = 50000L", "pages read"), 2);
    /* No statistics can answer this one, but `m` is still decoded only where a row is left. */
    cr_assert_eq(counter("SELECT m FROM t WHERE n + 1 = 50000", "pages read"), column_pages + 1);
    cr_assert_eq(counter("SELECT sum(m) FROM t WHERE n >= 0 AND n IS NOT NULL", "pages read"), column_pages);
    sql_rows(&f, "SET tarn.scan.pruning=false");
    cr_assert_eq(counter("SELECT m FROM t WHERE n = 50000L", "pages read"), column_pages + 1);
}

Test(scan, survives_every_failed_allocation) {
    sql_rows(&f, "CREATE TABLE t PARTITIONED BY (p) AS SELECT id, concat('word ', id %% 5) w, "
                 "named_struct('a', id, 'b', array(id)) s, id %% 3 p FROM range(300)");
    sql_rows(&f, "SET spark.sql.parquet.mergeSchema=true");
    const char *copy =
        tarn_arena_printf(&f.base.arena, "cd '%s' && mkdir t && cp -r warehouse/t/p=* t", f.base.folder);
    cr_assert_eq(system(copy), 0);
    const char *sources[] = {"t", tarn_arena_printf(&f.base.arena, "parquet.`%s/{t,none}*`", f.base.folder)};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        const char *query = tarn_arena_printf(&f.base.arena,
                                              "SELECT count(*), sum(s.b[0]) FROM %s JOIN range(20) USING "
                                              "(id) WHERE w = 'word 1' AND s.a > 1 AND abs(p) < 2",
                                              sources[i]);
        tarn_status status = TARN_NO_MEMORY;
        for (long n = 1; status == TARN_NO_MEMORY; n++) {
            f.session->budget.fail_at = n;
            status = tarn_sql(f.session, query, strlen(query), NULL, NULL, &err);
        }
        f.session->budget.fail_at = 0;
        cr_assert_eq(status, TARN_OK, "%s", err.message);
        cr_assert_str_eq(sql_rows(&f, "%s", query), "2,22\n");
    }
}
