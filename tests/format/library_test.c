#include <errno.h>

#include "support/fixture.h"
#include "tarn/parquet.h"

enum { ROWS = 9000, GROUP_ROWS = 1000 };

static test_fixture fixture;
static tarn_error err;
static const char *path;

static const tarn_column_info tag = {.kind = TARN_KIND_STRING};
static const tarn_column_info columns[] = {
    {"id", TARN_KIND_INT64, .required = true},
    {"tags", TARN_KIND_LIST, .child_count = 1, .children = &tag},
};
static const tarn_bytes words[] = {{"red", 3}, {"a rather long shade of green", 28}, {"", 0}};
static const tarn_values word_values = {COUNT_OF(words), words};
static int64_t ids[ROWS];
static tarn_span spans[ROWS];
static uint8_t nulls[ROWS];
static const tarn_values values[] = {{ROWS, ids}, {ROWS, spans, nulls, &word_values}};

static tarn_status write_sample(const tarn_target *target) {
    tarn_writer *writer = NULL;
    TRY(tarn_writer_open(target, columns, COUNT_OF(columns),
                         &(tarn_write_options){{2}, .row_group_rows = GROUP_ROWS}, &writer, &err));
    tarn_status status = tarn_writer_write(writer, values, &err);
    if (!status) status = tarn_writer_add_metadata(writer, "origin", "a test", &err);
    if (!status) status = tarn_writer_finish(writer, &err);
    if (status) cr_assert_eq(tarn_writer_finish(writer, &(tarn_error){0}), TARN_INVALID);
    tarn_writer_close(writer);
    return status;
}

static void set_up(void) {
    test_fixture_init(&fixture, 1);
    for (uint32_t row = 0; row < ROWS; row++) {
        ids[row] = row;
        spans[row] = (tarn_span){row % 2, row % 3};
        nulls[row] = row % 5 == 0;
    }
    path = test_path(&fixture, "sample.parquet");
    ASSERT_OK(write_sample(&(tarn_target){path}));
}

static void tear_down(void) {
    test_fixture_done(&fixture);
}

TestSuite(library, .init = set_up, .fini = tear_down);

static bool tags_are_right(const tarn_values *tags, size_t row, size_t id) {
    if (tags->nulls && tags->nulls[row]) return nulls[id];
    tarn_span span = ((const tarn_span *)tags->data)[row];
    bool is_right = !nulls[id] && span.length == spans[id].length;
    for (size_t i = 0; is_right && i < span.length; i++) {
        tarn_bytes got = ((const tarn_bytes *)tags->children->data)[span.offset + i],
                   wanted = words[spans[id].offset + i];
        is_right = got.length == wanted.length && memcmp(got.data, wanted.data, got.length) == 0;
    }
    return is_right;
}

/* Scans the ids from 2500 up to 7000, after closing the reader. */
static void assert_scans(tarn_reader *reader) {
    const tarn_filter filters[] = {{"id", TARN_GREATER_OR_EQUAL, "2500"}, {"ID", TARN_LESS, "7000"}};
    tarn_scan *scan;
    ASSERT_OK(
        tarn_scan_open(reader, &(tarn_read_options){.filters = filters, .filter_count = 2}, &scan, &err));
    tarn_reader_close(reader);
    size_t next = 2500, rows;
    do {
        tarn_values id, tags;
        ASSERT_OK(tarn_scan_next(scan, &rows, &err));
        ASSERT_OK(tarn_scan_column(scan, 1, &tags, &err));
        ASSERT_OK(tarn_scan_column(scan, 0, &id, &err));
        for (size_t row = 0; row < rows; row++, next++)
            if (((const int64_t *)id.data)[row] != (int64_t)next || !tags_are_right(&tags, row, next))
                cr_assert_fail("row %zu", next);
    } while (rows);
    cr_assert_eq(next, 7000);
    tarn_scan_close(scan);
}

Test(library, a_path_gives_back_columns_metadata_and_filtered_rows) {
    tarn_reader *reader;
    size_t count;
    ASSERT_OK(tarn_reader_open(path, NULL, &reader, &err));
    const tarn_column_info *found = tarn_reader_columns(reader, &count);
    cr_assert_eq(count, 2);
    cr_assert(found[0].required && found[1].children[0].kind == TARN_KIND_STRING);
    cr_assert_eq(tarn_reader_rows(reader), ROWS);
    cr_assert_str_eq(tarn_reader_metadata(reader, "origin"), "a test");
    ASSERT_OK(tarn_reader_verify(reader, &err));
    assert_scans(reader);
}

