/* The tarn command: a thin caller of libtarn. */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>

#include "../ui/ui.h"
#include "output.h"

static tarn_session *_Atomic cancellable;
static volatile sig_atomic_t terminated;

static void cancel(int signal_number) {
    if (signal_number == SIGTERM) terminated = true;
    tarn_session *session = cancellable;
    if (session) tarn_session_cancel(session);
}

bool cli_was_terminated(void) {
    return terminated;
}

static void cancel_on_signals(tarn_session *session) {
    cancellable = session;
    struct sigaction action = {.sa_handler = cancel};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

tarn_status cli_fail(tarn_error *err, tarn_status status, const char *error_class, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->error_class = error_class;
    return status;
}

tarn_status cli_fail_memory(tarn_error *err) {
    return cli_fail(err, TARN_NO_MEMORY, "OUT_OF_MEMORY", "the system refused more memory");
}

tarn_status cli_fail_errno(tarn_error *err, const char *action, const char *what) {
    return cli_fail(err, TARN_IO, errno == ENOENT ? "PATH_NOT_FOUND" : "IO_ERROR", "cannot %s %s: %s", action,
                    what, strerror(errno));
}

tarn_status cli_load_library(const char *file, const char *const *names, size_t count, void *functions,
                             tarn_error *err) {
    void *library = dlopen(file, RTLD_NOW);
    for (size_t i = 0; i < count; i++) {
        void *function = library ? dlsym(library, names[i]) : NULL;
        if (!function)
            return cli_fail(err, TARN_UNSUPPORTED, "MISSING_LIBRARY", "this needs %s: %s", file, dlerror());
        memcpy((char *)functions + i * sizeof function, &function, sizeof function);
    }
    return TARN_OK;
}

/* A failed statement has a profile too; its error is the one to report. */
static tarn_status save_profile(ui_page *page, tarn_session *session, const char *path, tarn_status status,
                                tarn_error *err) {
    tarn_error later, *own = status ? &later : err;
    tarn_status saved = ui_page_end(page, session, false, own);
    if (!saved) saved = ui_page_save(page, path, own);
    return status ? status : saved;
}

static tarn_status run_in_session(cli_arguments *arguments, tarn_error *err) {
    __attribute__((cleanup(ui_page_done))) ui_page page = {0};
    tarn_session *session;
    arguments->session.notice = cli_print_notice;
    if (arguments->profile_file) {
        TRY(ui_page_begin(&page, err));
        arguments->session.profile = ui_page_add;
        arguments->session.context = &page;
    }
    TRY(tarn_session_open(&arguments->session, &session, err));
    cancel_on_signals(session);
    if (arguments->command->run != ui_serve) cli_progress_start(session);
    tarn_status status = arguments->command->run(session, arguments, err);
    cli_progress_stop();
    if (arguments->profile_file) status = save_profile(&page, session, arguments->profile_file, status, err);
    cancellable = NULL;
    tarn_session_close(session);
    return status;
}

static tarn_status run(cli_arguments *arguments, tarn_error *err) {
    if (arguments->wants_help)
        cli_print_help(stdout, arguments->command);
    else if (arguments->command->print)
        arguments->command->print();
    else
        TRY(run_in_session(arguments, err));
    return cli_flush(err);
}

int main(int count, char **words) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (count == 1) {
        cli_print_help(stderr, NULL);
        return CLI_USAGE;
    }
    cli_arguments arguments;
    tarn_error err;
    tarn_status usage = cli_parse_arguments(count - 1, words + 1, &arguments, &err);
    cli_output_start(&arguments);
    tarn_status status = usage ? usage : run(&arguments, &err);
    cli_arguments_done(&arguments);
    cli_output_stop();
    if (!status) return CLI_DONE;
    if (cli_pipe_is_closed()) { /* all is cleaned up: now end as any filter does */
        signal(SIGPIPE, SIG_DFL);
        raise(SIGPIPE);
    }
    cli_print_error(&err);
    return usage                      ? CLI_USAGE
           : status == TARN_CONFLICT  ? CLI_CONFLICT
           : status == TARN_UNDECIDED ? CLI_UNDECIDED
                                      : CLI_FAILED;
}
