from typing import Literal

from pydantic import Field

from jobflow.model.settings import ConnectionName, Settings, Url


class ReaderSettings(Settings):
    file_url: Url | list[Url] = Field(
        description="The file, a wildcard or a list, unless an input names the files or holds their content. "
        "`dict:NAME` is the URL in that dictionary entry. "
        "`.gz` and `.zip` files are unpacked, as are `gzip:(FILE)`, `zip:(FILE)!PATTERN` and `tar:(FILE)!PATTERN`."
    )
    connection: ConnectionName | None = Field(None, description="The connection that a relative URL is on.")
    url_field: str | None = Field(
        None, description="The input's field that names a file. By default its only field, or `URL`."
    )
    unpack: bool = Field(True, description="If false, a file is read as it is, whatever its name ends in.")
    content_field: str | None = Field(
        None,
        description="The input's string or byte field that holds a file's content, instead of `fileURL`.",
    )
    allow_empty: bool = Field(False, description="Accept a wildcard that matches nothing, or an empty file.")
    allow_missing_columns: bool | None = Field(
        None,
        description="Whether a field may be missing from the file, and is then null. By default a missing column "
        "is an error, and a key or element that no record has is a warning.",
    )
    trim: bool = Field(False, description="Remove white space around text.")
    null_values: list[str] = Field([], description="Texts that stand for null, such as `NA`.")
    excess_digits: Literal["refuse", "cut"] = Field(
        "refuse", description="What to do with more decimal places than a field holds."
    )
    bad_rows: Literal["fail", "skip"] = Field(
        "fail", description="What a bad row does while the `error` port is open. `skip` warns."
    )
    max_errors: int | None = Field(None, ge=0, description="Fail when more rows than this are bad.")
    max_records: int | None = Field(None, ge=0, description="Stop after so many records, good or bad.")
    max_records_per_file: int | None = Field(None, ge=0, description="The same for each file.")
    source_field: str | None = Field(None, description="A string field to fill with the file's name.")
    line_field: str | None = Field(None, description="A long field to fill with the record's line or row.")
    record_number_field: str | None = Field(
        None, description="A long field to fill with the record's number in its file, from 1."
    )


class TextReaderSettings(ReaderSettings):
    charset: str = Field("UTF-8", description="The encoding. A byte order mark overrides it.")
