"""Work that Spark only schedules: each task runs in Tarn, and nothing is shuffled."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from tarndb.cluster import Query, begin_optimize
from tarndb.spark._context import for_spark, site_of, spark_schema, task_threads


def optimize(
    spark: SparkSession,
    table: str | os.PathLike[str],
    *,
    where: str | None = None,
    zorder_by: Sequence[str] = (),
    task_size: int | str = 0,
) -> dict[str, Any]:
    """OPTIMIZE as one commit, whose summary it returns. `where` is SQL over the partition columns."""
    job, tasks = begin_optimize(site_of(spark), table, where=where, zorder_by=zorder_by, task_size=task_size)
    if job is None:
        counts = ("files_removed", "files_added", "bytes_removed", "bytes_added")
        return {"operation": "OPTIMIZE", **dict.fromkeys(counts, 0)}
    try:
        spread = spark.sparkContext.parallelize(tasks, len(tasks))
        results = spread.map(lambda task: job.rewrite(task, task_threads())).collect()
    except BaseException:
        job.abort()
        raise
    return job.commit(results)


def per_bucket(spark: SparkSession, query: str, args: Mapping[str, Any] | Sequence[Any] = ()) -> DataFrame:
    """The query's result, with a partition for each bucket of its tables as they are now.

    Raises NOT_LOCAL_TO_BUCKET if some row of it would need rows of two buckets."""
    bound = Query.of(site_of(spark), query, args)
    splits = bound.split_by_buckets()
    columns = bound.schema()
    # Spark cannot take Arrow batches whose columns share a name.
    schema = spark_schema(pa.schema(column.with_name(f"c{i}") for i, column in enumerate(columns)))
    shared = spark.sparkContext.broadcast(splits)

    def run(numbers: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in numbers:
            for number in batch[0].to_pylist():
                yield from for_spark(bound.read(shared.value[number], task_threads()), schema)

    numbers = spark.range(len(splits), numPartitions=max(len(splits), 1))
    return numbers.mapInArrow(run, schema).toDF(*columns.names)
