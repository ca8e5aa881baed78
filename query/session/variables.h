/* Spark's substitution of settings and environment variables for ${name}. */
#pragma once

#include "session/config.h"

/* A script as its statements are reached. Start with `{config, text, length, .pasted = {.budget = ...}}`. */
typedef struct {
    const tarn_config *config;
    const char *text;
    size_t length;
    tarn_buffer
        pasted; /* the first `copied` bytes with their variables replaced, so lines keep their numbers */
    size_t copied;
    size_t next_variable; /* no variable starts between the last statement and here */
} tarn_variables;

void tarn_variables_done(tarn_variables *variables);

/* If the statement at `start` has variables outside comments, sets `*pasted_start` to its place in `pasted`,
 * which it ends, and `copied` to its end in the text. Otherwise sets `*pasted_start` to SIZE_MAX. */
MUST_USE tarn_status tarn_variables_paste(tarn_variables *variables, size_t start, size_t *pasted_start,
                                          tarn_error *err);
