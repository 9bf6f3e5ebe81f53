"""A reader's first rows. It runs alone, with a history that is thrown away, in a phase that never commits."""

import asyncio
import copy
import json
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

from jobflow.ctl.types import STRING, Record, Row
from jobflow.errors import JobflowError
from jobflow.masking import map_strings
from jobflow.model.declaration import Declaration, Port, Ports
from jobflow.model.job import Job, Node
from jobflow.model.loader import Loader
from jobflow.model.project import Project
from jobflow.model.registry import Registry
from jobflow.model.values import to_json
from jobflow.reading.inferring import propose
from jobflow.reading.reader import Reader
from jobflow.runtime import binding
from jobflow.runtime.component import Component
from jobflow.runtime.context import Context
from jobflow.runtime.run import Run, RunRequest
from jobflow.runtime.session import Session
from jobflow.server.design import models
from jobflow.server.design.drafts import check_draft, component_of
from jobflow.server.design.report import can_preview, typed_fields
from jobflow.server.errors import HttpError
from jobflow.storage import Files
from jobflow.testing.fence import Fence, FencedFiles

MAX_ROWS = 50
MAX_ROWS_FOR_A_RECORD = 5000
MAX_CHARACTERS = 1000
MAX_SECONDS = 30
SAMPLER = "(preview)"
KEPT_KEYS = ("parameters", "dictionary", "records", "connections")


class _ProjectFence(Fence):
    """Lets a reader reach any server, but only the files that the project lets the designer read."""

    def __init__(self, project: Project) -> None:
        super().__init__(project.root, project.root, ())
        self._project = project

    def require_inside(self, url: str, connection: str | None = None) -> None:
        if path := self._path(url):
            self._project.resolve(path)


class _Sampling(Session):
    sends_alerts = False

    def __init__(self, loader: Loader, fence: Fence) -> None:
        super().__init__(loader)
        self._fence = fence
        self.record = Record()
        self.rows: list[Row] = []
        self.is_complete = False

    @cached_property
    def files(self) -> Files:
        return self.resource(Files, lambda: FencedFiles(self.project.root, self._fence))

    def component_for(self, context: Context[Any]) -> Declaration:
        self._fence.inspect(context, context.settings)
        return context.node.component


class _Sampler(Component):
    """Fails once it has its rows, which stops the reader and rolls back whatever its query did."""

    inputs = Ports(Port("in"), more=True)

    async def run(self, context: Context[Any]) -> None:
        session, source = context.run.session, context.inputs["in"]
        assert isinstance(session, _Sampling)
        session.record = source.record
        while len(session.rows) <= MAX_ROWS and (batch := await source.batch()) is not None:
            session.rows += batch.rows()[:MAX_ROWS_FOR_A_RECORD]
        session.is_complete = True
        raise JobflowError("The preview has its rows.")


class _WithSampler(Registry):
    def load(self, name: str) -> type[Declaration]:
        return _Sampler if name == SAMPLER else super().load(name)


class _SamplingLoader(Loader):
    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self.registry = _WithSampler(project)


def _reader_alone(job: Job, node: Node) -> str:
    """Its other ports stay connected, since a reader fails on a bad row that has nowhere to go."""
    written, sampler = job.document.value, f"{node.id} {SAMPLER}"
    edges = []
    for number, port in enumerate(dict.fromkeys([node.component.outputs.resolve("0") or "", *node.outgoing])):
        name = node.outputs.get(port, Record()).name
        record = {"record": name} if name in job.spec.records else {}
        edges.append({"from": f"{node.id}:{port}", "to": f"{sampler}:{number}", **record})
    components = {node.id: written["components"][node.id] | {"phase": 0}, sampler: {"type": SAMPLER}}
    kept = {key: written[key] for key in KEPT_KEYS if key in written}
    return json.dumps(kept | {"kind": "graph", "components": components, "edges": edges})


async def _failure_of(run: Run) -> str | None:
    timer = asyncio.get_running_loop().call_later(MAX_SECONDS, run.abort, f"No rows came in {MAX_SECONDS} s.")
    result = await run.execute()
    timer.cancel()
    return result.failure and str(result.failure._replace(path=()))


def _sample(session: _Sampling, job: Job, parameters: Row, reads_file: bool) -> models.Preview:
    # A required parameter that the reader does not use must not keep it from running.
    unused = job.interface.parameters.keys() - job.references_given({})
    for name in unused:
        job.interface.parameters[name] = job.interface.parameters[name]._replace(required=False)
    for name, entry in job.interface.entries.items():
        job.interface.entries[name] = entry.model_copy(update={"required": False})
    asked = [
        name for name, each in job.interface.parameters.items() if each.required and each.default is None
    ]
    if not parameters.keys() >= set(asked):
        return models.Preview(fields=[], rows=[], has_more=False, error=None, parameters=asked)
    run = Run(session, RunRequest(job, parameters))
    binding.require_secrets(session, job, parameters)
    run.open()
    assert run.lock
    try:
        failure = asyncio.run(_failure_of(run))
    finally:
        run.lock.release()

    def shown(text: str) -> str:
        masked = session.masker.mask(text)
        return masked if len(masked) <= MAX_CHARACTERS else f"{masked[:MAX_CHARACTERS]}…"

    rows = [[_exact(to_json(row[name])) for name in session.record.fields] for row in session.rows[:MAX_ROWS]]
    return models.Preview(
        fields=typed_fields(session.record),
        rows=map_strings(rows, shown),
        has_more=len(session.rows) > MAX_ROWS,
        error=None if session.is_complete else failure,
        record=_proposal(session.record, session.rows) if session.is_complete and reads_file else None,
        parameters=asked,
    )


def _proposal(record: Record, rows: list[Row]) -> Row | None:
    """As `jobflow infer` proposes it."""
    if record.name or not rows:
        return None
    names = [field.name for field in record if field.type == STRING]
    texts = {name: {row[name].strip() for row in rows if row[name]} - {""} for name in names}
    return propose(record, texts)[0]


def _exact(value: Any) -> Any:
    """JavaScript would round a large whole number."""
    return str(value) if type(value) is int and abs(value) >= 2**53 else value


def preview_of(project: Project, job: Job, id: str, parameters: Row) -> models.Preview:
    node = component_of(job, id)
    if job.base or not can_preview(node):
        raise HttpError(
            422,
            f'"{id}" has no preview.',
            "Only a reader with no input has one, in a job with a file of its own.",
        )
    with tempfile.TemporaryDirectory(prefix="jobflow-preview-") as home:
        scratch = copy.copy(project)
        scratch.home = Path(home)
        alone = check_draft(scratch, job.name, _reader_alone(job, node), _SamplingLoader)
        if errors := [each for each in alone.problems() if each.severity == "error"]:
            raise HttpError(422, errors[0].message, errors[0].hint)
        with _Sampling(_SamplingLoader(scratch), _ProjectFence(project)) as session:
            return _sample(session, alone, parameters, isinstance(node.component, Reader))
