"""libtarn-format beside Polars, both called in this process; DuckDB sets the size to stay under."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

import numpy
import polars
import pyarrow
import pyarrow.parquet

from bench.harness import Bench, Contender, Rows
from bench.inputs import cached, connect_duckdb, digest, quoted, tpc_files
from bench.libtarn_format import Library

Codec = Literal["snappy", "zstd"]

WIDE_COLUMNS = 1000
WIDE_ROW_GROUPS = 50
WIDE_GROUP_ROWS = 1000


def _frame_digest(data: pyarrow.Table | polars.DataFrame) -> Rows:
    """Hashes each row with its number, so that order counts."""
    frame = polars.DataFrame(data)
    return [[frame.height, str(frame.schema), frame.with_row_index().hash_rows().sum()]]


def _tarn_reads(build: Path, threads: int, path: Path, columns: list[str] | None) -> Callable[[], object]:
    return partial(Library(build).read, path, columns, threads=threads)


def _polars_reads(path: Path, columns: list[str] | None) -> Callable[[], object]:
    return partial(polars.read_parquet, path, columns=columns)


def _read(bench: Bench, case: str, path: Path, columns: list[str] | None) -> None:
    readers = {
        "Tarn": partial(_tarn_reads, bench.build, bench.threads, path, columns),
        "Polars": partial(_polars_reads, path, columns),
    }
    bench.compare(
        case, *(Contender(name, anew(), _frame_digest, anew=anew) for name, anew in readers.items())
    )


def _tarn_writes(build: Path, threads: int, source: Path, path: Path, codec: Codec) -> Callable[[], object]:
    library = Library(build)
    return partial(library.write, library.read(source, threads=threads), path, codec=codec, threads=threads)


def _polars_writes(source: Path, path: Path, codec: Codec) -> Callable[[], object]:
    return partial(polars.read_parquet(source).write_parquet, path, compression=codec)


def _write(bench: Bench, source: Path, codec: Codec) -> None:
    """Each writes from memory what it has read itself. Only Tarn syncs."""
    files = {name: bench.scratch / f"{name}.parquet" for name in ("Tarn", "Polars", "DuckDB")}

    def writer(name: str, anew: Callable[[], Callable[[], object]]) -> Contender:
        def prepare() -> None:
            files[name].unlink(missing_ok=True)
            os.sync()  # so that no run waits for the disk to take what the one before left unsynced

        return Contender(name, anew(), lambda _: digest(bench, quoted(files[name])), prepare, anew)

    bench.compare(
        f"write lineitem, {codec}",
        writer("Tarn", partial(_tarn_writes, bench.build, bench.threads, source, files["Tarn"], codec)),
        writer("Polars", partial(_polars_writes, source, files["Polars"], codec)),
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
    lineitem = tpc_files(bench, "tpch", "parquet")["lineitem"]
    if bench.wants("read"):
        _read(bench, "read lineitem into Arrow", lineitem, None)
    if bench.wants("write"):
        _write(bench, lineitem, "snappy")
        _write(bench, lineitem, "zstd")
    if bench.wants("wide"):
        wide = cached(bench.data / "wide", _make_wide_file) / "wide.parquet"
        _read(bench, f"one column of {WIDE_COLUMNS:,}", wide, [f"c{WIDE_COLUMNS // 2}"])
