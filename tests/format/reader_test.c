#include "core/column.h"
#include "core/random.h"
#include "io/memory_file.h"
#include "parquet/reader.h"
#include "parquet/write/writer.h"
#include "support/fixture.h"

static test_fixture fixture;
static tarn_error err;
static uint64_t seed;
static const tarn_type *schema;
static tarn_rows written;
static tarn_buffer bytes;
static tarn_file *file;

enum { ID, SMALL, REAL, MONEY, WORD, TEXT, FLAG, FLAT_COUNT, LIST = FLAT_COUNT, RECORD, COLUMN_COUNT };

static void set_up(void) {
    test_fixture_init(&fixture, 1);
    tarn_arena *arena = &fixture.arena;
    const tarn_type *string = tarn_type_of(TARN_STRING), *integer = tarn_type_of(TARN_INT);
    tarn_field inner[] = {{"number", integer}, {"words", tarn_type_array(arena, string)}};
    tarn_field fields[COLUMN_COUNT] = {
        {"id", tarn_type_of(TARN_BIGINT)},
        {"small", tarn_type_of(TARN_SMALLINT)},
        {"real", tarn_type_of(TARN_FLOAT)},
        {"money", tarn_type_decimal(25, 2)},
        {"word", string},
        {"text", string},
        {"flag", tarn_type_of(TARN_BOOLEAN)},
        {"list", tarn_type_array(arena, tarn_type_array(arena, integer))},
        {"record", tarn_type_nested(arena, TARN_STRUCT, inner, COUNT_OF(inner))}};
    schema = tarn_type_nested(arena, TARN_STRUCT, fields, COLUMN_COUNT);
    bytes.budget = &fixture.own_budget;
    ASSERT_OK(tarn_rows_init_schema(&written, schema, &fixture.own_budget, &err));
}

static void tear_down(void) {
    tarn_file_closep(&file);
    tarn_buffer_done(&bytes);
    tarn_rows_done(&written);
    test_fixture_done(&fixture);
}

TestSuite(reader, .init = set_up, .fini = tear_down);

static size_t below(size_t limit) {
    return tarn_random_next(&seed) % limit;
}

/* Values drift with the row, so that bounds can prune. */
static tarn_value value_near(const tarn_type *type, size_t row, bool is_long) {
    int64_t number = (int64_t)(row / 40 + below(6)) * 2 - 100;
    if (type->id == TARN_BOOLEAN) return (tarn_value){.integer = row / 700 % 2};
    if (type->id == TARN_FLOAT)
        return (tarn_value){.real = !below(900) ? NAN : !below(300) ? -0.0 : (double)number / 2};
    if (type->id != TARN_STRING)
        return (tarn_value){.integer = type->id == TARN_BIGINT ? (int64_t)row * 3 : number};
    const char *text =
        is_long ? tarn_arena_printf(&fixture.arena, "%05zu is a row with much text, %zu", row, below(1000))
                : tarn_arena_printf(&fixture.arena, "w%" PRId64, number);
    return (tarn_value){.text = tarn_string_of(text, strlen(text))};
}

static void append_row(tarn_column *column, size_t row, bool is_long) {
    const tarn_type *type = column->type;
    size_t stretch = (row / 500 + type->id) % 6; /* all null, partly null, or without nulls */
    if (type->id != TARN_BIGINT &&
        (stretch == 0 || ((stretch < 3 || tarn_type_is_nested(type)) && !below(5)))) {
        ASSERT_OK(tarn_column_append_nulls(column, 1, &err));
    } else if (tarn_type_is_nested(type)) {
        for (size_t length = type->id == TARN_STRUCT ? 1 : below(4); length; length--)
            for (size_t i = 0; i < type->field_count; i++) append_row(&column->children[i], row, true);
        ASSERT_OK(tarn_column_end_nested(column, &err));
    } else {
        tarn_value value = value_near(type, row, is_long);
        ASSERT_OK(tarn_column_append_value(column, &value, &err));
    }
}

static void open_bytes(size_t size) {
    tarn_file_closep(&file);
    ASSERT_OK(tarn_memory_file_new(&fixture.own_budget, "sample.parquet", bytes.data, size, &file, &err));
}

