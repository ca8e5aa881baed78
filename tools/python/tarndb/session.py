"""Sessions, with their settings and catalog."""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from tarndb._engine import Engine, Summary
from tarndb._source import Source
from tarndb._sql import (
    PRIVATE_PREFIX,
    Parameter,
    PrivateView,
    Sql,
    call,
    fresh_name,
    literal,
    quote,
    quote_path,
    sql,
    statements_of,
    text_of,
    with_steps,
)
from tarndb.dataframe import DataFrame
from tarndb.errors import TarnError
from tarndb.reader import DataFrameReader, option_text
from tarndb.row import Row, rows_of


def connect(
    warehouse: str | os.PathLike[str] | None = None,
    conf: Mapping[str, object] | None = None,
    *,
    threads: int = 0,
    memory: int | str = 0,
    temp_dir: str | os.PathLike[str] | None = None,
    timeout: float = 0,
) -> Session:
    """The arguments and their defaults are those of the tarn command."""
    settings = {key: option_text(value) for key, value in (conf or {}).items()}
    folder, temp = (None if path is None else os.fspath(path) for path in (warehouse, temp_dir))
    return Session(Engine(folder, settings, threads, memory, temp, timeout))


class Session:
    """Threads may share one, and take turns. For statements at the same time, connect again."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._view_pieces: dict[str, Sql] = {}  # the parameters and private views that each view needs
        self._unused_views: set[str] = set()

    def sql(self, sqlQuery: str, args: Mapping[str, Any] | Sequence[Any] = ()) -> DataFrame:
        """A query is lazy. Any other statement runs now, and gives its rows or else its summary.

        `args` are the values of :name or of ?. Of several statements, the last gives the result."""
        statements = statements_of(sqlQuery, args)
        if not statements:
            raise TarnError("PARSE_EMPTY_STATEMENT", "there is no statement to run")
        for statement in statements:
            pieces = sql(*statement.pieces, "\n")
            if statement is statements[-1] and statement.is_query:
                return self._frame(pieces)
            rows, summary = self._engine.run(*self._prepare(pieces))
            if statement.words[0] in ("create", "alter", "cache") and "view" in summary:
                name = summary["view"]
                self._keep_for_view(
                    name, sql(pieces, self._view_pieces.get(name, ()) if "skipped" in summary else ())
                )
        return self.createDataFrame(rows if rows.num_columns else [summary])

    def table(self, tableName: str) -> DataFrame:
        return self.read.table(tableName)

    def range(self, start: int, end: int | None = None, step: int = 1) -> DataFrame:
        bounds = (0, start, step) if end is None else (start, end, step)
        return self._frame(sql("SELECT * FROM ", call("range", map(literal, bounds))))

    def createDataFrame(self, data: Any, schema: Sequence[str] | None = None) -> DataFrame:
        """Takes anything with __arrow_c_stream__, whose buffers it shares, or a list of dicts or tuples.

        `schema` is the names."""
        if isinstance(schema, str):
            raise TypeError("schema is a list of names; for types, pass a pyarrow table, or cast afterwards")
        pandas = sys.modules.get("pandas")
        if pandas and isinstance(data, pandas.DataFrame):
            # As in PySpark: no index, and no sign of later changes, which pandas makes in place.
            data = pa.Table.from_pandas(data.copy(), preserve_index=False)
        if not hasattr(data, "__arrow_c_stream__"):
            data, schema = _table_of(list(data), schema), None
        view = self._private_view()
        self._drop_unused_views()
        self._engine.register(view.name, data)
        frame = self._frame(("SELECT * FROM ", view))
        return frame.toDF(*schema) if schema else frame

    def register(self, name: str, data: Any) -> None:
        """Creates or replaces a temporary view of `data`, as createDataFrame takes it."""
        self.createDataFrame(data).createOrReplaceTempView(name)

    @property
    def read(self) -> DataFrameReader:
        return DataFrameReader(self)

    @property
    def conf(self) -> Conf:
        return Conf(self)

    @property
    def catalog(self) -> Catalog:
        return Catalog(self)

    def cancel(self) -> None:
        """From another thread: the running statement, if any, raises Cancelled."""
        self._engine.cancel()

    def close(self) -> None:
        self._engine.close()

    stop = close

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _frame(self, query: Sql) -> DataFrame:
        return DataFrame(self, Source.of(query, fresh_name(), {}))

    def _private_view(self) -> PrivateView:
        view = PrivateView()
        weakref.finalize(view, self._unused_views.add, view.name)  # the collector may run mid-statement
        return view

    def _drop_unused_views(self) -> None:
        while unused := self._unused_views.copy():
            self._engine.run("".join(f"DROP VIEW IF EXISTS {name};" for name in unused), [])
            self._unused_views -= unused
            for name in unused:
                self._view_pieces.pop(name, None)

    def _create_view(self, name: str, query: Sql) -> None:
        self._run(query, f"CREATE OR REPLACE TEMPORARY VIEW {quote(name)} AS ")
        self._keep_for_view(name, with_steps(query))

    def _keep_for_view(self, name: str, pieces: Sql) -> None:
        self._view_pieces[name.lower()] = tuple(piece for piece in pieces if not isinstance(piece, str))

    def _prepare(self, pieces: Sql, prefix: str = "") -> tuple[str, list[Parameter]]:
        pieces = sql(prefix, with_steps(pieces))
        self._drop_unused_views()
        needed = sql(pieces, *self._view_pieces.values())
        return text_of(pieces), list({piece for piece in needed if isinstance(piece, Parameter)})

    def _run(self, pieces: Sql, prefix: str = "", file: str | None = None) -> pa.Table:
        return self._engine.run(*self._prepare(pieces, prefix), output_file=file)[0]

    def _rows(self, text: str) -> list[Row]:
        return list(rows_of(self._run((text,)).to_batches()))

    def _stream(self, pieces: Sql, makes_way: bool = False) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        return self._engine.stream(*self._prepare(pieces), makes_way)

    def _save(self, table: str, query: Sql, fields: Mapping[str, str | int]) -> Summary:
        text, parameters = self._prepare(query)
        return self._engine.save(table, parameters, query=text, **fields)


def _table_of(rows: list[Any], names: Sequence[str] | None) -> pa.Table:
    rows = [row.asDict() if isinstance(row, Row) and not names else row for row in rows]
    if rows and isinstance(rows[0], Mapping):
        names = names or list(dict.fromkeys(name for row in rows for name in row))
        return pa.table({name: [row.get(name) for row in rows] for name in names})
    if not rows or not all(isinstance(row, tuple | list) for row in rows):
        raise TypeError("expected Arrow data, or a list of dicts or tuples that is not empty")
    columns = [list(column) for column in zip(*rows, strict=True)]
    return pa.table(columns, names=names or [f"_{i + 1}" for i in range(len(columns))])


class Conf:
    def __init__(self, session: Session) -> None:
        self._session = session

    def get(self, key: str, default: str | None = None) -> str | None:
        value = self._session._rows(f"SET {quote(key)}")[0].value
        return default if value == "<undefined>" else str(value)

    def set(self, key: str, value: object) -> None:
        self._session._rows(f"SET {quote(key)} = {quote(option_text(value))}")

    def unset(self, key: str) -> None:
        self._session._rows(f"RESET {quote(key)}")


class Catalog:
    def __init__(self, session: Session) -> None:
        self._session = session

    def currentDatabase(self) -> str:
        return str(self._session._rows("SELECT current_database()")[0][0])

    def setCurrentDatabase(self, dbName: str) -> None:
        self._session._rows(f"USE {quote(dbName)}")

    def listDatabases(self) -> list[Row]:
        return [Row._of(["name"], row) for row in self._session._rows("SHOW DATABASES")]

    def listTables(self, dbName: str | None = None) -> list[Row]:
        rows = self._session._rows("SHOW TABLES" + (f" IN {quote(dbName)}" if dbName else ""))
        shown = (row for row in rows if not (row[2] and row[1].startswith(PRIVATE_PREFIX)))
        return [Row._of(["database", "name", "isTemporary"], row) for row in shown]

    def listColumns(self, tableName: str) -> list[Row]:
        return [Row._of(["name", "dataType"], column) for column in self._session.table(tableName).dtypes]

    def tableExists(self, tableName: str) -> bool:
        try:
            return bool(self.listColumns(tableName))
        except TarnError as failure:
            if failure.error_class in ("TABLE_OR_VIEW_NOT_FOUND", "SCHEMA_NOT_FOUND"):
                return False
            raise

    def dropTempView(self, viewName: str) -> bool:
        name = viewName.lower()
        if not any(table.isTemporary and table.name == name for table in self.listTables()):
            return False
        self._session._rows(f"DROP VIEW {quote(name)}")
        self._session._view_pieces.pop(name, None)
        return True

    def cacheTable(self, tableName: str) -> None:
        self._session._rows(f"CACHE LAZY TABLE {quote_path(tableName)}")

    def uncacheTable(self, tableName: str) -> None:
        self._session._rows(f"UNCACHE TABLE {quote_path(tableName)}")

    def clearCache(self) -> None:
        self._session._rows("CLEAR CACHE")
