/* CSV, JSON and plain text files as a relation. Files ending in .gz or .zst are unpacked on the way.
 *
 * Inferred types fit every value of the input. Without a `state`, opening reads the whole input to find them.
 * With one, opening guesses from samples and scans check the guess as they go, which saves a pass; in return
 * the caller runs its statement like this:
 *
 *     tarn_text_state_new(budget, &state);
 *     again: open relations with `state`; bind; run, and call tarn_text_confirm before anything is seen
 * outside: before the first row is handed on, before a commit, and before reporting any other error; if the
 * statement failed and tarn_text_guess_failed(state): undo it, forget the error, go to again;
 *     tarn_text_state_free(state);
 *
 * The second attempt reads the whole input first, so there is no third. A statement that scans all of its
 * input before it shows anything, as an import does, need not confirm. */
#pragma once

#include "plan/relation.h"
#include "text/options.h"

/* What outlasts one attempt at a statement: a copy of standard input, and whether guesses are still
 * allowed. */
typedef struct tarn_text_state tarn_text_state;

/* Everything here is borrowed until the statement ends. */
typedef struct {
    tarn_text_format format;
    const char *const *paths; /* files, folders or globs; "-" is standard input */
    size_t path_count;
    const tarn_text_option *options;
    size_t option_count;

    /* Detect the separator, header and types, as for a quoted path, read_files and import. Otherwise Spark's
     * defaults hold, as for csv.`path` and USING csv. */
    bool detect;
    /* NULL, or a struct with the columns: by position for CSV, by name for JSON. */
    const tarn_type *schema;
    /* NULL, or the schema of the table being loaded. The relation still has the input's columns, in the
     * input's order; those that the table has take its spelling and type, and the rest are inferred. A file
     * without a header takes the table's columns by position. */
    const tarn_type *target;
    /* NULL, or a file for bad rows and their reasons; the scan then passes over them. */
    const char *rejects;
    bool needs_all_keys;    /* a JSON key that `schema` lacks makes its row bad */
    tarn_text_state *state; /* may be NULL */
} tarn_text_request;

/* The relation lasts as long as the statement. It has the columns of Hive-style folders last. */
MUST_USE tarn_status tarn_text_relation_open(tarn_query *q, const tarn_text_request *request,
                                             const tarn_relation **out);

/* By the ending of a path or glob, .gz and .zst aside: .csv, .tsv, .txt, .json, .jsonl, .ndjson and the like.
 * False if it is none of them. */
bool tarn_text_format_of_path(const char *path, tarn_text_format *out);

/* By a name in SQL: csv, tsv, json, jsonl, ndjson or text, in any letter case. False if it is none of
 * them. */
bool tarn_text_format_of_name(const char *name, tarn_text_format *out);

typedef struct {
    const char *decisions; /* one line for people: separator, header, skipped lines, types and spellings */
    uint64_t files, bytes;
    uint64_t rejected_rows, blank_rows; /* passed over by the scans so far */
} tarn_text_summary;

/* `relation` is from tarn_text_relation_open. The text lives in the query's arena. */
MUST_USE tarn_status tarn_text_summarize(tarn_query *q, const tarn_relation *relation,
                                         tarn_text_summary *out);

MUST_USE tarn_status tarn_text_state_new(tarn_budget *budget, tarn_text_state **out, tarn_error *err);
void tarn_text_state_free(tarn_text_state *state); /* accepts NULL; after the last tarn_query_done */

/* Checks the guesses of the running attempt against all input that no scan has finished checking, so it costs
 * nothing after a whole scan or if no text was opened. Any one thread may call it, also from a consumer while
 * the plan runs, but not after tarn_query_done. Accepts NULL. */
MUST_USE tarn_status tarn_text_confirm(tarn_text_state *state, tarn_error *err);

/* Whether the attempt that just failed did so on a wrong guess. True once at most. Accepts NULL. */
bool tarn_text_guess_failed(tarn_text_state *state);
