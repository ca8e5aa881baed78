"""tarndb.spark on two executors gives what Tarn gives in one process. `./dev spark` runs this."""

import datetime as dt
import os
import signal
import threading
from collections import Counter
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

import pytest
import tarndb
import tarndb.spark
from conftest import fails
from pyspark.sql import functions as F
from spark_session import QUICK_START, start_spark

HOSTILE = "x`'); DROP TABLE t; -- :a ? ${env:HOME} \\"
EVENTS = "SELECT id, CAST(id % 3 AS INT) part, concat('n', id % 50) name FROM range({}, {})"
JOIN = "SELECT id, count(*) n, max(a.name) name FROM p_a a JOIN p_b b USING (id) WHERE id >= ? GROUP BY id"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cluster")


@pytest.fixture(scope="module")
def db(folder):
    with tarndb.connect(folder / "warehouse", threads=2) as session:
        yield session


@pytest.fixture(scope="module")
def spark(folder):
    settings = {
        "spark.driver.extraJavaOptions": QUICK_START,
        "spark.executor.extraJavaOptions": QUICK_START,
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.python.filterPushdown.enabled": "true",
        "spark.task.maxFailures": "2",
        "spark.python.daemon.module": "interop.spark_daemon",
        "spark.executorEnv.TARN_TEST_TRAP": str(folder / "trap"),
    }
    session = start_spark("local-cluster[2,1,1024]", folder, settings)
    tarndb.spark.register(session, folder / "warehouse")
    yield session
    session.stop()


def same_rows(theirs, ours):
    expected = Counter(map(tuple, ours.collect()))
    return expected and Counter(map(tuple, theirs.collect())) == expected


def parent_of(process):
    return int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])


@contextmanager
def an_executor_is_killed(folder):
    """Kills, by its id, the executor of the first task that has done its work but not yet reported."""
    trap, caught, ended, killed = folder / "trap", folder / "trap.caught", threading.Event(), []

    def watch():
        while not ended.wait(0.05):
            if worker := caught.exists() and caught.read_text():
                line = [int(worker)]
                while line[-1] not in (os.getpid(), 1):
                    line.append(parent_of(line[-1]))
                assert line[-1] == os.getpid(), "the task is not of this test's cluster"
                executor = next(
                    p for p in line if b"ExecutorBackend" in Path(f"/proc/{p}/cmdline").read_bytes()
                )
                for process in (executor, line[0]):
                    os.kill(process, signal.SIGKILL)
                    killed.append(process)
                return

    trap.touch()
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
        for file in (trap, caught):
            file.unlink(missing_ok=True)
    assert killed


def stray_files(db, table):
    location = Path(db.sql(f"DESCRIBE DETAIL {table}").first().location)
    logged = "".join(log.read_text() for log in location.glob("_delta_log/*.json"))
    return [file for file in location.rglob("part-*") if file.name not in logged]


def test_reading(db, spark, folder):
    properties = "'delta.enableDeletionVectors' = 'true', 'delta.columnMapping.mode' = 'name'"
    db.sql(f"CREATE TABLE r PARTITIONED BY (part) TBLPROPERTIES ({properties}) AS {EVENTS.format(0, 900)}")
    db.sql("DELETE FROM r WHERE id % 7 = 0; ALTER TABLE r RENAME COLUMN name TO `a b`")
    db.sql("INSERT INTO r VALUES (-1, 1, ?)", [HOSTILE])
    frame = spark.read.format("tarn").option("splitSize", 1).load("r")
    db.sql("DELETE FROM r WHERE id > 800")
    pinned = db.sql("SELECT * FROM r VERSION AS OF 3")
    assert same_rows(frame.filter("id < 9"), pinned.filter("id < 9"))
    with an_executor_is_killed(folder):
        assert same_rows(frame, pinned)
    first = tarndb.spark.read(spark, folder / "warehouse/r", versionAsOf=0, columns="name, id")
    assert same_rows(first, db.sql("SELECT name, id FROM r VERSION AS OF 0"))
    bound = tarndb.spark.read(spark, "r", "`a b` = :name AND part = 1", {"name": HOSTILE}, splitSize=1)
    assert bound.collect() == [(-1, 1, HOSTILE)]
    assert tarndb.spark.read(spark, "r", "part = 9").collect() == []


