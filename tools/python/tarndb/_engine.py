"""A libtarn session, made safe for threads and Ctrl-C."""

from __future__ import annotations

import ctypes
import json
import logging
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from ctypes import byref
from typing import Any, TypeVar

import pyarrow as pa

from tarndb import _abi
from tarndb._abi import encode
from tarndb._sql import Parameter
from tarndb._stream import Stream, next_batch
from tarndb.errors import Cancelled, CommitConflict, CommitUnknown, TarnError

T = TypeVar("T")
Summary = dict[str, Any]

_BY_STATUS = {_abi.CONFLICT: CommitConflict, _abi.CANCELLED: Cancelled, _abi.UNDECIDED: CommitUnknown}


def _log_notice(_context: int, text: bytes) -> None:
    logging.getLogger("tarndb").warning("%s", text.decode(errors="replace"))


_NOTICE_CALLBACK = _abi.NoticeCallback(_log_notice)


def _check(function: Callable[..., int], *arguments: object) -> None:
    error = _abi.Error()
    if status := function(*arguments, byref(error)):
        kind = _BY_STATUS.get(status, TarnError)
        raise kind(error.error_class.decode(), error.message.decode(errors="replace"))


def _bound(parameters: Sequence[Parameter]) -> dict[str, Any]:
    items = [_abi.Parameter(encode(p.name), encode(p.value), encode(p.type)) for p in parameters]
    return {"parameters": (_abi.Parameter * len(items))(*items), "parameter_count": len(items)}


def _receiver(summary: Summary) -> _abi.Receiver:
    def keep(_context: int, given: Any) -> None:
        summary.update(json.loads(given.contents.json))

    return _abi.Receiver(summary=_abi.SummaryCallback(keep))


def _encoded(fields: Mapping[str, object]) -> dict[str, object]:
    return {key: encode(value) if isinstance(value, str) else value for key, value in fields.items()}


def _stream_in(capsule: object) -> int:
    return int(_abi.capsule_pointer(capsule, b"arrow_array_stream"))


def _close(handle: ctypes.c_void_p, process: int) -> None:
    if os.getpid() == process:  # a forked child has none of the session's threads
        _abi.library().tarn_session_close(handle)


