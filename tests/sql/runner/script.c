#include "script.h"

#include <stdlib.h>
#include <string.h>

static void *present(void *allocated) {
    if (allocated) return allocated;
    perror("test-sql");
    exit(2);
}

void text_list_add(text_list *list, const char *text) {
    list->items = present(reallocarray(list->items, list->count + 1, sizeof *list->items));
    list->items[list->count++] = present(strdup(text));
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void text_list_sort(text_list *list, size_t first) {
    if (list->count > first)
        qsort(list->items + first, list->count - first, sizeof *list->items, compare_texts);
}

void text_list_done(text_list *list) {
    for (size_t i = 0; i < list->count; i++) free(list->items[i]);
    free(list->items);
    *list = (text_list){0};
}

FILE *text_open(char **text, size_t *size) {
    return present(open_memstream(text, size));
}

static void add_expanded(text_list *lines, const char *line, const char *folder) {
    static const char placeholder[] = "${DIR}";
    char *text;
    size_t size;
    FILE *out = text_open(&text, &size);
    for (const char *found; (found = strstr(line, placeholder)); line = found + strlen(placeholder))
        fprintf(out, "%.*s%s", (int)(found - line), line, folder);
    fputs(line, out);
    fclose(out);
    text_list_add(lines, text);
    free(text);
}

/* Reads up to a blank line, passing over the comments before a record. */
static void read_paragraph(script *from, text_list *lines, size_t *first_line) {
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, from->file) >= 0) {
        from->line++;
        line[strcspn(line, "\r\n")] = '\0';
        if (!line[0] && lines->count) break;
        if (!lines->count && (!line[0] || line[0] == '#')) continue;
        if (!lines->count) *first_line = from->line;
        add_expanded(lines, line, from->folder);
    }
    free(line);
}

static record_kind read_heading(char *heading, record *out) {
    char *rest;
    const char *first = strtok_r(heading, " ", &rest), *second = strtok_r(NULL, " ", &rest);
    if (!first || !second) return RECORD_INVALID;
    for (const char *word; (word = strtok_r(NULL, " ", &rest));) {
        bool *flag = strcmp(word, "rowsort") == 0  ? &out->sorts
                     : strcmp(word, "header") == 0 ? &out->has_header
                     : strcmp(word, "once") == 0   ? &out->runs_once
                                                   : NULL;
        if (!flag) return RECORD_INVALID;
        *flag = true;
    }
    if (strcmp(first, "query") == 0) {
        out->types = present(strdup(second));
        return strspn(second, "IRT") == strlen(second) ? RECORD_QUERY : RECORD_INVALID;
    }
    if (strcmp(first, "statement") != 0) return RECORD_INVALID;
    return strcmp(second, "ok") == 0      ? RECORD_OK
           : strcmp(second, "error") == 0 ? RECORD_ERROR
                                          : RECORD_INVALID;
}

bool script_next(script *from, record *out) {
    *out = (record){0};
    text_list lines = {0};
    read_paragraph(from, &lines, &out->line);
    if (!lines.count) return false;
    out->kind = read_heading(lines.items[0], out);

    size_t size, at = 1;
    FILE *sql = text_open(&out->sql, &size);
    for (; at < lines.count && strcmp(lines.items[at], "----") != 0; at++)
        fprintf(sql, "%s\n", lines.items[at]);
    fclose(sql);
    bool has_answer = at < lines.count;
    while (++at < lines.count) text_list_add(&out->expected, lines.items[at]);
    if (!size || has_answer == (out->kind == RECORD_OK) ||
        (out->kind == RECORD_ERROR && !out->expected.count))
        out->kind = RECORD_INVALID;
    text_list_done(&lines);
    return true;
}

void record_done(record *done) {
    free(done->types);
    free(done->sql);
    text_list_done(&done->expected);
}
