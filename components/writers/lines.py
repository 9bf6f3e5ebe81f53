"""Records as lines of text, delimited or of fixed width. Rows and frames give the same bytes."""

import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from jobflow.api import Batch
from jobflow.ctl.types import NUMERIC_KINDS

from .errors import BadValue
from .texts import FieldText, heading

if TYPE_CHECKING:
    import polars as pl

Texts = Sequence[str | None]
BLANKS = " \t"
# Polars' "always" quotes nulls too.
_POLARS_QUOTING: dict[str, Any] = {"needed": "necessary", "always": "non_numeric", "all": "always"}


class Lines:
    def __init__(self, fields: list[FieldText], separator: str, ending: str) -> None:
        self.fields, self.separator, self.ending = fields, separator, ending

    def cells(self, field: FieldText, texts: Texts) -> list[str]:
        raise NotImplementedError

    def of_frame(self, frame: "pl.DataFrame") -> bytes | None:
        """None leaves the frame to `cells`, which also words the errors."""
        raise NotImplementedError

    def header(self) -> str:
        return self._join([self.cells(field, [heading(field.field)]) for field in self.fields])

    def of(self, batch: Batch) -> str | bytes:
        if batch.is_columnar and (text := self.of_frame(batch.frame())) is not None:
            return text
        return self._join(
            self._told_from_blanks([self.cells(field, field.texts(batch)) for field in self.fields])
        )

    def _told_from_blanks(self, columns: list[list[str]]) -> list[list[str]]:
        return columns

    def _join(self, columns: list[list[str]]) -> str:
        return self.ending.join(map(self.separator.join, zip(*columns, strict=True))) + self.ending


def _refuse(field: FieldText, texts: Texts, pattern: re.Pattern[str], problem: str, hint: str) -> None:
    for index, text in enumerate(texts):
        if text and pattern.search(text):
            raise BadValue(problem, hint, field=field.name, index=index)


class DelimitedLines(Lines):
    def __init__(
        self, fields: list[FieldText], separator: str, ending: str, quote: str, quoting: str
    ) -> None:
        super().__init__(fields, separator, ending)
        self._quote, self._quoting = quote, quoting
        # Only in a field of text do empty quotes mean something other than null.
        self._marked = next(
            (at for at, each in enumerate(fields) if each.kind not in ("string", "variant")), 0
        )
        marks = ["\r", "\n", ending]
        if quoting == "never":
            marks += [separator] if fields[1:] else []
        else:
            marks += [separator, quote]
        self._marks = [mark for mark in marks if mark]
        # Half a long delimiter at a value's edge would merge with the whole one beside it.
        edges = (f"^{re.escape(mark[-1])}|{re.escape(mark[0])}$" for mark in self._marks if len(mark) > 1)
        self._special = re.compile("|".join([*map(re.escape, self._marks), *edges]))

    def cells(self, field: FieldText, texts: Texts) -> list[str]:
        if self._quoting == "never":
            hint = 'Set "quoting" to "needed", or to "unchecked" to write it anyway.'
            _refuse(field, texts, self._special, "holds a delimiter or a line break", hint)
        if self._quoting in ("never", "unchecked"):
            return [text or "" for text in texts]
        quote, doubled, special = self._quote, self._quote * 2, self._special.search
        null = doubled if self._quoting == "all" else ""
        always = self._quoting in ("always", "all")
        return [
            null
            if text is None
            else quote + text.replace(quote, doubled) + quote
            if always or not text or special(text)
            else text
            for text in texts
        ]

    def _told_from_blanks(self, columns: list[list[str]]) -> list[list[str]]:
        """Readers skip a row of only delimiters and spaces, so one of its cells gets quotes."""
        blank = range(len(columns[0])) if self._quoting in ("needed", "always") else list[int]()
        for column in columns:
            blank = [index for index in blank if not column[index].strip(BLANKS)]
        marked = columns[self._marked]
        for index in blank:
            marked[index] = self._quote + marked[index] + self._quote
        return columns

    def of_frame(self, frame: "pl.DataFrame") -> bytes | None:
        import polars as pl

        is_usual = self.separator in set(",;\t|^~\x01\x1f") and self._quote in "\"'"
        if not is_usual or self.ending not in ("\n", "\r\n", "\r"):
            return None
        columns = [field.column(frame) for field in self.fields]
        is_quoted = self._quoting in ("needed", "always")
        if is_quoted and (is_blank := _blank_rows(columns, self._quoting == "needed")) is not None:
            marked = columns[self._marked].cast(pl.String)
            if marked.filter(is_blank).is_not_null().any():
                return None
            columns[self._marked] = marked.set(is_blank, "")
        if self._quoting == "always":
            columns = [column.cast(pl.String) for column in columns]
        texts = (column for column in columns if column.dtype == pl.String)
        if self._quoting == "never" and any(text.str.contains_any(self._marks).any() for text in texts):
            return None
        buffer = io.BytesIO()
        pl.DataFrame(columns).write_csv(
            buffer,
            include_header=False,
            separator=self.separator,
            line_terminator=self.ending,
            quote_char=self._quote,
            quote_style=_POLARS_QUOTING.get(self._quoting, "never"),
        )
        return buffer.getvalue()


