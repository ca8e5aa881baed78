"""Seeded tables whose values are the awkward ones: nulls, NaN, signed zero, skew, long and non-ASCII text."""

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
REALS = [0.0, -0.0, 1.5, -2.5, math.nan, math.inf, -math.inf, 1e300]
FIRST_DAY = datetime.date(2026, 12, 20)

# Each table's rows, and its layout as options of `tarn import`.
LAYOUTS: dict[str, tuple[int, list[str]]] = {
    "t0": (40, []),
    "t1": (25, ["--partition-by", "j"]),
    "t2": (60, ["--bucket-by", "i", "--buckets", "8"]),
    "t3": (30, ["--bucket-by", "i", "--buckets", "4", "--sort-by", "s"]),
    "t4": (3, []),
}


def _random_table(chance: random.Random, rows: int) -> pa.Table:
    def column(make: Callable[[], object], kind: pa.DataType) -> pa.Array:
        null_share = chance.choice([0, 0.1, 0.4])
        return pa.array([None if chance.random() < null_share else make() for _ in range(rows)], kind)

    return pa.table(
        {
            "i": column(lambda: chance.randrange(-2, 20), pa.int32()),
            "j": column(lambda: int(chance.expovariate(0.8)), pa.int64()),
            "w": column(lambda: chance.choice(WIDE), pa.int64()),
            "d": column(lambda: chance.choice(REALS), pa.float64()),
            "n": column(lambda: Decimal(chance.randrange(-8, 40) * 25).scaleb(-2), pa.decimal128(9, 2)),
            "s": column(lambda: chance.choice(TEXTS), pa.string()),
            "b": column(lambda: chance.random() < 0.5, pa.bool_()),
            "t": column(lambda: FIRST_DAY + datetime.timedelta(chance.randrange(25)), pa.date32()),
        }
    )


def write_tables(seed: int, folder: Path) -> dict[str, list[Path]]:
    """Two Parquet files for each table, so that each gets two commits."""
    chance = random.Random(seed)
    files = {name: [folder / f"{name}-{half}.parquet" for half in range(2)] for name in LAYOUTS}
    for name, paths in files.items():
        for path in paths:
            pq.write_table(_random_table(chance, (LAYOUTS[name][0] + 1) // 2), path)
    return files
