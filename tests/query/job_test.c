/* A job is stopped at each call of the store in turn, and at many allocations, and then always aborted, as
 * Spark does. The table must be as it was or as it should become, with every file that it names. */
#include <stdio.h>

#include "query/sql_fixture.h"
#include "session/session.h"
#include "support/faulty_store.h"

#define BEFORE "0,0\n1,1\n"
#define NEW_ROWS "SELECT id, id % 2 p FROM range(7, 9)"

typedef struct {
    const char *table;
    bool compacts;
    const char *before, *after;
} job_case;

static const job_case cases[] = {
    {"t", false, BEFORE, "7,1\n8,0\n"},
    {"u", false, NULL, "7,1\n8,0\n"},
    {"t", true, BEFORE, BEFORE},
};

static sql_fixture f;
static tarn_session *source;
static tarn_error err;
static char tickets[4][4096];
static size_t ticket_count;

static void keep_ticket(void *context UNUSED, const char *text) {
    cr_assert(ticket_count < COUNT_OF(tickets) && strlen(text) < sizeof tickets[0]);
    memcpy(tickets[ticket_count++], text, strlen(text) + 1);
}

static tarn_status run_task(const job_case *c) {
    struct ArrowArrayStream rows;
    if (c->compacts) return tarn_job_rewrite(f.session, tickets[0], tickets[1], keep_ticket, NULL, &err);
    ASSERT_OK(tarn_sql_stream(source, NEW_ROWS, strlen(NEW_ROWS), NULL, NULL, &rows, &err));
    return tarn_job_write(f.session, tickets[0], &rows, keep_ticket, NULL, &err);
}

/* Its one task runs twice. */
static tarn_status run_job(const job_case *c) {
    tarn_import_options import = {.mode = TARN_SAVE_OVERWRITE, .partition_by = "p", .query = NEW_ROWS};
    tarn_compact_options compact = {.zorder_by = "id"};
    ticket_count = 0;
    TRY(c->compacts ? tarn_job_compact(f.session, c->table, &compact, 0, keep_ticket, NULL, &err)
                    : tarn_job_import(f.session, c->table, &import, keep_ticket, NULL, &err));
    TRY(run_task(c));
    TRY(run_task(c));
    return tarn_job_commit(f.session, tickets[0], (const char *[]){tickets[ticket_count - 1]}, 1, NULL, &err);
}

static void start(void) {
    test_prefer_memory_disk();
    sql_fixture_init(&f, 1, 0);
    sql_rows(&f, "CREATE TABLE t PARTITIONED BY (p) AS SELECT id, id p FROM range(2)");
    ASSERT_OK(tarn_session_prepare_store(f.session, &err));
}

static void finish(const job_case *c, tarn_status status, long step) {
    tarn_error ignored;
    if (ticket_count) cr_assert_eq(tarn_job_abort(f.session, tickets[0], &ignored), TARN_OK);
    bool exists = *sql_rows(&f, "SHOW TABLES LIKE '%s'", c->table);
    const char *found = exists ? sql_rows(&f, "SELECT * FROM %s ORDER BY id", c->table) : NULL;
    bool is_before = found && c->before ? strcmp(found, c->before) == 0 : found == c->before;
    bool is_after = found && strcmp(found, c->after) == 0;
    cr_assert(status == TARN_UNDECIDED ? is_before || is_after
              : status                 ? is_before
                                       : is_after,
              "the job on %s, stopped at %ld (%s), left:\n%s", c->table, step,
              status ? err.message : "no error", found ? found : "no table");
    sql_fixture_done(&f);
}

static void open_source(void) {
    ASSERT_OK(tarn_session_open(&(tarn_session_options){"no warehouse", .threads = 1}, &source, &err));
}

static void close_source(void) {
    tarn_session_close(source);
}

TestSuite(jobs, .init = open_source, .fini = close_source);

Test(jobs, a_failed_call_or_lost_answer_leaves_all_or_nothing) {
    for (const job_case *c = cases; c < cases + COUNT_OF(cases); c++) {
        size_t undecided = 0;
        for (long call = 1, calls = 1; call <= calls + 1; call++) {
            test_faulty_store faulty;
            start();
            test_faulty_store_init(&faulty, f.session->store, TEST_FAIL_FOR_GOOD, call);
            f.session->store = &faulty.store;
            tarn_status status = run_job(c);
            f.session->store = faulty.inner;
            calls = faulty.calls;
            undecided += status == TARN_UNDECIDED;
            test_faulty_store_cut_power(&faulty);
            cr_assert(calls >= call || status == TARN_OK, "%s", err.message);
            finish(c, status, call);
        }
        cr_assert_gt(undecided, 0);
    }
}

Test(jobs, a_refused_allocation_leaves_all_or_nothing) {
    for (const job_case *c = cases; c < cases + COUNT_OF(cases); c++) {
        bool refused = true;
        for (long request = 1; refused; request += 1 + request / 16) {
            start();
            f.session->budget.fail_at = request;
            tarn_status status = run_job(c);
            f.session->budget.fail_at = 0;
            refused = f.session->budget.refused;
            cr_assert(status == TARN_OK || status == TARN_NO_MEMORY, "%s", err.message);
            finish(c, status, request);
        }
    }
}

static tarn_status keep_splits(void *context, tarn_result *result, tarn_error *problem) {
    for (size_t row = 0, length; row < tarn_result_rows(result); row++) {
        const char *text;
        TRY(tarn_result_text(result, row, 0, &text, &length, problem));
        keep_ticket(context, text);
    }
    return TARN_OK;
}

static tarn_status count_rows(void *total, tarn_result *result, tarn_error *problem UNUSED) {
    *(size_t *)total += tarn_result_rows(result);
    return TARN_OK;
}

static tarn_status count_by_buckets(const char *query, size_t *total) {
    *total = ticket_count = 0;
    TRY(tarn_sql(f.session, query, strlen(query), &(tarn_sql_options){.split_by = TARN_SPLIT_BY_BUCKETS},
                 &(tarn_receiver){.rows = keep_splits}, &err));
    for (size_t i = 0; i < ticket_count; i++)
        TRY(tarn_sql(f.session, query, strlen(query), &(tarn_sql_options){.split = tickets[i]},
                     &(tarn_receiver){total, .rows = count_rows}, &err));
    return TARN_OK;
}

Test(jobs, splits_survive_every_refused_allocation) {
    start();
    sql_rows(&f, "ALTER TABLE t CLUSTERED BY (id) INTO 2 BUCKETS; INSERT INTO t SELECT id, 0 FROM range(9)");
    tarn_budget *budget = &f.session->budget;
    budget->refused = true;
    for (long request = 1; budget->refused; request++) {
        size_t total;
        budget->refused = false;
        budget->fail_at = request;
        tarn_status status =
            count_by_buckets("SELECT id FROM t FULL JOIN t u USING (id) GROUP BY id", &total);
        cr_assert(status ? status == TARN_NO_MEMORY && budget->refused : total == 9, "%s", err.message);
    }
    budget->fail_at = 0;
    cr_assert_eq(ticket_count, 2);
    sql_fixture_done(&f);
}
