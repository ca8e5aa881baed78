"""TPC data and query text, made or fetched on first use and kept in the data folder."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

import duckdb

from bench.harness import Bench, Process, Rows

QUERY_JAR = "org.apache.spark:spark-sql_2.13:4.1.2:jar:tests"
MAVEN_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy"


def cached(folder: Path, make: Callable[[Path], object]) -> Path:
    """Calls `make` on an empty folder, unless an earlier call got to its end."""
    if not folder.exists():
        print(f"making {folder}", file=sys.stderr)
        unfinished = folder.with_name(folder.name + ".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        make(unfinished)
        unfinished.rename(folder)
    return folder


def tpc_files(bench: Bench, suite: str, kind: str) -> dict[str, Path]:
    """The file of each table of "tpch" or "tpcds", as "parquet" or "csv"."""
    programs = Path(sys.executable).parent
    generator = [f"{programs}/tpchgen-cli"] if suite == "tpch" else [f"{programs}/tpcgen-cli", suite]

    def generate(folder: Path) -> None:
        subprocess.run([*generator, kind, "-s", f"{bench.scale:g}", "--output-dir", folder], check=True)

    folder = cached(bench.data / f"{suite}-{kind}-{bench.scale:g}", generate)
    return {path.stem: path for path in sorted(folder.glob(f"*.{kind}"))}


def _fetch_queries(folder: Path) -> None:
    subprocess.run(
        ["mvn", "-q", "-B", MAVEN_COPY, f"-Dartifact={QUERY_JAR}", "-DoutputDirectory=."],
        cwd=folder,
        check=True,
    )
    jar = next(folder.glob("*.jar"))
    with zipfile.ZipFile(jar) as archive:
        archive.extractall(
            folder, [name for name in archive.namelist() if name.startswith(("tpch/", "tpcds/"))]
        )
    jar.unlink()


def tpc_queries(bench: Bench, suite: str) -> dict[str, str]:
    """Spark's text of each query, by names like "1" and "14a"."""
    paths = (cached(bench.data / "queries", _fetch_queries) / suite).glob("q*.sql")
    ordered = sorted(paths, key=lambda path: (int(re.sub(r"\D", "", path.stem)), path.stem))
    return {path.stem[1:]: path.read_text() for path in ordered}


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def open_duckdb(
    threads: int, database: Path | None = None, read_only: bool = False
) -> duckdb.DuckDBPyConnection:
    """With its default settings, but for Spark's order of nulls."""
    connection = duckdb.connect(database or ":memory:", read_only, config={"threads": threads})
    connection.execute("SET default_null_order = 'nulls_first_on_asc_last_on_desc'")
    connection.execute("SET enable_progress_bar = false")
    return connection


def connect_duckdb(bench: Bench, database: Path | None = None) -> duckdb.DuckDBPyConnection:
    return open_duckdb(bench.threads, database)


def json_rows(process: Process) -> Rows:
    """The rows of `--format jsonl`, whose names may repeat."""

    def values(pairs: list[tuple[str, object]]) -> list[object]:
        return [value for _, value in pairs]

    return [
        json.loads(line, parse_float=Decimal, object_pairs_hook=values)
        for line in process.output.splitlines()
    ]


def digest(bench: Bench, source: str) -> Rows:
    """A row count and a sum of hashes over every value of a DuckDB table expression."""
    with connect_duckdb(bench) as connection:
        columns = connection.execute(f"DESCRIBE SELECT * FROM {source}").fetchall()
        # Readers of CSV differ in whether they take 1.50 for a decimal or a double, and in integer widths.
        values = [
            f'"{name}"::{"VARCHAR" if kind in ("VARCHAR", "DATE") else "DOUBLE"}'
            for name, kind, *_ in columns
        ]
        return connection.execute(f"SELECT count(*), sum(hash({', '.join(values)})) FROM {source}").fetchall()
