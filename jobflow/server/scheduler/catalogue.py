"""Finds a project's jobs that have triggers or a deadline. A job is checked again only when it changes."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from jobflow.errors import JobflowError
from jobflow.masking import mask_urls
from jobflow.model.diagnostics import Diagnostic, InvalidJob
from jobflow.model.document import read_text
from jobflow.model.job import Job
from jobflow.model.loader import Loader
from jobflow.model.project import CONFIG_NAME, Project
from jobflow.model.triggers import NOT_SCHEDULED, Plan, WebhookTrigger
from jobflow.server.checks import loading
from jobflow.server.job_files import kind_of, may_hold_jobs, search
from jobflow.text import storable

# A file of code or a missing child is not watched, so a job with problems is checked again this often.
RECHECK_SECONDS = 30
MAX_PROBLEMS = 10
# The search for jobs outside the job folders takes at most this share of the time.
SEARCH_SHARE = 0.005
MAX_SEARCH_PAUSE_SECONDS = 600

_JOB = re.compile(r'"components"\s*:|"kind"\s*:\s*"(?:jobflow|graph)"')
_OF_INTEREST = re.compile(r'"(?:[Tt]riggers?|expect_?[Bb]y)"\s*:')
_PLANNED = re.compile(r'"triggers"\s*:\s*\[\s*\{|"expectBy"\s*:\s*["{]')
_NO_PLAN = Plan([], None)

_Version = tuple[int, int, int] | None


class Scheduled(NamedTuple):
    name: str
    plan: Plan = _NO_PLAN
    # While there are any, none of its triggers fires.
    problems: tuple[str, ...] = ()
    is_exclusive: bool = False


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
        self._strays: set[Path] = set()
        self._next_search = 0.0

    def scan(self, known: Collection[str] = ()) -> dict[str, Scheduled]:
        """`known` are the jobs that had triggers before, however damaged their files are now."""
        self._read_config()
        loader, checked = Loader(self.project), {}
        for path in _in_job_folders(self.project):
            last = self._checked.get(path)
            checked[path] = last if last and _is_current(last) else self._check(loader, Path(path), known)
        self._checked = checked
        jobs = {each.job.name: each.job for each in checked.values() if each.job}
        return _with_clashes(dict(sorted((self._unscheduled(known) | jobs).items())))

    def _unscheduled(self, known: Collection[str]) -> dict[str, Scheduled]:
        """Jobs with triggers in other folders. They are not even checked, since a check imports what they name."""
        project = self.project
        if time.monotonic() >= self._next_search:
            started = time.thread_time()
            paths = {*search(project.root)[0], *map(project.resolve, known)}
            self._strays = {path for path in paths if str(path) not in self._checked and self._is_stray(path)}
            pause = min((time.thread_time() - started) / SEARCH_SHARE, MAX_SEARCH_PAUSE_SECONDS)
            self._next_search = time.monotonic() + pause
        hints = {
            storable(project.name_of(path)): storable(project.job_folder_hint(path.parent))
            for path in self._strays
            if os.path.exists(path)
        }
        return {name: Scheduled(name, problems=(f"{NOT_SCHEDULED} {hint}",)) for name, hint in hints.items()}

    def _is_stray(self, path: Path) -> bool:
        if not (kind_of(path) and _PLANNED.search(_text_of(path))) or path.name.startswith("."):
            return False
        inner = (each for each in path.parents if self.project.root in each.parents)
        return not any(os.path.isfile(each / CONFIG_NAME) for each in inner)

    def _read_config(self) -> None:
        version = _version(str(self.project.root / CONFIG_NAME))
        if version != self._config_version:
            self._config_version = version
            try:
                self.project, self.problems = Project(self.project.root, self.project.profile), ()
                self._checked, self._next_search = {}, 0
            except JobflowError as error:
                self.problems = _problems_in(error)

    def _check(self, loader: Loader, path: Path, known: Collection[str]) -> _Checked:
        name, versions = self.project.name_of(path), {str(path): _version(str(path))}
        found = None
        if os.path.isfile(path) and (name in known or _is_of_interest(path)):
            try:
                with loading:
                    job = loader.inspect(path)
                versions = {str(each.path): _version(str(each.path)) for each in job.family()} | versions
                found = _scheduled(job, name in known)
            except Exception as error:  # One job must not stop the others.
                found = Scheduled(name, problems=_problems_in(error))
        if found and storable(name) != name:
            found = Scheduled(storable(name), problems=("Its file's name is not UTF-8 text. Rename it.",))
        return _Checked(versions, found, time.monotonic())


def _scheduled(job: Job, is_known: bool) -> Scheduled | None:
    if job.is_readable:
        is_meant = any(job.document.value.get(key) for key in ("triggers", "expectBy")) or _has_misspelt_key(
            job
        )
    else:
        is_meant = is_known or bool(re.search(r'"(triggers|expectBy)"', read_text(job.path, job.name)))
    problems = _described(job.problems()) if is_meant else ()
    return Scheduled(job.name, job.plan or _NO_PLAN, problems, job.spec.exclusive) if is_meant else None


def _has_misspelt_key(job: Job) -> bool:
    return any(
        each.hint in ('Did you mean "triggers"?', 'Did you mean "expectBy"?') for each in job.diagnostics
    )


def _problems_in(error: Exception) -> tuple[str, ...]:
    return _described(error.diagnostics) if isinstance(error, InvalidJob) else (mask_urls(str(error)),)


def _is_current(checked: _Checked) -> bool:
    if checked.job and checked.job.problems and time.monotonic() > checked.time + RECHECK_SECONDS:
        return False
    return all(_version(path) == version for path, version in checked.versions.items())


def _text_of(path: Path) -> str:
    try:
        return read_text(path, path.name)
    except JobflowError:
        return ""


def _is_of_interest(path: Path) -> bool:
    return bool(_OF_INTEREST.search(text := _text_of(path)) and _JOB.search(text))


def _in_job_folders(project: Project) -> Iterator[str]:
    root, home = str(project.root), str(project.home)
    for listed in (".", *project.server.job_folders):
        for folder, inner, names in os.walk(project.resolve(listed.removesuffix("**"))):
            if folder != root and (folder == home or CONFIG_NAME in names):
                inner.clear()
                continue
            inner[:] = filter(may_hold_jobs, inner) if listed.endswith("**") else ()
            for name in names:
                if name.endswith(".json") and not name.startswith(".") and not name.endswith(".test.json"):
                    yield os.path.join(folder, name)


def _with_clashes(jobs: dict[str, Scheduled]) -> dict[str, Scheduled]:
    """An address must lead to one job."""
    hooks = defaultdict(list)
    for name, job in jobs.items():
        for trigger in job.plan.triggers:
            if isinstance(trigger.spec, WebhookTrigger) and trigger.spec.enabled:
                hooks[trigger.spec.webhook].append(name)
    for hook, names in hooks.items():
        for name in set(names) if len(names) > 1 else ():
            problem = f'The webhook "{hook}" is declared in {" and in ".join(names)}. Rename one.'
            jobs[name] = jobs[name]._replace(problems=(*jobs[name].problems, problem))
    return jobs
