"""A run's way to its files: from URLs and named connections to locations."""

import contextlib
import copy
import os
import posixpath
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, NamedTuple

from jobflow.errors import JobflowError, did_you_mean
from jobflow.storage import patterns, staging, urls
from jobflow.storage.backend import Backend, Server
from jobflow.storage.errors import StorageError, explain
from jobflow.storage.location import Location
from jobflow.storage.pool import Claimer, Namer, Notice, Pool

if TYPE_CHECKING:
    import paramiko

Connections = Callable[[], Mapping[str, Mapping[str, Any]]]

_CREDENTIALS = {"password", "privateKey", "agent", "secretKey"}


class _Written(NamedTuple):
    """A path as the user wrote it, the folder that it starts from, and how to read its text."""

    base: Location
    path: str
    decode: Callable[[str], str]


class Files:
    def __init__(
        self,
        root: Path,
        connections: Connections = dict,
        temporary_beside: Namer = Location.temporary_sibling,
        claim: Claimer | None = None,
        left_behind: Notice = lambda file: None,
    ) -> None:
        self.root = root.absolute()
        self._connections = connections
        self._pool = Pool(temporary_beside, claim, left_behind)

    def with_connections(self, connections: Connections) -> "Files":
        """A view with other named connections that shares this one's sessions."""
        view = copy.copy(self)
        view._connections = connections
        return view

    def locate(self, url: str, connection: str | None = None) -> Location:
        """The one place that `url` names. Wildcards are ordinary characters here."""
        return _join(self._read(url, connection))

    def expand(self, url: str, connection: str | None = None) -> list[Location]:
        """What a pattern matches, sorted by name. Any other URL gives its one location, existing or not."""
        written = self._read(url, connection)
        literal = _join(written)
        is_pattern = patterns.has_wildcard(written.path) and literal.server.scheme not in urls.WEB_SCHEMES
        if not is_pattern or _exists(literal):
            return [literal]
        fixed = written.path.replace("?", "*").partition("*")[0]
        folder = fixed[: fixed.rfind("/") + 1]
        base = _join(written._replace(path=folder))
        return patterns.find_matches(base, written.path[len(folder) :], written.decode)

    def publish(self, pending: Mapping[str, Any]) -> None:
        """Put a sealed write in place. Repeating this, after a crash at any point, is safe."""
        target = self.locate(pending["url"])
        try:
            staging.publish(target, pending)
        finally:
            if not pending["append"]:
                self._pool.release(target)

    @contextlib.contextmanager
    def connect_ssh(self, url: str | None, connection: str | None = None) -> Iterator["paramiko.Transport"]:
        """Borrow the logged-in SSH transport of an ssh: or sftp: URL or connection. Close what you open."""
        from jobflow.storage.sftp import SftpBackend

        server = self.locate(url or ".", connection).server

        def live_transport(backend: Backend) -> "paramiko.Transport":
            if not isinstance(backend, SftpBackend):
                raise JobflowError("Commands need an SSH server.", "Give an ssh:// or sftp:// URL.")
            return backend.live_transport()

        try:
            backend, transport = self._pool.borrow(server, live_transport)
        except OSError as error:
            raise explain(f"open a session on {server}", error) from error
        try:
            yield transport
        finally:
            self._pool.give_back(server, backend)

    def close(self) -> None:
        self._pool.close()

    def _read(self, text: str, connection: str | None) -> _Written:
        if not text.strip():
            raise JobflowError("The file URL is empty.", 'Give a path or a URL; "." is the project folder.')
        scheme = urls.scheme_of(text)
        if scheme not in (None, "file"):
            return self._read_remote(urls.parse_remote(text), connection)
        project = Location(self._pool, Server("file"), str(self.root), {})
        if scheme:
            return _Written(project, urls.file_url_path(text), urls.decode)
        if connection is None:
            return _Written(project, text, str)
        settings = self._settings(connection)
        if urls.scheme_of(settings["url"]) in (None, "file"):
            return _Written(self.locate(settings["url"]), text, str)
        bare = _parse_connection(settings)._replace(options={})
        if bare.server.scheme in urls.WEB_SCHEMES:
            path, mark, query = text.partition("?")
            target = posixpath.join(bare.path.partition("?")[0], urls.encode(path)) + mark + query
            return self._read_remote(bare._replace(path=target), connection)
        return _Written(_join(self._read_remote(bare, connection)), text, str)

    def _read_remote(self, url: urls.Url, connection: str | None) -> _Written:
        server, options = url.server, url.options
        named = None
        if connection is not None:
            named = _best_match(url, [self._settings(connection)])
        if not named and not _CREDENTIALS & options.keys():
            named = _best_match(url, list(self._connections().values()))
        if named:
            server, options = named.server, {**named.options, **options}
        if server.scheme in urls.WEB_SCHEMES:
            from jobflow.storage.http import HttpLocation

            web = HttpLocation(
                self._pool, urls.with_options(server, options, self.root), url.path, url.options
            )
            return _Written(web, "", str)
        top = Location(self._pool, urls.with_options(server, options, self.root), "/", url.options)
        return _Written(top, url.path, urls.decode)

    def _settings(self, connection: str) -> Mapping[str, Any]:
        connections = self._connections()
        if connection not in connections:
            hint = did_you_mean(connection, connections) or 'Declare it under "connections".'
            raise JobflowError(f'There is no connection named "{connection}".', hint)
        return connections[connection]


def _parse_connection(settings: Mapping[str, Any]) -> urls.Url:
    url = urls.parse_remote(settings["url"])
    options = {**url.options, **settings}
    del options["url"]
    options.pop("description", None)
    server = url.server._replace(user=options.pop("user", None) or url.server.user)
    return urls.Url(server, url.path, options)


def _best_match(url: urls.Url, connections: list[Mapping[str, Any]]) -> urls.Url | None:
    """The connection to the URL's server and account; of several, the one whose folder is closest."""
    wanted = url.server
    candidates = []
    for settings in connections:
        if wanted.scheme == urls.scheme_of(settings["url"]):
            with contextlib.suppress(JobflowError):  # A faulty connection is reported where it is named.
                candidates.append(_parse_connection(settings))
    matches = [
        each for each in candidates if each.server == wanted._replace(user=wanted.user or each.server.user)
    ]
    if len({each.server.user for each in matches}) > 1:
        raise JobflowError(
            f"Several connections lead to {wanted}, as different users.", "Put the user in the URL."
        )
    return max(
        matches, key=lambda each: len(each.path) if url.path.startswith(each.path) else 0, default=None
    )


def _join(written: _Written) -> Location:
    if written.base.server.scheme in urls.WEB_SCHEMES:
        return written.base
    text = written.decode(written.path)
    if "\0" in text:
        raise JobflowError("A path cannot hold a NUL character.")
    base = written.base
    path = os.path.normpath((base / text).path) if base.is_local else str(PurePosixPath(base.path, text))
    location = base / path
    location.trailing_slash = text.endswith("/")
    return location


def _exists(location: Location) -> bool:
    try:
        location.listed = location.stat()
    except StorageError as error:  # Some servers refuse a name with a wildcard in it.
        if error.is_lost_connection:
            raise
        return False
    return location.listed is not None