static void write_sample(size_t rows, tarn_parquet_write_options options) {
    options.bloom_columns = (const char *const[]){"id", "small", "real", "money", "text"};
    options.bloom_count = 5;
    tarn_rows_clear(&written);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        for (size_t row = 0; row < rows; row++) append_row(&written.columns[i], row, i == TEXT);
    written.rows = rows;
    tarn_batch batch = tarn_rows_batch(&written);
    bytes.size = 0;
    SCOPED(tarn_output_closep) tarn_output *output = NULL;
    SCOPED(tarn_parquet_layout_freep) tarn_parquet_layout *layout = NULL;
    SCOPED(tarn_parquet_writer_freep) tarn_parquet_writer *writer = NULL;
    ASSERT_OK(tarn_memory_output_new("sample.parquet", &bytes, &output, &err));
    ASSERT_OK(tarn_parquet_layout_new(&fixture.env, schema, &options, &layout, &err));
    ASSERT_OK(tarn_parquet_writer_new(layout, output, &writer, &err));
    ASSERT_OK(tarn_parquet_writer_write(writer, &batch, &err));
    ASSERT_OK(tarn_parquet_writer_finish(writer, NULL, &err));
    open_bytes(bytes.size);
}

typedef struct {
    tarn_parquet_reader *reader;
    tarn_parquet_cursor *cursor;
    tarn_arena arena;
    const tarn_parquet_projection *projection;
    size_t group; /* the next to start */
    tarn_parquet_window window;
} reading;

static void reading_done(reading *r) {
    tarn_parquet_cursor_free(r->cursor);
    tarn_parquet_free(r->reader);
    tarn_arena_done(&r->arena);
}

static tarn_status start_reading(reading *r, const tarn_field *wanted, size_t count) {
    r->arena.budget = &fixture.budget;
    TRY(tarn_parquet_open(file, &fixture.budget, &r->reader, &err));
    TRY(tarn_parquet_cursor_new(&fixture.env, &r->cursor, &err));
    return tarn_parquet_project(r->reader, wanted, count, TARN_MATCH_BY_NAME, &r->arena, &r->projection,
                                &err);
}

/* The window is empty at the end of the file. */
static tarn_status next_window(reading *r, const tarn_predicate *predicate) {
    for (;;) {
        if (r->group) TRY(tarn_parquet_cursor_next(r->cursor, &r->window, &err));
        if (r->window.rows || r->group == tarn_parquet_metadata_of(r->reader)->row_group_count)
            return TARN_OK;
        TRY(tarn_parquet_cursor_start(r->cursor, file, r->projection, r->group++, predicate, &err));
    }
}

/* Reads one row in `one_in` of the window, and compares them with what was written. */
static tarn_status check_column(reading *r, size_t column, size_t one_in) {
    uint32_t picks[TARN_BATCH_ROWS];
    size_t count = 0;
    for (uint32_t i = 0; i < r->window.rows; i++)
        if (!below(one_in)) picks[count++] = i;
    tarn_vector v, expected = tarn_column_vector(&written.columns[column]);
    TRY((below(2) ? tarn_parquet_cursor_read : tarn_parquet_cursor_read_codes)(
        r->cursor, column, one_in == 1 ? NULL : picks, count, &v, &err));
    for (size_t i = 0; i < count; i++)
        if (tarn_vector_compare(&v, i, &expected, r->window.first_row + picks[i]))
            cr_assert_fail("column %zu differs in row %" PRIu64, column, r->window.first_row + picks[i]);
    return TARN_OK;
}

Test(reader, any_selection_of_rows_and_columns_reads_as_written) {
    static const size_t densities[] = {1, 2, 30, 1500};
    for (size_t round = 0; round < 6; round++) {
        write_sample(9000, (tarn_parquet_write_options){.codec = round % 3 ? "snappy" : "none",
                                                        .group_rows = round == 5 ? 400 : 7000,
                                                        .page_rows = 50 + below(1200),
                                                        .plain_encodings = round % 2});
        for (size_t pass = 0; pass < 4; pass++) {
            fixture.env.isa = pass % 2 ? tarn_isa_detect() : TARN_ISA_PORTABLE;
            SCOPED(reading_done) reading r = {0};
            ASSERT_OK(start_reading(&r, schema->fields, COLUMN_COUNT));
            size_t rows = 0;
            for (; !next_window(&r, NULL) && r.window.rows; rows += r.window.rows)
                for (size_t column = 0; column < COLUMN_COUNT; column++)
                    if (below(4) >= pass)
                        ASSERT_OK(check_column(&r, column, densities[below(COUNT_OF(densities))]));
            cr_assert_eq(rows, written.rows);
        }
    }
}

