"""Table maintenance, opening and commits, beside deltalake. Both work on copies of the same tables."""

import json
import os
import shutil
import statistics
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq

from bench.harness import Bench, Contender, Rows
from bench.inputs import connect_duckdb

Change = Callable[[deltalake.DeltaTable], object]

ROWS = 6_000_000
SMALL_FILES = 2_000
COMMITS = 500
LONG_LOG = 10_000
USE_VECTORS = "ALTER TABLE {t} SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')"
DIGEST = "SELECT count(*), sum(id), sum(user_id), sum(cents), min(url), max(country) FROM t"


def events(bench: Bench, keys: str, salt: int = 0) -> pa.Table:
    """Click events, for the ids that the relation `keys` gives."""
    query = f"""
        SELECT id, (hash(id, 1) % 100000)::BIGINT AS user_id, (hash(id, 2, {salt}) % 50000)::BIGINT AS cents,
            'c' || hash(id, 3) % 40 AS country, 'https://example.com/page/' || hash(id, 4) % 20000 AS url,
            DATE '2026-01-01' + (id // 100000)::INT AS day
        FROM {keys} AS keys(id)"""
    return connect_duckdb(bench).sql(query).to_arrow_table()


def kept(bench: Bench, name: str, write: Callable[[Path], None]) -> Path:
    """An input table, made on first use."""
    folder = bench.data / "table" / name
    if not folder.exists():
        write(bench.scratch / name)
        folder.parent.mkdir(exist_ok=True)
        (bench.scratch / name).rename(folder)
    return folder


def event_table(bench: Bench, files: int) -> Path:
    def write(folder: Path) -> None:
        rows, size = events(bench, f"range({ROWS})"), ROWS // files
        folder.mkdir()
        for number in range(files):
            pq.write_table(rows.slice(number * size, size), folder / f"part-{number:05}.snappy.parquet")
        deltalake.convert_to_deltalake(folder)

    return kept(bench, f"events-{files}", write)


def peer_query(table: Path, query: str) -> Rows:
    found = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(table)).execute(query).read_all()
    return [list(row.values()) for row in pa.table(found).to_pylist()]


def _on_table(table: Path, work: Change) -> Callable[[], object]:
    return lambda: work(deltalake.DeltaTable(table))


def compare_change(bench: Bench, case: str, source: Path, script: str, peer: Change, setup: str = "") -> None:
    """Times a change to a fresh copy of `source`, called {t}. Tarn's copy has first had `setup` run on it."""
    table, script_file = bench.scratch / "t", bench.scratch / "script.sql"
    script_file.write_text(script.replace("{t}", f"delta.`{table}`"))

    def prepare(statement: str = "") -> None:
        shutil.rmtree(table, ignore_errors=True)
        shutil.copytree(source, table, copy_function=os.link)
        if statement:
            bench.tarn("sql", statement.replace("{t}", f"delta.`{table}`"))
        os.sync()

    def answer(_: object) -> Rows:
        return peer_query(table, DIGEST)

    anew = partial(_on_table, table, peer)
    bench.compare(
        case,
        Contender("Tarn", lambda: bench.tarn("sql", "-f", script_file), answer, partial(prepare, setup)),
        Contender("deltalake", anew(), answer, prepare, anew),
    )


def _peer_compacts(table: deltalake.DeltaTable) -> object:
    return table.optimize.compact()


def compact(bench: Bench) -> None:
    source = event_table(bench, SMALL_FILES)
    compare_change(bench, "compact 2,000 files", source, "OPTIMIZE {t}", _peer_compacts)


def _peer_z_orders(table: deltalake.DeltaTable) -> object:
    return table.optimize.z_order(["user_id", "cents"])


def z_order(bench: Bench) -> None:
    script = "OPTIMIZE {t} ZORDER BY (user_id, cents)"
    compare_change(bench, "Z-order", event_table(bench, 12), script, _peer_z_orders)


def _peer_merges(changes: Path, table: deltalake.DeltaTable) -> object:
    merger = table.merge(pq.read_table(changes), "t.id = s.id", source_alias="s", target_alias="t")
    return merger.when_matched_update_all().when_not_matched_insert_all().execute()


