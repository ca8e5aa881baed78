/* Aggregates, sorts, windows and generators when memory is refused or scarce. */
#include <stdio.h>

#include "session/session.h"
#include "support/fixture.h"

typedef struct {
    test_fixture fixture;
    tarn_session *session;
    char answer[64];
} test_session;

static void open_session(test_session *s, size_t threads, size_t memory, const char *force_spill) {
    tarn_error err;
    test_fixture_init(&s->fixture, 1);
    tarn_session_options options = {s->fixture.folder,
                                    s->fixture.folder,
                                    threads,
                                    memory,
                                    .settings = &(tarn_pair){"tarn.exec.forceSpill", force_spill},
                                    .setting_count = 1};
    ASSERT_OK(tarn_session_open(&options, &s->session, &err));
}

static void close_session(test_session *s) {
    tarn_session_close(s->session);
    test_fixture_done(&s->fixture);
}

static tarn_status keep_answer(void *context, tarn_result *result, tarn_error *err) {
    test_session *s = context;
    const char *text;
    size_t length;
    TRY(tarn_result_text(result, 0, 0, &text, &length, err));
    snprintf(s->answer, sizeof s->answer, "%s", text ? text : "NULL");
    return TARN_OK;
}

static tarn_status run(test_session *s, const char *sql, tarn_error *err) {
    return tarn_sql(s->session, sql, strlen(sql), NULL, &(tarn_receiver){s, .rows = keep_answer}, err);
}

Test(operator_memory, survives_every_failed_allocation) {
    static const char *const statements[] = {
        "SELECT max(concat('a long enough prefix', id)), min(array(id)), count(DISTINCT id), median(id), "
        "collect_list(id) FROM range(6) GROUP BY id % 2",
        "SELECT id FROM range(600) ORDER BY -id LIMIT 2",
        "SELECT max(array(id)) OVER w, lag(id) IGNORE NULLS OVER (ORDER BY id), collect_list(id) OVER w FROM "
        "range(6) "
        "WINDOW w AS (PARTITION BY id % 2 ORDER BY id ROWS 1 PRECEDING)",
        "SELECT posexplode_outer(if(id = 1, NULL, array(id))) FROM range(3)",
    };
    for (size_t i = 0; i < 2 * COUNT_OF(statements); i++) {
        test_session s;
        tarn_error err;
        open_session(&s, 1, 0, i % 2 ? "true" : "false");
        tarn_budget *budget = &s.session->budget;
        ASSERT_OK(run(&s, statements[i / 2], &err));
        size_t idle = budget->used;
        for (long n = 1; n == 1 || budget->refused; n++) {
            budget->refused = false;
            budget->fail_at = n;
            tarn_status status = run(&s, statements[i / 2], &err);
            cr_assert(status == TARN_OK || (status == TARN_NO_MEMORY && budget->refused), "%s", err.message);
            cr_assert_eq(budget->used, idle, "leak when allocation %ld fails in %s", n, statements[i / 2]);
        }
        close_session(&s);
    }
}

/* Each holds several times the limit. The answers are n, n (n + 1) / 2, the id that is last as text, and the
 * middle one. */
Test(operator_memory, finishes_within_a_small_limit) {
    static const struct {
        const char *sql, *answer;
    } cases[] = {
        {"SELECT count(DISTINCT repeat('x', 60) || id) FROM range(400000)", "400000"},
        {"SELECT sum(n) FROM (SELECT count(*) AS n, max(id) FROM range(400000) GROUP BY repeat('x', 60) || "
         "id)",
         "400000"},
        {"SELECT sum(n) FROM (SELECT count(*) OVER (PARTITION BY id DIV 400000 ORDER BY repeat('x', 60) || "
         "id) AS n "
         "FROM range(400000))",
         "80000200000"},
        {"SELECT id FROM range(400000) ORDER BY repeat('x', 60) || id OFFSET 399999", "99999"},
        {"SELECT median(id) FROM range(1000001)", "500000.0"},
        {"WITH RECURSIVE r(n) MAX RECURSION LEVEL 9000 AS (SELECT 1L UNION ALL SELECT n + 1 FROM r "
         "JOIN range(3) ON id = n % 3 WHERE n < 8000) SELECT sum(c) FROM (SELECT count(*) AS c FROM r GROUP "
         "BY n)",
         "8000"},
        {"WITH RECURSIVE r(n, id) MAX RECURSION LEVEL 600 AS (SELECT 1, id FROM range(300) UNION ALL "
         "SELECT n + 1, id + 1000 FROM r WHERE n < 500) "
         "SELECT sum(c) FROM (SELECT count(*) AS c FROM r GROUP BY repeat('x', 99) || id)",
         "150000"},
    };
    test_session s;
    tarn_error err;
    open_session(&s, 2, (size_t)16 << 20, "false");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ASSERT_OK(run(&s, cases[i].sql, &err));
        cr_assert_str_eq(s.answer, cases[i].answer, "%s gave %s", cases[i].sql, s.answer);
    }
    close_session(&s);
}

Test(operator_memory, a_sorted_write_finishes_within_a_small_limit) {
    test_session s;
    tarn_error err;
    open_session(&s, 2, (size_t)32 << 20, "false");
    ASSERT_OK(
        run(&s,
            "CREATE TABLE t TBLPROPERTIES ('tarn.sortBy' = 'k') AS "
            "SELECT xxhash64(id) AS k, md5(string(id)) AS a, id, sha1(string(id)) AS b FROM range(400000);"
            "SELECT sum(id) FROM t",
            &err));
    cr_assert_str_eq(s.answer, "79999800000");
    close_session(&s);
}
