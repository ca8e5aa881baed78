"""A full disk, few file descriptors, and a warehouse that may only be read."""

import json
import os
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

TABLE = """
CREATE TABLE t PARTITIONED BY (p) TBLPROPERTIES ('delta.checkpointInterval' = '1')
AS SELECT id, id % 2 AS p, 0 AS n FROM range(4); INSERT INTO t VALUES (4, 0, 0)
"""
TOTALS = "SELECT count(*) AS rows, sum(n) AS n FROM t"
MERGE = (
    "MERGE INTO t USING (SELECT id * 5 AS id, 0 AS p, 1 AS n FROM range(2)) s ON t.id = s.id "
    "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
)
VACUUM = "SET spark.databricks.delta.retentionDurationCheck.enabled = false; VACUUM t RETAIN 0 HOURS"
PAGE = resource.getpagesize()


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and "_tarn_profiles" not in path.name)
    return {path: path.read_bytes() for path in found}


@pytest.fixture
def small_disk(tarn):
    """A file system of 256 pages in a private mount namespace, with `tarn` running inside that."""
    disk = tarn.folder / "disk"
    disk.mkdir()
    script = f"mount -t tmpfs -o size={256 * PAGE} tmpfs disk && echo mounted && exec cat"
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script]
    with subprocess.Popen(command, cwd=tarn.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this machine allows no private mounts")
        tarn.warehouse = Path(f"/proc/{holder.pid}/root{disk}/warehouse")
        yield tarn.warehouse.parent


@pytest.mark.parametrize(
    ("statement", "after"),
    [
        ("COPY INTO t FROM 'rows.csv'", {"rows": 7, "n": 2}),
        (MERGE, {"rows": 6, "n": 2}),
        ("OPTIMIZE t", {"rows": 5, "n": 0}),
        ("CREATE TABLE u AS FROM t", {"rows": 5, "n": 0}),
    ],
    ids=["import", "merge", "optimize", "create"],
)
def test_a_disk_that_fills_at_any_point_leaves_the_table_as_it_was(tarn, small_disk, statement, after):
    (tarn.folder / "rows.csv").write_text("id,p,n\n7,0,1\n8,3,1\n")
    tarn.sql(TABLE)
    before, ballast = files(tarn.warehouse), small_disk / "ballast"
    for room in range(32):
        ballast.write_bytes(b"")
        ballast.write_bytes(bytes(shutil.disk_usage(small_disk).free - room * PAGE))
        done = tarn.attempt("sql", statement)
        if done.returncode == 0:
            break
        assert done.returncode == 1 and "No space left on device" in done.stderr
        assert files(tarn.warehouse) == before
        assert tarn.sql(TOTALS) == [{"rows": 5, "n": 0}]
    assert room > 1 and done.returncode == 0
    assert tarn.sql(TOTALS) == [after]
    tarn.run("verify", "t")


def test_a_full_disk_ends_a_spill_and_an_export(tarn, small_disk):
    query = "SELECT xxhash64(id) AS h FROM range(1000000) ORDER BY h"
    spill = ["--temp-dir", small_disk, "--conf", "tarn.exec.forceSpill=true"]
    assert "No space left on device" in tarn.attempt("sql", query, *spill).stderr
    new = small_disk / "new.csv"
    assert "No space left on device" in tarn.attempt("sql", query, "-o", new).stderr
    assert files(small_disk) == {}


def test_256_descriptors_do_for_many_files_partitions_and_buckets(tarn):
    (tarn.folder / "in").mkdir()
    for part in range(300):
        (tarn.folder / f"in/{part}.csv").write_text(f"id,p,n\n{part},{part},0\n{part + 300},{part},0\n")
    script = f"""
        CREATE TABLE t (id BIGINT, p BIGINT, n INT) PARTITIONED BY (p) TBLPROPERTIES (
          'delta.enableDeletionVectors' = true, 'delta.enableChangeDataFeed' = true);
        COPY INTO t FROM 'in';
        CREATE TABLE b CLUSTERED BY (id) SORTED BY (id) INTO 300 BUCKETS AS SELECT id FROM range(3000);
        MERGE INTO t USING b ON t.id = b.id AND b.id < 300 WHEN MATCHED THEN UPDATE SET n = 1;
        OPTIMIZE t; {TOTALS};
        SELECT count(*) AS rows FROM table_changes('t', 0);
        {VACUUM};
        SET tarn.exec.forceSpill = true; SET spark.sql.shuffle.partitions = 1000;
        SELECT count(DISTINCT x.id) AS rows FROM b x JOIN b y USING (id) JOIN t USING (id)"""

    def run(*arguments):
        done = subprocess.run(
            [tarn.program, *arguments, "--threads", "32", "--format", "jsonl"],
            cwd=tarn.folder,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr[-500:]
        return [json.loads(line) for line in done.stdout.splitlines()]

    found = [row for row in run("sql", script) if "rows" in row]
    assert found == [{"rows": 600, "n": 300}, {"rows": 1200}, {"rows": 600}]
    run("verify", "t")


def test_a_read_only_warehouse_answers_queries_and_refuses_writes(tarn):
    # Root passes over permissions, so it runs these as nobody, who cannot reach pytest's folders.
    user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    tarn.sql(TABLE)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(tarn.warehouse, folder / "warehouse")
        shutil.copy(tarn.program, folder)
        subprocess.run(["chmod", "-R", "a=rX", folder], check=True)
        before = files(folder / "warehouse")

        def attempt(*arguments):
            command = [folder / "tarn", *arguments, "--format", "jsonl"]
            return subprocess.run(command, cwd=folder, capture_output=True, text=True, **user)

        assert json.loads(attempt("sql", TOTALS).stdout) == {"rows": 5, "n": 0}
        assert [attempt(command, "t").returncode for command in ("verify", "history", "inspect")] == [0] * 3
        for text in MERGE, "OPTIMIZE t", "DROP TABLE t", "CREATE TABLE u (n INT)", VACUUM:
            assert "Permission denied" in attempt("sql", text).stderr
        assert files(folder / "warehouse") == before
        subprocess.run(["chmod", "-R", "u+w", folder], check=True)
