"""One file, as a reader's `read` sees it."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from copy import copy
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic

from jobflow.ctl.types import Field, Record
from jobflow.errors import JobflowError
from jobflow.model.settings import SettingsT
from jobflow.reading.headings import Headings, filled
from jobflow.reading.table import Fault, Table
from jobflow.runtime.tokens import Origin

if TYPE_CHECKING:
    from jobflow.reading.finding import Opened

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
CHARSET_HINT = 'Set "charset" to the file\'s encoding, such as "windows-1252" or "UTF-16LE".'


class FileError(JobflowError):
    """An error that already says where it is."""


class InputFile(Generic[SettingsT]):
    """Set `line`, and `raw` if there is such a text, before you yield or reject a record."""

    def __init__(
        self,
        opened: "Opened",
        settings: SettingsT,
        record: Record,
        zone: tzinfo,
        warn: Callable[[str], None] = lambda _: None,
        *,
        is_declared: bool = True,
        headings: Headings | None = None,
    ) -> None:
        self.name, self.stream, self.given = opened.name, opened.stream, opened.given
        self.settings, self.zone = settings, zone
        # The fields to fill. Unless it `is_declared`, it was taken from the first file.
        self.record, self.is_declared = record, is_declared
        self.headings = headings or Headings(record)
        self.unit = "line"
        self.line: int | None = None
        self.raw: str | None = None
        # How many records, good or bad, came before the one in hand.
        self.count = 0
        self.is_first = True
        # A reader sets this if the tables take little memory and outlast the file, so that they may wait.
        self.is_small = False
        self.unseen: list[str] = []
        # Fields of which the file shows neither that they are there nor that they are missing.
        self.unjudged: set[str] = set()
        # For fields that declare none, the locale that the file's numbers show.
        self.locales: dict[str, str] = {}
        self.rejected: list[tuple[Fault, int | None, str | None]] = []
        self._opened, self._warn = opened, warn

    def encoding(self) -> str:
        """Python's name for the encoding. Call it once, before reading: it passes over a byte order mark."""
        start = self.stream.peek(4)  # type: ignore[attr-defined]
        for mark, name in _MARKS.items():
            if start.startswith(mark):
                self.stream.read(len(mark))
                return name
        name = codecs.lookup(getattr(self.settings, "charset", "utf-8")).name
        return name.removesuffix("-sig")

    def text(self, errors: str = "strict") -> io.TextIOWrapper:
        """The content as text, in which every line ends with a line feed."""
        return io.TextIOWrapper(self.stream, self.encoding(), errors)

    def lines(self) -> Iterator[str]:
        """The lines without their ends, whichever those are. It keeps `line` and `raw` up to date."""
        text = self.text("surrogateescape")
        for self.line, ended in enumerate(text, 1):
            self.raw = line = ended.removesuffix("\n")
            if not line.isascii() and re.search("[\udc80-\udcff]", line):
                raise self.error(f"This is not {text.encoding.upper()} text.", CHARSET_HINT)
            yield line

    def on_disk(self) -> AbstractContextManager[Path]:
        """A local path with the content, for a library that must seek. Use it instead of `stream`."""
        from jobflow.reading.finding import on_disk

        return on_disk(self._opened)

    def match(self, headings: Sequence[Any]) -> dict[str, int]:
        """The index of each field's column in a header. It fails if one is missing or there twice."""
        may_lack = bool(getattr(self.settings, "allow_missing_columns", False))
        try:
            return self.headings.match(
                filled(headings), may_lack=may_lack, may_exceed=self.is_declared, given=self.given
            )
        except JobflowError as error:
            raise self.error(error.message, error.hint) from None

    def default(self, field: Field) -> Any:
        """The value of a field that the file, or a record in it, does not have."""
        return self.given.get(field.name, field.default)

    def part(self, record: Record) -> "InputFile[SettingsT]":
        """The file as it is now, for matching only these fields."""
        part = copy(self)
        part.record, part.headings = record, Headings(record)
        return part

    def valid_rows(self, table: Table) -> list[int]:
        """The indexes of the rows that would be good records, with day and month in either order."""
        from jobflow.reading.values import readers_of

        settings: Any = self.settings
        return [
            at
            for at in range(table.height)
            if at not in table.faults
            and all(
                reader.may_read(table.columns[name][at], self.locales.get(name))
                for reader in readers_of(self.record, settings, self.zone)
                if (name := reader.field.name) in table.columns
            )
        ]

    def note_unseen(self, fields: Iterable[Field]) -> None:
        """Fields that none of the file's records had."""
        absent = (each for each in fields if each.default is None and each.name not in self.given)
        self.unseen += [each.label or each.name for each in absent]

    def place(self, line: int | None, number: int | None = None) -> str:
        return str(Origin(self.name, line, number, self.unit))

    @property
    def position(self) -> str:
        return self.place(self.line, self.count + len(self.rejected) + 1)

    def warn(self, message: str) -> None:
        """Report something about the record in hand, without failing."""
        self._warn(f"{self.position}: {message}")

    def reject(
        self, reason: str, hint: str | None = None, *, field: str | None = None, value: str | None = None
    ) -> None:
        """Count the record in hand as a bad row, instead of yielding it."""
        self.rejected.append((Fault(reason, hint, field, value), self.line, self.raw))

    def error(self, message: str, hint: str | None = None) -> JobflowError:
        """An error to raise about the file as a whole, at `line` if that is set."""
        return FileError(f"{self.place(self.line)}: {message}", hint)
