"""Tell which files have stopped changing."""

import math
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from jobflow.api import Row
from jobflow.storage import Files, Location

from ..files.operations import as_list, find

# A file's size and time.
_Stamp = tuple[int, datetime | None]


class Watcher:
    def __init__(self) -> None:
        self.has_looked = self.is_cut_off = False
        self._sent: dict[str, _Stamp] = {}
        self.start_over()

    def start_over(self) -> None:
        self.began: float | None = None
        # Files that missed the time limit.
        self.changing: list[Location] = []
        self._steady_since: dict[Location, tuple[_Stamp, float]] = {}
        self._is_closed = False

    @property
    def has_sent(self) -> bool:
        return bool(self._sent)

    @property
    def is_waiting(self) -> bool:
        return bool(self._steady_since)

    def count_as_sent(self, rows: list[Row]) -> None:
        self._sent.update((row["URL"], (row["size"], row["lastModified"])) for row in rows)

    def until_settled(self, settings: Any) -> float:
        oldest = min((since for _, since in self._steady_since.values()), default=math.inf)
        return float(oldest + settings.settle.total_seconds() - time.monotonic())

    def look(self, files: Files, settings: Any, is_late: bool) -> list[Location]:
        """The files that are ready. Those that the first late look sees get one chance to settle."""
        started, steady, ready = time.monotonic(), {}, []
        found = dict.fromkeys(_files_at(files, settings))
        ended = time.monotonic()
        for file in found:
            info = file.describe()
            stamp = info.size, info.modified
            if self._sent.get(file.url) == stamp or not _has_wanted_age(info.modified, settings):
                continue
            before, since = self._steady_since.get(file, (None, ended))
            if before != stamp and self._is_closed:
                self.changing += [file] if before else []
                continue
            steady[file] = stamp, since if before == stamp else ended
            if max(started - steady[file][1], 0) >= settings.settle.total_seconds():
                ready.append(file)
        self._steady_since, self._is_closed, self.has_looked = steady, is_late, True
        return ready


def _files_at(files: Files, settings: Any) -> Iterator[Location]:
    named = {files.locate(url, settings.connection) for url in as_list(settings.file_url)}
    for match in find(files, settings.file_url, settings.connection, allow_empty=True):
        match.listed = info = match.listed or match.stat()
        if info and info.is_file:
            yield match
        elif info and info.is_directory and match in named:
            yield from (child for child in match.children() if child.describe().is_file)


def _has_wanted_age(modified: datetime | None, settings: Any) -> bool:
    if modified is None:
        return True
    age = datetime.now(UTC) - modified
    return not (
        (settings.min_age and age < settings.min_age) or (settings.max_age and age > settings.max_age)
    )
