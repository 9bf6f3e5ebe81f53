"""Joins unsorted inputs: in memory if the slaves fit there, and otherwise by sorting, with the same result."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import polars as pl

from jobflow.api import Record, RecordField
from jobflow.ctl.types import LONG

from .holding import ROWS_PER_FRAME, filtered, gathered, look_ahead, numbered, pick
from .joining import Join, Key, Send, Slave
from .merge_joining import MergedInputs, Sorted
from .ordering import Order
from .sorting import sort_frames
from .spilling import Room

_MASTER, _SLAVE = "#master row", "#slave row"
_MASTER_NUMBER, _SLAVE_NUMBER = (Record([RecordField(name, LONG)]) for name in (_MASTER, _SLAVE))
# More than the rows of any input.
_FAR = 2**48


class Side(NamedTuple):
    """A slave before it is read."""

    frames: Iterator[pl.DataFrame]
    carried: Record
    key: Key


class HashedInputs:
    def __init__(self, slaves: Sequence[Side], kind: str, keep: str, room: Room) -> None:
        self._kind = kind
        self._keep = keep
        self._room = room
        self._slaves = []
        # The other half is for the masters that are probed at once.
        self._left = room.budget // 2
        for slave in slaves:
            frames, self._left = look_ahead(_narrowed(slave), self._left)
            self._slaves.append(slave._replace(frames=frames))

    def pairs(
        self,
        masters: Iterator[pl.DataFrame],
        carried: Record,
        reject: Send | None,
        spare: Send | None = None,
    ) -> Iterator[list[pl.DataFrame]]:
        """`reject` gets the masters without a match, and `spare` such records of the only slave."""
        if self._left >= 0:
            slaves = [Slave(*slave, self._keep) for slave in self._slaves]
            return Join(carried, slaves, self._kind).pairs(masters, self._room.budget // 2, reject, spare)
        if not reject:
            used = {*carried.fields, *(name for slave in self._slaves for name in slave.key.master)}
            masters = (pick(frame, (name for name in frame.columns if name in used)) for frame in masters)
        masters = numbered(gathered(masters, ROWS_PER_FRAME, self._room.budget // 8), _MASTER)
        stored = self._room.new_file().write(masters)
        inputs = [Sorted(stored, _MASTER_NUMBER, carried)]
        # Each slave's matches are held sorted, beside the two inputs of the one that is being joined.
        budget = self._room.budget // (len(self._slaves) + 2)
        for n, slave in enumerate(self._slaves, 1):
            matches = self._matches(
                stored, slave, budget, n * _FAR if spare or self._kind == "full" else None
            )
            matches = sort_frames(matches, Order.by(_MASTER), self._room, budget)
            matches = _without_spare(matches, spare) if spare else matches
            inputs.append(Sorted(matches, _MASTER_NUMBER, slave.carried))
        return MergedInputs(inputs, Order.by(_MASTER), self._room).pairs(self._kind, "all", reject)

    def _matches(
        self, masters: Iterable[pl.DataFrame], slave: Side, budget: int, unmatched_from: int | None
    ) -> Iterator[pl.DataFrame]:
        """The slave's record for each pair, with the master's number. Unmatched ones are numbered after those."""
        key, carried = slave.key, slave.carried + _SLAVE_NUMBER
        order = Order.by(*key.record.fields)
        left = (key.columns(frame, key.master).hstack([frame[_MASTER]]) for frame in masters)
        right = (
            key.columns(frame, key.slave).hstack(pick(frame, carried.fields))
            for frame in numbered(slave.frames, _SLAVE)
        )
        inputs = [
            Sorted(sort_frames(frames, order, self._room, budget), key.record, record)
            for frames, record in ((left, _MASTER_NUMBER), (right, carried))
        ]
        merged = MergedInputs(inputs, order, self._room, nulls_match=key.nulls_match)
        for master, rows in merged.pairs("full" if unmatched_from else "inner", self._keep, None):
            number = master[_MASTER]
            if unmatched_from:
                number = number.zip_with(number.is_not_null(), rows[_SLAVE] + unmatched_from)
            found = filtered(pl.DataFrame([*rows.drop(_SLAVE), number]), rows[_SLAVE].is_not_null())
            if found.height:
                yield found


def _narrowed(slave: Side) -> Iterator[pl.DataFrame]:
    names = dict.fromkeys([*slave.key.slave, *slave.carried.fields])
    return (pick(frame, names) for frame in slave.frames)


def _without_spare(matches: Iterable[pl.DataFrame], spare: Send) -> Iterator[pl.DataFrame]:
    for frame in matches:
        paired = int((frame[_MASTER] < _FAR).sum())
        if paired:
            yield frame.head(paired)
        spare(frame.slice(paired).drop(_MASTER))
