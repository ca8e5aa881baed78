/* The budget, arenas, the pool, vectors, columns and predicates. */
#include <sys/wait.h>
#include <unistd.h>

#include "core/column.h"
#include "core/hash.h"
#include "core/name_map.h"
#include "core/pool.h"
#include "core/predicate.h"
#include "core/random.h"
#include "core/spare_pages.h"
#include "support/fixture.h"

Test(budget, refuses_past_the_limit_and_takes_memory_back) {
    tarn_budget budget = {.limit = 1000};
    tarn_buffer first, second;
    tarn_error err;
    ASSERT_OK(tarn_buffer_alloc(&budget, 600, &first, &err));
    cr_assert_eq(tarn_buffer_alloc(&budget, 600, &second, &err), TARN_NO_MEMORY);
    cr_assert_eq(tarn_buffer_alloc(&budget, SIZE_MAX, &second, &err), TARN_NO_MEMORY);
    tarn_buffer_done(&first);
    cr_assert_eq(budget.used, 0);
    cr_assert_eq(budget.peak, 600);
}

Test(buffer, keeps_its_contents_while_it_grows_onto_huge_pages) {
    tarn_budget budget = {.limit = 1 << 28};
    tarn_buffer buffer = {.budget = &budget};
    tarn_error err;
    const uint64_t count = 1500000;
    for (uint64_t i = 0; i < count; i++) ASSERT_OK(tarn_buffer_append(&buffer, &i, sizeof i, &err));
    uint64_t right = 0;
    for (uint64_t i = 0; i < count; i++) right += tarn_load_u64(buffer.data + 8 * i) == i;
    cr_assert_eq(right, count);
    tarn_buffer_done(&buffer);
    cr_assert_eq(budget.used, 0);
}

Test(buffer, blocks_cut_from_slabs_and_spare_pages_never_overlap) {
    tarn_slabs slabs = {0};
    tarn_budget budget = {.limit = 1 << 28, .slabs = &slabs};
    tarn_buffer buffers[40] = {0};
    tarn_error err;
    tarn_spare_pages_allow(16 << 20);
    for (uint64_t seed = 0, step = 0; step < 600; step++) {
        size_t index = tarn_random_next(&seed) % COUNT_OF(buffers),
               size = tarn_random_next(&seed) % (3 << 20) >> step % 6;
        tarn_buffer *buffer = &buffers[index];
        for (size_t at = 0; at < buffer->size; at += 4096) cr_assert_eq(buffer->data[at], index);
        if (step % 3 == 0 || !buffer->data) {
            tarn_buffer_done(buffer);
            ASSERT_OK(tarn_buffer_alloc_zeroed(&budget, size + 1, buffer, &err));
            cr_assert_eq(buffer->data[0] | buffer->data[size], 0);
        }
        ASSERT_OK(tarn_buffer_reserve(buffer, size, &err));
        buffer->size = size;
        memset(buffer->data, (int)index, buffer->capacity + TARN_PADDING);
    }
    for (size_t i = 0; i < COUNT_OF(buffers); i++) tarn_buffer_done(&buffers[i]);
    tarn_slabs_trim(&slabs);
    tarn_spare_pages_disallow(16 << 20);
    cr_assert_null(tarn_spare_pages_take(TARN_HUGE_PAGE));
    cr_assert_eq(budget.used, 0);
    for (size_t room = 0; room < TARN_SLAB_UNITS; room++) cr_assert_null(slabs.by_room[room]);
}

static void *use_spare_pages(void *must_stop) {
    while (!atomic_load((atomic_bool *)must_stop)) tarn_spare_pages_shed(0);
    return NULL;
}

Test(buffer, a_child_forked_beside_a_busy_thread_can_use_spare_pages) {
    atomic_bool must_stop = false;
    pthread_t thread;
    int status = 0;
    cr_assert_eq(pthread_create(&thread, NULL, use_spare_pages, &must_stop), 0);
    for (int round = 0; round < 50 && !status; round++) {
        pid_t child = fork();
        if (!child) {
            alarm(60); /* ends it if it is stuck */
            tarn_spare_pages_shed(0);
            _exit(0);
        }
        cr_assert(child > 0 && waitpid(child, &status, 0) == child);
    }
    must_stop = true;
    pthread_join(thread, NULL);
    cr_assert_eq(status, 0);
}

