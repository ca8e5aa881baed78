/* Reads the records of a .test file; README.md has the format. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* Growable; zeroed is empty. Running out of memory ends the program. */
typedef struct {
    char **items;
    size_t count;
} text_list;

void text_list_add(text_list *list, const char *text);
void text_list_sort(text_list *list, size_t first);
void text_list_done(text_list *list);

/* A stream that writes to `*text`, which the caller frees after closing it. */
FILE *text_open(char **text, size_t *size);

typedef enum { RECORD_INVALID, RECORD_OK, RECORD_ERROR, RECORD_QUERY } record_kind;

typedef struct {
    record_kind kind;
    size_t line;
    char *types; /* a letter for each column */
    bool sorts, has_header, runs_once;
    char *sql;
    text_list expected;
} record;

typedef struct {
    FILE *file;
    const char *folder; /* what ${DIR} stands for */
    size_t line;
} script;

/* False at the end of the file. */
bool script_next(script *from, record *out);
void record_done(record *done);
