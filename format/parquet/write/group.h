/* The inside of a row group, for the file that takes it. */
#pragma once

#include "parquet/write/chunk.h"

/* The chunks of one top-level column. */
typedef struct {
    tarn_chunk_encoder *first, *end;
} tarn_column_chunks;

struct tarn_parquet_group {
    const tarn_parquet_layout *layout;
    tarn_arena arena;
    size_t rows;
    bool sealed;
    size_t lane_count;
    tarn_write_lane *lanes;
    tarn_chunk_encoder *chunks;  /* one for each leaf */
    tarn_column_chunks *by_size; /* the largest first, so that threads end together */
};

/* Empties it, keeping the memory. */
void tarn_parquet_group_reset(tarn_parquet_group *group);
