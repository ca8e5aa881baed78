"""Expressions over a DataFrame's columns."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from tarndb._sql import Sql, call, listed, literal, quote, quote_path, split_path, sql

if TYPE_CHECKING:
    from tarndb.window import WindowSpec


def _operator(symbol: str, reflected: bool = False) -> Callable[[Column, Any], Column]:
    def apply(self: Column, other: Any) -> Column:
        sides = [self._sql, value_sql(other)]
        return Column(sql("(", listed(reversed(sides) if reflected else sides, f" {symbol} "), ")"))

    return apply


def _method(function: str) -> Callable[[Column, Any], Column]:
    return lambda self, other: Column(call(function, [self._sql, value_sql(other)]))


@dataclass(frozen=True, eq=False, repr=False)
class Column:
    """Made by functions.col, frame["name"] and the operators. Combine conditions with &, | and ~."""

    _sql: Sql
    _name: str | None = None  # the last part of a plain column's name
    _alias: str | None = None
    _order: str = ""
    _branches: Sql = ()  # of a CASE that can take more

    __add__, __radd__ = _operator("+"), _operator("+", True)
    __sub__, __rsub__ = _operator("-"), _operator("-", True)
    __mul__, __rmul__ = _operator("*"), _operator("*", True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", True)
    __mod__, __rmod__ = _operator("%"), _operator("%", True)
    __and__, __rand__ = _operator("AND"), _operator("AND", True)
    __or__, __ror__ = _operator("OR"), _operator("OR", True)
    __lt__, __le__, __gt__, __ge__ = _operator("<"), _operator("<="), _operator(">"), _operator(">=")
    __pow__ = _method("power")
    eqNullSafe = _operator("<=>")
    like, ilike, rlike = _operator("LIKE"), _operator("ILIKE"), _operator("RLIKE")
    contains, startswith, endswith = _method("contains"), _method("startswith"), _method("endswith")

    def __eq__(self, other: object) -> Column:  # type: ignore[override]
        return _operator("=")(self, other)

    def __ne__(self, other: object) -> Column:  # type: ignore[override]
        return _operator("<>")(self, other)

    def __neg__(self) -> Column:
        return Column(sql("(- ", self._sql, ")"))

    def __invert__(self) -> Column:
        return Column(sql("(NOT ", self._sql, ")"))

    def __bool__(self) -> NoReturn:
        raise ValueError("a Column is neither true nor false: write &, | and ~ for and, or and not")

    def __iter__(self) -> NoReturn:
        raise TypeError("a Column is not iterable")

    def __getitem__(self, key: Any) -> Column:
        return Column(sql(self._sql, "[", value_sql(key), "]"))

    getItem = __getitem__

    def getField(self, name: str) -> Column:
        return Column(sql("(", self._sql, f").{quote(name)}"), _alias=name)

    def isNull(self) -> Column:
        return Column(sql("(", self._sql, " IS NULL)"))

    def isNotNull(self) -> Column:
        return Column(sql("(", self._sql, " IS NOT NULL)"))

    def isin(self, *values: Any) -> Column:
        if not (items := flattened(values)):
            return Column(literal(False))
        return Column(sql("(", self._sql, " IN (", listed(map(value_sql, items)), "))"))

    def between(self, lowerBound: Any, upperBound: Any) -> Column:
        return Column(
            sql("(", self._sql, " BETWEEN ", value_sql(lowerBound), " AND ", value_sql(upperBound), ")")
        )

    def cast(self, dataType: str) -> Column:
        """`dataType` is written as in SQL: "decimal(10,2)"."""
        if not re.fullmatch(r"(?:[\w\s<>,:]|\([\d\s,]+\)|`[^`]*`)+", dataType):
            raise ValueError(f"{dataType!r} is not a type")
        return Column(sql("CAST(", self._sql, f" AS {dataType})"), _alias=self._alias or self._name)

    def alias(self, name: str) -> Column:
        return replace(self, _alias=name)

    def asc(self) -> Column:
        return replace(self, _order=" ASC")

    def desc(self) -> Column:
        return replace(self, _order=" DESC")

    def asc_nulls_last(self) -> Column:
        return replace(self, _order=" ASC NULLS LAST")

    def desc_nulls_first(self) -> Column:
        return replace(self, _order=" DESC NULLS FIRST")

    def when(self, condition: Column, value: Any) -> Column:
        return case(self._open_branches(), condition, value)

    def otherwise(self, value: Any) -> Column:
        return Column(sql(self._open_branches(), " ELSE ", value_sql(value), " END"))

    def over(self, window: WindowSpec) -> Column:
        return Column(sql(self._sql, " OVER (", window._sql(), ")"))

    def _open_branches(self) -> Sql:
        if not self._branches:
            raise ValueError("when() and otherwise() follow functions.when()")
        return self._branches

    def _item(self) -> Sql:
        return self._sql if self._alias is None else sql(self._sql, f" AS {quote(self._alias)}")

    def _sort_key(self) -> Sql:
        return sql(self._sql, self._order)

    def __repr__(self) -> str:
        return f"Column<{''.join(map(str, self._item()))}>"


ColumnOrName: TypeAlias = Column | str
Columns: TypeAlias = ColumnOrName | list[Any] | tuple[Any, ...]


def case(before: Sql, condition: Column, value: Any) -> Column:
    branches = sql(before, " WHEN ", value_sql(condition), " THEN ", value_sql(value))
    return Column(sql(branches, " END"), _branches=branches)


def value_sql(value: Any) -> Sql:
    return value._sql if isinstance(value, Column) else literal(value)


def as_column(column: ColumnOrName) -> Column:
    if isinstance(column, Column):
        return column
    if not isinstance(column, str):
        raise TypeError(f"expected a Column or a column's name, not {column!r}")
    if column == "*" or column.endswith(".*"):
        return Column(("*" if column == "*" else f"{quote_path(column[:-2])}.*",), "*")
    return Column((quote_path(column),), split_path(column)[-1])


def flattened(arguments: Iterable[Any]) -> list[Any]:
    """PySpark takes f(a, b) and f([a, b]) alike."""
    return [item for a in arguments for item in (a if isinstance(a, list | tuple | set) else [a])]


def as_columns(arguments: Iterable[Columns]) -> list[Column]:
    return [as_column(column) for column in flattened(arguments)]
