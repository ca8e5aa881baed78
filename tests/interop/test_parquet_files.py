"""libtarn-format and the other Parquet libraries read each other's files, value for value."""

import datetime
import random
from decimal import Decimal

import duckdb
import polars
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from bench.libtarn_format import TarnError
from random_tables import SPARK_TYPES, assert_same_values, random_table

CODECS = ["snappy", "zstd", "gzip", "brotli", "lz4", "none"]


def random_settings(seed):
    rng = random.Random(seed)
    return {
        "codec": CODECS[seed % len(CODECS)],
        "threads": rng.choice([1, 3]),
        "no_simd": rng.random() < 0.3,
        "row_group_rows": rng.choice([0, 0, 3000]),
        "page_rows": rng.choice([0, 0, 700]),
        "page_bytes": rng.choice([0, 0, 4000]),
        "plain_encodings": rng.random() < 0.2,
        "pages_v2": rng.random() < 0.3,
    }


@pytest.mark.parametrize("seed", range(48))
def test_peers_read_tarns_files(library, tmp_path, seed):
    table, path = random_table(seed, SPARK_TYPES), tmp_path / "tarn.parquet"
    library.write(table, path, bloom_columns=["id"], **random_settings(seed))
    by_pyarrow = pq.read_table(path, page_checksum_verification=True)
    assert by_pyarrow.schema.types == table.schema.types
    assert_same_values(by_pyarrow, table, "pyarrow")
    assert_same_values(duckdb.read_parquet(str(path)).to_arrow_table(), table, "DuckDB")
    assert_same_values(polars.read_parquet(path).to_arrow(), table, "Polars")
    assert_same_values(library.read(path, threads=3), table, "Tarn")


