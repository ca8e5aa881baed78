"""Tables that Tarn shares: with deltalake, and among processes that are killed at random."""

import json
import random
import shutil
import string
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ANY_RETENTION = "SET spark.databricks.delta.retentionDurationCheck.enabled = false;"


def peer_rows(table, query="SELECT * FROM t"):
    rows = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(table)).execute(query).read_all()
    return pa.table(rows).to_pylist()


def by_id(rows):
    found = {row["id"]: (row["p"], row["v"]) for row in rows}
    assert len(found) == len(rows)
    return found


def as_arrow(rows):
    columns = [list(rows), [p for p, _ in rows.values()], [v for _, v in rows.values()]]
    return pa.table(columns, schema=pa.schema({"id": pa.int64(), "p": pa.string(), "v": pa.int64()}))


def as_sql(rows):
    values = ", ".join(f"({key}L, '{p}', {v}L)" for key, (p, v) in rows.items())
    return f"SELECT * FROM VALUES {values} AS s(id, p, v)"


def tarn_step(tarn, table, kind, rows, limit):
    name = f"delta.`{table}`"
    tarn.sql(
        {
            "append": f"INSERT INTO {name} {as_sql(rows)}",
            "merge": f"MERGE INTO {name} t USING ({as_sql(rows)}) s ON t.id = s.id "
            "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
            "delete": f"DELETE FROM {name} WHERE v < {limit}",
            "optimize": f"OPTIMIZE {name}",
            "vacuum": f"{ANY_RETENTION} VACUUM {name} RETAIN 0 HOURS",
        }[kind]
    )


def peer_step(_, table, kind, rows, limit):
    peer = deltalake.DeltaTable(table)
    if kind == "append":
        deltalake.write_deltalake(peer, as_arrow(rows), mode="append")
    elif kind == "merge":
        merge = peer.merge(as_arrow(rows), "t.id = s.id", source_alias="s", target_alias="t")
        merge.when_matched_update_all().when_not_matched_insert_all().execute()
    elif kind == "delete":
        peer.delete(f"v < {limit}")
    elif kind == "optimize":
        peer.optimize.compact()
        peer.create_checkpoint()
    else:
        peer.vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)


@pytest.mark.parametrize("seed", range(2))
def test_tarn_and_deltalake_take_turns_on_a_bucketed_table(tarn, place, seed):
    rng, table, model = random.Random(seed), f"{place.root}/t", {}
    tarn.sql(
        f"CREATE TABLE delta.`{table}` (id BIGINT, p STRING, v BIGINT) PARTITIONED BY (p) "
        "CLUSTERED BY (id) SORTED BY (v) INTO 4 BUCKETS TBLPROPERTIES ('delta.checkpointInterval' = 3, "
        "'delta.logRetentionDuration' = 'interval 0 days')"
    )
    for step in range(24):
        kind = rng.choice(["append", "append", "merge", "merge", "delete", "optimize", "vacuum"])
        keys = rng.sample([key for key in range(400) if kind != "append" or key not in model], 20)
        rows = {key: (rng.choice(["a b", "x+y", "é/%"]), rng.randrange(100)) for key in keys}
        limit = rng.randrange(30)
        (peer_step if step % 2 else tarn_step)(tarn, table, kind, rows, limit)
        if kind in ("append", "merge"):
            model |= rows
        elif kind == "delete":
            model = {key: row for key, row in model.items() if row[1] >= limit}
        assert by_id(tarn.sql(f"SELECT * FROM delta.`{table}`")) == model == by_id(peer_rows(table))
        found = tarn.sql(f"SELECT * FROM delta.`{table}` WHERE id IN ({keys[0]}, {keys[1]})")
        assert by_id(found) == {key: model[key] for key in keys[:2] if key in model}


@pytest.mark.parametrize(
    "properties",
    [
        "'delta.enableDeletionVectors' = true",
        "'delta.columnMapping.mode' = 'name'",
        "'delta.enableInCommitTimestamps' = true, 'delta.checkpointPolicy' = 'v2'",
    ],
)
def test_deltalake_reads_a_feature_from_tarns_checkpoint(tarn, place, properties):
    table = f"{place.root}/t"
    tarn.sql(
        f"CREATE TABLE delta.`{table}` TBLPROPERTIES ('delta.checkpointInterval' = 3, {properties}) "
        f"AS SELECT id, 'x' AS p, id AS v FROM range(100000); DELETE FROM delta.`{table}` WHERE id % 3 = 0;"
        f"DELETE FROM delta.`{table}` WHERE id > 50000; UPDATE delta.`{table}` SET v = -1 WHERE id = 7"
    )
    for version in range(3):
        place.remove(f"{table}/_delta_log/{version:020}.json")
    assert by_id(peer_rows(table)) == {key: ("x", -1 if key == 7 else key) for key in range(50001) if key % 3}


