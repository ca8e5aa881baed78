"""Flipped bits, and the ways back in docs/tables.md. TARN_FLIPS sets the number of flips."""

import ctypes
import json
import os
import random
import re
from collections import Counter
from ctypes import byref

import pyarrow.parquet as pq
import pytest
from tarndb import _abi

TARGETS = {
    "pages": "t/p=*/*",
    "indexes": "t/p=*/*",
    "footer": "t/p=*/*",
    "change file": "t/_change_data/*/*",
    "deletion vector": "t/deletion_vector_*",
    "commit": "t/_delta_log/*.json",
    "checkpoint": "t/_delta_log/*.checkpoint.parquet",
    "catalog": "_tarn_catalog/*.json",
}
FLIPS = int(os.environ.get("TARN_FLIPS", "400")) // len(TARGETS)
TABLE = """
CREATE TABLE t PARTITIONED BY (p) TBLPROPERTIES (
  'delta.enableDeletionVectors' = 'true', 'delta.enableChangeDataFeed' = 'true',
  'delta.checkpointInterval' = '2', 'tarn.bloomFilterColumns' = 'id')
AS SELECT id, concat('v', id % 7) AS text, id % 2 AS p FROM range(200);
DELETE FROM t WHERE id % 10 = 3;
INSERT INTO t VALUES (200, 'v4', 0);
DELETE FROM t WHERE id = 51
"""
FIRST = [{"id": n, "text": f"v{n % 7}", "p": n % 2} for n in range(200)]
LATEST = [row for row in FIRST if row["id"] % 10 != 3 and row["id"] != 51] + [
    {"id": 200, "text": "v4", "p": 0}
]
ALL_ROWS = "SELECT * FROM t ORDER BY id"
ANSWERS = {
    ALL_ROWS: LATEST,
    "SELECT * FROM t WHERE id IN (42, 43, 77) ORDER BY id": [FIRST[42], FIRST[77]],
    "SELECT count(*) AS n, max(id) AS last FROM t": [{"n": len(LATEST), "last": 200}],
    "SELECT id FROM table_changes('t', 3)": [{"id": 51}],
    "SELECT * FROM t VERSION AS OF 0 ORDER BY id": FIRST,
}


