"""A checked job, as the canvas needs it."""

from jobflow.ctl.types import UNKNOWN, Record
from jobflow.diagram.layout import DEFAULT_SIZE, Point, layered
from jobflow.model.job import Job, Node
from jobflow.server.design import models
from jobflow.server.design.problems import placed_problems


def typed_fields(record: Record) -> list[models.TypedField]:
    return [models.TypedField(name=field.name, type=str(field.type)) for field in record]


def described_record(record: Record) -> models.Record:
    return models.Record(name=record.name, fields=None if record is UNKNOWN else typed_fields(record))


def positions_of(job: Job) -> dict[str, Point]:
    """The job's own layout. Components that it leaves out are laid out below the rest."""
    placed = {id: point for id, point in job.spec.layout.items() if id in job.nodes}
    if len(placed) == len(job.nodes):
        return placed
    floor = max((y + DEFAULT_SIZE[1] for _, y in placed.values()), default=0)
    return {id: (x, y + floor) for id, (x, y) in layered(job).positions.items()} | placed


def can_preview(node: Node) -> bool:
    """A reader that depends on no other component."""
    return node.enabled and node.component.needs_record and not node.incoming


def _component(job: Job, node: Node) -> models.CheckedComponent:
    ports = node.component
    return models.CheckedComponent(
        inputs=ports.inputs.in_order({*ports.inputs.by_name, *node.incoming}),
        outputs=ports.outputs.in_order({*ports.outputs.by_name, *node.outgoing}),
        child=node.child.name if node.child and not node.child.base else None,
        can_preview=can_preview(node) and not job.base,
    )


def report_of(job: Job) -> models.Checked:
    carried = {edge.name: edge.declared or edge.record for edge in job.edges}
    # Equal records may have different names.
    keys = {name: (record, record.name, record is UNKNOWN) for name, record in carried.items()}
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys.values()))}
    interface = job.interface
    return models.Checked(
        problems=placed_problems(job),
        components={id: _component(job, node) for id, node in job.nodes.items()},
        records=[described_record(record) for record, *_ in numbers],
        edges={name: numbers[key] for name, key in keys.items()},
        positions=positions_of(job),
        parameters=[
            models.TypedField(name=name, type=str(type)) for name, type in interface.parameter_types.items()
        ],
        dictionary=typed_fields(interface.dictionary),
        connections=list(interface.connections),
    )
