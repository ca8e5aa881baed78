#include "arrow/export.h"
#include "arrow/import.h"
#include "core/random.h"
#include "io/memory_file.h"
#include "parquet/write/copy.h"
#include "support/fixture.h"
#include "support/random_data.h"

static test_fixture fixture;
static tarn_error err;
static uint64_t seed;
static const tarn_type *schema;
static tarn_rows rows;
static tarn_batch expected;

/* A file being written to memory. */
typedef struct {
    tarn_buffer bytes;
    tarn_output *output;
    tarn_parquet_layout *layout;
    tarn_parquet_writer *writer;
    tarn_parquet_summary summary;
} writing;

static void set_up(void) {
    test_fixture_init(&fixture, 3);
}

static void tear_down(void) {
    tarn_rows_done(&rows);
    test_fixture_done(&fixture);
}

TestSuite(writer, .init = set_up, .fini = tear_down);

static size_t below(size_t limit) {
    return tarn_random_next(&seed) % limit;
}

static void start_rows(const tarn_type *type) {
    schema = type;
    tarn_rows_done(&rows);
    ASSERT_OK(tarn_rows_init_schema(&rows, schema, &fixture.own_budget, &err));
}

/* In two parts, so that columns change their character midway. */
static void make_random_rows(size_t most) {
    start_rows(test_random_schema(&seed, &fixture.arena));
    for (int part = 0; part < 2; part++) test_random_rows(&seed, schema, &rows, 1 + below(most / 2));
    expected = tarn_rows_batch(&rows);
}

static void make_column(tarn_field field, const tarn_value *values, size_t count) {
    start_rows(tarn_type_nested(&fixture.arena, TARN_STRUCT, &field, 1));
    for (size_t i = 0; i < count; i++) ASSERT_OK(tarn_column_append_value(rows.columns, &values[i], &err));
    rows.rows = count;
    expected = tarn_rows_batch(&rows);
}

static void writing_done(writing *w) {
    tarn_parquet_writer_free(w->writer);
    tarn_parquet_layout_free(w->layout);
    tarn_output_closep(&w->output);
    tarn_buffer_done(&w->bytes);
}

static tarn_status start_writing(writing *w, const tarn_parquet_write_options *options) {
    w->bytes.budget = &fixture.budget;
    TRY(tarn_memory_output_new("sample.parquet", &w->bytes, &w->output, &err));
    TRY(tarn_parquet_layout_new(&fixture.env, schema, options, &w->layout, &err));
    return tarn_parquet_writer_new(w->layout, w->output, &w->writer, &err);
}

static tarn_status write_at_once(writing *w, const tarn_parquet_write_options *options) {
    TRY(start_writing(w, options));
    TRY(tarn_parquet_writer_write(w->writer, &expected, &err));
    return tarn_parquet_writer_finish(w->writer, &w->summary, &err);
}

static tarn_file *open_written(const writing *w) {
    tarn_file *file;
    ASSERT_OK(tarn_memory_file_new(&fixture.own_budget, "sample.parquet", w->bytes.data, w->bytes.size, &file,
                                   &err));
    return file;
}

static tarn_status compare_batch(void *position, const tarn_batch *batch, UNUSED tarn_error *error) {
    test_assert_rows_equal(batch, &expected, *(size_t *)position);
    *(size_t *)position += batch->rows;
    return TARN_OK;
}

static void assert_reads_back(const writing *w) {
    SCOPED(tarn_file_closep) tarn_file *file = open_written(w);
    size_t position = 0;
    ASSERT_OK(tarn_parquet_read_all(&fixture.env, file, NULL, compare_batch, &position, &err));
    cr_assert_eq(position, expected.rows);
    ASSERT_OK(tarn_parquet_verify(&fixture.env, file, &err));
}

