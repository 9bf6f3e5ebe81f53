"""One section while it is converted: its settings as parameters, and its placeholders."""

import re
from pathlib import Path
from typing import NamedTuple

from jobflow.errors import JobflowError
from jobflow.importers.conversion import Json, Origin, literal
from jobflow.importers.etlp.application import Application
from jobflow.importers.etlp.connections import connection_of, password_of
from jobflow.importers.etlp.syntax import Block, Value
from jobflow.model import templates
from jobflow.model.interface import MAX_PARAMETER_LENGTH, MAX_REFERENCE_DEPTH

DATABASE = "db"

# The manual's spellings, and the source's.
_SPELLINGS = {"control_file": "controlfile", "controlile_dir": "controlfile_dir"}
_FOLDERS = ("incoming_dir", "archive_dir", "fail_dir", "controlfile_dir", "directory")
_PLACEHOLDER = re.compile(r"%(basename\(filename\)|[\w.-]+)%")
_SECRET_KEY = re.compile(r"pass(word|wd|phrase)?($|[_\d])|pwd|secret|token|api_?key")
_FILE_ENTRIES = {"filename": "path", "basename(filename)": "name"}


class Reference(NamedTuple):
    """What a placeholder stands for: a parameter, `secret:NAME` or `dictionary.NAME`."""

    name: str
    placeholder: str

    def __str__(self) -> str:
        return f"${{{self.name}}}"


Parts = list[str | Reference]


def template(parts: Parts) -> str:
    return "".join(literal(part) if isinstance(part, str) else str(part) for part in parts)


class Section:
    def __init__(self, application: Application, block: Block) -> None:
        self.application = application
        self.conversion = application.conversion
        self.block = block
        self.is_iterative = block.text("type").lower() == "iterative"
        self.config = block.merged("config")
        self.parameters: Json = {"app_root": literal(str(application.root))}
        # Their text, with the defaults put in.
        self._known = {"app_root": str(application.root)}
        self._depth = 0
        self.records: Json = {}
        self.connections: Json = {}
        environment = application.environment
        shared = environment.values if environment.flag("allow_env_vars") else []
        self._values = {each.key: each for each in shared}
        for each in self.config.values:
            self._values[each.key] = self._values[_SPELLINGS.get(each.key, each.key)] = each

    def setting(self, key: str) -> str:
        """The reference to a setting of <config> that must be there."""
        if not (key in self._values and self._values[key].text):
            raise JobflowError(f'<config> has no "{key}".')
        return f"${{{self._parameter(key)}}}"

    def has(self, key: str) -> bool:
        return key in self._values and bool(self._values[key].text)

    def known(self, text: str) -> str:
        """A template's text with the defaults put in. Secrets and entries are left."""

        return str(templates.fill(text, lambda name: self._known.get(name, name)))

    def _parameter(self, key: str) -> str:
        name = re.sub(r"^(?=\d)|\W", "_", key, flags=re.ASCII)
        if name not in self.parameters:
            # Settles a value that refers to itself.
            self.parameters[name] = self._known[name] = f"%{key}%"
            self._depth += 1
            try:
                self._declare(name, self._values[key])
            finally:
                self._depth -= 1
        return name

    def _declare(self, name: str, value: Value) -> None:
        if self._depth > MAX_REFERENCE_DEPTH:
            raise JobflowError(
                f"{value.origin}: Placeholders are nested more than {MAX_REFERENCE_DEPTH} deep."
            )
        default = self._default(value)
        known = self.known(default) if isinstance(default, str) else name
        if len(known) > MAX_PARAMETER_LENGTH:
            raise JobflowError(f'{value.origin}: "{value.key}" grows past {MAX_PARAMETER_LENGTH} characters.')
        self.parameters[name], self._known[name] = default, known

    def _default(self, value: Value) -> str | Json:
        if value is self.application.environment.find("password"):
            return {"default": password_of(self.application.environment, self.conversion), "secure": True}
        parts = self.parts(value.text, value.origin, files=False, but=value.key)
        if (
            _SECRET_KEY.search(value.key)
            and parts == [value.text]
            and not value.key.endswith(("_dir", "_file"))
        ):
            return {"default": self.conversion.secret(value.origin, value.key, value.text), "secure": True}
        text = template(parts)
        is_folder = _SPELLINGS.get(value.key, value.key) in _FOLDERS
        return self.from_root(text) if is_folder else text

    def from_root(self, path: str) -> str:
        is_whole = path.startswith("${dictionary.path}") or Path(self.known(path)).is_absolute()
        return path if is_whole else f"${{app_root}}/{path}"

    def parts(
        self,
        text: str,
        origin: Origin,
        *,
        files: bool = True,
        but: str = "",
        more: dict[str, str] | None = None,
    ) -> Parts:
        """Text and references. An unknown placeholder stays as it is written, as in ETLp."""
        entries = (_FILE_ENTRIES | (more or {})) if files and self.is_iterative else {}
        parts: Parts = []
        start = position = 0
        while match := _PLACEHOLDER.search(text, position):
            key, position = match[1].lower(), match.end()
            if key in entries:
                name = f"dictionary.{entries[key]}"
            elif key == "app_root":
                name = key
            elif key in self._values and key != but:
                name = self._parameter(key)
            else:
                # Its last % may open a real one.
                position -= 1
                continue
            parts += [*self._without_passwords(text[start : match.start()], origin), Reference(name, key)]
            start = position
        return parts + self._without_passwords(text[start:], origin)

    def _without_passwords(self, text: str, origin: Origin) -> Parts:
        # Escaped, so that a password is stored exactly as it is written.
        hidden = self.conversion.hide_passwords(origin, text.replace("%", "%25")).replace("%25", "%")
        pieces = re.split(r"\$\{(secret:\w+)\}", hidden) if hidden != text else [text]
        return [Reference(each, each) if n % 2 else each for n, each in enumerate(pieces) if each]

    def database(self) -> str:
        """The name of the connection."""
        if DATABASE not in self.connections:
            self.connections[DATABASE] = connection_of(self.application.environment, self.conversion)
        return DATABASE

    def uses(self, scheme: str) -> bool:
        return str(self.connections[self.database()]["url"]).startswith(scheme)

    def record(self, name: str, fields: Json) -> str:
        """Declare a record, under a name that no other has."""
        name = re.sub(r"^(?=\d)|\W", "_", name)
        while self.records.setdefault(name, fields) != fields:
            name += "_"
        return name
