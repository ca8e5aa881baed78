"""What Tarn takes from Spark: settings, processors and types."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from tarndb.cluster import Site

OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"
SHARED_SETTINGS = ("spark.sql.session.timeZone", OVERWRITE_MODE, "spark.sql.ansi.enabled")

registered: WeakKeyDictionary[SparkSession, Site] = WeakKeyDictionary()


def site_of(spark: SparkSession) -> Site:
    """What `register` was given, over the session's present settings."""
    site = registered.get(spark) or Site()
    return replace(site, conf={**{key: spark.conf.get(key) for key in SHARED_SETTINGS}, **site.conf})


def task_threads() -> int:
    task = TaskContext.get()
    return int(task.cpus()) if task else 1


def task_setting(key: str) -> str | None:
    """What the session has set, now that a task runs."""
    task = TaskContext.get()
    value: str | None = task.getLocalProperty(key) if task else None
    return value


def spark_schema(schema: pa.Schema) -> StructType:
    return from_arrow_schema(schema, prefer_timestamp_ntz=True)


def for_spark(batches: Iterable[pa.RecordBatch], schema: StructType) -> Iterator[pa.RecordBatch]:
    """The batches in the very layouts that Spark expects. Columns that have those already are not copied."""
    wanted = to_arrow_schema(schema)
    for batch in batches:
        columns = [column.cast(kind) for column, kind in zip(batch.columns, wanted.types, strict=True)]
        yield pa.RecordBatch.from_arrays(columns, schema=wanted)
