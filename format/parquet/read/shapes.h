/* Skips the metadata of column chunks quickly, which is most of opening a wide file. A chunk mostly has the
 * shape of its column's chunk in an earlier row group: the same fields, and values of the same lengths.
 * Comparing the bits that give that shape takes a fraction of the time of parsing. */
#pragma once

#include "core/arena.h"
#include "parquet/thrift.h"

typedef struct tarn_shape_of_chunk tarn_shape_of_chunk;

/* Start with `{.arena = {.budget = budget}}`. */
typedef struct {
    tarn_arena arena;
    TARN_LIST(tarn_shape_of_chunk *) columns;
    size_t matches, shapes_learned;
} tarn_chunk_shapes;

/* The bytes are padded, and must stay while `shapes` is in use. */
MUST_USE tarn_status tarn_skip_chunk(tarn_chunk_shapes *shapes, size_t column, tarn_thrift_reader *r,
                                     tarn_error *err);

static inline void tarn_chunk_shapes_done(tarn_chunk_shapes *shapes) {
    tarn_arena_done(&shapes->arena);
}
