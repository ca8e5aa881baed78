/* A session on an empty warehouse, for tests that look at more than a statement's rows. */
#pragma once

#include "support/fixture.h"
#include "tarn/tarn.h"

typedef struct {
    test_fixture base;
    tarn_session *session;
} sql_fixture;

/* A `memory` of 0 is the default. */
void sql_fixture_init(sql_fixture *fixture, size_t threads, size_t memory);
void sql_fixture_done(sql_fixture *fixture);

/* Runs statements that must succeed. Returns their rows: a line each, with commas between values. */
PRINTF_LIKE(2) const char *sql_rows(sql_fixture *fixture, const char *format, ...);

/* The number after the first "name=" in the text of a plan; 0 if there is none. */
uint64_t plan_counter(const char *plan, const char *name);

#define ASSERT_CONTAINS(text, part) cr_assert_not_null(strstr(text, part), "no '%s' in:\n%s", part, text)
#define ASSERT_LACKS(text, part) cr_assert_null(strstr(text, part), "'%s' is in:\n%s", part, text)
