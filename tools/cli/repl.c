/* The interactive shell, on libedit. */
#include <ctype.h>
#include <errno.h>
#include <histedit.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "output.h"

#define HISTORY_ENTRIES 2000
#define MOST_LISTED 100

#define EDIT_FUNCTIONS(X) \
    X(el_init) \
    X(el_end) \
    X(el_set) \
    X(el_wset) \
    X(el_gets) \
    X(el_line) X(el_insertstr) X(el_deletestr) X(el_source) X(history_init) X(history_end) X(history)

static struct { EDIT_FUNCTIONS(AS_MEMBER) } edit;

/* libedit's callbacks get no context of ours. */
static struct {
    tarn_session *session;
    char *statement; /* the lines typed so far; NULL for none */
} shell;

typedef struct {
    char names[MOST_LISTED][256], common[256];
    size_t count;
} completions;

static void offer(void *context, const char *name) {
    completions *found = context;
    for (const char *c = name; *c; c++)
        if (iscntrl((unsigned char)*c) || c - name == sizeof found->common - 1) return;
    for (size_t i = 0; i < found->count && i < MOST_LISTED; i++)
        if (strcasecmp(found->names[i], name) == 0) return;
    if (!found->count) snprintf(found->common, sizeof found->common, "%s", name);
    size_t same = 0;
    while (found->common[same] &&
           tolower((unsigned char)found->common[same]) == tolower((unsigned char)name[same]))
        same++;
    while (same && (found->common[same] & 0xc0) == 0x80) same--;
    found->common[same] = '\0';
    if (found->count < MOST_LISTED) snprintf(found->names[found->count], sizeof found->names[0], "%s", name);
    found->count++;
}

static void list_completions(const completions *found) {
    for (size_t i = 0; i < found->count && i < MOST_LISTED; i++)
        printf("%s%s", i ? "  " : "\n", found->names[i]);
    puts(found->count > MOST_LISTED ? "  …" : "");
    fflush(stdout);
}

static unsigned char complete(EditLine *editor, int key) {
    (void)key;
    const LineInfo *line = edit.el_line(editor);
    const char *start = line->cursor;
    int characters = 0;
    for (; start > line->buffer &&
           (isalnum((unsigned char)start[-1]) || start[-1] == '_' || (start[-1] & 0x80));
         start--)
        characters += (start[-1] & 0xc0) != 0x80;
    if (start == line->cursor &&
        (start == line->buffer || start[-1] != '.')) /* indentation, as in pasted text */
        return edit.el_insertstr(editor, " ") == 0 ? CC_REFRESH : CC_ERROR;
    char prefix[256], *text;
    snprintf(prefix, sizeof prefix, "%.*s", (int)(line->cursor - start), start);
    if (asprintf(&text, "%s%.*s", shell.statement ? shell.statement : "",
                 (int)(line->lastchar - line->buffer), line->buffer) < 0)
        return CC_ERROR;
    completions found = {.count = 0};
    tarn_sql_complete(shell.session, text, prefix, offer, &found);
    free(text);
    if (!found.count) return CC_ERROR;
    if (found.count > 1 && strlen(found.common) <= strlen(prefix)) {
        list_completions(&found);
        return CC_REDISPLAY;
    }
    edit.el_deletestr(editor, characters);
    return edit.el_insertstr(editor, found.common) == 0 ? CC_REFRESH : CC_ERROR;
}

