"""What a component works with during one run."""

from collections.abc import Awaitable, Callable, Coroutine
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar

from jobflow.ctl.types import Record, Row
from jobflow.journal import status
from jobflow.model.job import Code, Node
from jobflow.model.settings import SettingsT
from jobflow.runtime.effects import Effects
from jobflow.runtime.failures import ComponentFailed, Frame, Halt
from jobflow.runtime.fingerprints import definition_of
from jobflow.runtime.ports import Input, Output
from jobflow.runtime.programs import RunningProgram
from jobflow.runtime.services import Services
from jobflow.runtime.step import Outcome, Step
from jobflow.runtime.tokens import Group, Lineage, Token, digest

if TYPE_CHECKING:
    from jobflow.runtime.flow import Flow

T = TypeVar("T")

_NOWHERE = Record()


class Context(Services, Generic[SettingsT]):
    """`inputs` and `outputs` hold the connected ports by name, in port order."""

    def __init__(self, flow: "Flow", node: Node, settings: SettingsT) -> None:
        self.flow = flow
        self.run = flow.owner
        self.node = node
        self.component = node.id
        self.settings = settings
        self.frame = Frame(self.run.job.name, node.id, node.type)
        self.is_graph = self.run.job.kind == "graph"
        self.inputs: dict[str, Input] = {port: flow.inputs[node.id, port] for port in node.incoming}
        origin = None if self.is_graph else self._origin_of_batches
        self.outputs = {
            port: Output(node.outputs[port], [flow.routes[edge] for edge in edges], origin)
            for port, edges in node.outgoing.items()
        }
        # The step that the component's own work belongs to, if it touches the outside world.
        self.step: Step[Any] | None = flow.phase_step
        self._programs: list[RunningProgram] = []
        self._consumed = None if self.is_graph or not self.inputs else Group()
        for port in self.inputs.values():
            port.consumed = self._consumed

    @property
    def input(self) -> Input | None:
        """The first connected input."""
        return next(iter(self.inputs.values()), None)

    def output(self, port: str) -> Output:
        """An output by name. One that is not connected is false, and drops what it is sent."""
        return self.outputs[port] if port in self.outputs else Output(_NOWHERE, [], None)

    @cached_property
    def origin(self) -> Token:
        """The parent of tokens that come from no other token."""
        return Token(digest(self.component.encode()), {}, Lineage(), b"")

    def _origin_of_batches(self) -> Token:
        if self._consumed is None:
            return self.origin
        joined = self._consumed.token()
        return Token(self.origin.id, {}, joined.lineage, joined.parents)

    @property
    def effects(self) -> Effects:
        """Files and transactions that take effect when the step succeeds."""
        assert self.step, "Only a component that sets touches_outside has effects in a jobflow."
        return self.step.effects

    def warn(self, message: str) -> None:
        """Report something without failing. The run ends with the warning."""
        self.log(message, "warn")
        (self.step.pass_on_warning if self.step else self.run.add_warning)(f"{self.frame}: {message}")

    def report(self, message: str | None = None, records: int | None = None) -> None:
        """Say what was done, and add to the number of records loaded, for the file audit."""
        if self.step:
            self.step.report(message, records)

    def start(self, code: Code) -> RunningProgram:
        self._programs.append(program := RunningProgram(self, code))
        return program

    def finish_programs(self) -> None:
        while self._programs:
            self._programs.pop(0).finish()

    async def compute(self, function: Callable[..., T], *arguments: Any) -> T:
        """Call a blocking function in a thread."""
        return await self.run.session.threads.call(partial(function, *arguments))

    async def for_each_token(self, handle: Callable[[Token], Awaitable[object]], at_once: int = 1) -> None:
        """Handle each token of the first input, or one empty token if no edge comes in."""
        port = self.input
        if port is None:
            await handle(self.origin)
        elif at_once == 1:
            while token := await port.token():
                await handle(token)
        else:
            await self.concurrently(port.token, handle, at_once)

    async def for_each_input(self, read: Callable[[Input], Awaitable[None]]) -> None:
        """Read all inputs at once."""
        ports = iter(self.inputs.values())

        async def take() -> Input | None:
            return next(ports, None)

        await self.concurrently(take, read, len(self.inputs))

    def holding(self) -> Input:
        """A queue for tokens that must wait: `put` them all, then read them. Many go to disk."""
        return Input(
            self.input.record if self.input else _NOWHERE,
            self.flow.turns,
            0,
            self.project.home,
            may_spill=True,
        )

    async def concurrently(
        self, take: Callable[[], Awaitable[T | None]], handle: Callable[[T], Awaitable[object]], at_once: int
    ) -> None:
        """Handle what `take` gives until that is None, up to `at_once` at a time."""
        turns = self.flow.turns
        all_done = turns.waiter()
        workers, idle = 1, 1

        async def work() -> None:
            nonlocal workers, idle
            while (item := await take()) is not None:
                if idle == 1 and workers < at_once:
                    workers += 1
                    turns.spawn(self.attributing(work()))
                else:
                    idle -= 1
                await handle(item)
                idle += 1
            workers, idle = workers - 1, idle - 1
            if not workers:
                turns.wake(all_done)

        turns.spawn(self.attributing(work()))
        await turns.park(all_done)

    def new_step(self, token: Token, input: Row | None = None, *, compared: bool = True) -> Step[SettingsT]:
        """A step to pass to `perform`. If `compared`, a resume redoes it when the settings or `input` differ."""
        phase = self.flow.phase_step
        step = Step(self.run, self.frame, token, self.settings, phase.effects if phase else None)
        step.require_secrets(input)
        step.input = self.run.session.codec.encode(input or {})
        if compared:
            step.fingerprint = digest(self.definition + step.input.encode())
        return step

    @cached_property
    def definition(self) -> bytes:
        return definition_of(self.run, self.node, self.settings)

    async def perform(
        self, step: Step[SettingsT], work: Callable[[Step[SettingsT]], Awaitable[list[Row]]]
    ) -> Outcome | None:
        """Do recorded work, or replay it. Whatever a jobflow waits for, or that can vary, must be such work.

        None means that this is a dry run and the work is still to do: go on to the next token.
        """
        return await step.perform(work, self.flow.turns, self.flow.epoch)

    async def halt_when_drained(self, message: str, hint: str | None = None) -> NoReturn:
        """Fail the job once the rest of the phase can go no further, unless that fails it first."""
        for port in self.inputs.values():
            port.abandon()
        turns = self.flow.turns
        turns.hopeful.append(waiter := turns.waiter())
        await turns.park(waiter)
        raise Halt(message, hint)

    def last_reader_after(self, port: str) -> str | None:
        """Of the components that an output leads to, the last one that took a token."""
        edges = [edge for edge in self.node.downstream(port) if edge.target is not self.node]
        last = max(
            edges, key=lambda edge: self.flow.inputs[edge.target.id, edge.input].last_read_at, default=None
        )
        return last.target.id if last else None

    async def attributing(self, work: Coroutine[Any, Any, None]) -> None:
        """Do work of this component, and name the component in any error."""
        try:
            await work
        except Exception as error:
            self.run.states[self.component].status = status.ERROR
            if isinstance(error, Halt):
                self.flow.blame(error.token)
                if self.flow.graph:
                    self.flow.graph.blame(self.node, error)
            raise ComponentFailed(self.frame, error) from error
