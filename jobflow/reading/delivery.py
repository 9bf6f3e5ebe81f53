"""Converts a reader's tables, sends the good rows on, and deals with the bad."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from jobflow.ctl.types import Record, Row
from jobflow.errors import JobflowError
from jobflow.reading.file import InputFile
from jobflow.reading.settings import ReaderSettings
from jobflow.reading.table import Fault, Table
from jobflow.reading.values import ValueReader
from jobflow.runtime.data import Stream
from jobflow.runtime.tokens import Batch, Origin

if TYPE_CHECKING:
    import polars as pl

    from jobflow.reading.columns import ColumnReader

# Fewer rows are converted sooner one by one, and without importing Polars.
MIN_COLUMNAR_ROWS = 200
MAX_WARNINGS = 20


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
        self._record, self._readers, self._port = record, readers, port
        self._has_error_port = "error" in stream.context.outputs
        # Origins keep the file's text in memory, so they travel only where they may be asked for.
        self._is_judged = any(e.target.component.judges_text for e in stream.context.node.downstream(port))
        self._bad_rows = self._warnings = 0

    def warn(self, message: str) -> None:
        self._warnings += 1
        if self._warnings <= MAX_WARNINGS:
            self._stream.context.warn(message)

    def finish(self) -> None:
        if self._warnings > MAX_WARNINGS:
            self._stream.context.warn(f"{self._warnings - MAX_WARNINGS:,} more warnings are not shown.")

    def send(self, file: InputFile[Any], table: Table, before: int) -> Mapping[int, Fault]:
        """Gives the faults of the bad rows. `before` records of the file came before the table."""
        given = {**table.columns, **self._origins(file, table, before)}
        columns = [
            given[each.field.name] if each.field.name in given else [each.field.default] * table.height
            for each in self._readers
        ]
        faults = dict(table.faults)
        convert = self._frame if table.height >= MIN_COLUMNAR_ROWS else self._rows
        good = convert(columns, faults)
        if faults:
            rejects = [self._reject(file, table, index, before, faults[index]) for index in sorted(faults)]
            self._stream.send(rejects, "error")
        origin = _origin(file, table, before, sorted(faults)) if self._is_judged else None
        self._stream.send(Batch(self._record, good, origin), self._port)
        return faults

    def _origins(self, file: InputFile[Any], table: Table, before: int) -> dict[str, Sequence[Any]]:
        settings, columns = self._settings, dict[str, Sequence[Any]]()
        if settings.source_field:
            columns[settings.source_field] = [file.name] * table.height
        if settings.line_field and table.line:
            columns[settings.line_field] = list(map(table.line, range(table.height)))
        if settings.record_number_field:
            columns[settings.record_number_field] = list(range(before + 1, before + table.height + 1))
        return columns

    def _rows(self, columns: list[Any], faults: dict[int, Fault]) -> list[Row]:
        converted = []
        for reader, column in zip(self._readers, columns, strict=True):
            values, bad = reader.read_all(column.to_list() if hasattr(column, "to_list") else column)
            converted.append(values)
            faults |= bad | faults
        names = list(self._record.fields)
        rows = enumerate(zip(*converted, strict=True))
        return [dict(zip(names, row, strict=True)) for index, row in rows if index not in faults]

    @cached_property
    def _column_readers(self) -> "list[ColumnReader]":
        from jobflow.reading.columns import ColumnReader

        return list(map(ColumnReader, self._readers))

    def _frame(self, columns: list[Any], faults: dict[int, Fault]) -> "pl.DataFrame":
        import polars as pl

        converted = {}
        for name, reader, column in zip(self._record.fields, self._column_readers, columns, strict=True):
            converted[name], bad = reader.read(column)
            faults |= bad | faults
        frame = pl.DataFrame(converted)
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
