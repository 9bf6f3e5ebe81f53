"""A session in which components are replaced and watched as a case asks."""

import asyncio
import copy
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, cast

from jobflow.ctl.types import Row
from jobflow.errors import JobflowError
from jobflow.journal import status
from jobflow.model.declaration import Declaration
from jobflow.model.diagnostics import Diagnostic, InvalidJob
from jobflow.model.job import Edge
from jobflow.model.loader import Loader
from jobflow.model.settings import Settings
from jobflow.runtime.action import Action, Results
from jobflow.runtime.component import Component
from jobflow.runtime.context import Context
from jobflow.runtime.failures import StepFailed
from jobflow.runtime.observer import Observer
from jobflow.runtime.ports import Input, Item, Route
from jobflow.runtime.run import RunRequest
from jobflow.runtime.session import Session
from jobflow.runtime.step import Step
from jobflow.runtime.tokens import Token
from jobflow.storage import Files
from jobflow.testing.cases import Case
from jobflow.testing.fence import Fence, FencedFiles
from jobflow.testing.references import Address, References, Reply, watched_address
from jobflow.testing.scratch import Scratch


class Tap:
    """A further sink for an edge's tokens."""

    def __init__(self, *, keeps_rows: bool) -> None:
        self.count = 0
        self.rows: list[Row] = []
        self._keeps_rows = keeps_rows

    def put(self, item: Item) -> None:
        self.count += 1 if isinstance(item, Token) else len(item)
        if self._keeps_rows:
            self.rows += copy.deepcopy([item.row] if isinstance(item, Token) else item.rows())

    def close(self) -> None:
        pass


class _StandIn(Component):
    """Takes the place of a component that is not an action: reads all its input, then sends records."""

    def __init__(self, reply: Callable[[], Reply]) -> None:
        self._reply = reply

    async def run(self, context: Context[Any]) -> None:
        async def drain(port: Input) -> None:
            while await port.batch() is not None:
                pass

        if context.inputs:
            await context.for_each_input(drain)
        reply = self._reply()
        for port, rows in reply.records.items():
            await context.output(port).send_batch(copy.deepcopy(rows))
        if reply.answer.fail:
            raise JobflowError(reply.answer.fail)


def _results(reply: Reply, action: Action) -> Results:
    rows, message = copy.deepcopy(reply.results), reply.answer.fail
    if message is None:
        return rows
    error = JobflowError(message)
    return [
        StepFailed(
            message,
            result=action.failure_fields(error, message) | row,
            status=row.get("status", status.ERROR),
        )
        for row in rows
    ]


def _as_call(settings: Settings) -> Row:
    return settings.model_dump(by_alias=True, warnings=False)


