"""Whatever a table holds, Tarn writes and deletes only within it, and reads it only by its log."""

import json
import resource
import shutil
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

TABLE = """
CREATE TABLE t PARTITIONED BY (p) TBLPROPERTIES ('delta.checkpointInterval' = '1') AS SELECT 1 AS n, 1 AS p;
INSERT OVERWRITE t VALUES (2, 1)
"""
ROWS = [{"n": 2, "p": 1}]
VACUUM = "SET spark.databricks.delta.retentionDurationCheck.enabled = false; VACUUM t RETAIN 0 HOURS"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def outside(tarn):
    tarn.sql(TABLE)
    folder = tarn.folder / "outside"
    folder.mkdir()
    (folder / "precious").write_text("the only copy")
    return folder


@pytest.mark.parametrize(
    "name", ["t/p=1", "t/_delta_log", "t/_delta_log/_last_checkpoint", "t/_delta_log/_tarn_leases"]
)
def test_nothing_is_written_or_deleted_through_a_link(tarn, outside, name):
    (tarn.warehouse / name).symlink_to((tarn.warehouse / name).rename(outside / "moved"))
    before = contents(outside)
    assert tarn.sql("SELECT * FROM t") == ROWS
    done = tarn.attempt("sql", "INSERT INTO t VALUES (3, 1)")
    assert ("[SYMBOLIC_LINK]" in done.stderr) != name.endswith("_last_checkpoint")
    tarn.attempt("sql", VACUUM)
    tarn.sql("DROP TABLE t")
    assert contents(outside) == before


def test_dropping_a_linked_table_leaves_its_files(tarn, outside):
    (tarn.warehouse / "t").symlink_to((tarn.warehouse / "t").rename(outside / "moved"))
    tarn.sql("INSERT INTO t VALUES (3, 1)")
    before = contents(outside)
    tarn.sql("DROP TABLE t")
    assert contents(outside) == before


@pytest.mark.parametrize("key", ["folder", "location"])
def test_a_catalog_cannot_have_a_folder_outside_dropped(tarn, outside, key):
    place = "../outside" if key == "folder" else str(outside)
    entry = {"kind": "managed", "database": "default", "name": "u", "format": "delta", key: place}
    lines = [{"commitInfo": {"format": 1, "version": 1}}, {"put": entry}]
    (tarn.warehouse / f"_tarn_catalog/{1:020}.json").write_text("\n".join(map(json.dumps, lines)))
    tarn.sql("DROP TABLE u")
    assert (outside / "precious").exists()


@pytest.mark.parametrize("location", ["warehouse/t", "outside/../warehouse/t", "outside/link"])
def test_dropping_a_table_leaves_files_that_have_another_name(tarn, outside, location):
    (outside / "link").symlink_to(tarn.warehouse / "t")
    tarn.sql(f"CREATE TABLE other LOCATION '{location}'; DROP TABLE t")
    assert tarn.sql("SELECT * FROM other") == ROWS


def test_a_table_inside_another_is_neither_dropped_nor_mixed_with_it(tarn):
    tarn.sql(TABLE)
    assert "partition folder" in tarn.attempt("sql", "CREATE TABLE delta.`warehouse/t/p=2` (n INT)").stderr
    tarn.sql("CREATE TABLE delta.`warehouse/t/inner` AS SELECT 5 AS n; DROP TABLE t")
    assert tarn.sql("SELECT * FROM delta.`warehouse/t/inner`") == [{"n": 5}]
    assert [path.name for path in (tarn.warehouse / "t").iterdir()] == ["inner"]


def test_a_table_whose_folder_is_gone_says_where_it_was(tarn, outside):
    (tarn.warehouse / "t").rename(outside / "moved")
    assert "warehouse/t is not a Delta table" in tarn.attempt("sql", "SELECT * FROM t").stderr


