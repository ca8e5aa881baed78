"""SQL in pieces. Values stay parameters and names are quoted, so neither is ever read as SQL."""

from __future__ import annotations

import datetime
import itertools
import numbers
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, TypeAlias

from tarndb.errors import TarnError

_serial = itertools.count(1)
PRIVATE_PREFIX = "_tarn"


def fresh_name() -> str:
    return f"{PRIVATE_PREFIX}{next(_serial)}"


@dataclass(frozen=True)
class Parameter:
    value: str | None
    type: str | None = None
    name: str = field(default_factory=fresh_name)

    def __str__(self) -> str:
        return f":{self.name}"


class PrivateView:
    """A temporary view that lasts as long as some SQL names it."""

    def __init__(self) -> None:
        self.name = fresh_name()

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class FrameColumn:
    """frame["name"]. The DataFrame that uses it finds the source that it stands for."""

    frame: str
    name: str

    def __str__(self) -> str:
        return quote_path(self.name)


@dataclass(frozen=True, eq=False)
class Step:
    """A query that goes in a WITH clause, which keeps a long chain of verbs within the nesting limit."""

    query: Sql
    name: str = field(default_factory=fresh_name)

    def __str__(self) -> str:
        return self.name


Piece: TypeAlias = str | Parameter | PrivateView | FrameColumn | Step
Sql: TypeAlias = tuple[Piece, ...]


def sql(*parts: Piece | Sql) -> Sql:
    return tuple(itertools.chain.from_iterable(p if isinstance(p, tuple) else (p,) for p in parts))


def listed(items: Iterable[Sql], separator: str = ", ") -> Sql:
    return tuple(piece for item in items for piece in (separator, *item))[1:]


def call(function: str, arguments: Iterable[Sql]) -> Sql:
    return sql(f"{function}(", listed(arguments), ")")


def with_steps(query: Sql) -> Sql:
    """The query, after the definition of each step that it needs."""
    steps: dict[Step, Sql] = {}

    def define(pieces: Sql) -> None:
        for piece in pieces:
            if isinstance(piece, Step) and piece not in steps:
                define(piece.query)
                steps[piece] = sql(f"{piece} AS (", piece.query, ")")

    define(query)
    return sql("WITH ", listed(steps.values()), " ", query) if steps else query


def text_of(pieces: Sql) -> str:
    return "".join(map(str, pieces))


def quote(name: str) -> str:
    if re.search(r"\$\{[^\s}]+\}", name):
        raise ValueError(f"the name {name!r} would be read as a variable; SQL has no way to escape it")
    return "`" + name.replace("`", "``") + "`"


_NAME_PART = r"`(?:[^`]|``)+`|[^.`]+"


def split_path(name: str) -> list[str]:
    """As in PySpark, dots separate the parts of a name, but not inside backticks."""
    if not re.fullmatch(rf"(?:{_NAME_PART})(?:\.(?:{_NAME_PART}))*", name):
        return [name]
    return [p[1:-1].replace("``", "`") if p[0] == "`" else p for p in re.findall(_NAME_PART, name)]


def quote_path(name: str) -> str:
    return ".".join(map(quote, split_path(name)))


def _decimal(value: Decimal) -> Parameter:
    _, digits, exponent = value.as_tuple()
    if not isinstance(exponent, int):
        raise ValueError(f"a SQL decimal cannot be {value}")
    scale = max(-exponent, 0)
    return Parameter(f"{value:f}", f"decimal({max(len(digits) + exponent, 0) + scale or 1},{scale})")


def _scalar(value: object) -> Parameter:
    match value:
        case None:
            return Parameter(None)
        case str():
            return Parameter(value)
        case bool():
            return Parameter(str(value), "boolean")
        case numbers.Integral() if -(2**63) <= int(value) < 2**63:
            return Parameter(str(int(value)), "int" if -(2**31) <= int(value) < 2**31 else "bigint")
        case int() | Decimal():
            return _decimal(Decimal(value))
        case numbers.Real():
            return Parameter(repr(float(value)), "double")
        case datetime.datetime():
            return Parameter(value.isoformat(), "timestamp" if value.tzinfo else "timestamp_ntz")
        case datetime.date():
            return Parameter(value.isoformat(), "date")
    raise TypeError(f"a {type(value).__name__} cannot be a SQL value")


def literal(value: object) -> Sql:
    match value:
        case bytes() | bytearray():
            return call("unhex", [literal(value.hex())])
        case str() if "\0" in value:  # a parameter's text ends at a NUL
            return sql("CAST(", literal(value.encode()), " AS STRING)")
        case datetime.timedelta():
            seconds = Decimal(f"{value.seconds}.{value.microseconds:06}")
            return call("make_dt_interval", map(literal, (value.days, 0, 0, seconds)))
        case list() | tuple():
            return call("array", map(literal, value))
        case dict():
            return call("map", (literal(part) for entry in value.items() for part in entry))
    if type(value).__module__ == "numpy" and type(value).__name__.startswith("bool"):
        value = bool(value)
    return (_scalar(value),)


_TOKEN = re.compile(
    r"""[rR]'[^']*' | [rR]"[^"]*" | '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" | `[^`]*`
    | --[^\n]* | :: | (?<![\w`]):\w+ | \w+ | \s+ | .""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")


def _comment_end(text: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    raise TarnError("UNCLOSED_BRACKETED_COMMENT", "a comment that starts with /* has no end")


def _tokens(text: str) -> Iterator[str]:
    at = 0
    while token := _TOKEN.match(text, at):
        end = _comment_end(text, at) if text.startswith("/*", at) else token.end()
        yield text[at:end]
        at = end


@dataclass
class Statement:
    pieces: list[Piece] = field(default_factory=list)
    words: list[str] = field(default_factory=list)  # its tokens in lower case, without comments

    @property
    def is_query(self) -> bool:
        writes = {("insert", "into"), ("insert", "overwrite"), ("merge", "into")}
        starts_as_one = self.words[0] in ("select", "with", "from", "values", "table", "(")
        return starts_as_one and writes.isdisjoint(itertools.pairwise(self.words))


def statements_of(text: str, args: Mapping[str, Any] | Sequence[Any]) -> list[Statement]:
    """Each parameter gets a name of its own, so that queries with the same :name can be combined."""
    if isinstance(args, str | bytes):
        raise TypeError("args is a list or a dict of values")
    if isinstance(args, Mapping):
        values = {f":{name}": literal(value) for name, value in args.items()}
    else:
        values = {f"?{position}": literal(value) for position, value in enumerate(args)}
    positions = itertools.count()
    statements = [Statement()]
    for token in _tokens(text):
        if token == ";":
            statements.append(Statement())
            continue
        key = f"?{next(positions)}" if token == "?" else token
        statements[-1].pieces += sql(" ", values[key], " ") if key in values else (token,)
        if not token.isspace() and not token.startswith(("--", "/*")):
            statements[-1].words.append(token.lower())
    return [statement for statement in statements if statement.words]
