/* Each kind of statement is stopped at each call of the store in turn, and at its allocations: at every one
 * if TARN_EXHAUSTIVE is set, else at a sample. It must say why and leak nothing. Afterwards the table must be
 * as it was or as it should become, and the latter if the statement said so. */
#include <dirent.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/arena_faults.h"
#include "query/sql_fixture.h"
#include "session/session.h"
#include "support/faulty_store.h"

/* The next commit is due for a checkpoint, and for cleaning up the log. */
#define SETUP \
    "CREATE TABLE t (id INT, p INT, v STRING) PARTITIONED BY (p) TBLPROPERTIES (" \
    "'delta.checkpointInterval' = 2, 'delta.logRetentionDuration' = '0 days'," \
    "'delta.deletedFileRetentionDuration' = '0 days' %s);" \
    "INSERT INTO t VALUES (1, 0, 'a'), (2, 0, 'b'), (3, 1, 'c'); INSERT INTO t VALUES (4, 0, 'd');" \
    "DELETE FROM t WHERE id = 3"
#define WITH_FEED ", 'delta.enableChangeDataFeed' = true, 'delta.enableDeletionVectors' = true"
#define BEFORE "1,0,a\n2,0,b\n4,0,d\n"
#define NO_TABLE "no table"

typedef struct {
    const char *sql, *properties, *table, *before, *after;
    const char *answer; /* a query's, joined without separators */
} statement_case;

static const statement_case cases[] = {
    {"INSERT INTO t VALUES (5, 2, 'e')", "", "t", BEFORE, BEFORE "5,2,e\n"},
    {"INSERT OVERWRITE t VALUES (6, 1, 'f')", "", "t", BEFORE, "6,1,f\n"},
    {"COPY INTO t FROM 'rows.csv'", "", "t", BEFORE, BEFORE "5,2,e\n"},
    {"COPY INTO u FROM 'rows.jsonl'", "", "u", NO_TABLE, "8,x\n"},
    {"SELECT v, n, rank() OVER (ORDER BY v DESC) FROM t JOIN (SELECT p, count(DISTINCT id) AS n FROM t "
     "GROUP BY p) USING (p) WHERE id IN (SELECT id - 3 FROM 'rows.csv') OR upper(v) = 'D' ORDER BY v",
     WITH_FEED, "t", BEFORE, BEFORE, "b32d31"},
    {"UPDATE t SET v = 'x' WHERE id = 2", "", "t", BEFORE, "1,0,a\n2,0,x\n4,0,d\n"},
    {"MERGE INTO t USING (SELECT * FROM VALUES (1, 0, 'x'), (7, 1, 'g') AS s(id, p, v)) s ON t.id = s.id "
     "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
     WITH_FEED, "t", BEFORE, "1,0,x\n2,0,b\n4,0,d\n7,1,g\n"},
    {"OPTIMIZE t", WITH_FEED, "t", BEFORE, BEFORE},
    {"OPTIMIZE t ZORDER BY (id, v)", "", "t", BEFORE, BEFORE},
    {"VACUUM t", "", "t", BEFORE, BEFORE},
    {"RESTORE t TO VERSION AS OF 2", "", "t", BEFORE, "1,0,a\n2,0,b\n3,1,c\n4,0,d\n"},
    {"CREATE TABLE u AS SELECT 8 AS id", "", "u", NO_TABLE, "8\n"},
    {"DROP TABLE t", "", "t", BEFORE, NO_TABLE},
};

typedef struct {
    sql_fixture sql;
    const statement_case *statement;
    long step;
    char answer[64];
    tarn_status status;
    tarn_error err;
} trial;

/* Makes `to` a copy of the folder `from` out of links, since no file is ever changed in place. With a NULL
 * `to`, removes `from`. Returns the number of files. */
