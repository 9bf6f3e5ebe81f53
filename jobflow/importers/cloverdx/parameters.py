"""A job's parameters. CloverDX pastes them as text; here they stay values, or are resolved at import."""

import re
import time
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from jobflow import ctl
from jobflow.importers.cloverdx.sources import (
    Element,
    Sources,
    Unsupported,
    attributes,
    is_true,
    parse_xml,
    properties,
    refuse_back_quotes,
)
from jobflow.importers.conversion import Conversion, Json, Origin
from jobflow.model.interface import BUILT_IN_PARAMETERS, MAX_PARAMETER_LENGTH, MAX_REFERENCE_DEPTH
from jobflow.model.templates import NAME

REFERENCE = re.compile(rf"\$\{{({NAME})\}}")
WORKSPACE = "workspace.prm"
PASSWORD_NAME = re.compile(
    r"(?i)(password|passwd|passphrase|pwd|(?:^|_)(?:pass|pw)|secret|token|api_?key|secret_?key)$"
)
MAX_COMPUTING_SECONDS = 2


class _TooSlow(BaseException):
    """No Exception, which CTL could catch."""


class _TimedEnvironment(ctl.Environment):
    def __init__(self, parameters: Mapping[str, str]) -> None:
        super().__init__(parameters)
        self._end = time.process_time() + MAX_COMPUTING_SECONDS

    def pulse(self) -> None:
        if time.process_time() > self._end:
            raise _TooSlow


class Definition(NamedTuple):
    origin: Origin
    value: str = ""
    code: str = ""
    is_secure: bool = False
    is_required: bool = False
    description: str = ""


