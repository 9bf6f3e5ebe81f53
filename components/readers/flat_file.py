import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from jobflow.api import Check, Fault, InputFile, Reader, Record, Table, text_record

from .flat_file_chunks import MAX_RECORD_BYTES, Chunks
from .flat_file_layout import Layout, find_layout
from .flat_file_rows import Delimited, Fixed, TextRow, miscount
from .flat_file_settings import FlatFileSettings

if TYPE_CHECKING:
    import polars as pl

# A smaller chunk is cut sooner without Polars.
MIN_FRAME_BYTES = 24_576
ROWS_PER_TABLE = 16_384
# How many lines are searched for the start of a quoted value that a chunk ends in.
MAX_OPEN_LINES = 1000
_EMPTY_LINES = re.compile(rb"\n[\r\n]+")


class FlatFileReader(Reader):
    """Read delimited or fixed-width text."""

    Settings = FlatFileSettings
    suffixes = (".csv", ".tsv", ".txt")

    def check(self, check: Check[FlatFileSettings]) -> None:
        settings = check.settings
        if set(settings.delimiter or "") & {"\r", "\n", settings.quote} and not settings.record_delimiter:
            check.error("A delimiter cannot hold a line ending or the quote character.", setting="delimiter")
        elif settings.record_delimiter == "" and not settings.widths:
            check.error('Only records with "widths" can do without a delimiter.', setting="recordDelimiter")
        elif settings.widths and settings.delimiter:
            check.error('A file has either "widths" or a "delimiter".', setting="delimiter")
        super().check(check)

    def discover(self, file: InputFile[FlatFileSettings]) -> Record:
        layout = find_layout(file, Chunks(file))
        return text_record(layout.headings if layout else [])

    def read(self, file: InputFile[FlatFileSettings]) -> Iterator[Table]:
        chunks = Chunks(file)
        if layout := find_layout(file, chunks):
            yield from _Body(file, chunks, layout).tables()
        elif file.settings.has_header and not file.settings.allow_empty:
            file.warn('The file has not even a header. Set "allowEmpty" if that may happen.')


def _count_lines(chunk: bytes) -> int:
    return (
        chunk.count(b"\n") + chunk.count(b"\r") - chunk.count(b"\r\n") + (not chunk.endswith((b"\n", b"\r")))
    )


class _Body:
    def __init__(self, file: InputFile[FlatFileSettings], chunks: Chunks, layout: Layout) -> None:
        self._file, self._settings, self._chunks = file, file.settings, chunks
        self._splitter, self._headings, self._columns = layout
        self._quote = self._splitter.quote.encode() if isinstance(self._splitter, Delimited) else b""
        self._is_stuck = False

    def tables(self) -> Iterator[Table]:
        chunks = self._chunks
        may_hurry = chunks.has_lines and not self._settings.merge_delimiters
        while chunk := chunks.take():
            if may_hurry and len(chunk) >= MIN_FRAME_BYTES:
                cut = self._last_record_end(chunk)
                if (table := self._hurried(chunk[:cut])) is not None:
                    chunks.give_back(chunk[cut:])
                    yield table
                    continue
            yield from self._exact_tables(chunk)

    def _hurried(self, chunk: bytes) -> Table | None:
        is_quoted = bool(self._quote) and self._quote in chunk
        if (frame := self._frame(chunk)) is not None:
            return self._of_frame(frame, chunk, max(frame.height, chunk.count(b"\n") if is_quoted else 0))
        if not self._settings.skip_blank_rows:
            return None
        # Between quotes, an empty line may be part of a value.
        dense = (chunk if is_quoted else _EMPTY_LINES.sub(b"\n", chunk)).strip(b"\r\n") + b"\n"
        lines = _count_lines(chunk)
        if _count_lines(dense) >= lines or (frame := self._frame(dense)) is None:
            return None
        return self._of_frame(frame, chunk, lines)

    def _last_record_end(self, chunk: bytes) -> int:
        """A guess, which the proof of the frame confirms."""
        cut = len(chunk)
        if self._quote and self._quote in chunk and chunk.count(self._quote) % 2:
            for _ in range(MAX_OPEN_LINES):
                cut, end = chunk.rfind(b"\n", 0, max(cut - 1, 0)) + 1, cut
                if chunk.count(self._quote, cut, end) % 2:
                    return cut or len(chunk)
        return cut or len(chunk)

    def _frame(self, chunk: bytes) -> "pl.DataFrame | None":
        import polars as pl

        from jobflow.frames import dtype_of

        from .flat_file_frames import delimited_frame, fixed_frame

        if not isinstance(self._splitter, Delimited):
            return fixed_frame(chunk, self._splitter) if isinstance(self._splitter, Fixed) else None
        types: list[pl.DataType] = [pl.String()] * len(self._headings)
        for name, index in self._columns.items():
            field = self._file.record[name]
            is_plain = not (field.format or field.locale or self._settings.null_values)
            if is_plain and field.type.kind in ("integer", "long"):
                types[index] = dtype_of(field.type)
        return delimited_frame(chunk, self._splitter, types)

    def _of_frame(self, frame: "pl.DataFrame", chunk: bytes, lines: int) -> Table:
        first = self._chunks.line
        self._chunks.line += lines

        @cache
        def places() -> list[tuple[int, str]]:
            found, line = [], first
            for row in self._splitter.rows(chunk.decode()):
                if row.raw:
                    found.append((line, row.raw))
                line += row.lines
            return found

        columns = {name: frame.to_series(index) for name, index in self._columns.items()}
        if lines == frame.height and chunk.endswith(b"\n"):
            texts = cache(chunk.splitlines)
            return Table(columns, frame.height, first.__add__, lambda index: texts()[index].decode())
        return Table(
            columns, frame.height, lambda index: places()[index][0], lambda index: places()[index][1]
        )

    def _exact_tables(self, chunk: bytes) -> Iterator[Table]:
        chunks, skips_blanks = self._chunks, self._settings.skip_blank_rows
        text, end = chunks.decode(chunk), 0
        # A quote that is still open after so many bytes counts as never closed.
        is_last = chunks.is_last or (self._is_stuck and len(chunk) > MAX_RECORD_BYTES)
        rows, lines = list[TextRow](), list[int]()
        for row in self._splitter.rows(text, is_last=is_last):
            if not (skips_blanks and row.is_blank):
                rows.append(row)
                lines.append(chunks.line)
            chunks.line += row.lines
            end = row.end
            if len(rows) >= ROWS_PER_TABLE:
                yield self._of_rows(rows, lines)
                rows, lines = [], []
            if is_last and not chunks.is_last:
                break
        self._is_stuck = not end
        if not chunks.is_last:
            chunks.give_back(text[end:].encode())
        if rows:
            yield self._of_rows(rows, lines)

    def _of_rows(self, rows: list[TextRow], lines: list[int]) -> Table:
        width, faults = len(self._headings), dict[int, Fault]()
        grid: list[list[Any]] = [row.cells for row in rows]
        for index, row in enumerate(rows):
            if row.fault or len(row.cells) != width:
                grid[index] = (row.cells + [None] * width)[:width]
                if row.fault or not self._settings.ignore_field_count:
                    faults[index] = row.fault or miscount(row, self._headings)
        columns = {name: [cells[index] for cells in grid] for name, index in self._columns.items()}
        return Table(columns, len(rows), lines.__getitem__, lambda index: rows[index].raw, faults)
