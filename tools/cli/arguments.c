/* The options, and parsing the command line. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

#define DEFAULT_SHOWN_ROWS 40
#define usage(err, ...) cli_fail(err, TARN_INVALID, "USAGE", __VA_ARGS__)

typedef enum {
    TEXT,
    FLAG,
    COUNT,
    POSITIVE,
    SIZE,
    NUMBER,
    CHOICE,
    SETTING,
    FILE_OPTION,
    PARAMETER,
    WRITE_ID
} value_kind;

typedef struct {
    cli_option about;
    value_kind kind;
    size_t offset;
} option;

#define AT(member) offsetof(cli_arguments, member)

static const option options[] = {
    {{"file", 'f', "FILE", "sql ", "read the statements from a file"}, TEXT, AT(script)},
    {{"param", 0, "NAME=VALUE", "sql ", "bind :NAME as a string; NAME:TYPE=VALUE casts it"}, PARAMETER},
    {{"output", 'o', "FILE", "sql ", "write the rows to a file, in the format of its ending"},
     TEXT,
     AT(sql.output_file)},
    {{"mode", 0, "append|overwrite|ignore|error|merge", "import ",
      "what to do if the table exists (default: append)"},
     CHOICE,
     AT(import.mode)},
    {{"key", 0, "COLUMNS", "import ", "with --mode merge: the columns that identify a row"},
     TEXT,
     AT(import.key)},
    {{"replace-where", 0, "PREDICATE", "import ", "replace just the rows that match"},
     TEXT,
     AT(import.replace_where)},
    {{"partition-by", 0, "COLUMNS", "import ", "a new table's partition columns"},
     TEXT,
     AT(import.partition_by)},
    {{"bucket-by", 0, "COLUMNS", "import ", "a new table's bucket columns"}, TEXT, AT(import.bucket_by)},
    {{"buckets", 0, "N", "import ", "the number of buckets"}, POSITIVE, AT(import.buckets)},
    {{"sort-by", 0, "COLUMNS", "import ", "the order of rows in a new table's files"},
     TEXT,
     AT(import.sort_by)},
    {{"schema", 0, "DDL", "import ", "the files' columns, as in 'id INT, day DATE'"},
     TEXT,
     AT(import.schema)},
    {{"merge-schema", 0, NULL, "import ", "add the columns that the table lacks"},
     FLAG,
     AT(import.merge_schema)},
    {{"option", 0, "KEY=VALUE", "import ", "an option of read_files, such as sep or dateFormat"},
     FILE_OPTION},
    {{"rejects", 0, "FILE", "import ", "write bad rows there and load the rest"},
     TEXT,
     AT(import.rejects_file)},
    {{"skip-loaded", 0, NULL, "import ", "pass over files that the table has loaded"},
     FLAG,
     AT(import.skip_loaded)},
    {{"txn", 0, "APP:VERSION", "sql import ", "make a rerun do nothing"}, WRITE_ID},
    {{"version", 0, "N", "export ", "export that version of the table"}, COUNT, AT(version)},
    {{"where", 0, "PREDICATE", "optimize ", "only the partitions that match"}, TEXT, AT(compact.where)},
    {{"zorder-by", 0, "COLUMNS", "optimize ", "cluster rows by these columns"}, TEXT, AT(compact.zorder_by)},
    {{"target-size", 0, "SIZE", "optimize ", "the size of file to aim for"}, SIZE, AT(compact.target_bytes)},
    {{"retain", 0, "HOURS", "vacuum ", "keep what versions this recent need (default: the table's, or 168)"},
     NUMBER,
     AT(retain_hours)},
    {{"profile", 0, "FILE", "sql import export optimize ",
      "write what ran, and how long it took, as a web page"},
     TEXT,
     AT(profile_file)},
    {{"port", 0, "N", "ui ", "listen there (default: any free port)"}, COUNT, AT(port)},
    {{"dry-run", 0, NULL, "vacuum ", "list the files and delete nothing"}, FLAG, AT(dry_run)},

    {{"warehouse", 'w', "DIR", NULL, "default: $TARN_WAREHOUSE, else ./warehouse"},
     TEXT,
     AT(session.warehouse)},
    {{"format", 0, "csv|tsv|json|jsonl|table|markdown", NULL, "default: table on a terminal, csv in a pipe"},
     CHOICE,
     AT(format)},
    {{"max-rows", 0, "N", NULL, "rows that a table shows; 0 for all (default: 40 on a terminal)"},
     COUNT,
     AT(max_rows)},
    {{"threads", 0, "N", NULL, "default: the processors that the process may use"},
     POSITIVE,
     AT(session.threads)},
    {{"memory", 0, "SIZE", NULL, "such as 512MB or 4g (default: 80% of what is available)"},
     SIZE,
     AT(session.memory)},
    {{"temp-dir", 0, "DIR", NULL, "where work spills (default: $TMPDIR, else /var/tmp)"},
     TEXT,
     AT(session.temp_folder)},
    {{"timeout", 0, "SECONDS", NULL, "cancel a statement that takes longer"}, NUMBER, AT(session.timeout)},
    {{"conf", 0, "KEY=VALUE", NULL, "a setting; SET -v lists them"}, SETTING},
    {{"help", 'h', NULL, NULL, "show this help"}, FLAG, AT(wants_help)},
};

_Static_assert(sizeof(size_t) == sizeof(int64_t) && sizeof(cli_format) == sizeof(int) &&
                   sizeof(tarn_save_mode) == sizeof(int),
               "options of one kind are stored alike");

const cli_option *cli_option_at(size_t index) {
    return index < COUNT_OF(options) ? &options[index].about : NULL;
}

bool cli_option_applies(const cli_option *about, const cli_command *command) {
    return !about->commands || (command && strstr(about->commands, command->name));
}

static bool parse_count(const char *text, int64_t *out) {
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    return end != text && !*end && !errno && *out >= 0;
}

static bool parse_number(const char *text, double *out) {
    char *end;
    *out = strtod(text, &end);
    return end != text && !*end && isfinite(*out) && *out >= 0;
}

static bool parse_choice(const char *text, const char *choices, int *out) {
    for (int place = 0; *choices; place++) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(text) && strncasecmp(text, choices, length) == 0) {
            *out = place;
            return true;
        }
        choices += length + (choices[length] == '|');
    }
    return false;
}

static bool parse_pair(char *text, tarn_pair *out) {
    char *equals = strchr(text, '=');
    if (!equals || equals == text) return false;
    *equals = '\0';
    *out = (tarn_pair){text, equals + 1};
    return true;
}

static bool parse_parameter(char *text, tarn_parameter *out) {
    tarn_pair pair;
    if (!parse_pair(text, &pair)) return false;
    char *colon = strchr(text, ':');
    if (colon) *colon = '\0';
    *out = (tarn_parameter){pair.key, pair.value, colon ? colon + 1 : NULL};
    return true;
}

static bool parse_write_id(char *text, tarn_write_id *out) {
    char *colon = strrchr(text, ':');
    if (!colon || colon == text || !parse_count(colon + 1, &out->version)) return false;
    *colon = '\0';
    out->app = text;
    return true;
}

static bool store(cli_arguments *arguments, const option *o, char *text) {
    void *member = (char *)arguments + o->offset;
    switch (o->kind) {
    case TEXT: *(const char **)member = text; return *text != '\0';
    case FLAG: *(bool *)member = true; return true;
    case COUNT: return parse_count(text, member);
    case POSITIVE: return parse_count(text, member) && *(int64_t *)member > 0;
    case SIZE: return tarn_parse_size(text, member) && *(int64_t *)member > 0;
    case NUMBER: return parse_number(text, member);
    case CHOICE: return parse_choice(text, o->about.value, member);
    case SETTING: return parse_pair(text, &arguments->settings[arguments->session.setting_count++]);
    case FILE_OPTION: return parse_pair(text, &arguments->file_options[arguments->import.option_count++]);
    case PARAMETER: return parse_parameter(text, &arguments->parameters[arguments->sql.parameter_count++]);
    default: return parse_write_id(text, &arguments->sql.write_id);
    }
}

static tarn_status refuse_option(const cli_command *command, const char *word, tarn_error *err) {
    const char *names[COUNT_OF(options)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (cli_option_applies(&options[i].about, command)) names[count++] = options[i].about.name;
    const char *nearest = tarn_nearest_name(word + strspn(word, "-"), names, count),
               *name = command ? command->name : "";
    const char *space = command ? " " : "";
    if (nearest)
        return usage(err, "tarn%s%s has no option %s; did you mean --%s?", space, name, word, nearest);
    return usage(err, "tarn%s%s has no option %s; see tarn%s%s --help", space, name, word, space, name);
}

/* Takes the option at `words[*at]`, and its value. */
static tarn_status parse_option(cli_arguments *arguments, char **words, int *at, tarn_error *err) {
    char *word = words[*at], *value = NULL;
    bool is_long = word[1] == '-';
    if (is_long && (value = strchr(word, '='))) *value++ = '\0';
    for (const option *o = options; o < options + COUNT_OF(options); o++) {
        const cli_option *about = &o->about;
        bool named = is_long ? strcmp(word + 2, about->name) == 0 : word[1] == about->letter && !word[2];
        if (!named || !cli_option_applies(about, arguments->command)) continue;
        if (!about->value && value) return usage(err, "%s takes no value", word);
        if (about->value && !value && !(value = words[++*at]))
            return usage(err, "%s needs %s", word, about->value);
        if (store(arguments, o, value)) return TARN_OK;
        return usage(err, "%s takes %s, not '%s'", word,
                     o->kind == SIZE ? "a size such as 512MB" : about->value, value);
    }
    return refuse_option(arguments->command, word, err);
}

