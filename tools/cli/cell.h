/* Text made safe to show, with its width on a terminal. */
#pragma once

#include "cli.h"

typedef enum {
    CLI_CELL_LINE,     /* control characters are escaped */
    CLI_CELL_LINES,    /* but not line breaks */
    CLI_CELL_MARKDOWN, /* markup is escaped too */
} cli_cell_style;

typedef struct {
    char *text; /* the caller frees it */
    size_t width;
    bool is_null;
} cli_cell;

/* Replaces what `cell` holds. `text` is NULL for a null. */
TARN_MUST_USE tarn_status cli_cell_set(cli_cell *cell, const char *text, size_t length, cli_cell_style style,
                                       tarn_error *err);

/* Prints it in `width` columns. If it is wider, `cut` ends it early with an ellipsis. */
void cli_cell_print(const cli_cell *cell, size_t width, bool align_right, bool cut);
