"""Queries and writes that are spread over processes. Every object here can be pickled and sent to a task.

tarndb.spark is built on this, and any other scheduler can be.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import pyarrow as pa

from tarndb import _abi
from tarndb._engine import Summary
from tarndb._sql import Parameter, Sql, listed, quote, quote_path, statements_of, text_of
from tarndb.errors import CommitConflict, TarnError
from tarndb.session import Session, connect
from tarndb.writer import absolute, delta_path


def _default_warehouse() -> str:
    return os.environ.get("TARN_WAREHOUSE") or "warehouse"


@dataclass
class Site:
    """How each process connects. All must find the warehouse and the tables at the same paths."""

    warehouse: str = field(default_factory=_default_warehouse)
    conf: Mapping[str, object] = field(default_factory=dict, repr=False)
    task_memory: int | str = "1GB"  # tasks share their machine, so none may take the default

    def __post_init__(self) -> None:
        self.warehouse = absolute(self.warehouse)

    def driver(self) -> Session:
        return connect(self.warehouse, self.conf)

    def task(self, threads: int) -> Session:
        conf = {"tarn.profile.enabled": False, **self.conf}  # they would crowd out the user's own
        return connect(self.warehouse, conf, threads=threads, memory=self.task_memory)


@dataclass(frozen=True)
class Query:
    site: Site
    text: str
    parameters: tuple[Parameter, ...] = ()

    @staticmethod
    def of(site: Site, text: str, args: Mapping[str, Any] | Sequence[Any] = ()) -> Query:
        """`args` are the values of :name or of ?."""
        statements = statements_of(text, args)
        if len(statements) != 1 or not statements[0].is_query:
            raise TarnError("NOT_SPLITTABLE", "only a single query can be split")
        return Query._of_pieces(site, tuple(statements[0].pieces))

    @staticmethod
    def _of_pieces(site: Site, pieces: Sql) -> Query:
        # Pieces may come from several processes, each of which numbers its parameters from one.
        named = tuple(
            Parameter(piece.value, piece.type, f"p{place}") if isinstance(piece, Parameter) else piece
            for place, piece in enumerate(pieces)
        )
        return Query(site, text_of(named), tuple(piece for piece in named if isinstance(piece, Parameter)))

    def schema(self) -> pa.Schema:
        with self.site.driver() as db:
            return db._engine.run(f"SELECT * FROM ({self.text}\n) LIMIT 0", self.parameters)[0].schema

    def _splits(self, **options: int) -> list[str]:
        with self.site.driver() as db:
            return list(db._engine.run(self.text, self.parameters, **options)[0][0].to_pylist())

    def split_by_files(self, size: int | str = 0) -> list[str]:
        """For a query that works row by row. Each split has files of about that size, by default 64 MB."""
        return self._splits(split_by=_abi.SPLIT_BY_FILES, split_bytes=_abi.bytes_of(size))

    def split_by_buckets(self) -> list[str]:
        """For a query whose joins, groups and windows cover its tables' bucket keys."""
        return self._splits(split_by=_abi.SPLIT_BY_BUCKETS)

    def read(self, split: str, threads: int = 1) -> Iterator[pa.RecordBatch]:
        """The split's share of the result, from the tables as they were when it was made."""
        with self.site.task(threads) as db:
            yield from db._engine.stream(self.text, self.parameters, split=split)[1]


def table_sql(table: str | os.PathLike[str]) -> str:
    """A table's name, or its path if it holds a slash, as SQL."""
    if isinstance(table, str) and "/" not in table:
        return quote_path(table)
    return delta_path(os.fspath(table).removeprefix("file://"))


def latest_version(db: Session, table: str) -> int:
    return int(db._rows(f"DESCRIBE HISTORY {table} LIMIT 1")[0].version)


def _names(columns: Sequence[str]) -> str | None:
    if isinstance(columns, str):
        raise TypeError(f"expected a list of columns, such as [{columns!r}]")
    return text_of(listed((quote(name),) for name in columns)) or None


@dataclass(frozen=True)
class Job:
    """One transaction. Attempts at tasks give results; the driver commits one for each task, or aborts."""

    site: Site
    ticket: str

    def write(self, batches: Iterable[pa.RecordBatch], threads: int = 1) -> str | None:
        """Writes the rows to new files, and gives the result. That is None if there was no batch."""
        rest = iter(batches)
        if (first := next(rest, None)) is None:
            return None
        stream = pa.RecordBatchReader.from_batches(first.schema, chain([first], rest))
        with self.site.task(threads) as db:
            return db._engine.write_for_job(self.ticket, stream)

    def rewrite(self, task: str, threads: int = 1) -> str:
        """Carries out one of the tasks of begin_optimize, and gives the result."""
        with self.site.task(threads) as db:
            return db._engine.rewrite_for_job(self.ticket, task)

    def commit(self, results: Iterable[str | None]) -> Summary:
        """A failure deletes the job's files, unless it is CommitUnknown."""
        with self.site.driver() as db:
            return db._engine.commit_job(self.ticket, [result for result in results if result is not None])

    def abort(self) -> None:
        """Deletes the files of every attempt. Does nothing once a commit has been tried."""
        with self.site.driver() as db:
            db._engine.abort_job(self.ticket)


def begin_write(
    site: Site,
    table: str | os.PathLike[str],
    schema: pa.Schema,
    mode: str = "append",
    *,
    partition_by: Sequence[str] = (),
    bucket_by: Sequence[str] = (),
    buckets: int = 0,
    sort_by: Sequence[str] = (),
    merge_schema: bool = False,
    replace_where: str | None = None,
    write_id: tuple[str, int] | None = None,
    read_version: int | None = None,
) -> Job | None:
    """`table` is a name, or a path if it holds a slash. None if the mode or `write_id` says to skip.

    Rows that were computed from the table itself name that `read_version`, so that no later one is lost."""
    if replace_where is not None and mode != "overwrite":
        raise ValueError('replaceWhere needs mode("overwrite")')
    with site.driver() as db:
        table = table_sql(table)
        db._engine.register("incoming", schema.empty_table())
        ticket = db._engine.begin_import(
            table,
            query="TABLE incoming",
            mode=_abi.save_mode(mode),
            partition_by=_names(partition_by),
            bucket_by=_names(bucket_by),
            buckets=buckets,
            sort_by=_names(sort_by),
            merge_schema=merge_schema,
            replace_where=replace_where,
            write_id=_abi.WriteId(_abi.encode(write_id[0]), write_id[1]) if write_id else _abi.WriteId(),
        )
        if ticket is None:
            return None
        try:
            if read_version is not None and (latest := latest_version(db, table)) != read_version:
                problem = f"{table} is at version {latest}, but these rows come from version {read_version}"
                raise CommitConflict("DELTA_CONCURRENT_WRITE", problem)
        except BaseException:
            db._engine.abort_job(ticket)
            raise
    return Job(site, ticket)


def begin_optimize(
    site: Site,
    table: str | os.PathLike[str],
    *,
    where: str | None = None,
    zorder_by: Sequence[str] = (),
    task_size: int | str = 0,
) -> tuple[Job | None, list[str]]:
    """The job and its tasks, of which there are none if no file is worth rewriting. `where` is SQL."""
    options = _abi.CompactOptions(_abi.encode(where), _abi.encode(_names(zorder_by)))
    with site.driver() as db:
        tickets = db._engine.begin_compaction(table_sql(table), options, _abi.bytes_of(task_size))
    return Job(site, tickets[0]) if tickets else None, tickets[1:]
