/* libtarn's public interface. */
#include "session/session.h"
#include "sql/parser.h"
#include "sql_fixture.h"

static sql_fixture f;
static tarn_error err;

static void set_up(void) {
    sql_fixture_init(&f, 1, 0);
}

static void tear_down(void) {
    sql_fixture_done(&f);
}

TestSuite(session, .init = set_up, .fini = tear_down);

static tarn_status run(tarn_session *session, const char *text, const tarn_sql_options *options,
                       const tarn_receiver *receiver) {
    return tarn_sql(session, text, strlen(text), options, receiver, &err);
}

Test(session, parameters_are_values_and_never_sql) {
    const tarn_parameter parameters[] = {
        {"name", "x'); DROP TABLE t; --"}, {"1", "2026-01-31", "date"}, {"none", NULL}, {"n", "1"}};
    tarn_sql_options options = {parameters, COUNT_OF(parameters)};
    ASSERT_OK(run(f.session,
                  "CREATE TABLE t AS SELECT :name a, ? + 1 b, :none IS NULL c FROM range(5) LIMIT :n",
                  &options, NULL));
    cr_assert_str_eq(sql_rows(&f, "SELECT * FROM t"), "x'); DROP TABLE t; --,2026-02-01,true\n");
    ASSERT_FAILS(run(f.session, "SELECT :other", &options, NULL), TARN_INVALID, "other was given no value");
    ASSERT_FAILS(run(f.session, "CREATE VIEW v AS SELECT :n n", &options, NULL), TARN_INVALID,
                 "cannot hold a parameter");
}

Test(session, a_rerun_resumes_after_the_writes_that_were_done) {
    const char *script =
        "CREATE TABLE t AS SELECT 1 n; INSERT INTO t VALUES (2); INSERT INTO t SELECT * FROM late";
    tarn_sql_options options = {.write_id = {"job", 7}};
    ASSERT_FAILS(run(f.session, script, &options, NULL), TARN_INVALID, "late");
    sql_rows(&f, "CREATE TABLE late AS SELECT 3 n");
    for (int i = 0; i < 2; i++) ASSERT_OK(run(f.session, script, &options, NULL));
    cr_assert_str_eq(sql_rows(&f, "SELECT * FROM t ORDER BY n"), "1\n2\n3\n");
}

static tarn_status cancel_on_rows(void *context, UNUSED tarn_result *result, UNUSED tarn_error *error) {
    tarn_progress progress;
    cr_assert(tarn_session_progress(context, &progress));
    tarn_session_cancel(context);
    return TARN_OK;
}

Test(session, cancelling_stops_one_call) {
    tarn_receiver receiver = {f.session, .rows = cancel_on_rows};
    cr_assert_eq(
        run(f.session, "SELECT * FROM range(1000000000000); CREATE TABLE t (n INT)", NULL, &receiver),
        TARN_CANCELLED);
    cr_assert_str_eq(sql_rows(&f, "SHOW TABLES"), "");
    cr_assert_not(tarn_session_progress(f.session, &(tarn_progress){0}));
}

typedef struct {
    tarn_session *rival;
    int attempts, interruptions;
} race;

/* Doubles the table, while a rival appends after the statement has taken its snapshot. */
static tarn_status double_rows(tarn_query *q, void *context) {
    race *r = context;
    tarn_ast_table name;
    tarn_opened_table table;
    tarn_statement *insert;
    TRY(tarn_table_name_parse(q, "t", &name));
    TRY(tarn_open_table(q, &name, &table));
    if (r->attempts++ < r->interruptions) ASSERT_OK(run(r->rival, "INSERT INTO t VALUES (10)", NULL, NULL));
    TRY(tarn_parse_statement(q, &(size_t){0}, &insert));
    return tarn_dispatch(q, insert);
}

static tarn_status run_race(const char *text, race *r) {
    ASSERT_OK(
        tarn_session_open(&(tarn_session_options){f.session->warehouse, .threads = 1}, &r->rival, &err));
    tarn_status status = tarn_run_statement(
        f.session, &(tarn_request){.text = text, .text_length = strlen(text)}, double_rows, r, &err);
    tarn_session_close(r->rival);
    return status;
}

Test(session, a_statement_that_read_its_target_runs_again_after_a_rival_append) {
    sql_rows(&f, "CREATE TABLE t AS SELECT 1 n");
    race reading = {.interruptions = 1}, blind = {.interruptions = 1}, losing = {.interruptions = 9};
    ASSERT_OK(run_race("INSERT INTO t SELECT * FROM t", &reading));
    cr_assert_eq(reading.attempts, 2);
    cr_assert_str_eq(sql_rows(&f, "SELECT sum(n) FROM t"), "22\n");
    ASSERT_OK(run_race("INSERT INTO t VALUES (0)", &blind));
    cr_assert_eq(blind.attempts, 1);
    sql_rows(&f, "SET tarn.commit.maxRetries=2");
    ASSERT_FAILS(run_race("INSERT OVERWRITE t VALUES (0)", &losing), TARN_CONFLICT,
                 "gave up after 3 attempts");
}

Test(session, a_cache_is_not_stale_after_another_sessions_commit) {
    tarn_session *rival;
    sql_rows(&f, "CREATE TABLE t AS SELECT 1 n; CACHE TABLE t");
    ASSERT_CONTAINS(sql_rows(&f, "EXPLAIN SELECT * FROM t"), "cached");
    ASSERT_OK(tarn_session_open(&(tarn_session_options){f.session->warehouse, .threads = 1}, &rival, &err));
    ASSERT_OK(run(rival, "INSERT INTO t VALUES (2)", NULL, NULL));
    tarn_session_close(rival);
    cr_assert_str_eq(sql_rows(&f, "SELECT sum(n) FROM t"), "3\n");
}

