from typing import Annotated

from pydantic import Field

from jobflow.api import TextReaderSettings

from .footers import FooterPattern


class FlatFileSettings(TextReaderSettings):
    header: bool | None = Field(
        None,
        description="Whether a row names the columns. If not, they fill the fields in order. "
        "By default, only delimited files have one.",
    )
    delimiter: str | None = Field(
        None,
        min_length=1,
        description="What separates fields. By default the comma, semicolon, tab or `|` that fits the file.",
    )
    delimiters: dict[str, Annotated[str, Field(min_length=1)]] = Field(
        {}, description="What follows each of these fields instead. Columns then go by position."
    )
    record_delimiter: str | None = Field(None, description="What ends a record, if not a line ending.")
    quoted_strings: bool = Field(True, description="If false, quotes are ordinary characters.")
    quote_character: str = Field('"', min_length=1, max_length=1, description="It is doubled inside a value.")
    merge_delimiters: bool = Field(False, description="Treat several delimiters in a row as one.")
    skip_rows: int = Field(0, ge=0, description="Lines to pass over at the start of each file.")
    skip_rows_once: int = Field(0, ge=0, description="Further lines to pass over in the first file only.")
    skip_footer_rows: int = Field(
        0,
        ge=0,
        description="Lines to pass over at the end of each file, such as totals. Blank ones do not count.",
    )
    footer_pattern: FooterPattern = None
    skip_blank_rows: bool = Field(True, description="If false, a row without values is read like any other.")
    ignore_field_count: bool = Field(
        False, description="Fill a short row with nulls, and drop the rest of a long one."
    )
    widths: dict[str, Annotated[int, Field(ge=1)]] = Field(
        {}, description="Each column's name and width in characters, in order, for a fixed-width file."
    )

    @property
    def has_header(self) -> bool:
        return not self.widths if self.header is None else self.header

    @property
    def quote(self) -> str:
        return self.quote_character if self.quoted_strings else ""
