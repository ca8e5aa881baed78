/* Calls every scalar function on awkward values of many types, and checks what must hold for all of them. */
#include "core/random.h"
#include "core/value_text.h"
#include "functions/program.h"
#include "functions/scalar.h"
#include "support/fixture.h"

#define ENTRIES 8 /* the last is null */
#define ROWS 45   /* a block of the AVX2 kernels, and a rest */
#define MOST_ARGS 4
#define TRIES 60
#define CALLS_CHECKED 10

static const struct {
    tarn_type_id id;
    int precision, scale;
    const char *values[ENTRIES - 1];
} samples[] = {
    {TARN_STRING, .values = {"", "a", "%_\\", "Straße, 日本語 and over thirty-two bytes", "12", "\x80\xe6(",
                             "2026-01-31"}},
    {TARN_INT, .values = {"0", "1", "-1", "2", "16", "-2147483648", "-3"}},
    {TARN_BIGINT,
     .values = {"0", "1", "-1", "7", "-4294967296", "-9223372036854775808", "9223372036854775807"}},
    {TARN_DOUBLE, .values = {"0", "-0.0", "2.5", "-1e300", "NaN", "Infinity", "1e-7"}},
    {TARN_DECIMAL, 15, 2, {"0", "1", "-0.01", "2.5", "9999999999999.99", "-7", "100"}},
    {TARN_DECIMAL,
     38,
     10,
     {"0", "1", "-1e-10", "2.5", "9999999999999999999999999999.9999999999", "-1e20", "3"}},
    {TARN_TINYINT, .values = {"0", "1", "-1", "2", "127", "-128", "10"}},
    {TARN_BOOLEAN, .values = {"t", "f", "t", "f", "t", "f", "t"}},
    {TARN_DATE, .values = {"1970-01-01", "1969-12-31", "2024-02-29", "0001-01-01", "9999-12-31", "2026-01-31",
                           "2026-02-01"}},
};

/* For each type there is a column for each argument, so that the rows pair its values in many ways. */
#define COLUMNS (COUNT_OF(samples) * MOST_ARGS)

typedef struct {
    test_fixture fixture;
    tarn_settings settings;
    tarn_query query;
    tarn_error err;
    tarn_plan_column columns[COLUMNS];
    tarn_vector dictionaries[COLUMNS], flats[COLUMNS];
    uint64_t seed;
} sweep;

static void make_column(sweep *s, size_t index) {
    tarn_error err;
    tarn_arena *arena = &s->fixture.arena;
    size_t kind = index / MOST_ARGS;
    const tarn_type *type = samples[kind].precision
                                ? tarn_type_decimal(samples[kind].precision, samples[kind].scale)
                                : tarn_type_of(samples[kind].id);
    tarn_vector *v = &s->dictionaries[index];
    ASSERT_OK(tarn_vector_alloc(arena, type, ENTRIES, v, &err));
    ASSERT_OK(tarn_vector_allow_nulls(arena, v, &err));
    for (size_t i = 0; i < ENTRIES - 1; i++) {
        const char *text = tarn_arena_strdup(arena, samples[kind].values[i]);
        tarn_value value = {0};
        cr_assert_eq(tarn_value_parse(type, text, strlen(text), NULL, &value), TARN_PARSED);
        tarn_vector_set(v, i, &value);
    }
    /* A null entry may hold any number. */
    memset((char *)v->data + (ENTRIES - 1) * tarn_type_width(type), type->id == TARN_STRING ? 0 : 0x80,
           tarn_type_width(type));
    v->nulls[ENTRIES - 1] = 1;

    uint32_t *codes = tarn_arena_alloc(arena, ROWS, sizeof *codes);
    for (size_t row = 0; row < ROWS; row++) codes[row] = (uint32_t)(tarn_random_next(&s->seed) % ENTRIES);
    v->shape = TARN_DICTIONARY;
    v->codes = codes;
    v->dictionary_id = index % 2 ? 0 : tarn_new_dictionary_id();
    ASSERT_OK(tarn_vector_flatten(arena, v, ROWS, &s->flats[index], &err));
    s->columns[index] = (tarn_plan_column){tarn_query_new_column(&s->query), type, "c"};
}

static void sweep_init(sweep *s, bool ansi) {
    *s = (sweep){.settings = {.ansi = ansi}, .seed = ansi};
    test_fixture_init(&s->fixture, 1);
    s->fixture.budget.limit = 2 << 20;
    s->query = (tarn_query){.env = s->fixture.env,
                            .arena = {.budget = &s->fixture.own_budget},
                            .err = &s->err,
                            .settings = &s->settings};
    for (size_t i = 0; i < COLUMNS; i++) make_column(s, i);
}

