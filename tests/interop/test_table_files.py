"""Tables that Tarn writes, as other engines see them: their values, and how they lie in files."""

import json
import resource
import subprocess

import deltalake
import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from random_tables import SPARK_TYPES, assert_same_rows, random_table


def read_delta(path):
    query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(path))
    return pa.table(query.execute("SELECT * FROM t").read_all())


def added_files(table, version=0):
    lines = (table / "_delta_log" / f"{version:020}.json").read_text().splitlines()
    return [action["add"] for action in map(json.loads, lines) if "add" in action]


def data_files(folder):
    return sorted(folder.rglob("*.parquet"))


@pytest.mark.parametrize("seed", range(300, 316))
def test_peers_read_an_imported_table(tarn, place, seed):
    rows, table = random_table(seed, SPARK_TYPES), f"{place.root}/table"
    pq.write_table(rows, tarn.folder / "rows.parquet", row_group_size=3000)
    layout = [[], ["--bucket-by", "id", "--buckets", "3"], ["--sort-by", "id"]][seed % 3]
    tarn.run("import", table, "rows.parquet", *layout)
    files = [str(path) for path in data_files(place.fetch(table))]
    assert_same_rows(read_delta(table), rows, "deltalake")
    assert_same_rows(pa.concat_tables(map(pq.read_table, files)), rows, "pyarrow")
    assert_same_rows(duckdb.read_parquet(files).to_arrow_table(), rows, "DuckDB")
    assert_same_rows(polars.read_parquet(files).to_arrow(), rows, "Polars")


@pytest.mark.parametrize("seed", range(400, 412))
def test_tarn_exports_a_table_that_deltalake_wrote(tarn, place, seed):
    rows, table = random_table(seed, SPARK_TYPES), f"{place.root}/table"
    rows = rows.append_column(
        "part", pa.array([[None, "a b", "é/%"][row % 3] for row in range(len(rows))], pa.string())
    )
    for first in range(0, len(rows), 3000):
        part = rows.take(list(range(first, min(first + 3000, len(rows)))))
        deltalake.write_deltalake(table, part, mode="append", partition_by=["part"])
    tarn.run("export", table, "rows.parquet")
    assert_same_rows(pq.read_table(tarn.folder / "rows.parquet"), rows)


@pytest.mark.parametrize(
    ("key", "partitions"),
    [
        ("id % 3", 3),
        ("id DIV 50000", 6),
        ("id % 100", 100),
        ("CASE WHEN id % 2 = 0 THEN -1 ELSE id % 601 END", 602),
    ],
)
def test_each_partition_is_one_file_whatever_the_threads(tarn, place, key, partitions):
    rows = f"SELECT id, CAST(id * 7 AS STRING) AS text, {key} AS part FROM range(300000)"
    tarn.run("sql", f"CREATE TABLE t PARTITIONED BY (part) AS {rows}", "--threads", 4)
    table = place.fetch(f"{tarn.warehouse}/t")
    assert len(data_files(table)) == len(added_files(table)) == partitions
    peer_key = key.replace("DIV", "//")
    check = f"""SELECT count(*), count(DISTINCT id),
            count(*) FILTER (text = (id * 7)::VARCHAR AND part = {peer_key})
        FROM read_parquet('{table}/*/*.parquet', hive_partitioning = true)"""
    assert duckdb.sql(check).fetchall() == [(300000, 300000, 300000)]


def test_thousands_of_partitions_fit_little_memory_and_few_descriptors(tarn):
    rows = "SELECT id, repeat(CAST(id AS STRING), 30) AS text, id % 2000 AS part FROM range(400000)"
    subprocess.run(
        [
            tarn.program,
            "sql",
            f"CREATE TABLE t PARTITIONED BY (part) AS {rows}",
            "--memory",
            "48MB",
            "--threads",
            "2",
        ],
        cwd=tarn.folder,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
        check=True,
    )
    files = added_files(tarn.warehouse / "t")
    assert [json.loads(file["stats"])["numRecords"] for file in files] == [200] * 2000


def test_bucket_files_are_sorted_and_say_so(tarn, place):
    tarn.run("sql", "CREATE TABLE t (id BIGINT, at BIGINT) CLUSTERED BY (id) SORTED BY (at) INTO 2 BUCKETS")
    tarn.run("sql", "INSERT INTO t SELECT id, id * 7919 % 700001 FROM range(700000)", "--threads", 4)
    files = data_files(place.fetch(f"{tarn.warehouse}/t"))
    assert len(files) == 2
    for path in files:
        assert polars.read_parquet(path)["at"].is_sorted()
        assert pq.read_metadata(path).row_group(0).sorting_columns == (pq.SortingColumn(1, nulls_first=True),)
    assert sum(pq.read_metadata(path).num_rows for path in files) == 700000


