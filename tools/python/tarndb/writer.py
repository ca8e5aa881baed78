"""DataFrame.write: rows into a Delta table, as one transaction."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from tarndb._abi import SAVE_MODES, save_mode
from tarndb._sql import Sql, quote, quote_path
from tarndb.column import flattened

if TYPE_CHECKING:
    from tarndb.session import Session


class DataFrameWriter:
    def __init__(self, session: Session, query: Sql) -> None:
        self._session = session
        self._query = query
        self._fields: dict[str, str | int] = {"mode": SAVE_MODES["error"]}

    def _columns(self, field: str, cols: tuple[str | list[str], ...]) -> DataFrameWriter:
        self._fields[field] = ", ".join(map(quote, flattened(cols)))
        return self

    def mode(self, saveMode: str) -> DataFrameWriter:
        self._fields["mode"] = save_mode(saveMode)
        return self

    def format(self, source: str) -> DataFrameWriter:
        if source.lower() != "delta":
            raise ValueError("every table is a Delta table; DataFrame.export writes a plain file")
        return self

    def option(self, key: str, value: str | bool) -> DataFrameWriter:
        if key.lower() == "mergeschema" and str(value).lower() in ("true", "false"):
            self._fields["merge_schema"] = str(value).lower() == "true"
        elif key.lower() == "replacewhere":
            self._fields["replace_where"] = str(value)
        else:
            raise ValueError(
                f"the options are mergeSchema (true or false) and replaceWhere, not {key}={value}"
            )
        return self

    def partitionBy(self, *cols: str | list[str]) -> DataFrameWriter:
        return self._columns("partition_by", cols)

    def bucketBy(self, numBuckets: int, *cols: str | list[str]) -> DataFrameWriter:
        self._fields["buckets"] = numBuckets
        return self._columns("bucket_by", cols)

    def sortBy(self, *cols: str | list[str]) -> DataFrameWriter:
        return self._columns("sort_by", cols)

    def mergeOn(self, *cols: str | list[str]) -> DataFrameWriter:
        """Updates the rows that have the same values in these columns, and inserts the others."""
        return self.mode("merge")._columns("key", cols)

    def saveAsTable(self, name: str) -> dict[str, Any]:
        """Returns the summary: rows, files, the new version."""
        return self._save(quote_path(name))

    def save(self, path: str | os.PathLike[str]) -> dict[str, Any]:
        return self._save(delta_path(path))

    def _save(self, table: str) -> dict[str, Any]:
        if "replace_where" in self._fields and self._fields["mode"] != SAVE_MODES["overwrite"]:
            raise ValueError('replaceWhere needs mode("overwrite")')
        return self._session._save(table, self._query, self._fields)


def absolute(path: str | os.PathLike[str]) -> str:
    text = os.fspath(path)
    return text if "://" in text else os.path.abspath(text)


def delta_path(path: str | os.PathLike[str]) -> str:
    return f"delta.{quote(absolute(path))}"
