/* Partition values, from and to the log's text (§Partition Value Serialization). */
#pragma once

#include "core/column.h"
#include "core/time_zone.h"
#include "metadata.h"

/* Appends the JSON object of the values to `json`, and their folders to `folders`, which may be NULL. Each is
 * followed by a NUL that `size` does not count. */
MUST_USE tarn_status tarn_partition_write(const tarn_metadata *metadata, const tarn_value *values,
                                          tarn_buffer *json, tarn_buffer *folders, tarn_error *err);

/* Collects distinct partitions as rows, however each is spelled. Zeroed is safe to pass to `done`. */
typedef struct {
    const tarn_metadata *metadata;
    tarn_rows *rows;
    tarn_arena arena;
    tarn_zones zones;
    tarn_json_parser *parser;
    tarn_value *values;
    tarn_buffer key;
    tarn_name_map known;
} tarn_partition_builder;

/* Initializes `rows`, which is the caller's to release. `zone` is that of timestamps that name none. */
MUST_USE tarn_status tarn_partition_builder_init(tarn_partition_builder *builder,
                                                 const tarn_metadata *metadata, const tarn_time_zone *zone,
                                                 tarn_budget *budget, tarn_rows *rows, tarn_error *err);
void tarn_partition_builder_done(tarn_partition_builder *builder);

/* The row of the values in a JSON object, added if they are new. */
MUST_USE tarn_status tarn_partition_builder_row(tarn_partition_builder *builder, const char *json,
                                                uint32_t *out, tarn_error *err);
