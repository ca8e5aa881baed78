"""Loading lineitem from CSV and JSON Lines. Tarn commits a synced table; the peers only write Parquet."""

import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars

from bench.harness import Bench, Contender
from bench.inputs import cached, connect_duckdb, digest, open_duckdb, quoted, tpc_files


def _duckdb_converts(threads: int, source: Path, output: Path) -> Callable[[], object]:
    return partial(open_duckdb(threads).execute, f"COPY (FROM {quoted(source)}) TO {quoted(output)}")


def _polars_converts(source: Path, output: Path) -> Callable[[], object]:
    return lambda: polars.scan_csv(source, try_parse_dates=True).sink_parquet(output, compression="snappy")


def _compare(bench: Bench, title: str, source: Path) -> None:
    table, output = bench.scratch / "lineitem", bench.scratch / "peer.parquet"

    def prepare() -> None:
        output.unlink(missing_ok=True)
        shutil.rmtree(table, ignore_errors=True)
        os.sync()

    def peer(name: str, anew: Callable[[], Callable[[], object]]) -> Contender:
        return Contender(name, anew(), lambda _: digest(bench, quoted(output)), prepare, anew)

    peers = [peer("DuckDB", partial(_duckdb_converts, bench.threads, source, output))]
    if source.suffix == ".csv":
        peers.append(peer("Polars", partial(_polars_converts, source, output)))
    tarn = Contender(
        "Tarn",
        lambda: bench.tarn("import", table, source),
        lambda _: digest(bench, quoted(table / "*.parquet")),
        prepare,
    )
    bench.compare(title, tarn, *peers)


def run(bench: Bench) -> None:
    csv = tpc_files(bench, "tpch", "csv")["lineitem"]
    _compare(bench, "CSV into a table", csv)

    def write_json(folder: Path) -> None:
        # A quarter of the rows make about as many bytes as the CSV has.
        rows = f"FROM {quoted(csv)} WHERE l_partkey % 4 = 0"
        connect_duckdb(bench).execute(f"COPY ({rows}) TO {quoted(folder / 'lineitem.jsonl')}")

    folder = cached(bench.data / f"tpch-jsonl-{bench.scale:g}", write_json)
    _compare(bench, "JSON Lines into a table", folder / "lineitem.jsonl")