static tarn_predicate random_predicate(int depth) {
    if (depth && below(2)) {
        tarn_predicate children[] = {random_predicate(depth - 1), random_predicate(depth - 1)};
        return (tarn_predicate){.kind = below(2) ? TARN_PREDICATE_AND : TARN_PREDICATE_OR,
                                .count = 2,
                                .children = tarn_arena_copy(&fixture.arena, children, 2, sizeof *children)};
    }
    static const uint32_t first_field = 0;
    tarn_predicate test = {.kind = TARN_PREDICATE_COMPARE + below(8) % 5,
                           .comparison = below(9) % 6,
                           .column = (uint32_t)below(FLAT_COUNT + 1),
                           .count = 1};
    test.type = schema->fields[test.column].type;
    if (test.column == FLAT_COUNT)
        test.column = RECORD, test.depth = 1, test.fields = &first_field, test.type = tarn_type_of(TARN_INT);
    tarn_value *values = tarn_arena_alloc(&fixture.arena, 2, sizeof *values);
    for (size_t i = 0; i < 2; i++) {
        tarn_vector column = tarn_column_vector(&written.columns[test.column]);
        size_t row = below(written.rows);
        values[i] = tarn_vector_get(test.depth ? column.children : &column, row);
        if (values[i].is_null || !below(4)) values[i] = value_near(test.type, row, test.column == TEXT);
    }
    if (test.type->id == TARN_FLOAT && !below(3)) values[0].real = below(2) ? NAN : 0;
    if (test.kind == TARN_PREDICATE_IN && tarn_value_compare(test.type, &values[0], &values[1]) < 0)
        test.count = 2;
    if (test.kind == TARN_PREDICATE_STARTS_WITH && test.type->id != TARN_STRING)
        test.kind = TARN_PREDICATE_COMPARE;
    if (test.kind == TARN_PREDICATE_STARTS_WITH)
        values[0].text = tarn_string_of(tarn_string_data(&values[0].text), MIN(values[0].text.length, 3));
    test.values = values;
    return test;
}

static bool row_matches(void *row, const tarn_predicate *test) {
    tarn_vector column = tarn_column_vector(&written.columns[test->column]);
    tarn_value value = tarn_vector_get(test->depth ? column.children : &column, *(size_t *)row);
    return tarn_value_matches(&value, test);
}

Test(reader, pruning_drops_no_matching_row) {
    write_sample(5000, (tarn_parquet_write_options){.group_rows = 1500, .page_rows = 130});
    size_t dropped = 0, rounds = 400;
    for (size_t round = 0; round < rounds; round++) {
        tarn_predicate predicate = random_predicate(2);
        SCOPED(reading_done) reading r = {0};
        ASSERT_OK(start_reading(&r, schema->fields, COLUMN_COUNT));
        size_t row = 0;
        do {
            ASSERT_OK(next_window(&r, &predicate));
            for (; row < (r.window.rows ? r.window.first_row : written.rows); row++, dropped++)
                if (tarn_predicate_may_match(&predicate, row_matches, &row))
                    cr_assert_fail("round %zu loses row %zu", round, row);
            if (r.window.rows) ASSERT_OK(check_column(&r, round % COLUMN_COUNT, 20));
            row += r.window.rows;
        } while (r.window.rows);
    }
    cr_assert_gt(dropped, rounds * written.rows / 3);
}

static tarn_parquet_counters look_up(uint32_t column, tarn_value value) {
    tarn_predicate test = {
        TARN_PREDICATE_COMPARE, TARN_EQ, column, .type = schema->fields[column].type, .count = 1,
        .values = &value};
    SCOPED(reading_done) reading r = {0};
    ASSERT_OK(start_reading(&r, schema->fields, COLUMN_COUNT));
    while (!next_window(&r, &test) && r.window.rows) ASSERT_OK(check_column(&r, TEXT, 1));
    return *tarn_parquet_cursor_counters(r.cursor);
}