static void assert_summary_is_true(const tarn_parquet_leaf_summary *leaf) {
    const tarn_vector *v = &expected.columns[leaf->path[0]];
    for (size_t depth = 1; depth < leaf->depth; depth++) v = &v->children[leaf->path[depth]];
    const tarn_bounds *bounds = &leaf->bounds;
    size_t nulls = 0, nans = 0, at_min = 0, at_max = 0;
    for (size_t row = 0; row < expected.rows; row++) {
        tarn_value value = tarn_vector_get(v, row);
        bool is_nan = !value.is_null && tarn_type_is_floating(v->type) && isnan(value.real);
        nulls += value.is_null;
        nans += is_nan;
        if (value.is_null || is_nan) continue;
        int from_min = bounds->has_min ? tarn_value_compare(v->type, &value, &bounds->min) : 1;
        int from_max = bounds->has_max ? tarn_value_compare(v->type, &value, &bounds->max) : -1;
        if (from_min < 0 || from_max > 0) cr_assert_fail("row %zu lies outside the bounds", row);
        at_min += !from_min;
        at_max += !from_max;
    }
    cr_assert_eq(bounds->null_count, nulls);
    cr_assert_eq(bounds->nan_count, nans);
    if (bounds->exact) cr_assert(at_min && at_max);
}

static void assert_file_is_true(const writing *w) {
    assert_reads_back(w);
    cr_assert_eq(w->summary.rows, expected.rows);
    cr_assert_eq(w->summary.bytes, w->bytes.size);
    for (size_t i = 0; i < w->summary.leaf_count; i++) assert_summary_is_true(&w->summary.leaves[i]);
}

static tarn_parquet_write_options random_options(void) {
    static const char *const codecs[] = {"snappy", "zstd", "lz4", "none"};
    tarn_parquet_write_options options = {.codec = codecs[below(COUNT_OF(codecs))]};
    options.group_rows = below(3) * 2500;
    options.page_rows = below(3) * 600;
    options.page_bytes = below(2) * 3000;
    options.plain_encodings = !below(4);
    options.pages_v2 = !below(3);
    return options;
}

/* The same rows, with some columns as codes into all of the expected ones. */
static tarn_batch slice_in_any_shape(size_t first, size_t count, const uint64_t *dictionary_ids) {
    tarn_batch batch;
    ASSERT_OK(tarn_batch_slice(&fixture.arena, &expected, first, count, &batch, &err));
    uint32_t *codes = tarn_arena_raw(&fixture.arena, count, sizeof *codes);
    for (size_t i = 0; i < count; i++) codes[i] = (uint32_t)(first + i);
    for (tarn_vector *v = batch.columns; v < batch.columns + batch.column_count; v++) {
        if (count == 1) v->shape = TARN_CONSTANT;
        if (below(2)) continue;
        *v = expected.columns[v - batch.columns];
        v->shape = TARN_DICTIONARY;
        v->codes = codes;
        v->dictionary_id = below(4) ? dictionary_ids[v - batch.columns] : 0;
    }
    return batch;
}

Test(writer, random_rows_of_any_shape_read_back_within_their_bounds) {
    for (uint64_t round = 0; round < 60; round++) {
        seed = round;
        fixture.env.isa = round % 2 ? TARN_ISA_PORTABLE : tarn_isa_detect();
        make_random_rows(round % 3 ? 12000 : 40);
        uint64_t *ids = tarn_arena_raw(&fixture.arena, expected.column_count, sizeof *ids);
        for (size_t i = 0; i < expected.column_count; i++) ids[i] = tarn_new_dictionary_id();
        SCOPED(writing_done) writing w = {0};
        tarn_parquet_write_options options = random_options();
        ASSERT_OK(start_writing(&w, &options));
        for (size_t first = 0, count; first < expected.rows; first += count) {
            count = 1 + below(below(3) ? MIN(expected.rows - first, 5000) : 1);
            tarn_batch batch = slice_in_any_shape(first, count, ids);
            ASSERT_OK(tarn_parquet_writer_write(w.writer, &batch, &err));
        }
        ASSERT_OK(tarn_parquet_writer_finish(w.writer, &w.summary, &err));
        assert_file_is_true(&w);
    }
}

