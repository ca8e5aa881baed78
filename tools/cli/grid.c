#include "grid.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "output.h"

#define HEADER_ROWS 2
#define MEASURED_ROWS 1000 /* of a result that is shown whole, these decide the widths */
#define MOST_KEPT_ROWS 100000
#define NARROWEST_CUT 10
#define CELL_MARGIN 3 /* a space on each side, and a rule */
#define ELLIPSIS_COLUMN (1 + CELL_MARGIN)

static cli_cell *row_at(const cli_grid *grid, size_t row) {
    return grid->cells + row * grid->column_count;
}

static size_t head_rows(const cli_grid *grid) {
    return grid->capacity / 2;
}

/* Past the capacity, the second half of the rows is a ring that holds the latest. */
static cli_cell *slot_of(const cli_grid *grid, size_t row) {
    size_t head = head_rows(grid);
    return row_at(grid, HEADER_ROWS + (row < head ? row : head + (row - head) % (grid->capacity - head)));
}

void cli_grid_clear(cli_grid *grid) {
    for (size_t i = 0; grid->cells && i < (HEADER_ROWS + grid->capacity) * grid->column_count; i++)
        free(grid->cells[i].text);
    free(grid->cells);
    free(grid->columns);
    free(grid->lines.text);
    *grid = (cli_grid){grid->markdown, grid->max_rows};
}

static tarn_status set_cell(const cli_grid *grid, cli_cell *cell, const char *text, size_t length,
                            tarn_error *err) {
    return cli_cell_set(cell, text, length, grid->markdown ? CLI_CELL_MARKDOWN : CLI_CELL_LINE, err);
}

tarn_status cli_grid_begin(cli_grid *grid, tarn_result *result, tarn_error *err) {
    if (grid->max_rows > MOST_KEPT_ROWS) grid->max_rows = 0;
    cli_grid_clear(grid);
    grid->shown_columns = grid->column_count = tarn_result_columns(result);
    grid->capacity = grid->max_rows ? grid->max_rows : MEASURED_ROWS;
    grid->colour = !grid->markdown && cli_uses_colour(STDOUT_FILENO);
    grid->columns = calloc(grid->column_count + 1, sizeof *grid->columns);
    grid->cells = calloc((HEADER_ROWS + grid->capacity) * grid->column_count + 1, sizeof *grid->cells);
    if (!grid->columns || !grid->cells) return cli_fail_memory(err);
    for (size_t i = 0; i < grid->column_count; i++) {
        const char *name = tarn_result_name(result, i),
                   *type = grid->markdown ? "---" : tarn_result_type(result, i);
        grid->columns[i].align_right = tarn_result_is_numeric(result, i);
        TRY(set_cell(grid, &row_at(grid, 0)[i], name, strlen(name), err));
        TRY(set_cell(grid, &row_at(grid, 1)[i], type, strlen(type), err));
    }
    return TARN_OK;
}

/* Numbers are never cut: half of one is another number. */
static size_t cut_width(const cli_grid_column *column, size_t widest) {
    return column->align_right || column->width < widest ? column->width : widest;
}

static size_t table_width(const cli_grid *grid, size_t widest) {
    size_t total = 1 + (grid->shown_columns < grid->column_count ? ELLIPSIS_COLUMN : 0);
    for (size_t i = 0; i < grid->shown_columns; i++)
        total += cut_width(&grid->columns[i], widest) + CELL_MARGIN;
    return total;
}

/* Drops the last columns until the rest can fit, then cuts the widest ones no more than it must. */
static void fit(cli_grid *grid, size_t available) {
    while (grid->shown_columns > 1 && table_width(grid, NARROWEST_CUT) > available) grid->shown_columns--;
    size_t widest = available;
    while (widest > NARROWEST_CUT && table_width(grid, widest) > available) widest--;
    for (size_t i = 0; i < grid->shown_columns; i++)
        grid->columns[i].width = cut_width(&grid->columns[i], widest);
    grid->fits_terminal = true;
}

static void measure(cli_grid *grid) {
    size_t rows = HEADER_ROWS + (grid->rows < grid->capacity ? grid->rows : grid->capacity);
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < grid->column_count; i++)
            if (row_at(grid, row)[i].width > grid->columns[i].width)
                grid->columns[i].width = row_at(grid, row)[i].width;
    size_t available = grid->markdown ? 0 : cli_terminal_width(STDOUT_FILENO);
    if (available) fit(grid, available);
}

