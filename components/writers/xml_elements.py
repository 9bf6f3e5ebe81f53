"""A record as a tree of XML elements, which turns a batch into text one column at a time."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import tzinfo
from typing import Any, NamedTuple

from jobflow.api import Batch, RecordField, Type, to_text

from .errors import BadSetting, BadValue
from .lines import side_by_side
from .nesting import Inner
from .texts import FieldText, leaf_of, values_of

SCHEMA_INSTANCE = "http://www.w3.org/2001/XMLSchema-instance"
# A null item cannot be left out, and an empty element would read back as empty text.
_NULL_ITEM = f' xmlns:xsi="{SCHEMA_INSTANCE}" xsi:nil="true"/>'
_ASCII_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")
_FORBIDDEN = "".join(map(chr, [*range(9), 11, 12, *range(14, 32)])) + "\ufffe\uffff"
# Parsers turn a raw carriage return, and in attributes any white space, into something else.
_IN_TEXT = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}
_IN_ATTRIBUTE = _IN_TEXT | {'"': "&quot;", "\n": "&#10;", "\t": "&#9;"}
_CONTAINERS = ("list", "map", "variant")


def is_name(text: str) -> bool:
    """Whether it is an XML name without a prefix."""
    if text.isascii():
        return bool(_ASCII_NAME.fullmatch(text))
    from lxml import etree

    try:
        return etree.QName(text).localname == text
    except ValueError:
        return False


def escaped(texts: list[str | None], in_attribute: bool = False) -> list[str | None]:
    whole = "".join(filter(None, texts))
    if not whole.isprintable():
        for match in re.finditer(f"[{_FORBIDDEN}\ud800-\udfff]", whole):
            problem = f"has the character U+{ord(match[0]):04X}, which XML cannot hold"
            raise BadValue(problem, "Remove it first, or encode the value.", text=match[0])
    for character, reference in (_IN_ATTRIBUTE if in_attribute else _IN_TEXT).items():
        if character in whole:
            texts = [text and text.replace(character, reference) for text in texts]
    return texts


def attribute(name: str, value: str) -> str:
    return f' {name}="{escaped([value], in_attribute=True)[0]}"'


class Style(NamedTuple):
    """`step` is one level of indentation, and `null` the end of a null's tag, if it is written."""

    step: str
    null: str | None
    zone: tzinfo


class Element:
    """`margin` is the white space before its tags."""

    def __init__(self, name: str, margin: str, style: Style) -> None:
        self.name, self.margin, self._style = name, margin, style
        self._text: FieldText | None = None
        self._attributes: dict[str, FieldText] = {}
        self._children: dict[str, Element] = {}
        self._ports: list[str] = []

    def at(self, path: Iterable[str]) -> "Element":
        element = self
        for name in path:
            if name not in element._children:
                element._children[name] = Element(name, element.inner_margin, self._style)
            element = element._children[name]
        return element

    @property
    def inner_margin(self) -> str:
        return self.margin + self._style.step

    def place(self, field: RecordField, path: Sequence[str]) -> None:
        """A path ends in an element's name or an attribute's; an empty one is this element's own text."""
        text = FieldText(field, self._style.zone)
        is_attribute = bool(path) and path[-1].startswith("@")
        element = self.at(path[:-1] if is_attribute else path)
        if rival := element._attributes.get(path[-1][1:]) if is_attribute else element._text:
            raise BadSetting("paths", f'"{rival.name}" and "{field.name}" would be written in one place.')
        if is_attribute:
            element._attributes[path[-1][1:]] = text
        else:
            element._text = text

    def nest(self, port: str) -> None:
        self._ports.append(port)

    def check(self, is_record: bool = True) -> None:
        text = self._text
        if text and (self._children or self._ports):
            raise BadSetting("paths", f'<{self.name}> cannot hold both "{text.name}" and other elements.')
        if text and text.kind in _CONTAINERS and (self._attributes or is_record):
            raise BadSetting("paths", f'"{text.name}" is a {text.kind}, so it needs an element to itself.')
        for child in self._children.values():
            child.check(is_record=False)

    def render(self, batch: Batch, inner: Inner, is_record: bool = True) -> list[str]:
        """The element's text for each row; empty where it is left out."""
        text, start, end = self._text, f"{self.margin}<{self.name}", f"</{self.name}>"
        if text and text.kind in _CONTAINERS:
            values = _Values(text.field, self._style)
            field_type = text.field.type
            return [
                values.render(self.name, "", each, field_type, self.margin)
                for each in values_of(batch, text.field)
            ]
        null = self._style.null if text else None
        absent = f"{start}{null or '/>'}" if null or is_record else ""
        if text:
            contents = escaped(text.texts(batch))
        else:
            columns = [child.render(batch, inner, is_record=False) for child in self._children.values()]
            columns += [list(map("".join, inner[port])) for port in self._ports]
            contents = [each or None for each in side_by_side(columns, len(batch))]
            end = self.margin + end
        if not self._attributes:
            return [absent if each is None else f"{start}>{each}{end}" for each in contents]
        return [
            f"{start}{own}>{each}{end}"
            if each is not None
            else f"{start}{own}{null or '/>'}"
            if own
            else absent
            for own, each in zip(self._render_attributes(batch), contents, strict=True)
        ]

    def _render_attributes(self, batch: Batch) -> Iterable[str]:
        columns = [
            ["" if each is None else f' {name}="{each}"' for each in escaped(text.texts(batch), True)]
            for name, text in self._attributes.items()
        ]
        return side_by_side(columns, len(batch))


class _Values:
    """Lists, maps and variants. A list repeats its element."""

    def __init__(self, field: RecordField, style: Style) -> None:
        self._style = style
        self._write = FieldText(leaf_of(field), style.zone).of

    def render(self, name: str, attributes: str, value: Any, of: Type, margin: str) -> str:
        if value is None:
            return f"{margin}<{name}{attributes}{self._style.null}" if self._style.null else ""
        items = value if isinstance(value, list) else [value]
        item_type = (of.element or of) if isinstance(value, list) else of
        return "".join([self._item(name, attributes, item, item_type, margin) for item in items])

    def _item(self, name: str, attributes: str, value: Any, of: Type, margin: str) -> str:
        start, deeper = f"{margin}<{name}{attributes}", margin + self._style.step
        if value is None:
            return start + (self._style.null or _NULL_ITEM)
        if isinstance(value, list):
            content = self.render("item", "", value, of, deeper)
        elif isinstance(value, dict):
            content = "".join(self._entries(value, of, deeper))
        else:
            return f"{start}>{escaped([self._write(value)])[0]}</{name}>"
        return f"{start}>{content}{margin}</{name}>" if content else f"{start}/>"

    def _entries(self, entries: Mapping[Any, Any], of: Type, margin: str) -> Iterable[str]:
        for key, value in entries.items():
            key = to_text(key)
            is_named = of.kind == "variant" and _ASCII_NAME.fullmatch(key)
            name, attributes = (key, "") if is_named else ("entry", attribute("key", key))
            write = self._item if value is None else self.render
            yield write(name, attributes, value, of.element or of, margin)
