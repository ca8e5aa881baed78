/* Finds each row's destination. One thread's own, so only a key that is new to it takes a lock. */
#pragma once

#include "commands/sink/files.h"
#include "parquet/write/dictionary.h"

/* Each partition column's values get codes, and each pair of a key so far and the next code gets a key. */
typedef struct {
    tarn_write_dictionary values, pairs;
} tarn_router_level;

/* Zeroed is safe to pass to `done`. */
typedef struct {
    tarn_sink_files *files;
    const tarn_metadata *metadata;
    bool has_buckets;
    tarn_arena *arena;
    bool has_parts;
    size_t level_count;
    tarn_router_level *levels;                  /* one for each partition column, the part and the bucket */
    TARN_LIST(tarn_destination *) destinations; /* by key */
} tarn_router;

MUST_USE tarn_status tarn_router_init(tarn_router *router, tarn_sink_files *files, bool has_parts,
                                      tarn_arena *arena, tarn_error *err);
void tarn_router_done(tarn_router *router);

/* Writes each row's key. The batch's first columns are the table's. */
MUST_USE tarn_status tarn_router_route(tarn_router *router, const tarn_batch *batch, tarn_arena *scratch,
                                       uint32_t *keys, tarn_error *err);

/* The destination of one row of `values`, a vector for each partition column. */
MUST_USE tarn_status tarn_router_find(tarn_sink_files *files, const tarn_vector *values, size_t row,
                                      int32_t bucket, int32_t part, tarn_arena *scratch,
                                      tarn_destination **out, tarn_error *err);
