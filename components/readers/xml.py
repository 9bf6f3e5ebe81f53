from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from pydantic import Field

from jobflow import api
from jobflow.api import Fault, InputFile, JobflowError, Level, Presence, RecordField, Table, Type

from .xml_values import Matches, attributes_of, grouped, is_element, local_name, value_of

if TYPE_CHECKING:
    from .xml_paths import XPath

RECORDS_PER_TABLE = 16_384
_FIELDS = "An XPath from the record's element, for each field that is not a child or attribute of its name."
_CONTAINERS = ("list", "map", "variant")


class NestedXML(api.NestedSettings):
    records: str = Field(description="An XPath from the parent's element to those of these records.")
    fields: dict[str, str] = Field({}, description=_FIELDS)


class XMLReaderSettings(api.DocumentSettings):
    records: str = Field(
        "/*/*", description="An XPath to the records' elements. A path without a leading `/` starts anywhere."
    )
    fields: dict[str, str] = Field({}, description=_FIELDS)
    nested: dict[str, NestedXML] = Field({}, description="The records of each further output port.")
    namespaces: dict[str, str] = Field(
        {},
        description='The URI of each prefix in paths. Unless `""` is bound, a bare name is in any namespace.',
    )
    descendants: bool = Field(
        False,
        description="A field that no child or attribute fills takes the first deeper element of its name.",
    )
    charset: str | None = Field(None, description="The encoding, if it is not what the document declares.")


class XMLLevel(Level[Any]):
    def prepare(self) -> None:
        from .xml_paths import XPath

        namespaces, written = self.reader_settings.namespaces, self.settings.records.strip()
        starts_anywhere = not self.parent and not written.startswith(("/", "(", "."))
        self.records = XPath(f"//{written}" if starts_anywhere else written, namespaces)
        self.xpaths = {name: XPath(each, namespaces) for name, each in self.settings.fields.items()}
        self.paths = {name: _finder(path) for name, path in self.xpaths.items()}
        self._name = _namer(namespaces.get(""))

    def outward(self, depth: int = 0) -> "Iterator[tuple[XPath, bool]]":
        """The paths that may leave a top record, at least `depth` levels up, and whether each needs it all."""
        for name, path in self.xpaths.items():
            stays_inside = path.ups and path.ups <= depth
            if path.looks_outside and not stays_inside:
                is_list = name in self.record and self.record[name].type.kind in _CONTAINERS
                yield path, is_list or bool(self.parent and path.child)
        for inner in self.inner:
            if inner.records.looks_outside:
                yield inner.records, True
            yield from inner.outward(depth + inner.records.least_depth)

    def presence(self, name: str, node: Any) -> Presence:
        if (holder := self.xpaths[name].holder) is None:
            return "lacked"
        if not (parents := holder(node)):
            return "no parent"
        return "lacked" if any(len(each) or attributes_of(each) for each in parents) else "null parent"

    def select(self, parent: Any) -> list[Any]:
        return self.records.elements(parent)

    def named(self, nodes: Sequence[Any], faults: dict[int, Fault]) -> list[dict[str, Any]]:
        if not self.goes_by_name:
            return [{}] * len(nodes)
        if not len(self.record) or any(field.type.kind in ("map", "variant") for field in self.record):
            return list(map(self._entries, nodes))
        name, records = self._name, []
        for node in nodes:
            entries = {name(child.tag): child if len(child) else child.text or child for child in node}
            attributes = node.keys() and attributes_of(node)
            entries.update(attributes)
            is_simple = len(attributes) < len(entries) == len(node) + len(attributes)
            records.append(entries if is_simple else self._entries(node))
            if self.reader_settings.descendants:
                records[-1] |= self._deeper(node, records[-1])
        return records

    def table(self, file: InputFile[Any], nodes: Sequence[Any]) -> Table:
        """A list of no elements is empty, also where no record has one."""
        table = super().table(file, nodes)
        lists = (each.name for each in self.record if each.type.kind == "list" and each.default is None)
        empty = {
            name: [list[Any]() for _ in nodes] for name in lists if name not in {*table.columns, *file.given}
        }
        return table._replace(columns={**table.columns, **empty})

    def _deeper(self, node: Any, known: dict[str, Any]) -> dict[str, Any]:
        """What lies in a nested record belongs to that one."""
        lacking, found = self._by_name.fields.keys() - known.keys(), dict[str, Any]()
        nested = {each for inner in self.inner for each in inner.select(node)} if lacking else set()
        for element in node.iterdescendants() if lacking else ():
            name = self._name(element.tag)
            if name in lacking and nested.isdisjoint((element, *element.iterancestors())):
                found.setdefault(name, element)
        return found

    def _entries(self, node: Any) -> dict[str, Any]:
        pairs = [*attributes_of(node), *((self._name(child.tag), child) for child in node)]
        if not len(node) and (node.text or "").strip():
            pairs.append((local_name(node.tag), node.text))
        return grouped(pairs)

    def column(self, field: RecordField, values: Sequence[Any], faults: dict[int, Fault]) -> Sequence[Any]:
        if field.type.kind == "list":
            values = [Matches() if each is None else each for each in values]
        if field.type.kind not in _CONTAINERS and set(map(type, values)) <= {str, type(None)}:
            return values
        return api.each_value(lambda found: value_of(found, field.type), values, field.name, faults)

    def type_of(self, values: Sequence[Any]) -> Type:
        def is_text(found: Any) -> bool:
            if isinstance(found, Matches):
                return len(found) == 1 and is_text(found[0])
            return not (is_element(found) and (len(found) or (self.goes_by_name and attributes_of(found))))

        return Type("string" if all(map(is_text, values)) else "variant")

    def line(self, node: Any) -> int | None:
        return node.sourceline  # type: ignore[no-any-return]

    def raw(self, node: Any) -> str:
        from lxml import etree

        return etree.tostring(node, encoding="unicode", with_tail=False)


def _namer(namespace: str | None) -> Callable[[str], str]:
    """Where bare names are bound, an element of another namespace keeps its full name, which no field has."""
    if namespace is None:
        return local_name
    return lru_cache(4096)(
        lambda tag: tag.removeprefix(f"{{{namespace}}}") if "}" in tag or not namespace else f"{{}}{tag}"
    )


def _finder(path: "XPath") -> Callable[[Any], Any]:
    def find(element: Any) -> Any:
        found = path(element)
        if isinstance(found, list):
            return Matches(found) if found else None
        if isinstance(found, float):
            if found != found:
                raise JobflowError(f'"{path.expression}" does not give a number.')
            # XPath computes in binary, so 0.1 + 0.2 needs rounding.
            return int(found) if found.is_integer() else Decimal(f"{found:.15g}")
        return found

    last: list[Any] = [None, None]

    def find_once(element: Any) -> Any:
        """Siblings share the answer, and each search passes over them all."""
        if (ancestor := path.ancestor(element)) is not last[0] or ancestor is None:
            last[:] = ancestor, find(element)
        return last[1]

    return find if path.ups is None else find_once


class XMLReader(api.DocumentReader):
    """Read records from XML documents of any size."""

    suffixes = (".xml",)
    Settings = XMLReaderSettings
    level = XMLLevel

    def nodes(self, file: InputFile[XMLReaderSettings], top: XMLLevel) -> Iterator[list[Any]]:
        from .xml_stream import RecordStream

        for found in RecordStream(file, top.records, list(top.outward())).batches():
            for start in range(0, len(found), RECORDS_PER_TABLE):
                yield (batch := found[start : start + RECORDS_PER_TABLE])
                # An element that Python still refers to takes longer to drop.
                batch.clear()
