"""Tarn for Python: Spark SQL and DataFrames over Delta Lake tables and files, in this process."""

from tarndb.column import Column
from tarndb.dataframe import DataFrame, GroupedData
from tarndb.errors import Cancelled, CommitConflict, CommitUnknown, TarnError
from tarndb.row import Row
from tarndb.session import Session, connect

__all__ = [
    "Cancelled",
    "Column",
    "CommitConflict",
    "CommitUnknown",
    "DataFrame",
    "GroupedData",
    "Row",
    "Session",
    "TarnError",
    "connect",
]
