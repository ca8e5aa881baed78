"""A lazy DataFrame. Its verbs build one query, which runs when rows are asked for."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tarndb import _display, functions
from tarndb._source import Lineage, Source
from tarndb._sql import FrameColumn, PrivateView, Sql, call, fresh_name, listed, quote, split_path, sql
from tarndb.column import Column, ColumnOrName, Columns, as_column, as_columns, flattened
from tarndb.errors import TarnError
from tarndb.row import Row, rows_of
from tarndb.writer import DataFrameWriter

if TYPE_CHECKING:
    from tarndb.session import Session

_JOINS = {
    **{how: how.upper() for how in ("inner", "cross", "left", "right", "full", "semi", "anti")},
    **{f"{how}outer": how.upper() for how in ("left", "right", "full")},
    **{"outer": "FULL", "leftsemi": "SEMI", "leftanti": "ANTI"},
}
_LAYOUT_HINTS = ("coalesce", "repartition", "repartition_by_range", "rebalance")
_NOTEBOOK_ROWS, _NOTEBOOK_WIDTH = 20, 80


def _exactly(name: str) -> Column:
    return Column((quote(name),), name)


def _condition(condition: ColumnOrName) -> Sql:
    return (functions.expr(condition) if isinstance(condition, str) else as_column(condition))._sql


class DataFrame:
    def __init__(self, session: Session, source: Source) -> None:
        self.session = session
        self._id = fresh_name()
        self._source = source.named(self._id)
        self._cache: PrivateView | None = None

    def _query(self) -> Sql:
        return self._source.select(("*",))

    def _over(self, query: Sql, lineage: Lineage | None = None, alias: str | None = None) -> DataFrame:
        return DataFrame(self.session, Source.of(query, alias or fresh_name(), lineage or {}))

    def _alias(self) -> str | None:
        return next(iter(self._source.tables)) if len(self._source.tables) == 1 else None

    def _same_columns(self, query: Sql) -> DataFrame:
        return self._over(query, self._source.lineage(), self._alias())

    def _project(self, columns: Sequence[Column], rest: Sql = (), star: Sql = ()) -> DataFrame:
        if not columns and not star:
            raise ValueError("a DataFrame needs at least one column")
        query = self._source.select(listed([*([star] if star else []), *(c._item() for c in columns)]), rest)
        redefined = [column._alias for column in columns if column._alias is not None]
        redefined += [c._name for c in columns if c._name and "`.`" in "".join(map(str, c._sql))]
        return self._over(query, self._source.lineage(redefined), self._alias())

    # Columns

    @cached_property
    def dtypes(self) -> list[tuple[str, str]]:
        described = self.session._run(self._query(), "DESCRIBE QUERY ")
        return [(row[0], row[1]) for row in rows_of(described.to_batches())]

    @property
    def columns(self) -> list[str]:
        return [name for name, _ in self.dtypes]

    def printSchema(self) -> None:
        print("root", *(f" |-- {name}: {kind}" for name, kind in self.dtypes), sep="\n")

    def __getitem__(self, name: str) -> Column:
        if name == "*":
            return Column(listed((FrameColumn(self._id, quote(each)),) for each in self.columns), name)
        return Column((FrameColumn(self._id, name),), split_path(name)[-1])

    def __getattr__(self, name: str) -> Column:
        if name.startswith("_") or name not in self.columns:
            raise AttributeError(f"a DataFrame has no {name!r}, and this one has no such column")
        return self[name]

    # Verbs

    def select(self, *cols: Columns) -> DataFrame:
        return self._project(as_columns(cols))

    def selectExpr(self, *exprs: str | list[str]) -> DataFrame:
        return self._over(self._source.select(listed((text, "\n") for text in flattened(exprs))))

    def filter(self, condition: ColumnOrName) -> DataFrame:
        """A string is SQL: never build it from values."""
        conditions = (*self._source.conditions, self._source.resolve(_condition(condition)))
        return DataFrame(self.session, replace(self._source, conditions=conditions))

    where = filter

    def withColumns(self, colsMap: Mapping[str, Column]) -> DataFrame:
        new = {name.lower(): as_column(column).alias(name) for name, column in colsMap.items()}
        old = [name.lower() for name in self.columns]
        added = [column for name, column in new.items() if name not in old]
        if len(added) == len(new):
            return self._project(added, star=("*",))
        return self._project([new.get(name.lower(), _exactly(name)) for name in self.columns] + added)

    def withColumn(self, colName: str, col: Column) -> DataFrame:
        return self.withColumns({colName: col})

    def withColumnRenamed(self, existing: str, new: str) -> DataFrame:
        return self._project(
            [_exactly(n).alias(new) if n.lower() == existing.lower() else _exactly(n) for n in self.columns]
        )

    def toDF(self, *cols: str) -> DataFrame:
        names = ", ".join(map(quote, cols))
        return self._over(sql("SELECT * FROM (", self._query(), f") AS {fresh_name()}({names})"))

    def drop(self, *cols: ColumnOrName) -> DataFrame:
        names = {name.lower() for name in cols if isinstance(name, str)}
        dropped = [column._sql for column in cols if isinstance(column, Column)]
        if dropped:
            return self._project([], star=call("* EXCEPT ", dropped)).drop(*names)
        return self._project([_exactly(n) for n in self.columns if n.lower() not in names]) if names else self

    def alias(self, alias: str) -> DataFrame:
        return self._over(self._query(), self._source.lineage(), alias)

    def join(
        self,
        other: DataFrame,
        on: ColumnOrName | Sequence[str] | Sequence[Column] | None = None,
        how: str = "inner",
    ) -> DataFrame:
        if not (kind := _JOINS.get(how.lower().replace("_", ""))):
            raise ValueError(f"{how!r} is not a kind of join; there are {', '.join(_JOINS)}")
        self._check_session(other)
        left, right = self._join_side(), other._join_side()
        if len(right.tables) > 1 or not right.tables.keys().isdisjoint(left.tables):
            right = Source.of(other._query(), fresh_name(), other._source.lineage())
        tables = {**left.tables, **right.tables}
        joined = Source(
            sql(left.clause, f" {kind} JOIN ", right.clause), tables, (), left.hints + right.hints
        )
        keys = [] if on is None else flattened([on])
        if keys and all(isinstance(key, str) for key in keys):
            matching = call(" USING ", ((quote(key),) for key in keys))
        else:
            matching = sql(" ON ", joined.resolve(reduce(operator.and_, keys)._sql)) if keys else ()
        tables = {alias: frames for alias, frames in tables.items() if alias}
        return DataFrame(self.session, replace(joined, clause=sql(joined.clause, matching), tables=tables))

    def _join_side(self) -> Source:
        if not self._source.conditions:
            return self._source
        hints = self._source.hints if self._alias() else ()
        return replace(
            Source.of(self._query(), self._alias() or fresh_name(), self._source.lineage()), hints=hints
        )

    def _check_session(self, other: DataFrame) -> None:
        if other.session is not self.session:
            raise TarnError("SESSION_NOT_SAME", "pass another session's DataFrame through createDataFrame")

    def crossJoin(self, other: DataFrame) -> DataFrame:
        return self.join(other, how="cross")

    def hint(self, name: str, *parameters: int | ColumnOrName) -> DataFrame:
        if name.lower() in _LAYOUT_HINTS:
            keys = [(f"{p:d}",) if isinstance(p, int) else as_column(p)._sql for p in parameters]
            return self._same_columns(self._source.select(("*",), hint=call(name, keys)))
        if not name.isidentifier():
            raise ValueError(f"{name!r} is not a hint's name")
        alias = self._alias() or fresh_name()
        source = Source.of(self._query(), alias, self._source.lineage())
        return DataFrame(self.session, replace(source, hints=(f"{name}({quote(alias)})",)))

    def repartition(self, *parameters: int | ColumnOrName) -> DataFrame:
        return self.hint("repartition", *parameters)

    def coalesce(self, numPartitions: int) -> DataFrame:
        return self.hint("coalesce", numPartitions)

    def groupBy(self, *cols: Columns) -> GroupedData:
        return GroupedData(self, as_columns(cols))

    groupby = groupBy

    def agg(self, *exprs: Column | Mapping[str, str]) -> DataFrame:
        return self.groupBy().agg(*exprs)

    def orderBy(self, *cols: Columns, ascending: bool | Sequence[bool] = True) -> DataFrame:
        keys = as_columns(cols)
        rising = ascending if isinstance(ascending, Sequence) else [ascending] * len(keys)
        order = listed((key if up else key.desc())._sort_key() for key, up in zip(keys, rising, strict=True))
        return self._same_columns(self._source.select(("*",), sql(" ORDER BY ", order)))

    sort = orderBy

    def limit(self, num: int) -> DataFrame:
        return self._same_columns(self._source.select(("*",), sql(" LIMIT ", functions.lit(num)._sql)))

    def distinct(self) -> DataFrame:
        return self._same_columns(self._source.select(("DISTINCT *",)))

    def dropDuplicates(self, subset: Sequence[str] | None = None) -> DataFrame:
        if not subset:
            return self.distinct()
        keys = ", ".join(map(quote, flattened([subset])))
        rest = f" QUALIFY row_number() OVER (PARTITION BY {keys} ORDER BY {keys}) = 1"
        return self._same_columns(self._source.select(("*",), (rest,)))

    def _combine(self, how: str, other: DataFrame) -> DataFrame:
        self._check_session(other)
        return self._over(sql("(", self._query(), f") {how} (", other._query(), ")"), self._source.lineage())

    def union(self, other: DataFrame) -> DataFrame:
        return self._combine("UNION ALL", other)

    def unionByName(self, other: DataFrame) -> DataFrame:
        if differing := {n.lower() for n in self.columns} ^ {n.lower() for n in other.columns}:
            raise TarnError("UNRESOLVED_COLUMN_AMONG_FIELD_NAMES", f"only one side has {sorted(differing)}")
        return self.union(other.select([_exactly(name) for name in self.columns]))

    def intersect(self, other: DataFrame) -> DataFrame:
        return self._combine("INTERSECT", other)

    def subtract(self, other: DataFrame) -> DataFrame:
        return self._combine("EXCEPT", other)

    def exceptAll(self, other: DataFrame) -> DataFrame:
        return self._combine("EXCEPT ALL", other)

    # Views and caches

    def createOrReplaceTempView(self, name: str) -> None:
        self.session._create_view(name, self._query())

    def cache(self) -> DataFrame:
        """This DataFrame, and those made from it afterwards, compute its rows once."""
        if not self._cache:
            self._cache = view = self.session._private_view()
            self.session._create_view(view.name, self._query())
            self._source = Source.of(("TABLE ", view), self._alias() or fresh_name(), self._source.lineage())
        self.session._run(("CACHE LAZY TABLE ", self._cache))
        return self

    def persist(self, storageLevel: object = None) -> DataFrame:
        """There is one storage level: memory, then disk."""
        return self.cache()

    def unpersist(self, blocking: bool = False) -> DataFrame:
        if self._cache:
            self.session._run(("UNCACHE TABLE ", self._cache))
        return self

    # Running

    def toArrow(self) -> pa.Table:
        return self.session._run(self._query())

    def toPandas(self) -> Any:
        return self.toArrow().to_pandas()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Streams. If the session is needed before the end, the remaining rows wait on disk."""
        reader = pa.RecordBatchReader.from_batches(*self.session._stream(self._query(), makes_way=True))
        return reader.__arrow_c_stream__(requested_schema)

    def toArrowReader(self) -> pa.RecordBatchReader:
        """Streams with bounded memory. The session runs nothing else until it is read or deleted."""
        return pa.RecordBatchReader.from_batches(*self.session._stream(self._query()))

    def toLocalIterator(self) -> Iterator[Row]:
        """Streams as toArrowReader does."""
        return rows_of(self.session._stream(self._query())[1])

    def collect(self) -> list[Row]:
        return list(rows_of(self.toArrow().to_batches()))

    def take(self, num: int) -> list[Row]:
        return self.limit(num).collect()

    def first(self) -> Row | None:
        return next(iter(self.take(1)), None)

    def count(self) -> int:
        return int(self.session._run(self._source.select(("count(*)",)))[0][0].as_py())

    def _first_as_text(self, num: int) -> list[Row]:
        names = [f"c{i}" for i in range(len(self.columns))]
        texts = [
            functions.call_function("hex", name) if kind == "binary" else _exactly(name).cast("string")
            for name, (_, kind) in zip(names, self.dtypes, strict=True)
        ]
        return self.limit(num).toDF(*names).select(texts).collect()

    def show(self, n: int = 20, truncate: bool | int = True) -> None:
        width = 20 if truncate is True else int(truncate)
        print(_display.as_text(self.columns, self._first_as_text(n + 1), n, width))

    def explain(self, extended: bool = False, mode: str = "simple") -> None:
        """The mode "analyze" runs the query, and shows what was measured."""
        if mode not in ("simple", "extended", "analyze"):
            raise ValueError(f"the mode is simple, extended or analyze, not {mode!r}")
        how = "EXTENDED" if extended else "" if mode == "simple" else mode
        print(self.session._run(self._query(), f"EXPLAIN {how} ")[0][0].as_py())

    @property
    def write(self) -> DataFrameWriter:
        return DataFrameWriter(self.session, self._query())

    def export(self, path: str | os.PathLike[str]) -> None:
        """Writes or replaces one Parquet, CSV, TSV, JSON or JSON Lines file, by its ending."""
        self.session._run(self._query(), file=os.fspath(path))

    def __repr__(self) -> str:
        return f"DataFrame[{', '.join(f'{name}: {kind}' for name, kind in self.dtypes)}]"

    def _repr_html_(self) -> str:
        return _display.as_html(
            self.columns, self._first_as_text(_NOTEBOOK_ROWS + 1), _NOTEBOOK_ROWS, _NOTEBOOK_WIDTH
        )


