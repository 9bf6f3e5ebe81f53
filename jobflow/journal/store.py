"""The journal's database: opening, migrating and committing."""

import fcntl
import os
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from jobflow.errors import JobflowError
from jobflow.journal.locks import Lock, holder_of
from jobflow.journal.schema import MIGRATIONS

FILE_NAME = "journal.sqlite"
BUSY_SECONDS = 60
FIRST_PAUSE_SECONDS = 0.00005
LONGEST_PAUSE_SECONDS = 0.004
MAX_WAITING_WRITES = 2000

_RESTORE = "Restore it from a backup, or move it away to start a new history."
_TROUBLE_WITH_THE_FOLDER = tuple(
    f"SQLITE_{each}" for each in ("FULL", "IOERR", "READONLY", "CANTOPEN", "PERM")
)
_AT_ONCE = fcntl.LOCK_EX | fcntl.LOCK_NB
_sync_data = getattr(os, "fdatasync", os.fsync)

T = TypeVar("T")
Statement = tuple[str, Sequence[Any]]


class Exclusion(Protocol):
    def sign(self, holder: str) -> None: ...

    def release(self) -> None: ...


class JournalError(JobflowError):
    """The journal cannot be read or written. No error port catches this: the run cannot be recorded."""


class JournalBusy(JournalError):
    """Another process does not let go of the journal."""


class DamagedRecord(JournalError):
    """SQLite finds the file sound, but a value in it is not what was written."""

    def __init__(self, message: str = "A record in the journal is damaged.", hint: str = _RESTORE) -> None:
        super().__init__(message, hint)


def make_home(home: Path) -> None:
    if not home.is_dir():
        home.mkdir(parents=True, exist_ok=True)
        (home / ".gitignore").write_text("*\n")