Test(arena, reuses_its_memory_after_a_reset) {
    tarn_budget budget = {.limit = 1 << 26};
    tarn_arena arena = {.budget = &budget};
    size_t held = 0;
    for (int round = 0; round < 20; round++) {
        for (size_t size = 1; size < 100000; size *= 3)
            cr_assert_eq((uintptr_t)tarn_arena_alloc(&arena, size, 1) % 16, 0);
        if (round == 0) held = arena.held;
        cr_assert_eq(arena.held, held);
        tarn_arena_reset(&arena);
    }
    cr_assert_null(tarn_arena_alloc(&arena, SIZE_MAX / 2, 4));
    tarn_arena_done(&arena);
    cr_assert_eq(budget.used, 0);
}

typedef struct {
    tarn_pool *pool;
    atomic_size_t sum;
    size_t failing;
} nested_loops;

static tarn_status add_index(void *context, size_t index, tarn_error *err) {
    nested_loops *loops = context;
    if (index == loops->failing) return tarn_fail(err, TARN_INVALID, "TEST", "job %zu failed", index);
    atomic_fetch_add(&loops->sum, index);
    return TARN_OK;
}

static tarn_status run_inner(void *context, size_t index UNUSED, tarn_error *err) {
    return tarn_pool_run(((nested_loops *)context)->pool, 100, add_index, context, err);
}

Test(pool, runs_nested_loops_and_reports_a_failure) {
    SCOPED(test_fixture_done) test_fixture fixture;
    test_fixture_init(&fixture, 4);
    tarn_error err;
    nested_loops loops = {fixture.env.pool, .failing = SIZE_MAX};
    ASSERT_OK(tarn_pool_run(loops.pool, 50, run_inner, &loops, &err));
    cr_assert_eq(loops.sum, 50 * (99 * 100 / 2));
    loops.failing = 37;
    ASSERT_FAILS(tarn_pool_run(loops.pool, 50, run_inner, &loops, &err), TARN_INVALID, "job 37 failed");
}

/* Arrays of structs of a string and a number, with nulls at each level. */
static tarn_status fill_nested(tarn_column *column, uint64_t seed, size_t rows, tarn_error *err) {
    static const char text[] = "a text that is too long to be held inline";
    tarn_column *element = &column->children[0];
    for (size_t row = 0; row < rows; row++) {
        size_t length = tarn_random_next(&seed) % 5;
        if (length == 4) {
            TRY(tarn_column_append_nulls(column, 1, err));
            continue;
        }
        for (size_t i = 0; i < length; i++) {
            uint64_t random = tarn_random_next(&seed);
            if (random % 7 == 0) {
                TRY(tarn_column_append_nulls(element, 1, err));
                continue;
            }
            TRY(tarn_column_append_value(&element->children[0],
                                         &(tarn_value){.text = tarn_string_of(text, random % sizeof text)},
                                         err));
            TRY(tarn_column_append_value(&element->children[1],
                                         &(tarn_value){random % 3 == 0, .integer = random % 1000}, err));
            TRY(tarn_column_end_nested(element, err));
        }
        TRY(tarn_column_end_nested(column, err));
    }
    return TARN_OK;
}

static const tarn_type *nested_type(tarn_arena *arena) {
    tarn_field fields[] = {{"s", tarn_type_of(TARN_STRING)}, {"n", tarn_type_decimal(30, 2)}};
    return tarn_type_array(arena, tarn_type_nested(arena, TARN_STRUCT, fields, 2));
}

Test(column, copies_outlive_their_source_and_equal_it) {
    SCOPED(test_fixture_done) test_fixture fixture;
    test_fixture_init(&fixture, 1);
    tarn_error err;
    const tarn_type *type = nested_type(&fixture.arena);
    cr_assert_str_eq(tarn_type_name(type).text, "array<struct<s:string,n:decimal(30,2)>>");
    SCOPED(tarn_column_done) tarn_column source = {0}, twin = {0}, kept = {0};
    tarn_column *columns[] = {&source, &twin, &kept};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        ASSERT_OK(tarn_column_init(columns[i], type, &fixture.budget, &err));
    ASSERT_OK(fill_nested(&source, 7, 900, &err));
    ASSERT_OK(fill_nested(&twin, 7, 900, &err));

    uint32_t picks[1200];
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(picks); i++) picks[i] = (uint32_t)(tarn_random_next(&seed) % 900);
    tarn_vector coded = tarn_column_vector(&source), copied;
    coded.shape = TARN_DICTIONARY;
    coded.codes = picks;
    ASSERT_OK(tarn_column_append(&kept, &coded, NULL, COUNT_OF(picks), &err));
    ASSERT_OK(tarn_vector_copy(&fixture.arena, &coded, COUNT_OF(picks), &copied, &err));
    tarn_column_done(&source);

    tarn_vector expected = tarn_column_vector(&twin), appended = tarn_column_vector(&kept);
    for (size_t i = 0; i < COUNT_OF(picks); i++) {
        cr_assert_eq(tarn_vector_compare(&appended, i, &expected, picks[i]), 0);
        cr_assert_eq(tarn_vector_compare(&copied, i, &expected, picks[i]), 0);
        cr_assert_eq(tarn_hash_row(&copied, i), tarn_hash_row(&expected, picks[i]));
    }
}