def flip(path, bit):
    with path.open("r+b") as file:
        (byte,) = os.pread(file.fileno(), 1, bit // 8)
        os.pwrite(file.fileno(), bytes([byte ^ 1 << bit % 8]), bit // 8)


ROWS_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
JSON_LINES = 3


def attempt(tarn, function, *arguments):
    """The rows and the error message of a call of libtarn in a new session: quicker than a process."""
    library, session, error, rows = _abi.library(), ctypes.c_void_p(), _abi.Error(), []

    @ROWS_CALLBACK
    def take_rows(_, result, problem):
        text, size = ctypes.c_void_p(), ctypes.c_size_t()
        result, problem = ctypes.c_void_p(result), ctypes.c_void_p(problem)
        status = library.tarn_result_render(result, JSON_LINES, byref(text), byref(size), problem)
        rows.extend(ctypes.string_at(text, size.value).splitlines())
        return status

    quiet = _abi.Pair(b"tarn.profile.enabled", b"false")
    options = _abi.SessionOptions(bytes(tarn.warehouse), None, 1, 0, 0, ctypes.pointer(quiet), 1)
    receiver = _abi.Receiver(rows=ctypes.cast(take_rows, ctypes.c_void_p))
    assert library.tarn_session_open(byref(options), byref(session), byref(error)) == 0
    status = getattr(library, function)(session, *arguments, byref(receiver), byref(error))
    library.tarn_session_close(session)
    return [json.loads(row) for row in rows], error.message.decode(errors="replace") if status else ""


def check_damage(tarn, path, bit, answers):
    """Gives the number of queries that were refused."""
    flip(path, bit)
    refused, place = 0, f"bit {bit} of {path}"
    for query, expected in answers.items():
        rows, message = attempt(tarn, "tarn_sql", query.encode(), len(query), None)
        assert path.name in message if message else rows == expected, (place, message)
        refused += bool(message)
    assert path.name in attempt(tarn, "tarn_verify", b"t")[1], place
    flip(path, bit)
    return refused


def byte_range(path, target):
    """In a data file, the page index and the Bloom filters lie between the pages and the footer."""
    size = path.stat().st_size
    if target not in ("pages", "indexes", "footer"):
        return 0, size
    metadata = pq.read_metadata(path)
    last = metadata.row_group(metadata.num_row_groups - 1).column(metadata.num_columns - 1)
    indexes = (last.dictionary_page_offset or last.data_page_offset) + last.total_compressed_size
    footer = size - 8 - metadata.serialized_size
    return {"pages": (0, indexes), "indexes": (indexes, footer), "footer": (footer, size)}[target]


@pytest.mark.parametrize("target", TARGETS)
def test_a_flipped_bit_changes_no_answer_and_verify_finds_it(tarn, target):
    tarn.sql(TABLE)
    chance, tally = random.Random(target), Counter()
    paths = sorted(tarn.warehouse.glob(TARGETS[target]), key=lambda path: (path.stat().st_size, path))
    for _ in range(FLIPS):
        path = chance.choice(paths)
        start, end = byte_range(path, target)
        refused = check_damage(tarn, path, chance.randrange(8 * start, 8 * end), ANSWERS)
        tally.update(refused=refused, right=len(ANSWERS) - refused)
    tarn.run("verify", "t")
    print(f"\n{FLIPS} flips in {target}: {tally['right']} right answers, {tally['refused']} refusals")


def test_damage_to_the_pointer_to_a_checkpoint_is_passed_over(tarn):
    tarn.sql(TABLE)
    path = tarn.warehouse / "t/_delta_log/_last_checkpoint"
    for byte in range(path.stat().st_size):
        flip(path, 8 * byte + byte % 3)
        assert tarn.sql(ALL_ROWS) == LATEST
        flip(path, 8 * byte + byte % 3)


def test_damage_to_the_checksums_own_name_is_found(tarn):
    tarn.sql(TABLE)
    for byte in range(len('{"commitInfo":{"tarnChecksum":"')):
        check_damage(tarn, tarn.warehouse / f"t/_delta_log/{3:020}.json", 8 * byte, {})


def test_a_damaged_checkpoint_is_named_once_its_commits_are_gone(tarn):
    tarn.sql(TABLE)
    log = tarn.warehouse / "t/_delta_log"
    for version in 0, 1:
        (log / f"{version:020}.json").unlink()
    path = log / f"{2:020}.checkpoint.parquet"
    chance = random.Random(1)
    for _ in range(20):
        check_damage(tarn, path, chance.randrange(8 * path.stat().st_size), {ALL_ROWS: LATEST})


def test_a_damaged_summary_of_the_catalog_is_passed_over(tarn):
    tarn.sql("".join(f"CREATE OR REPLACE VIEW v AS SELECT {n} AS n;" for n in range(64)))
    summary = tarn.warehouse / "_tarn_catalog/summary.json"
    flip(summary, 8 * (summary.read_text().index('"format":1') + len('"format":')) + 1)
    assert tarn.sql("SELECT * FROM v") == [{"n": 63}]


def test_a_table_goes_on_without_a_damaged_data_file(tarn):
    tarn.sql(TABLE)
    table = tarn.warehouse / "t"
    (path,) = table.glob("p=1/*")
    flip(path, 400)
    done = tarn.attempt("verify", "t")
    assert done.returncode == 1 and path.name in done.stdout
    last = (table / f"_delta_log/{3:020}.json").read_text()
    (line,) = re.findall(r'^\{"add":.*', last, re.MULTILINE)
    (table / f"_delta_log/{4:020}.json").write_text(line.replace('"add"', '"remove"', 1))
    path.unlink()
    tarn.run("verify", "t")
    assert tarn.sql(ALL_ROWS) == [row for row in LATEST if row["p"] == 0]


def test_a_checkpoint_takes_the_place_of_a_damaged_commit(tarn):
    tarn.sql(TABLE)
    for version in range(3):
        (tarn.warehouse / f"t/_delta_log/{version:020}.json").unlink()
    tarn.run("verify", "t")
    assert tarn.sql(ALL_ROWS) == LATEST


def test_tables_are_named_again_after_the_catalog_is_lost(tarn):
    tarn.sql(TABLE)
    (tarn.warehouse / "_tarn_catalog").rename(tarn.folder / "damaged")
    assert tarn.sql(f"CREATE TABLE t LOCATION 'warehouse/t'; {ALL_ROWS}") == LATEST


def test_a_table_goes_back_to_before_a_damaged_commit(tarn):
    tarn.sql(TABLE)
    log = tarn.warehouse / "t/_delta_log"
    flip(log / f"{1:020}.json", 900)
    for path in [*log.glob("*[1-3].*"), log / "_last_checkpoint"]:
        path.unlink()
    tarn.run("verify", "t")
    assert tarn.sql(ALL_ROWS) == FIRST
