"""Lets Polars cut a chunk into columns, where it can be proved that `flat_file_rows` would give the same.

Polars pads short rows, reads blank ones as nulls and makes what it can of a misplaced quote.
Each function here gives None for a chunk that may hold any of these.
"""

import codecs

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


def delimited_frame(chunk: bytes, splitter: Delimited, types: list[pl.DataType]) -> pl.DataFrame | None:
    separator, quote = splitter.delimiter.encode(), splitter.quote.encode()
    is_quoted = bool(quote) and quote in chunk and _may_open_quote(chunk, splitter)
    if splitter.is_spaced:
        if is_quoted:
            return None
        chunk = chunk.replace(separator + b" ", separator)
    if len(separator) > 1 and not is_quoted and _SPARE_SEPARATOR not in chunk:
        chunk, separator = chunk.replace(separator, _SPARE_SEPARATOR), _SPARE_SEPARATOR
    if b"\r" in chunk and chunk.count(b"\r") != chunk.count(b"\r\n"):
        if is_quoted:
            return None
        chunk = _with_line_feeds(chunk)
    if len(separator) > 1 or len(quote) > 1:
        return None
    chunk = chunk if chunk.endswith(b"\n") else chunk + b"\n"
    if is_quoted and not _is_well_formed(chunk, splitter, len(types)):
        return None
    frame = _parse(chunk, separator.decode(), splitter.quote if is_quoted else None, types)
    if frame is None or _has_blank_row(frame):
        return None
    # Polars refuses a long row, and a short one ends in a null.
    may_be_short = not is_quoted and frame.to_series(-1).has_nulls()
    return None if may_be_short and chunk.count(separator) != frame.height * (frame.width - 1) else frame


def _may_open_quote(chunk: bytes, splitter: Delimited) -> bool:
    """False if all its quotes are plain text, as in `5" disk`."""
    quote = splitter.quote.encode()
    before = splitter.delimiter + "\r\n" + BLANKS * (splitter.trims or splitter.is_spaced)
    return chunk.startswith(quote) or any(each.encode() + quote in chunk for each in before)


def _with_line_feeds(chunk: bytes) -> bytes:
    return chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _is_well_formed(chunk: bytes, splitter: Delimited, width: int) -> bool:
    separator, quote = (f"\\x{ord(each):02x}" for each in (splitter.delimiter, splitter.quote))
    cell = rf"(?:[^{separator}{quote}\r\n]*|{quote}(?:[^{quote}]|{quote}{quote})*{quote})"
    pattern = rf"\A(?:{cell}(?:{separator}{cell}){{{width - 1}}}\r?\n)*\z"
    try:
        return bool(pl.Series([chunk]).cast(pl.String).str.contains(pattern).item())
    except pl.exceptions.PolarsError:
        return False


def _parse(chunk: bytes, separator: str, quote: str | None, types: list[pl.DataType]) -> pl.DataFrame | None:
    """If a whole number does not parse, its column is left as text, for the message."""
    if chunk.startswith(_MISLEADING_STARTS):
        return None
    for attempt in dict.fromkeys((tuple(types), (pl.String(),) * len(types))):
        schema = {str(index): each for index, each in enumerate(attempt)}
        try:
            return pl.read_csv(chunk, has_header=False, schema=schema, separator=separator, quote_char=quote)
        except (pl.exceptions.PolarsError, OSError):
            continue
    return None


def _has_blank_row(frame: pl.DataFrame) -> bool:
    if any(column.dtype != pl.String and not column.has_nulls() for column in frame):
        return False
    for name in frame.columns:
        frame = frame.filter(pl.col(name).cast(pl.String).str.strip_chars(BLANKS).fill_null("") == "")
        if frame.is_empty():
            return False
    return True


def fixed_frame(chunk: bytes, splitter: Fixed) -> pl.DataFrame | None:
    chunk = _with_line_feeds(chunk) if b"\r" in chunk else chunk
    if _SPARE_SEPARATOR in chunk:
        return None
    lines = _parse(chunk, _SPARE_SEPARATOR.decode(), None, [pl.String()])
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
    return None if _has_blank_row(frame) else frame