static tarn_status copy_groups(const writing *from, writing *to, const tarn_parquet_write_options *options) {
    SCOPED(tarn_file_closep) tarn_file *file = open_written(from);
    SCOPED(tarn_parquet_freep) tarn_parquet_reader *reader = NULL;
    TRY(tarn_parquet_open(file, &fixture.budget, &reader, &err));
    TRY(start_writing(to, options));
    for (size_t group = 0; group < tarn_parquet_metadata_of(reader)->row_group_count; group++) {
        if (!tarn_parquet_can_copy(to->layout, reader, group)) return TARN_UNSUPPORTED;
        TRY(tarn_parquet_writer_copy_group(to->writer, file, reader, group, &err));
    }
    return tarn_parquet_writer_finish(to->writer, &to->summary, &err);
}

Test(writer, copied_row_groups_keep_their_rows_and_bounds) {
    for (uint64_t round = 100; round < 115; round++) {
        seed = round;
        make_random_rows(6000);
        tarn_parquet_write_options options = random_options();
        options.bloom_columns = (const char *const[]){"f0"};
        options.bloom_count = !tarn_type_is_nested(schema->fields[0].type);
        SCOPED(writing_done) writing source = {0}, copy = {0}, other = {0};
        ASSERT_OK(write_at_once(&source, &options));
        ASSERT_OK(copy_groups(&source, &copy, &options));
        assert_file_is_true(&copy);
        options.codec = "gzip";
        cr_assert_eq(copy_groups(&source, &other, &options), TARN_UNSUPPORTED);
    }
}

static uint32_t encodings_of(const writing *w) {
    SCOPED(tarn_file_closep) tarn_file *file = open_written(w);
    SCOPED(tarn_parquet_freep) tarn_parquet_reader *reader = NULL;
    tarn_parquet_chunk chunk;
    ASSERT_OK(tarn_parquet_open(file, &fixture.budget, &reader, &err));
    ASSERT_OK(tarn_parquet_chunk_of(reader, 0, 0, &chunk, &err));
    return chunk.encodings;
}

Test(writer, encodings_follow_the_data_and_sketches_count_it) {
    enum {
        ROWS = 200000,
        CODES = 1 << TARN_ENCODING_RLE_DICTIONARY,
        DELTAS = 1 << TARN_ENCODING_DELTA_BINARY_PACKED,
        LENGTHS = 1 << TARN_ENCODING_DELTA_LENGTH_BYTE_ARRAY
    };
    static const struct {
        tarn_type_id id;
        size_t repeating_rows; /* of 50 values; the rest are all different */
        uint32_t encodings;
    } cases[] = {
        {TARN_BIGINT, ROWS, CODES}, {TARN_BIGINT, 0, DELTAS},  {TARN_BIGINT, 20000, CODES | DELTAS},
        {TARN_STRING, ROWS, CODES}, {TARN_STRING, 0, LENGTHS}, {TARN_STRING, 20000, CODES | LENGTHS}};
    tarn_value *values = tarn_arena_alloc(&fixture.arena, ROWS, sizeof *values);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t row = 0; row < ROWS; row++) {
            uint64_t number = row < cases[i].repeating_rows ? below(50) << 40 : row + 1;
            values[row].integer = number;
            if (cases[i].id == TARN_STRING) values[row].text = tarn_string_of(&number, sizeof number);
        }
        make_column((tarn_field){"c", tarn_type_of(cases[i].id == TARN_STRING ? TARN_BINARY : cases[i].id)},
                    values, ROWS);
        SCOPED(writing_done) writing w = {0};
        ASSERT_OK(write_at_once(&w, NULL));
        assert_reads_back(&w);
        cr_assert_eq(encodings_of(&w) & (CODES | DELTAS | LENGTHS), cases[i].encodings, "case %zu", i);
        double distinct = (double)(ROWS - cases[i].repeating_rows) + (cases[i].repeating_rows ? 50 : 0);
        cr_assert_float_eq(w.summary.leaves[0].distinct / distinct, 1, 0.2, "case %zu", i);
    }
}

