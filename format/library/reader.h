/* The inside of the public reader, and what its scans and streams share. */
#pragma once

#include "library/resources.h"
#include "parquet/reader.h"

/* Scans and streams hold a reference, and let go of it with tarn_reader_close. */
struct tarn_reader {
    tarn_own_env own;
    atomic_size_t references;
    tarn_file *file;
    tarn_parquet_reader *parquet;
    const tarn_column_info *columns;
};

/* A tarn_read_options, resolved. The projection has the wanted columns, then one for each filter. */
typedef struct {
    tarn_reader *reader;
    const tarn_type *schema; /* of the wanted columns */
    const tarn_parquet_projection *projection;
    tarn_predicate filters; /* an AND of tests */
} tarn_read_plan;

MUST_USE tarn_status tarn_read_plan_init(tarn_read_plan *plan, tarn_reader *reader,
                                         const tarn_read_options *options, tarn_arena *arena,
                                         tarn_error *err);

/* Goes through the rows of one row group that pass the filters. Zeroed is safe to pass to `done`. */
typedef struct {
    const tarn_read_plan *plan;
    tarn_parquet_cursor *cursor;
    tarn_arena scratch; /* reset with each move */
    size_t rows;        /* the present ones; 0 at the row group's end */
    bool takes_all;     /* else they are `picks` of the cursor's window */
    uint32_t picks[TARN_BATCH_ROWS];
} tarn_filtered_cursor;

MUST_USE tarn_status tarn_filtered_start(tarn_filtered_cursor *c, const tarn_read_plan *plan,
                                         size_t row_group, tarn_error *err);
MUST_USE tarn_status tarn_filtered_next(tarn_filtered_cursor *c, tarn_error *err);
MUST_USE tarn_status tarn_filtered_read(tarn_filtered_cursor *c, size_t column, tarn_vector *out,
                                        tarn_error *err);
/* The same, but numbers too may come as a dictionary. */
MUST_USE tarn_status tarn_filtered_read_codes(tarn_filtered_cursor *c, size_t column, tarn_vector *out,
                                              tarn_error *err);
void tarn_filtered_done(tarn_filtered_cursor *c);
