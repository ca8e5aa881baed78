"""Loading lineitem's CSV. Tarn commits a synced table; the peers only write a Parquet file."""

import shutil

import polars

from bench.harness import Bench, Contender
from bench.inputs import connect_duckdb, digest, quoted, tpc_files


def run(bench: Bench) -> None:
    source = tpc_files(bench, "tpch", "csv")["lineitem"]
    table, output = bench.scratch / "lineitem", bench.scratch / "peer.parquet"
    connection = connect_duckdb(bench)
    bench.compare(
        "CSV into a table",
        Contender(
            "Tarn",
            lambda: bench.tarn("import", table, source),
            lambda _: digest(bench, quoted(table / "*.parquet")),
            prepare=lambda: shutil.rmtree(table, ignore_errors=True),
        ),
        Contender(
            "DuckDB",
            lambda: connection.execute(f"COPY (FROM {quoted(source)}) TO {quoted(output)}"),
            lambda _: digest(bench, quoted(output)),
            prepare=lambda: output.unlink(missing_ok=True),
        ),
        Contender(
            "Polars",
            lambda: polars.scan_csv(source, try_parse_dates=True).sink_parquet(output, compression="snappy"),
            lambda _: digest(bench, quoted(output)),
            prepare=lambda: output.unlink(missing_ok=True),
        ),
    )
