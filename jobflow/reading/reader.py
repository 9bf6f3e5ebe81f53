"""The base class of components that read records from files."""

import codecs
import io
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, suppress
from datetime import tzinfo
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from jobflow.ctl.text.display import quoted
from jobflow.ctl.types import LONG, STRING, UNKNOWN, Field, Record
from jobflow.errors import JobflowError
from jobflow.model.check import Check
from jobflow.model.declaration import Port, Ports
from jobflow.model.entry_urls import check_entry_urls, entry_name, listed, named_urls
from jobflow.reading.file import FileError, InputFile
from jobflow.reading.headings import Headings, text_record
from jobflow.reading.settings import ReaderSettings, TextReaderSettings
from jobflow.reading.table import Table
from jobflow.runtime.data import DataComponent, Stream

if TYPE_CHECKING:
    import polars as pl

    from jobflow.reading.delivery import Delivery
    from jobflow.reading.finding import Opened
    from jobflow.reading.values import ValueReader
    from jobflow.runtime.run import Run
    from jobflow.storage import Files

BAD_ROW = Record.of(
    file="string",
    line="long",
    recordNumber="long",
    field="string",
    value="string",
    reason="string",
    raw="string",
)
DECLARE_HINT = "Declare a record on the reader's edge; `jobflow infer FILE` proposes one."
SAMPLED_RECORDS = 1000


