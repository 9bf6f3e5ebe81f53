"""What a job declares: its parameters, dictionary, records and connections."""

import re
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any, NamedTuple

from jobflow.ctl.types import LONG, STRING, UNKNOWN, VARIANT, Field, Record, Row, Type, parse_type
from jobflow.errors import JobflowError, did_you_mean
from jobflow.model import templates
from jobflow.model.control_files import ControlFile, read_control_file
from jobflow.model.diagnostics import MAX_ERRORS, Diagnostic, Place, Refused
from jobflow.model.document import Document, Pointer
from jobflow.model.jobfile import FieldSpec, JobFile, ParameterSpec
from jobflow.model.project import Project, find_zone
from jobflow.model.values import coerce, to_text

MAX_REFERENCE_DEPTH = 50
MAX_PARAMETER_LENGTH = 1 << 20

BUILT_IN_PARAMETERS = {
    "RUN_ID": LONG,
    "PARENT_RUN_ID": LONG,
    "ROOT_RUN_ID": LONG,
    "RUN_DIR": STRING,
    "JOB_FILE": STRING,
    "PROJECT_DIR": STRING,
}


class Parameter(NamedTuple):
    type: Type
    default: Any
    required: bool
    secure: bool
    description: str


class NotYetKnown(Exception):
    """A parameter or secret whose value the check cannot know."""


class Parameters(dict[str, Any]):
    """One run's parameter values. Defaults and secrets are worked out when they are first read."""

    def __init__(self, interface: "Interface", given: Row, outside: Callable[[str], Any]) -> None:
        super().__init__(given)
        self._interface = interface
        self._outside = outside
        self._resolving: list[str] = []

    def __missing__(self, name: str) -> Any:
        parameter = self._interface.parameters.get(name)
        if parameter is None or (parameter.required and parameter.default is None):
            return self._outside(name)
        if name in self._resolving or len(self._resolving) > MAX_REFERENCE_DEPTH:
            chain = " -> ".join([*self._resolving, name])
            raise JobflowError(f"Parameters refer to each other in a cycle, or too deeply: {chain}.")
        self._resolving.append(name)
        try:
            value = templates.fill(parameter.default, self.__getitem__)
        finally:
            self._resolving.pop()
        if len(str(value)) > MAX_PARAMETER_LENGTH:
            raise JobflowError(f'The parameter "{name}" grows past {MAX_PARAMETER_LENGTH} characters.')
        self[name] = self._interface.read_parameter(name, value)
        return self[name]


def _is_type(text: str) -> bool:
    try:
        return bool(parse_type(text))
    except JobflowError:
        return False


