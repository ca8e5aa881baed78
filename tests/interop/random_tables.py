"""Seeded random Arrow tables, and a form in which any reader's values can be compared."""

import math
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

SPARK_TYPES = [
    *(pa.bool_(), pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.float32(), pa.float64()),
    *(pa.decimal128(5, 2), pa.decimal128(18, 4), pa.decimal128(22, 0), pa.decimal128(38, 10)),
    *(pa.string(), pa.string(), pa.binary(), pa.date32(), pa.timestamp("us", "UTC"), pa.timestamp("us")),
]
FILE_TYPES = [*SPARK_TYPES, pa.timestamp("ns"), pa.timestamp("ns", "UTC")]
ODD_FLOATS = [0.0, -0.0, math.nan, math.inf, -math.inf]
ODD_TEXT = "az09 ,'\"\\\n\x7fé߿€\U0001f600"
YEAR_1, YEAR_9999 = -719162, 2932896
MICROS_PER_DAY = 86400 * 10**6


def random_type(rng, flat_types, depth=0):
    kind = rng.random() if depth < 3 else 1
    if kind < 0.12:
        return pa.list_(random_type(rng, flat_types, depth + 1))
    if kind < 0.2:
        return pa.map_(rng.choice([pa.string(), pa.int32()]), random_type(rng, flat_types, depth + 1))
    if kind < 0.3:
        return pa.struct(
            [(f"f{i}", random_type(rng, flat_types, depth + 1)) for i in range(rng.randint(1, 3))]
        )
    return rng.choice(flat_types)


def _limits(type_):
    if pa.types.is_decimal(type_):
        return 1 - 10**type_.precision, 10**type_.precision - 1
    if pa.types.is_date(type_):
        return YEAR_1, YEAR_9999
    if pa.types.is_timestamp(type_):
        return (
            (-(2**62), 2**62) if type_.unit == "ns" else (YEAR_1 * MICROS_PER_DAY, YEAR_9999 * MICROS_PER_DAY)
        )
    return (
        (0, 1)
        if pa.types.is_boolean(type_)
        else (-(2 ** (type_.bit_width - 1)), 2 ** (type_.bit_width - 1) - 1)
    )


def _value_maker(rng, type_):
    """Each column gets a character of its own, so that every encoding has its turn."""
    if pa.types.is_floating(type_):
        odd_share = rng.choice([0, 0.05])
        return lambda: rng.choice(ODD_FLOATS) if rng.random() < odd_share else rng.uniform(-1e6, 1e6)
    if pa.types.is_string(type_) or pa.types.is_binary(type_):
        longest, prefix = rng.choice([3, 20, 150]), rng.choice(["", "https://example.org/"])
        if pa.types.is_binary(type_):
            return lambda: bytes(rng.choices([0, 1, 128, 255, 255], k=rng.randint(0, longest)))
        return lambda: prefix + "".join(rng.choices(ODD_TEXT, k=rng.randint(0, longest)))

    low, high = _limits(type_)
    last, step = rng.randint(low, high), rng.choice([3, 1000, None])

    def make():
        nonlocal last
        if step:
            last = low + (last - low + rng.randint(0, step)) % (high - low + 1)
        else:
            last = rng.choice([low, high]) if rng.random() < 0.05 else rng.randint(low, high)
        if pa.types.is_decimal(type_):
            return Decimal(f"{last}E-{type_.scale}")
        return bool(last) if pa.types.is_boolean(type_) else last

    return make


def _flat_values(rng, type_, count):
    make = _value_maker(rng, type_)
    pool = [make() for _ in range(rng.choice([1, 5, 300]))]
    pooled_until = rng.choice([0, count // 2, count])
    run, values = rng.choice([1, 1, 60]), []
    while len(values) < count:
        values += [rng.choice(pool) if len(values) < pooled_until else make()] * rng.randint(1, run)
    return values[:count]


def random_array(rng, type_, count):
    null_share = rng.choice([0, 0, 0.1, 0.1, 0.9, 1])
    nulls = [rng.random() < null_share for _ in range(count)]
    mask = pa.array(nulls, pa.bool_())
    if pa.types.is_struct(type_):
        children = [random_array(rng, field.type, count) for field in type_]
        return pa.StructArray.from_arrays(children, fields=list(type_), mask=mask)
    if not pa.types.is_nested(type_):
        values = _flat_values(rng, type_, count)
        return pa.array([None if null else value for null, value in zip(nulls, values, strict=True)], type_)

    lengths, offsets = [0 if null else rng.randint(0, 3) for null in nulls], [0]
    for length in lengths:
        offsets.append(offsets[-1] + length)
    if pa.types.is_list(type_):
        return pa.ListArray.from_arrays(offsets, random_array(rng, type_.value_type, offsets[-1]), mask=mask)
    keys = pa.array([key for length in lengths for key in range(length)], pa.int32()).cast(type_.key_type)
    return pa.MapArray.from_arrays(offsets, keys, random_array(rng, type_.item_type, offsets[-1]), mask=mask)


def random_table(seed, flat_types=FILE_TYPES):
    """Its first column, `id`, numbers the rows."""
    rng = random.Random(seed)
    rows = rng.choice([1, 9, 300, 5000, 5000, 20000])
    columns = {
        f"c{i}": random_array(rng, random_type(rng, flat_types), rows) for i in range(rng.randint(2, 6))
    }
    return pa.table({"id": pa.array(range(rows), pa.int64()), **columns})


def _entries(array):
    """Polars has no maps, and gives lists of structs."""
    if pa.types.is_map(array.type):
        return array.cast(pa.list_(pa.struct([array.type.key_field, array.type.item_field])))
    return array


def plain_values(array):
    """Python values that are equal only for the same data: floats by their digits, times as integers."""
    array = _entries(array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array)
    valid = array.is_valid().to_pylist()
    if pa.types.is_struct(array.type):
        fields = zip(*map(plain_values, array.flatten()), strict=True)
        return [row if is_valid else None for is_valid, row in zip(valid, fields, strict=True)]
    if pa.types.is_nested(array.type):
        items = iter(plain_values(array.flatten()))
        return [
            None if n is None else [next(items) for _ in range(n)] for n in array.value_lengths().to_pylist()
        ]
    if pa.types.is_temporal(array.type):
        array = array.view(pa.int32() if array.type.bit_width == 32 else pa.int64())
    return list(map(repr, array.to_pylist())) if pa.types.is_floating(array.type) else array.to_pylist()


def assert_same_values(actual, expected, reader="", order=None):
    assert actual.column_names == expected.column_names, reader
    assert actual.num_rows == expected.num_rows, reader
    for name in expected.column_names:
        got = plain_values(actual[name])
        for row, wanted in enumerate(plain_values(expected[name])):
            assert got[order[row] if order else row] == wanted, f"{reader}: row {row} of {name}"


def assert_same_rows(actual, expected, reader=""):
    """The actual rows may be in any order."""
    assert_same_values(actual, expected, reader, pc.sort_indices(actual["id"]).to_pylist())
