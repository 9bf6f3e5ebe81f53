"""Cuts text into rows and cells, exactly. This decides what a file means; `flat_file_frames` only hurries."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from jobflow.api import Fault
from jobflow.ctl.text.display import quoted

from .flat_file_settings import FlatFileSettings

BLANKS = " \t"
_QUOTE_HINT = (
    'A quote inside a quoted value is written twice. If quotes are plain text, set "quotedStrings" to false.'
)
_COUNT_HINT = 'Set "ignoreFieldCount" to accept such rows, or connect the "error" port.'


class TextRow(NamedTuple):
    """An empty cell is None, unless it is quoted. The row takes up `lines` lines, up to the offset `end`."""

    cells: list[str | None]
    raw: str
    end: int
    lines: int = 1
    fault: Fault | None = None
    has_quotes: bool = False

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell and cell.strip(BLANKS))

    @property
    def is_blank(self) -> bool:
        for cell in self.cells:
            if cell and cell.strip(BLANKS):
                return False
        # Quotes are the way to write a record that holds nothing.
        return not (self.fault or self.has_quotes)


class Delimited:
    """If the file `is_spaced`, a space after a delimiter is no part of the value.

    If it `has_tail`, a delimiter at the end of a row starts no further cell.
    """

    def __init__(
        self, settings: FlatFileSettings, delimiter: str, ends: re.Pattern[str], is_spaced: bool = False
    ) -> None:
        self.is_spaced, self.trims, self.has_tail = is_spaced, settings.trim, False
        self.delimiter, self.quote, self._ends = delimiter, settings.quote, ends
        self._merges = settings.merge_delimiters
        quote, between = (
            re.escape(self.quote),
            f"(?:{re.escape(delimiter)}){'+' * self._merges}{' ?+' * is_spaced}",
        )
        blanks = "".join(each for each in BLANKS if each not in delimiter)
        pad = f"[{blanks}]*+" if settings.trim and blanks else ""
        self._opening = f"{pad}{quote}((?:[^{quote}]++|{quote}{quote})*+)"
        self._cell = (
            rf"(?s)(?:{self._opening}{quote}{pad}|(?!{pad}{quote})(.*?))(?:({ends.pattern}|\Z)|{between})"
        )

    def rows(self, text: str, start: int = 0, *, is_last: bool = True) -> Iterator[TextRow]:
        """Unless the text `is_last`, this stops before a row whose quote is still open."""
        quote, delimiter = self.quote, self.delimiter
        while start < len(text):
            found = self._ends.search(text, start)
            line, end = (text[start : found.start()], found.end()) if found else (text[start:], len(text))
            if quote and quote in line:
                row = self._quoted(text, start, is_last)
                if row is None:
                    return
            else:
                cells = (line.replace(f"{delimiter} ", delimiter) if self.is_spaced else line).split(
                    delimiter
                )
                row = TextRow([cell or None for cell in cells], line, end)
            if self._merges:
                row = row._replace(cells=[cell for cell in row.cells if cell is not None])
            elif self.has_tail and row.cells[-1:] == [None] and len(row.cells) > 1:
                row.cells.pop()
            yield row
            start = row.end

    def _quoted(self, text: str, start: int, is_last: bool) -> TextRow | None:
        cells, at, quote = list[str | None](), start, self.quote
        match_cell = re.compile(self._cell).match
        while cell := match_cell(text, at):
            inside, plain, ending = cell.groups()
            cells.append(plain or None if inside is None else inside.replace(quote * 2, quote))
            if ending is not None:
                return self._row(cells, text[start : cell.start(3)], cell.end())
            at = cell.end()
        is_open = re.compile(self._opening).fullmatch(text, at)
        if is_open and not is_last:
            return None
        # Only the line with the opening quote is lost, not all that the quote would swallow.
        found = self._ends.search(text, at)
        stop, end = found.span() if found else (len(text), len(text))
        is_closed = not re.compile(self._opening).fullmatch(text, at, stop)
        problem = "has more text after its closing quote" if is_closed else "opens a quote that is not closed"
        return self._row([], text[start:stop], end, Fault(f"Column {len(cells) + 1} {problem}.", _QUOTE_HINT))

    def _row(self, cells: list[str | None], raw: str, end: int, fault: Fault | None = None) -> TextRow:
        return TextRow(cells, raw, end, len(self._ends.findall(raw)) + 1, fault, has_quotes=True)


class Fixed:
    def __init__(self, settings: FlatFileSettings, ends: re.Pattern[str]) -> None:
        self.spans = list(pairwise(accumulate(settings.widths.values(), initial=0)))
        self.width = self.spans[-1][1]
        self._ends = None if settings.record_delimiter == "" else ends
        self._is_lenient = settings.ignore_field_count

    def rows(self, text: str, start: int = 0, *, is_last: bool = True) -> Iterator[TextRow]:
        while start < len(text):
            stop = end = min(start + self.width, len(text))
            if self._ends:
                found = self._ends.search(text, start)
                stop, end = found.span() if found else (len(text), len(text))
            elif stop - start < self.width and not (is_last and text[start:].strip("\r\n")):
                return
            line = text[start:stop]
            cells = [line[first:last].strip(BLANKS) or None for first, last in self.spans]
            yield TextRow(cells, line, end, fault=self._misfit(line))
            start = end

    def _misfit(self, line: str) -> Fault | None:
        used = len(line.rstrip(BLANKS))
        if self._is_lenient or not used or used <= self.width <= len(line):
            return None
        return Fault(
            f"The row has {len(line)} characters, but the widths add up to {self.width}.", _COUNT_HINT
        )


def miscount(row: TextRow, headings: list[str]) -> Fault:
    count = len(row.cells)
    names = ", ".join(headings[:20]) + (", ..." if len(headings) > 20 else "")
    found = f"{count} field{'s' * (count != 1)}"
    return Fault(f"The row {quoted(row.raw)} has {found}, not {len(headings)} ({names}).", _COUNT_HINT)
