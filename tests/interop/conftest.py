import json
import os
import shutil
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest
import tarndb
from bench.libtarn_format import Library
from object_store import KEY, SECRET, start_minio
from places import Bucket, Folder

BUILD = Path(os.environ.get("TARN_BUILD", Path(__file__).parents[2] / "build")).resolve()
os.environ["TARN_LIBRARY"] = str(BUILD / "query/libtarn.so")


class Tarn:
    """The tarn command, run in a folder of its own that holds its warehouse."""

    def __init__(self, folder):
        self.folder = folder
        self.warehouse = folder / "warehouse"
        self.program = BUILD / "tarn"

    def attempt(self, *arguments, stdin=""):
        command = [self.program, *map(str, arguments), "--warehouse", self.warehouse]
        return subprocess.run(
            command, cwd=self.folder, input=stdin, capture_output=True, text=True, timeout=120
        )

    def run(self, *arguments, stdin=""):
        done = self.attempt(*arguments, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def rows(self, *arguments):
        """A dict for each row that a command prints."""
        output = self.run(*arguments, "--format", "jsonl")
        return [json.loads(line, parse_float=Decimal) for line in output.split("\n") if line]

    def sql(self, text, *arguments):
        return self.rows("sql", text, *arguments)


def fails(error_class, words=""):
    return pytest.raises(tarndb.TarnError, match=rf"(?s)^\[{error_class}.*{words}")


@pytest.fixture
def db(tmp_path, monkeypatch):
    """A tarndb session on the warehouse of the fixture `tarn`."""
    monkeypatch.chdir(tmp_path)
    with tarndb.connect("warehouse", threads=2) as session:
        yield session


@pytest.fixture
def tarn(tmp_path):
    return Tarn(tmp_path)


@pytest.fixture
def aws(monkeypatch, tmp_path):
    """Sets AWS_* variables, in an environment that has none of the user's own, nor a proxy."""

    def set_variables(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"AWS_{name}", str(value))

    for name in list(os.environ):
        if name.startswith(("AWS_", "TARN_S3_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    set_variables(SHARED_CREDENTIALS_FILE=tmp_path / "absent", CONFIG_FILE=tmp_path / "absent")
    set_variables(REGION="us-east-1", EC2_METADATA_DISABLED="true")
    return set_variables


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    """The port of an S3 server."""
    program = shutil.which("minio")
    if not program:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("minio is not on the PATH; ./dev interop installs it where micromamba is")
    process, port = start_minio(program, tmp_path_factory.mktemp("minio"))
    yield port
    process.kill()
    process.wait()


@pytest.fixture
def bucket(minio, tarn, aws):
    """A new bucket, which holds the warehouse of `tarn`."""
    endpoint = f"http://127.0.0.1:{minio}"
    aws(ACCESS_KEY_ID=KEY, SECRET_ACCESS_KEY=SECRET, ENDPOINT_URL=endpoint, ALLOW_HTTP="true")
    made = Bucket(endpoint, tarn.folder)
    tarn.warehouse = f"{made.root}/lake"
    return made


@pytest.fixture(params=["local", "s3"])
def place(request, tarn):
    """Where the test's tables and the warehouse of `tarn` lie: each test runs on both."""
    return request.getfixturevalue("bucket") if request.param == "s3" else Folder(tarn.folder)


@pytest.fixture(scope="session")
def library():
    return Library(BUILD)
