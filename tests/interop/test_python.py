"""The tarndb package, on the build folder's libtarn."""

import ctypes
import datetime as dt
import gc
import mmap
import os
import signal
import sqlite3
import subprocess
import sys
import threading
from decimal import Decimal
from pathlib import Path

import adbc_driver_sqlite.dbapi
import deltalake
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.orc
import pytest
import tarndb
from conftest import fails
from tarndb import _abi
from tarndb import functions as F
from tarndb.window import Window

ROOT = Path(__file__).parents[2]
ENDLESS = "SELECT sum(hash(id)) FROM range(1000000000000000)"
HOSTILE = "x`'); DROP TABLE t; -- :a ? ${env:HOME} \\"


@pytest.fixture
def sales(db):
    rows = [(1, "Oslo", 10), (2, "Lima", 30), (3, "Oslo", 5), (4, None, 7)]
    return db.createDataFrame(rows, ["id", "city", "amount"])


def test_structs_match_the_header(tmp_path):
    names = {"error": "Error", "session_options": "SessionOptions", "receiver": "Receiver"}
    names |= {"sql_options": "SqlOptions", "import_options": "ImportOptions", "summary": "Summary"}
    names |= {"compact_options": "CompactOptions"}
    constants = ("CONFLICT", "CANCELLED", "UNDECIDED", "SPLIT_BY_FILES", "SPLIT_BY_BUCKETS")
    checks = [f"TARN_{name} == {getattr(_abi, name)}" for name in constants]
    for name, struct in ((name, getattr(_abi, kind)) for name, kind in names.items()):
        checks.append(f"sizeof(tarn_{name}) == {ctypes.sizeof(struct)}")
        checks += [f"offsetof(tarn_{name}, {f}) == {getattr(struct, f).offset}" for f, _ in struct._fields_]
    source = "#include <tarn/tarn.h>\n" + "".join(f'_Static_assert({c}, "{c}");\n' for c in checks)
    includes = [f"-I{ROOT}/{layer}/include" for layer in ("format", "query")]
    subprocess.run(["cc", "-fsyntax-only", *includes, "-xc", "-"], input=source, text=True, check=True)


def test_the_manual(db, capsys):
    manual = (ROOT / "docs/python.md").read_text()
    Path("sales.csv").write_text("id,city,amount\n1,Oslo,10\n2,Lima,30\n3,Oslo,25\n4,Oslo,1\n")
    exec(manual.split("```python\n")[1].split("```")[0], {})
    assert capsys.readouterr().out == manual.split("```text\n")[1].split("```")[0]


def test_values_are_bound(db):
    values = [
        None,
        True,
        -7,
        2**40,
        10**30,
        0.1,
        float("-inf"),
        Decimal("-0.050"),
        Decimal("1E+3"),
        "",
        HOSTILE,
    ]
    values += [
        "a\0b",
        b"\0\xff",
        dt.date(2026, 1, 31),
        dt.datetime(2026, 1, 31, 8, 0, 0, 25),
        [1, None],
        {"k": 1},
    ]
    values += [dt.datetime(2026, 1, 31, tzinfo=dt.timezone(dt.timedelta(hours=2)))]
    values += [dt.timedelta(days=-2, microseconds=5)]
    assert list(db.sql("SELECT " + ", ".join("?" * len(values)), values).first()) == values
    assert list(db.range(1).select([F.lit(value) for value in values]).first()) == values
    one, two = (db.sql("SELECT :x /* ; /* :x */ */, ':x;' -- ?", {"x": x}) for x in (1, 2))
    assert sorted(one.union(two).collect()) == [(1, ":x;"), (2, ":x;")]


def test_names_are_quoted(db):
    name = HOSTILE.replace("${", "")
    frame = db.range(2).withColumnRenamed("id", name).withColumn("a.b", F.col(name) + 1)
    frame.write.partitionBy("a.b").saveAsTable("t")
    assert db.table("t").orderBy("`a.b`").toArrow().to_pydict() == {name: [0, 1], "a.b": [1, 2]}
    db.conf.set("my.key", name)
    assert db.conf.get("my.key") == name
    db.conf.unset("my.key")
    assert db.conf.get("my.key", "gone") == "gone"


