"""Opens the warehouses of tests/stored. The answers are worked out from the SQL that made them."""

import re
import shutil
from decimal import Decimal
from pathlib import Path

import pyarrow.parquet as pq
import pytest

STORED = Path(__file__).parents[1] / "stored"
TABLES = ["changes", "codecs", "encodings", "grid", "hive", "mapped", "outside", "types"]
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
    "SELECT count(*), sum(rising), count_if(few = 'k' || rising % 3 AND real = rising "
    "AND many = repeat('x', int(rising % 4)) || rising) FROM encodings": [(25000, sum(range(25000)), 25000)],
    "SELECT many FROM encodings WHERE rising = 24002": [("xx24002",)],
    "SELECT * FROM plain": [(1, "x")],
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
    stored.sql("INSERT OVERWRITE hive VALUES (3, 2)")
    assert answer(stored, "SELECT * FROM hive ORDER BY p") == [(1, 1), (3, 2)]


def test_a_loaded_file_has_the_same_hash(stored):
    (stored.folder / "again.csv").write_text("n\n9" + " " * 40000 + "\n")
    stored.run("import", "outside", "again.csv")
    commits = [(stored.warehouse / f"elsewhere/_delta_log/{n:020}.json").read_text() for n in (2, 3)]
    then, now = (re.search(r'"tarn.loaded:[^"]*","version":(\d+)', commit)[1] for commit in commits)
    assert then == now


def test_an_interrupted_drop_is_finished(stored):
    assert (stored.warehouse / "gone").exists()
    stored.sql("CREATE DATABASE next")
    assert not (stored.warehouse / "gone").exists()


def test_the_warehouse_has_every_key_of_the_specification_and_every_encoding(stored):
    paths = [path for path in stored.warehouse.rglob("*") if path.is_file()]
    everything = b"".join(bytes(path) + path.read_bytes() for path in paths)
    specification = (STORED.parents[1] / "SPEC.md").read_text()
    keys = set(re.findall(r"`(tarn\.[a-z][A-Za-z]*|_tarn_[a-z]+)", specification)) - {"_tarn_profiles"}
    assert len(keys) > 10
    assert {key for key in keys if key.encode() not in everything} == set()
    groups = [pq.read_metadata(path).row_group(0) for path in paths if path.name.startswith("part-")]
    used = {name for group in groups for i in range(group.num_columns) for name in group.column(i).encodings}
    assert used == {"PLAIN", "RLE", "RLE_DICTIONARY", "DELTA_BINARY_PACKED", "DELTA_LENGTH_BYTE_ARRAY"}
