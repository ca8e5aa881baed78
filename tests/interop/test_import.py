"""The modes and options of tarn import, with deltalake reading the result."""

import json
import os
import subprocess
import time
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable


def table_rows(tarn, *columns):
    table = DeltaTable(tarn.warehouse / "t").to_pyarrow_table(columns=list(columns))
    return sorted(zip(*table.to_pydict().values(), strict=True), key=repr)


def write(tarn, name, text):
    path = tarn.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return name


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], [(1, "a"), (2, "b"), (3, "b")]),
        (["--mode", "overwrite"], [(3, "b")]),
        (
            ["--mode", "overwrite", "--conf", "spark.sql.sources.partitionOverwriteMode=dynamic"],
            [(1, "a"), (3, "b")],
        ),
        (["--replace-where", "id >= 2"], [(1, "a"), (3, "b")]),
        (["--mode", "ignore"], [(1, "a"), (2, "b")]),
        (["--mode", "merge", "--key", "p"], [(1, "a"), (3, "b")]),
    ],
)
def test_modes(tarn, options, expected):
    tarn.run("import", "t", "-", "--partition-by", "p", stdin="id,p\n1,a\n2,b\n")
    tarn.run("import", "t", "-", *options, stdin=" P ,ID\nb,3\n")
    assert table_rows(tarn, "id", "p") == expected


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,p\n3,c\n", ["--mode", "error"], "already exists"),
        ("id,p\n3,c\n", ["--replace-where", "p = 'a'"], 'p = "c"'),
        ("id,p\n3,c\n", ["--partition-by", "id"], "is for a new table"),
        ("id,p\n3,c\n", ["--rejects", "./new.csv"], "among the files to load"),
        ("id,q\n3,c\n", [], "--merge-schema"),
        ("id,p\n3,c\nx,d\n", [], "line 3"),
        ("id,p\n3,c\n3,d\n", ["--mode", "merge", "--key", "id"], "id = 3"),
        ("p\nc\n", ["--mode", "merge", "--key", "id"], "no column `id`"),
    ],
)
def test_a_refused_import_changes_nothing(tarn, text, options, message):
    tarn.run("import", "t", "-", "--partition-by", "p", stdin="id,p\n1,a\n")
    before = {path for path in tarn.warehouse.rglob("*") if path.is_file()}
    done = tarn.attempt("import", "t", write(tarn, "new.csv", text), *options)
    assert done.returncode == 1
    assert message in done.stderr
    assert {path for path in tarn.warehouse.rglob("*") if path.is_file()} == before


def test_merge_keeps_absent_columns_matches_null_keys_and_adds_columns(tarn):
    tarn.run("import", "t", "-", stdin="id,name,n\n1,a,10\n,b,20\n")
    for _ in range(2):
        tarn.run(
            "import",
            "t",
            "-",
            "--mode",
            "merge",
            "--key",
            "id",
            "--merge-schema",
            stdin="id,n,new\n,21,x\n3,30,y\n",
        )
    assert table_rows(tarn, "id", "name", "n", "new") == [
        (1, "a", 10, None),
        (3, None, 30, "y"),
        (None, "b", 21, "x"),
    ]


def test_loaded_files_are_skipped_after_another_engines_checkpoint(tarn):
    tarn.run("import", "t", write(tarn, "in/day=1/a [1].csv", "id\n1\n").split("/")[0])
    DeltaTable(tarn.warehouse / "t").create_checkpoint()
    write(tarn, "in/day=2/a [1].csv", "id\n2\n")
    tarn.run("import", "t", "./in/", "--skip-loaded")
    tarn.sql(f"COPY INTO t FROM '{tarn.folder}/in' FILEFORMAT = CSV")
    assert table_rows(tarn, "id", "day") == [(1, 1), (2, 2)]
    twice = [write(tarn, "b.csv", "id\n9\n")] * 2
    assert "named twice" in tarn.attempt("import", "t", *twice, "--skip-loaded").stderr
    write(tarn, "in/day=2/a [1].csv", "id\n3\n")
    assert "[LOADED_FILE_CHANGED]" in tarn.attempt("import", "t", "in", "--skip-loaded").stderr


@pytest.mark.parametrize("first", [[], ["--skip-loaded"]])
def test_a_loaded_file_that_changed_in_the_middle_is_not_skipped(tarn, first):
    def save(middle):
        name = write(tarn, "a.csv", "id\n" + "1\n" * 20_000 + middle + "1\n" * 20_000)
        os.utime(tarn.folder / name, (1000, 1000))
        return name

    tarn.run("import", "t", save("2\n"), *first)
    tarn.run("import", "t", save("2\n"), "--skip-loaded")
    assert tarn.sql("SELECT count(*) n FROM t") == [{"n": 40_001}]
    assert "[LOADED_FILE_CHANGED]" in tarn.attempt("import", "t", save("3\n"), "--skip-loaded").stderr
    time.sleep(2.1)  # the file is now old enough for its time to be recorded
    tarn.run("import", "t", "a.csv", "--mode", "overwrite")
    tarn.run("import", "t", "a.csv", "--skip-loaded")
    assert DeltaTable(tarn.warehouse / "t").transaction_version(f"tarn.changed:{tarn.folder}/a.csv")
    assert tarn.sql("SELECT count(*) n, max(id) m FROM t") == [{"n": 40_001, "m": 3}]
    assert "[LOADED_FILE_CHANGED]" in tarn.attempt("import", "t", save("4\n"), "--skip-loaded").stderr


