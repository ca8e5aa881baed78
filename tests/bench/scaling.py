"""TPC-H beside Tarn itself under other conditions. A run is all 22 queries, one after another."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bench.engines import view_files
from bench.harness import Bench, Contender, Process
from bench.inputs import tpc_files, tpc_queries


def _evict(files: list[Path]) -> None:
    for path in files:
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _suite(bench: Bench, name: str, *options: str, is_cold: bool = False) -> Contender:
    files = tpc_files(bench, "tpch", "parquet")
    bench = replace(bench, scratch=bench.scratch / f"scale-{bench.scale:g}")
    view_files(bench, files)

    def run_all() -> Process:
        runs = []
        for text in tpc_queries(bench, "tpch").values():
            _evict(list(files.values()) if is_cold else [])
            runs.append(bench.tarn("sql", *options, "\n" + text))
        return Process("".join(run.output for run in runs), max(run.peak_bytes for run in runs))

    return Contender(name, run_all, lambda process: [[process.output]])


def _cold(bench: Bench) -> None:
    plain = _suite(bench, "no io_uring", "--conf", "tarn.io.uring=false", is_cold=True)
    bench.compare("cold cache", _suite(bench, "Tarn", is_cold=True), plain)


def _threads(bench: Bench) -> None:
    bench.compare(
        f"{bench.threads} threads", _suite(bench, "Tarn"), _suite(bench, "1 thread", "--threads", "1")
    )


def _size(bench: Bench) -> None:
    """Other data gives other answers; the tpch benchmark checks both."""
    sizes = [_suite(bench, "Tarn"), _suite(replace(bench, scale=10 * bench.scale), "10 times")]
    bench.compare(f"scale {bench.scale:g}", *(replace(suite, answer=lambda _: []) for suite in sizes))


CASES: dict[str, Callable[[Bench], None]] = {"threads": _threads, "size": _size, "cold": _cold}


def run(bench: Bench) -> None:
    for name, case in CASES.items():
        if bench.wants(name):
            case(bench)
