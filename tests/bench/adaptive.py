"""What adapting costs and wins: Tarn beside itself with a feature off, and beside DuckDB in little memory."""

import re
from dataclasses import replace

from bench.engines import SqlPeer, tarn_query, view_files
from bench.harness import Bench
from bench.inputs import tpc_files, tpc_queries

STATIC = ("--conf", "spark.sql.adaptive.enabled=false")
MEMORY_LIMIT = "512MB"

# The three columns are copies, so conditions on all three are no more selective than on one; and nearly
# every row has the same value, which no count of distinct values tells.
MISLEADING_TABLES = """
CREATE TABLE visits AS SELECT id, xxhash64(id) AS token, xxhash64(id, 1) % 20000 AS shop, c AS a, c AS b, c,
  concat('https://example.com/page/', id) AS url
FROM (SELECT id, if(id % 1000 = 0, id % 29, 0) AS c FROM range(20000000));
CREATE TABLE refunds AS SELECT xxhash64(id * 397) AS token, id AS amount FROM range(50000);
CREATE TABLE shops AS SELECT id AS shop, id % 7 AS region FROM range(20000)
"""
MISLED = "a = 0 AND b = 0 AND c = 0"
MISESTIMATED_QUERIES = {
    "join": f"SELECT count(*), sum(amount), max(url) FROM visits JOIN refunds USING (token) WHERE {MISLED}",
    "three-way": "SELECT region, sum(amount), max(url) FROM visits JOIN shops USING (shop) "
    f"JOIN refunds USING (token) WHERE {MISLED} GROUP BY region",
    "semi join": f"SELECT sum(amount) FROM refunds WHERE token IN (SELECT token FROM visits WHERE {MISLED})",
}

SKEWED = "(SELECT if(id % 10 < 3, 7, id % 1000000) AS k, id FROM range(20000000))"
SKEWED_QUERIES = {
    "join": f"SELECT /*+ SHUFFLE_HASH(b) */ count(*) FROM {SKEWED} a JOIN range(1000000) b ON a.k = b.id",
    "aggregate": f"SELECT max(n) FROM (SELECT k, count(DISTINCT id) AS n FROM {SKEWED} GROUP BY k)",
}


def _overhead(bench: Bench) -> None:
    view_files(bench, tpc_files(bench, "tpch", "parquet"))
    for name, text in tpc_queries(bench, "tpch").items():
        bench.compare(
            f"tpch Q{name}", tarn_query(bench, text), tarn_query(bench, text, *STATIC, name="static")
        )


def _misestimated(bench: Bench) -> None:
    bench.tarn("sql", MISLEADING_TABLES)
    for name, text in MISESTIMATED_QUERIES.items():
        bench.compare(
            f"misestimated {name}", tarn_query(bench, text), tarn_query(bench, text, *STATIC, name="static")
        )


def _skew(bench: Bench) -> None:
    for name, text in SKEWED_QUERIES.items():
        plan = bench.tarn("sql", "--threads", "16", f"EXPLAIN ANALYZE {text}").output
        stages = re.findall(r"median task rows=(\d+), largest task rows=(\d+)", plan)
        ratio = max(int(largest) / int(median) for median, largest in stages)
        print(f"skewed {name}, 16 threads: the largest task has {ratio:.2f} times the median's rows")


def _buckets(bench: Bench) -> None:
    contenders = []
    for kind, layout in {"bucketed": "CLUSTERED BY (k) INTO 64 BUCKETS", "plain": ""}.items():
        for side, rows in {"users": 8_000_000, "events": 24_000_000}.items():
            bench.tarn(
                "sql",
                f"CREATE TABLE {kind}_{side} (k BIGINT, v BIGINT) {layout};"
                f"INSERT INTO {kind}_{side} SELECT xxhash64(id % 8000000), id FROM range({rows})",
            )
        text = f"SELECT count(*), sum(e.v - u.v) FROM {kind}_events e JOIN {kind}_users u USING (k)"
        contenders.append(tarn_query(bench, text, name=kind))
    bench.compare("join of co-bucketed tables", *contenders)


def _memory(bench: Bench) -> None:
    tables = view_files(bench, tpc_files(bench, "tpch", "parquet"))
    limit = f"SET memory_limit = '512MiB'; SET temp_directory = '{bench.scratch / 'spill'}'"
    peer = SqlPeer("DuckDB", replace(tables, duckdb_setup=limit))
    for name, text in tpc_queries(bench, "tpch").items():
        bench.compare(
            f"tpch Q{name} in {MEMORY_LIMIT}",
            tarn_query(bench, text, "--memory", MEMORY_LIMIT),
            tarn_query(bench, text, name="unlimited"),
            peer.contender(text),
        )


def _maintenance(bench: Bench) -> None:
    source = tpc_files(bench, "tpch", "parquet")["lineitem"]
    keys = "t.l_orderkey = s.l_orderkey AND t.l_linenumber = s.l_linenumber"
    changes = f"(SELECT * FROM parquet.`{source}` WHERE l_partkey % 100 = 0)"
    statements = {
        "import": f"CREATE TABLE items AS SELECT * FROM parquet.`{source}`",
        "Z-order": "OPTIMIZE items ZORDER BY (l_partkey, l_shipdate)",
        "MERGE": f"MERGE INTO items t USING {changes} s ON {keys} WHEN MATCHED THEN UPDATE SET l_tax = 0",
    }
    for name, text in statements.items():
        peak = bench.tarn("sql", "--memory", MEMORY_LIMIT, text).peak_bytes
        print(f"{name} of lineitem in {MEMORY_LIMIT}: peak {peak / 2**20:.0f} MB", flush=True)


def run(bench: Bench) -> None:
    cases = (_overhead, _misestimated, _skew, _buckets, _memory, _maintenance)
    for case in cases:
        if bench.wants(case.__name__.lstrip("_")):
            case(bench)
            bench.summarize()
            bench.ratios.clear()