Test(column, survives_every_failed_allocation) {
    SCOPED(test_fixture_done) test_fixture fixture;
    test_fixture_init(&fixture, 1);
    const tarn_type *type = nested_type(&fixture.arena);
    for (long n = 1;; n++) {
        tarn_budget budget = {.limit = 1 << 24, .fail_at = n};
        tarn_column column;
        tarn_error err;
        tarn_status status = tarn_column_init(&column, type, &budget, &err);
        if (!status) status = fill_nested(&column, 3, 200, &err);
        tarn_column_done(&column);
        cr_assert_eq(budget.used, 0, "leak when allocation %ld fails", n);
        cr_assert_eq(status, budget.refused ? TARN_NO_MEMORY : TARN_OK);
        if (!budget.refused) break;
    }
}

Test(hash, equal_doubles_hash_alike) {
    double values[] = {0.0, -0.0, NAN, -NAN};
    uint64_t hashes[4];
    tarn_hash_vector(&(tarn_vector){tarn_type_of(TARN_DOUBLE), .entries = 4, .data = values}, 4, false,
                     hashes);
    cr_assert_eq(hashes[0], hashes[1]);
    cr_assert_eq(hashes[2], hashes[3]);
    cr_assert_neq(hashes[0], hashes[2]);
}

Test(predicate, bounds_never_rule_out_a_value_within_them) {
    static const char *const texts[] = {"", "a", "ab", "abc", "b", "ba", "c", "\xff"};
    const size_t count = COUNT_OF(texts);
    tarn_value values[COUNT_OF(texts)];
    for (size_t i = 0; i < count; i++)
        values[i] = (tarn_value){.text = tarn_string_of(texts[i], strlen(texts[i]))};
    size_t ruled_out = 0;
    for (uint64_t seed = 0, trial = 0; trial < 5000; trial++) {
        size_t low = tarn_random_next(&seed) % count, high = low + tarn_random_next(&seed) % (count - low),
               first = tarn_random_next(&seed) % (count - 1);
        tarn_predicate test = {TARN_PREDICATE_COMPARE + trial % 3, trial / 3 % 6,
                               .type = tarn_type_of(TARN_STRING), .count = 2, .values = values + first};
        if (tarn_bounds_may_match(
                &(tarn_bounds){.has_min = true, .has_max = true, .min = values[low], .max = values[high]},
                &test))
            continue;
        ruled_out++;
        for (size_t i = low; i <= high; i++) cr_assert_not(tarn_value_matches(&values[i], &test));
    }
    cr_assert_gt(ruled_out, 1000);
}

Test(predicate, a_maximum_rules_out_nothing_above_it_while_nan_may_be_there) {
    tarn_bounds bounds = {.has_min = true, .has_max = true, .min.real = 1, .max.real = 2};
    tarn_predicate above = {TARN_PREDICATE_COMPARE, TARN_GT, .type = tarn_type_of(TARN_DOUBLE), .count = 1,
                            .values = &(tarn_value){.real = 5}};
    cr_assert(tarn_bounds_may_match(&bounds, &above));
    bounds.has_nan_count = true;
    cr_assert_not(tarn_bounds_may_match(&bounds, &above));
}

Test(name_map, finds_keys_in_any_case_after_growing) {
    SCOPED(test_fixture_done) test_fixture fixture;
    test_fixture_init(&fixture, 1);
    tarn_name_map map = {.ignore_case = true};
    for (size_t i = 0; i < 500; i++) {
        const char *key = tarn_arena_printf(&fixture.arena, "Key%zu", i);
        cr_assert_eq(*tarn_name_map_put(&map, &fixture.arena, key, strlen(key), i), i);
    }
    cr_assert_eq(*tarn_name_map_put(&map, &fixture.arena, "KEY321", 6, 0), 321);
    cr_assert_null(tarn_name_map_find(&map, "key500", 6));
}
