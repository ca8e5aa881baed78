"""TPC-H and TPC-DS: on the same Parquet files as the peers, or Tarn and DuckDB each on its own tables."""

import re
from pathlib import Path

from bench.engines import SqlPeer, Tables, tarn_query, view_files
from bench.harness import Bench
from bench.inputs import connect_duckdb, quoted, tpc_files, tpc_queries

# The two largest tables are bucketed on the key that joins them.
BUCKET_KEYS = {"lineitem": "l_orderkey", "orders": "o_orderkey"}
BUCKETS = 16


def _import_tables(bench: Bench, files: dict[str, Path], sources: dict[str, Path]) -> Tables:
    database = bench.scratch / "peer.duckdb"
    with connect_duckdb(bench, database) as connection:
        for name, path in files.items():
            connection.execute(f"CREATE TABLE {name} AS FROM {quoted(path)}")
            options = []
            if bench.tables == "csv":
                columns = connection.execute(f"DESCRIBE {name}").fetchall()
                schema = ", ".join(f"{column} {type_}" for column, type_, *_ in columns)
                options += ["--schema", schema.replace("VARCHAR", "STRING")]
            if key := BUCKET_KEYS.get(name):
                options += ["--bucket-by", key, "--buckets", str(BUCKETS), "--sort-by", key]
            bench.tarn("import", name, sources[name], *options)
            bench.tarn("optimize", name)
    return Tables(bench.threads, {}, database)


def _for_generated_data(text: str) -> str:
    """The generator gives one TPC-DS column the name that it has in the specification's later versions."""
    return re.sub(r"\bc_last_review_date\b", "c_last_review_date_sk", text)


def _run(bench: Bench, suite: str) -> None:
    files = tpc_files(bench, suite, "parquet")
    files.pop("dbgen_version", None)
    if bench.tables:
        tables = _import_tables(bench, files, tpc_files(bench, suite, bench.tables))
    else:
        tables = view_files(bench, files)
    peers = [SqlPeer(name, tables) for name in bench.peers or ["DuckDB"]]
    for name, published in tpc_queries(bench, suite).items():
        if bench.wants(name):
            text = _for_generated_data(published)
            contenders = [
                peer.contender(text, may_fail=peer.name not in ("DuckDB", "Spark")) for peer in peers
            ]
            bench.compare(f"{suite} Q{name}", tarn_query(bench, text), *contenders)
    bench.summarize()


def tpch(bench: Bench) -> None:
    _run(bench, "tpch")


def tpcds(bench: Bench) -> None:
    _run(bench, "tpcds")
