"""TPC-H and TPC-DS beside DuckDB: on the same Parquet files, or each engine on its own tables."""

import re
from functools import partial
from pathlib import Path

import duckdb

from bench.harness import Bench, Contender, Rows
from bench.inputs import connect_duckdb, json_rows, quoted, tpc_files, tpc_queries


def _import_tables(bench: Bench, suite: str, kind: str, files: dict[str, Path]) -> duckdb.DuckDBPyConnection:
    connection = connect_duckdb(bench, bench.scratch / "peer.duckdb")
    sources = tpc_files(bench, suite, kind)
    for name in files:
        connection.execute(f"CREATE TABLE {name} AS FROM {quoted(files[name])}")
        columns = connection.execute(f"DESCRIBE {name}").fetchall()
        schema = ", ".join(f"{column} {type_.replace('VARCHAR', 'STRING')}" for column, type_, *_ in columns)
        bench.tarn("import", name, sources[name], *(["--schema", schema] if kind == "csv" else []))
        bench.tarn("optimize", name)
    connection.execute("CHECKPOINT")
    return connection


def view_files(bench: Bench, files: dict[str, Path]) -> duckdb.DuckDBPyConnection:
    connection = connect_duckdb(bench)
    for name, path in files.items():
        connection.execute(f"CREATE VIEW {name} AS FROM {quoted(path)}")
        bench.tarn("sql", f"CREATE OR REPLACE VIEW {name} AS SELECT * FROM parquet.`{path}`")
    return connection


def run_duckdb(connection: duckdb.DuckDBPyConnection, text: str) -> Rows:
    # DuckDB quotes names otherwise, and reserves these two words.
    return connection.execute(re.sub(r"\b(at|returns)\b", r"`\1`", text).replace("`", '"')).fetchall()


def _for_generated_data(text: str) -> str:
    """The generator gives one TPC-DS column the name that it has in the specification's later versions."""
    return re.sub(r"\bc_last_review_date\b", "c_last_review_date_sk", text)


def _run(bench: Bench, suite: str) -> None:
    files = tpc_files(bench, suite, "parquet")
    files.pop("dbgen_version", None)
    connection = (
        _import_tables(bench, suite, bench.tables, files) if bench.tables else view_files(bench, files)
    )
    # Spark's concat gives null for a null, where DuckDB's passes over it.
    connection.execute("CREATE MACRO concat(a, b) AS a || b, (a, b, c) AS a || b || c")
    for name, published in tpc_queries(bench, suite).items():
        if bench.wants(name):
            text = _for_generated_data(published)
            bench.compare(
                f"{suite} Q{name}",
                Contender("Tarn", partial(bench.tarn, "sql", "--format", "jsonl", "\n" + text), json_rows),
                Contender("DuckDB", partial(run_duckdb, connection, text), list),
            )
    bench.summarize()


def tpch(bench: Bench) -> None:
    _run(bench, "tpch")


def tpcds(bench: Bench) -> None:
    _run(bench, "tpcds")
