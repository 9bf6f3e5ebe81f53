"""Works out the record on each edge, and the conversion by name where two records meet."""

from collections.abc import Callable
from typing import Any

from jobflow import ctl
from jobflow.ctl.conversion import widener
from jobflow.ctl.types import DECIMAL, NUMERIC_KINDS, UNKNOWN, Field, Record, Row, Type
from jobflow.errors import JobflowError
from jobflow.model.job import Edge, Job, Node

Wanted = dict[tuple[str, str], Record]


def opposite(port: str) -> str:
    """The port with the same number on the other side of a subgraph's boundary."""
    return {"in": "out", "out": "in"}.get(port, port)


def spread_declarations(ordered: list[Node], across: Callable[[Edge, Wanted], Record | None]) -> Wanted:
    """The record that each output port is asked for, by its own edges or through those after it."""
    wanted: Wanted = {}
    for node in reversed(ordered):
        for port, edges in node.outgoing.items():
            records = [edge.declared for edge in edges if edge.declared]
            records = records or [record for edge in edges if (record := across(edge, wanted))]
            if not records:
                records = [
                    wanted[edge.target.id, later]
                    for edge in edges
                    if edge.target.component.keeps_record and has_no_record_of_its_own(node)
                    for later in edge.target.outgoing
                    if (edge.target.id, later) in wanted and later != "error"
                ]
            if records:
                wanted[node.id, port] = records[0]
    return wanted


def has_no_record_of_its_own(node: Node) -> bool:
    return node.component.keeps_record or node.component.needs_record or node.component.embeds_job


def common_type(first: Type, second: Type) -> Type | None:
    """The type that holds the values of both."""
    if first == second:
        return first
    if first.kind == second.kind == "decimal":
        if first.precision is None or second.precision is None:
            return DECIMAL
        scale = max(first.scale or 0, second.scale or 0)
        whole = max(first.precision - (first.scale or 0), second.precision - (second.scale or 0))
        return Type("decimal", min(whole + scale, 38), scale)
    if first.kind in NUMERIC_KINDS and second.kind in NUMERIC_KINDS:
        wider = max(first, second, key=lambda each: NUMERIC_KINDS.index(each.kind))
        return common_type(wider, Type("decimal", 38, 10)) if wider.kind == "decimal" else wider
    return None


def union(records: list[Record]) -> Record:
    """Every field of any of the records. One that some lack becomes nullable."""
    if any(record is UNKNOWN for record in records):
        return UNKNOWN
    if all(record == records[0] for record in records[1:]):
        return records[0] if records else Record()
    fields: dict[str, Field] = {}
    for field in (field for record in records for field in record):
        earlier = fields.get(field.name, field)
        merged = common_type(earlier.type, field.type)
        if merged is None:
            raise JobflowError(
                f'The field "{field.name}" arrives both as {earlier.type} and as {field.type}.',
                "Convert or rename it on one side, or declare a record without it on the edges.",
            )
        fields[field.name] = earlier._replace(type=merged, nullable=True)
    return Record(fields.values())


def adapter(source: Record, target: Record, *, may_cut: bool = True) -> Callable[[Row], Row] | None:
    """Copies a row by name, widening as it goes. None if rows fit as they are."""
    if source is UNKNOWN or target is UNKNOWN or source == target:
        return None
    copies: list[tuple[str, Callable[[Any], Any] | None]] = []
    for field in target:
        if field.name in source:
            given = source[field.name].type
            if not ctl.assignable(given, field.type):
                raise JobflowError(
                    f'The field "{field.name}" is {given} at the start of this edge, '
                    f"but {field.type} at its end.",
                    "Convert it in a mapping, or change the record.",
                )
            fit = ctl.converter(given, field)
            copies.append((field.name, fit if may_cut or not fit else _refusing_cuts(fit, given, field)))
        elif not field.nullable and field.default is None:
            raise JobflowError(f'The field "{field.name}" may not be null, but nothing fills it.')
    defaults = target.defaults
    return lambda row: defaults | {name: fit(row[name]) if fit else row[name] for name, fit in copies}


def _refusing_cuts(fit: Callable[[Any], Any], given: Type, field: Field) -> Callable[[Any], Any]:
    """An assignment in CTL drops the decimal places that do not fit. No other copy may."""
    if field.type.scale is None or given.kind not in ("decimal", "number"):
        return fit
    widen = widener(given, field.type) or (lambda value: value)

    def convert(value: Any) -> Any:
        fitted = fit(value)
        if value is not None and fitted != widen(value):
            raise JobflowError(
                f'{value} has more decimal places than the field "{field.name}" holds, which is {field.type}.',
                "Raise the field's scale, or round in a mapping.",
            )
        return fitted

    return convert


def type_inputs(job: Job, node: Node) -> None:
    """Give each input port the record that its edges carry. Ports that close a cycle come later."""
    for port, edges in node.incoming.items():
        if edges[0].closes_cycle:
            node.inputs[port] = next(iter(node.inputs.values()), UNKNOWN)
            continue
        if node.component.merges_inputs and node.inputs:
            node.inputs[port] = next(iter(node.inputs.values()))
            continue
        meeting = (
            [each for group in node.incoming.values() for each in group]
            if node.component.merges_inputs
            else edges
        )
        try:
            node.inputs[port] = union([edge.declared or _given(edge) for edge in meeting])
        except JobflowError as error:
            job.report(edges[-1].pointer, "type-mismatch", error.message, error.hint)
            node.inputs[port] = UNKNOWN


def _given(edge: Edge) -> Record:
    return edge.source.outputs.get(edge.output, UNKNOWN)


def fit_edge(job: Job, edge: Edge) -> None:
    edge.record = _given(edge)
    carried = edge.declared or edge.record
    try:
        first = adapter(edge.record, carried, may_cut=False)
        second = adapter(carried, edge.target.inputs[edge.input], may_cut=False)
    except JobflowError as error:
        job.report(edge.pointer, "type-mismatch", error.message, error.hint)
        return
    edge.adapt = (lambda row: second(first(row))) if first and second else first or second
