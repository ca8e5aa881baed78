/* Every kind of join, by every strategy and index, against nested loops. */
#include <stdio.h>

#include "exec/runtime_filter.h"
#include "query/sql_fixture.h"

#define NO_KEY (-1)

/* Row `id` has the key (id * step) % keys, but every 17th has none, and with `is_skewed` every third has
 * 0. */
typedef struct {
    int64_t rows, step, keys;
    bool is_skewed;
} side;

static int64_t key_of(const side *s, int64_t id) {
    return id % 17 == 3 ? NO_KEY : s->is_skewed && id % 3 == 0 ? 0 : id * s->step % s->keys;
}

static void create_side(sql_fixture *f, const char *name, const side *s, const char *key) {
    sql_rows(f,
             "CREATE OR REPLACE TEMP VIEW %s AS SELECT id + 1 AS id, %s AS k FROM (SELECT id, CASE WHEN id "
             "%% 17 = 3 THEN NULL "
             "WHEN %s AND id %% 3 = 0 THEN 0 ELSE id * %" PRId64 " %% %" PRId64
             " END AS n FROM range(%" PRId64 "))",
             name, key, s->is_skewed ? "true" : "false", s->step, s->keys, s->rows);
}

/* The count of rows, and the sums of their left and right ids. */
typedef struct {
    int64_t rows, left, right;
} totals;

typedef struct {
    totals pairs, matched_left, unmatched_left, unmatched_right;
} model;

static void add(totals *t, int64_t left, int64_t right) {
    *t = (totals){t->rows + 1, t->left + left, t->right + right};
}

static model nested_loops(const side *a, const side *b, bool null_safe, bool has_condition) {
    model m = {0};
    bool right_matched[8000] = {0};
    for (int64_t i = 0; i < a->rows; i++) {
        bool matched = false;
        int64_t key = key_of(a, i);
        for (int64_t j = 0; j < b->rows && (null_safe || key != NO_KEY); j++) {
            if (key_of(b, j) != key || (has_condition && (i + j + 2) % 5 != 0)) continue;
            add(&m.pairs, i + 1, j + 1);
            matched = right_matched[j] = true;
        }
        add(matched ? &m.matched_left : &m.unmatched_left, i + 1, 0);
    }
    for (int64_t j = 0; j < b->rows; j++)
        if (!right_matched[j]) add(&m.unmatched_right, 0, j + 1);
    return m;
}

static totals plus(totals a, totals b) {
    return (totals){a.rows + b.rows, a.left + b.left, a.right + b.right};
}

static void check_kinds(sql_fixture *f, const model *m, const char *on) {
    static const char *const kinds[] = {"INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"};
    totals left = plus(m->pairs, m->unmatched_left);
    totals wanted[] = {m->pairs,
                       left,
                       plus(m->pairs, m->unmatched_right),
                       plus(left, m->unmatched_right),
                       m->matched_left,
                       m->unmatched_left};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        char expected[100];
        snprintf(expected, sizeof expected, "%" PRId64 ",%" PRId64 ",%" PRId64 "\n", wanted[i].rows,
                 wanted[i].left, wanted[i].right);
        const char *got =
            sql_rows(f, "SELECT count(*), nvl(sum(a.id), 0), nvl(sum(%s), 0) FROM a %s JOIN b ON %s",
                     i < 4 ? "b.id" : "0", kinds[i], on);
        cr_assert_str_eq(got, expected, "%s JOIN ON %s gave %s, not %s", kinds[i], on, got, expected);
    }
}

/* Keys that choose each index: direct, ranked, hashed by packed codes, and hashed by value. */
static const char *const key_forms[] = {"CAST(n AS INT)", "n * 50", "n * 1000000007",
                                        "'a long key, number ' || n"};

