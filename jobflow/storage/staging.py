"""Write under a temporary name, and give the file its final name when it is whole."""

import contextlib
import errno
import io
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, BinaryIO

from jobflow.storage.backend import FileInfo, Permissions
from jobflow.storage.errors import StorageError
from jobflow.storage.streams import BLOCK_SIZE, PooledStream
from jobflow.storage.urls import WEB_SCHEMES

if TYPE_CHECKING:
    from jobflow.storage.location import Location

# "url" is the target, "staged" the name of the temporary file beside it (None if there is none), and
# "append" says whether that file is added to the target or replaces it. "heading" is `Staged.heading`.
Pending = dict[str, Any]


class Staged:
    """A write in progress. Write to `stream` (closing it is harmless), then `seal` or `discard`.

    With `spool` the bytes wait in a local file until the seal, so a slow producer, or one with many
    files open, holds no connection, and the stream is seekable.
    """

    def __init__(
        self, target: "Location", append: bool, make_dirs: bool, spool: bool, permissions: int | None = None
    ) -> None:
        if target.server.scheme in WEB_SCHEMES:
            target.open_in_place()  # It refuses, before any work is done for nothing.
        old = target.stat()
        if target.trailing_slash or (old and old.is_directory):
            raise target.error("write", errno.EISDIR)
        if make_dirs and not old:
            target.parent.mkdir(parents=True)
        if old and old.is_link and not _is_device(target, old):
            target = target.resolve()
            old = target.stat()
        self.target = target
        self._append = append
        # In an append, this many bytes at the start are left out unless the target is missing or empty.
        self.heading = 0
        self._is_sealed = False
        in_place = _is_device(target, old) or not (append or target.server.option("temporaryName", True))
        self._temporary = None if in_place else target.pool.temporary_beside(target)
        self._permissions = None
        if old and old.permissions is not None and not in_place:
            self._permissions = Permissions(old.permissions, exact=True)
        elif permissions is not None and target.is_local:
            self._permissions = Permissions(permissions | 0o600, exact=False)
        self._raw: PooledStream | None = None
        self._spool: BinaryIO | None = None
        # Appends take turns as they are published, and our own notes have one writer.
        self._is_claimed = not (append or _is_device(target, old) or target.name.startswith(".jobflow-"))
        if self._is_claimed:
            target.pool.claim(target)
        try:
            self.stream: BinaryIO = self._open_spool() if spool else io.BufferedWriter(self._open(), 1 << 16)
        except BaseException:
            self._release()
            raise

    def _release(self) -> None:
        if self._is_claimed:
            self._is_claimed = False
            self.target.pool.release(self.target)

    def seal(self) -> Pending:
        """Make the bytes durable, and say how to publish them. Sealing early frees the file handle."""
        try:
            if not self._is_sealed:
                self._finish()
        except BaseException:
            self.discard()
            raise
        self._is_sealed = True
        name = self._temporary.name if self._temporary else None
        if name:
            self.target.pool.unpublished.add(name)
        return {"url": self.target.url, "staged": name, "append": self._append, "heading": self.heading}

    def commit(self) -> None:
        """Seal and publish in one step."""
        publish(self.target, self.seal())
        self._raw = None
        self._release()

    def discard(self) -> None:
        """Forget the write, sealed or not. This never fails: it runs while another error is on its way."""
        if self._raw and not self._raw.closed:
            self._raw.abandon()
        with contextlib.suppress(OSError, ValueError, StorageError):
            self.stream.close()
        if self._spool:
            self._spool.close()
        is_device = self.target.is_local and not self._temporary
        if self._raw and not is_device:
            self._raw = None
            try:
                (self._temporary or self.target).unlink(missing_ok=True)
            except StorageError:
                if self._temporary:
                    self.target.pool.left_behind(self._temporary)
        self._release()

    def _open_spool(self) -> BinaryIO:
        import tempfile

        from jobflow.storage.spool import stream_on

        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        return stream_on(self._spool, self.target)

    def _open(self) -> PooledStream:
        self._raw = (self._temporary or self.target).open_in_place(False, self._permissions, self.target)
        return self._raw

    def _finish(self) -> None:
        self.stream.close()
        if self._spool:
            self._spool.seek(0)
            upload = self._open()
            while block := self._spool.read(BLOCK_SIZE):
                upload.write(block)
            upload.close()
            self._spool.close()
        assert self._raw
        self._raw.check()
        if not self.target.is_local and self.target.server.option("verifySize", True):
            self._verify_size(self._raw.tell())

    def _verify_size(self, sent: int) -> None:
        info = (self._temporary or self.target).stat()
        if info is None or info.size != sent:
            found = f"holds {info.size}" if info else "no longer shows the file"
            raise StorageError(
                f"Cannot write {self.target}: {sent} bytes were sent, but the server {found}.",
                'If it takes uploads away at once, set "verifySize" and "temporaryName" to false.',
            )


def publish(target: "Location", pending: Mapping[str, Any]) -> None:
    """Put a sealed write in place, unless that has been done."""
    if pending["staged"] is None:
        return
    staged = target.parent / pending["staged"]
    must_exist = staged.name in target.pool.unpublished
    target.pool.unpublished.discard(staged.name)
    try:
        if pending["append"]:
            from jobflow.storage.appending import append_once

            append_once(staged, target, must_exist, pending.get("heading", 0))
        else:
            staged.rename(target)
    except StorageError:
        if must_exist or staged.stat():
            raise


def _is_device(target: "Location", info: FileInfo | None) -> bool:
    """Whether this is the likes of /dev/null or a pipe, which must not be replaced by a file."""
    return bool(info and not info.is_file and target.local_path and target.local_path.exists())
