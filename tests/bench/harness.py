"""Times Tarn and its peers in turns, after checking that their answers agree.

A peer runs in this warm process, timed around its call. Tarn's command is a new process each time, so its
time includes starting and printing, and its memory is the whole process's. The memory of a call is what a
new process grows by in making it: a warm one would reuse what earlier calls left with its allocator.
"""

import gc
import math
import multiprocessing
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

Rows = Sequence[Sequence[Any]]

# Spark rounds the quotient of two decimals to six places where DuckDB gives a double.
ABSOLUTE_TOLERANCE = 1e-6
RELATIVE_TOLERANCE = 1e-9
PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Process:
    """A run of the tarn command."""

    output: str
    peak_bytes: int


@dataclass(frozen=True)
class Contender:
    """Only `run` is timed. `answer` turns its result into rows to compare, in any order.

    `anew` must be picklable. Called in a new process, it gets ready and returns the like of `run`, whose
    memory is measured there. A peer that `may_fail` is left out of a case that it cannot answer.
    """

    name: str
    run: Callable[[], Any]
    answer: Callable[[Any], Rows]
    prepare: Callable[[], object] = lambda: None
    anew: Callable[[], Callable[[], object]] | None = None
    may_fail: bool = False


@dataclass
class Measurement:
    seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def _memory(key: str) -> int:
    found = re.search(rf"{key}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(found[1]) * 1024 if found else 0


def _growth(anew: Callable[[], Callable[[], object]]) -> int:
    run = anew()
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _memory("VmRSS")
    try:
        run()
    except Exception as error:  # which may not be picklable
        raise RuntimeError(str(error)) from None
    return _memory("VmHWM") - before


def _run_once(contender: Contender, measurement: Measurement) -> tuple[Any, float]:
    contender.prepare()
    gc.collect()
    started = time.perf_counter()
    result = contender.run()
    seconds = time.perf_counter() - started
    if isinstance(result, Process):
        measurement.peak_bytes = max(measurement.peak_bytes, result.peak_bytes)
    return result, seconds


def _first_answer(contender: Contender, measurement: Measurement, measures_memory: bool) -> Rows:
    if contender.anew and (measures_memory or contender.may_fail):
        contender.prepare()
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            measurement.peak_bytes = pool.apply_async(_growth, [contender.anew]).get(PATIENCE_SECONDS)
    return contender.answer(_run_once(contender, measurement)[0])


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal)


def _same_value(a: Any, b: Any) -> bool:
    if not (_is_number(a) and _is_number(b)):
        return str(a) == str(b) and (a is None) == (b is None)
    if isinstance(a, float) or isinstance(b, float):
        return math.isclose(a, b, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
    return bool(a == b)


def _sorted(rows: Rows) -> Rows:
    return sorted(rows, key=lambda row: [f"{v:020.3f}" if _is_number(v) else str(v) for v in row])


def difference(ours: Rows, theirs: Rows) -> str | None:
    """Describes the first way in which two answers differ."""
    if len(ours) != len(theirs):
        return f"{len(ours)} rows against {len(theirs)}"
    for a, b in zip(_sorted(ours), _sorted(theirs), strict=True):
        if len(a) != len(b) or not all(map(_same_value, a, b)):
            return f"{list(a)} against {list(b)}"
    return None


@dataclass
class Bench:
    """The settings of one invocation, and its results so far."""

    build: Path
    data: Path  # inputs, kept from one invocation to the next
    scratch: Path
    scale: float
    threads: int
    runs: int
    only: list[str]
    tables: str | None
    peers: list[str]
    measures_memory: bool
    is_timing: bool = False
    failures: int = 0
    ratios: dict[str, list[float]] = field(default_factory=dict)  # by peer

    def wants(self, case: str) -> bool:
        return not self.only or case in self.only

    def tarn(self, *arguments: str | Path) -> Process:
        """Runs the command with the benchmark's threads and a warehouse in the scratch folder."""
        # A child of this process would report this process's peak as its own. Timed runs skip the go-between.
        meter = [] if self.is_timing else ["/usr/bin/time", "-f", "%M"]
        command = [*meter, self.build / "tarn", arguments[0]]
        options = ["--threads", str(self.threads), "--warehouse", self.scratch / "warehouse", *arguments[1:]]
        done = subprocess.run([*map(str, command), *map(str, options)], capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr.strip().splitlines()[0])
        return Process(done.stdout, int(done.stderr.split()[-1]) * 1024 if meter else 0)

    def fail(self, case: str, reason: str) -> None:
        self.failures += 1
        print(f"{case:30}FAILED: {reason[:400]}", flush=True)

    def _check_answers(self, case: str, contenders: Sequence[Contender]) -> dict[Contender, Measurement]:
        """Those that agree with the first; none if one that must does not."""
        measurements: dict[Contender, Measurement] = {}
        answers = []
        for contender in contenders:
            measurement = Measurement()
            try:
                answers.append(_first_answer(contender, measurement, self.measures_memory))
                problem = difference(answers[0], answers[-1])
            except Exception as error:
                problem = " ".join(str(error).split()) or type(error).__name__
            if not problem:
                measurements[contender] = measurement
            elif contender.may_fail:
                print(f"{case:30}without {contender.name}: {problem[:100]}", flush=True)
            else:
                self.fail(case, f"{contender.name}: {problem}")
                return {}
        return measurements

    def compare(self, case: str, tarn: Contender, *peers: Contender) -> None:
        """Runs each once for its answer and then `runs` times in turns; prints a line for each peer."""
        measurements = self._check_answers(case, [tarn, *peers])
        if not measurements:
            return
        self.is_timing = True
        for _ in range(self.runs):
            for contender, measurement in measurements.items():
                measurement.seconds.append(_run_once(contender, measurement)[1])
        self.is_timing = False

        if not self.ratios:
            print(f"{'':30}{'Tarn ms':>9}{'MB':>6}   {'peer':10}{'ms':>9}{'MB':>6}   times as fast")
        ours = measurements.pop(tarn)
        for peer, theirs in measurements.items():
            ratio = theirs.median / ours.median
            self.ratios.setdefault(peer.name, []).append(ratio)
            print(f"{case:30}{_figures(ours)}   {peer.name:10}{_figures(theirs)}   {ratio:.2f}", flush=True)

    def summarize(self) -> None:
        for peer, ratios in self.ratios.items():
            mean = statistics.geometric_mean(ratios)
            print(
                f"beside {peer}, over {len(ratios)} cases: geometric mean {mean:.2f}, worst {min(ratios):.2f}"
            )
        if self.failures:
            print(f"{self.failures} cases failed and are not counted")


def _figures(measurement: Measurement) -> str:
    megabytes = f"{measurement.peak_bytes / 2**20:.0f}" if measurement.peak_bytes else "-"
    return f"{measurement.median * 1000:9.1f}{megabytes:>6}"