class Interface:
    def __init__(
        self,
        spec: JobFile,
        document: Document,
        base: Pointer,
        project: Project,
        outer: "Interface | None" = None,
    ) -> None:
        """`outer` is the job around one that is written in place."""
        self._document = document
        self._base = base
        self._project = project
        self.diagnostics: list[Diagnostic] = []
        self._errors = 0
        self.has_bad_type = False
        self.entries = spec.dictionary
        self.parameters: dict[str, Parameter] = {}
        self.records: dict[str, Record]
        for name, shared in project.parameters.items():
            self.parameters[name] = self._parameter(name, spec.parameters.get(name), shared)
        for name, own in spec.parameters.items():
            if name not in self.parameters:
                self.parameters[name] = self._parameter(name, own, None)
        if outer:
            self.parameters |= {n: each for n, each in outer.parameters.items() if n not in spec.parameters}
        self.parameter_types = BUILT_IN_PARAMETERS | {n: each.type for n, each in self.parameters.items()}
        self.dictionary = Record(self._entry(name) for name in self.entries)
        self.inputs = Record(field for field in self.dictionary if self.entries[field.name].input)
        self.outputs = Record(field for field in self.dictionary if self.entries[field.name].output)
        self.control_files: dict[str, ControlFile] = {}
        self.records = {name: self._record(name, fields) for name, fields in spec.records.items()}
        self.connections: dict[str, dict[str, Any]] = {
            name: {"url": each} if isinstance(each, str) else each
            for name, each in (spec.connections | project.connections).items()
        }
        for name, connection in self.connections.items():
            if not isinstance(connection.get("url"), str):
                self._report(("connections", name), JobflowError(f'The connection "{name}" needs a "url".'))
                self.connections[name] = connection | {"url": ""}
        if outer:
            self.control_files |= {
                n: each for n, each in outer.control_files.items() if n not in self.records
            }
            self.records = outer.records | self.records
            self.connections = outer.connections | self.connections

    def place(self, pointer: Pointer) -> Place:
        """Where a declaration is written: in jobflow.toml, if that has the last word on it."""
        shared: Mapping[Any, Any] = {"parameters": self._project.parameters}.get(str(pointer[0]), {})
        if pointer[0] == "connections":
            shared = self._project.connections
        if pointer[1] in shared:
            return self._project.place(pointer)
        return self._document.place(self._base + pointer)

    def _report(self, pointer: Pointer, error: JobflowError) -> None:
        self._errors += 1
        if self._errors <= MAX_ERRORS:
            self.diagnostics.append(Diagnostic(self.place(pointer), "bad-value", error.message, error.hint))

    def _attempt(self, pointer: Pointer, read: Callable[[], Any], otherwise: Any = None) -> Any:
        try:
            return read()
        except JobflowError as error:
            self._report(pointer, error)
            return otherwise

    def _type(self, pointer: Pointer, text: str) -> Type:
        if not re.fullmatch(
            r"[^\W\d]\w*" if pointer[0] != "parameters" else templates.NAME, str(pointer[-1])
        ):
            hint = "Use letters, digits and underscores."
            hint += ' A heading with other characters goes in "label".' if pointer[0] == "records" else ""
            self._report(pointer, JobflowError(f'"{pointer[-1]}" is not a valid name.', hint))
        found: Type | None = self._attempt((*pointer, "type"), lambda: parse_type(text))
        self.has_bad_type |= found is None
        return found or VARIANT

    def _default(self, pointer: Pointer, value: Any, target: Type) -> Any:
        return self._attempt((*pointer, "default"), lambda: coerce(value, target, self._project.zone))

    def _parameter(self, name: str, own: ParameterSpec | None, shared: ParameterSpec | None) -> Parameter:
        specs = [spec for spec in (own, shared) if spec]
        default = next((spec.default for spec in reversed(specs) if spec.default is not None), None)
        return Parameter(
            self._type(("parameters", name), specs[0].type),
            default,
            any(spec.required for spec in specs),
            any(spec.secure for spec in specs),
            specs[0].description,
        )

    def _entry(self, name: str) -> Field:
        pointer, spec = ("dictionary", name), self.entries[name]
        target = self._type(pointer, spec.type)
        default = self._default(pointer, spec.default, target)
        if default is None and not spec.required:
            default = {"list": [], "map": {}}.get(target.kind)
        return Field(name, target, default=default)

    def _record(self, name: str, fields: Mapping[str, FieldSpec]) -> Record:
        if list(fields) != ["controlFile"] or _is_type(url := fields["controlFile"].type):
            return Record((self._field(("records", name, key), each) for key, each in fields.items()), name)
        pointer = ("records", name, "controlFile")
        if control := self._attempt(pointer, lambda: read_control_file(self._project, url)):
            self.control_files[name] = control
            return self.control_files[name].record(name)
        return UNKNOWN

    def _field(self, pointer: Pointer, spec: FieldSpec) -> Field:
        target = self._type(pointer, spec.type)
        if zone := spec.time_zone:
            self._attempt((*pointer, "timeZone"), lambda: find_zone(zone))
        if spec.format and target.kind == "date":
            self._warn_of_slip((*pointer, "format"), spec.format)
        default = self._default(pointer, spec.default, target)
        spelling = (spec.label, tuple(spec.aliases), spec.locale, spec.time_zone)
        return Field(str(pointer[-1]), target, spec.format, spec.nullable, default, *spelling)

    def _warn_of_slip(self, pointer: Pointer, pattern: str) -> None:
        from jobflow.ctl.text.date_patterns import likely_slip

        if slip := likely_slip(pattern):
            self.diagnostics.append(
                Diagnostic(self.place(pointer), "date-pattern", *slip, severity="warning")
            )

    def read_parameter(self, name: str, value: Any) -> Any:
        parameter = self.parameters[name]
        if parameter.type == STRING and value is not None:
            return to_text(value)
        try:
            return coerce(value, parameter.type, self._project.zone)
        except JobflowError as error:
            problem = f"The value is not a valid {parameter.type}." if parameter.secure else error.message
            raise Refused(f'Parameter "{name}": {problem}', error.hint) from None

    def accept_parameters(self, given: Mapping[str, Any], *, complete: bool = True) -> Row:
        """The caller's parameters, typed. With `complete`, every required one must have a value."""
        for name in given.keys() - self.parameters.keys():
            hint = did_you_mean(name, self.parameters) or f"It has: {', '.join(self.parameters) or 'none'}."
            raise Refused(f'{self._document.name} has no parameter "{name}".', hint)
        accepted = {name: self.read_parameter(name, value) for name, value in given.items()}
        missing = [
            name
            for name, parameter in self.parameters.items()
            if parameter.required and accepted.get(name, parameter.default) is None
        ]
        if missing and complete:
            raise Refused(
                f"{self._document.name} needs a value for the parameter {', '.join(missing)}.",
                f"Give it with -p {missing[0]}=VALUE, in jobflow.toml, or from the calling job.",
            )
        return accepted

    def accept_entries(self, given: Mapping[str, Any]) -> Row:
        """The caller's dictionary entries, typed."""
        accepted = {}
        for name, value in given.items():
            if name not in self.inputs:
                hint = 'Declare it with "input": true.' if name in self.dictionary else None
                hint = hint or did_you_mean(name, self.inputs.fields) or f"It has: {self.inputs!r}."
                raise Refused(f'{self._document.name} has no input entry "{name}".', hint)
            accepted[name] = self.read_entry(name, value)
        return accepted

    def read_entry(self, name: str, value: Any) -> Any:
        try:
            return coerce(value, self.dictionary[name].type, self._project.zone)
        except JobflowError as error:
            raise Refused(f'Dictionary entry "{name}": {error.message}', error.hint) from None

    def starting_dictionary(self, values: Row) -> Row:
        dictionary = self.dictionary.defaults | values
        for name, value in dictionary.items():
            if isinstance(value, list | dict):
                dictionary[name] = deepcopy(value)
            elif value is None and self.entries[name].required and self.entries[name].input:
                raise Refused(
                    f'{self._document.name} needs a value for the dictionary entry "{name}".',
                    f"Give it with -d {name}=VALUE, or from the calling job.",
                )
        return dictionary

    def output_entries(self, dictionary: Row) -> Row:
        return {name: dictionary[name] for name in self.outputs.fields}
