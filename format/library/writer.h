/* The inside of the public writer. */
#pragma once

#include "library/resources.h"
#include "parquet/write/writer.h"

/* Rows are converted this many at a time, so that they stay in the cache. */
#define TARN_WRITE_SLICE_ROWS 4096

struct tarn_writer {
    tarn_own_env own;
    const tarn_type *schema;
    tarn_parquet_layout *layout;
    tarn_output *output;
    tarn_parquet_writer *file;
    bool has_ended; /* by finishing or by failing */
};

void tarn_writer_closep(tarn_writer **writer);

/* Makes a writer without a schema or a file, and then gives it those. */
MUST_USE tarn_status tarn_writer_new(const tarn_write_options *options, tarn_writer **out, tarn_error *err);
MUST_USE tarn_status tarn_writer_start(tarn_writer *writer, const tarn_target *target,
                                       const tarn_type *schema, const tarn_write_options *options,
                                       tarn_error *err);

/* Each call that writes lies between these two; the second passes `status` on. */
MUST_USE tarn_status tarn_writer_enter(const tarn_writer *writer, tarn_error *err);
MUST_USE tarn_status tarn_writer_leave(tarn_writer *writer, tarn_status status);
