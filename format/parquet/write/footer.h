/* The inside of a file being written: what it must remember until its footer. */
#pragma once

#include "parquet/write/group.h"

typedef struct {
    uint64_t offset, size;
} tarn_placed;

typedef struct {
    tarn_chunk_facts facts;
    tarn_placed pages, bloom_filter;
    uint64_t data_offset;
    tarn_placed column_index, offset_index; /* within the writer's buffer of each */
} tarn_chunk_record;

typedef struct {
    uint64_t rows;
    tarn_chunk_record *chunks; /* one for each leaf */
} tarn_group_record;

typedef struct {
    const char *key, *value;
} tarn_footer_property;

struct tarn_parquet_writer {
    const tarn_parquet_layout *layout;
    tarn_output *output;
    tarn_arena arena;
    tarn_buffer pending; /* small pieces, gathered into one write */
    uint64_t position, rows;
    tarn_parquet_group *open_group; /* that of tarn_parquet_writer_write */
    TARN_LIST(tarn_group_record) groups;
    TARN_LIST(tarn_footer_property) properties;
    tarn_buffer column_indexes, offset_indexes;
    tarn_sketch *sketches; /* one for each leaf; NULL once a row group has come without them */
};

/* Appends the FileMetaData. The column indexes begin at `indexes_offset`, and the offset indexes follow. */
MUST_USE tarn_status tarn_write_footer(const tarn_parquet_writer *writer, uint64_t indexes_offset,
                                       tarn_buffer *out, tarn_error *err);

/* For copy.c: ends the open group, and begins the record of another. */
MUST_USE tarn_status tarn_writer_begin_group(tarn_parquet_writer *writer, uint64_t rows,
                                             tarn_chunk_record **out, tarn_error *err);

/* Writes a chunk's pages, and keeps its indexes and facts in `record`. */
MUST_USE tarn_status tarn_writer_place_chunk(tarn_parquet_writer *writer, size_t leaf,
                                             const tarn_encoded_chunk *chunk, tarn_chunk_record *record,
                                             tarn_error *err);

/* Writes a Bloom filter, which must come after all of its row group's chunks. */
MUST_USE tarn_status tarn_writer_place_bloom_filter(tarn_parquet_writer *writer, const tarn_buffer *filter,
                                                    tarn_chunk_record *record, tarn_error *err);
