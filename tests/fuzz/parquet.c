/* Parquet's footer, indexes and pages. An input is a byte that chooses how to read, then a file. */
#include "harness.h"
#include "io/memory_file.h"
#include "parquet/reader.h"
#include "parquet/write/writer.h"
#include "text/json_write.h"

#define PATH FUZZ_ROOT "/input.parquet"

enum { PORTABLE = 1, PICKING = 2, FILTERED = 4, AS_CODES = 8, WIDENED = 16, WAYS_TO_DECODE = 32 };
enum { BY_SQL = WAYS_TO_DECODE, BY_AGGREGATE, BY_INSPECT, BY_VERIFY, WAYS_TO_READ };

typedef struct {
    unsigned way;
    tarn_file *file;
    const tarn_parquet_reader *reader;
    tarn_field *wanted;
    const tarn_parquet_projection *projection;
    tarn_parquet_cursor *cursor;
    tarn_buffer *text;
    size_t rows;
    tarn_error *err;
} reading;

static tarn_status read_window(reading *r, size_t rows) {
    uint32_t picks[TARN_BATCH_ROWS];
    size_t count = 0;
    for (uint32_t row = 0; row < rows; row++)
        if (!(r->way & PICKING) || row % 7 == 2 || row % 16 > 12) picks[count++] = row;
    for (size_t column = 0; count && column < tarn_parquet_metadata_of(r->reader)->schema->field_count;
         column++) {
        tarn_vector values;
        TRY((r->way & AS_CODES ? tarn_parquet_cursor_read_codes : tarn_parquet_cursor_read)(
            r->cursor, column, r->way & PICKING ? picks : NULL, count, &values, r->err));
        for (size_t row = 0; row < count; row += 1 + row / 32) {
            r->text->size = 0;
            TRY(tarn_json_write_row(r->text, &values, row, r->err));
        }
    }
    return TARN_OK;
}

/* Seeks one column's largest value, which takes the reader through Bloom filters and page indexes. */
static tarn_status start_group(reading *r, size_t group) {
    const tarn_type *schema = tarn_parquet_metadata_of(r->reader)->schema;
    tarn_bounds bounds = {0};
    tarn_predicate test = {TARN_PREDICATE_COMPARE, r->way & AS_CODES ? TARN_GE : TARN_EQ, .count = 1,
                           .values = &bounds.max};
    if (r->way & FILTERED && schema->field_count) {
        test.column = (uint32_t)((group + r->way / PICKING) % schema->field_count);
        test.type = r->wanted[test.column].type;
        TRY(tarn_parquet_column_bounds(r->projection, group, test.column, &bounds, r->err));
    }
    return tarn_parquet_cursor_start(r->cursor, r->file, r->projection, group, bounds.has_max ? &test : NULL,
                                     r->err);
}

static tarn_status read_group(reading *r, size_t group) {
    for (size_t leaf = 0; leaf < tarn_parquet_metadata_of(r->reader)->leaf_count; leaf++) {
        tarn_bounds bounds;
        uint64_t distinct;
        TRY(tarn_parquet_bounds(r->reader, group, leaf, &bounds, r->err));
        TRY(tarn_parquet_chunk_distinct(r->reader, r->file, group, leaf, &distinct, r->err));
    }
    TRY(start_group(r, group));
    for (tarn_parquet_window window; r->rows < FUZZ_MOST_ROWS; r->rows += window.rows) {
        TRY(tarn_parquet_cursor_next(r->cursor, &window, r->err));
        if (!window.rows) break;
        TRY(read_window(r, window.rows));
    }
    return TARN_OK;
}

static const tarn_type *widened(const tarn_type *type) {
    const tarn_type *choices[] = {tarn_type_of(TARN_DOUBLE), tarn_type_decimal(18, 4),
                                  tarn_type_decimal(38, 4), tarn_type_of(TARN_TIMESTAMP_NTZ)};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (!type->field_count && tarn_parquet_can_widen(type, choices[i])) return choices[i];
    return type;
}

static tarn_status decode(unsigned way, tarn_budget *budget, tarn_error *err) {
    tarn_env env = {budget, .isa = way & PORTABLE ? TARN_ISA_PORTABLE : tarn_isa_detect()};
    SCOPED(tarn_file_closep) tarn_file *file = NULL;
    SCOPED(tarn_parquet_freep) tarn_parquet_reader *reader = NULL;
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = budget};
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = budget};
    SCOPED(tarn_parquet_cursor_freep) tarn_parquet_cursor *cursor = NULL;
    TRY(memory_store()->ops->open(memory_store(), PATH, &file, err));
    TRY(tarn_parquet_open(file, budget, &reader, err));
    TRY(tarn_parquet_cursor_new(&env, &cursor, err));
    const tarn_parquet_metadata *about = tarn_parquet_metadata_of(reader);
    reading r = {way, file, reader, .cursor = cursor, .text = &text, .err = err};
    size_t width = about->schema->field_count;
    TRY_ALLOC(r.wanted = tarn_arena_copy(&arena, about->schema->fields, width, sizeof *r.wanted), err);
    for (size_t i = 0; way & WIDENED && i < width; i++) r.wanted[i].type = widened(r.wanted[i].type);
    TRY(tarn_parquet_project(reader, r.wanted, width, TARN_MATCH_BY_NAME, &arena, &r.projection, err));
    /* A cursor may go on to the next row group after a failure. */
    for (size_t group = 0; group < about->row_group_count; group++)
        fuzz_check_outcome(read_group(&r, group), err);
    return TARN_OK;
}

