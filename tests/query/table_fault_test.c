/* Each kind of write is stopped at each call of the store in turn, and at many allocations. Afterwards the
 * table must be as it was or as it should become, and the latter if the statement said so. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "query/sql_fixture.h"
#include "session/session.h"
#include "support/faulty_store.h"

#define SETUP \
    "CREATE TABLE t (id INT, p INT, v STRING) PARTITIONED BY (p) TBLPROPERTIES ('delta.checkpointInterval' " \
    "= 2, " \
    "'delta.logRetentionDuration' = '0 days', 'delta.deletedFileRetentionDuration' = '0 days' %s);" \
    "INSERT INTO t VALUES (1, 0, 'a'), (2, 0, 'b'), (3, 1, 'c'); INSERT INTO t VALUES (4, 0, 'd');" \
    "DELETE FROM t WHERE id = 3"
#define WITH_FEED ", 'delta.enableChangeDataFeed' = true, 'delta.enableDeletionVectors' = true"
#define BEFORE "1,0,a\n2,0,b\n4,0,d\n"
#define NO_TABLE "no table"

typedef struct {
    const char *sql, *properties, *table, *before, *after;
} write_case;

static const write_case cases[] = {
    {"INSERT INTO t VALUES (5, 2, 'e')", "", "t", BEFORE, BEFORE "5,2,e\n"},
    {"INSERT OVERWRITE t VALUES (6, 1, 'f')", "", "t", BEFORE, "6,1,f\n"},
    {"UPDATE t SET v = 'x' WHERE id = 2", "", "t", BEFORE, "1,0,a\n2,0,x\n4,0,d\n"},
    {"MERGE INTO t USING (SELECT * FROM VALUES (1, 0, 'x'), (7, 1, 'g') AS s(id, p, v)) s ON t.id = s.id "
     "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
     WITH_FEED, "t", BEFORE, "1,0,x\n2,0,b\n4,0,d\n7,1,g\n"},
    {"OPTIMIZE t ZORDER BY (id, v)", "", "t", BEFORE, BEFORE},
    {"VACUUM t", "", "t", BEFORE, BEFORE},
    {"RESTORE t TO VERSION AS OF 2", "", "t", BEFORE, "1,0,a\n2,0,b\n3,1,c\n4,0,d\n"},
    {"CREATE TABLE u AS SELECT 8 AS id", "", "u", NO_TABLE, "8\n"},
    {"DROP TABLE t", "", "t", BEFORE, NO_TABLE},
};

typedef struct {
    sql_fixture sql;
    const write_case *write;
} trial;

static void shell(const trial *t, const char *command) {
    char line[1024];
    snprintf(line, sizeof line, "cd '%s' && %s", t->sql.base.folder, command);
    cr_assert_eq(system(line), 0, "%s", line);
}

static void reopen(trial *t) {
    tarn_error err;
    tarn_session_close(t->sql.session);
    tarn_session_options options = {test_path(&t->sql.base, "warehouse"), t->sql.base.folder, 1};
    ASSERT_OK(tarn_session_open(&options, &t->sql.session, &err));
}

static void start_over(trial *t) {
    shell(t, "rm -rf warehouse && cp -al saved warehouse");
    reopen(t);
}

static void trial_init(trial *t, const write_case *write) {
    t->write = write;
    /* The store models what a sync does, and thousands of real ones would only be slow. */
    if (access("/dev/shm", W_OK) == 0) setenv("TMPDIR", "/dev/shm", 1);
    sql_fixture_init(&t->sql, 1, 0);
    sql_rows(&t->sql, SETUP, write->properties);
    shell(t, "cp -al warehouse saved");
}

static void check_outcome(trial *t, tarn_status status, const tarn_error *err, long step) {
    const write_case *write = t->write;
    reopen(t);
    bool exists = *sql_rows(&t->sql, "SHOW TABLES LIKE '%s'", write->table);
    const char *found = exists ? sql_rows(&t->sql, "SELECT * FROM %s ORDER BY id", write->table) : NO_TABLE;
    bool is_before = strcmp(found, write->before) == 0, is_after = strcmp(found, write->after) == 0;
    bool is_open = status == TARN_UNDECIDED || (status && strstr(err->message, "dropped all the same"));
    cr_assert(is_open  ? is_before || is_after
              : status ? is_before
                       : is_after,
              "%s, stopped at %ld (%s), left:\n%s", write->sql, step, status ? err->message : "no error",
              found);
    if (!is_after && step % 4 == 0) sql_rows(&t->sql, "%s", write->sql); /* what it left blocks no rerun */
}

static void sweep_store(const write_case *write, test_fault fault) {
    trial t;
    trial_init(&t, write);
    for (long call = 1;; call++) {
        test_faulty_store faulty;
        tarn_error err;
        start_over(&t);
        tarn_session *session = t.sql.session;
        ASSERT_OK(tarn_session_prepare_store(session, &err));
        test_faulty_store_init(&faulty, session->store, fault, call);
        session->store = &faulty.store;
        tarn_status status = tarn_sql(session, write->sql, strlen(write->sql), NULL, NULL, &err);
        session->store = faulty.inner;
        test_faulty_store_cut_power(&faulty);
        check_outcome(&t, status, &err, call);
        if (faulty.calls >= call) continue;
        cr_assert_eq(status, TARN_OK);
        cr_assert_gt(call, 10);
        break;
    }
    sql_fixture_done(&t.sql);
}

Test(table_faults, a_failed_call_leaves_all_or_nothing) {
    for (size_t i = 0; i < COUNT_OF(cases); i++) sweep_store(&cases[i], TEST_FAIL_ONCE);
}

Test(table_faults, a_crash_at_any_call_leaves_all_or_nothing) {
    for (size_t i = 0; i < COUNT_OF(cases); i++) sweep_store(&cases[i], TEST_FAIL_FOR_GOOD);
}

Test(table_faults, a_refused_allocation_leaves_all_or_nothing) {
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        trial t;
        trial_init(&t, &cases[i]);
        for (long request = 1;; request += 1 + request / 8) {
            tarn_error err;
            start_over(&t);
            tarn_budget *budget = &t.sql.session->budget;
            budget->fail_at = request;
            tarn_status status =
                tarn_sql(t.sql.session, cases[i].sql, strlen(cases[i].sql), NULL, NULL, &err);
            bool refused = budget->refused;
            cr_assert(status == TARN_OK || status == TARN_NO_MEMORY, "%s: %s", cases[i].sql, err.message);
            check_outcome(&t, status, &err, request);
            if (!refused) break;
        }
        sql_fixture_done(&t.sql);
    }
}
