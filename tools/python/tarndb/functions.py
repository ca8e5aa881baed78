"""Common functions, by PySpark's names. call_function and expr reach all the others."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tarndb._sql import call, listed, quote, sql
from tarndb.column import Column, ColumnOrName, Columns, as_column, as_columns, case, value_sql

if TYPE_CHECKING:
    from tarndb.dataframe import DataFrame


def col(name: str) -> Column:
    return as_column(name)


def lit(value: Any) -> Column:
    return Column(value_sql(value))


def expr(text: str) -> Column:
    """`text` is SQL: never build it from values."""
    if named := re.fullmatch(r"(.*)\sAS\s+(\w+|`[^`]+`)\s*", text, re.IGNORECASE | re.DOTALL):
        return expr(named[1]).alias(named[2].strip("`"))
    return Column(("(", text, "\n)"))


def call_function(name: str, *cols: Columns) -> Column:
    return Column(call(quote(name), (column._sql for column in as_columns(cols))))


def when(condition: Column, value: Any) -> Column:
    return case(("CASE",), condition, value)


def asc(col: ColumnOrName) -> Column:
    return as_column(col).asc()


def desc(col: ColumnOrName) -> Column:
    return as_column(col).desc()


def broadcast(df: "DataFrame") -> "DataFrame":
    return df.hint("broadcast")


def count_distinct(*cols: Columns) -> Column:
    return Column(sql("count(DISTINCT ", listed(column._sql for column in as_columns(cols)), ")"))


countDistinct = count_distinct


def struct(*cols: Columns) -> Column:
    return Column(call("struct", (column._item() for column in as_columns(cols))))


def date_trunc(format: str, timestamp: ColumnOrName) -> Column:
    return call_function("date_trunc", lit(format), timestamp)


def concat_ws(sep: str, *cols: Columns) -> Column:
    return call_function("concat_ws", lit(sep), *cols)


def _of_columns(name: str) -> Callable[..., Column]:
    return lambda *cols: call_function(name, *cols)


def _of_column_and_values(name: str) -> Callable[..., Column]:
    return lambda col, *values: call_function(name, col, *map(lit, values))


count, sum, avg, min, max = map(_of_columns, ("count", "sum", "avg", "min", "max"))
mean, stddev, median = map(_of_columns, ("avg", "stddev", "median"))
collect_list, collect_set = map(_of_columns, ("collect_list", "collect_set"))
row_number, rank, dense_rank = map(_of_columns, ("row_number", "rank", "dense_rank"))
coalesce, greatest, least, concat = map(_of_columns, ("coalesce", "greatest", "least", "concat"))
abs, sqrt, floor, ceil = map(_of_columns, ("abs", "sqrt", "floor", "ceil"))
lower, upper, trim, length = map(_of_columns, ("lower", "upper", "trim", "length"))
year, month, day, hour, datediff = map(_of_columns, ("year", "month", "day", "hour", "datediff"))
array, size, explode = map(_of_columns, ("array", "size", "explode"))
current_date, current_timestamp = map(_of_columns, ("current_date", "current_timestamp"))

first, last, lag, lead, round = map(_of_column_and_values, ("first", "last", "lag", "lead", "round"))
substring, split = map(_of_column_and_values, ("substring", "split"))
regexp_replace, regexp_extract = map(_of_column_and_values, ("regexp_replace", "regexp_extract"))
to_date, to_timestamp = map(_of_column_and_values, ("to_date", "to_timestamp"))
date_add, date_format = map(_of_column_and_values, ("date_add", "date_format"))
