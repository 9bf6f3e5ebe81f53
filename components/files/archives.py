"""What CompressFiles and ExtractFiles share: the order of work that makes them safe to repeat."""

import threading
from collections.abc import Sequence
from typing import Any

from pydantic import Field

from jobflow.api import Record, Results, Row, Step, Url
from jobflow.storage import Location, StorageError, copy_file, in_flight, same_file

from .base import SourceSettings, TransferAction
from .formats import Format
from .operations import Outcome
from .plans import Plan, stamp_of
from .transfers import goes_inside


class ArchiveSettings(SourceSettings):
    target_url: Url | None = Field(
        None, description="The new name or a folder. By default, the source's folder."
    )
    format: Format | None = Field(None, description="By default, what the archive's name says.")
    replace: bool = Field(False, description="Delete each source once its result is whole.")


class Batch:
    """One step's sources. All results are made and put on record before any source is deleted."""

    verb: str

    def __init__(self, step: Step[Any], plan: Plan, target: Location | None) -> None:
        self.step, self.plan, self.target = step, plan, target
        self.settings = step.settings
        # Everything that went into the result of each source, folders before what they hold.
        self.consumed: dict[Location, list[Location]] = {}
        self.owners = {source: source for source in plan.sources}
        self._counting = threading.Lock()
        self._done = 0

    def groups(self, sources: list[Location]) -> Sequence[list[Location]]:
        """The sources that share a result."""
        return [[source] for source in sources]

    def make(self, sources: list[Location]) -> list[Outcome]:
        raise NotImplementedError

    def run(self) -> list[Outcome]:
        plan = self.plan
        outcomes = {
            source: Outcome(
                source, result=plan.result_of(source), files=plan.files_of(source), done_earlier=True
            )
            for source in plan.finished
        }

        def make(group: list[Location]) -> None:
            self.advance(0)
            for source in group:
                source.listed = source.describe()
            outcomes.update({each.source: each for each in self.make(group)})

        def remove(source: Location) -> None:
            for each in reversed(self.consumed[source]):
                _delete_unchanged(each)

        plan.record({})
        # A result that is on record is whole. Making it again from what is left would lose the rest.
        for source in plan.sources:
            if source not in outcomes and (result := plan.result_of(source)) and result.stat():
                outcomes[source] = self.resume(source, result)
        groups = self.groups([source for source in plan.sources if source not in outcomes])
        for group, error in zip(groups, in_flight(groups, make), strict=True):
            outcomes.update({source: Outcome(source, error) for source in group if error})
        if self.settings.replace:
            spent = {
                source: each.result
                for source, each in outcomes.items()
                if each.result and source in self.consumed and not each.skipped
            }
            plan.record(spent, {source: outcomes[source].files for source in spent})
            for source, error in zip(spent, in_flight(list(spent), remove), strict=True):
                if error:
                    outcomes[source] = Outcome(source, error)
        return [outcomes[source] for source in plan.sources]

    def resume(self, source: Location, result: Location) -> Outcome:
        """Only the deletion is left to do."""
        source.listed = source.describe()
        self.consumed[source] = [source]
        return Outcome(source, result=result, files=self.plan.files_of(source))

    def advance(self, size: int) -> None:
        with self._counting:
            self._done += size
            self.step.progress(self._done)

    def place(self, source: Location, name: str) -> Location:
        """Where the one file that is made of a source goes."""
        if self.target is None:
            return source.parent / name
        if goes_inside(self.target, len(self.plan.sources), self.verb, self.settings.make_parent_dirs):
            return self.target / name
        if self.target.trailing_slash:
            hint = 'Create it, or set "makeParentDirs".'
            raise self.refusal(source, f"there is no folder {self.target}", hint)
        return self.target

    def claim(self, source: Location, target: Location) -> bool:
        """Check that the file can be written. False if `overwrite` keeps the one that is there."""
        old = target.stat()
        if old and old.is_directory:
            raise self.refusal(source, f"{target} is a folder")
        if old and source.shares_server(target) and source.resolve() == target.resolve():
            raise self.refusal(source, f"{target} is the same file", 'Give another "targetURL".')
        if (owner := self.owners.setdefault(target, source)) != source:
            clash = f"{target} is a source too" if owner == target else f"{owner} also goes to {target}"
            raise self.refusal(source, f"{clash}, and would be lost", "Send them to different folders.")
        return self.plan.may_write(target, old, source.describe().modified)

    def ready(self, source: Location, target: Location) -> bool:
        """Claim a single file, and make its folder."""
        if not self.claim(source, target):
            return False
        if self.settings.make_parent_dirs:
            target.parent.mkdir(parents=True)
        self.consumed[source] = [source]
        return True

    def pass_on(self, source: Location, target: Location) -> Outcome:
        """A file that already has the wanted form."""
        if same_file(source, target):
            return Outcome(source, result=source, skipped=True)
        if is_wanted := self.ready(source, target):
            copy_file(source, target, lambda *_: self.advance(0))
        return Outcome(source, result=target, skipped=not is_wanted)

    def refusal(self, source: Location, reason: str, hint: str | None = None) -> StorageError:
        return StorageError(f"Cannot {self.verb} {source}: {reason}.", hint)


def _delete_unchanged(source: Location) -> None:
    before, now = source.describe(), source.stat()
    if now and now.is_file and stamp_of(now) != stamp_of(before):
        raise StorageError(
            f"{source} changed after it was read, so it was not deleted.",
            "Try again when its writer has finished.",
        )
    if now:
        source.delete()  # Not recursive: a file that has arrived meanwhile must stay.


class ArchiveAction(TransferAction):
    batch: type[Batch]
    result = TransferAction.result + Record.of(name="string")
    repeatable = True

    def work(self, step: Step[Any]) -> Results:
        step.is_destructive = step.settings.replace
        plan, target = self.begin(step, is_kept=True)
        return self.conclude(step, self.batch(step, plan, target).run(), target)

    def locate_result(self, group: list[Outcome], target: Location | None) -> Row:
        row = super().locate_result(group, target)
        made = {each.result for each in group}
        place = made.pop() if len(made) == 1 else target
        return row | {"resultURL": place.url, "path": place.path, "name": place.name} if place else row
