#include "check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define RELATIVE_TOLERANCE 1e-9
#define MOST_LINES_SHOWN 30

/* The result of a record's last query. */
typedef struct {
    const record *test;
    text_list lines;
    bool has_result, has_types;
} answer;

static bool type_fits(char letter, const tarn_result *result, size_t column) {
    if (letter == 'T') return true;
    return tarn_result_is_numeric(result, column) &&
           (letter == 'R' || strstr(tarn_result_type(result, column), "int"));
}

static tarn_status begin(void *context, tarn_result *result, tarn_error *err) {
    (void)err;
    answer *got = context;
    text_list_done(&got->lines);
    size_t count = tarn_result_columns(result), size;
    got->has_result = true;
    got->has_types = count == strlen(got->test->types);
    for (size_t i = 0; got->has_types && i < count; i++)
        got->has_types = type_fits(got->test->types[i], result, i);
    if (got->has_types && !got->test->has_header) return TARN_OK;

    char *header;
    FILE *out = text_open(&header, &size);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%s%s:%s", i ? "\t" : "", tarn_result_name(result, i), tarn_result_type(result, i));
    fclose(out);
    text_list_add(&got->lines, header);
    free(header);
    return TARN_OK;
}

static void write_value(FILE *out, const char *text, size_t length) {
    if (!text || !length) {
        fputs(text ? "(empty)" : "NULL", out);
        return;
    }
    for (size_t i = 0; i < length; i++) {
        const char *escape = text[i] == '\n'   ? "\\n"
                             : text[i] == '\t' ? "\\t"
                             : text[i] == '\r' ? "\\r"
                             : text[i]         ? NULL
                                               : "\\0";
        if (escape)
            fputs(escape, out);
        else
            fputc(text[i], out);
    }
}

static tarn_status add_rows(void *context, tarn_result *result, tarn_error *err) {
    answer *got = context;
    tarn_status status = TARN_OK;
    for (size_t row = 0; !status && row < tarn_result_rows(result); row++) {
        char *line;
        size_t size;
        FILE *out = text_open(&line, &size);
        for (size_t column = 0; !status && column < tarn_result_columns(result); column++) {
            const char *text;
            size_t length;
            status = tarn_result_text(result, row, column, &text, &length, err);
            if (column) fputc('\t', out);
            if (!status) write_value(out, text, length);
        }
        fclose(out);
        text_list_add(&got->lines, line);
        free(line);
    }
    return status;
}

static bool are_near(const char *a, size_t a_length, const char *b, size_t b_length) {
    char *a_end, *b_end;
    double x = strtod(a, &a_end), y = strtod(b, &b_end);
    return a_end == a + a_length && b_end == b + b_length && isfinite(x) && isfinite(y) &&
           fabs(x - y) <= RELATIVE_TOLERANCE * fmax(fabs(x), fabs(y));
}

static bool lines_match(const char *types, const char *a, const char *b) {
    for (; *types; types++) {
        size_t a_length = strcspn(a, "\t"), b_length = strcspn(b, "\t");
        bool is_same = a_length == b_length && memcmp(a, b, a_length) == 0;
        if (!is_same && !(*types == 'R' && are_near(a, a_length, b, b_length))) return false;
        a += a_length + (a[a_length] != '\0');
        b += b_length + (b[b_length] != '\0');
    }
    return !*a && !*b;
}

static void show_lines(FILE *report, const char *title, const text_list *lines) {
    fprintf(report, "%s (%zu lines):\n", title, lines->count);
    for (size_t i = 0; i < lines->count && i < MOST_LINES_SHOWN; i++)
        fprintf(report, "  %s\n", lines->items[i]);
}

static bool check_rows(record *test, answer *got, FILE *report) {
    if (test->sorts) {
        text_list_sort(&test->expected, test->has_header);
        text_list_sort(&got->lines, test->has_header);
    }
    bool matches = got->has_types && got->lines.count == test->expected.count;
    for (size_t i = 0; matches && i < got->lines.count; i++)
        matches = lines_match(test->types, test->expected.items[i], got->lines.items[i]);
    if (matches) return true;
    if (!got->has_types)
        fprintf(report, got->has_result ? "the columns do not fit %s\n" : "no result for %s\n", test->types);
    show_lines(report, "expected", &test->expected);
    show_lines(report, "got", &got->lines);
    return false;
}

/* "[CLASS]" also stands for any of the class's subclasses, as in "[CLASS.SUBCLASS]". */
static bool check_error(const record *test, const tarn_error *err, FILE *report) {
    char whole[sizeof err->message + 256], brief[sizeof whole];
    snprintf(whole, sizeof whole, "[%s] %s", err->error_class, err->message);
    snprintf(brief, sizeof brief, "[%.*s] %s", (int)strcspn(err->error_class, "."), err->error_class,
             err->message);
    bool matches = test->kind == RECORD_ERROR;
    for (size_t i = 0; matches && i < test->expected.count; i++)
        matches = strstr(whole, test->expected.items[i]) || strstr(brief, test->expected.items[i]);
    if (matches) return true;
    if (test->kind == RECORD_ERROR) show_lines(report, "expected", &test->expected);
    fprintf(report, "failed with %s\n", whole);
    return false;
}

bool check_record(tarn_session *session, record *test, FILE *report) {
    if (test->kind == RECORD_INVALID) {
        fputs("this is no valid record; see README.md beside the tests\n", report);
        return false;
    }
    answer got = {.test = test};
    tarn_receiver receiver = {.context = &got, .begin = begin, .rows = add_rows};
    tarn_error err;
    tarn_status status = tarn_sql(session, test->sql, strlen(test->sql), NULL,
                                  test->kind == RECORD_QUERY ? &receiver : NULL, &err);
    bool passed = status                       ? check_error(test, &err, report)
                  : test->kind == RECORD_QUERY ? check_rows(test, &got, report)
                                               : test->kind == RECORD_OK;
    if (!status && test->kind == RECORD_ERROR)
        fprintf(report, "succeeded; expected %s\n", test->expected.items[0]);
    text_list_done(&got.lines);
    return passed;
}
