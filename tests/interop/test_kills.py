"""One writer, killed at a random moment of each kind of statement. TARN_KILLS sets the number of kills."""

import os
import random
import subprocess
import time
from collections import Counter

import deltalake
import pyarrow as pa
import pytest

KILLS = int(os.environ.get("TARN_KILLS", "24"))
KINDS = ["import", "merge", "delete", "optimize", "checkpoint", "vacuum"]
TABLE = """
CREATE TABLE t (id BIGINT, p BIGINT, n BIGINT) PARTITIONED BY (p) TBLPROPERTIES (
  'delta.enableDeletionVectors' = {0}, 'delta.enableChangeDataFeed' = {0}, 'delta.checkpointInterval' = 3,
  'delta.logRetentionDuration' = '0 days', 'delta.deletedFileRetentionDuration' = '0 days')
"""
ROWS = "SELECT id, n FROM t ORDER BY id"


def plan_step(tarn, kind, model, chance):
    """A command's arguments, and the rows that it leaves."""
    if kind in ("import", "merge"):
        keys = [key for key in range(500) if kind == "merge" or key not in model]
        rows = {key: chance.randrange(1000) for key in chance.sample(keys, min(len(keys), 12))}
        (tarn.folder / "rows.csv").write_text(
            "id,p,n\n" + "".join(f"{k},{k % 3},{n}\n" for k, n in rows.items())
        )
        merge = (
            "USING 'rows.csv' s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
        )
        return ["import", "t", "rows.csv"] if kind == "import" else [
            "sql",
            f"MERGE INTO t {merge}",
        ], model | rows
    if kind == "delete":
        rest = chance.randrange(5)
        return ["sql", f"DELETE FROM t WHERE n % 5 = {rest}"], {
            k: n for k, n in model.items() if n % 5 != rest
        }
    # One of any three commits writes a checkpoint and cleans up the log.
    return ["sql", "COMMENT ON TABLE t IS 'a';" * 3] if kind == "checkpoint" else [kind, "t"], model


def run_for(tarn, arguments, seconds):
    """Whether the command was killed, and whether it had reported a commit."""
    with subprocess.Popen(
        [tarn.program, *arguments], cwd=tarn.folder, stderr=subprocess.PIPE, text=True
    ) as process:
        if seconds is not None:
            time.sleep(seconds)
            process.kill()
        report = process.communicate()[1]
    assert process.returncode in (0, -9), report
    return process.returncode == -9, process.returncode == 0 or "version=" in report


@pytest.mark.parametrize("vectors", ["false", "true"])
def test_a_killed_writer_loses_nothing_and_leaves_the_table_whole(tarn, vectors):
    tarn.sql(TABLE.format(vectors))
    chance, model, durations, kills, outcomes = random.Random(vectors), {}, {}, Counter(), Counter()
    while unfinished := [kind for kind in KINDS if kills[kind] < KILLS / len(KINDS) / 2]:
        # Some runs of every kind go to their end: that keeps the table changing, and measures them.
        kind = chance.choice(KINDS)
        is_spared = kind not in durations or kind not in unfinished or chance.random() < 0.2
        arguments, after = plan_step(tarn, kind, model, chance)
        names, started = set(tarn.warehouse.glob("t/**/*")), time.monotonic()
        killed, acknowledged = run_for(
            tarn, arguments, None if is_spared else chance.uniform(0, durations[kind])
        )
        if not killed:
            durations[kind] = time.monotonic() - started if is_spared else durations[kind] * 0.8
            model = after
            continue
        kills[kind] += 1
        outcomes["had touched the table"] += names != set(tarn.warehouse.glob("t/**/*"))
        found = [(row["id"], row["n"]) for row in tarn.sql(ROWS)]
        if acknowledged or found != sorted(model.items()):
            outcomes["had committed new rows"] += after != model
            model = after
        assert found == sorted(model.items()), kind
        tarn.run("verify", "t")

    tarn.run("vacuum", "t")
    peer = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(tarn.warehouse / "t"))
    rows = [{"id": key, "n": n} for key, n in sorted(model.items())]
    assert pa.table(peer.execute(ROWS).read_all()).to_pylist() == rows == tarn.sql(ROWS)
    assert len(list(tarn.warehouse.glob("t/p=*/*"))) == tarn.sql("DESCRIBE DETAIL t")[0]["numFiles"]
    print(f"\n{kills.total()} kills: {dict(kills)}; {dict(outcomes)}")
