"""Tables in an object store, behind a network that misbehaves."""

import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from object_store import KEY, SECRET, Proxy
from pyarrow import fs


@pytest.fixture
def store(minio, bucket, monkeypatch):
    """The proxy, with `tarn` using a warehouse in a new bucket behind it."""
    proxy = Proxy(minio)
    proxy.files, proxy.bucket = bucket.files, bucket.name
    monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
    yield proxy
    proxy.shutdown()
    proxy.server_close()


def ids(tarn, table="t"):
    return [row["id"] for row in tarn.sql(f"SELECT id FROM {table} ORDER BY id")]


def objects(store, folder):
    found = store.files.get_file_info(fs.FileSelector(f"{store.bucket}/lake/{folder}", True, True))
    return [entry.path for entry in found if entry.is_file]


def is_commit(method, path):
    return method == "PUT" and "/t/_delta_log/0" in path


@pytest.mark.parametrize("folder", ["table", "statements"])
def test_the_sql_files_pass(tarn, bucket, folder):
    command = [tarn.program.parent / "tests/sql/test-sql", "--mode", "default", "--store", bucket.root]
    done = subprocess.run(
        [*command, Path(__file__).parents[1] / "sql" / folder], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


def test_a_tables_whole_life_beside_deltalake(tarn, store):
    tarn.sql(
        "CREATE TABLE t PARTITIONED BY (p) AS "
        "SELECT id, elt(id % 3 + 1, 'a b', 'x+y=z&', 'é%') AS p FROM range(9);"
        "CREATE TABLE t2 AS SELECT 1L AS id"
    )
    location = f"{tarn.warehouse}/t"
    write_deltalake(location, pa.table({"id": [9], "p": ["a b"]}), mode="append")
    tarn.sql(
        "DELETE FROM t WHERE id = 0; UPDATE t SET id = 20 WHERE id = 1;"
        "MERGE INTO t USING (SELECT 30L id, 'new' p) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *;"
        "OPTIMIZE t;"
        "SET spark.databricks.delta.retentionDurationCheck.enabled=false; VACUUM t RETAIN 0 HOURS"
    )
    wanted = [*range(2, 10), 20, 30]
    assert ids(tarn) == wanted
    assert sorted(DeltaTable(location).to_pyarrow_dataset().to_table()["id"].to_pylist()) == wanted
    assert len([name for name in objects(store, "t") if name.endswith("snappy.parquet")]) == 4
    assert tarn.rows("verify", "t") == []
    tarn.sql("DROP TABLE t")
    assert (objects(store, "t"), ids(tarn, "t2")) == ([], [1])


def test_files_are_exported_imported_and_listed_past_one_page(tarn, store):
    folder = f"s3://{store.bucket}/in"

    def put(number):
        with store.files.open_output_stream(f"{store.bucket}/in/{number:04}.csv") as file:
            file.write(f"id\n{number}\n".encode())

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put, range(1010)))
    tarn.run("import", "t", f"{folder}/*09.csv", "--schema", "id BIGINT")
    tarn.run("export", "t", f"s3://{store.bucket}/out.parquet")
    assert ids(tarn, f"'s3://{store.bucket}/out.parquet'") == list(range(9, 1010, 100))


@pytest.mark.parametrize("fault", ["lose reply", 500, 503, 409])
def test_a_commit_that_meets_a_fault_lands_once(tarn, store, fault):
    tarn.sql("CREATE TABLE t (id BIGINT)")
    faults = iter([fault, fault])
    store.fault = lambda method, path: next(faults, None) if is_commit(method, path) else None
    tarn.sql("INSERT INTO t VALUES (1)")
    assert next(faults, None) is None
    assert ids(tarn) == [1]


def test_an_outcome_that_stays_unknown_is_status_74_and_keeps_the_data(tarn, store):
    tarn.sql("CREATE TABLE t (id BIGINT)")
    store.fault = lambda method, path: (
        "lose reply" if is_commit(method, path) else 503 if method == "HEAD" and "01.json" in path else None
    )
    assert tarn.attempt("sql", "INSERT INTO t VALUES (1)").returncode == 74
    store.fault = lambda method, path: None
    assert ids(tarn) == [1]


