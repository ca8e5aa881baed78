/* Reading a column at a time. */
#include "library/columns.h"
#include "library/reader.h"

struct tarn_scan {
    tarn_reader *reader;
    tarn_arena arena;
    tarn_read_plan plan;
    tarn_filtered_cursor cursor;
    size_t next_group;
    tarn_values *columns; /* those decoded for the present rows; the others have no length */
};

static void scan_closep(tarn_scan **scan) {
    tarn_scan_close(*scan);
}

tarn_status tarn_scan_open(tarn_reader *reader, const tarn_read_options *options, tarn_scan **out,
                           tarn_error *err) {
    SCOPED(scan_closep) tarn_scan *scan = tarn_object_alloc(&reader->own.budget, sizeof *scan);
    TRY_ALLOC(scan, err);
    reader->references++;
    scan->reader = reader;
    scan->arena.budget = &reader->own.budget;
    TRY(tarn_read_plan_init(&scan->plan, reader, options, &scan->arena, err));
    NEW(scan->columns, scan->plan.schema->field_count, &scan->arena, err);
    *out = TAKE(scan);
    return TARN_OK;
}

void tarn_scan_close(tarn_scan *scan) {
    if (!scan) return;
    tarn_reader *reader = scan->reader;
    tarn_filtered_done(&scan->cursor);
    tarn_arena_done(&scan->arena);
    tarn_object_free(scan);
    tarn_reader_close(reader);
}

tarn_status tarn_scan_next(tarn_scan *scan, size_t *rows, tarn_error *err) {
    size_t group_count = tarn_parquet_metadata_of(scan->reader->parquet)->row_group_count;
    for (size_t i = 0; i < scan->plan.schema->field_count; i++) scan->columns[i].length = 0;
    if (scan->cursor.rows) TRY(tarn_filtered_next(&scan->cursor, err));
    while (!scan->cursor.rows && scan->next_group < group_count) {
        TRY(tarn_filtered_start(&scan->cursor, &scan->plan, scan->next_group++, err));
        TRY(tarn_filtered_next(&scan->cursor, err));
    }
    *rows = scan->cursor.rows;
    return TARN_OK;
}

tarn_status tarn_scan_column(tarn_scan *scan, size_t column, tarn_values *out, tarn_error *err) {
    if (column >= scan->plan.schema->field_count)
        return tarn_fail(err, TARN_INVALID, "INVALID_COLUMN_INDEX", "column %zu was asked of a scan with %u",
                         column, scan->plan.schema->field_count);
    if (scan->cursor.rows && !scan->columns[column].length) {
        tarn_vector v;
        TRY(tarn_filtered_read(&scan->cursor, column, &v, err));
        TRY(tarn_values_of_vector(&scan->cursor.scratch, &v, scan->cursor.rows, &scan->columns[column], err));
    }
    *out = scan->columns[column];
    return TARN_OK;
}
