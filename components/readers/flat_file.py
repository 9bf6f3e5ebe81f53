import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from jobflow.api import Check, Fault, InputFile, JobflowError, Reader, Record, Table, text_record

from .flat_file_chunks import MAX_RECORD_BYTES, Chunks
from .flat_file_layout import HEAD_BYTES, Layout, find_layout
from .flat_file_mixed import Mixed
from .flat_file_numbers import locales_of
from .flat_file_rows import Delimited, Fixed, TextRow, miscount
from .flat_file_settings import FlatFileSettings
from .footers import check_footer

if TYPE_CHECKING:
    import polars as pl

# A smaller chunk is cut sooner without Polars. Once that is imported, a sixth of this pays.
MIN_FRAME_BYTES = 24_576
ROWS_PER_TABLE = 16_384
# How many lines are searched for the start of a quoted value that a chunk ends in.
MAX_OPEN_LINES = 1000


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
        elif settings.record_delimiter == "" and settings.skip_footer_rows:
            check.error("Without a record delimiter, a file has no lines to skip.", setting="skipFooterRows")
        elif settings.footer_pattern is not None and not settings.skip_footer_rows:
            check.error('"footerPattern" needs "skipFooterRows".', setting="footerPattern")
        elif settings.widths and settings.delimiter:
            check.error('A file has either "widths" or a "delimiter".', setting="delimiter")
        super().check(check)

    def discover(self, file: InputFile[FlatFileSettings]) -> Record:
        layout = find_layout(file, Chunks(file))
        return text_record(layout.headings if layout else [])

    def read(self, file: InputFile[FlatFileSettings]) -> Iterator[Table]:
        chunks = Chunks(file)
        if layout := find_layout(file, chunks):
            file.is_small = chunks.ends_within(HEAD_BYTES)
            for table in _Body(file, chunks, layout).tables():
                if not file.count:
                    file.locales = dict(locales_of(table, file.record))
                yield table
        elif file.settings.has_header and not file.settings.allow_empty:
            file.warn('The file has not even a header. Set "allowEmpty" if that may happen.')
        if file.settings.skip_footer_rows:
            chunks.release_footer()
            if not (layout or file.settings.has_header):
                # All that the file has counts as its footer, which need not fit the record.
                with suppress(JobflowError):
                    layout = find_layout(file, chunks)
            if layout:
                check_footer(file, _Body(file, chunks, layout).footer())