static const char *prompt(EditLine *editor) {
    (void)editor;
    return shell.statement ? "  ... " : "tarn> ";
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Ctrl-C at the prompt, or just as a statement ended, is not meant for the next one. */
static void forget_cancel(void) {
    tarn_error cancelled;
    tarn_status status = tarn_sql(shell.session, ";", 1, NULL, NULL, &cancelled);
    (void)status;
}

static void run_statement(const cli_arguments *arguments) {
    tarn_error err;
    forget_cancel();
    double start = seconds_now();
    if (tarn_sql(shell.session, shell.statement, strlen(shell.statement), &arguments->sql, &cli_receiver,
                 &err)) {
        cli_print_error(&err);
        return;
    }
    char time[64];
    snprintf(time, sizeof time, "Time: %.3f s", seconds_now() - start);
    cli_print_notice(NULL, time);
}

static bool is_word(const char *line, const char *word) {
    line += strspn(line, " \\.");
    size_t length = strlen(word);
    return strncasecmp(line, word, length) == 0 && !line[length + strspn(line + length, " ;\r\n")];
}

static void discard_statement(void) {
    free(shell.statement);
    shell.statement = NULL;
}

static tarn_status add_line(const char *line, tarn_error *err) {
    size_t length = shell.statement ? strlen(shell.statement) : 0;
    char *grown = realloc(shell.statement, length + strlen(line) + 1);
    if (!grown) return cli_fail_memory(err);
    memcpy(grown + length, line, strlen(line) + 1);
    shell.statement = grown;
    return TARN_OK;
}

static tarn_status converse(EditLine *editor, History *past, const cli_arguments *arguments,
                            tarn_error *err) {
    for (;;) {
        int count;
        const char *line = edit.el_gets(editor, &count);
        if (!line) {
            bool interrupted = count < 0 && errno == EINTR;
            putchar('\n');
            if (!interrupted || cli_was_terminated()) return TARN_OK;
            discard_statement();
            continue;
        }
        if (!shell.statement && (is_word(line, "exit") || is_word(line, "quit") || is_word(line, "q")))
            return TARN_OK;
        if (!shell.statement && is_word(line, "help")) {
            puts("End a statement with a semicolon. Tab completes, Ctrl-R searches the history, Ctrl-C "
                 "cancels,\n"
                 "Ctrl-D quits. Try: SHOW TABLES;  DESCRIBE t;  SHOW FUNCTIONS;  SET -v;  SELECT * FROM "
                 "'file.csv';");
            continue;
        }
        TRY(add_line(line, err));
        size_t length = strlen(shell.statement);
        if (!tarn_sql_is_complete(shell.statement, length)) continue;
        if (strchr(shell.statement, ';')) {
            if (shell.statement[length - 1] == '\n') shell.statement[length - 1] = '\0';
            edit.history(past, &(HistEvent){0}, H_ENTER, shell.statement);
            run_statement(arguments);
        }
        discard_statement();
        if (cli_was_terminated()) return TARN_OK;
    }
}

static void configure(EditLine *editor, History *past) {
    edit.history(past, &(HistEvent){0}, H_SETSIZE, HISTORY_ENTRIES);
    edit.history(past, &(HistEvent){0}, H_SETUNIQUE, 1);
    edit.el_set(editor, EL_EDITOR, "emacs");
    edit.el_set(editor, EL_SIGNAL, 1);
    edit.el_set(editor, EL_PROMPT, prompt);
    edit.el_set(editor, EL_HIST, edit.history, past);
    edit.el_wset(editor, EL_ADDFN, L"complete", L"Complete a name", complete); /* el_set leaks its copies */
    edit.el_set(editor, EL_BIND, "^I", "complete", NULL);
    edit.el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    edit.el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    edit.el_set(editor, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
    edit.el_source(editor, NULL);
}

tarn_status cli_repl(tarn_session *session, const cli_arguments *arguments, tarn_error *err) {
    static const char *const names[] = {EDIT_FUNCTIONS(AS_TEXT)};
    if (arguments->sql.write_id.app || arguments->sql.output_file)
        return cli_fail(err, TARN_INVALID, "USAGE", "--txn and -o need the SQL as an argument or in a file");
    TRY(cli_load_library("libedit.so.2", names, COUNT_OF(names), &edit, err));
    setlocale(LC_CTYPE, "C.UTF-8");
    shell.session = session;
    History *past = edit.history_init();
    EditLine *editor =
        past ? edit.el_init("tarn", stdin, isatty(STDOUT_FILENO) ? stdout : stderr, stderr) : NULL;
    tarn_status status = editor ? TARN_OK : cli_fail_memory(err);
    if (editor) {
        char path[PATH_MAX];
        const char *home = getenv("HOME");
        snprintf(path, sizeof path, "%s/.tarn_history", home ? home : "");
        configure(editor, past);
        if (home) edit.history(past, &(HistEvent){0}, H_LOAD, path);
        fprintf(stderr, "Tarn %s. End a statement with a semicolon; type help for more.\n", tarn_version());
        status = converse(editor, past, arguments, err);
        if (home) edit.history(past, &(HistEvent){0}, H_SAVE, path);
        edit.el_end(editor);
    }
    if (past) edit.history_end(past);
    discard_statement();
    return status;
}
