"""Many records at once, as a file has them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import polars as pl


class Fault(NamedTuple):
    """Why a record is bad."""

    reason: str
    hint: str | None = None
    field: str | None = None
    value: str | None = None


class Table(NamedTuple):
    """Columns by field name, of text or of values. A field without a column gets its default.

    `line` and `raw` give the line and the text of the row at an index, and are called only when needed.
    A row that could not be split into fields holds nulls, and has its index in `faults`.
    """

    columns: "Mapping[str, Sequence[Any] | pl.Series]"
    height: int
    line: Callable[[int], int | None] | None = None
    raw: Callable[[int], str | None] | None = None
    faults: Mapping[int, Fault] = {}
    inner: "Sequence[Inner]" = ()

    def head(self, height: int) -> "Table":
        columns = {name: column[:height] for name, column in self.columns.items()}
        faults = {index: fault for index, fault in self.faults.items() if index < height}
        return self._replace(columns=columns, height=height, faults=faults)


class Inner(NamedTuple):
    """The records for a further port that lie inside a table's, with the index of each one's parent."""

    port: str
    table: Table
    parents: Sequence[int]


class Repeated(Sequence[Any]):
    """A column of one value, which needs converting only once."""

    def __init__(self, value: Any, height: int) -> None:
        self.value, self._height = value, height

    def __len__(self) -> int:
        return self._height

    def __getitem__(self, at: Any) -> Any:
        found = range(self._height)[at]
        return Repeated(self.value, len(found)) if isinstance(found, range) else self.value

    def __iter__(self) -> Iterator[Any]:
        return repeat(self.value, self._height)
