"""Applies the rules of all fields to a batch, on rows or on columns."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import tzinfo
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from jobflow import api
from jobflow.api import Batch, Record, RecordField, to_text

from .rules import Rule

if TYPE_CHECKING:
    import polars as pl

    from jobflow.frames import ColumnReader, ValueReader


class Error(NamedTuple):
    field: str | None
    value: str | None
    reason: str

    def __str__(self) -> str:
        return f'field "{self.field}": {self.reason}' if self.field else self.reason


# By the position of the row in its batch.
Errors = dict[int, list[Error]]


def is_empty(value: Any) -> bool:
    return value is None or value == ""


def empties(column: "pl.Series", field: RecordField) -> "pl.Series":
    return (column == "").fill_null(True) if field.type.kind == "string" else column.is_null()


class FieldJudge(NamedTuple):
    field: RecordField
    is_required: bool
    rules: Sequence[Rule]

    def errors(self, value: Any) -> list[Error]:
        if is_empty(value):
            return [Error(self.field.name, value, "A value is required.")] if self.is_required else []
        found = []
        for rule in self.rules:
            if problem := rule.problem(value):
                found.append(Error(self.field.name, to_text(value), problem.reason))
                if problem.is_final:
                    break
        return found

    def of_batch(self, batch: Batch) -> Iterator[tuple[int, list[Error]]]:
        if not batch.is_columnar:
            name = self.field.name
            values = [row[name] for row in batch.rows()]
            judged = enumerate(() if self._all_pass(values) else map(self.errors, values))
            return ((position, errors) for position, errors in judged if errors)
        column = batch.frame()[self.field.name]
        is_void = empties(column, self.field)
        doubtful = is_void & self.is_required
        for rule in self.rules:
            passing = rule.passing(column)
            doubtful |= ~is_void if passing is None else ~(is_void | passing.fill_null(False))
        return self._decide(column, doubtful) if doubtful.any() else iter(())

    def _all_pass(self, values: list[Any]) -> bool:
        present = [value for value in values if value is not None and value != ""]
        if self.is_required and len(present) < len(values):
            return False
        return not any(any(map(rule.problem, present)) for rule in self.rules)

    def _decide(self, column: "pl.Series", doubtful: "pl.Series") -> Iterator[tuple[int, list[Error]]]:
        """Each different value is judged once."""
        from jobflow.frames import to_values

        left, positions = column.filter(doubtful), doubtful.arg_true()
        groups = left.to_frame("value").with_columns(at=positions).group_by("value").agg("at")
        verdicts = [self.errors(value) for value in to_values(groups["value"], self.field.type)]
        bad = [index for index, errors in enumerate(verdicts) if errors]
        for index, group in zip(bad, groups["at"].gather(bad).to_list(), strict=True):
            yield from ((position, verdicts[index]) for position in group)


def typing_readers(source: Record, wanted: Record | None, zone: tzinfo) -> "dict[str, ValueReader]":
    """For each text field that the output is asked for in another type."""
    return {
        field.name: api.value_reader(field, zone)
        for field in wanted or ()
        if field.name in source and source[field.name].type.kind == "string" != field.type.kind
    }


class Conversion:
    """Reads text into other types, as a reader would, during one run."""

    def __init__(self, source: Record, readers: "Mapping[str, ValueReader]") -> None:
        self.record = source + Record(each.field for each in readers.values()) if readers else source
        self._readers = readers

    @cached_property
    def _column_readers(self) -> "Mapping[str, ColumnReader]":
        from jobflow.frames import ColumnReader

        return {name: ColumnReader(reader) for name, reader in self._readers.items()}

    def apply(self, batch: Batch, errors: Errors) -> Batch:
        """A value that does not fit is an error too, unless a rule has found fault with it."""
        columns: dict[str, Any] = {}
        for name, reader in self._readers.items():
            if batch.is_columnar:
                columns[name], faults = self._column_readers[name].read(batch.frame()[name])
            else:
                columns[name], faults = reader.read_all([row[name] for row in batch.rows()])
            for position, fault in faults.items():
                if all(each.field != name for each in errors.get(position, ())):
                    errors.setdefault(position, []).append(Error(name, fault.value, fault.reason))
        if not columns:
            return batch
        if batch.is_columnar:
            return Batch(self.record, batch.frame().with_columns(**columns))
        rows = enumerate(batch.rows())
        return Batch(
            self.record, [row | {name: each[at] for name, each in columns.items()} for at, row in rows]
        )
