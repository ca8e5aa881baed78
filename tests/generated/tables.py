"""Seeded tables of awkward values: nulls, NaN, signed zero, extremes, skew, long and non-ASCII text.

The columns' names and kinds are fixed. The seed chooses their types, their values and each table's layout.
"""

import datetime
import math
import random
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

COLUMNS = {
    "i": "int",
    "j": "int",
    "w": "wide",
    "d": "real",
    "n": "exact",
    "s": "text",
    "b": "flag",
    "t": "day",
}
SMALL_TABLES = {"t0": 40, "t1": 25, "t2": 60, "t3": 30, "t4": 3}
FACTS = "facts"  # several batches long, with thousands of values in `w` and `s`
FACT_ROWS = 5000

TEXTS = [
    "a",
    "A",
    "ab",
    "b ",
    "é",
    "日本語",
    "a text that is longer than twelve bytes",
    "a text that is long",
]
WIDE = [0, 1, -1, 2**31, -(2**63), 2**63 - 1, 2**53 + 1, 7]
REALS = [0.0, -0.0, 1.5, -2.5, math.nan, math.inf, -math.inf]
DAYS = [datetime.date(2026, 12, 20) + datetime.timedelta(day) for day in range(25)]
LAYOUTS = [
    "",
    "PARTITIONED BY (j)",
    "PARTITIONED BY (b)",
    "CLUSTERED BY (i) INTO 4 BUCKETS",
    "CLUSTERED BY (i) SORTED BY (i) INTO 4 BUCKETS",
    "CLUSTERED BY (i) SORTED BY (s) INTO 2 BUCKETS",
    "CLUSTERED BY (s, i) INTO 3 BUCKETS",
    "PARTITIONED BY (b) CLUSTERED BY (i) INTO 2 BUCKETS",
]


def _random_table(chance: random.Random, rows: int, integer: pa.DataType) -> pa.Table:
    def column(make: Callable[[], object], kind: pa.DataType) -> pa.Array:
        null_share = chance.choice([0, 0, 0.1, 0.3])
        return pa.array([None if chance.random() < null_share else make() for _ in range(rows)], kind)

    def among(values: list[object], kind: pa.DataType) -> pa.Array:
        return column(lambda: chance.choice(values), kind)

    many = rows // 2 if rows == FACT_ROWS else 0
    stride, serial = chance.choice([1, 1000, 2**40]), iter(range(rows))
    is_key = not many and chance.random() < 0.25
    real, largest = chance.choice([(pa.float64(), 1e300), (pa.float64(), 5e-324), (pa.float32(), 65536.0)])
    decimal = pa.decimal128(chance.choice([9, 18, 30]), 2)
    table = pa.table(
        {
            "i": column(lambda: next(serial) if is_key else chance.randrange(-2, 20), integer),
            "j": column(lambda: int(chance.expovariate(0.8)), chance.choice([pa.int32(), pa.int64()])),
            "w": among([*WIDE[: chance.choice([2, 8, 8])], *range(0, many * stride, stride)], pa.int64()),
            "d": among([*REALS, largest], real),
            "n": among([Decimal(quarters * 25).scaleb(-2) for quarters in range(-8, 40)], decimal),
            "s": among([*TEXTS, *(f"{chance.choice(TEXTS)}{n}" for n in range(many))], pa.string()),
            "b": among([True, False], pa.bool_()),
            "t": among([*DAYS, datetime.date.min, datetime.date.max], pa.date32()),
        }
    )
    # Bounds prune, and groups come in runs, only where rows are in order.
    return table.sort_by(chance.choice("ijwnst")) if chance.random() < 0.5 else table


def _delta_twin(chance: random.Random, name: str) -> str:
    """Two commits; in some tables the second also holds rows that a deletion vector then hides."""
    has_deletions, bloom = chance.random() < 0.3, chance.choice("iwst")
    properties = f"'delta.enableDeletionVectors' = '{has_deletions}', 'tarn.bloomFilterColumns' = '{bloom}'"
    first_half, source = "coalesce(t < DATE '2027-01-01', false)", f"files.{name}"
    doomed = ", ".join("999" if column == "j" else column for column in COLUMNS)
    script = f"CREATE TABLE {name} {chance.choice(LAYOUTS)} TBLPROPERTIES ({properties})"
    script += f" AS SELECT * FROM {source} WHERE {first_half};\n"
    script += f"INSERT INTO {name} ({', '.join(COLUMNS)}) SELECT * FROM {source} WHERE NOT {first_half}"
    if has_deletions:
        script += f" UNION ALL SELECT {doomed} FROM {source} WHERE b;\nDELETE FROM {name} WHERE j = 999"
    return script + ";\n"


def write_tables(seed: int, folder: Path) -> tuple[dict[str, pa.Table], str]:
    """Returns the tables, and the script that gives Tarn each one twice.

    In the database `files` it is a Parquet file of pyarrow's, with small row groups and pages.
    In `default` it is a Delta table with partitions, buckets, or neither.
    """
    chance = random.Random(seed)
    usual = chance.choice([pa.int16(), pa.int32(), pa.int64()])  # buckets meet only if their types are equal
    tables, script = {}, "CREATE DATABASE files;\n"
    for name, rows in {**SMALL_TABLES, FACTS: FACT_ROWS}.items():
        tables[name] = _random_table(chance, rows, chance.choice([usual, usual, usual, pa.int32()]))
        path = folder / f"{name}.parquet"
        pq.write_table(
            tables[name],
            path,
            row_group_size=rows // 2 + 1,
            data_page_size=1,
            write_batch_size=rows // 8 + 1,
            write_page_index=True,
            use_dictionary=chance.random() < 0.7,
        )
        script += f"CREATE VIEW files.{name} AS FROM parquet.`{path}`;\n{_delta_twin(chance, name)}"
    return tables, script
