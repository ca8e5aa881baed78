#include "harness.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define STATEMENT_SECONDS 0.1 /* SQL can ask for any amount of work */

const char *const fuzz_sample_queries[] = {
    "SELECT id, int(id * id * 7919 % 1000) AS n, nullif(id % 3, 0) = 1 AS flag FROM range(40)",
    "SELECT tinyint(id) AS tiny, smallint(-id) AS small, nullif(id % 4, 1) * 1000000007 AS few FROM "
    "range(40)",
    "SELECT float(id / 4) AS single, if(id = 3, double('NaN'), id / 7) AS real FROM range(20)",
    "SELECT CAST(id / 8 AS DECIMAL(7, 3)) AS a, CAST(id AS DECIMAL(17, 2)) AS b, id * 1.5e25BD AS c FROM "
    "range(20)",
    "SELECT elt(int(id % 4) + 1, 'a', 'naïve, \"日本\"\\nand more', '', NULL) AS few, 'key-' || id AS many "
    "FROM range(40)",
    "SELECT unhex(hex(id * 999)) AS bytes, DATE '2026-01-31' + int(id) AS day FROM range(20)",
    "SELECT timestamp_millis(id * 86400123) AS instant, TIMESTAMP_NTZ '1969-12-31 23:59:59' AS clock FROM "
    "range(20)",
    "SELECT id, if(id = 2, NULL, array_repeat(nullif(id, 5), int(id % 3))) AS list FROM range(20)",
    "SELECT map('k' || id % 2, array(string(id), NULL)) AS pairs, array(array(id), array()) AS lists FROM "
    "range(9)",
    "SELECT if(id = 1, NULL, struct(id, array(struct(id / 2 AS x, 'y' AS y)) AS points)) AS record FROM "
    "range(9)",
    NULL,
};

static tarn_budget seed_budget = {.limit = SIZE_MAX};
static tarn_arena seed_arena = {.budget = &seed_budget};
static TARN_LIST(tarn_cursor) seeds;
static double statement_seconds; /* no limit in a replay, which must not depend on timing */

static tarn_status keep_seed(const char *lead, const void *bytes, size_t size, tarn_error *err) {
    char *seed;
    TRY_ALLOC(seed = tarn_arena_bytes(&seed_arena, strlen(lead) + size + 1), err);
    memcpy(stpcpy(seed, lead), bytes, size);
    PUSH(seeds, &seed_arena, err, (tarn_cursor){(const uint8_t *)seed, strlen(lead) + size});
    return TARN_OK;
}

void fuzz_add_seed(const char *lead, const void *bytes, size_t size) {
    tarn_error err;
    FUZZ_MUST(keep_seed(lead, bytes, size, &err));
}

const tarn_cursor *fuzz_seeds(size_t *count) {
    if (!seeds.count) fuzz_make_seeds();
    *count = seeds.count;
    return seeds.items;
}

int LLVMFuzzerInitialize(int *argc UNUSED, char ***argv UNUSED) {
    const char *folder = getenv("TARN_FUZZ_SEEDS");
    if (!folder) {
        statement_seconds = STATEMENT_SECONDS;
        return 0;
    }
    fuzz_make_seeds();
    for (size_t i = 0; i < seeds.count; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/seed-%zu", folder, i);
        FILE *file = fopen(path, "we");
        if (!file || !fwrite(seeds.items[i].at, seeds.items[i].left, 1, file) || fclose(file))
            fuzz_fail("cannot write %s", path);
    }
    exit(0);
}

void fuzz_fail(const char *format, ...) {
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    abort();
}

tarn_status fuzz_check_outcome(tarn_status status, const tarn_error *err) {
    if (status && !(err->error_class && *err->error_class && *err->message))
        fuzz_fail("status %d came without a class or a message", status);
    return status;
}

void fuzz_check_all_freed(const tarn_budget *budget) {
    if (budget->used) fuzz_fail("%zu bytes were not given back to the budget", (size_t)budget->used);
}

tarn_session *fuzz_session_open(const tarn_pair *setting) {
    tarn_session_options options = {.warehouse = FUZZ_ROOT "/warehouse",
                                    .threads = 1,
                                    .memory = FUZZ_MEMORY,
                                    .timeout = statement_seconds,
                                    .settings = setting,
                                    .setting_count = setting != NULL};
    tarn_session *session;
    tarn_error err;
    FUZZ_MUST(tarn_session_open(&options, &session, &err));
    return session;
}

void fuzz_session_closep(tarn_session **session) {
    tarn_session_close(TAKE(*session));
}

static tarn_status render(void *context, tarn_result *result, tarn_error *err) {
    size_t *rows = context, length;
    const char *text;
    TRY(tarn_result_render(result, *rows % 2 ? TARN_AS_JSON_LINES : TARN_AS_CSV, &text, &length, err));
    for (size_t column = 0; tarn_result_rows(result) && column < tarn_result_columns(result); column++)
        TRY(tarn_result_text(result, 0, column, &text, &length, err));
    *rows += tarn_result_rows(result);
    return *rows > FUZZ_MOST_ROWS ? tarn_fail(err, TARN_CANCELLED, "CANCELLED", "enough rows") : TARN_OK;
}

const tarn_receiver *fuzz_receiver(void) {
    static size_t rows;
    static const tarn_receiver receiver = {.context = &rows, .begin = render, .rows = render, .end = render};
    rows = 0;
    return &receiver;
}

tarn_status fuzz_sql(tarn_session *session, const char *text, size_t length) {
    tarn_error err = {0};
    return fuzz_check_outcome(tarn_sql(session, text, length, NULL, fuzz_receiver(), &err), &err);
}

void fuzz_prepare(tarn_session *session, const char *text, const char *output_file) {
    tarn_error err;
    if (tarn_sql(session, text, strlen(text), &(tarn_sql_options){.output_file = output_file}, NULL, &err))
        fuzz_fail("%s: [%s] %s", text, err.error_class, err.message);
}
