"""Builds one job from its JSON, collecting every problem on the way."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from jobflow.ctl.types import STRING, UNKNOWN, Record
from jobflow.errors import JobflowError, did_you_mean
from jobflow.model import inference, tables, templates, wiring
from jobflow.model.check import Check
from jobflow.model.control_files import read_control_file
from jobflow.model.declaration import Declaration, Ports
from jobflow.model.diagnostics import Diagnostic, Place, TooManyErrors
from jobflow.model.document import Pointer
from jobflow.model.entry_settings import entry_mistakes
from jobflow.model.interface import BUILT_IN_PARAMETERS, NotYetKnown, Parameters
from jobflow.model.job import Edge, Job, Node, Source
from jobflow.model.jobfile import EdgeSpec, NodeSpec
from jobflow.model.salvage import Outline
from jobflow.model.settings import CODE_ROLES, Mistake, settings_of, validate
from jobflow.model.subgraphs import Subgraphs

if TYPE_CHECKING:
    from jobflow.model.loader import Loader


class _AnyPorts(Ports):
    def resolve(self, text: str) -> str:
        return text


class _UnknownType(Declaration):
    """Stands in for a type that could not be loaded, so that the rest of the job is still checked."""

    inputs = outputs = _AnyPorts()


def _describe_fault(node: Node, error: Exception) -> tuple[str, str]:
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    message = f"The check of {node.type} broke down: {type(error).__name__}: {error}"
    return message, f"This is a fault in the component, at line {frame.lineno} of {frame.filename}."


class JobBuilder:
    def __init__(self, loader: "Loader", job: Job, base: Pointer, given: Mapping[str, Any]) -> None:
        self._loader = loader
        self._base = base
        self.project = loader.project
        self.job = job
        accepted = job.interface.accept_parameters(given, complete=False)
        self._parameters = Parameters(job.interface, accepted, self._outside_value)
        self._wanted: inference.Wanted = {}
        self._subgraphs = Subgraphs(loader, job, self._parameters)
        job.given = given

    def _outside_value(self, name: str) -> str:
        if name == "PROJECT_DIR":
            return str(self.project.root)
        raise NotYetKnown(name)

    def build(self, outline: Outline) -> None:
        job = self.job
        self._check_declarations()
        job.references.clear()
        for name in job.spec.lookups:
            self._check_lookup(name)
        for id, raw in job.spec.components.items():
            pointer = (*self._base, "components", id)
            if not re.fullmatch(r"[^:/>\x00-\x1f]+", id):
                job.report(pointer, "bad-value", 'An id cannot be empty, or hold ":", "/" or ">".', key=True)
            job.nodes[id] = self._node(id, raw, pointer)
        edges: dict[Pointer, EdgeSpec] = {
            (*self._base, "edges", n): edge for n, edge in outline.edges.items()
        }
        cut_off = wiring.connect(job, edges) | outline.cut_off
        ordered = wiring.in_flow_order(job)
        judges = [node for node in ordered if node.enabled and node.component.judges_text]
        texts = dict(each for node in judges for each in self._ask_for_text(node))
        self._wanted = inference.spread_declarations(ordered, self._subgraphs.asked_of) | texts
        if job.boundary and job.boundary.is_probe:
            entrance = job.boundary_node("input")
            asked = self._wanted.items() if entrance else ()
            job.boundary.asked.update(
                {port: each for (id, port), each in asked if job.nodes.get(id) is entrance}
            )
            return
        for node in ordered:
            inference.type_inputs(job, node)
            self._check_node(node, is_cut_off=node.id in cut_off)
        for edge in job.edges:
            inference.fit_edge(job, edge)
        for node in sorted(ordered, key=lambda node: node.phase):
            job.phases.setdefault(node.phase, []).append(node)
        for node in job.every_node.values():
            self._report(node, list(entry_mistakes(job, node)))
        self._check_next()
        if job.spec.triggers or job.spec.expect_by is not None:
            from jobflow.model.trigger_check import check_plan

            job.plan = check_plan(job, self.project)

    def _ask_for_text(self, node: Node) -> Iterator[tuple[tuple[str, str], Record]]:
        """The outputs of readers that leave a control file's fields as text for it, each with that record."""
        controls = self.job.interface.control_files
        edges = [edge for edges in node.incoming.values() for edge in edges]
        self._find_control_file(node, edges)
        for edge in (edge for edge in edges if edge.source.component.needs_record):
            control = controls.get(edge.declared.name or "") if edge.declared else node.control
            if control:
                node.typed_input, edge.declared = edge.declared, None
                yield (edge.source.id, edge.output), control.text_record()

    def _find_control_file(self, node: Node, edges: list[Edge]) -> None:
        """The one that it names, or else that of a record on its edges."""
        controls = self.job.interface.control_files
        names = (edge.declared.name for edge in (*edges, *node.outgoing.get("out", ())) if edge.declared)
        node.control = next((controls[name] for name in names if name in controls), None)
        try:
            if url := templates.fill(node.written.get("controlFile"), self._parameters.__getitem__):
                node.control = read_control_file(self.project, str(url))
        except NotYetKnown:
            pass
        except JobflowError as error:
            self._report(node, [Mistake(("controlFile",), "bad-value", error.message, error.hint)])

    def wanted(self, node: Node, port: str) -> Record | None:
        edges = node.outgoing.get(port, ())
        returning = (edge.target.inputs.get(edge.input) for edge in edges if edge.closes_cycle)
        return self._wanted.get((node.id, port)) or next(returning, None)

    def fill(self, text: str) -> str:
        """Put parameters into the name of a file that the check itself must read."""
        try:
            return str(templates.fill(text, self._parameters.__getitem__))
        except NotYetKnown as unknown:
            raise JobflowError(f'"{text}" is read before the run, so "{unknown}" needs a default.') from None

    def child(self, url: str) -> Job:
        child = self._loader.read(self.project.resolve(url))
        self.job.children.append(child)
        return child

    def subgraph(self, node: Node) -> Job | None:
        return self._subgraphs.check(node, self._wanted)

    def inline_child(self, node: Node, setting: str, entries: Mapping[str, Any]) -> Job:
        known = {
            name: self._parameters[name] for name in self.job.interface.parameters if self._is_known(name)
        }
        child = self._loader.inline(self.job, node, setting, entries, known)
        self.job.children.append(child)
        self.job.references |= child.references & set(child.inherited)
        return child

    def refer(
        self, name: str, place: Callable[[], Place], component: str | None = None, setting: str | None = None
    ) -> bool:
        known = self.job.interface.parameter_types
        if name in known or name.startswith(templates.SECRET_PREFIX):
            self.job.references.add(name)
            return True
        hint = (
            did_you_mean(name, known) or f'Declare it under "parameters", or write $${{{name}}} for the text.'
        )
        message = f'There is no parameter "{name}".'
        self.job.add(Diagnostic(place(), "unknown-parameter", message, hint, component, setting))
        return False

    def _refer_within(self, value: Any, base: Pointer, *subject: str) -> list[str]:
        names = []
        for pointer, match in templates.references(value, base):
            place = self._later(self.job.document.place_within, pointer, *match.span())
            if self.refer(match["name"], place, *subject):
                names.append(match["name"])
        return names

    @staticmethod
    def _later(find: Callable[..., Place], *arguments: Any) -> Callable[[], Place]:
        return lambda: find(*arguments)

    def _check_declarations(self) -> None:
        interface = self.job.interface
        for name, parameter in interface.parameters.items():
            place = self._later(interface.place, ("parameters", name, "default"))
            if name in BUILT_IN_PARAMETERS:
                message = f'"{name}" is a built-in parameter.'
                self.job.add(Diagnostic(place(), "bad-value", message, "Choose another name."))
            if parameter.secure and parameter.type != STRING:
                message = f'"{name}" is secure, so it must be a string: only text can be masked.'
                self.job.add(Diagnostic(place(), "bad-value", message))
            for _, match in templates.references(parameter.default):
                self.refer(match["name"], place)
            try:
                self._parameters[name]
            except NotYetKnown:
                pass
            except JobflowError as error:
                self.job.add(Diagnostic(place(), "bad-value", error.message, error.hint))

    def _check_next(self) -> None:
        for index, following in enumerate(self.job.spec.next):
            pointer = (*self._base, "next", index)
            self._refer_within(following.parameters, (*pointer, "parameters"))
            try:
                self.child(self.fill(following.job)).interface.accept_parameters(
                    dict.fromkeys(following.parameters), complete=False
                )
            except JobflowError as error:
                self.job.report(pointer, "missing-job", error.message, error.hint)

    def _check_lookup(self, name: str) -> None:
        spec, pointer = self.job.spec.lookups[name], (*self._base, "lookups", name)

        def read_source(record: Record) -> Node | None:
            if spec.source is None:
                return None
            node = self._node(tables.source_id(name), spec.source, (*pointer, "source"))
            node.outgoing["out"] = []
            self._wanted[node.id, "out"] = record
            self._check_node(node, is_cut_off=False)
            if node.outputs["out"] is not UNKNOWN and node.outputs["out"] != record:
                message = f"A {node.type} cannot fill a table of {spec.record}."
                self.job.report(node.pointer, "type-mismatch", message, "Use a reader.", key=True)
            return node

        self.job.lookups[name] = tables.check_lookup(self.job, pointer, spec, self.project.zone, read_source)

    def _node(self, id: str, raw: dict[str, Any], pointer: Pointer) -> Node:
        common = settings_of(NodeSpec)
        spec, mistakes = validate(NodeSpec, {key: raw[key] for key in common if key in raw})
        declaration: type[Declaration] = _UnknownType
        if spec.type is not None:
            try:
                declaration = self._loader.registry.load(spec.type)
            except JobflowError as error:
                if spec.enabled:
                    mistakes.append(Mistake(("type",), "unknown-type", error.message, error.hint))
        self.job.every_node[id] = node = Node(id, spec, declaration(), pointer)
        self._report(node, mistakes)
        if node.enabled:
            node.written = {key: value for key, value in raw.items() if key not in common}
        return node

    def _report(self, node: Node, mistakes: list[Mistake]) -> None:
        for pointer, code, message, hint in mistakes:
            place = self.job.document.place(
                node.pointer + pointer, key=code == "unknown-setting" or not pointer
            )
            setting = str(pointer[0]) if code == "bad-value" and pointer else None
            self.job.add(Diagnostic(place, code, message, hint, node.id, setting))

    def _check_node(self, node: Node, *, is_cut_off: bool) -> None:
        is_checkable = node.enabled and not isinstance(node.component, _UnknownType)
        if is_checkable:
            if not is_cut_off:
                self._check_ports(node)
            elif node.component.inputs.by_name:
                node.inputs.setdefault(next(iter(node.component.inputs.by_name)), UNKNOWN)
            is_checkable = self._check_component(node)
        first_input = next(iter(node.inputs.values()), None)
        for port in node.outgoing:
            if node.enabled:
                passed = (first_input or Record()) if is_checkable else UNKNOWN
            elif node.component.outputs.number(port) == 0:
                passed = first_input or self.wanted(node, port) or Record()
            else:
                passed = self.wanted(node, port) or UNKNOWN
            node.outputs.setdefault(port, passed)

    def _check_ports(self, node: Node) -> None:
        for side, ports, connected in (
            ("input", node.component.inputs, node.incoming),
            ("output", node.component.outputs, node.outgoing),
        ):
            for port in ports:
                if port.required and port.name not in connected:
                    message = f'Nothing is connected to its {side} port "{port.name}".'
                    hint = f'Add an edge {"to" if side == "input" else "from"} "{node.id}:{port.name}".'
                    self._report(node, [Mistake((), "open-port", message, hint)])
                    if side == "input":
                        node.inputs[port.name] = UNKNOWN

    def _check_component(self, node: Node) -> bool:
        problems_before = len(self.job.diagnostics)
        unknown = self._read_settings(node)
        settings, mistakes = node.fill(self._value_or_reference)
        node.checked = settings
        check = Check(self, node, settings)
        check.missing = {
            str(each.pointer[0]) for each in mistakes if each.code == "missing" and not each.pointer[1:]
        }
        check.unknown = unknown | {str(each.pointer[0]) for each in mistakes}
        excused = check.missing | unknown
        self._report(
            node, [m for m in mistakes if m.pointer[0] not in excused or m.code == "unknown-setting"]
        )
        self._check_connections(check)
        misspelt = {each.meant for each in mistakes if each.meant and not each.pointer[1:]} - set(
            node.written
        )
        first_own, is_complete = len(self.job.diagnostics), True
        try:
            node.component.check(check)
        except JobflowError as error:
            check.error(error.message, error.hint)
            is_complete = False
        except TooManyErrors:
            raise
        except Exception as error:
            # A component may trip over a setting that is missing or wrong, which is reported anyway.
            if len(self.job.diagnostics) == problems_before and not check.missing:
                check.error(*_describe_fault(node, error), code="component-fault")
            is_complete = False
        if absent := misspelt | check.missing | (unknown - set(node.written)):
            # What the component made of a setting that is not there says nothing about the job.
            found = self.job.diagnostics[first_own:]
            self.job.diagnostics[first_own:] = [each for each in found if each.setting not in absent]
            node.outputs.clear()
            is_complete = False
        missing = sorted(check.missing - unknown - misspelt)
        self._report(node, [Mistake((), "missing", f'The setting "{name}" is required.') for name in missing])
        return is_complete

    def _value_or_reference(self, name: str) -> Any:
        return self._parameters[name] if self._is_known(name) else f"${{{name}}}"

    def _is_known(self, name: str) -> bool:
        try:
            self._parameters[name]
        except (NotYetKnown, JobflowError):
            return False
        return True

    def _read_settings(self, node: Node) -> set[str]:
        """Load code and note references. Gives the settings whose values cannot be known."""
        fields = settings_of(node.component.Settings)
        unknown = set()
        for name, value in list(node.written.items()):
            pointer = (*node.pointer, name)
            if name in fields and fields[name].role in CODE_ROLES:
                try:
                    node.sources[name] = self._source(pointer, value)
                    node.written[name] = node.sources[name].text
                except JobflowError as error:
                    self._report(node, [Mistake((name,), "bad-value", error.message, error.hint)])
                    del node.written[name]
                    unknown.add(name)
                continue
            if name in fields and fields[name].role == "inline":
                continue
            node.parameters += tuple(self._refer_within(value, pointer, node.id, name))
            if not all(self._is_known(match["name"]) for _, match in templates.references(value)):
                unknown.add(name)
            for _, match in templates.references(value, pattern=templates.IN_SETTING):
                if match["name"].startswith(templates.ENTRY_PREFIX):
                    node.entries[match["name"].removeprefix(templates.ENTRY_PREFIX)] = name
                    unknown.add(name)
        return unknown

    def _source(self, pointer: Pointer, value: Any) -> Source:
        document = self.job.document
        if isinstance(value, str):
            return Source(value, lambda start, end: document.place_within(pointer, start, end))
        if isinstance(value, list) and all(isinstance(line, str) for line in value):

            def place(start: int, end: int) -> Place:
                for index, line in enumerate(value):
                    if start <= len(line):
                        return document.place_within((*pointer, index), start, end)
                    start, end = start - len(line) - 1, end - len(line) - 1
                return document.place(pointer)

            return Source("\n".join(value), place)
        if isinstance(value, dict) and list(value) == ["file"] and isinstance(value["file"], str):
            path = self.project.resolve(self.fill(value["file"]))
            name = self.project.name_of(path)
            text = self.project.read_code(path).replace("\r\n", "\n")
            return Source(text, lambda start, end: Place.at(name, text, start, end))
        raise JobflowError('Code is a string, a list of lines, or {"file": "path"}.')

    def _check_connections(self, check: Check[Any]) -> None:
        connections = self.job.interface.connections
        for name, setting in settings_of(check.node.component.Settings).items():
            value = getattr(check.settings, setting.attribute)
            if setting.role != "connection" or value is None or name in check.unknown:
                continue
            if value not in connections:
                hint = did_you_mean(value, connections) or 'Declare it under "connections".'
                check.error(
                    f'There is no connection "{value}".', hint, setting=name, code="unknown-connection"
                )
                continue
            for _, match in templates.references(connections[value]):
                self.refer(match["name"], self._later(self.job.interface.place, ("connections", value)))
