"""Writes and OPTIMIZE as jobs: each step in a session of its own, as on a cluster."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import deltalake
import pyarrow as pa
import pytest
import tarndb
from conftest import fails
from pyarrow import fs
from tarndb.cluster import Query, Site, begin_optimize, begin_write

SCHEMA = pa.schema({"id": pa.int64(), "part": pa.int32()})
TABLE = Path("warehouse/t")
VACUUM = "SET spark.databricks.delta.retentionDurationCheck.enabled = false; VACUUM t RETAIN 0 HOURS"


def batches(ids):
    return [pa.record_batch([list(ids), [id % 2 for id in ids]], schema=SCHEMA)]


def begin(mode="append", conf=None, **options):
    return begin_write(Site(conf=conf or {}), "t", SCHEMA, mode, **options)


def write(ids, mode="append", **options):
    job = begin(mode, **options)
    return job.commit([job.write(batches(ids))])


def ids_in_table():
    found = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(TABLE)).execute("SELECT id FROM t")
    return sorted(pa.table(found.read_all())["id"].to_pylist())


def files():
    return {str(path.resolve()) for path in TABLE.rglob("part-*")}


def leases():
    return list(TABLE.glob("_delta_log/_tarn_leases/*"))


def test_only_the_chosen_attempts_count(db, tarn):
    job = begin(partition_by=["part"], bucket_by=["id"], buckets=4, sort_by=["id"])
    attempts = [job.write(batches(ids)) for ids in (range(50), range(50), range(50, 90), [])]
    summary = job.commit([*attempts[1:], job.write([])])
    assert (summary["version"], summary["rows"]) == (0, 90)
    assert ids_in_table() == list(range(90))
    assert files() == set(deltalake.DeltaTable(TABLE).file_uris()) and not leases()
    buckets = db.sql("SELECT pmod(hash(id), 4), input_file_name() FROM t").collect()
    assert all(f"_{bucket:05}." in name for bucket, name in buckets)
    tarn.run("verify", "t")

    kept = files()
    with fails("JOB_CLOSED"):
        job.write(batches([99]))
    with fails("JOB_CLOSED"):
        job.commit(attempts[:1])
    job.abort()
    assert files() == kept and ids_in_table() == list(range(90))
    db.sql("DROP TABLE t")
    assert not TABLE.exists()


def test_abort_leaves_nothing_of_killed_or_late_attempts(db):
    job = begin(partition_by=["part"])
    job.write(batches(range(9)))
    killed = (
        "import os, pickle, sys, tarndb.cluster as c; job, rows = pickle.load(sys.stdin.buffer);"
        "job.write(rows); os.kill(os.getpid(), 9)"
    )
    environment = {**os.environ, "PYTHONPATH": str(Path(tarndb.__file__).parents[1])}
    subprocess.run([sys.executable, "-c", killed], input=pickle.dumps((job, batches([1]))), env=environment)
    assert len(files()) == 3

    def aborted_midway():
        yield from batches([1])
        job.abort()
        yield from batches([2])

    with fails("JOB_CLOSED"):
        job.write(aborted_midway())
    assert not files() and not leases() and not db.catalog.tableExists("t")


def test_modes(db):
    write(range(4), "error", partition_by=["part"])
    with fails("TABLE_OR_VIEW_ALREADY_EXISTS"):
        begin("error")
    with fails("DELTA_METADATA_MISMATCH"):
        begin(partition_by=["id"])
    assert begin("ignore") is None
    write([10], write_id=("daily", 1))
    assert begin(write_id=("daily", 1)) is None and ids_in_table() == [0, 1, 2, 3, 10]
    write([5, 7], "overwrite", conf={"spark.sql.sources.partitionOverwriteMode": "dynamic"})
    assert ids_in_table() == [0, 2, 5, 7, 10]
    assert write([8], "overwrite", replace_where="id > 6")["rows"] == 1
    assert ids_in_table() == [0, 2, 5, 8]
    job = begin("overwrite", replace_where="id > 6")
    with fails("DELTA_REPLACE_WHERE_MISMATCH"):
        job.write(batches([1]))
    job.abort()
    write([3], "overwrite")
    assert ids_in_table() == [3]
    begin("overwrite").commit([])
    assert ids_in_table() == [] and not leases()


def test_constraints_and_new_columns(db):
    db.sql(
        "CREATE TABLE t (id BIGINT NOT NULL, part INT, twice BIGINT GENERATED ALWAYS AS (id * 2),"
        " CONSTRAINT small CHECK (id < 100)) TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"
    )
    wider = pa.record_batch({"a b": ["x"], "id": [4]})
    with fails("INCOMPATIBLE_DATA_FOR_TABLE"):
        begin_write(Site(), "t", wider.schema)
    job = begin_write(Site(), "t", wider.schema, merge_schema=True)
    for id, error in ((100, "small"), (None, "id")):
        with fails("DELTA_", error):
            job.write([wider, pa.record_batch([["y"], [id]], schema=wider.schema)])
    assert not files()
    job.commit([job.write([wider])])
    assert db.table("t").collect() == [(4, None, 8, "x")]
    job = begin_write(Site(), "./elsewhere", wider.schema)
    job.commit([job.write([wider])])
    assert db.sql("TABLE delta.`./elsewhere`").collect() == [("x", 4)]


@pytest.mark.parametrize(
    ("mode", "rival", "expected"),
    [
        ("append", f"INSERT INTO t VALUES (5, 1); OPTIMIZE t; {VACUUM}", [0, 1, 5, 9]),
        ("append", "DELETE FROM t WHERE id = 0", [1, 9]),
        ("append", "ALTER TABLE t ADD CONSTRAINT small CHECK (id < 5)", None),
        ("append", "CREATE OR REPLACE TABLE t AS SELECT 1L id", None),
        ("overwrite", "INSERT INTO t VALUES (5, 1)", None),
    ],
)
def test_rivals(db, mode, rival, expected):
    write([0, 1])
    before = files()
    job = begin(mode)
    result = job.write(batches([9]))
    own = files() - before
    db.sql(rival)
    if expected:
        job.commit([result])
        assert ids_in_table() == expected
    else:
        with pytest.raises(tarndb.CommitConflict):
            job.commit([result])
        assert 9 not in ids_in_table() and own and not own & files()
    assert not leases()


def test_rows_from_an_older_version_replace_nothing(db):
    write([0])
    write([1], "overwrite", read_version=0)
    with pytest.raises(tarndb.CommitConflict, match="version 1"):
        begin("overwrite", read_version=0)
    assert ids_in_table() == [1] and not leases()


def test_a_rival_creates_or_drops_the_table(db):
    first, second = begin(), begin()
    results = [job.write(batches([id])) for id, job in enumerate((first, second))]
    second.commit(results[1:])
    with pytest.raises(tarndb.CommitConflict):
        first.commit(results[:1])
    assert db.table("t").collect() == [(1, 1)] and len(list(Path("warehouse").rglob("part-*"))) == 1
    job = begin()
    result = job.write(batches([7]))
    db.sql("DROP TABLE t; CREATE TABLE t (id BIGINT, part INT)")
    with fails("JOB_CLOSED"):
        job.commit([result])
    assert db.table("t").count() == 0


def test_wrong_results_commit_nothing(db):
    write([0])
    before = files()
    other = begin()
    foreign = other.write(batches([5]))
    for choose in (lambda own: [own, own], lambda own: [own, foreign], lambda own: [own[:-9]]):
        job = begin()
        with fails("INVALID_TICKET"):
            job.commit(choose(job.write(batches([1]))))
    (lost,) = files() - before
    os.remove(lost)
    with fails("TASK_FILES_MISSING"):
        other.commit([foreign])
    assert ids_in_table() == [0] and files() == before and not leases()


@pytest.mark.parametrize("zorder_by", [[], ["id", "n"]])
def test_optimize(db, zorder_by):
    db.sql(
        "CREATE TABLE t (id BIGINT, part INT, n INT) PARTITIONED BY (part) CLUSTERED BY (id) INTO 2 BUCKETS"
    )
    for first in (0, 20, 40):
        write(range(first, first + 20))
    deltalake.write_deltalake(
        TABLE, pa.table(batches(range(61, 80, 2))[0]), mode="append", schema_mode="merge"
    )
    db.sql(
        "ALTER TABLE t SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'true'); DELETE FROM t WHERE id = 4"
    )
    expected = [id for id in [*range(60), *range(61, 80, 2), 100] if id != 4]
    job, tasks = begin_optimize(Site(), "t", zorder_by=zorder_by, task_size=1)
    assert len(tasks) == 3  # the partition with another writer's file stays together
    job.rewrite(tasks[0])
    results = [job.rewrite(task) for task in tasks]
    write([100])
    summary = job.commit(results)
    assert (summary["files_removed"], summary["files_added"]) == (13, 4)
    assert sorted(row.id for row in db.table("t").collect()) == expected
    log = (TABLE / f"_delta_log/{summary['version']:020}.json").read_text()
    assert log.count('"dataChange":false') == 17 and '"dataChange":true' not in log
    assert begin_optimize(Site(), "t", where="part = 1", zorder_by=zorder_by) == (None, [])

    before = files()
    job, tasks = begin_optimize(Site(), "t", zorder_by=zorder_by)
    results = [job.rewrite(task) for task in tasks]
    db.sql("DELETE FROM t WHERE id = 100")
    with pytest.raises(tarndb.CommitConflict):
        job.commit(results)
    assert db.table("t").count() == len(expected) - 1 and files() == before


def test_a_job_in_an_object_store(tarn, bucket):
    site = Site(tarn.warehouse)
    for first in (0, 10):
        job = begin_write(site, "t", SCHEMA, partition_by=["part"])
        job.commit([job.write(batches(range(first, first + 10))) for _ in range(2)][1:])
    job = begin_write(site, "t", SCHEMA, "overwrite")
    job.write(batches([99]))
    job.abort()
    job, tasks = begin_optimize(site, "t", task_size=1)
    job.commit(map(job.rewrite, tasks))
    query = Query.of(site, "SELECT id FROM t")
    read = [batch for split in query.split_by_files(1) for batch in query.read(split)]
    assert sorted(pa.Table.from_batches(read)["id"].to_pylist()) == list(range(20))
    stored = bucket.files.get_file_info(fs.FileSelector(f"{bucket.name}/lake/t", recursive=True))
    assert sum(entry.base_name.startswith("part-") for entry in stored) == 6
