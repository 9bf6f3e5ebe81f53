"""What a step sets out to do with its files, on record so that repeating it finishes the same work."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, Literal, NamedTuple

from jobflow.api import Step
from jobflow.storage import FileInfo, Location
from jobflow.storage.urls import WEB_SCHEMES

from .operations import as_list, find

Overwrite = Literal["always", "update", "never"]


class _Intent(NamedTuple):
    # The source as it was found: None if it was missing, and empty for a folder, which the work changes.
    stamp: list[Any] | None = None
    # The source is removed only once this is whole. A deletion names the source itself.
    result: str | None = None
    files: int = 1


class Plan:
    """`sources` are the step's files, and `finished` those that an earlier attempt has removed already."""

    def __init__(
        self,
        step: Step[Any],
        urls: str | list[str],
        connection: str | None,
        allow_empty: bool,
        is_kept: bool = True,
        target: Location | None = None,
    ) -> None:
        self._step, self._is_kept = step, is_kept
        self._parts: dict[str, Any] = dict(step.parts_done()) if is_kept else {}
        earlier = self._parts.get("plan")
        step.require_secrets(earlier)
        tops = (step.files.locate(url, connection) / "/" for url in (as_list(urls) if earlier else ()))
        self._source_tops = list(dict.fromkeys(tops))
        self._result_tops = [target] if target else self._source_tops
        self._intents = {self._locate(url, self._source_tops): _Intent(*rest) for url, *rest in earlier or ()}
        self.finished = dict.fromkeys(filter(self._is_done, self._intents))
        if earlier and step.was_cut_off:
            self.sources = list(self._intents)
            return
        positions = {source: position for position, source in enumerate(self._intents)}
        self._intents = {source: self._intents[source] for source in self.finished}
        made = {self.result_of(source) for source in self.finished}
        found = find(step.files, urls, connection, allow_empty or bool(self.finished))
        self.sources = [each for each in found if each not in made and each not in self.finished]
        # Each keeps its place among the results, and so its token keeps its id.
        for source in self.finished:
            self.sources.insert(positions[source], source)

    def result_of(self, source: Location) -> Location | None:
        """Where an earlier attempt was sending this source."""
        url = self._intents.get(source, _Intent()).result
        return self._locate(url, self._result_tops) if url else None

    def _locate(self, url: str, named: list[Location]) -> Location:
        """A recorded place, reached with the options that the step now gives for its server."""
        found = self._step.files.locate(url)
        if found.server.scheme in WEB_SCHEMES:
            return found
        return next((each / found.path for each in named if each.shares_server(found)), found)

    def files_of(self, source: Location) -> int:
        return self._intents[source].files

    def record(self, results: Mapping[Location, Location], counts: Mapping[Location, int] = {}) -> None:
        """Put the sources on disk, with what becomes of those that may now be removed."""
        for source, result in results.items():
            self._intents[source] = _Intent(stamp_of(source.listed), result.url, counts.get(source, 1))
        rows = [[source.url, *self._intents.get(source, _Intent())] for source in self.sources]
        self._keep("plan", rows)

    def record_contents(self, folder: Location, contents: list[Location]) -> None:
        self._keep(f"contents {folder}", {each.path: stamp_of(each.listed) for each in contents})

    def contents_left(self, folder: Location) -> list[Location]:
        """What is still in a folder of all that `record_contents` was given, and unchanged."""
        stamps = self._parts.get(f"contents {folder}", {})
        return [each for each in folder.walk() if stamps.get(each.path) == stamp_of(each.listed)]

    def withdraw(self, failed: Iterable[Location]) -> None:
        """A source that failed is not done, even if somebody then takes it away."""
        if [source for source in failed if self._intents.pop(source, None)]:
            self.record({})

    def may_write(self, target: Location, old: FileInfo | None, modified: datetime | None) -> bool:
        """Apply `overwrite`, under which a file that this step wrote before a crash is in nobody's way."""
        overwrite: Overwrite = self._step.settings.overwrite
        if self._step.file:
            self._step.file.before_write(target.parent.url, target.name)
        if overwrite == "always" or (self._step.was_cut_off and f"wrote {target}" in self._parts):
            return True
        if old and (overwrite == "never" or (modified and old.modified and modified <= old.modified)):
            return False
        self._keep(f"wrote {target}", None)
        return True

    def _keep(self, name: str, value: Any) -> None:
        if self._is_kept:
            self._step.part_done(name, [name, value])

    def _is_done(self, source: Location) -> bool:
        stamp, result = self._intents[source].stamp, self.result_of(source)
        if stamp is None or result is None or not (result == source or result.stat()):
            return False
        now = source.stat()
        if now and self._step.was_cut_off and stamp_of(now) != stamp:
            self._step.warn(f"{source} is not the file that was there before the interruption, so it stays.")
            return True
        return now is None


def stamp_of(info: FileInfo | None) -> list[Any] | None:
    if info is None:
        return None
    return [] if info.is_directory else [info.size, info.modified and int(info.modified.timestamp())]