static int append_bytes(void *buffer, const void *bytes, size_t size) {
    return tarn_buffer_append(buffer, bytes, size, &(tarn_error){0}) ? ENOSPC : 0;
}

static int read_bytes(void *buffer, uint64_t offset, void *into, size_t size) {
    if (!buffer) return EIO;
    memcpy(into, ((const tarn_buffer *)buffer)->data + offset, size);
    return 0;
}

Test(library, buffers_and_callbacks_stand_in_for_paths) {
    SCOPED(tarn_buffer_done)
    tarn_buffer bytes = {.budget = &fixture.budget}, full = {.budget = &(tarn_budget){0}};
    ASSERT_OK(write_sample(&(tarn_target){.write = append_bytes, .context = &bytes}));
    tarn_reader *reader;
    ASSERT_OK(tarn_reader_open_memory(bytes.data, bytes.size, NULL, &reader, &err));
    assert_scans(reader);
    ASSERT_OK(
        tarn_reader_open_input(&(tarn_input){"mine", bytes.size, read_bytes, &bytes}, NULL, &reader, &err));
    assert_scans(reader);

    ASSERT_FAILS(tarn_reader_open_input(&(tarn_input){"mine", bytes.size, read_bytes}, NULL, &reader, &err),
                 TARN_IO, "mine");
    ASSERT_FAILS(write_sample(&(tarn_target){.write = append_bytes, .context = &full}), TARN_IO,
                 strerror(ENOSPC));
}

Test(library, wrong_values_are_refused_and_leave_the_old_file) {
    ids[0] = -1;
    spans[ROWS - 1] = (tarn_span){2, 2};
    ASSERT_FAILS(write_sample(&(tarn_target){path}), TARN_INVALID, "`tags`");
    cr_assert_eq(test_count_files(&fixture), 1);

    tarn_reader *reader;
    tarn_scan *scan;
    ASSERT_OK(tarn_reader_open(path, NULL, &reader, &err));
    tarn_read_options options = {.filters = &(tarn_filter){"id", TARN_LESS, "zero"}, .filter_count = 1};
    ASSERT_FAILS(tarn_scan_open(reader, &options, &scan, &err), TARN_INVALID, "zero");
    options = (tarn_read_options){(const char *const[]){"missing"}, 1};
    ASSERT_FAILS(tarn_scan_open(reader, &options, &scan, &err), TARN_INVALID, "missing");
    assert_scans(reader);
}

/* Streams the sample into another file, with a memory limit on one of the two sides. */
static tarn_status copy_by_arrow(const char *to, size_t reading_memory, size_t writing_memory) {
    tarn_reader *reader;
    struct ArrowArrayStream stream;
    TRY(tarn_reader_open(path, &(tarn_resources){3, reading_memory}, &reader, &err));
    tarn_status status = tarn_reader_stream(reader, NULL, &stream, &err);
    tarn_reader_close(reader);
    TRY(status);

    struct ArrowSchema schema;
    tarn_writer *writer = NULL;
    cr_assert_eq(stream.get_schema(&stream, &schema), 0);
    tarn_write_options options = {{3, writing_memory}, .row_group_rows = 700};
    status = tarn_writer_open_arrow(&(tarn_target){to}, &schema, &options, &writer, &err);
    if (!status) status = tarn_writer_write_stream(writer, &stream, &err);
    if (!status) status = tarn_writer_finish(writer, &err);
    tarn_writer_close(writer);
    schema.release(&schema);
    stream.release(&stream);
    return status;
}

Test(library, streams_keep_their_order_or_fail_cleanly_under_any_memory_limit) {
    const char *copy = test_path(&fixture, "copy.parquet");
    for (int limits_reader = 0; limits_reader < 2; limits_reader++) {
        size_t limit = 1000;
        for (; copy_by_arrow(copy, limits_reader ? limit : 0, limits_reader ? 0 : limit);
             limit += limit / 8) {
            cr_assert_not_null(strstr(err.message, "memory"), "%s", err.message);
            cr_assert_eq(test_count_files(&fixture), 1);
            cr_assert_lt(limit, 16 << 20);
        }
        tarn_reader *reader;
        ASSERT_OK(tarn_reader_open(copy, NULL, &reader, &err));
        assert_scans(reader);
        ASSERT_OK(fixture.env.store->ops->remove(fixture.env.store, copy, &err));
    }
}
