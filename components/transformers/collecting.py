"""For code that makes any number of records from those it reads."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from jobflow.api import ALL, OK, ROWS_PER_BATCH, Batch, Code, Context, Record, Row

from .routing import Router


def rows_with(batch: Batch, names: Collection[str]) -> Iterator[Row]:
    """The rows, with at least these fields. A frame is converted a piece at a time."""
    if not (batch.is_columnar and len(batch.record)):
        yield from batch.rows()
        return
    fields = [field for field in batch.record if field.name in names] or list(batch.record)[:1]
    for piece in batch.frame()[[field.name for field in fields]].iter_slices(ROWS_PER_BATCH):
        yield from Batch(Record(fields), piece).rows()


class Collector(Router):
    """Gathers the records for each output into batches."""

    def __init__(self, context: Context[Any], code: Code) -> None:
        super().__init__(context, code)
        self._rows: dict[int, list[Row]] = {number: [] for number in self.outputs}
        self._count = 0
        # Most code has one output and sends every row to it, which needs no routing.
        self._direct = (ALL, OK) if len(self.outputs) == 1 and not self._strict else ()

    def function(self, name: str) -> Callable[..., Any] | None:
        return self.program.instance.function(name) if self.program.program.defines(name) else None

    def add(self, returned: int | None, rows: list[Row]) -> bool:
        """True when it is time to `take`."""
        if returned in self._direct:
            self._rows[0].append(rows[0])
        else:
            for number in self.chosen(returned, rows):
                self._rows[number].append(rows[number])
        self._count += 1
        return not self._count % ROWS_PER_BATCH

    def take(self) -> dict[int, Batch]:
        taken, self._rows = self._rows, {number: [] for number in self.outputs}
        return {number: Batch(self._records[number], rows) for number, rows in taken.items()}
