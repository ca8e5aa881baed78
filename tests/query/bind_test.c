#include "bind/bind.h"
#include "core/time_zone.h"
#include "sql/parser.h"
#include "support/fixture.h"

typedef struct {
    size_t joins[TARN_JOIN_SINGLE + 1];
    size_t nodes[TARN_PLAN_CUSTOM + 1];
} plan_shape;

static tarn_status count_node(UNUSED tarn_query *q, tarn_plan **plan, void *context) {
    plan_shape *shape = context;
    shape->nodes[(*plan)->kind]++;
    if ((*plan)->kind == TARN_PLAN_JOIN) shape->joins[(*plan)->join.kind]++;
    return TARN_OK;
}

static tarn_status bind_text(tarn_budget *budget, const char *sql, plan_shape *shape, tarn_error *err) {
    tarn_settings settings = {.ansi = true, .time_zone = tarn_time_zone_utc()};
    SCOPED(tarn_query_done)
    tarn_query q = {.env.budget = budget,
                    .arena.budget = budget,
                    .err = err,
                    .settings = &settings,
                    .text = sql,
                    .text_length = strlen(sql)};
    size_t offset = 0;
    tarn_statement *statement;
    tarn_plan *plan;
    TRY(tarn_parse_statement(&q, &offset, &statement));
    TRY(tarn_bind_query(&q, statement->query, &plan));
    return tarn_plan_rewrite(&q, &plan, count_node, shape);
}

static plan_shape shape_of(const char *sql) {
    tarn_budget budget = {.limit = (size_t)1 << 30};
    plan_shape shape = {0};
    tarn_error err;
    ASSERT_OK(bind_text(&budget, sql, &shape, &err));
    return shape;
}

Test(bind, exists_and_in_become_semi_and_anti_joins) {
    plan_shape shape =
        shape_of("SELECT 1 FROM range(9) a WHERE id IN (SELECT id FROM range(3)) AND NOT EXISTS "
                 "(SELECT * FROM range(5) b WHERE b.id = a.id AND b.id + 1 <> a.id * 2)");
    cr_assert_eq(shape.joins[TARN_JOIN_SEMI], 1);
    cr_assert_eq(shape.joins[TARN_JOIN_ANTI], 1);
    cr_assert_eq(shape.nodes[TARN_PLAN_JOIN], 2);
}

Test(bind, an_aggregate_correlated_by_equality_needs_no_domain) {
    plan_shape shape =
        shape_of("SELECT (SELECT 2 * count(*) FROM range(5) b WHERE b.id = a.id) FROM range(9) a");
    cr_assert_eq(shape.joins[TARN_JOIN_LEFT], 1);
    cr_assert_eq(shape.nodes[TARN_PLAN_JOIN], 1);
    cr_assert_eq(shape.nodes[TARN_PLAN_AGGREGATE], 1);
}

Test(bind, a_cte_is_held_only_if_read_twice) {
    cr_assert_eq(
        shape_of("WITH t AS (SELECT 1), u AS (SELECT * FROM t) SELECT * FROM t").nodes[TARN_PLAN_WITH], 0);
    cr_assert_eq(shape_of("WITH t AS (SELECT 1) SELECT 2 FROM t a, t b").nodes[TARN_PLAN_WITH], 1);
}

Test(bind, equal_windows_share_a_node) {
    plan_shape shape = shape_of("SELECT rank() OVER (ORDER BY id), sum(id) OVER (), "
                                "max(id) OVER (ORDER BY id ROWS 1 PRECEDING) FROM range(3)");
    cr_assert_eq(shape.nodes[TARN_PLAN_WINDOW], 2);
}

/* `part` is a format of its number, %1$d, and the one before, %2$d. */
static const char *repeat(tarn_buffer *text, const char *before, const char *part, int count,
                          const char *after) {
    tarn_error err;
    text->size = 0;
    ASSERT_OK(tarn_buffer_append_text(text, before, &err));
    for (int i = 1; i <= count; i++) ASSERT_OK(tarn_buffer_printf(text, &err, part, i, i - 1));
    ASSERT_OK(tarn_buffer_printf(text, &err, "%s", after));
    return (const char *)text->data;
}

Test(bind, long_lists_need_memory_in_proportion) {
    static const char *const statements[][3] = {
        {"SELECT 1 FROM range(1) WHERE id IN (0", ", %1$d", ")"},
        {"SELECT 1 FROM range(1) WHERE id = 0", " OR id = %1$d", ""},
        {"VALUES (0, 'a')", ", (%1$d, 'b')", ""},
        {"SELECT 0", " UNION ALL SELECT %1$d", ""},
        {"SELECT * FROM (SELECT id", ", id + %1$d AS c%1$d", " FROM range(1)) ORDER BY ALL"},
        {"SELECT id", ", sum(id + %1$d)", " FROM range(1) GROUP BY id"},
    };
    tarn_budget own = {.limit = 1 << 26};
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = &own};
    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        size_t peaks[2];
        for (size_t run = 0; run < 2; run++) {
            tarn_budget budget = {.limit = (size_t)1 << 30};
            tarn_error err;
            const char *sql =
                repeat(&text, statements[i][0], statements[i][1], run ? 8000 : 1000, statements[i][2]);
            ASSERT_OK(bind_text(&budget, sql, &(plan_shape){0}, &err));
            peaks[run] = budget.peak;
        }
        cr_assert_lt(peaks[1], 16 * peaks[0], "%s", statements[i][0]);
    }
}

Test(bind, refuses_what_doubles_at_each_step) {
    tarn_budget budget = {.limit = (size_t)1 << 30};
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = &budget};
    tarn_error err;
    const char *sql = repeat(&text, "SELECT max(id) AS c0", ", c%2$d + c%2$d AS c%1$d", 60,
                             " FROM range(1) HAVING c60 > 0");
    ASSERT_FAILS(bind_text(&budget, sql, &(plan_shape){0}, &err), TARN_INVALID, "too many aliases");
}

Test(bind, refuses_ctes_stacked_too_deep) {
    tarn_budget budget = {.limit = (size_t)1 << 30};
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = &budget};
    tarn_error err;
    const char *sql = repeat(&text, "WITH t0 AS (SELECT 1 AS n)",
                             ", t%1$d AS (SELECT * FROM (SELECT * FROM (SELECT * FROM t%2$d)))", 1900,
                             " SELECT * FROM t1900");
    ASSERT_FAILS(bind_text(&budget, sql, &(plan_shape){0}, &err), TARN_INVALID, "levels deep");
}

Test(bind, survives_every_failed_allocation) {
    static const char sql[] =
        "WITH t AS (SELECT id, id % 2 AS k, explode(array(1, 2)) AS v FROM range(4)) "
        "SELECT k, sum(v), rank() OVER (ORDER BY k), (SELECT collect_list(id) FROM t u WHERE u.id < t.k) "
        "FROM t FULL JOIN (SELECT 1 AS id INTERSECT ALL SELECT 1) s USING (id) GROUP BY ROLLUP (k)";
    for (long request = 1;; request++) {
        tarn_budget budget = {.limit = 1 << 26, .fail_at = request};
        tarn_error err;
        tarn_status status = bind_text(&budget, sql, &(plan_shape){0}, &err);
        cr_assert_eq(budget.used, 0);
        cr_assert_eq(status, budget.refused ? TARN_NO_MEMORY : TARN_OK, "%s", err.message);
        if (!budget.refused) break;
    }
}
