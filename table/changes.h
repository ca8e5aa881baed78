/* The change data feed (§Add CDC File): the rows that a range of versions changed. */
#pragma once

#include "snapshot.h"

/* Two loaded views with one schema: the table's as of the last version, then `_change_type`,
 * `_commit_version` and `_commit_timestamp`. The feed is the rows of both. Zeroed is safe to pass to
 * `done`. */
typedef struct {
    tarn_snapshot *recorded; /* change files */
    tarn_snapshot *implied;  /* rows added and removed by the commits that wrote none */
    tarn_snapshot *last;
    tarn_arena arena;
} tarn_changes;

/* Both versions are included, and must exist. Release `out` after a failure too. */
MUST_USE tarn_status tarn_changes_read(const tarn_env *env, const char *root, int64_t first, int64_t last,
                                       const tarn_time_zone *zone, tarn_changes *out, tarn_error *err);
void tarn_changes_done(tarn_changes *changes);