def test_a_file_of_the_same_age_in_a_loaded_files_place_is_not_skipped(tarn):
    files = [tarn.folder / write(tarn, f"{n}/a.csv", "id\n" + f"{n}\n" * 20_000) for n in (1, 2)]
    while len({file.stat().st_ctime_ns // 10**6 for file in files}) > 1:
        for file in files:
            file.chmod(0o644)
    time.sleep(2.1)
    (tarn.folder / "1").rename(tarn.folder / "in")
    tarn.run("import", "t", "in", "--skip-loaded")
    (tarn.folder / "in").rename(tarn.folder / "done")
    (tarn.folder / "2").rename(tarn.folder / "in")
    assert "[LOADED_FILE_CHANGED]" in tarn.attempt("import", "t", "in", "--skip-loaded").stderr


def test_txn_makes_a_rerun_do_nothing(tarn):
    for version in (1, 1, 3, 2):
        tarn.run("import", "t", "-", "--txn", f"job:a:{version}", stdin=f"id\n{version}\n")
    assert table_rows(tarn, "id") == [(1,), (3,)]
    assert DeltaTable(tarn.warehouse / "t").transaction_version("job:a") == 3


def test_a_type_that_changes_late_in_a_pipe(tarn):
    tarn.run("import", "t", "-", stdin="v\n" + "1\n" * 2_000_000 + "late\n")
    assert tarn.sql("SELECT count(*) n, max(v) v FROM t") == [{"n": 2_000_001, "v": "late"}]
    assert [path.name for path in tarn.warehouse.iterdir() if not path.name.startswith("_")] == ["t"]


def test_rivals_that_create_and_merge_from_pipes_all_succeed(tarn):
    command = [tarn.program, "import", "t", "-", "--mode", "merge", "--key", "id", "-w", tarn.warehouse]
    rivals = [subprocess.Popen(command, stdin=subprocess.PIPE, text=True) for _ in range(4)]
    for i, rival in enumerate(rivals):
        rival.stdin.write(f"id,who\n0,{i}\n{i + 1},{i}\n")
        rival.stdin.close()
    assert [rival.wait(timeout=60) for rival in rivals] == [0] * 4
    assert [row["id"] for row in tarn.sql("SELECT id FROM t ORDER BY id")] == [0, 1, 2, 3, 4]


def test_parquet_values_are_never_rounded(tarn):
    def load(**columns):
        pq.write_table(pa.table(columns), tarn.folder / "in.parquet")
        return tarn.attempt("import", "t", "in.parquet")

    assert load(n=[1], at=pa.array([1000], pa.timestamp("ns"))).returncode == 0
    assert load(n=[2.0]).returncode == 0
    assert "would lose digits in the column `n`" in load(n=[2.5]).stderr
    assert "CAST(at AS timestamp_ntz)" in load(at=pa.array([1001], pa.timestamp("ns"))).stderr
    assert table_rows(tarn, "n", "at") == [(1, datetime(1970, 1, 1, 0, 0, 0, 1)), (2, None)]


def test_a_schema_gives_a_new_table_its_types_and_duties(tarn):
    options = ["--schema", "id INT NOT NULL, code VARCHAR(2)", "--option", "header=false"]
    tarn.run("import", "./outside", "-", *options, stdin="1,07\n")
    assert tarn.sql("SELECT typeof(id) AS type, code FROM './outside'") == [{"type": "int", "code": "07"}]
    assert (
        "[EXCEED_LIMIT_LENGTH]" in tarn.attempt("import", "./outside", "-", *options, stdin="2,007\n").stderr
    )


@pytest.mark.parametrize("ending", ["parquet", "jsonl"])
def test_a_schema_drops_no_column_or_field(tarn, ending):
    (tarn.folder / "in/day=5").mkdir(parents=True)
    for number, row in enumerate([{"id": 1}, {"id": 2, "day": 5, "note": "x", "items": [{"a": 3, "b": 4}]}]):
        path = tarn.folder / f"in/day=5/{number}.{ending}"
        if ending == "parquet":
            pq.write_table(pa.Table.from_pylist([row]), path)
        else:
            path.write_text(json.dumps(row))
    schema = "id BIGINT, day INT, note STRING, items ARRAY<STRUCT<a BIGINT, b BIGINT>>"
    for name, part in ("note", ", note STRING"), ("b", ", b BIGINT"):
        message = tarn.attempt("import", "t", "in", "--schema", schema.replace(part, "")).stderr
        assert "the schema lacks" in message and f"1.{ending}" in message
        assert f"`{name}`" in message or f"'{name}'" in message
    tarn.run("import", "t", "in", "--schema", schema)
    assert table_rows(tarn, "id", "day", "note") == [(1, 5, None), (2, 5, "x")]
    assert tarn.sql("SELECT sum(id) AS n FROM read_files('in', schema => 'id BIGINT')") == [{"n": 3}]


def test_a_schema_does_not_swap_the_columns_of_a_header(tarn):
    done = tarn.attempt("import", "t", "-", "--schema", "a INT, b INT, c INT", stdin="b,a,x\n2,1,3\n")
    assert "neither by name" in done.stderr
    tarn.run("import", "t", "-", "--schema", "a INT, b INT, c INT", stdin="a,b,x\n1,2,3\n")
    assert table_rows(tarn, "a", "b", "c") == [(1, 2, 3)]
