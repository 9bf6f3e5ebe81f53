"""Tell which files a watch has yet to send."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from jobflow.api import Row
from jobflow.storage import Files, Location
from jobflow.storage.settling import Settling, Stamp, files_at, stamp_of

from ..files.operations import as_list


class Watcher:
    def __init__(self) -> None:
        self.has_looked = self.is_cut_off = False
        self._sent: dict[str, Stamp] = {}
        self.start_over()

    def start_over(self) -> None:
        self.began: float | None = None
        # Files that missed the time limit.
        self.changing: list[Location] = []
        self._settling = Settling()
        self._is_closed = False

    @property
    def has_sent(self) -> bool:
        return bool(self._sent)

    @property
    def is_waiting(self) -> bool:
        return bool(self._settling.steady)

    def count_as_sent(self, rows: list[Row]) -> None:
        self._sent.update((row["URL"], (row["size"], row["lastModified"])) for row in rows)

    def until_settled(self, settings: Any) -> float:
        return self._settling.seconds_left(settings.settle)

    def look(self, files: Files, settings: Any, is_late: bool) -> list[Location]:
        """The files that are ready. Those that the first late look sees get one chance to settle."""
        ready = self._settling.look(self._candidates(files, settings), settings.settle)
        self._is_closed, self.has_looked = is_late, True
        return ready

    def _candidates(self, files: Files, settings: Any) -> Iterator[Location]:
        urls = as_list(settings.file_url)
        for file in dict.fromkeys(each for url in urls for each in files_at(files, url, settings.connection)):
            stamp, before = stamp_of(file), self._settling.steady.get(file)
            if self._sent.get(file.url) == stamp or not _has_wanted_age(stamp[1], settings):
                continue
            if not self._is_closed or (before and before[0] == stamp):
                yield file
            elif before:
                self.changing.append(file)


def _has_wanted_age(modified: datetime | None, settings: Any) -> bool:
    if modified is None:
        return True
    age = datetime.now(UTC) - modified
    return not (
        (settings.min_age and age < settings.min_age) or (settings.max_age and age > settings.max_age)
    )