Test(writer, a_long_bound_is_cut_between_characters_and_raised) {
    char text[71];
    memset(text, 'a', sizeof text);
    /* U+00BF cannot be raised within its last byte, and the euro sign lies across the cut. */
    memcpy(text + 60, "\xc2\xbf\xe2\x82\xac", 5);
    make_column((tarn_field){"c", tarn_type_of(TARN_STRING)},
                &(tarn_value){.text = tarn_string_of(text, sizeof text)}, 1);
    SCOPED(writing_done) writing w = {0};
    ASSERT_OK(write_at_once(&w, NULL));
    const tarn_bounds *bounds = &w.summary.leaves[0].bounds;
    cr_assert_not(bounds->exact);
    cr_assert_eq(bounds->min.text.length, 62);
    cr_assert_eq(bounds->max.text.length, 60);
    cr_assert_eq(tarn_string_data(&bounds->max.text)[59], 'b');
}

Test(writer, a_required_column_refuses_a_null) {
    make_column((tarn_field){"amount", tarn_type_of(TARN_INT), .not_null = true},
                &(tarn_value){.is_null = true}, 1);
    SCOPED(writing_done) writing w = {0};
    ASSERT_FAILS(write_at_once(&w, NULL), TARN_INVALID, "`amount` may not be null");
}

/* Exports the expected rows in two batches, and imports them again. */
static tarn_status pass_through_arrow(tarn_arena *arena, tarn_arrow_builder **builder) {
    SCOPED(tarn_arrow_schema_done) struct ArrowSchema arrow_schema = {0};
    SCOPED(tarn_arrow_array_done) struct ArrowArray array = {0};
    TRY(tarn_arrow_export_schema(schema, &arrow_schema, &err));
    TRY(tarn_arrow_builder_new(&fixture.budget, schema, builder, &err));
    size_t split = expected.rows / 3;
    const uint64_t no_ids[8] = {0};
    tarn_batch head = slice_in_any_shape(0, split, no_ids),
               tail = slice_in_any_shape(split, expected.rows - split, no_ids);
    TRY(tarn_arrow_builder_append(*builder, &head, &err));
    TRY(tarn_arrow_builder_expect(*builder, expected.rows * 2 / 3, &err));
    TRY(tarn_arrow_builder_append(*builder, &tail, &err));
    TRY(tarn_arrow_builder_finish(*builder, &array, &err));

    const tarn_arrow_form *form;
    const tarn_arrow_source *source;
    tarn_batch batch;
    TRY(tarn_arrow_import_schema(arena, &arrow_schema, &form, &err));
    cr_assert(tarn_type_equal(tarn_arrow_form_type(form), schema));
    TRY(tarn_arrow_import_array(arena, form, &array, &source, &err));
    TRY(tarn_arrow_import_rows(arena, source, 1, expected.rows - 1, split % 2, &batch, &err));
    test_assert_rows_equal(&batch, &expected, 1);
    return TARN_OK;
}

static tarn_status round_trip_arrow(void) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = &fixture.budget};
    tarn_arrow_builder *builder = NULL;
    tarn_status status = pass_through_arrow(&arena, &builder);
    tarn_arrow_builder_free(builder);
    return status;
}

Test(writer, random_rows_pass_through_arrow_unchanged) {
    for (uint64_t round = 200; round < 260; round++) {
        seed = round;
        make_random_rows(600);
        ASSERT_OK(round_trip_arrow());
    }
}

static tarn_status write_copy_and_export(void) {
    tarn_parquet_write_options options = {.group_rows = 30, .page_rows = 20};
    SCOPED(writing_done) writing source = {0}, copy = {0};
    TRY(write_at_once(&source, &options));
    TRY(copy_groups(&source, &copy, &options));
    return round_trip_arrow();
}

Test(writer, survives_every_failed_allocation) {
    for (uint64_t round = 300; round < 304; round++) {
        seed = round;
        make_random_rows(100);
        for (long n = 1;; n++) {
            fixture.budget = (tarn_budget){.limit = fixture.own_budget.limit, .fail_at = n};
            tarn_status status = write_copy_and_export();
            cr_assert_eq(fixture.budget.used, 0, "a leak when allocation %ld fails", n);
            cr_assert_eq(status, fixture.budget.refused ? TARN_NO_MEMORY : TARN_OK, "allocation %ld", n);
            if (!fixture.budget.refused) break;
        }
    }
}
