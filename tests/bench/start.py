"""From process start to an answer, beside DuckDB's own command-line program."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from bench.harness import Bench, Contender, Rows


def _last_line(*command: str | Path) -> Rows:
    return [[subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1]]]


def run(bench: Bench) -> None:
    # The program itself, not the Python script that the package puts in front of it.
    packages = Path(sys.prefix).glob("lib/python*/site-packages/duckdb_cli*/**/duckdb*")
    peer = max((path for path in packages if path.is_file()), key=lambda path: path.stat().st_size)
    bench.runs *= 20
    bench.compare(
        "SELECT 1",
        Contender("Tarn", partial(_last_line, bench.build / "tarn", "sql", "SELECT 1"), list),
        Contender("DuckDB", partial(_last_line, peer, "-csv", "-c", "SELECT 1"), list),
    )
