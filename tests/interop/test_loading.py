"""CSV and JSON as people and programs save them. Python's csv and json modules write the random files."""

import csv
import gzip
import io
import json
import random
from decimal import Decimal

import pyarrow
import pytest

CLEAN = "id,name,amount,day\n1,Eva Berg,-2500.75,2025-03-28\n2,Li Na,0.5,2025-11-04\n"
ROWS = [
    {"id": 1, "name": "Eva Berg", "amount": Decimal("-2500.75"), "day": "2025-03-28"},
    {"id": 2, "name": "Li Na", "amount": Decimal("0.5"), "day": "2025-11-04"},
]


def respelled(
    first_amount="-2500.75", second_amount="0.5", first_day="2025-03-28", second_day="2025-11-04", sep=","
):
    rows = [
        ROWS[0].keys(),
        ("1", "Eva Berg", first_amount, first_day),
        ("2", "Li Na", second_amount, second_day),
    ]
    return "".join(sep.join(row) + "\n" for row in rows)


def save(tarn, name, contents):
    path = tarn.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return name


def read(tarn, contents, name="a.csv", options=""):
    return tarn.sql(f"SELECT * FROM read_files('{save(tarn, name, contents)}'{options and ', '}{options})")


def column(rows, name):
    return [row[name] for row in rows]


def refusal(tarn, *arguments):
    done = tarn.attempt(*arguments)
    assert done.returncode == 1, done.stdout
    return done.stderr


@pytest.mark.parametrize(
    "contents",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        "\ufeff" + CLEAN.rstrip(),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "|").replace("\n", "|\n"),
        "sep=^\n" + CLEAN.replace(",", "^"),
        "Report, spring\n\n" + CLEAN + "\n,,,\n",
        "Exported by,Eva,,\nOn,2025-12-01,,\n" + CLEAN,
        "# made by a script\n" + CLEAN,
        "Who,,What,\n" + CLEAN,
        respelled("-2.500,75", "0,5", "28.03.2025", "04.11.2025", ";"),
        respelled("\u22122\u00a0500,75", ",5", "28 March 2025", "4-Nov-2025", "\t"),
        respelled('"(2,500.75)"', "5e-1", "3/28/2025", "11/4/2025"),
        respelled("2'500.75-", "0.50", '"Fri, Mar 28th, 2025"', "2025/11/4"),
        gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode()),
        pyarrow.compress(CLEAN.encode(), "zstd", asbytes=True),
    ],
)
def test_a_messy_file_gives_what_its_clean_twin_gives(tarn, contents):
    assert read(tarn, contents) == ROWS


@pytest.mark.parametrize(
    ("contents", "words", "option"),
    [
        (
            respelled(first_day="03/04/2025", second_day="11/04/2025"),
            "dateFormat",
            "dateFormat => 'dd/MM/yyyy'",
        ),
        (respelled("2.500", "1.250", sep=";"), "decimalSeparator", "decimalSeparator => ','"),
        (CLEAN.replace("2,Li", "id,name,amount,day\n2,Li"), "line 3", "skipRepeatedHeaders => true"),
        (CLEAN + "Total,,-2500.25,\n", "skipTotals", "skipTotals => true"),
        (CLEAN.replace("\n", "\n,,EUR,\n", 1), "skipUnits", "skipUnits => true"),
        (CLEAN.replace("Eva", "Éva").encode("cp1252"), "line 2", "encoding => 'windows-1252'"),
        (CLEAN.encode("utf-16"), "encoding", "encoding => 'UTF-16'"),
        (CLEAN.replace("Eva Berg", '"Eva" Berg'), "closing quote", "quote => ''"),
    ],
)
def test_a_doubtful_file_is_refused_until_an_option_decides(tarn, contents, words, option):
    assert words in refusal(tarn, "sql", f"SELECT * FROM '{save(tarn, 'a.csv', contents)}'")
    assert column(read(tarn, contents, options=option), "id") == [1, 2]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "NA", "-9223372036854775808"], "bigint"),
        (["1", "0.30000000000000004", "NaN"], "double"),
        (["9007199254740993", "0.5"], "decimal(38,1)"),
        (["1", "0.1" + "0" * 40 + "1"], "string"),
        (["1", "+44"], "string"),
        (["1", "00.5"], "string"),
        (["192.168.100.200", "172.116.254.101"], "string"),
        (["TRUE", "false"], "boolean"),
        (["2025-03-28", "2025-03-28 7:05 PM"], "timestamp"),
        (["2025-03-28 10:00:00.123456789"], "string"),
        (["2025-03-28", "2025-02-30"], "string"),
    ],
)
def test_a_type_keeps_every_digit(tarn, cells, expected):
    save(tarn, "a.csv", "k,v\n" + "".join(f"1,{cell}\n" for cell in cells))
    assert tarn.sql("SELECT DISTINCT typeof(v) t FROM 'a.csv'") == [{"t": expected}]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_quotes_across_the_borders_of_chunks(tarn, ending):
    rng = random.Random(1)
    notes = [
        "x" + "".join(rng.choices(['"', ",", "\n", "\r\n", "é", "1,a\n"], k=rng.randrange(40)))
        for _ in range(50000)
    ]
    notes[20000] = "long\n" * 200000
    text = io.StringIO()
    csv.writer(text, lineterminator=ending).writerows([("id", "note"), *enumerate(notes)])
    save(tarn, "a.csv", text.getvalue())
    assert column(tarn.sql("SELECT * FROM 'a.csv'", "--threads", 4), "note") == notes


