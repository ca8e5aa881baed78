"""Input just past each limit of docs/limits.md is refused by name, with little memory and processor time."""

import json
import resource
import struct
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def refusal(tarn, text, *arguments):
    (tarn.folder / "script.sql").write_text(text)
    done = subprocess.run(
        [tarn.program, "sql", "-f", "script.sql", "--memory", "400MB", "--threads", "2", *arguments],
        cwd=tarn.folder,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (30, 30)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1, done.stderr[-300:]
    return done.stderr


def numbered(pattern, count, separator=", "):
    """The pattern for each n from 1, where m is the number before."""
    return separator.join(pattern.format(n=n, m=n - 1) for n in range(1, count + 1))


def views(count, query):
    chain = numbered(f"CREATE TEMP VIEW v{{n}} AS {query};", count, "")
    return f"CREATE TEMP VIEW v0 AS SELECT 1 AS a; {chain} SELECT * FROM v{count}"


WIDE = f"(SELECT {numbered('id AS c{n}', 70)} FROM range(1))"
DOUBLED = f"SELECT id AS a0, {numbered('a{m} + a{m} AS a{n}', 40)} FROM range(1)"
STACKED = "c{n} AS (SELECT a" + " + a" * 50 + " a FROM c{m})"
STATEMENTS = {
    "nesting": ("SELECT " + "(" * 100_000 + "1" + ")" * 100_000, "256"),
    "chain": ("SELECT 1" + " + 1" * 100_000, "2500"),
    "stacked CTEs": (
        f"WITH c0 AS (SELECT 1 a), {numbered(STACKED, 1900)} FROM c1900",
        "5000",
    ),
    "view depth": (views(101, "SELECT a FROM v{m}"), "100"),
    "view uses": (views(40, "SELECT a FROM v{m} UNION ALL SELECT a FROM v{m}"), "10000"),
    "CTEs": (f"WITH {numbered('c{n} AS (SELECT 1)', 2001)} SELECT 1", "2000"),
    "grouping sets": (f"SELECT 1 FROM {WIDE} GROUP BY CUBE ({numbered('c{n}', 40)})", "4096"),
    "grouping keys": (f"SELECT 1 FROM {WIDE} GROUP BY ROLLUP ({numbered('c{n}', 65)})", "64"),
    "within group": (f"SELECT listagg('a') WITHIN GROUP (ORDER BY {numbered('c{n}', 17)}) FROM {WIDE}", "16"),
    "aliases": (f"{DOUBLED} GROUP BY id, a40", "COMPLEX"),
    "recursion": ("WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT sum(n) FROM r", "100"),
    "variables": (
        "SET spark.sql.variable.substitute=false; SET a=${a}${a};"
        "RESET spark.sql.variable.substitute; SELECT ${a}",
        "8",
    ),
    "string": ("SELECT length(repeat('abcd', 1000000000))", "2147483647"),
    "array": ("SELECT size(sequence(1, 3000000000))", "2147483647"),
    "decimal": ("SELECT CAST(1 AS DECIMAL(39, 0))", "38"),
    "type depth": ("SELECT CAST(NULL AS " + "ARRAY<" * 130 + "INT" + " >" * 130 + ")", "128"),
    "regular expression": (f"SELECT '{'a' * 60}!' RLIKE '^(a+)+$'", "REGEX_TOO_COMPLEX"),
    "glob": ("FROM '" + "{a,b}" * 40 + ".csv'", "100000"),
    "name": (f"CREATE TABLE {'n' * 129} (a INT)", "128"),
    "buckets": ("CREATE TABLE t (a INT) CLUSTERED BY (a) INTO 100001 BUCKETS", "100000"),
    "Z-order": (f"CREATE TABLE t AS {WIDE}; OPTIMIZE t ZORDER BY ({numbered('c{n}', 17)})", "16"),
}


def names(message, limit):
    """Whether the error's own line, not the SQL that it quotes, has the limit."""
    line = next(line for line in message.splitlines() if line.startswith("["))
    return limit in line.replace(",", "")


@pytest.mark.parametrize("what", STATEMENTS)
def test_a_statement(tarn, what):
    text, limit = STATEMENTS[what]
    message = refusal(tarn, text)
    assert names(message, limit), message[-400:]


FILES = {
    "record.csv": (lambda: b'a\n"' + b"x" * (65 << 20) + b'"\n', "64 MB"),
    "row.jsonl": (lambda: b'{"a": "' + b"x" * (65 << 20) + b'"}\n', "64 MB"),
    "columns.csv": (lambda: f"{numbered('c{n}', 20001)}\n{numbered('{n}', 20001)}\n".encode(), "20000"),
    "keys.jsonl": (lambda: numbered('{{"c{n}": 1}}', 20001, "\n").encode(), "20000"),
    "deep.jsonl": (lambda: b'{"a": ' + b"[" * 100_000 + b"]" * 100_000 + b"}\n", "1000"),
    "d/" * 102 + "a.csv": (lambda: b"a\n1\n", "100"),
}


@pytest.mark.parametrize("name", FILES, ids=lambda name: name[-14:])
def test_a_text_file(tarn, name):
    make, limit = FILES[name]
    path = tarn.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(make())
    message = refusal(tarn, f"FROM '{name.split('/')[0]}'")
    path.unlink()
    assert names(message, limit), message[-400:]


def test_a_script_and_a_footer_of_over_a_gigabyte(tarn):
    size = (1 << 30) + 100
    for name in "huge.parquet", "huge.sql":
        with (tarn.folder / name).open("wb") as sparse:
            sparse.write(b"PAR1")
            sparse.seek(size + 4)
            sparse.write(struct.pack("<I", size) + b"PAR1")
    assert names(refusal(tarn, "FROM 'huge.parquet'"), "limit")
    assert names(refusal(tarn, "", "-f", "huge.sql"), "1 GB")


def test_nesting_in_parquet(tarn):
    kind = pa.int32()
    for _ in range(200):
        kind = pa.struct({"a": kind})
    pq.write_table(pa.table({"a": pa.nulls(1, kind)}), tarn.folder / "deep.parquet", store_schema=False)
    assert names(refusal(tarn, "FROM 'deep.parquet'"), "deep")


def test_threads_and_the_columns_of_a_sheet(tarn):
    assert "1024" in tarn.attempt("sql", "SELECT 1", "--threads", "1025").stderr
    assert names(refusal(tarn, f"SELECT {numbered('1 c{n}', 16385)}", "-o", "wide.xlsx"), "16384")


def test_a_tables_log_and_folders(tarn):
    tarn.sql("CREATE TABLE t (a INT)")
    (tarn.warehouse / "t" / ("d/" * 258)).mkdir(parents=True)
    assert names(refusal(tarn, "VACUUM t"), "256")
    kind = "integer"
    for _ in range(200):
        kind = {"type": "array", "elementType": kind, "containsNull": True}
    schema = {"type": "struct", "fields": [{"name": "a", "type": kind, "nullable": True, "metadata": {}}]}
    metadata = {
        "id": "x",
        "format": {"provider": "parquet"},
        "schemaString": json.dumps(schema),
        "partitionColumns": [],
    }
    (tarn.warehouse / f"t/_delta_log/{1:020}.json").write_text(json.dumps({"metaData": metadata}))
    assert names(refusal(tarn, "FROM t"), "128")
