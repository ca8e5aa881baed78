"""The documents say what the program does."""

import os
import re
import subprocess
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_guides_commands_print_what_it_shows(tarn):
    blocks = re.findall(r"^```(sh|text)\n(.*?)^```$", (DOCS / "guide.md").read_text(), re.M | re.S)
    environment = {**os.environ, "PATH": f"{tarn.program.parent}:{os.environ['PATH']}", "TARN_WAREHOUSE": ""}
    printed = None
    for kind, text in blocks:
        if kind == "text":
            assert printed == text
            continue
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", text],
            cwd=tarn.folder,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        printed = done.stdout
    assert "yesterday" in (tarn.folder / "rejected.csv").read_text()


def test_every_setting_is_documented(tarn):
    page = (DOCS / "settings.md").read_text()
    documented = dict(re.findall(r"^\| `([\w.]+)` \| `?(.*?)`? ?\|", page, re.M))
    assert documented == {row["key"]: row["value"] for row in tarn.sql("SET -v")}