WRITERS = {
    "pyarrow": lambda table, path: pq.write_table(table, path, row_group_size=3000, write_page_index=True),
    "pyarrow v2": lambda table, path: pq.write_table(
        table, path, data_page_version="2.0", use_dictionary=False
    ),
    "DuckDB": lambda table, path: duckdb.from_arrow(table).write_parquet(str(path)),
    "Polars": lambda table, path: polars.DataFrame(table).write_parquet(path),
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("seed", range(100, 108))
def test_tarn_reads_peers_files(library, tmp_path, writer, seed):
    path = tmp_path / "peer.parquet"
    WRITERS[writer](random_table(seed), path)
    actual = library.read(path, threads=2)
    actual.validate(full=True)
    assert_same_values(actual, pq.read_table(path))


@pytest.mark.parametrize("seed", range(200, 212))
def test_statistics_bound_the_values(library, tmp_path, seed):
    table, path = random_table(seed, SPARK_TYPES), tmp_path / "tarn.parquet"
    flat = table.select([field.name for field in table.schema if not pa.types.is_nested(field.type)])
    library.write(flat, path, row_group_rows=2500)
    file = pq.ParquetFile(path)
    for group in range(file.num_row_groups):
        for index, column in enumerate(file.read_row_group(group).columns):
            statistics = file.metadata.row_group(group).column(index).statistics
            assert statistics.null_count == column.null_count
            values = column.drop_null().to_pylist()
            if any(value != value for value in values):
                assert not statistics.has_min_max
            elif values and (statistics.has_min_max or not pa.types.is_binary(column.type)):
                assert statistics.min <= min(values) and statistics.max >= max(values)
                if not any(isinstance(value, str | bytes) and len(value) > 16 for value in values):
                    assert (statistics.min, statistics.max) == (min(values), max(values))


def test_bounds_of_text_are_exact_as_its_shared_prefix_shrinks(library, tmp_path):
    rng, prefix, path = random.Random(1), "https://example.com/some/page/", tmp_path / "tarn.parquet"
    texts = [
        prefix[: len(prefix) - row // 1000 * rng.randrange(2)]
        + "".join(rng.choices("aé", k=rng.randrange(4)))
        for row in range(30000)
    ]
    library.write(pa.table({"text": texts}), path, row_group_rows=6000, page_rows=500)
    metadata = pq.read_metadata(path)
    for group in range(5):
        statistics, values = metadata.row_group(group).column(0).statistics, texts[group * 6000 :][:6000]
        assert (statistics.min, statistics.max) == (min(values), max(values))
    for text in sorted(set(texts)):
        assert len(library.read(path, filters=[("text", "=", text)])) == texts.count(text)


def test_duckdb_finds_every_key_in_the_bloom_filters(library, tmp_path):
    keys = range(0, 4000, 2)
    table = pa.table(
        {"small": pa.array(keys, pa.int16()), "big": keys, "text": [f"key {key}" for key in keys]}
    )
    path = tmp_path / "bloom.parquet"
    library.write(table, path, bloom_columns=table.column_names)

    def excludes(column, key):
        value = f"key {key}" if column == "text" else key
        probe = "SELECT bloom_filter_excludes FROM parquet_bloom_probe(?, ?, ?)"
        return duckdb.execute(probe, [str(path), column, value]).fetchall()[0][0]

    for column in table.column_names:
        assert not any(excludes(column, key) for key in keys[::50])
        assert sum(excludes(column, key + 1) for key in keys[::50]) >= 36


def test_filters_give_exactly_the_matching_rows(library, tmp_path):
    rng, rows = random.Random(1), 30000
    days = [datetime.date(2026, 1, 1) + datetime.timedelta(row // 100) for row in range(rows)]
    cents = [rng.choice([None, Decimal(rng.randint(0, 5000)) / 100]) for _ in range(rows)]
    places = [
        rng.choice([None, {"city": rng.choice([None, "Oslo", "Osaka", "Lima"]), "zip": 1}])
        for _ in range(rows)
    ]
    table = pa.table({"day": days, "price": pa.array(cents, pa.decimal128(9, 2)), "place": places})
    path = tmp_path / "sales.parquet"
    library.write(table, path, row_group_rows=7000, page_rows=1000)
    city = pc.field("place", "city")
    for filters, expression in [
        ([("day", "=", "2026-04-01")], pc.field("day") == datetime.date(2026, 4, 1)),
        ([("price", "is null", None)], pc.field("price").is_null()),
        (
            [("place.city", "starts with", "Os"), ("price", ">", "19.99")],
            pc.starts_with(city, "Os") & (pc.field("price") > Decimal("19.99")),
        ),
        ([("place.city", "!=", "Lima")], city != "Lima"),
    ]:
        assert_same_values(library.read(path, filters=filters, threads=2), table.filter(expression))
    with pytest.raises(TarnError, match="decimal"):
        library.read(path, filters=[("price", ">", "19.995")])


LAYOUTS = [
    (pa.array([1, None, 2**64 - 1], pa.uint64()), pa.decimal128(20, 0)),
    (pa.array([1, None, 255], pa.uint8()), pa.int16()),
    (pa.array([1.5, None, -2], pa.float16()), pa.float32()),
    (pa.array(["a", None, "a string that is not inlined"], pa.string_view()), pa.string()),
    (pa.array(["a", None, "a string that is not inlined"], pa.large_string()), pa.string()),
    (pa.array([b"abc", None, b"def"], pa.binary(3)), pa.binary()),
    (pa.array(["x", None, "x"]).dictionary_encode(), pa.string()),
    (pa.array([Decimal("1.5"), None, Decimal("-2.5")], pa.decimal256(20, 1)), pa.decimal128(20, 1)),
    (pa.array([Decimal("1.5"), None, Decimal("-2.5")], pa.decimal32(4, 1)), pa.decimal128(4, 1)),
    (pa.array([1, None, -5], pa.timestamp("s", "Europe/Oslo")), pa.timestamp("us", "UTC")),
    (pa.array([1, None, -5], pa.timestamp("ns")), pa.timestamp("ns")),
    (pa.array([1, None, 86399], pa.time32("s")), pa.time64("ns")),
    (pa.array([0, None, -86400000], pa.date64()), pa.date32()),
    (pa.array([[1, 2], None, [3, None]], pa.list_(pa.int32(), 2)), pa.list_(pa.int32())),
    (pa.array([[1], None, []], pa.large_list(pa.int32())), pa.list_(pa.int32())),
    (
        pa.ListViewArray.from_arrays([2, 0, 0], [1, 3, 0], pa.array([1, 2, 3], pa.int32())),
        pa.list_(pa.int32()),
    ),
    (pa.nulls(3), pa.null()),
]


@pytest.mark.parametrize(("array", "stored_type"), LAYOUTS, ids=[str(array.type) for array, _ in LAYOUTS])
def test_arrow_layouts_are_converted(library, tmp_path, array, stored_type):
    path = tmp_path / "layout.parquet"
    library.write(pa.table({"c": pa.chunked_array([array, array[1:]])}), path)
    stored = pq.read_table(path)["c"]
    assert stored.type == stored_type
    assert stored.to_pylist() == array.to_pylist() + array[1:].to_pylist()


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (pa.array([2**62], pa.timestamp("s")), "out of the range"),
        (pa.array([Decimal(1)], pa.decimal256(50, 0)), "not supported"),
        (pa.array([1], pa.duration("us")), "cast it"),
    ],
)
def test_what_cannot_be_stored_is_refused_and_leaves_no_file(library, tmp_path, array, message):
    with pytest.raises(TarnError, match=message):
        library.write(pa.table({"c": array}), tmp_path / "refused.parquet")
    assert not list(tmp_path.iterdir())


def test_a_table_without_rows_keeps_its_schema(library, tmp_path):
    table, path = random_table(3).slice(0, 0), tmp_path / "empty.parquet"
    library.write(table, path)
    assert pq.read_table(path).schema.types == library.read(path).schema.types == table.schema.types


@pytest.mark.parametrize("writer", ["pyarrow", "Tarn"])
def test_columns_are_found_in_a_wide_file(library, tmp_path, writer):
    rng, path = random.Random(5), tmp_path / "wide.parquet"
    makers = [rng.random, rng.random, lambda: rng.getrandbits(20), lambda: "x" * rng.choice([1] * 50 + [90])]
    table = pa.table({f"c{i}": [makers[i % 4]() for _ in range(40)] for i in range(600)})
    if writer == "Tarn":
        library.write(table, path, row_group_rows=4)
    else:
        pq.write_table(table, path, row_group_size=4)
    assert pq.read_metadata(path).serialized_size > 300000
    assert_same_values(library.read(path), table)