def test_verbs(db, sales):
    big = sales.filter(sales.amount > 6).withColumn("amount", F.col("amount") * 2).drop("id")
    assert big.orderBy(F.desc("amount")).collect() == [("Lima", 60), ("Oslo", 20), (None, 14)]
    totals = sales.groupBy("city").agg(F.sum("amount"), F.count("*").alias("n")).orderBy("city")
    assert totals.columns == ["city", "sum(amount)", "n"]
    assert totals.collect() == [(None, 7, 1), ("Lima", 30, 1), ("Oslo", 15, 2)]
    assert sorted(sales.groupBy((sales.id % 2).alias("odd")).count().collect()) == [(0, 2), (1, 2)]
    size = F.when(sales.amount > 20, "big").when(sales.city.isin("Oslo"), "home").otherwise("small")
    running = F.sum("amount").over(Window.orderBy("id").rowsBetween(-1, Window.currentRow))
    shaped = sales.select(
        "id", size, running, F.round(sales.amount / 3, 1), sales.id.cast("string").alias("s")
    )
    assert shaped.orderBy("id").take(2) == [(1, "home", 10, 3.3, "1"), (2, "big", 40, 10.0, "2")]
    assert sales.dropDuplicates(["city"]).count() == sales.select("city").distinct().count() == 3
    assert sales.repartition(3, sales.city).unionByName(sales.select("amount", "id", "city")).count() == 8
    assert sales.selectExpr("id + 1 AS n").where("n > 4").collect() == [(5,)]
    assert db.range(9000).orderBy(-F.col("id")).select("id").take(2) == [(8999,), (8998,)]
    with fails("UNRESOLVED_COLUMN"):
        big.filter(sales.amount > 6)


def test_joins(db, sales, capsys):
    cities = db.createDataFrame([{"id": 9, "city": "Oslo"}, {"id": 8, "city": "Rome"}])
    joined = sales.join(F.broadcast(cities), sales.city == cities.city, "left_outer").filter(sales.id < 3)
    assert sorted(joined.select(sales.id, cities.id).collect()) == [(1, 9), (2, None)]
    assert joined.drop(cities.id, cities.city).columns == sales.columns
    assert sales.join(cities, "city", "anti").count() == 2
    assert sales.filter("id > 1").join(cities, ["city"], "full").count() == 4
    chain = (
        sales.alias("a")
        .join(sales.alias("b"), F.col("a.id") + 1 == F.col("b.id"))
        .join(cities, F.col("b.city") == cities.city)
    )
    assert chain.select("a.id", "b.id", cities.id).collect() == [(2, 3, 9)]
    with fails("AMBIGUOUS_REFERENCE"):
        sales.join(sales, sales.id == sales.id)
    sales.join(cities.hint("merge"), "city").explain()
    assert "merge" in capsys.readouterr().out.lower()


def test_views_and_caches_keep_their_values(db, sales):
    sales.filter(F.col("city") == "Oslo").createOrReplaceTempView("oslo")
    db.sql("CREATE TEMP VIEW big AS SELECT * FROM oslo WHERE amount > :least", {"least": 6})
    gc.collect()
    assert db.table("big").collect() == [(1, "Oslo", 10)]
    assert sorted(table.name for table in db.catalog.listTables()) == ["big", "oslo"]
    with fails("UNSUPPORTED_FEATURE"):
        db.sql("CREATE VIEW lasting AS SELECT ?", [1])
    noise = db.range(5).select(F.expr("uuid()").alias("u")).cache()
    kept = noise.collect()
    assert noise.collect() == kept != noise.unpersist().collect()
    assert db.catalog.dropTempView("big") and not db.catalog.tableExists("big")


def test_writing(db, sales):
    sales.write.partitionBy("city").bucketBy(4, "id").sortBy("amount").saveAsTable("t")
    with fails("TABLE_OR_VIEW_ALREADY_EXISTS"):
        sales.write.saveAsTable("t")
    sales.write.mode("ignore").saveAsTable("t")
    more = db.createDataFrame([{"amount": 1, "id": 4, "city": "Rome"}])
    more.write.mergeOn("id").saveAsTable("t")
    assert more.withColumn("id", F.lit(5)).write.mode("append").saveAsTable("t")["version"] == 2
    db.table("t").filter(F.col("id") > 2).write.mode("overwrite").saveAsTable("t")
    expected = [(3, "Oslo", 5), (4, "Rome", 1), (5, "Rome", 1)]
    theirs = deltalake.DeltaTable("warehouse/t").to_pyarrow_dataset().to_table().to_pylist()
    assert sorted(tuple(row.values()) for row in theirs) == expected
    assert db.read.format("delta").option("versionAsOf", 0).load("warehouse/t").count() == 4
    sales.write.save("elsewhere")
    db.read.format("delta").load("elsewhere").export("out.parquet")
    assert sorted(db.read.parquet("out.parquet").collect()) == sales.collect()


