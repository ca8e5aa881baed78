/* All that the command line prints: rows to standard output, the rest to standard error. */
#pragma once

#include "cli.h"

void cli_output_start(const cli_arguments *arguments);
void cli_output_stop(void);

extern const tarn_receiver cli_receiver;

void cli_print_summary(void *context, const tarn_summary *summary);
void cli_print_notice(void *context, const char *text);
void cli_print_error(const tarn_error *err);

TARN_MUST_USE tarn_status cli_flush(tarn_error *err);
bool cli_pipe_is_closed(void);

bool cli_uses_colour(int descriptor);
size_t cli_terminal_width(int descriptor); /* 0 if it is no terminal */

/* A bar on standard error, if that is a terminal, for statements that take a while. */
void cli_progress_start(tarn_session *session);
void cli_progress_stop(void);

/* Around printing: takes the bar off the screen and keeps it off. */
void cli_progress_hide(void);
void cli_progress_allow(void);
