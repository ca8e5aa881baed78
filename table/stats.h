/* Per-file statistics (§Per-file Statistics). They stay text until someone asks for a column's. */
#pragma once

#include "parquet/write/writer.h"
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

/* Appends, as JSON with a NUL that `size` does not count, the statistics of a file that was written with
 * `metadata->file_schema`. */
MUST_USE tarn_status tarn_stats_write(const tarn_metadata *metadata, const tarn_parquet_summary *summary,
                                      tarn_buffer *out, tarn_error *err);
