"""Keeps two runs on this machine from writing the same file at once.

Each target is one byte of a lock file, so that a thousand partitions cost one descriptor, nothing is left
beside users' files, and the operating system frees a dead holder's claims.
"""

import fcntl
import os
import stat
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from jobflow.errors import JobflowError
from jobflow.runtime.tokens import digest
from jobflow.storage import Location

WAIT_SECONDS = 60
POLL_SECONDS = 0.01
# Holders sign a slot in a small table at the start of the file. Two targets may share one.
_SLOTS, _SLOT_BYTES = 1 << 14, 256

_guard = threading.Lock()
# A process's own locks do not keep out its other threads.
_held: set[int] = set()


@cache
def _descriptor() -> int:
    # Not under TMPDIR, which differs between a shell, cron and a service.
    path = f"/tmp/jobflow-{os.getuid()}.claims"
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    status = os.fstat(descriptor)
    if status.st_uid != os.getuid() or status.st_nlink != 1 or not stat.S_ISREG(status.st_mode):
        os.close(descriptor)
        raise JobflowError(f"{path} belongs to somebody else, so writes cannot be kept apart.", "Remove it.")
    return descriptor


def _try(offset: int, holder: str) -> bool:
    with _guard:
        if offset in _held:
            return False
        try:
            fcntl.lockf(_descriptor(), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, offset)
        except (BlockingIOError, PermissionError):
            return False
        _held.add(offset)
    # The name is only for a message, so a full disk is no reason to fail.
    with suppress(OSError):
        name = os.fsencode(holder)[:_SLOT_BYTES].ljust(_SLOT_BYTES)
        os.pwrite(_descriptor(), name, offset % _SLOTS * _SLOT_BYTES)
    return True


def claim(target: Location, holder: str) -> Callable[[], None]:
    """Wait until nobody else is writing the target. Gives the way to let go of it."""
    name = os.path.realpath(target.path) if target.is_local else str(target)
    offset = int.from_bytes(digest(os.fsencode(name))[:7])
    deadline = time.monotonic() + WAIT_SECONDS
    while not _try(offset, holder):
        if time.monotonic() > deadline:
            other = (
                os.pread(_descriptor(), _SLOT_BYTES, offset % _SLOTS * _SLOT_BYTES)
                .decode(errors="replace")
                .strip()
            )
            raise JobflowError(
                f"{target} is being written by {other}, which has not finished within {WAIT_SECONDS} seconds.",
                'Give each run a target of its own, or mark the job "exclusive".',
            )
        time.sleep(POLL_SECONDS)

    def release() -> None:
        with _guard:
            fcntl.lockf(_descriptor(), fcntl.LOCK_UN, 1, offset)
            _held.discard(offset)

    return release
