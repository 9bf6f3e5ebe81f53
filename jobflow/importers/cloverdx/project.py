"""Converts the jobs of a project, and the jobs that those call."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from jobflow.errors import JobflowError
from jobflow.importers.cloverdx.graph import Call
from jobflow.importers.cloverdx.job import JobImport
from jobflow.importers.cloverdx.parameters import REFERENCE, WORKSPACE, Parameters
from jobflow.importers.cloverdx.sources import JOB_SUFFIXES, Sources, Unsupported, json_name
from jobflow.importers.conversion import Conversion, Json, Origin, placeholder
from jobflow.model.interface import BUILT_IN_PARAMETERS
from jobflow.model.project import Project
from jobflow.model.registry import Registry

MAX_SUBGRAPH_DEPTH = 20


class Converted(NamedTuple):
    job: Json
    work: JobImport


class ProjectImport:
    def __init__(self, root: Path, source: Path) -> None:
        self.sources, self.out = Sources(root), Conversion()
        # Without a workspace, nothing says that the folders below a lone file belong to it.
        is_whole = source.is_dir() or (root / WORKSPACE).exists()
        self.files = [
            path.relative_to(root).as_posix()
            for path in sorted(root.rglob("*") if is_whole else source.parent.iterdir())
            if path.suffix.lower() in JOB_SUFFIXES and path.is_file()
        ]
        self._registry = Registry(Project(Path(__file__).parent.parent / "none"))
        self._converted: dict[str, Converted] = {}
        self._open: list[str] = []
        self._share_parameters()

    def _share_parameters(self) -> None:
        """jobflow.toml wins over a job's default, so it gets only what no job defines otherwise."""
        workspace = Parameters(self.sources, self.out)
        with suppress(JobflowError):
            workspace.read_file(WORKSPACE)
        shared = {name: each for name, each in workspace.definitions.items() if not each.code}
        for file in self.files if shared else ():
            own = Parameters(self.sources, Conversion())
            with suppress(JobflowError):
                own.read(self.sources.xml(file), file)
            shared = {
                n: each for n, each in shared.items() if own.definitions.get(n, each).value == each.value
            }
        shared = {
            n: each for n, each in shared.items() if n not in BUILT_IN_PARAMETERS and "\\" not in each.value
        }
        while lacking := [
            n for n, each in shared.items() if set(REFERENCE.findall(each.value)) - set(shared)
        ]:
            shared = {name: each for name, each in shared.items() if name not in lacking}
        with suppress(JobflowError):
            for name, each in shared.items():
                workspace.definitions[name] = each._replace(description="", is_required=False)
            self.out.parameters = {name: workspace.declare(name) or "" for name in shared}

    def defaults(self, type: str) -> Json:
        try:
            fields = self._registry.load(type).Settings.model_fields
        except JobflowError:
            return {}
        return {field.alias or name: field.default for name, field in fields.items()}

    def target(self, file: str) -> str:
        """The new name of a job file. Of several that differ only in their suffix, the first gets it."""
        first = next((each for each in self.files if json_name(each) == json_name(file)), file)
        return json_name(file) if first == file else f"{file}.json"

    def variant(self, file: str, job: Json) -> str:
        """The name of a subgraph as one caller shapes it. It depends only on the content."""
        return f"{self.target(file).removesuffix('json')}{sha256(repr(job).encode()).hexdigest()[:6]}.json"

    @contextmanager
    def _inside(self, file: str) -> Iterator[None]:
        if file in self._open or len(self._open) > MAX_SUBGRAPH_DEPTH:
            raise Unsupported(
                f'The subgraph "{file}" calls itself, or is nested too deeply.', "Use a jobflow."
            )
        self._open.append(file)
        try:
            yield
        finally:
            self._open.pop()

    def convert_job(self, file: str, call: Call) -> Converted:
        """Once a parameter turns out to need pasting in, the job is converted again with that known."""
        key = repr((file, call))
        if key not in self._converted:
            with self._inside(file):
                work = JobImport(self, file, call)
                job = work.convert()
                if work.parameters.frozen or work.parameters.passwords:
                    work = JobImport(self, file, call, work)
                    job = work.convert()
            self._converted[key] = Converted(job, work)
        return self._converted[key]

    def convert(self, files: list[str]) -> Conversion:
        # Subgraphs come last: one that cannot stand without its caller's values needs no job of its own.
        waiting, done = sorted(files, key=lambda file: not file.lower().endswith(".sgrf")), set()
        while waiting:
            if (file := waiting.pop()) in done:
                continue
            done.add(file)
            try:
                job, work = self.convert_job(file, Call({}))
            except Unsupported as error:
                problem = self.out.problem(Origin(file), error.message, error.hint or "")
                job = {"version": 1, "kind": "graph", "components": {"UNCONVERTED": placeholder([problem])}}
                self.out.jobs[self.target(file)] = job
                continue
            stem = self.target(file).removesuffix("json")
            if not (file.lower().endswith(".sgrf") and any(name.startswith(stem) for name in self.out.jobs)):
                self.out.jobs[self.target(file)] = job
                self.out.include(work.out)
                waiting += sorted(work.children)
        self._hide_shared_passwords()
        return self.out

    def _hide_shared_passwords(self) -> None:
        """Those whose names do not tell, but that some job uses as one."""
        for name in sorted(
            {name for each in self._converted.values() for name in each.work.parameters.passwords}
        ):
            if (value := self.out.parameters.get(name)) and isinstance(value, str):
                self.out.parameters[name] = {
                    "default": self.out.secret(Origin(WORKSPACE), name, value),
                    "secure": True,
                }
