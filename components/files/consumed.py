"""The sources that a step has moved or deleted, which a retry or a resume can no longer find."""

from typing import Any

from jobflow.api import Step
from jobflow.storage import Location

from .operations import Outcome, find


class Consumed:
    def __init__(
        self, step: Step[Any], urls: str | list[str], connection: str | None, allow_empty: bool
    ) -> None:
        self._step = step
        self._earlier: dict[Location, Outcome] = {}
        positions: dict[int, Location] = {}
        for position, source_url, result_url, is_done in step.parts_done():
            step.require_secrets([source_url, result_url])
            source = step.files.locate(source_url)
            result = step.files.locate(result_url) if result_url else None
            if not source.stat() and (is_done or not result or result.stat()):
                self._earlier[source] = Outcome(source, result=result, done_earlier=True)
                positions[position] = source
        found = find(step.files, urls, connection, allow_empty or bool(self._earlier))
        # What is still to do.
        self.sources = [each for each in found if each not in self._earlier]
        # Each keeps its place among the results, and so its token keeps its id.
        everything = list(self.sources)
        for position in sorted(positions):
            everything.insert(position, positions[position])
        everything += self._earlier.keys() - positions.values()
        self._positions = {each: position for position, each in enumerate(everything)}

    def note(self, source: Location, result: Location | None = None, is_done: bool = False) -> None:
        """Call it before acting too, as a crash may come between the act and its note."""
        # With one source, the step's own record says as much.
        if len(self._positions) > 1:
            self._step.part_done(
                source.url, [self._positions[source], source.url, result and result.url, is_done]
            )

    def with_earlier(self, outcomes: list[Outcome]) -> list[Outcome]:
        return sorted([*outcomes, *self._earlier.values()], key=lambda each: self._positions[each.source])