Test(session, show_create_table_makes_the_same_table) {
    sql_rows(
        &f, "CREATE TABLE t (`a b` CHAR(2) NOT NULL COMMENT 'it\\'s \\\\', `null` STRUCT<`x,y`: INT>, n INT, "
            "g INT GENERATED ALWAYS AS (n + 1), CONSTRAINT c CHECK (`a b` <> 'x')) PARTITIONED BY (g) "
            "CLUSTERED BY (n) SORTED BY (`a b`) INTO 3 BUCKETS COMMENT 'c' TBLPROPERTIES (k = 'v')");
    const char *statement = sql_rows(&f, "SHOW CREATE TABLE t"), *before = sql_rows(&f, "DESCRIBE t");
    cr_assert_str_eq(sql_rows(&f, "DROP TABLE t; %s; SHOW CREATE TABLE t", statement), statement);
    cr_assert_str_eq(sql_rows(&f, "DESCRIBE t"), before);
    ASSERT_CONTAINS(statement, "INTO 3 BUCKETS");
    ASSERT_CONTAINS(statement, "GENERATED ALWAYS AS (n + 1)");
}

/* Each statement is tried with its first allocation refused, then its second, until it succeeds. */
Test(session, statements_survive_every_failed_allocation) {
    const char *csv = "n,s\n1,a\n2,b\n";
    test_write_file(&f.base, "in.csv", csv, strlen(csv));
    const char *const statements[] = {
        "SET spark.sql.session.timeZone=Asia/Tokyo",
        "CREATE TABLE t (n INT, s VARCHAR(3), CONSTRAINT c CHECK (n > 0)) PARTITIONED BY (s)",
        tarn_arena_printf(&f.base.arena, "COPY INTO t FROM '%s'", test_path(&f.base, "in.csv")),
        "CREATE TEMP VIEW v (m) AS SELECT n * 2 FROM t",
        "CREATE TABLE u AS SELECT * FROM v",
        "ALTER TABLE u ADD CONSTRAINT k CHECK (m < 9)",
        "CACHE TABLE v",
        "EXPLAIN EXTENDED SELECT * FROM v",
        "SELECT '${spark.sql.ansi.enabled}'",
        "DESCRIBE EXTENDED t",
        "SHOW CREATE TABLE t",
        "SHOW PARTITIONS t",
    };
    tarn_budget *budget = &f.session->budget;
    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        tarn_status status = TARN_NO_MEMORY;
        for (long n = 1; status == TARN_NO_MEMORY; n++) {
            budget->fail_at = n;
            status = run(f.session, statements[i], NULL, NULL);
        }
        budget->fail_at = 0;
        cr_assert_eq(status, TARN_OK, "%s: %s", statements[i], err.message);
    }
    cr_assert_str_eq(sql_rows(&f, "SELECT count(*), sum(m) FROM u"), "2,6\n");
}

Test(session, sizes_and_json_strings) {
    int64_t bytes;
    cr_assert(tarn_parse_size("1.5 GiB", &bytes) && bytes == 3 << 29);
    cr_assert(tarn_parse_size("512m", &bytes) && bytes == 512 << 20);
    cr_assert_not(tarn_parse_size("MB", &bytes) || tarn_parse_size("4x", &bytes) ||
                  tarn_parse_size("99999p", &bytes));
    char json[32];
    tarn_quote_json("a\"\n\x01é\xff", json, sizeof json);
    cr_assert_str_eq(json, "\"a\\\"\\n\\u0001é\\ufffd\"");
    tarn_quote_json("ééééé", json, 12);
    cr_assert_str_eq(json, "\"éé\"");
}

Test(session, explain_extended_has_four_plans) {
    sql_rows(&f, "CREATE TABLE t AS SELECT id FROM range(9)");
    const char *plan =
        sql_rows(&f, "EXPLAIN EXTENDED SELECT * FROM t a JOIN t b USING (id) WHERE id > 1 + 2");
    const char *in_order[] = {
        "== Parsed Logical Plan ==",    "+(1, 2)", "== Analyzed Logical Plan ==", "Filter",
        "== Optimized Logical Plan ==", "where=",  "== Physical Plan ==",         "keys="};
    for (size_t i = 0; i < COUNT_OF(in_order); i++) {
        ASSERT_CONTAINS(plan, in_order[i]);
        plan = strstr(plan, in_order[i]);
    }
}

Test(session, explaining_a_change_runs_nothing) {
    sql_rows(&f, "CREATE TABLE t PARTITIONED BY (p) AS SELECT id, id %% 2 p FROM range(4)");
    const char *changes[] = {
        "DELETE FROM t", "DELETE FROM t WHERE p = 1", "DELETE FROM t WHERE id IN (SELECT 1)",
        "UPDATE t SET id = 1 / (id - id) WHERE id > 1",
        ("MERGE WITH SCHEMA EVOLUTION INTO t USING (SELECT id, 1 / id AS more FROM range(9)) s ON t.id = "
         "s.id "
         "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)")};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        ASSERT_CONTAINS(sql_rows(&f, "EXPLAIN %s", changes[i]), "/t [");
        ASSERT_CONTAINS(sql_rows(&f, "EXPLAIN EXTENDED %s", changes[i]), "Table t");
    }
    cr_assert_str_eq(sql_rows(&f, "SELECT * FROM t ORDER BY id"), "0,0\n1,1\n2,0\n3,1\n");
    ASSERT_FAILS(run(f.session, "SELECT * FROM t VERSION AS OF 1", NULL, NULL), TARN_INVALID, "version");
}