static tarn_status parse_command(cli_arguments *arguments, const char *word, tarn_error *err) {
    if (strcmp(word, "help") == 0) {
        arguments->wants_help = true;
        return TARN_OK;
    }
    arguments->command = cli_find_command(word);
    if (arguments->command) return TARN_OK;
    const char *names[32];
    size_t count = 0;
    for (; count < COUNT_OF(names) && cli_commands[count].name; count++)
        names[count] = cli_commands[count].name;
    const char *nearest = strchr(word, ' ') ? "sql" : tarn_nearest_name(word, names, count);
    if (nearest) return usage(err, "there is no command '%s'; did you mean tarn %s?", word, nearest);
    return usage(err, "there is no command '%s'; see tarn --help", word);
}

static tarn_status check_combination(const cli_arguments *arguments, tarn_error *err) {
    const cli_command *command = arguments->command;
    const tarn_import_options *import = &arguments->import;
    if (!command) return usage(err, "a command is missing; see tarn --help");
    if (arguments->operand_count < command->fewest_operands ||
        arguments->operand_count > command->most_operands)
        return usage(err, "too %s arguments; write tarn %s %s%s",
                     arguments->operand_count < command->fewest_operands ? "few" : "many", command->name,
                     command->operands, strcmp(command->name, "sql") == 0 ? ", with the SQL in quotes" : "");
    if (arguments->script && arguments->operand_count) return usage(err, "give the SQL or -f FILE, not both");
    if ((import->mode == TARN_SAVE_MERGE) != (import->key != NULL))
        return usage(err, "--mode merge and --key go together");
    if ((import->bucket_by != NULL) != (import->buckets != 0))
        return usage(err, "--bucket-by and --buckets go together");
    if (import->replace_where && import->mode > TARN_SAVE_OVERWRITE)
        return usage(err, "--replace-where overwrites, so it cannot go with that --mode");
    if (import->skip_loaded && (import->replace_where || import->mode == TARN_SAVE_OVERWRITE))
        return usage(err,
                     "--skip-loaded cannot go with overwriting: the rows of skipped files would be lost");
    return TARN_OK;
}

