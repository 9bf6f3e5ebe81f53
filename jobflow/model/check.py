"""What a component sees and can report while its job is being checked."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic

from jobflow import ctl
from jobflow.ctl.types import BOOLEAN, UNKNOWN, Record, Type
from jobflow.errors import JobflowError, did_you_mean
from jobflow.model.diagnostics import Diagnostic, Place, Severity
from jobflow.model.job import Code, Job, Node, Source
from jobflow.model.settings import SettingsT
from jobflow.model.tables import Lookup

if TYPE_CHECKING:
    from jobflow.model.builder import JobBuilder

Slots = Mapping[int, ctl.Slot]


class Check(Generic[SettingsT]):
    """Settings are named here as in job files. `settings` holds the parameter values known so far."""

    def __init__(self, builder: "JobBuilder", node: Node, settings: SettingsT) -> None:
        self._builder = builder
        self.node = node
        self.settings = settings
        self.job = builder.job
        self.project = builder.project
        self.interface = builder.job.interface
        # The record of each connected input port, in port order.
        self.inputs = node.inputs
        self.outputs = list(node.outgoing)
        # Required settings that are not written. A component removes those it gets in another way.
        self.missing: set[str] = set()
        # Settings whose values are not known until the run, or are wrong.
        self.unknown: set[str] = set()

    @property
    def input(self) -> Record | None:
        """The record of the first connected input."""
        return next(iter(self.inputs.values()), None)

    def declared(self, port: str) -> Record | None:
        """The record that the job asks of an output port, if it does."""
        return self._builder.wanted(self.node, port)

    def provide(self, port: str, record: Record) -> None:
        """Say what an output port sends. Its edges convert by name to any record they declare."""
        self.node.outputs[port] = record

    def survey(self, guess: Callable[[], Record]) -> Record:
        """A record that only the data can tell. Before a run it is `guess()`, which may be UNKNOWN.

        Each run asks the component's `survey` as it starts, and is checked again with the answer.
        """
        if self.node.id not in self.job.surveys:
            self.job.surveys[self.node.id] = guess()
        return self.job.surveys[self.node.id]

    def input_slots(self) -> dict[int, ctl.Slot]:
        """The numbered inputs, as `$in.N`."""
        numbers = {port: self.node.component.inputs.number(port) for port in self.inputs}
        return {number: ctl.Slot(self.inputs[port]) for port, number in numbers.items() if number is not None}

    def output_slot(self, port: str) -> ctl.Slot:
        """An output as `$out.N`: its declared record, or else whatever the code assigns."""
        declared = self.declared(port)
        return ctl.Slot(declared) if declared else ctl.Slot(Record(), open=True)

    def error(
        self, message: str, hint: str | None = None, *, setting: str | None = None, code: str = "bad-value"
    ) -> None:
        self.report(self._place(setting), code, message, hint, setting)

    def warning(
        self, message: str, hint: str | None = None, *, setting: str | None = None, code: str = "suspicious"
    ) -> None:
        self.report(self._place(setting), code, message, hint, setting, "warning")

    def _place(self, setting: str | None) -> Place:
        pointer = self.node.pointer
        return self.job.document.place((*pointer, setting) if setting else pointer, key=not setting)

    def report(
        self,
        place: Place,
        code: str,
        message: str,
        hint: str | None = None,
        setting: str | None = None,
        severity: Severity = "error",
    ) -> None:
        self.job.add(Diagnostic(place, code, message, hint, self.node.id, setting, severity))

    def source(self, setting: str) -> Source:
        """The text of a code setting, with the way to point into it."""
        return self.node.sources.get(setting) or Source("", lambda start, end: self._place(setting))

    def refer(self, name: str, setting: str, start: int = 0, end: int = 0) -> bool:
        """Note that code other than CTL uses `${name}` at these offsets. False, and reported, if unknown."""
        return self._builder.references.refer(
            name, lambda: self.source(setting).place(start, end), self.node.id, setting
        )

    def program(
        self, setting: str, inputs: Slots, outputs: Slots, entries: Sequence[str] = ("integer transform()",)
    ) -> Code:
        """Compile a CTL setting: bare statements, or a program that defines `entries`."""
        source = self.source(setting)
        program = ctl.compile_program(source.text, self._scope(inputs, outputs), entries)
        return self._keep(setting, source, program, frozenset(n for n in outputs if outputs[n].open))

    def expression(
        self, setting: str, inputs: Slots, result: Type = BOOLEAN, source: Source | None = None
    ) -> Code:
        """Compile a bare CTL expression. Its function is "evaluate"."""
        source = source or self.source(setting)
        return self._keep(
            setting, source, ctl.compile_expression(source.text, self._scope(inputs, {}), result)
        )

    def _scope(self, inputs: Slots, outputs: Slots) -> ctl.Scope:
        interface = self.interface
        return ctl.Scope(
            inputs,
            outputs,
            interface.dictionary,
            interface.parameter_types,
            interface.records,
            lambda name: self.project.read_code(self.project.resolve(self._builder.references.fill(name))),
            {name: (each.record, each.arguments) for name, each in self.job.lookups.items()},
            {name: Type(each.type) for name, each in self.job.spec.sequences.items()},
        )

    def _keep(
        self, setting: str, source: Source, program: ctl.Program, open_outputs: frozenset[int] = frozenset()
    ) -> Code:
        found: dict[Severity, list[ctl.Problem]] = {"error": program.problems, "warning": program.warnings}
        for severity, problems in found.items():
            for problem in problems:
                place = source.place(problem.start, problem.end)
                self.report(place, problem.code, problem.message, problem.hint, setting, severity)
        self.job.references |= program.parameters
        self.node.lookups |= program.lookups
        code = Code(setting, program, source, open_outputs)
        self.node.codes.append(code)
        return code

    def lookup(self, setting: str, name: str) -> Lookup | None:
        """The lookup table that a setting names. It is filled before this component's phase starts."""
        if name not in self.job.lookups:
            hint = did_you_mean(name or "", self.job.lookups) or 'Declare it under "lookups".'
            self.error(f'There is no lookup table "{name}".', hint, setting=setting, code="unknown-lookup")
            return None
        self.node.lookups.add(name)
        return None if self.job.lookups[name].record is UNKNOWN else self.job.lookups[name]

    def inline_child(self, setting: str, entries: Mapping[str, Any]) -> Job:
        """Check a job that is written in a setting. It has the dictionary `entries` without declaring them."""
        self.node.child = self._builder.inline_child(self.node, setting, entries)
        return self.node.child

    def subgraph(self) -> Job | None:
        """Check the job that this component embeds, for this use. None if it cannot be known or read."""
        try:
            child = self._builder.subgraph(self.node)
        except JobflowError as error:
            setting = "jobURL" if "jobURL" in self.node.written else None
            self.error(error.message, error.hint, setting=setting, code="missing-job")
            return None
        self.node.child = child if child and child.is_readable else None
        return self.node.child

    def child(self, setting: str, url: str) -> Job | None:
        """Check the job that a setting names along with this one. None if it cannot be known or read."""
        if setting in self.unknown:
            return None
        try:
            child = self._builder.child(url)
        except JobflowError as error:
            self.error(error.message, error.hint, setting=setting, code="missing-job")
            return None
        self.node.child = child if child.is_readable else None
        return self.node.child
