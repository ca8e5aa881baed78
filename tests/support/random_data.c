#include "support/random_data.h"

#include "core/random.h"
#include "support/fixture.h"

#define DEEPEST 3
#define LONGEST_TEXT 200

/* What the values of a column have in common. */
typedef struct {
    unsigned null_percent;
    uint64_t distinct, longest;
    bool drifts;
} character;

static uint64_t below(uint64_t *seed, uint64_t limit) {
    return tarn_random_next(seed) % limit;
}

static const tarn_type *random_type(uint64_t *seed, tarn_arena *arena, int depth);

static const tarn_type *random_struct(uint64_t *seed, tarn_arena *arena, size_t most_fields, int depth) {
    size_t count = 1 + below(seed, most_fields);
    tarn_field *fields = tarn_arena_alloc(arena, count, sizeof *fields);
    for (size_t i = 0; i < count; i++)
        fields[i] = (tarn_field){tarn_arena_printf(arena, "f%zu", i), random_type(seed, arena, depth + 1),
                                 !below(seed, 4)};
    return tarn_type_nested(arena, TARN_STRUCT, fields, count);
}

static const tarn_type *random_type(uint64_t *seed, tarn_arena *arena, int depth) {
    switch (below(seed, depth <= DEEPEST ? 10 : 7)) {
    case 0:
    case 1: return tarn_type_of(TARN_STRING);
    case 2: return tarn_type_decimal(1 + (int)below(seed, TARN_MAX_PRECISION), 1);
    case 7: return tarn_type_array(arena, random_type(seed, arena, depth + 1));
    case 8: return tarn_type_map(arena, tarn_type_of(TARN_INT), random_type(seed, arena, depth + 1));
    case 9: return random_struct(seed, arena, 3, depth);
    default: {
        tarn_type_id id = TARN_BOOLEAN + below(seed, TARN_TIMESTAMP_NTZ);
        return tarn_type_of(id == TARN_DECIMAL ? TARN_BIGINT : id);
    }
    }
}

const tarn_type *test_random_schema(uint64_t *seed, tarn_arena *arena) {
    return random_struct(seed, arena, 6, 0);
}

/* The same `choice` gives the same value. */
static tarn_value flat_value(const tarn_type *type, const character *c, uint64_t choice, char *text) {
    uint64_t state = choice, bits = c->drifts ? choice : tarn_random_next(&state);
    if (tarn_type_storage(type) == TARN_VIEWS) {
        size_t length = below(&state, c->longest + 1);
        for (size_t i = 0; i < length; i++)
            text[i] =
                (char)(type->id == TARN_BINARY ? 0xff - below(&state, 40) / 39 : 'a' + below(&state, 3));
        return (tarn_value){.text = tarn_string_of(text, length)};
    }
    if (tarn_type_is_floating(type))
        return (tarn_value){.real = bits % 997 == 3 ? NAN : bits % 97 == 3 ? -0.0 : (float)(int32_t)bits / 8};
    if (type->id == TARN_BOOLEAN) return (tarn_value){.integer = bits & 1};
    if (type->id == TARN_DECIMAL)
        return (tarn_value){.integer = (tarn_i128)(int64_t)bits * (int64_t)(bits >> 1 | 1) %
                                       tarn_powers_of_ten[type->precision]};
    unsigned unused_bits = 64 - 8 * (unsigned)tarn_type_width(type);
    return (tarn_value){.integer = (int64_t)(bits << unused_bits) >> unused_bits};
}

static void append_random(uint64_t *seed, tarn_column *column, bool not_null, const character *c) {
    tarn_error err;
    const tarn_type *type = column->type;
    if (!not_null && below(seed, 100) < c->null_percent) {
        ASSERT_OK(tarn_column_append_nulls(column, 1, &err));
    } else if (tarn_type_is_nested(type)) {
        for (size_t left = type->id == TARN_STRUCT ? 1 : below(seed, 4); left; left--)
            for (size_t i = 0; i < type->field_count; i++)
                append_random(seed, &column->children[i],
                              type->fields[i].not_null || (type->id == TARN_MAP && !i), c);
        ASSERT_OK(tarn_column_end_nested(column, &err));
    } else {
        char text[LONGEST_TEXT];
        tarn_value value =
            flat_value(type, c, below(seed, c->distinct) + (c->drifts ? column->rows : 0), text);
        ASSERT_OK(tarn_column_append_value(column, &value, &err));
    }
}

void test_random_rows(uint64_t *seed, const tarn_type *schema, tarn_rows *rows, size_t count) {
    static const unsigned null_percents[] = {0, 0, 10, 10, 95, 100};
    static const uint64_t distinct[] = {1, 3, 400, UINT64_MAX / 2}, longest[] = {2, 24, LONGEST_TEXT};
    for (size_t i = 0; i < rows->column_count; i++) {
        character c = {null_percents[below(seed, COUNT_OF(null_percents))]};
        c.distinct = distinct[below(seed, COUNT_OF(distinct))];
        c.longest = longest[below(seed, COUNT_OF(longest))];
        c.drifts = !below(seed, 3);
        for (size_t row = 0; row < count; row++)
            append_random(seed, &rows->columns[i], schema->fields[i].not_null, &c);
    }
    rows->rows += count;
}

void test_assert_rows_equal(const tarn_batch *batch, const tarn_batch *expected, size_t first) {
    cr_assert_eq(batch->column_count, expected->column_count);
    cr_assert_leq(first + batch->rows, expected->rows);
    for (size_t i = 0; i < batch->column_count; i++)
        for (size_t row = 0; row < batch->rows; row++)
            if (tarn_vector_compare(&batch->columns[i], row, &expected->columns[i], first + row))
                cr_assert_fail("row %zu differs in column %zu, %s", first + row, i,
                               tarn_type_name(batch->columns[i].type).text);
}
