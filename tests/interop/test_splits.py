"""Queries in splits: together they give what DuckDB gives for the whole, or the query is refused."""

import pickle
import random
from collections import Counter

import deltalake
import duckdb
import pyarrow as pa
import pytest
from conftest import fails
from tarndb.cluster import Query, Site

LAYOUTS = {
    "a": "CLUSTERED BY (k) INTO 4 BUCKETS TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')",
    "b": "PARTITIONED BY (g) CLUSTERED BY (k) INTO 8 BUCKETS"
    " TBLPROPERTIES ('delta.columnMapping.mode' = 'name')",
    "stray": "CLUSTERED BY (k) INTO 6 BUCKETS",
    "three": "CLUSTERED BY (k) INTO 3 BUCKETS",
    "pair": "CLUSTERED BY (k, g) INTO 4 BUCKETS",
    "swapped": "CLUSTERED BY (g, k) INTO 4 BUCKETS",
    "narrow": "CLUSTERED BY (g) INTO 4 BUCKETS",
    "plain": "",
}
LOCAL = [
    "SELECT k, v FROM a WHERE v > 20",
    "SELECT k, g, sum(v), count(DISTINCT v) FROM a GROUP BY k, g HAVING count(*) > 1",
    "SELECT DISTINCT k FROM b",
    "SELECT k, g, count(*) FROM a GROUP BY k, ROLLUP (g)",
    "SELECT k, v, rank() OVER (PARTITION BY k ORDER BY v) FROM a",
    "SELECT a.k, a.v, b.v FROM a JOIN b ON a.k = b.k AND a.v < b.v",
    "SELECT b.k, count(*) FROM a, b, stray s WHERE a.k = s.k AND b.k = s.k GROUP BY b.k",
    "SELECT a.k, count(b.v) FROM a LEFT JOIN b ON a.k = b.k GROUP BY a.k",
    "SELECT b.k, count(a.v) FROM a RIGHT JOIN b ON a.k = b.k GROUP BY b.k",
    "SELECT a.k, b.k FROM a FULL JOIN b ON a.k = b.k",
    "SELECT k, count(*) FROM a FULL JOIN b USING (k) GROUP BY k",
    "SELECT a.v, s.v FROM a LEFT JOIN b ON a.k = b.k LEFT JOIN stray s ON b.k = s.k",
    "SELECT a.v, b.v FROM a JOIN b ON a.k IS NOT DISTINCT FROM b.k",
    "SELECT * FROM a WHERE k IN (SELECT k FROM b WHERE v > 30)",
    "SELECT * FROM a WHERE NOT EXISTS (SELECT 1 FROM stray s WHERE s.k = a.k)",
    "SELECT v, (SELECT count(*) FROM b WHERE b.k = a.k) FROM a",
    "SELECT k, count(*) FROM (SELECT k FROM a UNION ALL SELECT k FROM stray) u GROUP BY k",
    "SELECT k FROM a EXCEPT SELECT k FROM b",
    "WITH t AS (SELECT k, sum(v) s FROM a GROUP BY k) SELECT x.k, x.s + y.s FROM t x JOIN t y ON x.k = y.k",
    "SELECT x.k, count(*) FROM pair x JOIN pair y ON x.g = y.g AND x.k = y.k GROUP BY x.k, y.g",
    "SELECT k, max(name) FROM a JOIN (VALUES (0, 'x'), (1, 'y')) n(g, name) USING (g) GROUP BY k",
    "SELECT x.v, y.v FROM a x JOIN a y ON x.k = y.k WHERE x.v < 9 AND y.v > 30",
    "SELECT k, sum(v) FROM stray GROUP BY k",
    "SELECT * FROM a WHERE 1 = 0",
]
REFUSED = {
    "SELECT count(*) FROM b": "aggregate without GROUP BY",
    "SELECT * FROM b WHERE v = (SELECT max(v) FROM b)": "aggregate without GROUP BY",
    "SELECT g, sum(v) FROM a GROUP BY g": r"GROUP BY .* \(k bigint\) of .*/a",
    "SELECT k % 2, sum(v) FROM a GROUP BY 1": "GROUP BY",
    "SELECT k, sum(v) FROM a GROUP BY ROLLUP (k)": "GROUP BY",
    "SELECT k, count(*) FROM pair GROUP BY k": "GROUP BY",
    "SELECT DISTINCT v FROM a": "DISTINCT",
    "SELECT * FROM a LIMIT 3": "LIMIT",
    "SELECT * FROM a ORDER BY k": "ORDER BY",
    "SELECT rank() OVER (ORDER BY k) FROM a": "window",
    "SELECT sum(v) OVER (PARTITION BY g) FROM a": "window",
    "SELECT * FROM a, b": "join",
    "SELECT * FROM a JOIN b ON a.k = b.v": "join",
    "SELECT * FROM a JOIN b ON a.k = b.k OR a.v = b.v": "join",
    "SELECT * FROM a JOIN narrow n ON a.k = n.g": "without a cast",
    "SELECT * FROM pair JOIN swapped USING (k, g)": "in order",
    "SELECT * FROM a JOIN three USING (k)": "no common factor",
    "SELECT * FROM a JOIN plain USING (k)": "plain has no buckets",
    "SELECT b.k, count(*) FROM a LEFT JOIN b ON a.k = b.k GROUP BY b.k": "outer join",
    "SELECT a.k, count(*) FROM a FULL JOIN b ON a.k = b.k GROUP BY a.k": "outer join",
    "SELECT * FROM a LEFT JOIN b ON a.k = b.k JOIN stray s ON b.k <=> s.k": "outer join",
    "SELECT * FROM a WHERE k NOT IN (SELECT k FROM b)": "NOT IN",
    "SELECT k IN (SELECT k FROM b) FROM a": "IN as a value",
    "SELECT k FROM a UNION SELECT v FROM b": "DISTINCT",
    "SELECT k FROM a UNION ALL SELECT 1": "UNION",
    "SELECT * FROM range(3) LEFT JOIN a ON id = k": "repeat rows",
    "SELECT k, monotonically_increasing_id() FROM a": "monotonically_increasing_id",
    "SELECT 1": "no table",
    "WITH RECURSIVE r AS (SELECT k FROM a UNION ALL SELECT k + 1 FROM r WHERE k < 3) TABLE r": "recursive",
}


