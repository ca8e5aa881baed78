"""A web log: strings, LIKE, many groups, distinct counts, top-N and windows; and one user's rows."""

from functools import partial
from pathlib import Path

from bench.engines import SqlPeer, Tables, tarn_query, view_files
from bench.harness import Bench
from bench.inputs import cached, connect_duckdb, quoted

ROWS = 50_000_000

# Smaller row groups leave less to decode, and make a longer footer. Tarn also skips whole files, by its log.
DUCKDB_GROUP_ROWS = 204_800
TARN_LAYOUT = "'tarn.sortBy' = 'user_id', 'tarn.rowGroupRows' = '8192', 'delta.targetFileSize' = '16mb'"

# A uniform number raised to a power crowds the rows onto a few users, pages and countries.
GENERATOR = """
SELECT 1767225600 + i // 20 AS second,
       (hash(floor(pow(u1, 3) * 5000000)::BIGINT) // 4)::BIGINT AS user_id,
       'https://shop.example/' || ['item', 'search', 'cart', 'blog', 'help'][1 + page % 5]
         || '/' || page AS url,
       CASE WHEN u3 < 0.6 THEN ''
            ELSE 'https://site' || floor(pow(u3, 9) * 40000)::INT || '.example/' END AS referrer,
       'C' || floor(pow(u4, 4) * 200)::INT AS country,
       CASE WHEN u4 < 0.93 THEN 200 WHEN u4 < 0.99 THEN 404 ELSE 500 END AS status,
       (hash(i, 5) % 60000)::INT AS bytes
FROM (SELECT *, floor(pow(u2, 4) * 2000000)::INT AS page
      FROM (SELECT i, hash(i, 1) / 2^64 AS u1, hash(i * 3 + 1) / 2^64 AS u2, hash(i * 5 + 2) / 2^64 AS u3,
                   hash(i * 7 + 3) / 2^64 AS u4 FROM range($rows) AS t(i)))
"""

QUERIES = {
    "like": "SELECT count(*) AS n FROM hits WHERE url LIKE '%cart/77%'",
    "strings": "SELECT country, sum(length(url)) AS n, min(upper(referrer)) AS r FROM hits "
    "WHERE referrer <> '' GROUP BY country",
    "by-user": "SELECT user_id, count(*) AS n, sum(bytes) AS b FROM hits GROUP BY user_id "
    "ORDER BY n DESC, user_id LIMIT 10",
    "by-url": "SELECT url, count(*) AS n FROM hits GROUP BY url ORDER BY n DESC, url LIMIT 10",
    "distinct": "SELECT count(DISTINCT user_id) AS n FROM hits",
    "distinct-by": "SELECT country, count(DISTINCT user_id) AS n FROM hits GROUP BY country",
    "top-n": "SELECT bytes, user_id, url FROM hits ORDER BY bytes DESC, user_id, url LIMIT 10",
    "window": "SELECT count(*) AS n, sum(second) AS s FROM (SELECT second, row_number() OVER "
    "(PARTITION BY user_id ORDER BY second) AS place FROM hits WHERE status = 404) AS t WHERE place = 2",
}


def _generate(bench: Bench, folder: Path) -> None:
    select = GENERATOR.replace("$rows", str(int(ROWS * bench.scale)))
    with connect_duckdb(bench) as connection:
        connection.execute(f"COPY ({select}) TO {quoted(folder / 'hits.parquet')}")


def _sort_for_duckdb(bench: Bench, path: Path, folder: Path) -> None:
    rows, output = f"FROM {quoted(path)} ORDER BY user_id", quoted(folder / "sorted.parquet")
    with connect_duckdb(bench) as connection:
        connection.execute(f"COPY ({rows}) TO {output} (ROW_GROUP_SIZE {DUCKDB_GROUP_ROWS})")


def _one_user(bench: Bench, path: Path) -> None:
    """Each engine sorts the rows by user, into row groups of the size that suits it."""
    folder = cached(bench.data / f"weblog-sorted-{bench.scale:g}", partial(_sort_for_duckdb, bench, path))
    peer = SqlPeer("DuckDB", Tables(bench.threads, {"by_user": folder / "sorted.parquet"}))
    bench.tarn("sql", f"CREATE TABLE by_user TBLPROPERTIES ({TARN_LAYOUT}) AS SELECT * FROM hits")
    user = peer.ask(f"SELECT user_id FROM {quoted(path)} LIMIT 1 OFFSET 12345")[0][0]
    text = f"SELECT * FROM by_user WHERE user_id = {user}"
    bench.compare("one user's rows", tarn_query(bench, text), peer.contender(text))


def run(bench: Bench) -> None:
    path = cached(bench.data / f"weblog-{bench.scale:g}", partial(_generate, bench)) / "hits.parquet"
    tables = view_files(bench, {"hits": path})
    peers = [SqlPeer(name, tables) for name in bench.peers or ("DuckDB", "chdb", "Polars", "DataFusion")]
    for name, text in QUERIES.items():
        if bench.wants(name):
            bench.compare(name, tarn_query(bench, text), *(peer.contender(text) for peer in peers))
    if bench.ratios:
        bench.ratios["the fastest for each"] = list(map(min, zip(*bench.ratios.values(), strict=True)))
        bench.summarize()
    if bench.wants("user"):
        _one_user(bench, path)
