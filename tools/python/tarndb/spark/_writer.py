"""df.write.format("tarn"): tasks write files, and the driver commits the successful attempts'."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import pyarrow as pa
from pyspark.sql.datasource import DataSourceArrowWriter, WriterCommitMessage
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from tarndb.cluster import Site, begin_write
from tarndb.errors import TarnError
from tarndb.spark._context import OVERWRITE_MODE, task_setting, task_threads
from tarndb.spark._options import Options

_LAYOUT = ("partitionBy", "bucketBy", "buckets", "sortBy")
_MODE = ("ifExists", "replaceWhere", "partitionOverwriteMode")
_OPTIONS = (*_LAYOUT, *_MODE, "mergeSchema", "txnAppId", "txnVersion", "readVersion")


@dataclass
class Written(WriterCommitMessage):
    result: str | None


def _write_id(options: Options) -> tuple[str, int] | None:
    app, version = options.text("txnAppId"), options.number("txnVersion")
    if (app is None) != (version is None):
        raise ValueError("txnAppId and txnVersion go together")
    return None if app is None or version is None else (app, version)


class Writer(DataSourceArrowWriter):
    def __init__(self, site: Site, given: Mapping[str, str], schema: StructType, overwrite: bool) -> None:
        options = Options(given, _OPTIONS)
        if chosen := options.choice("partitionOverwriteMode", "static", "dynamic"):
            site = replace(site, conf={**site.conf, OVERWRITE_MODE: chosen})
        self._assumed_mode = str(site.conf[OVERWRITE_MODE]).lower() if overwrite and not chosen else None
        self._job = begin_write(
            site,
            options.table,
            to_arrow_schema(schema),
            options.choice("ifExists", "error", "ignore") or ("overwrite" if overwrite else "append"),
            partition_by=options.columns("partitionBy"),
            bucket_by=options.columns("bucketBy"),
            buckets=options.number("buckets") or 0,
            sort_by=options.columns("sortBy"),
            merge_schema=options.flag("mergeSchema"),
            replace_where=options.text("replaceWhere"),
            write_id=_write_id(options),
            read_version=options.number("readVersion"),
        )

    def _check_overwrite_mode(self) -> None:
        """A data source sees the session's settings only in its tasks."""
        mode = task_setting(OVERWRITE_MODE)
        if mode and self._assumed_mode and mode.lower() != self._assumed_mode:
            advice = "call tarndb.spark.register again, or give the option partitionOverwriteMode"
            raise TarnError("INVALID_OPTIONS", f"{OVERWRITE_MODE} has become {mode}; {advice}")

    def write(self, iterator: Iterator[pa.RecordBatch]) -> Written:
        self._check_overwrite_mode()
        return Written(self._job.write(iterator, task_threads()) if self._job else None)

    def commit(self, messages: list[Written]) -> None:
        if self._job:
            self._job.commit([message.result for message in messages])

    def abort(self, messages: list[Written | None]) -> None:
        if self._job:
            self._job.abort()
