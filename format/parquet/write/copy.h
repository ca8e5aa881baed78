/* Moving a row group from one file to another without decoding it. */
#pragma once

#include "parquet/reader.h"
#include "parquet/write/writer.h"

/* Whether Tarn wrote the source, with the same columns, codec, Bloom filters and sort order as `layout`
 * has. */
bool tarn_parquet_can_copy(const tarn_parquet_layout *layout, const tarn_parquet_reader *source,
                           size_t row_group);

/* Appends such a row group after the rows written so far. Its checksums go with it. */
MUST_USE tarn_status tarn_parquet_writer_copy_group(tarn_parquet_writer *writer, tarn_file *file,
                                                    const tarn_parquet_reader *source, size_t row_group,
                                                    tarn_error *err);