def merge(bench: Bench, case: str, setup: str = "") -> None:
    """The changed rows are spread over all files, and a tenth of them are new. deltalake always rewrites."""
    changes = bench.scratch / "changes.parquet"
    pq.write_table(events(bench, f"range(0, {ROWS * 10 // 9}, 111)", salt=1), changes)
    script = (
        f"MERGE INTO {{t}} t USING parquet.`{changes}` s ON t.id = s.id "
        "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    )
    compare_change(bench, case, event_table(bench, 12), script, partial(_peer_merges, changes), setup)


def listed_table(bench: Bench, files: int) -> Path:
    """A checkpointed log of 1,000 partitions. Its data files are not there, since nothing reads them."""

    def write(folder: Path) -> None:
        rows = events(bench, "range(1)").append_column("p", pa.array([0], pa.int32()))
        deltalake.DeltaTable.create(folder, rows.schema, partition_by=["p"])
        with (folder / "_delta_log" / f"{1:020}.json").open("w") as log:
            for number in range(files):
                low = {
                    "id": number * 10,
                    "user_id": number % 97,
                    "cents": 1,
                    "country": "c0",
                    "day": "2026-01-01",
                }
                low["url"] = f"https://example.com/page/{number % 997}"
                high = low | {"id": number * 10 + 9, "user_id": 99000 + number % 89, "country": "c9"}
                stats = {
                    "numRecords": 10,
                    "minValues": low,
                    "maxValues": high,
                    "nullCount": dict.fromkeys(low, 0),
                }
                add = {
                    "path": f"p={number % 1000}/part-00000-{uuid.uuid4()}-c000.snappy.parquet",
                    "partitionValues": {"p": str(number % 1000)},
                    "size": 2000,
                    "modificationTime": 1,
                    "dataChange": True,
                    "stats": json.dumps(stats, separators=(",", ":")),
                }
                print(json.dumps({"add": add}, separators=(",", ":")), file=log)
        deltalake.DeltaTable(folder).create_checkpoint()

    return kept(bench, f"listed-{files}", write)


def _peer_prunes(table: deltalake.DeltaTable) -> object:
    return table.file_uris([("p", "=", "7")])


def compare_open(bench: Bench, case: str, files: int) -> None:
    table = listed_table(bench, files)
    query = f"SELECT count(*) / 10 FROM delta.`{table}` WHERE p = 7"
    anew = partial(_on_table, table, _peer_prunes)
    bench.compare(
        case,
        Contender("Tarn", lambda: bench.tarn("sql", query), lambda done: [[float(done.output.split()[-1])]]),
        Contender("deltalake", anew(), lambda paths: [[len(paths)]], anew=anew),
    )


def insert(number: int) -> str:
    return f"INSERT INTO {{t}} VALUES ({number}, 1, 2, 'c', 'u', DATE '2026-01-01');\n"


def empty_table(bench: Bench) -> Path:
    def write(folder: Path) -> None:
        deltalake.DeltaTable.create(folder, events(bench, "range(1)").schema)

    return kept(bench, "empty", write)


def _peer_appends(rows: pa.Table, table: deltalake.DeltaTable) -> None:
    for number in range(len(rows)):
        deltalake.write_deltalake(table, rows.slice(number, 1), mode="append")


def commits(bench: Bench) -> None:
    query = f"SELECT range, 1::BIGINT, 2::BIGINT, 'c', 'u', DATE '2026-01-01' FROM range({COMMITS})"
    rows = pa.table(connect_duckdb(bench).sql(query).to_arrow_table())
    rows = rows.rename_columns(events(bench, "range(1)").column_names)

    script = "".join(map(insert, range(COMMITS)))
    compare_change(
        bench, f"{COMMITS} one-row commits", empty_table(bench), script, partial(_peer_appends, rows)
    )


def long_log(bench: Bench) -> None:
    """Tarn alone: the time between commits, as their files record it, early and late in one session."""
    table, script = bench.scratch / "long", bench.scratch / "long.sql"
    shutil.copytree(empty_table(bench), table)
    script.write_text("".join(map(insert, range(LONG_LOG))).replace("{t}", f"delta.`{table}`"))
    bench.tarn("sql", "-f", script)

    def cost(last: int) -> float:
        first, final = (table / "_delta_log" / f"{version:020}.json" for version in (last - 98, last))
        return (final.stat().st_mtime - first.stat().st_mtime) / 98 * 1000

    early = statistics.median(cost(last) for last in (100, 200, 300))
    late = statistics.median(cost(LONG_LOG - before) for before in (0, 100, 200))
    print(f"checkpoints aside, commit 100 takes {early:.2f} ms and commit {LONG_LOG:,} {late:.2f} ms")


CASES: dict[str, Callable[[Bench], None]] = {
    "compact": compact,
    "zorder": z_order,
    "merge": lambda bench: merge(bench, "MERGE of 1%, rewriting"),
    "vectors": lambda bench: merge(bench, "MERGE of 1%, deletion vectors", USE_VECTORS),
    "open": lambda bench: compare_open(bench, "open 100,000 files", 100_000),
    "million": lambda bench: compare_open(bench, "open a million files", 1_000_000),
    "commits": commits,
    "log": long_log,
}


def run(bench: Bench) -> None:
    for name, case in CASES.items():
        if bench.wants(name):
            case(bench)
