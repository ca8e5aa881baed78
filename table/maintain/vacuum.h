/* Removes the files that no retained version and no running write needs. */
#pragma once

#include "io/store.h"
#include "metadata.h"

typedef struct {
    int64_t retain_millis;    /* negative: the table's own retention */
    bool allow_any_retention; /* even one below the table's own */
    bool dry_run;
} tarn_vacuum_options;

typedef struct {
    tarn_names paths; /* within the table: the files that were removed, or in a dry run would be */
    uint64_t bytes;
} tarn_vacuum_result;

/* The result lives in `arena`. TARN_CONFLICT while a RESTORE is running. */
MUST_USE tarn_status tarn_vacuum_table(const tarn_env *env, const char *root, tarn_vacuum_options options,
                                       tarn_arena *arena, tarn_vacuum_result *out, tarn_error *err);
