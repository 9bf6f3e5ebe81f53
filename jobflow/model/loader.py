"""Reads and checks job files, each once."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from jobflow.ctl.types import UNKNOWN, Record
from jobflow.errors import JobflowError, did_you_mean
from jobflow.model.builder import JobBuilder
from jobflow.model.diagnostics import MAX_ERRORS, Diagnostic, InvalidJob, Place, Refused, TooManyErrors
from jobflow.model.document import Document
from jobflow.model.interface import Interface
from jobflow.model.job import Boundary, Job, Node
from jobflow.model.jobfile import FORMAT_VERSION, JobFile
from jobflow.model.project import Project
from jobflow.model.registry import Registry
from jobflow.model.salvage import Outline, salvage
from jobflow.model.settings import Mistake, validate

MAX_NESTING = 64
MAX_COMPONENTS = 10_000
MAX_SUBGRAPH_CHECKS = 5_000


class Loader:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.registry = Registry(project)
        self._jobs: dict[Path, tuple[tuple[int, int], Job]] = {}
        self._passed: set[Job] = set()
        self._surveyed: dict[tuple[Job, tuple[Record, ...]], Job] = {}
        self._depth = 0
        # The subgraphs that are being checked, and how many the outermost job has needed so far.
        self._embedding: list[Path] = []
        self._uses = 0

    def load(self, path: Path, parameters: Mapping[str, Any] | None = None) -> Job:
        """The job, if it and its children pass the check. `parameters` can settle children's names."""
        job = self.inspect(path, parameters)
        if job not in self._passed:
            if errors := [each for each in job.problems() if each.severity == "error"]:
                raise InvalidJob(errors)
            self._passed.add(job)
        return job

    def inspect(self, path: Path, parameters: Mapping[str, Any] | None = None) -> Job:
        """Like `read`, but a file that cannot be read is reported as a diagnostic, by InvalidJob."""
        try:
            return self.read(path, parameters)
        except Refused:
            raise
        except JobflowError as error:
            place = Place(self.project.name_of(path))
            raise InvalidJob([Diagnostic(place, "unreadable", error.message, error.hint)]) from None

    def read(self, path: Path, parameters: Mapping[str, Any] | None = None) -> Job:
        """The job with its diagnostics, whatever they are. A file that has changed is read again."""
        try:
            status = self.project.code_path(path).stat()
        except (OSError, ValueError):
            raise self._not_found(path) from None
        version = (status.st_mtime_ns, status.st_size)
        if path in self._jobs and self._jobs[path][0] == version:
            return self._jobs[path][1]
        return self.parse(path, self.project.read_code(path), parameters, version)

    def as_it_was(self, name: str, text: str) -> Job:
        """A job of the history, from the text of its file. One written in place is named `FILE#COMPONENT`."""
        for cut in (index for index, letter in enumerate(name) if letter == "#"):
            for job in self.parse(self.project.resolve(name[:cut]), text).family():
                if job.name == name:
                    return job
        return self.parse(self.project.resolve(name), text)

    def with_surveys(self, job: Job, records: dict[str, Record]) -> Job:
        """A job that has passed, as it is with the records that its data turned out to have."""
        if records == job.surveys and not any(each is UNKNOWN for each in job.surveys.values()):
            return job
        key = job, tuple(records.values())
        if key not in self._surveyed:
            again = Job(job.path, job.document, job.spec, job.interface)
            again.name, again.base, again.inherited = job.name, job.base, job.inherited
            again.surveys, again.boundary, again.kind = records, job.boundary, job.kind
            self._uses = 0
            with suppress(TooManyErrors):
                JobBuilder(self, again, job.base, job.given).build(
                    Outline(job.spec, dict(enumerate(job.spec.edges)))
                )
            if errors := [each for each in again.diagnostics if each.severity == "error"]:
                found = "; ".join(f'"{id}" found {record!r}' for id, record in records.items())
                raise JobflowError(f"The job does not fit its data: {found}.\n{InvalidJob(errors)}")
            self._surveyed[key] = again
        return self._surveyed[key]

    def subgraph(self, path: Path, parameters: Mapping[str, Any], boundary: Boundary) -> Job:
        """A job file, checked for one use as a subgraph."""
        name = self.project.name_of(path)
        if path in self._embedding:
            raise JobflowError(f"The subgraph {name} contains itself.")
        if not self.project.code_path(path).is_file():
            raise self._not_found(path)
        self._uses += 1
        if self._uses > MAX_SUBGRAPH_CHECKS:
            raise JobflowError(
                f"This job's subgraphs need more than the limit of {MAX_SUBGRAPH_CHECKS:,} checks.",
                "Split it into child jobs.",
            )
        self._embedding.append(path)
        try:
            return self.parse(path, self.project.read_code(path), parameters, boundary=boundary)
        finally:
            self._embedding.pop()

    def inline(
        self,
        outer: Job,
        node: Node,
        setting: str,
        entries: Mapping[str, Any],
        known: Mapping[str, Any],
        boundary: Boundary | None = None,
    ) -> Job:
        """A job written in a component's setting, which shares the outer job's declarations."""
        raw, base = {"kind": "jobflow", **node.written[setting]}, (*node.pointer, setting)
        if isinstance(own := raw.get("dictionary", {}), dict):
            raw["dictionary"] = {**entries, **own}
        outline, mistakes = _outline(raw)
        interface = Interface(outline.spec, outer.document, base, self.project, outer.interface)
        job = Job(outer.path, outer.document, outline.spec, interface)
        job.name, job.base = f"{outer.name}#{node.id}", base
        job.inherited = tuple(
            name for name in outer.interface.parameters if name not in outline.spec.parameters
        )
        with suppress(TooManyErrors):
            job.add(*interface.diagnostics)
            for pointer, code, message, hint in mistakes:
                job.report(base + pointer, code, message, hint, key=code == "unknown-setting")
            job.muted |= outline.muted
            names = _embed(job, boundary) if boundary else job.inherited
            JobBuilder(self, job, base, {name: known[name] for name in names if name in known}).build(outline)
        return job

    def _not_found(self, path: Path) -> JobflowError:
        neighbours = [self.project.name_of(each) for each in path.parent.glob("*.json")]
        name = self.project.name_of(path)
        hint = did_you_mean(name, neighbours) or f"Relative paths start at {self.project.root}."
        return JobflowError(f'There is no job file "{name}".', hint)

    def parse(
        self,
        path: Path,
        text: str,
        parameters: Mapping[str, Any] | None = None,
        version: tuple[int, int] = (0, 0),
        boundary: Boundary | None = None,
    ) -> Job:
        """Check `text` as if it were the content of `path`."""
        if self._depth >= MAX_NESTING:
            raise JobflowError(f"Jobs are nested deeper than the limit of {MAX_NESTING}.")
        name = self.project.name_of(path)
        try:
            document = Document(name, text)
            diagnostics = document.problems
        except InvalidJob as error:
            document, diagnostics = Document(name, '{"kind": "jobflow"}'), error.diagnostics
        refusal = _refusal(document.value)
        outline, mistakes = _outline({"kind": "jobflow"} if refusal else document.value)
        job = Job(path, document, outline.spec, Interface(outline.spec, document, (), self.project))
        job.is_readable = document.text is text and not refusal
        if boundary:
            names = _embed(job, boundary)
            parameters = {name: value for name, value in (parameters or {}).items() if name in names}
        else:
            # Entered before its components are checked, so that a job that calls itself finds it.
            self._jobs[path] = version, job
            self._uses = self._uses if self._embedding else 0
        self._depth += 1
        try:
            job.add(*diagnostics, *job.interface.diagnostics)
            for pointer, code, message, hint in [refusal] if refusal else mistakes:
                job.report(pointer, code, message, hint, key=code == "unknown-setting")
            job.muted |= outline.muted | ({"type-mismatch"} if job.interface.has_bad_type else set())
            is_sound = job.is_readable and "unknown-parameter" not in job.muted
            JobBuilder(self, job, (), (parameters or {}) if is_sound else {}).build(outline)
        except TooManyErrors:
            message, end = f"The check stopped after {MAX_ERRORS} errors.", Place.at(name, text, len(text))
            job.diagnostics.append(Diagnostic(end._replace(text=""), "too-many-errors", message))
        except BaseException:
            self._jobs.pop(path, None)
            raise
        finally:
            self._depth -= 1
        return job


def _embed(job: Job, boundary: Boundary) -> tuple[str, ...]:
    """Make a job one use of a subgraph. Gives the parameters that it takes; the caller reports others."""
    job.boundary, job.kind = boundary, "graph"
    return tuple(job.interface.parameters)


def _outline(raw: dict[str, Any]) -> tuple[Outline, list[Mistake]]:
    spec, mistakes = validate(JobFile, raw)
    return salvage(raw, mistakes) if mistakes else Outline(spec, dict(enumerate(spec.edges))), mistakes


def _refusal(raw: Any) -> Mistake | None:
    if not isinstance(raw, dict):
        return Mistake((), "bad-value", "A job is a JSON object, in curly brackets.")
    if isinstance(version := raw.get("version"), int) and version > FORMAT_VERSION:
        message = f"This job has format version {version}; this jobflow reads up to {FORMAT_VERSION}."
        return Mistake(("version",), "newer-format", message, "Upgrade jobflow.")
    if isinstance(components := raw.get("components"), dict) and len(components) > MAX_COMPONENTS:
        message = f"A job may have at most {MAX_COMPONENTS:,} components."
        return Mistake(("components",), "too-large", message, "Split it into child jobs.")
    return None