static void check_strategy(const char *setting) {
    static const side shapes[][2] = {
        {{2500, 7, 900}, {700, 1, 1200}},
        {{300, 3, 200, true}, {2300, 11, 400, true}},
    };
    SCOPED(sql_fixture_done) sql_fixture f;
    sql_fixture_init(&f, 3, 0);
    sql_rows(&f, "%s", setting);
    for (size_t trial = 0; trial < 2 * COUNT_OF(key_forms); trial++) {
        const side *a = &shapes[trial % 2][0], *b = &shapes[trial % 2][1];
        bool null_safe = trial % 3 == 1;
        create_side(&f, "a", a, key_forms[trial / 2]);
        create_side(&f, "b", b, key_forms[trial / 2]);
        model plain = nested_loops(a, b, null_safe, false), tested = nested_loops(a, b, false, true);
        check_kinds(&f, &plain, null_safe ? "a.k <=> b.k" : "a.k = b.k");
        check_kinds(&f, &tested, "a.k = b.k AND (a.id + b.id) % 5 = 0");
    }
}

Test(join, broadcast) {
    check_strategy("SET tarn.join.strategy=broadcast");
}
Test(join, partitioned) {
    check_strategy("SET tarn.join.strategy=partitioned");
}
Test(join, merge) {
    check_strategy("SET tarn.join.strategy=merge");
}
Test(join, in_pieces_from_disk) {
    check_strategy("SET tarn.exec.forceSpill=true; SET spark.sql.shuffle.partitions=1");
}
Test(join, merge_with_keys_set_aside) {
    check_strategy("SET tarn.exec.forceSpill=true; SET tarn.join.strategy=merge");
}

/* Keys that differ from a wanted one only above 32 bits, or that wrap around the range's start. */
Test(runtime_filter, passes_only_the_keys_of_the_build_side) {
    sql_fixture f;
    sql_fixture_init(&f, 1, 0);
    sql_rows(&f,
             "CREATE TABLE wanted AS SELECT id * 3 - 900 AS k, int(id * 3 + 2147481000) AS i FROM range(600);"
             "CREATE TABLE probed AS SELECT (id %% 3 - 1) * 4294967296 + id DIV 3 - 1000 AS k, "
             "int(if(id < 3000, 2147480000 + id, -2147483648 + id - 3000)) AS i FROM range(6001)");
    for (const char *key = "ki"; *key; key++) {
        const char *plan =
            sql_rows(&f, "EXPLAIN ANALYZE SELECT count(*) FROM probed JOIN wanted USING (%c)", *key);
        ASSERT_CONTAINS(plan, "runtime filters");
        cr_assert_eq(plan_counter(strstr(plan, "/probed"), "rows"), 600, "%s", plan);
    }
    sql_fixture_done(&f);
}

Test(runtime_filter, comes_from_a_partitioned_build_side_too) {
    sql_fixture f;
    sql_fixture_init(&f, 2, 0);
    sql_rows(&f, "CREATE TABLE wanted AS SELECT concat('a key that is long ', id * 10) AS k FROM range(5000);"
                 "CREATE TABLE probed AS SELECT concat('a key that is long ', id) AS k FROM range(50000)");
    const char *query = "SELECT /*+ SHUFFLE_HASH(wanted) */ count(*) FROM probed JOIN wanted USING (k)";
    cr_assert_str_eq(sql_rows(&f, "%s", query), "5000\n");
    cr_assert_lt(plan_counter(strstr(sql_rows(&f, "EXPLAIN ANALYZE %s", query), "/probed"), "rows"), 6000);
    sql_fixture_done(&f);
}

Test(runtime_filter, takes_no_bitmap_that_memory_cannot_spare) {
    test_fixture f;
    tarn_error err;
    test_fixture_init(&f, 1);
    tarn_query q = {f.env, {.budget = f.env.budget}, &err};
    tarn_runtime_filter *filter;
    int64_t values[2 + TARN_PADDING / sizeof(int64_t)] = {0, 60000000};
    tarn_vector keys = {tarn_type_of(TARN_BIGINT), TARN_FLAT, 2, values};
    ASSERT_OK(tarn_runtime_filter_new(&q, keys.type, &filter));
    tarn_runtime_filter_expect(filter, 1e9);
    q.env.budget->limit = q.env.budget->used + (4 << 20);
    ASSERT_OK(tarn_runtime_filter_set_keys(filter, &keys, 2, &err));
    tarn_query_done(&q);
    test_fixture_done(&f);
}
