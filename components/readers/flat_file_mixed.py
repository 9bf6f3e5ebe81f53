"""Cuts text in which each field has its own delimiter or width."""

import re
from collections.abc import Iterator, Sequence

from jobflow.api import Fault

from .flat_file_chunks import LINE_END
from .flat_file_rows import BLANKS, TextRow
from .flat_file_settings import FlatFileSettings


class Mixed:
    def __init__(self, settings: FlatFileSettings, names: Sequence[str], ends: re.Pattern[str]) -> None:
        self._ends, self._quote, self._names = ends, settings.quote, names
        self._is_fixed = [name in settings.widths for name in names]
        ending, quote = ends.pattern, re.escape(self._quote)
        self._cells = []
        for name in names:
            own = settings.delimiters.get(name, settings.delimiter or ",")
            after = LINE_END if own in ("\n", "\r\n", "\r") else re.escape(own)
            after = rf"{ending}|\Z" if name == names[-1] else "" if name in settings.widths else after
            quoted = f"{quote}((?:[^{quote}]++|{quote}{quote})*+){quote}" if quote else "((?!))"
            plain = f"(?:(?!{ending}).)" + (
                f"{{{settings.widths[name]}}}" if name in settings.widths else "*?"
            )
            quoted = "((?!))" if name in settings.widths else quoted
            self._cells.append(re.compile(f"(?s)(?:{quoted}|({plain}))({after})"))

    def rows(self, text: str, start: int = 0, *, is_last: bool = True) -> Iterator[TextRow]:
        """Unless the text `is_last`, this stops before a row that may go on."""
        while start < len(text):
            row = self._row(text, start)
            if not is_last and row.end == len(text):
                return
            yield row._replace(lines=len(self._ends.findall(row.raw)) + 1)
            start = row.end

    def _row(self, text: str, start: int) -> TextRow:
        cells, at, stop = list[str | None](), start, start
        for name, pattern, is_fixed in zip(self._names, self._cells, self._is_fixed, strict=True):
            if not (cell := pattern.match(text, at)):
                found = self._ends.search(text, at)
                stop, end = found.span() if found else (len(text), len(text))
                fault = Fault(f'The row ends before "{name}" does.') if stop > start else None
                return TextRow([], text[start:stop], end, fault=fault)
            inside, plain, _ = cell.groups()
            plain = plain.strip(BLANKS) if is_fixed else plain
            cells.append(plain or None if inside is None else inside.replace(self._quote * 2, self._quote))
            stop, at = cell.span(3)
        return TextRow(cells, text[start:stop], at, has_quotes="" in cells)
