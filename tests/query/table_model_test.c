/* Random statements against a table and against an array; every version and its change feed must agree. */
#include <stdlib.h>

#include "core/random.h"
#include "query/sql_fixture.h"

#define KEYS 60
#define STEPS 40

typedef struct {
    bool present;
    int part, value;
} model_row;

typedef struct {
    model_row rows[KEYS]; /* by id */
} model;

typedef struct {
    sql_fixture sql;
    uint64_t seed;
    model now, versions[2 * STEPS];
    int version;
} model_test;

static int pick(model_test *t, int limit) {
    return (int)(tarn_random_next(&t->seed) % (uint64_t)limit);
}

/* Chooses some rows, at least one, and gives them as a subquery `s`. With `part` of -1, in any partition. */
static const char *random_source(model_test *t, bool only_absent, int part, model *out) {
    const char *values = "(-1, 0, 0)";
    for (int id = 0; id < KEYS; id++) {
        model_row *row = &out->rows[id];
        *row = (model_row){pick(t, 4) == 0 && !(only_absent && t->now.rows[id].present),
                           part < 0 ? pick(t, 3) : part, pick(t, 100)};
        if (row->present)
            values =
                tarn_arena_printf(&t->sql.base.arena, "%s, (%d, %d, %d)", values, id, row->part, row->value);
    }
    return tarn_arena_printf(&t->sql.base.arena, "SELECT * FROM VALUES %s AS s(id, p, v) WHERE id >= 0",
                             values);
}

static void insert(model_test *t) {
    model source;
    int replaced = pick(t, 4) ? -1 : pick(t, 3);
    for (int id = 0; id < KEYS; id++) t->now.rows[id].present &= t->now.rows[id].part != replaced;
    const char *rows = random_source(t, true, replaced, &source);
    if (replaced < 0)
        sql_rows(&t->sql, "INSERT INTO t %s", rows);
    else
        sql_rows(&t->sql, "INSERT INTO t REPLACE WHERE p = %d %s", replaced, rows);
    for (int id = 0; id < KEYS; id++)
        if (source.rows[id].present) t->now.rows[id] = source.rows[id];
}

static void delete_rows(model_test *t) {
    int limit = pick(t, 40), part = pick(t, 3), key = pick(t, KEYS), kind = pick(t, 3);
    if (kind == 0) sql_rows(&t->sql, "DELETE FROM t WHERE v < %d", limit);
    if (kind == 1) sql_rows(&t->sql, "DELETE FROM t WHERE p + 1 = %d", part + 1);
    if (kind == 2) sql_rows(&t->sql, "DELETE FROM t WHERE id IN (%d, %d)", key, limit);
    for (int id = 0; id < KEYS; id++) {
        model_row *row = &t->now.rows[id];
        row->present &= !(kind == 0   ? row->value < limit
                          : kind == 1 ? row->part == part
                                      : id == key || id == limit);
    }
}

static void update(model_test *t) {
    int first = pick(t, KEYS);
    sql_rows(&t->sql, "UPDATE t SET v = (v + id) %% 100, p = v %% 3 WHERE id BETWEEN %d AND %d", first,
             first + 15);
    for (int id = first; id <= first + 15 && id < KEYS; id++) {
        model_row *row = &t->now.rows[id];
        *row = (model_row){row->present, row->value % 3, (row->value + id) % 100};
    }
}

static void merge(model_test *t) {
    model source;
    bool matched = pick(t, 4), unmatched = !matched || pick(t, 2), by_source = pick(t, 3) == 0;
    sql_rows(
        &t->sql, "MERGE INTO t USING (%s) s ON t.id = s.id %s %s %s", random_source(t, false, -1, &source),
        matched ? "WHEN MATCHED AND s.v < 20 THEN DELETE WHEN MATCHED AND t.v < 80 THEN UPDATE SET *" : "",
        unmatched ? "WHEN NOT MATCHED AND s.v > 10 THEN INSERT *" : "",
        by_source ? "WHEN NOT MATCHED BY SOURCE AND v > 90 THEN DELETE "
                    "WHEN NOT MATCHED BY SOURCE AND p = 1 THEN UPDATE SET v = v + 1"
                  : "");
    for (int id = 0; id < KEYS; id++) {
        model_row *row = &t->now.rows[id], from = source.rows[id];
        if (matched && row->present && from.present) {
            if (from.value < 20 || row->value < 80)
                *row = (model_row){from.value >= 20, from.part, from.value};
        } else if (unmatched && !row->present && from.present && from.value > 10) {
            *row = from;
        } else if (by_source && row->present && !from.present) {
            *row = (model_row){row->value <= 90, row->part, row->value + (row->part == 1)};
        }
    }
}

