"""Sessions with servers, reused within a run and lent to one borrower at a time."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from jobflow.storage.backend import Backend, Server, backend_class
from jobflow.storage.errors import ConnectError, cause_of

if TYPE_CHECKING:
    from jobflow.storage.location import Location

T = TypeVar("T")
# Gives the temporary name under which a target is written.
Namer = Callable[["Location"], "Location"]

# Waits until nobody else writes a target, and gives the way to let go of it.
Claimer = Callable[["Location"], Callable[[], None]]

# Is told of a temporary file that could not be removed.
Notice = Callable[["Location"], None]

LOST = (ConnectionError, TimeoutError)


class Pool:
    def __init__(self, temporary_beside: Namer, claim: Claimer | None, left_behind: Notice) -> None:
        self.left_behind = left_behind
        self._claim = claim
        self._claims: dict[str, Callable[[], None]] = {}
        self.temporary_beside = temporary_beside
        self._guard = threading.Lock()
        self._idle: dict[Server, list[Backend]] = {}
        self._open: set[Backend] = set()
        self._append_locks: dict[Server, threading.Lock] = {}
        # Staged files that this run sealed and has not tried to publish, so they must still be there.
        self.unpublished: set[str] = set()

    def call(self, server: Server, operation: Callable[[Backend], T]) -> T:
        backend, result = self.borrow(server, operation)
        self.give_back(server, backend)
        return result

    def borrow(self, server: Server, first_use: Callable[[Backend], T]) -> tuple[Backend, T]:
        """Lend a session on which `first_use` has succeeded, replacing one that died while idle."""
        with self._guard:
            idle = self._idle.get(server)
            backend = idle.pop() if idle else None
        if backend:
            try:
                return self._use(server, backend, first_use)
            except LOST:
                self._drop_idle(server)
        return self._use(server, self._connect(server), first_use)

    def give_back(self, server: Server, backend: Backend) -> None:
        with self._guard:
            if backend in self._open:
                self._idle.setdefault(server, []).append(backend)

    def drop(self, backend: Backend) -> None:
        with self._guard:
            self._open.discard(backend)
        backend.close()

    def append_lock(self, server: Server) -> threading.Lock:
        with self._guard:
            return self._append_locks.setdefault(server._replace(options=()), threading.Lock())

    def claim(self, target: "Location") -> None:
        if self._claim:
            self._claims[str(target)] = self._claim(target)

    def release(self, target: "Location") -> None:
        if release := self._claims.pop(str(target), None):
            release()

    def close(self) -> None:
        while self._claims:
            self._claims.popitem()[1]()
        with self._guard:
            backends, self._open, self._idle = self._open, set(), {}
        for backend in backends:
            backend.close()

    def _use(self, server: Server, backend: Backend, operation: Callable[[Backend], T]) -> tuple[Backend, T]:
        try:
            return backend, operation(backend)
        except BaseException as error:
            if isinstance(error, OSError) and not isinstance(error, LOST):
                self.give_back(server, backend)
            else:
                self.drop(backend)
            raise

    def _connect(self, server: Server) -> Backend:
        try:
            backend = backend_class(server.scheme)(server)
        except OSError as error:
            raise ConnectError(
                f"Cannot connect to {server}: {cause_of(error)}.",
                "Check the host and the port, and that the server is running.",
            ) from error
        with self._guard:
            self._open.add(backend)
        return backend

    def _drop_idle(self, server: Server) -> None:
        with self._guard:
            backends = self._idle.pop(server, [])
        for backend in backends:
            self.drop(backend)
