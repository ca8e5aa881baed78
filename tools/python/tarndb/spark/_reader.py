"""spark.read.format("tarn"): one version of a table, in splits of whole files."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyspark.sql.datasource import DataSourceReader, InputPartition
from pyspark.sql.types import StructType

from tarndb._sql import Parameter, Sql, listed, literal, quote, sql, statements_of
from tarndb.cluster import Query, Site, latest_version, table_sql
from tarndb.errors import TarnError
from tarndb.spark._context import for_spark, spark_schema, task_threads
from tarndb.spark._filters import condition_of
from tarndb.spark._options import Options
from tarndb.writer import delta_path

_OPTIONS = ("versionAsOf", "timestampAsOf", "columns", "where", "splitSize", "pushFilters", "_bound", "_conf")


def _bind(where: str, args: Mapping[str, Any] | Sequence[Any]) -> Sql:
    statements = statements_of(where, args)
    if len(statements) != 1:
        raise ValueError(f"where is one condition, not {where!r}")
    return sql("(", *statements[0].pieces, "\n)")


def bound_option(where: str, args: Mapping[str, Any] | Sequence[Any]) -> str:
    """A condition as the option _bound, which keeps its values apart from its SQL."""
    return json.dumps([[p.value, p.type] if isinstance(p, Parameter) else p for p in _bind(where, args)])


class PinnedTable:
    """What a read's options say, at the version that was the latest when it was made."""

    def __init__(self, site: Site, given: Mapping[str, str]) -> None:
        self.options = options = Options(given, _OPTIONS)
        self.site = replace(site, conf={**site.conf, **json.loads(options.text("_conf") or "{}")})
        version, timestamp = options.number("versionAsOf"), options.text("timestampAsOf")
        if version is not None and timestamp is not None:
            raise ValueError("give versionAsOf or timestampAsOf, not both")
        with self.site.driver() as db:
            detail = db._rows(f"DESCRIBE DETAIL {table_sql(options.table)}")[0]
            self._table, self._id = delta_path(detail.location), detail.id
            if version is None:
                version = latest_version(db, self._table)
        when = ("VERSION", version) if timestamp is None else ("TIMESTAMP", timestamp)
        self._source = sql(f"{self._table} {when[0]} AS OF ", literal(when[1]))
        self._conditions: list[Sql] = []
        if (where := options.text("where")) is not None:
            self._conditions.append(_bind(where, ()))
        if bound := options.text("_bound"):
            self._conditions.append(
                tuple(p if isinstance(p, str) else Parameter(*p) for p in json.loads(bound))
            )

    def query(self, columns: Sequence[str], conditions: Sequence[Sql] = ()) -> Query:
        where = listed([*self._conditions, *conditions], " AND ")
        items = ", ".join(map(quote, columns)) or "*"
        return Query._of_pieces(
            self.site, sql(f"SELECT {items} FROM ", self._source, where and sql(" WHERE ", where))
        )

    def schema(self) -> StructType:
        return spark_schema(self.query(self.options.columns("columns")).schema())

    def check_identity(self) -> None:
        with self.site.driver() as db:
            if db._rows(f"DESCRIBE DETAIL {self._table}")[0].id != self._id:
                raise TarnError("DELTA_METADATA_CHANGED", f"{self._table} was dropped and created again")


class Reader(DataSourceReader):
    def __init__(self, table: PinnedTable, schema: StructType) -> None:
        self._table = table
        self._schema = schema
        self._query = table.query(schema.names)

    def partitions(self) -> list[InputPartition]:
        splits = self._query.split_by_files(self._table.options.text("splitSize") or 0)
        self._table.check_identity()
        return [InputPartition(split) for split in splits]

    def read(self, partition: InputPartition | None) -> Iterator[pa.RecordBatch]:
        if partition is not None:  # Spark runs one task even where there is no split
            yield from for_spark(self._query.read(partition.value, task_threads()), self._schema)


class FilteringReader(Reader):
    """Only on request: Spark 4.1 keeps the last filters that it pushed with the loaded DataFrame, and gives
    that reader to every other scan of it, which then misses rows."""

    def pushFilters(self, filters: list[Any]) -> list[Any]:
        conditions = [condition_of(pushed) for pushed in filters]
        self._query = self._table.query(self._schema.names, [known for known in conditions if known])
        return [pushed for pushed, known in zip(filters, conditions, strict=True) if not known]
