/* What the parts of the command line share. */
#pragma once

#include <stdio.h>

#include "tarn/tarn.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define TRY(call) \
    do { \
        tarn_status try_status_ = (call); \
        if (try_status_) return try_status_; \
    } while (0)

enum { CLI_DONE = 0, CLI_FAILED = 1, CLI_USAGE = 2, CLI_UNDECIDED = 74, CLI_CONFLICT = 75 };

/* The first four are those of tarn_result_format. */
typedef enum { CLI_CSV, CLI_TSV, CLI_JSON, CLI_JSON_LINES, CLI_TABLE, CLI_MARKDOWN } cli_format;

typedef struct cli_command cli_command;

/* The command line, parsed. Text points into argv. */
typedef struct {
    const cli_command *command;
    const char **operands;
    size_t operand_count;
    tarn_pair *settings, *file_options;
    tarn_parameter *parameters;

    tarn_session_options session;
    tarn_sql_options sql;
    tarn_import_options import;
    tarn_compact_options compact;
    cli_format format;
    const char *script, *profile_file;
    int64_t version, max_rows, port;
    double retain_hours;
    bool dry_run, wants_help;
} cli_arguments;

struct cli_command {
    const char *name, *operands, *summary, *examples; /* examples: a line each */
    size_t fewest_operands, most_operands;
    /* Exactly one is set: `print` needs no session. */
    tarn_status (*run)(tarn_session *session, const cli_arguments *arguments, tarn_error *err);
    void (*print)(void);
};

typedef struct {
    const char *name;     /* without its dashes */
    char letter;          /* its short form, or 0 */
    const char *value;    /* "DIR", or "a|b" for a choice; NULL for a flag */
    const char *commands; /* the names of those that take it, each followed by a space; NULL for all */
    const char *help;
} cli_option;

extern const cli_command cli_commands[];       /* ends with an entry without a name */
const cli_option *cli_option_at(size_t index); /* NULL past the last */

const cli_command *cli_find_command(const char *name);
bool cli_option_applies(const cli_option *option, const cli_command *command);

/* Fails with the message for wrong usage. May change the text in argv. Call `done` either way. */
TARN_MUST_USE tarn_status cli_parse_arguments(int count, char **words, cli_arguments *out, tarn_error *err);
void cli_arguments_done(cli_arguments *arguments);

void cli_print_help(FILE *out, const cli_command *command); /* NULL: the overview */
void cli_print_manual(void);
void cli_print_completion(void);

TARN_MUST_USE tarn_status cli_repl(tarn_session *session, const cli_arguments *arguments, tarn_error *err);

__attribute__((format(printf, 4, 5))) tarn_status cli_fail(tarn_error *err, tarn_status status,
                                                           const char *error_class, const char *format, ...);
tarn_status cli_fail_memory(tarn_error *err);
tarn_status cli_fail_errno(tarn_error *err, const char *action, const char *what);

/* Loads a shared library, and stores the addresses of `names` in the function pointers at `functions`. */
TARN_MUST_USE tarn_status cli_load_library(const char *file, const char *const *names, size_t count,
                                           void *functions, tarn_error *err);

/* For a list of a library's functions: a struct of pointers to them, and their names. */
#define AS_MEMBER(name) __typeof__(name) *name;
#define AS_TEXT(name) #name,

bool cli_was_terminated(void); /* by SIGTERM */
