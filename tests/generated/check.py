"""Runs generated queries, and shrinks those that fail."""

import json
import math
import random
import subprocess
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

from generated.queries import Generator
from generated.tables import LAYOUTS, write_tables

Answer = Counter[tuple[object, ...]] | str  # the rows, or an error
MARKER = '{"marker":0}'
QUERIES_PER_SEED = 100
MOST_ROWS = 20000

MODES = {
    "default": ["--threads", "1"],
    "unoptimized": ["tarn.optimizer.disabledRules=all", "tarn.scan.pruning=false", "tarn.cpu.simd=false"],
    "tiny batches": ["--threads", "16", "tarn.exec.batchRows=3", "spark.sql.adaptive.enabled=false"],
    "spilled": ["tarn.exec.forceSpill=true", "spark.sql.shuffle.partitions=2"],
    "merged": ["tarn.join.strategy=merge", "tarn.exec.batchRows=7"],
    "by buckets": ["--threads", "2", "spark.sql.adaptive.advisoryPartitionSizeInBytes=1"],
}


def _plain(value: Any) -> object:
    """The same for equal values, from JSON or from DuckDB."""
    if value in ("NaN", "Infinity", "-Infinity") or (isinstance(value, float) and not math.isfinite(value)):
        return str(float(value))
    if isinstance(value, float | Decimal):
        return float(value)
    return value if value is None or isinstance(value, int) else str(value)


class Checker:
    def __init__(self, program: Path, folder: Path, seed: int) -> None:
        self.program, self.warehouse = program, folder / "warehouse"
        self.peer = duckdb.connect(config={"threads": 1})
        for name, paths in write_tables(seed, folder).items():
            self.peer.execute(f"CREATE TABLE {name} AS FROM read_parquet(?)", [list(map(str, paths))])
            for path in paths:
                self._tarn("import", name, path, *LAYOUTS[name][1]).check_returncode()

    def _tarn(self, *arguments: str | Path, script: str = "") -> subprocess.CompletedProcess[str]:
        command = [self.program, *arguments, "--warehouse", self.warehouse, "--timeout", "60"]
        return subprocess.run(list(map(str, command)), input=script, capture_output=True, text=True)

    def ours(self, queries: list[str], mode: str) -> list[Answer]:
        """One process runs as many as it can; a marker follows each."""
        options = [word for item in MODES[mode] for word in (["--conf", item] if "=" in item else [item])]
        answers: list[Answer] = []
        while len(answers) < len(queries):
            script = "".join(f"{query};\nSELECT 0 AS marker;\n" for query in queries[len(answers) :])
            done = self._tarn("sql", "--format", "jsonl", *options, script=script)
            for lines in done.stdout.split(MARKER + "\n")[:-1]:
                answers.append(
                    Counter(tuple(map(_plain, json.loads(row).values())) for row in lines.splitlines())
                )
            if done.returncode:
                answers.append(f"status {done.returncode}: {done.stderr[:200]}")
        return answers

    def theirs(self, query: str) -> Answer:
        """DuckDB's optimizer is off: the reference should be as plain as it can be."""
        try:
            self.peer.execute("PRAGMA disable_optimizer")
            rows = self.peer.execute(query).fetchmany(MOST_ROWS)
        except duckdb.Error as error:
            return str(error)
        return Counter(tuple(map(_plain, row)) for row in rows) if len(rows) < MOST_ROWS else "too many rows"

    def fails(self, choices: list[int], mode: str) -> bool:
        query = Generator(choices).statement()
        wanted = self.theirs(query)
        return not isinstance(wanted, str) and self.ours([query], mode) != [wanted]

    def shrink(self, choices: list[int], mode: str) -> str:
        for width in (32, 8, 2, 1):
            for start in range(0, len(choices), width):
                before, part, after = (
                    choices[:start],
                    choices[start : start + width],
                    choices[start + width :],
                )
                if any(part):
                    smaller = (before + after, before + [0] * len(part) + after)
                    choices = next((tried for tried in smaller if self.fails(tried, mode)), choices)
        return Generator(choices).statement()


def check_seed(program: Path, folder: Path, seed: int, modes: list[str]) -> Iterator[str | None]:
    """Yields None for each query that agrees in all modes, and a description for each that does not."""
    checker, chance = Checker(program, folder, seed), random.Random(seed)
    generators = [Generator([], chance) for _ in range(QUERIES_PER_SEED)]
    cases = [
        (generator, query, checker.theirs(query))
        for generator in generators
        if (query := generator.statement())
    ]
    cases = [case for case in cases if not isinstance(case[2], str)]
    answers = {mode: checker.ours([query for _, query, _ in cases], mode) for mode in modes}
    for place, (generator, _, wanted) in enumerate(cases):
        mode = next((mode for mode in modes if answers[mode][place] != wanted), None)
        if mode is None:
            yield None
            continue
        query = checker.shrink(generator.choices, mode)
        ours, theirs = checker.ours([query], mode)[0], checker.theirs(query)
        if not isinstance(ours, str) and not isinstance(theirs, str):
            ours, theirs = ours - theirs, theirs - ours
        yield f"seed {seed}, {mode}: {query}\n  only Tarn: {ours!s:.300}\n  only DuckDB: {theirs!s:.300}"
