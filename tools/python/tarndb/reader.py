"""Session.read: files and tables as DataFrames."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, TypeAlias

from tarndb._sql import call, literal, quote, quote_path, sql
from tarndb.column import flattened
from tarndb.writer import delta_path

if TYPE_CHECKING:
    from tarndb.dataframe import DataFrame
    from tarndb.session import Session

Paths: TypeAlias = str | os.PathLike[str] | list[str] | list[os.PathLike[str]]
_TIME_TRAVEL = {"versionasof": " VERSION AS OF ", "timestampasof": " TIMESTAMP AS OF "}


def option_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class DataFrameReader:
    """Files take the options of read_files, and what is not given is detected."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._options: dict[str, str] = {}

    def option(self, key: str, value: object) -> DataFrameReader:
        if value is not None:
            self._options[key.lower()] = option_text(value)
        return self

    def options(self, **options: object) -> DataFrameReader:
        for key, value in options.items():
            self.option(key, value)
        return self

    def format(self, source: str) -> DataFrameReader:
        return self.option("format", source.lower())

    def schema(self, schema: str) -> DataFrameReader:
        return self.option("schema", schema)

    def load(self, path: Paths, **options: object) -> DataFrame:
        paths = [os.fspath(item) for item in flattened([path])]
        if self.options(**options)._options.get("format") == "delta" and len(paths) == 1:
            return self._version_of(delta_path(paths[0]))
        named = [sql(f"{quote(key)} => ", literal(value)) for key, value in self._options.items()]
        return self._session._frame(sql("SELECT * FROM ", call("read_files", [*map(literal, paths), *named])))

    def csv(self, path: Paths, **options: object) -> DataFrame:
        return self.format("csv").load(path, **options)

    def json(self, path: Paths, **options: object) -> DataFrame:
        return self.format("json").load(path, **options)

    def parquet(self, *paths: Paths, **options: object) -> DataFrame:
        return self.format("parquet").load(flattened(paths), **options)

    def table(self, tableName: str) -> DataFrame:
        return self._version_of(quote_path(tableName))

    def _version_of(self, table: str) -> DataFrame:
        query = sql(f"SELECT * FROM {table}")
        for key, value in self._options.items():
            if key in _TIME_TRAVEL:
                query = sql(query, _TIME_TRAVEL[key], literal(value))
            elif key != "format":
                raise ValueError(f"a table's options are versionAsOf and timestampAsOf, not {key}")
        return self._session._frame(query)
