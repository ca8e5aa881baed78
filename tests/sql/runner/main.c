/* Runs SQL-file tests: each file in a new warehouse, once in each mode. */
#include <fts.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

typedef struct {
    const char *name;
    tarn_pair setting;
} run_mode;

/* No mode may change an answer. */
static const run_mode modes[] = {
    {"default"},
    {"tiny-batches", {"tarn.exec.batchRows", "3"}},
    {"spill", {"tarn.exec.forceSpill", "true"}},
    {"unoptimized", {"tarn.optimizer.disabledRules", "all"}},
    {"portable", {"tarn.cpu.simd", "false"}},
    {"broadcast-join", {"tarn.join.strategy", "broadcast"}},
    {"partitioned-join", {"tarn.join.strategy", "partitioned"}},
    {"merge-join", {"tarn.join.strategy", "merge"}},
};

static size_t threads = 2;

typedef struct {
    size_t passed, failed;
} tally;

static void run_record(tarn_session *session, const char *path, const run_mode *mode, record *test,
                       tally *total) {
    char *problem;
    size_t size;
    FILE *report = text_open(&problem, &size);
    bool passed = check_record(session, test, report);
    fclose(report);
    if (!passed) printf("FAILED %s:%zu (%s)\n%s%s\n", path, test->line, mode->name, test->sql, problem);
    *(passed ? &total->passed : &total->failed) += 1;
    free(problem);
}

static bool run_script(script *from, const char *temp_folder, const char *path, const run_mode *mode,
                       tally *total) {
    char warehouse[PATH_MAX + 16];
    snprintf(warehouse, sizeof warehouse, "%s/warehouse", from->folder);
    tarn_session_options options = {.warehouse = warehouse,
                                    .temp_folder = temp_folder,
                                    .threads = threads,
                                    .settings = &mode->setting,
                                    .setting_count = mode->setting.key != NULL};
    tarn_session *session;
    tarn_error err;
    if (tarn_session_open(&options, &session, &err)) {
        printf("FAILED %s (%s): [%s] %s\n", path, mode->name, err.error_class, err.message);
        return false;
    }
    for (record test; script_next(from, &test); record_done(&test))
        if (!test.runs_once || !mode->setting.key) run_record(session, path, mode, &test, total);
    tarn_session_close(session);
    return true;
}

static void remove_folder(char *folder) {
    FTS *walk = fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk) return;
    for (const FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info != FTS_D) remove(entry->fts_path);
    fts_close(walk);
}

/* `store` is NULL, or the URL under which the scratch folder is to lie. */
static void run_file(const char *path, const run_mode *mode, const char *store, tally *total) {
    const char *temp = getenv("TMPDIR");
    char folder[PATH_MAX], remote[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/tarn-sql-XXXXXX", temp && *temp ? temp : "/tmp");
    script from = {.file = fopen(path, "re"), .folder = folder};
    if (!from.file || !mkdtemp(folder)) {
        perror(from.file ? folder : path);
        total->failed++;
    } else {
        if (store && snprintf(remote, sizeof remote, "%s%s", store, strrchr(folder, '/')) > 0)
            from.folder = remote;
        total->failed += !run_script(&from, folder, path, mode, total);
        remove_folder(folder);
    }
    if (from.file) fclose(from.file);
}

static void list_files(char **roots, text_list *files) {
    FTS *walk = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    if (!walk) return;
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        const char *ending = strrchr(entry->fts_name, '.');
        bool is_folder = entry->fts_info == FTS_D || entry->fts_info == FTS_DP;
        if (!is_folder && (entry->fts_level == 0 || (ending && strcmp(ending, ".test") == 0)))
            text_list_add(files, entry->fts_path);
    }
    fts_close(walk);
    text_list_sort(files, 0);
}

int main(int argc, char **argv) {
    const char *only = NULL, *store = NULL;
    int first = 1;
    for (; first + 1 < argc; first += 2) {
        if (strcmp(argv[first], "--mode") == 0)
            only = argv[first + 1];
        else if (strcmp(argv[first], "--store") == 0)
            store = argv[first + 1];
        else if (strcmp(argv[first], "--threads") == 0)
            threads = strtoul(argv[first + 1], NULL, 10);
        else
            break;
    }
    if (first >= argc) {
        fputs("usage: test-sql [--mode NAME] [--threads N] [--store URL] FILE_OR_FOLDER...\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    text_list files = {0};
    list_files(argv + first, &files);
    tally total = {0};
    for (size_t file = 0; file < files.count; file++) {
        /* A file that fails in one mode would only repeat itself in the next. */
        size_t failed_before = total.failed;
        for (size_t i = 0; i < sizeof modes / sizeof *modes && total.failed == failed_before; i++)
            if (!only || strcmp(only, modes[i].name) == 0)
                run_file(files.items[file], &modes[i], store, &total);
    }
    text_list_done(&files);
    printf("%zu passed, %zu failed\n", total.passed, total.failed);
    return total.failed || !total.passed;
}
