/* What most tests need: an environment, a scratch folder, and assertions on a status. */
#pragma once

#include <criterion/criterion.h>

#include "io/store.h"

typedef struct {
    tarn_budget budget;
    tarn_env env;     /* draws on `budget`; its local store and pool draw on `own_budget` */
    tarn_arena arena; /* for the test's own data, on `own_budget` */
    char folder[256]; /* new and empty */
    tarn_budget own_budget;
} test_fixture;

/* Puts later fixtures' folders in memory, for tests in which thousands of real syncs would only be slow. */
void test_prefer_memory_disk(void);

/* With one thread there is no pool. The fixture must not move. */
void test_fixture_init(test_fixture *fixture, size_t threads);

/* Removes the folder, and fails the test if memory drawn on `budget` was not given back. */
void test_fixture_done(test_fixture *fixture);

/* The path of `name` inside the folder. */
const char *test_path(test_fixture *fixture, const char *name);

/* Creates or replaces a file in the folder, and returns its path. */
const char *test_write_file(test_fixture *fixture, const char *name, const void *bytes, size_t size);

/* How many files lie under the folder, at any depth. */
size_t test_count_files(const test_fixture *fixture);

/* Both expect a `tarn_error err` in scope. */
#define ASSERT_OK(call) \
    do { \
        if ((call) != TARN_OK) cr_assert_fail("%s: [%s] %s", #call, err.error_class, err.message); \
    } while (0)
#define ASSERT_FAILS(call, status, message_part) \
    do { \
        cr_assert_eq((call), (status), "%s", #call); \
        cr_assert_not_null(strstr(err.message, message_part), "the message is: %s", err.message); \
    } while (0)
