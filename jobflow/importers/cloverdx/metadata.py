"""Metadata: a record, and how flat files lay it out."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC
from typing import Any, NamedTuple

from jobflow.ctl.text.dates import date_format
from jobflow.importers.cloverdx.sources import Element, Unsupported, attributes, is_true, unescape
from jobflow.importers.conversion import Json

Attributes = dict[str, str]

LINE_ENDS = {"\r\n", "\n", "\r", "\n\r"}
_TYPES = {"numeric": "number", "double": "number", "cbyte": "byte", "datetime": "date", "int": "integer"}
_INHERITED = ("locale", "timeZone", "nullValue")


class Metadata(NamedTuple):
    name: str
    fields: tuple[Attributes, ...]
    own: Attributes = {}

    @classmethod
    def of(cls, name: str, /, **types: str) -> "Metadata":
        """That of a port for which CloverDX supplies it."""
        fields = ({"name": key} | _parts(each) for key, each in types.items())
        return cls(name, tuple(fields), DEFAULT_LAYOUT)

    @property
    def names(self) -> list[str]:
        return [field["name"] for field in self.fields]

    def field(self, name: str) -> Attributes:
        for field in self.fields:
            if field["name"] == name:
                return field
        raise Unsupported(f'The record {self.name} has no field "{name}".', "Correct the name.")

    def with_fields(self, fields: Iterable[Attributes], suffix: str) -> "Metadata":
        return Metadata(self.name + suffix, tuple(fields), self.own)

    def record(self) -> Json:
        return {field["name"]: _field_spec(field) for field in self.fields}

    def delimiters(self) -> list[list[str]]:
        """What ends each field, with the alternatives. A field of fixed width may have none."""
        ends = [
            "" if self.width(field) else field.get("delimiter") or self.own.get("fieldDelimiter", "")
            for field in self.fields
        ]
        last, ending = self.fields[-1], self.own.get("recordDelimiter", "")
        own = "" if self.width(last) else last.get("delimiter", "")
        if own and ending and own != ending and not set(_alternatives(own)) <= LINE_ENDS:
            return [
                *map(_alternatives, ends[:-1]),
                [a + b for a in _alternatives(own) for b in _alternatives(ending)],
            ]
        return [*map(_alternatives, ends[:-1]), _alternatives(own or ending)]

    def width(self, field: Attributes) -> int:
        kind = self.own.get("type", "delimited")
        is_fixed = kind == "fixed" or (kind == "mixed" and not field.get("delimiter"))
        return int(field.get("size") or 0) if is_fixed else 0


DEFAULT_LAYOUT = {"fieldDelimiter": "|", "recordDelimiter": "\\r\\n"}


def _parts(type: str) -> Attributes:
    container, _, element = type.rpartition(" ")
    return {"type": element, "containerType": container}


def _alternatives(delimiter: str) -> list[str]:
    return [unescape(each) for each in delimiter.split("\\\\|") if each]


def read_metadata(record: Element, resolve: Callable[[str], str]) -> Metadata:
    def resolved(element: Element) -> Attributes:
        return {key: resolve(value) for key, value in attributes(element).items() if "preview" not in key}

    own = resolved(record)
    inherited = {key: own[key] for key in _INHERITED if key in own}
    fields = tuple({"type": "string"} | inherited | resolved(each) for each in record.findall("Field"))
    if not fields or not all(field.get("name") and field["type"] for field in fields):
        raise Unsupported("A record has no fields, or a field has no name or type.", "Complete the metadata.")
    return Metadata(re.sub(r"\W|^(?=\d)", "_", own.get("name") or "Record"), fields, own)


def kind_of(field: Attributes) -> str:
    return _TYPES.get(field["type"], field["type"])


def type_of(field: Attributes) -> str:
    kind = kind_of(field)
    if kind == "decimal":
        kind = f"decimal({min(int(field.get('length') or 12), 38)},{field.get('scale') or 2})"
    return {"list": f"list[{kind}]", "map": f"map[string,{kind}]"}.get(
        field.get("containerType", "").lower(), kind
    )


def _field_spec(field: Attributes) -> Any:
    kind = kind_of(field)
    pattern = re.sub(r"(?is)^(java|joda):|^(excel|iso-8601):.*", "", field.get("format", ""))
    if field.get("format", "").lower().startswith("iso-8601:"):
        pattern = "yyyy-MM-dd" if field["format"].endswith(":date") else "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"
    spec: Json = {"type": type_of(field)}
    if kind not in ("string", "byte", "variant"):
        spec["format"] = pattern or ("yyyy-MM-dd" if kind == "date" else None)
        spec["locale"] = field.get("locale") if kind != "boolean" else None
    if kind == "date":
        spec["timeZone"] = re.sub(r"^(java|joda):|['\"]", "", field.get("timeZone", "").split(";")[0])
    spec["label"] = field.get("label") if field.get("label") != field["name"] else None
    spec = {key: value for key, value in spec.items() if value}
    if not is_true(field.get("nullable", "true")):
        spec["nullable"] = False
        # A field that may be null never takes its default.
        if default := field.get("default"):
            spec["default"] = _date(default, spec) if kind == "date" else default
    return spec if len(spec) > 1 else spec["type"]


def _date(text: str, spec: Json) -> str:
    return date_format(spec["format"], spec.get("locale"), UTC).parse(text).replace(tzinfo=None).isoformat()
