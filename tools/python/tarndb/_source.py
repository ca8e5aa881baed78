"""What a DataFrame selects from, and which earlier DataFrames' columns are still in it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from tarndb._sql import FrameColumn, Piece, Sql, Step, listed, quote, split_path, sql
from tarndb.errors import TarnError

# For each earlier DataFrame, the names that no longer mean its columns.
Lineage: TypeAlias = Mapping[str, frozenset[str]]

_MOST_NESTED_QUERIES = 32


@dataclass(frozen=True)
class Source:
    """A FROM clause with its WHERE. Filters and joins add to it, so that its aliases stay in sight."""

    clause: Sql
    tables: Mapping[str, Lineage]  # by alias
    conditions: tuple[Sql, ...] = ()
    hints: tuple[str, ...] = ()

    @staticmethod
    def of(query: Sql, alias: str, lineage: Lineage) -> Source:
        if query.count("SELECT ") > _MOST_NESTED_QUERIES:
            return Source((Step(query), f" AS {quote(alias)}"), {alias: lineage})
        return Source(sql("(", query, f") AS {quote(alias)}"), {alias: lineage})

    def select(self, items: Sql, rest: Sql = (), hint: Sql = ()) -> Sql:
        hints = listed([(text,) for text in self.hints] + ([hint] if hint else []))
        where = listed(self.conditions, " AND ")
        return sql(
            "SELECT ",
            hints and sql("/*+ ", hints, " */ "),
            self.resolve(items),
            " FROM ",
            self.clause,
            where and sql(" WHERE ", where),
            self.resolve(rest),
        )

    def named(self, frame: str) -> Source:
        """Makes this the source of `frame`, whose own columns need no alias."""
        if len(self.tables) > 1:
            return replace(self, tables={**self.tables, "": {**self.tables.get("", {}), frame: frozenset()}})
        return replace(self, tables={a: {**old, frame: frozenset()} for a, old in self.tables.items()})

    def lineage(self, redefined: Iterable[str] = ()) -> Lineage:
        """Of a query over this source. Past a join, a name alone cannot tell the sides apart."""
        names = frozenset(name.lower() for name in redefined)
        own = self.tables.get("", {}) if len(self.tables) > 1 else next(iter(self.tables.values()))
        return {frame: gone | names for frame, gone in own.items()}

    def resolve(self, pieces: Sql) -> Sql:
        return tuple(map(self._resolve, pieces))

    def _resolve(self, piece: Piece) -> Piece:
        if not isinstance(piece, FrameColumn):
            return piece
        name = split_path(piece.name)[0].lower()
        aliases = [a for a, frames in self.tables.items() if name not in frames.get(piece.frame, {name})]
        if len(aliases) == 1:
            return f"{quote(aliases[0])}.{piece}" if aliases[0] else str(piece)
        if aliases:
            advice = "give each side an alias(), and write col('alias.name')"
            raise TarnError("AMBIGUOUS_REFERENCE", f"{piece} is on both sides of the join; {advice}")
        problem = "is of another DataFrame, or was since redefined or joined"
        raise TarnError("UNRESOLVED_COLUMN", f"{piece} {problem}; write col({piece.name!r})")
