"""What a kind of storage must provide, and the table of those that exist."""

import importlib
import io
import stat
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from typing import Any, ClassVar, NamedTuple

from jobflow.errors import JobflowError, did_you_mean

# URL scheme -> module, class and default port. A module is imported when a URL first names its scheme.
SCHEMES: dict[str, tuple[str, str, int]] = {
    "file": ("jobflow.storage.local", "LocalBackend", 0),
    "ftp": ("jobflow.storage.ftp", "FtpBackend", 21),
    "ftps": ("jobflow.storage.ftp", "FtpsBackend", 21),
    "http": ("jobflow.storage.http", "HttpBackend", 80),
    "https": ("jobflow.storage.http", "HttpBackend", 443),
    "s3": ("jobflow.storage.s3", "S3Backend", 0),
    "sftp": ("jobflow.storage.sftp", "SftpBackend", 22),
    "ssh": ("jobflow.storage.sftp", "SftpBackend", 22),
}

REMOTE_OPTIONS: Mapping[str, type] = {
    "user": str,
    "password": str,
    "timeout": float,
    "temporaryName": bool,
    "verifySize": bool,
}


class FileInfo(NamedTuple):
    """A file or folder as it was when looked at. A link is described by what it points to."""

    name: str
    size: int
    modified: datetime | None
    is_directory: bool
    is_file: bool
    is_link: bool = False
    permissions: int | None = None

    @classmethod
    def from_mode(cls, name: str, mode: int, size: int, mtime: float | None, is_link: bool) -> "FileInfo":
        modified = None if mtime is None else datetime.fromtimestamp(mtime, UTC)
        is_directory, is_file = stat.S_ISDIR(mode), stat.S_ISREG(mode)
        return cls(name, size, modified, is_directory, is_file, is_link, mode & 0o777)


class Permissions(NamedTuple):
    """The mode bits for a new file. Unless `exact`, the umask takes some away."""

    bits: int
    exact: bool


class Server(NamedTuple):
    """Everything that decides how to connect. Equal servers share connections."""

    scheme: str
    host: str = ""
    port: int = 0
    user: str = ""
    options: tuple[tuple[str, Any], ...] = ()

    def option(self, name: str, default: Any = None) -> Any:
        return dict(self.options).get(name, default)

    @property
    def timeout(self) -> float:
        return float(self.option("timeout", 60))

    def __repr__(self) -> str:
        user = f"{self.user}@" if self.user else ""
        return f"{self.scheme}://{user}{self.address}"

    @property
    def address(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == SCHEMES[self.scheme][2] else f"{host}:{self.port}"


class Backend(ABC):
    """One session with a server, used by one thread at a time. Paths are absolute and not encoded.

    Methods raise `OSError`: a `ConnectionError` or `TimeoutError` when the session is no longer usable.
    """

    # Option name -> its type. A `Path` starts at the project root.
    options: ClassVar[Mapping[str, type]] = {}

    @abstractmethod
    def __init__(self, server: Server) -> None:
        """Connect and log in."""

    @abstractmethod
    def stat(self, path: str) -> FileInfo | None: ...

    @abstractmethod
    def list(self, path: str) -> list[FileInfo]: ...

    @abstractmethod
    def open_read(self, path: str, offset: int) -> io.RawIOBase: ...

    @abstractmethod
    def open_write(self, path: str, append: bool, permissions: Permissions | None) -> io.RawIOBase:
        """Open a stream whose `close` returns once the bytes are as durable as they can be made."""

    @abstractmethod
    def rename(self, path: str, target: str) -> None:
        """Rename, replacing a file at `target` if the server can."""

    @abstractmethod
    def make_directory(self, path: str) -> None: ...

    @abstractmethod
    def remove_file(self, path: str) -> None: ...

    @abstractmethod
    def remove_directory(self, path: str) -> None: ...

    @abstractmethod
    def set_modified(self, path: str, modified: datetime) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """End the session without waiting for the server. Any thread may call this, more than once."""

    def real_path(self, path: str) -> str:
        """The path with its links resolved."""
        return path

    def lock(self, directory: str) -> AbstractContextManager[bool]:
        """Keep other processes from appending in a folder. Gives False where that cannot be done."""
        return nullcontext(False)


def backend_class(scheme: str) -> type[Backend]:
    if scheme not in SCHEMES:
        known = f"Use a plain path or one of: {', '.join(SCHEMES)}."
        raise JobflowError(f'"{scheme}" is not a kind of file URL.', did_you_mean(scheme, SCHEMES) or known)
    module, name, _ = SCHEMES[scheme]
    found: type[Backend] = getattr(importlib.import_module(module), name)
    return found
