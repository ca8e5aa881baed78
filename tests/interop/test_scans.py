"""Queries on other writers' Parquet files: filters, encodings, folders and schemas."""

import datetime
import random
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from random_tables import SPARK_TYPES, assert_same_values, random_table


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def failure(tarn, query):
    done = tarn.attempt("sql", query)
    assert done.returncode == 1, done.stdout
    return done.stderr


def encodings_for(rng, table, path):
    choices = {
        "BOOLEAN": ["PLAIN", "RLE"],
        "INT32": ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
        "INT64": ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
        "BYTE_ARRAY": ["DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"],
        "FIXED_LEN_BYTE_ARRAY": ["DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"],
    }
    pq.write_table(table.slice(0, 0), path)
    leaves = pq.ParquetFile(path).schema
    return {leaf.path: rng.choice(choices.get(leaf.physical_type, ["BYTE_STREAM_SPLIT"])) for leaf in leaves}


@pytest.mark.parametrize("seed", range(300, 316))
def test_filtered_rows_come_whole_from_any_encoding(tarn, tmp_path, seed):
    rng, table = random.Random(seed), random_table(seed, SPARK_TYPES)
    path, result = tmp_path / "in.parquet", tmp_path / "out.parquet"
    pq.write_table(
        table,
        path,
        row_group_size=rng.choice([3000, 50000]),
        data_page_size=rng.choice([200, 5000]),
        write_batch_size=rng.choice([7, 500]),
        data_page_version=rng.choice(["1.0", "2.0"]),
        compression=rng.choice(["none", "snappy", "gzip", "lz4", "brotli", "zstd"]),
        write_page_index=rng.random() < 0.6,
        write_page_checksum=True,
        dictionary_pagesize_limit=rng.choice([500, 1 << 20]),
        use_dictionary=seed % 2 == 0,
        column_encoding=encodings_for(rng, table, path) if seed % 2 else None,
    )
    first, step = rng.randrange(table.num_rows), rng.choice([1, 2, 40, 2500])
    query = f"SELECT * FROM parquet.`{path}` WHERE id >= {first} AND (id - {first}) % {step} = 0"
    tarn.run("sql", query, "-o", result, "--conf", f"tarn.cpu.simd={seed % 3 > 0}")
    assert_same_values(pq.read_table(result), table.take(list(range(first, table.num_rows, step))))


def random_condition(rng, depth):
    if depth and rng.random() < 0.7:
        joined = rng.choice([" AND ", " AND ", " OR "]).join(
            random_condition(rng, depth - 1) for _ in range(2)
        )
        return f"{'NOT ' * (rng.random() < 0.2)}({joined})"
    sign, n = rng.choice(["=", "<>", "<", "<=", ">", ">="]), rng.randint(-35, 35)
    return rng.choice(
        [
            f"small {sign} {n}",
            f"{n}.{rng.choice([0, 5])} {sign} small",
            f"small {sign} {n}000000000",
            f"price {sign} {n}.{rng.choice(['25', '255'])}",
            f"price {'NOT ' * (n % 2)}IN ({n}, {n}.25, 1.001{', NULL' * (n % 3 == 0)})",
            f"word {sign} 'w{n}'",
            f"word LIKE 'w{n // 10}_'",
            f"word IS {'NOT ' * (n % 2)}NULL",
            f"word IS {'NOT ' * (n % 2)}DISTINCT FROM 'w{n}'",
            f"place.zip {sign} {n}",
            f"part {sign} {n % 3}",
            f"small {sign} place.zip + part",
            "flag",
        ]
    )


