"""The data source, and the calls that register and use it."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.datasource import DataSource
from pyspark.sql.types import StructType

from tarndb.cluster import Site
from tarndb.reader import option_text
from tarndb.spark._context import SHARED_SETTINGS, registered, site_of
from tarndb.spark._reader import FilteringReader, PinnedTable, Reader, bound_option
from tarndb.spark._writer import Writer


class TarnSource(DataSource):
    site: ClassVar[Site]

    @classmethod
    def name(cls) -> str:
        return "tarn"

    @cached_property
    def _table(self) -> PinnedTable:
        return PinnedTable(self.site, self.options)

    def schema(self) -> StructType:
        return self._table.schema()

    def reader(self, schema: StructType) -> Reader:
        return (FilteringReader if self._table.options.flag("pushFilters") else Reader)(self._table, schema)

    def writer(self, schema: StructType, overwrite: bool) -> Writer:
        return Writer(self.site, self.options, schema, overwrite)


def register(
    spark: SparkSession,
    warehouse: str | os.PathLike[str] | None = None,
    conf: Mapping[str, object] | None = None,
    *,
    task_memory: int | str = Site.task_memory,
) -> None:
    """Gives the session the format "tarn". `conf` holds Tarn's settings, for the driver and every task."""
    settings = {key: option_text(value) for key, value in (conf or {}).items()}
    registered[spark] = Site(os.fspath(warehouse or Site().warehouse), settings, task_memory)

    class Registered(TarnSource):
        site = site_of(spark)

    spark.dataSource.register(Registered)


def read(
    spark: SparkSession,
    table: str | os.PathLike[str],
    where: str | None = None,
    args: Mapping[str, Any] | Sequence[Any] = (),
    **options: object,
) -> DataFrame:
    """The table's rows for which `where` holds. That is SQL, and `args` are the values of its :name or ?."""
    if spark not in registered:
        register(spark)
    shared = {key: value for key, value in site_of(spark).conf.items() if key in SHARED_SETTINGS}
    reader = spark.read.format("tarn").options(**options, _conf=json.dumps(shared))
    if where is not None:
        reader = reader.option("_bound", bound_option(where, args))
    return reader.load(table if isinstance(table, str) else os.path.abspath(table))
