"""Lookup tables at run time. Each run has its own, in memory."""

from bisect import bisect_right
from operator import itemgetter
from typing import Any

from jobflow.ctl.types import Row
from jobflow.model.jobfile import RangeSpec
from jobflow.model.tables import Lookup
from jobflow.runtime.tokens import Batch

# Bounds sort as (rank, value), so that a null one is open and is never compared with a value.
_LOWEST, _HIGHEST = (0, None), (2, None)


def _bound(value: Any, otherwise: tuple[int, None]) -> tuple[int, Any]:
    return otherwise if value is None else (1, value)


def _holds(spec: RangeSpec, row: Row, value: Any) -> bool:
    start, end = row[spec.start], row[spec.end]
    is_after_start = start is None or start < value or (spec.include_start and start == value)
    return bool(is_after_start and (end is None or value < end or (spec.include_end and value == end)))


class _Intervals:
    """Rows by their first range, so that a search looks only at those that can reach the value."""

    def __init__(self, rows: list[Row], spec: RangeSpec) -> None:
        self._rows = sorted(rows, key=lambda row: _bound(row[spec.start], _LOWEST))
        self._starts = [_bound(row[spec.start], _LOWEST) for row in self._rows]
        self._ends = ends = [_bound(row[spec.end], _HIGHEST) for row in self._rows]
        # For each row, the nearest one before it that ends later, or -1.
        self._wider: list[int] = []
        for index, end in enumerate(ends):
            earlier = index - 1
            while earlier >= 0 and ends[earlier] <= end:
                earlier = self._wider[earlier]
            self._wider.append(earlier)

    def around(self, value: Any) -> list[Row]:
        found, point = [], (1, value)
        index = bisect_right(self._starts, point) - 1
        while index >= 0:
            if self._ends[index] >= point:
                found.append(self._rows[index])
                index -= 1
            else:
                index = self._wider[index]
        return found[::-1]


class Table:
    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup
        self._spec = spec = lookup.spec
        # A single field is its own key, which spares a tuple for each row.
        self._key_of = itemgetter(*spec.key) if spec.key else lambda row: ()
        self._groups: dict[Any, list[Row]] = {}
        self._intervals: dict[Any, _Intervals] = {}
        self.is_changed = False
        self.is_loaded = lookup.source is None
        self.fill(lookup.rows)

    def fill(self, rows: list[Row]) -> None:
        groups, key_of = self._groups, self._key_of
        duplicates = "all" if self._spec.ranges else self._spec.duplicates
        for row in rows:
            key = key_of(row)
            if duplicates == "last" or key not in groups:
                groups[key] = [row]
            elif duplicates == "all":
                groups[key].append(row)
        self._intervals.clear()

    def take(self, batch: Batch) -> None:
        self.fill(batch.rows())

    def restore(self, rows: list[Row]) -> None:
        self._groups.clear()
        self.fill(rows)
        self.is_loaded = True

    def put(self, row: Row) -> None:
        self.fill([row])
        self.is_changed = True

    def rows(self) -> list[Row]:
        return [row for group in self._groups.values() for row in group]

    def find(self, key: tuple[Any, ...]) -> list[Row]:
        """As in a join, null matches nothing."""
        if None in key:
            return []
        width, ranges = len(self._spec.key), self._spec.ranges
        exact = key[0] if width == 1 else key[:width]
        rows = self._groups.get(exact, [])
        if not (ranges and rows):
            return rows
        if exact not in self._intervals:
            self._intervals[exact] = _Intervals(rows, ranges[0])
        values = key[width:]
        return [
            row
            for row in self._intervals[exact].around(values[0])
            if all(_holds(spec, row, value) for spec, value in zip(ranges, values, strict=True))
        ]
