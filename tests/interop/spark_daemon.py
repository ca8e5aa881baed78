"""Starts Spark's Python workers with a trap: while the file $TARN_TEST_TRAP exists, the first task to get
midway removes it, leaves its process id beside it, and waits to be killed."""

import os
import signal
from pathlib import Path

from pyspark import daemon
from tarndb.cluster import Job, Query

TRAP = Path(os.environ["TARN_TEST_TRAP"])


def midway():
    try:
        TRAP.unlink()
    except FileNotFoundError:
        return
    TRAP.with_suffix(".new").write_text(str(os.getpid()))
    TRAP.with_suffix(".new").rename(TRAP.with_suffix(".caught"))
    while True:
        signal.pause()


def after_its_files(work):
    def trapped(*arguments):
        result = work(*arguments)
        midway()
        return result

    return trapped


def after_a_batch(read):
    def trapped(*arguments):
        for batch in read(*arguments):
            yield batch
            midway()

    return trapped


if __name__ == "__main__":
    Job.write, Job.rewrite = after_its_files(Job.write), after_its_files(Job.rewrite)
    Query.read = after_a_batch(Query.read)
    daemon.manager()