/* A column, a constant, or an array or map made of columns. Strings and ints come most often. */
static tarn_expr *random_argument(sweep *s, size_t place) {
    tarn_query *q = &s->query;
    uint64_t choice = tarn_random_next(&s->seed);
    size_t kind = choice & 1 ? choice >> 1 & 1 : (choice >> 2) % COUNT_OF(samples);
    tarn_expr *parts[2];
    for (size_t i = 0; i < 2; i++) {
        const tarn_plan_column *column = &s->columns[kind * MOST_ARGS + (place + i) % MOST_ARGS];
        parts[i] = tarn_expr_column(q, column->id, column->type, column->name);
    }
    size_t form = (choice >> 32) % 8;
    if (form == 0) return tarn_expr_constant(q, &s->flats[kind * MOST_ARGS], (choice >> 40) % ROWS);
    if (form > 3) return parts[0];
    tarn_expr *is_null = tarn_expr_is_null(q, parts[0]), *nested;
    cr_assert_eq(tarn_call_function(q, form == 1 ? "map" : "array", parts, 2, 0, &nested), TARN_OK);
    return tarn_expr_if(q, is_null, tarn_expr_null(q, nested->type), nested);
}

static tarn_status run(sweep *s, tarn_expr *expr, tarn_isa isa, const tarn_batch *batch, tarn_vector *out) {
    s->query.env.isa = isa;
    tarn_program *program;
    TRY(tarn_program_new(&s->query, &(tarn_column_list){s->columns, COLUMNS}, &expr, 1, &program, &s->err));
    tarn_status status = tarn_program_run(program, batch, out, &s->err);
    if (!status) cr_assert_eq(tarn_vector_copy(&s->query.arena, out, batch->rows, out, &s->err), TARN_OK);
    tarn_program_free(program);
    return status;
}

static const char *describe(sweep *s, const tarn_expr *call, const char *name) {
    for (size_t i = 0; i < call->arg_count; i++)
        name = tarn_arena_printf(&s->query.arena, "%s %s", name, tarn_type_name(call->args[i]->type).text);
    return name;
}

static void check_failed_allocations(sweep *s, tarn_expr *call, const tarn_batch *batch, const char *name) {
    tarn_budget *budget = &s->fixture.budget;
    for (long n = 1; n == 1 || budget->refused; n += 1 + n / 8) {
        tarn_vector result;
        budget->refused = false;
        budget->fail_at = n;
        tarn_status status = run(s, call, TARN_ISA_PORTABLE, batch, &result);
        cr_assert(budget->used == 0 && (status == TARN_OK || status == TARN_NO_MEMORY),
                  "%s, when allocation %ld fails", name, n);
        if (budget->fail_at > 0) break;
    }
    budget->fail_at = 0;
}

/* Each row alone gives the answers. The rows that do not fail must give them together too, in every shape. */
static void check_call(sweep *s, tarn_expr *call, const char *name) {
    tarn_error err;
    tarn_arena *arena = &s->query.arena;
    tarn_batch shapes[] = {{ROWS, COLUMNS, s->flats}, {ROWS, COLUMNS, s->dictionaries}}, batch;
    tarn_vector answers[ROWS], results;
    uint32_t good[ROWS];
    size_t count = 0;
    for (uint32_t row = 0; row < ROWS; row++) {
        ASSERT_OK(tarn_batch_slice(arena, &shapes[0], row, 1, &batch, &err));
        tarn_status status = run(s, call, TARN_ISA_PORTABLE, &batch, &answers[count]);
        if (status == TARN_INVALID && !tarn_expr_may_fail(call))
            cr_assert_fail("%s is marked infallible: %s", name, s->err.message);
        if (!status) good[count++] = row;
    }
    for (size_t shape = 0; shape < 2 && count; shape++) {
        ASSERT_OK(tarn_batch_select(arena, &shapes[shape], good, count, &batch, &err));
        tarn_status status = run(s, call, shape ? TARN_ISA_PORTABLE : tarn_isa_detect(), &batch, &results);
        if (status == TARN_NO_MEMORY) return;
        cr_assert_eq(status, TARN_OK, "%s: %s", name, s->err.message);
        for (size_t i = 0; i < count && !tarn_expr_is_volatile(call); i++)
            if (tarn_vector_compare(&results, i, &answers[i], 0) != 0)
                cr_assert_fail("%s differs in row %u", name, good[i]);
    }
    if (count) check_failed_allocations(s, call, &batch, name);
}

static void sweep_all(bool ansi) {
    static sweep s;
    sweep_init(&s, ansi);
    const tarn_function *function;
    size_t checked = 0;
    for (size_t index = 0; (function = tarn_function_at(index)); index++) {
        if (function->kind != TARN_SCALAR || !function->resolve || function->max_args == 0) continue;
        for (size_t tries = 0, calls = 0; tries < TRIES * MOST_ARGS && calls < CALLS_CHECKED; tries++) {
            tarn_expr *args[MOST_ARGS], *call;
            size_t count = 1 + tries % MOST_ARGS;
            for (size_t i = 0; i < count; i++) args[i] = random_argument(&s, i);
            if (tarn_call_function(&s.query, function->name, args, count, 0, &call) != TARN_OK) continue;
            check_call(&s, call, describe(&s, call, function->name));
            calls++, checked++;
        }
        tarn_arena_reset(&s.query.arena);
    }
    cr_assert_gt(checked, 1000);
    tarn_query_done(&s.query);
    test_fixture_done(&s.fixture);
}

Test(function_sweep, ansi) {
    sweep_all(true);
}

Test(function_sweep, legacy) {
    sweep_all(false);
}
