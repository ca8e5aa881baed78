"""Options, output and exit statuses of the tarn command."""

import csv
import io
import json
import signal
import subprocess
import zipfile
from datetime import date
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

ENDLESS = "SELECT id, id % 2 AS p FROM range(1000000000000000)"
AWKWARD = """SELECT * FROM VALUES (1, 'a,"b"\\nc', 1.50, DATE '2026-01-31'), (2, '', NULL, NULL),
             (NULL, NULL, NULL, NULL), (4, ' NULL ', -0.25, DATE '0001-01-01') t(id, s, amount, day)"""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["improt", "t"], "did you mean tarn import?"),
        (["import", "t", "a.csv", "--partiton-by", "x"], "did you mean --partition-by?"),
        (["import", "t"], "too few arguments"),
        (["import", "t", "a.csv", "--mode", "merge"], "--key"),
        (["import", "t", "a.csv", "--mode", "overwrite", "--skip-loaded"], "would be lost"),
        (["sql", "SELECT", "1"], "with the SQL in quotes"),
        (["sql", "SELECT 1", "--memory", "lots"], "a size such as 512MB"),
        (["sql", "SELECT 1", "--format=xml"], "not 'xml'"),
        (["sql", "SELECT 1", "--txn", "job"], "APP:VERSION"),
    ],
)
def test_wrong_usage_is_status_2(tarn, arguments, message):
    done = tarn.attempt(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_script_stops_at_its_first_failure(tarn):
    done = tarn.attempt("sql", stdin="\ufeffSELECT 1 AS a;\r\nSELECT nope;\r\nCREATE TABLE t (n INT);")
    assert (done.returncode, done.stdout) == (1, "a\n1\n")
    assert done.stderr.startswith("[UNRESOLVED_COLUMN")
    assert "line 2, column 8" in done.stderr
    assert not tarn.warehouse.exists()


def test_sql_may_start_with_a_comment(tarn):
    assert tarn.run("sql", "-- a=b\nSELECT 1 AS a") == tarn.run("sql", "--note\nSELECT 1 AS a") == "a\n1\n"


def test_standard_error_is_json_with_json_rows(tarn):
    done = tarn.attempt(
        "sql", "SET spark.driver.memory=1g; CREATE TABLE t AS SELECT 1 n; SELECT 1/0", "--format", "json"
    )
    notice, _, created, failure = map(json.loads, done.stderr.splitlines())
    assert "no effect" in notice["notice"]
    assert (created["operation"], created["rows"], created["version"]) == ("CREATE TABLE", 1, 0)
    assert (failure["error"], done.stdout) == ("DIVIDE_BY_ZERO", "")


def test_formats_of_a_result_with_many_batches(tarn):
    query, ids = "SELECT id, '' AS s FROM range(5000)", list(range(5000))
    assert [row["id"] for row in json.loads(tarn.run("sql", query, "--format", "json"))] == ids
    assert [int(row["id"]) for row in csv.DictReader(io.StringIO(tarn.run("sql", query)))] == ids
    assert [
        int(line.split("|")[1]) for line in tarn.run("sql", query, "--format", "markdown").splitlines()[2:-1]
    ] == ids
    assert json.loads(tarn.run("sql", query + " LIMIT 0", "--format", "json")) == []


def test_a_table_aligns_wide_characters_and_escapes_controls(tarn):
    query = "SELECT * FROM VALUES (1, '日本'), (2, 'x'), (3, 'x'), (-40, 'a\\u001b\\n') t(n, s)"
    assert tarn.run("sql", query, "--format", "table", "--max-rows", 2).splitlines() == [
        "┌─────┬─────────┐",
        "│   n │ s       │",
        "│ int │ string  │",
        "├─────┼─────────┤",
        "│   1 │ 日本    │",
        "│   ⋮ │ ⋮       │",
        "│ -40 │ a\\x1b\\n │",
        "└─────┴─────────┘",
        "4 rows (2 shown)",
    ]
    assert "a\\|\\<b\\>" in tarn.run("sql", "SELECT 'a|<b>' AS s", "--format", "markdown")
    assert "\x1b" not in tarn.attempt("sql", "SELECT CAST('\\u001b[2J' AS INT)").stderr


def test_set_wins_over_conf_and_that_over_the_file(tarn):
    tarn.warehouse.mkdir()
    (tarn.warehouse / "tarn.conf").write_bytes(
        b"\xef\xbb\xbf# zones\r\nspark.sql.session.timeZone = Asia/Tokyo \r\n"
    )
    key, zone = "spark.sql.session.timeZone", "SELECT current_timezone() AS z;"
    assert tarn.sql(zone) == [{"z": "Asia/Tokyo"}]
    rows = tarn.sql(f"{zone} SET {key}=Africa/Cairo; {zone} RESET; {zone}", "--conf", f"{key}=Europe/Paris")
    assert [row["z"] for row in rows] == ["Europe/Paris", "Africa/Cairo", "Europe/Paris"]
    (tarn.warehouse / "tarn.conf").write_bytes(b"# zones\rspark.sql.session.timeZone=Asia/Seoul\r")
    assert tarn.sql(zone) == [{"z": "Asia/Seoul"}]
    (tarn.warehouse / "tarn.conf").write_text("\ntarn.io.urin false\n")
    assert "line 2 of" in tarn.attempt("sql", zone).stderr


def test_a_closed_pipe_ends_quietly(tarn):
    command = [tarn.program, "sql", "SELECT * FROM range(1000000000000)"]
    with subprocess.Popen(
        command, cwd=tarn.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stdout.readline() == b"id\n"
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == -signal.SIGPIPE


def test_a_full_standard_output_is_an_error(tarn):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [tarn.program, "sql", "SELECT 1"], cwd=tarn.folder, stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 1
    assert b"No space left" in done.stderr


def test_cancelling_leaves_nothing(tarn):
    assert "[TIMEOUT]" in tarn.attempt("sql", f"CREATE TABLE t AS {ENDLESS}", "--timeout", 0.2).stderr
    script = f"SET tarn.cpu.simd=true; CREATE TABLE t AS {ENDLESS}"
    command = [tarn.program, "sql", script, "-w", tarn.warehouse, "--timeout", "30"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        assert process.stderr.readline().startswith(b"SET")
        process.terminate()
        assert process.stderr.read().startswith(b"[CANCELLED]")
    assert process.returncode == 1
    assert tarn.sql("SHOW TABLES") == []
    assert [
        path for path in tarn.warehouse.rglob("*") if path.is_file() and "_tarn_catalog" not in path.parts
    ] == []


@pytest.mark.parametrize("ending", ["csv", "tsv", "json", "jsonl", "parquet"])
def test_an_export_reads_back_to_the_same_values(tarn, ending):
    tarn.sql(f"CREATE TABLE t AS {AWKWARD}; INSERT INTO t (id) VALUES (5)")
    tarn.run("export", "t", f"out.{ending}", "--version", 0)
    schema = "id INT, s STRING, amount DECIMAL(3,2), day DATE"
    assert tarn.sql(f"SELECT * FROM read_files('out.{ending}', schema => '{schema}')") == tarn.sql(AWKWARD)
    if ending == "parquet":
        first = pq.read_table(tarn.folder / "out.parquet").to_pylist()[0]
        assert first == {"id": 1, "s": 'a,"b"\nc', "amount": Decimal("1.50"), "day": date(2026, 1, 31)}


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_failed_export_leaves_the_old_file(tarn, name):
    (tarn.folder / name).write_text("old")
    done = tarn.attempt("sql", "SELECT 1 / (id - 5000) FROM range(6000)", "-o", name)
    assert "[DIVIDE_BY_ZERO]" in done.stderr
    assert [(path.name, path.read_text()) for path in tarn.folder.iterdir()] == [(name, "old")]


def test_a_file_takes_one_result_with_distinct_names(tarn):
    assert "[COLUMN_ALREADY_EXISTS]" in tarn.attempt("sql", "SELECT 1 a, 2 A", "-o", "out.parquet").stderr
    assert "[MULTIPLE_RESULTS]" in tarn.attempt("sql", "SELECT 1; SELECT 2", "-o", "out.csv").stderr


def test_a_spreadsheet_keeps_text_as_text(tarn):
    query = "SELECT '=1+1' AS `=a`, 12.50, 1234567890123456789, DATE '2026-01-31', DATE '1800-01-01', true"
    tarn.run("sql", query, "-o", "out.xlsx")
    sheet = zipfile.ZipFile(tarn.folder / "out.xlsx").read("xl/worksheets/sheet1.xml").decode()
    days = (date(2026, 1, 31) - date(1899, 12, 30)).days
    assert "<f>" not in sheet
    for cell in [
        "<t>=a</t>",
        "<t>=1+1</t>",
        "<v>12.5</v>",
        "<t>1234567890123456789</t>",
        f"<v>{days}</v>",
        "<t>1800-01-01</t>",
    ]:
        assert cell in sheet
    done = tarn.attempt("sql", "SELECT NULL AS a FROM range(1048576)", "-o", "long.xlsx")
    assert "[RESULT_TOO_LARGE]" in done.stderr


def test_verify_names_each_damaged_file(tarn):
    tarn.sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT id, id % 3 AS p FROM range(3000)")
    tarn.run("verify", "t")
    files = tarn.rows("inspect", "t")
    assert sorted((row["partition"], row["rows"]) for row in files) == [(f"p={p}", 1000) for p in range(3)]
    flipped, lost = (tarn.warehouse / "t" / row["file"] for row in files[:2])
    data = bytearray(flipped.read_bytes())
    data[50] ^= 1
    flipped.write_bytes(data)
    lost.unlink()
    done = tarn.attempt("verify", "t", "--format", "jsonl")
    assert done.returncode == 1
    assert [json.loads(line)["file"] for line in done.stdout.splitlines()] == [
        row["file"] for row in files[:2]
    ]


def test_help_manual_and_completion(tarn):
    assert "--skip-loaded" in tarn.run("import", "--help")
    assert "\\-\\-zorder\\-by" in tarn.run("manual")
    ask = 'COMP_WORDS=(tarn import {}); COMP_CWORD={}; _tarn; echo "${{COMPREPLY[*]}}"\n'
    script = tarn.run("completion") + ask.format("--buck", 2) + ask.format("--mode ov", 3)
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
    assert done.stdout == "--bucket-by --buckets\noverwrite\n"


def test_a_converted_hive_table_keeps_the_partitions_that_get_no_rows(tarn):
    for day in "ab":
        (tarn.folder / f"old/day={day}").mkdir(parents=True)
        tarn.sql("SELECT 1 AS id", "-o", f"old/day={day}/part.parquet")
    rows = tarn.sql(
        "CREATE EXTERNAL TABLE h (id INT) PARTITIONED BY (day STRING) STORED AS PARQUET LOCATION 'old';"
        "CONVERT TO DELTA h; INSERT OVERWRITE h PARTITION (day) VALUES (2, 'a'); SELECT * FROM h ORDER BY day"
    )
    assert rows == [{"id": 2, "day": "a"}, {"id": 1, "day": "b"}]