static size_t link_or_remove(const char *from, const char *to) {
    FTS *walk = fts_open((char *[]){(char *)from, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    size_t files = 0;
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s", to ? to : "", entry->fts_path + strlen(from));
        files += entry->fts_info == FTS_F;
        if (!to && entry->fts_info != FTS_D) remove(entry->fts_path);
        if (to && entry->fts_info == FTS_D) mkdir(path, 0777);
        if (to && entry->fts_info == FTS_F && link(entry->fts_path, path)) cr_assert_fail("%s", path);
    }
    fts_close(walk);
    return files;
}

static size_t count_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    size_t count = 0;
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

/* Without io_uring, whose rings a session keeps. */
static void reopen(trial *t) {
    static const tarn_pair settings[] = {{"tarn.io.uring", "false"}, {"tarn.profile.enabled", "false"}};
    tarn_error err;
    tarn_session_close(t->sql.session);
    tarn_session_options options = {"warehouse", ".", 1, .settings = settings,
                                    .setting_count = COUNT_OF(settings)};
    ASSERT_OK(tarn_session_open(&options, &t->sql.session, &err));
    ASSERT_OK(tarn_session_prepare_store(t->sql.session, &err));
}

static void start_over(trial *t, long step) {
    link_or_remove("warehouse", NULL);
    link_or_remove("saved", "warehouse");
    reopen(t);
    t->step = step;
    *t->answer = '\0';
}

static void trial_init(trial *t, const statement_case *statement) {
    static const char csv[] = "id,p,v\n5,2,e\n", json[] = "{\"id\": 8, \"v\": \"x\"}\n";
    t->statement = statement;
    test_prefer_memory_disk();
    sql_fixture_init(&t->sql, 1, 0);
    cr_assert_eq(chdir(t->sql.base.folder), 0);
    reopen(t);
    test_write_file(&t->sql.base, "rows.csv", csv, strlen(csv));
    test_write_file(&t->sql.base, "rows.jsonl", json, strlen(json));
    sql_rows(&t->sql, SETUP, statement->properties);
    link_or_remove("warehouse", "saved");
}

static tarn_status note_answer(void *context, tarn_result *result, tarn_error *err) {
    trial *t = context;
    size_t columns = tarn_result_columns(result), length;
    for (size_t cell = 0; t->statement->answer && cell < tarn_result_rows(result) * columns; cell++) {
        const char *text;
        TRY(tarn_result_text(result, cell / columns, cell % columns, &text, &length, err));
        snprintf(strchr(t->answer, 0), sizeof t->answer - strlen(t->answer), "%s", text ? text : "NULL");
    }
    return TARN_OK;
}

#define CHECK(t, condition, what) \
    do { \
        if (!(condition)) \
            cr_assert_fail("%s, stopped at %ld (%s): %s", (t)->statement->sql, (t)->step, \
                           (t)->status ? (t)->err.message : "no error", what); \
    } while (0)

static void run_statement(trial *t) {
    tarn_session *session = t->sql.session;
    const char *sql = t->statement->sql;
    size_t descriptors = count_descriptors(), memory = session->budget.used - session->arena.held;
    t->err = (tarn_error){0};
    t->status = tarn_sql(session, sql, strlen(sql), NULL, &(tarn_receiver){t, .rows = note_answer}, &t->err);
    tarn_snapshot_cache_done(&session->snapshots);
    tarn_catalog_freep(&session->catalog);
    CHECK(t, session->budget.used - session->arena.held == memory, "memory leaks");
    CHECK(t, count_descriptors() == descriptors, "a descriptor leaks");
    CHECK(t, t->status || !t->statement->answer || strcmp(t->answer, t->statement->answer) == 0, t->answer);
}

static void check_outcome(trial *t) {
    const statement_case *s = t->statement;
    reopen(t);
    bool exists = *sql_rows(&t->sql, "SHOW TABLES LIKE '%s'", s->table);
    const char *found = exists ? sql_rows(&t->sql, "SELECT * FROM %s ORDER BY id", s->table) : NO_TABLE;
    bool is_before = strcmp(found, s->before) == 0, is_after = strcmp(found, s->after) == 0;
    bool is_open =
        t->status == TARN_UNDECIDED || (t->status && strstr(t->err.message, "dropped all the same"));
    CHECK(t, is_open ? is_before || is_after : t->status ? is_before : is_after, found);
    if (strcmp(s->after, NO_TABLE) == 0) {
        sql_rows(&t->sql, is_after && t->step % 2 ? "CREATE DATABASE d" : "DROP TABLE IF EXISTS t");
        CHECK(t, link_or_remove("warehouse/t", NULL) == 0, "files stay");
    } else if (!is_after && t->step % 4 == 0) {
        sql_rows(&t->sql, "%s", s->sql); /* what it left blocks no rerun */
    }
}

static void sweep_store(const statement_case *statement, test_fault fault) {
    trial t;
    trial_init(&t, statement);
    for (long call = 1;; call++) {
        test_faulty_store faulty;
        start_over(&t, call);
        test_faulty_store_init(&faulty, t.sql.session->store, fault, call);
        t.sql.session->store = &faulty.store;
        run_statement(&t);
        t.sql.session->store = faulty.inner;
        test_faulty_store_cut_power(&faulty);
        CHECK(&t, !t.status || (faulty.calls >= call && strstr(t.err.message, "the store")),
              "the cause is hidden");
        check_outcome(&t);
        if (faulty.calls < call) break;
    }
    cr_assert_gt(t.step, 10);
    sql_fixture_done(&t.sql);
}

Test(table_faults, a_failed_call_leaves_all_or_nothing) {
    for (size_t i = 0; i < COUNT_OF(cases); i++) sweep_store(&cases[i], TEST_FAIL_ONCE);
}

Test(table_faults, a_crash_at_any_call_leaves_all_or_nothing) {
    for (size_t i = 0; i < COUNT_OF(cases); i++) sweep_store(&cases[i], TEST_FAIL_FOR_GOOD);
}

Test(table_faults, a_refused_allocation_leaves_all_or_nothing) {
    bool is_exhaustive = getenv("TARN_EXHAUSTIVE");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        trial t;
        trial_init(&t, &cases[i]);
        bool refused = true;
        for (long request = 1; refused; request += is_exhaustive ? 1 : 1 + request / 16) {
            start_over(&t, request);
            t.sql.session->budget.fail_at = request;
            tarn_arena_asks_each_time = true;
            run_statement(&t);
            tarn_arena_asks_each_time = false;
            refused = t.sql.session->budget.refused;
            CHECK(&t, !t.status || (refused && t.status == TARN_NO_MEMORY), "the cause is hidden");
            check_outcome(&t);
        }
        if (is_exhaustive) printf("%ld allocations: %.40s\n", t.step - 1, cases[i].sql);
        sql_fixture_done(&t.sql);
    }
}