Test(reader, a_lookup_reads_one_page_or_none) {
    write_sample(6000, (tarn_parquet_write_options){.group_rows = 2048, .page_rows = 128});
    tarn_parquet_counters present = look_up(ID, (tarn_value){.integer = 9000});
    cr_assert(present.row_groups_read == 1 && present.row_groups_pruned == 2 && present.pages_read == 1);
    /* Both lie within the bounds: only a Bloom filter and a dictionary can tell. */
    cr_assert_eq(look_up(ID, (tarn_value){.integer = 9001}).row_groups_read, 0);
    cr_assert_eq(look_up(WORD, (tarn_value){.text = tarn_string_of("w51", 3)}).row_groups_read, 0);
}

Test(reader, columns_are_matched_widened_or_null) {
    write_sample(700, (tarn_parquet_write_options){0});
    tarn_field unknown = {"unknown", tarn_type_of(TARN_DATE)};
    tarn_field wanted[] = {{"SMALL", tarn_type_decimal(30, 3)},
                           unknown,
                           {"record", tarn_type_nested(&fixture.arena, TARN_STRUCT, &unknown, 1)}};
    SCOPED(reading_done) reading r = {0}, refused = {0};
    ASSERT_OK(start_reading(&r, wanted, COUNT_OF(wanted)));
    ASSERT_OK(tarn_parquet_cursor_start(r.cursor, file, r.projection, 0, NULL, &err));
    tarn_batch batch, expected = tarn_rows_batch(&written);
    ASSERT_OK(tarn_parquet_cursor_batch(r.cursor, &batch, &err));
    cr_assert_eq(batch.rows, expected.rows);
    for (size_t row = 0; row < batch.rows; row++) {
        tarn_value wide = tarn_vector_get(&batch.columns[0], row),
                   narrow = tarn_vector_get(&expected.columns[SMALL], row);
        cr_assert(narrow.is_null ? wide.is_null : wide.integer == narrow.integer * 1000);
        cr_assert(tarn_vector_is_null(&batch.columns[1], row) &&
                  tarn_vector_is_null(batch.columns[2].children, row));
        cr_assert_eq(tarn_vector_is_null(&batch.columns[2], row),
                     tarn_vector_is_null(&expected.columns[RECORD], row));
    }
    ASSERT_FAILS(start_reading(&refused, &(tarn_field){"id", tarn_type_of(TARN_INT)}, 1), TARN_INVALID,
                 "`id` is stored as bigint");
}

Test(reader, every_truncation_and_every_damaged_byte_is_noticed) {
    write_sample(24, (tarn_parquet_write_options){.page_rows = 16});
    ASSERT_OK(tarn_parquet_verify(&fixture.env, file, &err));
    for (size_t at = 0; at < bytes.size; at++) {
        uint8_t bit = (uint8_t)(1 << below(8));
        bytes.data[at] ^= bit;
        if (tarn_parquet_verify(&fixture.env, file, &err) == TARN_OK ||
            !strstr(err.message, "sample.parquet"))
            cr_assert_fail("damage at %zu of %zu", at, bytes.size);
        bytes.data[at] ^= bit;
    }
    for (size_t size = 0; size < bytes.size; size++) {
        open_bytes(size);
        if (tarn_parquet_verify(&fixture.env, file, &err) != TARN_CORRUPT)
            cr_assert_fail("truncation to %zu", size);
    }
}

static tarn_status read_filtered(void) {
    tarn_value value = {.integer = 450};
    tarn_predicate test = {TARN_PREDICATE_COMPARE,          TARN_EQ,    ID,
                           .type = schema->fields[ID].type, .count = 1, .values = &value};
    SCOPED(reading_done) reading r = {0};
    TRY(start_reading(&r, schema->fields, COLUMN_COUNT));
    TRY(next_window(&r, &test));
    for (size_t column = 0; column < COLUMN_COUNT; column++) TRY(check_column(&r, column, 1));
    return tarn_parquet_verify(&fixture.env, file, &err);
}

Test(reader, survives_every_failed_allocation) {
    write_sample(300, (tarn_parquet_write_options){.page_rows = 100});
    for (long n = 1;; n++) {
        fixture.budget.fail_at = n;
        fixture.budget.refused = false;
        tarn_status status = read_filtered();
        cr_assert_eq(fixture.budget.used, 0, "leak when allocation %ld fails", n);
        cr_assert_eq(status, fixture.budget.refused ? TARN_NO_MEMORY : TARN_OK, "allocation %ld: %s", n,
                     err.message);
        if (!fixture.budget.refused) break;
    }
}
