"""What all file writers share: where the records go. A `Format` decides how they are spelt."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import tzinfo
from typing import Any, ClassVar, Literal

from pydantic import Field

from jobflow import api
from jobflow.api import UNKNOWN, Batch, Check, ConnectionName, DataComponent, Port, Ports, Record, Stream, Url
from jobflow.storage.archives import unwrap

from .errors import BadSetting, located, scratch_errors
from .outputs import OutputFile, Outputs
from .parts import Partitions, split, window
from .targets import Names, Target, key_tags
from .texts import FieldText, in_java_style


class WriterSettings(api.Settings):
    file_url: Url = Field(
        description="The file. It is compressed if it ends in `.gz` or `.zip`, "
        "or is written `gzip:(FILE)` or `zip:(FILE)!NAME`. `dict:NAME` is the URL in that dictionary entry."
    )
    connection: ConnectionName | None = Field(None, description="The connection that a relative URL is on.")
    make_dirs: bool = Field(True, description="Create missing folders.")
    append: bool = Field(
        False,
        description="Add to the file instead of replacing it. Only flat files, JSON Lines and templates can.",
    )
    exclude_fields: list[str] = Field([], description="Fields that are not written.")
    create_empty_files: bool = Field(True, description="Write the file even if no record comes.")
    record_skip: int = Field(0, ge=0, description="Leave out so many records at the start.")
    record_count: int | None = Field(None, ge=0, description="Write at most so many records, in all files.")
    records_per_file: int | None = Field(
        None,
        ge=1,
        description="Start a new file after so many. Each `$` in the name is a digit of its number.",
    )
    partition_key: list[str] = Field(
        [], description="Write a file for each value of these fields. `#` in the name stands for it."
    )
    partition_file_tag: Literal["key", "number"] = Field(
        "key", description="Whether `#` is the key's text, or a number in order of arrival."
    )


class TextSettings(WriterSettings):
    charset: str = Field("UTF-8", description="The encoding. `UTF-8-sig` starts with a byte order mark.")
    number_style: Literal["plain", "java"] = Field(
        "plain",
        description="With `java`, a number that has no format is `1.0E7` from ten million, and below 0.001.",
    )


def require_fields(names: Iterable[str], record: Record, setting: str) -> None:
    for name in names:
        if name not in record:
            hint = api.did_you_mean(name, record.fields) or f"The input has: {record!r}."
            raise BadSetting(setting, f'The input has no field "{name}".', hint)


def without(record: Record, names: list[str], setting: str = "excludeFields") -> Record:
    require_fields(names, record, setting)
    return Record(field for field in record if field.name not in names)


def require_distinct(headings: Iterable[str]) -> None:
    for name, count in Counter(headings).items():
        if count > 1:
            raise BadSetting(None, f'"{name}" would be written {count} times.', 'Change a name or a "label".')


class Format:
    """Made for each check and each run, and raises `BadSetting` there.

    `record` has the fields to write; batches may hold more. `inputs` has the record of each port.
    """

    extension: str
    # Why its files cannot be appended to, if they cannot.
    append_obstacle: str | None = None

    def __init__(self, settings: Any, record: Record, inputs: Mapping[str, Record], zone: tzinfo) -> None:
        raise NotImplementedError

    def start(self, stream: Stream[Any]) -> None:
        """Called before the first file."""

    def write(self, file: OutputFile, batches: Iterator[Batch]) -> None:
        """Write one whole file. A `BadValue` refers to the batch that was taken last."""
        raise NotImplementedError

    def finish(self) -> None:
        """Called after the last file."""


class FileWriter(DataComponent):
    format: ClassVar[type[Format]]

    inputs = Ports(Port("in", required=True))
    touches_outside = True

    def adds_to_target(self, settings: WriterSettings) -> bool:
        return settings.append

    def check(self, check: Check[Any]) -> None:
        api.check_entry_urls(check)
        is_known = "in" in check.inputs and not any(each is UNKNOWN for each in check.inputs.values())
        if not is_known or check.missing or check.unknown - {"fileURL", "connection"}:
            return
        settings = check.settings
        if "fileURL" in check.unknown:
            settings = settings.model_copy(update={"file_url": ""})
        try:
            self._prepare(settings, check.inputs, check.project.zone)
        except BadSetting as error:
            setting = error.setting if error.setting in check.node.written else None
            check.error(error.message, error.hint, setting=setting)

    def _prepare(self, settings: WriterSettings, inputs: Mapping[str, Record], zone: tzinfo) -> Format:
        require_fields(settings.partition_key, inputs["in"], "partitionKey")
        if getattr(settings, "number_style", None) == "java":
            inputs = {port: Record(map(in_java_style, each), each.name) for port, each in inputs.items()}
        record = without(inputs["in"], settings.exclude_fields)
        if not len(record):
            raise BadSetting("excludeFields", "There are no fields to write.")
        format = self.format(settings, record, inputs, zone)
        is_zip = unwrap(settings.file_url).packing == "zip"
        obstacle = "a zip file ends with its index" if is_zip else format.append_obstacle
        if settings.append and obstacle:
            hint = "Write a new file each time, or append to a flat file or JSON Lines, plain or gzip."
            raise BadSetting("append", f"This file cannot be appended to: {obstacle}.", hint)
        if settings.append and settings.partition_key and settings.partition_file_tag == "number":
            hint = 'Set "partitionFileTag" to "key".'
            raise BadSetting("append", "Appending to numbered partitions would mix their keys.", hint)
        return format

    def process(self, stream: Stream[WriterSettings]) -> None:
        context = stream.context
        urls = list(api.named_urls(stream.settings.file_url, context.dictionary))
        if len(urls) != 1:
            raise api.JobflowError(
                f'"{stream.settings.file_url}" names {len(urls)} files, but a writer takes one.'
            )
        settings = stream.settings.model_copy(update={"file_url": urls[0]})
        inputs = {name: port.record for name, port in context.inputs.items()}
        format = self._prepare(settings, inputs, context.zone)
        url = unwrap(settings.file_url)
        marks = "#" * bool(settings.partition_key) + "$" * bool(settings.records_per_file)
        names = Names(url, context.files.locate(url.file, settings.connection), format.extension, marks)
        outputs = Outputs(
            context.effects, append=settings.append, make_dirs=settings.make_dirs, are_many=bool(marks)
        )
        format.start(stream)
        with outputs:
            for target, batches in _files(stream, names):
                stream.check_cancelled()
                with outputs.open(target) as file, located(str(target), batches) as counted:
                    format.write(file, counted)
        format.finish()


def _chosen(stream: Stream[WriterSettings]) -> Iterator[Batch]:
    return window(stream.batches(), stream.settings.record_skip, stream.settings.record_count)


def _files(stream: Stream[WriterSettings], names: Names) -> Iterator[tuple[Target, Iterable[Batch]]]:
    settings, context = stream.settings, stream.context
    for tag, batches in _partitions(stream) if settings.partition_key else [("", _chosen(stream))]:
        count = 0
        for count, run in enumerate(split(batches, settings.records_per_file), 1):
            yield names.target(tag, count - 1), run
        if not count and settings.create_empty_files:
            count = 1
            yield names.target(tag, 0), ()
        if settings.records_per_file:
            following = names.target(tag, count).location
            if following != names.target(tag, count + 1).location and following.stat():
                context.warn(f"{following} is left from an earlier run that wrote more files.")


def _partitions(stream: Stream[WriterSettings]) -> Iterator[tuple[str | int, Iterator[Batch]]]:
    import tempfile

    settings, context = stream.settings, stream.context
    record = context.inputs["in"].record
    fields = [FieldText(record[name], context.zone) for name in settings.partition_key]
    with scratch_errors(context.project.home), tempfile.TemporaryFile(dir=context.project.home) as scratch:
        partitions = Partitions(record, fields, scratch)
        partitions.fill(_chosen(stream))
        tags = key_tags(partitions.offsets)
        for number, key in enumerate(partitions.offsets):
            yield tags[key] if settings.partition_file_tag == "key" else number, partitions.batches(key)