/* SQL may start with a comment. */
static bool is_option(const char *word) {
    return word[0] == '-' && word[1] && strcspn(word, " \n") >= strcspn(word, "=");
}

tarn_status cli_parse_arguments(int count, char **words, cli_arguments *out, tarn_error *err) {
    bool terminal = isatty(STDOUT_FILENO), only_operands = false;
    *out = (cli_arguments){.format = terminal ? CLI_TABLE : CLI_CSV,
                           .max_rows = terminal ? DEFAULT_SHOWN_ROWS : 0,
                           .version = -1,
                           .retain_hours = -1};
    out->operands = calloc((size_t)count, sizeof *out->operands);
    out->session.settings = out->settings = calloc((size_t)count, sizeof *out->settings);
    out->import.options = out->file_options = calloc((size_t)count, sizeof *out->file_options);
    out->sql.parameters = out->parameters = calloc((size_t)count, sizeof *out->parameters);
    if (!out->operands || !out->settings || !out->file_options || !out->parameters)
        return cli_fail_memory(err);
    for (int i = 0; i < count; i++) {
        if (!only_operands && strcmp(words[i], "--") == 0)
            only_operands = true;
        else if (!out->command && strcmp(words[i], "--version") == 0)
            out->command = cli_find_command("version");
        else if (!only_operands && is_option(words[i]))
            TRY(parse_option(out, words, &i, err));
        else if (!out->command)
            TRY(parse_command(out, words[i], err));
        else
            out->operands[out->operand_count++] = words[i];
    }
    return out->wants_help ? TARN_OK : check_combination(out, err);
}

void cli_arguments_done(cli_arguments *arguments) {
    free(arguments->operands);
    free(arguments->settings);
    free(arguments->file_options);
    free(arguments->parameters);
}