class Parameters:
    def __init__(self, sources: Sources, out: Conversion, shared: Collection[str] = ()) -> None:
        self._sources, self._out, self._shared = sources, out, shared
        self.definitions: dict[str, Definition] = {}
        # Those that are pasted in at import, and so are no parameters of the new job.
        self.frozen: set[str] = set()
        self.types: dict[str, str] = {}
        self.passwords: set[str] = set()
        # Those for which no value leaves a setting unset.
        self.optional: set[str] = set()
        self.undefined: dict[str, Origin] = {}
        self._values: dict[str, str] = {}
        self._resolving: list[str] = []
        self._files: set[str] = set()

    def read(self, parent: Element, file: str) -> None:
        """The first definition of a name wins."""
        linked = []
        for element in parent.iter("GraphParameter", "GraphParameterFile", "Property"):
            given = attributes(element)
            if url := given.get("fileURL"):
                if all(name in self.definitions for name in REFERENCE.findall(url)):
                    self.read_file(url)
                else:
                    linked.append(url)
            elif re.fullmatch(NAME, given.get("name", "")):
                definition = Definition(
                    Origin(file, element.sourceline),
                    given.get("value", ""),
                    given.get("dynamicValue", ""),
                    is_true(given.get("secure")),
                    is_true(given.get("required")),
                    given.get("description") or given.get("label", ""),
                )
                self.definitions.setdefault(given["name"], definition)
        for url in linked:
            self.read_file(url)

    def read_file(self, url: str) -> None:
        name = self._sources.name(self.resolve(url))
        self._values.clear()
        if name in self._files:
            return
        self._files.add(name)
        data = self._sources.read(name)
        if data.lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"<"):
            self.read(parse_xml(data, f'"{name}"'), name)
            return
        for key, value in properties(data.decode("latin-1")).items():
            if re.fullmatch(NAME, key):
                self.definitions.setdefault(key, Definition(Origin(name), value))

    def override(self, values: Mapping[str, str], origin: Origin) -> None:
        for name, value in values.items():
            self.definitions[name] = self.definitions.get(name, Definition(origin))._replace(
                value=value, code=""
            )
        self._values.clear()

    def is_secret(self, name: str) -> bool:
        found = self.definitions.get(name)
        if found is None or found.code:
            return False
        is_named = bool(PASSWORD_NAME.search(name)) and found.value not in ("true", "false")
        return found.is_secure or is_named or name in self.passwords

    def value(self, name: str) -> str:
        """Its text with the defaults pasted in. A secret or an unknown name stays a reference."""
        if name not in self.definitions or self.is_secret(name):
            return f"${{{name}}}"
        if name not in self._values:
            if name in self._resolving or len(self._resolving) > MAX_REFERENCE_DEPTH:
                raise Unsupported(
                    f"The parameter {name} refers to itself, or too deeply.", "Give it a value."
                )
            refuse_back_quotes(self.definitions[name].value, f"The parameter {name}")
            self._resolving.append(name)
            try:
                found = self.definitions[name]
                self._values[name] = self._compute(name) if found.code else self.resolve(found.value)
            finally:
                self._resolving.pop()
        return self._values[name]

    def resolve(self, text: str) -> str:
        resolved = REFERENCE.sub(lambda match: self.value(match[1]), text)
        if len(resolved) > len(text) + MAX_PARAMETER_LENGTH:
            raise Unsupported(f"Parameters grow past {MAX_PARAMETER_LENGTH} characters.", "Shorten them.")
        return resolved

    def _compute(self, name: str) -> str:
        todo = "Make it a plain parameter that the caller computes, and import again."
        code = self.resolve(self.definitions[name].code)
        values = {each: self.value(each) for each in self._uses(name) if each in self.definitions}
        scope = ctl.Scope({}, {}, parameters=dict.fromkeys(values, ctl.types.STRING))
        program = ctl.compile_program(code, scope, ("string getValue()",))
        if program.problems or program.parameters & set(filter(self.is_secret, values)):
            reason = program.problems[0].message if program.problems else "It reads a secret."
            raise Unsupported(f"The dynamic parameter {name} cannot be computed at import. {reason}", todo)
        if not program.effects.isdisjoint(("clock", "random")):
            raise Unsupported(f"The dynamic parameter {name} differs from run to run.", todo)
        try:
            if "sleep" in program.effects:
                raise _TooSlow
            return program.start(_TimedEnvironment(values)).function("getValue")((), ()) or ""
        except _TooSlow:
            raise Unsupported(f"The dynamic parameter {name} takes too long to compute.", todo) from None
        except ctl.CtlError as error:
            raise Unsupported(f"The dynamic parameter {name} fails: {error.message}", todo) from None

    def _uses(self, name: str) -> Iterator[str]:
        found = self.definitions[name]
        yield from REFERENCE.findall(found.code or found.value)
        yield from re.findall(r'getParamValue\(\s*"(\w+)"', found.code)

    def freeze(self, text: str) -> str:
        """Paste the parameters in, for a place where a value cannot stand."""
        resolved, waiting = self.resolve(text), REFERENCE.findall(text)
        while waiting:
            name = waiting.pop()
            is_fixed = name in self.frozen or name in self._shared or self.is_secret(name)
            if name in self.definitions and not is_fixed and not _is_folder(name, self.definitions[name]):
                self.frozen.add(name)
                waiting += self._uses(name)
        return resolved

    def must_paste(self, name: str) -> bool:
        found = self.definitions.get(name)
        if found is None or self.is_secret(name):
            return False
        return name in self.frozen or bool(found.code) or "\\" in self.value(name)

    def keep(self, text: str, origin: Origin) -> str:
        """Leave the references that can stay."""

        def replace(match: re.Match[str]) -> str:
            if self.must_paste(match[1]):
                return self.freeze(match[0])
            if match[1] not in self.definitions and match[1] not in BUILT_IN_PARAMETERS:
                self.undefined.setdefault(match[1], origin)
            return match[0]

        return REFERENCE.sub(replace, text)

    def declare(self, name: str) -> Any:
        found = self.definitions[name]
        spec: Json = {"type": self.types[name]} if name in self.types else {}
        if name in self._shared:
            return spec
        default = self.keep(found.value, found.origin)
        if self.is_secret(name):
            secret = self._out.secret(found.origin, name, None if default.startswith("enc#") else default)
            spec = ({"default": secret} if secret else {}) | {"secure": True}
        elif default or not (found.is_required or name in self.optional):
            spec["default"] = self._out.hide_passwords(found.origin, default)
        spec |= {"required": True} if found.is_required and not default else {}
        spec |= {"description": found.description} if found.description else {}
        return spec["default"] if list(spec) == ["default"] else spec

    def declarations(self) -> Json:
        declared = {
            name: self.declare(name)
            for name, found in self.definitions.items()
            if not (found.code or name in self.frozen or name in BUILT_IN_PARAMETERS)
            and (name not in self._shared or name in self.types)
        }
        for name in self.frozen:
            value = self.value(name)
            shown = repr(value if len(value) < 60 else f"{value[:57]}...")
            message = (
                f"The parameter {name} shapes code or structure, so it was resolved at import, to {shown}."
            )
            self._out.note(self.definitions[name].origin, message)
        for name, origin in self.undefined.items():
            self._out.note(
                origin, f"{name} is defined outside the project, so it is now a required parameter."
            )
            declared[name] = {"required": True} | ({"secure": True} if PASSWORD_NAME.search(name) else {})
        return declared


def _is_folder(name: str, definition: Definition) -> bool:
    return definition.origin.file.endswith(".prm") and (name == "PROJECT" or name.endswith("_DIR"))