class Reader(DataComponent):
    """Implement `read`. This class finds the files, matches names, converts values and handles bad rows."""

    Settings: ClassVar[type[ReaderSettings]] = TextReaderSettings
    # What it reads into when the job declares no record. Without either, `discover` decides.
    record: ClassVar[Record | None] = None
    # The endings of the files that `jobflow infer` reads with it.
    suffixes: ClassVar[tuple[str, ...]] = ()

    inputs = Ports(Port("in", "Names the files to read or holds their content, instead of `fileURL`."))
    outputs = Ports(Port("out", required=True), Port("error", "Bad rows, with their place, reason and text."))
    touches_outside = True
    needs_record = True

    _value_readers: "tuple[ReaderSettings, list[ValueReader]] | None" = None

    def read(self, file: InputFile[Any]) -> "Iterable[Mapping[str, Any] | pl.DataFrame | Table]":
        """Yield a dict of texts or Python values for each record, or many records as a frame or table."""
        raise NotImplementedError

    def discover(self, file: InputFile[Any]) -> Record:
        """The record of a file, for a job that declares none: by default, its first records' keys as text."""
        records = islice(self.read(file), SAMPLED_RECORDS)
        keys = (key for each in records for key in (each if isinstance(each, Mapping) else each.columns))
        return text_record(list(dict.fromkeys(keys)))

    def own_fields(self, settings: Any) -> Record:
        """Fields that the reader fills itself, and that are not looked for in the file."""
        return Record()

    def check(self, check: Check[Any]) -> None:
        from jobflow.reading.values import readers_of

        check.provide("error", BAD_ROW)
        check.provide("out", UNKNOWN)
        self._check_files(check)
        settings, declared = check.settings, check.declared("out") or self.record
        self._is_declared = declared is not None
        found = declared or check.survey(lambda: self._guess(check))
        if found is UNKNOWN:
            return
        origins = Record([*origin_fields(settings), *self.own_fields(settings)])
        for name in origins.fields if (asked := check.declared("out")) and asked.name else ():
            if name not in found:
                check.error(f'The record has no field "{name}" to fill.', f"Add it as {origins[name].type}.")
        self._fields = Record(field for field in found if field.name not in origins)
        self._output = Record([*found, *(field for field in origins if field.name not in found)], found.name)
        self._headings = Headings(self._fields)
        readers_of(self._output, settings, check.project.zone)
        check.provide("out", self._output)

    def _check_files(self, check: Check[Any]) -> None:
        settings, given = check.settings, check.input
        if "charset" not in check.unknown:
            try:
                "".encode(charset := getattr(settings, "charset", None) or "utf-8")
            except (LookupError, ValueError):
                hint = 'Use a name such as "UTF-8", "windows-1252" or "ISO-8859-2".'
                check.error(f'There is no character set "{charset}".', hint, setting="charset")
        if settings.content_field:
            self._check_content(check)
        elif given is not None and "fileURL" in check.missing:
            check.missing.remove("fileURL")
            name = self._url_field = settings.url_field or next(
                iter(given.fields if len(given) == 1 else ["URL"])
            )
            if given is not UNKNOWN and (name not in given or given[name].type != STRING):
                hint = f'Name the field that holds the file in "urlField". The input has: {given!r}.'
                check.error(f'The input has no string field "{name}".', hint)
        elif settings.url_field:
            check.error('"urlField" needs an input, and no "fileURL".', setting="urlField")
        check_entry_urls(check)

    def _check_content(self, check: Check[Any]) -> None:
        name, given = check.settings.content_field, check.input
        if given is None or "fileURL" not in check.missing:
            check.error('"contentField" needs an input, and no "fileURL".', setting="contentField")
        else:
            check.missing.remove("fileURL")
            if given is not UNKNOWN and (
                name not in given or given[name].type.kind not in ("string", "byte")
            ):
                message = f'The input has no string or byte field "{name}".'
                check.error(message, f"The input has: {given!r}.", setting="contentField")

    def _guess(self, check: Check[Any]) -> Record:
        """The record of a local file that is there already. The run reports whatever is wrong with it."""
        from jobflow.storage import Files
        from jobflow.storage.archives import unwrap

        settings, urls = check.settings, listed(check.settings.file_url)
        if check.input is not None and not urls and not settings.content_field:
            check.error("Its files are not known until it runs, so its fields are not either.", DECLARE_HINT)
        if check.unknown or settings.connection or not urls or any(map(entry_name, urls)):
            return UNKNOWN
        with closing(Files(check.project.root)) as files, suppress(JobflowError):
            named = [unwrap(url).file for url in urls]
            found = (Path(each.path) for url in named for each in files.expand(url))
            if all(files.locate(url).is_local for url in named) and all(map(check.project.may_read, found)):
                record = self.first_record(files, urls, settings, check.project.zone)
                return record if len(record) else UNKNOWN
        return UNKNOWN

    def survey(self, run: "Run", settings: Any) -> Record:
        urls = named_urls(settings.file_url, run.dictionary)
        try:
            record = self.first_record(run.files, urls, settings, run.session.project.zone)
        except FileError:
            raise
        except JobflowError as error:
            hint = f"With no declared record, the file must be there when the job starts. {DECLARE_HINT}"
            raise JobflowError(error.message, hint) from error
        if not len(record):
            raise JobflowError("There is no data to take the fields from.", DECLARE_HINT)
        return record

    def first_record(self, files: "Files", urls: Iterable[str], settings: Any, zone: tzinfo) -> Record:
        """The record of the first of these files that has any fields."""
        from jobflow.reading.finding import open_files
        from jobflow.reading.gathering import explained

        with open_files(files, urls, settings) as found:
            for opened in found:
                file = InputFile(opened, settings, Record(), zone, is_declared=False)
                try:
                    if len(record := self.discover(file)):
                        return record
                except JobflowError as error:
                    raise explained(file, error) from None
                except Exception as error:
                    raise explained(file, error) from error
        return Record()

    def _urls(self, stream: Stream[ReaderSettings]) -> Iterator[str]:
        for row in (row for batch in stream.batches() for row in batch.rows()):
            # Beside a "fileURL", the input only says when to start.
            if stream.settings.file_url is None:
                yield row[self._url_field] or ""
        yield from named_urls(stream.settings.file_url, stream.context.dictionary)

    def _open(self, stream: Stream[Any]) -> "AbstractContextManager[Iterator[Opened]]":
        from jobflow.reading.finding import open_files

        if stream.settings.content_field:
            return closing(_contents(stream))
        return open_files(stream.context.files, self._urls(stream), stream.settings)

    def _delivery(self, stream: Stream[Any]) -> "Delivery":
        from jobflow.reading.delivery import Delivery
        from jobflow.reading.values import readers_of

        # Runs with the same settings share the value readers, and so the dates that these remember.
        settings, known = stream.settings, self._value_readers
        if not known or known[0] is not settings:
            known = self._value_readers = settings, readers_of(self._output, settings, stream.context.zone)
        return Delivery(stream, self._output, known[1])

    def process(self, stream: Stream[ReaderSettings]) -> None:
        delivery = self._delivery(stream)
        try:
            self._read_files(stream, delivery)
        except JobflowError:
            # A bad row in an earlier file is reported first.
            delivery.flush()
            raise
        delivery.flush()
        delivery.finish()

    def _read_files(self, stream: Stream[ReaderSettings], delivery: "Delivery") -> None:
        settings, context = stream.settings, stream.context
        left, unseen = settings.max_records, dict[str, None]()
        never_seen: set[str] | None = None
        with self._open(stream) as found:
            for number, opened in enumerate(found):
                stream.check_cancelled()
                file = InputFile(
                    *(opened, settings, self._fields, context.zone, delivery.warn),
                    is_declared=self._is_declared,
                    headings=self._headings,
                )
                file.is_first = not number
                limit = min(
                    (each for each in (left, settings.max_records_per_file) if each is not None), default=None
                )
                count = self._read_file(file, delivery, limit)
                if not settings.content_field:
                    _report_unseen(file.name, file.unseen, settings, delivery)
                elif count:
                    # Contents are pages of one whole, and a short one may well lack a key.
                    unseen |= dict.fromkeys(file.unseen)
                    absent = {*file.unseen, *file.unjudged}
                    never_seen = absent if never_seen is None else never_seen & absent
                if left is not None and not (left := left - count):
                    break
        missing = [name for name in unseen if name in (never_seen or ())]
        _report_unseen(f'"{settings.content_field}"', missing, settings, delivery)

    def _read_file(self, file: InputFile[ReaderSettings], delivery: "Delivery", limit: int | None) -> int:
        from jobflow.reading.gathering import Gatherer, explained

        gatherer, count = Gatherer(file), 0
        # The next file that an input names may be long in coming.
        are_listed = file.settings.file_url is not None
        for table in gatherer.tables(self.read, limit):
            if limit is not None and count + table.height > limit:
                table = table.head(limit - count)
            try:
                (delivery.send_soon if are_listed and file.is_small else delivery.send)(file, table, count)
            except RecursionError as error:
                raise explained(file, error) from None
            count += table.height
        file.note_unseen(field for field in file.record if field.name in (gatherer.unseen or ()))
        return count


