"""Lets Polars cut a chunk into columns, where it can be proved that `flat_file_rows` would give the same.

Polars pads short rows, reads blank ones as nulls and makes what it can of a misplaced quote.
Each function here gives None for a chunk that may hold any of these.
"""

import codecs
from functools import partial
from typing import Any

import polars as pl

from .flat_file_rows import BLANKS, Delimited, Fixed

_SPARE_SEPARATOR = b"\x1f"
# Polars drops the first three, and takes the others for the marks of zlib, gzip and zstd.
_MISLEADING_STARTS = (
    codecs.BOM_UTF8,
    b"\r",
    b"\n",
    b"x\x01",
    b"x^",
    b"x\x9c",
    b"x\xda",
    b"\x1f\x8b",
    b"(\xb5",
)


def delimited_frame(
    chunk: bytes, splitter: Delimited, types: list[pl.DataType], *, is_sifted: bool = False
) -> pl.DataFrame | None:
    """A chunk that `is_sifted` needs no proof. Its short rows are padded and its long ones cut."""
    separator, quote = splitter.delimiter.encode(), splitter.quote.encode()
    is_quoted = has_quoted_values(chunk, splitter)
    if splitter.is_spaced:
        if is_quoted:
            return None
        chunk = chunk.replace(separator + b" ", separator)
    if len(separator) > 1 and not is_quoted and _SPARE_SEPARATOR not in chunk:
        chunk, separator = chunk.replace(separator, _SPARE_SEPARATOR), _SPARE_SEPARATOR
    if has_lone_returns(chunk):
        if is_quoted:
            return None
        chunk = with_line_feeds(chunk)
    if len(separator) > 1 or len(quote) > 1:
        return None
    chunk = chunk if chunk.endswith(b"\n") else chunk + b"\n"
    parse = partial(_parse, separator=separator.decode(), quote_char=splitter.quote if is_quoted else None)
    if is_sifted:
        # Polars takes the width from the first row.
        frame = parse(separator.join([b"0"] * len(types)) + b"\n" + chunk, types, truncate_ragged_lines=True)
        return None if frame is None else frame.slice(1)
    types = types + [pl.String()] * splitter.has_tail
    frame = parse(chunk, types)
    if frame is None or _has_blank_row(frame):
        return None
    # Polars refuses a long row, and a short one ends in a null. So only then must cells be counted.
    nulls = frame.to_series(-1).null_count()
    if is_quoted:
        if not _matches(chunk, rf"\A(?:{row_pattern(splitter, frame.width if nulls else None)})*\z"):
            return None
    elif nulls and chunk.count(separator) != frame.height * (frame.width - 1):
        return None
    return None if splitter.has_tail and nulls < frame.height else frame


def has_quoted_values(chunk: bytes, splitter: Delimited) -> bool:
    """False if all its quotes are plain text, as in `5" disk`."""
    quote = splitter.quote.encode()
    if not (quote and quote in chunk):
        return False
    before = splitter.delimiter + "\r\n" + BLANKS * (splitter.trims or splitter.is_spaced)
    return chunk.startswith(quote) or any(each.encode() + quote in chunk for each in before)


def has_lone_returns(chunk: bytes) -> bool:
    return b"\r" in chunk and _matches(chunk, r"\r(?:[^\n]|\z)")


def with_line_feeds(chunk: bytes) -> bytes:
    return chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def literal(text: str) -> str:
    return "".join(f"\\x{{{ord(each):x}}}" for each in text)


def row_pattern(splitter: Delimited, width: int | None) -> str:
    """A row in which every quote is in its place."""
    separator, quote = literal(splitter.delimiter), literal(splitter.quote)
    cell = rf"(?:[^{separator}{quote}\r\n]*|{quote}(?:[^{quote}]|{quote}{quote})*{quote})"
    return rf"{cell}(?:{separator}{cell}){f'{{{width - 1}}}' if width else '*'}\r?\n"


def _matches(chunk: bytes, pattern: str) -> bool:
    try:
        return bool(pl.Series([chunk]).cast(pl.String).str.contains(pattern).item())
    except pl.exceptions.PolarsError:
        return False


def _parse(chunk: bytes, types: list[pl.DataType], **options: Any) -> pl.DataFrame | None:
    """If a whole number does not parse, its column is left as text, for the message."""
    if chunk.startswith(_MISLEADING_STARTS):
        return None
    for attempt in dict.fromkeys((tuple(types), (pl.String(),) * len(types))):
        schema = {str(index): each for index, each in enumerate(attempt)}
        try:
            return pl.read_csv(chunk, has_header=False, schema=schema, **options)
        except (pl.exceptions.PolarsError, OSError) as error:
            if "more fields" in str(error):
                break
    return None


def _has_blank_row(frame: pl.DataFrame) -> bool:
    if any(column.dtype != pl.String and not column.has_nulls() for column in frame):
        return False
    for name in frame.columns:
        frame = frame.filter(pl.col(name).cast(pl.String).str.strip_chars(BLANKS).fill_null("") == "")
        if frame.is_empty():
            return False
    return True


def fixed_frame(chunk: bytes, splitter: Fixed, *, is_sifted: bool = False) -> pl.DataFrame | None:
    chunk = with_line_feeds(chunk) if b"\r" in chunk else chunk
    if _SPARE_SEPARATOR in chunk:
        return None
    lines = _parse(chunk, [pl.String()], separator=_SPARE_SEPARATOR.decode(), quote_char=None)
    if lines is None or not (lines["0"].str.len_chars().fill_null(0) == splitter.width).all():
        return None
    cells = [
        pl.col("0").str.slice(first, last - first).str.strip_chars(BLANKS) for first, last in splitter.spans
    ]
    frame = (
        lines.lazy()
        .select(pl.when(cell != "").then(cell).alias(str(at)) for at, cell in enumerate(cells))
        .collect()
    )
    return None if not is_sifted and _has_blank_row(frame) else frame