def _blank_rows(columns: "list[pl.Series]", has_bare_spaces: bool) -> "pl.Series | None":
    """Which rows hold only nulls and spaces, if any do."""
    import polars as pl

    if any(column.dtype != pl.String and not column.has_nulls() for column in columns):
        return None
    found = None
    for column in columns:
        is_text = has_bare_spaces and column.dtype == pl.String
        is_blank = column.str.contains(f"^[{BLANKS}]+$").fill_null(True) if is_text else column.is_null()
        found = is_blank if found is None else found & is_blank
        if not found.any():
            return None
    return found


class FixedLines(Lines):
    def __init__(
        self,
        fields: list[FieldText],
        ending: str,
        widths: Mapping[str, int],
        align: Mapping[str, str],
        truncates: bool,
    ) -> None:
        super().__init__(fields, "", ending)
        self._widths, self._truncates = widths, truncates
        self._is_right = {
            each.name: align.get(each.name, "right" if each.kind in NUMERIC_KINDS else "left") == "right"
            for each in fields
        }
        self._marks = ["\r", "\n", ending] if ending else []

    def cells(self, field: FieldText, texts: Texts) -> list[str]:
        width = self._widths[field.name]
        texts = [text and text[:width] for text in texts] if self._truncates else texts
        too_long = re.compile(f"^.{{{width + 1}}}", re.DOTALL)
        hint = 'Widen the field in "widths", or shorten the value first.'
        _refuse(field, texts, too_long, f"is longer than its width of {width}", hint)
        if self._marks:
            breaks = re.compile("|".join(map(re.escape, self._marks)))
            _refuse(field, texts, breaks, "holds a line break", "Replace it first.")
        pad = str.rjust if self._is_right[field.name] else str.ljust
        return [pad(text or "", width) for text in texts]

    def of_frame(self, frame: "pl.DataFrame") -> bytes | None:
        import polars as pl

        columns = pl.DataFrame([field.column(frame) for field in self.fields])
        texts = (column for column in columns if column.dtype == pl.String)
        if self._marks and any(text.str.contains_any(self._marks).any() for text in texts):
            return None
        cells = []
        for field in self.fields:
            text = pl.col(field.name).cast(pl.String).fill_null("").str
            pad = text.pad_start if self._is_right[field.name] else text.pad_end
            cells.append(pad(self._widths[field.name]))
        lines = _unquoted(columns.lazy().select(pl.concat_str(cells)), self.ending)
        # Padding never shortens, so a value that is too long makes the whole text too long.
        expected = frame.height * (sum(self._widths[field.name] for field in self.fields) + len(self.ending))
        return lines if len(lines if lines.isascii() else lines.decode()) == expected else None


class MixedLines(Lines):
    """`spellings` has for each field the lines that spell it, and what follows it."""

    def __init__(
        self, fields: list[FieldText], ending: str, spellings: Mapping[str, tuple[Lines, str]]
    ) -> None:
        super().__init__(fields, "", ending)
        self._spellings = spellings

    def cells(self, field: FieldText, texts: Texts) -> list[str]:
        lines, after = self._spellings[field.name]
        return [cell + after for cell in lines.cells(field, texts)]

    def of_frame(self, frame: "pl.DataFrame") -> None:
        return None


def side_by_side(columns: list[list[str]], count: int) -> Iterable[str]:
    return map("".join, zip(*columns, strict=True)) if columns else [""] * count


def joined(parts: "Sequence[str | pl.Series]", ending: str) -> bytes:
    """Constants and columns side by side, row after row. Null is empty."""
    import polars as pl

    columns = pl.LazyFrame({str(at): part for at, part in enumerate(parts) if not isinstance(part, str)})
    pieces = [pl.lit(part) if isinstance(part, str) else pl.col(str(at)) for at, part in enumerate(parts)]
    return _unquoted(columns.select(pl.concat_str(pieces, ignore_nulls=True)), ending)


def _unquoted(lines: "pl.LazyFrame", ending: str) -> bytes:
    # A sink spreads the work over all cores, which an eager frame does not.
    buffer = io.BytesIO()
    lines.sink_csv(buffer, include_header=False, quote_style="never", line_terminator=ending)
    return buffer.getvalue()
