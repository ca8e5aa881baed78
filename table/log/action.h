/* The log's actions, from and to JSON (§Actions). Each writer appends one whole line. */
#pragma once

#include "data_file.h"
#include "protocol.h"

typedef enum { TARN_ADD, TARN_REMOVE, TARN_CHANGE_FILE } tarn_file_action_kind;

typedef struct {
    tarn_file_action_kind kind;
    bool data_change;
    tarn_data_file file;
    const char *partition_values, *stats; /* JSON, not NUL-terminated; NULL if absent */
    size_t partition_length, stats_length;
} tarn_file_action;

/* False unless `member`, of a line's object, is a file action. */
bool tarn_file_action_kind_of(const tarn_json *member, tarn_file_action_kind *out);

/* `out` borrows from `json` and `arena`. */
MUST_USE tarn_status tarn_file_action_parse(tarn_arena *arena, tarn_file_action_kind kind,
                                            const tarn_json *json, tarn_file_action *out, tarn_error *err);

/* Sets the path of `action`, and its extras if `extras` or the path's spelling needs any. */
MUST_USE tarn_status tarn_file_action_locate(tarn_arena *arena, const char *uri, size_t length,
                                             tarn_file_extras extras, tarn_file_action *action,
                                             tarn_error *err);

/* Moves all that `file` points to into `arena`. */
MUST_USE tarn_status tarn_data_file_keep(tarn_arena *arena, tarn_data_file *file, tarn_error *err);

/* The path as the log spells it; NULL if memory is refused. */
const char *tarn_data_file_uri(tarn_arena *arena, const tarn_data_file *file);

/* A file's identity in the log: its path and its deletion vector. NULL if memory is refused. */
const char *tarn_data_file_key(tarn_arena *arena, const tarn_data_file *file);

/* Whether both name the same vector, or neither has one. */
bool tarn_same_deletions(const tarn_data_file *a, const tarn_data_file *b);

MUST_USE tarn_status tarn_file_action_write(tarn_arena *scratch, const tarn_file_action *action,
                                            tarn_buffer *out, tarn_error *err);

/* The metadata is left unresolved and its schema as text, since only the last in a log has to be valid. */
MUST_USE tarn_status tarn_metadata_parse(tarn_arena *arena, const tarn_json *json, tarn_metadata *out,
                                         const char **schema_text, tarn_error *err);
MUST_USE tarn_status tarn_metadata_finish(tarn_arena *arena, const char *schema_text, tarn_metadata *metadata,
                                          tarn_error *err);
MUST_USE tarn_status tarn_metadata_write(const tarn_metadata *metadata, tarn_buffer *out, tarn_error *err);

MUST_USE tarn_status tarn_protocol_parse(tarn_arena *arena, const tarn_json *json, tarn_protocol *out,
                                         tarn_error *err);
MUST_USE tarn_status tarn_protocol_write(const tarn_protocol *protocol, tarn_buffer *out, tarn_error *err);

/* A JSON array, without a line end. */
MUST_USE tarn_status tarn_names_write(const tarn_names *names, tarn_buffer *out, tarn_error *err);
