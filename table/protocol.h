/* What a table asks of its readers and writers (§Protocol Evolution, §Table Features). */
#pragma once

#include "metadata.h"

typedef struct {
    int32_t reader_version, writer_version;
    tarn_names reader_features, writer_features; /* listed from reader version 3 and writer version 7 */
} tarn_protocol;

/* Whether writers must honour the feature, be it listed or implied by the version. */
bool tarn_protocol_has(const tarn_protocol *protocol, const char *feature);

/* Every feature that the protocol lists or implies, sorted. */
MUST_USE tarn_status tarn_protocol_features(tarn_arena *arena, const tarn_protocol *protocol, tarn_names *out,
                                            tarn_error *err);

/* TARN_UNSUPPORTED, naming the feature or version, unless Tarn can do all that the table asks. */
MUST_USE tarn_status tarn_protocol_check_read(const tarn_protocol *protocol, tarn_error *err);
MUST_USE tarn_status tarn_protocol_check_write(const tarn_protocol *protocol, const tarn_metadata *metadata,
                                               tarn_error *err);

/* Raises `protocol`, zeroed for a new table, to the lowest that `metadata` needs. Takes the properties that
 * ask for versions or features (`delta.minWriterVersion`, `delta.feature.NAME`) out of `metadata`. */
MUST_USE tarn_status tarn_protocol_raise(tarn_arena *arena, tarn_protocol *protocol, tarn_metadata *metadata,
                                         bool *changed, tarn_error *err);