@pytest.mark.parametrize("memory, spills", [("4GB", False), ("64MB", False), ("4GB", True)])
def test_sorting_keeps_text_whether_it_repeats_or_not(tarn, memory, spills):
    ids = range(120000)
    rows = pa.table(
        {
            "id": [i * 7919 % len(ids) for i in ids],
            "few": [None if i % 11 == 0 else "x" * (i % 40) for i in ids],
            "many": [f"https://example.com/{i % 5000:0{i % 5000 % 60}}/page" for i in ids],
            "unique": [None if i % 13 == 0 else f"row {i}" for i in ids],
            "turns": [None if i % 7 == 0 else f"{i if i > 70000 else i % 3:0200}".encode() for i in ids],
        }
    )
    pq.write_table(rows, tarn.folder / "rows.parquet", row_group_size=20000)
    write = "CREATE TABLE t CLUSTERED BY (id) SORTED BY (id) INTO 1 BUCKETS AS SELECT * FROM 'rows.parquet'"
    tarn.run("sql", f"SET tarn.exec.forceSpill={spills}; {write}", "--threads", 3, "--memory", memory)
    [path] = data_files(tarn.warehouse / "t")
    assert pq.read_table(path).equals(rows.sort_by("id"))


def test_an_ordered_query_is_written_in_its_order(tarn, place):
    tarn.run("sql", "CREATE TABLE t AS SELECT id FROM range(600000) ORDER BY id DESC", "--threads", 4)
    [path] = data_files(place.fetch(f"{tarn.warehouse}/t"))
    assert pq.read_table(path)["id"].to_pylist() == list(range(599999, -1, -1))


@pytest.mark.parametrize("layout", ["", ", 'tarn.sortBy' = 'id'"])
def test_row_groups_come_near_the_wanted_rows(tarn, layout):
    properties = f"TBLPROPERTIES ('tarn.rowGroupRows' = '5000'{layout})"
    tarn.run("sql", f"CREATE TABLE t {properties} AS SELECT id FROM range(100000)")
    [metadata] = map(pq.read_metadata, data_files(tarn.warehouse / "t"))
    sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
    assert sum(sizes) == 100000 and 5000 <= max(sizes) < 5000 + 2048


def test_files_come_near_the_target_size(tarn, place):
    properties = "TBLPROPERTIES ('delta.targetFileSize' = '500000')"
    tarn.run("sql", f"CREATE TABLE t {properties} AS SELECT id, xxhash64(id) AS noise FROM range(500000)")
    sizes = sorted(path.stat().st_size for path in data_files(place.fetch(f"{tarn.warehouse}/t")))
    assert len(sizes) > 4 and sizes[1] > 250000 and sizes[-1] < 750000


def test_bloom_filters_are_written_on_request(tarn, place):
    properties = "TBLPROPERTIES ('tarn.bloomFilterColumns' = 'b')"
    tarn.run("sql", f"CREATE TABLE t {properties} AS SELECT id AS a, id AS b FROM range(100)")
    [path] = data_files(place.fetch(f"{tarn.warehouse}/t"))
    offsets = duckdb.execute("SELECT bloom_filter_offset IS NOT NULL FROM parquet_metadata(?)", [str(path)])
    assert offsets.fetchall() == [(False,), (True,)]


def test_a_failed_write_leaves_no_file(tarn, place):
    tarn.run("sql", "CREATE TABLE t (id BIGINT, part BIGINT) PARTITIONED BY (part)")
    done = tarn.attempt("sql", "INSERT INTO t SELECT id DIV (1500000 - id), id % 2 FROM range(1500001)")
    assert done.returncode == 1 and "DIVIDE_BY_ZERO" in done.stderr
    assert [path.name for path in place.fetch(f"{tarn.warehouse}/t").iterdir()] == ["_delta_log"]


def test_inspect_and_verify_a_file(tarn, library, tmp_path):
    path = tmp_path / "file.parquet"
    library.write(
        pa.table({"n": [3, None, 1], "word": ["b", "a", "c"]}), path, codec="zstd", row_group_rows=2
    )
    chunks = tarn.rows("inspect", path)
    metadata = pq.read_metadata(path)
    assert len(chunks) == 4
    for chunk in chunks:
        column = metadata.row_group(chunk["row_group"]).column(["n", "word"].index(chunk["column"]))
        statistics = column.statistics
        assert (chunk["bytes"], chunk["codec"]) == (column.total_compressed_size, column.compression)
        assert (chunk["min"], chunk["max"], chunk["nulls"]) == (
            str(statistics.min),
            str(statistics.max),
            statistics.null_count,
        )

    assert tarn.rows("verify", path)[0]["rows"] == 3
    damaged = bytearray(path.read_bytes())
    damaged[metadata.row_group(1).column(1).data_page_offset + 3] ^= 2
    path.write_bytes(damaged)
    done = tarn.attempt("verify", path)
    assert done.returncode == 1 and "file.parquet" in done.stderr and "word" in done.stderr
