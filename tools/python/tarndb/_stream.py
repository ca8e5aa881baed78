"""A result that is being read, and that can step aside for the session's next statement."""

from __future__ import annotations

import os
import re
import tempfile

import pyarrow as pa

from tarndb.errors import Cancelled, TarnError

_STREAM_ERROR = re.compile(r"\[([\w.]+)\] (.*)", re.DOTALL)
_CANCEL_CLASSES = ("CANCELLED", "TIMEOUT")


def next_batch(reader: pa.RecordBatchReader) -> pa.RecordBatch | None:
    try:
        return reader.read_next_batch()
    except StopIteration:
        return None
    except (OSError, pa.ArrowException) as failure:
        if not (found := _STREAM_ERROR.match(str(failure))):
            raise
        raise (Cancelled if found[1] in _CANCEL_CLASSES else TarnError)(found[1], found[2]) from None


class Stream:
    """Until it is set aside, only the session's current call may use it."""

    def __init__(self, reader: pa.RecordBatchReader) -> None:
        self.schema = reader.schema
        self.is_set_aside = False
        self._reader = reader
        self._failure: Exception | None = None

    def close(self) -> None:
        self._reader.close()  # without the GIL, which the statement may need in order to stop

    __del__ = close

    def read(self) -> pa.RecordBatch | None:
        if self._failure:
            raise self._failure
        return next_batch(self._reader)

    def set_aside(self, temp_dir: str | None) -> None:
        """Frees the session, by moving the remaining rows to a file without a name. A failure is kept for the
        stream's own reader, but a cancellation was meant for the call that waits."""
        folder = temp_dir or os.environ.get("TMPDIR") or "/var/tmp"
        try:
            with self._reader as live, tempfile.TemporaryFile(dir=folder) as file:
                name = f"/proc/self/fd/{file.fileno()}"
                with pa.OSFile(name, "w") as sink, pa.ipc.new_stream(sink, self.schema) as writer:
                    while (batch := next_batch(live)) is not None:
                        writer.write_batch(batch)
                self._reader = pa.ipc.open_stream(pa.OSFile(name))
        except Exception as failure:
            self._failure = failure.with_traceback(None)
            if isinstance(failure, Cancelled):
                raise
        finally:
            self.is_set_aside = True