static void maintain(model_test *t, bool is_sorted) {
    int kind = pick(t, 3), version = pick(t, t->version + 1);
    if (kind == 0) sql_rows(&t->sql, "OPTIMIZE t; VACUUM t");
    if (kind == 1) sql_rows(&t->sql, "OPTIMIZE t %s", is_sorted ? "" : "ZORDER BY (v, id)");
    if (kind != 2) return;
    sql_rows(&t->sql, "RESTORE t TO VERSION AS OF %d", version);
    t->now = t->versions[version];
}

static const char *text_of(model_test *t, const model *m) {
    const char *text = "";
    for (int id = 0; id < KEYS; id++)
        if (m->rows[id].present)
            text = tarn_arena_printf(&t->sql.base.arena, "%s%d,%d,%d\n", text, id, m->rows[id].part,
                                     m->rows[id].value);
    return text;
}

static void check_versions(model_test *t, bool has_feed) {
    for (int version = 0; version <= t->version; version++) {
        const model *expected = &t->versions[version];
        cr_assert_str_eq(sql_rows(&t->sql, "SELECT * FROM t VERSION AS OF %d ORDER BY id", version),
                         text_of(t, expected));
        int id = pick(t, KEYS);
        model one = {0};
        one.rows[id] = expected->rows[id];
        cr_assert_str_eq(sql_rows(&t->sql, "SELECT * FROM t VERSION AS OF %d WHERE id = %d", version, id),
                         text_of(t, &one));
        if (!has_feed) continue;
        cr_assert_str_eq(
            sql_rows(&t->sql,
                     "SELECT id, p, v FROM table_changes('t', 0, %d) GROUP BY id, p, v HAVING "
                     "sum(if(_change_type IN ('insert', 'update_postimage'), 1, -1)) != 0 ORDER BY id",
                     version),
            text_of(t, expected));
    }
}

static void run_model(uint64_t seed, const char *layout, const char *properties) {
    model_test t = {.seed = seed};
    sql_fixture_init(&t.sql, 2, 0);
    sql_rows(&t.sql,
             "CREATE TABLE t (id INT, p INT, v INT) %s TBLPROPERTIES ('delta.checkpointInterval' = 7 %s)",
             layout, properties);
    for (int step = 0; step < STEPS; step++) {
        switch (pick(&t, 7)) {
        case 0: delete_rows(&t); break;
        case 1: update(&t); break;
        case 2: maintain(&t, strstr(layout, "SORTED")); break;
        case 3:
        case 4: merge(&t); break;
        default: insert(&t);
        }
        cr_assert_str_eq(sql_rows(&t.sql, "SELECT * FROM t ORDER BY id"), text_of(&t, &t.now), "step %d",
                         step);
        t.version = (int)strtol(sql_rows(&t.sql, "DESCRIBE HISTORY t LIMIT 1"), NULL, 10);
        t.versions[t.version] = t.now;
    }
    check_versions(&t, strstr(properties, "ChangeDataFeed"));
    sql_rows(&t.sql,
             "SET spark.databricks.delta.retentionDurationCheck.enabled = false; VACUUM t RETAIN 0 HOURS");
    cr_assert_str_eq(sql_rows(&t.sql, "SELECT * FROM t ORDER BY id"), text_of(&t, &t.now));
    sql_fixture_done(&t.sql);
}

#define FEED ", 'delta.enableChangeDataFeed' = true"
#define VECTORS ", 'delta.enableDeletionVectors' = true"

Test(table_model, plain) {
    run_model(1, "", "");
}

Test(table_model, partitioned_with_a_change_feed) {
    run_model(2, "PARTITIONED BY (p)", FEED);
}

Test(table_model, sorted_buckets_with_deletion_vectors) {
    run_model(3, "PARTITIONED BY (p) CLUSTERED BY (id) SORTED BY (v) INTO 3 BUCKETS", VECTORS);
}

Test(table_model, every_feature_at_once) {
    for (uint64_t seed = 4; seed < 7; seed++)
        run_model(seed, seed % 2 ? "PARTITIONED BY (p)" : "CLUSTERED BY (id) INTO 2 BUCKETS",
                  FEED VECTORS
                  ", 'delta.columnMapping.mode' = 'id', 'delta.enableInCommitTimestamps' = true, "
                  "'delta.checkpointPolicy' = 'v2'");
}
