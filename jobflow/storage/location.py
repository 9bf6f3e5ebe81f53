"""One file or folder, wherever it is."""

import contextlib
import errno
import io
import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, TypeVar

from jobflow.storage import urls
from jobflow.storage.backend import Backend, FileInfo, Permissions, Server
from jobflow.storage.errors import StorageError, explain
from jobflow.storage.pool import Pool
from jobflow.storage.staging import Staged
from jobflow.storage.streams import PooledStream

T = TypeVar("T")

MAX_DEPTH = 200
_TEMPORARY = re.compile(r"\.jobflow-[0-9a-f]{16}\.(part|append)")


class Location:
    """A place that need not exist. `str()` names it for messages and never holds a password."""

    __slots__ = ("_url_options", "listed", "path", "pool", "server", "trailing_slash")

    def __init__(self, pool: Pool, server: Server, path: str, url_options: Mapping[str, str]) -> None:
        self.pool = pool
        self.server = server
        self.path = path
        self._url_options = url_options
        self.trailing_slash = False  # Whether it was written as "name/", which asks for a folder.
        self.listed: FileInfo | None = None  # What the listing that found it said.

    @property
    def is_local(self) -> bool:
        return self.server.scheme == "file"

    @property
    def url(self) -> str:
        """Absolute and percent-encoded. It holds the credentials that were written in the URL itself."""
        if self.is_local:
            return f"file://{urls.encode(self.path)}"
        return urls.format_remote(self.server, self.path, self._url_options)

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def local_path(self) -> Path | None:
        return Path(self.path) if self.is_local else None

    @property
    def parent(self) -> "Location":
        return self._at(posixpath.dirname(self.path))

    def __truediv__(self, name: str) -> "Location":
        return self._at(posixpath.join(self.path, name))

    def __str__(self) -> str:
        return self.path if self.is_local else f"{self.server}{self.path}"

    def __repr__(self) -> str:
        return f"Location({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Location) and self.path == other.path and self.shares_server(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def stat(self) -> FileInfo | None:
        return self._call("look at", lambda backend: backend.stat(self.path))

    def describe(self) -> FileInfo:
        """What its listing said, or else what it is now. It must exist, as a folder if written "name/"."""
        info = self.listed or self.stat()
        if info is None:
            raise self.error("find", errno.ENOENT)
        if self.trailing_slash and not info.is_directory:
            raise self.error("open the folder", errno.ENOTDIR)
        return info

    def resolve(self) -> "Location":
        """The same file by a path without links."""
        return self._at(self._call("look at", lambda backend: backend.real_path(self.path)))

    def children(self, temporary: bool = False, whole: bool = False) -> list["Location"]:
        """What the folder holds, sorted by name.

        Unfinished writes are left out unless `temporary`. So is what no path can name, which `whole` refuses.
        """
        found = []
        for info in sorted(self._call("list", lambda backend: backend.list(self.path)), key=lambda i: i.name):
            if whole and "/" in info.name:
                hint = 'Rename what it holds so that no name has "//", "/./" or "/../" in it.'
                raise StorageError(f"Cannot list all of {self}: no path can reach {self}/{info.name}.", hint)
            is_child = info.name not in ("", ".", "..") and "/" not in info.name
            if is_child and (temporary or not _TEMPORARY.fullmatch(info.name)):
                found.append(self / info.name)
                found[-1].listed = info
        return found

    def walk(self) -> Iterator["Location"]:
        """Everything below the folder, depth first, parents before children. Links are not entered."""
        levels = [iter(self.children(whole=True))]
        while levels:
            child = next(levels[-1], None)
            if child is None:
                levels.pop()
                continue
            yield child
            if child.describe().is_directory and not child.describe().is_link:
                if len(levels) >= MAX_DEPTH:
                    raise StorageError(f"Cannot list {self}: its folders nest more than {MAX_DEPTH} deep.")
                levels.append(iter(child.children(whole=True)))

    def open_read(self, offset: int = 0) -> BinaryIO:
        raw = self._open("read", lambda backend: backend.open_read(self.path, offset))
        return io.BufferedReader(raw, 1 << 16)

    @contextlib.contextmanager
    def open_write(self, make_dirs: bool = False, permissions: int | None = None) -> Iterator[BinaryIO]:
        """Write a file that gets its name only if the block ends without an error.

        An existing file keeps its permissions; a new local one gets `permissions` less the umask.
        """
        staged = Staged(self, False, make_dirs, spool=False, permissions=permissions)
        try:
            yield staged.stream
            staged.commit()
        except BaseException:
            staged.discard()
            raise

    def stage(self, append: bool = False, make_dirs: bool = False) -> Staged:
        """Start a write that takes effect when `Files.publish` is given its seal."""
        return Staged(self, append, make_dirs, spool=not self.is_local)

    def open_in_place(
        self, append: bool = False, permissions: Permissions | None = None, shown_as: "Location | None" = None
    ) -> PooledStream:
        """Write straight to this name, unbuffered. Errors name `shown_as`, if given."""
        return (shown_as or self)._open(
            "write", lambda backend: backend.open_write(self.path, append, permissions)
        )

    def temporary_sibling(self) -> "Location":
        return self.parent / f".jobflow-{os.urandom(8).hex()}.part"

    def mkdir(self, parents: bool = False) -> None:
        """Make the folder unless it is there."""
        info = self.stat()
        if info is None:
            if parents and self.parent != self:
                self.parent.mkdir(parents=True)
            try:
                return self._call("create the folder", lambda backend: backend.make_directory(self.path))
            except StorageError:
                if (info := self.stat()) is None:  # Otherwise someone else was quicker.
                    raise
        if not info.is_directory:
            raise StorageError(f"Cannot create the folder {self}: a file has that name.")
        return None

    def touch(self, modified: datetime | None = None) -> None:
        """Create an empty file if nothing is there, and set the time. Content is never changed."""
        if self.stat() is None:
            self.open_in_place(append=True).close()
            if modified is None:
                return
        moment = modified or datetime.now(UTC)
        self._call("set the time of", lambda backend: backend.set_modified(self.path, moment))

    def delete(self, recursive: bool = False) -> None:
        """Delete a file, a link (never what it points to) or a folder: an empty one unless `recursive`."""
        info = self.describe()
        try:
            # Tried on folders too, because FTP shows a link to a folder as a folder.
            return self.unlink()
        except StorageError as error:
            if not info.is_directory or info.is_link or error.is_lost_connection:
                raise
        for child in self.children(temporary=True) if recursive else ():
            child.delete(recursive=True)
        return self._call("delete", lambda backend: backend.remove_directory(self.path))

    def unlink(self, missing_ok: bool = False) -> None:
        try:
            self._remove(f"delete {self}", lambda backend: backend.remove_file(self.path))
        except StorageError as error:
            if not missing_ok or error.is_lost_connection or self.stat():
                raise

    def rename(self, target: "Location") -> None:
        """Rename within one server, replacing a file at `target`."""
        if not self.shares_server(target):
            raise self.error(f"rename to {target} the file", errno.EXDEV)
        try:
            self._rename(target)
        except StorageError as error:
            if self.is_local or error.is_lost_connection:
                raise
            old = target.stat()
            if not (old and old.is_file and self.stat()):
                raise
            self._rename_over(target)

    def shares_server(self, other: "Location") -> bool:
        # Two services can each have a bucket of one name.
        return str(self.server) == str(other.server) and self._endpoint == other._endpoint

    @property
    def _endpoint(self) -> object:
        return self.server.option("endpoint")

    @contextlib.contextmanager
    def append_lock(self) -> Iterator[bool]:
        """Keep other appenders out. Gives True if that covers other processes as well as this run."""
        with self.pool.append_lock(self.server), contextlib.ExitStack() as held:
            yield self._call("lock", lambda backend: held.enter_context(backend.lock(self.parent.path)))

    def error(self, verb: str, code: int) -> StorageError:
        return explain(f"{verb} {self}", OSError(code, os.strerror(code)))

    def _rename(self, target: "Location") -> None:
        action = f"write {target}" if _TEMPORARY.fullmatch(self.name) else f"rename {self} to {target}"
        self._remove(action, lambda backend: backend.rename(self.path, target.path))

    def _remove(self, action: str, operation: Callable[[Backend], None]) -> None:
        """Do what takes this name away. The pool repeats it on a new session, which must not say "missing"."""
        was_sent = False

        def attempt(backend: Backend) -> None:
            nonlocal was_sent
            if was_sent and backend.stat(self.path) is None:
                raise ConnectionError("the connection was lost before the server confirmed it")
            was_sent = True
            operation(backend)

        try:
            try:
                self.pool.call(self.server, attempt)
            except OSError as error:
                raise explain(action, error) from error
        except StorageError as error:
            error.may_have_acted = was_sent and error.is_lost_connection
            raise

    def _rename_over(self, target: "Location") -> None:
        """For servers that refuse to replace a file: keep the old one aside until the new one is in place."""
        aside = target.temporary_sibling()
        target._rename(aside)
        try:
            self._rename(target)
        except StorageError as error:
            with contextlib.suppress(StorageError):
                if not (error.may_have_acted and target.stat()):
                    aside._rename(target)
            raise
        with contextlib.suppress(StorageError):  # The rename is done, and must be reported as done.
            aside.unlink()

    def _at(self, path: str) -> "Location":
        return Location(self.pool, self.server, path, self._url_options)

    def _call(self, verb: str, operation: Callable[[Backend], T]) -> T:
        try:
            return self.pool.call(self.server, operation)
        except OSError as error:
            raise explain(f"{verb} {self}", error) from error

    def _open(self, verb: str, opener: Callable[[Backend], io.RawIOBase]) -> PooledStream:
        try:
            backend, raw = self.pool.borrow(self.server, opener)
        except OSError as error:
            raise explain(f"{verb} {self}", error) from error
        return PooledStream(self.pool, self.server, backend, raw, f"{verb} {self}")
