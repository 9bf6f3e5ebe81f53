"""Where each source goes, and the rules that copying, moving and encrypting share."""

import contextlib
import errno
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from jobflow.api import JobflowError
from jobflow.storage import (
    Location,
    Progress,
    StorageError,
    in_flight,
    may_cross_file_systems,
)

from .operations import Outcome, contains
from .plans import Plan


class Rules(NamedTuple):
    # What to do with one file: its source, its target and the progress callback.
    send: Callable[[Location, Location, Progress], object]
    verb: str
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

    def __init__(self, rules: Rules, record: Plan, progress: Progress) -> None:
        self._record = record
        self._rules = rules
        self._progress = progress
        self._outcomes: dict[Location, Outcome] = {}
        self._owners: dict[Location, Location] = {}
        self._tasks: list[_Task] = []
        self._emptied: list[tuple[Location, Location]] = []
        self._ready_folders: set[Location] = set()
        self._counting = threading.Lock()
        self._done = self._total = 0

    def run(self, target: Location | None) -> list[Outcome]:
        """Send the sources to `target`, or each to its own folder if there is none."""
        record, sources = self._record, self._record.sources
        inside = bool(
            target
            and sources
            and goes_inside(target, len(sources), self._rules.verb, self._rules.make_parents)
        )
        # A source is never overwritten by another one either.
        self._owners = {source: source for source in sources}
        self._outcomes = {
            source: Outcome(source, result=record.result_of(source), done_earlier=source in record.finished)
            for source in sources
        }
        targets: dict[Location, Location] = {}
        for source in sources:
            if source not in record.finished:
                with self._trying(source):
                    targets[source] = self._target_of(source, target, inside)
        record.record(targets if self._rules.moving else {})
        for source, result in targets.items():
            with self._trying(source):
                self._outcomes[source] = Outcome(source, result=result)
                self._plan(_Task(source, source, result))
        for task, failure in zip(self._tasks, in_flight(self._tasks, self._send), strict=True):
            if failure:
                self._fail(task.origin, failure)
        self._remove_emptied()
        errors = {source: outcome.error for source, outcome in self._outcomes.items()}
        record.withdraw(source for source, error in errors.items() if error and not error.may_have_acted)
        return list(self._outcomes.values())

    @contextlib.contextmanager
    def _trying(self, origin: Location) -> Iterator[None]:
        self._progress(0, self._total)
        try:
            yield
        except StorageError as error:
            if error.is_lost_connection:
                raise
            self._fail(origin, error)

    def _target_of(self, source: Location, target: Location | None, inside: bool) -> Location:
        source.listed = info = source.describe()
        if begun := self._record.result_of(source):
            return begun
        if info.is_directory and not self._rules.recursive:
            hint = 'Set "recursive".' if self._rules.verb == "copy" else 'Name its files, as in "folder/*".'
            raise self._refusal(source, "it is a folder", hint)
        if inside or target is None:
            target = (target or source.parent) / self._rules.name_for(source)
        elif target.trailing_slash and not info.is_directory:
            raise self._refusal(source, f"there is no folder {target}", 'Create it, or set "makeParentDirs".')
        if info.is_directory and contains(source, target):
            raise self._refusal(source, f"{target} is the same folder or lies inside it")
        if info.is_directory and self._rules.moving and (old := target.stat()):
            if not old.is_directory:
                raise self._refusal(source, f"{target} is a file")
            if target.children():
                raise self._refusal(source, f"the folder {target} is already there and not empty")
        if self._rules.make_parents and target.parent not in self._ready_folders:
            target.parent.mkdir(parents=True)
            self._ready_folders.add(target.parent)
        return target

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
            return
        if source.describe().is_link and (self._rules.moving or self._leads_back(task)):
            raise self._refusal(source, "it is a link to a folder that cannot be followed")
        children = source.children(whole=True)
        target.mkdir()
        if self._rules.moving:
            self._emptied.append((origin, source))
        for child in children:
            with self._trying(origin):
                self._plan(_Task(origin, child, target / child.name))

    def _leads_back(self, task: _Task) -> bool:
        """Whether following this link would come round to it again, or into the copy being made."""
        above = task.source
        while above != task.origin:
            above = above.parent
            if contains(task.source, above):
                return True
        return contains(task.source, task.target)

    def _rename_folder(self, source: Location, target: Location) -> bool:
        if self._owners.setdefault(target, source) != source:
            raise self._refusal(source, f"the folder {target} is already there and not empty")
        if target.stat() or not source.shares_server(target):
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
        if self._record.may_write(target, old, info.modified):
            self._rules.send(source, target, report)
        else:
            with self._counting:
                self._outcomes[origin] = self._outcomes[origin]._replace(skipped=True)
        report(info.size, 0)

    def _remove_emptied(self) -> None:
        for origin, folder in reversed(self._emptied):
            try:
                if not self._outcomes[origin].error:
                    folder.delete()  # Not recursive: a file that has arrived meanwhile must stay.
            except StorageError as error:
                self._fail(origin, error)

    def _fail(self, origin: Location, error: StorageError) -> None:
        if not self._outcomes[origin].error:
            self._outcomes[origin] = Outcome(origin, error)

    def _refusal(self, source: Location, reason: str, hint: str | None = None) -> StorageError:
        return StorageError(f"Cannot {self._rules.verb} {source}: {reason}.", hint)


def goes_inside(target: Location, count: int, verb: str, make_parents: bool) -> bool:
    """Whether the target is the folder for `count` sources, rather than the new name of one."""
    info = target.stat()
    if info and info.is_directory:
        return True
    if info and target.trailing_slash:
        raise target.error("open the folder", errno.ENOTDIR)
    if target.trailing_slash and make_parents:
        return True
    if count > 1:
        raise JobflowError(
            f"Cannot {verb} {count} sources to {target}: it is not a folder.",
            'Name an existing folder, or end the target with "/" and set "makeParentDirs".',
        )
    return False
