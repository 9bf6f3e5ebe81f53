"""Parts the regular rows of a chunk from the odd ones, so that only those are cut one by one."""

from typing import NamedTuple

import polars as pl

from .flat_file_frames import has_lone_returns, has_quoted_values, literal, row_pattern, with_line_feeds
from .flat_file_rows import Delimited, Fixed, TextRow
from .flat_file_settings import FlatFileSettings


class Sifted(NamedTuple):
    """`rows` has each one's `text`, its `line` from 0, and whether it `is_regular`. `odd` are the others.

    They take up so many `lines`, and leave the `rest` of the chunk.
    """

    rows: pl.DataFrame
    odd: list[TextRow]
    lines: int
    rest: bytes

    def regular(self) -> bytes:
        return bytes(self.rows.filter("is_regular")["text"].str.join().cast(pl.Binary).item())

    def merged(self, regular: pl.Series, index: int) -> pl.Series:
        """A column of the regular rows, with the odd ones' cells at that index in their places."""
        if not self.odd:
            return regular
        cells = [row.cells[index] if index < len(row.cells) else None for row in self.odd]
        is_regular = self.rows["is_regular"]
        places = (is_regular.cum_sum()).zip_with(is_regular, (~is_regular).cum_sum() + len(regular)) - 1
        return pl.concat([regular, pl.Series(cells, dtype=pl.String)]).gather(places)


def sift(
    chunk: bytes, splitter: Delimited | Fixed, width: int, settings: FlatFileSettings, is_last: bool
) -> Sifted | None:
    """None if it would not pay, or if the patterns and the splitter disagree on where a row ends."""
    is_quoted = isinstance(splitter, Delimited) and has_quoted_values(chunk, splitter)
    if has_lone_returns(chunk):
        if is_quoted:
            return None
        chunk = with_line_feeds(chunk)
    try:
        text = chunk.decode()
        rows = _rows(text, splitter, None if settings.ignore_field_count else width, is_quoted)
    except (UnicodeDecodeError, pl.exceptions.PolarsError):
        return None
    wanted = rows.filter(~pl.col("is_blank")) if settings.skip_blank_rows else rows
    irregular, odd = wanted.filter(~pl.col("is_regular")), list[TextRow]()
    if len(irregular) * 2 > len(wanted):
        return None
    for start, end, line in irregular.select("start", "end", "line").iter_rows():
        row = next(splitter.rows(text, start, is_last=is_last), None)
        if row is None:
            return Sifted(wanted.filter(pl.col("line") < line), odd, line, text[start:].encode())
        if row.end != min(end, len(text)) or (row.is_blank and settings.skip_blank_rows):
            return None
        odd.append(row)
    return Sifted(wanted, odd, int(rows["lines"].sum()), b"")


def _rows(whole: str, splitter: Delimited | Fixed, width: int | None, is_quoted: bool) -> pl.DataFrame:
    text, row, blank, lines = pl.col("text").str, r"[^\n]*\n", r"[ \t]", pl.lit(1)
    if isinstance(splitter, Fixed):
        is_regular = text.strip_chars_end("\r\n").str.len_chars() == splitter.width
    else:
        separator, quote = literal(splitter.delimiter), literal(splitter.quote)
        blank += f"|{separator}"
        width = width and width + splitter.has_tail
        if is_quoted:
            quoted = f"{quote}(?:[^{quote}]|{quote}{quote})*{quote}"
            cell = rf"(?:{quoted}|[^{separator}{quote}\n][^{separator}\n]*|)"
            row = rf"(?:{cell}{separator})*(?:{quoted}\r?\n|{row})"
            is_regular = text.contains(rf"\A{row_pattern(splitter, width)}\z")
            lines = text.count_matches("\n", literal=True)
        else:
            counts = text.count_matches(splitter.delimiter, literal=True)
            is_regular = counts == width - 1 if width else pl.lit(True)
        if splitter.has_tail:
            is_regular &= text.contains(rf"{separator}\r?\n\z")
    is_blank, length = text.contains(rf"\A(?:{blank})*\r?\n\z"), text.len_chars()
    texts: pl.Series = pl.Series([whole if whole.endswith("\n") else whole + "\n"]).str.extract_all(row)[0]
    return (
        texts.to_frame("text")
        .with_columns(is_blank=is_blank, is_regular=is_regular & ~is_blank, lines=lines, end=length.cum_sum())
        .with_columns(start=pl.col("end") - length, line=pl.col("lines").cum_sum() - pl.col("lines"))
    )