def test_deltalake_compacts_partitions_of_any_name(tarn, place):
    table, values = f"{place.root}/t", [f"a{c}b" for c in string.punctuation + " \té€"]
    pq.write_table(as_arrow({key: (p, 0) for key, p in enumerate(values)}), tarn.folder / "rows.parquet")
    for _ in range(2):
        tarn.run("import", table, "rows.parquet", "--partition-by", "p")
    assert deltalake.DeltaTable(table).optimize.compact()["numFilesAdded"] == len(values)
    tarn_step(tarn, table, "vacuum", {}, 0)
    assert sorted(row["p"] for row in tarn.sql(f"SELECT p FROM delta.`{table}`")) == sorted(values * 2)


@pytest.mark.parametrize(
    "value",
    ["TIMESTAMP '2026-01-31 08:00:00.25'", "TIMESTAMP_NTZ '1969-12-31 23:59:59'", "-0.050", "1e10D", "true"],
)
def test_deltalake_reads_the_same_partition_value(tarn, place, value):
    table = f"{place.root}/t"
    tarn.sql(f"CREATE TABLE delta.`{table}` PARTITIONED BY (p) AS SELECT 1 AS id, {value} AS p, {value} AS v")
    (row,) = peer_rows(table)
    assert row["p"] == row["v"]
    assert tarn.sql(f"SELECT id FROM delta.`{table}` WHERE p = {value} AND v = {value}") == [{"id": 1}]


def test_deltalake_reads_the_same_change_feed(tarn, place):
    table = f"{place.root}/t"
    tarn.sql(
        f"CREATE TABLE delta.`{table}` PARTITIONED BY (p) "
        "TBLPROPERTIES ('delta.enableChangeDataFeed' = true) "
        "AS SELECT id, 'p' || id % 2 AS p, id AS v FROM range(9);"
        f"UPDATE delta.`{table}` SET v = 0 WHERE id > 6"
    )
    tarn_step(tarn, table, "merge", {1: ("p0", 5), 20: ("p2", 6)}, 0)
    peer_step(tarn, table, "delete", {}, 3)
    columns = ["_commit_version", "_change_type", "id", "p", "v"]
    ours = tarn.sql(f"SELECT * FROM table_changes('{table}', 0)")
    theirs = pa.table(deltalake.DeltaTable(table).load_cdf(starting_version=0).read_all()).to_pylist()
    assert len(ours) == 9 + 4 + 3 + 4
    assert sorted([row[c] for c in columns] for row in ours) == sorted(
        [row[c] for c in columns] for row in theirs
    )


def test_a_time_finds_the_same_version_in_a_copy(tarn, place):
    tarn.sql("CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2); INSERT INTO t VALUES (3)")
    shutil.copytree(place.fetch(f"{tarn.warehouse}/t"), tarn.folder / "copy", copy_function=shutil.copyfile)
    for commit in tarn.sql("DESCRIBE HISTORY t"):
        rows = tarn.sql(f"SELECT * FROM delta.`{tarn.folder}/copy` TIMESTAMP AS OF '{commit['timestamp']}'")
        assert len(rows) == commit["version"] + 1


def test_convert_adopts_a_hive_folder_in_place(tarn, place):
    table, rows = f"{place.root}/t", {key: (["a b", "é/%", None][key % 3], key * 2) for key in range(30)}
    pq.write_to_dataset(as_arrow(rows), table.removeprefix("s3://"), ["p"], place.files, row_group_size=4)
    assert "CONVERT TO DELTA" in tarn.attempt("sql", f"CREATE TABLE delta.`{table}` (id INT)").stderr
    tarn.sql(
        f"CONVERT TO DELTA parquet.`{table}` PARTITIONED BY (p STRING); CONVERT TO DELTA parquet.`{table}`"
    )
    tarn_step(tarn, table, "vacuum", rows, 0)
    assert by_id(peer_rows(table)) == rows == by_id(tarn.sql(f"SELECT * FROM delta.`{table}`"))
    files = pa.table(deltalake.DeltaTable(table).get_add_actions(flatten=True))
    assert sorted(files["max.v"].to_pylist()) == [54, 56, 58]


