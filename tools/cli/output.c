#include "output.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "grid.h"

static struct {
    cli_format format;
    cli_grid grid;
    bool pipe_closed, to_terminal;
} output;

bool cli_uses_colour(int descriptor) {
    const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return !(refused && *refused) && terminal && strcmp(terminal, "dumb") != 0 && isatty(descriptor);
}

size_t cli_terminal_width(int descriptor) {
    struct winsize size;
    if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return 0;
    return size.ws_col ? size.ws_col : 80;
}

void cli_output_start(const cli_arguments *arguments) {
    output.format = arguments->format;
    output.to_terminal = isatty(STDOUT_FILENO);
    if (output.format < CLI_TABLE) return;
    setlocale(LC_CTYPE, "C.UTF-8"); /* for the widths of characters */
    output.grid.markdown = output.format == CLI_MARKDOWN;
    output.grid.max_rows = output.grid.markdown ? 0 : (size_t)arguments->max_rows;
}

void cli_output_stop(void) {
    cli_grid_clear(&output.grid);
}

bool cli_pipe_is_closed(void) {
    return output.pipe_closed;
}

static tarn_status check_stdout(tarn_error *err) {
    if (!ferror(stdout)) return TARN_OK;
    output.pipe_closed = errno == EPIPE;
    clearerr(stdout);
    return cli_fail_errno(err, "write to", "standard output");
}

tarn_status cli_flush(tarn_error *err) {
    fflush(stdout);
    return check_stdout(err);
}

static tarn_status print_text(tarn_result *result, tarn_error *err) {
    const char *text;
    size_t length;
    TRY(tarn_result_render(result, (tarn_result_format)output.format, &text, &length, err));
    fwrite(text, 1, length, stdout);
    return TARN_OK;
}

static tarn_status print(tarn_result *result, tarn_status (*to_grid)(cli_grid *, tarn_result *, tarn_error *),
                         tarn_error *err) {
    bool shows_now = output.to_terminal && !(to_grid == cli_grid_add && output.grid.max_rows);
    if (shows_now) cli_progress_hide();
    tarn_status status =
        output.format < CLI_TABLE ? print_text(result, err) : to_grid(&output.grid, result, err);
    if (!status) status = shows_now || to_grid == cli_grid_end ? cli_flush(err) : check_stdout(err);
    if (shows_now) cli_progress_allow();
    return status;
}

static tarn_status begin(void *context, tarn_result *result, tarn_error *err) {
    (void)context;
    return print(result, cli_grid_begin, err);
}

static tarn_status rows(void *context, tarn_result *result, tarn_error *err) {
    (void)context;
    return print(result, cli_grid_add, err);
}

static tarn_status end(void *context, tarn_result *result, tarn_error *err) {
    (void)context;
    return print(result, cli_grid_end, err);
}

const tarn_receiver cli_receiver = {NULL, begin, rows, end, cli_print_summary};

static bool wants_json(void) {
    return output.format == CLI_JSON || output.format == CLI_JSON_LINES;
}

/* Messages quote users' data, which must not steer the terminal. */
static void print_message(const char *text) {
    for (const unsigned char *c = (const unsigned char *)text; *c;) {
        const unsigned char *start = c;
        while ((*c >= ' ' || *c == '\n' || *c == '\t') && *c != 0x7f && !(*c == 0xc2 && c[1] < 0xa0)) c++;
        fwrite(start, 1, (size_t)(c - start), stderr);
        if (*c) fprintf(stderr, "\\x%02x", *c++);
    }
}

void cli_print_summary(void *context, const tarn_summary *summary) {
    (void)context;
    char line[4096];
    size_t length = (size_t)snprintf(line, sizeof line, "%s", summary->operation);
    for (size_t i = 0; i < summary->fact_count && length < sizeof line; i++)
        length += (size_t)snprintf(line + length, sizeof line - length, "%s%s=%s", i ? ", " : ": ",
                                   summary->facts[i].key, summary->facts[i].value);
    cli_progress_hide();
    print_message(wants_json() ? summary->json : line);
    fputc('\n', stderr);
    cli_progress_allow();
}

static const char *quoted(const char *text) {
    static char json[sizeof(tarn_error) * 6];
    tarn_quote_json(text, json, sizeof json);
    return json;
}

void cli_print_notice(void *context, const char *text) {
    (void)context;
    cli_progress_hide();
    if (wants_json()) {
        fprintf(stderr, "{\"notice\":%s}\n", quoted(text));
    } else {
        print_message(text);
        fputc('\n', stderr);
    }
    cli_progress_allow();
}

void cli_print_error(const tarn_error *err) {
    cli_progress_hide();
    fflush(stdout);
    if (wants_json()) {
        char message[sizeof *err + 128];
        snprintf(message, sizeof message, "[%s] %s", err->error_class, err->message);
        fprintf(stderr, "{\"error\":\"%s\",\"message\":%s}\n", err->error_class, quoted(message));
    } else {
        fprintf(stderr, cli_uses_colour(STDERR_FILENO) ? "\033[1;31m[%s]\033[0m " : "[%s] ",
                err->error_class);
        print_message(err->message);
        fputc('\n', stderr);
    }
    cli_progress_allow();
}
