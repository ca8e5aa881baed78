"""Spark with Delta's connector takes turns with Tarn on each kind of table. `./dev spark` runs this."""

import json
import sqlite3

import pytest
from spark_session import QUICK_START, start_spark

NUMBERS = "SELECT id, CAST(id % 3 AS INT) AS part, concat('n', id) AS name FROM range({}, {})"
KINDS = {
    "plain": "",
    "partitioned": "PARTITIONED BY (part)",
    "bucketed": "CLUSTERED BY (id) SORTED BY (name) INTO 4 BUCKETS",
    "deletion vectors": "TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')",
    "change feed": "TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')",
    "column mapping": "PARTITIONED BY (part) TBLPROPERTIES ('delta.columnMapping.mode' = 'name')",
    "checkpoints": "PARTITIONED BY (part) TBLPROPERTIES ('delta.checkpointInterval' = '2',"
    " 'delta.enableDeletionVectors' = 'true')",
}


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    settings = {
        "spark.driver.extraJavaOptions": QUICK_START,
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.codegen.wholeStage": "false",
    }
    session = start_spark("local[1]", tmp_path_factory.mktemp("spark"), settings)
    yield session
    session.stop()


def agreed_rows(tarn, spark, query):
    theirs = [tuple(row) for row in spark.sql(query).collect()]
    assert [tuple(row.values()) for row in tarn.sql(query)] == theirs
    return theirs


def test_names_with_spaces_from_an_import(tarn, spark):
    (tarn.folder / "in.csv").write_text('Order ID,"Price, net (EUR)",Ship to\n1,25,São Paulo\n2,40,a/b\n')
    tarn.run("import", "orders", "in.csv", "--partition-by", "`Ship to`")
    table = f"delta.`{tarn.warehouse}/orders`"
    assert spark.table(table).columns == ["Order ID", "Price, net (EUR)", "Ship to"]
    spark.sql(f"INSERT INTO {table} VALUES (3, 7, 'x=y')")
    spark.sql(f"UPDATE {table} SET `Price, net (EUR)` = 41 WHERE `Order ID` = 2")
    rows = agreed_rows(tarn, spark, f"SELECT * FROM {table} ORDER BY 1")
    assert rows == [(1, 25, "São Paulo"), (2, 41, "a/b"), (3, 7, "x=y")]


@pytest.mark.parametrize("kind", KINDS)
def test_taking_turns(tarn, spark, kind):
    path = tarn.warehouse / "t"
    table = f"delta.`{path}`"
    model = sqlite3.connect(":memory:")
    model.execute("CREATE TABLE t (id, part, name)")

    def take_turn(run, first, end):
        run(f"INSERT INTO {table} {NUMBERS.format(first, end)}")
        model.executemany("INSERT INTO t VALUES (?, ?, ?)", [(i, i % 3, f"n{i}") for i in range(first, end)])
        for change in (
            f"DELETE FROM {{}} WHERE id % 17 = {end % 17}",
            f"UPDATE {{}} SET name = 'u{end}' WHERE id % 23 = {end % 23}",
        ):
            run(change.format(table))
            model.execute(change.format("t"))

    def check(query="SELECT * FROM {} ORDER BY id"):
        assert agreed_rows(tarn, spark, query.format(table)) == model.execute(query.format("t")).fetchall()

    tarn.sql(f"CREATE TABLE t (id BIGINT, part INT, name STRING) {KINDS[kind]}")
    take_turn(tarn.sql, 0, 300)
    if kind == "deletion vectors":
        assert any('"deletionVector":{' in log.read_text() for log in path.glob("_delta_log/*.json"))
    if kind == "checkpoints":
        assert json.loads((path / "_delta_log/_last_checkpoint").read_text())["version"] == 2
        for version in (0, 1):
            (path / f"_delta_log/{version:020}.json").unlink()
    check()
    take_turn(spark.sql, 300, 400)
    check()
    check("SELECT * FROM {} WHERE id IN (5, 305) OR name = 'u400' ORDER BY id")
    take_turn(tarn.sql, 400, 450)
    tarn.sql("OPTIMIZE t")
    tarn.run("verify", "t")
    check()
    if kind == "change feed":
        columns = "_commit_version, id, _change_type, name"
        feed = f"SELECT {columns} FROM table_changes('{table}', 1) ORDER BY {columns}"
        assert {row[0] for row in agreed_rows(tarn, spark, feed)} == set(range(1, 10))


def test_types_and_changed_columns(tarn, spark):
    values = (
        "SELECT 1Y a, 2S b, 1.5F c, 2.25D d, 12.50 e, CAST(1 AS DECIMAL(30, 5)) f, true g, X'4142' h,"
        " DATE'1500-03-01' i, TIMESTAMP'2026-01-31 08:00:00.25' j, TIMESTAMP_NTZ'2026-01-31 08:00:00' k,"
        " array(1, NULL) l, map('x', 1) m, named_struct('p', 1, 'q', array('z')) n"
    )
    table = f"delta.`{tarn.warehouse}/t`"
    mapped = "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"
    tarn.sql(f"CREATE TABLE t PARTITIONED BY (j) {mapped} AS {values}; ALTER TABLE t RENAME COLUMN a TO z")
    spark.conf.set("spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED")
    spark.sql(f"INSERT INTO {table} {values}")
    as_text = "SELECT " + ", ".join(f"CAST({name} AS STRING) {name}" for name in "zbcdefghijklmn")
    expected = tuple(spark.sql(f"{as_text} FROM (SELECT a z, * FROM ({values}))").first())
    assert agreed_rows(tarn, spark, f"{as_text} FROM {table}") == [expected] * 2
