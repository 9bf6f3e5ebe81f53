"""Add a staged file to its target exactly once, however often a crash makes that start again.

Before the first byte moves, a note beside the target says which staged file goes at which offset.
Deleting the staged file marks the end. Where appenders can lock each other out, they share one note,
and each first completes the append that a dead one left, so that their bytes never interleave.
"""

import hashlib
import io
import json
import os
import posixpath
import shutil

from jobflow.storage.location import Location
from jobflow.storage.streams import BLOCK_SIZE


def append_once(staged: Location, target: Location, must_exist: bool, heading: int) -> None:
    if must_exist:
        staged.describe()
    with target.append_lock() as exclusive:
        owner = target.name if exclusive else staged.name
        note = target.parent / f".jobflow-{hashlib.sha256(os.fsencode(owner)).hexdigest()[:16]}.append"
        if note.stat():
            _complete_interrupted(note, target)
        if staged.stat():
            old = target.stat() if heading else None
            _append(staged, heading if old and old.size else 0, target, note)


def _complete_interrupted(note: Location, target: Location) -> None:
    with note.open_read() as stream:
        name, start, offset = json.load(stream)
    staged = target.parent / posixpath.basename(name)
    if staged.stat():
        _append(staged, start + _already_there(staged, start, target, offset), target, note)
    else:
        note.unlink()


def _append(staged: Location, start: int, target: Location, note: Location) -> None:
    old = target.stat()
    if old is None:
        staged.rename(target)
    else:
        with note.open_write() as stream:
            stream.write(json.dumps([staged.name, start, old.size]).encode())
        with staged.open_read(start) as source:
            raw = target.open_in_place(append=True)
            with io.BufferedWriter(raw) as sink:
                shutil.copyfileobj(source, sink, BLOCK_SIZE)
            raw.check()
        staged.unlink()
    note.unlink(missing_ok=True)


def _already_there(staged: Location, start: int, target: Location, offset: int) -> int:
    """How many of the staged bytes from `start` reached the target at `offset`."""
    info = target.stat()
    if info is None or info.size <= offset:
        return 0
    matched = whole_lines = 0
    with staged.open_read(start) as ours, target.open_read(offset) as theirs:
        while (block := ours.read(BLOCK_SIZE)) and (found := theirs.read(len(block))):
            same = found if block.startswith(found) else _common_start(block, found)
            if b"\n" in same:
                whole_lines = matched + same.rindex(b"\n") + 1
            if same != found:
                # Another program wrote here, and its line may start like ours by chance.
                return whole_lines
            matched += len(found)
    return matched


def _common_start(one: bytes, other: bytes) -> bytes:
    return one[: next(index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)]
