"""A worker's journal, which is the coordinator's."""

import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from jobflow.ctl.types import Row
from jobflow.journal.store import MAX_WAITING_WRITES, Exclusion, Journal, JournalError, Statement
from jobflow.runtime.executors.protocol import Call, News, Reply, WorkerLost

T = TypeVar("T")


class Link:
    """One execution of one task. What it has to tell goes along with its next call, in order."""

    def __init__(self, task: int, worker: str, send: Callable[[Call], Reply]) -> None:
        self.execution = os.urandom(8).hex()
        self.statements: list[Statement] = []
        self.events: list[tuple[str, tuple[str, ...], tuple[Any, ...]]] = []
        self.tracking: Callable[[], Row | None] = lambda: None
        self.on_abort: Callable[[str], None] = lambda reason: None
        self._origin = task, self.execution, worker
        self._send = send
        self._guard = threading.RLock()
        self._is_cut = False

    def news(self) -> News:
        told = News(self.statements[:], self.events[:], self.tracking())
        del self.statements[: len(told.statements)], self.events[: len(told.events)]
        return told

    def call(self, method: str | None, *arguments: Any, sync: bool = False) -> Any:
        with self._guard:
            reply = (
                Reply(error=WorkerLost())
                if self._is_cut
                else self._send(Call(*self._origin, self.news(), sync, method, arguments))
            )
        if isinstance(reply.error, WorkerLost):
            self._is_cut = True
            self.on_abort("Its coordinator is gone.")
            raise JournalError("The coordinator no longer listens to this worker.")
        if reply.abort:
            self.on_abort(reply.abort)
        if reply.error:
            raise reply.error
        return reply.value


class _Row(dict[str, Any]):
    """Reads like an sqlite3.Row: by name, by position, and in order."""

    def __getitem__(self, key: str | int) -> Any:
        return super().__getitem__(str(key))

    def __iter__(self) -> Iterator[Any]:
        return (value for key, value in self.items() if key.isdigit())


class _RemoteExclusion:
    def __init__(self, link: Link, name: str) -> None:
        self._link = link
        self._name = name

    def sign(self, holder: str) -> None:
        self._link.call("exclude", self._name, holder)

    def release(self) -> None:
        self._link.call("release", self._name)


class RemoteJournal(Journal):
    """Only a synced commit waits for the coordinator. That is the one that precedes an unrepeatable act."""

    def __init__(self, home: Path, link: Callable[[], Link]) -> None:
        self.home, self.path = home, Path("the coordinator's journal")
        self._link = link

    def write(self, sql: str, *values: Any, unhurried: bool = False) -> None:
        link = self._link()
        link.statements.append((sql, values))
        if len(link.statements) > MAX_WAITING_WRITES:
            link.call(None)

    def commit(self, *, sync: bool = False) -> None:
        if sync:
            self._link().call(None, sync=True)

    def flush(self, *, sync: bool = False) -> None:
        self.commit(sync=sync)

    def read(self, sql: str, *values: Any) -> list[Any]:
        return [_Row(row) for row in self._link().call("read", sql, *values)]

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        value: T = self._link().call("call", function, *arguments)
        return value

    def exclude(self, name: str) -> Exclusion | str:
        holder: str | None = self._link().call("exclude", name, None)
        return holder or _RemoteExclusion(self._link(), name)

    def close(self) -> None:
        pass
