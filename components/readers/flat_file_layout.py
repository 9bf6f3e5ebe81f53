"""Works out from a file's first lines how it is separated, and where its header is."""

import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from jobflow.api import CHARSET_HINT, InputFile, filled
from jobflow.ctl.text.display import quoted

from .flat_file_chunks import Chunks
from .flat_file_mixed import Mixed
from .flat_file_rows import Delimited, Fixed, TextRow
from .flat_file_settings import FlatFileSettings

DELIMITERS = (",", ";", "\t", "|")
HEAD_BYTES = 1 << 17
SAMPLED_ROWS = 100
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip file or a workbook",
    b"\x1f\x8b": "gzip data",
    b"PAR1\x15": "a Parquet file",
}


class Layout(NamedTuple):
    """`columns` gives each field's index among the `headings`."""

    splitter: Delimited | Fixed | Mixed
    headings: list[str]
    columns: dict[str, int]


class _Choice(NamedTuple):
    """A way to read the file: with `rows[position]` as the header. The highest `merit` wins."""

    merit: tuple[float, ...]
    splitter: Delimited
    rows: list[TextRow]
    position: int


def find_layout(file: InputFile[FlatFileSettings], chunks: Chunks) -> Layout | None:
    """Take all that precedes the records from `chunks`. None if the file holds nothing."""
    head = _Head(file, chunks)
    settings = file.settings
    layout = head.mixed() if settings.delimiters else head.fixed() if settings.widths else head.delimited()
    chunks.give_back(head.text[head.start :].encode())
    return layout