def test_vacuum_keeps_the_files_of_a_commit_that_outlives_its_writer(tarn, store):
    tarn.sql("CREATE TABLE t (id BIGINT)")
    arrived, released = threading.Event(), threading.Event()

    def hold_commit(method, path):
        if is_commit(method, path) and not arrived.is_set():
            arrived.set()
            released.wait()

    store.fault = hold_commit
    store.log.clear()
    with subprocess.Popen([tarn.program, "sql", "INSERT INTO t VALUES (1)", "-w", tarn.warehouse]) as writer:
        assert arrived.wait(120)
        writer.kill()
    tarn.sql("SET spark.databricks.delta.retentionDurationCheck.enabled=false; VACUUM t RETAIN 0 HOURS")
    released.set()
    deadline = time.monotonic() + 120
    while not any(is_commit(method, path) for method, path, _ in store.log) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert ids(tarn) == [1]


def test_a_store_that_ignores_the_condition_is_only_read(tarn, store):
    tarn.sql("CREATE TABLE t AS SELECT 1L AS id")
    store.fault = lambda method, path: "ignore condition"
    assert "If-None-Match" in tarn.attempt("sql", "INSERT INTO t VALUES (2)").stderr
    assert ids(tarn) == [1]


def test_a_large_file_goes_up_in_parts_and_a_lookup_reads_little_of_it(tarn, store):
    faults = iter(["late error", "lose reply"])
    store.fault = lambda method, path: next(faults, None) if method == "POST" and "uploadId" in path else None
    tarn.sql("CREATE TABLE t AS SELECT id, xxhash64(id) a, xxhash64(id, 1) b FROM range(1200000)")
    assert len([path for _, path, _ in store.log if "partNumber" in path]) >= 2
    store.log.clear()
    assert tarn.sql("SELECT count(a) AS n FROM t WHERE id = 700000") == [{"n": 1}]
    assert len(store.log) < 25
    assert sum(size for _, _, size in store.log) < 1_000_000
    assert tarn.sql("SELECT count_if(b = xxhash64(id, 1)) AS n FROM t") == [{"n": 1200000}]


def test_a_failed_upload_is_aborted(tarn, store):
    store.fault = lambda method, path: 403 if "partNumber=2" in path else None
    done = tarn.attempt(
        "sql", "CREATE TABLE t AS SELECT xxhash64(id) a, xxhash64(id, 1) b FROM range(1200000)"
    )
    assert "403" in done.stderr
    assert [path for method, path, _ in store.log if method == "DELETE" and "uploadId" in path]
    assert objects(store, "t") == []


def test_a_silent_store_is_cut_off_by_the_timeout(tarn, store):
    tarn.sql("CREATE TABLE t AS SELECT 1L AS id")
    store.fault = lambda method, path: time.sleep(3) if path.endswith(".parquet") else None
    assert "[TIMEOUT]" in tarn.attempt("sql", "SELECT id FROM t", "--timeout", "1").stderr


def test_keys_come_from_the_standard_files_and_are_never_printed(tarn, store, monkeypatch):
    credentials = tarn.folder / "credentials"
    credentials.write_text(
        f"[default]\naws_access_key_id = {KEY}\naws_secret_access_key = wrong-secret\n\n"
        f"[lake]\r\naws_access_key_id={KEY}\r\naws_secret_access_key={SECRET}\r\n"
    )
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(credentials))
    refusal = tarn.attempt("sql", "CREATE TABLE t AS SELECT 1L AS id").stderr
    assert "403 SignatureDoesNotMatch" in refusal
    assert "wrong-secret" not in refusal
    monkeypatch.setenv("AWS_PROFILE", "lake")
    tarn.sql("CREATE TABLE t AS SELECT 1L AS id")
    assert ids(tarn) == [1]
