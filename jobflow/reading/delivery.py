"""Converts a reader's tables, sends the good rows on, and deals with the bad."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from jobflow.ctl.types import Record, Row
from jobflow.errors import JobflowError
from jobflow.reading.day_order import OrderInDoubt, Undecided, decide
from jobflow.reading.file import InputFile
from jobflow.reading.settings import ReaderSettings
from jobflow.reading.table import Fault, Repeated, Table
from jobflow.reading.values import ValueReader
from jobflow.runtime.data import Stream
from jobflow.runtime.tokens import Batch, Origin

if TYPE_CHECKING:
    import polars as pl

    from jobflow.reading.columns import ColumnReader

# Fewer rows are converted sooner one by one, and without importing Polars.
MIN_COLUMNAR_ROWS = 500
# For fewer, it costs more to remember their dates than to convert them.
MIN_REMEMBERED_ROWS = 4096
MAX_WARNINGS = 20
MAX_HELD_CELLS, MAX_HELD_TABLES = 250_000, 250
_Held = tuple[InputFile[Any], Table, int]
_Converted = tuple[Any, dict[int, Fault]]


def _origin(file: InputFile[Any], table: Table, before: int, left_out: list[int]) -> Callable[[int], Origin]:
    name, unit, line = file.name, file.unit, table.line
    sent_before = [index - count for count, index in enumerate(left_out)]

    def origin(position: int) -> Origin:
        index = position + bisect_right(sent_before, position)
        return Origin(name, line(index) if line else None, before + index + 1, unit)

    return origin


class Delivery:
    def __init__(
        self,
        stream: Stream[ReaderSettings],
        record: Record,
        readers: Sequence[ValueReader],
        port: str = "out",
    ) -> None:
        self._stream, self._settings = stream, stream.settings
        self._record, self._readers, self._port = record, list(readers), port
        self._declared = readers
        self._column_readers: dict[int, ColumnReader] = {}
        self._current: InputFile[Any] | None = None
        self._has_error_port = "error" in stream.context.outputs
        # Origins keep the file's text in memory, so they travel only where they may be asked for.
        self._is_judged = any(e.target.component.judges_text for e in stream.context.node.downstream(port))
        self._held: list[_Held] = []
        self._held_cells = self._bad_rows = self._warnings = 0

    def warn(self, message: str) -> None:
        self._warnings += 1
        if self._warnings <= MAX_WARNINGS:
            self._stream.context.warn(message)

    def finish(self) -> None:
        if self._warnings > MAX_WARNINGS:
            self._stream.context.warn(f"{self._warnings - MAX_WARNINGS:,} more warnings are not shown.")

    def send(self, file: InputFile[Any], table: Table, before: int) -> Mapping[int, Fault]:
        """Gives the faults of the bad rows. `before` records of the file came before the table."""
        columns, faults = self._columns(file, table, before), dict(table.faults)
        self._turn_to(file)
        is_columnar = table.height >= MIN_COLUMNAR_ROWS
        converted = []
        for at, column in enumerate(columns):
            try:
                values, bad = self._convert(at, column, self._series if is_columnar else self._values)
            except Undecided as error:
                place = file.place(table.line(error.index) if table.line else None, before + error.index + 1)
                name = self._readers[at].field.name
                raise JobflowError(f'{place}, field "{name}": {error.message}', error.hint) from None
            converted.append(values)
            faults |= bad | faults
        good = (self._frame if is_columnar else self._rows)(converted, faults)
        if faults:
            rejects = [self._reject(file, table, index, before, faults[index]) for index in sorted(faults)]
            self._stream.send(rejects, "error")
        origin = _origin(file, table, before, sorted(faults)) if self._is_judged else None
        self._stream.send(Batch(self._record, good, origin), self._port)
        return faults

    def send_soon(self, file: InputFile[Any], table: Table, before: int) -> None:
        """A file's first table, if small, waits for `flush` to convert it with those of further files."""
        is_small = table.height < MIN_REMEMBERED_ROWS and not (before or table.faults or self._is_judged)
        if self._held and (not is_small or self._held[0][0].locales != file.locales):
            self.flush()
        if not is_small:
            self.send(file, table, before)
            return
        self._held.append((file, table, before))
        self._held_cells += table.height * len(self._readers)
        if self._held_cells >= MAX_HELD_CELLS or len(self._held) >= MAX_HELD_TABLES:
            self.flush()

    def flush(self) -> None:
        held, self._held, self._held_cells = self._held, [], 0
        is_worth = len(held) > 1 and sum(table.height for _, table, _ in held) >= MIN_REMEMBERED_ROWS
        if is_worth and (frame := self._together(held)) is not None:
            self._stream.send(Batch(self._record, frame), self._port)
            return
        for each in held:
            self.send(*each)

    def _together(self, held: list[_Held]) -> "pl.DataFrame | None":
        """None if a value is bad, or depends on its file's order of day and month."""
        from jobflow.reading.columns import joined

        self._current = None
        self._turn_to(held[0][0])
        converted = []
        for at, parts in enumerate(zip(*(self._columns(*each) for each in held), strict=True)):
            try:
                values, bad = self._series(at, joined(parts))
            except OrderInDoubt:
                return None
            if bad:
                return None
            converted.append(values)
        return self._frame(converted, {})

    def _columns(self, file: InputFile[Any], table: Table, before: int) -> list[Any]:
        given = {**table.columns, **self._origins(file, table, before)}
        return [
            given[field.name] if field.name in given else Repeated(file.default(field), table.height)
            for field in self._record
        ]

    def _origins(self, file: InputFile[Any], table: Table, before: int) -> dict[str, Sequence[Any]]:
        settings, columns = self._settings, dict[str, Sequence[Any]]()
        if settings.source_field:
            columns[settings.source_field] = Repeated(file.name, table.height)
        if settings.line_field and table.line:
            columns[settings.line_field] = list(map(table.line, range(table.height)))
        if settings.record_number_field:
            columns[settings.record_number_field] = range(before + 1, before + table.height + 1)
        return columns

    def _turn_to(self, file: InputFile[Any]) -> None:
        """Each file shows for itself whether the day or the month comes first, and what a comma means."""
        if file is not self._current:
            self._current = file
            for at, declared in enumerate(self._declared):
                self._use(at, declared.adapted("open", file.locales.get(declared.field.name)))

    def _use(self, at: int, reader: ValueReader) -> None:
        if reader is not self._readers[at]:
            self._readers[at] = reader
            self._column_readers.pop(at, None)

    def _convert(self, at: int, column: Any, read: Callable[[int, Any], _Converted]) -> _Converted:
        while True:
            try:
                return read(at, column)
            except OrderInDoubt:
                dates = self._readers[at].dates
                assert dates and dates.order
                self._use(at, self._declared[at].adapted(decide(column, dates.order)))

    def _values(self, at: int, column: Any) -> _Converted:
        return self._readers[at].read_all(column.to_list() if hasattr(column, "to_list") else column)

    def _series(self, at: int, column: Any) -> _Converted:
        from jobflow.reading.columns import ColumnReader, read_column

        if at not in self._column_readers:
            if len(column) < MIN_REMEMBERED_ROWS:
                return read_column(column, self._readers[at])
            self._column_readers[at] = ColumnReader(self._readers[at])
        return self._column_readers[at].read(column)

    def _rows(self, columns: list[Any], faults: dict[int, Fault]) -> list[Row]:
        names = list(self._record.fields)
        rows = enumerate(zip(*columns, strict=True))
        return [dict(zip(names, row, strict=True)) for index, row in rows if index not in faults]

    def _frame(self, columns: list[Any], faults: dict[int, Fault]) -> "pl.DataFrame":
        import polars as pl

        frame = pl.DataFrame(dict(zip(self._record.fields, columns, strict=True)))
        return frame.filter(~pl.int_range(pl.len()).is_in(list(faults))) if faults else frame

    def _reject(self, file: InputFile[Any], table: Table, index: int, before: int, fault: Fault) -> Row:
        settings, number = self._settings, before + index + 1
        line, raw = (table.line(index) if table.line else None), (table.raw(index) if table.raw else None)
        field = f', field "{fault.field}"' if fault.field else ""
        message = f"{file.place(line, number)}{field}: {fault.reason}"
        self._bad_rows += 1
        if not self._has_error_port and settings.bad_rows == "fail":
            raise JobflowError(message, fault.hint or 'Connect the "error" port to set bad rows aside.')
        if settings.max_errors is not None and self._bad_rows > settings.max_errors:
            limit = f'More rows are bad than the {settings.max_errors:,} that "maxErrors" allows.'
            raise JobflowError(f"{limit} {message}", fault.hint)
        if not self._has_error_port:
            self.warn(f"{message} The row is skipped.")
        return {
            "file": file.name,
            "line": line,
            "recordNumber": number,
            "field": fault.field,
            "value": fault.value,
            "reason": fault.reason,
            "raw": raw,
        }
