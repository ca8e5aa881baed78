/* The JSON files of the log: their names, their lines and their checksum. */
#pragma once

#include "io/store.h"
#include "text/json_tree.h"

#define TARN_LOG_FOLDER "_delta_log"

/* NULL if memory is refused. */
char *tarn_commit_path(tarn_arena *arena, const char *root, int64_t version);

/* Gets one member of a line's object: the key names the action. It is borrowed for the call. */
typedef tarn_status (*tarn_action_visitor)(void *context, const tarn_json *action, tarn_error *err);

typedef enum { TARN_ALL_ACTIONS, TARN_SKIP_FILE_ACTIONS } tarn_action_filter;

/* Reusable, by one thread at a time. Start with `{.env = env}`. */
typedef struct {
    const tarn_env *env;
    tarn_json_parser *parser;
    tarn_buffer text;
} tarn_log_reader;

void tarn_log_reader_done(tarn_log_reader *reader);

/* Visits the actions in order. Filtering is only a hint. A checksum's failure may come after some visits. */
MUST_USE tarn_status tarn_log_read(tarn_log_reader *reader, const char *path, tarn_action_filter filter,
                                   tarn_action_visitor visit, void *context, tarn_error *err);

/* A commit starts with `begin`, which opens its commitInfo object; `seal` fills in the checksum at the
 * end. */
MUST_USE tarn_status tarn_commit_begin(tarn_buffer *out, tarn_error *err);
void tarn_commit_seal(tarn_buffer *commit);

/* A hash of a log file's size and first bytes: it tells the file from one of a table that took its place. */
MUST_USE tarn_status tarn_log_file_identity(const tarn_env *env, const char *path, uint64_t *out,
                                            tarn_error *err);

/* The time that a commitInfo records, in milliseconds; 0 if none. */
int64_t tarn_commit_info_millis(const tarn_json *commit_info);
