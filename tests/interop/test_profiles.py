"""Kept profiles, their page as a browser shows it, the server, and the doctor."""

import json
import os
import shutil
import subprocess
import time
import urllib.error
import urllib.request
from html.parser import HTMLParser

import pytest

MARKUP = "</pre><img src=x><script>document.title='ran'</script>"


class Page(HTMLParser):
    """The tags, classes and text inside <main>."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.classes, self.text = [], [], ""
        self.feed(html[html.index("<main>") : html.index("</main>")])

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.classes.append(dict(attrs).get("class"))

    def handle_data(self, data):
        self.text += data


def render(url, folder):
    command = [shutil.which("chromium"), "--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]
    command += ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    command += ["--no-sandbox"] if os.geteuid() == 0 else []
    command += [f"--user-data-dir={folder / 'browser'}", "--dump-dom", url]
    return Page(subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout)


def kept(tarn):
    (log,) = tarn.warehouse.glob("_tarn_profiles.*.new.jsonl")
    return log, [json.loads(line) for line in log.read_text().splitlines()]


def test_the_page_shows_the_plan_and_keeps_sql_as_text(tarn):
    tarn.sql("CREATE TABLE t AS SELECT id, id % 7 AS k FROM range(300000)")
    query = f'SELECT k, count(*) AS `{MARKUP}` FROM t WHERE CAST(id AS STRING) <> "{MARKUP}" GROUP BY k'
    tarn.sql(query, "--profile", "out.html")
    url = (tarn.folder / "out.html").as_uri()
    page = render(url, tarn.folder)
    assert query in page.text
    assert not {"img", "script"} & set(page.tags)
    assert "Scan → Aggregate" in page.text
    assert "300,000 rows" in page.text
    assert {"node hot", "lane"} <= set(page.classes)
    assert "default.t" in render(url + "#tables", tarn.folder).text


def test_profiles_are_private_and_hold_no_credentials(tarn):
    tarn.sql("SELECT 1")
    assert not tarn.warehouse.exists()
    tarn.sql("CREATE TABLE users AS SELECT 'x' AS password, 'y' AS url")
    tarn.sql("SELECT * FROM users WHERE password = 'hunter2' OR url = 'db://me:opensesame@host?token=t0k3n'")
    log, profiles = kept(tarn)
    assert log.stat().st_mode & 0o777 == 0o600
    assert "FROM users WHERE password" in profiles[-1]["sql"]
    assert not [secret for secret in ("hunter2", "opensesame", "t0k3n") if secret in log.read_text()]


def test_the_log_is_bounded(tarn):
    tarn.sql("CREATE TABLE t AS SELECT 1 AS x")
    tarn.run("sql", stdin=f"SELECT 1 /* {'.' * 7000} */;" * 1000)
    sizes = [log.stat().st_size for log in tarn.warehouse.glob("_tarn_profiles.*")]
    assert len(sizes) == 2
    assert sum(sizes) < 4.1 * 2**20


def test_the_server_checks_the_host_and_the_address(tarn):
    tarn.sql("CREATE TABLE t AS SELECT 'remembered' AS x")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    command = [tarn.program, "ui", "--warehouse", tarn.warehouse]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            assert b"remembered" in opener.open(url, timeout=30).read()
            with pytest.raises(urllib.error.HTTPError, match="403"):
                opener.open(urllib.request.Request(url, headers={"Host": "rebound.example"}), timeout=30)
            with pytest.raises(urllib.error.HTTPError, match="404"):
                opener.open(url[: url.rindex("/") + 1], timeout=30)
        finally:
            server.terminate()
    assert server.returncode == 0


SICK_TABLES = {
    "small files": "CREATE TABLE t (k INT);" + "INSERT INTO t VALUES (1);" * 6,
    "partitions too fine": "CREATE TABLE t PARTITIONED BY (k) AS SELECT id, id % 40 AS k FROM range(400)",
    "skewed partitions": "CREATE TABLE t PARTITIONED BY (k) AS SELECT id, least(id, 5) AS k FROM range(9000)",
    "skewed buckets": "CREATE TABLE t (k BIGINT, v BIGINT) CLUSTERED BY (k) INTO 8 BUCKETS;"
    "INSERT INTO t SELECT least(id, 777), id FROM range(9000)",
    "files outside the buckets": "CREATE TABLE t AS SELECT id AS k FROM range(99);"
    "ALTER TABLE t SET TBLPROPERTIES ('tarn.bucketBy' = 'k', 'tarn.buckets' = '4')",
    "deleted rows": "CREATE TABLE t TBLPROPERTIES ('delta.enableDeletionVectors' = 'true') AS "
    "SELECT id AS k FROM range(99); DELETE FROM t WHERE k = 5",
}


@pytest.mark.parametrize("finding", SICK_TABLES)
def test_the_doctors_statement_mends_what_it_finds(tarn, finding):
    tarn.sql(SICK_TABLES[finding])
    before = tarn.sql("SELECT count(*), sum(k) FROM t")
    (found,) = tarn.rows("doctor", "t")
    assert found["finding"] == finding
    assert finding != "skewed buckets" or "777" in found["detail"]
    tarn.sql(found["statement"])
    assert tarn.rows("doctor", "t") == []
    assert tarn.sql("SELECT count(*), sum(k) FROM t") == before


def test_the_doctor_finds_garbage(tarn):
    tarn.sql("CREATE TABLE t AS SELECT 1 AS k")
    stray = tarn.warehouse / "t" / "left-behind.parquet"
    stray.write_bytes(b"from a writer that died")
    os.utime(stray, (time.time() - 30 * 86400,) * 2)
    (found,) = tarn.rows("doctor", "t")
    assert (found["finding"], stray.exists()) == ("garbage", True)
    tarn.sql(found["statement"])
    assert not stray.exists()
