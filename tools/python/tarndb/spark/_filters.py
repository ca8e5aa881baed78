"""Spark's filters as SQL, with their values as parameters."""

from __future__ import annotations

from typing import Any

from tarndb._sql import Sql, call, literal, quote, sql

_OPERATORS = {
    "EqualTo": " = ",
    "EqualNullSafe": " <=> ",
    "GreaterThan": " > ",
    "GreaterThanOrEqual": " >= ",
    "LessThan": " < ",
    "LessThanOrEqual": " <= ",
}
_NULL_TESTS = {"IsNull": " IS NULL", "IsNotNull": " IS NOT NULL"}
_FUNCTIONS = {"StringStartsWith": "startswith", "StringEndsWith": "endswith", "StringContains": "contains"}


def condition_of(pushed: Any) -> Sql | None:
    """`pushed` is a pyspark.sql.datasource.Filter. None leaves it to Spark."""
    kind = type(pushed).__name__
    if kind == "Not":
        inner = condition_of(pushed.child)
        return inner and sql("NOT (", inner, ")")
    column = (".".join(map(quote, getattr(pushed, "attribute", ()))),)
    if kind in _NULL_TESTS:
        return sql(column, _NULL_TESTS[kind])
    if kind == "In" and pushed.value:
        return sql(column, call(" IN ", map(literal, pushed.value)))
    if kind in _FUNCTIONS:
        return call(_FUNCTIONS[kind], [column, literal(pushed.value)])
    if kind in _OPERATORS and not isinstance(pushed.value, list | dict):
        return sql(column, _OPERATORS[kind], literal(pushed.value))
    return None
