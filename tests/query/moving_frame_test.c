/* Percentiles and the mode over large moving frames, against the same frames spelt out by a join. */
#include "query/sql_fixture.h"

Test(moving_frame, agrees_with_a_group_for_each_frame) {
    static const char *const calls[] = {
        "percentile(x, array(0, 0.25, 0.5, 0.99, 1))",
        "percentile_approx(x, 0.3) FILTER (WHERE id % 3 = 0)",
        "percentile(id * 0.5, 0.7)",
        "mode(x, true)",
        "mode(concat('some long text ', x), true)",
    };
    static const struct { int preceding, following; } frames[] = {{40, 0}, {33, 70}};
    sql_fixture f;
    sql_fixture_init(&f, 2, 0);
    sql_rows(&f, "CREATE TABLE t AS SELECT id, id DIV 2300 AS part, "
                 "if(id %% 7 = 0 OR id BETWEEN 500 AND 700, NULL, hash(id) %% 20) AS x FROM range(2500)");
    for (size_t i = 0; i < COUNT_OF(calls) * COUNT_OF(frames); i++) {
        const char *call = calls[i / COUNT_OF(frames)];
        int preceding = frames[i % COUNT_OF(frames)].preceding,
            following = frames[i % COUNT_OF(frames)].following;
        const char *windowed = sql_rows(&f,
                                        "SELECT %s OVER (PARTITION BY part ORDER BY id "
                                        "ROWS BETWEEN %d PRECEDING AND %d FOLLOWING) FROM t ORDER BY id",
                                        call, preceding, following);
        const char *grouped = sql_rows(&f,
                                       "SELECT %s FROM t JOIN (SELECT id AS at, part AS own, "
                                       "explode(sequence(id - %d, id + %d)) AS member FROM t) "
                                       "ON id = member AND part = own GROUP BY at ORDER BY at",
                                       call, preceding, following);
        cr_assert_str_eq(windowed, grouped, "%s", call);
    }
    sql_fixture_done(&f);
}

/* The median of 0 to n is n / 2. */
Test(moving_frame, gives_a_running_median_of_many_rows) {
    sql_fixture f;
    sql_fixture_init(&f, 1, 0);
    cr_assert_str_eq(sql_rows(&f,
                              "SELECT count_if(m = id / 2) FROM "
                              "(SELECT id, percentile(id, 0.5) OVER (ORDER BY id) AS m FROM range(100000))"),
                     "100000\n");
    sql_fixture_done(&f);
}
