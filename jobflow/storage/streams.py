"""A back end's stream, with readable errors, that returns its session to the pool when closed."""

import contextlib
import io
from collections.abc import Callable
from typing import Any, TypeVar

from jobflow.storage.backend import Backend, Server
from jobflow.storage.errors import explain
from jobflow.storage.pool import Pool

T = TypeVar("T")

BLOCK_SIZE = 1 << 20


class PooledStream(io.RawIOBase):
    def __init__(self, pool: Pool, server: Server, backend: Backend, raw: io.RawIOBase, action: str) -> None:
        self._pool, self._server, self._backend = pool, server, backend
        self._raw = raw
        self._action = action
        self._failure: OSError | None = None
        self._position = 0

    def readable(self) -> bool:
        return self._raw.readable()

    def writable(self) -> bool:
        return self._raw.writable()

    def seekable(self) -> bool:
        return self._raw.seekable()

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = self._raw.seek(offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        count = self._guarded(self._raw.readinto, buffer) or 0
        self._position += count
        return count

    def write(self, data: Any) -> int:
        count = self._guarded(self._raw.write, data) or 0
        self._position += count
        return count

    def close(self) -> None:
        if self.closed:
            return
        super().close()
        try:
            if not self._failure:
                self._guarded(self._raw.close)
        finally:
            if self._failure:
                self.abandon()
            else:
                self._pool.give_back(self._server, self._backend)

    def abandon(self) -> None:
        """Stop at once. The session is in the middle of a transfer, so it is not used again."""
        super().close()
        self._pool.drop(self._backend)
        with contextlib.suppress(OSError):
            self._raw.close()

    def check(self) -> None:
        """Raise an earlier failure again, so that a writer which swallowed it cannot publish half a file."""
        if self._failure:
            raise explain(self._action, self._failure) from self._failure

    def _guarded(self, operation: Callable[..., T], *arguments: Any) -> T:
        self.check()
        try:
            return operation(*arguments)
        except OSError as error:
            self._failure = error
            raise explain(self._action, error) from error