def random_rows(rng):
    keys = [rng.choice([None, *range(24)]) for _ in range(38)] + [None, None]
    groups = pa.array([rng.randrange(3) for _ in keys], pa.int32())
    return pa.table({"k": keys, "g": groups, "v": [rng.randrange(40) for _ in keys]})


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    site, peer, rng = Site(str(tmp_path_factory.mktemp("splits"))), duckdb.connect(), random.Random(8)
    with site.driver() as db:
        for name, layout in LAYOUTS.items():
            rows = random_rows(rng)
            db.register("rows", rows)
            db.sql(f"CREATE TABLE {name} {layout} AS TABLE rows")
            peer.from_arrow(rows).create(name)
        for engine in (db, peer):
            engine.sql("DELETE FROM a WHERE v % 7 = 0")
    rows = random_rows(rng)
    deltalake.write_deltalake(f"{site.warehouse}/stray", rows, mode="append")
    peer.from_arrow(rows).insert_into("stray")
    return site, peer


def rows_of(query, splits):
    query = pickle.loads(pickle.dumps(query))
    batches = [batch for split in splits for batch in query.read(split)]
    return Counter(
        row for batch in batches for row in zip(*(c.to_pylist() for c in batch.columns), strict=True)
    )


@pytest.mark.parametrize("text", LOCAL)
def test_buckets_add_up(tables, text):
    site, peer = tables
    query = Query.of(site, text)
    splits = query.split_by_buckets()
    assert rows_of(query, splits) == Counter(peer.sql(text).fetchall())
    assert len(query.schema()) == len(peer.sql(text).columns)
    assert len(splits) > 1 or "1 = 0" in text


@pytest.mark.parametrize("text", REFUSED)
def test_what_needs_two_buckets_is_refused(tables, text):
    with fails("NOT_LOCAL_TO_BUCKET", REFUSED[text]):
        Query.of(tables[0], text).split_by_buckets()


def test_files_add_up_and_are_pruned(tables):
    site, peer = tables
    for text in ("SELECT * FROM a", "SELECT v + 1 FROM b WHERE g = 1 UNION ALL SELECT v FROM b WHERE k < 9"):
        query = Query.of(site, text)
        for size in (1, "200KB", 0):
            assert rows_of(query, query.split_by_files(size)) == Counter(peer.sql(text).fetchall())
    assert len(Query.of(site, "TABLE a").split_by_files(1)) == 4
    assert len(Query.of(site, "SELECT * FROM a WHERE k = :k", {"k": 5}).split_by_files(1)) == 1
    for text in ("SELECT k FROM a GROUP BY k", "SELECT * FROM a JOIN b USING (k)"):
        with fails("NOT_LOCAL_TO_FILE"):
            Query.of(site, text).split_by_files()


def test_a_split_keeps_its_version_and_its_query(db):
    db.sql("CREATE TABLE t CLUSTERED BY (id) INTO 2 BUCKETS AS SELECT id FROM range(10)")
    db.sql("CREATE VIEW v AS TABLE t; DELETE FROM t WHERE id > 5")
    both = Query.of(
        Site(), "SELECT id, now() FROM t VERSION AS OF 0 ANTI JOIN v USING (id) WHERE id < ?", [9]
    )
    splits = both.split_by_buckets()
    db.sql("DELETE FROM t; ALTER TABLE t ADD COLUMN more INT")
    rows = rows_of(both, splits)
    assert sorted(id for id, _ in rows) == [6, 7, 8] and len({now for _, now in rows}) == 1
    with fails("SPLIT_MISMATCH"):
        rows_of(Query.of(Site(), "SELECT count(*) FROM t"), splits)
    db.sql("CREATE OR REPLACE VIEW v AS SELECT id + 1 id FROM t")
    with fails("SPLIT_MISMATCH"):
        rows_of(both, splits)
    for cut in range(0, len(splits[0]), 97):
        with fails("INVALID_TICKET"):
            rows_of(both, [splits[0][:cut]])


def test_only_queries_of_tables_are_split(db):
    db.range(3).export("x.parquet")
    for text in ("SELECT * FROM 'x.parquet'", "CREATE TABLE t (a INT)", "SELECT 1; SELECT 2"):
        with fails("NOT_SPLITTABLE"):
            Query.of(Site(), text).split_by_files()
