"""Where one incoming file is, and its moves between the incoming, archive and fail folders."""

import threading
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any

from jobflow.api import WRAPPINGS, Step, canonical_name, content_hash
from jobflow.storage import Location, StorageError, move_file

_WHEREABOUTS = "whereabouts"
_naming = threading.Lock()
# Names that a move in this process is about to take.
_spoken_for: set[Location] = set()


def _free_name(folder: Location, name: str) -> Location:
    """a.csv, then a-2.csv, a-3.csv and so on, in few looks however many there are."""
    dot = name.find(".", 1)
    stem, ending = (name, "") if dot < 0 else (name[:dot], name[dot:])

    def numbered(number: int) -> Location:
        return folder / (name if number == 1 else f"{stem}-{number}{ending}")

    def is_taken(number: int) -> bool:
        return numbered(number) in _spoken_for or numbered(number).stat() is not None

    with _naming:
        free = next(1 << power for power in count() if not is_taken(1 << power))
        taken = free // 2
        while free - taken > 1:
            middle = (free + taken) // 2
            taken, free = (middle, free) if is_taken(middle) else (taken, middle)
        _spoken_for.add(numbered(free))
    return numbered(free)


def _stamp(file: Location) -> str | None:
    return (info := file.stat()) and f"{info.size} {info.modified}"


def is_young(modified: datetime | None, min_age: timedelta | None) -> bool:
    return bool(min_age and modified and datetime.now(UTC) - modified < min_age)


class Claims:
    """The names in the incoming folder that belong to files that are waiting or under way."""

    def __init__(self, folder: Location, names: Collection[str]) -> None:
        self._folder = (folder / "file").parent  # Without a trailing slash.
        self._holders = {name: name for name in names}
        self._taken: dict[str, list[str]] = {}

    def take(self, name: str, folder_url: str, new_name: str) -> None:
        if folder_url != self._folder.url:
            return
        target = self._folder / new_name
        holder = self._holders.setdefault(target.name, name)
        if holder == name:
            self._taken.setdefault(name, []).append(target.name)
        elif canonical_name(holder) != canonical_name(name):
            what = "an incoming file too" if holder == target.name else f"being made from {holder}"
            raise StorageError(
                f"Cannot write {target}: it is {what}, and would be lost.",
                'Give the step a "targetURL" outside the incoming folder.',
            )

    def release(self, name: str) -> None:
        for each in (name, *self._taken.pop(name, ())):
            self._holders.pop(each, None)


class Tracked:
    """What it has done to a file is committed before it acts, so a resume finds the file again."""

    def __init__(self, step: Step[Any], original: Location, others: Collection[str]) -> None:
        self._step = step
        self.original = original
        # The names of the other files that came in, which are never taken for this one.
        self._others = others
        self.state: dict[str, Any] = step.remembered(_WHEREABOUTS) or {}
        self._located: dict[str | None, Location] = {original.url: original}

    def _note(self, *, at_once: bool = True, **changes: Any) -> None:
        self.state |= changes
        self._step.remember(_WHEREABOUTS, self.state, at_once=at_once)

    @property
    def start(self) -> Location:
        """The file as its child run was given it."""
        return self._at("start") or self.original

    def _at(self, key: str) -> Location | None:
        if (url := self.state.get(key)) and url not in self._located:
            self._located[url] = self._step.files.locate(url)
        return self._located.get(url)

    def current(self, reported: Location | None = None) -> Location | None:
        """Where it is, short of the archive and fail folders: a child may have packed or unpacked it."""
        for candidate in (reported, self._at("source"), self.original):
            if candidate and candidate.stat():
                return candidate
        bare = canonical_name(self.original.name)
        names = (bare + ending for ending in ("", *WRAPPINGS))
        siblings = (self.original.parent / name for name in names if name not in self._others)
        return next((each for each in siblings if each.stat()), None)

    def begin(self, file: Location, *, is_new_run: bool) -> None:
        """Note the content that the child run is to work on."""
        start = file if is_new_run else self.start
        # A new run is committed before it acts, and takes this along.
        cleared = dict.fromkeys(("failedHash", "target", "asLoaded"))
        self._note(at_once=not is_new_run, start=start.url, hash=self._hash(file), **cleared)

    def start_again(self, reported: Location | None) -> bool:
        """The hash stays, so that the ledger knows the file even after decryption. False if it is gone."""
        found = self.current(reported)
        if found:
            as_loaded = self.state.get("asLoaded") if found == self.start else None
            self._note(start=found.url, source=found.url, asLoaded=as_loaded)
        return bool(found)

    def note_load(self) -> None:
        if not self.state.get("asLoaded"):
            self._note(asLoaded=_stamp(self.start))

    def has_changed_since_load(self, file: Location) -> bool:
        """Its sender may have replaced it, and the new content must not pass for loaded."""
        as_loaded = self.state.get("asLoaded")
        if not (as_loaded and file == self.start) or _stamp(file) == as_loaded:
            return False
        return bool(self._hash(file) != self.state["hash"])

    def may_be_arriving(self, min_age: timedelta | None) -> bool:
        """Whether the incoming folder has a young file whose content this step has not had before."""
        info = self.original.stat() if min_age else None
        if not (info and is_young(info.modified, min_age) and self.current() == self.original):
            return False
        seen = {self.state.get("hash"), self.state.get("failedHash")}
        return not self.state or self._hash(self.original) not in seen

    def finished_move(self) -> Location | None:
        """Where an earlier attempt put it, if that got so far."""
        source, target = self._at("source"), self._at("target")
        if not (source and target and target.stat()):
            return None
        if source.stat():
            # A crash fell between copying it to another server and deleting it here.
            hashes = {content_hash(each, self._step.check_cancelled) for each in (source, target)}
            if len(hashes) > 1:
                return None
            source.unlink()
        return target

    def bring_back(self) -> bool:
        """Undo an earlier attempt's move. True if somebody has changed the file since."""
        source, moved = self._at("source"), self.finished_move()
        if moved and source:
            # Somebody may have put a repaired one back, and that wins.
            if not self.current():
                move_file(moved, source, self._step.progress)
            self._note(target=None)
        found = self.current()
        left_as = self.state.get("failedHash")
        return bool(found and left_as and self._hash(found) != left_as)

    def _hash(self, file: Location) -> str:
        """A child may have turned its file into a folder."""
        return "folder" if file.describe().is_directory else content_hash(file, self._step.check_cancelled)

    def put_away(self, file: Location, folder: Location | None, *, has_failed: bool) -> Location:
        """Move it under a name that is free there. With no folder, it stays."""
        failed_hash = self._hash(file) if has_failed else None
        if folder is None or file.parent == folder:
            self._note(source=file.url, target=None, failedHash=failed_hash)
            return file
        if folder not in (made := self._step.run.once(Tracked, set[Location])):
            folder.mkdir(parents=True)
            made.add(folder)
        target = _free_name(folder, file.name)
        try:
            self._note(source=file.url, target=target.url, failedHash=failed_hash)
            move_file(file, target, self._step.progress)
        finally:
            _spoken_for.discard(target)
        return target
