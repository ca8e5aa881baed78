/* Arrow streams out of a session, and into one. */
#include <stdio.h>

#include "arrow/export.h"
#include "session/session.h"
#include "sql_fixture.h"

static sql_fixture f;
static tarn_error err;
static tarn_session *other;
static struct ArrowArrayStream stream;

static void open_both(void) {
    sql_fixture_init(&f, 1, 0);
    tarn_session_options options = {f.session->warehouse, .threads = 2, .memory = 32 << 20};
    ASSERT_OK(tarn_session_open(&options, &other, &err));
}

static void close_both(void) {
    tarn_session_close(other);
    sql_fixture_done(&f);
}

TestSuite(stream, .init = open_both, .fini = close_both);

static tarn_status open_stream(const char *text) {
    return tarn_sql_stream(other, text, strlen(text), NULL, NULL, &stream, &err);
}

Test(stream, an_unfinished_one_holds_its_session_until_released) {
    ASSERT_OK(open_stream("SELECT * FROM range(1000000000000000)"));
    ASSERT_FAILS(tarn_sql(other, "SELECT 1", 8, NULL, NULL, &err), TARN_INVALID, "open stream");
    stream.release(&stream);
    ASSERT_OK(tarn_sql(other, "SELECT 1", 8, NULL, NULL, &err));
    ASSERT_FAILS(open_stream("SELECT 1 / 0"), TARN_INVALID, "zero");
}

Test(stream, closing_the_session_is_an_error_and_not_the_end) {
    ASSERT_OK(open_stream("SELECT * FROM range(1000000000000000)"));
    tarn_session_close(TAKE(other));
    SCOPED(tarn_arrow_schema_done) struct ArrowSchema schema = {0};
    SCOPED(tarn_arrow_array_done) struct ArrowArray first = {0};
    struct ArrowArray second;
    cr_assert_eq(stream.get_schema(&stream, &schema), 0);
    cr_assert_eq(stream.get_next(&stream, &first), 0);
    cr_assert_neq(stream.get_next(&stream, &second), 0);
    cr_assert(strstr(stream.get_last_error(&stream), "[CANCELLED] the session was closed"));
    stream.release(&stream);
    cr_assert_str_eq(schema.children[0]->name, "id");
    cr_assert_eq(((const int64_t *)first.children[0]->buffers[1])[5], 5);
}

static tarn_status expect_next_ids(void *context, tarn_result *result, tarn_error *problem) {
    long *next = context;
    const char *text;
    size_t length, rows = tarn_result_rows(result);
    if (!rows) return TARN_OK;
    TRY(tarn_result_text(result, rows - 1, 0, &text, &length, problem));
    *next += (long)rows;
    cr_expect_eq(strtol(text, NULL, 10), *next - 1);
    return TARN_OK;
}

Test(stream, the_rows_before_an_error_have_no_gap) {
    for (long failing = 60000; failing < 400000; failing += 17000) {
        char sql[128];
        long next = 0;
        snprintf(sql, sizeof sql, "SELECT id, md5(string(1 div (id - %ld))) FROM range(500000)", failing);
        tarn_receiver receiver = {&next, .rows = expect_next_ids};
        ASSERT_FAILS(tarn_sql(other, sql, strlen(sql), NULL, &receiver, &err), TARN_INVALID, "zero");
        cr_assert_leq(next, failing);
    }
}

Test(stream, a_registered_one_is_whole_or_absent_and_freed_with_its_view) {
    tarn_budget *budget = &f.session->budget;
    tarn_status status = TARN_NO_MEMORY;
    for (long n = 1; status == TARN_NO_MEMORY; n++) {
        cr_assert_eq(f.session->temporary_views.count, 0);
        ASSERT_OK(open_stream("SELECT id, array(repeat('x', 100)) a FROM range(5000)"));
        budget->fail_at = n;
        status = tarn_register_stream(f.session, "V", &stream, &err);
        cr_assert_null(stream.release);
    }
    budget->fail_at = 0;
    cr_assert_eq(status, TARN_OK, "%s", err.message);
    sql_rows(&f, "CACHE TABLE v; CLEAR CACHE; ALTER VIEW v RENAME TO w");
    for (int i = 0; i < 2; i++)
        cr_assert_str_eq(sql_rows(&f, "SELECT count(*), sum(length(b.a[0])) FROM w JOIN w b USING (id)"),
                         "5000,500000\n");
    sql_rows(&f, "DROP VIEW w");
    cr_assert_null(f.session->arrow_views);
}

Test(stream, borrowed_arrays_move_to_disk_when_a_statement_needs_their_memory) {
    tarn_budget *budget = &f.session->budget;
    ASSERT_OK(open_stream("SELECT id, repeat('x', 1000) s FROM range(8000)"));
    size_t before = budget->used;
    ASSERT_OK(tarn_register_stream(f.session, "v", &stream, &err));
    tarn_session_close(TAKE(other));
    cr_assert_gt(budget->used, before + 8000000);
    const char *query = "SELECT sum(id), sum(length(s)) FROM v";
    cr_assert_str_eq(sql_rows(&f, "%s", query), "31996000,8000000\n");
    budget->fail_at = 1;
    cr_assert_str_eq(sql_rows(&f, "%s", query), "31996000,8000000\n");
    cr_assert_lt(budget->used, before + 2000000);
}
