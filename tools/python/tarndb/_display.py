"""A few rows as a grid, in text or HTML."""

import html
from collections.abc import Sequence

from tarndb.row import Row


def _cell(value: str | None, width: int) -> str:
    text = "NULL" if value is None else value
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in (text[: width + 1] if width else text))
    return text[: max(width - 3, 1)] + "..." if width and len(text) > width else text


def _footer(rows: Sequence[Row], most: int) -> str:
    return f"only showing top {most} row{'s' * (most != 1)}" if len(rows) > most else ""


def as_text(names: list[str], rows: Sequence[Row], most: int, width: int) -> str:
    cells = [[_cell(value, width) for value in row] for row in (names, *rows[:most])]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    pad = str.rjust if width else str.ljust
    rule = "+" + "+".join("-" * size for size in widths) + "+"
    header, *body = ("|" + "|".join(map(pad, row, widths)) + "|" for row in cells)
    return "\n".join([rule, header, rule, *body, rule, _footer(rows, most)]).rstrip()


def as_html(names: list[str], rows: Sequence[Row], most: int, width: int) -> str:
    def line(tag: str, values: Sequence[str | None]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(_cell(v, width))}</{tag}>" for v in values) + "</tr>"

    body = "".join(line("td", row) for row in rows[:most])
    table = f'<table class="tex2jax_ignore mathjax_ignore"><thead>{line("th", names)}</thead>'
    return f"{table}<tbody>{body}</tbody></table>{_footer(rows, most)}"
