/* A result as a table for people: boxed to fit the terminal, or in Markdown. */
#pragma once

#include "cell.h"

typedef struct {
    size_t width;
    bool align_right;
} cli_grid_column;

/* Set the first two members of a zeroed one. It can show one result after another. */
typedef struct {
    bool markdown;
    size_t max_rows; /* of a longer result, the first and last rows are shown; 0 shows all */

    cli_grid_column *columns;
    size_t column_count, shown_columns;
    cli_cell *cells; /* a row of names, one of types, then `capacity` rows */
    size_t capacity, rows;
    bool streams, fits_terminal, colour; /* once it streams, the widths are fixed and no row is kept */
    cli_cell lines;                      /* the only value so far, if it has line breaks */
} cli_grid;

TARN_MUST_USE tarn_status cli_grid_begin(cli_grid *grid, tarn_result *result, tarn_error *err);
TARN_MUST_USE tarn_status cli_grid_add(cli_grid *grid, tarn_result *result, tarn_error *err);
TARN_MUST_USE tarn_status cli_grid_end(cli_grid *grid, tarn_result *result, tarn_error *err);
void cli_grid_clear(cli_grid *grid);
