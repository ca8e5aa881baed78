/* Per-file statistics (§Per-file Statistics). They stay text until someone asks for a column's. */
#pragma once

#include "snapshot.h"

/* One thread at a time. Quickest when files are visited in their order. */
typedef struct tarn_stats_reader tarn_stats_reader;

/* Borrows the snapshot, whose files are loaded. */
MUST_USE tarn_status tarn_stats_reader_new(const tarn_snapshot *snapshot, tarn_budget *budget,
                                           tarn_stats_reader **out, tarn_error *err);
void tarn_stats_reader_freep(tarn_stats_reader **reader); /* accepts a pointer to NULL */

/* What is known of the live rows of a file in a column of the schema, or in a field `depth` structs below
 * it, in that field's type. Partition columns have bounds too. Text lasts until a call on another file. */
MUST_USE tarn_status tarn_stats_bounds(tarn_stats_reader *reader, const tarn_data_file *file, uint32_t column,
                                       const uint32_t *fields, size_t depth, tarn_bounds *out,
                                       tarn_error *err);

/* Appends the statistics of a new file as JSON. `leaves` has the bounds of each leaf column of
 * `metadata->file_schema` in Parquet's order, those inside arrays and maps too. */
MUST_USE tarn_status tarn_stats_write(const tarn_metadata *metadata, uint64_t rows, const tarn_bounds *leaves,
                                      tarn_buffer *out, tarn_error *err);
