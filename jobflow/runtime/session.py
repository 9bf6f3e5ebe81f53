"""What a top-level run and all its children share."""

import asyncio
import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar

from jobflow.journal.codec import Codec
from jobflow.journal.recall import Recall
from jobflow.journal.store import Journal
from jobflow.masking import Masker, mask_urls
from jobflow.model.job import Job
from jobflow.model.loader import Loader
from jobflow.runtime.observer import Observer
from jobflow.runtime.threads import Threads
from jobflow.runtime.tokens import digest
from jobflow.text import storable

if TYPE_CHECKING:
    from jobflow.model.declaration import Declaration
    from jobflow.runtime.context import Context
    from jobflow.runtime.leftovers import Leftovers
    from jobflow.runtime.processes import Processes
    from jobflow.runtime.replay import Resumption
    from jobflow.runtime.run import Run
    from jobflow.storage import Files, Location


class Closeable(Protocol):
    def close(self) -> None: ...


Resource = TypeVar("Resource", bound=Closeable)


class Session:
    sends_alerts = True
    # Whether children may go to other executors.
    delegates = True
    starts_daemons = True

    def __init__(
        self, loader: Loader, observer: Observer | None = None, masker: Masker | None = None
    ) -> None:
        self.key = os.urandom(8).hex()
        self.loader = loader
        self.project = loader.project
        self.observer = observer or Observer()
        self.masker = masker or Masker()
        self.codec = Codec(self.masker)
        self.active: dict[int, Run] = {}
        self.resumption: Resumption | None = None
        self._resources: dict[object, Any] = {}
        self._resource_guard = RLock()
        self._definitions: dict[Job, bytes] = {}
        self._secrets: dict[str, str] = {}
        self._cleanup = ExitStack()
        self.threads = self.resource(Threads, Threads)

    def resource(self, key: object, create: Callable[[], Resource]) -> Resource:
        """Something made once, such as a pool of connections, and closed when the top-level run ends."""
        with self._resource_guard:
            if key not in self._resources:
                self._resources[key] = create()
                self._cleanup.callback(self._resources[key].close)
            found: Resource = self._resources[key]
            return found

    @cached_property
    def journal(self) -> Journal:
        return self.resource(Journal, lambda: Journal(self.project.home))

    @cached_property
    def recall(self) -> Recall:
        return Recall(self.journal, self.codec)

    @cached_property
    def files(self) -> "Files":
        from jobflow.storage import Files

        def name(target: "Location") -> "Location":
            return self.leftovers.temporary_beside(target)

        def left_behind(file: "Location") -> None:
            self.leftovers.keep_marker(file)

        return self.resource(Files, lambda: Files(self.project.root, dict, name, self._claim, left_behind))

    def _claim(self, target: "Location") -> Callable[[], None]:
        from jobflow.runtime.claims import claim

        top = next(iter(list(self.active.values())), None)
        return claim(
            target, f"run {top.root_id} ({top.job.name}, process {os.getpid()})" if top else "another run"
        )

    @cached_property
    def leftovers(self) -> "Leftovers":
        from jobflow.runtime.leftovers import Leftovers

        return self.resource(Leftovers, lambda: Leftovers(self.staging_folder, self.journal))

    @property
    def staging_folder(self) -> Path:
        return self.project.home / "staging"

    @cached_property
    def processes(self) -> "Processes":
        from jobflow.runtime.processes import Processes

        return self.resource(Processes, lambda: Processes(self.threads))

    def secret(self, name: str) -> str:
        if name not in self._secrets:
            value = self.find_secret(name)
            self.masker.add(f"secret {name}", value)
            self._secrets[name] = value
        return self._secrets[name]

    def find_secret(self, name: str) -> str:
        from jobflow.secret_store import find_secret

        return find_secret(self.project.root, name)

    def component_for(self, context: "Context[Any]") -> "Declaration":
        """What does a component's work in one run. A job test may put something else there."""
        return context.node.component

    def admit(self, url: str) -> None:
        """A job test refuses servers that it does not allow."""

    async def pause(self, seconds: float) -> None:
        """Wait only so that time passes. A job test does not."""
        await asyncio.sleep(seconds)

    @staticmethod
    def definition_key(job: Job) -> bytes:
        return digest(storable(mask_urls(job.document.text)).encode())

    def definition(self, job: Job) -> bytes:
        """Store the job's text, so that the history can show it as it was, and give its key."""
        if job not in self._definitions:
            text = storable(self.masker.mask(job.document.text))
            self._definitions[job] = key = self.definition_key(job)
            self.journal.write("INSERT OR IGNORE INTO definitions VALUES (?, ?)", key, text)
        return self._definitions[job]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()
