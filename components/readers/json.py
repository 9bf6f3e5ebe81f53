import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, islice
from typing import Any

from pydantic import Field

from jobflow import api
from jobflow.api import Fault, InputFile, JobflowError, Level, Presence, RecordField, Type

from .json_text import Piece, Unreadable, as_variant, parse, pieces_of

RECORDS_PER_TABLE = 8192
_RECORDS = "A JMESPath expression that selects the records, or a list of them that each go one level deeper."
_FIELDS = (
    "A JMESPath expression for each field that is not found by name. Each leading `../` goes up a level."
)

# A value, the piece and the index in it of the value that holds it, and the node that it was selected from.
Node = tuple[Any, Piece, int, Any]


class _Nodes(Sequence[Node]):
    """The nodes of a piece, made only when asked for."""

    def __init__(self, piece: Piece) -> None:
        self.piece = piece

    def __len__(self) -> int:
        return len(self.piece.values)

    def __getitem__(self, at: Any) -> Any:
        return self.piece.values[at], self.piece, at, None


class NestedJSON(api.NestedSettings):
    records: str | list[str] = Field(description=_RECORDS)
    fields: dict[str, str] = Field({}, description=_FIELDS)


class JSONReaderSettings(api.DocumentSettings, api.TextReaderSettings):
    records: str | list[str] = Field([], description=f"{_RECORDS} By default, the items of an array.")
    fields: dict[str, str] = Field({}, description=_FIELDS)
    nested: dict[str, NestedJSON] = Field({}, description="The records of each further output port.")
    json_lines: bool | None = Field(
        None, description="Whether each line is a value. By default the file tells."
    )


def _compile(expression: str) -> Callable[[Any], Any]:
    from .json_paths import compile_path

    return compile_path(expression)


def _upward(expression: str) -> tuple[int, str]:
    """How many levels a field's expression goes up, and the rest of it."""
    rest, ups = expression.strip(), 0
    while rest.startswith("../"):
        rest, ups = rest[3:], ups + 1
    return ups, rest


def _presence(expression: str) -> Callable[[Node], Presence]:
    from .json_paths import descend, keys_of, parent_path

    ups, rest = _upward(expression)
    keys, parent = keys_of(rest), parent_path(rest)

    def presence(node: Node) -> Presence:
        for _ in range(ups):
            node = node[3]
        depth, reached = descend(node[0], keys)
        if parent(node[0]) is None:
            return "no parent" if keys and isinstance(reached, dict) else "null parent"
        return "seen" if keys and depth == len(keys) else "lacked"

    return presence


def _field_path(expression: str, depth: int) -> Callable[[Node], Any]:
    ups, rest = _upward(expression)
    if ups > depth:
        hint = 'List an expression for each level in "records", such as ["customers", "orders"].'
        raise JobflowError(f'"{expression}" goes up more levels than there are.', hint)
    search = _compile(rest)

    def find(node: Node) -> Any:
        for _ in range(ups):
            node = node[3]
        return search(node[0])

    return find


class JSONLevel(Level[Node]):
    def prepare(self) -> None:
        written = self.settings.records
        self.steps = [(each, _compile(each)) for each in ([written] if isinstance(written, str) else written)]
        self.depth: int = len(self.steps) + (self.parent.depth if self.parent else 0)
        self.paths = {name: _field_path(each, self.depth) for name, each in self.settings.fields.items()}
        self._presences = {name: _presence(each) for name, each in self.settings.fields.items()}

    def presence(self, name: str, node: Node) -> Presence:
        return self._presences[name](node)

    def select(self, parent: Node) -> list[Node]:
        nodes = [parent]
        for number, (expression, search) in enumerate(self.steps):
            is_needed = not (number or self.parent or self.settings.allow_empty)
            nodes = [each for node in nodes for each in _selected(node, expression, search, is_needed)]
        return nodes

    def named(self, nodes: Sequence[Node], faults: dict[int, Fault]) -> list[dict[str, Any]]:
        values = list(nodes.piece.values) if isinstance(nodes, _Nodes) else [node[0] for node in nodes]
        for index in [index for index, value in enumerate(values) if type(value) is not dict]:
            if isinstance(values[index], Unreadable):
                faults[index] = values[index].fault
            elif self.goes_by_name:
                hint = (
                    'Select objects in "records", or give each field an expression in "fields", such as "@".'
                )
                faults[index] = Fault("The record is not an object.", hint)
            values[index] = {}
        return values

    def column(self, field: RecordField, values: Sequence[Any], faults: dict[int, Fault]) -> Sequence[Any]:
        kind = field.type.kind
        if kind in ("decimal", "number") and not (field.format or field.locale):
            # As text, a whole column is converted at once.
            if set(map(type, values)) <= {Decimal, int}:
                return list(map(str, values))
            return [str(each) if type(each) in (Decimal, int) else each for each in values]
        if kind == "string" and not _is_unicode("".join([each for each in values if type(each) is str])):
            return api.each_value(_whole_text, values, field.name, faults)
        if kind in ("list", "map", "variant"):
            return [_fitted(each, field.type) for each in values]
        return values

    def type_of(self, values: Sequence[Any]) -> Type:
        types = set(map(type, values)) - {type(None)}
        return Type("string" if types == {str} else "boolean" if types == {bool} else "variant")

    def line(self, node: Node) -> int | None:
        # The line where a long document starts says nothing about its records.
        return None if node[3] and not node[1].is_lines else node[1].place(node[2])[0]

    def raw(self, node: Node) -> str | None:
        is_whole = not node[3] or isinstance(node[0], Unreadable)
        return (is_whole and node[1].place(node[2])[1]) or api.to_text(as_variant(node[0]))


def _selected(node: Node, expression: str, search: Callable[[Any], Any], is_needed: bool) -> list[Node]:
    value, piece, index, _ = node
    if isinstance(value, Unreadable):
        return [node]
    try:
        found = search(value)
    except JobflowError as error:
        return [(Unreadable(Fault(error.message)), piece, index, node)]
    if found is None and is_needed:
        keys = f" The keys are: {', '.join(islice(value, 20))}." if type(value) is dict else ""
        fault = Fault(f'"{expression}" selects nothing.{keys}', 'Set "allowEmpty" if that may happen.')
        return [(Unreadable(fault), piece, index, node)]
    items = found if type(found) is list else [] if found is None else [found]
    return [(item, piece, index, node) for item in items]


def _is_unicode(text: str) -> bool:
    return text.isascii() or not re.search("[\ud800-\udfff]", text)


def _whole_text(value: Any) -> Any:
    if type(value) is str and not _is_unicode(value):
        raise JobflowError("It has a \\u escape for half a character.")
    return value


def _fitted(value: Any, of: Type) -> Any:
    if type(value) is str and of.element and not isinstance(inner := parse(value), Unreadable):
        value = inner if type(inner) in (list, dict) else value
    while of.element:
        of = of.element
    return as_variant(value) if of.kind == "variant" else value


class JSONReader(api.DocumentReader):
    """Read records from JSON documents or JSON Lines."""

    suffixes = (".json", ".jsonl", ".ndjson")
    Settings = JSONReaderSettings
    level = JSONLevel

    def nodes(self, file: InputFile[JSONReaderSettings], top: JSONLevel) -> Iterator[Sequence[Node]]:
        pieces = map(_Nodes, pieces_of(file, file.settings.json_lines, splits_arrays=not top.steps))
        if not top.steps:
            yield from pieces
        selected = (each for node in chain.from_iterable(pieces) for each in top.select(node))
        while batch := list(islice(selected, RECORDS_PER_TABLE)):
            yield batch
