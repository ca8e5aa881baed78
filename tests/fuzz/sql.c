/* SQL, from its text to its results. An input is a script; its length chooses a setting. */
#include <ftw.h>

#include "../sql/runner/script.h"
#include "harness.h"

#define LONGEST_SEED 3000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const tarn_pair settings[16] = {
        {"tarn.exec.batchRows", "3"},
        {"tarn.exec.forceSpill", "true"},
        {"tarn.optimizer.disabledRules", "all"},
        {"tarn.cpu.simd", "false"},
        {"spark.sql.ansi.enabled", "false"},
        {"tarn.join.strategy", "merge"},
        {"spark.sql.session.timeZone", "America/New_York"},
    };
    const tarn_pair *setting = &settings[size % COUNT_OF(settings)];
    memory_store_reset(NULL);
    SCOPED(fuzz_session_closep) tarn_session *session = fuzz_session_open(setting->key ? setting : NULL);
    tarn_sql_is_complete((const char *)data, size);
    fuzz_sql(session, (const char *)data, size);
    return 0;
}

/* Whether `sql` mentions the table or view that an earlier statement names. */
static bool may_need(const char *sql, const char *earlier) {
    static const char *const leads[] = {"TABLE ", "VIEW ", "INTO "};
    for (size_t i = 0; i < COUNT_OF(leads); i++) {
        const char *name = strstr(earlier, leads[i]);
        if (!name) continue;
        name += strlen(leads[i]) - 1;
        if (memmem(sql, strlen(sql), name, 1 + strcspn(name + 1, " (;\n"))) return true;
    }
    return false;
}

/* Each record becomes a seed, after the earlier statements that made and filled its tables. */
static int add_seeds(const char *path, const struct stat *about UNUSED, int kind) {
    if (kind != FTW_F || strcmp(strrchr(path, '.'), ".test") != 0) return 0;
    script from = {.file = fopen(path, "re"), .folder = FUZZ_ROOT};
    if (!from.file) return -1;
    text_list statements = {0};
    for (record test; script_next(&from, &test); record_done(&test)) {
        char setup[LONGEST_SEED] = "", *end = setup;
        for (size_t i = 0; i < statements.count; i++)
            if (may_need(test.sql, statements.items[i]) &&
                strlen(statements.items[i]) + 2 < (size_t)(setup + sizeof setup - end))
                end = stpcpy(stpcpy(end, statements.items[i]), ";\n");
        if (!test.runs_once) fuzz_add_seed(setup, test.sql, strlen(test.sql));
        if (!test.runs_once && test.kind == RECORD_OK) text_list_add(&statements, test.sql);
    }
    text_list_done(&statements);
    return fclose(from.file);
}

void fuzz_make_seeds(void) {
    if (ftw(TARN_SOURCE_FOLDER "/tests/sql", add_seeds, 8)) fuzz_fail("cannot read tests/sql");
}
