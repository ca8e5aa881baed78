#include "random_rows.h"

#include "core/random.h"

static tarn_value random_value(const tarn_type *type, uint64_t *seed, char *text) {
    static const double reals[] = {NAN, -INFINITY, -0.0, 0.0, 1e-30, -2.5, INFINITY};
    uint64_t bits = tarn_random_next(seed), choice = bits % 8;
    if (tarn_type_is_floating(type))
        return (tarn_value){.real = choice < 7 ? reals[choice] : (double)(int32_t)(bits >> 32)};
    if (type->id == TARN_STRING) {
        size_t length = (bits >> 8) % 24;
        for (size_t i = 0; i < length; i++) text[i] = "aaaaaaaaaaaaab\0\xff"[tarn_random_next(seed) % 16];
        return (tarn_value){.text = tarn_string_of(text, length)};
    }
    tarn_i128 integer = choice < 4 ? (tarn_i128)choice - 2 : (int64_t)bits;
    return (tarn_value){.integer = tarn_type_width(type) == 16 && choice == 7 ? integer * 1000003 : integer};
}

static void append_random(tarn_column *column, uint64_t *seed) {
    tarn_error err;
    char text[TARN_PADDING];
    const tarn_type *type = column->type;
    if (tarn_random_next(seed) % 9 == 0) {
        ASSERT_OK(tarn_column_append_nulls(column, 1, &err));
    } else if (tarn_type_is_nested(type)) {
        for (size_t n = type->id == TARN_STRUCT ? 1 : tarn_random_next(seed) % 3; n; n--)
            for (size_t f = 0; f < type->field_count; f++) append_random(&column->children[f], seed);
        ASSERT_OK(tarn_column_end_nested(column, &err));
    } else {
        tarn_value value = random_value(type, seed, text);
        ASSERT_OK(tarn_column_append_value(column, &value, &err));
    }
}

void random_rows_init(random_rows *r, uint64_t seed, size_t count, size_t threads, bool force_spill) {
    tarn_error err;
    test_fixture_init(&r->fixture, threads);
    r->settings = (tarn_settings){
        .compress_spills = seed % 2, .temp_folder = r->fixture.folder, .force_spill = force_spill};
    r->query = (tarn_query){.env = r->fixture.env, .settings = &r->settings};
    const tarn_type *string = tarn_type_of(TARN_STRING);
    tarn_field fields[] = {{"a", tarn_type_of(TARN_SMALLINT)},
                           {"b", tarn_type_array(&r->fixture.arena, string)}};
    const tarn_type *types[RANDOM_COLUMNS] = {
        tarn_type_of(TARN_BIGINT),
        tarn_type_of(TARN_TINYINT),
        tarn_type_of(TARN_INT),
        tarn_type_of(TARN_BIGINT),
        tarn_type_of(TARN_FLOAT),
        tarn_type_of(TARN_DOUBLE),
        tarn_type_decimal(30, 2),
        string,
        tarn_type_nested(&r->fixture.arena, TARN_STRUCT, fields, COUNT_OF(fields)),
    };
    memcpy(r->types, types, sizeof types);
    ASSERT_OK(tarn_rows_init(&r->rows, types, RANDOM_COLUMNS, &r->fixture.own_budget, &err));
    for (; r->rows.rows < count; r->rows.rows++) {
        ASSERT_OK(tarn_column_append_value(r->rows.columns, &(tarn_value){.integer = r->rows.rows}, &err));
        for (size_t c = 1; c < RANDOM_COLUMNS; c++) append_random(&r->rows.columns[c], &seed);
    }
    r->batch = tarn_rows_batch(&r->rows);
}

void random_rows_done(random_rows *r) {
    cr_assert_eq(test_count_files(&r->fixture), 0, "a spill file has a name");
    tarn_rows_done(&r->rows);
    test_fixture_done(&r->fixture);
}

size_t random_rows_check(const random_rows *r, const tarn_batch *batch, size_t row) {
    size_t number = (size_t)tarn_vector_get(batch->columns, row).integer;
    for (size_t c = 0; c < RANDOM_COLUMNS; c++)
        if (number >= r->batch.rows ||
            tarn_vector_compare(&batch->columns[c], row, &r->batch.columns[c], number))
            cr_assert_fail("column %zu of row %zu changed", c, number);
    return number;
}
