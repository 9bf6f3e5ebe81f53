"""Joins sorted inputs a stretch of keys at a time. Within a stretch, each key is replaced by its rank."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import polars as pl

from jobflow.api import Record
from jobflow.ctl.types import LONG
from jobflow.frames import schema_of

from .holding import Cursor, bytes_of, filtered, starts_run
from .joining import Join, Key, Send, Slave, cast_key
from .ordering import Order
from .spilling import Room

_RANK, _IS_REAL, _INPUT = "#rank", "#is real", "#input"
_BY_RANK = Key([_RANK], [_RANK], [LONG])
# The master's records of one key are joined in parts once there are more than this.
_LONG_RUN = 4096
# The peak memory of joining a slave's records of one key, as a multiple of their size.
_RUN_COPIES = 4


class Sorted(NamedTuple):
    """An input whose frames have at least the key and the fields that are carried into the pairs."""

    frames: Iterable[pl.DataFrame]
    key: Record
    carried: Record


def with_key(frames: Iterable[pl.DataFrame], names: Sequence[str], key: Record) -> Iterator[pl.DataFrame]:
    """With a copy of the named fields as those of `key`."""
    for frame in frames:
        yield frame.hstack(
            [
                cast_key(frame[name], field.type).alias(field.name)
                for name, field in zip(names, key, strict=True)
            ]
        )


class MergedInputs:
    """The key has the same names and types in all inputs. The master is the first."""

    def __init__(
        self, inputs: Sequence[Sorted], order: Order, room: Room, *, nulls_match: bool = False
    ) -> None:
        self._inputs = [
            Cursor(each.frames, pl.DataFrame(schema=schema_of(each.key + each.carried))) for each in inputs
        ]
        self._carried = [each.carried for each in inputs]
        self._order = order
        self._names = [key.name for key in order.keys]
        self._room = room
        self._nulls_match = nulls_match

    def _stretches(self, keep: str) -> Iterator[list[pl.DataFrame]]:
        """A frame from each input, in which every master is beside all the slaves' records of its key."""
        order, inputs = self._order, self._inputs
        for each in inputs:
            each.read()
        while ends := [(order.key_at(each.held, -1), n) for n, each in enumerate(inputs) if each.has_more]:
            bound, behind = min(ends)
            if not self._nulls_match and None in order.values_at(inputs[behind].held, -1):
                # Records that match nothing need not wait for the rest of their key.
                yield [
                    each.take(order.rows_before(each.held, bound, or_equal=n <= behind))
                    for n, each in enumerate(inputs)
                ]
            else:
                behind = max(n for end, n in ends if end == bound)
                yield [each.take(order.rows_before(each.held, bound, or_equal=False)) for each in inputs]
                if behind:
                    self._hold_run(inputs[behind], keep)
                elif inputs[0].held.height > _LONG_RUN:
                    # One master stays, so that the slaves' records are not later taken for unmatched.
                    yield [inputs[0].take(inputs[0].held.height - 1)] + [
                        each.held.head(order.rows_before(each.held, bound, or_equal=True))
                        for each in inputs[1:]
                    ]
            inputs[behind].read()
        yield [each.held for each in inputs]

    def _hold_run(self, slave: Cursor, keep: str) -> None:
        """All that the slave holds has one key, and more of that may come."""
        if keep != "all":
            slave.held = slave.held.head(1) if keep == "first" else slave.held.tail(1)
        self._room.require(
            bytes_of(slave.held) * _RUN_COPIES,
            "The records of a slave that share one key",
            'Check the key, set "slaveDuplicates", or make that input the master.',
        )

    def _ranked(self, frames: list[pl.DataFrame]) -> list[pl.DataFrame]:
        """A key that matches nothing has a rank of its own."""
        keys = self._order.sort(
            frame[self._names].with_columns(pl.lit(n).alias(_INPUT)) for n, frame in enumerate(frames)
        )
        is_new = starts_run(self._names)
        if not self._nulls_match:
            is_new |= pl.any_horizontal(pl.col(self._names).is_null())
        ranks = keys.select(is_new.cast(pl.Int64).cum_sum().alias(_RANK)).to_series()
        return [frame.hstack([ranks.filter(keys[_INPUT] == n)]) for n, frame in enumerate(frames)]

    def pairs(self, kind: str, keep: str, reject: Send | None) -> Iterator[list[pl.DataFrame]]:
        def reject_real(frame: pl.DataFrame) -> None:
            assert reject
            if (real := filtered(frame, frame[_IS_REAL])).height:
                reject(real.drop(*self._names, _RANK, _IS_REAL))

        for frames in self._stretches(keep):
            if not any(each.height for each in (frames if kind == "full" else frames[:1])):
                continue
            masters, *others = self._ranked(frames)
            masters = masters.with_columns(pl.lit(True).alias(_IS_REAL))
            if kind == "full":
                # A master of nulls for each key that only slaves have puts those in their place.
                absent = pl.concat(each[[_RANK]] for each in others).unique().join(masters, _RANK, "anti")
                masters = pl.concat([masters, absent], how="diagonal").sort(_RANK, maintain_order=True)
            slaves = [
                Slave([frame], record, _BY_RANK, keep)
                for frame, record in zip(others, self._carried[1:], strict=True)
            ]
            join = Join(self._carried[0], slaves, "inner" if kind == "inner" else "left")
            yield from join.pairs([masters], self._room.budget, reject_real if reject else None)
