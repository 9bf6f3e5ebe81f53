"""Keeps a job under test away from the servers and folders that the real job uses."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from jobflow.errors import JobflowError
from jobflow.model.settings import Settings, settings_of
from jobflow.runtime.services import Services
from jobflow.storage import Files, Location

_LOCAL = re.compile(r"(?:jdbc:)?(?:(?:sqlite|duckdb)(?:\+\w+)?:(?:///)?|file:(?://(?=/))?)", re.IGNORECASE)
_REMOTE = re.compile(r"(?:jdbc:)?([a-z][\w+.:-]*)://", re.IGNORECASE)


def _server(url: str) -> str:
    """The scheme, host and port of a URL."""
    found = _REMOTE.match(url)
    assert found
    try:
        host = urlsplit(f"//{url[found.end() :]}").netloc.rpartition("@")[2]
    except ValueError:
        host = "?"
    return f"{found[1]}://{host}".lower()


class Fence:
    def __init__(self, top: Path, root: Path, allowed: Iterable[str]) -> None:
        self._root = root
        self._connections = set(allowed)
        self._folders = [top]
        self._servers: set[str] = set()
        # Kept apart from the run's outcome, since an error port may swallow the failure.
        self.breaches: list[JobflowError] = []
        for each in self._connections:
            self._allow(each)

    def _path(self, url: str) -> Path | None:
        if local := _LOCAL.match(url):
            url = url[local.end() :]
        return None if _REMOTE.match(url) else Path(os.path.realpath(self._root / url))

    def _allow(self, url: str) -> None:
        if path := self._path(url):
            self._folders.append(path)
        else:
            self._servers.add(_server(url))

    def require_inside(self, url: str, connection: str | None = None) -> None:
        path = self._path(url)
        if any(map(path.is_relative_to, self._folders)) if path else _server(url) in self._servers:
            return
        place = str(path) if path else _server(url)
        error = JobflowError(
            f"The job reached for {place}, which is outside the test's copy of the project.",
            f'Replace the component, lead it elsewhere, or list "{connection or place}" under "allow".',
        )
        self.breaches.append(error)
        raise error

    def admit_connections(self, services: Services) -> None:
        """Open the way to wherever the allowed connections of a run lead."""
        for name in self._connections & services.run.job.interface.connections.keys():
            self._allow(services.connection(name)["url"])

    def inspect(self, services: Services, settings: Settings) -> None:
        """Look at what settings name before a component acts, for servers that are not file storage."""
        for name, setting in settings_of(type(settings)).items():
            value: Any = getattr(settings, setting.attribute, None)
            for text in filter(
                lambda each: isinstance(each, str), value if isinstance(value, list) else [value]
            ):
                if setting.role == "connection":
                    self.require_inside(services.connection(text)["url"], text)
                elif name.endswith("Directory") or (
                    (setting.role == "url" or name.lower().endswith("url")) and _REMOTE.match(text)
                ):
                    self.require_inside(text)


class FencedFiles(Files):
    def __init__(self, root: Path, fence: Fence) -> None:
        super().__init__(root)
        self._fence = fence

    def locate(self, url: str, connection: str | None = None) -> Location:
        location = super().locate(url, connection)
        self._fence.require_inside(location.path if location.is_local else location.url, connection)
        return location

    def expand(self, url: str, connection: str | None = None) -> list[Location]:
        self.locate(url, connection)
        matches = super().expand(url, connection)
        # A match may be a link that leads elsewhere.
        for match in filter(lambda each: each.is_local, matches):
            self._fence.require_inside(match.path, connection)
        return matches
