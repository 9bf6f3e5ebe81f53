"""The local file system."""

import contextlib
import errno
import io
import os
import stat
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from jobflow.storage.backend import Backend, FileInfo, Permissions, Server

_WRITE_BACK_BYTES = 4 << 20


class LocalBackend(Backend):
    def __init__(self, server: Server) -> None:
        """There is nothing to connect to."""

    def stat(self, path: str) -> FileInfo | None:
        try:
            found = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        is_link = stat.S_ISLNK(found.st_mode)
        if is_link:
            with contextlib.suppress(OSError):  # A broken link is neither a file nor a folder.
                found = os.stat(path)
        name = os.path.basename(path)
        return FileInfo.from_mode(name, found.st_mode, found.st_size, found.st_mtime, is_link)

    def list(self, path: str) -> list[FileInfo]:
        return [info for name in os.listdir(path) if (info := self.stat(os.path.join(path, name)))]

    def open_read(self, path: str, offset: int) -> io.RawIOBase:
        file = io.FileIO(path)
        if offset:
            file.seek(offset)
        return file

    def open_write(self, path: str, append: bool, permissions: Permissions | None) -> io.RawIOBase:
        initial = permissions.bits if permissions else 0o666
        file = _SyncedFile(path, "a" if append else "w", opener=lambda at, flags: os.open(at, flags, initial))
        if permissions and permissions.exact:
            with contextlib.suppress(OSError):  # Shares and FAT volumes have no permissions to set.
                os.fchmod(file.fileno(), permissions.bits)
        return file

    def rename(self, path: str, target: str) -> None:
        os.replace(path, target)
        _sync_parent(target)

    def make_directory(self, path: str) -> None:
        os.mkdir(path)
        _sync_parent(path)

    def remove_file(self, path: str) -> None:
        os.unlink(path)

    def remove_directory(self, path: str) -> None:
        os.rmdir(path)

    def set_modified(self, path: str, modified: datetime) -> None:
        os.utime(path, (modified.timestamp(), modified.timestamp()))

    def close(self) -> None:
        """There is nothing to end."""

    def real_path(self, path: str) -> str:
        return os.path.realpath(path)

    @contextlib.contextmanager
    def lock(self, directory: str) -> Iterator[bool]:
        import fcntl

        with _opened(directory) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield True


class _SyncedFile(io.FileIO):
    _unsent = 0

    def write(self, data: Any, /) -> int:
        count = super().write(data)
        self._unsent += count
        if self._unsent >= _WRITE_BACK_BYTES and hasattr(os, "posix_fadvise"):
            # Linux starts writing these pages out and keeps them cached, so the final sync has little to wait for.
            with contextlib.suppress(OSError):  # A pipe has no position.
                os.posix_fadvise(
                    self.fileno(), self.tell() - self._unsent, self._unsent, os.POSIX_FADV_DONTNEED
                )
            self._unsent = 0
        return count

    def close(self) -> None:
        try:
            if not self.closed:
                _sync(self.fileno())
        finally:
            super().close()


@contextlib.contextmanager
def _opened(directory: str) -> Iterator[int]:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _sync_parent(path: str) -> None:
    # A drop box can be written to but not opened.
    with contextlib.suppress(PermissionError), _opened(os.path.dirname(path)) as descriptor:
        _sync(descriptor)


def _sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Pipes, devices and some shares cannot sync.
            raise
