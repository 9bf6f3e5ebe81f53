"""Writers of XML and JSON. Their templates become paths and nested ports."""

import re
from fnmatch import fnmatchcase

from jobflow.importers.cloverdx.code import ctl_string
from jobflow.importers.cloverdx.converters import files
from jobflow.importers.cloverdx.metadata import Attributes
from jobflow.importers.cloverdx.part import NodePart
from jobflow.importers.cloverdx.sources import Element, Unsupported
from jobflow.importers.conversion import Json

_CLOVER = "{http://www.cloveretl.com/ns/xmlmapping}"
_KNOWN = {_CLOVER + name for name in ("inPort", "key", "parentKey", "include", "exclude", "name")}
_FIELD = re.compile(r"\{?\$(\w+)\.(\w+)\}?")
_TODO = "Shape the records in a Map, or use a TemplateWriter."


def _own(element: Element, name: str) -> str:
    return str(element.get(_CLOVER + name, ""))


def _name(element: Element, tag: str = "") -> str:
    uri, _, local = (tag or element.tag).removeprefix("{").rpartition("}")
    if element.tag.startswith(_CLOVER) and not tag:
        return _own(element, "name")
    prefix = next((key for key, value in element.nsmap.items() if value == uri and key), None)
    return f"{prefix}:{local}" if prefix else local


def _names(text: str) -> list[str]:
    return [each.strip().rpartition(".")[2] for each in text.split(";") if each.strip()]


class Level:
    """The element that is written for each record of a port."""

    def __init__(self, part: NodePart, element: Element, name: str, parent: "Level | None") -> None:
        self.part, self.element, self.name, self.parent = part, element, name, parent
        port = _own(element, "inPort")
        by_name = (n for n, link in part.inputs.items() if link.metadata and link.metadata.name == port)
        self.number = int(port) if port.isdecimal() else next(by_name, -1)
        self.metadata = part.metadata(part.inputs.get(self.number))
        self.is_json = part.type.startswith("JSON")
        # Each place, with its field or its constant text.
        self.places: list[tuple[str, Attributes | str]] = []
        self.inner: list[Level] = []
        is_collection = element.tag == _CLOVER + "collection" and len(element) == 1
        self._read(element[0] if is_collection else element, [])

    def _read(self, element: Element, path: list[str]) -> None:
        for name, value in element.attrib.items():
            if not name.startswith(_CLOVER):
                self._place([*path, "@" * (not self.is_json) + _name(element, name)], value)
            elif name not in _KNOWN:
                raise Unsupported(f"Its mapping uses clover:{name.removeprefix(_CLOVER)}.", _TODO)
        if _own(element, "include") or _own(element, "exclude"):
            self._include(element, path)
        if text := "".join([element.text or "", *(child.tail or "" for child in element)]).strip():
            self._place(path, text)
        for child in element:
            if child.tag == _CLOVER + "elements":
                self._include(child, path)
            elif _own(child, "inPort"):
                self.inner.append(Level(self.part, child, "/".join([*path, _name(child)]), self))
            elif child.tag == _CLOVER + "collection" and len(child) == 1 and _own(child[0], "inPort"):
                self.inner.append(Level(self.part, child[0], "/".join([*path, _name(child)]), self))
            elif child.tag.startswith(_CLOVER) and child.tag != _CLOVER + "element":
                raise Unsupported(f"Its mapping uses clover:{child.tag.removeprefix(_CLOVER)}.", _TODO)
            else:
                self._read(child, [*path, _name(child)])

    def _include(self, element: Element, path: list[str]) -> None:
        included, excluded = _names(_own(element, "include")) or ["*"], _names(_own(element, "exclude"))
        for name in self.metadata.names:
            if any(fnmatchcase(name, each) for each in included) and not any(
                fnmatchcase(name, each) for each in excluded
            ):
                self._place([*path, name], f"${self.number}.{name}")

    def _place(self, path: list[str], text: str) -> None:
        found = _FIELD.fullmatch(text)
        if (not found and "$" in text) or (found and found[1] not in (str(self.number), self.metadata.name)):
            raise Unsupported(f'Its mapping has "{text}", which is not one field of that record.', _TODO)
        if self.is_json and len(path) > 1:
            raise Unsupported(
                "Its mapping nests objects within one record.", "Build a variant field in a Map."
            )
        if self.inner:
            self.part.note(f'"{"/".join(path)}" is now written before the nested records.')
        self.places.append(("/".join(path) or ".", self.metadata.field(found[2]) if found else text))

    def all(self) -> "list[Level]":
        return [self, *(each for inner in self.inner for each in inner.all())]

    def layout(self, port: int) -> Json:
        """Where the fields go. A Map comes first if they are not the record's own, in its order."""
        link, names = self.part.inputs[self.number], self.metadata.names
        link.input = port
        used = [each["name"] if isinstance(each, dict) else "" for _, each in self.places]
        labels = [
            each.get("label") or each["name"] if isinstance(each, dict) else "" for _, each in self.places
        ]
        paths = [path for path, _ in self.places]
        if used != [name for name in names if name in used] or (
            self.is_json and paths not in (labels, ["."])
        ):
            used = [name if name and name not in used[:at] else f"value{at}" for at, name in enumerate(used)]
            fields, lines, labels = [], ["$out.0.* = $in.0.*;"], used
            for name, (path, value) in zip(used, self.places, strict=True):
                field = value if isinstance(value, dict) else {"type": "string"}
                fields.append(field | {"name": name, "label": path if self.is_json else ""})
                if name != field.get("name"):
                    lines.append(
                        f"$out.0.{name} = {ctl_string(value) if isinstance(value, str) else '$in.0.' + field['name']};"
                    )
            fields += [field for field in self.metadata.fields if field["name"] not in used]
            self.part.map_before(link, lines, self.metadata.with_fields(fields, "Written"))
        settings: Json = {"excludeFields": [name for name in names if name not in used]}
        if not self.is_json:
            settings["paths"] = {
                n: path for n, label, path in zip(used, labels, paths, strict=True) if not n == label == path
            }
        elif paths == ["."]:
            settings["valueField"] = used[0]
        return {key: value for key, value in settings.items() if value}


