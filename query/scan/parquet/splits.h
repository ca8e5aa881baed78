/* Cuts files into splits of about equal size without opening them: small files are packed, and large ones
 * shared. The files lie end to end on a line of bytes, and split n is the nth stretch of that line. */
#pragma once

#include "scan/parquet/file_set.h"

typedef struct {
    tarn_file_numbers files;
    uint64_t *starts; /* of each file on the line, and of its end */
    uint64_t split_bytes, count;
} tarn_splits;

/* One of `parts` equal shares of the rows of a file. */
typedef struct {
    size_t place; /* in `files` */
    uint64_t part, parts;
} tarn_file_part;

MUST_USE tarn_status tarn_splits_plan(const tarn_file_set *set, tarn_file_numbers files,
                                      const tarn_settings *settings, tarn_arena *arena, tarn_splits *out,
                                      tarn_error *err);

uint64_t tarn_splits_parts_of(const tarn_splits *splits, size_t place);

/* Finds the split's first part at `*place` or after, and moves `*place` past it. If there is none, `*place`
 * is left where the search of any later split may start. */
bool tarn_splits_next_part(const tarn_splits *splits, uint64_t split, size_t *place, tarn_file_part *out);

/* The row at which a part starts: that of a row group, or of one of up to `most_pieces` of a very long
 * one. */
uint64_t tarn_part_first_row(const tarn_parquet_metadata *metadata, uint64_t part, uint64_t parts,
                             size_t most_pieces);

/* The row group that holds a row of the file. */
size_t tarn_row_group_at(const tarn_parquet_metadata *metadata, uint64_t row);
