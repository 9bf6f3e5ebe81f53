"""Looks for the files of one trigger. Each look has its own thread, so a slow server holds up nothing else."""

import math
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from threading import Thread
from typing import Any, NamedTuple

from jobflow.errors import JobflowError
from jobflow.masking import Masker
from jobflow.model import templates
from jobflow.model.interface import Parameters
from jobflow.model.project import Project
from jobflow.model.triggers import FileTrigger, Trigger
from jobflow.runtime.binding import SECRET_OPTIONS
from jobflow.secret_store import find_secret
from jobflow.storage import Files, Location, StorageError, urls
from jobflow.storage.settling import Settling, files_at, stamp_of

LOCAL_POLL_SECONDS = 1
REMOTE_POLL_SECONDS = 30


class Arrival(NamedTuple):
    # A path, or a URL without credentials.
    path: str
    name: str
    # Its size and time.
    stamp: str
    has_settled: bool


class Look(NamedTuple):
    files: list[Arrival]
    problem: str | None = None
    # Whether the problem may well pass by itself.
    is_passing: bool = False


class Watch:
    def __init__(self, project: Project, trigger: Trigger, clock: Callable[[], float]) -> None:
        """`clock` gives seconds, and never goes back."""
        assert isinstance(trigger.spec, FileTrigger)
        self.trigger, self.spec = trigger, trigger.spec
        self._project, self._clock = project, clock
        self._files = Files(project.root, self._connections)
        self._settling = Settling(clock)
        self._masker = Masker()
        self._is_local = True
        self._due = self._resting_until = -math.inf
        self._latest: list[Location] = []
        # Since when its looks have been failing, or its batch held back.
        self.troubled_since: float | None = None
        self._thread: Thread | None = None
        self._result: Look | None = None

    def poll(self) -> Look | None:
        """The result of a look that has ended, once. Starts the next when it is due."""
        if self._thread and self._thread.is_alive():
            return None
        result, self._result = self._result, None
        if self._clock() < self._resting_until:
            return None
        if result is None and self._clock() >= self._due:
            self._thread = Thread(target=self._work, name="jobflow-watch", daemon=True)
            self._thread.start()
        return result

    def rest(self, seconds: float) -> None:
        self._resting_until = self._clock() + seconds

    def close(self) -> None:
        Thread(target=self._close, name="jobflow-watch", daemon=True).start()

    def _close(self) -> None:
        if self._thread:
            self._thread.join()
        self._files.close()

    def _work(self) -> None:
        settle = self.spec.settle
        try:
            settled = set(self._settling.look(self._listing(), settle))
            self._result = Look([_arrival(file, file in settled) for file in self._latest])
        except Exception as error:
            self._result = Look([], self._masker.mask(str(error)), isinstance(error, StorageError))
        pause = LOCAL_POLL_SECONDS if self._is_local else REMOTE_POLL_SECONDS
        interval = self.spec.poll_interval.total_seconds() if self.spec.poll_interval else pause
        if not all(file.has_settled for file in self._result.files):
            interval = min(interval, settle.total_seconds())
        self._due = self._clock() + interval

    def _listing(self) -> Iterator[Location]:
        url = str(self._fill(self.spec.file))
        self._masker.notice(url)
        if self.spec.connection:
            self._connection(self.spec.connection)
        named = self._files.locate(url, self.spec.connection)
        self._is_local = named.is_local
        # Senders upload under hidden names.
        self._latest = [
            file
            for file in files_at(self._files, url, self.spec.connection)
            if not file.name.startswith(".") or named.name.startswith(".")
        ]
        if not self._latest:
            # A folder that is not mounted is not an empty one, whose files could be forgotten.
            path = named.path + "/" * named.trailing_slash
            (named / posixpath.dirname(re.split(r"[*?]", path)[0])).describe()
        yield from self._latest

    def _fill(self, template: Any) -> Any:
        interface = self.trigger.interface
        parameters = Parameters(interface, {}, self._outside)
        for _, match in templates.references(template):
            if (parameter := interface.parameters.get(match["name"])) and parameter.secure:
                self._masker.add(match["name"], parameters[match["name"]] or "")
        return templates.fill(template, parameters.__getitem__)

    def _outside(self, name: str) -> str:
        if name == "PROJECT_DIR":
            return str(self._project.root)
        if not name.startswith(templates.SECRET_PREFIX):
            raise JobflowError(f'"{name}" has no value before a run.', "Give it a default.")
        secret = find_secret(self._project.root, name.removeprefix(templates.SECRET_PREFIX))
        self._masker.add(name, secret)
        return secret

    def _connection(self, name: str) -> dict[str, Any]:
        filled: dict[str, Any] = self._fill(self.trigger.interface.connections[name])
        self._masker.notice(str(filled["url"]))
        for option in filled.keys() & set(SECRET_OPTIONS):
            self._masker.add(option, str(filled[option]))
        return filled

    def _connections(self) -> dict[str, dict[str, Any]]:
        found = {}
        for name in self.trigger.interface.connections:
            with suppress(JobflowError):
                found[name] = self._connection(name)
        return found


def _arrival(file: Location, has_settled: bool) -> Arrival:
    size, modified = stamp_of(file)
    path = file.path if file.is_local else urls.format_remote(file.server, file.path, {})
    return Arrival(path, file.name, f"{size} {modified}", has_settled)