def _outermost(part: NodePart) -> tuple[list[Element], Level]:
    element, above = part.xml("mapping", "mappingURL"), list[Element]()
    if element is None:
        raise Unsupported("It has no mapping.", "Add one, and import again.")
    while not _own(element, "inPort"):
        if len(element) != 1 or (element.text or "").strip() or (above and set(element.attrib) - _KNOWN):
            raise Unsupported("Its mapping has more than one list of records, or content around it.", _TODO)
        above.append(element)
        element = element[0]
    return above, Level(part, element, _name(element), None)


def convert(part: NodePart) -> Json:
    above, top = _outermost(part)
    part.ignore("xmlSchemaURL", "cacheSize", "cacheInMemory", "sortKeys", "tmpDir")
    settings = {"type": "JSONWriter" if top.is_json else "XMLWriter", **files.text_target(part)}
    levels, nested = top.all(), {}
    if sorted(level.number for level in levels) != sorted(part.inputs):
        raise Unsupported("Its mapping does not use each input exactly once.", _TODO)
    for port, level in enumerate(levels[1:], 1):
        key = dict(zip(*(_names(_own(level.element, each)) for each in ("key", "parentKey")), strict=True))
        if not key:
            raise Unsupported("Its mapping nests a port without a key.", _TODO)
        parent = (
            {} if level.parent is top or not level.parent else {"parent": str(levels.index(level.parent))}
        )
        nested[str(port)] = {
            "name": level.name,
            "key": key,
            **parent,
            **level.layout(port),
            "allowOrphans": True,
        }
    settings |= top.layout(0) | {"nested": nested, "indent": not part.flag("omitNewLines")}
    if top.is_json:
        if len(above) > 2 or (not above and settings["recordsPerFile"] != 1):
            raise Unsupported("Its records are not in an array at the top of the document.", _TODO)
        settings["numberStyle"] = None
        root = _name(above[-1]) if above and above[-1].tag == _CLOVER + "collection" else top.name
        is_array = len(above) == 1 and above[0].tag == _CLOVER + "collection"
        return settings | (
            {"rootKey": None if is_array else root} if above else {"jsonLines": True, "indent": False}
        )
    if not above or any("$" in value for value in above[0].attrib.values()):
        raise Unsupported("Its outermost element holds a record's values.", _TODO)
    namespaces = (
        item for each in above[0].iter() for item in each.nsmap.items() if f"{{{item[1]}}}" != _CLOVER
    )
    return settings | {
        "rootElement": "/".join(map(_name, above)),
        "rootAttributes": {_name(above[0], name): value for name, value in above[0].attrib.items()},
        "recordElement": top.name,
        "namespaces": {prefix or "": uri for prefix, uri in namespaces},
        "nulls": "empty",
        "finalLineEnd": False,
    }


CONVERTERS = dict.fromkeys(("EXT_XML_WRITER", "JSON_WRITER"), convert)
