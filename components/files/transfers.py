"""Where each source goes, and the rules that copying, moving and encrypting share."""

import errno
import threading
from collections.abc import Callable
from typing import Literal, NamedTuple

from jobflow.api import JobflowError
from jobflow.storage import (
    ConnectError,
    FileInfo,
    Location,
    Progress,
    StorageError,
    in_flight,
    may_cross_file_systems,
)

from .operations import Outcome, contains

Overwrite = Literal["always", "update", "never"]


class Rules(NamedTuple):
    # What to do with one file: its source, its target and the progress callback.
    send: Callable[[Location, Location, Progress], object]
    verb: str
    overwrite: Overwrite = "always"
    make_parents: bool = False
    recursive: bool = False
    # Folders are renamed where possible, never merged, and removed once empty.
    moving: bool = False
    # The name that a source gets in a target folder.
    name_for: Callable[[Location], str] = lambda source: source.name


class _Task(NamedTuple):
    origin: Location  # The matched source that this file is, or lies below.
    source: Location
    target: Location


class Transfer:
    """One operation on many sources. One that fails is recorded, and the rest are tried."""

    def __init__(
        self, rules: Rules, progress: Progress, moved: Callable[[Location, Location, bool], None]
    ) -> None:
        """`moved` hears of each matched source that moves, where to, and whether it has gone yet."""
        self._moved = moved
        self._rules = rules
        self._progress = progress
        self._outcomes: dict[Location, Outcome] = {}
        self._owners: dict[Location, Location] = {}
        self._tasks: list[_Task] = []
        self._emptied: list[tuple[Location, Location]] = []
        self._ready_folders: set[Location] = set()
        self._counting = threading.Lock()
        self._done = self._total = 0

    def run(self, sources: list[Location], target: Location | None) -> list[Outcome]:
        """Send the sources to `target`, or each to its own folder if there is none."""
        inside = bool(target and sources and self._goes_inside(target, len(sources)))
        # A source is never overwritten by another one either.
        self._owners = {source: source for source in sources}
        for source in sources:
            self._progress(0, self._total)
            self._outcomes[source] = Outcome(source)
            try:
                self._plan_source(source, target, inside)
            except ConnectError:
                raise
            except StorageError as error:
                self._fail(source, error)
        for task, failure in zip(self._tasks, in_flight(self._tasks, self._send), strict=True):
            if failure:
                self._fail(task.origin, failure)
        self._remove_emptied()
        return list(self._outcomes.values())

    def _goes_inside(self, target: Location, count: int) -> bool:
        info = target.stat()
        if info and info.is_directory:
            self._ready_folders.add(target)
            return True
        if info and target.trailing_slash:
            raise target.error("open the folder", errno.ENOTDIR)
        if target.trailing_slash and self._rules.make_parents:
            return True
        if count > 1:
            raise JobflowError(
                f"Cannot {self._rules.verb} {count} sources to {target}: it is not a folder.",
                'Name an existing folder, or end the target with "/" and set "makeParentDirs".',
            )
        return False

    def _plan_source(self, source: Location, target: Location | None, inside: bool) -> None:
        source.listed = info = source.describe()
        if info.is_directory and not self._rules.recursive:
            hint = 'Set "recursive".' if self._rules.verb == "copy" else 'Name its files, as in "folder/*".'
            raise self._refusal(source, "it is a folder", hint)
        if inside or target is None:
            target = (target or source.parent) / self._rules.name_for(source)
        elif target.trailing_slash and not info.is_directory:
            raise self._refusal(source, f"there is no folder {target}", 'Create it, or set "makeParentDirs".')
        if info.is_directory and contains(source, target):
            raise self._refusal(source, f"{target} is the same folder or lies inside it")
        if self._rules.make_parents and target.parent not in self._ready_folders:
            target.parent.mkdir(parents=True)
            self._ready_folders.add(target.parent)
        self._outcomes[source] = Outcome(source, result=target)
        self._plan(_Task(source, source, target))

    def _plan(self, task: _Task) -> None:
        _, source, target = task
        info = source.describe()
        if info.is_directory:
            return self._plan_folder(task)
        if not info.is_file:
            raise self._refusal(source, "it is a broken link, a pipe or a device")
        owner = self._owners.setdefault(target, source)
        if owner != source:
            clash = f"{target} is a source too" if owner == target else f"{owner} also goes to {target}"
            raise self._refusal(source, f"{clash}, and would be lost", "Send them to different folders.")
        self._total += info.size
        return self._tasks.append(task)

    def _plan_folder(self, task: _Task) -> None:
        origin, source, target = task
        if self._rules.moving and source is origin and self._rename_folder(source, target):
            self._moved(source, target, True)
            return
        if source.describe().is_link and (self._rules.moving or self._leads_back(task)):
            raise self._refusal(source, "it is a link to a folder that cannot be followed")
        children = source.children()
        target.mkdir()
        if self._rules.moving:
            self._emptied.append((origin, source))
        for child in children:
            try:
                self._plan(_Task(origin, child, target / child.name))
            except ConnectError:
                raise
            except StorageError as error:
                self._fail(origin, error)

    def _leads_back(self, task: _Task) -> bool:
        """Whether following this link would come round to it again, or into the copy being made."""
        above = task.source
        while above != task.origin:
            above = above.parent
            if contains(task.source, above):
                return True
        return contains(task.source, task.target)

    def _rename_folder(self, source: Location, target: Location) -> bool:
        old = target.stat()
        if old and not old.is_directory:
            raise self._refusal(source, f"{target} is a file")
        if self._owners.setdefault(target, source) != source or (old and target.children()):
            raise self._refusal(source, f"the folder {target} is already there and not empty")
        if old or not source.shares_server(target):
            return False
        try:
            source.rename(target)
        except StorageError as error:
            if may_cross_file_systems(source, error):
                return False
            raise
        return True

    def _send(self, task: _Task) -> None:
        origin, source, target = task
        reported = 0

        def report(done: int, _size: int) -> None:
            nonlocal reported
            with self._counting:
                self._done += done - reported
                reported = done
                self._progress(self._done, max(self._done, self._total))

        report(0, 0)
        old = target.stat()
        if old and old.is_directory:
            raise self._refusal(source, f"{target} is a folder")
        if old and source.shares_server(target) and source.resolve() == target.resolve():
            raise self._refusal(source, f"{target} is the same file")
        info = source.describe()
        if old is None or self._may_replace(info, old):
            is_noted = self._rules.moving and source is origin
            if is_noted:
                self._moved(source, target, False)
            self._rules.send(source, target, report)
            if is_noted:
                self._moved(source, target, True)
        else:
            with self._counting:
                self._outcomes[origin] = self._outcomes[origin]._replace(skipped=True)
        report(info.size, 0)

    def _may_replace(self, new: FileInfo, old: FileInfo) -> bool:
        if self._rules.overwrite == "update":
            return not (new.modified and old.modified) or new.modified > old.modified
        return self._rules.overwrite == "always"

    def _remove_emptied(self) -> None:
        for origin, folder in reversed(self._emptied):
            try:
                if not self._outcomes[origin].error:
                    folder.delete()  # Not recursive: a file that has arrived meanwhile must stay.
                    if folder is origin and (result := self._outcomes[origin].result):
                        self._moved(origin, result, True)
            except StorageError as error:
                self._fail(origin, error)

    def _fail(self, origin: Location, error: StorageError) -> None:
        if not self._outcomes[origin].error:
            self._outcomes[origin] = Outcome(origin, error)

    def _refusal(self, source: Location, reason: str, hint: str | None = None) -> StorageError:
        return StorageError(f"Cannot {self._rules.verb} {source}: {reason}.", hint)
