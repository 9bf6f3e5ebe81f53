"""A script as a private temporary file. Its user locks it, which tells it from one that a killed run left."""

import fcntl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

PREFIX = "jobflow-script-"


@cache
def _remove_abandoned() -> None:
    for path in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):
            # An empty one may be about to be locked.
            if path.is_file() and path.stat().st_size:
                with path.open("rb") as file:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    path.unlink()


@contextmanager
def temporary_copy(code: bytes, suffix: str) -> Iterator[Path]:
    _remove_abandoned()
    with tempfile.NamedTemporaryFile(prefix=PREFIX, suffix=suffix) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(code)
        file.flush()
        yield Path(file.name)
