"""The engines that Tarn's SQL is timed beside. Each is imported only by a process that uses it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.harness import Bench, Contender, Rows
from bench.inputs import json_rows, open_duckdb, quoted

Ask = Callable[[str], Rows]


@dataclass(frozen=True)
class Tables:
    """Parquet files by the names that queries use; or, for DuckDB, a database of its own."""

    threads: int
    files: dict[str, Path]
    database: Path | None = None
    duckdb_setup: str = ""


def _duckdb(tables: Tables) -> Ask:
    connection = open_duckdb(tables.threads, tables.database, read_only=bool(tables.database))
    for name, path in tables.files.items():
        connection.execute(f"CREATE TEMP VIEW {name} AS FROM {quoted(path)}")
    connection.execute(tables.duckdb_setup)
    # Spark's concat gives null for a null, where DuckDB's passes over it.
    connection.execute("CREATE TEMP MACRO concat(a, b) AS a || b, (a, b, c) AS a || b || c")

    def ask(text: str) -> Rows:
        # DuckDB quotes names otherwise, and reserves these two words.
        return connection.execute(re.sub(r"\b(at|returns)\b", r"`\1`", text).replace("`", '"')).fetchall()

    return ask


def _chdb(tables: Tables) -> Ask:
    from chdb.session import Session

    session = Session()
    session.query(f"SET max_threads = {tables.threads}, join_use_nulls = 1")
    for name, path in tables.files.items():
        session.query(f"CREATE OR REPLACE VIEW {name} AS SELECT * FROM file({quoted(path)})")
    return lambda text: [list(row.values()) for row in session.query(text, "ArrowTable").to_pylist()]


def _polars(tables: Tables) -> Ask:
    import polars

    def ask(text: str) -> Rows:
        # Polars sums 32-bit integers in 32 bits.
        frames = {
            name: polars.scan_parquet(path).cast({polars.Int32: polars.Int64})
            for name, path in tables.files.items()
            if name in text
        }
        return polars.SQLContext(frames).execute(text).collect().rows()

    return ask


def _datafusion(tables: Tables) -> Ask:
    import datafusion

    context = datafusion.SessionContext(datafusion.SessionConfig().with_target_partitions(tables.threads))
    for name, path in tables.files.items():
        context.register_parquet(name, str(path))
    return lambda text: [list(row.values()) for row in context.sql(text).to_pylist()]


def _spark(tables: Tables) -> Ask:
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.memory": "8g",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "error",
    }
    spark = SparkSession.builder.master(f"local[{tables.threads}]").config(map={**settings}).getOrCreate()
    for name, path in tables.files.items():
        spark.read.parquet(str(path)).createOrReplaceTempView(name)
    return lambda text: spark.sql(text).collect()


ENGINES = {"DuckDB": _duckdb, "chdb": _chdb, "Polars": _polars, "DataFusion": _datafusion, "Spark": _spark}


def _ready_to_ask(name: str, tables: Tables, text: str) -> Callable[[], Rows]:
    return partial(ENGINES[name](tables), text)


class SqlPeer:
    def __init__(self, name: str, tables: Tables) -> None:
        self.name, self.tables, self.ask = name, tables, ENGINES[name](tables)

    def contender(self, text: str, may_fail: bool = False) -> Contender:
        # Spark's memory is in another process.
        anew = None if self.name == "Spark" else partial(_ready_to_ask, self.name, self.tables, text)
        return Contender(self.name, partial(self.ask, text), list, anew=anew, may_fail=may_fail)


def tarn_query(bench: Bench, text: str, *options: str, name: str = "Tarn") -> Contender:
    # The line break keeps a leading comment from being taken for an option.
    return Contender(name, partial(bench.tarn, "sql", "--format", "jsonl", *options, "\n" + text), json_rows)


def view_files(bench: Bench, files: dict[str, Path]) -> Tables:
    """Gives Tarn a view of each file, and returns the same for its peers."""
    for name, path in files.items():
        bench.tarn("sql", f"CREATE OR REPLACE VIEW {name} AS SELECT * FROM parquet.`{path}`")
    return Tables(bench.threads, files)
