/* Excerpts: a table's protocol, metadata and some of its files as JSON Lines, from which another process
 * makes a view without reading the log. */
#pragma once

#include "snapshot.h"

/* Appends the excerpt with `files[0..count)`, which are places in the snapshot's list, and a NUL that `size`
 * does not count. */
MUST_USE tarn_status tarn_excerpt_write(const tarn_snapshot *snapshot, const uint32_t *files, size_t count,
                                        tarn_buffer *out, tarn_error *err);

/* What is left to read of a text that holds excerpts, among other lines of one action each. */
typedef struct {
    const tarn_env *env;
    const char *text;
    tarn_json_parser *parser; /* starts as NULL */
} tarn_ticket_reader;

void tarn_ticket_reader_done(tarn_ticket_reader *reader);

/* The next line's action, valid until the next call. Unless `key` is NULL, it must be the action's name. */
MUST_USE tarn_status tarn_ticket_next(tarn_ticket_reader *reader, const char *key, const tarn_json **out,
                                      tarn_error *err);

/* For text that is not what Tarn gave out. */
tarn_status tarn_ticket_fail(tarn_error *err);

/* The next excerpt, as a view whose files are yet to be loaded. Its metadata lives in `arena`. */
MUST_USE tarn_status tarn_excerpt_read(tarn_ticket_reader *reader, tarn_arena *arena, tarn_snapshot **out,
                                       tarn_error *err);
