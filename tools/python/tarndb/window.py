"""Windows, for Column.over."""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace

from tarndb._sql import Sql, listed, sql
from tarndb.column import Columns, as_columns


def _bound(offset: int) -> str:
    distance = "UNBOUNDED" if abs(offset) >= sys.maxsize else f"{abs(offset):d}"
    return f"{distance} {'PRECEDING' if offset < 0 else 'FOLLOWING'}" if offset else "CURRENT ROW"


@dataclass(frozen=True)
class WindowSpec:
    _partitions: Sql = ()
    _order: Sql = ()
    _frame: str = ""

    unboundedPreceding, currentRow, unboundedFollowing = -sys.maxsize - 1, 0, sys.maxsize

    def partitionBy(self, *cols: Columns) -> WindowSpec:
        keys = listed(column._sql for column in as_columns(cols))
        return replace(self, _partitions=keys and sql("PARTITION BY ", keys))

    def orderBy(self, *cols: Columns) -> WindowSpec:
        return replace(self, _order=sql(" ORDER BY ", listed(c._sort_key() for c in as_columns(cols))))

    def rowsBetween(self, start: int, end: int) -> WindowSpec:
        return replace(self, _frame=f" ROWS BETWEEN {_bound(start)} AND {_bound(end)}")

    def rangeBetween(self, start: int, end: int) -> WindowSpec:
        return replace(self, _frame=f" RANGE BETWEEN {_bound(start)} AND {_bound(end)}")

    def _sql(self) -> Sql:
        return sql(self._partitions, self._order, self._frame)


Window = WindowSpec()