@pytest.mark.parametrize("indent", [None, 1])
def test_a_large_json_array(tarn, indent):
    rng = random.Random(2)
    rows = [
        {"id": i, "o": {"s": "".join(rng.choices('x"\\}]{,', k=9)), "a": [i] * (i % 3)}} for i in range(30000)
    ]
    assert read(tarn, json.dumps(rows, indent=indent), "a.json") == rows


def test_a_late_misfit_decides_the_type_however_little_is_read(tarn):
    contents = "k,v\n" + "".join(f"{i},{i}\n" for i in range(200000)) + "0,late\n"
    save(tarn, "a.csv", contents)
    assert tarn.sql("SELECT v FROM 'a.csv' LIMIT 1") == [{"v": "0"}]
    assert tarn.sql("SELECT typeof(v) t, count(k) n FROM 'a.csv' GROUP BY 1") == [
        {"t": "string", "n": 200001}
    ]
    tarn.sql("CREATE TABLE few AS SELECT v FROM 'a.csv' LIMIT 1")
    assert tarn.sql("SELECT v FROM few") == [{"v": "0"}]
    tarn.run("import", "t", "-", stdin=contents)
    assert tarn.sql("SELECT count(*) n, max(v) m FROM t") == [{"n": 200001, "m": "late"}]


def test_a_sparse_first_row_is_not_taken_for_a_title(tarn):
    assert column(read(tarn, "name,,\nBo,x,y\nCy,x,y\n"), "name") == ["Bo", "Cy"]
    assert column(read(tarn, "k,v\n\nx,open\n\ny,1\n\nz,2\n"), "v") == ["open", "1", "2"]


def test_columns_that_drift_are_matched_by_name(tarn):
    save(tarn, "in/day=1/a.csv", "id,name\n1,x\n")
    save(tarn, "in/day=1/empty.csv", "")
    save(tarn, "in/day=2/b.csv", "score; ID\n2.5;2\n")
    assert tarn.sql("SELECT * FROM read_files('in', format => 'csv')") == [
        {"id": 1, "name": "x", "score": None, "day": 1},
        {"id": 2, "name": None, "score": Decimal("2.5"), "day": 2},
    ]


def test_bad_rows_stop_a_load_or_go_to_the_rejects_file(tarn):
    lines = ["id,amount,note"] + [f"{i},1.50,ok" for i in range(100000)]
    lines[2] = '1,1.50,"two\r\nlines"'
    bad = {50000: "7,1.505,x", 50001: "8,1", 99999: "nine,1,x"}
    for index, line in bad.items():
        lines[index] = line
    save(tarn, "a.csv", "\r\n".join(lines))
    tarn.sql("CREATE TABLE t (id INT, amount DECIMAL(5,2), note STRING)")
    message = refusal(tarn, "import", "t", "a.csv", "--threads", 1)
    assert all(part in message for part in ("a.csv", "line 50002", "`amount`", "'1.505'"))
    tarn.run("import", "t", "a.csv", "--rejects", "bad.csv")
    assert tarn.sql("SELECT count(*) n FROM t") == [{"n": 100000 - len(bad)}]
    with open(tarn.folder / "bad.csv", newline="") as rejects:
        assert {int(row["line"]) - 2: row["text"] for row in csv.DictReader(rejects)} == bad


def test_an_inner_key_that_the_table_lacks_is_not_dropped(tarn):
    tarn.sql("CREATE TABLE t (o STRUCT<a: INT>)")
    save(tarn, "a.jsonl", '{"O":{"a":1,"b":2}}\n')
    refusal(tarn, "import", "t", "a.jsonl")
    tarn.run("import", "t", "a.jsonl", "--merge-schema")
    assert tarn.sql("SELECT * FROM t") == [{"o": {"a": 1, "b": 2}}]


@pytest.mark.parametrize("ending", ["csv", "tsv", "json", "jsonl"])
@pytest.mark.parametrize(
    "values",
    [
        {"s": ("STRING", "''", "' NA\\t'")},
        {
            "s": ("STRING", "'NULL'", "'a,\"b\"\\r\\n\\\\'"),
            "f": ("FLOAT", "'-Infinity'", "1.1"),
            "d": ("DOUBLE", "'NaN'", "1.234"),
            "n": ("DECIMAL(38,10)", "'-1e-10'", "'1234567890123456789012345678.5'"),
            "b": ("BINARY", "''", "x'00ff'"),
            "day": ("DATE", "'0001-01-01'", "'+12020-02-29'"),
            "at": ("TIMESTAMP", "'1969-12-31 23:59:59.000001'", "'2025-01-01'"),
            "m": ("MAP<INT,ARRAY<STRING>>", "map(1, array('a', NULL))", "map()"),
        },
    ],
)
def test_written_text_reads_back_to_the_same_values(tarn, ending, values):
    schema = ", ".join(f"{name} {kind}" for name, (kind, *_) in values.items())
    rows = [
        [f"CAST({[*two, 'NULL'][i]} AS {kind}) `{name}`" for name, (kind, *two) in values.items()]
        for i in range(3)
    ]
    query = " UNION ALL ".join("SELECT " + ", ".join(row) for row in rows)
    tarn.run("sql", query, "-o", f"out.{ending}")
    assert tarn.sql(f"SELECT * FROM read_files('out.{ending}', schema => '{schema}')") == tarn.sql(query)


def test_a_record_past_the_limit_is_refused(tarn):
    save(tarn, "a.csv.gz", gzip.compress(b'a,b\n1,2\n3,"' + b"x\n" * (33 << 20), 1))
    message = refusal(tarn, "sql", "SELECT count(*) FROM 'a.csv.gz'")
    assert "64 MB" in message and "line 3" in message
