#include "query/sql_fixture.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void sql_fixture_init(sql_fixture *fixture, size_t threads, size_t memory) {
    tarn_error err;
    test_fixture_init(&fixture->base, 1);
    tarn_session_options options = {test_path(&fixture->base, "warehouse"), fixture->base.folder, threads,
                                    memory};
    ASSERT_OK(tarn_session_open(&options, &fixture->session, &err));
}

void sql_fixture_done(sql_fixture *fixture) {
    tarn_session_close(fixture->session);
    test_fixture_done(&fixture->base);
}

static tarn_status collect(void *lines, tarn_result *result, tarn_error *err) {
    for (size_t row = 0; row < tarn_result_rows(result); row++) {
        for (size_t column = 0; column < tarn_result_columns(result); column++) {
            const char *text;
            size_t length;
            TRY(tarn_result_text(result, row, column, &text, &length, err));
            TRY(tarn_buffer_printf(lines, err, "%s%s", column ? "," : "", text ? text : "NULL"));
        }
        TRY(tarn_buffer_printf(lines, err, "\n"));
    }
    return TARN_OK;
}

const char *sql_rows(sql_fixture *fixture, const char *format, ...) {
    char sql[4096];
    va_list args;
    va_start(args, format);
    cr_assert_lt(vsnprintf(sql, sizeof sql, format, args), (int)sizeof sql);
    va_end(args);
    SCOPED(tarn_buffer_done) tarn_buffer lines = {.budget = &fixture->base.own_budget};
    tarn_error err;
    if (tarn_sql(fixture->session, sql, strlen(sql), NULL, &(tarn_receiver){&lines, .rows = collect}, &err))
        cr_assert_fail("%s: [%s] %s", sql, err.error_class, err.message);
    return tarn_arena_text(&fixture->base.arena, (const char *)lines.data, lines.size);
}

uint64_t plan_counter(const char *plan, const char *name) {
    size_t length = strlen(name);
    for (const char *at = plan; (at = strstr(at, name)); at += length)
        if (at[length] == '=') return strtoull(at + length + 1, NULL, 10);
    return 0;
}
