"""Tells which files have stopped changing."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta

from jobflow.storage.files import Files
from jobflow.storage.location import Location

# A file's size and time.
Stamp = tuple[int, datetime | None]


def stamp_of(file: Location) -> Stamp:
    info = file.describe()
    return info.size, info.modified


def files_at(files: Files, url: str, connection: str | None) -> Iterator[Location]:
    """The files that a pattern matches, or that a folder holds."""
    named = files.locate(url, connection)
    for match in files.expand(url, connection):
        match.listed = info = match.listed or match.stat()
        if info and info.is_file:
            yield match
        elif info and info.is_directory and match == named:
            yield from (child for child in match.children() if child.describe().is_file)


class Settling:
    """Goes by our own clock, as a file's time may be old, or come from a server's."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        # The files of the last look, and since when each has been as it is.
        self.steady: dict[Location, tuple[Stamp, float]] = {}

    def look(self, listing: Iterable[Location], settle: timedelta) -> list[Location]:
        """The files that have settled. `listing` must be lazy: the time that it takes proves nothing."""
        started = self._clock()
        stamps = {file: stamp_of(file) for file in listing}
        ended, before = self._clock(), self.steady
        self.steady = {
            file: before[file] if file in before and before[file][0] == stamp else (stamp, ended)
            for file, stamp in stamps.items()
        }
        seconds = settle.total_seconds()
        return [file for file, (_, since) in self.steady.items() if max(started - since, 0) >= seconds]

    def seconds_left(self, settle: timedelta) -> float:
        """Until the first of the files may have settled."""
        oldest = min((since for _, since in self.steady.values()), default=math.inf)
        return oldest + settle.total_seconds() - self._clock()
