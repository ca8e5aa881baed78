"""Tarn on Spark's executors: the data source "tarn", OPTIMIZE, and queries that run bucket by bucket."""

from tarndb.spark._jobs import optimize, per_bucket
from tarndb.spark._source import read, register

__all__ = ["optimize", "per_bucket", "read", "register"]
