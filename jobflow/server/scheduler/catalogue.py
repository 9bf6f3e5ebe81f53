"""Finds a project's jobs that have triggers or a deadline. A job is checked again only when it changes."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from jobflow.errors import JobflowError
from jobflow.masking import mask_urls
from jobflow.model import templates
from jobflow.model.diagnostics import Diagnostic, InvalidJob
from jobflow.model.document import read_text
from jobflow.model.interface import Interface, Parameters
from jobflow.model.job import Job
from jobflow.model.loader import Loader
from jobflow.model.project import CONFIG_NAME, Project
from jobflow.model.triggers import FileTrigger, Plan, WebhookTrigger
from jobflow.server.checks import loading

# A file of code or a missing child is not watched, so a job with problems is checked again this often.
RECHECK_SECONDS = 30
MAX_PROBLEMS = 10

_SKIPPED_FOLDERS = ("node_modules", "__pycache__", "site-packages")
_MARKS = (
    re.compile(r'"(?:triggers|expectBy)"\s*:'),
    re.compile(r'"components"\s*:|"kind"\s*:\s*"(?:jobflow|graph)"'),
)
# The settings that name where a job puts, or finds, files from outside.
_DATA_SETTINGS = ("incomingURL", "archiveURL", "failURL", "targetURL")
_NO_PLAN = Plan([], None)

_Version = tuple[int, int, int] | None


class Scheduled(NamedTuple):
    name: str
    plan: Plan = _NO_PLAN
    # While there are any, none of its triggers fires.
    problems: tuple[str, ...] = ()
    is_exclusive: bool = False
    data_folders: frozenset[Path] = frozenset()


class _Checked(NamedTuple):
    versions: dict[str, _Version]
    job: Scheduled | None
    time: float


def _version(path: str) -> _Version:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def _described(diagnostics: list[Diagnostic]) -> tuple[str, ...]:
    errors = [each for each in diagnostics if each.severity == "error"][:MAX_PROBLEMS]
    return tuple(mask_urls(f"{each.place}: {each.message} {each.hint or ''}".strip()) for each in errors)


class Catalogue:
    def __init__(self, project: Project) -> None:
        # The last version of jobflow.toml that could be read, and what is wrong with the present one.
        self.project = project
        self.problems: tuple[str, ...] = ()
        self._config_version: _Version | bool = False
        self._checked: dict[str, _Checked] = {}

    def scan(self, known: Collection[str] = ()) -> dict[str, Scheduled]:
        """`known` are the jobs that had triggers before, however damaged their files are now."""
        self._read_config()
        loader, checked = Loader(self.project), {}
        for path in _json_files(str(self.project.root), str(self.project.home)):
            last = self._checked.get(path)
            checked[path] = last if last and _is_current(last) else self._check(loader, Path(path), known)
        self._checked = checked
        jobs = {each.job.name: each.job for each in checked.values() if each.job}
        return _with_conflicts(dict(sorted(jobs.items())), self.project)

    def _read_config(self) -> None:
        version = _version(str(self.project.root / CONFIG_NAME))
        if version != self._config_version:
            self._config_version = version
            try:
                self.project, self.problems = Project(self.project.root, self.project.profile), ()
                self._checked = {}
            except JobflowError as error:
                self.problems = _problems_in(error)

    def _check(self, loader: Loader, path: Path, known: Collection[str]) -> _Checked:
        name, versions = self.project.name_of(path), {str(path): _version(str(path))}
        found = None
        if path.is_file() and (name in known or _looks_scheduled(path)):
            try:
                with loading:
                    job = loader.inspect(path)
                versions = {str(each.path): _version(str(each.path)) for each in job.family()} | versions
                found = self._scheduled(job)
            except JobflowError as error:
                found = Scheduled(name, problems=_problems_in(error))
        return _Checked(versions, found, time.monotonic())

    def _scheduled(self, job: Job) -> Scheduled | None:
        written, problems = job.document.value, _described(job.problems())
        was_meant = (
            job.plan or not job.is_readable or any(written.get(key) for key in ("triggers", "expectBy"))
        )
        if not was_meant and not (problems and _has_misspelt_key(job)):
            return None
        folders = frozenset(self._data_folders(job))
        return Scheduled(job.name, job.plan or _NO_PLAN, problems, job.spec.exclusive, folders)

    def _data_folders(self, job: Job) -> Iterator[Path]:
        places = [
            (member.interface, node.written.get(setting))
            for member in job.family()
            for node in member.nodes.values()
            for setting in _DATA_SETTINGS
        ]
        for trigger in job.plan.triggers if job.plan else ():
            if isinstance(spec := trigger.spec, FileTrigger):
                base = trigger.interface.connections.get(spec.connection or "", {}).get("url")
                places.append((trigger.interface, os.path.join(base or "", spec.file)))
        for interface, url in places:
            if isinstance(url, str) and (folder := self._folder_of(interface, url)):
                yield from () if job.path.is_relative_to(folder) else (folder,)

    def _folder_of(self, interface: Interface, url: str) -> Path | None:
        def outside(name: str) -> str:
            return str(self.project.root) if name == "PROJECT_DIR" else "*"

        with suppress(JobflowError):
            filled = str(templates.fill(url, Parameters(interface, {}, outside).__getitem__))
            return self.project.resolve(re.sub(r"[^/]*[*?].*", "", filled.removeprefix("file://")))
        return None


def _has_misspelt_key(job: Job) -> bool:
    return any(
        each.hint in ('Did you mean "triggers"?', 'Did you mean "expectBy"?') for each in job.diagnostics
    )


def _problems_in(error: JobflowError) -> tuple[str, ...]:
    return _described(error.diagnostics) if isinstance(error, InvalidJob) else (mask_urls(str(error)),)


def _is_current(checked: _Checked) -> bool:
    if checked.job and checked.job.problems and time.monotonic() > checked.time + RECHECK_SECONDS:
        return False
    return all(_version(path) == version for path, version in checked.versions.items())


def _looks_scheduled(path: Path) -> bool:
    try:
        text = read_text(path, path.name)
    except JobflowError:
        return False
    return all(mark.search(text) for mark in _MARKS)


def _json_files(root: str, home: str) -> Iterator[str]:
    for folder, inner, names in os.walk(root):
        if folder == home or (folder != root and CONFIG_NAME in names):
            inner.clear()
            continue
        inner[:] = [name for name in inner if not name.startswith(".") and name not in _SKIPPED_FOLDERS]
        for name in names:
            if name.endswith(".json") and not name.startswith(".") and not name.endswith(".test.json"):
                yield os.path.join(folder, name)


def _with_conflicts(jobs: dict[str, Scheduled], project: Project) -> dict[str, Scheduled]:
    """A file that a partner delivers must never become a job, and an address must lead to one job."""
    owners = {folder: job.name for job in jobs.values() for folder in job.data_folders}
    hooks = defaultdict(list)
    for name in jobs:
        path = project.resolve(name)
        if place := next((each for each in (path, *path.parents) if each in owners), None):
            problem = (
                f"{name} is not scheduled, as {owners[place]} receives files at {project.name_of(place)}."
                " If it is a job of yours, move it."
            )
            jobs[name] = Scheduled(name, problems=(problem,))
        for trigger in jobs[name].plan.triggers:
            if isinstance(trigger.spec, WebhookTrigger) and trigger.spec.enabled:
                hooks[trigger.spec.webhook].append(name)
    for hook, names in hooks.items():
        for name in set(names) if len(names) > 1 else ():
            problem = f'The webhook "{hook}" is declared in {" and in ".join(names)}. Rename one.'
            jobs[name] = jobs[name]._replace(problems=(*jobs[name].problems, problem))
    return jobs
