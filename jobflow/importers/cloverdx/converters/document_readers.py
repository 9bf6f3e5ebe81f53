"""Readers of XML and JSON. Their nested mappings become levels of records."""

import json
import re
from collections.abc import Iterator
from typing import Any

from jobflow.importers.cloverdx.converters import files
from jobflow.importers.cloverdx.graph import Link
from jobflow.importers.cloverdx.metadata import kind_of
from jobflow.importers.cloverdx.part import NodePart
from jobflow.importers.cloverdx.sources import Element, Unsupported, is_true, properties
from jobflow.importers.conversion import Json

_JSON_ROOTS = ("json_object", "json_array")
_KNOWN = {
    *(
        "element",
        "outPort",
        "xmlFields",
        "cloverFields",
        "parentKey",
        "generatedKey",
        "sequenceField",
        "sequenceId",
    ),
    *("useParentRecord", "implicit", "xpath", "namespacePaths", "cloverField", "nodeName", "trim"),
}


class Level:
    """The records of one port. `steps` lead to them from the level above."""

    def __init__(self, element: Element, link: Link, steps: list[str], parent: "Level | None") -> None:
        self.element, self.link, self.steps, self.parent = element, link, steps, parent
        self.top: Level = parent.top if parent else self
        self.fields: dict[str, str] = {}
        self.port = 0


def _split(text: str | None) -> list[str]:
    return [each.strip() for each in (text or "").split(";") if each.strip()]


def _local(name: str) -> str:
    return re.sub(r"\{[^}]*\}|[\w.-]+:", "", name)


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else json.dumps(name)


class Mapping:
    def __init__(self, part: NodePart) -> None:
        self.part, self.is_json = part, part.type.startswith("JSON")
        self.is_extract = part.type.endswith("EXTRACT")
        self.namespaces: dict[str, str] = {}
        root = part.xml("mapping", "mappingURL")
        if root is None:
            raise Unsupported("It has no mapping.", "Add one, and import again.")
        self.levels = [
            each for top in (root if root.tag == "Mappings" else [root]) for each in self._walk(top, [], None)
        ]

    def _walk(self, element: Element, steps: list[str], parent: Level | None) -> Iterator[Level]:
        unknown = [name for name, value in element.attrib.items() if value and name not in _KNOWN]
        if unknown or element.tag not in ("Mapping", "Context"):
            raise Unsupported(
                f"Its mapping uses {next(iter(unknown), element.tag)}.", "Do that in a Map after it."
            )
        for prefix, uri in re.findall(
            r"""(?:([\w.-]+)\s*=\s*)?["']([^"']*)["']""", element.get("namespacePaths", "")
        ):
            self.namespaces[prefix] = uri
        steps = [*steps, *self._steps(element)]
        link = self.part.outputs.get(int(element.get("outPort") or -1))
        if link:
            yield (parent := Level(element, link, steps, parent))
            steps = []
        if parent and (link or is_true(element.get("useParentRecord"))):
            parent.fields |= self._fields(element, steps)
        for child in element:
            if self.is_extract or child.tag == "Context":
                yield from self._walk(child, steps, parent)

    def _steps(self, element: Element) -> list[str]:
        if self.is_extract:
            name = _local(element.get("element", ""))
            return [] if self.is_json and name in _JSON_ROOTS else [_key(name) if self.is_json else name]
        path = element.get("xpath", "").strip()
        if not self.is_json:
            return [path]
        names = list(filter(None, re.sub(r"^/?root(/(object|array))?(?=/|$)", "", path).split("/")))
        if not all(re.fullmatch(r"[\w-]+", name) for name in names) or "//" in path:
            raise Unsupported(f'The XPath "{path}" is more than a list of names.', "Write it in JMESPath.")
        return list(map(_key, names))

    def _fields(self, element: Element, below: list[str]) -> dict[str, str]:
        if not self.is_extract:
            mappings = (each for each in element if each.tag == "Mapping")
            return {
                each.get("cloverField"): self._xpath(each.get("xpath") or each.get("nodeName"))
                for each in mappings
            }
        pairs = zip(_split(element.get("cloverFields")), _split(element.get("xmlFields")), strict=True)
        return {name: self._extracted(_local(path), element, below) for name, path in pairs}

    def _extracted(self, path: str, element: Element, below: list[str]) -> str:
        ups, name = path.count("../"), path.rpartition("../")[2]
        if name in ("+", "-") and not (self.is_json and name == "+"):
            raise Unsupported("Its mapping takes an element's markup.", "Read the element into a variant.")
        below, ups = below[: max(len(below) - ups, 0)], max(ups - len(below), 0)
        if self.is_json:
            whole = ".".join([*below, *([] if name in (".", "+") else [_key(name)])]) or "@"
            return "../" * ups + (f"to_string({whole})" if name == "+" else whole)
        start = "../" * ups + "".join(f"{each}/" for each in below)
        return start.removesuffix("/") or "." if name == "." else f"{start}{name} | {start}@{name}"

    def _xpath(self, path: str) -> str:
        if not self.is_json:
            return path
        if counted := re.fullmatch(r"count\(([\w/-]+)\)", path):
            return f"length(to_array({self._xpath(counted[1])} || `[]`))"
        plain = re.fullmatch(r"((?:\.\./)*)(?:\./)?([\w-]+(?:/[\w-]+)*|\.)", path)
        if not plain:
            raise Unsupported(f'The XPath "{path}" is more than a list of names.', "Write it in JMESPath.")
        return plain[1] + ("@" if plain[2] == "." else ".".join(map(_key, plain[2].split("/"))))

    def settings(self, level: Level) -> Json:
        element, part = level.element, self.part
        generated, inherited = (_split(element.get(name)) for name in ("generatedKey", "parentKey"))
        key, id_field = dict(zip(generated, inherited, strict=False)), element.get("sequenceField")
        if sequence := element.get("sequenceId"):
            declared = part.job.declaration("Sequence", sequence)
            if (declared.number("start", 1), declared.number("step", 1)) != (1, 1) or declared.peek(
                "fileURL"
            ):
                part.note(f'The field "{id_field}" counts from 1 in each run, whatever its sequence did.')
        is_implicit = (
            is_true(element.get("implicit", "true")) if self.is_extract else part.flag("implicitMapping")
        )
        metadata = files.in_file(part.metadata(level.link))
        unmapped = [] if is_implicit else [name for name in metadata.names if name not in (*key, id_field)]
        fields = dict.fromkeys(unmapped, "`null`" if self.is_json else "self::*[false()]") | level.fields
        same = "{}" if self.is_json else "{0} | @{0}"
        settings = {
            "records": self._records(level),
            "parent": str(level.parent.port) if level.parent and level.parent.port else None,
            "fields": {
                name: path for name, path in fields.items() if path != same.format(name) and name not in key
            },
            "key": key,
            "idField": id_field,
        }
        return {name: value for name, value in settings.items() if value}

    def _records(self, level: Level) -> Any:
        if self.is_json:
            return level.steps[0] if len(level.steps) == 1 else level.steps
        if self.is_extract:
            return (".//" if level.parent else "") + "//".join(level.steps)
        start = max((at for at, step in enumerate(level.steps) if step.startswith("/")), default=0)
        path = "/".join(step.removesuffix("/") for step in level.steps[start:]) or "/*"
        return path if level.parent or path.startswith(("/", "(")) else f"/{path}"