def test_a_log_cannot_have_a_file_outside_vacuumed(tarn, outside):
    paths = ["../../outside/precious", "%2E%2E/%2E%2E/outside/precious", f"{outside}/precious"]
    lines = [json.dumps({"remove": {"path": path, "deletionTimestamp": 1}}) for path in paths]
    (tarn.warehouse / f"t/_delta_log/{2:020}.json").write_text("\n".join(lines))
    tarn.sql(VACUUM)
    assert (outside / "precious").exists()
    assert len(list(tarn.warehouse.glob("t/p=1/*"))) == 1


def test_vacuum_keeps_a_file_that_the_log_reaches_through_a_link(tarn):
    tarn.sql(TABLE)
    partition = tarn.warehouse / "t/p=1"
    partition.symlink_to(partition.rename(tarn.warehouse / "t/moved"))
    tarn.sql(VACUUM)
    assert tarn.sql("SELECT * FROM t") == ROWS


@pytest.mark.parametrize("path", ["warehouse/t/p=1", "warehouse/t/*", "warehouse/t/*/*.parquet", "warehouse"])
def test_replaced_files_do_not_come_back_as_plain_parquet(tarn, path):
    tarn.sql(TABLE)
    for arguments in ("sql", f"FROM parquet.`{path}`"), ("sql", f"FROM '{path}'"), ("import", "u", path):
        assert "[DELTA_INVALID_FORMAT]" in tarn.attempt(*arguments).stderr
    assert tarn.sql("SELECT * FROM 'warehouse/t'") == ROWS
    named = [tarn.sql(f"SELECT n FROM parquet.`{file}`")[0]["n"] for file in tarn.warehouse.glob("t/p=1/*")]
    assert sorted(named) == [1, 2]


def test_no_output_goes_into_a_table_or_the_catalog(tarn, place):
    tarn.sql(TABLE)
    lake = place.fetch(str(tarn.warehouse))
    before = contents(lake / "t"), contents(lake / "_tarn_catalog")
    names = [next(lake.glob("t/p=1/*")).relative_to(lake), f"t/_delta_log/{0:020}.json", "t/new/rows.csv"]
    for path in [f"{tarn.warehouse}/{name}" for name in [*names, f"_tarn_catalog/{0:020}.json"]]:
        for command in ("export", "t"), ("sql", "SELECT 1", "-o"), ("import", "u", "-", "--rejects"):
            assert "[PATH_INSIDE_TABLE]" in tarn.attempt(*command, path, stdin="a\n1\n").stderr
    after = place.fetch(str(tarn.warehouse))
    assert (contents(after / "t"), contents(after / "_tarn_catalog")) == before
    tarn.run("export", "t", f"{tarn.warehouse}/t.csv")


def test_no_output_goes_into_a_table_by_a_detour(tarn, outside):
    before = contents(tarn.warehouse / "t")
    data = next(tarn.warehouse.glob("t/p=1/*"))
    (outside / "file.parquet").symlink_to(data)
    (outside / "folder").symlink_to(data.parent)
    for path in "file.parquet", f"folder/{data.name}", f"new/../folder/{data.name}":
        assert tarn.attempt("export", "t", outside / path).returncode == 1
    assert contents(tarn.warehouse / "t") == before


@pytest.mark.parametrize("case", ["marked", "unmarked", "named again"])
def test_the_next_change_finishes_only_an_interrupted_drop(tarn, outside, case):
    shutil.copytree(tarn.warehouse / "t", outside / "copy")
    tarn.sql("DROP TABLE t")
    (outside / "copy").rename(tarn.warehouse / "t")
    if case != "unmarked":
        (tarn.warehouse / "t/_tarn_dropped").touch()
    if case == "named again":
        tarn.sql("CREATE TABLE saved LOCATION 'warehouse/t'; DROP TABLE saved")
    tarn.sql("CREATE DATABASE d")
    assert not (tarn.warehouse / "t/_tarn_dropped").exists()
    if case == "marked":
        assert not (tarn.warehouse / "t").exists()
    else:
        assert tarn.sql("SELECT * FROM 'warehouse/t'") == ROWS


