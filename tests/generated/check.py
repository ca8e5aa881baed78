"""Runs generated queries, and shrinks those that fail."""

import json
import math
import random
import re
import subprocess
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

from generated.reports import ReportGenerator
from generated.settings import THREADS, Way, draw_ways
from generated.tables import write_tables

Answer = Counter[tuple[object, ...]] | str  # the rows, or an error
MARKER = '{"marker":0}\n'
MOST_ROWS = 5000
TIMEOUT = 30  # seconds; a query takes milliseconds
PEER_TIMEOUT = 5
NOT_FINITE = {"NaN": "nan", "Infinity": "inf", "-Infinity": "-inf"}


def _plain(value: Any) -> object:
    """The same for equal values, from JSON or from DuckDB."""
    if isinstance(value, str):
        return NOT_FINITE.get(value, value)
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else str(value)
    return value if value is None or isinstance(value, int) else str(value)


def _answer(query: str, rows: Iterable[Iterable[Any]]) -> Answer:
    """The rows of a query that ends by sorting are numbered."""
    is_sorted = re.search(r"OFFSET \d+$", query) is not None
    return Counter((place * is_sorted, *map(_plain, row)) for place, row in enumerate(rows))


def _parse(query: str, output: str) -> Answer:
    if output.startswith("status"):
        return output
    return _answer(query, (json.loads(line).values() for line in output.split("\n") if line))


def _is_too_slow_unoptimized(answer: Answer, way: Way) -> bool:
    """Without the optimizer, some joins pair all rows and then filter them."""
    return isinstance(answer, str) and "[TIMEOUT]" in answer and not way.is_optimized


class Checker:
    def __init__(self, program: Path, folder: Path, seed: int) -> None:
        self.program, self.folder = program, folder
        self.peer = duckdb.connect(config={"threads": 1})
        tables, script = write_tables(seed, folder)
        for name, table in tables.items():
            self.peer.from_arrow(table).create(name)
        self.peer.execute("PRAGMA disable_optimizer")  # the reference should be as plain as it can be
        done = self._tarn(1, script)
        if done.returncode:
            raise RuntimeError(f"seed {seed}: {done.stderr}")

    def _tarn(self, threads: int, script: str) -> subprocess.CompletedProcess[str]:
        command = [self.program, "sql", "--format", "jsonl", "--threads", threads, "--timeout", TIMEOUT]
        command += ["--warehouse", self.folder / "warehouse", "--temp-dir", self.folder]
        command += ["--conf", "tarn.profile.enabled=false"]
        return subprocess.run(list(map(str, command)), input=script, capture_output=True, encoding="utf-8")

    def rules(self) -> list[str]:
        """The optimizer lists its rules when it is given one that it does not know."""
        message: str = json.loads(self._tarn(1, "SET tarn.optimizer.disabledRules=x; SELECT 1").stderr)[
            "message"
        ]
        return message.split("the rules are ")[1].split(", ")

    def outputs(self, threads: int, scripts: Sequence[str]) -> list[str]:
        """One process runs as many as it can. The rows of each lie between markers."""
        outputs: list[str] = []
        while len(outputs) < len(scripts):
            done = self._tarn(
                threads, "".join(f"{script};\nSELECT 0 AS marker;\n" for script in scripts[len(outputs) :])
            )
            outputs += [
                part[part.find('{"c0"') :] if '{"c0"' in part else ""
                for part in done.stdout.split(MARKER)[:-1]
            ]
            if done.returncode:
                outputs.append(f"status {done.returncode}: {done.stderr[-200:]}")
        return outputs

    def ours(self, query: str, way: Way) -> Answer:
        return _parse(query, self.outputs(way.threads, [way.script(query)])[0])

    def theirs(self, query: str) -> Answer:
        alarm = threading.Timer(PEER_TIMEOUT, self.peer.interrupt)
        alarm.start()
        try:
            rows = self.peer.execute(query).fetchmany(MOST_ROWS)
        except duckdb.Error as error:
            return str(error)
        finally:
            alarm.cancel()
        return _answer(query, rows) if len(rows) < MOST_ROWS else "too many rows"

    def fails(self, choices: list[int], way: Way) -> bool:
        query = ReportGenerator(choices).statement()
        wanted = self.theirs(query)
        if isinstance(wanted, str):
            return False
        answer = self.ours(query, way)
        return answer != wanted and not _is_too_slow_unoptimized(answer, way)

    def shrink(self, choices: list[int], way: Way) -> tuple[str, Way]:
        for switch in way.switches:
            plainer = replace(way, switches=tuple(other for other in way.switches if other != switch))
            way = plainer if self.fails(choices, plainer) else way
        for width in (32, 8, 2, 1):
            for start in range(0, len(choices), width):
                before, part, after = (
                    choices[:start],
                    choices[start : start + width],
                    choices[start + width :],
                )
                if any(part):
                    smaller = (before + after, before + [0] * len(part) + after)
                    choices = next((tried for tried in smaller if self.fails(tried, way)), choices)
        return ReportGenerator(choices).statement(), way

    def describe_failure(self, choices: list[int], way: Way) -> str:
        query, way = self.shrink(choices, way)
        ours, theirs = self.ours(query, way), self.theirs(query)
        if not isinstance(ours, str) and not isinstance(theirs, str):
            ours, theirs = ours - theirs, theirs - ours
        difference = f"  only Tarn: {ours!s:.300}\n  only DuckDB: {theirs!s:.300}"
        return f"{way.threads} threads: {way.script(query)}\n{difference}"


@dataclass
class Case:
    choices: list[int]
    query: str
    wanted: Answer
    ways: list[Way]


def check_seed(program: Path, folder: Path, seed: int, queries: int) -> Iterator[tuple[str, str]]:
    """Yields each query's outcome and, for one that disagrees or is too slow, a description."""
    checker, chance, cases = Checker(program, folder, seed), random.Random(seed), []
    rules = checker.rules()
    for _ in range(queries):
        generator = ReportGenerator([], chance)
        query = generator.statement()
        case = Case(generator.choices, query, checker.theirs(query), draw_ways(chance, rules))
        if isinstance(case.wanted, str):
            yield "not answered by DuckDB", ""
        else:
            cases.append(case)
    runs = [
        checker.outputs(threads, [case.ways[run].script(case.query) for case in cases])
        for run, threads in enumerate(THREADS)
    ]
    for case, *outputs in zip(cases, *runs, strict=True):
        ways = dict(zip(outputs[::-1], case.ways[::-1], strict=True))  # equal outputs are parsed once
        others = [way for output, way in ways.items() if _parse(case.query, output) != case.wanted]
        slow = [way for output, way in ways.items() if _is_too_slow_unoptimized(output, way)]
        if wrong := [way for way in others if way not in slow]:
            yield "disagree", f"seed {seed}, {checker.describe_failure(case.choices, wrong[-1])}"
        elif slow:
            yield "too slow without the optimizer", f"seed {seed}, too slow: {slow[0].script(case.query)}"
        else:
            yield "agree on rows" if case.wanted else "agree on no rows", ""
