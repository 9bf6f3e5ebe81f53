"""A checked job: its components, the typed edges between them, and what it takes and gives."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from jobflow.ctl import Program
from jobflow.ctl.conversion import deep_copy
from jobflow.ctl.types import Record, Row
from jobflow.errors import JobflowError
from jobflow.model import templates
from jobflow.model.control_files import ControlFile
from jobflow.model.declaration import Declaration
from jobflow.model.diagnostics import MAX_ERRORS, Diagnostic, Place, TooManyErrors
from jobflow.model.document import Document, Pointer
from jobflow.model.interface import Interface
from jobflow.model.jobfile import JobFile, NodeSpec
from jobflow.model.settings import CODE_ROLES, Mistake, Settings, settings_of, validate
from jobflow.model.tables import Lookup

if TYPE_CHECKING:
    from jobflow.model.triggers import Plan


class Source(NamedTuple):
    """The text of a code setting, and the way from offsets in it back to the file that holds it."""

    text: str
    place: Callable[[int, int], Place]


class Code(NamedTuple):
    """A compiled CTL setting."""

    setting: str
    program: Program
    source: Source
    # The outputs whose fields are whatever it assigns.
    open_outputs: frozenset[int] = frozenset()


class Boundary(NamedTuple):
    """What one use of a subgraph means for it, by the names of the ports inside."""

    given: dict[str, Record]
    wanted: dict[str, Record]
    # Where the wanted record is declared on the caller's very edge.
    declared: set[str]
    # Filled in by the build: what the subgraph asks of its inputs. A probe stops there.
    asked: dict[str, Record]
    is_probe: bool


class Edge:
    def __init__(self, source: "Node", output: str, target: "Node", input: str, pointer: Pointer) -> None:
        self.source, self.output = source, output
        self.target, self.input = target, input
        self.pointer = pointer
        self.name = f"{source.id}:{output}>{target.id}:{input}"
        port = target.component.inputs.by_name.get(input)
        self.closes_cycle = bool(port and port.closes_cycle)
        self.declared: Record | None = None
        # What the source port gives, and the conversion, if any, to what the target port takes.
        self.record = Record()
        self.adapt: Callable[[Row], Row] | None = None


class Node:
    """One component of a job."""

    def __init__(self, id: str, spec: NodeSpec, component: Declaration, pointer: Pointer) -> None:
        self.id = id
        self.type = spec.type
        self.phase = spec.phase
        self.enabled = spec.enabled
        self.description = spec.description
        self.component = component
        self.pointer = pointer
        # The settings as written, but for code, which is here as text.
        self.written: dict[str, Any] = {}
        self.sources: dict[str, Source] = {}
        self.codes: list[Code] = []
        # The lookup tables that it uses.
        self.lookups: set[str] = set()
        # The parameters that settings other than code refer to.
        self.parameters: tuple[str, ...] = ()
        # The dictionary entries that they refer to, each with a setting that does.
        self.entries: dict[str, str] = {}
        self.incoming: dict[str, list[Edge]] = {}
        self.outgoing: dict[str, list[Edge]] = {}
        self.inputs: dict[str, Record] = {}
        self.outputs: dict[str, Record] = {}
        # The job that a setting names, if the check could tell which.
        self.child: Job | None = None
        # If it judges text: its control file, and the record that its input would otherwise have had.
        self.control: ControlFile | None = None
        self.typed_input: Record | None = None
        # What its latest run's fingerprint was made from, and that fingerprint.
        self.last_definition: tuple[dict[str, Any], bytes] | None = None
        # The settings as far as the check knew them.
        self.checked: Settings | None = None
        self._resolved: tuple[dict[str, Any], Settings] | None = None

    def downstream(self, port: str) -> list[Edge]:
        """Every edge that a token can reach from an output, short of coming back here."""
        found = dict.fromkeys(self.outgoing.get(port, ()))
        pending = list(found)
        while pending:
            target = pending.pop().target
            for edges in target.outgoing.values() if target is not self else ():
                pending += [edge for edge in edges if edge not in found]
                found |= dict.fromkeys(edges)
        return list(found)

    def fill(self, lookup: templates.Lookup) -> tuple[Settings, list[Mistake]]:
        """The settings with parameters put in. One that is only a null parameter counts as left out."""
        fields = settings_of(self.component.Settings)
        raw = {}
        for name, value in self.written.items():
            is_code = name in fields and fields[name].role in (*CODE_ROLES, "inline")
            filled = value if is_code else templates.fill(value, lookup, templates.IN_SETTING)
            if filled is not None or value is None:
                raw[name] = filled
        return validate(self.component.Settings, raw)

    def resolve(self, parameters: Mapping[str, Any], dictionary: Row) -> Settings:
        """The settings for one run. Runs with equal parameters share them."""
        values = {name: parameters[name] for name in self.parameters}
        for name, setting in self.entries.items():
            if dictionary.get(name) is None:
                hint = (
                    "Give it a default, pass it in, or set it in an earlier phase. "
                    "A persistent entry starts with what the last successful run left in it, even null."
                )
                raise JobflowError(f'Setting "{setting}": The dictionary entry "{name}" is null.', hint)
            values[templates.ENTRY_PREFIX + name] = deep_copy(dictionary[name])
        if self._resolved is None or self._resolved[0] != values:
            settings, mistakes = self.fill(values.__getitem__)
            for mistake in mistakes:
                # The check has seen to it that an input mapping supplies what was never written.
                if mistake.pointer[0] in self.written:
                    raise JobflowError(f'Setting "{mistake.pointer[0]}": {mistake.message}', mistake.hint)
            self._resolved = values, settings
        return self._resolved[1]


class Job:
    def __init__(self, path: Path, document: Document, spec: JobFile, interface: Interface) -> None:
        self.path = path
        self.name = document.name
        # For a job written inside a component: where, and the parameters that it shares with the outer job.
        self.base: Pointer = ()
        self.inherited: tuple[str, ...] = ()
        # Set if this is one use of a subgraph.
        self.boundary: Boundary | None = None
        # The parameters that it was checked with.
        self.given: Mapping[str, Any] = {}
        self.document = document
        self.spec = spec
        self.kind = spec.kind
        # False if its JSON is broken, so that nothing can be said about its interface.
        self.is_readable = True
        self.interface = interface
        self.nodes: dict[str, Node] = {}
        self.edges: list[Edge] = []
        self.lookups: dict[str, Lookup] = {}
        # The components, and the readers that fill lookup tables.
        self.every_node: dict[str, Node] = {}
        # In ascending order; within a phase, sources come before their targets.
        self.phases: dict[int, list[Node]] = {}
        # The jobs that it names statically.
        self.children: list[Job] = []
        # Every parameter and secret that it refers to.
        self.references: set[str] = set()
        # The components whose records come from the data, with the record that this check went by.
        self.surveys: dict[str, Record] = {}
        # Its triggers and deadline, if it has any.
        self.plan: Plan | None = None
        self.diagnostics: list[Diagnostic] = []
        # The codes of diagnostics that would only be consequences of an error already reported.
        self.muted: set[str] = set()
        self.error_count = 0

    def add(self, *diagnostics: Diagnostic) -> None:
        for diagnostic in diagnostics:
            if diagnostic.code not in self.muted:
                self.diagnostics.append(diagnostic)
            self.error_count += diagnostic.severity == "error"
            if self.error_count >= MAX_ERRORS:
                raise TooManyErrors

    def report(
        self, pointer: Pointer, code: str, message: str, hint: str | None = None, *, key: bool = False
    ) -> None:
        self.add(Diagnostic(self.document.place(pointer, key=key), code, message, hint))

    def report_mistakes(self, node: Node, mistakes: list[Mistake]) -> None:
        for pointer, code, message, hint in mistakes:
            place = self.document.place(node.pointer + pointer, key=code == "unknown-setting" or not pointer)
            setting = str(pointer[0]) if code == "bad-value" and pointer else None
            self.add(Diagnostic(place, code, message, hint, node.id, setting))

    def boundary_node(self, side: str) -> Node | None:
        found = (node for node in self.nodes.values() if node.enabled and node.component.boundary == side)
        return next(found, None)

    def references_given(self, given: Mapping[str, Any]) -> set[str]:
        """`references`, and what the defaults in force among them refer to in turn."""
        found = set(self.references)
        pending = list(found)
        while pending:
            name = pending.pop()
            if name not in given and (parameter := self.interface.parameters.get(name)):
                names = {match["name"] for _, match in templates.references(parameter.default)}
                pending += names - found
                found |= names
        return found

    def family(self) -> list["Job"]:
        """This job and every job that it names statically, at any depth, each once."""
        found = {id(self): self}
        pending = [self]
        while pending:
            for child in pending.pop().children:
                if id(child) not in found:
                    found[id(child)] = child
                    pending.append(child)
        return list(found.values())

    def problems(self) -> list[Diagnostic]:
        """The diagnostics of the whole family, in the order of their places."""
        every = (sorted(job.diagnostics, key=lambda each: each.place) for job in self.family())
        return list(dict.fromkeys(each for diagnostics in every for each in diagnostics))