class CaseSession(Session):
    sends_alerts = False
    delegates = False

    def __init__(self, loader: Loader, observer: Observer, case: Case, scratch: Scratch) -> None:
        super().__init__(loader, observer)
        self._spec = spec = case.spec
        self._scratch = scratch
        self.references = References(case, self.project.zone)
        self.fence = Fence(scratch.top, scratch.root, [*spec.allow, *spec.connections])
        self.taps = [Tap(keeps_rows=each.records is not None) for each in spec.expect.tokens]
        self.calls: defaultdict[str, list[Row]] = defaultdict(list)
        # For each id that was looked for in a job that ran: whether any such job had it.
        self.is_found: dict[Address, bool] = {}
        # Mistakes in what the case says about children that only the run could name.
        self.problems: list[Diagnostic] = []
        self._answered: Counter[str] = Counter()
        self._replies: dict[tuple[str, Declaration], list[Reply]] = {}

    @cached_property
    def files(self) -> Files:
        return self.resource(Files, lambda: FencedFiles(self.project.root, self.fence))

    def secret(self, name: str) -> str:
        value = self._spec.secrets.get(name, f"test-secret-{name}")
        self.masker.add(f"secret {name}", value)
        return value

    def admit(self, url: str) -> None:
        self.fence.require_inside(url)

    async def pause(self, seconds: float) -> None:
        await asyncio.sleep(seconds if self._spec.real_time else 0)

    def component_for(self, context: Context[Any]) -> Declaration:
        try:
            context.run.once(CaseSession, partial(self._enter_run, context))
            self._attach_taps(context)
            return self._substitute(context)
        except InvalidJob as error:
            self.problems += error.diagnostics
            raise

    def _enter_run(self, context: Context[Any]) -> None:
        """Check the case against this job too, since the check cannot know every child."""
        run = context.run
        self.fence.admit_connections(context)
        for _, address, check in self.references.addresses():
            *callers, id = step = address[: len(run.path) + 1]
            if tuple(callers) == run.path:
                self.is_found[step] = id in run.job.nodes or self.is_found.get(step, False)
                if step == address and id in run.job.nodes:
                    check(run.job.nodes[id])

    def _attach_taps(self, context: Context[Any]) -> None:
        run = context.run
        for index, expected in enumerate(self._spec.expect.tokens):
            *callers, id = watched_address(expected)
            if tuple(callers) == run.path and id in run.job.nodes:
                edges = run.once((Tap, index), partial(self.references.edges, index, run.job.nodes[id]))
                for edge in (edge for edge in edges if edge.source is context.node):
                    watched = edge if expected.to else _unconverted(edge)
                    context.outputs[edge.output].routes.append(Route(watched, self.taps[index], None))

    def _substitute(self, context: Context[Any]) -> Declaration:
        node, name = context.node, "/".join((*context.run.path, context.component))
        component, reply = cast(Component, node.component), None
        if not node.enabled:
            return component
        if name in self._spec.replace:
            if (name, component) not in self._replies:
                self._replies[name, component] = self.references.replies(name, node)
            reply = partial(self._next_reply, name, self._replies[name, component])
        if isinstance(component, Action):
            return self._watched(component, name, reply)
        self._note_call(name, lambda: _as_call(context.settings))
        if reply:
            return _StandIn(reply)
        self.fence.inspect(context, context.settings)
        if not self._spec.real_time and hasattr(component, "without_waits"):
            return cast(Component, component.without_waits())
        return component

    def _note_call(self, name: str, describe: Callable[[], Row]) -> None:
        if name in self._spec.expect.calls:
            self.calls[name].append(copy.deepcopy(describe()))

    def _next_reply(self, name: str, replies: list[Reply]) -> Reply:
        reply = replies[min(self._answered[name], len(replies) - 1)]
        self._answered[name] += 1
        self._scratch.write(reply.answer.files)
        return reply

    def _watched(self, action: Action, name: str, reply: Callable[[], Reply] | None) -> Action:
        """A copy of the action that keeps its mappings, retry and routing, and notes its calls."""
        watched = copy.copy(action)

        async def execute(step: Step[Any]) -> Results:
            self._note_call(name, partial(_describe_call, action, step))
            if reply:
                return _results(reply(), action)
            self.fence.inspect(step, step.settings)
            return await type(action).execute(watched, step)

        def child(step: Step[Any]) -> RunRequest | None:
            # A daemon's own process would know nothing of the case, and outlive its folder.
            request = action.child(step)
            return request and request._replace(is_daemon=False)

        vars(watched).update(execute=execute, child=child)
        if reply:
            vars(watched).update(detail=partial(Action.detail, watched), depends_on=lambda step: None)
        return watched


def _unconverted(edge: Edge) -> Edge:
    """The edge as its source port sees it."""
    plain = copy.copy(edge)
    plain.adapt = None
    return plain


def _describe_call(action: Action, step: Step[Any]) -> Row:
    call = _as_call(step.settings) | {"token": step.token.row}
    for name, row in step.mapped.items():
        call[name] = (call.get(name) or {}) | row
    try:
        request = action.child(step)
    except JobflowError:  # A replaced child need not exist.
        return call
    return call | {"parameters": dict(request.parameters)} if request else call
