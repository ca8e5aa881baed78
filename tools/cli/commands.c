/* The commands. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../ui/ui.h"
#include "output.h"
#include "xlsx.h"

static tarn_status read_script(FILE *file, const char *name, char **text, size_t *length, tarn_error *err) {
    enum { LONGEST_SCRIPT = 1 << 30 };
    struct stat facts;
    bool may_fit = fstat(fileno(file), &facts) != 0 || facts.st_size < LONGEST_SCRIPT;
    for (size_t capacity = 1 << 16; may_fit && capacity <= LONGEST_SCRIPT; capacity *= 2) {
        char *grown = realloc(*text, capacity);
        if (!grown) return cli_fail_memory(err);
        *text = grown;
        *length += fread(*text + *length, 1, capacity - *length, file);
        if (ferror(file)) return cli_fail_errno(err, "read", name);
        if (feof(file)) return TARN_OK;
    }
    return cli_fail(err, TARN_INVALID, "FAILED_TO_PARSE_TOO_COMPLEX", "%s is longer than 1 GB", name);
}

static tarn_status run_text(tarn_session *session, const cli_arguments *arguments, const char *text,
                            size_t length, tarn_error *err) {
    tarn_sql_options options = arguments->sql;
    if (!cli_is_xlsx(options.output_file))
        return tarn_sql(session, text, length, &options, &cli_receiver, err);
    cli_xlsx sheet = {.path = options.output_file};
    tarn_receiver receiver = cli_xlsx_receiver(&sheet, arguments);
    options.output_file = NULL;
    tarn_status status = tarn_sql(session, text, length, &options, &receiver, err);
    cli_xlsx_done(&sheet);
    return status;
}

static tarn_status sql(tarn_session *session, const cli_arguments *arguments, tarn_error *err) {
    const char *path = arguments->script;
    if (arguments->operand_count)
        return run_text(session, arguments, arguments->operands[0], strlen(arguments->operands[0]), err);
    if (!path && isatty(STDIN_FILENO)) return cli_repl(session, arguments, err);
    FILE *file = path && strcmp(path, "-") != 0 ? fopen(path, "rb") : stdin;
    if (!file) return cli_fail_errno(err, "open", path);
    char *text = NULL;
    size_t length = 0;
    tarn_status status = read_script(file, file == stdin ? "standard input" : path, &text, &length, err);
    if (file != stdin) fclose(file);
    if (!status) status = run_text(session, arguments, text, length, err);
    free(text);
    return status;
}

static tarn_status import(tarn_session *session, const cli_arguments *arguments, tarn_error *err) {
    tarn_import_options options = arguments->import;
    options.files = arguments->operands + 1;
    options.file_count = arguments->operand_count - 1;
    options.write_id = arguments->sql.write_id;
    return tarn_import(session, arguments->operands[0], &options, &cli_receiver, err);
}

static tarn_status export(tarn_session *session, const cli_arguments *arguments, tarn_error *err) {
    const char *table = arguments->operands[0], *file = arguments->operands[1];
    if (!cli_is_xlsx(file))
        return tarn_export(session, table, arguments->version, strcmp(file, "-") == 0 ? NULL : file,
                           &cli_receiver, err);
    cli_xlsx sheet = {.path = file};
    tarn_receiver receiver = cli_xlsx_receiver(&sheet, arguments);
    tarn_status status = tarn_export(session, table, arguments->version, NULL, &receiver, err);
    cli_xlsx_done(&sheet);
    return status;
}

static tarn_status optimize(tarn_session *session, const cli_arguments *arguments, tarn_error *err) {
    return tarn_compact(session, arguments->operands[0], &arguments->compact, &cli_receiver, err);
}

static tarn_status vacuum(tarn_session *session, const cli_arguments *arguments, tarn_error *err) {
    return tarn_vacuum(session, arguments->operands[0], arguments->retain_hours, arguments->dry_run,
                       &cli_receiver, err);
}

static tarn_status history(tarn_session *session, const cli_arguments *arguments, tarn_error *err) {
    return tarn_history(session, arguments->operands[0], &cli_receiver, err);
}

static tarn_status inspect(tarn_session *session, const cli_arguments *arguments, tarn_error *err) {
    return tarn_inspect(session, arguments->operands[0], &cli_receiver, err);
}

static tarn_status verify(tarn_session *session, const cli_arguments *arguments, tarn_error *err) {
    return tarn_verify(session, arguments->operands[0], &cli_receiver, err);
}

static tarn_status doctor(tarn_session *session, const cli_arguments *arguments, tarn_error *err) {
    return tarn_doctor(session, arguments->operands[0], &cli_receiver, err);
}

static void print_version(void) {
    printf("tarn %s\n", tarn_version());
}

const cli_command cli_commands[] = {
    {"sql", "[SQL]", "Run statements from the argument, a file or standard input; or open a shell",
     "tarn sql \"SELECT country, count(*) FROM 'clicks/*.csv' GROUP BY ALL\"\n"
     "tarn sql -f nightly.sql --param day=2026-01-31\n"
     "tarn sql \"SELECT * FROM events WHERE kind = 'buy'\" -o buys.xlsx\n",
     0, 1, sql},
    {"import", "TABLE FILE...", "Load files, folders, globs or - into a table, creating it if need be",
     "tarn import events logs/ --partition-by day --skip-loaded\n"
     "tarn import users changes.csv --mode merge --key id\n"
     "tarn import events fixed.jsonl --replace-where \"day = '2026-01-31'\"\n"
     "zcat old.csv.gz | tarn import events - --option dateFormat=dd/MM/yyyy\n",
     2, SIZE_MAX, import},
    {"export", "TABLE FILE", "Write a table as .parquet, .csv, .tsv, .json, .jsonl or .xlsx",
     "tarn export events events.parquet\n"
     "tarn export users last-week.xlsx --version 12\n",
     2, 2, export},
    {"optimize", "TABLE", "Compact small files, and cluster rows so that queries skip more",
     "tarn optimize events\n"
     "tarn optimize events --where \"day >= '2026-01-01'\" --zorder-by country,url\n",
     1, 1, optimize},
    {"vacuum", "TABLE", "Delete the files that no retained version needs",
     "tarn vacuum events --dry-run\n"
     "tarn vacuum events --retain 720\n",
     1, 1, vacuum},
    {"history", "TABLE", "List a table's versions, newest first", "tarn history events\n", 1, 1, history},
    {"inspect", "FILE|TABLE", "Show a file's row groups, encodings and statistics, or a table's files",
     "tarn inspect part-0.parquet\n"
     "tarn inspect events --format jsonl\n",
     1, 1, inspect},
    {"verify", "FILE|TABLE", "Read everything, check every checksum, and name what is damaged",
     "tarn verify events\n", 1, 1, verify},
    {"doctor", "TABLE", "Find what slows a table down, and print the statement that mends it",
     "tarn doctor events\n", 1, 1, doctor},
    {"ui", "", "Show the profiles of recent statements in a browser", "tarn ui --port 4040\n", 0, 0,
     ui_serve},
    {"version", "", "Print the version", "tarn --version\n", .print = print_version},
    {"manual", "", "Print the man page", "tarn manual | man -l -\n", .print = cli_print_manual},
    {"completion", "", "Print the completion script for bash", "source <(tarn completion)\n",
     .print = cli_print_completion},
    {0},
};

const cli_command *cli_find_command(const char *name) {
    for (const cli_command *command = cli_commands; command->name; command++)
        if (strcmp(command->name, name) == 0) return command;
    return NULL;
}
