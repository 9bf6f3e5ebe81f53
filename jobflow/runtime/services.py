"""What every component and step can use."""

from collections.abc import Callable, Mapping
from datetime import tzinfo
from typing import TYPE_CHECKING, Any

from jobflow.ctl.types import Row
from jobflow.model.job import Job
from jobflow.model.project import Project
from jobflow.runtime.memory import default_limit
from jobflow.runtime.session import Resource

if TYPE_CHECKING:
    from jobflow.runtime.intake import IntakeFile
    from jobflow.runtime.processes import Processes
    from jobflow.runtime.run import Run
    from jobflow.storage import Files


class Services:
    run: "Run"
    component: str
    number: int | None = None

    @property
    def project(self) -> Project:
        return self.run.session.project

    @property
    def zone(self) -> tzinfo:
        return self.run.session.project.zone

    @property
    def parameters(self) -> Mapping[str, Any]:
        """The job's parameters, and as "secret:NAME" the secrets that it names."""
        return self.run.parameters

    @property
    def dictionary(self) -> Row:
        return self.run.dictionary

    @property
    def files(self) -> "Files":
        return self.run.files

    @property
    def processes(self) -> "Processes":
        return self.run.session.processes

    @property
    def file(self) -> "IntakeFile | None":
        """The file that this run works on, under ProcessFiles: its `id`, `name` and `content_hash`."""
        return self.run.file

    @property
    def written(self) -> Row:
        """The component's settings as the job file has them, before parameters and secrets are put in."""
        return self.run.job.every_node[self.component].written

    def connection(self, name: str) -> dict[str, Any]:
        """A named connection: its "url" and options."""
        return self.run.bindings.connection(name)

    def resource(self, key: object, create: Callable[[], Resource]) -> Resource:
        """Something made once, such as a pool of connections, and closed when the top-level run ends."""
        return self.run.session.resource(key, create)

    def memory_limit(self, own: int | None = None) -> int:
        """The bytes that a component may hold: its own limit, the job's, the project's or a share of all."""
        return own or self.run.job.spec.memory_limit or self.project.config.memory_limit or default_limit()

    def load_job(self, url: str) -> Job:
        return self.run.session.loader.load(self.project.resolve(url))

    async def pause(self, seconds: float) -> None:
        """Let time pass, as between two attempts. Job tests skip the wait."""
        await self.run.session.pause(seconds)

    def mask(self, text: str) -> str:
        """The text without secrets, for anything that leaves the run other than through `log`."""
        return self.run.session.masker.mask(text)

    def keep_secret(self, name: str, value: str) -> None:
        """Mask a value that the work has come by, such as an access token, from now on."""
        self.run.session.masker.add(f"{name} of {self.component}", value)

    def admit(self, url: str) -> None:
        """Call this before reaching a server that no setting names. A job test refuses unless it allows it."""
        self.run.session.admit(url)

    def log(self, message: str, level: str = "info") -> None:
        self.run.log(level, message, self.component, self.number)
