"""Checks one component of a job: its type, its ports and its settings, and then by its own `check`."""

from functools import partial
from typing import TYPE_CHECKING, Any

from jobflow.ctl.types import UNKNOWN, Record
from jobflow.errors import JobflowError, did_you_mean
from jobflow.model import templates
from jobflow.model.check import Check
from jobflow.model.declaration import Declaration, Ports
from jobflow.model.diagnostics import Place, TooManyErrors
from jobflow.model.document import Pointer
from jobflow.model.job import Node, Source
from jobflow.model.jobfile import NodeSpec
from jobflow.model.registry import Registry
from jobflow.model.settings import CODE_ROLES, Mistake, settings_of, validate

if TYPE_CHECKING:
    from jobflow.model.builder import JobBuilder


class _AnyPorts(Ports):
    def resolve(self, text: str) -> str:
        return text


class _UnknownType(Declaration):
    """Stands in for a type that could not be loaded, so that the rest of the job is still checked."""

    inputs = outputs = _AnyPorts()


def _report_fault(check: Check[Any], error: Exception) -> None:
    import traceback

    fields = settings_of(check.node.component.Settings)
    for name in sorted(check.unknown):
        if fields[name].info.is_required() and getattr(check.settings, fields[name].attribute) is None:
            hint = "Give its parameter a default, or a value with -p."
            check.error("This must be known before the run.", hint, setting=name)
            return
    frame = traceback.extract_tb(error.__traceback__)[-1]
    message = f"The check of {check.node.type} broke down: {type(error).__name__}: {error}"
    hint = f"This is a fault in the component, at line {frame.lineno} of {frame.filename}."
    check.error(message, hint, code="component-fault")


class Components:
    def __init__(self, builder: "JobBuilder", registry: Registry) -> None:
        self._builder = builder
        self._registry = registry
        self.job, self.project, self.references = builder.job, builder.project, builder.references

    def node(self, id: str, raw: dict[str, Any], pointer: Pointer) -> Node:
        common = settings_of(NodeSpec)
        spec, mistakes = validate(NodeSpec, {key: raw[key] for key in common if key in raw})
        for index, mistake in enumerate(mistakes):
            if any(templates.references(raw.get(str(mistake.pointer[0])))):
                hint = "To choose at run time, route the tokens with a Condition."
                mistakes[index] = mistake._replace(message="This cannot hold a parameter.", hint=hint)
        declaration: type[Declaration] = _UnknownType
        if spec.type is not None:
            try:
                declaration = self._registry.load(spec.type)
            except JobflowError as error:
                if spec.enabled:
                    mistakes.append(Mistake(("type",), "unknown-type", error.message, error.hint))
        self.job.every_node[id] = node = Node(id, spec, declaration(), pointer)
        self.job.report_mistakes(node, mistakes)
        if node.enabled:
            node.written = {key: value for key, value in raw.items() if key not in common}
        return node

    def check(self, node: Node, *, is_cut_off: bool) -> None:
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
                passed = first_input or self._builder.wanted(node, port) or Record()
            else:
                passed = self._builder.wanted(node, port) or UNKNOWN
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
                    self.job.report_mistakes(node, [Mistake((), "open-port", message, hint)])
                    if side == "input":
                        node.inputs[port.name] = UNKNOWN

    def _check_component(self, node: Node) -> bool:
        unknown = self._read_settings(node)
        settings, mistakes = node.fill(self.references.value_or_reference)
        node.checked = settings
        check = Check(self._builder, node, settings)
        check.missing = {
            str(each.pointer[0]) for each in mistakes if each.code == "missing" and not each.pointer[1:]
        }
        check.unknown = unknown | {str(each.pointer[0]) for each in mistakes}
        excused = check.missing | unknown
        self.job.report_mistakes(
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
            # A component may trip over what is missing or wrong, which is reported anyway.
            if not self.job.error_count and not check.missing:
                _report_fault(check, error)
            is_complete = False
        if absent := misspelt | check.missing | (unknown - set(node.written)):
            # What the component made of a setting that is not there says nothing about the job.
            found = self.job.diagnostics[first_own:]
            self.job.diagnostics[first_own:] = [each for each in found if each.setting not in absent]
            node.outputs.clear()
            is_complete = False
        missing = sorted(check.missing - unknown - misspelt)
        self.job.report_mistakes(
            node, [Mistake((), "missing", f'The setting "{name}" is required.') for name in missing]
        )
        return is_complete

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
                    self.job.report_mistakes(node, [Mistake((name,), "bad-value", error.message, error.hint)])
                    del node.written[name]
                    unknown.add(name)
                continue
            if name in fields and fields[name].role == "inline":
                continue
            node.parameters += tuple(self.references.refer_within(value, pointer, node.id, name))
            if not all(self.references.is_known(match["name"]) for _, match in templates.references(value)):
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
            path = self.project.resolve(self.references.fill(value["file"]))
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
                self.references.refer(
                    match["name"], partial(self.job.interface.place, ("connections", value))
                )