def test_exchange_with_peers(db):
    table = pa.table(
        {"n": [1, None, 3], "s": ["a", "long enough to be outside a view", None], "l": [[1], [], None]}
    )
    for data in (
        table,
        pl.from_arrow(table),
        duckdb.from_arrow(table),
        table.to_pandas(types_mapper=pd.ArrowDtype),
    ):
        frame = db.createDataFrame(data)
        assert pa.table(frame).to_pylist() == pl.DataFrame(frame).to_dicts() == table.to_pylist()
    other = frame.select("n")  # noqa: F841
    assert duckdb.sql("SELECT sum(n) FROM frame JOIN other USING (n)").fetchall() == [(4,)]
    assert frame.toPandas()["n"].sum() == 4
    assert db.createDataFrame(table.slice(0, 0)).toArrow().schema.names == table.schema.names


def test_orc_and_a_database(db):
    pyarrow.orc.write_table(pa.table({"id": [1, 2], "name": ["a", "b"]}), "names.orc")
    db.register("names", pyarrow.dataset.dataset("names.orc", format="orc").scanner().to_reader())
    sqlite3.connect("shop.db").executescript("CREATE TABLE o (id, price); INSERT INTO o VALUES (2, 1.5)")
    with adbc_driver_sqlite.dbapi.connect("shop.db") as shop, shop.cursor() as cursor:
        cursor.execute("SELECT * FROM o")
        db.register("orders", cursor.fetch_record_batch())
        joined = db.sql("SELECT name, price FROM names JOIN orders USING (id)")
        cursor.adbc_ingest("result", joined.toArrowReader())
        cursor.execute("SELECT * FROM result")
        assert cursor.fetchall() == joined.collect() == [("b", 1.5)]


def test_a_stream_larger_than_memory_is_kept(db):
    with tarndb.connect("small", memory="24MB", threads=2) as small:
        small.register("v", db.sql("SELECT id, repeat('x', 1000) s FROM range(40000)").toArrowReader())
        for _ in range(2):
            assert small.sql("SELECT count(*), sum(length(s)) FROM v").first() == (40000, 40000000)
        assert sum(batch.num_rows for batch in small.table("v").toArrowReader()) == 40000


def test_a_failing_stream_replaces_nothing(db, sales):
    def batches():
        yield pa.record_batch({"id": [1]})
        raise RuntimeError("the source broke")

    db.register("v", sales)
    with pytest.raises(tarndb.TarnError, match="the source broke"):
        db.register("v", pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64()}), batches()))
    assert db.table("v").count() == 4


def test_results_stream(db):
    endless = db.range(10**15)
    rows = endless.toLocalIterator()
    assert next(rows) == (0,)
    with fails("SESSION_IN_USE"):
        db.range(1).count()
    del rows
    late = db.sql("SELECT 1 div (id - 500000) FROM range(600000)")
    for read in (late.toArrow, lambda: late.toArrowReader().read_all()):
        with fails("DIVIDE_BY_ZERO"):
            read()
    reader = endless.toArrowReader()
    batch = reader.read_next_batch()
    db.close()
    assert batch[0][5].as_py() == 5
    with fails("SESSION_CLOSED"):
        reader.read_all()


def test_ctrl_c_cancel_and_timeout(db):
    # The timers can fire only if the statement has let go of the GIL.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        db.sql(f"CREATE TABLE t AS SELECT ({ENDLESS}) AS n")
    signal.signal(signal.SIGINT, previous)
    assert not db.catalog.tableExists("t")
    with tarndb.connect("other", timeout=0.2) as hurried, pytest.raises(tarndb.Cancelled):
        hurried.sql(ENDLESS).collect()
    db.cancel()
    assert db.range(3).count() == 3


def test_exit_with_an_open_stream(db):
    script = "import tarndb; r = tarndb.connect().range(10**15).toArrowReader(); r.read_next_batch()"
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "tools/python")}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")


def test_notebooks_get_text_as_text(db):
    page = db.range(30).select(F.lit("<script>").alias("<b>"))._repr_html_()
    assert page.count("<td>&lt;script&gt;</td>") == 20 and "<b>" not in page and "top 20 rows" in page


def test_a_long_chain(db):
    frame = db.range(2)
    for _ in range(300):
        frame = frame.select((frame["id"] + 1).alias("id"))
    frame.union(frame).createOrReplaceTempView("v")
    assert db.sql("SELECT sum(id) FROM v").first() == (2 * 601,)


def test_names_of_results(db, sales, capsys):
    shaped = sales.select(
        sales["*"], sales.id + 1, F.expr("id AS `a b`"), F.struct(sales.id.alias("k")).alias("s")
    )
    assert shaped.columns == ["id", "city", "amount", "(id + 1)", "a b", "s"]
    assert shaped.first().s == {"k": 1}
    assert db.createDataFrame(pd.DataFrame({"a": [1, 2]}, index=[7, 3])).columns == ["a"]
    db.conf.set("spark.sql.session.timeZone", "Europe/Oslo")
    db.sql("SELECT TIMESTAMP'2026-01-01 08:00:00' a, 1 a").show()
    assert "|2026-01-01 08:00:00|  1|" in capsys.readouterr().out


