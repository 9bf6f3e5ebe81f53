from collections.abc import Iterator, Mapping
from datetime import tzinfo
from json.encoder import encode_basestring
from typing import Any

from pydantic import Field

from jobflow.api import Batch, Record, Stream
from jobflow.storage.archives import unwrap

from .base import FileWriter, Format, TextSettings, require_distinct, require_fields, without
from .errors import BadSetting
from .json_values import Indenter, Member, Objects
from .nesting import NESTING_PORTS, Nested, Nesting
from .outputs import OutputFile, TextOutput, find_charset
from .texts import heading


class NestedObjects(Nested):
    value_field: str | None = Field(None, description="Write only this field's value, not an object.")


class JsonSettings(TextSettings):
    json_lines: bool | None = Field(
        None,
        description="Write an object a line, not an array. It is the default for `.jsonl` and `.ndjson`.",
    )
    root_key: str | None = Field(None, description="Put the array in an object, under this key.")
    omit_nulls: bool = Field(False, description="Leave out fields that are null.")
    indent: bool = Field(False, description="Put each member of an object on a line of its own.")
    nested: dict[str, NestedObjects] = Field({}, description="Where the records of each further port go.")


class JsonFormat(Format):
    def __init__(
        self, settings: JsonSettings, record: Record, inputs: Mapping[str, Record], zone: tzinfo
    ) -> None:
        self._charset, self._root = find_charset(settings.charset), settings.root_key
        self._is_lines = settings.json_lines
        if self._is_lines is None and settings.file_url:
            self._is_lines = unwrap(settings.file_url).extension in ("jsonl", "ndjson")
        self.extension = ".jsonl" if self._is_lines else ".json"
        if self._is_lines and self._root is not None:
            raise BadSetting("rootKey", "JSON Lines has no root.")
        if self._is_lines is False:
            self.append_obstacle = "a JSON document has one root"
        self._nesting = Nesting(settings.nested, inputs)
        records = {
            port: without(inputs[port], each.exclude_fields, "nested")
            for port, each in settings.nested.items()
        }
        self._objects, self._indents = {}, settings.indent
        self._values = {}
        for port, each in settings.nested.items():
            if each.value_field:
                require_fields([each.value_field], inputs[port], "nested")
                self._values[port] = Member(inputs[port][each.value_field], zone).render
        for port, fields in (records | {"in": record}).items():
            names = {child: settings.nested[child].name for child in self._nesting.children(port)}
            require_distinct([*map(heading, fields), *names.values()])
            self._objects[port] = Objects(fields, names, zone, settings.omit_nulls)

    def start(self, stream: Stream[Any]) -> None:
        self._nesting.load(
            stream, {port: objects.render for port, objects in self._objects.items()} | self._values
        )

    def write(self, file: OutputFile, batches: Iterator[Batch]) -> None:
        output, ending = TextOutput(file, self._charset), "\n" if self._is_lines else ",\n"
        texts = (self._objects["in"].lines(each, self._nesting.inner("in", each), ending) for each in batches)
        if self._is_lines:
            output.start()
            output.write_lines(texts, ending)
            return
        opening, closing = (
            ("[", "]") if self._root is None else (f"{{{encode_basestring(self._root)}:[", "]}")
        )
        if self._indents:
            indenter = Indenter()
            output.write(indenter.of(opening))
            for number, text in enumerate(texts):
                objects = (text if isinstance(text, str) else text.decode()).removesuffix(ending)
                output.write(indenter.of("," * bool(number) + objects))
            output.write(indenter.of(closing))
            return
        output.write(opening + "\n")
        has_records = output.write_lines(texts, ending, ends_last=False)
        output.write("\n" * has_records + closing + "\n")

    def finish(self) -> None:
        self._nesting.refuse_orphans()


class JSONWriter(FileWriter):
    """Write records as a JSON array of objects, or as JSON Lines."""

    Settings = JsonSettings
    inputs = NESTING_PORTS
    format = JsonFormat
