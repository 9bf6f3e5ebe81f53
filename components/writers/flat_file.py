import re
from collections.abc import Iterator, Mapping
from datetime import tzinfo
from itertools import chain
from typing import Annotated, Literal

from pydantic import Field

from jobflow.api import Batch, JobflowError, Record
from jobflow.ctl.text.display import quoted
from jobflow.storage.archives import unwrap

from .base import FileWriter, Format, TextSettings, require_fields
from .errors import BadSetting, BadValue
from .lines import DelimitedLines, FixedLines, Lines, MixedLines
from .outputs import OutputFile, TextOutput, find_charset
from .texts import FieldText

MAX_WIDTH = 1_000_000


class FlatFileSettings(TextSettings):
    header: bool | None = Field(
        None, description="Start with the fields' labels or names. By default, only delimited files do."
    )
    delimiter: str = Field(",", min_length=1, description="What separates fields.")
    delimiters: dict[str, str] = Field({}, description="What follows each of these fields instead.")
    record_delimiter: str = Field("\n", description="What ends a record.")
    skip_last_record_delimiter: bool = Field(False, description="Leave the last record unfinished.")
    quoting: Literal["needed", "always", "all", "never", "unchecked"] = Field(
        "needed",
        description="When to quote. `all` is `always`, and quotes nulls too. "
        "With `never` a value that holds a delimiter is an error; "
        "`unchecked` writes it as it is.",
    )
    quote_character: str = Field('"', min_length=1, max_length=1, description="It is doubled inside a value.")
    widths: dict[str, Annotated[int, Field(ge=1, le=MAX_WIDTH)]] = Field(
        {}, description="Each field's width in characters, for a fixed-width file."
    )
    truncate: bool = Field(
        False, description="Cut a value that is longer than its width, instead of failing."
    )
    align: dict[str, Literal["left", "right"]] = Field(
        {}, description="Where a field sits in its width. By default numbers are right and the rest left."
    )


class FlatFormat(Format):
    extension = ".csv"

    def __init__(
        self, settings: FlatFileSettings, record: Record, inputs: Mapping[str, Record], zone: tzinfo
    ) -> None:
        self._settings, self._charset = settings, find_charset(settings.charset)
        fields = [FieldText(field, zone) for field in record]
        require_fields(settings.widths, inputs["in"], "widths")
        require_fields(settings.align, inputs["in"], "align")
        require_fields(settings.delimiters, inputs["in"], "delimiters")
        self._lines = (_mixed if settings.delimiters else _fixed if settings.widths else _delimited)(
            settings, fields
        )
        has_header = not settings.widths if settings.header is None else settings.header
        try:
            self._header = self._lines.header() if has_header else ""
        except BadValue as error:
            message = f'The heading of "{error.field}" {error.message}.'
            raise BadSetting("header", message, 'Give the field another "label".') from None
        if settings.skip_last_record_delimiter and unwrap(settings.file_url).packing:
            self.append_obstacle = "it is compressed, and its last record is left unfinished"

    def write(self, file: OutputFile, batches: Iterator[Batch]) -> None:
        output, ending = TextOutput(file, self._charset), self._settings.record_delimiter
        ends_last = not self._settings.skip_last_record_delimiter
        self._require_same_header(output)
        first = next(batches, None)
        output.start(self._header if ends_last or first else self._header.removesuffix(ending))
        if first:
            output.write_lines(map(self._lines.of, chain([first], batches)), ending, ends_last=ends_last)

    def _require_same_header(self, output: TextOutput) -> None:
        """Appending under other headings would put values in the wrong columns."""
        old = output.old_start(len(self._header) + 1000).lstrip("\ufeff") if self._header else ""
        ending = self._settings.record_delimiter.replace("\r\n", "\n")

        def first_line(text: str) -> str:
            line = text.partition(ending)[0] if ending else text[: len(self._header)]
            return line.rstrip("\r")

        def essence(text: str) -> str:
            return re.sub(r"[ \"']", "", first_line(text)).casefold()

        if old and essence(old) != essence(self._header):
            raise JobflowError(
                f"Cannot append to {output.file.target}: it starts with {quoted(first_line(old))}, "
                f"not with the header {quoted(first_line(self._header))}.",
                'Write to a new file, or set "header" to false to append regardless.',
            )


def _fixed(settings: FlatFileSettings, fields: list[FieldText]) -> Lines:
    for field in fields:
        if field.name not in settings.widths:
            hint = 'Give it one, or list it in "excludeFields".'
            raise BadSetting("widths", f'The field "{field.name}" has no width.', hint)
    return FixedLines(fields, settings.record_delimiter, settings.widths, settings.align, settings.truncate)


def _mixed(settings: FlatFileSettings, fields: list[FieldText]) -> Lines:
    spellings, ending = {}, settings.record_delimiter
    for field in fields:
        after = (
            "" if field.name in settings.widths else settings.delimiters.get(field.name, settings.delimiter)
        )
        own = DelimitedLines(fields, after, ending, settings.quote_character, settings.quoting)
        spellings[field.name] = (
            own if after else _fixed(settings, [field]),
            "" if field is fields[-1] else after,
        )
    return MixedLines(fields, ending, spellings)


def _delimited(settings: FlatFileSettings, fields: list[FieldText]) -> Lines:
    separator, ending, quote = settings.delimiter, settings.record_delimiter, settings.quote_character
    if not ending and settings.quoting != "unchecked":
        raise BadSetting("recordDelimiter", "Only a fixed-width file can do without a record delimiter.")
    if separator == ending or quote in separator + ending:
        raise BadSetting("delimiter", "The delimiter, the record delimiter and the quote must all differ.")
    return DelimitedLines(fields, separator, ending, quote, settings.quoting)


class FlatFileWriter(FileWriter):
    """Write records as delimited or fixed-width text."""

    Settings = FlatFileSettings
    format = FlatFormat
