"""The records of one output port, as they are picked from a document's nodes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, Literal, TypeVar

from jobflow.ctl.types import Field, Record, Type
from jobflow.errors import JobflowError
from jobflow.reading.file import InputFile
from jobflow.reading.headings import text_record
from jobflow.reading.table import Fault, Inner, Table

NodeT = TypeVar("NodeT")
# What one record shows of a field. A null parent excuses it; a parent that no record has may have been renamed.
Presence = Literal["seen", "lacked", "null parent", "no parent"]


def each_value(
    convert: Callable[[Any], Any],
    items: Iterable[Any],
    field: str,
    faults: dict[int, Fault],
    show: Callable[[Any], str | None] = lambda _: None,
) -> list[Any]:
    """A column, with None and a fault wherever `convert` refuses an item."""
    values = []
    for index, item in enumerate(items):
        try:
            values.append(convert(item))
        except JobflowError as error:
            values.append(None)
            faults.setdefault(index, Fault(error.message, error.hint, field, show(item)))
    return values


class Level(Generic[NodeT]):
    """A format implements the first seven methods. `settings` has this port's `records` and `fields`."""

    def prepare(self) -> None:
        """Compile the expressions, and fill `paths`."""
        raise NotImplementedError

    def select(self, parent: NodeT) -> list[NodeT]:
        """The nodes of the records inside a parent's node."""
        raise NotImplementedError

    def named(self, nodes: Sequence[NodeT], faults: dict[int, Fault]) -> list[dict[str, Any]]:
        """What each node holds, by name."""
        raise NotImplementedError

    def column(self, field: Field, values: Sequence[Any], faults: dict[int, Fault]) -> Sequence[Any]:
        """What names or paths gave, as texts or Python values."""
        raise NotImplementedError

    def type_of(self, values: Sequence[Any]) -> Type:
        """The type for such values, where no record is declared."""
        raise NotImplementedError

    def line(self, node: NodeT) -> int | None:
        raise NotImplementedError

    def raw(self, node: NodeT) -> str | None:
        raise NotImplementedError

    def __init__(self, port: str, record: Record, reader_settings: Any, parent: Any = None) -> None:
        self.port, self.record, self.reader_settings, self.parent = port, record, reader_settings, parent
        self.settings = reader_settings.nested[port] if parent else reader_settings
        self.inner: list[Any] = []
        # What finds the value of each field that does not go by name.
        self.paths: dict[str, Callable[[NodeT], Any]] = {}
        self.prepare()
        self._by_name = Record(field for field in record if field.name not in self.paths)
        self.goes_by_name = bool(len(self._by_name)) or not (self.paths or len(record) or parent)
        self._evidence: dict[str, set[Presence]] = {name: set() for name in record.fields}

    def presence(self, name: str, node: NodeT) -> Presence:
        """Why a field's path gave null."""
        return "lacked"

    def discover(self, nodes: Sequence[NodeT]) -> Record:
        if self.paths:
            columns = {name: each_value(find, nodes, name, {}) for name, find in self.paths.items()}
        else:
            records = self.named(nodes, {})
            keys = dict.fromkeys(key for record in records for key in record)
            columns = {key: [record.get(key) for record in records] for key in keys}
        fields = zip(text_record(list(columns)), columns.values(), strict=True)
        return Record(field._replace(type=self.type_of(values)) for field, values in fields)

    def table(self, file: InputFile[Any], nodes: Sequence[NodeT]) -> Table:
        faults: dict[int, Fault] = {}
        found = self._columns_by_name(file, self.named(nodes, faults), faults)
        found |= {name: each_value(find, nodes, name, faults) for name, find in self.paths.items()}
        columns = {name: self.column(self.record[name], values, faults) for name, values in found.items()}
        if len(faults) < len(nodes):
            self._note_presence(found, nodes, faults)
        inner = [each.inside(file, nodes, faults) for each in self.inner]
        return Table(
            columns,
            len(nodes),
            lambda at: self.line(nodes[at]),
            lambda at: self.raw(nodes[at]),
            faults,
            inner,
        )

    def _note_presence(
        self, found: dict[str, Sequence[Any]], nodes: Sequence[NodeT], faults: dict[int, Fault]
    ) -> None:
        for name, evidence in self._evidence.items():
            if "seen" in evidence:
                continue
            if name in self.paths and all(value is None for value in found[name]):
                evidence.update(
                    self.presence(name, node) for at, node in enumerate(nodes) if at not in faults
                )
            else:
                evidence.add("seen" if name in found else "lacked")

    def _columns_by_name(
        self, file: InputFile[Any], records: list[dict[str, Any]], faults: dict[int, Fault]
    ) -> dict[str, Sequence[Any]]:
        from jobflow.reading.gathering import columns_by_key

        if not self.goes_by_name:
            return {}
        part = file.part(self._by_name)
        part.is_declared = file.is_declared or bool(self.parent)
        columns = columns_by_key(part, records, faults)
        is_lost = not (
            columns or self.paths or self.parent or file.count or file.settings.allow_missing_columns
        )
        if is_lost and file.is_declared and (keys := next(filter(None, records), None)):
            raise file.error(
                f"The records have none of the fields. The first has: {', '.join(list(keys)[:20])}.",
                'Say where the records are in "records", or set "allowMissingColumns".',
            )
        return columns

    def inside(self, file: InputFile[Any], parents: Sequence[NodeT], faults: dict[int, Fault]) -> Inner:
        nodes, indexes = list[NodeT](), list[int]()
        for index, parent in enumerate(parents):
            if index not in faults:
                nodes += (found := self.select(parent))
                indexes += [index] * len(found)
        return Inner(self.port, self.table(file, nodes), indexes)

    def note_unseen(self, file: InputFile[Any]) -> None:
        """Tell the file of the fields that no record had, on this level and those inside."""
        for field in self.record:
            evidence = self._evidence[field.name]
            if "seen" in evidence:
                continue
            if "lacked" in evidence or evidence == {"no parent"}:
                file.note_unseen([field])
            else:
                file.unjudged.add(field.label or field.name)
        for each in self.inner:
            each.note_unseen(file)
