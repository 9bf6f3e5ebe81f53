"""Turns whatever a reader yields into tables."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

from jobflow.errors import JobflowError
from jobflow.reading.file import CHARSET_HINT, FileError, InputFile
from jobflow.reading.table import Fault, Table
from jobflow.reading.values import shown

RECORDS_PER_TABLE = 16_384


def explained(file: InputFile[Any], error: Exception) -> JobflowError:
    """Any failure of a reader, with the place in the file."""
    if isinstance(error, FileError):
        return error
    if isinstance(error, JobflowError):
        return FileError(f"{file.position}: {error.message}", error.hint)
    if isinstance(error, RecursionError):
        return FileError(f"{file.name}: A value is nested hundreds of levels deep, which no field can hold.")
    if isinstance(error, UnicodeDecodeError):
        return FileError(f"{file.name}: This is not {error.encoding.upper()} text.", CHARSET_HINT)
    if isinstance(error, EOFError | zlib.error) or type(error).__module__ in ("gzip", "zipfile", "tarfile"):
        return FileError(
            f"{file.name} is damaged or cut short: {str(error) or 'it ends early'}.", "Fetch it again."
        )
    return FileError(f"{file.position}: {type(error).__name__}: {error}")


class Gatherer:
    def __init__(self, file: InputFile[Any]) -> None:
        self._file = file
        self._records: list[dict[Any, Any]] = []
        self._lines: list[int | None] = []
        self._raws: list[str | None] = []
        self._faults: dict[int, Fault] = {}
        # The fields that no record has had so far, once there was a record.
        self.unseen: set[str] | None = None

    def tables(self, read: Callable[[InputFile[Any]], Iterable[Any]], limit: int | None) -> Iterator[Table]:
        """No more than `limit` records are taken. Those before a failure come first, as one may be bad."""
        file, failure = self._file, None
        try:
            for item in read(file):
                if file.rejected:
                    self._take_rejected()
                if type(item) is dict or isinstance(item, Mapping):
                    self._add(dict(item), file.line, file.raw)
                    if len(self._records) >= RECORDS_PER_TABLE:
                        yield from self._flush()
                else:
                    yield from self._flush()
                    table = item if isinstance(item, Table) else self._of_frame(item)
                    file.count += table.height
                    yield table
                if limit is not None and file.count >= limit:
                    break
        except Exception as error:
            failure = error
        self._take_rejected()
        yield from self._flush()
        if failure:
            located = explained(file, failure)
            raise located from (failure.__cause__ if located is failure else failure)

    def _add(self, record: dict[Any, Any], line: int | None, raw: str | None) -> None:
        self._records.append(record)
        self._lines.append(line)
        self._raws.append(raw)
        self._file.count += 1

    def _take_rejected(self) -> None:
        for fault, line, raw in self._file.rejected:
            self._faults[len(self._records)] = fault
            self._add({}, line, raw)
        self._file.rejected.clear()

    def _of_frame(self, frame: Any) -> Table:
        if not hasattr(frame, "to_series"):
            raise JobflowError(
                f"The reader yielded a {type(frame).__name__}.", "Yield a dict for each record."
            )
        columns = {name: frame.to_series(index) for name, index in self._file.match(frame.columns).items()}
        first = self._file.line
        return Table(
            columns,
            frame.height,
            lambda index: first and first + index,
            lambda at: shown(frame.row(at, named=True)),
        )

    def _flush(self) -> Iterator[Table]:
        records, lines, raws, faults = self._records, self._lines, self._raws, self._faults
        if not records:
            return
        self._records, self._lines, self._raws, self._faults = [], [], [], {}
        columns = columns_by_key(self._file, records, faults)
        if any(records):
            self.unseen = (
                set(self._file.record.fields) if self.unseen is None else self.unseen
            ) - columns.keys()
        yield Table(
            columns,
            len(records),
            lines.__getitem__,
            lambda at: raws[at] or shown(records[at] or None),
            faults,
        )


def columns_by_key(
    file: InputFile[Any], records: list[dict[Any, Any]], faults: dict[int, Fault]
) -> dict[str, Sequence[Any]]:
    """A column for each field that a key of any record matches."""
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    found = file.headings.candidates([str(key) for key in keys])
    columns: dict[str, Sequence[Any]] = {
        name: _column(
            records, [keys[index] for index in indexes], name, file.default(file.record[name]), faults
        )
        for name, indexes in found.items()
    }
    if not file.is_declared:
        _refuse_spare_keys(records, set(keys) - {keys[at] for each in found.values() for at in each}, faults)
    return columns


def _column(
    records: list[dict[Any, Any]], keys: list[Any], name: str, default: Any, faults: dict[int, Fault]
) -> list[Any]:
    if len(keys) == 1:
        return list(map(dict.get, records, repeat(keys[0]), repeat(default)))
    values = []
    for index, record in enumerate(records):
        present = [key for key in keys if key in record]
        if len(present) > 1:
            faults.setdefault(index, Fault(f'Both "{present[0]}" and "{present[1]}" match it.', field=name))
        values.append(record[present[0]] if present else default)
    return values


def _refuse_spare_keys(records: list[dict[Any, Any]], spare: set[Any], faults: dict[int, Fault]) -> None:
    for index, record in enumerate(records if spare else ()):
        if key := next((key for key in record if key in spare), None):
            reason = f'"{key}" was not in the records that the fields were taken from.'
            faults.setdefault(index, Fault(reason, "Declare a record on the reader's edge."))
