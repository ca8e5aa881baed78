#include "xlsx.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xlsxwriter.h>

#include "output.h"

#define SHEET_ROWS 1048576
#define SHEET_COLUMNS 16384
#define SHEET_DIGITS 15 /* a spreadsheet rounds numbers to this many */

/* clang-format off */
#define XLSX_FUNCTIONS(X) \
    X(workbook_new_opt) X(workbook_add_worksheet) X(workbook_add_format) X(workbook_close) \
    X(format_set_bold) X(format_set_num_format) X(worksheet_write_string) X(worksheet_write_number) \
    X(worksheet_write_boolean) X(worksheet_write_datetime) X(worksheet_set_column) \
    X(worksheet_freeze_panes) X(lxw_strerror)
/* clang-format on */

static struct { XLSX_FUNCTIONS(AS_MEMBER) } xl;

typedef enum { TEXT, EXACT_NUMBER, REAL_NUMBER, BOOLEAN, DATE, TIMESTAMP } column_kind;

struct cli_workbook {
    lxw_workbook *book; /* NULL once closed */
    lxw_worksheet *sheet;
    lxw_format *date, *timestamp;
    char draft[PATH_MAX]; /* empty unless that file exists */
    lxw_row_t rows;
    column_kind kinds[SHEET_COLUMNS];
};

bool cli_is_xlsx(const char *path) {
    const char *ending = path ? strrchr(path, '.') : NULL;
    return ending && strcasecmp(ending, ".xlsx") == 0;
}

static tarn_status too_large(const char *what, int limit, tarn_error *err) {
    return cli_fail(err, TARN_INVALID, "RESULT_TOO_LARGE",
                    "a sheet holds at most %d %s; write CSV or Parquet", limit, what);
}

static column_kind kind_of(const tarn_result *result, size_t column) {
    const char *type = tarn_result_type(result, column);
    if (strcmp(type, "double") == 0 || strcmp(type, "float") == 0) return REAL_NUMBER;
    if (tarn_result_is_numeric(result, column)) return EXACT_NUMBER;
    if (strncmp(type, "timestamp", strlen("timestamp")) == 0) return TIMESTAMP;
    return strcmp(type, "date") == 0 ? DATE : strcmp(type, "boolean") == 0 ? BOOLEAN : TEXT;
}

static tarn_status open_workbook(cli_xlsx *xlsx, tarn_error *err) {
    static const char *const names[] = {XLSX_FUNCTIONS(AS_TEXT)};
    TRY(cli_load_library("libxlsxwriter.so." LXW_SOVERSION, names, COUNT_OF(names), &xl, err));
    cli_workbook *w = xlsx->workbook = calloc(1, sizeof *w);
    if (!w) return cli_fail_memory(err);
    snprintf(w->draft, sizeof w->draft, "%s.XXXXXX", xlsx->path);
    int draft = mkstemp(w->draft);
    if (draft < 0) {
        w->draft[0] = '\0';
        return cli_fail_errno(err, "create", xlsx->path);
    }
    close(draft);
    lxw_workbook_options options = {
        .constant_memory = true, .tmpdir = (char *)xlsx->temp_folder, .use_zip64 = false};
    w->book = xl.workbook_new_opt(w->draft, &options);
    if (!w->book || !(w->sheet = xl.workbook_add_worksheet(w->book, NULL)) ||
        !(w->date = xl.workbook_add_format(w->book)) || !(w->timestamp = xl.workbook_add_format(w->book)))
        return cli_fail_errno(err, "start", xlsx->path);
    xl.format_set_num_format(w->date, "yyyy-mm-dd");
    xl.format_set_num_format(w->timestamp, "yyyy-mm-dd hh:mm:ss");
    xl.worksheet_freeze_panes(w->sheet, 1, 0);
    return TARN_OK;
}

static tarn_status check(const cli_workbook *w, lxw_error error, const char *column, tarn_error *err) {
    if (!error) return TARN_OK;
    return cli_fail(err, TARN_INVALID, "CANNOT_WRITE_XLSX", "row %" PRIu32 ", column %s: %s", w->rows + 1,
                    column, xl.lxw_strerror(error));
}

static tarn_status begin(void *context, tarn_result *result, tarn_error *err) {
    cli_xlsx *xlsx = context;
    if (xlsx->workbook)
        return cli_fail(err, TARN_INVALID, "MULTIPLE_RESULTS", "only one statement may give rows to %s",
                        xlsx->path);
    if (tarn_result_columns(result) > SHEET_COLUMNS) return too_large("columns", SHEET_COLUMNS, err);
    TRY(open_workbook(xlsx, err));
    cli_workbook *w = xlsx->workbook;
    lxw_format *bold = xl.workbook_add_format(w->book);
    if (!bold) return cli_fail_memory(err);
    xl.format_set_bold(bold);
    for (size_t i = 0; i < tarn_result_columns(result); i++) {
        const char *name = tarn_result_name(result, i);
        w->kinds[i] = kind_of(result, i);
        double width = fmin(fmax((double)strlen(name) + 2, w->kinds[i] == TIMESTAMP ? 20 : 12), 60);
        TRY(check(w, xl.worksheet_set_column(w->sheet, (lxw_col_t)i, (lxw_col_t)i, width, NULL), name, err));
        TRY(check(w, xl.worksheet_write_string(w->sheet, 0, (lxw_col_t)i, name, bold), name, err));
    }
    w->rows = 1;
    return TARN_OK;
}