class _Body:
    def __init__(self, file: InputFile[FlatFileSettings], chunks: Chunks, layout: Layout) -> None:
        self._file, self._settings, self._chunks = file, file.settings, chunks
        self._splitter, self._headings, self._columns = layout
        self._quote = self._splitter.quote.encode() if isinstance(self._splitter, Delimited) else b""
        self._is_stuck = self._is_ragged = False

    def tables(self) -> Iterator[Table]:
        chunks = self._chunks
        may_hurry = chunks.has_lines and not (self._settings.merge_delimiters or self._settings.delimiters)
        while chunk := chunks.take():
            is_large = may_hurry and len(chunk) * (6 if "polars" in sys.modules else 1) >= MIN_FRAME_BYTES
            if is_large and (table := self._hurried(chunk)):
                yield table
            else:
                yield from self._exact_tables(chunk)

    def footer(self) -> Table:
        rows, lines, chunks = list[TextRow](), list[int](), self._chunks
        # A footer is often written by other means, in another encoding.
        for row in self._splitter.rows(chunks.take().decode(errors="replace")):
            if not row.is_blank:
                rows.append(row)
                lines.append(chunks.line)
            chunks.line += row.lines
        return self._of_rows(rows, lines)

    def _hurried(self, chunk: bytes) -> Table | None:
        """After a chunk with several odd rows, the next is taken to have some too."""
        was_ragged, self._is_ragged = self._is_ragged, False
        return (None if was_ragged else self._whole(chunk)) or self._sifted(chunk)

    def _whole(self, chunk: bytes) -> Table | None:
        cut = self._last_record_end(chunk)
        if (frame := self._frame(chunk[:cut])) is None:
            return None
        self._chunks.give_back(chunk[cut:])
        return self._of_frame(frame, chunk[:cut])

    def _sifted(self, chunk: bytes) -> Table | None:
        from .flat_file_sifting import sift

        splitter, chunks, width = self._splitter, self._chunks, len(self._headings)
        assert not isinstance(splitter, Mixed)
        if not (sifted := sift(chunk, splitter, width, self._settings, chunks.is_last)):
            return None
        rows, first = sifted.rows, chunks.line
        faults = {index: fault for index, row in sifted.odd.items() if (fault := self._fault(row))}
        good = {index: row.cells + [None] * width for index, row in sifted.odd.items() if index not in faults}
        empty = " " * splitter.width if isinstance(splitter, Fixed) else splitter.delimiter * width
        frame = self._frame(sifted.regular(empty + "\n"), is_sifted=True) if len(rows) else None
        if frame is None or frame.height != len(rows):
            return None
        chunks.line += sifted.lines
        chunks.give_back(sifted.rest)
        self._is_ragged = len(sifted.odd) > 2
        columns = {name: frame.to_series(at) for name, at in self._columns.items()}
        for name, at in self._columns.items() if good else ():
            columns[name] = (
                columns[name].cast(str).scatter(list(good), [cells[at] for cells in good.values()])
            )
        lines, texts = rows["line"], rows["text"]
        return Table(
            columns,
            len(rows),
            lambda at: first + lines[at],
            lambda at: texts[at].removesuffix("\n").removesuffix("\r"),
            faults,
        )

    def _last_record_end(self, chunk: bytes) -> int:
        """A guess, which the proof of the frame confirms."""
        cut = len(chunk)
        if self._quote and self._quote in chunk and chunk.count(self._quote) % 2:
            for _ in range(MAX_OPEN_LINES):
                cut, end = chunk.rfind(b"\n", 0, max(cut - 1, 0)) + 1, cut
                if chunk.count(self._quote, cut, end) % 2:
                    return cut or len(chunk)
        return cut or len(chunk)

    @cached_property
    def _types(self) -> "list[pl.DataType]":
        import polars as pl

        from jobflow.frames import dtype_of

        types: list[pl.DataType] = [pl.String()] * len(self._headings)
        for name, index in self._columns.items():
            field = self._file.record[name]
            is_plain = not (field.format or field.locale or self._settings.null_values)
            if is_plain and field.type.kind in ("integer", "long"):
                types[index] = dtype_of(field.type)
        return types

    def _frame(self, chunk: bytes, is_sifted: bool = False) -> "pl.DataFrame | None":
        from .flat_file_frames import delimited_frame, fixed_frame

        if isinstance(self._splitter, Delimited):
            return delimited_frame(chunk, self._splitter, self._types, is_sifted=is_sifted)
        assert isinstance(self._splitter, Fixed)
        return fixed_frame(chunk, self._splitter, is_sifted=is_sifted)

    def _of_frame(self, frame: "pl.DataFrame", chunk: bytes) -> Table:
        is_quoted = bool(self._quote) and self._quote in chunk
        lines = max(frame.height, chunk.count(b"\n") if is_quoted else 0)
        first = self._chunks.line
        self._chunks.line += lines

        @cache
        def places() -> list[tuple[int, str]]:
            found, line = [], first
            for row in self._splitter.rows(chunk.decode()):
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

    def _fault(self, row: TextRow) -> Fault | None:
        fits = self._settings.ignore_field_count or len(row.cells) == len(self._headings)
        return row.fault or (None if fits else miscount(row, self._headings))

    def _of_rows(self, rows: list[TextRow], lines: list[int]) -> Table:
        width, faults = len(self._headings), dict[int, Fault]()
        grid: list[list[Any]] = [row.cells for row in rows]
        for index, row in enumerate(rows):
            if row.fault or len(row.cells) != width:
                grid[index] = (row.cells + [None] * width)[:width]
                if fault := self._fault(row):
                    faults[index] = fault
        columns = {name: [cells[index] for cells in grid] for name, index in self._columns.items()}
        return Table(columns, len(rows), lines.__getitem__, lambda index: rows[index].raw, faults)