def test_an_import_keeps_the_columns_of_every_parquet_file(tarn):
    pq.write_table(pa.table({"a": [1]}), tarn.folder / "1.parquet")
    pq.write_table(pa.table({"a": [2], "b": ["x"]}), tarn.folder / "2.parquet")
    tarn.run("import", "t", "*.parquet")
    assert tarn.sql("SELECT * FROM t ORDER BY a") == [{"a": 1, "b": None}, {"a": 2, "b": "x"}]
    tarn.run("import", "u", "1.parquet")
    assert "has no column `b`" in tarn.attempt("import", "u", "*.parquet").stderr


def test_a_write_that_finds_no_room_leaves_the_table_as_it_was(tarn):
    tarn.sql(TABLE)
    before = contents(tarn.warehouse / "t")
    done = subprocess.run(
        [
            tarn.program,
            "sql",
            "INSERT INTO t SELECT hash(id), id % 3 FROM range(50000)",
            "-w",
            tarn.warehouse,
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "[IO_ERROR]" in done.stderr
    assert contents(tarn.warehouse / "t") == before


def test_partition_names_and_values_lead_nowhere_else(tarn, outside):
    tarn.sql(
        "CREATE TABLE u (n INT, p STRING) PARTITIONED BY (p) TBLPROPERTIES ("
        "'delta.columnMapping.mode' = 'name', 'delta.enableChangeDataFeed' = true)"
    )
    commit = (tarn.warehouse / f"u/_delta_log/{0:020}.json").read_text()
    (metadata,) = (line for line in commit.splitlines() if line.startswith('{"metaData"'))
    physical = json.loads(json.loads(metadata)["metaData"]["schemaString"])["fields"][1]["metadata"]
    renamed = metadata.replace(physical["delta.columnMapping.physicalName"], "../../outside/x")
    (tarn.warehouse / f"u/_delta_log/{1:020}.json").write_text(renamed)
    before, values = contents(outside), ["..", "/../../../outside/y", f"{outside}/z"]
    for value in values:
        tarn.sql("INSERT INTO u VALUES (1, :p); UPDATE u SET n = 2", "--param", f"p={value}")
    assert sorted(row["p"] for row in tarn.sql("SELECT p FROM u")) == sorted(values)
    assert contents(outside) == before
    assert {path.name for path in tarn.warehouse.glob("[!_]*")} == {"t", "u"}
    assert {path.name for path in tarn.folder.iterdir()} == {"outside", "warehouse"}


@pytest.mark.parametrize("statement", ["DELETE FROM t", "UPDATE t SET n = 9", "OPTIMIZE t"])
def test_a_file_outside_that_the_log_names_is_only_read(tarn, outside, statement):
    pq.write_table(pa.table({"n": pa.array([7], pa.int32())}), outside / "a.parquet")
    size = (outside / "a.parquet").stat().st_size
    add = {"path": f"file://{outside}/a.parquet", "partitionValues": {"p": "1"}, "size": size}
    add |= {"modificationTime": 1, "dataChange": True}
    (tarn.warehouse / f"t/_delta_log/{2:020}.json").write_text(json.dumps({"add": add}))
    before = contents(outside)
    assert tarn.sql("SELECT sum(n) AS n FROM t") == [{"n": 9}]
    tarn.sql(f"{statement}; {VACUUM}; DROP TABLE t")
    assert contents(outside) == before


@pytest.mark.parametrize(
    "text", ["DROP TABLE t", "SELECT 1; DROP TABLE t", "WITH c AS (SELECT 1) DELETE FROM t"]
)
def test_a_view_cannot_write(tarn, outside, text):
    entry = {"kind": "view", "database": "default", "name": "v", "text": text}
    lines = [{"commitInfo": {"format": 1, "version": 1}}, {"put": entry}]
    (tarn.warehouse / f"_tarn_catalog/{1:020}.json").write_text("\n".join(map(json.dumps, lines)))
    assert "[PARSE_SYNTAX_ERROR]" in tarn.attempt("sql", "SELECT * FROM v").stderr
    assert tarn.sql("SELECT * FROM t") == ROWS