static bool survives_as_number(const char *digits) {
    size_t count = 0, significant = 0;
    for (const char *c = digits + strspn(digits, "-0."); *c; c++) {
        count += *c != '.';
        if (*c != '.' && *c != '0') significant = count;
    }
    return significant <= SHEET_DIGITS;
}

/* Sheets have no dates before March 1900. */
static bool parse_time(const char *text, lxw_datetime *out) {
    int *parts[] = {&out->year, &out->month, &out->day, &out->hour, &out->min};
    *out = (lxw_datetime){0};
    for (size_t i = 0; i < COUNT_OF(parts) && *text; i++) {
        char *end;
        *parts[i] = (int)strtol(text, &end, 10);
        text = end + (*end != '\0');
    }
    out->sec = strtod(text, NULL);
    return out->year > 1900 && out->year <= 9999;
}

/* What a sheet cannot hold as a number or a date goes in as text. */
static lxw_error write_cell(const cli_workbook *w, lxw_col_t column, const char *text) {
    column_kind kind = w->kinds[column];
    lxw_datetime time;
    if (kind == BOOLEAN) return xl.worksheet_write_boolean(w->sheet, w->rows, column, *text == 't', NULL);
    if ((kind == EXACT_NUMBER && survives_as_number(text)) ||
        (kind == REAL_NUMBER && isfinite(strtod(text, NULL))))
        return xl.worksheet_write_number(w->sheet, w->rows, column, strtod(text, NULL), NULL);
    if ((kind == DATE || kind == TIMESTAMP) && parse_time(text, &time))
        return xl.worksheet_write_datetime(w->sheet, w->rows, column, &time,
                                           kind == DATE ? w->date : w->timestamp);
    return xl.worksheet_write_string(w->sheet, w->rows, column, text, NULL);
}

static tarn_status rows(void *context, tarn_result *result, tarn_error *err) {
    cli_workbook *w = ((cli_xlsx *)context)->workbook;
    if (w->rows + tarn_result_rows(result) > SHEET_ROWS)
        return too_large("rows below its header", SHEET_ROWS - 1, err);
    for (size_t row = 0; row < tarn_result_rows(result); row++, w->rows++) {
        for (size_t i = 0; i < tarn_result_columns(result); i++) {
            const char *text, *name = tarn_result_name(result, i);
            size_t length;
            TRY(tarn_result_text(result, row, i, &text, &length, err));
            if (text && strlen(text) < length)
                return cli_fail(err, TARN_INVALID, "CANNOT_WRITE_XLSX",
                                "a sheet cannot hold the NUL in column %s", name);
            if (text) TRY(check(w, write_cell(w, (lxw_col_t)i, text), name, err));
        }
    }
    return TARN_OK;
}

static bool publish(const char *draft, const char *path) {
    mode_t mask = umask(0);
    umask(mask);
    int file = open(draft, O_RDONLY | O_CLOEXEC);
    bool synced = file >= 0 && fchmod(file, 0666 & ~mask) == 0 && fsync(file) == 0;
    if (file >= 0) close(file);
    return synced && rename(draft, path) == 0;
}

static tarn_status end(void *context, tarn_result *result, tarn_error *err) {
    (void)result;
    cli_xlsx *xlsx = context;
    cli_workbook *w = xlsx->workbook;
    lxw_error error = xl.workbook_close(w->book);
    w->book = NULL;
    if (error)
        return cli_fail(err, TARN_IO, "IO_ERROR", "cannot write %s: %s", xlsx->path, xl.lxw_strerror(error));
    if (!publish(w->draft, xlsx->path)) return cli_fail_errno(err, "write", xlsx->path);
    w->draft[0] = '\0';

    char count[16], path[PATH_MAX], json[PATH_MAX + 64];
    snprintf(count, sizeof count, "%" PRIu32, w->rows - 1);
    tarn_quote_json(xlsx->path, path, sizeof path);
    snprintf(json, sizeof json, "{\"operation\":\"EXPORT\",\"file\":%s,\"rows\":%s}", path, count);
    cli_print_summary(
        NULL, &(tarn_summary){"EXPORT", (tarn_pair[]){{"file", xlsx->path}, {"rows", count}}, 2, json});
    return TARN_OK;
}

tarn_receiver cli_xlsx_receiver(cli_xlsx *xlsx, const cli_arguments *arguments) {
    xlsx->temp_folder = arguments->session.temp_folder;
    return (tarn_receiver){xlsx, begin, rows, end, cli_print_summary};
}

void cli_xlsx_done(cli_xlsx *xlsx) {
    cli_workbook *w = xlsx->workbook;
    if (!w) return;
    if (w->book) xl.workbook_close(w->book); /* the library's one way to release its temporary files */
    if (w->draft[0]) unlink(w->draft);
    free(w);
}
