/* libtarn: Spark SQL over Delta Lake tables and Parquet, CSV and JSON files.
 *
 * A session is for one thread at a time; only tarn_session_cancel and tarn_session_progress may be called
 * from others. Any number of sessions, in any number of processes, may share a warehouse. Text is UTF-8.
 * Arguments are borrowed for the call. A zeroed struct asks for the defaults. */
#ifndef TARN_H
#define TARN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tarn/arrow.h"
#include "tarn/error.h"

#ifdef __cplusplus
extern "C" {
#endif

TARN_API const char *tarn_version(void);

/* Sessions */

typedef struct tarn_session tarn_session;

typedef struct {
    const char *key, *value;
} tarn_pair;

/* Gets JSON Lines, as docs/profiles.md describes them. */
typedef void (*tarn_profile_callback)(void *context, const char *lines, size_t length);

typedef struct {
    const char *warehouse;     /* default: $TARN_WAREHOUSE, else ./warehouse; created by the first write */
    const char *temp_folder;   /* where work spills; default: $TMPDIR, else /var/tmp */
    size_t threads;            /* default: the processors that the process may use */
    size_t memory;             /* bytes; default: 80% of what the process may use */
    double timeout;            /* seconds for each statement; default: none */
    const tarn_pair *settings; /* these win over tarn.conf in the warehouse; SET wins over them */
    size_t setting_count;
    /* Told of what is no error but worth a line, such as a setting without effect. May be NULL. */
    void (*notice)(void *context, const char *text);
    void *context;
    tarn_profile_callback profile; /* gets the profile of each statement that ran a plan; may be NULL */
} tarn_session_options;

TARN_API TARN_MUST_USE tarn_status tarn_session_open(const tarn_session_options *options, tarn_session **out,
                                                     tarn_error *err);
TARN_API void tarn_session_close(tarn_session *session); /* accepts NULL */

/* Stops the running call, which commits nothing more and fails with TARN_CANCELLED; if none runs, the next
 * one. Safe in a signal handler. */
TARN_API void tarn_session_cancel(tarn_session *session);

typedef struct {
    uint64_t done, total; /* bytes of input; `total` may grow, and is 0 when unknown */
    double seconds;       /* since the statement began */
} tarn_progress;

/* False if no statement runs. */
TARN_API bool tarn_session_progress(tarn_session *session, tarn_progress *out);

/* Results */

/* A result's columns and one batch of its rows. It and the text that it gives last for the callback. */
typedef struct tarn_result tarn_result;

TARN_API size_t tarn_result_columns(const tarn_result *result);
TARN_API size_t tarn_result_rows(const tarn_result *result);
TARN_API const char *tarn_result_name(const tarn_result *result, size_t column);
TARN_API const char *tarn_result_type(const tarn_result *result, size_t column); /* "decimal(10,2)" */
TARN_API bool tarn_result_is_numeric(const tarn_result *result, size_t column);

/* One value as text with a NUL after it, valid until the next call; `*text` is NULL for a null. */
TARN_API TARN_MUST_USE tarn_status tarn_result_text(tarn_result *result, size_t row, size_t column,
                                                    const char **text, size_t *length, tarn_error *err);

typedef enum { TARN_AS_CSV, TARN_AS_TSV, TARN_AS_JSON, TARN_AS_JSON_LINES } tarn_result_format;

/* This callback's share of the whole result's text: in `begin` the header, in `rows` the rows, in `end` what
 * closes it. */
TARN_API TARN_MUST_USE tarn_status tarn_result_render(tarn_result *result, tarn_result_format format,
                                                      const char **text, size_t *length, tarn_error *err);

/* What a statement that changes something did. */
typedef struct {
    const char *operation;  /* "INSERT" */
    const tarn_pair *facts; /* "rows": "3", ... */
    size_t fact_count;
    const char *json; /* all of that as one object */
} tarn_summary;

/* Any callback may be NULL; one that fails stops the statement. `rows` may be called on another thread, but
 * never on two at once. */
typedef struct {
    void *context;
    tarn_status (*begin)(void *context, tarn_result *result, tarn_error *err);
    tarn_status (*rows)(void *context, tarn_result *result, tarn_error *err);
    tarn_status (*end)(void *context, tarn_result *result, tarn_error *err);
    void (*summary)(void *context, const tarn_summary *summary);
} tarn_receiver;

/* SQL */

/* The value of :name; the nth ? of a statement is named "n". It is never read as SQL. */
typedef struct {
    const char *name;
    const char *value; /* NULL for null */
    const char *type;  /* what to cast the text to, such as "date"; NULL leaves it a string */
} tarn_parameter;

/* Makes a rerun a no-op: a table skips a write if it has recorded this or a later version for `app`. */
typedef struct {
    const char *app;
    int64_t version;
} tarn_write_id;

typedef enum {
    TARN_SPLIT_NONE,
    TARN_SPLIT_BY_FILES,  /* for a query that works row by row */
    TARN_SPLIT_BY_BUCKETS /* for one whose joins, groups and windows cover its tables' bucket keys */
} tarn_split_kind;

typedef struct {
    const tarn_parameter *parameters;
    size_t parameter_count;
    tarn_write_id write_id;
    const char *output_file; /* rows go there, in the format of its ending, and not to the receiver */
    /* Lets a temporary view hold parameters, which the caller then passes to each statement that reads it. */
    bool parameters_recur;
    /* A query is not run, but gives a row of text for each of its splits: shares of its tables as they are
     * now, whose results together are the query's. A query for which that would not hold is refused. */
    tarn_split_kind split_by;
    size_t split_bytes; /* of files in a split by files; default: 64 MB */
    const char *split;  /* one of those rows, from any session: the same query then reads only that share */
} tarn_sql_options;

/* Runs statements, each its own transaction, up to the first that fails. `options` and `receiver` may be
 * NULL, here and below. */
TARN_API TARN_MUST_USE tarn_status tarn_sql(tarn_session *session, const char *text, size_t length,
                                            const tarn_sql_options *options, const tarn_receiver *receiver,
                                            tarn_error *err);

/* The same, with the rows as an Arrow stream of struct arrays; of `receiver`, only `summary` is called. At
 * most one of the statements may give rows; if none does, the stream has no columns. Returns when the first
 * array is ready, and runs at most two arrays ahead of the reader. A later failure comes from get_next, with
 * "[CLASS] message" from get_last_error.
 *
 * The stream counts as a call on the session until it ends, fails or is released; releasing it cancels what
 * is left. The caller releases the stream and each array, which may outlive the session. */
TARN_API TARN_MUST_USE tarn_status tarn_sql_stream(tarn_session *session, const char *text, size_t length,
                                                   const tarn_sql_options *options,
                                                   const tarn_receiver *receiver,
                                                   struct ArrowArrayStream *out, tarn_error *err);

/* Creates or replaces a temporary view of the stream's rows. `name` is written as in SQL. Reads the stream to
 * its end, and releases it, after a failure too. The view keeps the arrays and reads them in place, until it
 * goes or memory runs short and it moves their rows to disk. */
TARN_API TARN_MUST_USE tarn_status tarn_register_stream(tarn_session *session, const char *name,
                                                        struct ArrowArrayStream *stream, tarn_error *err);

/* Whether the text ends with a semicolon outside quotes and comments, or holds no statement. For shells. */
TARN_API bool tarn_sql_is_complete(const char *text, size_t length);

/* Calls `offer` with each keyword, function, table and view, and each column of the tables that `text`
 * mentions, whose name starts with `prefix`. */
TARN_API void tarn_sql_complete(tarn_session *session, const char *text, const char *prefix,
                                void (*offer)(void *context, const char *name), void *context);

/* Tables. `table` is a name in the catalog, or a path if it holds a slash. Lists of columns are written as
 * in SQL: "a, `b c`". */

typedef enum {
    TARN_SAVE_APPEND,
    TARN_SAVE_OVERWRITE,
    TARN_SAVE_IGNORE, /* does nothing if the table exists */
    TARN_SAVE_ERROR,  /* fails if it does */
    TARN_SAVE_MERGE   /* updates the rows with the same `key`, and inserts the others */
} tarn_save_mode;

typedef struct {
    const char *const *files; /* files, folders, globs, or "-" for standard input */
    size_t file_count;
    tarn_save_mode mode;
    const char *key, *replace_where;
    const char *partition_by, *bucket_by, *sort_by;
    int64_t buckets;
    const char *schema;       /* "id INT, day DATE" */
    const tarn_pair *options; /* those of read_files */
    size_t option_count;
    const char *rejects_file; /* bad rows go there and do not stop the load */
    bool merge_schema, skip_loaded;
    tarn_write_id write_id;
    const char *query; /* in place of `files`: its rows are loaded */
    const tarn_parameter *parameters;
    size_t parameter_count;
} tarn_import_options;

/* Loads files in one transaction, matching columns by name. Creates the table if it is missing. */
TARN_API TARN_MUST_USE tarn_status tarn_import(tarn_session *session, const char *table,
                                               const tarn_import_options *options,
                                               const tarn_receiver *receiver, tarn_error *err);

/* Writes Parquet, CSV, TSV, JSON or JSON Lines, by the file's ending; the file appears only when it is whole.
 * With a NULL `file` the rows go to the receiver. A negative version is the latest. */
TARN_API TARN_MUST_USE tarn_status tarn_export(tarn_session *session, const char *table, int64_t version,
                                               const char *file, const tarn_receiver *receiver,
                                               tarn_error *err);

typedef struct {
    const char *where, *zorder_by;
    size_t target_bytes;
} tarn_compact_options;

/* OPTIMIZE */
TARN_API TARN_MUST_USE tarn_status tarn_compact(tarn_session *session, const char *table,
                                                const tarn_compact_options *options,
                                                const tarn_receiver *receiver, tarn_error *err);

/* A negative `retain_hours` is the table's own retention. */
TARN_API TARN_MUST_USE tarn_status tarn_vacuum(tarn_session *session, const char *table, double retain_hours,
                                               bool dry_run, const tarn_receiver *receiver, tarn_error *err);
TARN_API TARN_MUST_USE tarn_status tarn_history(tarn_session *session, const char *table,
                                                const tarn_receiver *receiver, tarn_error *err);

/* Both take a table or a Parquet file. `verify` reads everything, and fails with TARN_CORRUPT after it has
 * given a row for each damaged file. */
TARN_API TARN_MUST_USE tarn_status tarn_inspect(tarn_session *session, const char *target,
                                                const tarn_receiver *receiver, tarn_error *err);
TARN_API TARN_MUST_USE tarn_status tarn_verify(tarn_session *session, const char *target,
                                               const tarn_receiver *receiver, tarn_error *err);

/* A row for each thing that slows the table down, with the statement that mends it. Changes nothing. */
TARN_API TARN_MUST_USE tarn_status tarn_doctor(tarn_session *session, const char *table,
                                               const tarn_receiver *receiver, tarn_error *err);

/* Describes the warehouse's tables and the settings and, if asked, the user's recent statements there. */
TARN_API TARN_MUST_USE tarn_status tarn_overview(tarn_session *session, bool with_statements,
                                                 tarn_profile_callback give, void *context, tarn_error *err);

/* Jobs: one write or OPTIMIZE whose files many processes make. The driver begins a job and sends it to the
 * tasks. Each attempt at a task writes files and gives a result. The driver commits one result for each task,
 * or aborts. Jobs, tasks and results are text, and each call may be in another process that has the same
 * warehouse and settings. A commit and an abort of one job must not run at once. */

/* The text lasts for the callback. */
typedef void (*tarn_ticket_callback)(void *context, const char *text);

/* Gives the job, or nothing if the mode or `write_id` says to skip the write. `options->query` only tells the
 * columns that tasks will bring, and is not run. A job cannot merge. */
TARN_API TARN_MUST_USE tarn_status tarn_job_import(tarn_session *session, const char *table,
                                                   const tarn_import_options *options,
                                                   tarn_ticket_callback give, void *context, tarn_error *err);

/* Writes the stream's rows, which must meet the table's constraints, and gives the result. Holds one array at
 * a time. Releases the stream, after a failure too. */
TARN_API TARN_MUST_USE tarn_status tarn_job_write(tarn_session *session, const char *job,
                                                  struct ArrowArrayStream *stream, tarn_ticket_callback give,
                                                  void *context, tarn_error *err);

/* Gives the job and then each of its tasks, or nothing if no file is worth rewriting. A task has whole
 * partitions or buckets, until they make `task_bytes` (0: 64 MB). */
TARN_API TARN_MUST_USE tarn_status tarn_job_compact(tarn_session *session, const char *table,
                                                    const tarn_compact_options *options, size_t task_bytes,
                                                    tarn_ticket_callback give, void *context,
                                                    tarn_error *err);

/* Carries out one of those tasks, and gives the result. */
TARN_API TARN_MUST_USE tarn_status tarn_job_rewrite(tarn_session *session, const char *job, const char *task,
                                                    tarn_ticket_callback give, void *context,
                                                    tarn_error *err);

/* Commits the files of these results as one version, and ends the job. It is not run again after
 * TARN_CONFLICT. A failure deletes the job's files, unless it is TARN_UNDECIDED. */
TARN_API TARN_MUST_USE tarn_status tarn_job_commit(tarn_session *session, const char *job,
                                                   const char *const *results, size_t count,
                                                   const tarn_receiver *receiver, tarn_error *err);

/* Deletes the files of every attempt, and ends the job. Does nothing once a commit has been tried. */
TARN_API TARN_MUST_USE tarn_status tarn_job_abort(tarn_session *session, const char *job, tarn_error *err);

/* Helpers for front ends */

/* "512MB", "4g", "1024": binary multiples, as in Spark. */
TARN_API bool tarn_parse_size(const char *text, int64_t *bytes);

/* Writes `text` as a JSON string, cut to fit `size` bytes with its NUL; `size` is at least 3. */
TARN_API void tarn_quote_json(const char *text, char *out, size_t size);

/* The one of `names` that `typed` most likely stands for, or NULL. */
TARN_API const char *tarn_nearest_name(const char *typed, const char *const *names, size_t count);

#ifdef __cplusplus
}
#endif

#endif
