"""What an import makes, and what it has to tell, before anything is written."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

from jobflow.masking import map_strings, mask_urls
from jobflow.model.templates import REFERENCE

Json = dict[str, Any]

_URL_PASSWORD = re.compile(
    r"(?P<start>\b[a-z][\w+-]*://(?P<user>[^\s:/@\"']*):)(?P<password>[^\s/\"']+)(?=@)"
)


class Origin(NamedTuple):
    """A place in a source file."""

    file: str
    line: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Finding(NamedTuple):
    origin: Origin
    message: str
    # What to do about something that was not converted. A mere note has none.
    todo: str | None = None

    def __str__(self) -> str:
        label, todo = ("not converted", f"\n  {self.todo}") if self.todo else ("note", "")
        return mask_urls(f"{self.origin}: {label}: {self.message}{todo}")


def literal(value: Any) -> Any:
    """A JSON value in which no `${` is a reference."""
    return map_strings(value, lambda text: text.replace("${", "$${"))


def as_lines(code: str) -> str | list[str]:
    """Code as a job file spells it."""
    lines = code.replace("\r\n", "\n").strip("\n").split("\n")
    return lines if len(lines) > 1 else lines[0]


def placeholder(problems: Sequence[Finding], original: Json | None = None) -> Json:
    """A component that fails the check until it is replaced. `original` must hold no password."""
    listed = [mask_urls(f"{each.origin}: {each.message} {each.todo}") for each in problems]
    component: Json = literal({"type": "Unconverted", "problems": listed})
    return component | ({"original": literal(original)} if original else {})


class Conversion:
    """Paths are relative to the new project's root, with forward slashes."""

    def __init__(self) -> None:
        self.jobs: dict[str, Json] = {}
        # Other files that the jobs need, such as code.
        self.files: dict[str, bytes] = {}
        # For jobflow.toml. Where one exists, what it lacks is declared in the jobs.
        self.parameters: Json = {}
        self.connections: Json = {}
        self.alerts: Json = {}
        self.secrets: dict[str, str] = {}
        self._findings: dict[Finding, None] = {}

    @property
    def findings(self) -> list[Finding]:
        return sorted(self._findings, key=lambda each: (each.todo is not None, each.origin))

    @property
    def problems(self) -> list[Finding]:
        return [each for each in self.findings if each.todo]

    def include(self, other: "Conversion") -> None:
        self.jobs |= other.jobs
        self.files |= other.files
        self._findings |= other._findings

    def note(self, origin: Origin, message: str) -> None:
        """Report something that was converted, but not word for word."""
        self._findings[Finding(origin, message)] = None

    def problem(self, origin: Origin, message: str, todo: str) -> Finding:
        """Report something that was not converted. The caller puts a `placeholder` in the job."""
        finding = Finding(origin, message, todo)
        self._findings[finding] = None
        return finding

    def secret(self, origin: Origin, name: str, value: str | None) -> str:
        """Keep a password in the store, and give the reference to it. None is a value that is unknown."""
        if value is not None and (not value or REFERENCE.fullmatch(value)):
            return value
        name = stem = re.sub(r"^(?=\d)|\W+", "_", name, flags=re.ASCII).upper()
        if value is None:
            self.note(origin, f"A password cannot be read. Store it with: jobflow secret set {name}")
            return f"${{secret:{name}}}"
        number = 1
        while self.secrets.setdefault(name, value) != value:
            number += 1
            name = f"{stem}_{number}"
        self.note(origin, f"A password became the secret {name}.")
        return f"${{secret:{name}}}"

    def hide_passwords(self, origin: Origin, text: str) -> str:
        """Turn the password of each URL in a text into a secret."""

        def hide(url: re.Match[str]) -> str:
            if "${" in url["password"]:
                return url[0]
            name = "PASSWORD" if "${" in url["user"] else f"{url['user']}_PASSWORD"
            return url["start"] + self.secret(origin, name, unquote(url["password"]))

        return _URL_PASSWORD.sub(hide, text)
