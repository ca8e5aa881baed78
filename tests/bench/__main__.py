"""The command line of `./dev bench`."""

import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path

from bench.harness import Bench

# Each name's module and function. They are imported late, since Polars fixes its threads on import.
BENCHMARKS = {
    "tpch": ("tpc", "tpch", "TPC-H on Parquet files, or with --tables on imported tables, beside DuckDB"),
    "tpcds": ("tpc", "tpcds", "TPC-DS likewise"),
    "load": ("load", "run", "CSV into a table, beside DuckDB and Polars writing Parquet"),
    "parquet": ("parquet", "run", "the C library reading and writing Parquet, beside Polars and DuckDB"),
    "adaptive": ("adaptive", "run", "adapting against the static plan, skew, buckets, and a memory limit"),
    "weblog": ("weblog", "run", "50 million skewed web-log rows, beside DuckDB, chdb, Polars and DataFusion"),
    "scaling": ("scaling", "run", "TPC-H with a cold cache, on one thread, and at ten times the size"),
    "spark": ("spark", "run", "four jobs, beside Spark with Delta's connector and with tarndb.spark"),
    "start": ("start", "run", "from process start to the answer of SELECT 1, beside DuckDB's command line"),
    "s3": ("s3", "run", "a scan of 200 files on MinIO, with and without 30 ms added to each request"),
    "table": ("table", "run", "OPTIMIZE, MERGE, opening and commits, beside deltalake"),
    "chart": ("chart", "run", "times nothing: draws docs/performance.svg from the table beside it"),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        epilog="\n".join(f"{name:9}{about}" for name, (_, _, about) in BENCHMARKS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("name", nargs="?", default="tpch", choices=BENCHMARKS)
    parser.add_argument("--scale", type=float, default=1, help="the TPC scale factor (default: 1)")
    parser.add_argument("--queries", default="", help="only these queries or cases, as in 1,6,14a or write")
    parser.add_argument("--tables", choices=["parquet", "csv"], help="query tables imported from such files")
    parser.add_argument("--peers", default="", help="of DuckDB, chdb, Polars, DataFusion and Spark, for SQL")
    parser.add_argument("--memory", action="store_true", help="measure each peer's too, in a new process")
    parser.add_argument("--threads", type=int, default=2, help="for every engine (default: 2)")
    parser.add_argument("--runs", type=int, default=5, help="timed runs of each (default: 5)")
    parser.add_argument("--build", type=Path, default=Path("build"), help="Tarn's build folder")
    parser.add_argument("--data", type=Path, default=Path("build-bench"), help="where inputs are kept")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    os.environ["POLARS_MAX_THREADS"] = str(arguments.threads)
    os.environ["TOKIO_WORKER_THREADS"] = str(arguments.threads)
    arguments.data.mkdir(parents=True, exist_ok=True)
    module, function, _ = BENCHMARKS[arguments.name]
    with tempfile.TemporaryDirectory(dir=arguments.data) as scratch:
        bench = Bench(
            build=arguments.build.resolve(),
            data=arguments.data.resolve(),
            scratch=Path(scratch).resolve(),
            scale=arguments.scale,
            threads=arguments.threads,
            runs=arguments.runs,
            only=[name for name in arguments.queries.split(",") if name],
            tables=arguments.tables,
            peers=[name for name in arguments.peers.split(",") if name],
            measures_memory=arguments.memory,
        )
        getattr(importlib.import_module(f"bench.{module}"), function)(bench)
    return 1 if bench.failures else 0


if __name__ == "__main__":
    sys.exit(main())