def test_a_stream_cannot_use_the_session_that_reads_it(db):
    with fails("SESSION_IN_USE"):
        db.createDataFrame(db.range(10**15).toArrowReader())
    batches = (db.range(n).toArrow().to_batches()[0] for n in (1, 2))
    with pytest.raises(tarndb.TarnError, match="SESSION_IN_USE"):
        db.register("v", pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64()}), batches))


def test_a_table_keeps_no_parameter(db):
    db.sql("CREATE TABLE t (a INT)")
    for statement in (
        "ALTER TABLE t ADD CONSTRAINT c CHECK (a > :n)",
        "CREATE TABLE u (a INT, b INT GENERATED ALWAYS AS (a + :n))",
        "CREATE TABLE u (a INT, CONSTRAINT c CHECK (a > :n))",
    ):
        with fails("UNSUPPORTED_FEATURE"):
            db.sql(statement, {"n": 1})


def test_a_name_is_never_read_as_a_variable(db):
    with pytest.raises(ValueError, match="variable"):
        db.range(1).withColumnRenamed("id", "${env:HOME}").collect()


def test_a_pandas_frame_may_change_afterwards(db):
    data = pd.DataFrame({"n": [1, 2]})
    frame = db.createDataFrame(data)
    data.loc[0, "n"] = 7
    assert frame.collect() == [(1,), (2,)]


def test_input_buffers_are_borrowed_until_their_view_goes(db):
    numbers, text = bytearray(8 * 5000), bytearray(b"sixteen letters." * 5000)
    offsets = pa.array(range(0, len(text) + 1, 16), pa.int32()).buffers()[1]
    columns = {
        "n": pa.Array.from_buffers(pa.int64(), 5000, [None, pa.py_buffer(numbers)]),
        "s": pa.Array.from_buffers(pa.string(), 5000, [None, offsets, pa.py_buffer(text)]),
        "own": pa.array(range(5000)),
    }
    db.register("v", pa.table(columns))
    del columns
    numbers[0], text[8:15] = 7, b"LETTERS"
    assert db.sql("SELECT max(n), min(s), sum(own) FROM v").first() == (7, "sixteen LETTERS.", 12497500)
    with pytest.raises(BufferError):  # it is still lent
        text.clear()
    result = db.table("v").toArrow()
    db.close()
    text.clear()
    assert result["s"][0].as_py() == "sixteen LETTERS."


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view(), pa.binary(20)])
def test_nothing_is_read_past_a_borrowed_buffer(db, kind):
    def before_a_hole(buffer):
        if buffer is None:
            return None
        end = (buffer.size // mmap.PAGESIZE + 1) * mmap.PAGESIZE
        pages = mmap.mmap(-1, end + mmap.PAGESIZE)
        pages[end - buffer.size : end] = buffer.to_pybytes()
        hole = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(pages, end)))
        assert ctypes.CDLL(None).mprotect(hole, mmap.PAGESIZE, 0) == 0
        return pa.py_buffer(memoryview(pages)[end - buffer.size : end])

    texts = [f"{i:020}" for i in range(2049)]
    columns = [pa.array(texts, kind), pa.array(range(2049), pa.int16())]
    fenced = [pa.Array.from_buffers(c.type, len(c), list(map(before_a_hole, c.buffers()))) for c in columns]
    db.register("v", pa.table(fenced, names=["s", "n"]))
    query = "SELECT upper(t), n + 1 FROM (SELECT string(s) t, n FROM v) WHERE t LIKE '%0%' AND n < 3000"
    assert db.sql(query).collect() == [(text, i + 1) for i, text in enumerate(texts)]


def test_a_capsule_streams_and_makes_way(db):
    endless = pa.RecordBatchReader.from_stream(db.range(10**15))
    assert endless.read_next_batch()[0][5].as_py() == 5
    del endless
    with tarndb.connect("small", memory="24MB", threads=2) as small:
        wide = small.sql("SELECT id, repeat('x', 1000) s FROM range(40000)")
        reader = pa.RecordBatchReader.from_stream(wide)
        first, before = reader.read_next_batch(), pa.total_allocated_bytes()
        assert small.createDataFrame(small.range(7)).count() == 7
    ids = first[0].to_pylist()
    for batch in reader:
        ids += batch[0].to_pylist()
        assert pa.total_allocated_bytes() - before < 8 << 20
    assert ids == list(range(40000))
    with tarndb.connect("single", threads=1) as single:
        late = pa.RecordBatchReader.from_stream(single.sql("SELECT 1 div (id - 500000) FROM range(600000)"))
        assert single.range(2).count() == 2
    with pytest.raises(Exception, match="DIVIDE_BY_ZERO"):
        late.read_all()
