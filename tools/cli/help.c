/* --help, the man page and bash completion, all from the tables of commands and options. */
#include <string.h>

#include "cli.h"

#define HELP_COLUMN 30
#define TAGLINE "Spark SQL over Delta Lake tables and Parquet, CSV and JSON files"

static const char table_note[] =
    "TABLE is a name in the warehouse (events, web.events), or a path if it holds a /.";

static const struct {
    int status;
    const char *meaning;
} exit_statuses[] = {
    {CLI_DONE, "done"},
    {CLI_FAILED, "the statement or its data failed"},
    {CLI_USAGE, "wrong usage"},
    {CLI_UNDECIDED, "the store did not say whether the commit happened"},
    {CLI_CONFLICT, "a commit conflict outlasted the retries"},
};

/* A command's own options, or with NULL those of all commands. */
static bool is_listed(const cli_option *option, const cli_command *command) {
    return command ? option->commands && cli_option_applies(option, command) : !option->commands;
}

static const char *synopsis(const cli_option *option, char *text, size_t size) {
    char letter[] = {option->letter ? '-' : '\0', option->letter, ',', ' ', '\0'};
    snprintf(text, size, "%s--%s%s%s", letter, option->name, option->value ? " " : "",
             option->value ? option->value : "");
    return text;
}

static void print_entry(FILE *out, const char *first, const char *second, const char *help, int column) {
    int width = fprintf(out, "  %s%s%s", first, *second ? " " : "", second);
    if (width >= column - 1) fputc('\n', out);
    fprintf(out, "%*s%s\n", width >= column - 1 ? column : column - width, "", help);
}

static void print_options(FILE *out, const char *title, const cli_command *command) {
    const cli_option *option;
    char text[80];
    for (size_t i = 0; (option = cli_option_at(i)); i++) {
        if (!is_listed(option, command)) continue;
        if (title) fprintf(out, "\n%s:\n", title);
        title = NULL;
        print_entry(out, synopsis(option, text, sizeof text), "", option->help, HELP_COLUMN);
    }
}

void cli_print_help(FILE *out, const cli_command *command) {
    if (!command) {
        fputs("Tarn: " TAGLINE ".\n\nUsage: tarn COMMAND [OPTION...]\n\nCommands:\n", out);
        for (command = cli_commands; command->name; command++)
            print_entry(out, command->name, command->operands, command->summary, 24);
        print_options(out, "Options of every command", NULL);
        fprintf(out, "\n%s\nFor a command's options and examples: tarn COMMAND --help\n", table_note);
        return;
    }
    fprintf(out, "%s.\n\nUsage: tarn %s %s\n", command->summary, command->name, command->operands);
    if (strstr(command->operands, "TABLE")) fprintf(out, "\n%s\n", table_note);
    print_options(out, "Options", command);
    if (command->run) print_options(out, "Options of every command", NULL);
    fputs("\nExamples:\n", out);
    for (const char *line = command->examples; *line; line = strchr(line, '\n') + 1)
        fprintf(out, "  %.*s\n", (int)strcspn(line, "\n"), line);
}

static void print_roff(const char *before, const char *text, const char *after) {
    fputs(before, stdout);
    for (; *text; text++) {
        const char *escape = *text == '-' ? "\\-" : *text == '\'' ? "\\(aq" : *text == '\\' ? "\\e" : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*text);
    }
    fputs(after, stdout);
}

static void print_manual_options(const cli_command *command) {
    const cli_option *option;
    char text[80];
    for (size_t i = 0; (option = cli_option_at(i)); i++) {
        if (!is_listed(option, command)) continue;
        print_roff(".TP\n.B ", synopsis(option, text, sizeof text), "\n");
        print_roff("", option->help, "\n");
    }
}

void cli_print_manual(void) {
    printf(".TH TARN 1 \"\" \"tarn %s\"\n.SH NAME\ntarn \\- " TAGLINE
           "\n.SH SYNOPSIS\n.B tarn\nCOMMAND [OPTION...]\n"
           ".SH DESCRIPTION\n%s\nRows go to standard output; errors, progress and summaries go to standard "
           "error.\n"
           ".SH COMMANDS\n",
           tarn_version(), table_note);
    for (const cli_command *command = cli_commands; command->name; command++) {
        printf(".SS tarn %s %s\n", command->name, command->operands);
        print_roff("", command->summary, ".\n");
        print_manual_options(command);
        print_roff(".PP\n.EX\n", command->examples, ".EE\n");
    }
    puts(".SH OPTIONS OF EVERY COMMAND");
    print_manual_options(NULL);
    puts(".SH EXIT STATUS");
    for (size_t i = 0; i < COUNT_OF(exit_statuses); i++)
        printf(".TP\n.B %d\n%s\n", exit_statuses[i].status, exit_statuses[i].meaning);
    puts(".SH ENVIRONMENT\n.TP\n.B TARN_WAREHOUSE\nthe default warehouse\n.TP\n.B TMPDIR\nwhere work spills\n"
         ".TP\n.B NO_COLOR\nturns colour off\n.SH FILES\n.TP\n.I WAREHOUSE/tarn.conf\nsettings, a key=value "
         "line each\n"
         ".TP\n.I ~/.tarn_history\nthe shell's history");
}

void cli_print_completion(void) {
    const cli_option *option;
    puts("# bash completion for tarn\n_tarn() {\n    local word=${COMP_WORDS[COMP_CWORD]} choices=\n"
         "    case ${COMP_WORDS[COMP_CWORD - 1]} in");
    for (size_t i = 0; (option = cli_option_at(i)); i++) {
        if (!option->value || !strchr(option->value, '|')) continue;
        printf("    --%s) choices='", option->name);
        for (const char *c = option->value; *c; c++) putchar(*c == '|' ? ' ' : *c);
        puts("' ;;");
    }
    fputs("    esac\n    if ((COMP_CWORD == 1)); then\n        choices='--help --version", stdout);
    for (const cli_command *command = cli_commands; command->name; command++) printf(" %s", command->name);
    puts("'\n    elif [[ $word == -* ]]; then\n        case ${COMP_WORDS[1]} in");
    for (const cli_command *command = cli_commands; command->run; command++) {
        printf("        %s) choices='", command->name);
        for (size_t i = 0; (option = cli_option_at(i)); i++)
            if (cli_option_applies(option, command)) printf(" --%s", option->name);
        puts("' ;;");
    }
    puts("        esac\n    fi\n    mapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$word\")\n}\n"
         "complete -o default -F _tarn tarn");
}
