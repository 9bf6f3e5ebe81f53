import re
from collections.abc import Iterator, Mapping
from datetime import tzinfo
from typing import Any, Literal

from pydantic import Field

from jobflow.api import Batch, Record, Stream

from .base import FileWriter, Format, TextSettings, require_fields, without
from .errors import BadSetting, BadValue
from .nesting import NESTING_PORTS, Nested, Nesting
from .outputs import OutputFile, TextOutput, find_charset
from .xml_elements import SCHEMA_INSTANCE, Element, Style, attribute, is_name

_PATHS = "Where fields go, if not in an element of their name: `@id`, `address/city`, `price/@unit` or `.`."
_CHARSET_NAMES = [
    (r"^utf-(\d+)(?:-sig|-([lb]e))?$", r"UTF-\1\2"),
    (r"^iso8859", "ISO-8859"),
    (r"^cp(?=125)", "windows-"),
    (r"^ascii$", "US-ASCII"),
    (r"^euc_", "EUC-"),
]
_NULLS = {"omit": None, "empty": "/>", "nil": ' xsi:nil="true"/>'}


class NestedElements(Nested):
    paths: dict[str, str] = Field({}, description=_PATHS)


class XmlSettings(TextSettings):
    root_element: str = Field("records", description="The outermost element, or a path such as `feed/items`.")
    record_element: str = Field("record", description="The element of each record.")
    root_attributes: dict[str, str] = Field({}, description="Attributes of the outermost element.")
    namespaces: dict[str, str] = Field({}, description='The URI of each prefix; `""` is the default one.')
    paths: dict[str, str] = Field({}, description=_PATHS)
    nulls: Literal["omit", "empty", "nil"] = Field(
        "omit", description="Whether a null's element is left out, empty, or marked `xsi:nil`."
    )
    indent: bool = Field(True, description="Put each element on a line of its own.")
    final_line_end: bool = Field(True, description="End the last line like any other.")
    nested: dict[str, NestedElements] = Field({}, description="Where the records of each further port go.")


class XmlFormat(Format):
    extension = ".xml"
    append_obstacle = "an XML document has one root element"

    def __init__(
        self, settings: XmlSettings, record: Record, inputs: Mapping[str, Record], zone: tzinfo
    ) -> None:
        self._settings, self._inputs, self._charset = settings, inputs, find_charset(settings.charset)
        self._namespaces = ({"xsi": SCHEMA_INSTANCE} if settings.nulls == "nil" else {}) | settings.namespaces
        self._style = Style("  " if settings.indent else "", _NULLS[settings.nulls], zone)
        self._nesting = Nesting(settings.nested, inputs)
        self._elements: dict[str, Element] = {}
        roots = self._path(settings.root_element, "rootElement")
        margins = ["\n" * settings.indent + self._style.step * depth for depth in range(len(roots) + 1)]
        name = self._name(settings.record_element, "recordElement")
        self._build("in", Element(name, margins[-1], self._style), record, settings.paths)
        declared = _registered_name(self._charset)
        self._opening = f'<?xml version="1.0" encoding="{declared}"?>\n<{roots[0]}{self._root_attributes()}>'
        self._opening += "".join(f"{margins[at]}<{roots[at]}>" for at in range(1, len(roots)))
        self._closing = "".join(f"{margins[at]}</{roots[at]}>" for at in reversed(range(len(roots)))) + "\n"

    def _root_attributes(self) -> str:
        found = {}
        for prefix, uri in self._namespaces.items():
            if prefix and not (is_name(prefix) and uri):
                raise BadSetting("namespaces", f'The prefix "{prefix}" must be an XML name and have a URI.')
            found[f"xmlns:{prefix}" if prefix else "xmlns"] = uri
        found |= {
            self._name(name, "rootAttributes"): text for name, text in self._settings.root_attributes.items()
        }
        try:
            return "".join(attribute(name, text) for name, text in found.items())
        except BadValue as error:
            raise BadSetting("rootAttributes", f"An attribute of the root {error.message}.") from None

    def _build(self, port: str, element: Element, record: Record, paths: Mapping[str, str]) -> None:
        self._elements[port] = element
        require_fields(paths, self._inputs[port], "paths")
        for field in record:
            name = field.label if field.label and is_name(field.label) else field.name
            path = paths.get(field.name, name)
            *parents, last = path.split("/")
            steps = [self._name(each, "paths") for each in parents]
            if path != ".":
                steps.append("@" * last.startswith("@") + self._name(last.removeprefix("@"), "paths"))
            element.place(field, steps)
        for child in self._nesting.children(port):
            nested = self._settings.nested[child]
            *wrappers, name = self._path(nested.name, "nested")
            holder = element.at(wrappers)
            holder.nest(child)
            fields = without(self._inputs[child], nested.exclude_fields, "nested")
            self._build(child, Element(name, holder.inner_margin, self._style), fields, nested.paths)
        element.check()

    def _path(self, text: str, setting: str) -> list[str]:
        return [self._name(name, setting) for name in text.split("/")]

    def _name(self, name: str, setting: str) -> str:
        prefix, colon, local = name.rpartition(":")
        if not is_name(local) or name.encode(self._charset, "replace").decode(self._charset) != name:
            hint = "A name starts with a letter, has no spaces, and fits the charset."
            raise BadSetting(setting, f'"{name}" is not a valid XML name.', hint)
        if colon and not (prefix and prefix in ("xml", *self._namespaces)):
            raise BadSetting(setting, f'The prefix of "{name}" is not declared.', 'Add it to "namespaces".')
        return name

    def start(self, stream: Stream[Any]) -> None:
        self._nesting.load(stream, {port: element.render for port, element in self._elements.items()})

    def write(self, file: OutputFile, batches: Iterator[Batch]) -> None:
        output = TextOutput(file, self._charset, "xmlcharrefreplace")
        output.write(self._opening)
        for batch in batches:
            output.write("".join(self._elements["in"].render(batch, self._nesting.inner("in", batch))))
        output.write(self._closing if self._settings.final_line_end else self._closing[:-1])

    def finish(self) -> None:
        self._nesting.refuse_orphans()


def _registered_name(charset: str) -> str:
    """The name that XML parsers know for one of Python's."""
    for python, registered in _CHARSET_NAMES:
        charset = re.sub(python, registered, charset)
    return charset


class XMLWriter(FileWriter):
    """Write records as an XML document, with an element for each."""

    Settings = XmlSettings
    inputs = NESTING_PORTS
    format = XmlFormat
