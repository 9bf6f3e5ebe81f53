"""Operating-system locks. One frees itself when its holder dies, which is how a dead run is known."""

import fcntl
import os
from pathlib import Path

from jobflow.errors import JobflowError


class Lock:
    def __init__(self, path: Path, descriptor: int) -> None:
        self.path = path
        self.descriptor = descriptor

    @classmethod
    def take(cls, path: Path, holder: str = "") -> "Lock | None":
        """The lock, or None if another has it."""
        try:
            return cls._take(path, holder)
        except OSError as error:
            hint = "Check the free space and permissions there."
            raise JobflowError(f"Cannot take the lock {path}: {error.strerror}.", hint) from error

    @classmethod
    def _take(cls, path: Path, holder: str) -> "Lock | None":
        path.parent.mkdir(parents=True, exist_ok=True)
        while True:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
            if not _acquire(descriptor):
                os.close(descriptor)
                return None
            # The last holder may have removed the file between our opening and locking it.
            if os.fstat(descriptor).st_nlink:
                lock = cls(path, descriptor)
                lock.sign(holder)
                return lock
            os.close(descriptor)

    def sign(self, holder: str) -> None:
        os.ftruncate(self.descriptor, 0)
        os.pwrite(self.descriptor, holder.encode(), 0)

    def release(self) -> None:
        self.path.unlink(missing_ok=True)
        os.close(self.descriptor)


def _try(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _acquire(descriptor: int) -> bool:
    # Holders lock exclusively and onlookers shared, so a brief look is not taken for a holder.
    while not _try(descriptor, fcntl.LOCK_EX):
        if not _try(descriptor, fcntl.LOCK_SH):
            return False
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.sched_yield()
    return True


def holder_of(path: Path) -> str | None:
    """What the lock's holder signed it with, or None if nobody has it."""
    try:
        with path.open() as file:
            return None if _try(file.fileno(), fcntl.LOCK_SH) else file.read()
    except FileNotFoundError:
        return None