static tarn_status run_statement(unsigned way, tarn_error *err) {
    SCOPED(fuzz_session_closep) tarn_session *session = fuzz_session_open(NULL);
    if (way == BY_INSPECT) return tarn_inspect(session, PATH, fuzz_receiver(), err);
    if (way == BY_VERIFY) return tarn_verify(session, PATH, fuzz_receiver(), err);
    const char *sql = way == BY_SQL ? "SELECT * FROM '" PATH "'"
                                    : "SELECT min(a), max(b), count(*) FROM (FROM '" PATH "') AS t (a, b)";
    return tarn_sql(session, sql, strlen(sql), NULL, fuzz_receiver(), err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size) return 0;
    tarn_budget budget = {.limit = FUZZ_MEMORY};
    tarn_error err = {0};
    unsigned way = data[0] % WAYS_TO_READ;
    memory_store_put(PATH, data + 1, size - 1);
    fuzz_check_outcome(way < WAYS_TO_DECODE ? decode(way, &budget, &err) : run_statement(way, &err), &err);
    fuzz_check_all_freed(&budget);
    memory_store_reset(NULL);
    return 0;
}

static tarn_status write_batch(void *writer, const tarn_batch *batch, tarn_error *err) {
    return tarn_parquet_writer_write(writer, batch, err);
}

/* Writes the rows of the store's file again with other options, and a Bloom filter on its first leaf. */
static tarn_status rewrite(tarn_parquet_write_options options, tarn_buffer *out, tarn_error *err) {
    tarn_env env = {out->budget};
    SCOPED(tarn_file_closep) tarn_file *file = NULL;
    SCOPED(tarn_parquet_freep) tarn_parquet_reader *reader = NULL;
    SCOPED(tarn_output_closep) tarn_output *output = NULL;
    SCOPED(tarn_parquet_layout_freep) tarn_parquet_layout *layout = NULL;
    SCOPED(tarn_parquet_writer_freep) tarn_parquet_writer *writer = NULL;
    TRY(memory_store()->ops->open(memory_store(), PATH, &file, err));
    TRY(tarn_parquet_open(file, env.budget, &reader, err));
    options.bloom_columns = &tarn_parquet_metadata_of(reader)->leaves->path;
    TRY(tarn_parquet_layout_new(&env, tarn_parquet_metadata_of(reader)->schema, &options, &layout, err));
    TRY(tarn_memory_output_new("seed", out, &output, err));
    TRY(tarn_parquet_writer_new(layout, output, &writer, err));
    TRY(tarn_parquet_read_all(&env, file, NULL, write_batch, writer, err));
    if (options.plain_encodings) /* old Spark's files have another calendar */
        TRY(tarn_parquet_writer_add_metadata(writer, "org.apache.spark.version", "2.4.8", err));
    return tarn_parquet_writer_finish(writer, NULL, err);
}

void fuzz_make_seeds(void) {
    static const tarn_parquet_write_options choices[] = {
        {"none"},
        {"none", .pages_v2 = true, .page_rows = 16},
        {"none", .plain_encodings = true, .group_rows = 32, .page_rows = 16, .bloom_count = 1},
        {"snappy", .pages_v2 = true},
        {"snappy"},
        {"zstd"},
        {"lz4"},
        {"gzip"},
        {"brotli"},
    };
    SCOPED(fuzz_session_closep) tarn_session *session = fuzz_session_open(NULL);
    tarn_budget budget = {.limit = FUZZ_MEMORY};
    tarn_error err;
    unsigned way = 0;
    for (const char *const *query = fuzz_sample_queries; *query; query++) {
        fuzz_prepare(session, *query, PATH);
        for (size_t i = 0; i < COUNT_OF(choices); i++) {
            SCOPED(tarn_buffer_done) tarn_buffer file = {.budget = &budget};
            FUZZ_MUST(rewrite(choices[i], &file, &err));
            fuzz_add_seed((char[]){(char)(WAYS_TO_READ + way++ % WAYS_TO_READ), '\0'}, file.data, file.size);
            /* Under another writer's name, a file need not have seals. */
            for (char *name; (name = memmem(file.data, file.size, "tarn version", 12));) *name = 'b';
            fuzz_add_seed((char[]){(char)(WAYS_TO_READ + (way + FILTERED) % WAYS_TO_READ), '\0'}, file.data,
                          file.size);
        }
    }
}