def test_types_and_pushed_filters(db, spark):
    values = (
        "SELECT 1Y a, 1.1F c, 2.25D d, 12.50 e, CAST(1 AS DECIMAL(30, 5)) f, true g, X'4142' h,"
        " DATE'2026-03-01' i, TIMESTAMP'2026-01-31 08:00:00.25' j, TIMESTAMP_NTZ'2026-01-31 08:00:00' k,"
        " array(1, NULL) l, map('x', 1) m, named_struct('p', 1, 'q', array('z')) n"
    )
    original = spark.sql(values).withColumn("s", F.lit(HOSTILE))
    original.write.format("tarn").mode("append").save("types")
    db.sql("INSERT INTO types (a) VALUES (2)")
    tests = [F.col("a").isin(1, 3), F.col("a") != 2, F.col("c") == F.lit(1.1).cast("float"), F.col("d") > 2]
    tests += [F.col("e") <= Decimal("12.5"), F.col("i") == dt.date(2026, 3, 1), F.col("h") == b"AB"]
    tests += [F.expr("j = TIMESTAMP'2026-01-31 08:00:00.25' AND k >= TIMESTAMP_NTZ'2026-01-31 08:00:00'")]
    tests += [F.col("n.p").eqNullSafe(1), F.col("s").startswith("x`'"), F.col("s").contains("${env")]
    frame = tarndb.spark.read(spark, "types", pushFilters=True)
    for test in tests:
        frame = frame.filter(test)
    assert frame.dtypes == original.dtypes and frame.collect() == original.collect()
    assert "Filter (" not in frame._jdf.queryExecution().executedPlan().toString()


def test_writing(db, spark, folder):
    def writer(first, end, mode):
        return spark.sql(EVENTS.format(first, f"{end}, 1, 3")).write.format("tarn").mode(mode)

    layout = {"partitionBy": "part", "bucketBy": "id", "buckets": 4, "sortBy": "name"}
    with an_executor_is_killed(folder):
        writer(0, 900, "append").options(**layout).save("w")
    assert same_rows(db.table("w"), db.sql(EVENTS.format(0, 900)))
    assert db.sql("DESCRIBE HISTORY w").count() == 1 and not stray_files(db, "w")
    assert same_rows(spark.read.format("delta").load(str(folder / "warehouse/w")), db.table("w"))

    db.sql("ALTER TABLE w ADD CONSTRAINT small CHECK (id < 999)")
    with pytest.raises(Exception, match="small"):
        writer(0, 1000, "overwrite").save("w")
    writer(0, 9, "append").option("ifExists", "ignore").save("w")
    assert db.table("w").count() == 900 and not stray_files(db, "w")
    spark.conf.set("spark.sql.sources.partitionOverwriteMode", "dynamic")
    with pytest.raises(Exception, match="register again"):
        writer(0, 1, "overwrite").save("w")
    spark.conf.unset("spark.sql.sources.partitionOverwriteMode")
    writer(0, 1, "overwrite").option("partitionOverwriteMode", "dynamic").save("w")
    assert db.table("w").count() == 601


def test_optimize(db, spark, folder):
    for table in ("o", "alone"):
        db.sql(f"CREATE TABLE {table} (id BIGINT, part INT, name STRING) CLUSTERED BY (id) INTO 4 BUCKETS")
        for first in range(0, 900, 300):
            db.sql(f"INSERT INTO {table} {EVENTS.format(first, first + 300)}")
    with an_executor_is_killed(folder):
        summary = tarndb.spark.optimize(spark, "o", task_size=1)
    alone = db.sql("OPTIMIZE alone").first().asDict()
    assert all(summary[fact] == alone[fact] for fact in ("version", "files_removed", "files_added"))
    assert same_rows(db.table("o"), db.table("alone")) and not stray_files(db, "o")
    assert tarndb.spark.optimize(spark, "o")["files_added"] == 0


def test_per_bucket(db, spark, folder):
    for table, buckets, first in (("p_a", 4, 0), ("p_b", 8, 300)):
        db.sql(
            f"CREATE TABLE {table} CLUSTERED BY (id) INTO {buckets} BUCKETS AS {EVENTS.format(first, 900)}"
        )
    db.sql(f"INSERT INTO p_b {EVENTS.format(0, 500)}")
    frame = tarndb.spark.per_bucket(spark, JOIN, [7])
    with an_executor_is_killed(folder):
        assert same_rows(frame, db.sql(JOIN, [7]))
    assert "Exchange" not in frame._jdf.queryExecution().executedPlan().toString()
    namesakes = "SELECT a.id, b.id, a.name, b.part FROM p_a a FULL JOIN p_b b ON a.id = b.id AND a.part = 1"
    assert same_rows(tarndb.spark.per_bucket(spark, namesakes), db.sql(namesakes))
    assert tarndb.spark.per_bucket(spark, "SELECT * FROM p_a WHERE false").collect() == []
    with fails("NOT_LOCAL_TO_BUCKET", "GROUP BY"):
        tarndb.spark.per_bucket(spark, "SELECT name, count(*) FROM p_a GROUP BY name")
