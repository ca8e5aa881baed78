/* Forms that only old writers produce, in files put together from the specification. */
#include "io/memory_file.h"
#include "parquet/reader.h"
#include "parquet/thrift.h"
#include "support/fixture.h"
#include "text/row_writer.h"

static test_fixture fixture;
static tarn_error err;
static tarn_buffer bytes, text;

static void set_up(void) {
    test_fixture_init(&fixture, 1);
    bytes.budget = text.budget = &fixture.budget;
}

static void tear_down(void) {
    tarn_buffer_done(&bytes);
    tarn_buffer_done(&text);
    test_fixture_done(&fixture);
}

TestSuite(legacy, .init = set_up, .fini = tear_down);

static void write_page(tarn_thrift_writer *w, int32_t values, const uint8_t *body, int32_t size) {
    tarn_thrift_begin_struct(w, TARN_THRIFT_BARE);
    tarn_thrift_write_i32(w, 1, TARN_PAGE_DATA);
    tarn_thrift_write_i32(w, 2, size);
    tarn_thrift_write_i32(w, 3, size);
    tarn_thrift_begin_struct(w, 5);
    const int32_t details[] = {values, TARN_ENCODING_PLAIN, TARN_ENCODING_BIT_PACKED,
                               TARN_ENCODING_BIT_PACKED};
    for (int32_t i = 0; i < 4; i++) tarn_thrift_write_i32(w, i + 1, details[i]);
    tarn_thrift_end_struct(w);
    tarn_thrift_end_struct(w);
    ASSERT_OK(tarn_buffer_append(w->out, body, (size_t)size, &err));
}

/* optional group numbers (LIST) { repeated group <name> { required int32 n; } } */
static void write_schema(tarn_thrift_writer *w, const char *name) {
    const char *const names[] = {"root", "numbers", name, "n"};
    const tarn_repetition repetitions[] = {TARN_REQUIRED, TARN_OPTIONAL, TARN_REPEATED, TARN_REQUIRED};
    tarn_thrift_write_list(w, 2, TARN_THRIFT_STRUCT, 4);
    for (size_t i = 0; i < 4; i++) {
        tarn_thrift_begin_struct(w, TARN_THRIFT_BARE);
        if (i == 3) tarn_thrift_write_i32(w, 1, TARN_PHYSICAL_INT32);
        tarn_thrift_write_i32(w, 3, repetitions[i]);
        tarn_thrift_write_text(w, 4, names[i]);
        if (i < 3) tarn_thrift_write_i32(w, 5, 1);
        if (i == 1) tarn_thrift_write_i32(w, 6, TARN_CONVERTED_LIST);
        tarn_thrift_end_struct(w);
    }
}

static void write_row_group(tarn_thrift_writer *w, int64_t rows, int64_t pages_end) {
    tarn_thrift_write_list(w, 4, TARN_THRIFT_STRUCT, 1);
    tarn_thrift_begin_struct(w, TARN_THRIFT_BARE);
    tarn_thrift_write_list(w, 1, TARN_THRIFT_STRUCT, 1);
    tarn_thrift_begin_struct(w, TARN_THRIFT_BARE);
    tarn_thrift_begin_struct(w, 3);
    tarn_thrift_write_i64(w, 5, 6);
    tarn_thrift_write_i64(w, 7, pages_end - 4);
    tarn_thrift_write_i64(w, 9, 4);
    tarn_thrift_end_struct(w);
    tarn_thrift_end_struct(w);
    tarn_thrift_write_i64(w, 3, rows);
    tarn_thrift_end_struct(w);
}

static tarn_status print_rows(UNUSED void *context, const tarn_batch *batch, tarn_error *error) {
    tarn_field field = {"l", batch->columns[0].type};
    tarn_type schema = {.id = TARN_STRUCT, .field_count = 1, .fields = &field};
    return tarn_row_writer_add(&(tarn_row_writer){TARN_ROWS_JSON_LINES, &schema}, batch, &text, error);
}

/* The rows are null, [1, 2, 3], [] and [4]; the second runs on into the next page. */
static tarn_status read_lists(const char *repeated_name, int64_t claimed_rows) {
    tarn_thrift_writer w = {.out = &bytes, .err = &err};
    bytes.size = text.size = 0;
    TRY(tarn_buffer_append_text(&bytes, TARN_PARQUET_MAGIC, &err));
    write_page(&w, 3, (const uint8_t[]){0x20, 0x28, 1, 0, 0, 0, 2, 0, 0, 0}, 10);
    write_page(&w, 3, (const uint8_t[]){0x80, 0x98, 3, 0, 0, 0, 4, 0, 0, 0}, 10);
    size_t pages_end = bytes.size;
    tarn_thrift_begin_struct(&w, TARN_THRIFT_BARE);
    write_schema(&w, repeated_name);
    write_row_group(&w, claimed_rows, (int64_t)pages_end);
    tarn_thrift_end_struct(&w);
    uint32_t footer_size = (uint32_t)(bytes.size - pages_end);
    TRY(w.status);
    TRY(tarn_buffer_append(&bytes, &footer_size, sizeof footer_size, &err));
    TRY(tarn_buffer_append_text(&bytes, TARN_PARQUET_MAGIC, &err));
    SCOPED(tarn_file_closep) tarn_file *file = NULL;
    TRY(tarn_memory_file_new(&fixture.budget, "old.parquet", bytes.data, bytes.size, &file, &err));
    TRY(tarn_parquet_read_all(&fixture.env, file, NULL, print_rows, NULL, &err));
    return tarn_buffer_append(&text, "", 1, &err);
}

Test(legacy, bit_packed_levels_and_a_row_across_pages) {
    ASSERT_OK(read_lists("list", 4));
    cr_assert_str_eq((char *)text.data, "{\"l\":null}\n{\"l\":[1,2,3]}\n{\"l\":[]}\n{\"l\":[4]}\n");
    ASSERT_FAILS(read_lists("list", 5), TARN_CORRUPT,
                 "page 1; in column `numbers.list.n`, row group 0 of old.parquet");
}

Test(legacy, some_names_make_the_repeated_group_the_element) {
    const char *const names[] = {"array", "numbers_tuple"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ASSERT_OK(read_lists(names[i], 4));
        cr_assert_not_null(strstr((char *)text.data, "{\"l\":[{\"n\":4}]}"), "%s", text.data);
    }
}
