/* When a table's versions were made, and by what. */
#pragma once

#include "core/value_text.h"
#include "log/listing.h"
#include "text/json_tree.h"

/* A time as text, in UTC. */
typedef struct {
    char text[TARN_VALUE_TEXT_BYTES + 1];
} tarn_time_label;

tarn_time_label tarn_time_label_of(int64_t micros);

/* The time that the commit records; the time of its file if it records none. */
MUST_USE tarn_status tarn_commit_millis(const tarn_env *env, const char *root, int64_t version, int64_t *out,
                                        tarn_error *err);

/* The newest commit of `listing` made at or before that time, or -1. */
MUST_USE tarn_status tarn_log_version_before(const tarn_env *env, const char *root,
                                             const tarn_log_listing *listing, int64_t millis, int64_t *out,
                                             tarn_error *err);

/* `info` is the commitInfo object, or NULL; it is borrowed for the call. */
typedef tarn_status (*tarn_history_visitor)(void *context, int64_t version, int64_t millis,
                                            const tarn_json *info, tarn_error *err);

/* Visits up to `limit` of the commits that the log still has, newest first. */
MUST_USE tarn_status tarn_history_walk(const tarn_env *env, const char *root, uint64_t limit,
                                       tarn_history_visitor visit, void *context, tarn_error *err);