class Engine:
    def __init__(
        self,
        warehouse: str | None,
        settings: Mapping[str, str],
        threads: int,
        memory: int | str,
        temp_dir: str | None,
        timeout: float,
    ) -> None:
        self._tarn = _abi.library()
        self._handle = ctypes.c_void_p()
        self._turn = threading.Lock()  # held for each call
        self._state = threading.RLock()  # guards the next two
        self._running: object = None
        self._cancel_sent = False
        self._worker: threading.Thread | None = None
        self._process = os.getpid()
        self._temp_dir = temp_dir
        self._yielding: weakref.ref[Stream] | None = None  # an open stream that makes way for other calls
        pairs = (_abi.Pair * len(settings))(*(_abi.Pair(encode(k), encode(v)) for k, v in settings.items()))
        limits = (threads, _abi.bytes_of(memory), timeout)
        options = _abi.SessionOptions(
            encode(warehouse), encode(temp_dir), *limits, pairs, len(pairs), _NOTICE_CALLBACK
        )
        _check(self._tarn.tarn_session_open, byref(options), byref(self._handle))
        self._close = weakref.finalize(self, _close, self._handle, self._process)
        self._close.atexit = False  # a daemon thread may still be in a call

    def close(self) -> None:
        with self._turn:
            self._close()

    def cancel(self, only: object = None) -> None:
        with self._state:
            if self._running and only in (None, self._running):
                self._cancel_sent = True
                self._tarn.tarn_session_cancel(self._handle)

    def _run(self, work: Callable[[], T], outcome: Future[T]) -> None:
        with self._turn:
            with self._state:
                if not outcome.set_running_or_notify_cancel():
                    return
                self._running = outcome
                self._worker = threading.current_thread()
            try:
                if not self._close.alive:
                    raise TarnError("SESSION_CLOSED", "the session is closed")
                outcome.set_result(work())
            except TarnError as failure:
                outcome.set_exception(failure.with_traceback(None))
            except BaseException as failure:
                outcome.set_exception(failure)
            with self._state:
                self._running = None
                if self._cancel_sent:  # one that came too late would stop the next call: spend it
                    self._tarn.tarn_sql(self._handle, b" ", 1, None, None, byref(_abi.Error()))
                self._cancel_sent = False

    def _call(self, work: Callable[[], T]) -> T:
        def after_making_way() -> T:
            stream, self._yielding = self._yielding and self._yielding(), None
            if stream:
                stream.set_aside(self._temp_dir)
            return work()

        return self._take_turn(after_making_way)

    def _take_turn(self, work: Callable[[], T]) -> T:
        """Works on another thread, since Python handles signals only between the main thread's calls."""
        if os.getpid() != self._process:
            raise TarnError("SESSION_CLOSED", "a session does not survive a fork; connect in this process")
        if threading.current_thread() is self._worker:
            raise TarnError("SESSION_IN_USE", "a stream cannot use the session that is reading it")
        outcome: Future[T] = Future()
        try:
            threading.Thread(target=self._run, args=(work, outcome), name="tarndb").start()
            wait([outcome])
        except BaseException:
            if not outcome.cancel():
                self.cancel(outcome)
                wait([outcome])
            raise
        try:
            return outcome.result()
        finally:
            del outcome  # a cycle through the traceback would keep an open stream, and so the session, busy

    def _open(
        self,
        text: str,
        parameters: Sequence[Parameter],
        receiver: _abi.Receiver,
        fields: Mapping[str, object],
    ) -> pa.RecordBatchReader:
        sql, stream = text.encode(), _abi.ArrowArrayStream()
        options = _abi.SqlOptions(**_bound(parameters), **_encoded(fields), parameters_recur=True)
        arguments = (sql, len(sql), byref(options), byref(receiver), byref(stream))
        _check(self._tarn.tarn_sql_stream, self._handle, *arguments)
        return pa.RecordBatchReader._import_from_c(ctypes.addressof(stream))

    def run(self, text: str, parameters: Sequence[Parameter], **fields: object) -> tuple[pa.Table, Summary]:
        """`fields` are those of tarn_sql_options."""
        summary: Summary = {}
        receiver = _receiver(summary)

        def read_all() -> pa.Table:
            with self._open(text, parameters, receiver, fields) as reader:
                return pa.Table.from_batches(list(iter(lambda: next_batch(reader), None)), reader.schema)

        return self._call(read_all), summary

    def stream(
        self, text: str, parameters: Sequence[Parameter], makes_way: bool = False, split: str | None = None
    ) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        """Until its end other calls fail, or if it `makes_way` move its remaining rows to disk."""

        def start() -> Stream:
            opened = Stream(self._open(text, parameters, _abi.Receiver(), {"split": split}))
            self._yielding = weakref.ref(opened) if makes_way else None
            return opened

        def batches(stream: Stream) -> Iterator[pa.RecordBatch]:
            def read() -> pa.RecordBatch | None:
                return stream.read() if stream.is_set_aside else self._take_turn(stream.read)

            try:
                yield from iter(read, None)
            finally:
                if not makes_way:  # else another thread may be setting it aside
                    stream.close()

        stream = self._call(start)
        return stream.schema, batches(stream)

    def _invoke(self, function: Callable[..., int], *arguments: object) -> None:
        self._call(lambda: _check(function, self._handle, *arguments))

    def _summary_of(self, function: Callable[..., int], *arguments: object) -> Summary:
        summary: Summary = {}
        self._invoke(function, *arguments, byref(_receiver(summary)))
        return summary

    def _tickets_of(self, function: Callable[..., int], *arguments: object) -> list[str]:
        tickets: list[bytes] = []
        self._invoke(function, *arguments, _abi.TicketCallback(lambda _, text: tickets.append(text)), None)
        return [ticket.decode() for ticket in tickets]

    def register(self, quoted_name: str, data: Any) -> None:
        capsule = data.__arrow_c_stream__()
        self._invoke(self._tarn.tarn_register_stream, encode(quoted_name), _stream_in(capsule))

    def save(self, table: str, parameters: Sequence[Parameter], **fields: object) -> Summary:
        """`fields` are those of tarn_import_options, as for the next."""
        options = _abi.ImportOptions(**_encoded(fields), **_bound(parameters))
        return self._summary_of(self._tarn.tarn_import, encode(table), byref(options))

    def begin_import(self, table: str, **fields: object) -> str | None:
        options = _abi.ImportOptions(**_encoded(fields))
        return next(iter(self._tickets_of(self._tarn.tarn_job_import, encode(table), byref(options))), None)

    def begin_compaction(self, table: str, options: _abi.CompactOptions, task_bytes: int) -> list[str]:
        return self._tickets_of(self._tarn.tarn_job_compact, encode(table), byref(options), task_bytes)

    def write_for_job(self, job: str, data: Any) -> str:
        capsule = data.__arrow_c_stream__()
        return self._tickets_of(self._tarn.tarn_job_write, encode(job), _stream_in(capsule))[0]

    def rewrite_for_job(self, job: str, task: str) -> str:
        return self._tickets_of(self._tarn.tarn_job_rewrite, encode(job), encode(task))[0]

    def commit_job(self, job: str, results: Sequence[str]) -> Summary:
        texts = (ctypes.c_char_p * len(results))(*map(encode, results))
        return self._summary_of(self._tarn.tarn_job_commit, encode(job), texts, len(texts))

    def abort_job(self, job: str) -> None:
        self._invoke(self._tarn.tarn_job_abort, encode(job))
