"""Follows a caller's values into the settings of a job and of the jobs below it, without running anything."""

import re
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from jobflow.errors import JobflowError
from jobflow.masking import map_strings
from jobflow.model import templates
from jobflow.model.interface import Parameters
from jobflow.model.job import Job, Node
from jobflow.model.project import Project
from jobflow.model.settings import CODE_ROLES, settings_of
from jobflow.server.checks import inspect_job
from jobflow.storage import urls

_MARK = re.compile(r"\0([^\0]*)\0")
# Stands for a value that only the run knows. No caller can give the same.
_UNKNOWN = secrets.token_hex()

Row = Mapping[str, Any]


class Views(NamedTuple):
    """One thing in three ways."""

    # As the run would have it.
    actual: Any
    # With a mark in place of each text of the caller's.
    marked: Any
    # As it would be without the caller's values.
    usual: Any


class Reached(NamedTuple):
    """A text in a setting, of which the caller gives a part."""

    setting: str
    role: str | None
    text: str
    # What the job itself puts before the caller's part.
    start: str
    usual: list[str]
    # The caller's values that are in it.
    names: list[str]
    # Its component names a connection to a server, where a plain path may lie.
    is_remote: bool


def _texts(value: Any) -> list[str]:
    found: list[str] = []
    map_strings(value, lambda text: found.append(text) or text)  # type: ignore[func-returns-value]
    return found


def _marked(name: str, value: Any) -> Any:
    return map_strings(value, lambda _: f"\0{name}\0")


def follow(project: Project, job: Job, own: Row, given: Row) -> Iterator[Reached]:
    """Entries are named `dictionary.NAME`. A child job is read only after the setting that names it is given."""
    marked = {name: _marked(name, value) for name, value in given.items()}
    return _Walk(project, job, Views({**own, **given}, {**own, **marked}, own), ()).reached()


class _Walk:
    def __init__(self, project: Project, job: Job, values: Views, callers: tuple[str, ...]) -> None:
        self._project, self._job, self._callers = project, job, (*callers, job.name)
        self._lookups = [self._lookup(each) for each in values]

    def _lookup(self, values: Row) -> Callable[[str], Any]:
        interface = self._job.interface
        defaults = {
            templates.ENTRY_PREFIX + name: value for name, value in interface.dictionary.defaults.items()
        }
        known = {"PROJECT_DIR": str(self._project.root)}
        parameters = Parameters(interface, {**defaults, **values}, lambda name: known.get(name, _UNKNOWN))

        def lookup(name: str) -> Any:
            with suppress(JobflowError):
                return parameters[name]
            return _UNKNOWN

        return lookup

    def _fill(self, written: Any) -> Views:
        return Views(*(templates.fill(written, each, templates.IN_SETTING) for each in self._lookups))

    def _in(self, setting: str, role: str | None, written: Any, is_remote: bool = False) -> Iterator[Reached]:
        actual, marked, usual = map(_texts, self._fill(written))
        for text, outline in zip(actual, marked, strict=False):
            if names := _MARK.findall(outline):
                yield Reached(setting, role, text, outline.partition("\0")[0], usual, names, is_remote)

    def reached(self) -> Iterator[Reached]:
        for connection in self._job.interface.connections.values():
            yield from self._in("connections", "url", connection.get("url"))
        for following in self._job.spec.next:
            yield from self._in("next", "job", following.job)
            yield from self._below(following.job, following.parameters)
        for node in self._job.every_node.values():
            yield from self._of_node(node)

    def _of_node(self, node: Node) -> Iterator[Reached]:
        roles = {name: each.role for name, each in settings_of(node.component.Settings).items()}
        by_role = [(name, roles.get(name), value) for name, value in node.written.items()]
        is_remote = any(self._is_server(value) for _, role, value in by_role if role == "connection")
        for name, role, value in by_role:
            if role not in (*CODE_ROLES, "inline"):
                yield from self._in(name, role, value, is_remote)
            if role == "job":
                yield from self._below(value, _passed(node))
            elif role == "inline" and node.child:
                yield from self._below(node.child, _passed(node, node.child.inherited))

    def _is_server(self, connection: Any) -> bool:
        url = self._job.interface.connections.get(str(self._fill(connection).actual), {}).get("url")
        return urls.scheme_of(str(self._fill(url).actual)) not in (None, "file")

    def _below(self, child: Job | Any, passed: Row) -> Iterator[Reached]:
        values = self._fill(dict(passed))
        if values.actual == values.marked:
            return
        if not isinstance(child, Job):
            try:
                child = inspect_job(self._project, str(self._fill(child).actual))
            except JobflowError:
                return
        # A job that calls itself is followed once more, as it may swap its parameters.
        if self._callers.count(child.name) < 2:
            yield from _Walk(self._project, child, values, self._callers).reached()


def _passed(node: Node, inherited: tuple[str, ...] = ()) -> Row:
    names, given = node.written.get("passParameters"), node.written.get("jobParameters")
    shared = {str(name): f"${{{name}}}" for name in (*inherited, *(names if isinstance(names, list) else ()))}
    return shared | (given if isinstance(given, dict) else {})
