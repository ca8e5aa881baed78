/* What a reader holds. */
#pragma once

#include "parquet/read/convert.h"
#include "parquet/read/schema.h"

#define TARN_PARQUET_MAX_FOOTER_BYTES ((size_t)1 << 30)

struct tarn_parquet_reader {
    tarn_parquet_metadata metadata;
    tarn_parquet_schema schema;
    tarn_arena arena;
    const char *path;
    tarn_buffer footer;
    uint64_t data_end;       /* where the footer starts */
    uint32_t **chunk_starts; /* for each row group, where each leaf's ColumnChunk starts in the footer */
    tarn_legacy_calendar calendar;
};

/* Reads bytes that the footer points to, after checking that the file has them. `into` loses its contents. */
MUST_USE tarn_status tarn_parquet_read_extent(const tarn_parquet_reader *reader, tarn_file *file,
                                              tarn_extent extent, tarn_buffer *into, tarn_error *err);

/* The same for a column or offset index, whose seal it checks. */
MUST_USE tarn_status tarn_parquet_read_index(const tarn_parquet_reader *reader, tarn_file *file,
                                             tarn_extent extent, tarn_buffer *into, tarn_error *err);

/* Statistics of a chunk or page as bounds of `type`, which the leaf's type is or widens to. Sets no
 * `rows`. */
tarn_bounds tarn_parquet_decode_statistics(const tarn_parquet_reader *reader, const tarn_parquet_leaf *leaf,
                                           const tarn_type *type, const tarn_parquet_statistics *statistics);

/* A chunk's statistics, likewise, with `rows`. */
tarn_bounds tarn_parquet_chunk_bounds(const tarn_parquet_reader *reader, const tarn_parquet_leaf *leaf,
                                      const tarn_type *type, const tarn_parquet_chunk *chunk);
