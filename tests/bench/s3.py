"""What latency costs a scan of many files in an object store, and how much a selective query fetches."""

import os
from functools import partial

from interop.object_store import KEY, SECRET, Proxy, start_minio
from pyarrow import fs

from bench.harness import Bench, Contender
from bench.inputs import json_rows

LATENCY_SECONDS = 0.03
TABLE = "delta.`s3://bench/events`"


def _measure(bench: Bench, proxy: Proxy) -> None:
    rows = "SELECT id, xxhash64(id) % 1000 AS amount, id DIV 20000 AS day FROM range(4000000)"
    bench.tarn("sql", f"CREATE TABLE {TABLE} PARTITIONED BY (day) AS {rows}")
    scan = partial(bench.tarn, "sql", "--format", "jsonl", f"SELECT sum(amount) FROM {TABLE}")
    bench.compare(
        "scan 200 files",
        Contender("Tarn", scan, json_rows, partial(setattr, proxy, "delay", 0)),
        Contender("+30 ms", scan, json_rows, partial(setattr, proxy, "delay", LATENCY_SECONDS)),
    )
    for label, where in {"every row": "", "one row": "WHERE id = 1234567"}.items():
        proxy.log.clear()
        bench.tarn("sql", f"SELECT sum(amount) FROM {TABLE} {where}")
        print(f"{label}: {len(proxy.log)} requests, {sum(size for _, _, size in proxy.log)} bytes")


def run(bench: Bench) -> None:
    server, port = start_minio("minio", bench.scratch)
    try:
        proxy = Proxy(port)
        for name in [
            name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")
        ]:
            del os.environ[name]
        os.environ.update(AWS_ACCESS_KEY_ID=KEY, AWS_SECRET_ACCESS_KEY=SECRET, AWS_ENDPOINT_URL=proxy.url)
        os.environ.update(AWS_REGION="us-east-1", AWS_EC2_METADATA_DISABLED="true")
        fs.S3FileSystem(
            endpoint_override=proxy.url, region="us-east-1", allow_bucket_creation=True
        ).create_dir("bench")
        _measure(bench, proxy)
    finally:
        server.kill()
