"""Spark on this machine's loopback, for tests and benchmarks."""

import os
import sys
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

ROOT = Path(__file__).parents[2]
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def start_spark(master, folder, settings):
    """With Delta's connector, whose jars `dev` fetches, and with tarndb on the executors' path."""
    # Spark has its own versions of the connector's other dependencies.
    names = ("delta-*.jar", "unitycatalog-*.jar")
    jars = os.pathsep.join(str(jar) for name in names for jar in (ROOT / "build-jars").glob(name))
    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="127.0.0.1",
        SPARK_HOME=str(Path(pyspark.__file__).parent),
        SPARK_SCALA_VERSION="2.13",
        SPARK_WORKER_DIR=str(folder / "workers"),
        PYSPARK_PYTHON=sys.executable,
        PYTHONPATH=os.pathsep.join(str(ROOT / part) for part in ("tools/python", "tests")),
    )
    common = {
        "spark.driver.extraClassPath": jars,
        "spark.executor.extraClassPath": jars,
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.warehouse.dir": str(folder / "spark"),
        "spark.sql.session.timeZone": "UTC",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.databricks.delta.snapshotPartitions": "1",
    }
    return SparkSession.builder.master(master).config(map=common | settings).getOrCreate()
