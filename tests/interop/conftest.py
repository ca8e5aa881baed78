import json
import os
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest
from bench.libtarn_format import Library

BUILD = Path(os.environ.get("TARN_BUILD", Path(__file__).parents[2] / "build")).resolve()


class Tarn:
    """The tarn command, run in a folder of its own that holds its warehouse."""

    def __init__(self, folder):
        self.folder = folder
        self.warehouse = folder / "warehouse"
        self.program = BUILD / "tarn"

    def attempt(self, *arguments, stdin=""):
        command = [self.program, *map(str, arguments), "--warehouse", self.warehouse]
        return subprocess.run(
            command, cwd=self.folder, input=stdin, capture_output=True, text=True, timeout=120
        )

    def run(self, *arguments, stdin=""):
        done = self.attempt(*arguments, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def rows(self, *arguments):
        """A dict for each row that a command prints."""
        output = self.run(*arguments, "--format", "jsonl")
        return [json.loads(line, parse_float=Decimal) for line in output.split("\n") if line]

    def sql(self, text, *arguments):
        return self.rows("sql", text, *arguments)


@pytest.fixture
def tarn(tmp_path):
    return Tarn(tmp_path)


@pytest.fixture(scope="session")
def library():
    return Library(BUILD)