class GroupedData:
    def __init__(self, frame: DataFrame, keys: list[Column]) -> None:
        self._frame = frame
        self._keys = keys

    def agg(self, *exprs: Column | Mapping[str, str]) -> DataFrame:
        """Takes aggregates, or a dict of a function for each column: {"price": "max"}."""
        columns = list(self._keys)
        for given in flattened(exprs):
            pairs = given.items() if isinstance(given, Mapping) else None
            columns += [given] if pairs is None else [functions.call_function(f, name) for name, f in pairs]
        keys = listed(key._sql for key in self._keys)
        return self._frame._project(columns, sql(" GROUP BY ", keys) if keys else ())

    def _each(self, function: str, cols: Iterable[str]) -> DataFrame:
        return self.agg(dict.fromkeys(cols, function))

    def count(self) -> DataFrame:
        return self.agg(functions.count("*").alias("count"))

    def sum(self, col: str, *cols: str) -> DataFrame:
        return self._each("sum", (col, *cols))

    def avg(self, col: str, *cols: str) -> DataFrame:
        return self._each("avg", (col, *cols))

    def min(self, col: str, *cols: str) -> DataFrame:
        return self._each("min", (col, *cols))

    def max(self, col: str, *cols: str) -> DataFrame:
        return self._each("max", (col, *cols))