def test_convert_refuses_types_that_delta_lacks(tarn, tmp_path):
    (tmp_path / "t").mkdir()
    pq.write_table(pa.table({"n": pa.array([1], pa.uint32())}), tmp_path / "t" / "a.parquet")
    assert "`n`" in tarn.attempt("sql", f"CONVERT TO DELTA parquet.`{tmp_path}/t`").stderr
    assert [path.name for path in (tmp_path / "t").iterdir()] == ["a.parquet"]


def test_rivals_that_create_one_table_all_load_into_it(tarn, place):
    (tarn.folder / "row.csv").write_text("id\n1\n")
    with ThreadPoolExecutor(8) as pool:
        for name in "abc":
            list(pool.map(lambda _, name=name: tarn.run("import", name, "row.csv"), range(8)))
            assert tarn.sql(f"SELECT count(*) AS n FROM {name}") == [{"n": 8}]


class Worker:
    """Runs statements until the deadline, and kills some. Each write leaves three rows of its own batch."""

    def __init__(self, tarn, number):
        self.tarn, self.number, self.rng = tarn, number, random.Random(number)
        self.acknowledged, self.killed, self.errors = set(), set(), []

    def statement(self, batch):
        rows = f"SELECT {batch} AS batch, id, id % 2 AS p, 1 AS n FROM range(3)"
        # A merge also counts itself in one shared row, so merges truly conflict.
        merge = (
            f"MERGE INTO t USING ({rows} UNION ALL SELECT -1, 0, 0, 1) s "
            "ON t.batch = s.batch AND t.id = s.id "
            "WHEN MATCHED THEN UPDATE SET n = t.n + 1 WHEN NOT MATCHED THEN INSERT *"
        )
        maintenance = ["OPTIMIZE t", f"{ANY_RETENTION} VACUUM t RETAIN 0 HOURS"]
        return [f"INSERT INTO t {rows}", merge, *maintenance][self.number % 4]

    def run(self, deadline):
        batch, longest = self.number, 0.05
        while time.monotonic() < deadline or not ((self.acknowledged and self.killed) or self.errors):
            command = [self.tarn.program, "sql", "-w", self.tarn.warehouse, self.statement(batch)]
            started = time.monotonic()
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
                try:
                    process.wait(self.rng.uniform(0, longest) if self.rng.random() < 0.4 else 120)
                except subprocess.TimeoutExpired:
                    process.kill()
                message = process.communicate()[1]
            if process.returncode == 0:
                self.acknowledged.add(batch)
                longest = time.monotonic() - started
            elif process.returncode == -9:
                self.killed.add(batch)
            elif process.returncode != 75 or self.number % 4 == 0:
                self.errors.append(message)
            batch += 8


@pytest.mark.parametrize("vectors", [False, True])
def test_eight_processes_killed_at_random_lose_nothing(tarn, place, vectors):
    tarn.sql(
        "CREATE TABLE t (batch INT, id INT, p INT, n INT) PARTITIONED BY (p) TBLPROPERTIES ("
        f"'delta.checkpointInterval' = 5, 'delta.enableDeletionVectors' = {json.dumps(vectors)});"
        "INSERT INTO t VALUES (-1, 0, 0, 0)"
    )
    workers, deadline = [Worker(tarn, number) for number in range(8)], time.monotonic() + 5
    threads = [threading.Thread(target=worker.run, args=(deadline,)) for worker in workers]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [message for worker in workers for message in worker.errors] == []

    # This commit takes the version that a killed writer's may still be on its way to.
    tarn.sql(f"COMMENT ON TABLE t IS 'settled'; {ANY_RETENTION} VACUUM t RETAIN 0 HOURS")
    query = "SELECT batch, count(*) AS size, sum(n) AS n FROM t GROUP BY batch ORDER BY batch"
    counter, *batches = found = tarn.sql(query)
    assert found == peer_rows(f"{tarn.warehouse}/t", query)
    assert all(row["size"] == row["n"] == 3 for row in batches)
    present = {row["batch"] for row in batches}
    for worker in (worker for worker in workers if worker.number % 4 < 2):
        own = {batch for batch in present if batch % 8 == worker.number}
        assert worker.acknowledged <= own <= worker.acknowledged | worker.killed
    assert counter["n"] == sum(batch % 4 == 1 for batch in present)
    if not place.root.startswith("s3:"):
        assert len(list(tarn.warehouse.glob("t/p=*/*"))) == tarn.sql("DESCRIBE DETAIL t")[0]["numFiles"]
