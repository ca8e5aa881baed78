"""Opens the warehouses of tests/stored. The answers are worked out from the SQL that made them."""

import shutil
from decimal import Decimal
from pathlib import Path

import pytest

STORED = Path(__file__).parents[1] / "stored"
TABLES = ["changes", "codecs", "grid", "mapped", "outside", "types"]
ORDERS = [(n, "é" if n >= 100 else None if n % 2 else "a/b c%", 2 * n) for n in range(120)]
CHANGES = [(n, n if n < 3 else 0) for n in range(50) if n % 10] + [(50, 3)]
ANSWERS = {
    "SELECT flag, tiny, small, whole, big, single, isnan(nan), money, string(wide) FROM types": [
        (
            True,
            -128,
            32767,
            -(2**31),
            2**63 - 1,
            1.5,
            True,
            Decimal("12.34"),
            "12345678901234567890123456.789",
        )
    ],
    "SELECT text, hex(bytes), unix_date(day), unix_micros(instant), string(clock) FROM types": [
        ("naïve 日本", "00FF", -719162, 1769846400123456, "1969-12-31 23:59:59")
    ],
    "SELECT list, pairs, record FROM types": [([1, None, 3], {"k": ["v"]}, {"a": 1, "b": None})],
    "SELECT * FROM shop.orders ORDER BY id": [row for row in ORDERS if row[0] != 110],
    "SELECT * FROM shop.orders VERSION AS OF 1 ORDER BY id": ORDERS[:100],
    "SELECT * FROM shop.orders WHERE id = 42": [ORDERS[42]],
    "SELECT * FROM shop.orders WHERE id IN (7, 110, 111) ORDER BY id": [ORDERS[7], ORDERS[111]],
    "SELECT name, orders FROM shop.regions ORDER BY name": [(None, 50), ("a/b c%", 50), ("é", 19)],
    "SELECT * FROM changes ORDER BY id": CHANGES,
    "SELECT count(*) FROM changes VERSION AS OF 1": [(45,)],
    "SELECT _commit_version, _change_type, id, n FROM table_changes('changes', 1) ORDER BY 1, 2, 3": [
        *((1, "delete", n, 0) for n in range(0, 50, 10)),
        (2, "update_postimage", 1, 1),
        (2, "update_preimage", 1, 0),
        (3, "insert", 50, 3),
        (3, "update_postimage", 2, 2),
        (3, "update_preimage", 2, 0),
    ],
    "SELECT a, `the name`, c FROM mapped ORDER BY a": [(1, "x", None), (5000000000, "y", 6)],
    "SELECT a, b, c FROM mapped VERSION AS OF 1": [(1, "x", 5)],
    "SELECT count(DISTINCT x, y), count(*), sum(x * y) FROM grid": [(10000, 10000, 4950**2)],
    "SELECT * FROM codecs ORDER BY name": [
        ("brotli",),
        ("gzip",),
        ("lz4_raw",),
        ("snappy",),
        ("uncompressed",),
    ],
    "SELECT * FROM outside ORDER BY n": [(7,), (8,), (9,)],
    "SELECT * FROM latest": [(55,)],
}


@pytest.fixture
def stored(tarn):
    shutil.copytree(STORED / "format-1/warehouse", tarn.warehouse)
    return tarn


def answer(tarn, query):
    return [tuple(row.values()) for row in tarn.sql(query)]


def test_every_answer_is_as_written(stored):
    assert {query: answer(stored, query) for query in ANSWERS} == ANSWERS


def test_every_checksum_holds(stored):
    for table in [*TABLES, "shop.orders"]:
        stored.run("verify", table)


def test_checkpoints_and_the_summary_stand_alone(stored):
    repeated = [f"{table}/_delta_log/{n:020}.json" for table in ("changes", "shop.db/orders") for n in (0, 1)]
    for name in repeated + [f"_tarn_catalog/{n:020}.json" for n in range(64)]:
        (stored.warehouse / name).unlink()
    for query in "SELECT * FROM changes ORDER BY id", "SELECT * FROM shop.orders ORDER BY id":
        assert answer(stored, query) == ANSWERS[query]


def test_layouts_are_still_recognized(stored):
    assert {row["bucket"] for row in stored.rows("inspect", "shop.orders")} == {0, 1}
    stored.sql("OPTIMIZE shop.orders; OPTIMIZE grid ZORDER BY (x, y)")
    versions = [len(stored.sql(f"DESCRIBE HISTORY {table}")) for table in ("shop.orders", "grid")]
    assert versions == [4, 3]


def test_duties_and_transactions_are_remembered(stored):
    assert "positive" in stored.attempt("sql", "INSERT INTO shop.orders (id) VALUES (-1)").stderr
    stored.sql("INSERT INTO outside VALUES (8)", "--txn", "nightly:5")
    assert answer(stored, "SELECT count(*) FROM outside") == [(3,)]
    stored.sql("INSERT INTO shop.orders (id) VALUES (500)")
    assert answer(stored, "SELECT twice FROM shop.orders WHERE id = 500") == [(1000,)]
