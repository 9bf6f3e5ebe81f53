"""Parts the regular rows of a chunk from the odd ones, so that only those are cut one by one."""

from typing import NamedTuple

import polars as pl

from .flat_file_frames import has_lone_returns, has_quoted_values, literal, row_pattern, with_line_feeds
from .flat_file_rows import Delimited, Fixed, TextRow
from .flat_file_settings import FlatFileSettings


class Sifted(NamedTuple):
    """`rows` has each one's `text`, its `line` from 0, and whether it `is_regular`. `odd` has the others by index.

    They take up so many `lines`, and leave the `rest` of the chunk.
    """

    rows: pl.DataFrame
    odd: dict[int, TextRow]
    lines: int
    rest: bytes

    def regular(self, empty_row: str) -> bytes:
        """The rows, with an empty one in place of each that is odd."""
        texts = self.rows.select(pl.when("is_regular").then("text").otherwise(pl.lit(empty_row)))
        return bytes(texts.to_series().str.join().cast(pl.Binary).item())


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
    irregular = wanted.with_row_index().filter(~pl.col("is_regular"))
    if len(irregular) * 2 > len(wanted):
        return None
    odd = dict[int, TextRow]()
    for index, start, end, line in irregular.select("index", "start", "end", "line").iter_rows():
        row = next(splitter.rows(text, start, is_last=is_last), None)
        if row is None:
            return Sifted(wanted.head(index), odd, line, text[start:].encode())
        if row.end != min(end, len(text)) or (row.is_blank and settings.skip_blank_rows):
            return None
        odd[index] = row
    return Sifted(wanted, odd, int(rows["lines"].sum()), b"")


def _rows(whole: str, splitter: Delimited | Fixed, width: int | None, is_quoted: bool) -> pl.DataFrame:
    text, row, blank, lines = pl.col("text").str, None, r"[ \t]", pl.lit(1)
    if isinstance(splitter, Fixed):
        is_regular = text.strip_chars_end("\r\n").str.len_chars() == splitter.width
    else:
        separator, quote = literal(splitter.delimiter), literal(splitter.quote)
        blank += f"|{separator}"
        width = width and width + splitter.has_tail
        if is_quoted:
            quoted = f"{quote}(?:[^{quote}]|{quote}{quote})*{quote}"
            cell = rf"(?:{quoted}|[^{separator}{quote}\n][^{separator}\n]*|)"
            row = rf"(?:{cell}{separator})*(?:{quoted}\r?\n|[^\n]*\n)"
            is_regular = text.contains(rf"\A{row_pattern(splitter, width)}\z")
            lines = text.count_matches("\n", literal=True)
        else:
            counts = text.count_matches(splitter.delimiter, literal=True)
            is_regular = counts == width - 1 if width else pl.lit(True)
        if splitter.has_tail:
            # The end of a long delimiter may be the rest of one and a value.
            is_regular &= text.contains(rf"{separator}\r?\n\z") & (len(splitter.delimiter) == 1)
    is_blank, length = text.contains(rf"\A(?:{blank})*\r?\n\z"), text.len_chars()
    ended = pl.Series([whole if whole.endswith("\n") else whole + "\n"]).str
    texts: pl.Series = (ended.extract_all(row) if row else ended.split("\n", inclusive=True))[0]
    return (
        texts.to_frame("text")
        .with_columns(is_blank=is_blank, is_regular=is_regular & ~is_blank, lines=lines, end=length.cum_sum())
        .with_columns(start=pl.col("end") - length, line=pl.col("lines").cum_sum() - pl.col("lines"))
    )