static void print_rule(const cli_grid *grid, const char *left, const char *middle, const char *right) {
    if (grid->markdown) return;
    size_t count = grid->shown_columns + (grid->shown_columns < grid->column_count);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? middle : left, stdout);
        for (size_t n = 2 + (i < grid->shown_columns ? grid->columns[i].width : 1); n; n--)
            fputs("─", stdout);
    }
    puts(right);
}

#define BOLD "\033[1m"
#define DIM "\033[2m"

/* Without `cells`, a row that stands for those left out. */
static void print_row(const cli_grid *grid, const cli_cell *cells, const char *colour) {
    static const cli_cell gap = {"⋮", 1};
    const char *rule = grid->markdown ? "|" : "│";
    for (size_t i = 0; i < grid->shown_columns; i++) {
        const cli_grid_column *column = &grid->columns[i];
        const cli_cell *cell = cells ? &cells[i] : &gap;
        const char *style = !grid->colour ? NULL : cell->is_null ? DIM : colour;
        printf("%s %s", rule, style ? style : "");
        cli_cell_print(cell, column->width, column->align_right, grid->fits_terminal && !column->align_right);
        fputs(style ? "\033[0m " : " ", stdout);
    }
    if (grid->shown_columns < grid->column_count) printf("%s … ", rule);
    puts(rule);
}

static void print_markdown_rule(const cli_grid *grid) {
    for (size_t i = 0; i < grid->column_count; i++) {
        fputs("| ", stdout);
        for (size_t n = 1; n < grid->columns[i].width; n++) putchar('-');
        fputs(grid->columns[i].align_right ? ": " : "- ", stdout);
    }
    puts("|");
}

static void print_kept_rows(cli_grid *grid) {
    measure(grid);
    print_rule(grid, "┌", "┬", "┐");
    print_row(grid, row_at(grid, 0), BOLD);
    if (grid->markdown)
        print_markdown_rule(grid);
    else
        print_row(grid, row_at(grid, 1), DIM);
    print_rule(grid, "├", "┼", "┤");
    for (size_t row = 0; row < grid->rows; row++) {
        if (row == head_rows(grid) && grid->rows > grid->capacity) {
            print_row(grid, NULL, DIM);
            row += grid->rows - grid->capacity;
        }
        print_row(grid, slot_of(grid, row), NULL);
    }
}

static tarn_status keep_row(cli_grid *grid, tarn_result *result, size_t row, tarn_error *err) {
    for (size_t i = 0; i < grid->column_count; i++) {
        const char *text;
        size_t length;
        TRY(tarn_result_text(result, row, i, &text, &length, err));
        TRY(set_cell(grid, &slot_of(grid, grid->rows)[i], text, length, err));
        if (!grid->rows && grid->column_count == 1 && !grid->markdown && text && memchr(text, '\n', length))
            TRY(cli_cell_set(&grid->lines, text, length - (text[length - 1] == '\n'), CLI_CELL_LINES, err));
    }
    return TARN_OK;
}

tarn_status cli_grid_add(cli_grid *grid, tarn_result *result, tarn_error *err) {
    size_t count = tarn_result_rows(result);
    for (size_t row = 0; row < count; row++, grid->rows++) {
        if (grid->max_rows && grid->rows >= grid->capacity && count - row > grid->capacity) continue;
        if (!grid->max_rows && grid->rows == grid->capacity) {
            print_kept_rows(grid);
            grid->streams = true;
        }
        TRY(keep_row(grid, result, row, err));
        if (grid->streams) print_row(grid, slot_of(grid, grid->rows), NULL);
    }
    return TARN_OK;
}

tarn_status cli_grid_end(cli_grid *grid, tarn_result *result, tarn_error *err) {
    (void)result;
    (void)err;
    if (grid->rows == 1 && grid->lines.text) { /* a plan, or a CREATE TABLE */
        puts(grid->lines.text);
        return TARN_OK;
    }
    if (!grid->streams) print_kept_rows(grid);
    print_rule(grid, "└", "┴", "┘");
    if (grid->markdown) {
        putchar('\n');
        return TARN_OK;
    }
    printf("%zu row%s", grid->rows, grid->rows == 1 ? "" : "s");
    if (grid->max_rows && grid->rows > grid->capacity) printf(" (%zu shown)", grid->capacity);
    if (grid->shown_columns < grid->column_count)
        printf(", %zu columns (%zu shown)", grid->column_count, grid->shown_columns);
    putchar('\n');
    return TARN_OK;
}
