"""libtarn-format beside Polars, both called in this process; DuckDB sets the size to stay under."""

from pathlib import Path
from typing import Literal

import numpy
import polars
import pyarrow
import pyarrow.parquet

from bench.harness import Bench, Contender, Rows
from bench.inputs import cached, connect_duckdb, digest, quoted, tpc_files
from bench.libtarn_format import Library

WIDE_COLUMNS = 1000
WIDE_ROW_GROUPS = 50
WIDE_GROUP_ROWS = 1000


def _frame_digest(data: pyarrow.Table | polars.DataFrame) -> Rows:
    """Hashes each row with its number, so that order counts."""
    frame = polars.DataFrame(data)
    return [[frame.height, str(frame.schema), frame.with_row_index().hash_rows().sum()]]


def _read(bench: Bench, library: Library, case: str, path: Path, columns: list[str] | None) -> None:
    bench.compare(
        case,
        Contender("Tarn", lambda: library.read(path, columns, threads=bench.threads), _frame_digest),
        Contender("Polars", lambda: polars.read_parquet(path, columns=columns), _frame_digest),
    )


def _write(bench: Bench, library: Library, source: Path, codec: Literal["snappy", "zstd"]) -> None:
    table, frame = pyarrow.parquet.read_table(source), polars.read_parquet(source)
    files = {name: bench.scratch / f"{name}.parquet" for name in ("Tarn", "Polars", "DuckDB")}
    bench.compare(
        f"write lineitem, {codec}",
        Contender(
            "Tarn",
            lambda: library.write(table, files["Tarn"], codec=codec, threads=bench.threads),
            lambda _: digest(bench, quoted(files["Tarn"])),
            prepare=lambda: files["Tarn"].unlink(missing_ok=True),
        ),
        Contender(
            "Polars",
            lambda: frame.write_parquet(files["Polars"], compression=codec),
            lambda _: digest(bench, quoted(files["Polars"])),
            prepare=lambda: files["Polars"].unlink(missing_ok=True),
        ),
    )
    connect_duckdb(bench).execute(
        f"COPY (FROM {quoted(source)}) TO {quoted(files['DuckDB'])} (COMPRESSION {codec})"
    )
    sizes = [f"{name} {path.stat().st_size / 2**20:.1f} MB" for name, path in files.items() if path.exists()]
    print(f"{'  file size':30}{', '.join(sizes)}")


def _make_wide_file(folder: Path) -> None:
    random = numpy.random.default_rng(1)
    rows = WIDE_ROW_GROUPS * WIDE_GROUP_ROWS
    table = pyarrow.table({f"c{i}": random.random(rows) for i in range(WIDE_COLUMNS)})
    pyarrow.parquet.write_table(table, folder / "wide.parquet", row_group_size=WIDE_GROUP_ROWS)


def run(bench: Bench) -> None:
    library = Library(bench.build)
    lineitem = tpc_files(bench, "tpch", "parquet")["lineitem"]
    if bench.wants("read"):
        _read(bench, library, "read lineitem into Arrow", lineitem, None)
    if bench.wants("write"):
        _write(bench, library, lineitem, "snappy")
        _write(bench, library, lineitem, "zstd")
    if bench.wants("wide"):
        wide = cached(bench.data / "wide", _make_wide_file) / "wide.parquet"
        _read(bench, library, f"one column of {WIDE_COLUMNS:,}", wide, [f"c{WIDE_COLUMNS // 2}"])