class _Head:
    def __init__(self, file: InputFile[FlatFileSettings], chunks: Chunks) -> None:
        self._file, self._settings, self._chunks = file, file.settings, chunks
        self.text, self.start = self._first_text(), 0
        self._skip_lines(self._settings.skip_rows + self._settings.skip_rows_once * file.is_first)
        # Whatever was skipped, there is to be a full sample, with something in it.
        if self.start or not self.text.strip():
            self.text, self.start = self.text[self.start :] + chunks.decode(chunks.take()), 0

    def _first_text(self) -> str:
        chunk = self._chunks.take(HEAD_BYTES)
        for mark, kind in _OTHER_FORMATS.items():
            if chunk.startswith(mark):
                hint = "Use the reader for that format, or write the URL as gzip:(FILE) or zip:(FILE)."
                raise self._file.error(f"This is {kind}, not text.", hint)
        if b"\0" in chunk[:2] and b"\0" in chunk[2:4]:
            raise self._file.error("This looks like UTF-16 without a byte order mark.", CHARSET_HINT)
        return self._chunks.decode(chunk)

    def _skip_lines(self, count: int) -> None:
        while count and self.text:
            if found := self._chunks.ends.search(self.text, self.start):
                self._advance(found.end())
                count -= 1
            else:
                self.text, self.start = self._chunks.decode(self._chunks.take()), 0

    def _advance(self, offset: int) -> None:
        self._chunks.line += len(self._chunks.ends.findall(self.text, self.start, offset))
        self.start = offset

    def _rows(self, splitter: Delimited | Fixed | Mixed, count: int = SAMPLED_ROWS) -> list[TextRow]:
        rows = splitter.rows(self.text, self.start)
        return list(islice((row for row in rows if not row.is_blank), count))

    def fixed(self) -> Layout:
        splitter, names = Fixed(self._settings, self._chunks.ends), list(self._settings.widths)
        if self._settings.has_header and (rows := self._rows(splitter, 1)):
            self._advance(rows[0].end)
        return Layout(splitter, names, self._file.match(names) if len(self._file.record) else {})

    def mixed(self) -> Layout:
        names = list(self._file.record.fields)
        if not names or (self._settings.delimiters | self._settings.widths).keys() - names:
            raise self._file.error('"delimiters" and "widths" must name fields of a declared record.')
        splitter = Mixed(self._settings, names, self._chunks.ends)
        if self._settings.has_header and (rows := self._rows(splitter, 1)):
            self._advance(rows[0].end)
        return Layout(splitter, names, {name: index for index, name in enumerate(names)})

    def delimited(self) -> Layout | None:
        splitters = [Delimited(self._settings, each, self._chunks.ends) for each in self._delimiters()]
        if not self._settings.has_header:
            return self._by_position(splitters)
        choice = self._choose(splitters)
        if choice and _is_spaced(choice):
            choice = self._choose(
                [Delimited(self._settings, choice.splitter.delimiter, self._chunks.ends, True)]
            )
        return self._with_header(choice) if choice else None

    def _choose(self, splitters: list[Delimited]) -> _Choice | None:
        is_known = bool(len(self._file.record))
        choice = self._first_row_header(splitters) if is_known else None
        if choice is None:
            samples = [(each, self._rows(each)) for each in splitters]
            if not all(rows for _, rows in samples):
                self._require_end()
                return None
            judge = self._by_names if is_known else _by_shape
            choice = max((judge(*sample) for sample in samples), key=lambda each: each.merit)
        return choice

    def _require_end(self) -> None:
        if not self._chunks.is_last:
            raise self._chunks.error("There is no header near the start.", 'Set "skipRows" or "header".')

    def _delimiters(self) -> list[str]:
        given = self._settings.delimiter
        if said := re.compile(r'(?i)"?sep=(.)"?[,;\t]*(\r\n?|\n)').match(self.text, self.start):
            self._advance(said.end())
            return [given or said[1]]
        present = [each for each in DELIMITERS if each == "," or each in self.text]
        return [given] if given else present

    def _by_position(self, splitters: list[Delimited]) -> Layout | None:
        names = list(self._file.record.fields)

        def merit(splitter: Delimited) -> tuple[int, int]:
            widths = Counter(len(row.cells) for row in self._rows(splitter))
            usual = max(widths, key=widths.__getitem__, default=0)
            fitting = widths[len(names)] if names else widths[usual] * (usual > 1)
            return fitting, usual * (len(names) != 1)

        splitter = max(splitters, key=merit) if splitters[1:] else splitters[0]
        splitter.has_tail = bool(names) and self._has_tails(splitter, len(names))
        names = names or filled([None] * merit(splitter)[1])
        return Layout(splitter, names, {name: index for index, name in enumerate(names)}) if names else None

    def _usually(self, splitter: Delimited, width: int) -> list[TextRow]:
        """The first rows, if the very first and most others have so many cells."""
        if [len(row.cells) for row in self._rows(splitter, 1)] != [width]:
            return []
        rows = [row for row in self._rows(splitter) if not row.fault]
        return rows if sum(len(row.cells) == width for row in rows) * 2 > len(rows) else []

    def _has_tails(self, splitter: Delimited, width: int) -> bool:
        """Whether rows end in a delimiter. One such row among others may hold an unquoted delimiter instead."""
        rows = self._usually(splitter, width + 1)
        return bool(rows) and all(row.cells[-1:] == [None] for row in rows)

    def _first_row_header(self, splitters: list[Delimited]) -> _Choice | None:
        """The usual case, which needs no sample."""
        choices = [self._by_names(each, rows) for each in splitters if (rows := self._rows(each, 1))]
        best = max(choices, key=lambda each: each.merit, default=None)
        return best if best and best.merit[0] == len(self._file.record) else None

    def _by_names(self, splitter: Delimited, rows: list[TextRow]) -> _Choice:
        counts = []
        for row in rows:
            counts.append(len(self._file.headings.candidates(filled(row.cells))))
            if counts[-1] == len(self._file.record):
                break
        index = counts.index(max(counts))
        return _Choice((counts[index], -index, len(rows[index].cells)), splitter, rows, index)

    def _with_header(self, choice: _Choice) -> Layout:
        file, chunks, header = self._file, self._chunks, choice.rows[choice.position]
        headings = filled(header.cells)
        self._advance(header.end)
        is_ended = self.text.endswith(("\r", "\n", self._settings.record_delimiter or "\n"), 0, header.end)
        file.line = chunks.line - header.lines + (not is_ended)
        if header.fault:
            raise file.error(header.fault.reason, header.fault.hint)
        if any(1 < len(headings) == len(row.cells) == row.filled for row in choice.rows[: choice.position]):
            hint = f'If they are titles, set "skipRows" to {file.line - 1}.'
            raise file.error("The header is here, but rows above it look like records.", hint)
        if len(file.record) and not choice.merit[0]:
            fields = ", ".join(islice(file.record.fields, 20))
            hint = (
                'If the file has no header, set "header" to false. Otherwise check "delimiter" and "aliases".'
            )
            raise file.error(
                f"No row names any of the fields {fields}. The first is {quoted(header.raw)}.", hint
            )
        if header.cells[-1] is None and self._usually(choice.splitter, len(headings) - 1):
            headings.pop()
        choice.splitter.has_tail = self._has_tails(choice.splitter, len(headings))
        return Layout(choice.splitter, headings, file.match(headings) if len(file.record) else {})


def _is_spaced(choice: _Choice) -> bool:
    """Whether the header is written "a, b, c"."""
    header, delimiter = choice.rows[choice.position].raw, choice.splitter.delimiter
    return (
        len(delimiter) == 1
        and delimiter != " "
        and 0 < header.count(delimiter) == header.count(f"{delimiter} ")
    )


def _by_shape(splitter: Delimited, rows: list[TextRow]) -> _Choice:
    """With no names to look for, the header is the first row that is as wide as most, and mostly filled."""
    widths = Counter(len(row.cells) for row in rows)
    usual = max(widths, key=lambda width: (widths[width], width))
    # The header may lack the delimiter that ends each record.
    if has_tails := usual > 2 and all(row.cells[-1] is None for row in rows if len(row.cells) == usual):
        usual -= 1
    index = next((at for at, row in enumerate(rows) if len(row.cells) >= usual and row.filled * 2 > usual), 0)
    if any(re.fullmatch(r"\W*\d[\d\W]*", cell or "") for cell in rows[index].cells):
        index = 0
    width = len(rows[index].cells)
    fitting = sum(width <= len(row.cells) <= width + has_tails for row in rows[index:])
    return _Choice((fitting * (width > 1), -index, width), splitter, rows, index)