def _report_unseen(where: str, names: list[str], settings: ReaderSettings, delivery: "Delivery") -> None:
    if not names or settings.allow_missing_columns:
        return
    message = f"{where}: No record has {', '.join(map(quoted, names))}."
    if settings.allow_missing_columns is False:
        raise JobflowError(message, 'If the name has changed, give the field "aliases".')
    delivery.warn(f'{message} Set "allowMissingColumns" to true to accept that, or to false to fail.')


def value_reader(field: Field, zone: tzinfo) -> "ValueReader":
    """Converts text to a field's type as readers do."""
    from jobflow.reading.values import ValueReader

    return ValueReader(field, zone)


def origin_fields(settings: ReaderSettings) -> Record:
    wanted = (
        (settings.source_field, STRING),
        (settings.line_field, LONG),
        (settings.record_number_field, LONG),
    )
    return Record(Field(name, kind) for name, kind in wanted if name)


def _contents(stream: Stream[Any]) -> "Generator[Opened, None, None]":
    from jobflow.reading.finding import Opened

    field = stream.settings.content_field
    for number, row in enumerate((row for batch in stream.batches() for row in batch.rows()), 1):
        name, content = f'"{field}" of input record {number}', row[field]
        if content is None:
            raise JobflowError(f"{name} is null.", "Filter such records out first.")
        if isinstance(content, str):
            # The mark overrides whatever encoding the text says it had.
            content = codecs.BOM_UTF8 + content.removeprefix("\ufeff").encode(errors="surrogatepass")
        given = {key: value for key, value in row.items() if key != field}
        yield Opened(name, io.BufferedReader(io.BytesIO(content)), given=given)