@pytest.mark.parametrize("layout", ["parquet", "delta"])
def test_random_conditions_select_what_duckdb_selects(tarn, tmp_path, layout):
    rng, rows = random.Random(5), 12000

    def drifting(make):
        return [
            None if rng.random() < 0.1 else make(row // 200 - 30 + rng.randint(0, 2)) for row in range(rows)
        ]

    table = pa.table(
        {
            "id": range(rows),
            "small": pa.array(drifting(int), pa.int16()),
            "price": pa.array(drifting(lambda n: n + Decimal("0.25") * (n % 2)), pa.decimal128(9, 2)),
            "word": drifting(lambda n: f"w{n}"),
            "place": drifting(lambda n: {"city": "Oslo", "zip": -n}),
            "flag": drifting(lambda n: n > 10),
            "part": pa.array([row // 4000 for row in range(rows)], pa.int32()),
        }
    )
    pq.write_to_dataset(
        table, tmp_path / "data", ["part"], row_group_size=2500, write_page_index=True, max_rows_per_page=300
    )
    source = "parquet.`data`"
    if layout == "delta":
        tarn.run("sql", f"CREATE TABLE t PARTITIONED BY (part) AS SELECT * FROM {source}")
        source = "t"
    conditions = [random_condition(rng, 2) for _ in range(150)]
    select = "SELECT count(*) AS n, sum(id) AS total FROM {} WHERE {}"
    actual = tarn.sql(";".join(select.format(source, condition) for condition in conditions))
    peer = duckdb.connect()
    peer.from_arrow(table).create("t")
    for condition, row in zip(conditions, actual, strict=True):
        assert (row["n"], row["total"]) == peer.execute(select.format("t", condition)).fetchone(), condition


def test_a_condition_that_can_fail_stays_behind_its_guard(tarn, tmp_path):
    write(tmp_path / "n.parquet", n=[row % 100 for row in range(200000)], m=[1] * 200000)
    assert tarn.sql("SELECT count(*) AS c FROM 'n.parquet' WHERE n + m <> 1 AND 100 / n > 60") == [
        {"c": 2000}
    ]


def test_threads_share_one_long_row_group_and_keep_its_order(tarn, tmp_path):
    rows = 1_200_000
    pq.write_table(pa.table({"n": range(rows)}), tmp_path / "long.parquet", row_group_size=rows)
    found = tarn.sql("SELECT n FROM 'long.parquet' WHERE n % 1000 = 999", "--threads", 3)
    assert [row["n"] for row in found] == list(range(999, rows, 1000))


@pytest.mark.parametrize(
    ("values", "inferred"),
    [
        (["7", "-1"], "int"),
        (["7", "007"], "string"),
        (["1", "12345678901234567890"], "decimal(20,0)"),
        (["1.50", "2.25"], "double"),
        (["1.1", "1.10"], "string"),
        (["2026-01-31", "__HIVE_DEFAULT_PARTITION__"], "date"),
        (["2026-01-31", "2026-01-31 08%3A00%3A00"], "timestamp"),
        (["2026-02-30"], "string"),
    ],
)
def test_partition_types_lose_nothing(tarn, tmp_path, values, inferred):
    for value in values:
        write(tmp_path / f"t/p={value}/0.parquet", x=[1])
    assert tarn.sql("SELECT typeof(p) AS t FROM parquet.`t`") == [{"t": inferred}] * len(values)


def test_a_pruned_partition_is_never_opened(tarn, tmp_path):
    write(tmp_path / "t/day=2026-01-31/0.parquet", x=[1])
    (tmp_path / "t/day=2026-02-01").mkdir()
    (tmp_path / "t/day=2026-02-01/0.parquet").write_text("not Parquet at all")
    assert tarn.sql("SELECT x FROM parquet.`t` WHERE substring(day, 1, 7) = '2026-01'") == [{"x": 1}]
    message = failure(tarn, "SELECT x FROM parquet.`t`")
    assert "not a Parquet file" in message and "day=2026-02-01/0.parquet" in message


def test_globs_and_hidden_files(tarn, tmp_path):
    for number, name in enumerate(
        ["a/1.parquet", "b/2.parquet", "c/3.parquet", "a/_4.parquet", "_d/5.parquet"]
    ):
        write(tmp_path / "t" / name, x=[number + 1])
    for pattern, expected in [
        ("t", [1, 2, 3]),
        ("t/*/[23].parquet", [2, 3]),
        ("t/{c,a,a}", [1, 3]),
        ("t/_d", [5]),
    ]:
        assert [row["x"] for row in tarn.sql(f"SELECT x FROM parquet.`{pattern}`")] == expected
    assert "[PATH_NOT_FOUND]" in failure(tarn, "SELECT * FROM parquet.`t/*/9*`")


def test_files_that_disagree(tarn, tmp_path):
    write(tmp_path / "t/0.parquet", n=pa.array([1], pa.int32()))
    write(tmp_path / "t/1.parquet", N=[2**40], day=[datetime.date(2026, 1, 31)])
    assert "[PARQUET_COLUMN_DATA_TYPE_MISMATCH]" in failure(tarn, "SELECT n FROM parquet.`t`")
    merged = "SET spark.sql.parquet.mergeSchema=true; SELECT * FROM parquet.`t`"
    assert tarn.sql(merged) == [{"n": 1, "day": None}, {"n": 2**40, "day": "2026-01-31"}]
    write(tmp_path / "t/2.parquet", n=["text"])
    assert "[CANNOT_MERGE_SCHEMAS]" in failure(tarn, merged)
    write(tmp_path / "t/p=1/3.parquet", n=[3])
    assert "[CONFLICTING_PARTITION_COLUMN_NAMES]" in failure(tarn, merged)


@pytest.mark.parametrize(("version", "day"), [("2.4.8", "1000-01-01"), ("3.5.0", "1000-01-06")])
def test_old_spark_counted_days_by_the_julian_calendar(tarn, tmp_path, version, day):
    days = pa.table({"day": [datetime.date(1000, 1, 6), datetime.date(2026, 1, 31)]})
    pq.write_table(
        days.replace_schema_metadata({"org.apache.spark.version": version}), tmp_path / "old.parquet"
    )
    assert tarn.sql(f"SELECT day FROM 'old.parquet' WHERE day <= DATE '{day}'") == [{"day": day}]


def test_a_row_group_may_be_larger_than_the_memory_limit(tarn, tmp_path):
    rows, text = 3000, "x" * 40000
    table = pa.table({"s": [f"{row:04}{text}" for row in range(rows)]})
    pq.write_table(table, tmp_path / "big.parquet", use_dictionary=False, write_batch_size=16)
    query = "SELECT sum(length(s)) AS n FROM 'big.parquet'"
    assert tarn.sql(query, "--memory", "48MB", "--threads", 1) == [{"n": rows * (4 + len(text))}]
