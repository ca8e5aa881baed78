/* A rival commits just before a statement does. The result must be that of the rival running first. */
#include "query/sql_fixture.h"
#include "session/session.h"
#include "support/faulty_store.h"

#define UPSERT(id) \
    "MERGE INTO t USING (SELECT " #id " AS id, 0 AS p, 1 AS n) s ON t.id = s.id " \
    "WHEN MATCHED THEN UPDATE SET n = t.n + 1 WHEN NOT MATCHED THEN INSERT *"
#define ROWS "INSERT INTO t VALUES (1, 0, 1), (2, 0, 1); INSERT INTO t VALUES (3, 0, 1), (4, 1, 1)"

static tarn_session *rival;
static const char *rival_sql;

static void run_rival(void) {
    tarn_error err;
    const char *sql = TAKE(rival_sql);
    if (sql) ASSERT_OK(tarn_sql(rival, sql, strlen(sql), NULL, NULL, &err));
}

static const struct {
    const char *setup, *ours, *theirs, *result;
    bool conflicts;
} races[] = {
    {"", UPSERT(9), UPSERT(9), "9,2\n", true},
    {ROWS, UPSERT(9), UPSERT(9), "1,1\n2,1\n3,1\n4,1\n9,2\n", true},
    {ROWS, UPSERT(1), UPSERT(9), "1,2\n2,1\n3,1\n4,1\n9,1\n", false},
    {ROWS, "INSERT INTO t VALUES (5, 0, 1)", "DELETE FROM t", "5,1\n", false},
    {ROWS, "INSERT INTO t SELECT max(id) + 1, 0, 1 FROM t", "INSERT INTO t VALUES (5, 0, 1)",
     "1,1\n2,1\n3,1\n4,1\n5,1\n6,1\n", true},
    {ROWS, "DELETE FROM t WHERE p = 0", "INSERT INTO t VALUES (5, 0, 1)", "4,1\n", true},
    {ROWS, "DELETE FROM t WHERE p = 0", "UPDATE t SET n = 2 WHERE p = 1", "4,2\n", false},
    {ROWS, "OPTIMIZE t", "INSERT INTO t VALUES (5, 0, 1)", "1,1\n2,1\n3,1\n4,1\n5,1\n", false},
    {ROWS, "OPTIMIZE t", "DELETE FROM t WHERE id = 1", "2,1\n3,1\n4,1\n"},
    {ROWS, "UPDATE t SET n = 5 WHERE id = 1",
     "OPTIMIZE t; SET spark.databricks.delta.retentionDurationCheck.enabled = false; VACUUM t RETAIN 0 HOURS",
     "1,5\n2,1\n3,1\n4,1\n", true},
    {ROWS, "INSERT INTO t VALUES (5, 0, 1)", "DROP TABLE t; CREATE TABLE t (id INT, p INT, n INT)", "5,1\n",
     true},
    {"DROP TABLE t", "CREATE TABLE IF NOT EXISTS t AS SELECT 1 AS id, 1 AS n",
     "CREATE TABLE t AS SELECT 2 AS id, 2 AS n", "2,2\n"},
};

static void race(size_t index, bool allows_retry) {
    sql_fixture f;
    test_faulty_store store;
    tarn_error err;
    sql_fixture_init(&f, 1, 0);
    sql_rows(&f,
             "CREATE TABLE t (id INT, p INT, n INT) PARTITIONED BY (p) TBLPROPERTIES "
             "('delta.enableDeletionVectors' = true); %s",
             races[index].setup);
    ASSERT_OK(tarn_session_open(&(tarn_session_options){test_path(&f.base, "warehouse"), .threads = 1},
                                &rival, &err));
    test_faulty_store_init(&store, f.session->store, TEST_FAIL_ONCE, 0);
    store.before_put = run_rival;
    rival_sql = races[index].theirs;
    if (!allows_retry) f.session->config.commit_retries = 0;
    f.session->store = &store.store;
    tarn_status status = tarn_sql(f.session, races[index].ours, strlen(races[index].ours), NULL, NULL, &err);
    f.session->store = store.inner;
    test_faulty_store_cut_power(&store);
    cr_assert_null(rival_sql);
    cr_assert_eq(status, !allows_retry && races[index].conflicts ? TARN_CONFLICT : TARN_OK, "race %zu: %s",
                 index, status ? err.message : "no error");
    if (!status)
        cr_assert_str_eq(sql_rows(&f, "SELECT id, n FROM t ORDER BY id"), races[index].result, "race %zu",
                         index);
    tarn_session_close(rival);
    sql_fixture_done(&f);
}

Test(table_rivals, the_loser_runs_again) {
    for (size_t i = 0; i < COUNT_OF(races); i++) race(i, true);
}

/* OPTIMIZE plans again by itself, and the last race ends in no write at all. */
Test(table_rivals, only_a_real_conflict_needs_a_retry) {
    for (size_t i = 0; i + 1 < COUNT_OF(races); i++) race(i, false);
}