class Database:
    """Writes wait in order until the next commit. Safe to use from several threads.

    Writers also take a file lock, as SQLite before 3.51.3 can corrupt a database when one connection
    writes while another checkpoints. Readers take none, so a frozen writer cannot hold them up.
    """

    noun: str
    migrations: Sequence[str]

    def __init__(self, path: Path) -> None:
        self.home = path.parent
        self.path = path
        self._waiting: deque[Statement] = deque()
        self._unhurried: deque[Statement] = deque()
        self._guard = threading.RLock()
        self._log: int | None = None
        # How long a write waits for another process's.
        self.patience: float = BUSY_SECONDS
        self._refusal: JournalBusy | None = None
        try:
            with ExitStack() as on_failure:
                self._open(on_failure)
                on_failure.pop_all()
        except (sqlite3.Error, OSError) as error:
            raise self._failure(error) from error

    def _open(self, on_failure: ExitStack) -> None:
        make_home(self.home)
        self._gate = os.open(self.path.with_suffix(".lock"), os.O_RDONLY | os.O_CREAT, 0o666)
        on_failure.callback(os.close, self._gate)
        self._require_log()
        if self._size():
            self._connect(on_failure)
            if self._version() == len(self.migrations):
                return
        # Made under the lock, so that only damage leaves an empty file for the next to find.
        with self._alone():
            if not hasattr(self, "connection"):
                if self._size() == 0 and self._has_been_used():
                    raise JournalError(
                        f"The {self.noun} {self.path} is empty: its content is lost.", _RESTORE
                    )
                self._connect(on_failure)
            self._migrate()

    def _require_log(self) -> None:
        """SQLite would start a new log without a word. It never leaves the log's index without the log."""
        log, index = Path(f"{self.path}-wal"), Path(f"{self.path}-shm")
        with suppress(FileNotFoundError):
            before = index.stat()
            if self.path.exists() and not log.exists() and index.stat() == before:
                raise JournalError(
                    f"{log} is missing. It holds the {self.noun}'s latest records.",
                    f"Put it back. Or stop all runs and delete {index.name}, to go on without those records: "
                    "a resume may then repeat steps.",
                )

    def _size(self) -> int | None:
        return self.path.stat().st_size if self.path.exists() else None

    def _has_been_used(self) -> bool:
        return False

    def _connect(self, on_failure: ExitStack) -> None:
        self.connection = sqlite3.connect(
            self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        # This also rolls back a migration that failed, which would keep everybody else out.
        on_failure.callback(self.connection.close)
        self.connection.row_factory = sqlite3.Row
        self.connection.execute("PRAGMA synchronous = NORMAL")

    def _version(self) -> int:
        return int(self.connection.execute("PRAGMA user_version").fetchone()[0])

    def _migrate(self) -> None:
        version = self._version()
        if version > len(self.migrations):
            raise JournalError(
                f"The {self.noun} {self.path} has version {version}; "
                f"this jobflow reads up to {len(self.migrations)}.",
                "Upgrade jobflow.",
            )
        if version == 0:
            self.connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
            self.connection.execute("PRAGMA journal_mode = WAL")
        for number, script in enumerate(self.migrations[version:], version + 1):
            self.connection.executescript(
                f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT"
            )

    def _failure(self, error: Exception) -> JournalError:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            hint = "Another program, such as a database browser, has a transaction open in it. End that."
            # The writes that record the failure must not each wait all over again.
            with suppress(sqlite3.Error):
                self.connection.execute(f"PRAGMA busy_timeout = {min(BUSY_SECONDS, 1) * 1000:.0f}")
        elif isinstance(error, OSError) or name.startswith(_TROUBLE_WITH_THE_FOLDER):
            hint = "Check the free space and permissions there."
        else:
            hint = _RESTORE
        cause = str(getattr(error, "strerror", error)).partition(" with text '")[0]
        return JournalError(f"The {self.noun} {self.path} cannot be used: {cause}.", hint)

    def _lock(self) -> None:
        try:
            fcntl.flock(self._gate, _AT_ONCE)
        except BlockingIOError:
            self._wait_for_lock()
        self._refusal = None

    def _wait_for_lock(self) -> None:
        # The writes that record the failure must not each wait all over again.
        if self._refusal:
            raise self._refusal from None
        deadline, pause = time.monotonic() + self.patience, FIRST_PAUSE_SECONDS
        while time.monotonic() < deadline:
            time.sleep(pause)
            pause = min(pause * 2, LONGEST_PAUSE_SECONDS)
            with suppress(BlockingIOError):
                return fcntl.flock(self._gate, _AT_ONCE)
        self._refusal = JournalBusy(
            f"Another process has kept the {self.noun} {self.path} locked for {self.patience:g} seconds.",
            "It may be frozen. Find it with `jobflow runs --status RUNNING`, "
            "and end it with `jobflow kill RUN --force`.",
        )
        raise self._refusal from None

    @contextmanager
    def _alone(self) -> Iterator[None]:
        with self._guard:
            self._lock()
            try:
                yield
            finally:
                fcntl.flock(self._gate, fcntl.LOCK_UN)

    def write(self, sql: str, *values: Any, unhurried: bool = False) -> None:
        """Queue a write for the next commit. An unhurried one is only for people, and waits for `flush`."""
        queue = self._unhurried if unhurried else self._waiting
        queue.append((sql, values))
        if len(queue) > MAX_WAITING_WRITES:
            self.flush()

    def forget_waiting(self) -> None:
        self._waiting.clear()
        self._unhurried.clear()

    def flush(self, *, sync: bool = False) -> None:
        with self._guard:
            while self._unhurried:
                self._waiting.append(self._unhurried.popleft())
        self.commit(sync=sync)

    def commit(self, *, sync: bool = False) -> None:
        """A commit survives the process's death; with `sync`, the machine's too."""
        if len(self._waiting) > 1:
            with self.transaction():
                pass
        elif self._waiting:
            # The path of every step: one statement is its own transaction.
            with self._guard:
                self._lock()
                try:
                    if self._waiting:
                        self.connection.execute(*self._waiting[0])
                        self._waiting.popleft()
                except sqlite3.Error as error:
                    raise self._failure(error) from error
                finally:
                    fcntl.flock(self._gate, fcntl.LOCK_UN)
        if sync:
            self._sync()

    def _sync(self) -> None:
        """What `synchronous = FULL` would do, but without holding up other writers meanwhile."""
        try:
            if self._log is None:
                self._log = os.open(f"{self.path}-wal", os.O_RDONLY)
            _sync_data(self._log)
        except OSError as error:
            raise self._failure(error) from error

    @contextmanager
    def transaction(self, *, sync: bool = False) -> Iterator[sqlite3.Connection]:
        """One write transaction, which begins with the writes that wait."""
        connection = self.connection
        with self._alone():
            try:
                connection.execute("BEGIN IMMEDIATE")
                count = len(self._waiting)
                for index in range(count):
                    connection.execute(*self._waiting[index])
                yield connection
                connection.execute("COMMIT")
            except BaseException as error:
                connection.rollback()
                if isinstance(error, sqlite3.Error):
                    raise self._failure(error) from error
                raise
            for _ in range(count):
                self._waiting.popleft()
        if sync:
            self._sync()

    def read(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        with self._guard:
            try:
                return self.connection.execute(sql, values).fetchall()
            except sqlite3.Error as error:
                raise self._failure(error) from error

    def close(self) -> None:
        try:
            self.flush()
        finally:
            # Only the last connection checkpoints as it closes, and SQLite keeps others out meanwhile.
            with self._guard:
                self.connection.close()
            os.close(self._gate)
            if self._log is not None:
                os.close(self._log)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Journal(Database):
    noun = "journal"
    migrations = MIGRATIONS

    def __init__(self, home: Path) -> None:
        super().__init__(home / FILE_NAME)

    @staticmethod
    def exists(home: Path) -> bool:
        return (home / FILE_NAME).is_file()

    def _has_been_used(self) -> bool:
        return (self.home / "locks").exists()

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Call `function(journal, ...)` where the database is, for work that needs a transaction."""
        return function(self, *arguments)

    def exclude(self, name: str) -> Exclusion | str:
        """The lock of an exclusive job, or else the run that has it."""
        path = self.home / "locks" / f"job-{name}"
        return Lock.take(path) or holder_of(path) or "that is just starting"

    def lock_path(self, run_id: int) -> Path:
        return self.home / "locks" / f"run-{run_id}"

    def folder_of(self, root_id: int) -> Path:
        """Holds the files of a run and of those under its lock."""
        return self.home / "runs" / str(root_id)

    def is_alive(self, root_id: int) -> bool:
        return holder_of(self.lock_path(root_id)) is not None
