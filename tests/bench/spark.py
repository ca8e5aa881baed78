"""The same jobs in Tarn alone, in Spark with Delta's connector ("Delta"), and in Spark with tarndb.spark.

Spark has an executor of one core for each of Tarn's threads. It is started and warmed before it is timed.
"""

import os
import shutil
from collections.abc import Callable
from typing import Any

import tarndb
import tarndb.spark
from interop.spark_session import start_spark

from bench.harness import Bench, Contender, Rows

ORDERS = 1_000_000
BUCKETS = 8
APPENDS = 16
TASK_SIZE = "8MB"  # gives both executors work on so small a table
LINES = """
    SELECT CAST(pmod(hash(id), {orders}) AS BIGINT) AS order_id, pmod(hash(id, 1), 50000) AS cents,
        concat('c', pmod(hash(id, 2), 40)) AS country, concat('item/', pmod(hash(id, 3), 20000)) AS item
    FROM range({first}, {end})"""
BY_COUNTRY = "SELECT country, count(*) AS n, sum(cents) AS cents FROM {lines} GROUP BY country"
BY_ORDER = """
    SELECT order_id, sum(cents) AS cents, max(customer) AS customer
    FROM {lines} JOIN {orders} USING (order_id) GROUP BY order_id"""
OF_ORDERS = ("count(*) AS n", "sum(cents) AS cents", "sum(customer) AS customers")


class Jobs:
    def __init__(self, bench: Bench, db: tarndb.Session, spark: Any) -> None:
        self.bench, self.db, self.spark = bench, db, spark
        self.folder = bench.scratch / "warehouse"
        self.tables = {name: f"delta.`{self.folder / name}`" for name in ("lines", "orders", "out")}

    def make_tables(self) -> None:
        """Four lines for each order, in many small files."""
        orders = int(ORDERS * self.bench.scale)
        layout, size = f"CLUSTERED BY (order_id) INTO {BUCKETS} BUCKETS", 4 * orders // APPENDS
        for number in range(APPENDS):
            rows = LINES.format(orders=orders, first=number * size, end=(number + 1) * size)
            self.db.sql(f"INSERT INTO lines {rows}" if number else f"CREATE TABLE lines {layout} AS {rows}")
        rows = f"SELECT id AS order_id, pmod(hash(id), 99991) AS customer FROM range({orders})"
        self.db.sql(f"CREATE TABLE orders {layout} AS {rows}")

    def compare(
        self,
        case: str,
        runs: tuple[Callable[[], Any], ...],
        answer: Callable[[Any], Rows] = list,
        prepare: Callable[[], object] = lambda: None,
    ) -> None:
        names = ("Tarn", "Delta", "tarndb")
        if self.bench.wants(case):
            contenders = (
                Contender(name, run, answer, prepare) for name, run in zip(names, runs, strict=True)
            )
            self.bench.compare(case, *contenders)

    def written(self, _: object) -> Rows:
        return self.db.sql(BY_COUNTRY.format(lines=self.tables["out"])).collect()

    def clear(self) -> None:
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        self.spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()

    def read(self) -> None:
        query = BY_COUNTRY.format(lines=f"(SELECT * FROM {self.tables['lines']} WHERE cents < 5000)")

        def on_executors() -> Any:
            options = {"columns": "country, cents", "splitSize": "32MB"}
            lines = tarndb.spark.read(self.spark, "lines", "cents < ?", [5000], **options)
            return self.spark.sql(BY_COUNTRY, lines=lines).collect()

        self.compare(
            "read",
            (lambda: self.db.sql(query).collect(), lambda: self.spark.sql(query).collect(), on_executors),
        )

    def write(self) -> None:
        """Without buckets, which Delta's connector cannot write."""
        rows = LINES.format(orders=ORDERS, first=0, end=int(4 * ORDERS * self.bench.scale))
        path = str(self.folder / "out")

        def save(source: str) -> Callable[[], object]:
            return lambda: self.spark.sql(rows).write.format(source).mode("append").save(path)

        runs = (lambda: self.db.sql(rows).write.save(path), save("delta"), save("tarn"))
        self.compare("write", runs, self.written, self.clear)

    def optimize(self) -> None:
        statement = f"OPTIMIZE {self.tables['out']}"

        def prepare() -> None:
            self.clear()
            shutil.copytree(self.folder / "lines", self.folder / "out", copy_function=os.link)

        runs = (
            lambda: self.db.sql(statement),
            lambda: self.spark.sql(statement).collect(),
            lambda: tarndb.spark.optimize(self.spark, self.folder / "out", task_size=TASK_SIZE),
        )
        self.compare("optimize", runs, self.written, prepare)

    def join(self) -> None:
        query = BY_ORDER.format(**self.tables)

        def totals(run: Callable[[str], Any]) -> Callable[[], object]:
            return lambda: run(query).selectExpr(*OF_ORDERS).collect()

        engines = (self.db.sql, self.spark.sql, lambda text: tarndb.spark.per_bucket(self.spark, text))
        self.compare("join", tuple(map(totals, engines)))


def run(bench: Bench) -> None:
    os.environ["TARN_LIBRARY"] = str(bench.build / "query/libtarn.so")
    settings = {"spark.executor.memory": "2g", "spark.sql.shuffle.partitions": str(BUCKETS)}
    with (
        start_spark(f"local-cluster[{bench.threads},1,2048]", bench.scratch, settings) as spark,
        tarndb.connect(bench.scratch / "warehouse", threads=bench.threads) as db,
    ):
        tarndb.spark.register(spark, bench.scratch / "warehouse")
        jobs = Jobs(bench, db, spark)
        jobs.make_tables()
        for case in (jobs.read, jobs.write, jobs.optimize, jobs.join):
            case()
    bench.summarize()