def convert(part: NodePart) -> Json:
    mapping = Mapping(part)
    part.ignore("schema", "useNestedNodes", "xmlFeatures", "implicitMapping", "validate")
    shared = {
        "type": "JSONReader" if mapping.is_json else "XMLReader",
        **files.source(part, "sourceUri" if mapping.is_extract else "fileURL"),
        **files.limits(part),
        "charset": None if part.peek("sourceUri").startswith("port:") else part.text("charset"),
        "trim": part.flag("trim", not mapping.is_json),
        "nullValues": [""],
        "descendants": (part.type == "XML_EXTRACT" and part.flag("useNestedNodes", True)) or None,
        "namespaces": (properties(part.fixed("namespaceBindings")) | mapping.namespaces) or None,
    }
    part.ignore("charset")
    readers = [_reader(part, mapping, top, shared) for top in mapping.levels if not top.parent]
    if not readers or len({id(level.link) for level in mapping.levels}) != len(mapping.levels):
        raise Unsupported(
            "Its mapping fills no port, or one port twice.", "Use a reader for each kind of element."
        )
    return readers[0]


def _reader(part: NodePart, mapping: Mapping, top: Level, shared: Json) -> Json:
    """Each outermost level needs a reader of its own."""
    levels = [level for level in mapping.levels if level.top is top]
    for port, level in enumerate(levels):
        level.port = level.link.output = port
    fields = (field for level in levels for field in part.metadata(level.link).fields)
    settings = shared | mapping.settings(top)
    settings["nested"] = {str(level.port): mapping.settings(level) for level in levels[1:]}
    settings["excessDigits"] = "cut" if any(kind_of(field) == "decimal" for field in fields) else None
    if top is mapping.levels[0]:
        return settings | files.fill_fields(part, top.link, [])
    if part.inputs:
        raise Unsupported("It reads several kinds of element from a port.", "Use a reader for each.")
    id = part.add("more", settings)
    for level in levels:
        level.link.source = id
    return settings


CONVERTERS = dict.fromkeys(
    ("XML_EXTRACT", "JSON_EXTRACT", "XML_READER", "XML_XPATH_READER", "JSON_READER"), convert
)
