"""Draws the first table of docs/performance.md, so that its figures stand in one place."""

import math
import re
from html import escape
from pathlib import Path

from bench.harness import Bench

DOCS = Path(__file__).parents[2] / "docs"
TICKS = (1, 2, 3, 5, 10, 20, 50)
LEFT, WIDTH, TOP, ROW = 470, 400, 44, 24


def _rows() -> list[tuple[str, str, float]]:
    """The work, the peer and the ratio."""
    table = re.search(r"(^\|.*\n)+", (DOCS / "performance.md").read_text(), re.MULTILINE)
    assert table
    cells = [re.sub("[`*]", "", line).split("|")[1:4] for line in table[0].splitlines()[2:]]
    return [(work.strip(), peer.strip(), float(ratio)) for work, peer, ratio in cells]


def _place(ratio: float) -> float:
    return round(LEFT + WIDTH * math.log(ratio) / math.log(TICKS[-1]), 1)


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'


def run(_: Bench) -> None:
    rows = _rows()
    bottom = TOP + ROW * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {LEFT + WIDTH + 60} {bottom + 8}" '
        'font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        _text(LEFT + WIDTH / 2, 16, "times as fast as the peer (logarithmic)", "middle"),
    ]
    for tick in TICKS:
        parts.append(f'<path d="M{_place(tick)} {TOP - 4}V{bottom}" stroke="#ddd"/>')
        parts.append(_text(_place(tick), TOP - 9, str(tick), "middle"))
    for index, (work, peer, ratio) in enumerate(rows):
        y = TOP + ROW * index + ROW // 2
        colour = "#2a6f97" if ratio >= 1 else "#b23a48"
        parts.append(_text(LEFT - 30, y + 4, f"{work}, beside {peer}", "end"))
        parts.append(f'<path d="M{LEFT} {y}H{_place(ratio)}" stroke="{colour}" stroke-width="16"/>')
        parts.append(_text(max(_place(ratio), LEFT) + 6, y + 4, f"{ratio:g}", "start"))
    (DOCS / "performance.svg").write_text("\n".join([*parts, "</svg>", ""]))
