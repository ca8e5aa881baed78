"""Loading lineitem from CSV and JSON Lines. Tarn commits a synced table; the peers only write Parquet."""

import shutil
from collections.abc import Callable
from pathlib import Path

import polars

from bench.harness import Bench, Contender
from bench.inputs import cached, connect_duckdb, digest, quoted, tpc_files


def _compare(bench: Bench, title: str, source: Path, scan: Callable[[Path], polars.LazyFrame] | None) -> None:
    table, output = bench.scratch / "lineitem", bench.scratch / "peer.parquet"
    connection = connect_duckdb(bench)

    def peer(name: str, write: Callable[[], object]) -> Contender:
        return Contender(
            name,
            write,
            lambda _: digest(bench, quoted(output)),
            prepare=lambda: output.unlink(missing_ok=True),
        )

    peers = [peer("DuckDB", lambda: connection.execute(f"COPY (FROM {quoted(source)}) TO {quoted(output)}"))]
    if scan:
        peers.append(peer("Polars", lambda: scan(source).sink_parquet(output, compression="snappy")))
    tarn = Contender(
        "Tarn",
        lambda: bench.tarn("import", table, source),
        lambda _: digest(bench, quoted(table / "*.parquet")),
        prepare=lambda: shutil.rmtree(table, ignore_errors=True),
    )
    bench.compare(title, tarn, *peers)


def run(bench: Bench) -> None:
    csv = tpc_files(bench, "tpch", "csv")["lineitem"]
    _compare(bench, "CSV into a table", csv, lambda source: polars.scan_csv(source, try_parse_dates=True))

    def write_json(folder: Path) -> None:
        # A quarter of the rows make about as many bytes as the CSV has.
        rows = f"FROM {quoted(csv)} WHERE l_partkey % 4 = 0"
        connect_duckdb(bench).execute(f"COPY ({rows}) TO {quoted(folder / 'lineitem.jsonl')}")

    folder = cached(bench.data / f"tpch-jsonl-{bench.scale:g}", write_json)
    _compare(bench, "JSON Lines into a table", folder / "lineitem.jsonl", None)
